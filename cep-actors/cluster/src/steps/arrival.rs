//! A message of the input stream, and its headers.

use std::fmt;
use std::str::FromStr;

use cedro::Instant;
use cedro_io::{TimeStyle, TimeUnit, printable};
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;

/// Says how a message's times are written: see [`times_header`].
pub const TIMES_HEADER: &str = "Cedro-Times";
/// Makes a message move the clock: see [`Clock`].
pub const CLOCK_HEADER: &str = "Cedro-Clock";

const UNITS: [(&str, TimeUnit); 5] = [
    ("s", TimeUnit::Seconds),
    ("ms", TimeUnit::Milliseconds),
    ("us", TimeUnit::Microseconds),
    ("ns", TimeUnit::Nanoseconds),
    ("ps", TimeUnit::Picoseconds),
];

/// A message of the input stream.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    /// Its sequence in the stream, from 1.
    pub sequence: u64,
    /// When the stream stored it, which is the time of an event that has none.
    pub stamp: Instant,
    /// The value of its [`TIMES_HEADER`].
    pub times: Option<&'a str>,
    /// The value of its [`CLOCK_HEADER`], which takes effect after its events.
    pub clock: Option<&'a str>,
    /// JSON objects, one after another.
    pub payload: &'a [u8],
}

/// How a message moves the clock. Its text is the value of the [`CLOCK_HEADER`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// As far as an event would that had the message's stamp for its time.
    Tick,
    /// Past the events that wait for late ones, and on to this time.
    Until(Instant),
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tick => f.write_str("tick"),
            Self::Until(time) => write!(f, "until {}", time.as_micros()),
        }
    }
}

impl FromStr for Clock {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let until = text.strip_prefix("until ").and_then(|n| n.parse().ok());
        let until = until.map(|micros| Self::Until(Instant::from_micros(micros)));
        let clock = until.or((text == "tick").then_some(Self::Tick));
        clock.ok_or_else(|| unknown(CLOCK_HEADER, text, "`tick` or `until MICROSECONDS`"))
    }
}

/// The value of the [`TIMES_HEADER`]: a unit such as `ms`, or `date` and perhaps a zone.
///
/// A unit is that of the message's times that are numbers. Matches are printed in the style of
/// the stream's first time. A zone that has neither a name nor a rule is given as UTC.
pub fn times_header(style: &TimeStyle) -> String {
    match style {
        TimeStyle::Number(unit) => UNITS[*unit as usize].0.into(),
        TimeStyle::Date(zone) => match DateTimePrinter::new().time_zone_to_string(zone) {
            Ok(name) if *zone != TimeZone::UTC => format!("date {name}"),
            _ => "date".into(),
        },
    }
}

/// Reads what [`times_header`] wrote.
pub fn parse_times(text: &str) -> Result<TimeStyle, String> {
    let style = match text.strip_prefix("date ") {
        Some(zone) => (DateTimeParser::new().parse_time_zone(zone).ok()).map(TimeStyle::Date),
        None if text == "date" => Some(TimeStyle::Date(TimeZone::UTC)),
        None => (UNITS.iter().find(|unit| unit.0 == text)).map(|unit| TimeStyle::Number(unit.1)),
    };
    let expected = "s, ms, us, ns, ps, or `date` with or without a zone that is known here";
    style.ok_or_else(|| unknown(TIMES_HEADER, text, expected))
}

fn unknown(header: &str, value: &str, expected: &str) -> String {
    let value: String = value.chars().take(60).collect();
    let value = printable(&value);
    format!("the header {header} is `{value}`; expected {expected}")
}
