//! Outlets that a client of the API asks for, while the gateway runs.
//!
//! Their settings are plain texts. So unlike a section, a request can name no file or variable.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::pin::Pin;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::mqtt::Account;
use super::net::{Endpoint, Tls};
use super::outlet::Types;
use super::port::Port;
use super::reach::Reach;
use super::webhook;
use crate::Hub;

/// With these a request could pass for another, or for one to another server.
const OWN_HEADERS: [&str; 7] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "idempotency-key",
    "transfer-encoding",
    "upgrade",
];

/// The section `[services]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    allow: Reach,
    tls: Tls,
    pub limit: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            allow: Reach::default(),
            tls: Tls::default(),
            limit: 256,
        }
    }
}

/// Where matches go.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Destination {
    Webhook(Webhook),
    Mqtt(Topic),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub payload: Option<Value>,
    pub timeout: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Topic {
    /// May be left out if there is only one.
    pub broker: Option<String>,
    pub topic: String,
    pub payload: Option<Value>,
    #[serde(default)]
    pub retain: bool,
}

impl Destination {
    /// Its kind, and what may be shown of it. A path, a header or a payload may hold a secret.
    pub fn describe(&self) -> (&'static str, Value) {
        match self {
            Self::Webhook(webhook) => {
                let url: hyper::Uri = webhook.url.parse().unwrap_or_default();
                let parts = url.scheme().zip(url.authority());
                let origin = parts.map(|(scheme, authority)| format!("{scheme}://{authority}"));
                let headers = Vec::from_iter(webhook.headers.keys());
                ("webhook", json!({ "origin": origin, "headers": headers }))
            }
            Self::Mqtt(it) => {
                let shown = json!({ "broker": it.broker, "topic": it.topic, "retain": it.retain });
                ("mqtt", shown)
            }
        }
    }
}

/// Why there is no outlet for a destination.
pub enum Objection {
    Invalid(String),
    /// The configuration does not allow it.
    Forbidden(String),
}

/// An outlet that has yet to be started.
pub struct Prepared {
    pub task: Pin<Box<dyn Future<Output = ()> + Send>>,
    /// The server of a webhook.
    pub endpoint: Option<Endpoint>,
}

/// What the configuration offers to requests.
pub struct Offer {
    pub config: Config,
    base: PathBuf,
    pub(super) brokers: BTreeMap<String, Account>,
}

impl Offer {
    pub fn new(config: &crate::Config) -> Self {
        Self {
            config: config.services.clone(),
            base: config.resolve(""),
            brokers: BTreeMap::new(),
        }
    }

    /// Names the broker if the destination leaves it to be understood, so that it stays that one.
    pub fn complete(&self, destination: &mut Destination) {
        if let Destination::Mqtt(topic) = destination
            && self.brokers.len() == 1
        {
            topic.broker = topic.broker.take().or(self.brokers.keys().next().cloned());
        }
    }

    /// The outlet `name` for the matches of one query. This may read certificates from the disk.
    pub fn prepare(
        &self,
        name: &str,
        query: &str,
        destination: Destination,
        hub: &Hub,
    ) -> Result<Prepared, Objection> {
        let (port, types) = (Port::new(hub.clone(), name), Types::of_query(query));
        match destination {
            Destination::Webhook(webhook) => self.webhook(webhook, types, port),
            Destination::Mqtt(topic) => {
                let broker = topic.broker.as_ref().and_then(|it| self.brokers.get(it));
                let broker = broker.ok_or_else(|| {
                    let known = Vec::from_iter(self.brokers.keys().map(String::as_str));
                    Objection::Invalid(match known.join(", ").as_str() {
                        "" => "mqtt: the gateway has no [mqtt.NAME] section".into(),
                        known => format!("mqtt.broker: expected one of {known}"),
                    })
                })?;
                let publisher = broker.publisher(name, topic, types)?;
                Ok(Prepared {
                    task: Box::pin(port.supervise(publisher)),
                    endpoint: None,
                })
            }
        }
    }

    fn webhook(&self, asked: Webhook, types: Types, port: Port) -> Result<Prepared, Objection> {
        let invalid = |why| Objection::Invalid(format!("webhook.{why}"));
        let is_own = |name: &&String| OWN_HEADERS.contains(&name.to_ascii_lowercase().as_str());
        if let Some(name) = asked.headers.keys().find(is_own) {
            return Err(invalid(format!("headers: the gateway sets `{name}`")));
        }
        let tls = match asked.url.to_ascii_lowercase().starts_with("https:") {
            true => self.config.tls.clone(),
            false => Tls::default(),
        };
        let config = webhook::Config::requested(asked, types, tls).map_err(invalid)?;
        let mut webhook = (config.build(&port.name, &port.hub, &self.base)).map_err(invalid)?;
        let limited = webhook.endpoint.limit_to(self.config.allow.clone());
        limited.map_err(Objection::Forbidden)?;
        Ok(Prepared {
            endpoint: Some(webhook.endpoint.clone()),
            task: Box::pin(port.supervise(webhook)),
        })
    }
}
