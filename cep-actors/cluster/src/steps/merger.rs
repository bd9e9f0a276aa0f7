//! The third step: puts the matches of all partitions in the order of `cedro run`, and numbers them.

use std::collections::VecDeque;

use cedro::Instant;
use cedro::parts::Position;
use serde::{Deserialize, Serialize};

use super::partition::{Printed, Report};
use super::wire::{self, BEGINNING, StepError};

const MARK: &[u8; 8] = b"CEDROMER";
/// With this many bytes of a partition waiting for the others, no more are wanted of it.
const ENOUGH_BYTES: usize = 4 << 20;

/// Merges the partitions' reports. A match waits until every partition has come as far.
#[derive(Serialize, Deserialize)]
pub struct Merger {
    queues: Vec<Queue>,
    merged: u64,
    /// The partitions that have a match waiting, in the order of their first.
    turns: VecDeque<usize>,
    /// How far all have come that have no match waiting, or `None` if there are none such.
    limit: Option<Position>,
}

#[derive(Serialize, Deserialize)]
struct Queue {
    matches: VecDeque<Printed>,
    bytes: usize,
    /// How many matches it has had in all.
    received: u64,
    through: Position,
}

impl Merger {
    /// A merger at the beginning of the stream.
    pub fn new(partitions: usize) -> Self {
        let queue = |_| Queue {
            matches: VecDeque::new(),
            bytes: 0,
            received: 0,
            through: BEGINNING,
        };
        Self {
            queues: (0..partitions).map(queue).collect(),
            merged: 0,
            turns: VecDeque::new(),
            limit: Some(BEGINNING),
        }
    }

    /// Continues from what [`save`](Self::save) gave.
    pub fn restore(partitions: usize, saved: &[u8]) -> Result<Self, StepError> {
        let merger: Self = wire::unseal(MARK, saved)?;
        let fits = merger.queues.len() == partitions;
        fits.then_some(merger).ok_or(StepError::Foreign)
    }

    /// Its state, with the matches that have not been taken.
    pub fn save(&self) -> Vec<u8> {
        wire::seal(MARK, self)
    }

    /// Takes a report of any partition. The matches that it has had before are passed over.
    pub fn take(&mut self, report: &[u8]) -> Result<(), StepError> {
        let report = Report::decode(report)?;
        let queue = (self.queues.get_mut(report.partition)).ok_or(StepError::Foreign)?;
        let repeats = (queue.received.checked_sub(report.before)).ok_or(StepError::Gap)?;
        let was_empty = queue.matches.is_empty();
        let repeats = usize::try_from(repeats).unwrap_or(usize::MAX);
        for printed in report.matches.into_iter().skip(repeats) {
            queue.received += 1;
            queue.bytes += printed.size();
            queue.matches.push_back(printed);
        }
        queue.through = queue.through.max(report.through);
        if was_empty {
            self.line_up(report.partition);
            let idle = self.queues.iter().filter(|queue| queue.matches.is_empty());
            self.limit = idle.map(|queue| queue.through).min();
        }
        Ok(())
    }

    /// Takes the next match whose place is certain: its number, from 1, and its JSON.
    pub fn next_match(&mut self) -> Option<(u64, Vec<u8>)> {
        let partition = *self.turns.front()?;
        let queue = &mut self.queues[partition];
        let end = queue.matches.front()?.rank.end();
        if self.limit.is_some_and(|limit| limit < end) {
            return None;
        }
        let printed = queue.matches.pop_front()?;
        queue.bytes -= printed.size();
        if queue.matches.is_empty() {
            self.limit = Some(self.limit.map_or(queue.through, |l| l.min(queue.through)));
        }
        self.turns.pop_front();
        self.line_up(partition);
        self.merged += 1;
        Some((self.merged, printed.line.0))
    }

    /// Gives a partition its turn, if it has a match waiting.
    fn line_up(&mut self, partition: usize) {
        let first = |partition: usize| self.queues[partition].matches.front();
        let Some(own) = first(partition) else { return };
        let goes_before = |&other: &usize| {
            let order = |it: &Printed| it.rank.order(&own.rank).then(other.cmp(&partition));
            first(other).is_some_and(|it| order(it).is_lt())
        };
        let place = self.turns.partition_point(goes_before);
        self.turns.insert(place, partition);
    }

    /// Whether to read more reports of a partition. Heeding this bounds the memory, and never
    /// holds up a match.
    pub fn wants(&self, partition: usize) -> bool {
        (self.queues.get(partition)).is_some_and(|queue| queue.bytes < ENOUGH_BYTES)
    }

    /// How many matches have been taken since the stream began.
    pub fn merged(&self) -> u64 {
        self.merged
    }

    /// The time up to which every partition has reported, once the clock has started.
    pub fn now(&self) -> Option<Instant> {
        wire::time_of(self.queues.iter().map(|queue| queue.through).min()?)
    }
}
