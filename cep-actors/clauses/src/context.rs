//! What a clause can do while one of its methods runs.

use cedro_kernel::{Envelope, Instant};

use crate::code::{Op, Operand};
use crate::eval::Scope;
use crate::observe::{Holder, Note, Reason};
use crate::plan::{Edge, Features, Object, Phase, Plan, Port, Run};
use crate::state::{Cell, Group, Memory, ObjectState, Packet, Row, Slots, count};
use crate::{Environment, HORIZON, Position, Signal, Storage};

/// An occurrence of an operand.
#[derive(Clone, Copy)]
pub(crate) struct Arrival<'a> {
    pub start: Position,
    pub end: Position,
    /// Which operand it is.
    pub index: u8,
    pub port: &'a Port,
    /// Its values, as the producer laid them out.
    pub packet: Packet,
}

impl Arrival<'_> {
    #[inline]
    pub fn scope(&self) -> Scope {
        let new = self.packet.slots();
        Scope {
            held: new,
            new,
            start: self.start.time,
            end: self.end.time,
        }
    }
}

/// An object with its state, for the length of one method.
pub(crate) struct Context<'a, S: Storage, E> {
    pub plan: &'a Plan<'a>,
    pub id: u16,
    pub object: &'a Object,
    pub state: &'a mut ObjectState,
    pub memory: &'a mut Memory<S>,
    pub environment: &'a mut E,
}

/// An occurrence that is ready to be sent.
pub(crate) struct Outgoing {
    pub from: u16,
    pub start: Position,
    pub end: Position,
    pub packet: Packet,
}

impl Outgoing {
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn post(&self, plan: &Plan<'_>, environment: &mut impl Environment, edge: Edge) -> bool {
        let receiver = &plan.objects[usize::from(edge.to)];
        let baseline = self.end.time + receiver.latency;
        let envelope = Envelope {
            baseline,
            deadline: baseline + receiver.deadline,
            order: self.end.arrival,
        };
        let signal = Signal {
            start_time: self.start.time,
            start_arrival: self.start.arrival,
            packet: self.packet,
            to: edge.to,
            from: self.from,
            port: edge.port,
            phase: edge.phase,
            _niche: crate::signal::Niche::Zero,
        };
        environment.post(envelope, signal)
    }

    /// Hands the sender's hold on the packet to the receivers. Gives the number of messages for
    /// which the queue had no room.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn send<S: Storage>(
        &self,
        plan: &Plan<'_>,
        memory: &mut Memory<S>,
        environment: &mut impl Environment,
        edges: &[Edge],
    ) -> u32 {
        let mut sent = 0;
        for &edge in edges {
            sent += u32::from(self.post(plan, environment, edge));
        }
        memory.hand_on_packet(self.packet, sent);
        edges.len() as u32 - sent
    }

    /// As [`Outgoing::send`], along all the edges of a sender.
    #[inline(always)]
    pub fn send_to_readers<S: Storage, E: Environment>(
        &self,
        plan: &Plan<'_>,
        memory: &mut Memory<S>,
        environment: &mut E,
        edges: Run,
    ) -> u32 {
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS && !E::OBSERVES && edges.len() > 1 {
            return self.send_by_index(plan, memory, environment, edges);
        }
        self.send(plan, memory, environment, edges.of(plan.edges))
    }
}

impl<'a, S: Storage, E: Environment> Context<'a, S, E> {
    /// See [`Environment::PLAIN_KEYS`].
    pub const PLAIN: bool = E::PLAIN_KEYS.is_some();

    /// For a call that is not inlined. A plain object's gets a copy of the context, so that the
    /// caller's can stay in registers.
    #[inline(always)]
    pub fn aside<R>(&mut self, call: impl FnOnce(&mut Context<'_, S, E>) -> R) -> R {
        if !Self::PLAIN {
            return call(self);
        }
        call(&mut Context {
            plan: self.plan,
            id: self.id,
            object: self.object,
            state: self.state,
            memory: self.memory,
            environment: self.environment,
        })
    }

    #[inline]
    pub fn ports(&self) -> &'a [Port] {
        self.object.ports.of(self.plan.ports)
    }

    /// The slots of the partition key.
    #[inline]
    pub fn keys(&self) -> usize {
        if let Some(keys) = E::PLAIN_KEYS {
            keys
        } else if S::FEATURES.has(Features::KEYS) {
            self.object.keys.into()
        } else {
            0
        }
    }

