//! The second step: runs one partition's share of the queries, and prints its matches.

use std::collections::VecDeque;
use std::mem;

use cedro::parts::{self, Position, Rank};
use cedro::{Instant, Loss, Replay};
use cedro_io::{MatchFormat, MatchShape, MatchWriter};
use serde::{Deserialize, Serialize};

use super::batch::{Batch, take_event};
use super::wire::{self, BEGINNING, Blob, FULL_BYTES, MAX_ITEM_BYTES, StepError};
use super::{Plan, parse_times};

const STATE_MARK: &[u8; 8] = b"CEDROPAR";
const REPORT_MARK: &[u8; 8] = b"CEDROREP";
/// A batch is interrupted for a report when so many matches wait.
const REPORT_MATCHES: usize = 2048;

/// A match as `cedro run` prints it, without the end of the line.
#[derive(Serialize, Deserialize)]
pub(super) struct Printed {
    pub rank: Rank,
    pub line: Blob,
}

impl Printed {
    /// At least the bytes that it takes in a report.
    pub fn size(&self) -> usize {
        64 + self.rank.key_bytes() + self.line.0.len()
    }
}

/// A stretch of one partition's matches, in order.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub partition: usize,
    /// How many matches the partition has had before these.
    pub before: u64,
    pub matches: Vec<Printed>,
    /// No match to come ends at this position or earlier.
    pub through: Position,
}

impl Report {
    pub fn decode(bytes: &[u8]) -> Result<Self, StepError> {
        wire::unseal(REPORT_MARK, bytes)
    }
}

/// One partition's share of the queries, with its state.
pub struct Partition {
    plan: Plan,
    replay: Replay,
    printer: MatchWriter<Vec<u8>>,
    has_style: bool,
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    index: usize,
    /// It has had every event up to here.
    through: Position,
    matched: u64,
    oversized: u64,
    /// Reports that have not been taken.
    reports: VecDeque<Blob>,
}

impl Partition {
    /// The partition with this index, at the beginning of the stream.
    pub fn new(plan: &Plan, index: usize) -> Self {
        let state = State {
            index,
            through: BEGINNING,
            matched: 0,
            oversized: 0,
            reports: VecDeque::new(),
        };
        Self::with(plan, plan.division.start(index), state)
    }

    /// Continues from what [`save`](Self::save) gave.
    pub fn restore(plan: &Plan, index: usize, saved: &[u8]) -> Result<Self, StepError> {
        let (fingerprint, state, graph): (u32, State, &[u8]) = wire::unseal(STATE_MARK, saved)?;
        plan.check(fingerprint)?;
        if state.index != index {
            return Err(StepError::Foreign);
        }
        let replay = plan.division.restore(index, graph);
        Ok(Self::with(plan, replay.map_err(wire::unreadable)?, state))
    }

    fn with(plan: &Plan, replay: Replay, state: State) -> Self {
        let queries = plan.division.program().queries().iter();
        let shapes = queries.map(|query| MatchShape {
            event_type: query.event_type(),
            fields: query.fields(),
        });
        Self {
            plan: plan.clone(),
            replay,
            printer: MatchWriter::new(Vec::new(), MatchFormat::Json, &shapes.collect::<Vec<_>>()),
            has_style: false,
            state,
        }
    }

    /// Its state, with the reports that have not been taken.
    pub fn save(&self) -> Vec<u8> {
        let graph = Blob(self.replay.save());
        wire::seal(STATE_MARK, &(self.plan.fingerprint, &self.state, graph))
    }

