//! The times at which silence proved nothing, and the matches that rested on it.

use std::collections::{BTreeMap, BTreeSet};

use cedro::Instant;
use serde::{Deserialize, Serialize};

use super::Reliance;

/// For each type. Beyond it the oldest two become one, which can only mark more matches.
const MOST_SPANS: usize = 64;

/// By the folded names of types.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Doubts {
    /// The types that are being decided without one of their sources.
    #[serde(skip)]
    pub lacking: BTreeSet<String>,
    /// The end of each type's last outage.
    outages: BTreeMap<String, Instant>,
    /// When unconfirmed matches of each type occurred: inclusive spans, in order.
    unconfirmed: BTreeMap<String, Vec<(Instant, Instant)>>,
}

impl Doubts {
    pub fn is_empty(&self) -> bool {
        self.lacking.is_empty() && self.outages.is_empty() && self.unconfirmed.is_empty()
    }

    /// Notes that the outages have lasted until `time`, and says whether there are any.
    pub fn last_until(&mut self, time: Instant) -> bool {
        for name in &self.lacking {
            match self.outages.get_mut(name) {
                Some(end) => *end = time.max(*end),
                None => drop(self.outages.insert(name.clone(), time)),
            }
        }
        !self.lacking.is_empty()
    }

    pub fn add_unconfirmed(&mut self, name: String, time: Instant) {
        let spans = self.unconfirmed.entry(name).or_default();
        let place = spans.partition_point(|span| span.1 < time);
        if spans.get(place).is_none_or(|span| time < span.0) {
            spans.insert(place, (time, time));
        }
        if spans.len() > MOST_SPANS {
            spans[0].1 = spans.remove(1).1;
        }
    }

    /// Forgets the types that no query reads.
    pub fn keep(&mut self, read: &BTreeSet<String>) {
        self.outages.retain(|name, _| read.contains(name));
        self.unconfirmed.retain(|name, _| read.contains(name));
    }

    /// Whether a match from `start` to `end` that is decided now is unconfirmed.
    pub fn touch(&self, reliance: &Reliance, start: Instant, end: Instant) -> bool {
        let missed = reliance.absent.iter().any(|(name, &back)| {
            let outage = self.outages.get(name);
            self.lacking.contains(name) || outage.is_some_and(|&until| start - back < until)
        });
        missed
            || reliance.read.iter().any(|(name, &back)| {
                let mut spans = self.unconfirmed.get(name).into_iter().flatten();
                spans.any(|&(from, to)| from <= end && start - back <= to)
            })
    }
}
