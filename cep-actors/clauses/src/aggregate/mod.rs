//! The aggregates of a list. No list is ever stored as such: a row has, from its port's
//! [`summaries`](Port::summaries) on, the number of elements and then each aggregate's summary.

mod distinct;
mod summary;

pub use distinct::DISTINCT_SLOTS;
use summary::{NOTHING, Summary};

use crate::code::{Aggregate, Op};
use crate::context::Context;
use crate::eval::Scope;
use crate::observe::Note;
use crate::plan::{Features, Plan, Port, Run};
use crate::state::{Cell, Memory, Row, Slots};
use crate::{Environment, Storage};

/// One aggregate of a list.
#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub aggregate: Aggregate,
    /// The code of its argument.
    pub argument: Run,
    /// Where in a row its summary lies.
    pub slot: usize,
}

pub(crate) fn columns<'a>(plan: &Plan<'a>, port: &Port) -> impl Iterator<Item = Column> + use<'a> {
    let (ops, mut next) = (plan.ops, usize::from(port.summaries) + 1);
    port.aggregates
        .of(plan.expressions)
        .iter()
        .map(move |expression| {
            let aggregate = match expression.ops.of(ops).last() {
                Some(&Op::Gather(aggregate)) => aggregate,
                _ => Aggregate::Last,
            };
            next += aggregate.slots();
            Column {
                aggregate,
                argument: expression.ops,
                slot: next - aggregate.slots(),
            }
        })
}

impl Column {
    fn is_distinct<S: Storage>(self) -> bool {
        S::FEATURES.has(Features::DISTINCT) && self.aggregate == Aggregate::Distinct
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn read<S: Storage>(self, memory: &Memory<S>, row: Row) -> Summary {
        let cell = |index| {
            if index < self.aggregate.slots() {
                memory.get(row.slots().at(self.slot + index))
            } else {
                Cell::MISSING
            }
        };
        [cell(0), cell(1), cell(2)]
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn write<S: Storage>(self, memory: &mut Memory<S>, row: Row, summary: Summary) {
        let (at, slots) = (row.slots().at(self.slot), self.aggregate.slots());
        for (index, &cell) in summary.iter().enumerate().take(slots) {
            memory.replace(at.at(index), cell);
        }
    }
}

impl<S: Storage, E: Environment> Context<'_, S, E> {
    /// How many elements the summaries of a row stand for.
    pub fn elements(&self, row: Row, port: &Port) -> i64 {
        self.memory
            .get(row.slots().at(port.summaries))
            .int()
            .unwrap_or(0)
    }

    /// Adds what was taken of an element to the list in `row`. In a sliding list it also has a row
    /// of its own, which gets its own summaries.
    pub fn gather(&mut self, row: Row, port: &Port, taken: Slots, own_row: Option<Row>) {
        self.note(|cx| Note::Joined {
            row: row.id(),
            taken: cx.holder(taken),
        });
        let is_first = self.memory.add_to(row.slots().at(port.summaries), 1) == 1;
        for column in columns(self.plan, port) {
            let value =
                self.memory
                    .evaluate(self.plan, column.argument, &Scope::of(row.slots(), taken));
            let (so_far, own) = (
                column.read(self.memory, row),
                self.memory.summarise(column.aggregate, value),
            );
            let summary = if column.is_distinct::<S>() {
                self.add_distinct(row.slots(), so_far, value, own_row.is_none())
            } else if is_first {
                own
            } else {
                self.memory.merge(column.aggregate, so_far, own)
            };
            column.write(self.memory, row, summary);
            if let Some(own_row) = own_row {
                column.write(self.memory, own_row, own);
            }
        }
    }

    /// Puts the value of each aggregate of the list in `row` at the port's offset in that row.
    pub fn conclude_in_row(&mut self, row: Row, port: &Port) {
        for (index, column) in columns(self.plan, port).enumerate() {
            let value = summary::value(column.aggregate, column.read(self.memory, row));
            self.memory
                .replace(row.slots().at(usize::from(port.offset) + index), value);
        }
    }

    /// Assembles a frame of the key and the value of each aggregate of a list: the stretch that
    /// `older` sums up, if any, and then that of `row`.
    pub fn conclude_in_frame(&mut self, older: Option<Row>, row: Row, port: &Port) -> Slots {
        let frame = self.memory.frame;
        self.memory.copy(frame, row.slots(), self.keys());
        let is_empty = self.elements(row, port) == 0;
        for (index, column) in columns(self.plan, port).enumerate() {
            let newer = column.read(self.memory, row);
            let whole = match older.filter(|_| !column.is_distinct::<S>()) {
                None => newer,
                Some(older) if is_empty => column.read(self.memory, older),
                Some(older) => {
                    self.memory
                        .merge(column.aggregate, column.read(self.memory, older), newer)
                }
            };
            self.memory.set(
                frame.at(usize::from(port.offset) + index),
                summary::value(column.aggregate, whole),
            );
        }
        frame
    }

    /// Makes the summaries of an element stand also for those after it, which `newer` sums up.
    pub fn sum_up_with(&mut self, element: Row, newer: Row, port: &Port) {
        for column in columns(self.plan, port).filter(|column| !column.is_distinct::<S>()) {
            let (own, rest) = (
                column.read(self.memory, element),
                column.read(self.memory, newer),
            );
            let summary = self.memory.merge(column.aggregate, own, rest);
            column.write(self.memory, element, summary);
        }
    }

    /// Makes the summaries of `row` stand for no element. Distinct values stay counted.
    pub fn restart_summaries(&mut self, row: Row, port: &Port) {
        self.memory
            .set(row.slots().at(port.summaries), Cell::MISSING);
        for column in columns(self.plan, port).filter(|column| !column.is_distinct::<S>()) {
            column.write(self.memory, row, NOTHING);
        }
    }

    /// Takes an element that leaves a sliding list out of the counts of distinct values in `row`.
    pub fn uncount(&mut self, element: Row, row: Row, port: &Port) {
        for column in columns(self.plan, port).filter(|column| column.is_distinct::<S>()) {
            let [value, ..] = column.read(self.memory, element);
            let summary = self.remove_distinct(row.slots(), column.read(self.memory, row), value);
            column.write(self.memory, row, summary);
        }
    }

    /// Removes a row that may hold growing lists, with the rows of their distinct values.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn discard(&mut self, row: Row) {
        if S::FEATURES.has(Features::DISTINCT) && !Self::PLAIN && self.object.counts_distinct {
            self.forget_lists(row);
        }
        self.remove(row);
    }

    #[inline(never)]
    fn forget_lists(&mut self, row: Row) {
        let ports = self.ports();
        if ports
            .get(usize::from(self.memory.lane(row)))
            .is_some_and(|port| port.kept)
        {
            return;
        }
        let plan = self.plan;
        for column in ports
            .iter()
            .flat_map(|port| columns(plan, port))
            .filter(|column| column.is_distinct::<S>())
        {
            self.forget_distinct(row.slots(), column.read(self.memory, row));
        }
    }
}
