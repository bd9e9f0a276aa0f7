//! Sensor Measurement Lists (RFC 8428), in JSON and CBOR.
//!
//! ```
//! use cedro_kernel::Instant;
//!
//! let pack = br#"[{"bn": "cellar/", "bt": 1700000000, "n": "damp", "t": 2, "v": 71}]"#;
//! let found = cedro_io::senml::read(pack, Instant::from_micros(0))?;
//! let event = &found[0].events(|_| false)[0];
//! assert_eq!((&event["type"], &event["device"]), (&"damp".into(), &"cellar".into()));
//! assert_eq!(event["time"], 1_700_000_002.0);
//! # Ok::<(), cedro_io::ReadError>(())
//! ```

mod detect;
mod packs;
mod reader;
mod resolve;

use cedro_kernel::Instant;
use serde_json::{Map, Value};

use crate::text::UTF8_BOM;
use crate::{ReadError, cbor};
pub use detect::is_pack;
pub(crate) use detect::recognise;
use packs::{Encoding, Packs, Piece};
pub(crate) use reader::SenmlReader;
use resolve::Resolver;

type Record = Map<String, Value>;

/// Of a payload, which is resolved in memory.
const MAX_RECORDS: usize = 50_000;
/// The type that every record has.
const EVERY_RECORD: &str = "SenML";
/// The standard's labels. In CBOR the first is -6, and they count up.
const LABELS: [&str; 15] = [
    "bs", "bv", "bu", "bt", "bn", "bver", "n", "u", "v", "vs", "vb", "s", "t", "ut", "vd",
];
const FIRST_LABEL: i64 = -6;
const VALUE_LABELS: [&str; 4] = ["v", "vs", "vb", "vd"];
/// The fields that an event has besides the labels.
const WORDS: [&str; 5] = ["name", "device", "value", "unit", "sum"];

/// A record with its base fields applied.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    name: String,
    /// The record's `n`, without the base name.
    own_name: String,
    time: Instant,
    /// If the time counts from the present, by how many microseconds.
    offset: Option<i64>,
    /// Under the standard's labels, without `n` and `t`.
    fields: Record,
}

impl Measurement {
    /// The base name and the record's own, joined.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When it was measured.
    pub fn time(&self) -> Instant {
        self.time
    }

    /// Whether its time is simply the present, as when it gives none.
    pub fn is_now(&self) -> bool {
        self.offset == Some(0)
    }

    /// Its number, text, truth or data.
    pub fn value(&self) -> Option<&Value> {
        (VALUE_LABELS.iter()).find_map(|&label| self.fields.get(label))
    }

    /// The name as a device and what it measures, if it ends in a word rather than an address.
    fn parts(&self) -> Option<(&str, &str)> {
        let (device, last) = self.name.rsplit_once([':', '/'])?;
        let is_address = last.len() >= 4 && last.bytes().all(|byte| byte.is_ascii_hexdigit());
        let has_digit = last.bytes().any(|byte| byte.is_ascii_digit());
        let is_word = last.starts_with(char::is_alphabetic) && !(is_address && has_digit);
        is_word.then_some((device, last))
    }

    /// One event for each of its types that `is_read`, or else one of its usual type, which is the
    /// word that ends its name. Each has a `type`, and a `time` in seconds.
    pub fn events(&self, is_read: impl Fn(&str) -> bool) -> Vec<Map<String, Value>> {
        let usual = self.parts().map_or(self.name(), |(_, word)| word);
        let mut types: Vec<&str> = Vec::new();
        for name in [usual, &self.own_name, &self.name, EVERY_RECORD] {
            if is_read(name) && !types.iter().any(|known| known.eq_ignore_ascii_case(name)) {
                types.push(name);
            }
        }
        if types.is_empty() {
            types.push(usual);
        }
        types.into_iter().map(|name| self.event(name)).collect()
    }

    fn event(&self, event_type: &str) -> Record {
        let seconds = Value::from(self.time.as_micros() as f64 / 1e6);
        let device = self.parts().map_or(self.name(), |(device, _)| device);
        let ours = [
            ("type", Some(event_type.into())),
            ("time", Some(seconds.clone())),
            ("name", Some(self.name().into())),
            ("device", Some(device.into())),
            ("value", self.value().cloned()),
            ("unit", self.fields.get("u").cloned()),
            ("sum", self.fields.get("s").cloned()),
            ("n", Some(self.name().into())),
            ("t", Some(seconds)),
        ];
        let is_taken = |key: &str| ours.iter().any(|(our, _)| our.eq_ignore_ascii_case(key));
        let present = ours.iter().cloned();
        let present = present.filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let theirs = self.fields.iter().map(|(key, value)| match is_taken(key) {
            true => (format!("payload_{key}"), value.clone()),
            false => (key.clone(), value.clone()),
        });
        present.chain(theirs).collect()
    }
}

/// The measurements of the packs in a payload of JSON or CBOR. Relative times count from `now`.
pub fn read(payload: &[u8], now: Instant) -> Result<Vec<Measurement>, ReadError> {
    let mut rest = payload.strip_prefix(UTF8_BOM).unwrap_or(payload);
    let (mut packs, mut found) = (Packs::new(Encoding::of(rest)), Vec::new());
    let mut resolver = Resolver::default();
    loop {
        let next = packs.next(rest, true);
        let Some((piece, length)) = next.map_err(|why| ReadError::row(packs.at_next(&why)))? else {
            return Ok(found);
        };
        rest = &rest[length..];
        match piece {
            Piece::Edge => resolver = Resolver::default(),
            Piece::Filler => {}
            Piece::Record(_) if found.len() == MAX_RECORDS => {
                let why = format!("a payload may hold at most {MAX_RECORDS} records");
                return Err(ReadError::row(packs.at_last(&why)));
            }
            Piece::Record(record) => {
                let resolved = record.and_then(|record| resolver.resolve(record, now));
                found.extend(resolved.map_err(|why| ReadError::row(packs.at_last(&why)))?);
            }
        }
    }
}

/// The CBOR of a pack whose records have the labels of JSON.
pub fn to_cbor(pack: &[Map<String, Value>]) -> Vec<u8> {
    cbor::written(|encoder| {
        encoder.array(pack.len() as u64)?;
        for record in pack {
            encoder.map(record.len() as u64)?;
            for (label, value) in record {
                match LABELS.iter().position(|known| known == label) {
                    Some(index) => encoder.i64(FIRST_LABEL + index as i64)?,
                    None => encoder.str(label)?,
                };
                cbor::write(encoder, value)?;
            }
        }
        Ok(())
    })
}
