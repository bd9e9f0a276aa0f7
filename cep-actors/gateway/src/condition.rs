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
