//! A replay on several threads.
//!
//! `split` finds what can be divided by key, and `layout` gives it to threads. The caller's thread
//! numbers the events and deals them into one batch for each `shard`. All shards get their batches
//! together, so the matches of one round precede those of the next, and a merge puts them in order.
//! Where all threads can read the events, they take turns to deal and to merge: see `share`,
//! `dealer` and `exchange`. `parts` offers the same division to separate processes.

mod batch;
mod dealer;
mod exchange;
mod layout;
pub mod parts;
mod shard;
mod share;
mod split;
mod state;

use std::{fmt, io};

use cedro_clauses::{HORIZON, Position};
use cedro_kernel::Instant;

use crate::loss::Tally;
use crate::matches::Matches;
use crate::snapshot::Snapshot;
use crate::{Datum, EventError, Graph, Loss, Match, Program, Replay, RestoreError};
use layout::Layout;
use shard::{BATCHES_UNDER_WAY, REPORT_MATCHES, Shard, Then};
pub use share::Share;

/// A round of batches is sent when it has this many events, or one batch is full.
const ROUND_EVENTS: usize = 4096;

/// A [`Replay`] on several threads, with the same matches in the same order.
///
/// Queries that share a partition key are divided by it, and each other group of connected queries
/// runs whole on one of the threads. Events travel in batches, so a match shows up some time after
/// its event, and at the latest after [`flush`](Self::flush).
///
/// ```
/// use cedro::{Datum, Instant, Program, Shards};
///
/// let program = Program::compile("EVENT Silent WHEN UNLESS(Beat, Beat, 10 s) PARTITION BY id")?;
/// let mut shards = Shards::new(&program, 2)?;
/// let beat = program.input("Beat").unwrap();
/// for id in [3, 1, 2] {
///     shards.push(beat, Instant::ZERO, &[Datum::Int(id)])?;
/// }
/// shards.drain();
/// let ids: Vec<_> = shards.matches().flat_map(|found| found.values()).collect();
/// assert_eq!(ids, [3, 1, 2].map(Datum::Int));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Shards {
    program: Program,
    layout: Layout,
    shards: Vec<Shard>,
    /// The clock, and the number of the latest event at that time.
    clock: Position,
    started: bool,
    /// Whether the threads have yet to hear of an event or of the time.
    has_news: bool,
    /// How much more the open round takes.
    room: usize,
    rounds_under_way: usize,
    ready: Matches,
}

impl Shards {
    /// The most threads.
    pub const MAX_THREADS: usize = 256;

    /// Starts `threads` threads with nothing pending. They end when it is dropped.
    ///
    /// # Errors
    /// If `threads` is zero or above [`MAX_THREADS`](Self::MAX_THREADS), or the system starts no more.
    pub fn new(program: &Program, threads: usize) -> io::Result<Self> {
        Self::start(program, threads, Snapshot::of(&Replay::new(program).graph))
    }

    /// Continues from a saved state, as [`Graph::restore`] does. It may have been saved with any
    /// number of threads, or by a [`Replay`] or a [`Graph`].
    pub fn restore(program: &Program, threads: usize, saved: &[u8]) -> Result<Self, RestoreError> {
        // This fits the state to the program, which may have changed.
        let whole = Snapshot::of(&Replay::restore(program, saved)?.graph);
        Self::start(program, threads, whole).map_err(|error| RestoreError::Threads(error.kind()))
    }

