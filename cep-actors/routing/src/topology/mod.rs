//! What one gateway knows of the others: their newest records, and the tree that joins them.

mod record;
mod tree;

pub use record::{GatewayId, MAX_LINKS, MAX_NOTE_BYTES, Neighbour, Record, Role};
pub(crate) use record::{MAX_NAME_BYTES, MAX_TYPES};
pub use tree::Route;

use std::{
    cmp::{Ordering, Reverse},
    collections::BTreeMap,
    sync::Arc,
    time::Duration,
};
use tree::Tree;

/// The most gateways in a network. As many unreachable ones are remembered besides.
pub const MAX_GATEWAYS: usize = 4096;

#[derive(Debug)]
struct Entry {
    record: Arc<Record>,
    /// The time and turn at which it was first reachable, unless it has been forgotten since.
    met: Option<(Duration, u64)>,
    /// The turn at which its record came or it was last reachable.
    seen: u64,
}

/// How a record that has arrived compares with the one held.
pub(crate) enum News {
    /// Newer, and it may change the tree.
    Relinked,
    /// Newer, with the same links.
    Revised,
    Same,
    Older,
    NoRoom,
}

/// What a new tree changed.
pub(crate) struct Survey {
    /// Gateways that were not reachable before.
    pub returned: Vec<GatewayId>,
    /// Gateways whose records were dropped to make room.
    pub dropped: Vec<GatewayId>,
}

#[derive(Debug, Default)]
pub(crate) struct Topology {
    others: BTreeMap<GatewayId, Entry>,
    tree: Tree,
    turn: u64,
}

impl Topology {
    /// Lists a gateway known from an earlier run. Any record that it sends is newer.
    pub fn remember(&mut self, record: Record) {
        let record = Arc::new(Record {
            version: 0,
            neighbours: Vec::new(),
            ..record
        });
        let (met, seen) = (Some((Duration::ZERO, 0)), 0);
        self.others.insert(record.id, Entry { record, met, seen });
    }

    pub fn learn(&mut self, record: &Arc<Record>) -> News {
        self.turn += 1;
        if let Some(entry) = self.others.get_mut(&record.id) {
            return match record.cmp(&entry.record) {
                Ordering::Less => News::Older,
                Ordering::Equal => News::Same,
                Ordering::Greater => {
                    let before = std::mem::replace(&mut entry.record, record.clone());
                    match before.neighbours == record.neighbours {
                        true => News::Revised,
                        false => News::Relinked,
                    }
                }
            };
        }
        if self.others.len() >= 2 * MAX_GATEWAYS {
            return News::NoRoom;
        }
        let entry = Entry {
            record: record.clone(),
            met: None,
            seen: self.turn,
        };
        self.others.insert(record.id, entry);
        News::Relinked
    }

    /// Derives the tree from the records.
    pub fn survey(&mut self, own: &Record, now: Duration) -> Survey {
        let tree = Tree::grow(own, |id| self.record(id).map(|record| &**record));
        self.turn += 1;
        let (mut returned, mut unreachable) = (Vec::new(), Vec::new());
        for (&id, entry) in &mut self.others {
            if tree.routes.contains_key(&id) {
                entry.seen = self.turn;
                entry.met.get_or_insert((now, self.turn));
                if !self.tree.routes.contains_key(&id) {
                    returned.push(id);
                }
            } else {
                // Hearsay goes first, and the newest of it, so that it is never passed on.
                let worth = match entry.met {
                    Some(_) => (true, entry.seen),
                    None => (false, u64::MAX - entry.seen),
                };
                unreachable.push((Reverse(worth), id));
            }
        }
        self.tree = tree;
        unreachable.sort_unstable();
        let excess = unreachable.iter().skip(MAX_GATEWAYS);
        let dropped: Vec<_> = excess.map(|&(_, id)| id).collect();
        for id in &dropped {
            self.others.remove(id);
        }
        Survey { returned, dropped }
    }

    pub fn record(&self, id: GatewayId) -> Option<&Arc<Record>> {
        self.others.get(&id).map(|entry| &entry.record)
    }

    pub fn met(&self, id: GatewayId) -> Option<Duration> {
        self.others.get(&id)?.met.map(|(time, _)| time)
    }

    pub fn routes(&self) -> &BTreeMap<GatewayId, Route> {
        &self.tree.routes
    }

    /// The neighbour behind which a gateway lies.
    pub fn via(&self, id: GatewayId) -> Option<GatewayId> {
        self.tree.routes.get(&id).map(|route| route.via)
    }

    pub fn digest(&self) -> u64 {
        self.tree.digest
    }

    /// The gateways that are reachable or were, but for those that a namesake has replaced. Two
    /// that were ever reachable together are different gateways, whatever their names.
    pub fn listed(&self) -> impl Iterator<Item = &Arc<Record>> {
        let mut last_met = BTreeMap::new();
        for entry in self.others.values() {
            let met = last_met.entry(entry.record.name.as_str()).or_insert(0);
            *met = entry.met.map_or(0, |(_, turn)| turn).max(*met);
        }
        let is_listed = move |entry: &&Entry| {
            let replaced = entry.seen < last_met[entry.record.name.as_str()];
            self.via(entry.record.id).is_some() || (entry.met.is_some() && !replaced)
        };
        let listed = self.others.values().filter(is_listed);
        listed.map(|entry| &entry.record)
    }

    /// Stops listing an unreachable gateway. Its record stays: nobody would send it again.
    pub fn forget(&mut self, id: GatewayId) -> bool {
        self.via(id).is_none()
            && (self.others.get_mut(&id)).is_some_and(|entry| entry.met.take().is_some())
    }
}
