//! Puts events in order by holding each until no earlier one can come.

use std::collections::BTreeMap;

use cedro::{Datum, Instant, Value};
use serde::{Deserialize, Serialize};

use super::batch::size_of_event;

/// The memory that held events may take. Beyond it the earliest is passed on at once.
const MAX_HELD_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    pub input: Option<usize>,
    pub values: Vec<Value<String>>,
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Holding {
    /// The latest time that has been heard of.
    pub newest: Instant,
    /// An event before this time is late.
    pub floor: Instant,
    /// How many events were passed on early, for want of memory.
    pub hurried: u64,
    /// By time and arrival.
    held: BTreeMap<(Instant, u64), Held>,
    arrivals: u64,
    bytes: usize,
}

impl Holding {
    pub fn new() -> Self {
        Self {
            newest: Instant::MIN,
            floor: Instant::MIN,
            hurried: 0,
            held: BTreeMap::new(),
            arrivals: 0,
            bytes: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.held.len()
    }

    pub fn hold(&mut self, time: Instant, input: Option<usize>, values: &[Datum<'_>]) {
        let bytes = size_of_event(values);
        let values = values.iter().map(|v| v.map_text(|&text| text.into()));
        let held = Held {
            input,
            values: values.collect(),
            bytes,
        };
        (self.arrivals, self.bytes) = (self.arrivals + 1, self.bytes + bytes);
        self.held.insert((time, self.arrivals), held);
    }

    /// The earliest event, if its turn has come.
    pub fn release(&mut self) -> Option<(Instant, Held)> {
        let first = self.held.first_entry()?;
        let time = first.key().0;
        if time > self.floor {
            if self.bytes <= MAX_HELD_BYTES {
                return None;
            }
            (self.floor, self.hurried) = (time, self.hurried + 1);
        }
        self.bytes -= first.get().bytes;
        Some((time, first.remove()))
    }
}
