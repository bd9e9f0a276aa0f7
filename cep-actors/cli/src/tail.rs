//! `cedro tail`: prints a cluster's matches.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use cedro_cluster::nats::Connection;
use cedro_cluster::pool::Status;
use cedro_io::printable;

use crate::failure::{Failure, say};
use crate::nats::{NatsArgs, block_on};

/// For a remark that can be done without.
const PATIENCE: Duration = Duration::from_secs(5);

/// The arguments of `cedro tail`.
#[derive(clap::Args)]
pub struct TailArgs {
    /// Begin with the oldest match that the cluster keeps, instead of the next one
    #[arg(long)]
    from_start: bool,
    /// Exit once no match has come for this long, such as 5s
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    idle_exit: Option<Duration>,
    #[command(flatten)]
    nats: NatsArgs,
}

fn duration(text: &str) -> Result<Duration, String> {
    let span = cedro::parse_duration(text).map_err(|error| error.to_string())?;
    Ok(Duration::from_micros(span.as_micros()))
}

/// Prints each match once and in order, as the JSON line that `cedro run` prints.
pub fn tail(args: &TailArgs) -> Result<(), Failure> {
    let settings = args.nats.settings()?;
    block_on(async {
        let connection = Connection::open(&settings).await?;
        let stream = connection.matches().await?;
        let state = stream.state().await?;
        let mut next = match args.from_start {
            true => state.first.max(1),
            false => state.last + 1,
        };
        if args.from_start && next > 1 {
            let gone = next - 1;
            say(
                "warning",
                format_args!("the matches up to number {gone} are no longer kept"),
            );
        }
        let mut reader = stream.reader(next);
        let (mut out, is_terminal) = (BufWriter::new(io::stdout()), io::stdout().is_terminal());
        loop {
            let idle = args.idle_exit.unwrap_or(Duration::MAX);
            let mut ready = match tokio::time::timeout(idle, reader.next()).await {
                Ok(item) => Some(item?),
                // Silence may also mean that a server is away.
                Err(_) if stream.state().await?.last < next => {
                    // A reader need not be allowed to see the pool's state.
                    drop(tokio::time::timeout(PATIENCE, explain_silence(&connection)).await);
                    return Ok(());
                }
                Err(_) => None,
            };
            while let Some(item) = ready {
                next = item.sequence + 1;
                match is_terminal {
                    true => write!(
                        out,
                        "{}",
                        printable(&String::from_utf8_lossy(&item.payload))
                    )?,
                    false => out.write_all(&item.payload)?,
                }
                out.write_all(b"\n")?;
                ready = reader.try_next();
            }
            out.flush()?;
        }
    })
}

/// Says so if the matches have ended for another reason than that the events have.
async fn explain_silence(connection: &Connection) -> Result<(), Failure> {
    let name = connection.cluster();
    match Status::read(connection).await? {
        None => say("note", format_args!("the cluster `{name}` has no pool")),
        Some(status)
            if status
                .roles
                .iter()
                .any(|it| it.lag > 0 && it.owner.is_none()) =>
        {
            say(
                "warning",
                "events are waiting for a worker; see `cedro cluster status`",
            );
        }
        Some(_) => {}
    }
    Ok(())
}
