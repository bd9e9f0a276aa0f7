//! Real routers on simulated links and a simulated clock, for tests and benchmarks.
//!
//! Gateways are numbered from 0, and the number is also the id. Nothing moves until
//! [`Network::settle`] or [`Network::step`] is called. A wrong number is a panic.
//!
//! ```
//! use cedro_routing::{Event, network::Network};
//!
//! let mut network = Network::new(3, |_, _| {});
//! network.wire_up([(0, 1, Default::default()), (1, 2, Default::default())]);
//! network.subscribe(2, "Door".parse()?);
//! network.settle();
//! for name in ["Door", "Window"] {
//!     network.publish(0, Event::new(name, cedro::Instant::ZERO, "{}"));
//! }
//! network.settle();
//! assert_eq!(network.hosts[2].delivered.len(), 1);
//! assert_eq!(network.count("event").messages, 2);
//! # Ok::<(), cedro_routing::FilterError>(())
//! ```

mod host;
mod wires;

pub use host::{Delivery, Host};

use crate::{Action, Event, Filter, GatewayId, Message, Router, Settings};
use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};
use wires::Wire;

/// The traffic of one kind, over all links.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// Messages.
    pub messages: u64,
    /// The sum of the [`lengths`](Network::lengths) of the links that they crossed.
    pub hops: u64,
    /// The filters in them.
    pub filters: u64,
    /// The sum of their [`Message::weight`].
    pub bytes: u64,
}

/// An event on a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crossing {
    /// The gateway that published it.
    pub origin: usize,
    /// Its number there.
    pub seq: u64,
    /// The sender.
    pub from: usize,
    /// The receiver.
    pub to: usize,
}

#[derive(Clone, Copy, Debug)]
enum Task {
    Carry { from: usize, to: usize },
    Poll(usize),
    Read(usize),
}

/// Gateways and the links between them.
#[derive(Debug)]
pub struct Network {
    /// The gateways.
    pub hosts: Vec<Host>,
    /// What has been sent, by [`Message::kind`]. Clear it to count afresh.
    pub counts: BTreeMap<&'static str, Count>,
    /// Every event sent, if this is set.
    pub crossings: Option<Vec<Crossing>>,
    /// The length of links, by their ends with the lower first. Any other has a length of 1.
    pub lengths: BTreeMap<(usize, usize), u64>,
    /// Each direction of each link.
    wires: BTreeMap<(usize, usize), Wire>,
    tasks: VecDeque<Task>,
    now: Duration,
}

impl Network {
    /// Gateways without links. `configure` may change the settings of each.
    pub fn new(gateways: usize, mut configure: impl FnMut(usize, &mut Settings)) -> Self {
        let host = |at| {
            let mut settings = Settings::new(GatewayId(at as u64), format!("gateway {at}"));
            configure(at, &mut settings);
            Host::new(settings)
        };
        Self {
            hosts: (0..gateways).map(host).collect(),
            counts: BTreeMap::new(),
            crossings: None,
            lengths: BTreeMap::new(),
            wires: BTreeMap::new(),
            tasks: VecDeque::new(),
            now: Duration::ZERO,
        }
    }

    /// A gateway's router, unless it has been killed. It is polled afterwards.
    pub fn router(&mut self, at: usize) -> Option<&mut Router> {
        let host = &mut self.hosts[at];
        if !std::mem::replace(&mut host.awake, true) {
            self.tasks.push_back(Task::Poll(at));
        }
        let router = host.router.as_mut()?;
        router.tick(self.now - host.started);
        Some(router)
    }

    fn tell(&mut self, at: usize, tell: impl FnOnce(&mut Router)) {
        self.router(at).map(tell);
    }

    /// Subscribes, also in later runs.
    pub fn subscribe(&mut self, at: usize, filter: Filter) {
        self.hosts[at].subscriptions.push(filter.clone());
        self.tell(at, |router| router.subscribe(filter));
    }

    /// Undoes one subscription.
    pub fn unsubscribe(&mut self, at: usize, filter: &Filter) {
        remove_one(&mut self.hosts[at].subscriptions, filter);
        self.tell(at, |router| _ = router.unsubscribe(filter));
    }

