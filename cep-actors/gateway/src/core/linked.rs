//! Decides how far the graph may go, given the gateways and nodes that feed it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use cedro::{Duration, Instant, Program};
use cedro_lang::fold;
use serde::{Deserialize, Serialize};

use super::Core;
use crate::clock::{shift, span};
use crate::links::Links;
use crate::schema::Schema;
use crate::store::{Fault, Store};
use crate::timing::{Doubts, Horizon, Moment, Patience, Pulse, Reliance, Report, Sources, Survey};
use crate::{ClockKind, Config};

/// Its name among the cursors, which no connector can have.
const STORED_AS: &str = "\0timing";
const VERSION: u8 = 1;
/// How long after a start decisions wait for the links to come up.
const OPENING: Duration = Duration::from_secs(3);
/// A recording is in no hurry, so the events' clock waits this long unless `links.wait` is set.
const RECORDING_WAIT: Duration = Duration::from_secs(5);

/// What a restart needs. Names of types are folded.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Kept {
    has_sources: bool,
    /// Those under which the checkpoint's graph runs, where they are not as declared.
    pub latencies: BTreeMap<String, Duration>,
    /// For each input whose latency was raised, how far it had been decided by then.
    pub floors: BTreeMap<String, Instant>,
    /// The inputs that go before the others of their time, since the checkpoint.
    pub timers: BTreeSet<String>,
    pub doubts: Doubts,
}

impl Kept {
    /// For each route, whether it is among the `timers`.
    pub fn timers_of(&self, schema: &Schema) -> Vec<bool> {
        let layouts = schema.layouts().into_iter();
        layouts
            .map(|it| self.timers.contains(&it.event_type))
            .collect()
    }

    pub fn load(store: &Store) -> Result<Self, Fault> {
        let decoded = match store.cursor(STORED_AS)?.as_deref() {
            None => Some(Self::default()),
            Some([VERSION, json @ ..]) => serde_json::from_slice(json).ok(),
            Some(_) => None,
        };
        decoded.ok_or_else(|| Fault::Damaged("the timing of the links cannot be decoded".into()))
    }
}

pub(super) struct Linked {
    survey: Survey,
    pub sources: Sources,
    pub horizon: Horizon,
    pub kept: Kept,
    /// Whether `kept` differs from what the store has.
    pub is_unsaved: bool,
    /// The running queries without the links' latencies.
    pub declared: Program,
    /// For each query.
    pub reliances: Vec<OnceCell<Reliance>>,
    /// For each route.
    pub floors: Vec<Instant>,
    pub pulse: Pulse,
    /// The one that the other gateways have.
    pub told: Option<Pulse>,
    /// The latest time of an event that was accepted here and not over a link.
    pub newest: Instant,
    /// Whether the sources have been reported since the start.
    is_informed: bool,
    /// Whether what follows from the sources and the queries must be worked out again.
    pub is_stale: bool,
    /// How far decisions were allowed at the last turn.
    allowed: Instant,
}

impl Linked {
    pub fn new(
        (config, links): (&Config, Links),
        kept: Kept,
        declared: Program,
        (now, newest): (Instant, Instant),
    ) -> Self {
        let follows_wall = config.clock == ClockKind::Wall;
        let usual = match follows_wall {
            true => Duration::ZERO,
            false => RECORDING_WAIT,
        };
        let patience = Patience {
            away: config.links.wait.map_or(usual, |wait| span(wait.0)),
            opening: now + OPENING,
            backlog: span(config.limits.timeout.0),
        };
        Self {
            survey: Survey::new(links),
            sources: Sources::default(),
            horizon: Horizon::new(follows_wall, patience),
            kept,
            is_unsaved: false,
            declared,
            reliances: Vec::new(),
            floors: Vec::new(),
            pulse: Pulse::default(),
            told: None,
            newest,
            is_informed: false,
            is_stale: false,
            allowed: Instant::MIN,
        }
    }

