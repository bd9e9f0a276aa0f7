//! Where events come in: they are checked, put in order of time and given their positions.

use std::fmt;

use cedro::parts::HORIZON;
use cedro::{Datum, Duration, Instant, Value};
use cedro_io::{DateHabits, JsonDecoder, ReadOptions, TimeStyle, decode_text};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::position::{Origin, Position};
use crate::steps::holding::Holding;
use crate::steps::{Arrival, Clock, broken, parse_times, times_header};

/// Why an event was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejected {
    is_late: bool,
    reason: String,
}

impl Rejected {
    fn bad(reason: impl ToString) -> Self {
        let (is_late, reason) = (false, reason.to_string());
        Self { is_late, reason }
    }

    /// Whether the event is sound, but the clock had passed its time.
    pub fn is_late(&self) -> bool {
        self.is_late
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Rejected {}

pub(super) struct Entrance {
    /// It wants no type, and so reads only times.
    decoder: JsonDecoder,
    pub state: EntranceState,
}

#[derive(Serialize, Deserialize)]
pub(super) struct EntranceState {
    lateness: Duration,
    habits: DateHabits,
    /// Each event is held as one value, its text.
    holding: Holding,
    passed: u64,
    complete: Position,
    style: Option<String>,
    origin: Option<Origin>,
}

impl Entrance {
    pub fn new(lateness: Duration) -> Self {
        Self::restore(EntranceState {
            lateness,
            habits: DateHabits::default(),
            holding: Holding::new(),
            passed: 0,
            complete: Position::MIN,
            style: None,
            origin: None,
        })
    }

    pub fn restore(state: EntranceState) -> Self {
        let mut decoder = JsonDecoder::new(&[], &ReadOptions::default());
        decoder.set_date_habits(state.habits);
        Self { decoder, state }
    }

    /// Says how the times to come are written. The first style is that of all matches.
    pub fn set_style(&mut self, style: Option<&TimeStyle>) {
        self.decoder.set_time_unit(match style {
            Some(TimeStyle::Number(unit)) => Some(*unit),
            _ => None,
        });
        if self.state.style.is_none() {
            self.state.style = style.map(times_header);
        }
    }

    /// Takes a message of the input stream.
    pub fn message(
        &mut self,
        arrival: &Arrival<'_>,
        give: &mut impl FnMut(Position, &[u8]),
        reject: &mut impl FnMut(Rejected),
    ) {
        let style = arrival.times.map(parse_times).transpose();
        let (style, clock) = match (style, arrival.clock.map(str::parse).transpose()) {
            (Ok(style), Ok(clock)) => (style, clock),
            (Err(error), _) | (_, Err(error)) => return reject(Rejected::bad(error)),
        };
        self.set_style(style.as_ref());
        let payload = arrival.payload;
        let mut rest = (payload.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(payload)).trim_ascii();
        if rest.is_empty() && clock.is_none() {
            reject(Rejected::bad(
                "the message is empty; expected a JSON object",
            ));
        }
        while !rest.is_empty() {
            let length = self.decoder.measure(rest).unwrap_or_else(|_| broken(rest));
            let taken = self.event(&rest[..length], Some(arrival.stamp), give);
            taken.unwrap_or_else(&mut *reject);
            rest = rest[length..].trim_ascii_start();
        }
        match clock {
            Some(Clock::Until(time)) => self.clock(time, give),
            Some(Clock::Tick) => self.clock(arrival.stamp - self.state.lateness, give),
            None => {}
        }
    }

    /// Takes one event, which gets `stamp` if it has no time.
    pub fn event(
        &mut self,
        json: &[u8],
        stamp: Option<Instant>,
        give: &mut impl FnMut(Position, &[u8]),
    ) -> Result<(), Rejected> {
        let decoded = self.decoder.decode(json, stamp).map(|event| event.time());
        self.state.habits = self.decoder.date_habits();
        if self.state.style.is_none() {
            self.state.style = self.decoder.time_style().map(times_header);
        }
        let (time, state) = (decoded.map_err(Rejected::bad)?, &mut self.state);
        if time > HORIZON {
            return Err(Rejected::bad(
                "the time is too near the end of the year 9999",
            ));
        }
        let holding = &mut state.holding;
        if time < holding.floor {
            let behind = (holding.newest.max(holding.floor) - time).as_micros() as f64 / 1e6;
            return Err(Rejected {
                is_late: true,
                reason: format!("the event is {behind} s behind the newest time"),
            });
        }
        (state.style).get_or_insert_with(|| times_header(&TimeStyle::Date(TimeZone::UTC)));
        holding.newest = holding.newest.max(time);
        holding.floor = holding.floor.max(holding.newest - state.lateness);
        holding.hold(time, None, &[Datum::Text(&decode_text(json.trim_ascii()))]);
        state.release(give);
        Ok(())
    }

    /// Passes on the events up to `time`, and makes any earlier one late from now on.
    pub fn clock(&mut self, time: Instant, give: &mut impl FnMut(Position, &[u8])) {
        let state = &mut self.state;
        state.holding.floor = state.holding.floor.max(time.min(HORIZON));
        state.release(give);
        state.reach(Position::of_timer(state.holding.floor));
    }

    /// Passes on all events that are held.
    pub fn finish(&mut self, give: &mut impl FnMut(Position, &[u8])) {
        if self.state.holding.len() > 0 {
            self.clock(self.state.holding.newest, give);
        }
    }

    /// Every event up to and at this position has been passed on.
    pub fn complete(&self) -> Position {
        self.state.complete
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.state.origin.as_ref()
    }
}

impl EntranceState {
    fn release(&mut self, give: &mut impl FnMut(Position, &[u8])) {
        while let Some((time, held)) = self.holding.release() {
            self.passed += 1;
            let cause = self.passed;
            self.reach(Position { time, cause });
            if let [Value::Text(json)] = &held.values[..] {
                give(Position { time, cause }, json.as_bytes());
            }
        }
        if self.origin.is_some() {
            self.reach(Position::of_timer(self.holding.floor));
        }
    }

    fn reach(&mut self, position: Position) {
        self.complete = self.complete.max(position);
        self.origin.get_or_insert_with(|| Origin {
            time: position.time,
            style: (self.style.clone()).unwrap_or_else(|| times_header(&TimeStyle::default())),
        });
    }
}
