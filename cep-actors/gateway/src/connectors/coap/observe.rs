//! Observers. Each is sent one confirmable notification at a time, so it sets its own pace.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use coap_lite::{CoapOption, MessageClass, Packet};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::blocks::Download;
use super::format::Item;
use super::link::{Delivery, Peer};
use super::message::{number, set_number, unavailable, with_code};
use super::request::{Outcome, Request, Target};
use super::resources::{Resource, Stream, content};
use super::server::State;
use crate::Hub;
use crate::connectors::port::Port;

const MAX_OBSERVERS: usize = 256;
const REGISTER: u32 = 0;
const DEREGISTER: u32 = 1;
/// In units of `ack_timeout`: for how long a stream may be quiet before its observer is pinged,
/// and how long an observer has to fetch the blocks of a notification.
const QUIET: u32 = 150;

/// A client's address and its token.
type Key = (SocketAddr, Vec<u8>);

#[derive(Default)]
pub struct Observers {
    all: Mutex<HashMap<Key, Arc<Observer>>>,
    /// Shared by all, so that it also rises for a client that registers anew.
    sequence: AtomicU32,
}

struct Observer {
    target: Target,
    /// The number of the last notification that it has acknowledged.
    acknowledged: AtomicU32,
    cancelled: Notify,
}

/// A registered observer and its stream. Dropping it ends the registration.
pub struct Observation {
    state: Arc<State>,
    observer: Arc<Observer>,
    request: Request,
    stream: Stream,
    /// What was last sent, if the client has yet to fetch its later blocks.
    unfetched: Option<Arc<Download>>,
}

impl Observers {
    fn next_number(&self) -> u32 {
        self.sequence.fetch_add(1, Relaxed).wrapping_add(2) & 0xFF_FFFF
    }

    /// Gives the observer, and whether it is new. One that renews its interest keeps its place.
    fn register(&self, request: &Request) -> Outcome<(Arc<Observer>, bool)> {
        let (mut all, key) = (self.all.lock(), key(request));
        match all.get(&key) {
            Some(known) if known.target == request.target => return Ok((known.clone(), false)),
            Some(replaced) => replaced.cancelled.notify_one(),
            None if all.len() >= MAX_OBSERVERS => {
                return Err(unavailable(format_args!(
                    "there are {MAX_OBSERVERS} observers already"
                )));
            }
            None => {}
        }
        let observer = Arc::new(Observer {
            target: request.target.clone(),
            acknowledged: self.next_number().into(),
            cancelled: Notify::new(),
        });
        all.insert(key, observer.clone());
        Ok((observer, true))
    }
}

fn key(request: &Request) -> Key {
    (request.target.peer, request.packet.get_token().into())
}

impl Observation {
    /// Answers a GET, which may begin or end an observation.
    pub async fn get(
        state: &Arc<State>,
        hub: &Hub,
        request: Request,
    ) -> Outcome<(Packet, Option<Self>)> {
        let resource = Resource::find(hub, &request)?;
        let is_first_block = request.block.is_none_or(|block| block.start == 0);
        let observed = match number(&request.packet, CoapOption::Observe) {
            Some(REGISTER) if is_first_block => resource.observe(hub, &request).await?,
            Some(DEREGISTER) => {
                if let Some(observer) = state.observers.all.lock().remove(&key(&request)) {
                    observer.cancelled.notify_one();
                }
                // A client would take the newest match for one more notification.
                if !matches!(resource, Resource::Links | Resource::Sensor(_)) {
                    return Ok((content(&request, None), None));
                }
                None
            }
            _ => None,
        };
        let Some((stream, whole)) = observed else {
            let whole = resource.get(hub, &request).await?;
            return Ok((state.blocks.cut(&request, whole)?.0, None));
        };
        let (mut answer, unfetched) = state.blocks.cut(&request, whole)?;
        let (observer, is_new) = state.observers.register(&request)?;
        // A higher number would make the client discard a notification that is on its way.
        set_number(
            &mut answer,
            CoapOption::Observe,
            observer.acknowledged.load(Relaxed),
        );
        let observation = is_new.then(|| Self {
            state: state.clone(),
            observer,
            request,
            stream,
            unfetched,
        });
        Ok((answer, observation))
    }

    /// Notifies the client until it loses interest or is gone.
    pub async fn run(mut self, port: &Port) {
        let (observer, peer) = (
            self.observer.clone(),
            self.state.link.peer(self.observer.target.peer),
        );
        port.count("observers", 1);
        tokio::select! {
            biased;
            () = observer.cancelled.notified() => {}
            ending = self.notify_all(port, &peer) => if let Some(Delivery::Unanswered) = ending {
                port.count("lost_observers", 1);
                port.warn(&format!("dropped the observer at {}, which does not answer", peer.address));
            }
        }
    }

    async fn notify_all(&mut self, port: &Port, peer: &Peer) -> Option<Delivery> {
        let quiet = self.state.link.ack_timeout * QUIET;
        loop {
            let item = if let Some(download) = self.unfetched.take()
                && timeout(quiet, download.fetched.notified()).await.is_err()
            {
                Item::Notice(json!({"missed": 1}))
            } else if let Ok(item) = timeout(quiet, self.stream.next(&port.hub)).await {
                item.ok()?
            } else {
                match peer.confirm(with_code(MessageClass::Empty)).await {
                    Delivery::Unanswered => return Some(Delivery::Unanswered),
                    _ => continue,
                }
            };
            let whole = content(&self.request, Some(item));
            let (mut notification, unfetched) = self.state.blocks.cut(&self.request, whole).ok()?;
            let number = self.state.observers.next_number();
            set_number(&mut notification, CoapOption::Observe, number);
            notification.set_token(self.request.packet.get_token().into());
            match peer.confirm(notification).await {
                Delivery::Acknowledged(_) => self.observer.acknowledged.store(number, Relaxed),
                ending => return Some(ending),
            }
            self.unfetched = unfetched;
            port.count("notifications", 1);
        }
    }
}

impl Drop for Observation {
    fn drop(&mut self) {
        let (mut all, key) = (self.state.observers.all.lock(), key(&self.request));
        if all
            .get(&key)
            .is_some_and(|it| Arc::ptr_eq(it, &self.observer))
        {
            all.remove(&key);
        }
    }
}
