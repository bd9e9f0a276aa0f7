//! Stretches of time of which the archive lacks something.

use cedro::Instant;
use cedro_io::TimeStyle;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Beyond this many, the oldest two of a cause become one that covers both.
const MOST_GAPS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gap {
    /// [`Instant::MIN`] if it has no known beginning.
    pub from: Instant,
    pub to: Instant,
    /// How many events and matches are missing, or zero if that is not known.
    pub missing: u64,
    pub cause: Cause,
}

/// The order of these is part of the stored formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Cause {
    /// Retention has removed them.
    Expired,
    /// The archive was turned off, or the store is older than it.
    Off,
    /// The backlog was full.
    Overrun,
    Damaged,
}

impl Gap {
    pub fn up_to(to: Instant, cause: Cause) -> Self {
        Self {
            from: Instant::MIN,
            to,
            missing: 0,
            cause,
        }
    }

    fn absorb(&mut self, other: Self) {
        (self.from, self.to) = (self.from.min(other.from), self.to.max(other.to));
        self.missing += other.missing;
    }

    /// Adds it to a list. With `goes_on`, it continues the last one of its cause.
    pub fn add_to(self, gaps: &mut Vec<Self>, goes_on: bool) {
        match gaps.iter_mut().rfind(|it| it.cause == self.cause) {
            Some(last) if goes_on => last.absorb(self),
            _ => gaps.push(self),
        }
        let alike: Vec<_> = (0..gaps.len())
            .filter(|&index| gaps[index].cause == self.cause)
            .collect();
        if alike.len() > MOST_GAPS {
            let second = gaps.remove(alike[1]);
            gaps[alike[0]].absorb(second);
        }
    }

    pub fn to_json(self, style: &TimeStyle) -> Value {
        json!({
            "from": (self.from > Instant::MIN).then(|| style.format(self.from)),
            "to": style.format(self.to),
            "missing": (self.missing > 0).then_some(self.missing),
            "why": self.cause,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_folded_and_forgets_nothing() {
        let mut gaps = Vec::new();
        for time in (0..100).map(Instant::from_micros) {
            let gap = Gap {
                from: time,
                missing: 2,
                ..Gap::up_to(time, Cause::Overrun)
            };
            gap.add_to(&mut gaps, false);
        }
        assert_eq!(gaps.len(), MOST_GAPS);
        assert_eq!(gaps.iter().map(|it| it.missing).sum::<u64>(), 200);
        assert_eq!((gaps[0].from.as_micros(), gaps[0].to.as_micros()), (0, 84));
    }
}
