//! Shows matches in Home Assistant, through its MQTT discovery.

mod entities;

use std::collections::BTreeSet;
use std::io;

use cedro_lang::fold;
use rumqttc::{Connect, LastWill, Packet, Publish, QoS, Subscribe, SubscribeReasonCode};

use super::session::{Broker, IN_FLIGHT, QOS, Session};
use crate::connectors::Setup;
use crate::connectors::outlet::{Found, Owed};
use crate::connectors::port::{Connector, Port};
pub use entities::Config;
use entities::{Device, Entity};

struct HomeAssistant {
    device: Device,
    broker: Broker,
    client_id: String,
}

/// One connection.
struct Link<'a> {
    device: &'a Device,
    port: &'a Port,
    session: Session,
    entities: Vec<Entity>,
    /// Whether Home Assistant may not know the entities, because it or this connection is new.
    is_new: bool,
}

impl Config {
    pub fn prepare(
        self,
        name: &str,
        (broker, client_id): (Broker, String),
        setup: &mut Setup,
    ) -> Result<(), String> {
        let device = Device::new(self, setup.hub.store_id())?;
        for what in device.missing_fields(&setup.hub.program()) {
            setup.hub.warn(format_args!("{name}.{what}"));
        }
        let types = device.types();
        let connector = HomeAssistant {
            device,
            broker,
            client_id,
        };
        setup.add_outlet(name, types, connector);
        Ok(())
    }
}

fn message(topic: &str, payload: &str, retain: bool) -> Publish {
    let mut message = Publish::new(topic, QOS, payload);
    message.retain = retain;
    message
}

impl Link<'_> {
    fn hear(&mut self, packet: Packet) {
        match packet {
            // A birth that the broker had retained is older than what this connection announces.
            Packet::Publish(birth) => self.is_new |= !birth.retain && birth.payload == "online",
            Packet::SubAck(answer) if answer.return_codes == [SubscribeReasonCode::Failure] => {
                let topic = &self.device.birth_topic;
                (self.port).warn(&format!("the broker refused a subscription to {topic}"));
            }
            _ => {}
        }
    }

    async fn publish(&mut self, messages: Vec<Publish>) -> io::Result<()> {
        let others = self.session.publish(messages).await?;
        others.into_iter().for_each(|packet| self.hear(packet));
        Ok(())
    }

    /// Brings the broker's retained messages in line with the running queries.
    ///
    /// The position lists every topic that may hold one. A topic is listed before it is used and
    /// until it is cleared, so nothing is left behind, whenever the gateway stops.
    async fn announce(&mut self) -> io::Result<()> {
        let entities = self.device.entities(&self.port.hub.program());
        let states = entities.iter().filter(|it| it.is_retained);
        let topics = (entities.iter().map(|it| &it.config_topic))
            .chain(states.map(|it| &it.state_topic))
            .chain([&self.device.availability_topic]);
        let wanted: BTreeSet<String> = topics.cloned().collect();
        let held: BTreeSet<String> = self.port.position().await?.unwrap_or_default();
        if !wanted.is_subset(&held) {
            self.port.store_at(Vec::new(), &(&wanted | &held)).await?;
        }

        let is_new = std::mem::take(&mut self.is_new);
        let known = self.entities.iter().filter(|_| !is_new);
        let known: BTreeSet<_> = known.map(|it| (&it.config_topic, &it.config)).collect();
        let cleared = held.difference(&wanted).map(|it| message(it, "", true));
        let configs = (entities.iter().map(|it| (&it.config_topic, &it.config)))
            .filter(|config| !known.contains(config))
            .map(|(topic, config)| message(topic, config, true));
        let online = is_new.then(|| message(&self.device.availability_topic, "online", true));
        let messages = cleared.chain(configs).chain(online).collect();
        self.publish(messages).await?;
        self.entities = entities;

        if !held.is_subset(&wanted) {
            self.port.store_at(Vec::new(), &wanted).await?;
        }
        Ok(())
    }

    fn states(&self, found: &Found) -> impl Iterator<Item = Publish> {
        let query = fold(&found.query);
        self.entities.iter().filter_map(move |entity| {
            let state = entity.state(&query, found)?;
            Some(message(&entity.state_topic, &state, entity.is_retained))
        })
    }
}

impl Connector for HomeAssistant {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let device = &self.device;
        let mut owed = Owed::open(port, &device.types()).await?;
        // The gateway never says goodbye, so the broker sends the will at a clean stop too.
        let mut connect = Connect::new(&self.client_id);
        let will = LastWill::new(&device.availability_topic, "offline", QOS, true);
        connect.last_will = Some(will);
        let (mut session, _) = Session::open_with(&self.broker, connect).await?;
        let mut births = Subscribe::new(&device.birth_topic, QoS::AtMostOnce);
        births.pkid = u16::MAX;
        session.send([Packet::Subscribe(births)]).await?;

        let mut queries = port.hub.shared.changed.subscribe();
        let mut link = Link {
            device,
            port,
            session,
            entities: Vec::new(),
            is_new: true,
        };
        let mut batch = Vec::new();
        loop {
            // An entity is announced before its first state.
            if link.is_new || queries.has_changed().unwrap_or(false) {
                queries.mark_unchanged();
                link.announce().await?;
                port.up();
            }
            let states = batch.iter().flat_map(|found| link.states(found)).collect();
            link.publish(states).await?;
            owed.delivered(&std::mem::take(&mut batch)).await?;
            if link.is_new {
                continue;
            }
            tokio::select! {
                next = owed.next(IN_FLIGHT) => batch = next?,
                packet = link.session.next() => link.hear(packet?),
                _ = queries.changed() => queries.mark_changed(),
            }
        }
    }
}
