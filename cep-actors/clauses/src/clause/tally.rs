//! Running counts for a SNAPSHOT on a host, so that it need not read its whole table each time.
//!
//! They serve where every aggregate is a count and nothing reads the When. Each group then has an
//! unlisted row, its *tally*, with the counts and a ring of the group's rows in order of age. The
//! tallies follow from the table, so they are not saved: the first snapshot makes them.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::ALL_BOUND;
use super::snapshot::{ROW, find_group, group_of, group_values, values_in};
use crate::aggregate::{Column, columns};
use crate::code::{Aggregate, Op, Operand};
use crate::context::{Arrival, Context};
use crate::eval::Scope;
use crate::plan::{Expression, Port, Run};
use crate::state::{Cell, Group, Row, Slots};
use crate::{Environment, Storage};

// A row's notes. A tally stands in its own ring, before the oldest row.
const PREVIOUS: u32 = 0;
const NEXT: u32 = 1;
/// Of a row of the table its tally, or none. Of a tally its place in the list of them.
const OWNER: u32 = 2;
/// In two words, how many rows had joined before.
const SERIAL: u32 = 3;

const RECENT: usize = 1024;

/// The running counts of one SNAPSHOT.
pub(crate) struct Tallies {
    /// One row for each group.
    rows: Vec<Row>,
    /// How many rows of the table have joined a group.
    joined: u64,
    port: Port,
    /// The aggregates that are a `count`: the slot of each, and what it counts.
    counts: Vec<(usize, Reading)>,
    /// If there is one value to group by: its slot in a tally, and how to get it.
    by: Option<(u16, Reading)>,
    /// With one value to group by: the tally last found for a value with these low bits.
    recent: [Row; RECENT],
}

/// How to get a value of a row. It is looked up in the plan once.
#[derive(Clone, Copy)]
enum Reading {
    Slot(u16),
    Constant(Cell),
    Code(Run),
}

impl Reading {
    fn new<S: Storage, E>(cx: &Context<'_, S, E>, code: Run) -> Self {
        match *code.of(cx.plan.ops) {
            [Op::Load(only)] | [Op::Load(only), Op::Gather(_)] => match only {
                Operand::New(slot) => Self::Slot(slot),
                Operand::Constant(at) => Self::Constant(cx.memory.get(Slots::CONSTANTS.at(at))),
                _ => Self::Code(code),
            },
            _ => Self::Code(code),
        }
    }

    #[inline(always)]
    fn of<S: Storage, E>(&self, cx: &mut Context<'_, S, E>, row: Row) -> Cell {
        match *self {
            Self::Slot(slot) => cx.memory.get(row.slots().at(slot)),
            Self::Constant(cell) => cell,
            Self::Code(code) => evaluate(cx, code, row),
        }
    }
}

#[inline(never)]
fn evaluate<S: Storage, E>(cx: &mut Context<'_, S, E>, code: Run, row: Row) -> Cell {
    let scope = Scope::of(row.slots(), row.slots());
    cx.memory.evaluate(cx.plan, code, &scope)
}

fn tallies<'c, S: Storage, E>(cx: &'c mut Context<'_, S, E>) -> Option<&'c mut Tallies> {
    let all = &mut cx.memory.short_cuts.tallies;
    all.get_mut(usize::from(cx.id))?.as_deref_mut()
}

fn only_counts<S: Storage, E: Environment>(cx: &Context<'_, S, E>, port: &Port) -> bool {
    let reads_only_row = |expression: &Expression| {
        expression.ops.of(cx.plan.ops).iter().all(|op| match op {
            Op::Load(operand) | Op::Binary(_, operand) => !matches!(operand, Operand::Held(_)),
            Op::Gather(aggregate) => matches!(aggregate, Aggregate::Count | Aggregate::Total),
            Op::Save(_) | Op::Unary(_) => true,
            Op::Call { .. } => false,
        })
    };
    let code = [port.terms, port.aggregates, cx.object.values];
    code.iter()
        .flat_map(|run| run.of(cx.plan.expressions))
        .all(reads_only_row)
}

