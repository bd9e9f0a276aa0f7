//! The events of one batch, or the matches of one commit: in memory and in the spool.

use std::collections::HashMap;
use std::sync::Arc;

use cedro::Instant;
use serde::{Deserialize, Serialize};

use crate::record::{encode, take};

/// What a chunk takes beside its texts and slots. It also bounds the number of chunks.
const OVERHEAD: usize = 512;
/// Up to this many names are compared one by one, which is quicker than hashing.
const FEW_NAMES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Event,
    Match,
}

/// An event or a match, wherever it is kept.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub sequence: u64,
    /// When it counted, as users see times.
    pub time: Instant,
    pub kind: Kind,
    pub event_type: &'a str,
    /// The object as it came, which need not be strict JSON.
    pub json: &'a [u8],
}

/// Objects end to end, and the names of their types.
#[derive(Default)]
pub(crate) struct Texts {
    names: Vec<String>,
    numbers: HashMap<String, u32>,
    bytes: Vec<u8>,
}

/// Where an object lies in [`Texts`].
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    start: usize,
    length: u32,
    pub name: u32,
}

impl Texts {
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(bytes),
            ..Self::default()
        }
    }

    /// Those of the types, by [`Slot::name`].
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The type and the object.
    pub fn get(&self, slot: Slot) -> (&str, &[u8]) {
        let json = &self.bytes[slot.start..][..slot.length as usize];
        (&self.names[slot.name as usize], json)
    }

    pub fn add(&mut self, event_type: &str, json: &[u8]) -> Slot {
        let mut few = self.names.iter().take(FEW_NAMES);
        let known = few.position(|name| name == event_type).map(|it| it as u32);
        let known = known.or_else(|| self.numbers.get(event_type).copied());
        let name = known.unwrap_or_else(|| {
            let number = self.names.len() as u32;
            if self.names.len() >= FEW_NAMES {
                self.numbers.insert(event_type.into(), number);
            }
            self.names.push(event_type.into());
            number
        });
        let (start, length) = (self.bytes.len(), json.len() as u32);
        self.bytes.extend_from_slice(json);
        Slot {
            start,
            length,
            name,
        }
    }
}

pub(crate) struct Chunk {
    /// The sequence number of the first slot.
    pub first: u64,
    pub kind: Kind,
    /// The gateway's clock before it came.
    pub clock: Instant,
    /// In the order in which the graph takes them, which is one of time. Never empty.
    pub slots: Vec<(Instant, Slot)>,
    pub texts: Arc<Texts>,
}

impl Chunk {
    pub fn count(&self) -> u64 {
        self.slots.len() as u64
    }

    pub fn last(&self) -> u64 {
        self.first + self.count() - 1
    }

    /// The earliest time and the latest.
    pub fn times(&self) -> (Instant, Instant) {
        (self.slots[0].0, self.slots[self.slots.len() - 1].0)
    }

    pub fn names(&self) -> &[String] {
        &self.texts.names
    }

    pub fn text(&self) -> &[u8] {
        &self.texts.bytes
    }

    /// What it takes in memory.
    pub fn bytes(&self) -> usize {
        let names = self.names().iter().map(|name| 2 * name.len() + 64);
        OVERHEAD + names.sum::<usize>() + self.texts.bytes.capacity() + size_of_val(&self.slots[..])
    }

    pub fn get(&self, index: usize) -> Stored<'_> {
        let (time, slot) = self.slots[index];
        let (event_type, json) = self.texts.get(slot);
        Stored {
            sequence: self.first + index as u64,
            time,
            kind: self.kind,
            event_type,
            json,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Stored<'_>> {
        (0..self.slots.len()).map(|index| self.get(index))
    }

    /// All but the text, for the spool. Each time and start counts from the slot before. The
    /// store's version covers this format.
    pub fn head(&self) -> Vec<u8> {
        let mut head = Vec::with_capacity(64 + 8 * self.slots.len());
        encode(&(self.kind, self.clock, self.names()), &mut head);
        let (mut before, mut end) = (0_i64, 0);
        for &(time, slot) in &self.slots {
            let step = time.as_micros().wrapping_sub(before);
            let skip = slot.start as i64 - end as i64;
            encode(&(step, skip, slot.length, slot.name), &mut head);
            (before, end) = (time.as_micros(), slot.start + slot.length as usize);
        }
        head
    }

    pub fn from_spool(first: u64, mut head: &[u8], bytes: Vec<u8>) -> Option<Self> {
        let (kind, clock, names): (_, _, Vec<String>) = take(&mut head)?;
        let (mut slots, mut time, mut end) = (Vec::new(), 0_i64, 0_usize);
        while !head.is_empty() {
            let (step, skip, length, name): (i64, i64, u32, u32) = take(&mut head)?;
            let start = end.checked_add_signed(skip.try_into().ok()?)?;
            (time, end) = (time.wrapping_add(step), start.checked_add(length as usize)?);
            (end <= bytes.len() && (name as usize) < names.len()).then_some(())?;
            let slot = Slot {
                start,
                length,
                name,
            };
            slots.push((Instant::from_micros(time), slot));
        }
        let numbers = HashMap::new();
        (!slots.is_empty()).then(|| Self {
            first,
            kind,
            clock,
            slots,
            texts: Arc::new(Texts {
                names,
                numbers,
                bytes,
            }),
        })
    }
}
