//! The workflow over peers: feeding it, and a trial with a server and processes of its own.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant as Wall};

use async_nats::HeaderMap;
use cedro::Instant;
use cedro_cluster::steps::{CLOCK_HEADER, Clock};
use cedro_cluster::workflow::{self, Start, Streams};
use cedro_cluster::{Connection, Settings};
use cedro_tests::nats::Nats;
use tokio::time::{sleep, sleep_until, timeout};

use super::{Reading, Results, final_whistle};
use crate::Failure;

/// The numbers of peers that are tested and measured.
pub const SIZES: [usize; 5] = [1, 3, 6, 8, 14];
const MESSAGE_BYTES: usize = 64 * 1024;
/// How long a trial waits for its peers to do anything.
const PATIENCE: Duration = Duration::from_secs(120);

/// Ties the match's clock to the wall's.
#[derive(Clone, Copy)]
pub struct Pace {
    /// A time of the match.
    pub start: Instant,
    /// When that is.
    pub wall: Wall,
}

impl Pace {
    /// When a time of the match is.
    pub fn due(&self, time: Instant) -> Wall {
        let micros = time.as_micros() - self.start.as_micros();
        self.wall + Duration::from_micros(micros.max(0) as u64)
    }
}

/// Sends the readings and then the final whistle. With a `pace`, none goes before it is due, and
/// those that are due go together.
pub async fn send(
    connection: &Connection,
    readings: impl Iterator<Item = Result<Reading, Failure>>,
    pace: Option<Pace>,
) -> Result<(), Failure> {
    let input = connection.events().await?;
    let (mut lines, mut last, mut now) = (String::new(), Instant::ZERO, Wall::now());
    for reading in readings {
        let reading = reading?;
        let wait = pace.map(|it| it.due(reading.time)).filter(|&due| due > now);
        if lines.len() >= MESSAGE_BYTES || (wait.is_some() && !lines.is_empty()) {
            let message = std::mem::take(&mut lines).into();
            input.append(HeaderMap::new(), message).await?;
        }
        if let Some(due) = wait {
            sleep_until(due.into()).await;
            now = Wall::now();
        }
        reading.write_event(&mut lines);
        last = reading.time;
    }
    if !lines.is_empty() {
        input.append(HeaderMap::new(), lines.into()).await?;
    }
    let mut headers = HeaderMap::new();
    headers.insert(CLOCK_HEADER, Clock::Until(final_whistle(last)).to_string());
    input.append(headers, "".into()).await?;
    Ok(())
}

/// A NATS server on loopback and some peers, each a process. They end when it is dropped.
pub struct Trial {
    /// To the server.
    pub connection: Connection,
    peers: Vec<Child>,
    _server: Nats,
}

impl Trial {
    /// Starts `count` peers of the `soccer` program, and waits until they share all the workers.
    pub async fn start(program: &Path, count: usize) -> Result<Self, Failure> {
        let (server, flow) = (Nats::one(), super::workflow()?);
        let url = server.url();
        let mut trial = Self {
            connection: Connection::open(&Settings::new(&url)).await?,
            peers: Vec::new(),
            _server: server,
        };
        flow.register(&trial.connection).await?;
        for number in 1..=count {
            let mut peer = Command::new(program);
            peer.args(["peer", &number.to_string(), &count.to_string()]);
            peer.args(["--nats", &url]).stdin(Stdio::null());
            trial.peers.push(peer.spawn()?);
        }
        let started = Wall::now();
        loop {
            let workers = workflow::status(&trial.connection).await?;
            let mut hosts: Vec<_> = workers.into_iter().filter_map(|it| it.peer).collect();
            if hosts.len() == flow.workers().len() {
                hosts.sort();
                hosts.dedup();
                return match hosts.len() == count {
                    true => Ok(trial),
                    false => Err(format!("{} of {count} peers have work", hosts.len()).into()),
                };
            }
            if started.elapsed() > PATIENCE {
                return Err(format!("the {count} peers did not take up all workers").into());
            }
            sleep(Duration::from_millis(100)).await;
        }
    }

    /// Checks that each of the `expected` streams holds just those elements up to `end`.
    pub async fn compare(&self, expected: &Results, end: Instant) -> Result<(), Failure> {
        let streams = Streams::open(&self.connection).await?;
        for (name, elements) in expected {
            let mut stream = streams.subscribe(name, Start::First).await?;
            let place = format!("`{name}` on {} peers", self.peers.len());
            for expected in elements.iter().map(Some).chain([None]) {
                let found = timeout(PATIENCE, stream.next_through(end)).await;
                let found = found.map_err(|_| format!("{place} has stalled"))??;
                let found = found.map(|it| String::from_utf8_lossy(it.json()).into_owned());
                if found.as_ref() != expected {
                    return Err(format!("{place} has {found:?} in place of {expected:?}").into());
                }
            }
        }
        Ok(())
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        for peer in &mut self.peers {
            let _ = peer.kill().and_then(|()| peer.wait());
        }
    }
}
