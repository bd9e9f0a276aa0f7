//! From a batch's text to the values that the queries read. This runs off the core thread.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use cedro::{Duration, Instant};
use cedro_io::{Event, JsonDecoder, ReadError, ReadOptions};
use jiff::tz::TimeZone;

use crate::archive::{Slot, Texts};
use crate::batch::{Batch, Item, Reading};
use crate::record::encode;
use crate::schema::Schema;

/// Stands for the time of an event that has none. No text is read as this.
const UNSTAMPED: Instant = Instant::MIN;
/// No object has a field of this name.
pub(crate) const NO_FIELD: &str = "\0";

pub(crate) struct Decoded {
    pub batch: Arc<Batch>,
    pub schema: Arc<Schema>,
    pub events: Vec<Entry>,
    pub values: Vec<u8>,
    /// The events whole, for the archive.
    pub texts: Arc<Texts>,
    pub faults: Vec<Fault>,
    /// That of the laxest object that reads one of the events.
    pub deadline: Duration,
}

pub(crate) struct Entry {
    pub time: Option<Instant>,
    /// None if no query reads its type.
    pub route: Option<usize>,
    pub values: Range<usize>,
    pub whole: Slot,
    pub place: Place,
}

/// Where something stands in a batch.
#[derive(Clone)]
pub(crate) struct Place {
    item: usize,
    range: Range<usize>,
}

pub(crate) struct Fault {
    pub place: Place,
    pub why: String,
}

impl Decoded {
    /// With `is_strict` it stops at the first fault, and else goes on at the next line.
    pub fn new(batch: Arc<Batch>, schema: Arc<Schema>, zone: &TimeZone, is_strict: bool) -> Self {
        let mut decoded = Self {
            batch: batch.clone(),
            schema: schema.clone(),
            events: Vec::new(),
            values: Vec::new(),
            texts: Arc::default(),
            faults: Vec::new(),
            deadline: Duration::ZERO,
        };
        let (mut readers, mut texts) = (HashMap::new(), Texts::with_capacity(batch.bytes()));
        for (item, content) in batch.items.iter().enumerate() {
            match content {
                Item::Rejected(input, why) => decoded.fault(item, 0..input.len(), why),
                Item::Json {
                    text,
                    reading,
                    time,
                } => {
                    let key = (
                        (&reading.event_type, &reading.default_type),
                        (&reading.type_field, &reading.time_field),
                        reading.ignore_time,
                        (reading.time_zone.as_ref()).map(|_| Arc::as_ptr(reading)),
                    );
                    let reader = readers.entry(key);
                    let reader = reader.or_insert_with(|| Reader::new(&schema, reading, zone));
                    reader.set_fields(reading);
                    decoded.read((item, text), reader, *time, is_strict, &mut texts);
                }
            }
        }
        decoded.texts = Arc::new(texts);
        decoded
    }

    fn read(
        &mut self,
        (item, text): (usize, &[u8]),
        reader: &mut Reader,
        time: Option<Instant>,
        is_strict: bool,
        texts: &mut Texts,
    ) {
        let mut at = text.len() - text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).len();
        let mut array = None;
        while let Some(&byte) = text.get(at) {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' | b',' => at += 1,
                b'[' if array.is_none() => (array, at) = (Some(at), at + 1),
                b']' if array.is_some() => (array, at) = (None, at + 1),
                _ => match reader.read(&text[at..], time, texts, |event| self.take(event)) {
                    Ok(((time, route, values), whole, length)) => {
                        let range = at..at + length;
                        match self.unpack(route, values) {
                            Some(values) => self.events.push(Entry {
                                time,
                                route,
                                values,
                                whole,
                                place: Place { item, range },
                            }),
                            None => self.fault(item, range, "it is no match of that part"),
                        }
                        at += length;
                    }
                    Err(error) => {
                        let line = text[at..].iter().position(|&byte| byte == b'\n');
                        // Lines mean nothing in an array, so all the rest of it is left out.
                        let end = line.filter(|_| array.is_none() && !is_strict);
                        let end = end.map_or(text.len(), |length| at + length);
                        self.fault(item, at..end, &describe(&error));
                        (array, at) = (None, end);
                    }
                },
            }
        }
        if let Some(start) = array {
            let why = "the JSON array is cut off: its `]` is missing";
            self.fault(item, start..text.len(), why);
        }
    }

    /// Keeps an event's values. Gives its time, its route and where they lie.
    fn take(&mut self, event: Event<'_>) -> (Option<Instant>, Option<usize>, Range<usize>) {
        let first = self.values.len();
        event
            .values()
            .for_each(|value| encode(&value, &mut self.values));
        if let Some(route) = event.wanted_type() {
            self.deadline = self.deadline.max(self.schema.routes[route].deadline);
        }
        let time = Some(event.time()).filter(|&time| time != UNSTAMPED);
        (time, event.wanted_type(), first..self.values.len())
    }

    /// Where an event's values lie, once those of a part's match have been taken out of its field.
    fn unpack(&mut self, route: Option<usize>, values: Range<usize>) -> Option<Range<usize>> {
        let input = route.map(|it| &self.schema.program.inputs()[self.schema.routes[it].input]);
        let Some(part) = input.filter(|input| input.is_part()) else {
            return Some(values);
        };
        let packed = self.values.split_off(values.start);
        (self.values).extend(crate::placement::occurrence::unpack(&packed, part)?);
        Some(values.start..self.values.len())
    }

    fn fault(&mut self, item: usize, range: Range<usize>, why: &str) {
        self.faults.push(Fault {
            place: Place { item, range },
            why: why.into(),
        });
    }

    fn item(&self, place: &Place) -> &Bytes {
        let (Item::Json { text, .. } | Item::Rejected(text, _)) = &self.batch.items[place.item];
        text
    }

    pub fn text(&self, place: &Place) -> &[u8] {
        &self.item(place)[place.range.clone()]
    }

    pub fn line(&self, place: &Place) -> u64 {
        let before = self.item(place)[..place.range.start].iter();
        before.filter(|&&byte| byte == b'\n').count() as u64 + 1
    }
}

