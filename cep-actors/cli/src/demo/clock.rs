//! The machine's clocks, set back at first so that the house can live through its past quickly.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{self, Duration};

use cedro::Instant;
use cedro_gateway::TimeSource;

pub struct Clock {
    started: time::Instant,
    head_start: Duration,
    skipped_seconds: AtomicU64,
}

impl Clock {
    pub fn behind(head_start: Duration) -> Self {
        Self {
            started: time::Instant::now(),
            head_start,
            skipped_seconds: AtomicU64::new(0),
        }
    }

    fn skipped(&self) -> Duration {
        Duration::from_secs(self.skipped_seconds.load(Ordering::Relaxed))
    }

    /// How far it is behind the machine's.
    pub fn lag(&self) -> Duration {
        self.head_start.saturating_sub(self.skipped())
    }

    pub fn skip(&self, seconds: u64) {
        (self.skipped_seconds).fetch_add(seconds.min(self.lag().as_secs()), Ordering::Relaxed);
    }
}

impl TimeSource for Clock {
    fn wall(&self) -> Instant {
        let now = jiff::Timestamp::try_from(time::SystemTime::now() - self.lag());
        Instant::from_micros(now.unwrap_or_default().as_microsecond())
    }

    fn steady(&self) -> Duration {
        self.started.elapsed() + self.skipped()
    }
}
