//! Cuts JSON or CBOR into packs and records, however little of it has arrived.

use minicbor::Decoder;
use minicbor::data::Type;
use minicbor::decode::Error;
use serde_json::Value;

use super::{FIRST_LABEL, LABELS, Record};
use crate::cbor;
use crate::json::members;
use crate::text::UTF8_BOM;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Json,
    Cbor,
}

impl Encoding {
    /// No JSON starts as an array or a tag of CBOR does.
    pub(super) fn of(start: &[u8]) -> Self {
        match start.first() {
            Some(0x80..=0x9F | 0xD9) => Self::Cbor,
            _ => Self::Json,
        }
    }
}

pub(super) enum Piece {
    /// The start or the end of a pack.
    Edge,
    Filler,
    /// With the labels of JSON. After an error here, the next record can still be found.
    Record(Result<Record, String>),
}

pub(super) struct Packs {
    pub encoding: Encoding,
    /// How many arrays are open.
    pub depth: u64,
    /// How many records the open array of CBOR has left, if it says.
    pub left: Option<u64>,
    packs: u64,
    records: u64,
}

impl Packs {
    pub fn new(encoding: Encoding) -> Self {
        Self {
            encoding,
            depth: 0,
            left: None,
            packs: 1,
            records: 0,
        }
    }

    /// The piece at the start of `input` and its length, unless more must arrive or all has ended.
    pub fn next(&mut self, input: &[u8], ended: bool) -> Result<Option<(Piece, usize)>, String> {
        let next = match self.encoding {
            Encoding::Json => self.next_json(input, ended)?,
            Encoding::Cbor => match self.next_cbor(input) {
                Ok(next) => Some(next),
                Err(error) if error.is_end_of_input() => None,
                Err(error) => return Err(cbor::describe(&error)),
            },
        };
        match &next {
            None if ended && (self.depth > 0 || !input.is_empty()) => {
                self.depth = 0;
                return Err("the pack is cut off".into());
            }
            Some((Piece::Record(_), _)) => self.records += 1,
            Some((Piece::Edge, _)) if self.records > 0 => {
                (self.packs, self.records) = (self.packs + 1, 0);
            }
            _ => {}
        }
        Ok(next)
    }

    fn next_json(&mut self, input: &[u8], ended: bool) -> Result<Option<(Piece, usize)>, String> {
        Ok(match input {
            [] => None,
            [b'/' | b'`' | 0xEF] | [b'`', b'`'] | [0xEF, 0xBB] if !ended => None,
            [b' ' | b'\t' | b'\n' | b'\r' | b',' | 0x1E, ..] => Some((Piece::Filler, 1)),
            [b'[', ..] => {
                self.depth += 1;
                Some((Piece::Edge, 1))
            }
            [b']', ..] if self.depth > 0 => {
                self.depth -= 1;
                Some((Piece::Edge, 1))
            }
            [b'#', ..] | [b'/', b'/', ..] | [b'`', b'`', b'`', ..] if self.depth == 0 => {
                let line = memchr::memchr2(b'\n', b'\r', input).or(ended.then_some(input.len()));
                line.map(|length| (Piece::Filler, length))
            }
            _ if input.starts_with(UTF8_BOM) => Some((Piece::Filler, UTF8_BOM.len())),
            _ => members(input)?.map(|(record, length)| (Piece::Record(Ok(record)), length)),
        })
    }

    fn next_cbor(&mut self, input: &[u8]) -> Result<(Piece, usize), Error> {
        let (mut decoder, mut left) = (Decoder::new(input), self.left);
        let piece = if self.depth > 0 && cbor::has_more(&mut decoder, &mut left)? {
            Piece::Record(match cbor::item(&mut decoder, 0)? {
                Value::Object(record) => Ok(record.into_iter().map(with_label).collect()),
                _ => Err("it is not a map".into()),
            })
        } else if self.depth > 0 {
            self.depth = 0;
            Piece::Edge
        } else if decoder.datatype()? == Type::Tag {
            decoder.tag().map(|_| Piece::Filler)?
        } else {
            (left, self.depth) = (decoder.array()?, 1);
            Piece::Edge
        };
        self.left = left;
        Ok((piece, decoder.position()))
    }

    /// An error in the record that was last found.
    pub fn at_last(&self, why: &str) -> String {
        self.at(self.records, why)
    }

    /// An error where the next record should be.
    pub fn at_next(&self, why: &str) -> String {
        self.at(self.records + 1, why)
    }

    fn at(&self, record: u64, why: &str) -> String {
        match self.packs {
            1 => format!("SenML record {record}: {why}"),
            pack => format!("SenML record {record} of pack {pack}: {why}"),
        }
    }
}

fn with_label((key, value): (String, Value)) -> (String, Value) {
    let index = key.parse::<i8>().map(|key| i64::from(key) - FIRST_LABEL);
    let label = index
        .ok()
        .and_then(|at| LABELS.get(usize::try_from(at).ok()?));
    (label.map_or(key, |&label| label.into()), value)
}
