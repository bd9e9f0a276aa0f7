//! From one JSON object to one event.

use cedro_clauses::{Datum, Value};
use cedro_kernel::Instant;

use super::keys::{Keys, field_names};
use super::scan::{Fault, Kind, MAX_JSON_DEPTH, Scanner, Span};
use crate::builder::Builder;
use crate::error::{excerpt, list};
use crate::number::{number_or_text, small_integer};
use crate::options::TIME_NAMES;
use crate::text::{UTF8_BOM, to_utf8};
use crate::time::looks_like_time;
use crate::window::{MAX_ROW_BYTES, too_long};
use crate::{DateHabits, Event, ReadError, ReadOptions, Report, TimeStyle, TimeUnit, WantedType};

/// Decodes JSON objects one at a time, such as the payloads of messages.
///
/// ```
/// use cedro_clauses::Datum;
/// use cedro_io::{JsonDecoder, ReadOptions, WantedType};
/// use cedro_kernel::Instant;
///
/// let wanted = [WantedType::new("Door").field("lock.open", false)];
/// let mut decoder = JsonDecoder::new(&wanted, &ReadOptions::default());
/// let arrival = Instant::from_micros(7);
///
/// let event = decoder.decode(br#"{"type":"door","lock":{"open":true}}"#, Some(arrival))?;
/// assert_eq!((event.wanted_type(), event.time()), (Some(0), arrival));
/// assert_eq!(event.values().collect::<Vec<_>>(), [Datum::Bool(true)]);
/// # Ok::<(), cedro_io::ReadError>(())
/// ```
pub struct JsonDecoder {
    pub(crate) builder: Builder,
    pub(super) keys: Keys,
    /// The slots of each wanted type's fields.
    pub(super) fields: Vec<Vec<usize>>,
    pub(super) type_slots: Vec<usize>,
    /// The slots of the usual names of the time, of which the first with a value counts.
    pub(super) time_slots: Vec<usize>,
    /// The slots whose texts together are the time: the named ones, or else `date` and `time`.
    pub(super) joined_slots: Vec<usize>,
    time_fields: Vec<String>,
    pub(super) rows: Option<super::rows::Rows>,
    pub(super) unescaped: Vec<u8>,
    joined: Vec<u8>,
    pub(super) decoded: String,
}

impl JsonDecoder {
    /// A decoder that takes the `wanted` types and fields.
    pub fn new(wanted: &[WantedType], options: &ReadOptions) -> Self {
        let mut keys = Keys::new();
        let mut choose = |names: &[&str]| names.iter().map(|name| keys.choose(name)).collect();
        let named: Vec<&str> = options.time_fields.iter().map(String::as_str).collect();
        let (time_slots, joined_slots) = match named.len() {
            0 => (choose(TIME_NAMES), choose(&["date", "time"])),
            1 => (choose(&named), Vec::new()),
            _ => (Vec::new(), choose(&named)),
        };
        let type_slots = choose(&options.type_names());
        let fields = wanted.iter().map(|wanted| {
            let names: Vec<&str> = wanted.fields.iter().map(|f| f.name.as_str()).collect();
            choose(&names)
        });
        Self {
            builder: Builder::new(wanted, options),
            fields: fields.collect(),
            keys,
            type_slots,
            time_slots,
            joined_slots,
            time_fields: options.time_fields.clone(),
            rows: None,
            unescaped: Vec::new(),
            joined: Vec::new(),
            decoded: String::new(),
        }
    }

