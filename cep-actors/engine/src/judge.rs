//! One expression, evaluated by the clauses' own code without a graph.

use std::cell::RefCell;

use cedro_clauses::Judge;
use cedro_clauses::plan::Plan;

use crate::storage::Heap;
use crate::{Datum, Instant, Value};

thread_local! {
    static JUDGE: RefCell<Judge<Heap>> = RefCell::default();
}

/// The value of the plan's one expression for an event. For Cedro's own tools.
pub fn judge<'v>(
    plan: &Plan<'_>,
    time: Instant,
    values: impl Iterator<Item = Datum<'v>>,
) -> Value<String> {
    JUDGE.with_borrow_mut(|judge| {
        judge
            .value(plan, time, values)
            .map_text(|&text| text.into())
    })
}
