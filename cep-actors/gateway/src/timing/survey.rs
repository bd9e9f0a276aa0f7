//! The other gateways as sources, from what the links know.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time;

use cedro_routing::{Gateway, GatewayId};
use tokio::sync::watch;

use super::{Presence, Pulse, Source, Types};
use crate::clock::span;
use crate::links::{Links, Network};

/// A link is doubted once it has been silent for this many heartbeats.
const MISSED_BEATS: u32 = 2;
/// How often in each heartbeat the links are checked for that, while there is work.
const CHECKS_PER_BEAT: u32 = 20;

pub(crate) struct Survey {
    links: Links,
    changes: watch::Receiver<Arc<Network>>,
    network: Arc<Network>,
    checked: time::Instant,
    /// The neighbours whose links are up but doubted.
    silent: BTreeSet<GatewayId>,
    /// Those whose events have come before the news that they are back.
    early: BTreeSet<GatewayId>,
    is_fresh: bool,
}

impl Survey {
    pub fn new(links: Links) -> Self {
        let mut changes = links.network();
        let network = changes.borrow_and_update().clone();
        Self {
            links,
            changes,
            network,
            checked: time::Instant::now(),
            silent: BTreeSet::new(),
            early: BTreeSet::new(),
            is_fresh: false,
        }
    }

    /// Notes that events have come from a gateway.
    pub fn hear(&mut self, origin: GatewayId) {
        self.refresh();
        let mut gateways = self.network.gateways.iter();
        if !gateways.any(|it| it.record.id == origin && it.route.is_some()) {
            self.is_fresh &= !self.early.insert(origin);
        }
    }

    fn refresh(&mut self) {
        if self.changes.has_changed().unwrap_or(false) {
            self.network = self.changes.borrow_and_update().clone();
            self.early.clear();
            self.is_fresh = false;
        }
        let beat = self.network.heartbeat;
        let is_due = || self.checked.elapsed() > beat / CHECKS_PER_BEAT || !self.silent.is_empty();
        if self.network.gateways.is_empty() || (self.is_fresh && !is_due()) {
            return;
        }
        let routes = self.network.gateways.iter().filter_map(|it| it.route);
        let mut silent: BTreeSet<_> = routes.map(|route| route.via).collect();
        let is_old = |heard: time::Instant| heard.elapsed() > beat * MISSED_BEATS;
        silent.retain(|&neighbour| self.links.last_heard(neighbour).is_some_and(is_old));
        self.is_fresh &= silent == self.silent;
        (self.silent, self.checked) = (silent, time::Instant::now());
    }

    pub fn has_silent_link(&self) -> bool {
        !self.silent.is_empty()
    }

    /// All of them, if anything has changed since the last call.
    pub fn news(&mut self) -> Option<BTreeMap<String, Source>> {
        self.refresh();
        if std::mem::replace(&mut self.is_fresh, true) {
            return None;
        }
        let unknown = |presence| Source {
            types: Types::Any,
            presence,
            ..Source::default()
        };
        let early = (self.early.iter()).map(|id| (id.to_string(), unknown(Presence::Returning)));
        let unmet = (self.network.unmet.iter()).map(|name| (name.clone(), unknown(Presence::Away)));
        let known = self.network.gateways.iter();
        let known = known.map(|it| (it.record.id.to_string(), self.source(it)));
        Some(early.chain(unmet).chain(known).collect())
    }

    fn source(&self, gateway: &Gateway) -> Source {
        let record = &gateway.record;
        Source {
            types: match record.complete {
                true => Types::Only(record.types.iter().cloned().collect()),
                false => Types::Any,
            },
            latency: span(gateway.route.map(|it| it.latency).unwrap_or_default()),
            presence: match gateway.route {
                None if self.early.contains(&record.id) => Presence::Returning,
                None => Presence::Away,
                Some(route) if self.silent.contains(&route.via) => Presence::Away,
                Some(_) if gateway.caught_up => Presence::Present,
                Some(_) => Presence::Returning,
            },
            pulse: Pulse::decode(&record.pulse),
        }
    }
}
