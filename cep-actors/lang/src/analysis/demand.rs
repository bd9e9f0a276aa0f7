//! Everything that takes the processor's time, as a task set in nanoseconds.
//!
//! A message is released at its occurrence's end plus the receiver's latency. Whatever has to run
//! before it can be sent is released no later and due no later, so waiting for a producer is
//! waiting for work that the demand already counts, and objects have no release jitter.

use std::collections::BTreeMap;

use cedro_analysis::{Staircase, Task, TaskSet};
use cedro_clauses::plan::{Edge, Kind, Phase, Plan, Run};
use cedro_kernel::Duration;

use super::prices::Prices;
use super::queue::Queue;
use super::steps::Steps;
use super::types::Typing;
use super::work::Work;
use super::{Board, Load, ObjectTiming, Owner, Unit};
use crate::checked::{FieldType, File};
use crate::fold;
use crate::plan::{Compiled, Curve, Needs, only_passes_on};

/// The clock wakes the node at least this rarely, to count its overflows.
const CLOCK_ALARM: Duration = Duration::from_secs(60);
/// Times are whole microseconds, and an event's may be moved on by one.
const CLOCK_NANOS: f64 = 2000.0;
/// The times that the meter of an input's rate keeps.
const MOST_MARKS: u64 = 16;

pub(super) fn nanos(duration: Duration) -> u64 {
    duration.as_micros().saturating_mul(1000)
}

/// The tasks of a plan on a board.
pub(super) struct Demand {
    pub tasks: TaskSet,
    /// For each task.
    pub owners: Vec<Owner>,
    pub objects: Vec<ObjectTiming>,
}

/// What reaches one port.
#[derive(Clone, Default)]
struct Inflow {
    curve: Curve,
    /// Its producers, each by its edges.
    sources: Vec<Run>,
    together: u64,
    /// The slots that it may be the last to let go of.
    cleared: usize,
    /// How much earlier its producer has worked on each arrival, and how much at least.
    prepaid: Option<(Duration, f64)>,
}

struct Builder<'a> {
    plan: &'a Plan<'a>,
    prices: &'a Prices<'a>,
    /// For each of the plan's ports.
    inflows: Vec<Inflow>,
    /// For each object, whether a message to it can share its deadline and position with another.
    may_tie: Vec<bool>,
    demand: Demand,
    /// Whose tasks are being added.
    current: (Owner, String),
}

impl Demand {
    /// The plan has been sized by its declared rates, and has these needs.
    pub fn of(file: &File, compiled: &Compiled, needs: &Needs, board: &Board) -> Self {
        let plan = &compiled.plan.view();
        let texts = match board.hostile_text {
            true => needs.texts,
            false => needs.texts.saturating_sub(compiled.respelt_texts(file)),
        };
        let prices = &Prices::new(board, plan, texts, Queue::of(compiled, needs, board));
        let typing = Typing::of(file, compiled);
        let mut builder = Builder {
            plan,
            prices,
            inflows: vec![Inflow::default(); plan.ports.len()],
            may_tie: vec![false; plan.objects.len()],
            demand: Self {
                tasks: TaskSet::default(),
                owners: Vec::new(),
                objects: Vec::new(),
            },
            current: (Owner::Kernel, "the clock".into()),
        };
        let tick = CLOCK_NANOS / board.nanos_per_instruction();
        builder.add(
            &Curve::every(CLOCK_ALARM),
            prices.costs[Unit::Alarm] + tick,
            None,
        );
        builder.wire(compiled);
        for index in 0..plan.inputs.len() {
            builder.input(file, compiled, index);
        }
        for (id, notes) in compiled.objects.iter().enumerate() {
            let query = notes
                .queries
                .first()
                .map_or("", |&it| &file.queries[it].name);
            let name = match plan.objects[id].kind {
                Kind::Output { .. } => notes.title.clone(),
                _ => format!("{} in {query}", notes.title),
            };
            builder.current = (Owner::Object(id), name);
            let occurrences = notes.occurrences.clone().unwrap_or_default();
            builder.object(&Steps::of(prices, plan, &typing, id), &occurrences);
        }
        builder.let_urgent_objects_preempt();
        for (index, load) in board.loads.iter().enumerate() {
            builder.current = (Owner::Load(index), load.name.clone());
            builder.load(load);
        }
        builder.demand
    }
}

