//! One connection to a broker, in MQTT 3.1.1.
//!
//! The packets are `rumqttc`'s. Its event loop is not used, because that drops the connection at a
//! message over the size limit, which a persistent session then delivers again for ever.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use rumqttc::{Connect, ConnectReturnCode, Login, Packet, Publish, QoS};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};

use crate::connectors::MAX_EVENT_BYTES;
use crate::connectors::net::{Endpoint, Stream};

const KEEP_ALIVE_SECONDS: u16 = 60;
const PING_EVERY: Duration = Duration::from_secs(20);
/// How long a connect, a write or an acknowledgement may take.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// Within what Mosquitto takes in flight by default.
pub const IN_FLIGHT: usize = 20;
/// Holds the longest topic with the longest payload.
const MAX_PACKET_BYTES: usize = MAX_EVENT_BYTES + (65 << 10);

/// Where a broker is, and how to log in.
#[derive(Clone)]
pub struct Broker {
    pub endpoint: Endpoint,
    pub login: Option<Login>,
}

pub struct Session {
    stream: Box<dyn Stream>,
    received: BytesMut,
    /// How much of a message that is too long has yet to be passed over.
    surplus: usize,
    ping_at: Instant,
    is_pinged: bool,
}

impl Session {
    /// Also tells whether the broker still had the session. Only a persistent one is kept.
    pub async fn open(broker: &Broker, id: &str, is_persistent: bool) -> io::Result<(Self, bool)> {
        let mut connect = Connect::new(id);
        connect.clean_session = !is_persistent;
        Self::open_with(broker, connect).await
    }

    pub async fn open_with(broker: &Broker, mut connect: Connect) -> io::Result<(Self, bool)> {
        let mut session = Self {
            stream: timeout(PATIENCE, broker.endpoint.connect()).await??,
            received: BytesMut::new(),
            surplus: 0,
            ping_at: Instant::now() + PING_EVERY,
            is_pinged: false,
        };
        connect.keep_alive = KEEP_ALIVE_SECONDS;
        connect.login.clone_from(&broker.login);
        session.send([Packet::Connect(connect)]).await?;
        let Packet::ConnAck(answer) = timeout(PATIENCE, session.next()).await?? else {
            return Err(io::Error::other("the server does not answer as a broker"));
        };
        Err(io::Error::other(match answer.code {
            ConnectReturnCode::Success => return Ok((session, answer.session_present)),
            ConnectReturnCode::RefusedProtocolVersion => "the broker does not speak MQTT 3.1.1",
            ConnectReturnCode::BadClientId => "the broker refused the client_id",
            ConnectReturnCode::ServiceUnavailable => "the broker is unavailable",
            _ => "the broker refused the username or password",
        }))
    }

    pub async fn send(&mut self, packets: impl IntoIterator<Item = Packet>) -> io::Result<()> {
        let mut bytes = BytesMut::new();
        for packet in packets {
            (packet.write(&mut bytes, usize::MAX)).map_err(io::Error::other)?;
        }
        timeout(PATIENCE, self.stream.write_all(&bytes)).await??;
        timeout(PATIENCE, self.stream.flush()).await?
    }

    /// Returns once the broker has acknowledged each message. Gives the last few other packets that
    /// came meanwhile.
    pub async fn publish(&mut self, messages: Vec<Publish>) -> io::Result<VecDeque<Packet>> {
        let (mut messages, mut others) = (messages.into_iter().peekable(), VecDeque::new());
        while messages.peek().is_some() {
            let numbered = messages.by_ref().take(IN_FLIGHT).zip(1..);
            let numbered = numbered.map(|(it, pkid)| Packet::Publish(Publish { pkid, ..it }));
            let packets = Vec::from_iter(numbered);
            let mut in_flight: Vec<u16> = (1..).take(packets.len()).collect();
            self.send(packets).await?;
            while !in_flight.is_empty() {
                match timeout(PATIENCE, self.next()).await?? {
                    Packet::PubAck(answer) => in_flight.retain(|&id| id != answer.pkid),
                    other => others.push_back(other),
                }
                others.drain(..others.len().saturating_sub(IN_FLIGHT));
            }
        }
        Ok(others)
    }

    /// Waits for a packet, and keeps the connection alive meanwhile.
    pub async fn next(&mut self) -> io::Result<Packet> {
        loop {
            match self.buffered()? {
                Some(packet) => return Ok(packet),
                None => self.receive().await?,
            }
        }
    }

    async fn receive(&mut self) -> io::Result<()> {
        if Instant::now() >= self.ping_at {
            if self.is_pinged {
                return Err(io::Error::other("the broker has fallen silent"));
            }
            self.send([Packet::PingReq]).await?;
            (self.ping_at, self.is_pinged) = (Instant::now() + PING_EVERY, true);
        }
        self.received.reserve(64 << 10);
        if let Ok(read) = timeout_at(self.ping_at, self.stream.read_buf(&mut self.received)).await {
            if read? == 0 {
                return Err(io::Error::other("the broker closed the connection"));
            }
            self.is_pinged = false;
        }
        Ok(())
    }

    /// A packet that has already arrived. A payload over the limit is cut, and stays over it.
    pub fn buffered(&mut self) -> io::Result<Option<Packet>> {
        let passed = self.surplus.min(self.received.len());
        self.received.advance(passed);
        self.surplus -= passed;
        match Packet::read(&mut self.received, MAX_PACKET_BYTES) {
            Ok(packet) => Ok(Some(packet)),
            Err(rumqttc::Error::InsufficientBytes(_)) => Ok(None),
            Err(rumqttc::Error::PayloadSizeLimitExceeded(length)) => self.cut(length),
            Err(error) => Err(io::Error::other(error)),
        }
    }

    fn cut(&mut self, length: usize) -> io::Result<Option<Packet>> {
        if self.received.len() < MAX_PACKET_BYTES {
            return Ok(None);
        }
        let first = self.received[0];
        if first >> 4 != rumqttc::PacketType::Publish as u8 {
            return Err(io::Error::other(
                "the broker sent a packet that is too long",
            ));
        }
        let continued = self.received[1..].iter().take_while(|&&byte| byte >= 0x80);
        let length_bytes = continued.count() + 1;
        self.surplus = 1 + length_bytes + length - MAX_PACKET_BYTES;
        let header = rumqttc::FixedHeader::new(first, length_bytes, length);
        let start = self.received.split_to(MAX_PACKET_BYTES).freeze();
        let message = Publish::read(header, start).map_err(io::Error::other)?;
        Ok(Some(Packet::Publish(message)))
    }
}

/// The quality of service in both directions.
pub const QOS: QoS = QoS::AtLeastOnce;
