//! Threads that can all read the same events, and take turns to deal them out.

use std::{fmt, panic, thread};

use cedro_kernel::Instant;

use super::Shards;
use super::dealer::Dealer;
use super::exchange::{Desk, Exchange, Job};
use super::layout::Layout;
use super::shard::{self, HungUp, Then};
use crate::{Datum, Match, Replay};

/// One thread's part in [`Shards::share`].
pub struct Share<'a> {
    thread: usize,
    layout: &'a Layout,
    replay: &'a mut Replay,
    exchange: &'a dyn Desk,
    /// Present during this thread's turn.
    dealer: Option<Dealer>,
    /// How many events it has dealt or passed over.
    seen: u64,
    /// How many it knows to have been dealt.
    dealt: u64,
    stopped: bool,
}

impl Share<'_> {
    /// Takes events in order of time, each as the arguments of [`Shards::push`]. One without an
    /// input only moves the clock. False once an error has ended the run on some thread.
    #[inline]
    pub fn push_all<'v, V: Iterator<Item = Datum<'v>> + Clone>(
        &mut self,
        events: impl IntoIterator<Item = (Option<usize>, Instant, V)>,
    ) -> bool {
        self.stopped = self.stopped || self.run(events.into_iter()).is_err();
        !self.stopped
    }

    #[inline]
    fn run<'v, V: Iterator<Item = Datum<'v>> + Clone>(
        &mut self,
        mut events: impl Iterator<Item = (Option<usize>, Instant, V)>,
    ) -> Result<(), HungUp> {
        loop {
            if let Some(dealer) = &mut self.dealer {
                self.seen += dealer.deal(self.layout, &mut events) as u64;
                if !dealer.is_full() {
                    return Ok(());
                }
                self.end_turn(false);
            } else if self.seen < self.dealt {
                let gap = usize::try_from(self.dealt - self.seen).unwrap_or(usize::MAX);
                let passed = events.by_ref().take(gap).count();
                self.seen += passed as u64;
                if passed < gap {
                    return Ok(());
                }
            }
            if !self.work()? {
                return Ok(());
            }
        }
    }

    /// Runs batches until the thread has events to deal or to pass over. False if all is done.
    fn work(&mut self) -> Result<bool, HungUp> {
        let (exchange, thread, mut spent) = (self.exchange, self.thread, None);
        loop {
            match exchange.job(thread, self.seen, spent.take())? {
                Job::SkipTo(dealt) => self.dealt = dealt,
                Job::Deal(dealer) => self.dealer = Some(dealer),
                Job::Leave => return Ok(false),
                Job::Run(mut round) => {
                    if let Some(start) = round.start {
                        self.replay.advance(start);
                    }
                    let send = |report| exchange.hand_in(thread, report);
                    shard::run(self.replay, &round.batch, Then::Advance(round.end), &send)?;
                    round.batch.clear();
                    spent = Some(round.batch);
                    continue;
                }
            }
            return Ok(true);
        }
    }

    fn end_turn(&mut self, is_last: bool) {
        if let Some(dealer) = self.dealer.take() {
            self.exchange.hand_out(dealer, self.seen, is_last);
        }
    }

    /// After the last event.
    fn finish(&mut self) {
        self.seen = self.seen.max(self.dealt);
        self.end_turn(true);
        // Whoever stopped the run has the error.
        while let Ok(true) = self.work() {
            self.seen = self.seen.max(self.dealt);
            self.end_turn(true);
        }
    }
}

impl fmt::Debug for Share<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Share").field("thread", &self.thread)).finish_non_exhaustive()
    }
}

impl Shards {
    /// Runs events that every thread can read for itself, so that all take turns to deal them out.
    ///
    /// `feed` is called once on each thread, the caller's being one of them, and must give each
    /// the same events. A thread passes over those that another has dealt, without reading their
    /// values. `take` gets every match up to the last event's time, in order, on any of
    /// the threads. The result is the number of events that [`push`](Self::push) would have refused.
    ///
    /// ```
    /// use cedro::{Datum, Instant, Program, Shards};
    ///
    /// let program = Program::compile("EVENT Twice WHEN SEQUENCE(Beat, Beat) PARTITION BY id")?;
    /// let (mut shards, mut ids) = (Shards::new(&program, 2)?, Vec::new());
    /// let beat = |id| (program.input("Beat"), Instant::ZERO, [Datum::Int(id)].into_iter());
    /// shards.share(
    ///     |share| {
    ///         share.push_all([1, 2, 3, 2, 1].map(beat));
    ///         std::io::Result::Ok(())
    ///     },
    ///     |found| Ok(ids.extend(found.values().map(|id| id.as_f64()))),
    /// )?;
    /// assert_eq!(ids, [Some(2.0), Some(1.0)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// An error of `feed` or `take` ends the run. The threads have then come unequally far, so
    /// later matches are not to be relied on.
    ///
    /// # Panics
    /// If `feed` or `take` does, or the system starts no more threads.
    pub fn share<E: Send>(
        &mut self,
        feed: impl Fn(&mut Share<'_>) -> Result<(), E> + Sync,
        mut take: impl FnMut(Match<'_>) -> Result<(), E> + Send,
    ) -> Result<u64, E> {
        while self.wait() {
            self.matches().try_for_each(&mut take)?;
        }
        self.matches().try_for_each(&mut take)?;
        let mut failure = None;
        let mut taker = |found: Match<'_>| take(found).map_err(|e| failure = Some(e)).is_ok();
        let layout = &self.layout;
        let dealer = Dealer::new(layout, self.clock, self.started);
        let exchange = Exchange::new(dealer, &mut taker);
        let replays: Vec<_> = self.shards.iter().map(|shard| shard.shared()).collect();
        let work = |thread: usize| {
            let _guard = StopOnPanic(&exchange);
            let mut share = Share {
                thread,
                layout,
                replay: &mut shard::lock(replays[thread]),
                exchange: &exchange,
                dealer: None,
                seen: 0,
                dealt: 0,
                stopped: false,
            };
            feed(&mut share).inspect_err(|_| exchange.stop())?;
            share.finish();
            Ok(())
        };
        thread::scope(|scope| {
            let _guard = StopOnPanic(&exchange);
            let spawn = |thread| scope.spawn(move || work(thread));
            let others: Vec<_> = (1..replays.len()).map(spawn).collect();
            others.into_iter().fold(work(0), |own, other| {
                let other = other.join().unwrap_or_else(|p| panic::resume_unwind(p));
                other.and(own)
            })
        })?;
        let dealer = exchange.into_dealer();
        let dealer = dealer.expect("a thread that finishes hands the dealer back");
        (self.clock, self.started) = (dealer.clock, dealer.started);
        (0..dealer.refused).for_each(|_| self.shards[0].replay().graph.refuse_event());
        let left_out = dealer.left_out;
        failure.map_or(Ok(left_out), Err)
    }
}

/// Keeps the other threads from waiting for one that has gone.
struct StopOnPanic<'a, 'b>(&'a Exchange<'b>);

impl Drop for StopOnPanic<'_, '_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.stop();
        }
    }
}
