//! One thread with its replay, and the channels to it and from it.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use cedro_clauses::Position;
use cedro_kernel::Instant;
use crossbeam_channel::{Receiver, Sender, bounded};

use super::batch::Batch;
use crate::matches::Matches;
use crate::{Datum, Replay};

/// The most batches that a thread has been sent and whose matches have not all been taken.
pub(super) const BATCHES_UNDER_WAY: usize = 4;
/// A thread hands over its matches when it has this many, even within a batch.
pub(super) const REPORT_MATCHES: usize = 4096;

/// What a thread does after the events of a batch.
#[derive(Clone, Copy)]
pub(super) enum Then {
    Advance(Instant),
    Drain,
}

/// Sorted matches, all later than those of the report before.
pub(super) struct Report {
    pub matches: Matches,
    pub ends_batch: bool,
}

pub(super) struct Shard {
    /// The thread locks it for a batch, and the dispatcher only while no batch is under way.
    replay: Arc<Mutex<Replay>>,
    batches: Sender<(Batch, Then)>,
    reports: Receiver<Report>,
    thread: JoinHandle<()>,
    /// The events that have not been sent yet.
    pub open: Batch,
    /// The report that is being merged, and how much of it has been.
    report: Report,
    merged: usize,
}

impl Shard {
    /// The new thread calls `make`. Made on one thread, the shards' small allocations would share
    /// cache lines, and each write to one would stall the other processors.
    pub fn spawn(index: usize, make: impl FnOnce() -> Replay + Send + 'static) -> io::Result<Self> {
        let (batches, inbox) = bounded::<(Batch, Then)>(BATCHES_UNDER_WAY);
        let (outbox, reports) = bounded(2 * BATCHES_UNDER_WAY);
        let (hand_over, made) = bounded(1);
        let serve = move || {
            let shared = Arc::new(Mutex::new(make()));
            let _ = hand_over.send(shared.clone());
            let send = |report| outbox.send(report).map_err(|_| HungUp);
            for (batch, then) in inbox {
                if run(&mut lock(&shared), &batch, then, &send).is_err() {
                    return;
                }
            }
        };
        let name = format!("cedro-shard-{index}");
        let thread = thread::Builder::new().name(name).spawn(serve)?;
        let replay = made.recv().map_err(io::Error::other)?;
        let report = detach(&mut lock(&replay), false);
        Ok(Self {
            thread,
            replay,
            batches,
            reports,
            open: Batch::default(),
            report,
            merged: 0,
        })
    }

    pub fn replay(&self) -> MutexGuard<'_, Replay> {
        lock(&self.replay)
    }

    pub fn shared(&self) -> &Mutex<Replay> {
        &self.replay
    }

    /// Never blocks, as long as fewer than [`BATCHES_UNDER_WAY`] are.
    pub fn send(&mut self, then: Then) {
        // A thread that has gone is noticed when its matches are wanted.
        let _ = self.batches.send((std::mem::take(&mut self.open), then));
    }

    /// Waits until it has a match of the oldest batch to show, or that batch has no more.
    #[inline]
    pub fn await_match(&mut self) {
        while self.merged == self.report.matches.len() && !self.report.ends_batch {
            let report = self.reports.recv();
            self.report = report.expect("a shard contains the panics of applications' code");
            self.merged = 0;
        }
    }

    /// The next match of the oldest batch, as a list and a place in it.
    #[inline]
    pub fn head(&self) -> Option<(&Matches, usize)> {
        (self.merged < self.report.matches.len()).then_some((&self.report.matches, self.merged))
    }

    #[inline]
    pub fn pop(&mut self) {
        self.merged += 1;
    }

    /// Goes on to the matches of the next batch.
    pub fn next_batch(&mut self) {
        self.report.ends_batch = false;
    }

    /// Hangs up, which ends the thread.
    pub fn close(self) -> JoinHandle<()> {
        self.thread
    }
}

pub(super) fn lock(replay: &Mutex<Replay>) -> MutexGuard<'_, Replay> {
    replay.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Nobody takes reports any more.
pub(super) struct HungUp;

pub(super) fn run(
    replay: &mut Replay,
    batch: &Batch,
    then: Then,
    send: &dyn Fn(Report) -> Result<(), HungUp>,
) -> Result<(), HungUp> {
    let mut previous = None;
    for (lane, at, values) in batch.events() {
        // A report must not end between two lanes of one event, whose matches are sorted together.
        if previous.replace(at) != Some(at) {
            advance(replay, at.time, send)?;
        }
        post(replay, lane, at, values);
    }
    match then {
        Then::Advance(time) => advance(replay, time, send)?,
        Then::Drain => {
            while let Some(due) = replay.graph.next_release() {
                advance(replay, due, send)?;
            }
        }
    }
    send(detach(replay, true))
}

#[inline(always)]
pub(super) fn post<'v>(
    replay: &mut Replay,
    lane: usize,
    at: Position,
    values: impl Iterator<Item = Datum<'v>>,
) {
    replay.graph.post_at(lane, at, values);
    replay.graph.run(usize::MAX);
}

#[inline(always)]
fn advance(
    replay: &mut Replay,
    time: Instant,
    send: &dyn Fn(Report) -> Result<(), HungUp>,
) -> Result<(), HungUp> {
    loop {
        let more = replay.step(time);
        if replay.graph.kernel.matches.len() >= REPORT_MATCHES {
            send(detach(replay, false))?;
        }
        if !more {
            return Ok(());
        }
    }
}

fn detach(replay: &mut Replay, ends_batch: bool) -> Report {
    Report {
        matches: replay.graph.kernel.matches.detach(),
        ends_batch,
    }
}
