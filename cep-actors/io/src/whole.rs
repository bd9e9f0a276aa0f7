//! Events with all their fields, for those who pass them on without knowing the queries.

use cedro_clauses::{Datum, Value};
use cedro_kernel::Instant;
use serde_json::Value as Json;

use crate::{Event, ReadOptions, TimeStyle, members};

/// The type of a row that has none and only moves the clock. No query can name it.
const UNTYPED: &str = "(none)";
/// The member that tells that an object was a row of a table.
pub(crate) const ROW_MARK: &str = "cedro_row";

/// Writes a row as JSON members, each after a comma. Its time is added when it is taken.
pub(crate) struct Whole {
    text: Vec<u8>,
    fixed_type: Option<String>,
    /// Whether fields named `type` and `time` are other things than the event's type and time.
    has_other_type: bool,
    has_other_time: bool,
}

impl Whole {
    pub fn new(options: &ReadOptions) -> Self {
        let is_named = |name: &str, field: &String| field.eq_ignore_ascii_case(name);
        let (type_field, times) = (options.type_field.as_ref(), &options.time_fields);
        Self {
            text: Vec::new(),
            fixed_type: options.event_type.clone(),
            has_other_type: options.event_type.is_some()
                || type_field.is_some_and(|field| !is_named("type", field)),
            has_other_time: !times.is_empty() && !times.iter().any(|it| is_named("time", it)),
        }
    }

    /// Starts a row whose type field holds `name`.
    pub fn begin(&mut self, name: &str) {
        let name = self.fixed_type.as_deref().unwrap_or(name).trim_ascii();
        self.text.clear();
        self.text.extend_from_slice(b",\"type\":");
        quote(&mut self.text, if name.is_empty() { UNTYPED } else { name });
    }

    pub fn add_members(&mut self, object: &[u8]) {
        for member in members(object) {
            if self.add_key(&member.name()) {
                member.write_value(&mut self.text);
            }
        }
    }

    pub fn mark_as_row(&mut self) {
        self.add_key(ROW_MARK);
        self.text.push(b'1');
    }

    /// A number keeps its digits if JSON allows, since a query may take it as text.
    pub fn add_cell(&mut self, name: &str, cell: &[u8], value: Datum<'_>) {
        let is_spelled = |value: f64| serde_json::from_slice(cell).is_ok_and(|it: f64| it == value);
        let value = match value {
            Value::Float(value) if is_spelled(value) => {
                if self.add_key(name) {
                    self.text.extend_from_slice(cell.trim_ascii());
                }
                return;
            }
            Value::Bool(value) => Json::from(value),
            Value::Int(value) => value.into(),
            Value::Float(value) => value.into(),
            Value::Text(text) => text.into(),
            Value::Missing | Value::Time(_) | Value::Duration(_) => Json::Null,
        };
        if self.add_key(name) {
            // Writing to a vector cannot fail.
            drop(serde_json::to_writer(&mut self.text, &value));
        }
    }

    /// Tells whether a value is to follow.
    fn add_key(&mut self, name: &str) -> bool {
        let is = |reserved: &str| name.eq_ignore_ascii_case(reserved);
        let name = match (is("type"), is("time")) {
            (true, _) if self.has_other_type => "payload_type",
            (_, true) if self.has_other_time => "payload_time",
            (false, false) => name,
            _ => return false,
        };
        self.text.push(b',');
        quote(&mut self.text, name);
        self.text.push(b':');
        true
    }

    pub fn value(&self) -> Datum<'_> {
        str::from_utf8(&self.text).map_or(Value::Missing, Value::Text)
    }
}

fn quote(out: &mut Vec<u8>, text: &str) {
    // Writing to a vector cannot fail.
    drop(serde_json::to_writer(out, text));
}

impl<'a> Event<'a> {
    /// All but the time of an event that was read with `ReadOptions::whole`.
    #[doc(hidden)]
    pub fn whole_members(self) -> &'a str {
        match self.values().next() {
            Some(Value::Text(members)) => members,
            _ => "",
        }
    }

    /// Appends such an event as one JSON object.
    #[doc(hidden)]
    pub fn write_whole(self, style: &TimeStyle, out: &mut Vec<u8>) {
        write_whole(self.time(), self.whole_members(), style, out);
    }
}

/// Appends the JSON object of a time and [`Event::whole_members`].
pub fn write_whole(time: Instant, members: &str, style: &TimeStyle, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"time\":");
    style.write(out, time.as_micros(), b"\"");
    out.extend_from_slice(members.as_bytes());
    out.push(b'}');
}
