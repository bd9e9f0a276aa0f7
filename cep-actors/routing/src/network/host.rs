//! A simulated gateway: a router, and all that its caller would keep on disk.

use crate::{Event, Fault, Filter, GatewayId, Record, Router, Settings, Stored, Warning};
use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

/// The most events in a page of the log.
const PAGE: usize = 32;

/// An event that a router delivered.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    /// The gateway that published it.
    pub origin: usize,
    /// Its number there.
    pub seq: u64,
    /// The event.
    pub event: Event,
}

/// One gateway. Its public fields outlast its router.
#[derive(Debug)]
pub struct Host {
    /// What its router is made with.
    pub settings: Settings,
    /// The most events that its log keeps.
    pub log_limit: usize,
    /// The events from other gateways, in order of delivery.
    pub delivered: Vec<Delivery>,
    /// How many events were reported as lost.
    pub gaps: u64,
    /// The last flush that is complete, in this run.
    pub flushed: u64,
    /// Why its router closed links.
    pub faults: Vec<Fault>,
    /// What its router warned of.
    pub warnings: Vec<Warning>,
    pub(super) router: Option<Router>,
    pub(super) started: Duration,
    pub(super) awake: bool,
    pub(super) subscriptions: Vec<Filter>,
    pub(super) advertisements: Vec<Filter>,
    pub(super) cursors: BTreeMap<GatewayId, u64>,
    /// The page that its router waits for.
    pub(super) reading: Option<u64>,
    known: Vec<Record>,
    log: VecDeque<(u64, Event)>,
    head: u64,
}

impl Host {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            router: Some(Router::new(settings.clone(), Stored::default())),
            settings,
            log_limit: usize::MAX,
            delivered: Vec::new(),
            gaps: 0,
            flushed: 0,
            faults: Vec::new(),
            warnings: Vec::new(),
            started: Duration::ZERO,
            awake: false,
            subscriptions: Vec::new(),
            advertisements: Vec::new(),
            cursors: BTreeMap::new(),
            reading: None,
            known: Vec::new(),
            log: VecDeque::new(),
            head: 0,
        }
    }

    /// Its router, unless it has been killed.
    pub fn router(&self) -> Option<&Router> {
        self.router.as_ref()
    }

    pub(super) fn append(&mut self, event: Event) -> u64 {
        self.head += 1;
        self.log.push_back((self.head, event));
        let excess = self.log.len().saturating_sub(self.log_limit);
        self.log.drain(..excess);
        self.head
    }

    pub(super) fn page(&self, after: u64) -> Vec<(u64, Event)> {
        let first = self.log.partition_point(|&(seq, _)| seq <= after);
        self.log.range(first..).take(PAGE).cloned().collect()
    }

    pub(super) fn kill(&mut self) {
        if let Some(router) = self.router.take() {
            let gateways = router.gateways();
            self.known = gateways.iter().map(|g| Record::clone(&g.record)).collect();
        }
        (self.reading, self.flushed) = (None, 0);
    }

    pub(super) fn restart(&mut self, now: Duration) {
        let stored = Stored {
            version: now.as_micros() as u64,
            head: self.head,
            cursors: self.cursors.clone().into_iter().collect(),
            known: self.known.clone(),
        };
        let mut router = Router::new(self.settings.clone(), stored);
        (self.subscriptions.iter()).for_each(|filter| router.subscribe(filter.clone()));
        (self.advertisements.iter()).for_each(|filter| router.advertise(filter.clone()));
        (self.router, self.started) = (Some(router), now);
    }
}
