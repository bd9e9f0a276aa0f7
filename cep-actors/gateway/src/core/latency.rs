//! Adds the latency of the links to that of the inputs, while the graph runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cedro::{Duration, Instant, Program};
use cedro_lang::fold;
use cedro_lang::split::{Rank, ends};

use super::linked::Linked;
use super::recover::restore;
use super::{Core, Held};
use crate::catalogue::Catalogue;
use crate::schema::Schema;
use crate::store::Fault;

/// The schema of queries whose inputs have these latencies in place of the declared ones.
pub(super) fn delayed(
    catalogue: Catalogue,
    declared: &Program,
    latencies: &BTreeMap<String, Duration>,
) -> Arc<Schema> {
    let mut schema = Schema::new(catalogue, declared.with_latencies(latencies));
    let pairs = schema.program.queries().iter().zip(declared.queries());
    let added = pairs.map(|(whole, own)| {
        (whole.latency().as_micros()).saturating_sub(own.latency().as_micros())
    });
    schema.link_latencies = added.map(Duration::from_micros).collect();
    Arc::new(schema)
}

impl Core {
    fn wanted_latencies(&self, declared: &Program) -> BTreeMap<String, Duration> {
        let (sources, present) = (&self.linked.sources, &self.linked.kept.latencies);
        let inputs = declared.inputs().iter().filter(|input| input.is_read());
        let changed = inputs.filter_map(|input| {
            let name = fold(input.name());
            // A part's own latency allows for its host's work, for which the events' clock waits.
            let is_awaited =
                input.is_part() && !self.follows_wall() && !sources.is_from_node(&name);
            let own = if is_awaited {
                Duration::ZERO
            } else {
                input.latency()
            };
            let mut latency = sources.latency(&name, own, self.follows_wall());
            // The path to a source that is away is unknown, and will likely be what it was.
            if self.linked.is_blind() || (self.follows_wall() && !sources.are_all_present(&name)) {
                latency = latency.max(present.get(&name).copied().unwrap_or_default());
            }
            (latency != input.latency()).then_some((name, latency))
        });
        changed.collect()
    }

    fn wanted_timers(&self, declared: &Program) -> BTreeSet<String> {
        let Linked { sources, kept, .. } = &self.linked;
        let is_unknown = |name: &str| self.linked.is_blind() || !sources.are_all_present(name);
        let stays = |name: &str| kept.timers.contains(name) && is_unknown(name);
        let inputs = declared.inputs().iter().filter(|input| input.is_read());
        let names = inputs.map(|input| fold(input.name()));
        names
            .filter(|name| sources.is_timer(name) || stays(name))
            .collect()
    }

    /// Goes on under the latencies that the sources now have. No window is lost and no time decided.
    pub(super) fn follow_latencies(&mut self) -> Result<(), Fault> {
        let declared = self.linked.declared.clone();
        if self.wanted_latencies(&declared) == self.linked.kept.latencies
            && self.wanted_timers(&declared) == self.linked.kept.timers
        {
            return Ok(());
        }
        // Under a shorter latency these would no longer be in time.
        self.post_due(self.graph.now(), usize::MAX);
        self.commit()?;
        let schema = self.delay(self.schema.catalogue.clone(), declared);
        self.graph = restore(&schema.program, &self.graph.save())?;
        self.held = Held::new(self.held.save(), self.linked.kept.timers_of(&schema));
        self.schema = schema;
        self.checkpoint()?;
        self.commit()?;
        self.publish_queries();
        Ok(())
    }

    /// The schema under which `declared` goes on from here. The next commit must have a checkpoint.
    pub(super) fn delay(&mut self, catalogue: Catalogue, declared: Program) -> Arc<Schema> {
        let (latencies, timers) = (
            self.wanted_latencies(&declared),
            self.wanted_timers(&declared),
        );
        let (kept, running) = (&mut self.linked.kept, &self.schema.program);
        // A longer latency must not open again what the shorter one has decided.
        for name in latencies.keys().chain(kept.latencies.keys()) {
            let of = |program: &Program| Some(program.inputs()[program.input(name)?].latency());
            let before = of(running).or(of(&declared)).unwrap_or_default();
            if Some(before) < latencies.get(name).copied().or(of(&declared)) {
                let floor = kept.floors.entry(name.clone()).or_insert(Instant::MIN);
                *floor = (self.graph.now() - before).max(*floor);
            }
        }
        let schema = delayed(catalogue, &declared, &latencies);
        self.linked.is_unsaved |= kept.latencies != latencies || kept.timers != timers;
        kept.timers = timers;
        (kept.latencies, self.linked.declared) = (latencies, declared);
        schema
    }

    /// Works out what the links' timing needs to know of the running queries.
    pub(super) fn follow_queries(&mut self) {
        let (follows_wall, lateness) = (self.follows_wall(), self.lateness());
        let (linked, program) = (&mut self.linked, &self.schema.program);
        let routes = self.schema.routes.iter();
        let read = routes.map(|route| fold(program.inputs()[route.input].name()));
        let floor = |name| (linked.kept.floors.get(&name).copied()).unwrap_or(Instant::MIN);
        linked.floors = read.map(floor).collect();
        linked.reliances = (program.queries().iter().map(|_| Default::default())).collect();

        let pulse = &mut linked.pulse;
        pulse.follows_events = !follows_wall;
        pulse.reads = types_read(program).collect();
        pulse.makes.clear();
        pulse.timers.clear();
        for (query, end) in program.queries().iter().zip(ends(program.checked())) {
            (pulse.timers).extend((end == Rank::Timer).then(|| fold(query.event_type())));
            let delay = match follows_wall {
                true => query.latency() + lateness + query.deadline(),
                false => query.latency(),
            };
            let longest = pulse.makes.entry(fold(query.event_type())).or_default();
            *longest = delay.max(*longest);
        }
        linked.kept.doubts.keep(&pulse.reads);
        (linked.kept.floors).retain(|name, _| pulse.reads.contains(name));
        linked.is_stale = true;
    }
}

/// Matches of other queries among them, which need not be inputs.
fn types_read(program: &Program) -> impl Iterator<Item = String> {
    let file = program.checked();
    let mut clauses: Vec<_> = file.queries.iter().map(|query| &query.clause).collect();
    std::iter::from_fn(move || {
        loop {
            let clause = clauses.pop()?;
            clauses.extend(&clause.operands);
            if let cedro_lang::checked::ClauseKind::Event(read) = clause.kind {
                return Some(fold(&file.types[read].name));
            }
        }
    })
}
