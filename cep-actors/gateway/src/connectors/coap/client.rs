//! Requests to one device, from a port of their own.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use coap_lite::{CoapOption, MessageClass, MessageType, Packet, ResponseType};
use tokio::net::{UdpSocket, lookup_host};

use super::link::{Delivery, Link, MAX_DATAGRAM_BYTES, Peer};
use super::message::{Block, class, empty, is_confirmable, random, set_number};
use crate::sensors::MAX_VALUE_BYTES;

/// How many notifications may wait while a request is under way. More go unacknowledged.
const MAX_WAITING: usize = 64;

pub struct Client {
    link: Arc<Link>,
    device: Arc<Peer>,
    buffer: Vec<u8>,
    /// The token of its observation, if it makes one.
    observing: Vec<u8>,
    notifications: VecDeque<Packet>,
}

fn new_token() -> Vec<u8> {
    random().to_be_bytes().into()
}

impl Client {
    pub async fn connect(host: &str, port: u16, ack_timeout: Duration) -> io::Result<Self> {
        // A name such as `localhost` has both kinds of address, and UDP cannot try each quickly.
        let address = lookup_host((host, port))
            .await?
            .min_by_key(|it| it.is_ipv6());
        let address = address.ok_or_else(|| io::Error::other("the host has no address"))?;
        let any: IpAddr = match address.is_ipv4() {
            true => Ipv4Addr::UNSPECIFIED.into(),
            false => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = UdpSocket::bind((any, 0)).await?;
        socket.connect(address).await?;
        let link = Link::new(socket, ack_timeout);
        Ok(Self {
            device: link.peer(address),
            link,
            buffer: vec![0; MAX_DATAGRAM_BYTES],
            observing: new_token(),
            notifications: VecDeque::new(),
        })
    }

    /// Sends a request, in blocks if it is long, and gives the first block of the response.
    pub async fn send(&mut self, mut request: Packet) -> io::Result<Packet> {
        let mut block = Block::FIRST;
        if request.payload.len() <= block.size {
            return self.exchange(request, new_token()).await;
        }
        let (body, token) = (std::mem::take(&mut request.payload), new_token());
        set_number(&mut request, CoapOption::Size1, body.len() as u32);
        loop {
            let has_more = block.fill(&mut request, CoapOption::Block1, &body);
            let response = self.exchange(request.clone(), token.clone()).await?;
            let goes_on = response.header.code == MessageClass::Response(ResponseType::Continue);
            let taken = Block::of(&response, CoapOption::Block1).map_err(io::Error::other)?;
            match taken {
                _ if class(&response) != 2 || !(has_more || goes_on) => return Ok(response),
                Some(taken) if has_more => {
                    block.start += block.size;
                    block.size = block.size.min(taken.size);
                }
                _ => return Err(io::Error::other("it did not take the command in blocks")),
            }
        }
    }

    /// Registers or renews its interest, and gives the first block of the response.
    pub async fn observe(&mut self, mut get: Packet) -> io::Result<Packet> {
        get.set_observe_value(0);
        self.exchange(get, self.observing.clone()).await
    }

    /// The first block of the next notification.
    pub async fn notification(&mut self) -> io::Result<Packet> {
        match self.notifications.pop_front() {
            Some(notification) => Ok(notification),
            None => self.response(&self.observing.clone()).await,
        }
    }

    /// Fetches the blocks that follow `response`, if there are any.
    pub async fn complete(&mut self, mut get: Packet, mut response: Packet) -> io::Result<Packet> {
        let block_of =
            |packet: &Packet| Block::of(packet, CoapOption::Block2).map_err(io::Error::other);
        let (mut last, token) = (block_of(&response)?, new_token());
        while let Some(block) = last.filter(|block| block.has_more) {
            let (start, has_more) = (response.payload.len(), false);
            if start > MAX_VALUE_BYTES {
                return Err(io::Error::other(format!(
                    "its reading is longer than {MAX_VALUE_BYTES} bytes"
                )));
            }
            Block {
                start,
                has_more,
                ..block
            }
            .set(&mut get, CoapOption::Block2);
            let mut next = self.exchange(get.clone(), token.clone()).await?;
            if class(&next) != 2 {
                return Ok(next);
            }
            last = block_of(&next)?.filter(|it| it.start == start && it.start > block.start);
            let tags = [&response, &next].map(|it| it.get_first_option(CoapOption::ETag));
            if last.is_none() || matches!(tags, [Some(first), Some(later)] if first != later) {
                return Err(io::Error::other("its reading changed between two blocks"));
            }
            response.payload.append(&mut next.payload);
        }
        Ok(response)
    }

    async fn exchange(&mut self, mut request: Packet, token: Vec<u8>) -> io::Result<Packet> {
        request.set_token(token.clone());
        let device = self.device.clone();
        let mut separate = std::pin::pin!(self.response(&token));
        tokio::select! {
            biased;
            delivery = device.confirm(request) => match delivery {
                Delivery::Acknowledged(answer) if class(&answer) == 0 => separate.await,
                Delivery::Acknowledged(answer) if answer.get_token() == token => Ok(answer),
                Delivery::Acknowledged(_) => Err(io::Error::other("it answered another request")),
                Delivery::Reset => Err(io::Error::other("it rejected the request")),
                Delivery::Unanswered => Err(io::Error::new(io::ErrorKind::TimedOut, "it does not answer")),
            },
            // The acknowledgement may have been lost.
            response = &mut separate => response,
        }
    }

    /// The next response with this token that comes in a message of its own.
    async fn response(&mut self, token: &[u8]) -> io::Result<Packet> {
        loop {
            let (from, packet, _) = self.link.receive(&mut self.buffer).await?;
            let has = |token: &[u8]| class(&packet) != 0 && packet.get_token() == token;
            let (is_awaited, is_notification) = (has(token), has(&self.observing));
            let id = packet.header.message_id;
            if !is_awaited && !is_notification {
                self.link.send(&empty(MessageType::Reset, id), from).await;
            } else if is_awaited || self.notifications.len() < MAX_WAITING {
                if is_confirmable(&packet) {
                    self.link
                        .send(&empty(MessageType::Acknowledgement, id), from)
                        .await;
                }
                if is_awaited {
                    return Ok(packet);
                }
                self.notifications.push_back(packet);
            }
        }
    }
}
