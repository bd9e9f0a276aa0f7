//! The state of a plan's objects, and the two ways in: events and messages.

use cedro_kernel::{Buffer, Duration, Envelope, Instant};

use crate::context::{Context, Outgoing};
use crate::plan::{Features, Kind, Plan};
use crate::position::Arrivals;
use crate::state::{Memory, ObjectState, Table};
use crate::{Counters, Datum, Environment, HORIZON, Position, Signal, Storage, Texts, clause};

/// The state of every object of one plan. Every call must be given the plan that it was loaded with.
pub struct Graph<S: Storage> {
    pub(crate) memory: Memory<S>,
    pub(crate) objects: S::Objects,
    pub(crate) arrivals: Arrivals,
    /// By input. Empty unless the graph runs to completion.
    #[cfg(feature = "alloc")]
    pub(crate) paths: alloc::vec::Vec<crate::short_cuts::Path>,
}

/// The storage is too small for the plan's objects and constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DoesNotFit;

/// Why an event was not taken, or not by all its readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PostError {
    /// The plan has no such input.
    UnknownInput,
    /// It arrived more than its input's latency after its time. Declare a larger `LATENCY`.
    Late,
    /// Its time is after its arrival, or past the [`HORIZON`].
    Early,
    /// There was no room for it in the queue.
    Full,
}

impl<S: Storage> Graph<S> {
    /// A graph without a plan, for a `static`.
    pub const EMPTY: Self = Self {
        memory: Memory::EMPTY,
        objects: S::Objects::EMPTY,
        arrivals: Arrivals::NONE,
        #[cfg(feature = "alloc")]
        paths: alloc::vec::Vec::new(),
    };

    /// Makes it [`EMPTY`](Self::EMPTY) again, in place. Its queued messages must be dropped too.
    pub fn clear(&mut self) {
        self.objects.clear();
        self.memory.reset();
        #[cfg(feature = "alloc")]
        self.paths.clear();
    }

    /// Prepares an [`EMPTY`](Self::EMPTY) graph for `plan`. No answer depends on `seed`: a random
    /// one keeps senders from choosing keys that collide in the index.
    pub fn load(&mut self, plan: &Plan<'_>, seed: u32) -> Result<(), DoesNotFit> {
        self.memory.seed = seed;
        self.memory.prepare(plan).ok_or(DoesNotFit)?;
        for object in plan.objects {
            let table = Table::new(&mut self.memory, object.buckets).ok_or(DoesNotFit)?;
            let state = ObjectState {
                table,
                ..ObjectState::default()
            };
            self.objects.try_push(state).map_err(|_| DoesNotFit)?;
        }
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS {
            self.memory.prepare_short_cuts(plan).ok_or(DoesNotFit)?;
        }
        let latencies = plan.inputs.iter().map(|input| input.latency);
        self.arrivals = Arrivals::new(latencies.max().unwrap_or(Duration::ZERO));
        Ok(())
    }

    /// Says that the clock runs from `now`, for `STARTUP` and `EVERY`. Objects that have been told
    /// before, perhaps before they were saved, take no notice.
    pub fn start(&mut self, plan: &Plan<'_>, environment: &mut impl Environment, now: Instant) {
        if !S::FEATURES.has(Features::CLOCK) {
            return;
        }
        for ((object, state), id) in plan.objects.iter().zip(self.objects.iter_mut()).zip(0..) {
            if object.kind == Kind::Clock && !core::mem::replace(&mut state.started, true) {
                clause::clock::start(
                    &mut Context {
                        plan,
                        id,
                        object,
                        state,
                        memory: &mut self.memory,
                        environment,
                    },
                    now,
                );
            }
        }
    }

    /// Lets no `EVERY` occur after `last`, so that running the clock on comes to an end.
    pub fn stop_ticks(&mut self, last: Instant) {
        self.memory.ticks_withheld = (Instant::MAX - last).as_micros();
    }

