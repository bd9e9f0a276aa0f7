//! Publishes matches, and moves on once the broker has acknowledged them.

use std::io;

use rumqttc::{Packet, Publish};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::session::{Broker, PATIENCE, QOS, Session};
use super::topic::Topic;
use crate::connectors::Setup;
use crate::connectors::outlet::{Found, Owed, Types};
use crate::connectors::port::{Connector, Port};
use crate::connectors::template::{fill_value, plain};

/// Within what Mosquitto takes in flight by default.
const BATCH: usize = 20;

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
        let publisher = Publisher {
            config: self,
            broker,
            client_id,
        };
        setup.add_outlet(name, publisher.config.types.clone(), publisher);
    }

    fn message(&self, found: &Found, pkid: u16) -> Packet {
        let fields = found.fields();
        let payload = match &self.payload {
            Some(shape) => plain(Some(&fill_value(shape, &fields))).into_owned(),
            None => found.json.clone(),
        };
        let mut message = Publish::new(self.topic.fill(&fields), QOS, payload);
        (message.pkid, message.retain) = (pkid, self.retain);
        Packet::Publish(message)
    }
}

impl Connector for Publisher {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let mut owed = Owed::open(port, &self.config.types).await?;
        let (mut session, _) = Session::open(&self.broker, &self.client_id, false).await?;
        port.up();
        loop {
            let batch = tokio::select! {
                batch = owed.next(BATCH) => batch?,
                packet = session.next() => packet.map(|_| Vec::new())?,
            };
            if batch.is_empty() {
                continue;
            }
            let mut in_flight: Vec<u16> = (1..).take(batch.len()).collect();
            let messages = batch.iter().zip(&in_flight);
            let messages: Vec<_> = messages
                .map(|(it, &id)| self.config.message(it, id))
                .collect();
            session.send(messages).await?;
            while !in_flight.is_empty() {
                if let Packet::PubAck(answer) = timeout(PATIENCE, session.next()).await?? {
                    in_flight.retain(|&id| id != answer.pkid);
                }
            }
            owed.delivered(&batch).await?;
        }
    }
}
