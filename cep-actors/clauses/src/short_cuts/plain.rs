//! Runs the one implementation of SEQUENCE and UNLESS as it is compiled for *plain* objects.
//!
//! Most have one key or none, and no lists, marks, gaps or limit on keys. Their methods are given an
//! environment whose type says so, and the compiler leaves out the loops and tests for the rest.

use cedro_kernel::Envelope;

use crate::clause::{sequence, unless};
use crate::code::{Binary, Op, Operand};
use crate::context::{Arrival, Context};
use crate::eval::Scope;
use crate::plan::{Edge, Kind, Object, Plan, Port, Run};
use crate::state::{Memory, ObjectState, Packet, Slots};
use crate::{Datum, Environment, Match, Position, Signal, Storage};

struct Plain<'a, E, const KEYS: usize>(&'a mut E);

impl<E: Environment, const KEYS: usize> Environment for Plain<'_, E, KEYS> {
    const PLAIN_KEYS: Option<usize> = Some(KEYS);

    #[inline(always)]
    fn post(&mut self, envelope: Envelope, signal: Signal) -> bool {
        self.0.post(envelope, signal)
    }

    #[inline(always)]
    fn deliver<'a>(
        &mut self,
        found: Match,
        values: impl ExactSizeIterator<Item = Datum<'a>> + Clone,
    ) {
        self.0.deliver(found, values);
    }
}

/// A port of a plain object, with all that an event would look up in the plan to reach it.
pub(super) struct Reader {
    edge: Edge,
    object: Object,
    port: Port,
    event: Packet,
    /// The event's cell, if the port takes just one.
    only: Option<Slots>,
}

impl Reader {
    pub fn new(plan: &Plan<'_>, edge: Edge, event: Packet) -> Option<Self> {
        let object = plan.objects[usize::from(edge.to)];
        let ports = object.ports.of(plan.ports);
        let has_gaps = match object.kind {
            Kind::Sequence => ports.iter().any(|port| port.negated),
            Kind::Unless => false,
            _ => return None,
        };
        let is_plain = !has_gaps
            && object.keys <= 1
            && object.max_keys == 0
            && !object.counts_distinct
            && !ports.iter().any(|port| port.marked || port.listed);
        let port = *ports.get(usize::from(edge.port))?;
        let only = match port.take.of(plan.ops) {
            &[Op::Load(Operand::New(slot))] => Some(event.slots().at(slot)),
            _ => None,
        };
        is_plain.then_some(Self {
            edge,
            object,
            port,
            event,
            only,
        })
    }

    /// Hands it the event that is entering. The environment must not observe.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn arrive<S: Storage, E: Environment>(
        &self,
        plan: &Plan<'_>,
        (states, memory): (&mut [ObjectState], &mut Memory<S>),
        environment: &mut E,
        at: Position,
    ) {
        let state = &mut states[usize::from(self.edge.to)];
        match self.object.keys {
            0 => self.run(plan, state, memory, &mut Plain::<E, 0>(environment), at),
            _ => self.run(plan, state, memory, &mut Plain::<E, 1>(environment), at),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run<S: Storage, E: Environment>(
        &self,
        plan: &Plan<'_>,
        state: &mut ObjectState,
        memory: &mut Memory<S>,
        environment: &mut E,
        at: Position,
    ) {
        let cx = &mut Context {
            plan,
            id: self.edge.to,
            object: &self.object,
            state,
            memory,
            environment,
        };
        let arrival = &Arrival {
            start: at,
            end: at,
            index: self.edge.port,
            port: &self.port,
            packet: self.event,
        };
        let key_hash = if let Some(only) = self.only
            && let Some(hash) = cx.take_whole(only)
        {
            hash
        } else if let Some(hash) = cx.take(arrival) {
            hash
        } else {
            return;
        };
        match self.object.kind {
            Kind::Sequence => sequence::arrive(cx, arrival, key_hash),
            _ => unless::arrive(cx, arrival, key_hash),
        }
    }
}

/// The code of the only expression, or none.
#[inline(always)]
fn only_code<'a>(plan: &Plan<'a>, expressions: Run) -> &'a [Op] {
    match expressions.len() {
        1 => plan.expressions[expressions.start as usize]
            .ops
            .of(plan.ops),
        _ => &[],
    }
}

/// Operands are mostly tied by one equality of whole numbers. Anything else goes out of line.
impl<S: Storage> Memory<S> {
    #[inline(always)]
    fn whole_field(&self, operand: Operand, (held, new): (Slots, Slots)) -> Option<i64> {
        match operand {
            Operand::Held(slot) => self.get(held.at(slot)).int(),
            Operand::New(slot) => self.get(new.at(slot)).int(),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn plain_side_hash(
        &mut self,
        plan: &Plan<'_>,
        hash: u32,
        side: Run,
        frame: Slots,
    ) -> u32 {
        if let &[Op::Load(field)] = only_code(plan, side)
            && let Some(whole) = self.whole_field(field, (frame, frame))
        {
            return self.mix_key(hash, whole.into());
        }
        self.any_side_hash(plan, hash, side, frame)
    }

    #[inline(never)]
    fn any_side_hash(&mut self, plan: &Plan<'_>, hash: u32, side: Run, frame: Slots) -> u32 {
        self.side_hash(plan, hash, side, &Scope::of(frame, frame))
    }

    #[inline(always)]
    pub(crate) fn plain_holds(
        &mut self,
        plan: &Plan<'_>,
        terms: Run,
        bound: u64,
        cells: (Slots, Slots),
    ) -> bool {
        if let &[Op::Load(left), Op::Binary(Binary::Equal, right)] = only_code(plan, terms)
            && let Some(left) = self.whole_field(left, cells)
            && self.whole_field(right, cells) == Some(left)
        {
            return true;
        }
        self.any_holds(plan, terms, bound, cells)
    }

    #[inline(never)]
    fn any_holds(
        &mut self,
        plan: &Plan<'_>,
        terms: Run,
        bound: u64,
        (held, new): (Slots, Slots),
    ) -> bool {
        self.holds(plan, terms, bound, &Scope::of(held, new))
    }
}
