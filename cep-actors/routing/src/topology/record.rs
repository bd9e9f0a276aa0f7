//! What a gateway tells all others about itself.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::{fmt, time::Duration};

/// The most links of one gateway.
pub const MAX_LINKS: usize = 1024;
/// The longest note or pulse, in bytes.
pub const MAX_NOTE_BYTES: usize = 64 * 1024;
/// The longest name of a gateway or of a listed event type, in bytes.
pub(crate) const MAX_NAME_BYTES: usize = 256;
/// The most event types that a record lists.
pub(crate) const MAX_TYPES: usize = 1024;

/// Names a gateway and its log. Draw it at random, and keep it exactly as long as the log's
/// numbering is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GatewayId(pub u64);

impl fmt::Display for GatewayId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// What the gateway at the other end of a link is to this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    /// An equal.
    #[default]
    Peer,
    /// The one above.
    Parent,
    /// One below.
    Child,
}

/// A link that is up, as seen from one end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Neighbour {
    /// The other end.
    pub id: GatewayId,
    /// If either end says other than `Peer`, the tree prefers this link to all peers' links.
    pub role: Role,
    /// The longest that the link takes. The larger of the two ends' figures counts.
    pub latency: Duration,
}

/// A gateway's description of itself. Of two with the same id, the greater is the newer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Record {
    /// Whose it is.
    pub id: GatewayId,
    /// Grows with each change.
    pub version: u64,
    /// Its name, for people.
    pub name: String,
    /// Its links, in order of id.
    pub neighbours: Vec<Neighbour>,
    /// The event types that it advertises, as [`type_key`](crate::type_key) spells them.
    pub types: Vec<String>,
    /// Whether it declares that it publishes no others.
    pub complete: bool,
    /// See [`Router::set_note`](crate::Router::set_note).
    #[serde(with = "opaque")]
    pub note: Bytes,
    /// See [`Router::set_pulse`](crate::Router::set_pulse).
    #[serde(with = "opaque")]
    pub pulse: Bytes,
}

impl Record {
    /// Whether events of this type may come from the gateway.
    pub fn may_publish(&self, event_type: &str) -> bool {
        !self.complete || self.types.contains(&crate::type_key(event_type))
    }

    pub(crate) fn neighbour(&self, id: GatewayId) -> Option<&Neighbour> {
        let found = self.neighbours.binary_search_by_key(&id, |n| n.id);
        found.ok().map(|at| &self.neighbours[at])
    }

    pub(crate) fn is_well_formed(&self) -> bool {
        self.name.len() <= MAX_NAME_BYTES
            && self.note.len() <= MAX_NOTE_BYTES
            && self.pulse.len() <= MAX_NOTE_BYTES
            && self.neighbours.len() <= MAX_LINKS
            && self.neighbours.is_sorted_by(|a, b| a.id < b.id)
            && self.types.len() <= MAX_TYPES
            && self.types.iter().all(|name| name.len() <= MAX_NAME_BYTES)
    }

    pub(crate) fn weight(&self) -> usize {
        let types: usize = self.types.iter().map(|name| 4 + name.len()).sum();
        let notes = self.note.len() + self.pulse.len();
        32 + self.name.len() + 24 * self.neighbours.len() + types + notes
    }
}

mod opaque {
    use bytes::Bytes;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Bytes, to: S) -> Result<S::Ok, S::Error> {
        bytes[..].serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
        Vec::<u8>::deserialize(from).map(Bytes::from)
    }
}
