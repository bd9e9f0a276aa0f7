//! The workloads: their queries, and the hand-written code that gives the same matches.

use crate::by_hand::{Absence, Filters, Sequence, Sliding, Viewers};
use crate::by_query;
use crate::engine::Engine;
use crate::stream::Stream;

pub const CEDRO: &str = "Cedro";
pub const TWO_THREADS: &str = "Cedro, two threads";
pub const HALVES: &str = "Cedro, two separate halves";
pub const BY_HAND: &str = "hand-written Rust";

/// Windows are in seconds.
#[derive(Clone, Copy)]
enum Job {
    Sequence(i64),
    Absence(i64),
    SequenceWhere(i64),
    AbsenceWhere(i64),
    Sliding(i64),
    Viewers,
    Filters(i64),
}

#[derive(Clone, Copy)]
pub struct Workload {
    pub name: &'static str,
    job: Job,
    /// How many times the usual number of events it takes.
    pub length: usize,
}

/// What every engine runs, if it can.
pub const COMPARED: [Workload; 8] = [
    Workload::new("sequence", Job::Sequence(60), 1),
    Workload::new("absence", Job::Absence(10), 1),
    Workload::new("sequence-where", Job::SequenceWhere(60), 1),
    Workload::new("absence-where", Job::AbsenceWhere(10), 1),
    Workload::new("sliding", Job::Sliding(60), 1),
    Workload::new("viewers", Job::Viewers, 1),
    Workload::new("filters-10", Job::Filters(10), 1),
    Workload::new("filters-1000", Job::Filters(1000), 1),
];

/// The first two again, with ten times the events or the window.
pub const SCALED: [Workload; 4] = [
    Workload::new("sequence-long", Job::Sequence(60), 10),
    Workload::new("absence-long", Job::Absence(10), 10),
    Workload::new("sequence-wide", Job::Sequence(600), 1),
    Workload::new("absence-wide", Job::Absence(100), 1),
];

impl Workload {
    const fn new(name: &'static str, job: Job, length: usize) -> Self {
        Self { name, job, length }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        COMPARED.into_iter().chain(SCALED)
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let found = Self::all().find(|workload| workload.name == name);
        found.ok_or_else(|| format!("there is no workload `{name}`"))
    }

    /// The sequence and the absence, which also run on two threads and from files.
    pub fn is_main(self) -> bool {
        matches!(self.name, "sequence" | "absence")
    }

    pub fn is_compared(self) -> bool {
        COMPARED.iter().any(|other| other.name == self.name)
    }

    /// Whether it keeps nothing, so that a short stream shows its cost as well as a long one.
    pub fn is_stateless(self) -> bool {
        matches!(self.job, Job::Filters(_))
    }

    pub fn stream(self) -> Stream {
        match self.job {
            Job::Viewers => Stream::Zaps,
            _ => Stream::Keyed,
        }
    }

    pub fn queries(self) -> String {
        match self.job {
            Job::Sequence(window) => {
                format!("EVENT Q WHEN SEQUENCE(A, B, C, {window} s) PARTITION BY key")
            }
            Job::Absence(window) => {
                format!("EVENT Q WHEN UNLESS(A(value > 50), B, {window} s) PARTITION BY key")
            }
            Job::SequenceWhere(window) => format!(
                "EVENT Q WHEN SEQUENCE(A AS a, B AS b, C AS c, {window} s)
                 WHERE a.key = b.key AND a.key = c.key OUTPUT a.key"
            ),
            Job::AbsenceWhere(window) => format!(
                "EVENT Q WHEN UNLESS(A(value > 50) AS a, B AS b, {window} s)
                 WHERE a.key = b.key OUTPUT a.key"
            ),
            Job::Sliding(window) => format!(
                "EVENT Q WHEN SLIDING(A AS a, {window} s) WHERE avg(a.value) > 60 PARTITION BY key"
            ),
            Job::Viewers => include_str!("../../../examples/tv-viewers/queries.cedr").into(),
            Job::Filters(count) => (0..count)
                .map(|n| format!("EVENT Q{n} WHEN A(key = {n} AND value > 50) AS a OUTPUT a.key\n"))
                .collect(),
        }
    }

    /// `engine` is [`CEDRO`], [`TWO_THREADS`] or [`BY_HAND`].
    pub fn start(self, engine: &str) -> Box<dyn Engine> {
        match (engine, self.job) {
            (CEDRO, _) => by_query::start(&self.queries(), 1),
            (TWO_THREADS, _) => by_query::start(&self.queries(), 2),
            (_, Job::Sequence(w) | Job::SequenceWhere(w)) => Box::new(Sequence::new(w)),
            (_, Job::Absence(w) | Job::AbsenceWhere(w)) => Box::new(Absence::new(w)),
            (_, Job::Sliding(w)) => Box::new(Sliding::new(w)),
            (_, Job::Viewers) => Box::new(Viewers::default()),
            (_, Job::Filters(count)) => Box::new(Filters::new(count)),
        }
    }

    /// How many matches the first `events` of its stream give, with the windows closed.
    pub fn expected(self, size: usize, events: usize) -> u64 {
        let (stream, mut engine) = (self.stream(), self.start(BY_HAND));
        let batches = stream.batches(stream.events(size).take(events), 4096);
        batches.for_each(|batch| engine.feed(&batch));
        engine.finish().matches
    }
}