    pub fn has_news(&self) -> bool {
        self.is_informed && self.is_stale
    }

    pub fn is_blind(&self) -> bool {
        !self.is_informed && self.kept.has_sources
    }

    /// Whether a match of a query that is decided now rests on silence that proves nothing.
    pub fn is_unconfirmed(&mut self, query: usize, start: Instant, end: Instant) -> bool {
        if self.kept.doubts.is_empty() {
            return false;
        }
        let of = || Reliance::of(self.declared.checked(), query);
        let reliance = self.reliances[query].get_or_init(of);
        let is_unconfirmed = self.kept.doubts.touch(reliance, start, end);
        if is_unconfirmed {
            self.add_unconfirmed(fold(self.declared.queries()[query].event_type()), end);
        }
        is_unconfirmed
    }

    pub fn add_unconfirmed(&mut self, name: String, time: Instant) {
        if self.pulse.reads.contains(&name) {
            self.kept.doubts.add_unconfirmed(name, time);
            self.is_unsaved = true;
        }
    }

    /// Writes its part of the commit that follows.
    pub fn prepare(&mut self, store: &Store) -> Result<(), Fault> {
        if !std::mem::take(&mut self.is_unsaved) {
            return Ok(());
        }
        let mut bytes = vec![VERSION];
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(&mut bytes, &self.kept);
        store.set_cursor(STORED_AS, &bytes)
    }

    /// Finds the types that are decided without one of their sources.
    fn find_lacking(&mut self) {
        let (sources, horizon) = (&self.sources, &self.horizon);
        let from_nodes = sources.lacked_from_nodes();
        let is_lacking = |name: &&String| {
            from_nodes.has(name)
                || sources.gateways.iter().any(|(id, source)| {
                    let is_missed = horizon.is_given_up(id) || source.pulse.lacks.has(name);
                    is_missed && source.may_send(name)
                })
        };
        self.kept.doubts.lacking = (self.pulse.reads.iter().filter(is_lacking).cloned()).collect();
        self.pulse.lacks = from_nodes;
    }
}

impl Core {
    /// How far the links let the graph decide.
    pub(super) fn limit(&self) -> Instant {
        // What is waited for could not come in if the events that wait left no room.
        if self.held.bytes() > self.config.limits.waiting_bytes {
            return Instant::MAX;
        }
        match self.linked.is_blind() {
            true => Instant::MIN,
            false => self.linked.horizon.limit(),
        }
    }

    pub(super) fn hear(&mut self, report: Report) {
        let linked = &mut self.linked;
        let nodes = &mut linked.sources.nodes;
        match report {
            Report::Started => linked.is_informed = true,
            Report::Node(name, types, latency) => {
                let node = nodes.entry(name).or_default();
                (node.types, node.latency) = (types, latency);
            }
            Report::NodeIs(name, presence) => match nodes.get_mut(&name) {
                Some(node) if node.presence != presence => node.presence = presence,
                _ => return,
            },
            Report::Flushed => {
                // It must be known who came or went meanwhile.
                self.survey();
                return self.linked.horizon.flushed();
            }
        }
        self.linked.is_stale = true;
    }

    fn survey(&mut self) {
        if let Some(gateways) = self.linked.survey.news() {
            (self.linked.sources.gateways, self.linked.is_stale) = (gateways, true);
            self.linked.horizon.is_jammed = self.linked.survey.has_silent_link();
            self.follow_gateways(self.clock.now());
        }
    }

    fn follow_gateways(&mut self, now: Instant) {
        let Linked {
            sources,
            horizon,
            pulse,
            ..
        } = &mut self.linked;
        sources.find_producers(pulse);
        let gateways = sources.gateways.iter();
        let read = gateways.filter(|(_, it)| pulse.reads.iter().any(|name| it.may_send(name)));
        horizon.set_sources(read.map(|(id, it)| (id, it.presence)), now);
        if pulse.follows_events {
            let furthest = shift(now, self.clock.offset()) + span(self.config.limits.ahead.0);
            let told = sources.gateways.values().filter_map(|it| it.pulse.newest);
            let told = told.filter(|&time| time <= furthest);
            self.progress.newest = told.fold(self.progress.newest, Instant::max);
        }
    }

