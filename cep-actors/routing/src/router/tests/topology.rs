//! Who is reachable, and over which links.

use super::*;
use crate::{GatewayId, Route, Settings, Stored};

fn via(network: &mut Network, at: usize, other: u64) -> Option<u64> {
    network.settle();
    Some(seen_from(network, at, other)?.route?.via.0)
}

#[test]
fn the_tree_prefers_parents_and_then_fast_links() {
    for (role, first_hop, hops, millis) in [(Role::Peer, 1, 2, 5), (Role::Parent, 2, 1, 9)] {
        let mut network = Network::new(3, |_, _| {});
        network.link(0, 1, Role::Peer, 2 * MILLI);
        network.link(1, 2, Role::Peer, 3 * MILLI);
        network.link(0, 2, role, 9 * MILLI);
        network.settle();
        let (via, latency) = (GatewayId(first_hop), millis * MILLI);
        let route = seen_from(&mut network, 0, 2).unwrap().route;
        assert_eq!(route, Some(Route { via, latency, hops }));
    }
}

#[test]
fn a_ring_routes_around_a_dead_gateway() {
    for forwarding in BOTH {
        let mut network = peers(forwarding, &[(0, 1), (1, 2), (2, 3), (3, 0)]);
        subscribe(&mut network, 2, "A");
        assert_eq!(via(&mut network, 0, 2), Some(1));
        network.kill(1);
        publish(&mut network, 0, "A", 2);
        assert_eq!(via(&mut network, 0, 2), Some(3));
        assert_eq!(got(&network, 2), [1, 2]);
    }
}

#[test]
fn a_spare_link_comes_and_goes_without_a_new_view() {
    let mut network = chain(Forwarding::Subscriptions);
    network.counts.clear();
    network.link(0, 2, Role::Peer, 9 * MILLI);
    network.settle();
    network.cut(0, 2);
    network.settle();
    assert_eq!(network.count("view").messages, 0);
}

#[test]
fn an_unreachable_gateway_is_listed_until_it_is_forgotten() {
    let mut network = chain(Forwarding::Subscriptions);
    assert!(!router(&mut network, 0).forget(GatewayId(2)));
    network.cut(1, 2);
    network.settle();
    network.restart(0);
    network.settle();
    let lost = seen_from(&mut network, 0, 2).unwrap();
    assert_eq!((lost.route, lost.caught_up), (None, false));
    assert!(router(&mut network, 0).forget(GatewayId(2)));
    assert_eq!(seen_from(&mut network, 0, 2), None);
    network.mend(1, 2);
    assert_eq!(via(&mut network, 0, 2), Some(1));
}

#[test]
fn a_new_gateway_replaces_a_dead_one_of_the_same_name() {
    let mut network = Network::new(3, |at, settings| settings.name = at.min(1).to_string());
    network.link(0, 1, Role::Peer, MILLI);
    network.settle();
    network.kill(1);
    network.link(0, 2, Role::Peer, MILLI);
    assert_eq!(via(&mut network, 0, 2), Some(2));
    assert_eq!(seen_from(&mut network, 0, 1), None);
}

#[test]
fn a_dead_gateway_stays_listed_beside_a_namesake_that_it_lived_with() {
    let mut network = Network::new(3, |_, settings| settings.name = "same".into());
    for at in [1, 2] {
        network.pass(MILLI);
        network.link(0, at, Role::Peer, MILLI);
        network.settle();
    }
    network.kill(1);
    network.settle();
    assert_eq!(seen_from(&mut network, 0, 1).unwrap().route, None);
}

#[test]
fn a_gateway_whose_clock_went_back_outbids_its_old_record() {
    let mut network = chain(Forwarding::Subscriptions);
    for note in ["one", "two", "three"] {
        router(&mut network, 2).set_note(note.into()).unwrap();
        network.settle();
    }
    assert_eq!(seen_from(&mut network, 0, 2).unwrap().record.note, "three");
    network.restart(2);
    *router(&mut network, 2) = Router::new(Settings::new(GatewayId(2), "new"), Stored::default());
    network.settle();
    let seen = seen_from(&mut network, 0, 2).unwrap();
    assert_eq!((seen.record.name.as_str(), seen.caught_up), ("new", true));
}

#[test]
fn a_gateway_is_not_caught_up_while_its_backlog_is_under_way() {
    let mut network = chain(Forwarding::Subscriptions);
    subscribe(&mut network, 2, "A");
    network.cut(0, 1);
    publish(&mut network, 0, "A", 100);
    network.mend(0, 1);
    router(&mut network, 2).set_congested(true);
    network.settle();
    let seen = seen_from(&mut network, 2, 0).unwrap();
    assert!(seen.route.is_some() && !seen.caught_up);
    router(&mut network, 2).set_congested(false);
    network.settle();
    assert!(seen_from(&mut network, 2, 0).unwrap().caught_up);
    assert_eq!(got(&network, 2).len(), 100);
}
