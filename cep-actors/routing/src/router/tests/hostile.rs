//! Neighbours that break the protocol.

use super::*;
use crate::{
    Action, Fault, GatewayId, MAX_GATEWAYS, MAX_LINKS, MAX_NOTE_BYTES, Message, Neighbour, Record,
    Settings, Stored, Warning,
    message::{Changes, Place, Purpose, View, Want, Wave},
};
use fastrand::Rng;
use std::sync::Arc;

pub(super) fn neighbour(id: u64) -> Neighbour {
    Neighbour {
        id: GatewayId(id),
        role: Role::Peer,
        latency: Duration::MAX,
    }
}

fn record(id: u64, version: u64, neighbours: impl IntoIterator<Item = u64>) -> Record {
    Record {
        id: GatewayId(id),
        version,
        name: String::new(),
        neighbours: neighbours.into_iter().map(neighbour).collect(),
        types: Vec::new(),
        complete: false,
        note: "note".into(),
        pulse: "pulse".into(),
    }
}

fn records(records: impl IntoIterator<Item = Record>) -> Message {
    Message::Records(records.into_iter().map(Arc::new).collect())
}

fn event_from(origin: u64, seq: u64) -> Message {
    let place = Place {
        origin: GatewayId(origin),
        seq,
        backlog: false,
    };
    let event = event("A", 0);
    Message::Event { place, event }
}

fn actions(router: &mut Router) -> Vec<Action> {
    std::iter::from_fn(|| router.poll()).collect()
}

pub(super) fn nonsense(rng: &mut Rng) -> Message {
    let mut number = || [0, 1, 2, 3, 50, u64::MAX - 1, u64::MAX][rng.usize(0..7)];
    let (a, b) = (number(), number());
    let (origin, flag) = (GatewayId(rng.u64(0..5)), rng.bool());
    let place = Place {
        origin,
        seq: a,
        backlog: flag,
    };
    let wave = Wave {
        asker: origin,
        purpose: [Purpose::Advertise, Purpose::Flush][usize::from(flag)],
    };
    let mut filters = || {
        ["*", "A", "B"]
            .into_iter()
            .filter(|_| rng.bool())
            .map(filter)
            .collect()
    };
    let changes = Changes {
        added: filters(),
        removed: filters(),
    };
    match rng.u8(0..13) {
        0 => records([record(origin.0, a, (0..5).filter(|_| rng.bool()))]),
        1 => Message::Credit(a as u32),
        2 => Message::View {
            view: View { round: a, tree: b },
            sends_all: flag,
        },
        3 => Message::Advertisements(changes),
        4 => Message::Subscriptions(changes),
        5 => Message::Advertised,
        6 => Message::Resume(vec![Want {
            origin,
            after: flag.then_some(a),
            look_back: Some(Duration::from_secs(b)),
        }]),
        7 => Message::CaughtUp,
        8 => event_from(origin.0, a),
        9 => Message::Gap { place, after: b },
        10 => Message::Progress(vec![(origin, a)]),
        11 => Message::Probe(wave),
        _ => Message::Echo(wave),
    }
}

#[test]
fn nonsense_at_any_moment_brings_no_panic_and_no_endless_talk() {
    let mut faults = 0;
    for seed in seeds(40) {
        let mut rng = Rng::with_seed(seed);
        let mut network = peers(BOTH[rng.usize(0..2)], &[(0, 1), (1, 2), (2, 3), (3, 1)]);
        (0..4).for_each(|at| subscribe(&mut network, at, "A"));
        for _ in 0..30 {
            let (at, from) = (rng.usize(0..4), rng.usize(0..4));
            network.publish(from, event("A", 1));
            if rng.u8(0..4) == 0 {
                network.mend(at, from);
                network.pass(Duration::from_secs(1));
            }
            for _ in 0..rng.usize(0..150) {
                network.step(|count| rng.usize(0..count));
            }
            router(&mut network, at).receive(GatewayId(from as u64), nonsense(&mut rng));
        }
        assert!((0..100_000).any(|_| !network.step(|_| 0)), "seed {seed}");
        faults += network.hosts.iter().map(|h| h.faults.len()).sum::<usize>();
    }
    assert!(faults > 20, "{faults}");
}

