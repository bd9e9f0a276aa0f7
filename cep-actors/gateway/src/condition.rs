//! A condition on JSON objects that need not say their type.

use cedro::Instant;
use cedro_routing::Filter;
use jiff::tz::TimeZone;

pub(crate) struct Condition(Filter);

impl Condition {
    /// Compiles a condition on events of one type, in which bare names are fields. `zone` is that
    /// of `hour` and `weekday`. An error names the column.
    pub fn parse(text: &str, event_type: &str, zone: &TimeZone) -> Result<Self, String> {
        let filter = Filter::new(Some(event_type), Some(text), zone);
        filter.map(Self).map_err(|error| error.to_string())
    }

    /// Whether the condition is true of a JSON object at `time`. It is not of anything else.
    pub fn accepts(&self, time: Instant, json: &[u8]) -> bool {
        let event_type = self.0.event_type().unwrap_or_default();
        self.0.accepts_parts(event_type, time, json)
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
            let condition = parse(text).unwrap();
            let found = condition.accepts(hours(1), json.as_bytes());
            assert_eq!(found, expected, "{text} of {json}");
        }
    }

    #[test]
    fn takes_times_in_any_order_and_in_the_zone() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let condition = Condition::parse("hour(time) = 9", "Door", &zone).unwrap();
        let found = [31, 8, 7, 7, 9, -17].map(|at| condition.accepts(hours(at), b"{}"));
        assert_eq!(found, [true, false, true, true, false, true]);
    }

    #[test]
    fn takes_any_name_of_a_type() {
        for name in ["", "accepted", "ANY", "STARTUP", "a`) b", "a\nb", "é.x"] {
            let condition = Condition::parse("n = 1", name, &TimeZone::UTC).unwrap();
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
            (&"a".repeat((16 << 10) + 1), "the limit is 16384"),
        ] {
            let error = parse(text).err().unwrap_or_default();
            assert!(error.contains(expected), "{text}: {error}");
        }
    }
}
