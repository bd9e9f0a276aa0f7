//! When the log had what length, so that it can be read from a time.

use std::time::Duration;

/// Samples are thinned when there are this many. Those of years thin to about 2,400.
const MOST_SAMPLES: usize = 4096;
/// A thinned sample is out by about its age over this.
const PRECISION: u32 = 64;

#[derive(Debug)]
pub(super) struct History {
    /// The log's head at the start of this run.
    first: u64,
    /// Times in ascending order, and the head at each.
    samples: Vec<(Duration, u64)>,
}

impl History {
    pub fn new(head: u64) -> Self {
        Self {
            first: head,
            samples: Vec::new(),
        }
    }

    pub fn note(&mut self, now: Duration, head: u64) {
        self.samples.push((now, head));
        if self.samples.len() >= MOST_SAMPLES {
            self.samples.reverse();
            (self.samples).dedup_by(|older, kept| kept.0 - older.0 <= (now - older.0) / PRECISION);
            self.samples.reverse();
        }
    }

    /// The head just before a time. Any error is toward a lower one, so nothing later is missed.
    pub fn head_before(&self, time: Duration) -> u64 {
        let earlier = self.samples.partition_point(|&(at, _)| at < time);
        self.samples[..earlier].last().map_or(self.first, |s| s.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thinned_history_errs_a_little_and_only_toward_the_past() {
        let mut history = History::new(0);
        for head in 1..=100_000 {
            history.note(Duration::from_millis(head), head);
        }
        assert!(history.samples.len() < MOST_SAMPLES);
        for age in [1, 100, 5_000, 60_000, 99_000] {
            let exact = 100_000 - age - 1;
            let head = history.head_before(Duration::from_millis(100_000 - age));
            assert!(head <= exact && exact - head <= age / 16, "{age}: {head}");
        }
    }
}
