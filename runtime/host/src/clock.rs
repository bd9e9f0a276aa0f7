//! The machine's monotonic clock, in the kernel's units.

use cedro_kernel::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    started: std::time::Instant,
    origin: Instant,
}

impl Clock {
    pub fn starting_at(origin: Instant) -> Self {
        Self {
            started: std::time::Instant::now(),
            origin,
        }
    }

    #[inline]
    pub fn now(&self) -> Instant {
        // It is read for every message, and `as_micros` would work in 128 bits.
        let elapsed = self.started.elapsed();
        let micros = elapsed.as_secs() * 1_000_000 + u64::from(elapsed.subsec_micros());
        self.origin + Duration::from_micros(micros)
    }

    /// How long to sleep towards `time`: at most a day, so that no platform's timeout overflows.
    pub fn sleep_towards(&self, time: Instant) -> std::time::Duration {
        let sleep = (time - self.now()).min(Duration::from_secs(86_400));
        std::time::Duration::from_micros(sleep.as_micros())
    }
}

/// A [`Clock`] for a loop of short messages. It asks the system again only when the processor's
/// counter, which is cheaper to read, has moved by half of the clock's unit. No time is worked out
/// from that counter, so its drift does not matter.
pub(crate) struct Glance {
    counter: quanta::Clock,
    fresh_ticks: u64,
    read_at: u64,
    reading: Instant,
}

impl Glance {
    const FRESH_NANOS: u64 = 500;

    pub fn new() -> Self {
        const SAMPLE_TICKS: u64 = 1_000_000;
        let counter = quanta::Clock::new();
        let sample_nanos = counter.delta_as_nanos(0, SAMPLE_TICKS);
        Self {
            fresh_ticks: (Self::FRESH_NANOS * SAMPLE_TICKS)
                .checked_div(sample_nanos)
                .unwrap_or(0),
            counter,
            read_at: 0,
            reading: Instant::MIN,
        }
    }

    #[inline]
    pub fn at(&mut self, clock: &Clock) -> Instant {
        let ticks = self.counter.raw();
        self.after_ticks(ticks, || clock.now())
    }

    /// A counter that went back, as on another core it may, counts as having moved far.
    #[inline]
    fn after_ticks(&mut self, ticks: u64, read: impl FnOnce() -> Instant) -> Instant {
        if ticks.wrapping_sub(self.read_at) >= self.fresh_ticks {
            (self.read_at, self.reading) = (ticks, read());
        }
        self.reading
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_is_kept_only_while_the_counter_has_hardly_moved_forward() {
        let mut glance = Glance {
            fresh_ticks: 100,
            ..Glance::new()
        };
        let mut now = 0;
        let seen = [1000, 1060, 1099, 1100, 1199, 1099].map(|ticks| {
            now += 1;
            (glance.after_ticks(ticks, || Instant::from_micros(now))).as_micros()
        });
        assert_eq!(seen, [1, 1, 1, 4, 4, 6]);
    }
}
