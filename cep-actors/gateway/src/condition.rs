//! A filter: one condition of the query language, judged by the engine as `Type(condition)`.

use cedro::{EventError, Instant, Options, Program, Replay};
use cedro_io::{JsonDecoder, ReadOptions, WantedType};
use cedro_lang::{Diagnostic, fold};
use jiff::tz::TimeZone;

use crate::decode::NO_FIELD;

/// Of a condition's text.
const MAX_BYTES: usize = 16 << 10;

pub(crate) struct Condition {
    program: Program,
    input: usize,
    replay: Replay,
    decoder: JsonDecoder,
}

impl Condition {
    /// Compiles a condition on events of one type, in which bare names are fields. `zone` is that
    /// of `hour` and `weekday`. An error names the column.
    pub fn parse(text: &str, event_type: &str, zone: &TimeZone) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            let length = text.len();
            return Err(format!(
                "the condition has {length} bytes, and the limit is {MAX_BYTES}"
            ));
        }
        if text.trim().is_empty() {
            return Err("the condition is empty".into());
        }
        check_brackets(text)?;
        let event_type = match event_type {
            "" => "Event".into(),
            name => name.replace(['\n', '\r'], " "),
        };
        let query = match fold(&event_type).as_str() {
            "accepted" => "Passed",
            _ => "Accepted",
        };
        let head = format!("EVENT {query} WHEN `{}`((", event_type.replace('`', "``"));
        // The line feed ends a comment.
        let source = format!("{head}{text}\n))");
        let options = Options::default().time_zone(zone.clone());
        let program = Program::compile_with(&source, &options).map_err(|error| {
            let diagnostics = cedro_lang::check(&source).1;
            match diagnostics.iter().find(|it| it.is_error()) {
                Some(first) => describe(first, text, head.len()),
                None => error.to_string(),
            }
        })?;

        let input = program.input(&event_type).ok_or("the type has no name")?;
        let fields = program.inputs()[input].fields().iter();
        let wanted = fields.fold(WantedType::new(&event_type), |wanted, field| {
            wanted.field(field.name(), field.is_text())
        });
        let mut reading = ReadOptions::default();
        reading.event_type = Some(event_type);
        reading.time_fields = vec![NO_FIELD.into()];
        Ok(Self {
            decoder: JsonDecoder::new(&[wanted], &reading),
            replay: Replay::new(&program),
            program,
            input,
        })
    }

    /// Whether the condition is true of a JSON object at `time`. It is not of anything else.
    pub fn accepts(&mut self, time: Instant, json: &[u8]) -> bool {
        let Ok(event) = self.decoder.decode(json, Some(time)) else {
            return false;
        };
        event.with_values(|values| {
            // A condition keeps no state, so a new replay serves for an earlier time.
            if let Err(EventError::Late) = self.replay.push(self.input, time, values) {
                self.replay = Replay::new(&self.program);
                let _ = self.replay.push(self.input, time, values);
            }
            self.replay.matches().count() > 0
        })
    }
}

/// Refuses a text that would close the brackets around it, or leave them open.
fn check_brackets(text: &str) -> Result<(), String> {
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let after = at + first.len_utf8();
        let until = |ends: &[char]| text[after..].find(ends).map(|length| after + length + 1);
        let skipped = match first {
            '\'' | '"' | '`' => until(&[first, '\n', '\r']),
            '-' | '/' if text[after..].starts_with(first) => until(&['\n', '\r']),
            '(' => {
                open.push(at);
                Some(after)
            }
            ')' if open.pop().is_none() => {
                let place = place(text, at);
                return Err(format!("{place}: this `)` closes nothing"));
            }
            _ => Some(after),
        };
        // What has no end is a comment, or a fault that the compiler reports.
        let Some(next) = skipped else { break };
        at = next;
    }
    match open.pop() {
        Some(at) => Err(format!("{}: this `(` is never closed", place(text, at))),
        None => Ok(()),
    }
}

fn describe(error: &Diagnostic, text: &str, offset: usize) -> String {
    let at = error.span().start.saturating_sub(offset);
    if at > text.len() {
        return format!("{}: the condition stops short", place(text, text.len()));
    }
    format!("{}: {}", place(text, at), error.message())
}

fn place(text: &str, at: usize) -> String {
    let before = text.get(..at).unwrap_or(text);
    let line = before.rsplit('\n').next().unwrap_or_default();
    let column = line.chars().count() + 1;
    match before.matches('\n').count() {
        0 => format!("column {column} of the condition"),
        above => format!("line {}, column {column} of the condition", above + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Condition, String> {
        Condition::parse(text, "Reading", &TimeZone::UTC)
    }

    fn hours(count: i64) -> Instant {
        Instant::from_micros(count * 3_600_000_000)
    }

    #[test]
    fn judges_as_a_query_does() {
        for (text, json, expected) in [
            ("value > 30", r#"{"value": 31}"#, true),
            ("value > 30", r#"{"value": 30}"#, false),
            ("value > 30", r#"{"VALUE": "31.5"}"#, true),
            ("NOT value > 30", r#"{"value": "unavailable"}"#, false),
            ("a.b IS NULL", r#"{"a": {"c": 1}}"#, true),
            ("open", r#"{"open": true, "type": "X", "time": "?"}"#, true),
            ("name = ')' -- (", r#"{"name": ")"}"#, true),
            ("type = 'Reading'", "{}", true),
            ("value IS NULL", "[1]", false),
        ] {
            let mut condition = parse(text).unwrap();
            let found = condition.accepts(hours(1), json.as_bytes());
            assert_eq!(found, expected, "{text} of {json}");
        }
    }

    #[test]
    fn takes_times_in_any_order_and_in_the_zone() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let mut condition = Condition::parse("hour(time) = 9", "Door", &zone).unwrap();
        let found = [31, 8, 7, 7, 9, -17].map(|at| condition.accepts(hours(at), b"{}"));
        assert_eq!(found, [true, false, true, true, false, true]);
    }

    #[test]
    fn takes_any_name_of_a_type() {
        for name in ["", "accepted", "ANY", "STARTUP", "a`) b", "a\nb", "é.x"] {
            let mut condition = Condition::parse("n = 1", name, &TimeZone::UTC).unwrap();
            assert!(condition.accepts(hours(0), br#"{"n": 1}"#), "{name}");
            assert!(!condition.accepts(hours(0), br#"{"n": 2}"#), "{name}");
        }
    }

    #[test]
    fn refuses_what_is_not_one_condition() {
        for (text, expected) in [
            (
                "a)) EVENT X WHEN Y((b",
                "column 2 of the condition: this `)`",
            ),
            ("a) OR (b", "column 2 "),
            ("é = 1; EVENT X WHEN Y", "column 6 "),
            ("a, b", "column 2 "),
            ("a AND\n(b", "line 2, column 1 "),
            (
                "a >",
                "column 4 of the condition: the condition stops short",
            ),
            ("a = 'x", "column 5 of the condition: this text has no"),
            ("-- a", "stops short"),
            (" ", "empty"),
            (&"a".repeat(MAX_BYTES + 1), "the limit is 16384"),
        ] {
            let error = parse(text).err().unwrap_or_default();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }
}
