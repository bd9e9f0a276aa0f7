//! Turns a checked file into a plan, in stages:
//!
//! 1. `share` makes one node of each distinct sub-expression.
//! 2. `timing` orders the nodes and gives each a latency and a deadline.
//! 3. `bounds` works out from the declared rates how much each can have to hold.
//! 4. `lower` lays out slots and compiles the terms, with `code` and `index`.
//! 5. `assemble` writes the tables, and `describe` what people are shown of them.

mod assemble;
mod bounds;
mod code;
mod curve;
mod describe;
mod frame;
mod identity;
mod index;
mod lone;
mod lower;
mod memory;
mod meter;
mod needs;
mod operands;
mod queue;
mod share;
mod slots;
mod timing;

use cedro_clauses::plan::{Offset, OwnedPlan};
use cedro_kernel::Duration;

pub use bounds::Unbounded;
pub use curve::Curve;
pub use describe::symbol;
pub use lone::lone_expression;
pub use memory::{DEFAULT_TEXT_BYTES, Memory, ObjectMemory, Room};
pub use meter::Meter;
pub use needs::Needs;
pub(crate) use {identity::digest, queue::only_passes_on, timing::clause_lasts};

use crate::checked::File;
use crate::{Diagnostic, Span};

/// The deadline of a query that states none.
pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(1);

/// What a plan is made for.
#[derive(Clone, Debug)]
pub struct Settings {
    /// How many rows each object may hold.
    pub capacity: Capacity,
    /// The time zone of `hour` and its relatives. Empty for UTC.
    pub zone: Vec<Offset>,
    /// Whether each query keeps state of its own, even for a sub-expression that another has too.
    pub independent: bool,
}

impl Settings {
    /// With this capacity, in UTC, sharing all that can be shared.
    pub fn new(capacity: Capacity) -> Self {
        Self {
            capacity,
            zone: Vec::new(),
            independent: false,
        }
    }
}

/// How many rows each object may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capacity {
    /// This many, allocated as they are needed.
    UpTo(u32),
    /// As many as the declared rates allow. An object without a bound is an error.
    Declared,
}

/// A plan, with the names and the reasoning that it leaves out.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// What runs.
    pub plan: OwnedPlan,
    /// For each of the plan's inputs.
    pub inputs: Vec<InputNotes>,
    /// For each of the plan's objects.
    pub objects: Vec<ObjectNotes>,
}

/// About one input of a plan.
#[derive(Clone, Debug)]
pub struct InputNotes {
    /// An index into [`File::types`].
    pub event_type: usize,
    /// The field in each slot, in lower case.
    pub fields: Vec<String>,
    /// How many events of it can come from outside, at its declared rate.
    pub occurrences: Result<Curve, Unbounded>,
}

/// About one object of a plan.
#[derive(Clone, Debug)]
pub struct ObjectNotes {
    /// The clause's keyword, with its count or its policy.
    pub title: String,
    /// Its terms, as text.
    pub terms: Vec<String>,
    /// For each operand, where the terms that its port judges first stand in the text.
    pub term_spans: Vec<Vec<Span>>,
    /// Its other expressions, such as the value that a CHANGED watches, as text.
    pub values: Vec<String>,
    /// Its partition fields, then those of its table.
    pub partition: Vec<String>,
    /// The window that the query gives it.
    pub window: Option<Duration>,
    /// Where it first stands in the text.
    pub span: Span,
    /// The queries that hold it, by index.
    pub queries: Vec<usize>,
    /// The same in every plan in which it detects the same and keeps the same slots.
    pub identity: u128,
    /// Of a worker, the field in each slot of its occurrences.
    pub slots: Vec<String>,
    /// For each operand, a name for each slot of its occurrences.
    pub arrivals: Vec<Vec<u128>>,
    /// The most rows that it can have to hold at the declared rates.
    pub rows: Result<u64, Unbounded>,
    /// How many occurrences it can have at the declared rates.
    pub occurrences: Result<Curve, Unbounded>,
}

/// Makes the plan of a checked file.
pub fn plan(file: &File, settings: &Settings) -> Result<Compiled, Vec<Diagnostic>> {
    let nodes = share::share(file, settings.independent);
    let timing = timing::Timing::of(file, &nodes);
    assemble::assemble(file, &nodes, &timing, settings)
}
