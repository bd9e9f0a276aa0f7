//! What each clause's occurrences are like, and which sites they depend on.

use std::collections::BTreeSet;

use cedro_kernel::Duration;

use super::Sites;
use super::reads::events;
use crate::checked::{Clause, ClauseKind, File, Policy};
use crate::plan::clause_lasts;

/// Where a position lies among those of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    /// With the timers, before every input.
    Timer,
    /// At an input.
    Input,
    /// Sometimes one and sometimes the other.
    Either,
}

impl Rank {
    fn or(self, other: Self) -> Self {
        if self == other { self } else { Self::Either }
    }
}

/// What the times of a clause's occurrences leave unsaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Of the start.
    pub start: Rank,
    /// Of the end.
    pub end: Rank,
    /// The longest that one lasts, or `None` if it starts where it ends.
    pub lasts: Option<Duration>,
}

impl Extent {
    fn instant(rank: Rank) -> Self {
        Self {
            start: rank,
            end: rank,
            lasts: None,
        }
    }
}

pub(super) type SiteSet<'a> = BTreeSet<&'a str>;

#[derive(Clone)]
pub(super) struct Facts<'a> {
    /// Those of the inputs below it, through other queries too.
    pub sites: SiteSet<'a>,
    pub extent: Extent,
    /// Whether one input ends one occurrence at most.
    pub is_single: bool,
    /// Whether all that ends at one input has that input's key.
    pub reads_only_inputs: bool,
    /// The largest `LATENCY` below it.
    pub latency: Duration,
    pub operands: Vec<Facts<'a>>,
}

/// The facts of a whole file.
pub(super) struct Survey<'a> {
    file: &'a File,
    sites: &'a Sites,
    /// For each type, its queries.
    pub producers: Vec<Vec<usize>>,
    /// Producers before their readers, but for those in a cycle or behind one, which come last.
    pub order: Vec<usize>,
    /// How many of `order` are before those.
    pub acyclic: usize,
    /// Every site that anything comes from.
    pub everywhere: SiteSet<'a>,
    queries: Vec<Option<Facts<'a>>>,
}

impl<'a> Survey<'a> {
    pub fn new(file: &'a File, sites: &'a Sites) -> Self {
        let mut producers = vec![Vec::new(); file.types.len()];
        for (index, query) in file.queries.iter().enumerate() {
            producers[query.produces].push(index);
        }
        let (order, acyclic) = order(file, &producers);
        let named = file.types.iter().flat_map(|event| sites.of(&event.name));
        let mut survey = Self {
            file,
            sites,
            producers,
            order: order.clone(),
            acyclic,
            everywhere: named.chain([Sites::HERE]).collect(),
            queries: vec![None; file.queries.len()],
        };
        for index in order {
            let query = &file.queries[index];
            survey.queries[index] = Some(survey.clause(&query.clause, query.policy));
        }
        survey
    }

