//! Routers on the simulated network.

mod delivery;
mod filters;
mod hostile;
mod random;
mod topology;
mod world;

use crate::{Event, Filter, Forwarding, Gateway, Role, Router, network::Network};
use std::time::Duration;

const BOTH: [Forwarding; 2] = [Forwarding::Subscriptions, Forwarding::Advertisements];
const MILLI: Duration = Duration::from_millis(1);

/// `CEDRO_ROUTING_SEEDS` asks for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("CEDRO_ROUTING_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

fn filter(text: &str) -> Filter {
    text.parse().unwrap()
}

fn event(event_type: &str, v: u32) -> Event {
    Event::new(event_type, cedro::Instant::ZERO, format!(r#"{{"v":{v}}}"#))
}

/// Peers with these links, which have found each other.
fn peers(forwarding: Forwarding, links: &[(usize, usize)]) -> Network {
    let gateways = links.iter().map(|&(a, b)| a.max(b) + 1).max().unwrap();
    let mut network = Network::new(gateways, |_, settings| {
        settings.forwarding = forwarding;
        settings.window = 1000;
    });
    for &(a, b) in links {
        network.link(a, b, Role::Peer, MILLI);
    }
    network.settle();
    network
}

fn chain(forwarding: Forwarding) -> Network {
    peers(forwarding, &[(0, 1), (1, 2)])
}

fn router(network: &mut Network, at: usize) -> &mut Router {
    network.router(at).unwrap()
}

/// Subscribes, and waits until that is in effect.
fn subscribe(network: &mut Network, at: usize, text: &str) {
    network.subscribe(at, filter(text));
    let flush = router(network, at).flush();
    network.settle();
    assert_eq!(network.hosts[at].flushed, flush);
}

fn publish(network: &mut Network, at: usize, event_type: &str, count: u32) {
    for v in 0..count {
        network.publish(at, event(event_type, v));
    }
    network.settle();
}

/// The numbers of the events that a gateway has been delivered.
fn got(network: &Network, at: usize) -> Vec<u64> {
    network.hosts[at].delivered.iter().map(|d| d.seq).collect()
}

fn seen_from(network: &mut Network, at: usize, other: u64) -> Option<Gateway> {
    let mut gateways = router(network, at).gateways().into_iter();
    gateways.find(|gateway| gateway.record.id.0 == other)
}
