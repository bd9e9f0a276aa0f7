//! Reads an object's rows as windows, for a host that shows them.

use cedro_kernel::{Duration, Instant};

use crate::clause::clock::multiple_after;
use crate::plan::{Kind, Plan};
use crate::state::Group;
use crate::{Datum, Graph, Storage};

/// A stretch of time in which a clause waits for something.
pub struct Window<K> {
    /// When its first part started.
    pub start: Instant,
    /// When it ends unless an event ends it sooner. Some clauses drop it only at their next arrival.
    pub end: Option<Instant>,
    /// The values of its partition key.
    pub key: K,
}

impl<S: Storage> Graph<S> {
    /// Whether an object's rows, if it has any, are windows that no event arriving from `now` on
    /// can fall in. A message for it may still be queued.
    pub fn is_spent(&self, plan: &Plan<'_>, index: usize, now: Instant) -> bool {
        let earliest = now - plan.objects[index].latency;
        let ends = self.windows(plan, index).map(|it| it?.end);
        let over = ends.take_while(|end| end.is_some_and(|end| end < earliest));
        over.count() == self.rows(index) as usize
    }

    /// One item for each row that an object has in order of age, newest first, so that the caller
    /// can bound the work. A row that is no window gives `None`.
    pub fn windows<'a>(
        &'a self,
        plan: &Plan<'a>,
        index: usize,
    ) -> impl Iterator<Item = Option<Window<impl Iterator<Item = Datum<'a>> + use<'a, S>>>> + use<'a, S>
    {
        let (object, memory) = (&plan.objects[index], &self.memory);
        let ports = object.ports.of(plan.ports);
        let gathers = matches!(
            object.kind,
            Kind::Sequence | Kind::AtLeast { .. } | Kind::Combinations { .. }
        );
        let waits = gathers || object.kind.has_windows() || object.kind == Kind::Throttle;
        let newest = self.objects[index].table.newest().filter(|_| waits);
        core::iter::successors(newest, |&row| memory.older(row)).map(move |row| {
            let (lane, start, end) = (memory.lane(row), memory.start(row), memory.end(row));
            let is_negated = ports.get(usize::from(lane)).is_some_and(|it| it.negated);
            let end = match object.kind {
                _ if lane == Group::PASSING || gathers && is_negated => return None,
                Kind::Context => Some(end.time),
                _ if object.window == Duration::MAX => None,
                _ if gathers => Some(start.time + object.window),
                Kind::Tumbling => Some(multiple_after(end.time, object.window)),
                _ => Some(end.time + object.window),
            };
            let slots = 0..usize::from(object.keys);
            Some(Window {
                start: start.time,
                end,
                key: slots.map(move |slot| memory.datum(row.slots().at(slot))),
            })
        })
    }
}
