//! Runs the one implementation of SEQUENCE and UNLESS as it is compiled for *plain* objects.
//!
//! Most have one key or none, and no lists, marks, gaps or limit on keys. Their methods are given an
//! environment whose type says so, and the compiler leaves out the loops and tests for the rest.

use cedro_kernel::Envelope;

use crate::clause::{sequence, unless};
use crate::code::{Op, Operand};
use crate::context::{Arrival, Context};
use crate::plan::{Edge, Kind, Object, Plan, Port};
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
