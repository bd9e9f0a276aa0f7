//! One expression, evaluated outside any graph.

use cedro_kernel::{Buffer, Instant};

use crate::eval::Scope;
use crate::plan::Plan;
use crate::state::{Memory, Slots};
use crate::{Datum, Storage, Texts, Value};

/// Scratch space that serves any number of plans, of which it runs only the first expression.
pub struct Judge<S: Storage>(Memory<S>);

impl<S: Storage> Default for Judge<S> {
    fn default() -> Self {
        Self(Memory::EMPTY)
    }
}

impl<S: Storage> Judge<S> {
    /// The value for an event at `time`, whose `values` fill the plan's frame. It is missing if
    /// the storage has no room.
    pub fn value<'v>(
        &mut self,
        plan: &Plan<'_>,
        time: Instant,
        values: impl Iterator<Item = Datum<'v>>,
    ) -> Datum<'_> {
        let memory = &mut self.0;
        memory.texts.collect();
        memory.words.clear();
        let (Some(expression), Some(())) = (plan.expressions.first(), memory.prepare(plan)) else {
            memory.reset();
            return Value::Missing;
        };
        for (slot, datum) in (0..plan.widths.frame).zip(values) {
            let cell = memory.intern(datum);
            memory.set(memory.incoming.at(slot), cell);
        }
        let scope = Scope {
            held: memory.frame,
            new: memory.incoming,
            start: time,
            end: time,
        };
        let cell = memory.evaluate(plan, expression.ops, &scope);
        memory.clear(Slots::CONSTANTS, plan.constants.len());
        memory.datum_of(cell)
    }
}
