//! What a source hands in, and the answer that it gets.

use std::sync::Arc;

use bytes::Bytes;
use cedro::{Datum, Instant};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How to read JSON objects as events. What is left unset is found as `cedro run` finds it.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The type, whatever the object says.
    pub event_type: Option<String>,
    /// The type of an object that names none.
    pub default_type: Option<String>,
    /// The field that holds the type.
    pub type_field: Option<String>,
    /// The field that holds the time.
    pub time_field: Option<String>,
    /// Whether to stamp an object on arrival even if it has a time.
    pub ignore_time: bool,
    /// The zone of dates that name none, if it is not the gateway's.
    pub time_zone: Option<TimeZone>,
    /// Fields to add to each object, in place of any of its own with the same name.
    pub fields: Map<String, Value>,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Json {
        text: Bytes,
        reading: Arc<Reading>,
        /// For objects that have no time of their own.
        time: Option<Instant>,
    },
    Rejected(Bytes, String),
}

/// Events that are stored together or not at all, with their source's place in its input.
#[derive(Clone, Debug)]
pub struct Batch {
    pub(crate) source: Arc<str>,
    /// Whether a link may have held its events up, so that none is left out as late.
    pub(crate) is_backlog: bool,
    pub(crate) items: Vec<Item>,
    pub(crate) cursor: Option<Vec<u8>>,
    /// The gateway whose events these are, if they came over a link.
    pub(crate) origin: Option<cedro_routing::GatewayId>,
    pub(crate) arrival: crate::links::Arrival,
    bytes: usize,
}

impl Batch {
    /// An empty batch. `source` names it in metrics and among late events, and keys its cursor.
    pub fn new(source: &str) -> Self {
        Self {
            source: source.into(),
            is_backlog: false,
            items: Vec::new(),
            cursor: None,
            origin: None,
            arrival: Default::default(),
            bytes: 0,
        }
    }

    /// Adds one JSON object, lines of them or an array. What is broken is kept with the late events.
    pub fn push_json(&mut self, text: impl Into<Bytes>, reading: &Arc<Reading>) {
        self.push(text.into(), reading.clone(), None);
    }

    /// Adds an event that happened at `time` by the wall clock, or else now.
    pub fn push_values<'a>(
        &mut self,
        event_type: &str,
        time: Option<Instant>,
        fields: impl IntoIterator<Item = (&'a str, Datum<'a>)>,
    ) {
        let mut object = Map::from_iter([("type".to_owned(), event_type.into())]);
        object.extend((fields.into_iter()).map(|(name, datum)| (name.to_owned(), json_of(datum))));
        let reading = Reading {
            event_type: Some(event_type.into()),
            ignore_time: true,
            ..Reading::default()
        };
        self.push(Value::from(object).to_string().into(), reading.into(), time);
    }

    pub(crate) fn push(&mut self, text: Bytes, reading: Arc<Reading>, time: Option<Instant>) {
        self.bytes += text.len();
        self.items.push(Item::Json {
            text,
            reading,
            time,
        });
    }

    /// Adds input that is no event, to be counted and kept with the late events.
    pub fn reject(&mut self, input: &[u8], why: &str) {
        self.bytes += input.len();
        let input = Bytes::copy_from_slice(input);
        self.items.push(Item::Rejected(input, why.into()));
    }

    /// Sets what [`Hub::cursor`](crate::Hub::cursor) gives once this batch is stored.
    pub fn set_cursor(&mut self, cursor: Vec<u8>) {
        self.cursor = Some(cursor);
    }

    /// How many times something was added.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether nothing was added.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// The size of what was added.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

pub(crate) fn json_of(datum: Datum) -> Value {
    match datum {
        Datum::Missing => Value::Null,
        Datum::Bool(value) => value.into(),
        Datum::Int(value) => value.into(),
        Datum::Float(value) => value.into(),
        Datum::Time(micros) | Datum::Duration(micros) => (micros as f64 / 1e6).into(),
        Datum::Text(text) => text.into(),
    }
}

/// What became of a batch's events. Each is accepted, late or refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// How many were taken.
    pub accepted: u64,
    /// Of those, how many were just too late, and count as of a later time than their own.
    pub moved: u64,
    /// Of those taken, how many have a type that no query reads.
    pub ignored: u64,
    /// How many were left out because later times had been decided.
    pub late: u64,
    /// How many were left out for another reason.
    pub refused: u64,
    /// The first few that were left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

/// An event that was left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// The line of its text on which it starts, from 1.
    pub line: u64,
    /// The kind of fault.
    pub reason: Reason,
    /// A sentence for the user.
    pub why: String,
}

/// Why an event was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Reason {
    /// Later times had been decided.
    Late,
    /// Its time is too far ahead of the wall clock.
    Future,
    /// It could not be read as an event.
    Invalid,
}
