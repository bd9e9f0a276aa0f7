//! What a reader is told: which events are wanted and how the input is written.

use cedro_kernel::{Duration, Instant};
use jiff::tz::TimeZone;

use crate::{DateOrder, TimeUnit};

/// The usual names of the time field, the most likely first.
pub(crate) const TIME_NAMES: &[&str] = &[
    "time",
    "timestamp",
    "@timestamp",
    "_time",
    "ts",
    "datetime",
    "date_time",
    "time_stamp",
    "event_time",
    "eventtime",
    "last_changed",
    "last_updated",
    "time_fired",
    "created_at",
    "createdat",
    "date",
    "epoch",
    "unix_time",
    "t",
];

/// The usual names of the type field, the most likely first.
pub(crate) const TYPE_NAMES: &[&str] = &[
    "type",
    "event_type",
    "eventtype",
    "@type",
    "_type",
    "event",
    "event_name",
    "eventname",
    "kind",
    "entity_id",
];

/// An event type to read, and the fields to take from it. Names ignore letter case.
#[derive(Clone, Debug)]
pub struct WantedType {
    pub(crate) name: String,
    pub(crate) fields: Vec<WantedField>,
}

#[derive(Clone, Debug)]
pub(crate) struct WantedField {
    pub name: String,
    pub is_text: bool,
}

impl WantedType {
    /// The type of this name, with no fields yet.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            fields: Vec::new(),
        }
    }

    /// The types that a program's queries read, and the index of each among its inputs.
    pub fn of_program(program: &cedro::Program) -> (Vec<Self>, Vec<usize>) {
        let add = |to: Self, field: &cedro::Field| to.field(field.name(), field.is_text());
        let wanted =
            |input: &cedro::Input| input.fields().iter().fold(Self::new(input.name()), add);
        let inputs = program.inputs().iter().enumerate();
        let read = inputs.filter(|(_, input)| input.is_read());
        read.map(|(index, input)| (wanted(input), index)).unzip()
    }

    /// Adds a field; `a.b` reaches into nested JSON. With `is_text`, a CSV cell stays text
    /// whatever it spells.
    pub fn field(mut self, name: &str, is_text: bool) -> Self {
        self.fields.push(WantedField {
            name: name.to_lowercase(),
            is_text,
        });
        self
    }
}

/// The character between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// How the input is written. What is left unset is found from the input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The type of every row.
    pub event_type: Option<String>,
    /// The field that holds the type.
    pub type_field: Option<String>,
    /// The field that holds the time, or several whose texts are joined by spaces.
    pub time_fields: Vec<String>,
    /// The names of the columns of a table without a header.
    pub columns: Vec<String>,
    /// The unit of a time that is a plain number.
    pub time_unit: Option<TimeUnit>,
    /// The zone of a date that names none. UTC if unset.
    pub time_zone: Option<TimeZone>,
    /// How to read `03/04/2024`.
    pub date_order: Option<DateOrder>,
    /// How to read a cell such as `1,234`.
    pub decimal_mark: Option<DecimalMark>,
    /// The time from which the relative times of SenML count. If unset, when they are read.
    pub now: Option<Instant>,
    /// How far behind the newest event of a pipe another may be.
    pub lateness: Duration,
    /// Whether a broken row is counted and passed over, instead of ending the input.
    pub skip_bad_rows: bool,
    /// Whether each event has two values after its fields: its input's name and its line.
    pub places: bool,
    /// Whether each event keeps all its fields, for `Event::write_whole`. No type may be wanted.
    #[doc(hidden)]
    pub whole: bool,
    /// How many threads may read a large file. The outcome is that of one.
    pub threads: usize,
}

impl ReadOptions {
    /// The names under which to look for the type; none if every row has the same.
    pub(crate) fn type_names(&self) -> Vec<&str> {
        match (&self.event_type, &self.type_field) {
            (Some(_), _) => Vec::new(),
            (None, Some(field)) => vec![field],
            (None, None) => TYPE_NAMES.to_vec(),
        }
    }
}
