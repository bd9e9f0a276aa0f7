//! What a gateway tells the others about its clock and its queries.

use std::collections::{BTreeMap, BTreeSet};

use cedro::{Duration, Instant};
use serde::{Deserialize, Serialize};

use super::Types;
use crate::record::{encode, take};

/// The first byte.
const VERSION: u8 = 1;
const MOST_BYTES: usize = 32 << 10;

/// Names of types are folded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pulse {
    pub follows_events: bool,
    /// The time of its newest event, if some gateway's clock follows events.
    pub newest: Option<Instant>,
    /// All its matches that can be decided by this time are in its outbox.
    pub done: Option<Instant>,
    /// The types that its queries read.
    pub reads: BTreeSet<String>,
    /// The types of its matches, each with how long after its time one is published.
    pub makes: BTreeMap<String, Duration>,
    /// Those of them that end at a timer, and so before every event of their time.
    pub timers: BTreeSet<String>,
    /// What may come from those of its nodes that it does not hear.
    pub lacks: Types,
}

impl Pulse {
    /// One that would be too large goes without its lists.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        encode(self, &mut bytes);
        if bytes.len() <= MOST_BYTES {
            return bytes;
        }
        let brief = Self {
            follows_events: self.follows_events,
            newest: self.newest,
            lacks: match self.lacks.is_empty() {
                true => Types::default(),
                false => Types::Any,
            },
            ..Self::default()
        };
        brief.encode()
    }

    /// One that cannot be read says nothing.
    pub fn decode(bytes: &[u8]) -> Self {
        let known = bytes.strip_prefix(&[VERSION]);
        (known.and_then(|mut rest| take(&mut rest))).unwrap_or_default()
    }

    pub fn feeds(&self, reader: &Self) -> bool {
        self.makes.keys().any(|made| reader.reads.contains(made))
    }
}