    /// Of a query's clause.
    pub fn of(&self, query: usize, path: &[usize]) -> &Facts<'a> {
        let root = self.queries[query].as_ref().expect("`new` surveys all");
        path.iter().fold(root, |facts, &at| &facts.operands[at])
    }

    /// Where events of a type come from that are no matches.
    pub fn sources(&self, event_type: usize) -> SiteSet<'a> {
        let mut sources: SiteSet = self.sites.of(&self.file.types[event_type].name).collect();
        if sources.is_empty() && self.producers[event_type].is_empty() {
            sources.insert(Sites::HERE);
        }
        sources
    }

    /// Whether one input ends one match at most.
    pub fn has_single_matches(&self, index: usize) -> bool {
        let (query, facts) = (&self.file.queries[index], self.of(index, &[]));
        let has_one_key = query.partition.is_empty() || facts.reads_only_inputs;
        facts.is_single || (query.policy == Policy::Once && has_one_key)
    }

    fn event(&self, event_type: usize) -> Facts<'a> {
        let (mut sites, producers) = (self.sources(event_type), &self.producers[event_type]);
        let mut rank = (!sites.is_empty()).then_some(Rank::Input);
        let mut latency = self.file.types[event_type].latency;
        let mut is_single = producers.len() <= 1;
        for &producer in producers {
            let Some(facts) = &self.queries[producer] else {
                (sites, rank, is_single) = (self.everywhere.clone(), Some(Rank::Either), false);
                continue;
            };
            sites.extend(&facts.sites);
            rank = Some(facts.extent.end.or(rank.unwrap_or(facts.extent.end)));
            latency = latency.max(facts.latency);
            is_single &= self.has_single_matches(producer);
        }
        Facts {
            sites,
            extent: Extent::instant(rank.unwrap_or(Rank::Input)),
            is_single,
            reads_only_inputs: producers.is_empty(),
            latency,
            operands: Vec::new(),
        }
    }

    fn clause(&self, clause: &Clause, policy: Policy) -> Facts<'a> {
        if let ClauseKind::Event(event_type) = clause.kind {
            return self.event(event_type);
        }
        let operands = clause.operands.iter();
        let operands: Vec<_> = operands.map(|it| self.clause(it, policy)).collect();
        let extents: Vec<_> = operands.iter().map(|operand| operand.extent).collect();
        let is_single = match clause.kind {
            ClauseKind::Any => {
                let kinds: BTreeSet<_> = events(clause).into_iter().map(|it| it.0).collect();
                let is_plain = |it: &Facts| it.operands.is_empty() && it.reads_only_inputs;
                kinds.len() == operands.len() && operands.iter().all(is_plain)
            }
            ClauseKind::Sequence(_) => {
                policy == Policy::Latest && operands.last().is_some_and(|last| last.is_single)
            }
            ClauseKind::CancelWhen
            | ClauseKind::While
            | ClauseKind::Lookup
            | ClauseKind::Changed
            | ClauseKind::Throttle(_)
            | ClauseKind::Top(_)
            | ClauseKind::Sliding(..)
            | ClauseKind::SlidingCount(_) => operands[0].is_single,
            _ => false,
        };
        Facts {
            sites: operands.iter().flat_map(|it| &it.sites).copied().collect(),
            extent: extent(clause.kind, &extents),
            is_single,
            reads_only_inputs: operands.iter().all(|it| it.reads_only_inputs),
            latency: (operands.iter().map(|it| it.latency).max()).unwrap_or_default(),
            operands,
        }
    }
}

/// Where the matches of each query end.
pub fn ends(file: &File) -> Vec<Rank> {
    let sites = Sites::default();
    let survey = Survey::new(file, &sites);
    let end = |query| survey.of(query, &[]).extent.end;
    (0..file.queries.len()).map(end).collect()
}

fn extent(kind: ClauseKind, operands: &[Extent]) -> Extent {
    let (Some(first), Some(last)) = (operands.first(), operands.last()) else {
        return Extent::instant(Rank::Timer);
    };
    let (start, end) = match kind {
        ClauseKind::Event(_) | ClauseKind::Clock(_) | ClauseKind::Worker(_) => {
            (Rank::Either, Rank::Either)
        }
        ClauseKind::Any | ClauseKind::AtLeast(..) => (operands.iter())
            .fold((first.start, first.end), |(start, end), operand| {
                (start.or(operand.start), end.or(operand.end))
            }),
        ClauseKind::Sequence(_) => (first.start, last.end),
        ClauseKind::Context(_) if operands.len() == 3 => (first.start, last.end.or(Rank::Timer)),
        ClauseKind::Unless(_) | ClauseKind::Holds(_) | ClauseKind::Context(_) => {
            (first.start, Rank::Timer)
        }
        ClauseKind::Tumbling(_) | ClauseKind::Session(_) => (Rank::Timer, Rank::Timer),
        ClauseKind::Sliding(..) | ClauseKind::SlidingCount(_) | ClauseKind::Snapshot => {
            (first.end, first.end)
        }
        ClauseKind::CancelWhen
        | ClauseKind::While
        | ClauseKind::Lookup
        | ClauseKind::Changed
        | ClauseKind::Throttle(_)
        | ClauseKind::Top(_) => (first.start, first.end),
    };
    let lasts = clause_lasts(kind, operands.iter().map(|operand| operand.lasts));
    Extent { start, end, lasts }
}

fn order(file: &File, producers: &[Vec<usize>]) -> (Vec<usize>, usize) {
    let mut readers = vec![Vec::new(); file.types.len()];
    let mut waiting_for = vec![0; file.queries.len()];
    for (index, query) in file.queries.iter().enumerate() {
        for (event_type, _) in events(&query.clause) {
            readers[event_type].push(index);
            waiting_for[index] += producers[event_type].len();
        }
    }
    let all = 0..file.queries.len();
    let mut order: Vec<_> = all.clone().filter(|&it| waiting_for[it] == 0).collect();
    let mut done = 0;
    while let Some(&producer) = order.get(done) {
        for &reader in &readers[file.queries[producer].produces] {
            waiting_for[reader] -= 1;
            if waiting_for[reader] == 0 {
                order.push(reader);
            }
        }
        done += 1;
    }
    order.extend(all.filter(|&it| waiting_for[it] > 0));
    (order, done)
}