/// Adds the groups of a snapshot as reading the table would, and gives the number of their rows.
/// `None` if the table has to be read.
pub(super) fn add_groups<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    when: &Arrival<'_>,
) -> Option<i64> {
    let port = &cx.ports()[ROW];
    if tallies(cx).is_none() {
        only_counts(cx, port).then_some(())?;
        let new = Box::new(Tallies::new(cx, port));
        let all = &mut cx.memory.short_cuts.tallies;
        all.resize_with(cx.plan.objects.len(), || None);
        all[usize::from(cx.id)] = Some(new);
        let mut cursor = cx.state.table.oldest();
        while let Some(row) = cursor {
            join(cx, row);
            cursor = cx.memory.newer(row);
        }
    }
    let mut rows: Vec<_> = tallies(cx)?.rows.clone();
    rows.sort_by_cached_key(|&tally| {
        let oldest = cx.memory.noted_row(tally, NEXT);
        [SERIAL + 1, SERIAL].map(|word| cx.memory.noted(oldest, word))
    });
    let mut total = 0;
    for tally in rows {
        if let Some(group) = group_of(cx, when, port, cx.memory.noted_row(tally, NEXT)) {
            let counts = 1 + port.aggregates.len();
            let [to, from] = [group, tally].map(|row| row.slots().at(port.summaries));
            cx.memory.copy(to, from, counts);
            total += cx.elements(tally, port);
        }
    }
    Some(total)
}

/// Counts the newest row of the table.
#[inline]
pub(super) fn join<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, row: Row) {
    with_tallies(cx, |cx, tallies| tallies.join(cx, row));
}

/// Takes a row that is about to change or go out of the counts.
#[inline]
pub(super) fn leave<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, row: Row) {
    with_tallies(cx, |cx, tallies| tallies.leave(cx, row));
}

/// Lets `change` write over the values of a row, which then counts as the newest.
#[inline(always)]
pub(super) fn recount<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    row: Row,
    change: impl FnOnce(&mut Context<'_, S, E>),
) {
    let Some(mut tallies) = borrow(cx) else {
        return change(cx);
    };
    tallies.leave(cx, row);
    change(cx);
    tallies.join(cx, row);
    give_back(cx, tallies);
}

