//! An event as it travels between gateways.

use std::sync::Arc;

use bytes::Bytes;
use cedro::Instant;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An event, whole. Clones share its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Its type, in any letter case.
    pub event_type: Arc<str>,
    /// When it happened.
    pub time: Instant,
    /// A JSON object with its fields. A `type` or `time` in there is not read.
    pub json: Bytes,
    /// What a gateway notes of a match's ancestry. Routing only carries it.
    pub lineage: Bytes,
}

impl Event {
    /// An event without a lineage.
    pub fn new(event_type: impl Into<Arc<str>>, time: Instant, json: impl Into<Bytes>) -> Self {
        Self {
            event_type: event_type.into(),
            time,
            json: json.into(),
            lineage: Bytes::new(),
        }
    }
}

/// The form in which the names of types are compared.
pub fn type_key(name: &str) -> String {
    cedro_io::name_key(name)
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&*self.event_type, self.time, &*self.json, &*self.lineage).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (event_type, time, json, lineage) =
            <(String, Instant, Vec<u8>, Vec<u8>)>::deserialize(deserializer)?;
        Ok(Self {
            lineage: lineage.into(),
            ..Self::new(event_type, time, json)
        })
    }
}
