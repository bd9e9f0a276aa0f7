//! A program's objects on a kernel of their own.

use std::fmt;

use cedro_clauses::plan::{OwnedPlan, Plan};
use cedro_clauses::{Functions as _, Position, PostError, Signal};
use cedro_kernel::{Duration, Envelope, Instant};

use crate::faults::Faults;
use crate::functions::Functions;
use crate::kernel::Kernel;
use crate::loss::Tally;
use crate::snapshot::Snapshot;
use crate::storage::{Heap, random_seed};
use crate::workers::Workers;
use crate::{Datum, Loss, Match, Program, RestoreError};

/// The most messages in flight. It takes one event that completes millions of matches to get there.
pub(crate) const MAX_MESSAGES: usize = 16_000_000;

/// Why an event was not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventError {
    /// The clock is further past its time than its input's `LATENCY` allows.
    Late,
    /// Its time is ahead of the clock, or after the year 9999.
    Early,
    /// The program has no input with that index.
    UnknownInput,
}

impl fmt::Display for EventError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Late => "the event came too late: later times have been decided already",
            Self::Early => "the event's time is in the future",
            Self::UnknownInput => "no query reads this type of event",
        })
    }
}

impl std::error::Error for EventError {}

/// A program's objects with their state and their queue. It never reads a clock or blocks: the
/// caller tells it the time and decides when each message runs.
///
/// Whatever the caller decides, the matches are the same, as long as each event is posted within
/// its input's `LATENCY`.
///
/// ```
/// use cedro::{Graph, Instant, Program};
///
/// let program = Program::compile("INPUT Door() LATENCY 2 s  EVENT Opened WHEN Door")?;
/// let second = |n: i64| Instant::from_micros(n * 1_000_000);
/// let mut graph = Graph::new(&program);
///
/// graph.advance(second(11));
/// graph.post(0, second(10), &[])?;
/// assert_eq!(graph.next_release(), Some(second(12)));
///
/// graph.advance(second(12));
/// while graph.run_one() {}
/// assert_eq!(graph.matches().next().unwrap().time(), second(10));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Graph {
    pub(crate) program: Program,
    pub(crate) plan: HeldPlan,
    pub(crate) objects: cedro_clauses::Graph<Heap>,
    pub(crate) kernel: Kernel,
    pub(crate) workers: Workers,
    pub(crate) refused_events: u32,
    started: bool,
}

self_cell::self_cell!(
    /// A plan with its view, which would otherwise be made anew for every event.
    pub(crate) struct HeldPlan {
        owner: OwnedPlan,
        #[covariant]
        dependent: Plan,
    }
);

impl HeldPlan {
    #[inline]
    pub fn view(&self) -> &Plan<'_> {
        self.borrow_dependent()
    }
}

impl Graph {
    /// A graph with nothing pending.
    pub fn new(program: &Program) -> Self {
        Self::with_plan(program, program.compiled().plan.clone())
    }

    /// Continues from what [`save`](Self::save) gave, at the time when it was saved.
    ///
    /// The program need not be the same. A clause keeps its state if it is unchanged and the same
    /// is read from it, which [`Options::independent_queries`](crate::Options::independent_queries)
    /// ensures for every unchanged query. Other clauses start with nothing pending.
    pub fn restore(program: &Program, saved: &[u8]) -> Result<Self, RestoreError> {
        Self::restore_with_plan(program, program.compiled().plan.clone(), saved)
    }

    pub(crate) fn restore_with_plan(
        program: &Program,
        plan: OwnedPlan,
        saved: &[u8],
    ) -> Result<Self, RestoreError> {
        Ok(Self::from_snapshot(program, plan, Snapshot::decode(saved)?))
    }

    pub(crate) fn from_snapshot(program: &Program, plan: OwnedPlan, snapshot: Snapshot) -> Self {
        let mut graph = Self::with_seed(program, plan, snapshot.graph.seed);
        snapshot.restore(&mut graph);
        if graph.now() > Instant::MIN {
            // The timers of the present time have gone, so new clocks start just after it.
            graph.start(graph.now() + Duration::from_micros(1));
        }
        graph
    }

