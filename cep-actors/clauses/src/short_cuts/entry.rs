//! Takes an event into a graph that has no message ready.
//!
//! Filters keep no state, so they are judged at once. If one reader is left, its message would be
//! the only one in the queue and so the next: its method is called in place of that.

use cedro_kernel::Instant;

use super::path::Gate;
use crate::clause::{self, ALL_BOUND};
use crate::context::{Arrival, Context, Outgoing};
use crate::eval::Scope;
use crate::plan::{Edge, Kind, Object, Plan, Run};
use crate::state::{Cell, Memory};
use crate::{Datum, Environment, Graph, Position, PostError, Storage, Texts, Value};

impl<S: Storage> Graph<S> {
    /// As [`Graph::admit`] after [`Graph::run_to_completion`], for an event that arrives at its own
    /// time, which is not past the horizon. `None` if `admit` has an error for it.
    #[inline(always)]
    pub fn admit_punctual(&mut self, input: usize, time: Instant) -> Option<Position> {
        self.paths.get(input)?;
        self.arrivals.next(time)
    }

    /// As [`Graph::post_at`], after [`Graph::run_to_completion`]. It may run the first method.
    #[inline(always)]
    pub fn enter<'v, E: Environment>(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut E,
        input: usize,
        at: Position,
        values: impl IntoIterator<Item = Datum<'v>>,
    ) -> Result<(), PostError> {
        let path = self.paths.get(input).ok_or(PostError::UnknownInput)?;
        let memory = &mut self.memory;
        memory.set_event(path.width, values.into_iter());
        if let Some(gate) = &path.gate
            && !memory.opens(plan, gate, at)
        {
            // No reader is left.
        } else if let Some(reader) = &path.plain
            && !E::OBSERVES
        {
            reader.arrive(plan, (&mut self.objects, memory), environment, at);
        } else {
            return self.pass_on(plan, environment, input, at);
        }
        memory.texts.collect();
        Ok(())
    }

    /// Gives an event that has passed its gate to readers of any kind.
    #[inline(never)]
    fn pass_on(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        input: usize,
        at: Position,
    ) -> Result<(), PostError> {
        let path = &self.paths[input];
        let reader = match path.sole {
            Some(edge) => Ok(Some(edge)),
            None => {
                let from = path.gate.map_or(u16::MAX, |gate| gate.filter);
                self.spread(plan, environment, (path.edges, from), at, path.width)
            }
        };
        if let Ok(Some(edge)) = reader {
            let object = &plan.objects[usize::from(edge.to)];
            let arrival = Arrival {
                start: at,
                end: at,
                index: edge.port,
                port: &plan.ports[object.ports.start as usize + usize::from(edge.port)],
                packet: self.memory.short_cuts.event,
            };
            let mut cx = Context {
                plan,
                id: edge.to,
                object,
                state: &mut self.objects[usize::from(edge.to)],
                memory: &mut self.memory,
                environment,
            };
            clause::arrive(&mut cx, &arrival);
        }
        self.memory.texts.collect();
        reader.map(drop)
    }

    /// Judges the filters among the event's readers. If that leaves one clause, gives its edge.
    /// Otherwise queues a message for each.
    #[inline(always)]
    fn spread(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        (edges, from): (Run, u16),
        at: Position,
        width: u16,
    ) -> Result<Option<Edge>, PostError> {
        let memory = &mut self.memory;
        let values = memory.short_cuts.event.slots();
        let mut readers = core::mem::take(&mut memory.short_cuts.readers);
        readers.clear();
        memory.visit_readers(plan, edges, values, |edge| readers.push((edge, from)));
        let (mut next, mut clauses) = (0, 0);
        while let Some(&(edge, from)) = readers.get(next) {
            next += 1;
            let object = &plan.objects[usize::from(edge.to)];
            if object.kind != Kind::Filter {
                readers[clauses] = (edge, from);
                clauses += 1;
            } else if memory.event_passes(plan, object, at) {
                memory.visit_readers(plan, object.edges, values, |onward| {
                    readers.push((onward, edge.to));
                });
            }
        }
        let outcome = match &readers[..clauses] {
            [] => Ok(None),
            &[(edge, _)] if !is_worker(plan, edge) => Ok(Some(edge)),
            several => (memory.queue_event(plan, environment, several, at, width)).map(|()| None),
        };
        memory.short_cuts.readers = readers;
        outcome
    }
}

/// Only the host can run a worker.
fn is_worker(plan: &Plan<'_>, edge: Edge) -> bool {
    matches!(plan.objects[usize::from(edge.to)].kind, Kind::Worker { .. })
}

impl<S: Storage> Memory<S> {
    #[inline(always)]
    fn set_event<'v>(&mut self, width: u16, mut values: impl Iterator<Item = Datum<'v>>) {
        let cells = self.short_cuts.event.slots();
        for slot in 0..usize::from(width) {
            let cell = match values.next() {
                Some(Datum::Int(whole)) => whole.into(),
                other => {
                    // Or whole numbers too would take a jump through a table.
                    core::hint::cold_path();
                    match other {
                        Some(Datum::Text(text)) => self.cell_of_text(text),
                        Some(datum) => datum.and_then_text(|_| Value::Missing).into(),
                        None => Cell::MISSING,
                    }
                }
            };
            self.set(cells.at(slot), cell);
        }
    }

    #[inline(never)]
    fn cell_of_text(&mut self, text: &str) -> Cell {
        self.intern(Datum::Text(text))
    }

    #[inline(always)]
    fn opens(&mut self, plan: &Plan<'_>, gate: &Gate, at: Position) -> bool {
        if let Some((cell, least, greatest)) = gate.bounds
            && let Some(whole) = self.get(cell).int()
        {
            return (least <= whole) & (whole <= greatest);
        }
        self.event_passes(plan, &plan.objects[usize::from(gate.filter)], at)
    }

    #[inline(never)]
    fn event_passes(&mut self, plan: &Plan<'_>, filter: &Object, at: Position) -> bool {
        let values = self.short_cuts.event.slots();
        let scope = Scope {
            start: at.time,
            end: at.time,
            ..Scope::of(values, values)
        };
        let terms = plan.ports[filter.ports.start as usize].terms;
        self.holds(plan, terms, ALL_BOUND, &scope)
    }

    fn queue_event(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        readers: &[(Edge, u16)],
        at: Position,
        width: u16,
    ) -> Result<(), PostError> {
        let packet = self.new_packet(plan, width.into()).ok_or(PostError::Full)?;
        self.hold_all(packet.slots(), self.short_cuts.event.slots(), width.into());
        let queued = |&&(edge, from): &&(Edge, u16)| {
            let outgoing = Outgoing {
                from,
                start: at,
                end: at,
                packet,
            };
            outgoing.post(plan, environment, edge)
        };
        let sent = readers.iter().filter(queued).count();
        self.hand_on_packet(packet, sent as u32);
        (sent == readers.len()).then_some(()).ok_or(PostError::Full)
    }
}