    /// Copies what the port needs of an arrival to `incoming`, and gives the hash of its key.
    /// An arrival that lacks its key is counted and goes no further, except the E of a LOOKUP: that
    /// finds no row, and if it lacks the key of its partition the next clause leaves it out.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn take(&mut self, arrival: &Arrival<'_>) -> Option<u32> {
        let (scope, incoming) = (arrival.scope(), self.memory.incoming);
        let (keys, mut hash) = (self.keys(), self.memory.seed);
        let loads = arrival.port.take.of(self.plan.ops);
        if S::SHORT_CUTS
            && let &[Op::Load(Operand::New(slot))] = loads
            && let Some(hash) = self.take_whole(scope.new.at(slot))
        {
            return Some(hash);
        }
        for (slot, &op) in loads.iter().enumerate() {
            let cell = self.memory.load(op, &scope);
            if slot < keys
                && cell.is_missing()
                && !(arrival.index == 0
                    && matches!(self.object.kind, crate::plan::Kind::While { always: true }))
            {
                count(&mut self.state.counters.keyless);
                self.note_drop(Reason::Keyless, None);
                return None;
            }
            self.memory.set(incoming.at(slot), cell);
            if slot < keys {
                hash = self.memory.mix_key(hash, cell);
            }
        }
        self.note(|_| Note::Keyed);
        Some(hash)
    }

    /// [`Context::take`] for a port that takes only this cell. `None` if it is no whole number.
    #[inline(always)]
    pub fn take_whole(&mut self, only: Slots) -> Option<u32> {
        let cell = self.memory.get(only).int()?.into();
        self.memory.set(self.memory.incoming, cell);
        self.note(|_| Note::Keyed);
        Some(match self.keys() {
            0 => self.memory.seed,
            _ => self.memory.mix_key(self.memory.seed, cell),
        })
    }

    /// The rows of a lane that have the arrival's key and were filed under `hash`.
    #[inline]
    pub fn group(&self, lane: u8, hash: u32) -> Group {
        Group::new(lane, hash, self.memory.incoming)
    }

    /// `key_hash` with the arrival's side of its port's equality terms.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn own_hash(&mut self, port: &Port, key_hash: u32) -> u32 {
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS && port.own_side.is_empty() {
            return key_hash;
        }
        #[cfg(feature = "alloc")]
        if Self::PLAIN {
            let taken = self.memory.incoming;
            return (self.memory).plain_side_hash(self.plan, key_hash, port.own_side, taken);
        }
        let scope = Scope::of(self.memory.incoming, self.memory.incoming);
        self.memory
            .side_hash(self.plan, key_hash, port.own_side, &scope)
    }

    /// `key_hash` with the frame's side of a port's equality terms.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn other_hash(&mut self, port: &Port, key_hash: u32, frame: Slots) -> u32 {
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS && port.other_side.is_empty() {
            return key_hash;
        }
        #[cfg(feature = "alloc")]
        if Self::PLAIN {
            return (self.memory).plain_side_hash(self.plan, key_hash, port.other_side, frame);
        }
        self.memory.side_hash(
            self.plan,
            key_hash,
            port.other_side,
            &Scope::of(frame, frame),
        )
    }

    /// Whether the port's terms hold between a frame and what was taken of an occurrence, as far
    /// as the operands in `bound` allow them to be judged.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn fits(&mut self, port: &Port, bound: u64, frame: Slots, taken: Slots) -> bool {
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS && !E::OBSERVES && port.terms.is_empty() {
            return true;
        }
        #[cfg(feature = "alloc")]
        if Self::PLAIN {
            return (self.memory).plain_holds(self.plan, port.terms, bound, (frame, taken));
        }
        self.judge(port, bound, &Scope::of(frame, taken))
    }

    /// Whether something from `start` to `end` lasts no longer than the window.
    #[inline]
    pub fn within_window(&self, start: Position, end: Position) -> bool {
        end.time - start.time <= self.object.window
    }

    /// Drops the oldest rows while they began more than a window before `now`. It needs no timer:
    /// nothing can tell that a row has outlived its window until the next arrival.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn expire(&mut self, now: Position) {
        while let Some(row) = self.state.table.oldest() {
            if self.within_window(self.memory.start(row), now) {
                break;
            }
            self.note(|_| Note::Expired { row: row.id() });
            self.discard(row);
        }
    }

    /// Keeps what was taken of the arrival as a row of `group`.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn keep(&mut self, group: Group, arrival: &Arrival<'_>, start: Position) -> Option<Row> {
        let row = self.insert(group, start, arrival.end)?;
        let (keys, incoming) = (self.keys(), self.memory.incoming);
        let count = self.values_of(arrival.port);
        self.memory
            .hold_all(row.slots().at(keys), incoming.at(keys), count);
        Some(row)
    }

    /// How many slots a port takes besides the key.
    #[inline]
    pub fn values_of(&self, port: &Port) -> usize {
        port.take.len() - self.keys()
    }

    /// Binds the arrival's operand in a row that is a frame.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn bind_in_row(&mut self, row: Row, arrival: &Arrival<'_>) {
        let (port, values) = (arrival.port, self.memory.incoming.at(self.keys()));
        self.memory
            .hold_all(row.slots().at(port.offset), values, self.values_of(port));
        self.mark(row.slots(), port, arrival.start, arrival.end);
        self.note(|_| Note::Joined {
            row: row.id(),
            taken: Holder::Arrival,
        });
    }

    /// Begins a match in the scratch frame, with this key and no operand.
    pub fn begin_frame(&mut self, key: Slots) -> Slots {
        let frame = self.memory.frame;
        self.memory.blank(frame, self.object.width.into());
        self.memory.copy(frame, key, self.keys());
        self.note(|_| Note::FrameBegun);
        frame
    }

    /// Binds an operand in the scratch frame, from what was taken of an occurrence.
    pub fn bind_in_frame(&mut self, port: &Port, taken: Slots, start: Position, end: Position) {
        let frame = self.memory.frame;
        self.memory.copy(
            frame.at(port.offset),
            taken.at(self.keys()),
            self.values_of(port),
        );
        self.mark(frame, port, start, end);
        self.note(|cx| Note::Bound {
            port: cx.number_of(port),
            taken: Some(cx.holder(taken)),
        });
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn mark(&mut self, frame: Slots, port: &Port, start: Position, end: Position) {
        if !Self::PLAIN && port.marked {
            self.memory.set(frame.at(port.offset - 2), start.into());
            self.memory.set(frame.at(port.offset - 1), end.into());
        }
    }

    /// The start and end of a marked operand of a frame, or the earliest position if it is not bound.
    pub fn marks(&self, frame: Slots, port: &Port) -> (Position, Position) {
        let read = |back: u16| {
            let cell = self.memory.get(frame.at(port.offset - back));
            if cell.is_missing() {
                Position::MIN
            } else {
                cell.position()
            }
        };
        (read(2), read(1))
    }

    /// Sends an occurrence with the values that the object gives of `frame`.
    #[inline]
    pub fn emit(&mut self, start: Position, end: Position, frame: Slots) {
        self.note(|cx| Note::Emitted {
            start,
            end,
            of: cx.holder(frame),
        });
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS && self.report_at_once(start, end, frame) {
            return;
        }
        self.emit_loads(start, end, self.object.gives, &Scope::of(frame, frame));
    }

    pub fn emit_loads(&mut self, start: Position, end: Position, loads: Run, scope: &Scope) {
        let loads = loads.of(self.plan.ops);
        let Some(packet) = self.memory.new_packet(self.plan, loads.len()) else {
            return count(&mut self.state.counters.unsent);
        };
        for (slot, &op) in loads.iter().enumerate() {
            self.memory
                .hold(packet.slots().at(slot), self.memory.load(op, scope));
        }
        self.send(start, end, packet);
    }

    /// Sends an occurrence to every consumer, giving up one hold on `packet`.
    #[inline]
    pub fn send(&mut self, start: Position, end: Position, packet: Packet) {
        let edges = self.object.edges;
        let outgoing = Outgoing {
            from: self.id,
            start,
            end,
            packet,
        };
        let unsent = outgoing.send_to_readers(self.plan, self.memory, self.environment, edges);
        self.state.counters.unsent = self.state.counters.unsent.saturating_add(unsent);
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn post_to_self(&mut self, phase: Phase, at: Position) -> bool {
        let posted = self.send_to_self(phase, at, at, Packet::EMPTY);
        if !posted {
            count(&mut self.state.counters.unsent);
        }
        posted
    }

    /// Gives up one hold on `packet`. False if the queue is full.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn send_to_self(
        &mut self,
        phase: Phase,
        start: Position,
        end: Position,
        packet: Packet,
    ) -> bool {
        let (outgoing, edge) = (
            Outgoing {
                from: self.id,
                start,
                end,
                packet,
            },
            Edge {
                to: self.id,
                port: 0,
                phase,
            },
        );
        outgoing.send(self.plan, self.memory, self.environment, &[edge]) == 0
    }

    /// The object's own value, such as the one that CHANGED watches, or missing if it has none.
    pub fn own_value(&mut self, frame: Slots) -> Cell {
        let value = self.object.values.of(self.plan.expressions).first();
        value.map_or(Cell::MISSING, |value| {
            self.memory
                .evaluate(self.plan, value.ops, &Scope::of(frame, frame))
        })
    }

    /// Sets the object's one timer, unless it is already set for an earlier time.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn arm_timer(&mut self, due: Instant) {
        if !self.state.timer_armed && due <= HORIZON {
            self.state.timer_armed = self.post_to_self(Phase::TIMER, Position::of_timer(due));
        }
    }

    /// Asks for a message once every operand of this position has come. False if the queue is full.
    pub fn await_end_of_position(&mut self, at: Position) -> bool {
        if !self.state.awaits_end_of_position {
            self.state.awaits_end_of_position = self.post_to_self(Phase::END_OF_POSITION, at);
        }
        self.state.awaits_end_of_position
    }

    /// The oldest row that lasts only within this position.
    pub fn first_passing(&self, now: Position) -> Option<Row> {
        let rows = core::iter::successors(self.state.table.newest(), |&row| self.memory.older(row));
        rows.take_while(|&row| self.memory.end(row) == now)
            .filter(|&row| self.memory.lane(row) == Group::PASSING)
            .last()
    }

    /// The next row after this one that lasts only within this position.
    pub fn next_passing(&self, row: Row) -> Option<Row> {
        core::iter::successors(self.memory.newer(row), |&row| self.memory.newer(row))
            .find(|&row| self.memory.lane(row) == Group::PASSING)
    }
}
