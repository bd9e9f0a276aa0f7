//! Where events may come from, other than the gateway's own connectors.

use std::collections::{BTreeMap, BTreeSet};

use cedro::{Duration, Instant};
use cedro_routing::type_key;
use serde::{Deserialize, Serialize};

use super::Pulse;

/// Folded names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Types {
    Any,
    Only(BTreeSet<String>),
}

impl Default for Types {
    fn default() -> Self {
        Self::Only(BTreeSet::new())
    }
}

impl Types {
    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Only(names) => {
                names.contains(name) || (!name.is_ascii() && names.contains(&type_key(name)))
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(names) if names.is_empty())
    }

    pub fn add(&mut self, more: &Self) {
        match (&mut *self, more) {
            (Self::Only(names), Self::Only(more)) => names.extend(more.iter().cloned()),
            _ => *self = Self::Any,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Presence {
    /// Unreachable, or silent for too long.
    #[default]
    Away,
    /// Reachable, with a backlog on its way.
    Returning,
    Present,
}

/// A gateway or a node.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Source {
    /// What it may send, beside its matches.
    pub types: Types,
    /// Of the whole path from it.
    pub latency: Duration,
    pub presence: Presence,
    /// A node has none.
    pub pulse: Pulse,
}

impl Source {
    pub fn may_send(&self, name: &str) -> bool {
        self.types.has(name) || self.pulse.makes.contains_key(name)
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    pub gateways: BTreeMap<String, Source>,
    pub nodes: BTreeMap<String, Source>,
    /// The gateways whose matches are waited for.
    producers: Vec<String>,
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.gateways.is_empty() && self.nodes.is_empty()
    }

    fn all(&self) -> impl Iterator<Item = &Source> {
        self.gateways.values().chain(self.nodes.values())
    }

    /// Finds the gateways whose matches this one reads. One that in turn reads this one's, however
    /// indirectly, is left out: the two would wait for each other.
    pub fn find_producers(&mut self, own: &Pulse) {
        let mut rest: Vec<_> = self.gateways.iter().collect();
        rest.retain(|(_, it)| !it.pulse.makes.is_empty());
        let mut feeders = vec![own];
        while let Some(feeder) = feeders.pop() {
            let fed = rest.extract_if(.., |(_, it)| feeder.feeds(&it.pulse));
            feeders.extend(fed.map(|(_, it)| &it.pulse));
        }
        rest.retain(|(_, it)| it.pulse.feeds(own));
        self.producers = rest.into_iter().map(|(id, _)| id.clone()).collect();
    }

    fn producers(&self) -> impl Iterator<Item = &Source> {
        self.producers.iter().filter_map(|id| self.gateways.get(id))
    }

    pub fn has_producers(&self) -> bool {
        !self.producers.is_empty()
    }

    /// How far all producers within reach have decided, where their clocks follow events.
    pub fn done(&self) -> Instant {
        let awaited = self.producers().filter(|it| it.pulse.follows_events);
        let awaited = awaited.filter(|it| it.presence != Presence::Away);
        let times = awaited.map(|it| it.pulse.done.unwrap_or(Instant::MIN));
        times.min().unwrap_or(Instant::MAX)
    }

    /// The latency of an input that declares `declared`. The events' clock stands still while an
    /// event travels, so on it paths take no time.
    pub fn latency(&self, name: &str, declared: Duration, follows_wall: bool) -> Duration {
        let path = |source: &Source| match follows_wall {
            true => source.latency,
            false => Duration::ZERO,
        };
        let sent = self.all().filter(|it| it.may_send(name));
        let made = self.producers().filter_map(|source| {
            let is_alike = source.pulse.follows_events != follows_wall;
            let delay = source.pulse.makes.get(name).filter(|_| is_alike)?;
            Some(*delay + path(source))
        });
        let latencies = sent.map(|it| declared + path(it)).chain(made);
        latencies.fold(declared, Duration::max)
    }

    /// Whether a type is another gateway's matches that end at a timer.
    pub fn is_timer(&self, name: &str) -> bool {
        self.producers().any(|it| it.pulse.timers.contains(name))
    }

    pub fn is_from_node(&self, name: &str) -> bool {
        let lists = |node: &Source| node.types != Types::Any && node.types.has(name);
        self.nodes.values().any(lists)
    }

    pub fn are_all_present(&self, name: &str) -> bool {
        !(self.all()).any(|it| it.presence != Presence::Present && it.may_send(name))
    }

    /// What may come from the nodes that are not heard.
    pub fn lacked_from_nodes(&self) -> Types {
        let mut lacked = Types::default();
        for node in self.nodes.values() {
            if node.presence != Presence::Present {
                lacked.add(&node.types);
            }
        }
        lacked
    }
}