    /// All that is pending, in a versioned format with a checksum: open windows, timers and queued
    /// messages. Matches that have been found but not taken are not part of it.
    pub fn save(&self) -> Vec<u8> {
        Snapshot::of(self).encode()
    }

    pub(crate) fn with_plan(program: &Program, plan: OwnedPlan) -> Self {
        Self::with_seed(program, plan, random_seed() as u32)
    }

    fn with_seed(program: &Program, plan: OwnedPlan, seed: u32) -> Self {
        let mut objects = cedro_clauses::Graph::EMPTY;
        objects
            .load(&plan.view(), seed)
            .expect("a plan's limits are far below the heap's");
        objects.set_functions(Functions {
            list: program.options().functions.clone(),
            ..Functions::NONE
        });
        Self {
            program: program.clone(),
            workers: Workers::new(program, &plan),
            plan: HeldPlan::new(plan, OwnedPlan::view),
            objects,
            kernel: Kernel::new(program),
            refused_events: 0,
            started: false,
        }
    }

    /// The latest time given to [`advance`](Self::advance).
    #[inline]
    pub fn now(&self) -> Instant {
        self.kernel.scheduler.now().max(self.kernel.clock)
    }

    /// Sets the time and releases the messages that are due. A time in the past changes nothing.
    #[inline]
    pub fn advance(&mut self, now: Instant) {
        self.kernel.scheduler.advance(now);
        if !self.started {
            self.start(self.now());
        }
    }

    #[cold]
    fn start(&mut self, now: Instant) {
        self.started = true;
        self.objects.start(self.plan.view(), &mut self.kernel, now);
    }

    /// Lets no `EVERY` occur after the present time.
    pub(crate) fn stop_ticks(&mut self) {
        self.objects.stop_ticks(self.now());
        self.workers.ticks_stopped = true;
    }

    /// When the next message is released, if any is waiting.
    #[inline]
    pub fn next_release(&self) -> Option<Instant> {
        self.kernel.next_release()
    }

    /// When the released message that runs next is due, if there is one.
    #[inline]
    pub fn next_deadline(&self) -> Option<Instant> {
        self.kernel
            .scheduler
            .peek()
            .map(|(envelope, _)| envelope.deadline)
    }

    /// How many messages are queued, released or not.
    #[inline]
    pub fn queued(&self) -> usize {
        self.kernel.scheduler.len() + usize::from(self.kernel.lone_timer.is_some())
    }

