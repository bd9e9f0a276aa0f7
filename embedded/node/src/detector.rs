//! A graph of clause objects as one member of a kernel system.

use core::cmp::Ordering;

use cedro_clauses::plan::{Features, Plan};
use cedro_clauses::{Datum, DoesNotFit, Environment, Graph, Match, PostError, Signal, Storage};
use cedro_kernel::{Context, Duration, Envelope, Instant, Message, Object, Port, TieBreak};

/// A plan with the storage that it runs in, and the type in which its events are posted.
pub trait Queries: 'static {
    /// Room for the plan's state.
    type Storage: Storage;
    /// An event of any of the plan's inputs.
    type Event: 'static;

    /// The detector's [`Object::CEILING`]: the tightest deadline of any plan that it will run.
    const CEILING: Duration = Duration::MAX;

    /// The plan. It may change only just before [`Detector::restart`].
    fn plan(&self) -> Plan<'_>;

    /// Calls `take` with the index of the event's input and the values of that input's slots.
    fn unpack(event: &Self::Event, take: impl FnOnce(usize, &[Datum<'_>]));
}

/// Where a detector's matches go.
pub trait Outlet: 'static {
    /// Takes a match and the values of its fields. It runs inside the query's last method, so it
    /// should be short: send a message for anything more.
    fn deliver<'a, O>(
        &mut self,
        found: Match,
        values: impl ExactSizeIterator<Item = Datum<'a>> + Clone,
        cx: &mut Context<O, impl Port>,
    );

    /// A clause's method or an event's intake begins. For firmware that measures.
    #[doc(hidden)]
    #[inline(always)]
    fn method_begins(&mut self) {}

    /// It has ended. Describing it is left to the outlet, so that it need not be counted.
    #[doc(hidden)]
    #[inline(always)]
    fn method_ended(&mut self, _describe: impl FnOnce() -> (Method, Instant)) {}
}

/// A method that has ended, and what it left behind.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Method {
    /// Whether it took an event in.
    pub is_intake: bool,
    /// The index of the event's input, or else of the object.
    pub index: u16,
    /// The operand that occurred, if one did.
    pub operand: Option<u8>,
    /// The rows that the object holds.
    pub rows: u32,
    /// The detector's messages in the queue.
    pub queued: u32,
}

/// What a [`Detector`] is sent.
#[derive(Debug)]
pub enum Mail<E> {
    /// An event that happened at the message's baseline. Its envelope has the order zero and a
    /// deadline of [`Detector::intake_deadline`], so it is taken in before anything later is decided.
    Event(E),
    /// Starts the clock of `STARTUP` and `EVERY` at the message's baseline, as [`Detector::start`] does.
    Start,
    /// From one clause object to another.
    Signal(Signal),
}

/// What a detector has had to leave out, or has found amiss. The counts saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// Events and occurrences that found a clause, a key table, the queue or the text store full.
    pub refused: u32,
    /// Events that came later than their input's `LATENCY`, or for no input.
    pub rejected: u32,
    /// Events that lacked a partition field.
    pub ignored: u32,
    /// Events that broke their input's `AT MOST`. They are taken if there is room, but no bound
    /// on memory or response holds then.
    pub too_fast: u32,
}

/// The clause objects of a plan. Each gets its own messages with its own deadline. They share one
/// store, so none preempts another, but other objects preempt them and are preempted by them.
pub struct Detector<Q: Queries, O> {
    queries: Q,
    outlet: O,
    graph: Graph<Q::Storage>,
    /// The queries' time when the kernel's is zero.
    origin: i64,
    /// How far [`align`](Self::align) has moved the origin, which must not make events seem closer.
    corrections: i64,
    health: Health,
    /// How many signals are in the queue.
    queued: u32,
    loaded: bool,
}

/// The graph's view of the kernel, with times moved by the origin.
struct Surroundings<'a, 'c, Q: Queries, O: Outlet, P: Port> {
    cx: &'a mut Context<'c, Detector<Q, O>, P>,
    outlet: &'a mut O,
    queued: &'a mut u32,
    origin: i64,
}

fn shift(time: Instant, micros: i64) -> Instant {
    Instant::from_micros(time.as_micros().saturating_add(micros))
}

impl<Q: Queries, O: Outlet, P: Port> Environment for Surroundings<'_, '_, Q, O, P> {
    // One copy of the kernel's inlined send serves every clause.
    #[inline(never)]
    fn post(&mut self, envelope: Envelope, signal: Signal) -> bool {
        let back = self.origin.saturating_neg();
        let (baseline, deadline) = (
            shift(envelope.baseline, back),
            shift(envelope.deadline, back),
        );
        let posted = self
            .cx
            .post(
                Envelope {
                    baseline,
                    deadline,
                    ..envelope
                },
                self.cx.me(),
                Mail::Signal(signal),
            )
            .is_ok();
        *self.queued += u32::from(posted);
        posted
    }

