//! The driver for a device behind a broker: its topics, and what their payloads mean.

use std::sync::Arc;

use rumqttc::Publish;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{SetOnce, oneshot};

use super::devices::{Devices, Order, Outbox};
use super::session::QOS;
use super::topic::Exact;
use crate::connectors::mapping::parse_value;
use crate::connectors::sensors::{Draft, section};
use crate::connectors::template::{fill_command, nested, plain};
use crate::connectors::{Named, Setup};
use crate::{Abilities, Driver, Feed, Sensor, SensorError};

/// One device.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    broker: Option<String>,
    state: Option<Exact>,
    field: Option<String>,
    get: Option<Exact>,
    get_payload: Option<Value>,
    /// Where `get` is answered, if that is not on `state`.
    answer: Option<Exact>,
    answer_field: Option<String>,
    command: Option<Exact>,
    command_payload: Option<Value>,
    availability: Option<Exact>,
}

/// What the driver and the connection share.
pub struct Device {
    pub name: String,
    pub has_events: bool,
    pub feed: SetOnce<Feed>,
    config: Config,
}

struct Mqtt(Arc<Device>, Outbox);

impl Config {
    pub fn prepare(
        self,
        draft: Draft,
        brokers: &Named<super::Config>,
        setup: &mut Setup,
    ) -> Result<Sensor, String> {
        let has_readings = self.state.is_some() || self.answer.is_some();
        let (get, command) = (self.get.is_some(), self.command.is_some());
        let needs = [
            (
                "field",
                self.field.is_some(),
                "`state`",
                self.state.is_some(),
            ),
            ("get", get, "`state` or `answer`", has_readings),
            ("get_payload", self.get_payload.is_some(), "`get`", get),
            ("answer", self.answer.is_some(), "`get`", get),
            (
                "answer_field",
                self.answer_field.is_some(),
                "`answer`",
                self.answer.is_some(),
            ),
            (
                "command_payload",
                self.command_payload.is_some(),
                "`command`",
                command,
            ),
        ];
        if let Some((key, _, other, _)) = needs.iter().find(|it| it.1 && !it.3) {
            return Err(format!("mqtt.{key} needs {other}"));
        }
        if !has_readings && !command {
            return Err("mqtt: it has neither `state` nor `command`".into());
        }
        let sent = [&self.get, &self.command];
        if let Some((topic, _)) = self
            .sources()
            .find(|it| sent.contains(&&Some(it.0.clone())))
        {
            let topic = topic.as_str();
            return Err(format!(
                "mqtt: what is sent to {topic} would pass for a reading"
            ));
        }
        let broker = section("mqtt", "broker", self.broker.as_deref(), brokers)?;
        let device = Arc::new(Device {
            name: draft.name.into(),
            has_events: draft.has_events,
            feed: SetOnce::new(),
            config: self,
        });
        let devices = setup
            .mqtt_devices
            .entry(broker)
            .or_insert_with(Devices::new);
        let outbox = devices.add(device.clone());
        draft.add(Mqtt(device, outbox), setup)
    }

    /// The topics that carry readings, each with its field.
    fn sources(&self) -> impl Iterator<Item = (&Exact, Option<&str>)> {
        let both = [
            (&self.state, &self.field),
            (&self.answer, &self.answer_field),
        ];
        (both.into_iter()).filter_map(|(topic, field)| Some((topic.as_ref()?, field.as_deref())))
    }
}

impl Device {
    pub fn reading_topics(&self) -> impl Iterator<Item = &str> {
        self.config.sources().map(|(topic, _)| topic.as_str())
    }

    pub fn availability_topic(&self) -> Option<&str> {
        self.config.availability.as_ref().map(Exact::as_str)
    }

    /// The reading in a message. Devices often leave out a field that has not changed.
    pub fn reading(&self, message: &Publish) -> Result<Option<Value>, String> {
        let mut sources = self
            .config
            .sources()
            .filter(|it| it.0.as_str() == message.topic)
            .peekable();
        if sources.peek().is_none() {
            return Ok(None);
        }
        let Some(payload) = parse_value(&message.payload)? else {
            return Ok(None);
        };
        let mut found = None;
        for (_, field) in sources {
            found = found.or(match (field, payload.as_object()) {
                (None, _) => Some(&payload),
                (Some(field), Some(object)) => nested(object, field),
                (Some(field), None) => return Err(format!("expected an object with `{field}`")),
            });
        }
        Ok(found.cloned())
    }
}

/// Whether an availability message says that the device is there. An empty one says nothing.
pub fn is_online(payload: &[u8]) -> Result<Option<bool>, String> {
    let Some(payload) = parse_value(payload)? else {
        return Ok(None);
    };
    let word = plain(payload.get("state").or(Some(&payload)));
    match word.to_ascii_lowercase().as_str() {
        "online" | "true" | "1" => Ok(Some(true)),
        "offline" | "false" | "0" => Ok(Some(false)),
        _ => Err("expected online or offline".into()),
    }
}

impl Mqtt {
    /// Returns once the broker has the message.
    async fn publish(
        &self,
        topic: Option<&Exact>,
        payload: Option<&Value>,
    ) -> Result<(), SensorError> {
        let topic = topic.ok_or(SensorError::Unsupported("it has no such topic".into()))?;
        let message = Publish::new(topic.as_str(), QOS, plain(payload).into_owned());
        let (done, acknowledged) = oneshot::channel();
        // If the connection has gone, so has `done`.
        let _ = self.1.send(Order { message, done }).await;
        let lost = |_| SensorError::Unavailable("the connection to the broker was lost".into());
        acknowledged.await.map_err(lost)
    }
}

impl Driver for Mqtt {
    fn kind(&self) -> &str {
        "mqtt"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            read: self.0.config.get.is_some(),
            write: self.0.config.command.is_some(),
            push: self.0.config.state.is_some(),
        }
    }

    async fn read(&self) -> Result<Option<Value>, SensorError> {
        let config = &self.0.config;
        let asked = self.publish(config.get.as_ref(), config.get_payload.as_ref());
        asked.await.map(|()| None)
    }

    async fn write(&self, value: Value) -> Result<(), SensorError> {
        let config = &self.0.config;
        let payload = match &config.command_payload {
            Some(shape) => fill_command(shape, value),
            None => value,
        };
        self.publish(config.command.as_ref(), Some(&payload)).await
    }

    async fn run(&self, feed: Feed) {
        let _ = self.0.feed.set(feed);
    }
}