    /// Takes an event that happened at `time` and arrives now. `input` is an index into
    /// [`Program::inputs`], and `values` follow its [`fields`](crate::Input::fields).
    #[inline]
    pub fn post(
        &mut self,
        input: usize,
        time: Instant,
        values: &[Datum<'_>],
    ) -> Result<(), EventError> {
        let times = (time, self.now());
        let (plan, values) = (self.plan.view(), values.iter().copied());
        let outcome = (self.objects).post(plan, &mut self.kernel, input, times, values);
        outcome.map(drop).or_else(|error| self.not_taken(error))
    }

    #[cold]
    pub(crate) fn not_taken(&mut self, error: PostError) -> Result<(), EventError> {
        match error {
            PostError::Late => Err(EventError::Late),
            PostError::Early => Err(EventError::Early),
            PostError::UnknownInput => Err(EventError::UnknownInput),
            PostError::Full => {
                self.refuse_event();
                Ok(())
            }
        }
    }

    /// For a replay: takes an event after a [`step`](Self::step), and does all that follows from it.
    pub(crate) fn complete(
        &mut self,
        input: usize,
        time: Instant,
        values: &[Datum<'_>],
    ) -> Result<(), EventError> {
        if time == self.kernel.clock
            && let Some(at) = self.objects.admit_punctual(input, time)
        {
            self.post_at(input, at, values.iter().copied());
            self.run(usize::MAX);
            return Ok(());
        }
        self.not_admitted(input, time)
    }

    /// A replay has no latencies, so all that is left to find is the error.
    #[cold]
    fn not_admitted(&mut self, input: usize, time: Instant) -> Result<(), EventError> {
        let times = (time, self.kernel.clock);
        let error = self.objects.admit(self.plan.view(), input, times).err();
        self.not_taken(error.unwrap_or(PostError::Late))
    }

    /// For a replay: takes a punctual event of a known input, whose position has been given
    /// elsewhere. No message may be ready.
    #[inline(always)]
    pub(crate) fn post_at<'v>(
        &mut self,
        input: usize,
        at: Position,
        values: impl Iterator<Item = Datum<'v>>,
    ) {
        let (plan, kernel) = (self.plan.view(), &mut self.kernel);
        if self.objects.enter(plan, kernel, input, at, values).is_err() {
            self.refuse_event();
        }
    }

    /// For a replay: as [`Replay::step`](crate::Replay::step).
    #[inline(always)]
    pub(crate) fn step(&mut self, limit: Instant) -> bool {
        if limit >= self.kernel.calm_until {
            return self.step_with_timers(limit);
        }
        self.kernel.clock = self.kernel.clock.max(limit);
        false
    }

    #[inline(never)]
    fn step_with_timers(&mut self, limit: Instant) -> bool {
        let is_due = |(envelope, _): &mut (Envelope, _)| envelope.baseline <= limit;
        let Some((envelope, signal)) = self.kernel.lone_timer.take_if(is_due) else {
            return self.step_by_queue(limit);
        };
        (self.kernel.clock, self.kernel.calm_until) = (envelope.baseline, Instant::MAX);
        self.handle(&envelope, signal);
        self.run(usize::MAX);
        true
    }

    #[inline(never)]
    fn step_by_queue(&mut self, limit: Instant) -> bool {
        let due = self.next_release().filter(|&due| due <= limit);
        self.advance(due.unwrap_or(limit));
        self.kernel.clock = self.now();
        self.run_ready(usize::MAX);
        if !std::mem::replace(&mut self.kernel.completes, true) {
            self.objects.run_to_completion(self.plan.view());
        }
        self.kernel.calm_until = self.next_release().unwrap_or(Instant::MAX);
        due.is_some()
    }

    #[cold]
    pub(crate) fn refuse_event(&mut self) {
        self.refused_events = self.refused_events.saturating_add(1);
    }

    /// Runs the released message with the earliest deadline. False if there is none.
    pub fn run_one(&mut self) -> bool {
        self.run(1) == 1
    }

    /// Runs released messages until there are none or `most` have run, and says how many did.
    #[inline]
    pub(crate) fn run(&mut self, most: usize) -> usize {
        match self.next_deadline() {
            Some(_) => self.run_ready(most),
            None => 0,
        }
    }

    #[inline(never)]
    fn run_ready(&mut self, most: usize) -> usize {
        for done in 0..most {
            let Some((envelope, signal)) = self.kernel.scheduler.pop() else {
                return done;
            };
            self.handle(&envelope, signal);
        }
        most
    }

    #[inline(always)]
    fn handle(&mut self, envelope: &Envelope, signal: Signal) {
        let (plan, objects, kernel) = (self.plan.view(), &mut self.objects, &mut self.kernel);
        if self.workers.has(signal.receiver()) {
            self.workers.handle(objects, plan, kernel, envelope, signal);
        } else {
            objects.handle(plan, kernel, envelope, signal);
        }
    }

    /// Takes the matches found since the last call, in order of time. They pile up until then.
    #[inline]
    pub fn matches(&mut self) -> impl ExactSizeIterator<Item = Match<'_>> {
        self.kernel.matches.take()
    }

    /// How many windows could still give a match without another event.
    pub fn open_windows(&self) -> usize {
        self.objects.open_windows(self.plan.view()) + self.workers.pending_timers()
    }

    /// What has been left out so far, and why.
    pub fn losses(&self) -> Vec<Loss> {
        self.tally().losses(&self.program)
    }

    pub(crate) fn tally(&self) -> Tally {
        Tally {
            counters: self.objects.counters().collect(),
            refused_events: self.refused_events,
            faults: self.faults(),
        }
    }

    pub(crate) fn faults(&self) -> Faults {
        let mut faults = self.workers.faults.borrow().clone();
        faults.add(&self.objects.functions().faults);
        faults
    }

    /// The bytes that the objects' state takes, spare rows included.
    pub fn memory(&self) -> usize {
        self.objects.words() * size_of::<u32>() + self.objects.texts().bytes()
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("scheduler", &self.kernel.scheduler)
            .finish_non_exhaustive()
    }
}