    fn deliver<'a>(
        &mut self,
        found: Match,
        values: impl ExactSizeIterator<Item = Datum<'a>> + Clone,
    ) {
        self.outlet.deliver(found, values, self.cx);
    }
}

impl<Q: Queries, O: Outlet> Detector<Q, O> {
    /// A detector whose queries count time from the kernel's zero. It loads its plan at the first event.
    pub const fn new(queries: Q, outlet: O) -> Self {
        let health = Health {
            refused: 0,
            rejected: 0,
            ignored: 0,
            too_fast: 0,
        };
        Self {
            queries,
            outlet,
            graph: Graph::EMPTY,
            origin: 0,
            corrections: 0,
            health,
            queued: 0,
            loaded: false,
        }
    }

    /// The relative deadline of a [`Mail::Event`] for this plan: the tightest of its objects'.
    pub const fn intake_deadline(plan: &Plan<'_>) -> Duration {
        let (mut tightest, mut rest) = (Duration::MAX, plan.objects);
        while let [object, others @ ..] = rest {
            if object.deadline.as_micros() < tightest.as_micros() {
                tightest = object.deadline;
            }
            rest = others;
        }
        tightest
    }

    /// Its queries.
    pub fn queries(&self) -> &Q {
        &self.queries
    }

    /// Its outlet.
    pub fn outlet(&mut self) -> &mut O {
        &mut self.outlet
    }

    /// Forgets everything pending and starts again, after `change` has had its way with the
    /// queries. `origin` is what the queries' clock reads when the kernel's reads zero.
    pub fn restart(
        &mut self,
        origin: Instant,
        change: impl FnOnce(&mut Q),
        cx: &mut Context<Self, impl Port>,
    ) -> Result<(), DoesNotFit> {
        cx.cancel_all(cx.me());
        self.queued = 0;
        self.health = self.health();
        change(&mut self.queries);
        self.origin = origin.as_micros();
        self.load()?;
        self.start(cx);
        Ok(())
    }

    /// Starts the clock of `STARTUP` and `EVERY` at the running message's baseline, unless it runs
    /// already. Otherwise it starts with the first event.
    pub fn start(&mut self, cx: &mut Context<Self, impl Port>) {
        if Q::Storage::FEATURES.has(Features::CLOCK) && (self.loaded || self.load().is_ok()) {
            let now = shift(cx.baseline(), self.origin);
            let mut surroundings = Surroundings {
                cx,
                outlet: &mut self.outlet,
                queued: &mut self.queued,
                origin: self.origin,
            };
            self.graph
                .start(&self.queries.plan(), &mut surroundings, now);
        }
    }

    /// Lets no `EVERY` occur after `last` on the queries' clock.
    pub fn stop_ticks(&mut self, last: Instant) {
        self.graph.stop_ticks(last);
    }

    /// What the queries' clock reads when the kernel's reads zero.
    pub fn origin(&self) -> Instant {
        Instant::from_micros(self.origin)
    }

    /// Moves the [`origin`](Self::origin) if nothing is pending, and says whether it did. At any
    /// other moment that would stretch or shrink a window.
    pub fn align(&mut self, origin: Instant) -> bool {
        let idle = self.queued == 0 && self.graph.holds_nothing();
        if idle {
            let moved = origin.as_micros().wrapping_sub(self.origin);
            self.corrections = self.corrections.wrapping_add(moved);
            self.origin = origin.as_micros();
        }
        idle
    }

    /// Lets `time` pass for the queries at once, if none of their messages is queued, and says
    /// whether it did. A replay crosses long silences with this.
    pub fn skip(&mut self, time: Duration) -> bool {
        if self.queued == 0 {
            self.origin = (self.origin() + time).as_micros();
        }
        self.queued == 0
    }

    fn load(&mut self) -> Result<(), DoesNotFit> {
        self.graph.clear();
        let loaded = self.graph.load(&self.queries.plan(), 0);
        self.loaded = loaded.is_ok();
        loaded
    }

    /// Takes an event that happened at `time` on the queries' clock and arrived at the running
    /// message's baseline. That message must have the envelope that [`Mail::Event`] describes.
    pub fn take(
        &mut self,
        input: usize,
        time: Instant,
        values: &[Datum<'_>],
        cx: &mut Context<Self, impl Port>,
    ) {
        self.take_each(input, time, values.iter().copied(), cx);
    }

    /// Like [`take`](Self::take), for values that come one at a time.
    pub fn take_each<'v>(
        &mut self,
        input: usize,
        time: Instant,
        values: impl Iterator<Item = Datum<'v>>,
        cx: &mut Context<Self, impl Port>,
    ) {
        let times = (time, shift(cx.baseline(), self.origin));
        self.post(input, times, values, cx);
    }

