//! The most that an object can have to do, in any interval and in one method.
//!
//! Each function follows the file of the same name in the clauses' crate. What happens once to a
//! row is charged once for that row, and not at each arrival that might make it happen.

use cedro_clauses::plan::Kind;

use super::Unit;
use super::steps::Steps;
use crate::plan::{Curve, only_passes_on};

/// An object's work, in instructions.
pub(super) struct Work<'a> {
    pub steps: &'a Steps<'a>,
    /// For each port.
    pub arrivals: &'a [Curve],
    /// For each port, the most occurrences that end at one position.
    pub together: &'a [u64],
    /// Whether every port is sent the same occurrences.
    pub is_one_stream: bool,
    pub occurrences: &'a Curve,
    /// For each port, what the method of an arrival does for that arrival.
    pub each: Vec<f64>,
    /// For each port, what an arrival leaves for later methods to do.
    pub later: Vec<f64>,
    /// Work that comes at a rate of its own.
    pub streams: Vec<(Curve, f64)>,
    /// What earlier arrivals can have left to do.
    pub backlog: f64,
    /// The most of `later`, `streams` and `backlog` that can fall to one method.
    pub at_once: f64,
    /// Its timers, at the times when they are due.
    pub timers: Option<Curve>,
    /// Whether an arrival can be followed by a message at the end of its position.
    pub ends_positions: bool,
}

