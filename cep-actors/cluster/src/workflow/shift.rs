//! A worker's time on one peer: from its checkpoint until the lease is lost or something fails.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::select_all;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::Workflow;
use super::chores::{announce, trim};
use super::entrance::Rejected;
use super::layout::WorkerPlan;
use super::registry::{Progress, Registry};
use super::stage::{SavedStage, Stage};
use super::tap::{Arrival, Bookmark, Tap};
use super::wire::{self, Mark};
use crate::Error;
use crate::nats::{Lease, Writer};

const CHECKPOINT_PERIOD: Duration = Duration::from_secs(1);
/// How many steps run before their matches are written.
const TURN: usize = 256;
/// A stream is not read further while this many of its elements wait for the other streams.
const MAX_WAITING: usize = 4096;

#[derive(Serialize, Deserialize)]
struct Saved {
    stage: SavedStage,
    bookmarks: Vec<Bookmark>,
    counts: Counts,
}

#[derive(Clone, Serialize, Deserialize)]
struct Counts {
    /// The elements of each stream in `writes`.
    written: Vec<u64>,
    late: u64,
    bad: u64,
}

struct Shift<'a> {
    flow: &'a Workflow,
    plan: &'a WorkerPlan,
    registry: &'a Registry,
    lease: &'a Lease,
    stage: Stage,
    taps: Vec<Tap>,
    writers: Vec<Writer>,
    counts: Counts,
    /// One for each stream in `writes`, once the clock has started.
    marks: watch::Sender<Vec<Mark>>,
    /// Set while there is work that no checkpoint holds.
    checkpoint_due: Option<Instant>,
    told_losses: usize,
}

pub(super) async fn work(
    flow: &Workflow,
    worker: usize,
    registry: &Registry,
    lease: &Lease,
) -> Result<Infallible, Error> {
    let mut shift = Shift::resume(flow, worker, registry, lease).await?;
    let marks = shift.marks.subscribe();
    // The chores go on while a full stream holds up the work, since they are what frees it.
    tokio::select! {
        failed = shift.run() => failed,
        failed = announce(flow, worker, registry, marks) => failed,
        failed = trim(flow, worker, registry) => failed,
    }
}

impl<'a> Shift<'a> {
    async fn resume(
        flow: &'a Workflow,
        worker: usize,
        registry: &'a Registry,
        lease: &'a Lease,
    ) -> Result<Self, Error> {
        let plan = &flow.workers[worker];
        let (stage, bookmarks, counts) = match lease.load().await? {
            Some(checkpoint) => {
                let saved: Saved = wire::from_binary("its checkpoint", &checkpoint.state)?;
                let stage = Stage::restore(plan, saved.stage)
                    .map_err(|error| Error::invalid(error.to_string()))?;
                (stage, saved.bookmarks, saved.counts)
            }
            None => {
                let counts = Counts {
                    written: vec![0; plan.writes.len()],
                    late: 0,
                    bad: 0,
                };
                let bookmarks = plan.reads.iter().map(|_| Bookmark::default());
                (Stage::new(plan), bookmarks.collect(), counts)
            }
        };
        let (mut taps, mut writers) = (Vec::new(), Vec::new());
        for (&stream, bookmark) in plan.reads.iter().zip(bookmarks) {
            let listing = registry.listing(&flow.streams[stream].name).await?;
            taps.push(Tap::open(registry, &listing, bookmark).await?);
        }
        for &stream in &plan.writes {
            let stream = registry.stream(&flow.streams[stream].name, false).await?;
            writers.push(stream.writer().await?);
        }
        Ok(Self {
            flow,
            plan,
            registry,
            lease,
            stage,
            taps,
            writers,
            counts,
            marks: watch::Sender::new(Vec::new()),
            // The holder before may have died between its checkpoint and its report.
            checkpoint_due: Some(Instant::now() + CHECKPOINT_PERIOD),
            told_losses: 0,
        })
    }

    async fn run(&mut self) -> Result<Infallible, Error> {
        loop {
            let has_more = self.turn().await?;
            if self.checkpoint_due.is_some_and(|due| due <= Instant::now()) {
                self.checkpoint().await?;
            }
            match has_more {
                true => tokio::task::yield_now().await,
                false => self.wait().await?,
            }
        }
    }

