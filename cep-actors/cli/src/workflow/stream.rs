//! `cedro stream`: a client that joins a workflow for a moment.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use cedro_cluster::workflow::{Start, StreamInfo, Streams, Subscription};
use cedro_gateway::parse_span;
use cedro_io::printable;

use super::{connected, no_workflow};
use crate::discover::{aligned, printable_json};
use crate::failure::Failure;
use crate::nats::NatsArgs;

#[derive(clap::Subcommand)]
pub enum StreamCommand {
    /// Show the streams in the registry
    List(NatsArgs),
    /// Print a stream's elements as they are written, as JSON Lines
    Follow {
        /// The stream, as the workflow file names it
        name: String,
        /// Begin with the oldest element that is kept
        #[arg(long)]
        from_start: bool,
        /// Exit when no element has come for this long, such as 5s
        #[arg(long, value_name = "DURATION", value_parser = parse_span)]
        idle_exit: Option<Duration>,
        #[command(flatten)]
        nats: NatsArgs,
    },
    /// Print a stream's latest elements, oldest first, as JSON Lines
    Latest {
        /// The stream, as the workflow file names it
        name: String,
        /// How many
        #[arg(short = 'n', long, value_name = "N", default_value_t = 10)]
        count: usize,
        #[command(flatten)]
        nats: NatsArgs,
    },
}

pub fn stream(command: &StreamCommand) -> Result<(), Failure> {
    use StreamCommand::{Follow, Latest, List};

    let (List(nats) | Follow { nats, .. } | Latest { nats, .. }) = command;
    connected(nats, async |connection| {
        let streams = Streams::open(connection).await?;
        let mut out = BufWriter::new(io::stdout());
        match command {
            List(_) => match &streams.list().await?[..] {
                [] => return Err(no_workflow(connection)),
                list => out.write_all(table(list).as_bytes())?,
            },
            Follow {
                name,
                from_start,
                idle_exit,
                ..
            } => {
                let start = if *from_start {
                    Start::First
                } else {
                    Start::Next
                };
                follow(streams.subscribe(name, start).await?, *idle_exit, &mut out).await?;
            }
            Latest { name, count, .. } => {
                for element in streams.latest(name, *count).await? {
                    print(&mut out, element.json())?;
                }
            }
        }
        Ok(out.flush()?)
    })
}

async fn follow(
    mut stream: Subscription,
    idle_exit: Option<Duration>,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let patience = idle_exit.unwrap_or(Duration::MAX);
    loop {
        let element = tokio::select! {
            biased;
            element = stream.next() => element,
            // Output is flushed only when there is nothing more to print.
            flushed = async { out.flush() } => {
                flushed?;
                match tokio::time::timeout(patience, stream.next()).await {
                    Ok(element) => element,
                    Err(_) => return Ok(()),
                }
            }
        };
        print(out, element?.json())?;
    }
}

/// Prints an element on one line. In JSON a line break can only be spacing.
pub fn print(out: &mut impl Write, json: &[u8]) -> io::Result<()> {
    static IS_TERMINAL: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| io::stdout().is_terminal());
    let line = String::from_utf8_lossy(json).replace(['\n', '\r'], " ");
    match *IS_TERMINAL {
        true => writeln!(out, "{}", printable_json(&line)),
        false => writeln!(out, "{line}"),
    }
}

fn table(streams: &[StreamInfo]) -> String {
    let head = [
        "stream", "subject", "messages", "kept", "writer", "readers", "types",
    ];
    let row = |stream: &StreamInfo| {
        let cells = [
            stream.name.clone(),
            stream.subject.clone(),
            stream.messages.to_string(),
            stream.kept.to_string(),
            stream.writer.clone().unwrap_or_default(),
            stream.readers.join(","),
            stream.types.join(","),
        ];
        cells.map(|cell| printable(if cell.is_empty() { "-" } else { &cell }).into_owned())
    };
    let rows = [head.map(String::from)].into_iter();
    aligned(&Vec::from_iter(rows.chain(streams.iter().map(row))))
}