#[inline(always)]
fn with_tallies<S: Storage, E>(
    cx: &mut Context<'_, S, E>,
    work: impl FnOnce(&mut Context<'_, S, E>, &mut Tallies),
) {
    if let Some(mut tallies) = borrow(cx) {
        work(cx, &mut tallies);
        give_back(cx, tallies);
    }
}

#[inline(always)]
fn borrow<S: Storage, E>(cx: &mut Context<'_, S, E>) -> Option<Box<Tallies>> {
    let all = &mut cx.memory.short_cuts.tallies;
    all.get_mut(usize::from(cx.id))?.take()
}

#[inline(always)]
fn give_back<S: Storage, E>(cx: &mut Context<'_, S, E>, tallies: Box<Tallies>) {
    cx.memory.short_cuts.tallies[usize::from(cx.id)].get_or_insert(tallies);
}

impl Tallies {
    fn new<S: Storage, E>(cx: &Context<'_, S, E>, port: &Port) -> Self {
        let is_count = |column: &Column| column.aggregate == Aggregate::Count;
        let counts = columns(cx.plan, port).filter(is_count);
        Self {
            rows: Vec::new(),
            joined: 0,
            port: *port,
            counts: counts
                .map(|column| (column.slot, Reading::new(cx, column.argument)))
                .collect(),
            by: match cx.object.values.of(cx.plan.expressions) {
                [only] => Some((port.offset - 1, Reading::new(cx, only.ops))),
                _ => None,
            },
            recent: [Row::NONE; RECENT],
        }
    }

    #[inline(always)]
    fn join<S: Storage, E: Environment>(&mut self, cx: &mut Context<'_, S, E>, row: Row) {
        self.joined += 1;
        let tally = self.tally_of(cx, row);
        cx.memory.note_row(row, OWNER, tally.unwrap_or(Row::NONE));
        let Some(tally) = tally else { return };
        let (newest, memory) = (cx.memory.noted_row(tally, PREVIOUS), &mut *cx.memory);
        memory.set_noted(row, SERIAL, self.joined as u32);
        memory.set_noted(row, SERIAL + 1, (self.joined >> 32) as u32);
        link(cx, newest, row);
        link(cx, row, tally);
        self.count(cx, tally, row, 1);
    }

    #[inline(always)]
    fn leave<S: Storage, E: Environment>(&mut self, cx: &mut Context<'_, S, E>, row: Row) {
        let tally = cx.memory.noted_row(row, OWNER);
        if tally == Row::NONE {
            return;
        }
        link(
            cx,
            cx.memory.noted_row(row, PREVIOUS),
            cx.memory.noted_row(row, NEXT),
        );
        if self.count(cx, tally, row, -1) <= 0 {
            self.forget(cx, tally);
        }
    }

    #[inline(never)]
    fn forget<S: Storage, E: Environment>(&mut self, cx: &mut Context<'_, S, E>, tally: Row) {
        let place = cx.memory.noted(tally, OWNER);
        self.rows.swap_remove(place as usize);
        if let Some(&moved) = self.rows.get(place as usize) {
            cx.memory.set_noted(moved, OWNER, place);
        }
        cx.free(tally);
    }

    /// `None` for a row that is in no group.
    #[inline(always)]
    fn tally_of<S: Storage, E: Environment>(
        &mut self,
        cx: &mut Context<'_, S, E>,
        row: Row,
    ) -> Option<Row> {
        cx.fits(&self.port, ALL_BOUND, row.slots(), row.slots())
            .then_some(())?;
        let Some((slot, reading)) = &self.by else {
            return self.look_up(cx, row);
        };
        let value = reading.of(cx, row);
        let place = value.bits as usize % RECENT;
        let guess = self.recent[place];
        // A tally that has been freed has no value, or another lane, or is another tally.
        if guess != Row::NONE
            && !value.is_missing()
            && cx.memory.lane(guess) == Group::UNLISTED
            && cx.memory.get(guess.slots().at(*slot)) == value
        {
            return Some(guess);
        }
        self.recent[place] = self.look_up(cx, row)?;
        Some(self.recent[place])
    }

    /// Finds or makes the tally of a row's group.
    #[inline(never)]
    fn look_up<S: Storage, E: Environment>(
        &mut self,
        cx: &mut Context<'_, S, E>,
        row: Row,
    ) -> Option<Row> {
        let port = &self.port;
        let (hash, frame) = (group_values(cx, port, row)?, cx.memory.frame);
        // All tallies have one key, and differ in their values.
        cx.memory.blank(frame, cx.keys());
        let group = Group::new(Group::UNLISTED, hash, frame);
        if let Some(tally) = find_group(cx, port, group) {
            return Some(tally);
        }
        let tally = cx.allocate(group)?;
        let (to, from) = (
            values_in(cx, tally.slots(), port),
            values_in(cx, frame, port),
        );
        cx.memory.hold_all(to, from, cx.object.values.len());
        link(cx, tally, tally);
        cx.memory.set_noted(tally, OWNER, self.rows.len() as u32);
        self.rows.push(tally);
        Some(tally)
    }

    /// Gives the group's new number of rows.
    #[inline(always)]
    fn count<S: Storage, E>(
        &self,
        cx: &mut Context<'_, S, E>,
        tally: Row,
        row: Row,
        step: i64,
    ) -> i64 {
        for (slot, reading) in &self.counts {
            if !reading.of(cx, row).is_missing() {
                cx.memory.add_to(tally.slots().at(*slot), step);
            }
        }
        cx.memory
            .add_to(tally.slots().at(self.port.summaries), step)
    }
}

#[inline(always)]
fn link<S: Storage, E>(cx: &mut Context<'_, S, E>, before: Row, after: Row) {
    cx.memory.note_row(before, NEXT, after);
    cx.memory.note_row(after, PREVIOUS, before);
}
