//! The first steps of an input's events, looked up in the plan once and not for each event.

use super::plain::Reader;
use crate::Storage;
use crate::code::{Binary, Op, Operand};
use crate::plan::{Edge, Input, Kind, Plan, Run};
use crate::state::{Memory, Slots};

pub(crate) struct Path {
    pub(super) width: u16,
    /// The input's only reader, if that is a filter.
    pub(super) gate: Option<Gate>,
    /// Those of the gate, or else of the input.
    pub(super) edges: Run,
    /// The only one of them, if it leads to a clause.
    pub(super) sole: Option<Edge>,
    /// That clause, if it is plain.
    pub(super) plain: Option<Reader>,
}

#[derive(Clone, Copy)]
pub(super) struct Gate {
    pub filter: u16,
    /// If its terms only bound one field by whole numbers: its cell, the least and the greatest.
    pub bounds: Option<(Slots, i64, i64)>,
}

impl Path {
    pub(super) fn new<S: Storage>(plan: &Plan<'_>, memory: &Memory<S>, input: &Input) -> Self {
        let only = |edges: Run| match edges.of(plan.edges) {
            &[edge] => Some((edge, &plan.objects[usize::from(edge.to)])),
            _ => None,
        };
        let filter = only(input.edges).filter(|(_, reader)| reader.kind == Kind::Filter);
        let edges = filter.map_or(input.edges, |(_, filter)| filter.edges);
        let gate = filter.map(|(edge, filter)| Gate {
            filter: edge.to,
            bounds: (filter.ports.of(plan.ports).first())
                .and_then(|port| bounds(plan, memory, port.terms)),
        });
        let sole = only(edges)
            .filter(|(_, reader)| !matches!(reader.kind, Kind::Filter | Kind::Worker { .. }));
        Self {
            width: input.width,
            gate,
            edges,
            sole: sole.map(|(edge, _)| edge),
            plain: sole.and_then(|(edge, _)| Reader::new(plan, edge, memory.short_cuts.event)),
        }
    }
}

fn bounds<S: Storage>(
    plan: &Plan<'_>,
    memory: &Memory<S>,
    terms: Run,
) -> Option<(Slots, i64, i64)> {
    let (mut field, mut least, mut greatest) = (None, i64::MIN, i64::MAX);
    for term in terms.of(plan.expressions) {
        let &[
            Op::Load(Operand::New(slot)),
            Op::Binary(operator, Operand::Constant(index)),
        ] = term.ops.of(plan.ops)
        else {
            return None;
        };
        let constant = memory.get(Slots::CONSTANTS.at(index)).int()?;
        let (low, high) = match operator {
            _ if *field.get_or_insert(slot) != slot => return None,
            Binary::Equal => (constant, constant),
            Binary::Less => (i64::MIN, constant.checked_sub(1)?),
            Binary::LessOrEqual => (i64::MIN, constant),
            Binary::Greater => (constant.checked_add(1)?, i64::MAX),
            Binary::GreaterOrEqual => (constant, i64::MAX),
            _ => return None,
        };
        (least, greatest) = (least.max(low), greatest.min(high));
    }
    Some((memory.short_cuts.event.slots().at(field?), least, greatest))
}
