//! What is known of one device, and when a reading may be given out.
//!
//! A reading is fresh until it is too old, a command is sent or the device goes. One that was asked
//! for before a command ended may tell of the state before it, and is never fresh.

use std::sync::Arc;
use std::time::Duration;

use cedro_io::TimeStyle;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{broadcast, watch};
use tokio::time::Instant;

use super::subscription::BACKLOG;
use super::{
    Abilities, MAX_VALUE_BYTES, Sample, SensorError, SensorOptions, SensorStatus, SensorUpdate,
};
use crate::{Hub, TimeSource};

pub(super) const NOT_YET: &str = "it has not been reached yet";

pub(super) type Outcome = Result<Sample, SensorError>;
/// Where the one outcome of a read is told to all who wait.
pub(super) type Landing = watch::Sender<Option<Outcome>>;

pub(super) struct Cache {
    pub name: String,
    kind: String,
    pub abilities: Abilities,
    pub options: SensorOptions,
    /// What the driver last said of the device, if anything.
    pub presence: watch::Sender<Option<Result<(), String>>>,
    /// Whether the device is up. It changes only under the lock of `state`.
    pub health: watch::Sender<Result<(), String>>,
    updates: broadcast::Sender<SensorUpdate>,
    list: watch::Sender<Vec<SensorStatus>>,
    time: Arc<dyn TimeSource>,
    zone: TimeZone,
    state: Mutex<State>,
}

struct State {
    last: Last,
    /// When, by the steady clock, `last` came, if nothing but age has outdated it.
    valid_since: Option<Duration>,
    /// Why the last read failed, if nothing has been heard since.
    silence: Option<String>,
    flight: Option<Flight>,
    is_writing: bool,
    /// How many commands have ended, and when the last did.
    writes: u64,
    written: Option<Instant>,
    /// When the device was last asked, or spoke unasked.
    contact: Option<Instant>,
}

enum Last {
    Nothing,
    Old(Value),
    Heard(Sample),
}

/// The read that is under way.
struct Flight {
    landing: Landing,
    /// How many commands had ended when it began.
    writes: u64,
}

/// What one who wants a reading has to do.
pub(super) enum Next {
    Take(Outcome),
    /// Wait for the read that is under way.
    Join(Landing),
    /// Let a read from before the last command end, and ask again.
    Outwait(Landing),
    /// Read the device, and [`Cache::land`] the outcome.
    Fly(Landing),
}

impl Cache {
    pub fn new(
        hub: &Hub,
        name: &str,
        kind: &str,
        abilities: Abilities,
        options: SensorOptions,
    ) -> Self {
        Self {
            name: name.into(),
            kind: kind.into(),
            abilities,
            options,
            presence: watch::Sender::new(None),
            health: watch::Sender::new(Err(NOT_YET.into())),
            updates: broadcast::Sender::new(BACKLOG),
            list: hub.sensors.list.clone(),
            time: hub.sensors.time.clone(),
            zone: hub.time_zone().clone(),
            state: Mutex::new(State {
                last: Last::Nothing,
                valid_since: None,
                silence: None,
                flight: None,
                is_writing: false,
                writes: 0,
                written: None,
                contact: None,
            }),
        }
    }

    fn fresh(&self, state: &State) -> Option<Sample> {
        let age = self.time.steady().saturating_sub(state.valid_since?);
        match &state.last {
            Last::Heard(sample) if age < self.options.fresh => Some(sample.cached()),
            _ => None,
        }
    }

    /// `writes` is what [`Self::writes`] gave when the asker came. A poll wants no cached reading.
    pub fn next(&self, writes: u64, is_poll: bool) -> Next {
        let mut state = self.state.lock();
        if let Some(Err(why)) = &*self.presence.borrow() {
            return Next::Take(Err(SensorError::Unavailable(why.clone())));
        }
        if let Some(sample) = self.fresh(&state).filter(|_| !is_poll) {
            return Next::Take(Ok(sample));
        }
        match &state.flight {
            Some(flight) if flight.writes < writes && self.abilities.read => {
                return Next::Outwait(flight.landing.clone());
            }
            Some(flight) => return Next::Join(flight.landing.clone()),
            None => {}
        }
        // A device that cannot be asked is waited for only while it may be answering a command.
        let is_recent = |written: Instant| written.elapsed() < self.options.timeout;
        if !self.abilities.read && !state.is_writing && !state.written.is_some_and(is_recent) {
            let what = match &state.last {
                Last::Nothing => "it has sent no reading".into(),
                Last::Old(_) => "its last reading is of unknown age".into(),
                Last::Heard(last) => {
                    let date = self.date(last.time());
                    format!("its last reading, of {date}, is not fresh")
                }
            };
            let why = format!("{what}, and it cannot be asked");
            return Next::Take(Err(SensorError::Unavailable(why)));
        }
        let landing = Landing::new(None);
        state.contact = Some(Instant::now());
        state.flight = Some(Flight {
            landing: landing.clone(),
            writes: state.writes,
        });
        Next::Fly(landing)
    }

    /// Ends a read, unless a pushed reading or the device's going has ended it.
    pub fn land(&self, landing: &Landing, outcome: Result<Value, SensorError>) {
        let mut state = self.state.lock();
        if (state.flight.as_ref()).is_some_and(|it| it.landing.same_channel(landing)) {
            self.hear(&mut state, outcome);
        }
    }

