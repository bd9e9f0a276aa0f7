//! `[sensor.NAME]`, a device behind a virtual sensor, and `[sensors]`, their line protocol.

mod actuate;
mod events;
mod protocol;
mod request;

use std::time::Duration;

use serde::Deserialize;

use super::{Setup, coap, mqtt, node};
use crate::config::Span;
use crate::{Driver, Sensor, SensorOptions, parse_span};

pub(crate) use protocol::Config as Service;

/// One sensor or actuator.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    unit: Option<String>,
    fresh: Option<Fresh>,
    timeout: Option<Span>,
    every: Option<Span>,
    /// The type of the events that its readings become.
    event: Option<String>,
    #[serde(default)]
    set: Vec<actuate::Rule>,
    // Each driver has a table of its own, and exactly one is given.
    mqtt: Option<mqtt::device::Config>,
    node: Option<node::device::Config>,
    coap: Option<coap::Device>,
}

/// A duration, or `always`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Fresh(Duration);

impl TryFrom<String> for Fresh {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.eq_ignore_ascii_case("always") {
            true => Ok(Self(Duration::MAX)),
            false => parse_span(&text).map(Self),
        }
    }
}

/// A sensor that lacks only its driver.
pub struct Draft<'a> {
    pub name: &'a str,
    pub options: SensorOptions,
    /// Whether its readings are to be events.
    pub has_events: bool,
}

impl Draft<'_> {
    pub fn add(self, driver: impl Driver, setup: &Setup) -> Result<Sensor, String> {
        let added = setup.hub.add_sensor(self.name, self.options, driver);
        added.map_err(|error| error.to_string())
    }
}

impl Config {
    /// It comes before the sections that its driver names, which then take the device on.
    pub fn prepare(self, name: &str, all: &crate::Config, setup: &mut Setup) -> Result<(), String> {
        let usual = SensorOptions::default();
        let draft = Draft {
            name: name.strip_prefix("sensor.").unwrap_or(name),
            has_events: self.event.is_some(),
            options: SensorOptions {
                unit: self.unit,
                fresh: self.fresh.map_or(usual.fresh, |it| it.0),
                timeout: self.timeout.map_or(usual.timeout, |it| it.0),
                every: self.every.map(|it| it.0),
            },
        };
        let sensor = match (self.mqtt, self.node, self.coap) {
            (Some(device), None, None) => device.prepare(draft, &all.mqtt, setup)?,
            (None, None, Some(device)) => device.prepare(draft, setup)?,
            (None, Some(device), None) => device.prepare(draft, &all.node, setup)?,
            _ => return Err("it needs exactly one of the tables `mqtt`, `node` and `coap`".into()),
        };
        if let Some(event_type) = self.event {
            let events = events::Events::new(&sensor, event_type)?;
            setup.add(&format!("{name}.event"), events);
        }
        if !self.set.is_empty() {
            let actuator = actuate::Actuator::new(sensor, self.set)?;
            setup.add_outlet(&format!("{name}.set"), actuator.types(), actuator);
        }
        Ok(())
    }
}

/// The whole name of the section that a driver's `key` names, or else of the only one of its kind.
pub fn section<T>(
    kind: &str,
    key: &str,
    named: Option<&str>,
    sections: &super::Named<T>,
) -> Result<String, String> {
    let names = Vec::from_iter(sections.keys().map(|it| it.0.as_str()));
    match (named, &names[..]) {
        (Some(name), _) if names.contains(&name) => Ok(format!("{kind}.{name}")),
        (Some(name), _) => Err(format!("{kind}.{key}: there is no [{kind}.{name}]")),
        (None, [only]) => Ok(format!("{kind}.{only}")),
        (None, []) => Err(format!("it needs a section [{kind}.NAME]")),
        (None, _) => Err(format!("{kind}.{key} must say which: {}", names.join(", "))),
    }
}
