//! The spanning tree. No two links weigh the same, so every gateway finds the same one.

use super::{GatewayId, Record, Role};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    time::Duration,
};

/// The way to a reachable gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The neighbour behind which it lies.
    pub via: GatewayId,
    /// The sum of the links' latencies.
    pub latency: Duration,
    /// The number of links.
    pub hops: u32,
}

/// The tree as seen from one gateway.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    /// The way to every other gateway in it.
    pub routes: BTreeMap<GatewayId, Route>,
    /// Equal at two gateways if their trees have the same links.
    pub digest: u64,
}

/// A link out of the tree so far. The order of the fields is the order of preference.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    between_peers: bool,
    latency: Duration,
    ends: (GatewayId, GatewayId),
    from: GatewayId,
    to: GatewayId,
}

impl Tree {
    /// Prim's algorithm, over the links that both ends list.
    pub fn grow<'a>(own: &'a Record, find: impl Fn(GatewayId) -> Option<&'a Record>) -> Self {
        let mut tree = Self::default();
        let mut candidates = BinaryHeap::new();
        let mut joined = Some(own);
        while let Some(record) = joined.take() {
            for out in &record.neighbours {
                if out.id == own.id || tree.routes.contains_key(&out.id) {
                    continue;
                }
                if let Some(back) = find(out.id).and_then(|other| other.neighbour(record.id)) {
                    candidates.push(Reverse(Candidate {
                        between_peers: out.role == Role::Peer && back.role == Role::Peer,
                        latency: out.latency.max(back.latency),
                        ends: (record.id.min(out.id), record.id.max(out.id)),
                        from: record.id,
                        to: out.id,
                    }));
                }
            }
            while let Some(Reverse(link)) = candidates.pop() {
                if !tree.routes.contains_key(&link.to) {
                    tree.add(&link);
                    joined = find(link.to);
                    break;
                }
            }
        }
        tree
    }

    fn add(&mut self, link: &Candidate) {
        let before = self.routes.get(&link.from);
        let route = Route {
            via: before.map_or(link.to, |route| route.via),
            latency: before.map_or(link.latency, |r| r.latency.saturating_add(link.latency)),
            hops: before.map_or(1, |route| route.hops + 1),
        };
        self.routes.insert(link.to, route);
        // A sum, because each gateway meets the links in another order.
        let (GatewayId(low), GatewayId(high)) = link.ends;
        self.digest = self.digest.wrapping_add(mix(mix(low) ^ high));
    }
}

/// One step of SplitMix64. The digest is part of the protocol, which rules out `std`'s hasher.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}
