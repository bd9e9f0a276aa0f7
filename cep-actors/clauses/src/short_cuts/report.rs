//! Delivers a match from the clause that found it, if the query's own object would only copy it.
//!
//! That object then has one sender and no state, and matches are sorted before they are taken. So
//! it makes no difference when it would have run.

use alloc::vec;
use alloc::vec::Vec;

use crate::code::{Op, Operand};
use crate::context::Context;
use crate::eval::Scope;
use crate::plan::{Kind, Object, Plan, Run};
use crate::state::Slots;
use crate::{Environment, Match, Position, Storage};

pub(super) struct Report {
    query: u16,
    /// How many of the fields are the partition's, or none if those cannot be missing.
    keys: usize,
    /// Loads the query's fields from the clause's frame.
    fields: Vec<Op>,
}

pub(super) fn reports(plan: &Plan<'_>) -> Vec<Option<Report>> {
    let mut senders = vec![0_usize; plan.objects.len()];
    for object in plan.objects {
        for edge in object.edges.of(plan.edges) {
            senders[usize::from(edge.to)] += 1;
        }
    }
    let report = |clause: &Object| match clause.edges.of(plan.edges) {
        // What a query produces may also come from outside.
        _ if matches!(clause.kind, Kind::Output { .. }) => None,
        [edge] if senders[usize::from(edge.to)] == 1 => {
            Report::new(plan, clause, &plan.objects[usize::from(edge.to)])
        }
        _ => None,
    };
    plan.objects.iter().map(report).collect()
}

impl Report {
    fn new(plan: &Plan<'_>, clause: &Object, output: &Object) -> Option<Self> {
        let (Kind::Output { query, once: false }, [port]) =
            (output.kind, output.ports.of(plan.ports))
        else {
            return None;
        };
        let through = |loads: Run, op| match op {
            Op::Load(Operand::New(slot)) => loads.of(plan.ops).get(usize::from(slot)).copied(),
            Op::Load(Operand::Held(_) | Operand::Saved(_)) => None,
            other => Some(other),
        };
        let field = |code: Run| match code.of(plan.ops) {
            &[op @ Op::Load(_)] => through(clause.gives, through(port.take, op)?),
            _ => None,
        };
        let values = output.values.of(plan.expressions).iter();
        let fields: Vec<_> = values.map(|it| field(it.ops)).collect::<Option<_>>()?;
        let keys = usize::from(output.keys);
        // These clauses keep their key in front of the frame, and take no arrival that lacks it.
        let is_own_key = |field: &Op| {
            matches!(clause.kind, Kind::Sequence | Kind::Unless)
                && matches!(*field, Op::Load(Operand::New(slot) | Operand::Held(slot)) if slot < clause.keys.into())
        };
        let has_key = fields.get(..keys)?.iter().all(is_own_key);
        output.edges.is_empty().then_some(Self {
            query,
            keys: if has_key { 0 } else { keys },
            fields,
        })
    }
}

impl<S: Storage, E: Environment> Context<'_, S, E> {
    /// False if the occurrence has to be sent. One that lacks its key is, to be counted.
    #[inline]
    pub(crate) fn report_at_once(&mut self, start: Position, end: Position, frame: Slots) -> bool {
        let memory = &*self.memory;
        let Some(Some(report)) = memory.short_cuts.reports.get(usize::from(self.id)) else {
            return false;
        };
        let scope = Scope {
            start: start.time,
            end: end.time,
            ..Scope::of(frame, frame)
        };
        let cells = report.fields.iter().map(|&op| memory.load(op, &scope));
        if report.keys > 0 && cells.clone().take(report.keys).any(|key| key.is_missing()) {
            return false;
        }
        let query = report.query;
        let values = cells.map(|cell| memory.datum_of(cell));
        self.environment
            .deliver(Match { end, query, start }, values);
        true
    }
}
