//! The one connection that all the sensors behind a broker share.
//!
//! Its session is not persistent: a reading that the broker had held back would pass for fresh.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use rumqttc::{Packet, Publish, QoS, Subscribe, SubscribeFilter, SubscribeReasonCode};
use tokio::sync::{mpsc, oneshot};

use super::device::{Device, is_online};
use super::session::{Broker, Session};
use super::subscribe::Route;
use crate::connectors::Setup;
use crate::connectors::port::{Connector, Port};

/// One message for the broker.
pub struct Order {
    pub message: Publish,
    pub done: oneshot::Sender<()>,
}

pub type Outbox = mpsc::Sender<Order>;

/// The devices that the configuration puts behind one broker.
pub struct Devices {
    all: Vec<Arc<Device>>,
    outbox: Outbox,
    orders: mpsc::Receiver<Order>,
}

struct Connection {
    devices: Devices,
    broker: Broker,
    client_id: String,
    /// The devices that each topic concerns.
    topics: BTreeMap<String, Vec<usize>>,
}

/// What is known only while connected.
#[derive(Default)]
struct Known {
    /// Why some devices are away.
    absent: HashMap<usize, String>,
    /// Whether the retained messages have come, which may say that a device is offline.
    is_settled: bool,
    in_flight: HashMap<u16, oneshot::Sender<()>>,
    last_id: u16,
}

impl Devices {
    pub fn new() -> Self {
        let (outbox, orders) = mpsc::channel(1);
        Self {
            all: Vec::new(),
            outbox,
            orders,
        }
    }

    pub fn add(&mut self, device: Arc<Device>) -> Outbox {
        self.all.push(device);
        self.outbox.clone()
    }

    /// `routes` are those by which the broker's messages are events already.
    pub fn prepare(
        self,
        name: &str,
        (broker, client_id): (Broker, String),
        routes: &[Route],
        setup: &mut Setup,
    ) -> Result<(), String> {
        let mut topics = BTreeMap::<String, Vec<usize>>::new();
        for (index, device) in self.all.iter().enumerate() {
            let is_routed = |topic: &&str| routes.iter().any(|route| route.takes(topic));
            if let Some(topic) =
                (device.reading_topics().find(is_routed)).filter(|_| device.has_events)
            {
                let sensor = &device.name;
                return Err(format!(
                    "`subscribe` makes events of {topic}, which `event` in [sensor.{sensor}] \
                     would double; leave out one of them"
                ));
            }
            for topic in device.reading_topics().chain(device.availability_topic()) {
                let concerned = topics.entry(topic.into()).or_default();
                if concerned.last() != Some(&index) {
                    concerned.push(index);
                }
            }
        }
        let connection = Connection {
            devices: self,
            broker,
            client_id,
            topics,
        };
        setup.add(name, connection);
        Ok(())
    }
}

impl Connection {
    fn tell_presence(&self, index: usize, known: &Known) {
        if let Some(feed) = self.devices.all[index]
            .feed
            .get()
            .filter(|_| known.is_settled)
        {
            match known.absent.get(&index) {
                Some(why) => feed.absent(why),
                None => feed.present(),
            }
        }
    }

    fn hear(&self, index: usize, message: &Publish, known: &mut Known) -> Result<(), String> {
        let device = &self.devices.all[index];
        if let (Some(value), Some(feed)) = (device.reading(message)?, device.feed.get()) {
            // The flag is set only on what the broker kept from before we subscribed.
            match message.retain {
                true => feed.old_reading(value),
                false => feed.reading(value),
            }
        }
        if device.availability_topic() == Some(&message.topic)
            && let Some(is_online) = is_online(&message.payload)?
        {
            match is_online {
                true => known.absent.remove(&index),
                false => known.absent.insert(index, "it is offline".into()),
            };
            self.tell_presence(index, known);
        }
        Ok(())
    }

    /// Gives the packet to answer with.
    fn take(&self, packet: Packet, known: &mut Known, port: &Port) -> Option<Packet> {
        match packet {
            Packet::Publish(message) => {
                for &index in self.topics.get(&message.topic).into_iter().flatten() {
                    if let Err(why) = self.hear(index, &message, known) {
                        port.warn(&format!("{}: {why}", message.topic));
                    }
                }
            }
            Packet::PubAck(answer) => {
                let _ = known.in_flight.remove(&answer.pkid)?.send(());
            }
            Packet::SubAck(answer) => {
                for ((topic, concerned), code) in self.topics.iter().zip(answer.return_codes) {
                    if code == SubscribeReasonCode::Failure {
                        let why = format!("the broker refused the subscription to {topic}");
                        (known.absent).extend(concerned.iter().map(|&it| (it, why.clone())));
                    }
                }
                // Its answer comes after the retained messages.
                return Some(Packet::PingReq);
            }
            Packet::PingResp if !known.is_settled => {
                known.is_settled = true;
                (0..self.devices.all.len()).for_each(|index| self.tell_presence(index, known));
                port.up();
            }
            _ => {}
        }
        None
    }
}

impl Known {
    /// The message of an order that someone still waits for.
    fn send(&mut self, Order { mut message, done }: Order) -> Option<Packet> {
        self.in_flight.retain(|_, done| !done.is_closed());
        (!done.is_closed()).then(|| {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            message.pkid = self.last_id;
            self.in_flight.insert(self.last_id, done);
            Packet::Publish(message)
        })
    }
}

impl Connector for Connection {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        for device in &self.devices.all {
            device.feed.wait().await;
        }
        let (mut session, _) = Session::open(&self.broker, &self.client_id, false).await?;
        // At this quality the broker holds no message back to wait for acknowledgements.
        let filter = |topic: &String| SubscribeFilter::new(topic.clone(), QoS::AtMostOnce);
        let mut request = Subscribe::new_many(self.topics.keys().map(filter));
        request.pkid = u16::MAX;
        let first = match self.topics.is_empty() {
            true => Packet::PingReq,
            false => Packet::Subscribe(request),
        };
        session.send([first]).await?;
        let mut known = Known::default();
        loop {
            let next = tokio::select! {
                packet = session.next() => self.take(packet?, &mut known, port),
                Some(order) = self.devices.orders.recv(), if known.is_settled => known.send(order),
            };
            if next.is_some() {
                session.send(next).await?;
            }
            // A burst that is already here must let the subscribers have their turn.
            tokio::task::consume_budget().await;
        }
    }

    fn failed(&mut self, why: &str) {
        for feed in self.devices.all.iter().filter_map(|it| it.feed.get()) {
            feed.absent(format!("its broker cannot be reached: {why}"));
        }
        while self.devices.orders.try_recv().is_ok() {}
    }
}
