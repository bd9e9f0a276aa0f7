//! MQTT, in and out.

mod account;
pub mod device;
mod devices;
mod homeassistant;
mod publish;
mod session;
mod subscribe;
mod topic;

use std::collections::BTreeMap;

use serde::Deserialize;

use super::net::{Endpoint, Scheme, Tls};
use super::secret::Secret;
use super::{Name, Setup};
pub(super) use account::Account;
pub use devices::Devices;
use session::Broker;

const SCHEME: Scheme = Scheme {
    name: "mqtt",
    port: 1883,
    tls_port: 8883,
};

/// One broker.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    url: String,
    client_id: Option<String>,
    username: Option<Secret>,
    password: Option<Secret>,
    #[serde(default)]
    tls: Tls,
    #[serde(default)]
    subscribe: Vec<subscribe::Route>,
    #[serde(default)]
    publish: BTreeMap<Name, publish::Config>,
    homeassistant: Option<homeassistant::Config>,
    service_topics: Option<Vec<String>>,
}

impl Config {
    pub fn prepare(self, name: &str, setup: &mut Setup) -> Result<(), String> {
        let devices = setup.mqtt_devices.remove(name);
        let is_used =
            devices.is_some() || self.service_topics.is_some() || self.homeassistant.is_some();
        if !is_used && self.subscribe.is_empty() && self.publish.is_empty() {
            return Err("it has neither `subscribe` nor `publish`".into());
        }
        let reveal = |secret: Option<Secret>| secret.map(|it| it.reveal(&setup.base)).transpose();
        let login = match (reveal(self.username)?, reveal(self.password)?) {
            (Some(user), password) => Some(rumqttc::Login::new(user, password.unwrap_or_default())),
            (None, Some(_)) => return Err("a password needs a username".into()),
            (None, None) => None,
        };
        let (endpoint, _) = Endpoint::new(&self.url, &SCHEME, &self.tls, &setup.base)?;
        let broker = Broker { endpoint, login };
        let id =
            (self.client_id).unwrap_or_else(|| format!("cedro-{}-{name}", setup.hub.store_id()));
        let account = Account {
            broker: broker.clone(),
            client_id: id.clone(),
            prefixes: self.service_topics,
        };
        let section = name.trim_start_matches("mqtt.").into();
        setup.offer.brokers.insert(section, account);
        // Each outlet has its own connection, so one that the broker refuses holds up no other.
        for (outlet, config) in self.publish {
            let (id, outlet) = (format!("{id}-{outlet}"), format!("{name}.publish.{outlet}"));
            config.prepare(&outlet, broker.clone(), id, setup);
        }
        if let Some(devices) = devices {
            let client = (broker.clone(), format!("{id}.sensors"));
            devices.prepare(&format!("{name}.sensors"), client, &self.subscribe, setup)?;
        }
        if let Some(config) = self.homeassistant {
            let client = (broker.clone(), format!("{id}.homeassistant"));
            config.prepare(&format!("{name}.homeassistant"), client, setup)?;
        }
        if !self.subscribe.is_empty() {
            setup.add(name, subscribe::Subscriber::new(broker, id, self.subscribe));
        }
        Ok(())
    }
}
