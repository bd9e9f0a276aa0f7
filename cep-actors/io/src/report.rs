//! What a reader noticed besides the events.

use cedro_clauses::Value;

use crate::{ReadError, TimeUnit, WantedType};

/// The most names of types, or of one type's fields, that a report keeps.
pub(crate) const MAX_NAMES: usize = 512;

/// Counts and findings that a user should hear of.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Rows that were read as events, late ones included.
    pub events: u64,
    /// Of those, the ones without the field that was named as their type.
    pub untyped: u64,
    /// Events of a pipe that were dropped because they came too late.
    pub late: u64,
    /// The lateness that would have kept them all, in microseconds.
    pub needed_lateness: u64,
    /// Events of a pipe that were passed on early because the buffer for reordering was full.
    pub hurried: u64,
    /// Broken rows that were skipped.
    pub skipped: u64,
    /// The first of those.
    pub first_skipped: Option<ReadError>,
    /// Rows with fewer cells than their header.
    pub short_rows: u64,
    /// Rows under a header that were passed over because they hold the columns' units.
    pub units_rows: u64,
    /// Rows that were passed over because they sum up the others.
    pub totals_rows: u64,
    /// Times that were numbers where their input's first was a date, or the reverse.
    pub mixed_times: u64,
    /// Whether an input's first time is a number that also spells a date, such as `20240131`.
    pub maybe_compact_dates: bool,
    /// Local times in an hour that the clocks repeat, which were placed by the rows before them.
    pub repeated_times: u64,
    /// The unit, other than seconds, that the size of a time showed.
    pub inferred_unit: Option<TimeUnit>,
    /// Whether a table's first time is a number that a spreadsheet would mean as a day.
    pub maybe_serial_days: bool,
    /// Records of SenML whose times count from the present.
    pub relative_times: u64,
    /// Whether an input was SenML, and its events took their types from their names.
    pub senml_without_type: bool,
    /// What was seen of each wanted type, in their order.
    pub types: Vec<TypeReport>,
    /// The first few hundred names of types that were not wanted.
    pub other_types: Vec<String>,
}

/// What the input held of one wanted type.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TypeReport {
    /// How many events.
    pub events: u64,
    /// For each wanted field, whether any of them had a value for it.
    pub had_field: Vec<bool>,
    /// For each wanted field, its first value. One after the first thousand events may be missed.
    pub first_values: Vec<Value<String>>,
    /// The names of the fields of the first of them.
    pub field_names: Vec<String>,
}

impl Report {
    pub(crate) fn new(wanted: &[WantedType]) -> Self {
        let types = wanted.iter().map(|wanted| TypeReport {
            had_field: vec![false; wanted.fields.len()],
            first_values: vec![Value::Missing; wanted.fields.len()],
            ..TypeReport::default()
        });
        Self {
            types: types.collect(),
            ..Self::default()
        }
    }

    /// Adds the report of the next part of the same input, less what only a first row tells.
    pub(crate) fn continue_with(&mut self, mut part: Report) {
        (part.maybe_compact_dates, part.maybe_serial_days) = (false, false);
        let known: Vec<_> = self.other_types.iter().map(|n| n.to_lowercase()).collect();
        (part.other_types).retain(|name| !known.contains(&name.to_lowercase()));
        for (ours, theirs) in self.types.iter().zip(&mut part.types) {
            if ours.events > 0 {
                theirs.field_names.clear();
            }
        }
        self.absorb(&part);
    }

    /// Adds the report of another input.
    pub(crate) fn absorb(&mut self, other: &Report) {
        self.events += other.events;
        self.untyped += other.untyped;
        self.late += other.late;
        self.needed_lateness = self.needed_lateness.max(other.needed_lateness);
        self.hurried += other.hurried;
        self.skipped += other.skipped;
        self.first_skipped = self.first_skipped.take().or(other.first_skipped.clone());
        self.short_rows += other.short_rows;
        self.units_rows += other.units_rows;
        self.totals_rows += other.totals_rows;
        self.mixed_times += other.mixed_times;
        self.maybe_compact_dates |= other.maybe_compact_dates;
        self.repeated_times += other.repeated_times;
        self.inferred_unit = self.inferred_unit.or(other.inferred_unit);
        self.maybe_serial_days |= other.maybe_serial_days;
        self.relative_times += other.relative_times;
        self.senml_without_type |= other.senml_without_type;
        add_names(&mut self.other_types, &other.other_types);
        for (ours, theirs) in self.types.iter_mut().zip(&other.types) {
            ours.events += theirs.events;
            add_names(&mut ours.field_names, &theirs.field_names);
            for (had, also) in ours.had_field.iter_mut().zip(&theirs.had_field) {
                *had |= also;
            }
            for (first, other) in ours.first_values.iter_mut().zip(&theirs.first_values) {
                if first.is_missing() {
                    first.clone_from(other);
                }
            }
        }
    }
}

fn add_names(names: &mut Vec<String>, more: &[String]) {
    for name in more {
        if names.len() < MAX_NAMES && !names.contains(name) {
            names.push(name.clone());
        }
    }
}
