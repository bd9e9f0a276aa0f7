//! Takes events from a broker, and acknowledges each once it is stored.

use std::collections::{BTreeSet, VecDeque};
use std::io;

use rumqttc::{
    Packet, PubAck, Publish, Subscribe, SubscribeFilter, SubscribeReasonCode, Unsubscribe,
};
use serde::{Deserialize, Serialize};

use super::session::{Broker, QOS, Session};
use super::topic::Pattern;
use crate::connectors::mapping::{Mapping, Reading};
use crate::connectors::port::{Connector, Port};
use crate::connectors::template::Template;

/// How many stored messages are recognised if they come again. A broker sends again only what it
/// had in flight, which for Mosquitto is 20.
const REMEMBERED: usize = 256;

/// Which topics to take, and as what.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    topic: Pattern,
    #[serde(rename = "type")]
    event_type: Option<Template>,
    time: Option<String>,
}

impl Route {
    pub fn takes(&self, topic: &str) -> bool {
        self.topic.capture(topic).is_some()
    }
}

pub struct Subscriber {
    broker: Broker,
    client_id: String,
    routes: Vec<(Pattern, Mapping)>,
}

/// What is saved with the events.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// The subscriptions that the broker's session may hold.
    filters: BTreeSet<String>,
    /// The packet id and checksum of the latest messages.
    recent: VecDeque<(u16, u32)>,
    /// With such a broker a new message can look like an old one, and a repeat beats a loss.
    reuses_ids: bool,
}

impl Position {
    /// Whether the message was stored before and only its acknowledgement went astray.
    fn is_repeat(&mut self, message: &Publish) -> bool {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(message.topic.as_bytes());
        checksum.update(&message.payload);
        let mark = (message.pkid, checksum.finalize());
        if message.dup && !self.reuses_ids && self.recent.contains(&mark) {
            return true;
        }
        self.reuses_ids |= self.recent.iter().any(|(id, _)| *id == message.pkid);
        if self.recent.len() >= REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(mark);
        false
    }
}

impl Subscriber {
    pub fn new(broker: Broker, client_id: String, routes: Vec<Route>) -> Self {
        let split = |route: Route| (route.topic, Mapping::new(route.event_type, route.time));
        Self {
            broker,
            client_id,
            routes: routes.into_iter().map(split).collect(),
        }
    }

    /// The first route that fits decides.
    fn read(&self, message: &Publish) -> Reading {
        let topic = &message.topic;
        let reading = self.routes.iter().find_map(|(pattern, mapping)| {
            Some(mapping.read(&message.payload, pattern.capture(topic)?))
        });
        match reading.unwrap_or_else(|| Reading::unreadable(&message.payload, "no route".into())) {
            Reading::Unreadable(text, why) => Reading::Unreadable(text, format!("{topic}: {why}")),
            reading => reading,
        }
    }

    async fn open(&self, port: &Port) -> io::Result<(Session, Position)> {
        let mut position: Position = port.position().await?.unwrap_or_default();
        let (mut session, is_resumed) = Session::open(&self.broker, &self.client_id, true).await?;
        if !is_resumed {
            if !position.filters.is_empty() {
                port.warn("the broker has lost the session, and whatever it held for the gateway");
            }
            position = Position::default();
        }
        let filters: BTreeSet<_> = self.routes.iter().map(|(it, _)| it.filter()).collect();
        let topics: Vec<_> = position.filters.difference(&filters).cloned().collect();
        if !topics.is_empty() {
            let request = Unsubscribe { pkid: 1, topics };
            session.send([Packet::Unsubscribe(request)]).await?;
        }
        let wanted = filters
            .iter()
            .map(|it| SubscribeFilter::new(it.clone(), QOS));
        let mut request = Subscribe::new_many(wanted);
        request.pkid = 2;
        session.send([Packet::Subscribe(request)]).await?;
        position.filters = filters;
        port.store_at(Vec::new(), &position).await?;
        Ok((session, position))
    }
}

impl Connector for Subscriber {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let (mut session, mut position) = self.open(port).await?;
        loop {
            let (mut readings, mut acknowledgements) = (Vec::new(), Vec::new());
            let mut next = Some(session.next().await?);
            while let Some(packet) = next {
                match packet {
                    Packet::Publish(message) => {
                        let is_numbered = message.qos == QOS;
                        let is_repeat = is_numbered && position.is_repeat(&message);
                        // The flag is set only on what the broker kept from before we subscribed.
                        if !is_repeat && !message.retain {
                            readings.push(self.read(&message));
                        }
                        if is_numbered {
                            acknowledgements.push(Packet::PubAck(PubAck::new(message.pkid)));
                        }
                    }
                    Packet::SubAck(answer) => {
                        port.up();
                        let answers = position.filters.iter().zip(answer.return_codes);
                        for (filter, _) in answers.filter(|it| it.1 == SubscribeReasonCode::Failure)
                        {
                            port.down(&format!("the broker refused the subscription to {filter}"));
                        }
                    }
                    _ => {}
                }
                next = session.buffered()?;
            }
            if !readings.is_empty() {
                port.store_at(readings, &position).await?;
            }
            session.send(acknowledgements).await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stored_message_that_is_sent_again_is_a_repeat() {
        let mut position = Position::default();
        let mut is_repeat = |pkid, dup| {
            let mut message = Publish::new("door", QOS, "open");
            (message.pkid, message.dup) = (pkid, dup);
            position.is_repeat(&message)
        };
        assert!(!is_repeat(1, false) && !is_repeat(2, true));
        assert!(is_repeat(1, true) && is_repeat(2, true));
        // The broker gives a new message an old id, so its ids prove nothing from now on.
        assert!(!is_repeat(1, false) && !is_repeat(1, true));
    }
}