    /// Advertises, also in later runs.
    pub fn advertise(&mut self, at: usize, filter: Filter) {
        self.hosts[at].advertisements.push(filter.clone());
        self.tell(at, |router| router.advertise(filter));
    }

    /// Undoes one advertisement.
    pub fn unadvertise(&mut self, at: usize, filter: &Filter) {
        remove_one(&mut self.hosts[at].advertisements, filter);
        self.tell(at, |router| _ = router.unadvertise(filter));
    }

    /// Logs an event, and gives its number.
    pub fn publish(&mut self, at: usize, event: Event) -> u64 {
        let seq = self.hosts[at].append(event);
        self.tell(at, |router| router.logged(seq));
        seq
    }

    /// Moves the clock on.
    pub fn pass(&mut self, time: Duration) {
        self.now += time;
        (0..self.hosts.len()).for_each(|at| self.tell(at, |_| {}));
    }

    /// Runs until nothing is left to do at this time. Every link is as fast as any other.
    pub fn settle(&mut self) {
        while self.step(|_| 0) {}
    }

    /// Carries one message, polls one router or reads one page, and says whether there was any.
    /// `choose` picks among so many, so a random choice makes every delay arbitrary.
    pub fn step(&mut self, choose: impl FnOnce(usize) -> usize) -> bool {
        if self.tasks.is_empty() {
            return false;
        }
        match self.tasks.swap_remove_front(choose(self.tasks.len())) {
            Some(Task::Carry { from, to }) => self.carry(from, to),
            Some(Task::Poll(at)) => self.poll(at),
            Some(Task::Read(at)) => {
                if let Some(after) = self.hosts[at].reading.take() {
                    let page = self.hosts[at].page(after);
                    self.tell(at, |router| router.page(page));
                }
            }
            None => {}
        }
        true
    }

    /// The traffic of one [`Message::kind`].
    pub fn count(&self, kind: &str) -> Count {
        self.counts.get(kind).copied().unwrap_or_default()
    }

    fn poll(&mut self, at: usize) {
        self.hosts[at].awake = false;
        while let Some(action) = self.hosts[at].router.as_mut().and_then(Router::poll) {
            let host = &mut self.hosts[at];
            match action {
                Action::Send(to, message) => {
                    self.record(at, to.0 as usize, &message);
                    self.send(at, to.0 as usize, message);
                }
                Action::Close(peer, fault) => {
                    host.faults.push(fault);
                    self.cut(at, peer.0 as usize);
                }
                Action::Read { after } => {
                    host.reading = Some(after);
                    self.tasks.push_back(Task::Read(at));
                }
                Action::Deliver { origin, seq, event } => {
                    host.cursors.insert(origin, seq);
                    let origin = origin.0 as usize;
                    host.delivered.push(Delivery { origin, seq, event });
                }
                Action::Advance(cursors) => host.cursors.extend(cursors),
                Action::Gap { events, .. } => host.gaps = host.gaps.saturating_add(events),
                Action::Flushed(number) => host.flushed = number,
                Action::Warn(warning) => host.warnings.push(warning),
                Action::Changed => {}
            }
        }
    }

    fn record(&mut self, from: usize, to: usize, message: &Message) {
        let count = self.counts.entry(message.kind()).or_default();
        count.messages += 1;
        count.hops += self
            .lengths
            .get(&(from.min(to), from.max(to)))
            .unwrap_or(&1);
        count.bytes += message.weight() as u64;
        match (message, &mut self.crossings) {
            (Message::Advertisements(changes) | Message::Subscriptions(changes), _) => {
                count.filters += (changes.added.len() + changes.removed.len()) as u64;
            }
            (Message::Event { place, .. }, Some(crossings)) => crossings.push(Crossing {
                origin: place.origin.0 as usize,
                seq: place.seq,
                from,
                to,
            }),
            _ => {}
        }
    }
}

fn remove_one(filters: &mut Vec<Filter>, filter: &Filter) {
    if let Some(at) = filters.iter().position(|other| other == filter) {
        filters.swap_remove(at);
    }
}
