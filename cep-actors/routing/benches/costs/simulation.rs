//! Runs a workload on real routers, checks every delivery and counts what crosses the wires.

use std::collections::BTreeSet;
use std::time::Duration;

use cedro_routing::network::Network;
use cedro_routing::{Forwarding, Role, Upward};

use super::workload::{Reading, Workload, advertisement, ancestry, parent};

/// Readings that are under way together.
const BURST: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Every site sends everything to the root, over a connection of its own.
    Central,
    /// Every site sends everything to its parent, and filters go only up.
    Hierarchy,
    /// Filters go both ways on every link.
    Peers,
}

/// In hops: a message counts once for each wire of the tree of sites that it crosses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Costs {
    /// Of all advertisements.
    pub advertising: f64,
    /// Of all subscriptions.
    pub subscribing: f64,
    /// Of all readings, with the credit for them.
    pub notifying: f64,
    /// Of waiting until a subscription is in effect everywhere.
    pub flush: f64,
    /// Of one round of progress marks after every sensor has published.
    pub progress: f64,
    /// The events that the root gateway received.
    pub at_root: f64,
}

pub fn simulate(workload: &Workload, layout: Layout, forwarding: Forwarding) -> Costs {
    let mut network = Network::new(workload.sites, |_, settings| {
        settings.forwarding = forwarding;
        if layout != Layout::Peers {
            settings.upward = Upward::All;
        }
    });
    let sites = 1..workload.sites;
    if layout == Layout::Central {
        let depth = |site| ((0, site), ancestry(site).count() as u64 - 1);
        network.lengths.extend(sites.clone().map(depth));
    }
    network.wire_up(sites.map(|site| match layout {
        Layout::Central => (site, 0, Role::Parent),
        Layout::Hierarchy => (site, parent(site).unwrap_or(0), Role::Parent),
        Layout::Peers => (site, parent(site).unwrap_or(0), Role::Peer),
    }));
    let mut costs = Costs::default();
    run_progress(&mut network);
    take_hops(&mut network);

    if forwarding == Forwarding::Advertisements {
        for (sensor, &site) in workload.sensors.iter().enumerate() {
            network.advertise(site, advertisement(sensor));
            network.settle();
        }
        costs.advertising = take_hops(&mut network);
    }
    // One at a time, so that no two share a message.
    for subscriber in &workload.subscribers {
        network.subscribe(subscriber.site, subscriber.filter());
        network.settle();
    }
    costs.subscribing = take_hops(&mut network);

    network.router(workload.sites - 1).map(|it| it.flush());
    network.settle();
    costs.flush = take_hops(&mut network);

    for burst in workload.readings.chunks(BURST) {
        costs.at_root += publish(&mut network, workload, layout, burst) as f64;
    }
    costs.notifying = take_hops(&mut network);
    run_progress(&mut network);
    costs.progress = take_hops(&mut network);
    for host in &network.hosts {
        assert!(host.faults.is_empty() && host.warnings.is_empty() && host.gaps == 0);
    }
    costs
}

fn take_hops(network: &mut Network) -> f64 {
    let counts = std::mem::take(&mut network.counts);
    counts.values().map(|count| count.hops).sum::<u64>() as f64
}

/// Long enough for marks to cross the deepest tree.
fn run_progress(network: &mut Network) {
    for _ in 0..30 {
        network.pass(Duration::from_millis(500));
        network.settle();
    }
}

/// Checks that just the right sites get each reading, once, by just the links that lead there.
/// Gives how many came to the root.
fn publish(network: &mut Network, workload: &Workload, layout: Layout, burst: &[Reading]) -> usize {
    let (mut deliveries, mut crossings) = (Vec::new(), Vec::new());
    network.crossings = Some(Vec::new());
    for reading in burst {
        let origin = workload.sensors[reading.sensor];
        let seq = network.publish(origin, reading.event());
        let wanting = workload.subscribers.iter().filter(|it| it.wants(reading));
        let mut sites: BTreeSet<_> = wanting.map(|it| it.site).collect();
        sites.remove(&origin);
        deliveries.extend(sites.iter().map(|&site| (origin, seq, site)));
        sites.extend((layout != Layout::Peers).then_some(0));
        let links = sites.iter().flat_map(|&site| way(layout, origin, site));
        let links: BTreeSet<_> = links.collect();
        crossings.extend(links.into_iter().map(|link| (origin, seq, link)));
    }
    network.settle();

    let mut delivered = Vec::new();
    for (site, host) in network.hosts.iter_mut().enumerate() {
        delivered.extend(host.delivered.drain(..).map(|it| (it.origin, it.seq, site)));
    }
    let crossed = network.crossings.take().into_iter().flatten();
    let crossed: Vec<_> = crossed
        .map(|it| (it.origin, it.seq, (it.from, it.to)))
        .collect();
    let at_root = crossed.iter().filter(|(.., (_, to))| *to == 0).count();
    assert!(
        sorted(delivered) == sorted(deliveries),
        "{layout:?}: wrong deliveries"
    );
    assert!(
        sorted(crossed) == sorted(crossings),
        "{layout:?}: wrong links"
    );
    at_root
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}

/// The links from one site to another.
fn way(layout: Layout, mut from: usize, mut to: usize) -> Vec<(usize, usize)> {
    let above = |site| {
        parent(site)
            .filter(|_| layout != Layout::Central)
            .unwrap_or(0)
    };
    let mut links = Vec::new();
    // A site's number is greater than those of the sites above it.
    while from != to {
        if from > to {
            links.push((from, above(from)));
            from = above(from);
        } else {
            links.push((above(to), to));
            to = above(to);
        }
    }
    links
}
