//! The services as the store keeps them: a version, a checksum and JSON, in one row of `cursors`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::connectors::Destination;

/// No section has this name, since theirs have a dot.
pub(crate) const SOURCE: &str = "services";
const VERSION: u8 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Service {
    /// The name of its query.
    pub query: String,
    /// That query, with the declarations that came with it.
    pub text: String,
    pub destination: Destination,
}

pub(crate) type Record = BTreeMap<String, Service>;

pub(super) fn encode(record: &Record) -> Vec<u8> {
    let json = serde_json::json!(record).to_string().into_bytes();
    let checksum = crc32fast::hash(&json).to_le_bytes();
    [&[VERSION][..], &checksum, &json].concat()
}

pub(super) fn decode(saved: Option<&[u8]>) -> Result<Record, &'static str> {
    let damaged = "the stored list of services is damaged";
    match saved {
        None => Ok(Record::new()),
        Some([VERSION, rest @ ..]) => match rest.split_first_chunk() {
            Some((&checksum, json)) if u32::from_le_bytes(checksum) == crc32fast::hash(json) => {
                serde_json::from_slice(json).or(Err(damaged))
            }
            _ => Err(damaged),
        },
        Some(_) => Err("another version of cedro stored the list of services"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read_and_damage_is_noticed() {
        let json = br#"{"a":{"query":"Q","text":"EVENT Q WHEN A","destination":
            {"mqtt":{"broker":"home","topic":"t","payload":null,"retain":true}}}}"#;
        let saved = [&[1][..], &crc32fast::hash(json).to_le_bytes(), json].concat();
        let record = decode(Some(&saved)).unwrap();
        assert_eq!(record["a"].destination.describe().1["retain"], true);
        assert!(decode(Some(&encode(&record))) == Ok(record));
        for at in 0..saved.len() {
            let mut changed = saved.clone();
            changed[at] ^= 2;
            assert!(decode(Some(&changed)).is_err() && decode(Some(&saved[..at])).is_err());
        }
    }
}
