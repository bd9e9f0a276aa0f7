//! What all formats share: from a row's type, time and values to a record.

use cedro_clauses::Datum;
use cedro_kernel::Instant;

use crate::event::Record;
use crate::names::Names;
use crate::quick::RecentTypes;
use crate::report::MAX_NAMES;
use crate::text::decode_text;
use crate::time::TimeParser;
use crate::whole::Whole;
use crate::window::Window;
use crate::{ReadError, ReadOptions, Report, WantedType};

/// Longer names of unwanted types are not remembered.
const MAX_NAME_BYTES: usize = 200;
/// So many events of a type are read the plain way, while a field of it has had no value.
const WATCHED_EVENTS: u64 = 1000;

pub(crate) struct Builder {
    pub times: TimeParser,
    pub record: Record,
    pub report: Report,
    /// The wanted types by index, and the other types that were seen.
    types: Names<Option<usize>>,
    pub recent: RecentTypes,
    /// The type of every row, if they all have the same.
    fixed_type: Option<Option<usize>>,
    /// Where the user names the type field, rows without it are other traffic, not broken.
    pub allows_untyped: bool,
    /// The input's name, if events are to tell their place.
    pub place: Option<String>,
    /// The current row, if events are to keep all their fields.
    pub whole: Option<Box<Whole>>,
}

impl Builder {
    pub fn new(wanted: &[WantedType], options: &ReadOptions) -> Self {
        let mut builder = Self {
            times: TimeParser::new(options),
            record: Record::default(),
            report: Report::new(wanted),
            types: Names::new(),
            recent: RecentTypes::new(),
            fixed_type: None,
            place: None,
            whole: options.whole.then(|| Box::new(Whole::new(options))),
            allows_untyped: options.type_field.is_some(),
        };
        for (index, wanted) in wanted.iter().enumerate() {
            builder.types.insert(&wanted.name, Some(index));
        }
        let fixed = options.event_type.as_ref();
        builder.fixed_type = fixed.map(|name| builder.look_up(name.as_bytes()));
        builder
    }

    /// Starts the record of a row whose type field holds `name`, and returns its wanted type.
    #[inline]
    pub fn begin(&mut self, time: Instant, name: &[u8]) -> Result<Option<usize>, ReadError> {
        let wanted = match (self.fixed_type, name.trim_ascii()) {
            (Some(fixed), _) => fixed,
            (None, []) if self.allows_untyped => {
                self.report.untyped += 1;
                None
            }
            (None, []) => {
                return Err(ReadError::untyped(
                    "the event has no type; name the field that holds it with --type-field, \
                     or give every row one with --type",
                ));
            }
            (None, name) => self.look_up(name),
        };
        self.record.begin(time, wanted);
        Ok(wanted)
    }

    /// The wanted type of rows with this name, if the report needs no more than counts of them.
    #[inline(never)]
    pub fn familiar_type(&mut self, name: &[u8]) -> Option<Option<usize>> {
        let wanted = match (self.fixed_type, name.trim_ascii()) {
            (Some(fixed), _) => fixed,
            (None, []) => return None,
            (None, name) => self.types.get(name)?,
        };
        let Some(seen) = wanted.map(|wanted| &self.report.types[wanted]) else {
            return (self.report.events > 0).then_some(None);
        };
        let had_all = seen.events > 0 && seen.had_field.iter().all(|&had| had);
        (had_all || seen.events >= WATCHED_EVENTS).then_some(wanted)
    }

    #[inline]
    fn look_up(&mut self, name: &[u8]) -> Option<usize> {
        self.types.get(name).unwrap_or_else(|| {
            if self.report.other_types.len() < MAX_NAMES && name.len() <= MAX_NAME_BYTES {
                let name = decode_text(name);
                self.types.insert(&name, None);
                self.report.other_types.push(name);
            }
            None
        })
    }

    #[inline]
    pub fn push(&mut self, wanted: usize, field: usize, value: Datum<'_>) {
        let seen = &mut self.report.types[wanted];
        if !seen.had_field[field] && !value.is_missing() {
            seen.had_field[field] = true;
            seen.first_values[field] = value.map_text(|&text| text.into());
        }
        self.record.push(value);
    }

    /// Ends the record. `field_names` is asked once for each wanted type.
    #[inline]
    pub fn finish(&mut self, wanted: Option<usize>, field_names: impl FnOnce() -> Vec<String>) {
        self.record.finish();
        self.report.events += 1;
        if let Some(wanted) = wanted {
            let seen = &mut self.report.types[wanted];
            if seen.events == 0 {
                seen.field_names = field_names();
                seen.field_names.truncate(MAX_NAMES);
            }
            seen.events += 1;
        }
    }

    /// Adds the place of the row at the start of `window` to the finished record, if that is wanted.
    #[inline]
    pub fn locate(&mut self, window: &mut Window) {
        if self.place.is_some() {
            self.locate_at(window.line());
        }
    }

    /// As [`Builder::locate`], for a row on this line.
    #[cold]
    pub fn locate_at(&mut self, line: u64) {
        if let Some(name) = &self.place {
            self.record.push(Datum::Text(name));
            self.record.push(Datum::Int(line as i64));
            self.record.finish();
        }
    }

    pub fn report(&self) -> Report {
        Report {
            inferred_unit: self.times.inferred_unit,
            mixed_times: self.times.mixed,
            maybe_compact_dates: self.times.maybe_compact,
            repeated_times: self.times.repeated,
            ..self.report.clone()
        }
    }
}
