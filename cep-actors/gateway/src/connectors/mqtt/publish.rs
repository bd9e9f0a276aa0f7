//! Publishes matches, and moves on once the broker has acknowledged them.

use std::io;

use rumqttc::Publish;
use serde::Deserialize;
use serde_json::Value;

use super::session::{Broker, IN_FLIGHT, QOS, Session};
use super::topic::Topic;
use crate::connectors::Setup;
use crate::connectors::outlet::{Found, Owed, Types};
use crate::connectors::port::{Connector, Port};
use crate::connectors::template::{fill_value, names_in, plain};

/// Which matches to publish, and where.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub(super) topic: Topic,
    #[serde(default)]
    pub(super) types: Types,
    pub(super) payload: Option<Value>,
    #[serde(default)]
    pub(super) retain: bool,
}

pub struct Publisher {
    pub(super) config: Config,
    pub(super) broker: Broker,
    pub(super) client_id: String,
}

impl Config {
    pub fn prepare(self, name: &str, broker: Broker, client_id: String, setup: &mut Setup) {
        let names = self
            .topic
            .names()
            .chain(self.payload.iter().flat_map(names_in));
        self.types.check_fields(name, &setup.hub, names);
        let publisher = Publisher {
            config: self,
            broker,
            client_id,
        };
        setup.add_outlet(name, publisher.config.types.clone(), publisher);
    }

    fn message(&self, found: &Found) -> Publish {
        let fields = found.fields();
        let payload = match &self.payload {
            Some(shape) => plain(Some(&fill_value(shape, &fields))).into_owned(),
            None => found.json.clone(),
        };
        let mut message = Publish::new(self.topic.fill(&fields), QOS, payload);
        message.retain = self.retain;
        message
    }
}

impl Connector for Publisher {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let mut owed = Owed::open(port, &self.config.types).await?;
        let (mut session, _) = Session::open(&self.broker, &self.client_id, false).await?;
        port.up();
        loop {
            let batch = tokio::select! {
                batch = owed.next(IN_FLIGHT) => batch?,
                packet = session.next() => packet.map(|_| Vec::new())?,
            };
            let messages = batch.iter().map(|found| self.config.message(found));
            session.publish(messages.collect()).await?;
            owed.delivered(&batch).await?;
        }
    }
}