#[test]
fn a_message_that_breaks_the_protocol_closes_the_link_and_says_why() {
    let wave = Wave {
        asker: GatewayId(0),
        purpose: Purpose::Flush,
    };
    let long_note = Record {
        note: vec![0; MAX_NOTE_BYTES + 1].into(),
        ..record(9, 1, [])
    };
    for (message, what) in [
        (records([long_note]), "a record that breaks the limits"),
        (
            records([record(9, 1, [2, 1])]),
            "a record that breaks the limits",
        ),
        (event_from(2, 1), "news of a gateway that is not behind it"),
        (Message::Advertised, "a step out of turn"),
        (Message::Echo(wave), "the echo of no wave"),
    ] {
        let mut network = chain(Forwarding::Subscriptions);
        router(&mut network, 1).receive(GatewayId(0), message);
        network.settle();
        assert_eq!(network.hosts[1].faults, [Fault::Protocol(what)]);
        assert_eq!(router(&mut network, 1).links().len(), 1);
    }
}

#[test]
fn events_beyond_the_credit_close_the_link() {
    let mut network = chain(Forwarding::Subscriptions);
    subscribe(&mut network, 1, "A");
    for seq in 1..100 {
        router(&mut network, 1).receive(GatewayId(0), event_from(0, seq));
    }
    network.settle();
    let fault = Fault::Protocol("an event without credit");
    assert_eq!(network.hosts[1].faults, [fault]);
    assert!(got(&network, 1).len() < 25);
}

#[test]
fn a_neighbour_that_takes_nothing_is_dropped_before_its_queue_grows_too_long() {
    let mut network = chain(Forwarding::Subscriptions);
    subscribe(&mut network, 1, "A");
    router(&mut network, 1).set_congested(true);
    publish(&mut network, 0, "A", 100);
    let long = filter(&format!("B(v = '{}')", "x".repeat(16_000)));
    for _ in 0..2200 {
        network.subscribe(0, long.clone());
        network.settle();
        network.unsubscribe(0, &long);
        network.settle();
    }
    assert_eq!(network.hosts[0].faults, [Fault::Stalled]);
}

#[test]
fn too_many_filters_close_the_link_and_are_all_let_go() {
    let mut network = Network::new(3, |at, settings| settings.most_filters = [99, 3, 99][at]);
    network.wire_up([(0, 1, Role::Peer), (1, 2, Role::Peer)]);
    for v in 0..4 {
        assert_eq!(network.hosts[1].faults, []);
        subscribe(&mut network, 2, &format!("A(v = {v})"));
    }
    assert_eq!(network.hosts[1].faults, [Fault::TooManyFilters]);
    assert!((0..2).all(|at| router(&mut network, at).filters.wanted.is_empty()));
}

#[test]
fn invented_gateways_take_bounded_room_and_displace_no_real_one() {
    let mut network = chain(Forwarding::Subscriptions);
    network.cut(1, 2);
    let invented = 10..10 + 2 * MAX_GATEWAYS as u64;
    let message = records(invented.clone().map(|id| record(id, 1, [])));
    router(&mut network, 1).receive(GatewayId(0), message);
    network.settle();
    assert_eq!(network.hosts[1].warnings, [Warning::TooManyGateways]);
    let router = router(&mut network, 1);
    let kept = invented.filter(|&id| router.topology.record(GatewayId(id)).is_some());
    assert!(kept.count() <= MAX_GATEWAYS);
    assert_eq!(router.gateways().len(), 2);
}

#[test]
fn a_twin_is_outbid_once_a_second_and_reported() {
    let mut router = Router::new(Settings::new(GatewayId(0), "a"), Stored::default());
    router.link_up(neighbour(1));
    actions(&mut router);
    let mut all = Vec::new();
    for tenth in 1..=60 {
        router.tick(100 * MILLI * tenth);
        router.receive(
            GatewayId(1),
            records([record(0, 100 * u64::from(tenth), [])]),
        );
        all.extend(actions(&mut router));
    }
    let sent = all
        .iter()
        .filter(|action| matches!(action, Action::Send(..)));
    assert_eq!(sent.count(), 6);
    assert!(all.contains(&Action::Warn(Warning::Twin)));
}

#[test]
fn a_link_to_itself_or_one_too_many_is_refused() {
    let mut router = Router::new(Settings::new(GatewayId(0), "a"), Stored::default());
    let last = MAX_LINKS as u64 + 1;
    (0..=last).for_each(|id| router.link_up(neighbour(id)));
    let closed = [
        Action::Close(GatewayId(0), Fault::Loop),
        Action::Close(GatewayId(last), Fault::TooManyLinks),
    ];
    assert_eq!([router.poll(), router.poll()], closed.map(Some));
    assert!(router.set_note(vec![0; MAX_NOTE_BYTES + 1].into()).is_err());
}
