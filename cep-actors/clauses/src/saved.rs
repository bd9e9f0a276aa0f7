//! A graph's state as plain data that does not depend on where its rows lay in memory.

mod parts;

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use cedro_kernel::{Envelope, Instant};
use serde::{Deserialize, Serialize};

use crate::clause::stored;
use crate::context::{Context, Outgoing};
use crate::plan::{Edge, Phase, Plan};
use crate::state::{Cell, Group, Memory, Slots};
use crate::{Counters, Environment, Graph, Position, Signal, Storage, Value};

/// What belongs to no one object.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedGraph {
    /// To be given to [`Graph::load`], since rows are saved with their hashes.
    pub seed: u32,
    /// No input of the present time has a higher number.
    pub highest_arrival: u32,
    serials: i64,
}

/// The state of one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SavedObject {
    /// Those with an age come first, oldest first.
    rows: Vec<SavedRow>,
    /// Indices into `rows`, in an order that keeps that of every group.
    filed: Vec<u32>,
    counters: Counters,
    started: bool,
}

impl SavedObject {
    /// How many rows it holds.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedRow {
    lane: u8,
    label: u8,
    hash: u32,
    start: Position,
    end: Position,
    cells: Vec<SavedCell>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum SavedCell {
    Value(Value<String>),
    Position(Position),
}

/// A queued message. Objects go by their index in the plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedSignal {
    /// The receiver, its operand and the phase.
    pub edge: Edge,
    /// The sender, or `u16::MAX` for an input.
    pub from: u16,
    /// Where the occurrence starts.
    pub start: Position,
    /// Where it ends.
    pub end: Position,
    /// Its slots.
    pub values: Vec<Value<String>>,
}

fn save_cell<S: Storage>(memory: &Memory<S>, at: Slots) -> SavedCell {
    let cell = memory.get(at);
    if cell.is_position() {
        SavedCell::Position(cell.position())
    } else {
        SavedCell::Value(memory.datum(at).map_text(|&text| text.into()))
    }
}

impl<S: Storage> Graph<S> {
    /// What belongs to no one object.
    pub fn save(&self) -> SavedGraph {
        SavedGraph {
            seed: self.memory.seed,
            highest_arrival: self.arrivals.highest(),
            serials: self.memory.serials,
        }
    }

    /// Continues from `saved` at the time when it was saved, in a graph that has just been loaded.
    pub fn restore(&mut self, saved: &SavedGraph, now: Instant) {
        self.arrivals.resume(now, saved.highest_arrival);
        self.memory.serials = saved.serials;
    }

    /// The state of one object.
    pub fn save_object(&self, plan: &Plan<'_>, id: usize) -> SavedObject {
        let (state, object, memory) = (&self.objects[id], &plan.objects[id], &self.memory);
        let mut saved = SavedObject {
            counters: state.counters,
            started: state.started,
            ..SavedObject::default()
        };
        if object.buckets == 0 {
            return saved;
        }
        let aged = core::iter::successors(state.table.oldest(), |&row| memory.newer(row));
        let ageless = state
            .table
            .filed(memory)
            .filter(|&row| !Group::has_age(memory.lane(row)));
        let mut places = BTreeMap::new();
        for row in aged.chain(ageless) {
            places.insert(row, saved.rows.len() as u32);
            let width = stored::width(plan, object, memory.lane(row));
            let hash = match stored::own_hash_in(memory, object, memory.lane(row), row.slots()) {
                Some(_) => memory.key_hash(row.slots(), object.keys.into()),
                None => memory.hash(row),
            };
            saved.rows.push(SavedRow {
                lane: memory.lane(row),
                label: memory.label(row),
                hash,
                start: memory.start(row),
                end: memory.end(row),
                cells: (0..object.width)
                    .map(|slot| match slot < width {
                        true => save_cell(memory, row.slots().at(slot)),
                        false => SavedCell::Value(Value::Missing),
                    })
                    .collect(),
            });
        }
        saved.filed = state
            .table
            .filed(memory)
            .filter_map(|row| places.get(&row).copied())
            .collect();
        saved
    }

    /// Gives an empty object the state of one with the same clause and slots. Rows for which it
    /// has no room are counted as refused.
    pub fn restore_object(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        id: usize,
        saved: &SavedObject,
    ) {
        let (object, state) = (&plan.objects[id], &mut self.objects[id]);
        (state.counters, state.started) = (saved.counters, saved.started);
        let mut cx = Context {
            plan,
            id: id as u16,
            object,
            state,
            memory: &mut self.memory,
            environment,
        };
        let (frame, keys, width) = (cx.memory.frame, cx.keys(), usize::from(object.width));
        let rows = saved.rows.iter().map(|saved| {
            cx.memory.blank(frame, width);
            for (slot, cell) in saved.cells.iter().take(width).enumerate() {
                let cell = match cell {
                    SavedCell::Value(value) => cx.memory.intern(value.as_datum()),
                    SavedCell::Position(position) => Cell::from(*position),
                };
                cx.memory.set(frame.at(slot), cell);
            }
            let hash = stored::own_hash_in(cx.memory, object, saved.lane, frame);
            let row = cx.insert(
                Group::new(saved.lane, hash.unwrap_or(saved.hash), frame),
                saved.start,
                saved.end,
            )?;
            cx.memory
                .hold_all(row.slots().at(keys), frame.at(keys), width - keys);
            Some(row)
        });
        let rows: Vec<_> = rows.collect();
        for &index in &saved.filed {
            let Some((&Some(row), saved)) =
                rows.get(index as usize).zip(saved.rows.get(index as usize))
            else {
                continue;
            };
            cx.refile(
                row,
                Group::new(saved.lane, cx.memory.hash(row), row.slots()),
            );
            cx.memory.set_label(row, saved.label);
        }
    }

    /// A message that is still queued.
    pub fn save_signal(
        &self,
        plan: &Plan<'_>,
        envelope: &Envelope,
        signal: &Signal,
    ) -> SavedSignal {
        let time = envelope.baseline - plan.objects[signal.receiver()].latency;
        let slots = 0..self.memory.packet_width(signal.packet);
        let value = |slot| {
            self.memory
                .datum(signal.packet.slots().at(slot))
                .map_text(|&text| text.into())
        };
        SavedSignal {
            edge: Edge {
                to: signal.to,
                port: signal.port,
                phase: signal.phase,
            },
            from: signal.from,
            start: signal.start(),
            end: Position {
                time,
                arrival: envelope.order,
            },
            values: slots.map(value).collect(),
        }
    }

    /// Queues a message again, with the latency and deadline that its receiver now has.
    pub fn restore_signal(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        saved: &SavedSignal,
    ) {
        let state = &mut self.objects[usize::from(saved.edge.to)];
        let width = saved.values.len().min(plan.widths.packet.into());
        let sent = self
            .memory
            .packet_of(plan, width, saved.values.iter().map(Value::as_datum))
            .is_some_and(|packet| {
                let outgoing = Outgoing {
                    from: saved.from,
                    start: saved.start,
                    end: saved.end,
                    packet,
                };
                outgoing.send(plan, &mut self.memory, environment, &[saved.edge]) == 0
            });
        match saved.edge.phase {
            _ if !sent => crate::state::count(&mut state.counters.unsent),
            Phase::TIMER => state.timer_armed = true,
            Phase::END_OF_POSITION => state.awaits_end_of_position = true,
            _ => {}
        }
    }
}
