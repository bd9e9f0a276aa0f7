//! How many occurrences can wait in the kernel's queue at once.
//!
//! A message is queued from its occurrence's end until its deadline at the latest. Many clauses
//! answer a message with at most one occurrence of the same end, in the same method, and occur in
//! no other way. The message has left the queue by then, so what follows from one occurrence is a
//! tree of which no message waits together with one below it. It needs a place for each leaf.

use std::collections::BTreeMap;

use cedro_clauses::plan::{Kind, Plan, Run};
use cedro_kernel::Duration;

use super::{Compiled, Curve, Unbounded};

/// The places that one occurrence needs, by how long after its end they may be taken.
type Places = BTreeMap<Duration, u64>;

/// Whether it answers an arrival with at most one occurrence, and occurs in no other way.
pub(crate) fn only_passes_on(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Filter
            | Kind::Any
            | Kind::Output { .. }
            | Kind::While { .. }
            | Kind::CancelWhen
            | Kind::Changed
            | Kind::Throttle
            | Kind::Sliding { .. }
    )
}

/// `below` has the places of the occurrences of every object that these edges can make occur.
fn places(plan: &Plan<'_>, edges: Run, below: &[Places]) -> Places {
    let mut all = Places::new();
    for edge in edges.of(plan.edges) {
        let receiver = &plan.objects[usize::from(edge.to)];
        let drives = edge.port == 0 || receiver.kind == Kind::Any;
        let mut own = match drives && only_passes_on(receiver.kind) {
            true => below[usize::from(edge.to)].clone(),
            false => Places::new(),
        };
        // The message itself takes the place that is held longest.
        let mut longest = receiver.latency + receiver.deadline;
        if let Some((held, count)) = own.pop_last() {
            longest = longest.max(held);
            own.extend((count > 1).then_some((held, count - 1)));
        }
        for (held, count) in own.into_iter().chain([(longest, 1)]) {
            let sum = all.entry(held).or_default();
            *sum = sum.saturating_add(count);
        }
    }
    all
}

/// Leaves out the objects' messages to themselves. An occurrence without a bound saturates it.
pub(super) fn occurrences(compiled: &Compiled) -> u64 {
    let plan = compiled.plan.view();
    let mut below = vec![Places::new(); plan.objects.len()];
    // Only a switch leads back to an earlier object, and a switch makes nothing occur.
    for (id, object) in plan.objects.iter().enumerate().rev() {
        below[id] = places(&plan, object.edges, &below);
    }
    let queued = |places: &Places, curve: &Result<Curve, Unbounded>| {
        let each = places.iter().map(|(&held, &count)| {
            let within = |curve: &Curve| curve.within_inclusive(held).saturating_mul(count);
            curve.as_ref().map_or(u64::MAX, within)
        });
        each.fold(0, u64::saturating_add)
    };
    let inputs = (plan.inputs.iter().zip(&compiled.inputs))
        .map(|(input, notes)| queued(&places(&plan, input.edges, &below), &notes.occurrences));
    let objects = (plan.objects.iter().zip(&compiled.objects).zip(&below))
        .filter(|((object, _), _)| !only_passes_on(object.kind))
        .map(|((_, notes), places)| queued(places, &notes.occurrences));
    inputs.chain(objects).fold(0, u64::saturating_add)
}