impl Builder<'_> {
    fn nanos_of(&self, instructions: f64) -> u64 {
        (instructions * self.prices.board.nanos_per_instruction()).ceil() as u64
    }

    /// `due` is the deadline and the longest method, of anything but an interrupt.
    fn add(&mut self, curve: &Curve, cost: f64, due: Option<(Duration, f64)>) {
        let stairs = curve.steps().map(|(height, period, lead)| Staircase {
            height,
            period: nanos(period),
            lead: nanos(lead),
        });
        let task = Task {
            name: self.current.1.clone(),
            cost: self.nanos_of(cost),
            deadline: due.map_or(0, |(deadline, _)| nanos(deadline)),
            arrivals: stairs.collect(),
            section: due.map_or(0, |(_, longest)| self.nanos_of(longest)),
            interrupt: due.is_none(),
            ..Task::default()
        };
        if task.cost > 0 && !task.arrivals.is_empty() {
            self.demand.tasks.tasks.push(task);
            self.demand.owners.push(self.current.0);
        }
    }

    fn wire(&mut self, compiled: &Compiled) {
        let plan = self.plan;
        let mut widths = vec![0; plan.objects.len()];
        for (input, notes) in plan.inputs.iter().zip(&compiled.inputs) {
            let curve = notes.occurrences.clone().unwrap_or_default();
            self.feed(input.edges, (&curve, 1), input.width.into(), &mut widths);
        }
        for (id, (object, notes)) in plan.objects.iter().zip(&compiled.objects).enumerate() {
            let curve = notes.occurrences.clone().unwrap_or_default();
            let arriving = object.ports.of(&self.inflows).iter().map(|it| it.together);
            let together = match only_passes_on(object.kind) {
                true => (arriving.take(if object.kind == Kind::Any {
                    usize::MAX
                } else {
                    1
                }))
                .fold(0, u64::saturating_add),
                false => curve.burst(),
            };
            let ports = object.ports.of(plan.ports).iter();
            let width = match object.kind {
                Kind::Filter => widths[id],
                Kind::Any => ports.map(|port| port.take.len()).max().unwrap_or(0),
                _ => object.gives.len(),
            };
            self.feed(object.edges, (&curve, together), width, &mut widths);
        }
    }

    fn feed(&mut self, source: Run, flow: (&Curve, u64), width: usize, widths: &mut [usize]) {
        let (edges, objects) = (source.of(self.plan.edges), self.plan.objects);
        let latency = |edge: &Edge| objects[usize::from(edge.to)].latency;
        let turn = |edge: &Edge| {
            let rank = if edge.phase >= Phase::ON {
                u16::MAX
            } else {
                edge.to
            };
            (objects[usize::from(edge.to)].deadline, rank)
        };
        // Of the receivers that are released together, only the last can have the packet to clear.
        let mut last = BTreeMap::new();
        for edge in edges {
            let latest = last.entry(latency(edge)).or_insert(turn(edge));
            *latest = turn(edge).max(*latest);
        }
        for edge in edges {
            let to = usize::from(edge.to);
            let port = &mut self.inflows[objects[to].ports.start as usize + usize::from(edge.port)];
            port.curve = std::mem::take(&mut port.curve).plus(flow.0);
            port.together = port.together.saturating_add(flow.1);
            port.sources.push(source);
            widths[to] = widths[to].max(width);
            if last[&latency(edge)] == turn(edge) {
                port.cleared = port.cleared.max(width);
            }
        }
    }

    /// The price of sending to these edges from a sender with this latency. Receivers with a
    /// larger one wait for an alarm, whose interrupts this adds.
    fn send(&mut self, edges: Run, latency: Duration, occurrences: &Curve, may_tie: bool) -> f64 {
        let (edges, queue) = (edges.of(self.plan.edges), &self.prices.queue);
        let may_tie = may_tie || edges.len() > 1;
        let latencies = (edges.iter()).map(|edge| self.plan.objects[usize::from(edge.to)].latency);
        let mut waits: Vec<_> = latencies.filter(|&theirs| theirs > latency).collect();
        waits.sort();
        let alarms = waits.chunk_by(|a, b| a == b);
        let alarms = alarms.map(|together| queue.alarm(together.len(), may_tie));
        self.add(occurrences, alarms.sum(), None);
        for edge in edges {
            self.may_tie[usize::from(edge.to)] |= may_tie;
        }
        let (delayed, released) = (waits.len() as f64, (edges.len() - waits.len()) as f64);
        delayed * queue.post_delayed() + released * queue.post(may_tie)
    }

    fn intake_deadline(&self) -> Duration {
        let deadlines = self.plan.objects.iter().map(|object| object.deadline);
        deadlines.min().unwrap_or(Duration::MAX)
    }

    fn input(&mut self, file: &File, compiled: &Compiled, index: usize) {
        let (input, notes, prices) = (
            &self.plan.inputs[index],
            &compiled.inputs[index],
            self.prices,
        );
        let event = &file.types[notes.event_type];
        // An input that nothing reads need not have a rate, and then it must not be posted.
        let Ok(occurrences) = &notes.occurrences else {
            return;
        };
        self.current = (Owner::Input(index), format!("input {}", event.name));
        let is_text = |(name, of): &&(String, FieldType)| {
            *of == FieldType::Text && notes.fields.contains(&fold(name))
        };
        let texts = event.fields.iter().filter(is_text).count() as f64;
        // An event that comes out of order corrects the marks of its rate's meter.
        let marks = match input.latency > Duration::ZERO {
            true => occurrences.burst().min(MOST_MARKS).next_power_of_two() as usize,
            false => 0,
        };
        let method = prices.costs[Unit::Intake]
            + prices.slots(marks)
            + prices.packet(input.width.into())
            + prices.slots(input.width.into())
            + texts * prices.intern()
            + self.send(input.edges, Duration::ZERO, occurrences, false);
        let (cost, due) = (prices.queue.dispatch() + method, self.intake_deadline());
        let deliveries = occurrences.clone().delayed_by_up_to(input.latency);
        self.add(&deliveries, prices.queue.raise(), None);
        self.add(&deliveries, cost, Some((due, cost)));
    }

    fn object(&mut self, steps: &Steps<'_>, occurrences: &Curve) {
        let (object, prices, costs) = (steps.object, self.prices, self.prices.costs);
        let first = self.demand.tasks.tasks.len();
        let inflows = object.ports.of(&self.inflows).to_vec();
        let arrivals: Vec<_> = inflows.iter().map(|it| it.curve.clone()).collect();
        let together: Vec<_> = inflows.iter().map(|it| it.together).collect();
        let method = match object.kind {
            Kind::Filter | Kind::Any | Kind::Output { once: false, .. } => costs[Unit::Method],
            _ => costs[Unit::Method] + costs[Unit::Clause],
        };
        let mut work = Work {
            steps,
            arrivals: &arrivals,
            together: &together,
            is_one_stream: inflows.windows(2).all(|it| it[0].sources == it[1].sources),
            occurrences,
            each: (inflows.iter().map(|it| method + prices.slots(it.cleared))).collect(),
            later: vec![0.0; inflows.len()],
            streams: Vec::new(),
            backlog: 0.0,
            at_once: 0.0,
            timers: None,
            ends_positions: false,
        };
        let may_tie = self.may_tie[steps.id] || !only_passes_on(object.kind);
        let sending = self.send(object.edges, object.latency, occurrences, may_tie);
        work.add_clause(match object.edges.is_empty() {
            true => 0.0,
            false => costs[Unit::Emit] + prices.packet(object.gives.len()) + sending,
        });
        if work.ends_positions {
            (work.each.iter_mut()).for_each(|each| *each += prices.queue.post(true));
            (work.later.iter_mut()).for_each(|later| *later += prices.queue.dispatch() + method);
        }
        // A timer's method may set the next.
        let timer = (work.timers.as_ref()).map_or(0.0, |_| method + prices.queue.post_delayed());
        let longest = work.each.iter().copied().fold(timer, f64::max) + work.at_once;
        let due = Some((object.deadline, prices.queue.dispatch() + longest));
        let each = work.each.iter().zip(&work.later);
        let each: Vec<_> = each
            .map(|(now, later)| prices.queue.dispatch() + now + later)
            .collect();
        let lead = self.prepay(steps, occurrences, &each);
        for (inflow, cost) in inflows.iter().zip(each) {
            let (wait, paid) = inflow.prepaid.unwrap_or_default();
            // Some of it keeps the object's deadline, so that the object has a response.
            let paid = paid.min(cost - 1.0).max(0.0);
            self.add(
                &inflow.curve.clone().delayed_by_up_to(lead),
                cost - paid,
                due,
            );
            self.add(&inflow.curve, paid, Some((object.deadline + wait, 0.0)));
        }
        if let Some(timers) = &work.timers {
            self.add(timers, prices.queue.alarm(1, true), None);
            self.add(timers, prices.queue.dispatch() + timer, due);
        }
        for (curve, cost) in &work.streams {
            self.add(curve, *cost, due);
        }
        self.add(&Curve::every(Duration::MAX), work.backlog, due);
        let tasks = &self.demand.tasks.tasks[first..];
        self.demand.objects.push(ObjectTiming {
            name: self.current.1.clone(),
            arrivals: (arrivals.iter()).fold(Curve::default(), Curve::plus),
            longest_method: longest.ceil() as u64,
            utilisation: tasks.iter().map(Task::utilisation).sum(),
        });
    }

    /// A filter or an ANY may work on an event a fixed time before a consumer with a larger latency
    /// does. An interval shorter than that holds only one of the two. In any interval the two
    /// together are as many as the events in one that much longer and in one that much shorter. So
    /// the producer's curve gets that lead, which this returns, and as much of the consumer's work
    /// as the producer's equals is due that much later.
    fn prepay(&mut self, steps: &Steps<'_>, occurrences: &Curve, costs: &[f64]) -> Duration {
        let (producer, plan) = (steps.object, self.plan);
        let later = producer.edges.of(plan.edges).iter().find_map(|edge| {
            let consumer = &plan.objects[usize::from(edge.to)];
            let wait = consumer
                .latency
                .as_micros()
                .checked_sub(producer.latency.as_micros())?;
            let wait = Duration::from_micros(wait);
            // Where the lead would add a burst, more is lost than gained.
            let gains = wait > Duration::ZERO
                && occurrences.within(wait + wait + consumer.deadline) == occurrences.burst();
            let port = consumer.ports.start as usize + usize::from(edge.port);
            (gains && usize::from(edge.to) > steps.id).then_some((port, wait))
        });
        let is_free = producer
            .ports
            .of(&self.inflows)
            .iter()
            .all(|it| it.prepaid.is_none());
        match (producer.kind, later) {
            (Kind::Filter | Kind::Any, Some((port, wait))) if is_free => {
                let least = costs.iter().copied().fold(f64::INFINITY, f64::min);
                self.inflows[port].prepaid = Some((wait, least));
                wait
            }
            _ => Duration::ZERO,
        }
    }

    /// A clause's method holds up only what is due after another of the detector's messages. A
    /// section would hold up the application's more urgent objects too.
    fn let_urgent_objects_preempt(&mut self) {
        let mut deadlines = self.prices.board.loads.iter().filter_map(|it| it.deadline);
        let tightest = self.intake_deadline();
        if deadlines.any(|deadline| deadline < tightest) {
            let masked = self.masked();
            let tasks = &mut self.demand.tasks.tasks;
            let lax = tasks.iter().filter(|task| task.deadline > nanos(tightest));
            let blocking = lax.map(|task| task.section).max().unwrap_or(0);
            for task in tasks.iter_mut().filter(|task| !task.interrupt) {
                (task.blocking, task.section) = (blocking, masked);
            }
        }
    }

    /// The longest that the kernel keeps everything else out for one message.
    fn masked(&self) -> u64 {
        self.nanos_of(
            self.prices
                .queue
                .dispatch()
                .max(self.prices.queue.post_delayed()),
        )
    }

    fn load(&mut self, load: &Load) {
        let prices = self.prices;
        let instructions = |time| nanos(time) as f64 / prices.board.nanos_per_instruction();
        let curve = Curve::every(load.period).times(load.burst.into());
        let curve = curve.delayed_by_up_to(load.jitter);
        let Some(deadline) = load.deadline else {
            return self.add(&curve, instructions(load.cost), None);
        };
        // Its messages may come from an interrupt or from a timer.
        let timer = prices.queue.alarm(1, true);
        self.add(&curve, prices.queue.raise().max(timer), None);
        let cost = instructions(load.cost) + prices.queue.dispatch() + prices.queue.post_delayed();
        let section =
            instructions(load.blocking) + prices.queue.dispatch().max(prices.queue.post_delayed());
        self.add(&curve, cost, Some((deadline, section)));
    }
}