    /// Takes an event with the kernel's times of its occurrence and its arrival. Nothing released
    /// after that arrival may have run.
    pub(crate) fn take_since_boot<'v>(
        &mut self,
        input: usize,
        (time, arrived): (Instant, Instant),
        values: impl Iterator<Item = Datum<'v>>,
        cx: &mut Context<Self, impl Port>,
    ) {
        let times = (shift(time, self.origin), shift(arrived, self.origin));
        self.post(input, times, values, cx);
    }

    fn post<'v>(
        &mut self,
        input: usize,
        times: (Instant, Instant),
        values: impl Iterator<Item = Datum<'v>>,
        cx: &mut Context<Self, impl Port>,
    ) {
        self.outlet.method_begins();
        if !self.loaded {
            self.start(cx);
        }
        let outcome = if self.loaded || self.load().is_ok() {
            let mut surroundings = Surroundings {
                cx,
                outlet: &mut self.outlet,
                queued: &mut self.queued,
                origin: self.origin,
            };
            self.graph.post(
                &self.queries.plan(),
                &mut surroundings,
                input,
                times,
                values,
            )
        } else {
            Err(PostError::Full)
        };
        if let Ok(_) | Err(PostError::Full) = outcome {
            let time = Instant::from_micros(times.0.as_micros().wrapping_sub(self.corrections));
            if self.loaded && self.graph.is_too_fast(&self.queries.plan(), input, time) {
                self.health.too_fast = self.health.too_fast.saturating_add(1);
            }
        }
        self.outlet.method_ended(|| {
            let method = Method {
                is_intake: true,
                index: input as u16,
                operand: None,
                rows: 0,
                queued: self.queued,
            };
            (method, cx.baseline())
        });
        let counter = match outcome {
            Ok(_) => return,
            Err(PostError::Full) => &mut self.health.refused,
            Err(_) => &mut self.health.rejected,
        };
        *counter = counter.saturating_add(1);
    }

    /// How many windows could still give a match without another event.
    pub fn open_windows(&self) -> usize {
        self.graph.open_windows(&self.queries.plan())
    }

    /// Whether a restart at this time of the kernel would change no answer.
    pub(crate) fn is_idle(&self, now: Instant) -> bool {
        let (plan, now) = (self.queries.plan(), shift(now, self.origin));
        let is_spent = |index| self.graph.is_spent(&plan, index, now);
        self.queued == 0 && (!self.loaded || (0..plan.objects.len()).all(is_spent))
    }

    /// The state of its objects, for their own counters.
    pub fn graph(&self) -> &Graph<Q::Storage> {
        &self.graph
    }

    /// What it has had to leave out since it was made.
    pub fn health(&self) -> Health {
        let mut health = self.health;
        health.refused = health.refused.saturating_add(self.graph.lost_texts());
        for counters in self.graph.counters() {
            let refused = [counters.full, counters.too_many_keys, counters.unsent];
            health.refused = refused
                .into_iter()
                .fold(health.refused, u32::saturating_add);
            health.ignored = health.ignored.saturating_add(counters.keyless);
        }
        health
    }
}

impl<Q: Queries, O: Outlet> Object for Detector<Q, O> {
    type Message = Mail<Q::Event>;

    const CEILING: Duration = Q::CEILING;

    const TIE_BREAK: Option<TieBreak<Self::Message>> = Some(|a, b| match (a, b) {
        (Mail::Signal(a), Mail::Signal(b)) => a.tie_break(b),
        (_, Mail::Signal(_)) => Ordering::Less,
        (Mail::Signal(_), _) => Ordering::Greater,
        _ => Ordering::Equal,
    });

    fn handle(&mut self, mail: Self::Message, cx: &mut Context<Self, impl Port>) {
        let baseline = shift(cx.baseline(), self.origin);
        match mail {
            Mail::Event(event) => Q::unpack(&event, |input, values| {
                self.take(input, baseline, values, cx)
            }),
            Mail::Start => self.start(cx),
            Mail::Signal(signal) => {
                self.outlet.method_begins();
                let (object, operand) = (signal.receiver(), signal.operand());
                self.queued = self.queued.saturating_sub(1);
                let envelope = Envelope {
                    baseline,
                    ..cx.envelope()
                };
                let mut surroundings = Surroundings {
                    cx,
                    outlet: &mut self.outlet,
                    queued: &mut self.queued,
                    origin: self.origin,
                };
                self.graph
                    .handle(&self.queries.plan(), &mut surroundings, &envelope, signal);
                self.outlet.method_ended(|| {
                    let method = Method {
                        is_intake: false,
                        index: object as u16,
                        operand,
                        rows: self.graph.rows(object),
                        queued: self.queued,
                    };
                    (method, cx.baseline())
                });
            }
        }
    }
}
