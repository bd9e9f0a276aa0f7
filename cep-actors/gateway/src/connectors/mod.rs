//! Every way in and out of the gateway except its HTTP server.
//!
//! Each section of the configuration becomes one or more tasks. An input saves its position with
//! its events and an outlet has a cursor of its own, so a task that fails is simply run again.

mod backoff;
pub(crate) mod client;
mod coap;
mod files;
mod lines;
mod listen;
mod mapping;
mod mqtt;
mod nats;
mod net;
mod node;
mod outlet;
mod port;
mod reach;
pub(crate) mod requested;
mod secret;
mod sensors;
mod template;
mod webhook;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::pin::Pin;

use serde::Deserialize;

use crate::{Config, Error, Hub};
use outlet::Types;
use port::{Connector, Port};

pub(crate) use backoff::Backoff;
pub(crate) use coap::Config as Coap;
pub(crate) use files::{
    append::Config as File, folder::Config as Folder, follow::Config as Follow,
};
pub(crate) use listen::Config as Listener;
pub(crate) use mqtt::Config as Mqtt;
pub(crate) use nats::Config as Nats;
pub(crate) use net::{Endpoint, Scheme, Stream, Tls};
pub(crate) use node::Config as Node;
pub(crate) use requested::{Destination, Objection, Offer, Prepared};
pub(crate) use secret::Secret;
pub(crate) use sensors::{Config as SensorSection, Service as SensorService};
pub(crate) use webhook::Config as Webhook;

/// The longest line or payload.
const MAX_EVENT_BYTES: usize = 1 << 20;

/// The sections of one kind. A position is saved under its section's name.
pub(crate) type Named<T> = BTreeMap<Name, T>;

/// A name that is safe in a client id and a header, and cannot pass for a longer one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Name(String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        match (1..=64).contains(&name.len()) && name.bytes().all(is_allowed) {
            true => Ok(Self(name)),
            false => Err("a connector's name is 1 to 64 letters, digits, _ and -"),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What sections need in order to check themselves, and the tasks that they have added so far.
pub(crate) struct Setup {
    hub: Hub,
    /// The folder to which paths are relative.
    base: PathBuf,
    token: Option<String>,
    offer: Offer,
    /// The devices that wait for their section, by its name.
    mqtt_devices: BTreeMap<String, mqtt::Devices>,
    node_devices: BTreeMap<String, node::device::Devices>,
    written: Vec<PathBuf>,
    outlets: Vec<String>,
    feeds: Vec<String>,
    tasks: Vec<Pin<Box<dyn Future<Output = ()> + Send>>>,
}

impl Setup {
    fn add(&mut self, name: &str, connector: impl Connector) {
        let port = Port::new(self.hub.clone(), name);
        self.tasks.push(Box::pin(port.supervise(connector)));
    }

    fn add_outlet(&mut self, name: &str, types: Types, connector: impl Connector) {
        types.check(name, &self.hub);
        self.outlets.push(name.into());
        self.add(name, connector);
    }

    fn prepare<T: Clone>(
        &mut self,
        kind: &str,
        sections: &Named<T>,
        prepare: impl Fn(T, &str, &mut Self) -> Result<(), String>,
    ) -> Result<(), Error> {
        sections.iter().try_for_each(|(name, section)| {
            let name = format!("{kind}.{name}");
            prepare(section.clone(), &name, self)
                .map_err(|why| Error::new(format!("[{name}] {why}")))
        })
    }
}

/// Starts every connector, or none if a section is wrong.
pub(crate) async fn start(config: &Config, hub: &Hub) -> Result<(), Error> {
    let mut setup = Setup {
        hub: hub.clone(),
        base: config.resolve(""),
        token: config.read_token()?,
        offer: Offer::new(config),
        mqtt_devices: BTreeMap::new(),
        node_devices: BTreeMap::new(),
        written: Vec::new(),
        outlets: Vec::new(),
        feeds: Vec::new(),
        tasks: Vec::new(),
    };
    setup.prepare("sensor", &config.sensor, |it, name, setup| {
        it.prepare(name, config, setup)
    })?;
    if let Some(service) = config.sensors.clone() {
        (service.prepare(&mut setup)).map_err(|why| Error::new(format!("[sensors] {why}")))?;
    }
    setup.prepare("mqtt", &config.mqtt, Mqtt::prepare)?;
    setup.prepare("follow", &config.follow, Follow::prepare)?;
    setup.prepare("folder", &config.folder, Folder::prepare)?;
    setup.prepare("node", &config.node, Node::prepare)?;
    setup.prepare("webhook", &config.webhook, Webhook::prepare)?;
    setup.prepare("file", &config.file, File::prepare)?;
    setup.prepare("nats", &config.nats, Nats::prepare)?;
    setup.prepare("tcp", &config.tcp, Listener::prepare_tcp)?;
    setup.prepare("udp", &config.udp, Listener::prepare_udp)?;
    setup.prepare("coap", &config.coap, Coap::prepare)?;
    // A new outlet owes what is matched from now on, so it is recorded before any event comes in.
    for name in &setup.outlets {
        (hub.outlet(name).await).map_err(|stopped| Error::new(stopped.to_string()))?;
    }
    for name in &setup.feeds {
        (nats::begin(hub, name).await).map_err(|why| Error::new(format!("[{name}] {why}")))?;
    }
    hub.shared.services.start(setup.offer, hub).await?;
    for task in setup.tasks {
        tokio::spawn(task);
    }
    Ok(())
}
