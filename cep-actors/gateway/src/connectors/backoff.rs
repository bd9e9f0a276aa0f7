//! How long to wait before trying again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

const FIRST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(30);

/// Waits that double, each up to a quarter shorter so that clients do not return in step.
#[derive(Debug, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn next_wait(&mut self) -> Duration {
        self.next_wait_up_to(LONGEST)
    }

    pub fn next_wait_up_to(&mut self, longest: Duration) -> Duration {
        let full = longest.min(FIRST * (1 << self.failures.min(16)));
        self.failures = self.failures.saturating_add(1);
        full - full / 1024 * u32::from(RandomState::new().hash_one(()) as u8)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_longest() {
        let mut backoff = Backoff::default();
        let full = [100, 200, 400, 800, 1600, 3200, 6400, 12_800, 25_600];
        for full in full.into_iter().chain([30_000; 99]) {
            let wait = backoff.next_wait().as_millis();
            assert!((full * 3 / 4..=full).contains(&wait), "{wait} of {full}");
        }
    }
}
