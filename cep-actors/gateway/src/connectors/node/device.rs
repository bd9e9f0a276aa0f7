//! The driver for a sensor on a node. Its readings are fields of what the node sends, and a read or
//! a command is an event for the node.

use std::sync::Arc;
use std::time::Duration;

use cedro::{Datum, Instant};
use cedro_io::link::{NodeEvent, now};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{SetOnce, mpsc};

use super::commands::{Order, require_type};
use crate::batch::json_of;
use crate::clock::span;
use crate::condition::Condition;
use crate::connectors::sensors::{Draft, section};
use crate::connectors::template::{Object, field, fill_command};
use crate::connectors::{Named, Setup};
use crate::{Abilities, Driver, Feed, Sensor, SensorError};

/// One sensor or actuator of a node.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    name: Option<String>,
    #[serde(rename = "type")]
    event_type: Option<String>,
    field: Option<String>,
    #[serde(rename = "where")]
    filter: Option<String>,
    get: Option<Object>,
    command: Option<Object>,
}

struct Device {
    config: Config,
    filter: Option<Condition>,
    /// A reading that took longer to come has waited in the node.
    longest_way: Duration,
    feed: SetOnce<Feed>,
    line: SetOnce<mpsc::Sender<Order>>,
}

/// The devices that the configuration puts on one node.
#[derive(Default)]
pub struct Devices(Vec<Arc<Device>>);

struct Node(Arc<Device>);

impl Config {
    pub fn prepare(
        self,
        draft: Draft,
        nodes: &Named<super::Config>,
        setup: &mut Setup,
    ) -> Result<Sensor, String> {
        if draft.has_events {
            return Err("event: what a node sends is an event already, of its own type".into());
        }
        let reads = self.get.is_some() || self.field.is_some() || self.filter.is_some();
        if self.event_type.is_none() && (reads || self.command.is_none()) {
            return Err("node.type must name the events that hold its readings".into());
        }
        require_type("node.get", &self.get)?;
        require_type("node.command", &self.command)?;
        let node = section("node", "name", self.name.as_deref(), nodes)?;
        let filter = self.filter.as_ref().zip(self.event_type.as_ref());
        let filter = filter.map(|(text, of)| Condition::parse(text, of, setup.hub.time_zone()));
        let filter = filter
            .transpose()
            .map_err(|why| format!("node.where: {why}"))?;
        let device = Arc::new(Device {
            config: self,
            filter,
            longest_way: draft.options.timeout,
            feed: SetOnce::new(),
            line: SetOnce::new(),
        });
        setup
            .node_devices
            .entry(node)
            .or_default()
            .0
            .push(device.clone());
        draft.add(Node(device), setup)
    }
}

impl Device {
    fn reading(&self, event: &NodeEvent) -> Option<Value> {
        let wanted = self.config.event_type.as_ref()?;
        if wanted.to_lowercase() != event.event_type.to_lowercase() {
            return None;
        }
        let member = |name: &String, datum: Datum| (name.clone(), json_of(datum));
        let fields = event
            .fields
            .iter()
            .map(|(name, it)| member(name, it.as_datum()));
        let fields = Value::Object(fields.collect());
        if let Some(filter) = &self.filter
            && !filter.accepts(event.time, fields.to_string().as_bytes())
        {
            return None;
        }
        match &self.config.field {
            Some(name) => field(fields.as_object()?, name).cloned(),
            None => Some(fields),
        }
    }
}

impl Devices {
    pub fn connect(&self, line: &mpsc::Sender<Order>) {
        for device in &self.0 {
            let _ = device.line.set(line.clone());
        }
    }

    /// Of the events that hold their readings.
    pub fn types(&self) -> Vec<String> {
        let each = self.0.iter().filter_map(|it| it.config.event_type.clone());
        each.collect()
    }

    /// Returns once each has its feed.
    pub async fn ready(&self) {
        for device in &self.0 {
            device.feed.wait().await;
        }
    }

    pub fn set_presence(&self, presence: Result<(), &str>) {
        for feed in self.0.iter().filter_map(|it| it.feed.get()) {
            match presence {
                Ok(()) => feed.present(),
                Err(why) => feed.absent(why),
            }
        }
    }

    /// `opened` is when the line was. What the node kept from before then is not fresh.
    pub fn hear(&self, event: &NodeEvent, opened: Instant) {
        for device in &self.0 {
            if let (Some(value), Some(feed)) = (device.reading(event), device.feed.get()) {
                match event.time < opened || event.time + span(device.longest_way) < now() {
                    true => feed.old_reading(value),
                    false => feed.reading(value),
                }
            }
        }
    }
}

impl Node {
    async fn send(&self, command: Option<Object>) -> Result<(), SensorError> {
        let command = command.ok_or(SensorError::Unsupported("it has no such event".into()))?;
        let sent = Order::send(command, self.0.line.wait().await).await;
        let sent = sent.map_err(|error| SensorError::Unavailable(error.to_string()))?;
        sent.map_err(SensorError::Refused)
    }
}

impl Driver for Node {
    fn kind(&self) -> &str {
        "node"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            read: self.0.config.get.is_some(),
            write: self.0.config.command.is_some(),
            push: self.0.config.event_type.is_some(),
        }
    }

    async fn read(&self) -> Result<Option<Value>, SensorError> {
        self.send(self.0.config.get.clone()).await.map(|()| None)
    }

    async fn write(&self, value: Value) -> Result<(), SensorError> {
        let shape = self.0.config.command.clone().map(Value::Object);
        let command = shape.map(|shape| fill_command(&shape, value));
        self.send(command.and_then(|it| it.as_object().cloned()))
            .await
    }

    async fn run(&self, feed: Feed) {
        let _ = self.0.feed.set(feed);
    }
}