impl Work<'_> {
    /// Adds the work of the object's clause. `emit` is the price of one of its occurrences.
    pub fn add_clause(&mut self, emit: f64) {
        let (steps, kind) = (self.steps, self.steps.object.kind);
        let (prices, find) = (steps.prices, steps.find());
        for (each, port) in self.each.iter_mut().zip(steps.ports) {
            *each += match kind {
                Kind::Filter => 0.0,
                Kind::Any => prices.packet(port.take.len()),
                _ => prices.slots(port.take.len()) + steps.key_hash,
            };
        }
        match kind {
            Kind::Any | Kind::Worker { .. } => {}
            Kind::Filter => self.each[0] += steps.terms(0),
            Kind::Output { once, .. } => self.output(once),
            Kind::Sequence => self.sequence(),
            Kind::AtLeast { needed } => self.at_least(needed.into()),
            Kind::Combinations {
                needed,
                ordered,
                latest,
            } => self.combinations(needed.into(), ordered, latest),
            Kind::Unless => self.unless(),
            Kind::CancelWhen => {
                self.each[0] += steps.is_cancelled(1, self.capacity());
                self.each[1] += steps.own_hash(1) + find + 2.0 * steps.bind(1) + steps.insert;
                self.leaves_a_row(1, steps.remove);
            }
            Kind::While { .. } => {
                self.each[0] += find + steps.frame() + prices.slots(steps.object.keys.into());
                self.each[0] += steps.bind(0) + steps.bind(1);
                self.switches();
            }
            Kind::Sliding { length, .. } => self.sliding(length > 0),
            Kind::Tumbling | Kind::Session => self.batch(),
            Kind::Changed => {
                self.each[0] += steps.values(0, |value| prices.compare(value, value));
                self.each[0] += find + steps.insert + prices.slots(3);
            }
            Kind::Holds => {
                self.each[0] += steps.values(0, |_| 0.0) + 2.0 * find + steps.keep(0);
                self.each[0] += steps.visit;
                self.has_timers(self.arrivals[0].clone());
                self.for_each_occurrence(steps.visit + prices.costs[Unit::Insert]);
            }
            Kind::Throttle => {
                self.each.iter_mut().for_each(|each| *each += find);
                self.each[0] += steps.insert;
                self.leaves_a_row(0, steps.remove);
            }
            Kind::Clock => {
                self.timers = Some(self.occurrences.clone());
                self.for_each_occurrence(steps.values(0, |_| 0.0) / self.burst() + steps.visit);
            }
            Kind::Context => self.context(),
            Kind::Snapshot => self.snapshot(),
            Kind::Top { count } => self.top(count.into()),
        }
        match kind {
            Kind::Any => self.each.iter_mut().for_each(|each| *each += emit),
            _ if only_passes_on(kind) => self.each[0] += emit,
            _ => self.for_each_occurrence(emit),
        }
    }

    pub fn capacity(&self) -> f64 {
        self.steps.object.capacity.into()
    }

    fn burst(&self) -> f64 {
        self.occurrences.burst().max(1) as f64
    }

    /// Work for everything in a stream, of which one method may do a whole burst.
    pub fn stream(&mut self, curve: Curve, cost: f64) {
        self.at_once += curve.burst() as f64 * cost;
        self.streams.push((curve, cost));
    }

    fn for_each_occurrence(&mut self, cost: f64) {
        self.stream(self.occurrences.clone(), cost);
    }

    /// Work that is done at most once for an arrival, within a window of it.
    pub fn within_window(&mut self, port: usize, cost: f64) {
        let arrivals = self.arrivals[port].clone();
        self.stream(arrivals.delayed_by_up_to(self.steps.object.window), cost);
    }

    /// An arrival adds a row whose removal may come at any later time, with that of all others.
    pub fn leaves_a_row(&mut self, port: usize, removal: f64) {
        self.later[port] += removal;
        self.may_empty(removal);
    }

    /// Every row may be dropped in one method.
    pub fn may_empty(&mut self, removal: f64) {
        self.backlog += self.capacity() * removal;
        self.at_once += self.capacity() * removal;
    }

    /// Each timer pays for setting one. An interval that begins with the timer set has no more
    /// set than fall due, and any other has at most one for each row that it adds.
    fn has_timers(&mut self, timers: Curve) {
        self.at_once += self.steps.prices.queue.post_delayed();
        self.timers = Some(timers);
    }

    /// Each arrival adds to this many lists, which stay until their rows go.
    pub fn gathers(&mut self, port: usize, lists: f64) {
        let list = self.steps.list(port);
        self.each[port] += lists * list.gather;
        self.later[port] += lists * list.forget;
        // A distinct value of a list that only grows has two rows.
        self.may_empty(list.forget / 2.0);
    }

    fn output(&mut self, once: bool) {
        let (steps, prices) = (self.steps, self.steps.prices);
        self.each[0] += steps.values(0, |_| prices.slots(2));
        self.each[0] += prices.costs[Unit::Deliver] + prices.board.outlet_instructions;
        if once {
            self.each[0] += steps.find() + steps.insert;
            self.leaves_a_row(0, steps.remove);
        }
    }

    fn unless(&mut self) {
        let steps = self.steps;
        self.each[0] += steps.other_hash(1) + steps.keep(0);
        self.each[1] += steps.own_hash(1) + steps.pass;
        let mut timers = self.arrivals[0].clone();
        if steps.ports[1].terms.is_empty() && self.is_one_stream {
            // A heartbeat: each E has cancelled those before it, so a key has only one position's.
            self.each[1] += self.together[0] as f64 * (steps.visit + steps.remove);
            self.for_each_occurrence(steps.remove);
            // A timer is set again for the newest E, and any E after that comes after the timer.
            if steps.object.keys == 0 && timers.burst() > 2 {
                timers = Curve::every(steps.object.window).times(2);
            }
        } else if steps.ports[1].terms.is_empty() {
            self.within_window(0, steps.visit + steps.remove);
        } else {
            self.each[1] += self.capacity() * steps.judge(1);
            self.within_window(0, steps.remove);
        }
        self.has_timers(timers);
        // Its removal is counted above, whichever way a window ends.
        self.for_each_occurrence(steps.visit);
    }

    fn switches(&mut self) {
        let steps = self.steps;
        for each in &mut self.each[1..] {
            *each += steps.find() + steps.remove;
        }
        self.each[1] += steps.keep(1);
    }

    fn sliding(&mut self, by_count: bool) {
        let (steps, list) = (self.steps, self.steps.list(0));
        let finds = if by_count { 4.0 } else { 2.0 };
        self.each[0] += finds * steps.find() + 2.0 * steps.insert + steps.frame();
        self.each[0] += list.gather + list.merge + list.conclude;
        // An element is summed up with those after it once, and evicted once.
        let summing = steps.pass + steps.visit + list.merge + steps.frame();
        self.leaves_a_row(0, summing + steps.find() + list.forget + 2.0 * steps.remove);
    }

    fn batch(&mut self) {
        let (steps, costs) = (self.steps, self.steps.prices.costs);
        // When a list is due is a remainder of times.
        let (due, timers) = match steps.object.kind {
            Kind::Session => (steps.visit, self.arrivals[0].clone()),
            _ => (costs[Unit::Divide], Curve::every(steps.object.window)),
        };
        self.each[0] += steps.find() + steps.insert + costs[Unit::Remove] + due;
        self.gathers(0, 1.0);
        self.stream(timers.clone(), due);
        // The timer of a TUMBLING is counted by its windows, and one more can be set than fall due.
        self.backlog += steps.prices.queue.post_delayed();
        self.has_timers(timers);
        self.for_each_occurrence(due + steps.list(0).conclude + steps.frame() + steps.remove);
    }

    fn context(&mut self) {
        let (steps, open) = (self.steps, self.arrivals[0].clone());
        let contexts = (open.within_inclusive(steps.object.window) as f64).min(self.capacity());
        self.each[0] +=
            steps.values(0, |_| 0.0) + steps.other_hash(1) + steps.keep(0) + steps.visit;
        for port in 1..steps.ports.len() {
            self.each[port] += steps.own_hash(port) + steps.pass + contexts * steps.judge(port);
        }
        self.gathers(1, contexts);
        if steps.object.values.is_empty() {
            self.has_timers(open);
        } else {
            let (timers, key) = (self.occurrences.clone(), usize::from(steps.object.keys) + 1);
            let search = steps.pass + contexts * steps.visit + steps.prices.slots(key);
            self.each[0] += steps.prices.packet(key);
            self.streams.push((timers.clone(), search));
            self.at_once += search;
            self.each[0] += steps.prices.queue.post_delayed();
            self.timers = Some(timers);
        }
        let closing = steps.visit + steps.frame() + steps.list(1).conclude;
        self.for_each_occurrence(closing + steps.remove);
    }

    fn snapshot(&mut self) {
        let (steps, prices, list) = (self.steps, self.steps.prices, self.steps.list(1));
        let group = steps.values(1, |value| {
            prices.hash(value) + prices.slots(2) + 2.0 * prices.canonical(value)
        });
        let row = steps.judge(1) + group + steps.find() + list.gather + list.forget;
        self.each[0] += self.capacity() * row;
        self.switches();
        let totals = steps.ports[1].aggregates.len() as f64 * prices.costs[Unit::Term];
        let making = steps.keep(0) + steps.frame() + steps.visit;
        self.for_each_occurrence(making + totals + list.conclude + steps.remove);
    }

    fn top(&mut self, count: f64) {
        let (steps, prices) = (self.steps, self.steps.prices);
        let rows = count.min(self.together[0] as f64);
        let ranking = steps.pass + rows * (steps.visit + prices.costs[Unit::Compare]);
        self.each[0] += steps.values(0, |value| prices.spell(value));
        self.each[0] += 2.0 * ranking + steps.remove + steps.keep(0);
        let taking = ranking + steps.find() + steps.frame() + steps.remove;
        self.later[0] += taking;
        self.at_once += f64::from(steps.object.passing) * taking;
        self.ends_positions = true;
    }
}
