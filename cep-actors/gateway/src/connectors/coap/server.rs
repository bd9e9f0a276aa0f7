//! From a datagram to its response: the token, duplicates, and when to acknowledge.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;

use coap_lite::{CoapOption, MessageClass, MessageType, Packet, RequestType, ResponseType};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::blocks::Blocks;
use super::kept::Kept;
use super::link::{Delivery, Link, MAX_DATAGRAM_BYTES};
use super::message::{class, empty, is_confirmable, response, unavailable};
use super::observe::{Observation, Observers};
use super::request::{Outcome, Request, TOKEN};
use super::resources;
use crate::connectors::listen::is_same;
use crate::connectors::port::{Connector, Port};

/// How many requests may be under way.
const MAX_REQUESTS: usize = 512;
const MAX_ANSWER_BYTES: usize = 32 << 20;

/// A sender, a message id and the checksum of the datagram. A device that has restarted may use an
/// id again at once, and only the same bytes make a duplicate.
pub type Exchange = (SocketAddr, u16, u32);

pub struct Server {
    state: Arc<State>,
    token: Option<String>,
    room: Arc<Semaphore>,
    tasks: JoinSet<()>,
}

pub struct State {
    pub link: Arc<Link>,
    pub blocks: Blocks,
    pub observers: Observers,
    /// The acknowledgement of each recent request, once it has one.
    answers: Mutex<Kept<Exchange, Option<Vec<u8>>>>,
}

impl Server {
    pub fn new(link: Arc<Link>, token: Option<String>) -> Self {
        let state = State {
            link,
            blocks: Blocks::new(),
            observers: Observers::default(),
            answers: Kept::new(MAX_ANSWER_BYTES).into(),
        };
        Self {
            state: state.into(),
            token,
            room: Semaphore::new(MAX_REQUESTS).into(),
            tasks: JoinSet::new(),
        }
    }

    fn admits(&self, request: &Packet) -> bool {
        let mut query = request
            .get_option(CoapOption::UriQuery)
            .into_iter()
            .flatten();
        let given = query
            .find_map(|part| part.strip_prefix(TOKEN))
            .unwrap_or_default();
        (self.token.as_ref()).is_none_or(|token| is_same(token.as_bytes(), given))
    }

    /// Starts on a request, or gives the datagram that settles it.
    fn take(&mut self, port: &Port, exchange: Exchange, request: Packet) -> Option<Vec<u8>> {
        let at_once = |answer: Packet| {
            let answer = is_confirmable(&request).then_some(answer)?;
            answer.to_bytes_unlimited().ok()
        };
        if class(&request) != 0 {
            return at_once(empty(MessageType::Reset, exchange.1));
        }
        if !self.admits(&request) {
            port.warn("refused a request without the token");
            // No longer than the request, so that a forged sender gains nothing.
            return at_once(piggybacked(&request, response(ResponseType::Unauthorized)));
        }
        let mut answers = self.state.answers.lock();
        if let Some(answer) = answers.get(&exchange) {
            port.count("duplicates", 1);
            return answer.clone();
        }
        let Ok(permit) = self.room.clone().try_acquire_owned() else {
            let why = format!("more than {MAX_REQUESTS} requests are under way");
            port.warn(&format!("refused a request: {why}"));
            return at_once(piggybacked(&request, *unavailable(why)));
        };
        answers.insert(exchange, None, 0);
        while self.tasks.try_join_next().is_some() {}
        (self.tasks).spawn(
            self.state
                .clone()
                .serve(port.clone(), exchange, request, permit),
        );
        None
    }
}

impl Connector for Server {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let (link, mut buffer) = (self.state.link.clone(), vec![0; MAX_DATAGRAM_BYTES]);
        port.note(&format!("listening on {}", link.socket.local_addr()?));
        port.up();
        loop {
            let (from, request, length) = match link.receive(&mut buffer).await {
                // Windows tells so of a client that has gone.
                Err(error) if error.kind() == ErrorKind::ConnectionReset => continue,
                received => received?,
            };
            let exchange = (
                from,
                request.header.message_id,
                crc32fast::hash(&buffer[..length]),
            );
            if let Some(answer) = self.take(port, exchange, request) {
                let _ = link.socket.send_to(&answer, from).await;
            }
        }
    }
}

impl State {
    async fn serve(
        self: Arc<Self>,
        port: Port,
        exchange: Exchange,
        request: Packet,
        permit: OwnedSemaphorePermit,
    ) {
        let mut head = Packet::new();
        head.header = request.header.clone();
        head.set_token(request.get_token().into());
        let mut work = pin!(self.respond(&port, exchange, request));
        // A device may be slow to read or command, but events are acknowledged only once stored.
        let is_post = head.header.code == MessageClass::Request(RequestType::Post);
        let outcome = match is_confirmable(&head) && !is_post {
            true => timeout(self.link.ack_timeout / 4, &mut work).await.ok(),
            false => Some((&mut work).await),
        };
        let is_separate = outcome.is_none();
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => {
                self.acknowledge(exchange, &empty(MessageType::Acknowledgement, exchange.1))
                    .await;
                work.await
            }
        };
        let (answer, observation) = outcome.unwrap_or_else(|refusal| (*refusal, None));
        let answer = piggybacked(&head, answer);
        if is_separate {
            let delivery = self.link.peer(exchange.0).confirm(answer).await;
            if !matches!(delivery, Delivery::Acknowledged(_)) {
                return;
            }
        } else if is_confirmable(&head) {
            self.acknowledge(exchange, &answer).await;
        } else {
            self.link.peer(exchange.0).tell(answer).await;
        }
        drop(permit);
        if let Some(observation) = observation {
            observation.run(&port).await;
        }
    }

    async fn acknowledge(&self, exchange: Exchange, answer: &Packet) {
        let bytes = answer.to_bytes_unlimited().unwrap_or_default();
        (self.answers.lock()).insert(exchange, Some(bytes.clone()), bytes.len());
        let _ = self.link.socket.send_to(&bytes, exchange.0).await;
    }

    async fn respond(
        self: &Arc<Self>,
        port: &Port,
        exchange: Exchange,
        request: Packet,
    ) -> Outcome<(Packet, Option<Observation>)> {
        let mut request = Request::new(exchange.0, request)?;
        if request.method() != Some(RequestType::Get) {
            let block = self.blocks.assemble(&mut request)?;
            let mut answer = resources::change(port, exchange, request).await?;
            if let Some(block) = block {
                block.set(&mut answer, CoapOption::Block1);
            }
            return Ok((answer, None));
        }
        if let Some(block) = self.blocks.later(&request) {
            return Ok((block?, None));
        }
        Observation::get(self, &port.hub, request).await
    }
}

fn piggybacked(request: &Packet, mut answer: Packet) -> Packet {
    answer.header.set_type(MessageType::Acknowledgement);
    answer.header.message_id = request.header.message_id;
    answer.set_token(request.get_token().into());
    answer
}
