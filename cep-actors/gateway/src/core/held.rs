//! Accepted events that the graph has not been given yet, in order of time and then of arrival.
//! Another gateway's match that ends at a timer goes before the other events of its time.

use std::collections::BTreeMap;

use cedro::Instant;

use crate::record::{Record, records, write_run};

/// What a run takes beside its bytes.
const OVERHEAD: usize = 96;

#[derive(Default)]
pub(super) struct Held {
    /// By the time of each run's next event, whether that is no timer, and the run's number.
    runs: BTreeMap<(Instant, bool, u64), Run>,
    /// For each route, whether its events are timers.
    timers: Vec<bool>,
    added: u64,
    bytes: usize,
}

struct Run {
    bytes: Vec<u8>,
    taken: usize,
    previous: Instant,
}

impl Held {
    pub fn new(runs: impl IntoIterator<Item = Vec<u8>>, timers: Vec<bool>) -> Self {
        let mut held = Self {
            timers,
            ..Self::default()
        };
        runs.into_iter().for_each(|run| held.add(run));
        held
    }

    pub fn is_timer(&self, route: usize) -> bool {
        self.timers.get(route) == Some(&true)
    }

    pub fn add(&mut self, bytes: Vec<u8>) {
        if let Some(first) = Record::take(&mut bytes.as_slice(), Instant::ZERO) {
            self.added += 1;
            self.bytes += bytes.len() + OVERHEAD;
            let key = (first.time, !self.is_timer(first.route), self.added);
            let run = Run {
                bytes,
                taken: 0,
                previous: Instant::ZERO,
            };
            self.runs.insert(key, run);
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn next_time(&self) -> Option<Instant> {
        self.runs.first_key_value().map(|(key, _)| key.0)
    }

    /// Hands over the events up to `limit`, at most `most` of them.
    pub fn take(&mut self, limit: Instant, mut most: usize, mut post: impl FnMut(Record<'_>)) {
        while most > 0
            && self.next_time().is_some_and(|time| time <= limit)
            && let Some(((.., number), mut run)) = self.runs.pop_first()
        {
            let rival = self.runs.first_key_value().map(|(key, _)| *key);
            let mut rest = &run.bytes[run.taken..];
            let next = loop {
                let Some(record) = Record::take(&mut rest, run.previous) else {
                    break None;
                };
                let key = (record.time, !self.is_timer(record.route), number);
                if most == 0 || record.time > limit || rival.is_some_and(|rival| rival < key) {
                    break Some(key);
                }
                post(record);
                most -= 1;
                (run.taken, run.previous) = (run.bytes.len() - rest.len(), record.time);
            };
            match next {
                Some(key) => drop(self.runs.insert(key, run)),
                None => self.bytes -= run.bytes.len() + OVERHEAD,
            }
        }
    }

    /// What is left of each run, oldest first.
    pub fn save(&self) -> Vec<Vec<u8>> {
        let mut runs: Vec<_> = self.runs.iter().collect();
        runs.sort_by_key(|(key, _)| key.2);
        let rest = |run: &Run| write_run(records(&run.bytes[run.taken..], run.previous));
        runs.into_iter().map(|(_, run)| rest(run)).collect()
    }
}