    /// Decodes a payload that is one object. One without a time gets `arrival`, or is an error if
    /// there is none.
    pub fn decode(
        &mut self,
        payload: &[u8],
        arrival: Option<Instant>,
    ) -> Result<Event<'_>, ReadError> {
        if payload.len() > MAX_ROW_BYTES {
            return Err(ReadError::row(too_long()));
        }
        let payload = payload.strip_prefix(UTF8_BOM).unwrap_or(payload);
        let payload = payload.trim_ascii();
        let scanned = self.scan(payload).and_then(|length| {
            let is_all = length == payload.len();
            is_all.then_some(()).ok_or((Fault::Unexpected, length))
        });
        scanned.map_err(|(fault, at)| ReadError::row(describe(fault, payload, at)))?;
        self.build(payload, arrival)?;
        Ok(self.builder.record.event())
    }

    /// Makes an object without a type an error even where the options name the type's field.
    #[must_use]
    pub fn requiring_a_type(mut self) -> Self {
        self.builder.allows_untyped = false;
        self
    }

    /// As [`JsonDecoder::decode`], for the object at the start of `input`. Gives its length too.
    pub fn decode_first(
        &mut self,
        input: &[u8],
        arrival: Option<Instant>,
    ) -> Result<(Event<'_>, usize), ReadError> {
        let length = self.measure(input)?;
        self.build(&input[..length], arrival)?;
        Ok((self.builder.record.event(), length))
    }

    /// The length of the object at the start of `input`.
    pub fn measure(&mut self, input: &[u8]) -> Result<usize, ReadError> {
        match self.scan(input) {
            Ok(length) if length <= MAX_ROW_BYTES => Ok(length),
            Ok(_) => Err(ReadError::row(too_long())),
            Err((fault, at)) => Err(ReadError::row(describe(fault, input, at))),
        }
    }

    /// The type that `object` names, which has to be the one that was last decoded. It is empty if
    /// the options give every object its type.
    pub fn type_in<'a>(&'a mut self, object: &'a [u8]) -> &'a str {
        let name = self.keys.first_of(&self.type_slots);
        let name = name.filter(|span| span.end <= object.len());
        let name = name.map_or(&[][..], |span| span.text(object, &mut self.unescaped));
        to_utf8(name.trim_ascii(), &mut self.decoded)
    }

    /// Sets the unit of the times to come that are numbers. Without one, their size tells it.
    pub fn set_time_unit(&mut self, unit: Option<TimeUnit>) {
        self.builder.times.unit = unit;
    }

    /// The form of the first time that was read.
    pub fn time_style(&self) -> Option<&TimeStyle> {
        self.builder.times.style.as_ref()
    }

    /// What the dates so far have taught it.
    pub fn date_habits(&self) -> DateHabits {
        self.builder.times.habits()
    }

    /// Reads the dates to come as the decoder would that had these habits.
    pub fn set_date_habits(&mut self, habits: DateHabits) {
        self.builder.times.set_habits(habits);
    }

    /// What the payloads so far have held.
    pub fn report(&self) -> Report {
        self.builder.report()
    }

    /// The length of the object at the start of `input`, or a fault and its offset.
    #[inline]
    pub(super) fn scan(&mut self, input: &[u8]) -> Result<usize, (Fault, usize)> {
        let mut scanner = Scanner::at(input, 0);
        match self.keys.read(&mut scanner) {
            Ok(()) => Ok(scanner.at),
            Err(fault) => Err((fault, scanner.at)),
        }
    }

    /// Makes the record of the object that was last scanned.
    #[inline]
    pub(super) fn build(
        &mut self,
        object: &[u8],
        arrival: Option<Instant>,
    ) -> Result<(), ReadError> {
        let time = self.time(object)?.or(arrival);
        let time = time.ok_or_else(|| self.no_time(object))?;
        let name = self.keys.first_of(&self.type_slots);
        let name = name.map_or(&[][..], |span| span.text(object, &mut self.unescaped));
        let wanted = self.builder.begin(time, name)?;
        if let Some(wanted) = wanted {
            if !self.push_row(object, wanted) {
                for (field, &slot) in self.fields[wanted].iter().enumerate() {
                    let span = self.keys.get(slot).unwrap_or_default();
                    let value = value_of(span, object, &mut self.unescaped, &mut self.decoded);
                    self.builder.push(wanted, field, value);
                }
            }
        } else if let Some(whole) = &mut self.builder.whole {
            whole.begin(to_utf8(name, &mut self.decoded));
            whole.add_members(object);
            self.builder.record.push(whole.value());
        }
        self.builder.finish(wanted, || field_names(object));
        Ok(())
    }

    #[inline]
    fn time(&mut self, object: &[u8]) -> Result<Option<Instant>, ReadError> {
        let can_join = |keys: &Keys, slots: &[usize]| {
            !slots.is_empty() && slots.iter().all(|&slot| keys.get(slot).is_some())
        };
        let joins = can_join(&self.keys, &self.joined_slots);
        if let Some(span) = self.keys.first_of(&self.time_slots) {
            let text = span.text(object, &mut self.unescaped);
            if !joins || looks_like_time(text) {
                return self.builder.times.parse(text).map(Some);
            }
        }
        if !joins {
            return Ok(None);
        }
        self.joined.clear();
        for span in self.joined_slots.iter().flat_map(|&s| self.keys.get(s)) {
            self.joined.extend(span.text(object, &mut self.unescaped));
            self.joined.push(b' ');
        }
        self.builder.times.parse(&self.joined).map(Some)
    }

    #[cold]
    fn no_time(&self, object: &[u8]) -> ReadError {
        let has = list(&field_names(object));
        ReadError::row(match self.time_fields.as_slice() {
            [] => format!("the event has no time; name its field with --time-field (it has {has})"),
            named => format!(
                "the event lacks the time field {} (it has {has})",
                list(named)
            ),
        })
    }
}

/// The value at `span` of `input`, whose text may end up in one of the buffers.
pub(super) fn value_of<'a>(
    span: Span,
    input: &'a [u8],
    unescaped: &'a mut Vec<u8>,
    decoded: &'a mut String,
) -> Datum<'a> {
    let text = span.text(input, unescaped);
    match span.kind {
        Kind::Null => Value::Missing,
        Kind::True | Kind::False => Value::Bool(span.kind == Kind::True),
        Kind::Number => match small_integer(text) {
            Some(whole) => Value::Int(whole),
            None => number_or_text(to_utf8(text, decoded)),
        },
        _ => Value::Text(to_utf8(text, decoded)),
    }
}

/// The sentence for a fault at offset `at` of `input`.
pub(super) fn describe(fault: Fault, input: &[u8], at: usize) -> String {
    let line_at = |at: usize| {
        let mut lines = input[at..].split(|byte| matches!(byte, b'\n' | b'\r'));
        lines.next().unwrap_or_default()
    };
    match fault {
        Fault::Incomplete => "the JSON object is cut off".to_owned(),
        Fault::TooDeep => format!("the JSON nests deeper than the limit of {MAX_JSON_DEPTH}"),
        Fault::Unexpected if at == 0 => {
            format!("expected a JSON object, found {}", excerpt(line_at(0)))
        }
        Fault::Unexpected if line_at(at).is_empty() => {
            "invalid JSON: the line ends inside a string".to_owned()
        }
        Fault::Unexpected => {
            let found = excerpt(line_at(at));
            match memchr::memchr_iter(b'\n', &input[..at]).count() {
                0 => format!("invalid JSON at {found}"),
                below => format!(
                    "the JSON object that starts here is cut off or invalid: \
                     {below} line(s) below, {found} cannot continue it"
                ),
            }
        }
    }
}