    /// Takes an event that happened at `time` and arrived at `arrived`, and gives its position.
    /// `values` are its input's slots; any that are left out are missing. Arrivals must not go back
    /// in time, and no message released after `arrived` may have been handled yet.
    #[inline]
    pub fn post<'v>(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        input: usize,
        times: (Instant, Instant),
        values: impl IntoIterator<Item = Datum<'v>>,
    ) -> Result<Position, PostError> {
        let at = self.admit(plan, input, times)?;
        self.post_at(plan, environment, input, at, values)
            .map(|()| at)
    }

    /// The first half of [`Graph::post`]: checks an event's times and gives it its position.
    #[inline(always)]
    pub fn admit(
        &mut self,
        plan: &Plan<'_>,
        input: usize,
        (time, arrived): (Instant, Instant),
    ) -> Result<Position, PostError> {
        let latency = plan
            .inputs
            .get(input)
            .ok_or(PostError::UnknownInput)?
            .latency;
        if time > arrived || time > HORIZON {
            return Err(PostError::Early);
        }
        if arrived - time > latency {
            return Err(PostError::Late);
        }
        self.arrivals.next(time).ok_or(PostError::Full)
    }

    /// As [`Graph::post`], for an event whose position and punctuality the caller has seen to.
    #[inline]
    pub fn post_at<'v>(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        input: usize,
        at: Position,
        values: impl IntoIterator<Item = Datum<'v>>,
    ) -> Result<(), PostError> {
        let input = plan.inputs.get(input).ok_or(PostError::UnknownInput)?;
        let packet = self
            .memory
            .packet_of(plan, input.width.into(), values)
            .ok_or(PostError::Full)?;
        let outgoing = Outgoing {
            from: u16::MAX,
            start: at,
            end: at,
            packet,
        };
        let unsent = outgoing.send_to_readers(plan, &mut self.memory, environment, input.edges);
        self.memory.texts.collect();
        if unsent == 0 {
            Ok(())
        } else {
            Err(PostError::Full)
        }
    }

    /// Notes an event, and says whether it breaks its input's [`Pace`](crate::plan::Pace).
    pub fn is_too_fast(&mut self, plan: &Plan<'_>, input: usize, time: Instant) -> bool {
        plan.inputs.get(input).is_some_and(|input| {
            let first = (plan.fixed_words() + u32::from(input.pace.first_word)) as usize;
            let meter = first..first + input.pace.words() as usize;
            let meter = self.memory.words.get_mut(meter);
            meter.is_some_and(|meter| input.pace.is_broken_by(time, meter))
        })
    }

    /// Runs the method that a message is for. Messages must come in the kernel's order.
    #[inline]
    pub fn handle(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        envelope: &Envelope,
        signal: Signal,
    ) {
        let object = &plan.objects[signal.receiver()];
        let mut context = Context {
            plan,
            id: signal.to,
            object,
            state: &mut self.objects[signal.receiver()],
            memory: &mut self.memory,
            environment,
        };
        let end = Position {
            time: envelope.baseline - object.latency,
            arrival: envelope.order,
        };
        clause::dispatch(&mut context, &signal, end);
        self.memory.release_packet(signal.packet);
        self.memory.texts.collect();
    }

    /// What each object has had to leave out, in the plan's order.
    pub fn counters(&self) -> impl Iterator<Item = Counters> {
        self.objects.iter().map(|state| state.counters)
    }

    /// How many texts could not be stored and were taken as missing.
    pub fn lost_texts(&self) -> u32 {
        self.memory.lost_texts
    }

    /// How many windows are waiting for a timer: those that could still match without another event.
    pub fn open_windows(&self, plan: &Plan<'_>) -> usize {
        let objects = plan
            .objects
            .iter()
            .zip(self.objects.iter())
            .filter(|(object, _)| object.kind.has_windows());
        objects
            .map(|(object, state)| match object.kind {
                Kind::Unless => state.table.rows as usize,
                _ => core::iter::successors(state.table.oldest(), |&row| self.memory.newer(row))
                    .count(),
            })
            .sum()
    }

    /// How many rows an object holds.
    pub fn rows(&self, object: usize) -> u32 {
        self.objects.get(object).map_or(0, |state| state.table.rows)
    }

    /// Whether no object holds a row.
    pub fn holds_nothing(&self) -> bool {
        self.objects.iter().all(|state| state.table.rows == 0)
    }

    /// The 32-bit words in use, spare rows included.
    pub fn words(&self) -> usize {
        self.memory.words.len()
    }

    /// The application's functions.
    pub fn functions(&self) -> &S::Functions {
        &self.memory.functions
    }

    /// Gives it the functions that its plan calls.
    pub fn set_functions(&mut self, functions: S::Functions) {
        self.memory.functions = functions;
    }

    /// The store of texts.
    pub fn texts(&self) -> &S::Texts {
        &self.memory.texts
    }
}
