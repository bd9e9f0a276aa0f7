//! One reading, and its JSON.

use std::sync::Arc;

use cedro::Instant;
use serde::Serialize;
use serde_json::Value;

/// A sensor's reading. Copies share it.
#[derive(Clone, Debug)]
pub struct Sample {
    taken: Arc<Taken>,
    is_cached: bool,
}

#[derive(Debug)]
struct Taken {
    value: Value,
    time: Instant,
    /// The object without its last member, so that it is written once for all who ask.
    opening: String,
}

#[derive(Serialize)]
struct Members<'a> {
    name: &'a str,
    value: &'a Value,
    time: &'a str,
    unit: Option<&'a str>,
}

impl Sample {
    pub(super) fn new(
        name: &str,
        value: Value,
        unit: Option<&str>,
        (time, date): (Instant, &str),
    ) -> Self {
        let members = Members {
            name,
            value: &value,
            time: date,
            unit,
        };
        let mut opening = serde_json::to_string(&members).unwrap_or_default();
        opening.pop();
        let taken = Taken {
            value,
            time,
            opening,
        };
        Self {
            taken: taken.into(),
            is_cached: false,
        }
    }

    pub(super) fn cached(&self) -> Self {
        Self {
            taken: self.taken.clone(),
            is_cached: true,
        }
    }

    /// What the device said.
    pub fn value(&self) -> &Value {
        &self.taken.value
    }

    /// When the gateway heard it, by the wall clock.
    pub fn time(&self) -> Instant {
        self.taken.time
    }

    /// Whether it was there before it was asked for.
    pub fn is_cached(&self) -> bool {
        self.is_cached
    }

    /// One line with `name`, `value`, `time`, `unit` and `cached`.
    pub fn json(&self) -> String {
        format!("{},\"cached\":{}}}", self.taken.opening, self.is_cached)
    }
}
