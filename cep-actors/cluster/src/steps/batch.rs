//! Events on their way to one partition, and how they are numbered and dealt into batches.

use std::collections::VecDeque;
use std::mem;

use bincode::config::standard;
use cedro::parts::Position;
use cedro::{Datum, Instant};
use serde::{Deserialize, Serialize};

use super::Plan;
use super::wire::{self, BEGINNING, Blob, FULL_BYTES, StepError};

const MARK: &[u8; 8] = b"CEDROBAT";

/// What the stream's first time settled.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Origin {
    /// When `STARTUP` and `EVERY` begin.
    pub start: Instant,
    /// How times are printed, as a [`times_header`](super::times_header).
    pub style: String,
}

/// All events of a partition from just `after` one position `through` another.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    pub plan: u32,
    pub partition: usize,
    pub origin: Origin,
    pub after: Position,
    pub through: Position,
    /// Each is an [`Entry`] and its values.
    pub events: Blob,
}

impl Batch {
    pub fn decode(bytes: &[u8]) -> Result<Self, StepError> {
        wire::unseal(MARK, bytes)
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    lane: usize,
    at: Position,
    values: usize,
}

fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    // Plain data encodes, and writing to a vector cannot fail.
    let _ = bincode::serde::encode_into_std_write(value, out, standard());
}

fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (value, length) = bincode::serde::borrow_decode_from_slice(bytes, standard()).ok()?;
    *bytes = &bytes[length..];
    Some(value)
}

/// Takes the first of a batch's events: gives its lane and position, and fills in its values.
pub(super) fn take_event<'a>(
    events: &mut &'a [u8],
    values: &mut Vec<Datum<'a>>,
) -> Option<(usize, Position)> {
    let entry: Entry = take(events)?;
    values.clear();
    for _ in 0..entry.values {
        values.push(take(events)?);
    }
    Some((entry.lane, entry.at))
}

/// At least the bytes that an event takes in a batch, and in memory while it is held.
pub(super) fn size_of_event(values: &[Datum<'_>]) -> usize {
    let size = |value: &Datum<'_>| match value {
        Datum::Text(text) => 32 + text.len(),
        _ => 32,
    };
    64 + values.iter().map(size).sum::<usize>()
}

/// The open batch of each partition, and those that are closed but not yet taken.
#[derive(Serialize, Deserialize)]
pub(super) struct Batches {
    /// How times are printed, once that is known.
    pub style: Option<String>,
    /// The clock, and the number of the latest event at that time.
    pub clock: Position,
    origin: Option<Origin>,
    /// Each with the position after which it begins.
    open: Vec<(Position, Blob)>,
    closed: VecDeque<(usize, Blob)>,
}

impl Batches {
    pub fn new(partitions: usize) -> Self {
        Self {
            style: None,
            clock: BEGINNING,
            origin: None,
            open: vec![(BEGINNING, Blob::default()); partitions],
            closed: VecDeque::new(),
        }
    }

    pub fn has_started(&self) -> bool {
        self.origin.is_some()
    }

    /// Moves the clock, but never back.
    pub fn advance(&mut self, time: Instant) {
        if time > self.clock.time {
            self.clock = Position { time, arrival: 0 };
            self.origin.get_or_insert_with(|| Origin {
                start: time,
                style: self.style.clone().unwrap_or_else(|| "date".into()),
            });
        }
    }

    /// Takes an event of the clock's time. False if that instant has no number left for it.
    pub fn add(&mut self, plan: &Plan, input: usize, values: &[Datum<'_>]) -> bool {
        if self.clock.arrival == Position::LAST_ARRIVAL {
            return false;
        }
        self.clock.arrival += 1;
        let mut is_any_full = false;
        for (partition, lane) in plan.division.routes(input, values.iter().copied()) {
            let (out, at) = (&mut self.open[partition].1.0, self.clock);
            let entry = Entry {
                lane,
                at,
                values: values.len(),
            };
            put(out, &entry);
            values.iter().for_each(|value| put(out, value));
            is_any_full |= out.len() >= FULL_BYTES;
        }
        // All are closed together, so that the matches of a busy partition wait for no idle one.
        if is_any_full {
            self.close(plan);
        }
        true
    }

    /// Closes the batches, unless they would tell neither of an event nor of the time.
    pub fn close(&mut self, plan: &Plan) {
        let Some(origin) = &self.origin else { return };
        for (partition, (after, events)) in self.open.iter_mut().enumerate() {
            if *after < self.clock {
                let batch = Batch {
                    plan: plan.fingerprint,
                    partition,
                    origin: origin.clone(),
                    after: mem::replace(after, self.clock),
                    through: self.clock,
                    events: mem::take(events),
                };
                (self.closed).push_back((partition, Blob(wire::seal(MARK, &batch))));
            }
        }
    }

    pub fn next_closed(&mut self) -> Option<(usize, Vec<u8>)> {
        let (partition, batch) = self.closed.pop_front()?;
        Some((partition, batch.0))
    }
}