    /// Takes up what has changed among the sources, before any event is judged by it.
    pub(super) fn follow_sources(&mut self) -> Result<(), Fault> {
        for origin in self.parked.iter().filter_map(|it| it.decoded.batch.origin) {
            self.linked.survey.hear(origin);
        }
        self.survey();
        if !self.linked.is_informed || !std::mem::take(&mut self.linked.is_stale) {
            return Ok(());
        }
        if self.follows_wall() {
            self.prolong_outages();
        }
        self.follow_gateways(self.clock.now());
        let linked = &mut self.linked;
        linked.find_lacking();
        let has_sources = !linked.sources.is_empty();
        if std::mem::replace(&mut linked.kept.has_sources, has_sources) != has_sources {
            linked.is_unsaved = true;
            self.pending.hurry(std::time::Duration::ZERO);
        }
        self.follow_latencies()
    }

    /// Sets the limit for this turn.
    pub(super) fn steer(&mut self) {
        if self.linked.is_blind() {
            return;
        }
        let (now, free) = (self.clock.now(), self.free_target());
        // On the wall clock, an old event that has just come must wait too.
        let (mark, allowed) = match self.follows_wall() {
            true => (free.min(self.progress.newest), self.graph.now()),
            false => (free.min(self.linked.sources.done()), self.linked.allowed),
        };
        let (begins, has_given_up) =
            (self.linked.horizon).steer(Moment { now, free, mark }, allowed);
        if begins {
            self.shared.timing.flush.notify_one();
        }
        if has_given_up {
            self.linked.find_lacking();
        }
        let target = self.target();
        if target > self.linked.allowed {
            self.linked.allowed = target;
            self.prolong_outages();
        }
    }

    /// An outage lasts as far as the clock has gone without the source.
    fn prolong_outages(&mut self) {
        let until = match self.follows_wall() {
            true => self.clock.now(),
            false => self.linked.allowed,
        };
        self.linked.is_unsaved |= self.linked.kept.doubts.last_until(until);
    }

    /// How far a change of the queries decides. On the wall clock that is up to the present, so
    /// that a new `EVERY` counts from there, and sources that are still awaited are passed over.
    pub(super) fn target_of_change(&mut self) -> Instant {
        if !self.follows_wall() {
            return self.target();
        }
        let linked = &mut self.linked;
        if linked.is_blind() || linked.horizon.awaited_until().is_some() {
            let read = linked.pulse.reads.iter().cloned();
            let missed = |name: &String| linked.is_blind() || !linked.sources.are_all_present(name);
            let missed: Vec<_> = read.filter(missed).collect();
            linked.kept.doubts.lacking.extend(missed);
            self.prolong_outages();
        }
        self.free_target()
    }

    /// Tells the other gateways what they need of the clock. All that is decided is committed.
    pub(super) fn tell_pulse(&mut self) {
        let target = self.target();
        let is_done = !self.has_work(target);
        let Linked {
            sources,
            pulse,
            told,
            newest,
            ..
        } = &mut self.linked;
        let mut others = sources.gateways.values().map(|it| &it.pulse);
        let is_followed = others.clone().any(|it| it.follows_events);
        // A producer must learn of every time that is waited for here.
        let own = match sources.has_producers() {
            true => self.progress.newest,
            false => *newest,
        };
        pulse.newest = (is_followed && own > Instant::MIN).then_some(own);
        if !pulse.follows_events || !others.any(|it| it.follows_events && pulse.feeds(it)) {
            pulse.done = None;
        } else if is_done {
            pulse.done = Some(target);
        }
        if told.as_ref() != Some(pulse) {
            self.shared.links.set_pulse(pulse.encode());
            *told = Some(pulse.clone());
        }
    }
}
