//! What a running graph shows of its objects, which are numbered as in its plan.

use super::Window;
use crate::{Datum, Graph, Instant};

#[doc(hidden)]
impl Graph {
    /// The object and operand that [`run_one`](Self::run_one) serves next, unless that is a
    /// message of an object to itself. A caller can count these, at no cost to any other.
    pub fn next_arrival(&self) -> Option<(usize, usize)> {
        let (_, signal) = self.kernel.scheduler.peek()?;
        Some((signal.receiver(), signal.operand()?.into()))
    }

    /// For each object, whether it is as good as new for events that arrive from `now` on.
    pub fn idle_objects(&self, now: Instant) -> Vec<bool> {
        let plan = self.plan.view();
        let each = (0..plan.objects.len()).map(|it| self.objects.is_spent(plan, it, now));
        let mut idle: Vec<_> = each.collect();
        (self.kernel.pending()).for_each(|(_, signal)| idle[signal.receiver()] = false);
        idle
    }

    /// How many rows an object holds.
    pub fn rows(&self, object: usize) -> u32 {
        self.objects.rows(object)
    }

    /// For each object, how many arrivals it has left out, being full or for want of a key.
    pub fn refusals(&self) -> impl Iterator<Item = u64> {
        let each = self.objects.counters();
        each.map(|it| u64::from(it.full) + u64::from(it.too_many_keys) + u64::from(it.keyless))
    }

    /// One item for each row of an object that has an age, newest first.
    pub fn windows(
        &self,
        object: usize,
    ) -> impl Iterator<Item = Option<Window<impl Iterator<Item = Datum<'_>>>>> {
        self.objects.windows(self.plan.view(), object)
    }
}
