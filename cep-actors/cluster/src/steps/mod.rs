//! What a pool computes, in three steps that do no I/O.
//!
//! ```text
//! input stream ─ Dealer ─ batches ─ Partition (one of N) ─ reports ─ Merger ─ numbered matches
//! ```
//!
//! Each step is a function of the input stream alone, so one that is restored from an earlier state
//! says again what it said before. It may cut that into other batches or reports, but each tells
//! which stretch it covers, so the next step drops what it has had and notices what it has missed.
//!
//! A step may be saved at any time. The state holds what has not been taken out of the step, so it
//! may replace an earlier one once all that was taken out is safely stored.

mod arrival;
mod batch;
mod dealer;
pub(crate) mod holding;
mod merger;
mod partition;
mod wire;

use std::sync::Arc;

use cedro::Program;
use cedro::parts::Division;

pub use arrival::{Arrival, CLOCK_HEADER, Clock, TIMES_HEADER, parse_times, times_header};
pub(crate) use dealer::broken;
pub use dealer::{Counts, Dealer, Rejection, RejectionKind, Timing};
pub use merger::Merger;
pub use partition::{Partition, Reports};
pub use wire::StepError;

/// A program, divided into partitions.
#[derive(Clone)]
pub struct Plan {
    division: Arc<Division>,
    fingerprint: u32,
}

impl Plan {
    /// Divides `program` into at least one partition.
    pub fn new(program: &Program, partitions: usize) -> Self {
        let division = Arc::new(Division::new(program, partitions));
        let fingerprint = division.fingerprint();
        Self {
            division,
            fingerprint,
        }
    }

    /// How many partitions there are.
    pub fn partitions(&self) -> usize {
        self.division.parts()
    }

    /// Whether a query, by its index, is divided by key. If not, one partition runs all of it.
    pub fn divides(&self, query: usize) -> bool {
        self.division.divides(query)
    }

    /// Steps work together only if their plans have the same.
    pub fn fingerprint(&self) -> u32 {
        self.fingerprint
    }

    fn check(&self, fingerprint: u32) -> Result<(), StepError> {
        let fits = fingerprint == self.fingerprint;
        fits.then_some(()).ok_or(StepError::Foreign)
    }
}
