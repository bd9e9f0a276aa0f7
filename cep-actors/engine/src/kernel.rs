//! The queue of a graph on a host, and the receiver of its matches.

use cedro_clauses::{Environment, Signal};
use cedro_kernel::{Envelope, Growing, Instant, Scheduler};

use crate::graph::MAX_MESSAGES;
use crate::matches::Matches;
use crate::{Datum, Program};

pub(crate) struct Kernel {
    pub scheduler: Scheduler<Signal, Growing>,
    pub matches: Matches,
    /// A replay's time. The scheduler is told only when that makes a difference.
    pub clock: Instant,
    /// A replay has no message to release before this.
    pub calm_until: Instant,
    /// Whether it is a replay's, and has had its first step. No message is then ready between calls.
    pub completes: bool,
    /// A replay's timer, while no other waits. It has nothing to be ordered against, so it is kept
    /// out of the scheduler.
    pub lone_timer: Option<(Envelope, Signal)>,
}

impl Kernel {
    pub fn new(program: &Program) -> Self {
        Self {
            scheduler: Scheduler::with_limit(MAX_MESSAGES),
            matches: Matches::new(program),
            clock: Instant::MIN,
            calm_until: Instant::MIN,
            completes: false,
            lone_timer: None,
        }
    }

    #[inline]
    pub fn next_release(&self) -> Option<Instant> {
        match &self.lone_timer {
            Some((envelope, _)) => Some(envelope.baseline),
            None => self.scheduler.next_release(),
        }
    }

    /// Every queued message. Posted again in this order, they run as they would have.
    pub fn pending(&self) -> impl Iterator<Item = (Envelope, &Signal)> {
        let mut queued: Vec<_> = self.scheduler.pending().collect();
        queued.sort_by_key(|&(handle, ..)| handle);
        let queued = queued
            .into_iter()
            .map(|(_, envelope, signal)| (envelope, signal));
        queued.chain(
            self.lone_timer
                .iter()
                .map(|(envelope, signal)| (*envelope, signal)),
        )
    }

    #[inline(never)]
    fn catch_up(&mut self) {
        self.scheduler.advance(self.clock);
    }

    /// False if the queue has no room for it.
    #[inline(never)]
    fn queue_lone_timer(&mut self) -> bool {
        if let Some((envelope, signal)) = self.lone_timer.take() {
            let refused = self.scheduler.post(envelope, signal).err();
            self.lone_timer = refused.map(|signal| (envelope, signal));
        }
        self.lone_timer.is_none()
    }
}

impl Environment for Kernel {
    #[inline(always)]
    fn post(&mut self, envelope: Envelope, signal: Signal) -> bool {
        if self.completes && envelope.baseline > self.clock {
            if self.next_release().is_none() {
                self.calm_until = envelope.baseline;
                self.lone_timer = Some((envelope, signal));
                return true;
            }
            if self.lone_timer.is_some() && !self.queue_lone_timer() {
                return false;
            }
        }
        if self.clock > self.scheduler.now() {
            self.catch_up();
        }
        let delayed = || self.calm_until = self.calm_until.min(envelope.baseline);
        let posted = self.scheduler.post_noting_delay(envelope, signal, delayed);
        posted.is_ok()
    }

    #[inline]
    fn deliver<'a>(
        &mut self,
        found: cedro_clauses::Match,
        values: impl ExactSizeIterator<Item = Datum<'a>> + Clone,
    ) {
        self.matches.add(found, values);
    }
}