    pub fn push(&self, value: Value) {
        self.hear(&mut self.state.lock(), Ok(value));
    }

    fn hear(&self, state: &mut State, outcome: Result<Value, SensorError>) {
        let flight = state.flight.take();
        let outcome = outcome.and_then(within_limit).map(|value| {
            let (time, unit) = (self.time.wall(), self.options.unit.as_deref());
            Sample::new(&self.name, value, unit, (time, &self.date(time)))
        });
        match &outcome {
            Ok(sample) => {
                let is_overtaken = |it: &Flight| it.writes < state.writes || state.is_writing;
                let is_doubtful = self.abilities.read && flight.as_ref().is_some_and(is_overtaken);
                state.valid_since = (!is_doubtful).then(|| self.time.steady());
                (state.last, state.silence) = (Last::Heard(sample.clone()), None);
                if flight.is_none() {
                    state.contact = Some(Instant::now());
                }
            }
            // One that cannot be asked owes no answer.
            Err(SensorError::TimedOut(_)) if !self.abilities.read => {}
            Err(error) => (state.silence, state.valid_since) = (Some(error.to_string()), None),
        }
        self.judge(state);
        if let Ok(sample) = &outcome {
            let _ = self.updates.send(SensorUpdate::Reading(sample.clone()));
        }
        if let Some(flight) = flight {
            flight.landing.send_replace(Some(outcome));
        }
    }

    pub fn recall(&self, value: Value) {
        let mut state = self.state.lock();
        let is_known = matches!(&state.last, Last::Heard(last) if *last.value() == value);
        if let Ok(value) = within_limit(value)
            && !is_known
        {
            state.last = Last::Old(value);
        }
    }

    pub fn set_presence(&self, presence: Result<(), String>) {
        let mut state = self.state.lock();
        if self.presence.borrow().as_ref() == Some(&presence) {
            return;
        }
        if let Err(why) = &presence {
            if let Some(flight) = state.flight.take() {
                let error = SensorError::Unavailable(why.clone());
                flight.landing.send_replace(Some(Err(error)));
            }
            (state.valid_since, state.silence) = (None, None);
        }
        self.presence.send_replace(Some(presence));
        self.judge(&state);
    }

    /// Tells the list and the subscribers if the device has come or gone.
    fn judge(&self, state: &State) {
        let presence = self.presence.borrow().clone();
        let presence = presence.unwrap_or_else(|| Err(NOT_YET.into()));
        let health = presence.and_then(|()| state.silence.clone().map_or(Ok(()), Err));
        if *self.health.borrow() == health {
            return;
        }
        let _ = self.health.send_replace(health.clone());
        let update = health.map_or_else(SensorUpdate::Down, |()| SensorUpdate::Up);
        let _ = self.updates.send(update);
        self.list.send_modify(|list| {
            if let Some(entry) = list.iter_mut().find(|it| it.name == self.name) {
                *entry = self.status();
            }
        });
    }

    pub fn begin_write(&self) {
        let mut state = self.state.lock();
        (state.is_writing, state.valid_since) = (true, None);
    }

    pub fn end_write(&self) {
        let mut state = self.state.lock();
        (state.is_writing, state.written) = (false, Some(Instant::now()));
        state.writes += 1;
        // What a device that cannot be asked has pushed meanwhile may be its only answer.
        if self.abilities.read {
            state.valid_since = None;
        }
    }

    pub fn writes(&self) -> u64 {
        self.state.lock().writes
    }

    pub fn contact(&self) -> Option<Instant> {
        self.state.lock().contact
    }

    /// How things stand, and all that happens after that.
    pub fn subscribe(&self) -> (Option<SensorUpdate>, broadcast::Receiver<SensorUpdate>) {
        let state = self.state.lock();
        let first = match &*self.health.borrow() {
            Ok(()) => self.fresh(&state).map(SensorUpdate::Reading),
            Err(_) if self.presence.borrow().is_none() => None,
            Err(why) => Some(SensorUpdate::Down(why.clone())),
        };
        (first, self.updates.subscribe())
    }

    pub fn status(&self) -> SensorStatus {
        let why = self.health.borrow().clone().err();
        SensorStatus {
            name: self.name.clone(),
            driver: self.kind.clone(),
            readable: self.abilities.read || self.abilities.push,
            writable: self.abilities.write,
            unit: self.options.unit.clone(),
            up: why.is_none(),
            why,
        }
    }

    /// The status with the last reading, however old.
    pub fn summary(&self) -> Value {
        let state = self.state.lock();
        let mut summary = json!(self.status());
        (summary["value"], summary["time"]) = match &state.last {
            Last::Nothing => Default::default(),
            Last::Old(value) => (value.clone(), Value::Null),
            Last::Heard(last) => (last.value().clone(), self.date(last.time()).into()),
        };
        summary["fresh"] = (summary["up"] == true && self.fresh(&state).is_some()).into();
        summary
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    fn date(&self, time: cedro::Instant) -> String {
        TimeStyle::Date(self.zone.clone()).format(time)
    }
}

pub(super) fn within_limit(value: Value) -> Result<Value, SensorError> {
    if value.to_string().len() > MAX_VALUE_BYTES {
        let why = format!("the value is longer than {MAX_VALUE_BYTES} bytes");
        return Err(SensorError::Refused(why));
    }
    Ok(value)
}
