//! What the links have done since the start.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use cedro_routing::Message;

/// A warning is not repeated within this time.
const QUIET: Duration = Duration::from_secs(60);
const MOST_WARNINGS: usize = 256;

#[derive(Default)]
pub(super) struct Counts {
    /// By the neighbour's name.
    pub traffic: BTreeMap<String, Arc<Traffic>>,
    /// By origin, the events that fell out of its buffer before they were read for this gateway.
    pub missed: BTreeMap<String, u64>,
    /// By reason, the events and matches that were kept out of the outbox.
    pub withheld: BTreeMap<&'static str, u64>,
    pub twins: u64,
    pub refused: u64,
    warned: HashMap<String, Instant>,
}

#[derive(Default)]
pub(super) struct Traffic {
    pub sent: Flow,
    pub received: Flow,
    pub connections: AtomicU64,
}

#[derive(Default)]
pub(super) struct Flow {
    pub events: AtomicU64,
    pub control_messages: AtomicU64,
    pub bytes: AtomicU64,
}

impl Counts {
    pub fn traffic_with(&mut self, name: &str) -> Arc<Traffic> {
        self.traffic.entry(name.into()).or_default().clone()
    }

    pub fn is_news(&mut self, warning: &str) -> bool {
        self.warned.retain(|_, at| at.elapsed() < QUIET);
        let is_news = self.warned.len() < MOST_WARNINGS && !self.warned.contains_key(warning);
        if is_news {
            self.warned.insert(warning.into(), Instant::now());
        }
        is_news
    }
}

impl Flow {
    pub fn count(&self, message: &Message) {
        let counter = match message.is_event() {
            true => &self.events,
            false => &self.control_messages,
        };
        counter.fetch_add(1, Ordering::Relaxed);
    }

    pub fn add_bytes(&self, bytes: usize) {
        self.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
    }
}
