//! The message layer: ids, acknowledgements and retransmission.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use coap_lite::{MessageClass, MessageType, Packet};
use parking_lot::Mutex;
use tokio::net::UdpSocket;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout};

use super::EXCHANGE_LIFETIME;
use super::message::{empty, random};

pub const MAX_DATAGRAM_BYTES: usize = 64 << 10;
const MAX_RETRANSMIT: u32 = 4;

pub struct Link {
    pub socket: UdpSocket,
    pub ack_timeout: Duration,
    /// Counts all messages, so that a peer which was forgotten goes on with unused ids.
    next_id: AtomicU16,
    peers: Mutex<HashMap<SocketAddr, Weak<Peer>>>,
}

/// The other end. It is sent one confirmable message at a time.
pub struct Peer {
    link: Arc<Link>,
    pub address: SocketAddr,
    ids: Mutex<Ids>,
    /// Held by the message that awaits its answer. When one is given up, so are those behind it.
    turn: tokio::sync::Mutex<Option<Instant>>,
    awaited: Mutex<Option<(u16, oneshot::Sender<Packet>)>>,
}

struct Ids {
    first: u16,
    used: u16,
    /// When the half of the ids that is not in use may be used again.
    reusable: Instant,
}

/// What became of a confirmable message.
pub enum Delivery {
    /// The acknowledgement, which may hold a response.
    Acknowledged(Packet),
    Reset,
    Unanswered,
}

impl Link {
    pub fn new(socket: UdpSocket, ack_timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            socket,
            ack_timeout,
            next_id: (random() as u16).into(),
            peers: Mutex::default(),
        })
    }

    pub fn peer(self: &Arc<Self>, address: SocketAddr) -> Arc<Peer> {
        let mut peers = self.peers.lock();
        if let Some(peer) = peers.get(&address).and_then(Weak::upgrade) {
            return peer;
        }
        peers.retain(|_, peer| peer.strong_count() > 0);
        let ids = Ids {
            first: self.next_id.load(Relaxed),
            used: 0,
            reusable: Instant::now(),
        };
        let peer = Arc::new(Peer {
            link: self.clone(),
            address,
            ids: ids.into(),
            turn: None.into(),
            awaited: Mutex::default(),
        });
        peers.insert(address, Arc::downgrade(&peer));
        peer
    }

    /// A message that cannot be sent is as one that is lost on the way.
    pub async fn send(&self, packet: &Packet, to: SocketAddr) {
        if let Ok(bytes) = packet.to_bytes_unlimited() {
            let _ = match self.socket.peer_addr() {
                Ok(_) => self.socket.send(&bytes).await,
                Err(_) => self.socket.send_to(&bytes, to).await,
            };
        }
    }

    /// The next request or response that is no acknowledgement, and the length of its datagram.
    /// Unless this is being awaited, no [`Peer::confirm`] hears of its answer.
    pub async fn receive(&self, buffer: &mut [u8]) -> io::Result<(SocketAddr, Packet, usize)> {
        loop {
            let (length, from) = self.socket.recv_from(buffer).await?;
            // What is of another version, or has no header, is ignored.
            let [first @ 0x40..=0x7F, _, high, low, ..] = buffer[..length] else {
                continue;
            };
            let packet = Packet::from_bytes(&buffer[..length]).ok();
            match (packet, first >> 4 & 3) {
                (Some(answer), 2 | 3) => self.settle(from, answer),
                (Some(packet), _) if packet.header.code != MessageClass::Empty => {
                    return Ok((from, packet, length));
                }
                // A ping, or a confirmable message that is malformed.
                (_, 0) => {
                    let id = u16::from_be_bytes([high, low]);
                    self.send(&empty(MessageType::Reset, id), from).await;
                }
                _ => {}
            }
        }
    }

    fn settle(&self, from: SocketAddr, answer: Packet) {
        let peer = self.peers.lock().get(&from).and_then(Weak::upgrade);
        let is_its = |(id, _): &mut (u16, _)| *id == answer.header.message_id;
        if let Some((_, waiter)) = peer.and_then(|peer| peer.awaited.lock().take_if(is_its)) {
            let _ = waiter.send(answer);
        }
    }
}

impl Peer {
    /// An unused id, or when there will be one. A peer would take a repeat for a duplicate.
    fn next_id(&self) -> Result<u16, Instant> {
        let id = self.ids.lock().take(Instant::now())?;
        self.link.next_id.fetch_add(1, Relaxed);
        Ok(id)
    }

    /// Sends a message once, unless the ids have run out. It never waits for the peer.
    pub async fn tell(&self, mut packet: Packet) {
        if let Ok(id) = self.next_id() {
            packet.header.set_type(MessageType::NonConfirmable);
            packet.header.message_id = id;
            self.link.send(&packet, self.address).await;
        }
    }

    /// Sends a message until it is answered, after waits that double.
    pub async fn confirm(&self, mut packet: Packet) -> Delivery {
        let queued = Instant::now();
        let mut given_up = self.turn.lock().await;
        if given_up.is_some_and(|at| at > queued) {
            return Delivery::Unanswered;
        }
        packet.header.set_type(MessageType::Confirmable);
        packet.header.message_id = loop {
            match self.next_id() {
                Ok(id) => break id,
                Err(reusable) => sleep_until(reusable).await,
            }
        };
        let (waiter, mut answer) = oneshot::channel();
        *self.awaited.lock() = Some((packet.header.message_id, waiter));
        let least = self.link.ack_timeout;
        let first_wait = least + least / 512 * u32::from(random() as u8);
        for attempt in 0..=MAX_RETRANSMIT {
            self.link.send(&packet, self.address).await;
            if let Ok(Ok(answer)) = timeout(first_wait * (1 << attempt), &mut answer).await {
                return match answer.header.get_type() {
                    MessageType::Reset => Delivery::Reset,
                    _ => Delivery::Acknowledged(answer),
                };
            }
        }
        *given_up = Some(Instant::now());
        Delivery::Unanswered
    }
}

impl Ids {
    fn take(&mut self, now: Instant) -> Result<u16, Instant> {
        let used = self.used.wrapping_add(1);
        if used.is_multiple_of(1 << 15) {
            if now < self.reusable {
                return Err(self.reusable);
            }
            self.reusable = now + EXCHANGE_LIFETIME;
        }
        self.used = used;
        Ok(self.first.wrapping_add(used))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_id_comes_again_within_the_lifetime_of_an_exchange() {
        let start = Instant::now();
        let mut ids = Ids {
            first: 9,
            used: 0,
            reusable: start,
        };
        let taken = std::iter::from_fn(|| ids.take(start).ok()).take(70_000);
        assert_eq!(
            taken.collect::<std::collections::BTreeSet<_>>().len(),
            65_535
        );
        assert_eq!(ids.take(start), Err(start + EXCHANGE_LIFETIME));
        assert_eq!(ids.take(start + EXCHANGE_LIFETIME), Ok(9));
    }
}