    fn start(program: &Program, threads: usize, whole: Snapshot) -> io::Result<Self> {
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            let most = Self::MAX_THREADS;
            let message = format!("the number of threads must be from 1 to {most}, not {threads}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let layout = Layout::new(program, threads);
        let clock = Position {
            time: whole.now,
            arrival: whole.graph.highest_arrival,
        };
        let spawn = |(thread, part)| {
            let (program, plan) = (program.clone(), layout.plan_of(thread));
            Shard::spawn(thread, move || Replay {
                graph: Graph::from_snapshot(&program, plan, part),
            })
        };
        let parts = state::divide(whole, &layout).into_iter().enumerate();
        let shards = parts.map(spawn).collect::<io::Result<_>>()?;
        Ok(Self {
            program: program.clone(),
            layout,
            shards,
            clock,
            started: clock.time > Instant::MIN,
            has_news: false,
            room: ROUND_EVENTS,
            rounds_under_way: 0,
            ready: Matches::new(program),
        })
    }

    /// Whether a query, by its index, is divided by key. If not, one thread runs all of it.
    pub fn divides(&self, query: usize) -> bool {
        self.layout.divides(&self.program, query)
    }

    /// The clock: the latest time that it has been given.
    pub fn now(&self) -> Instant {
        self.clock.time
    }

    /// Moves the clock to `time` and takes an event, as [`Replay::push`] does. It waits only when
    /// the threads are four batches behind.
    #[inline]
    pub fn push(
        &mut self,
        input: usize,
        time: Instant,
        values: &[Datum<'_>],
    ) -> Result<(), EventError> {
        if time > HORIZON {
            return Err(EventError::Early);
        }
        self.advance(time);
        let lanes = (self.layout.lanes.get(input)).ok_or(EventError::UnknownInput)?;
        if time < self.clock.time {
            return Err(EventError::Late);
        }
        if self.clock.arrival == Position::LAST_ARRIVAL {
            self.flush();
            self.shards[0].replay().graph.refuse_event();
            return Ok(());
        }
        self.clock.arrival += 1;
        self.room -= 1;
        for lane in lanes.clone() {
            let thread = self.layout.owner(lane, &values.iter().copied());
            let batch = &mut self.shards[thread].open;
            batch.add(lane, self.clock, values.iter().copied());
            if batch.is_full() {
                self.room = 0;
            }
        }
        Ok(())
    }

    /// Moves the clock to `time`. The timers up to and at that time fire with the next batch.
    #[inline]
    pub fn advance(&mut self, time: Instant) {
        while self.step(time) {}
    }

    /// If the batches are full, sends them or merges some matches to make room, and gives true.
    /// Otherwise moves the clock to `limit`. Taking the matches between steps bounds their memory.
    #[inline]
    pub fn step(&mut self, limit: Instant) -> bool {
        if self.room == 0 {
            return self.wait_for(Then::Advance(self.clock.time));
        }
        if limit > self.clock.time {
            (self.clock.time, self.clock.arrival) = (limit, 0);
        }
        if !self.started {
            // `STARTUP` and `EVERY` begin at one time, whenever a thread gets its first event.
            self.started = true;
            (self.shards.iter()).for_each(|shard| shard.replay().advance(limit));
        }
        self.has_news = true;
        false
    }

    /// Sends what has been pushed, or waits for some thousand matches at most. False once every
    /// match up to the clock's time is among the [`matches`](Self::matches).
    pub fn wait(&mut self) -> bool {
        self.wait_for(Then::Advance(self.clock.time))
    }

    /// Waits until every match up to the clock's time is among the [`matches`](Self::matches).
    pub fn flush(&mut self) {
        while self.wait() {}
    }

    fn wait_for(&mut self, then: Then) -> bool {
        if self.has_news && self.rounds_under_way < BATCHES_UNDER_WAY {
            self.shards.iter_mut().for_each(|shard| shard.send(then));
            (self.has_news, self.room) = (false, ROUND_EVENTS);
            self.rounds_under_way += 1;
        } else if self.rounds_under_way > 0 {
            self.merge();
        } else {
            return false;
        }
        true
    }

    /// Moves some matches of the oldest round to those that are ready.
    fn merge(&mut self) {
        for _ in 0..REPORT_MATCHES {
            self.shards.iter_mut().for_each(Shard::await_match);
            let heads = self.shards.iter().enumerate();
            let heads = heads.filter_map(|(thread, shard)| Some((thread, shard.head()?)));
            let Some((thread, head)) = heads.min_by(|a, b| Matches::order(a.1, b.1)) else {
                self.shards.iter_mut().for_each(Shard::next_batch);
                self.rounds_under_way -= 1;
                return;
            };
            self.ready.copy(head);
            self.shards[thread].pop();
        }
    }

    /// Flushes, and gives what `ask` makes of each thread's graph.
    fn each<T>(&mut self, mut ask: impl FnMut(&mut Graph) -> T) -> impl Iterator<Item = T> {
        self.flush();
        (self.shards.iter()).map(move |shard| ask(&mut shard.replay().graph))
    }

    /// Flushes, and lets no `EVERY` occur after the present time.
    pub fn stop_ticks(&mut self) {
        self.each(Graph::stop_ticks).for_each(drop);
    }

    /// Stops the ticks, runs the clock on until every window has closed, and flushes.
    pub fn drain(&mut self) {
        self.stop_ticks();
        self.has_news = true;
        self.wait_for(Then::Drain);
        let last = self.each(|graph| graph.now()).max();
        if let Some(last) = last.filter(|&last| last > self.clock.time) {
            self.advance(last);
        }
    }

    /// Takes the matches that are ready, in order of time. It never waits.
    #[inline]
    pub fn matches(&mut self) -> impl ExactSizeIterator<Item = Match<'_>> {
        self.ready.take()
    }

    /// Flushes, and says when the next timer is due.
    pub fn next_release(&mut self) -> Option<Instant> {
        self.each(|graph| graph.next_release()).flatten().min()
    }

    /// Flushes, and gives all that is pending, in the format of [`Graph::save`].
    pub fn save(&mut self) -> Vec<u8> {
        let parts = self.each(|graph| Snapshot::of(graph)).collect();
        let mut whole = state::join(parts, &self.layout);
        whole.graph.highest_arrival = self.clock.arrival;
        whole.encode()
    }

    /// Flushes, and says how many windows could still give a match without another event.
    pub fn open_windows(&mut self) -> usize {
        self.each(|graph| graph.open_windows()).sum()
    }

    /// Flushes, and says what all threads have left out so far, and why.
    pub fn losses(&mut self) -> Vec<Loss> {
        let tally = self.each(|graph| graph.tally()).reduce(Tally::plus);
        tally.map_or(Vec::new(), |tally| tally.losses(&self.program))
    }

    /// Flushes, and gives the bytes that the objects' state takes, spare rows included.
    pub fn memory(&mut self) -> usize {
        self.each(|graph| graph.memory()).sum()
    }
}

impl Drop for Shards {
    fn drop(&mut self) {
        let threads: Vec<_> = self.shards.drain(..).map(Shard::close).collect();
        // A thread's panic has been printed, and there is nobody left to tell.
        threads.into_iter().for_each(|thread| _ = thread.join());
    }
}

impl fmt::Debug for Shards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shards")
            .field("threads", &self.shards.len())
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
