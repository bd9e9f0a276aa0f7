//! `cedro worker`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use cedro::Options;
use cedro_cluster::nats::{Connection, DEFAULT_TTL};
use cedro_cluster::pool::{MAX_PARTITIONS, Setup, Worker};
use cedro_cluster::steps::Timing;
use cedro_gateway::{ClockKind, parse_span};
use jiff::tz::TimeZone;

use crate::failure::{Failure, say};
use crate::nats::{NatsArgs, block_on};
use crate::query_file;
use crate::run::{count, one_of, time_zone};
use crate::serve::stop_signal;

/// Under the wall clock an event that tells its own time is behind by the time that it arrives.
const WALL_LATENESS: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct WorkerArgs {
    /// The query file, which all workers of a pool must share
    #[arg(value_name = "QUERIES.cedr")]
    queries: PathBuf,
    /// Whose time the windows follow; `events` is for recorded events
    #[arg(long, default_value = "wall",
        value_parser = one_of(&[("wall", ClockKind::Wall), ("events", ClockKind::Events)]))]
    clock: ClockKind,
    /// Into how many parts the keys are divided [default: as the pool has them, or 8]
    #[arg(long, value_name = "N",
        value_parser = clap::value_parser!(u16).range(1..=MAX_PARTITIONS as i64))]
    partitions: Option<u16>,
    /// How long to wait for events out of order [default: 1s, or 0 with --clock events]
    #[arg(long, value_name = "DURATION", value_parser = parse_span)]
    lateness: Option<Duration>,
    /// The zone of dates that name none, of printed dates and of hour() [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = time_zone)]
    timezone: Option<TimeZone>,
    /// Its name in `cedro cluster status` [default: the host's name and the process id]
    #[arg(long)]
    name: Option<String>,
    /// How long it may be silent before others take its roles [default: 3s]
    #[arg(long, value_name = "DURATION", value_parser = takeover)]
    takeover: Option<Duration>,
    #[command(flatten)]
    nats: NatsArgs,
}

fn takeover(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(500)..=Duration::from_secs(3600);
    let span = Some(parse_span(text)?).filter(|span| allowed.contains(span));
    span.ok_or_else(|| "expected from 500ms to 1h".into())
}

fn default_name() -> String {
    let host = std::fs::read_to_string("/etc/hostname").unwrap_or_default();
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
    let host: String = host.chars().take_while(is_plain).take(50).collect();
    let host = if host.is_empty() { "worker" } else { &host };
    format!("{host}-{}", std::process::id())
}

impl WorkerArgs {
    fn setup(&self) -> Result<Setup, Failure> {
        let source = query_file::read(&self.queries)?;
        let zone = self.timezone.clone().unwrap_or(TimeZone::UTC);
        let options = Options::default().time_zone(zone.clone());
        let wall_clock = self.clock == ClockKind::Wall;
        let lateness = (self.lateness).or(wall_clock.then_some(WALL_LATENESS));
        let lateness = lateness.unwrap_or_default().as_micros();
        Ok(Setup {
            program: query_file::compile(&self.queries, &source, &options)?,
            source,
            timing: Timing {
                wall_clock,
                lateness: cedro::Duration::from_micros(lateness.try_into().unwrap_or(u64::MAX)),
                time_zone: Some(zone),
            },
            partitions: self.partitions.map(usize::from),
        })
    }
}

pub fn worker(args: &WorkerArgs) -> Result<(), Failure> {
    let setup = args.setup()?;
    let name = args.name.clone().unwrap_or_else(default_name);
    let settings = args.nats.settings()?;
    block_on(async {
        let stop = stop_signal().map_err(|it| Failure::Message(format!("cannot start: {it}")))?;
        let mut stop = pin!(stop);
        let join = async {
            let connection = Connection::open(&settings).await?;
            Worker::join(
                &connection,
                &setup,
                &name,
                args.takeover.unwrap_or(DEFAULT_TTL),
            )
            .await
        };
        let worker = tokio::select! {
            worker = join => worker?,
            () = &mut stop => return Ok(()),
        };
        let queries = setup.program.queries().iter().enumerate();
        let whole = queries.filter(|(index, _)| !worker.divides(*index));
        let whole: Vec<_> = whole.map(|(_, query)| query.name()).collect();
        if !whole.is_empty() && worker.partitions() > 1 {
            let names = whole.join(", ");
            say(
                "note",
                format_args!("not divided by key, and so run by one partition: {names}"),
            );
        }
        // A server goes on although nobody reads its output.
        let partitions = count(worker.partitions() as u64, "partition");
        let _ = writeln!(io::stdout(), "{name} has joined a pool of {partitions}");
        Ok(worker.run(stop).await?)
    })
}
