//! A condition given apart from its type.

use cedro::Instant;
use jiff::tz::TimeZone;

use crate::Filter;

fn parse(text: &str) -> Result<Filter, String> {
    Filter::new(Some("Reading"), Some(text), &TimeZone::UTC).map_err(|it| it.to_string())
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
        let condition = parse(text).unwrap();
        let found = condition.accepts_parts("Reading", hours(1), json.as_bytes());
        assert_eq!(found, expected, "{text} of {json}");
    }
}

#[test]
fn takes_times_in_any_order_and_in_the_zone() {
    let zone = TimeZone::fixed(jiff::tz::offset(2));
    let condition = Filter::parse("Reading(hour(time) = 9)", &zone).unwrap();
    let found =
        [31, 8, 7, 7, 9, -17].map(|at| condition.accepts_parts("Reading", hours(at), b"{}"));
    assert_eq!(found, [true, false, true, true, false, true]);
}

#[test]
fn takes_any_name_of_a_type() {
    for name in ["", "accepted", "ANY", "STARTUP", "a`) b", "a\nb", "é.x"] {
        let condition = Filter::new(Some(name), Some("n = 1"), &TimeZone::UTC).unwrap();
        assert!(
            condition.accepts_parts(name, hours(0), br#"{"n": 1}"#),
            "{name}"
        );
        assert!(
            !condition.accepts_parts(name, hours(0), br#"{"n": 2}"#),
            "{name}"
        );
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
        (&"a".repeat((16 << 10) + 1), "the limit is 16384"),
    ] {
        let error = parse(text).err().unwrap_or_default();
        assert!(error.contains(expected), "{text}: {error}");
    }
}
