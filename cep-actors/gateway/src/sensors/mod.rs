//! Virtual sensors: one service in front of every kind of device.
//!
//! ```text
//! HTTP, lines, matches ─ Sensor ─ Driver ─ device
//!                          │        │ Feed
//!         Subscription ─ cache ─────┘
//! ```

mod cache;
mod driver;
mod registry;
mod sample;
mod sensor;
mod subscription;

use std::fmt::{self, Display};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

pub use driver::{Abilities, Driver, Feed};
pub(crate) use registry::Registry;
pub use sample::Sample;
pub use sensor::Sensor;
pub use subscription::{SensorUpdate, Subscription};

/// The longest reading or command, as JSON.
pub(crate) const MAX_VALUE_BYTES: usize = 64 << 10;

/// How a sensor treats its device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SensorOptions {
    /// The unit of its readings, for people.
    pub unit: Option<String>,
    /// How long a reading is given out without asking the device again.
    pub fresh: Duration,
    /// How long the device has for a read or a command.
    pub timeout: Duration,
    /// How often to read the device while it is quiet, even if nobody subscribes.
    pub every: Option<Duration>,
}

impl Default for SensorOptions {
    fn default() -> Self {
        Self {
            unit: None,
            fresh: Duration::from_secs(10),
            timeout: Duration::from_secs(5),
            every: None,
        }
    }
}

/// What a sensor is, and whether its device is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SensorStatus {
    /// Its name.
    pub name: String,
    /// Its driver's [`kind`](Driver::kind).
    pub driver: String,
    /// Whether it has readings, asked for or pushed.
    pub readable: bool,
    /// Whether it takes commands.
    pub writable: bool,
    /// The unit of its readings.
    pub unit: Option<String>,
    /// Whether its device is there, and answered the last read.
    pub up: bool,
    /// Why it is not up.
    pub why: Option<String>,
}

/// Why a sensor gave no reading or took no command. Each holds the cause, for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SensorError {
    /// The device cannot be reached, or has no fresh reading. It is worth trying again.
    Unavailable(String),
    /// The device did not answer in time. A command may still have been carried out.
    TimedOut(String),
    /// The device or its driver turned this down, and would do so again.
    Refused(String),
    /// The device has no such ability.
    Unsupported(String),
}

impl Display for SensorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unavailable(why)
        | Self::TimedOut(why)
        | Self::Refused(why)
        | Self::Unsupported(why)) = self;
        f.write_str(why)
    }
}

impl std::error::Error for SensorError {}

/// A command as a client writes it: a JSON value, or else a bare text such as `ON`.
pub(crate) fn parse_command(text: &str) -> Result<Value, String> {
    let text = text.trim();
    match serde_json::from_str(text) {
        Ok(value) => Ok(value),
        Err(_) if text.is_empty() => Err("expected a value to command".into()),
        Err(error) if text.starts_with(['{', '[', '"']) => Err(format!("invalid JSON: {error}")),
        Err(_) => Ok(text.into()),
    }
}