    /// Runs some steps and writes their matches. True if there is more to run.
    async fn turn(&mut self) -> Result<bool, Error> {
        for (lane, tap) in self.taps.iter().enumerate() {
            if let (None, Some(origin)) = (self.stage.origin(), tap.origin()) {
                // A machine that lacks the zone would print other times than its peers.
                origin.time_style().map_err(Error::invalid)?;
                self.stage.begin(Some(origin));
            }
            self.stage.complete(lane, tap.complete());
        }
        let mut given = vec![Vec::new(); self.writers.len()];
        let mut give = |place: usize, position, json: &[u8]| {
            let number = &mut self.counts.written[place];
            *number += 1;
            given[place].push((
                *number,
                wire::headers(position),
                Bytes::copy_from_slice(json),
            ));
        };
        let has_more = (0..TURN).all(|_| self.stage.step(&mut give));
        for (writer, items) in self.writers.iter_mut().zip(given) {
            writer.write(items).await?;
        }
        let complete = self.stage.done();
        let is_new = (self.marks.borrow().first()).is_none_or(|mark| mark.complete < complete);
        if is_new && let Some(origin) = self.stage.origin() {
            let marks = self.counts.written.iter().map(|&count| Mark {
                count,
                complete,
                origin: origin.clone(),
            });
            self.marks.send_replace(marks.collect());
            self.note_work();
        }
        Ok(has_more)
    }

    /// Waits for an arrival or for the next checkpoint, and takes all that has come.
    async fn wait(&mut self) -> Result<(), Error> {
        // Some lane is always empty here, or the stage could have gone on.
        let taps = self.taps.iter_mut().enumerate();
        let open = taps.filter(|(lane, _)| self.stage.waiting(*lane) < MAX_WAITING);
        let next = select_all(open.map(|(lane, tap)| tap.next().map(move |a| (lane, a)).boxed()));
        let due = self.checkpoint_due;
        let (lane, arrival) = tokio::select! {
            arrived = next.map(|(arrived, ..)| arrived) => arrived,
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => return Ok(()),
        };
        self.absorb(lane, arrival?)?;
        for lane in 0..self.taps.len() {
            for _ in 0..TURN {
                let has_room = self.stage.waiting(lane) < MAX_WAITING;
                match has_room.then(|| self.taps[lane].next().now_or_never()) {
                    Some(Some(arrival)) => self.absorb(lane, arrival?)?,
                    _ => break,
                }
            }
        }
        Ok(())
    }

    fn absorb(&mut self, lane: usize, arrival: Arrival) -> Result<(), Error> {
        if matches!(arrival, Arrival::Item(_)) {
            self.note_work();
        }
        let mut reject = |message, why: Rejected| {
            let count = match why.is_late() {
                true => &mut self.counts.late,
                false => &mut self.counts.bad,
            };
            *count += 1;
            if count.is_power_of_two() {
                let worker = &self.plan.name;
                self.registry.connection.warn(format!(
                    "`{worker}` left out an event in message {message} of the input \
                     ({count} like it so far): {why}"
                ));
            }
        };
        let give = &mut |at, json: &[u8]| self.stage.take(lane, at, json);
        self.taps[lane].absorb(arrival, give, &mut reject)
    }

    fn note_work(&mut self) {
        (self.checkpoint_due).get_or_insert_with(|| Instant::now() + CHECKPOINT_PERIOD);
    }

    /// A checkpoint counts only what is stored, so whoever resumes from it leaves no gap.
    async fn checkpoint(&mut self) -> Result<(), Error> {
        for writer in &mut self.writers {
            writer.flush().await?;
        }
        let state = wire::to_binary(&Saved {
            stage: self.stage.save(),
            bookmarks: self.taps.iter().map(Tap::bookmark).collect(),
            counts: self.counts.clone(),
        });
        let position = self.taps.iter().map(Tap::read).sum();
        self.lease.save(position, &state).await?;
        self.checkpoint_due = None;

        let progress = self.progress();
        let (name, connection) = (&self.plan.name, &self.registry.connection);
        if std::mem::replace(&mut self.told_losses, progress.losses.len()) < progress.losses.len() {
            (progress.losses.iter()).for_each(|loss| connection.warn(format!("`{name}`: {loss}")));
        }
        self.registry.report(name, &progress).await
    }

    fn progress(&self) -> Progress {
        let name = |&stream: &usize| self.flow.streams[stream].name.clone();
        let (reads, writes) = (self.plan.reads.iter(), self.plan.writes.iter());
        Progress {
            read: (reads.map(name).zip(self.taps.iter().map(Tap::read))).collect(),
            written: writes.map(name).zip(self.marks.borrow().clone()).collect(),
            late: self.counts.late,
            bad: self.counts.bad,
            losses: (self.stage.losses().iter().map(ToString::to_string)).collect(),
        }
    }
}
