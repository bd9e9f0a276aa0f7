//! What the kernel's queue costs. Each of its two heaps is taken to be as full as it can be.

use cedro_clauses::plan::{Kind, Run};
use cedro_kernel::Duration;

use super::{Board, Costs, Unit};
use crate::plan::{Compiled, Curve, Needs, Unbounded, only_passes_on};

pub(super) struct Queue<'a> {
    costs: &'a Costs,
    /// The most messages in it.
    messages: u64,
    /// The most of them that are not yet released.
    waiting: u64,
    /// The most that share their deadline and position with another, and so take longer to compare.
    tied: u64,
}

pub(super) fn levels(entries: u64) -> f64 {
    entries.checked_ilog2().unwrap_or(0).into()
}

/// The gap sinks to a leaf, and the last entry rises from there.
fn steps_to_pop(entries: u64) -> f64 {
    levels(entries.saturating_sub(2)) + levels(entries.saturating_sub(1))
}

impl<'a> Queue<'a> {
    pub fn of(compiled: &Compiled, needs: &Needs, board: &'a Board) -> Self {
        let plan = compiled.plan.view();
        let own = board.loads.iter().filter_map(|load| {
            let bursts =
                (load.deadline? + load.jitter).as_micros() / load.period.as_micros().max(1);
            // One more for a timer that waits for the next period.
            Some(bursts.saturating_add(2).saturating_mul(load.burst.into()))
        });
        let own = own.fold(0, u64::saturating_add);

        let held = |edges: Run, latency, curve: &Result<Curve, Unbounded>| {
            let edges = edges.of(plan.edges).iter();
            let waits = edges.map(|edge| plan.objects[usize::from(edge.to)].latency);
            let waits = waits.filter(|&theirs| theirs > latency);
            let each = waits.map(|wait| curve.as_ref().map_or(0, |it| it.within_inclusive(wait)));
            each.fold(0, u64::saturating_add)
        };
        // Whether an occurrence, and all that follows from it at once, is only ever one message.
        let mut stays_single = vec![true; plan.objects.len()];
        let is_single = |edges: Run, stays_single: &[bool]| match edges.of(plan.edges) {
            [] => true,
            [only] => stays_single[usize::from(only.to)],
            _ => false,
        };
        let (mut waiting, mut single) = (0_u64, 1_u64);
        for (id, (object, notes)) in plan.objects.iter().zip(&compiled.objects).enumerate().rev() {
            stays_single[id] =
                !only_passes_on(object.kind) || is_single(object.edges, &stays_single);
            let timers = match object.kind {
                Kind::Context if !object.values.is_empty() => needs.messages,
                kind => (kind.has_windows() || kind == Kind::Clock).into(),
            };
            let sent = held(object.edges, object.latency, &notes.occurrences);
            waiting = waiting.saturating_add(sent).saturating_add(timers);
        }
        let mut unread = 0_u64;
        for (input, notes) in plan.inputs.iter().zip(&compiled.inputs) {
            waiting = waiting.saturating_add(held(input.edges, Duration::ZERO, &notes.occurrences));
            let burst = notes.occurrences.as_ref().map_or(0, Curve::burst);
            if input.edges.is_empty() {
                unread = unread.saturating_add(burst);
            } else if is_single(input.edges, &stays_single) {
                single = single.saturating_add(burst);
            }
        }
        Self {
            costs: &board.costs,
            messages: needs.messages.saturating_add(unread).saturating_add(own),
            waiting: waiting.min(needs.messages).saturating_add(own),
            tied: needs.messages.saturating_sub(single),
        }
    }

    fn ties(&self, steps: f64) -> f64 {
        steps.min(self.tied.saturating_sub(1) as f64) * self.costs[Unit::Tie]
    }

    /// The most urgent of the released messages stands outside their heap.
    fn make_ready(&self, may_tie: bool) -> f64 {
        let others = self.messages.saturating_sub(1);
        let steps = others.min(1) as f64 + levels(others);
        steps * self.costs[Unit::PushStep] + if may_tie { self.ties(steps) } else { 0.0 }
    }

    /// Queueing a released message.
    pub fn post(&self, may_tie: bool) -> f64 {
        self.costs[Unit::Post] + self.make_ready(may_tie)
    }

    /// Queueing a message that is released later.
    pub fn post_delayed(&self) -> f64 {
        let rising = levels(self.waiting) * self.costs[Unit::PushStep];
        self.costs[Unit::Post] + self.costs[Unit::Delay] + rising
    }

    /// The interrupt that releases this many messages together.
    pub fn alarm(&self, messages: usize, may_tie: bool) -> f64 {
        let each =
            steps_to_pop(self.waiting) * self.costs[Unit::PopStep] + self.make_ready(may_tie);
        let further = messages.saturating_sub(1) as f64 * self.costs[Unit::Release];
        self.costs[Unit::Alarm] + further + messages as f64 * each
    }

    /// The interrupt that posts an event.
    pub fn raise(&self) -> f64 {
        self.costs[Unit::Raise] + self.make_ready(false)
    }

    /// Taking the next message.
    pub fn dispatch(&self) -> f64 {
        let steps = steps_to_pop(self.messages.saturating_sub(1));
        self.costs[Unit::Dispatch] + steps * self.costs[Unit::PopStep] + self.ties(steps)
    }
}
