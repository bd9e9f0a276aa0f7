//! Linked gateways give each subscriber what one central gateway would, whatever their layout.

mod network;
mod relay;

use serde_json::{Value as Json, json};

use network::{Link, Network};

const CHAIN: [Link; 3] = [(1, "--peer", 0), (2, "--peer", 1), (3, "--peer", 2)];
const RING: [Link; 4] = [CHAIN[0], CHAIN[1], CHAIN[2], (3, "--peer", 0)];
const TREE: [Link; 4] = [
    (1, "--parent", 0),
    (2, "--parent", 1),
    (3, "--parent", 1),
    (4, "--parent", 0),
];
/// Two buildings under one server, which are also each other's peers.
const MIXTURE: [Link; 4] = [
    (1, "--parent", 0),
    (2, "--parent", 0),
    (3, "--parent", 2),
    (2, "--peer", 1),
];

/// One for each gateway. The first reads the matches of the fourth, and the second is killed.
const QUERIES: [&str; 5] = [
    "EVENT Twice WHEN SEQUENCE(Forced, Forced, 30 s)",
    "EVENT Rising WHEN SEQUENCE(Temp(celsius > 20) AS a, Temp(celsius > 20) AS b, 20 s)
     WHERE b.celsius > a.celsius OUTPUT a.celsius AS low, b.celsius AS high",
    "",
    "EVENT Forced WHEN UNLESS(Door(open) AS d, Badge, 8 s) PARTITION BY room OUTPUT d.from AS id",
    "",
];

/// Each with its gateway. `warm` covers `hot`, and hides it on the links that they share.
const FILTERS: [(usize, &str, &str); 6] = [
    (0, "warm", "Temp(celsius > 15)"),
    (0, "hot", "Temp(celsius > 25 AND starts_with(room, 'lab'))"),
    (1, "doors", "Door"),
    (2, "east", "*(ends_with(room, 'east') AND n < 50)"),
    (3, "hotter", "Temp(celsius > 25)"),
    (3, "badges", "Badge(contains(room, 'b-w'))"),
];

fn event(random: &mut fastrand::Rng) -> Json {
    let room = ["lab-east", "lab-west", "hall-east"][random.usize(..3)];
    let mut event = match random.u8(..8) {
        0..3 => json!({"type": "Temp", "celsius": random.u8(10..35)}),
        3..6 => json!({"type": "Door", "open": random.bool()}),
        6 => json!({"type": "Badge"}),
        _ => json!({"type": "Noise"}),
    };
    (event["room"], event["n"]) = (room.into(), random.u8(..100).into());
    event
}

fn start(links: &[Link], settings: &str) -> Network {
    let size = links.iter().map(|link| link.0).max().unwrap() + 1;
    let mut network = Network::start(links, &QUERIES[..size], settings);
    for (index, name, filter) in FILTERS {
        network.subscribe(index, name, filter);
    }
    network.subscribe(1, "alarms", "Forced(id < 3)");
    let pattern = "EVENT Entered WHEN SEQUENCE(Badge, Door(open), 15 s) PARTITION BY room";
    network.subscribe(size - 1, "entries", pattern);
    network
}

fn only_what_is_wanted_crosses_and_only_once(network: &mut Network) {
    let (size, before) = (network.size(), network.crossings());
    let drill = || json!({"type": "Drill"});
    let unwanted = || {
        let cold = json!({"type": "Temp", "celsius": 15, "room": "lab-east", "n": 50});
        vec![
            json!({"type": "Noise", "room": "east-wing", "n": 1}),
            cold,
            drill(),
        ]
    };
    (0..size).for_each(|index| network.publish(index, unwanted()));
    assert_eq!(network.crossings(), before);

    // One at each gateway, and a second at the first.
    let names = Vec::from_iter((0..=size).map(|number| format!("drill{number}")));
    for (number, name) in names.iter().enumerate() {
        network.subscribe(number % size, name, "Drill");
    }
    (0..size).for_each(|index| network.publish(index, vec![drill()]));
    // Each has to reach every other gateway, which it cannot do over fewer links.
    let after = before + (size * (size - 1)) as u64;
    assert_eq!(network.crossings(), after);
    network.assert_as_central(&Vec::from_iter(names.iter().map(String::as_str)));

    names.iter().for_each(|name| network.unsubscribe(name));
    (0..size).for_each(|index| network.publish(index, unwanted()));
    assert_eq!(network.crossings(), after);
}

/// With `has_detour`, the others stay joined without the second link or the second gateway.
fn is_as_central_through_faults(mut network: Network, has_detour: bool) {
    let filters = FILTERS.map(|it| it.1);
    only_what_is_wanted_crosses_and_only_once(&mut network);
    network.bustle(4, event);
    network.assert_all_as_central();
    network.unsubscribe("warm");

    // Each fault comes while events are under way and windows are open.
    network.bustle(2, event);
    network.cut(1);
    network.bustle(3, event);
    if has_detour {
        network.assert_as_central(&filters);
    }
    network.mend(1);
    network.bustle(2, event);
    network.wait_until_whole();
    network.assert_all_as_central();

    network.bustle(2, event);
    if has_detour {
        // What the dead gateway had not yet sent could only come after its return.
        network.crossings();
    }
    network.kill(1);
    network.bustle(3, event);
    if has_detour {
        network.assert_as_central(&filters);
    }
    network.revive(1);
    network.bustle(2, event);
    network.wait_until_whole();
    network.assert_all_as_central();

    only_what_is_wanted_crosses_and_only_once(&mut network);
    // Nothing that came late was a repeat.
    network.assert_all_as_central();
}

#[test]
fn a_chain_is_as_one_gateway() {
    is_as_central_through_faults(start(&CHAIN, ""), false);
}

#[test]
fn a_tree_is_as_one_gateway() {
    is_as_central_through_faults(start(&TREE, ""), false);
}

#[test]
fn a_ring_is_as_one_gateway_and_routes_around_a_fault() {
    is_as_central_through_faults(start(&RING, ""), true);
}

#[test]
fn a_mixture_that_forwards_advertisements_is_as_one_gateway() {
    let network = start(&MIXTURE, "forwarding = 'advertisements'");
    // The other types, and the other gateways, publish without having advertised.
    network.advertise(2, "thermometers", "Temp(celsius < 30)");
    network.advertise(3, "doors", "Door");
    is_as_central_through_faults(network, true);
}