fn describe(error: &ReadError) -> String {
    match error.is_untyped() {
        true => "the event has no `type`".into(),
        false => error.to_string(),
    }
}

/// Reads objects in one way.
struct Reader {
    decoder: JsonDecoder,
    /// For objects that name no type.
    fallback: Option<JsonDecoder>,
    /// The type of what `decoder` reads, and of what `fallback` does, where that is fixed.
    types: [Option<String>; 2],
    /// The members to add, and the closing brace.
    ending: Vec<u8>,
}

impl Reader {
    fn new(schema: &Schema, reading: &Reading, zone: &TimeZone) -> Self {
        let decoder = |event_type: &Option<String>| {
            let mut options = ReadOptions::default();
            options.event_type.clone_from(event_type);
            options.type_field.clone_from(&reading.type_field);
            options.time_fields = match reading.ignore_time {
                true => vec![NO_FIELD.into()],
                false => reading.time_field.iter().cloned().collect(),
            };
            options.time_zone = Some(reading.time_zone.as_ref().unwrap_or(zone).clone());
            JsonDecoder::new(&schema.wanted, &options).requiring_a_type()
        };
        Self {
            decoder: decoder(&reading.event_type),
            fallback: (reading.default_type.is_some()).then(|| decoder(&reading.default_type)),
            types: [&reading.event_type, &reading.default_type].map(Option::clone),
            ending: Vec::new(),
        }
    }

    fn set_fields(&mut self, reading: &Reading) {
        self.ending.clear();
        if !reading.fields.is_empty() {
            // Writing to a vector cannot fail.
            let _ = serde_json::to_writer(&mut self.ending, &reading.fields);
            self.ending.remove(0);
        }
    }

    /// Hands the object at the start of `text` to `consume`, and adds it to `texts`. Gives what
    /// those gave, and its length.
    fn read<T>(
        &mut self,
        text: &[u8],
        time: Option<Instant>,
        texts: &mut Texts,
        consume: impl FnOnce(Event<'_>) -> T,
    ) -> Result<(T, Slot, usize), ReadError> {
        let (extended, mut text, mut written) = (&mut Vec::new(), text, None);
        if !self.ending.is_empty() {
            let length = *written.insert(self.decoder.measure(text)?);
            extended.extend_from_slice(text[..length - 1].trim_ascii_end());
            extended.extend((extended.len() > 1).then_some(b','));
            extended.extend_from_slice(&self.ending);
            text = extended;
        }
        let time = Some(time.unwrap_or(UNSTAMPED));
        let mut fixed = &self.types[0];
        let (event, length) = match (self.decoder.decode_first(text, time), &mut self.fallback) {
            (Err(error), Some(fallback)) if error.is_untyped() => {
                fixed = &self.types[1];
                fallback.decode_first(text, time)
            }
            (outcome, _) => outcome,
        }?;
        let (taken, object) = (consume(event), &text[..length]);
        let name = (fixed.as_deref()).unwrap_or_else(|| self.decoder.type_in(object));
        Ok((taken, texts.add(name, object), written.unwrap_or(length)))
    }
}
