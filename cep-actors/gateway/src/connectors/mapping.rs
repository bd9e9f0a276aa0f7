//! From a payload that some device or program wrote to an event.

use serde_json::Value;

use super::MAX_EVENT_BYTES;
use super::template::{Object, Template, field, nested, plain};

/// What a payload turned out to be.
#[derive(Debug, PartialEq)]
pub enum Reading {
    /// Text to be read as `POST /events` would read it.
    Event(Vec<u8>),
    /// An object with a `type`. Without a `time` it happens on arrival, whatever else it holds.
    Mapped(Object),
    /// The start of the payload, and what is wrong with it.
    Unreadable(String, String),
}

/// How one input's payloads become events.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    /// Without it, a payload is an event that names its own type and time.
    event_type: Option<Template>,
    /// The field that holds the time.
    time: Option<String>,
}

impl Reading {
    pub fn unreadable(payload: &[u8], reason: String) -> Self {
        let start = String::from_utf8_lossy(&payload[..payload.len().min(1024)]);
        Self::Unreadable(start.into(), reason)
    }
}

impl Mapping {
    pub fn new(event_type: Option<Template>, time: Option<String>) -> Self {
        Self { event_type, time }
    }

    pub fn read_lines(&self, lines: impl IntoIterator<Item = Vec<u8>>) -> Vec<Reading> {
        let read = |line: Vec<u8>| self.read(&line, Object::new());
        lines.into_iter().map(read).collect()
    }

    /// `known` has the fields that came from outside the payload, such as a topic's levels.
    pub fn read(&self, payload: &[u8], known: Object) -> Reading {
        (self.try_read(payload, known)).unwrap_or_else(|why| Reading::unreadable(payload, why))
    }

    fn try_read(&self, payload: &[u8], mut known: Object) -> Result<Reading, String> {
        check_text(payload)?;
        let is_foreign = self.event_type.is_some() || field(&known, "type").is_some();
        if !is_foreign && self.time.is_none() && known.is_empty() {
            return Ok(Reading::Event(payload.into()));
        }
        let mut fields = parse(payload)?;
        let own = |path: &str| nested(&fields, path).filter(|value| !value.is_null());
        let find = |path: &str| field(&known, path).or_else(|| own(path));
        let time = self.time.as_deref().and_then(find).cloned();
        if let Some(template) = &self.event_type {
            let name = template.fill(|name, out| out.push_str(&plain(find(name))));
            if name.is_empty() {
                return Err("it lacks the field that names its type".into());
            }
            known.retain(|key, _| !key.eq_ignore_ascii_case("type"));
            known.insert("type".into(), name.into());
        }
        let owns_time = is_foreign || time.is_some();
        known.extend(time.map(|time| ("time".to_owned(), time)));
        fields = merge(known, fields, owns_time);
        Ok(match is_foreign {
            true => Reading::Mapped(fields),
            false => Reading::Event(Value::Object(fields).to_string().into()),
        })
    }
}

/// Both sets of fields. One of the payload whose name is taken gets `payload_` in front of it.
fn merge(mut known: Object, payload: Object, owns_time: bool) -> Object {
    let is_taken =
        |key: &str| field(&known, key).is_some() || (owns_time && key.eq_ignore_ascii_case("time"));
    let rename = |(key, value): (String, Value)| match is_taken(&key) {
        true => (format!("payload_{key}"), value),
        false => (key, value),
    };
    let mut fields: Object = payload.into_iter().map(rename).collect();
    fields.append(&mut known);
    fields
}

fn check_text(payload: &[u8]) -> Result<(), String> {
    if payload.len() > MAX_EVENT_BYTES {
        return Err(format!("it is longer than {MAX_EVENT_BYTES} bytes"));
    }
    // A part of a line in UTF-16 would otherwise pass for a bare text.
    if payload.contains(&0) {
        return Err("it has a zero byte, so it is binary or UTF-16; expected UTF-8".into());
    }
    Ok(())
}

/// An object's fields, or anything else as the field `value`.
fn parse(payload: &[u8]) -> Result<Object, String> {
    Ok(match parse_value(payload)? {
        Some(Value::Object(fields)) => fields,
        other => Object::from_iter(other.map(|value| ("value".into(), value))),
    })
}

/// A payload's JSON, or else its text, unless it is empty.
pub fn parse_value(payload: &[u8]) -> Result<Option<Value>, String> {
    check_text(payload)?;
    let text = cedro_io::decode_text(payload);
    let text = text.trim();
    match from_json(text) {
        Ok(value) => Ok(Some(value)),
        Err(error) if opens_object(text) => Err(format!("invalid JSON: {error}")),
        Err(_) => Ok((!text.is_empty()).then(|| text.into())),
    }
}

/// Whether a text begins as a JSON object or an array of them, unlike a line such as `[INFO] up`.
pub fn opens_object(text: &str) -> bool {
    let text = text.trim_start();
    (text.strip_prefix('[').unwrap_or(text).trim_start()).starts_with('{')
}

/// Reads JSON in which a sensor that has no reading may have written a bare `nan` or `inf`.
pub fn from_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&with_nulls(text)))
}

fn with_nulls(text: &str) -> String {
    let (mut out, mut is_quoted) = (String::new(), false);
    let ends_word = |letter: char| "\"\\,:[]{}".contains(letter) || letter.is_whitespace();
    let mut pieces = text.split_inclusive(ends_word);
    while let Some(piece) = pieces.next() {
        let word = piece.strip_suffix(ends_word).unwrap_or(piece);
        if !is_quoted && word.parse().is_ok_and(|it: f64| !it.is_finite()) {
            out.extend(["null", &piece[word.len()..]]);
        } else {
            out.push_str(piece);
        }
        is_quoted ^= piece.ends_with('"');
        if piece.ends_with('\\') && pieces.clone().next().is_some_and(|it| it.len() == 1) {
            out.extend(pieces.next());
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_bare_nan_is_missing() {
        let text = r#"{"a":nan, "b":[-Infinity ,1.5],"nan":"\" nan \\","c":"x\n","d":NaN}"#;
        let expected = json!({"a":null, "b":[null,1.5], "nan":"\" nan \\", "c":"x\n", "d":null});
        assert_eq!(from_json(text).unwrap(), expected);
    }

    #[test]
    fn a_type_and_a_time_can_come_from_fields() {
        let template = Template::try_from("{kind}".to_owned()).unwrap();
        let mapping = Mapping::new(Some(template), Some("at.s".into()));
        let read = |payload: &[u8]| match mapping.read(payload, Object::new()) {
            Reading::Mapped(fields) => Value::Object(fields),
            Reading::Unreadable(_, why) => why.into(),
            Reading::Event(_) => unreachable!(),
        };
        assert_eq!(
            read(b"\xEF\xBB\xBF{\"kind\":\"\xB0C\",\"at\":{\"s\":5},\"time\":1}\r"),
            json!({"type": "°C", "time": 5, "kind": "°C", "at": {"s": 5}, "payload_time": 1})
        );
        assert_eq!(read(b"{}"), "it lacks the field that names its type");
        assert!(read(b"\0O\0N\0").to_string().contains("UTF-16"));
    }
}