    /// Runs a batch as its reports are taken, so that a long jump of the clock piles up no matches.
    /// What it has had before is passed over. If the reports are dropped early, the batch has to be
    /// given again.
    pub fn take(&mut self, batch: &[u8]) -> Result<Reports<'_>, StepError> {
        let batch = Batch::decode(batch)?;
        self.plan.check(batch.plan)?;
        if batch.partition != self.state.index {
            return Err(StepError::Foreign);
        }
        if batch.after > self.state.through {
            return Err(StepError::Gap);
        }
        if !self.has_style {
            let style = parse_times(&batch.origin.style);
            (self.printer).set_time_style(style.map_err(|_| StepError::UnknownZone)?);
            self.has_style = true;
        }
        Ok(Reports {
            partition: self,
            batch,
            offset: 0,
        })
    }

    /// The time up to which it has had every event, once the clock has started.
    pub fn now(&self) -> Option<Instant> {
        wire::time_of(self.state.through)
    }

    /// What it has left out since the stream began, and why.
    pub fn losses(&self) -> Vec<Loss> {
        let (count, most) = (self.state.oversized, MAX_ITEM_BYTES >> 10);
        let sentence = format!("matches of over {most} KiB were left out: {count}");
        let mut losses = self.replay.losses();
        losses.extend(Loss::of_node((count, sentence)));
        losses
    }

    /// The bytes that its queries' state takes.
    pub fn memory(&self) -> usize {
        self.replay.memory()
    }

    /// Runs `events`, the rest of a batch, until that is done or enough matches wait.
    fn run(&mut self, batch: &Batch, events: &mut &[u8]) {
        let had = self.state.through;
        if had == BEGINNING && !self.advance(batch.origin.start) {
            return;
        }
        let (mut rest, mut values) = (*events, Vec::new());
        while let Some((lane, at)) = take_event(&mut rest, &mut values) {
            if at > had && lane < self.plan.division.lanes() {
                // It never stops between two lanes of one event, whose matches are sorted together.
                if at > self.state.through && !self.advance(at.time) {
                    return;
                }
                parts::post(&mut self.replay, lane, at, &values);
                self.state.through = at;
            }
            *events = rest;
        }
        if self.advance(batch.through.time) {
            self.state.through = batch.through;
        }
    }

    /// False if it stopped short of `time`, because enough matches wait.
    fn advance(&mut self, time: Instant) -> bool {
        while parts::waiting(&self.replay) < REPORT_MATCHES {
            if !self.replay.step(time) {
                return true;
            }
        }
        false
    }

    /// Moves the waiting matches to reports, of which the last tells how far it has come.
    fn report(&mut self) {
        let (program, state) = (self.plan.division.program(), &mut self.state);
        let (mut matches, mut bytes) = (Vec::new(), 0);
        for found in self.replay.matches() {
            // Writing to a vector cannot fail.
            let _ =
                (self.printer).write(found.query(), found.time(), found.start(), found.values());
            let _ = self.printer.flush();
            let mut line = mem::take(self.printer.get_mut());
            line.pop();
            let (rank, line) = (Rank::of(program, &found), Blob(line));
            let printed = Printed { rank, line };
            if printed.size() > MAX_ITEM_BYTES {
                state.oversized += 1;
                continue;
            }
            if bytes >= FULL_BYTES {
                state.close(mem::take(&mut matches), BEGINNING);
                bytes = 0;
            }
            bytes += printed.size();
            matches.push(printed);
        }
        state.close(matches, state.through);
    }
}

impl State {
    fn close(&mut self, matches: Vec<Printed>, through: Position) {
        let report = Report {
            partition: self.index,
            before: self.matched,
            matches,
            through,
        };
        self.matched += report.matches.len() as u64;
        (self.reports).push_back(Blob(wire::seal(REPORT_MARK, &report)));
    }
}

/// The reports of one batch, for the [`Merger`](super::Merger).
#[must_use = "the batch runs only as its reports are taken"]
pub struct Reports<'a> {
    partition: &'a mut Partition,
    batch: Batch,
    /// Where its next event is.
    offset: usize,
}

impl Iterator for Reports<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let (partition, batch) = (&mut *self.partition, &self.batch);
        if partition.state.reports.is_empty() && partition.state.through < batch.through {
            let mut events = &batch.events.0[self.offset..];
            partition.run(batch, &mut events);
            self.offset = batch.events.0.len() - events.len();
            partition.report();
        }
        partition.state.reports.pop_front().map(|report| report.0)
    }
}
