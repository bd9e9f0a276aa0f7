//! What Cedro and the hand-written code have in common.

use crate::stream::Batch;

pub trait Engine {
    fn feed(&mut self, batch: &Batch);

    /// Closes the windows that are still open.
    fn finish(&mut self) -> Delivered;
}

/// What a run delivered: the count, and a digest of every match's start, end and one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delivered {
    pub matches: u64,
    digest: i64,
    latest: i64,
}

impl Delivered {
    #[inline]
    pub fn add(&mut self, start: i64, end: i64, value: i64) {
        assert!(end >= self.latest, "matches come in order of time");
        self.matches += 1;
        self.digest = self
            .digest
            .wrapping_add(start.wrapping_mul(value + 1) ^ end);
        self.latest = end;
    }

    /// Together with what another run delivered.
    pub fn plus(self, other: Self) -> Self {
        Self {
            matches: self.matches + other.matches,
            digest: self.digest.wrapping_add(other.digest),
            latest: self.latest.max(other.latest),
        }
    }
}
