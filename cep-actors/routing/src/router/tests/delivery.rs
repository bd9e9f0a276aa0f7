//! Logs, cursors and back pressure.

use super::*;
use crate::{Action, GatewayId, Settings, Stored, Warning};

#[test]
fn what_fell_out_of_the_log_is_counted() {
    for forwarding in BOTH {
        let mut network = chain(forwarding);
        network.hosts[0].log_limit = 3;
        subscribe(&mut network, 2, "A");
        publish(&mut network, 0, "A", 2);
        network.cut(1, 2);
        publish(&mut network, 0, "A", 10);
        network.mend(1, 2);
        network.settle();
        assert_eq!(got(&network, 2), [1, 2, 10, 11, 12]);
        assert_eq!((network.hosts[1].gaps, network.hosts[2].gaps), (0, 7));
    }
}

#[test]
fn an_emptied_log_is_one_gap_that_is_reported_once() {
    let mut network = chain(Forwarding::Subscriptions);
    network.hosts[0].log_limit = 0;
    subscribe(&mut network, 2, "A");
    publish(&mut network, 0, "A", 4);
    network.restart(2);
    network.settle();
    assert_eq!((got(&network, 2), network.hosts[2].gaps), (vec![], 4));
}

#[test]
fn progress_keeps_unwanted_events_from_counting_as_lost() {
    let mut network = chain(Forwarding::Subscriptions);
    network.hosts[0].log_limit = 100;
    subscribe(&mut network, 2, "A");
    network.counts.clear();
    for _ in 0..20 {
        publish(&mut network, 0, "B", 10);
        network.pass(100 * MILLI);
    }
    assert_eq!(network.counts.len(), 0, "{:?}", network.counts);
    for _ in 0..2 {
        network.pass(Duration::from_secs(5));
        network.settle();
    }
    assert_eq!(network.count("progress").messages, 2);
    assert_eq!(router(&mut network, 0).deadline(), None);
    network.restart(2);
    network.settle();
    assert_eq!(network.hosts[2].gaps, 0);
}

#[test]
fn a_stranger_is_read_from_when_the_subscription_was_made() {
    for forwarding in BOTH {
        let mut network = Network::new(2, |_, settings| settings.forwarding = forwarding);
        publish(&mut network, 0, "A", 2);
        network.pass(MILLI);
        subscribe(&mut network, 1, "A");
        publish(&mut network, 0, "A", 2);
        network.pass(Duration::from_secs(30));
        network.link(0, 1, Role::Peer, MILLI);
        network.settle();
        assert_eq!(got(&network, 1), [3, 4]);
    }
}

#[test]
fn a_stranger_is_not_read_from_its_distant_past() {
    let mut network = Network::new(2, |_, _| {});
    subscribe(&mut network, 1, "A");
    for minutes in [60, 9] {
        publish(&mut network, 0, "A", 2);
        network.pass(Duration::from_secs(60 * minutes));
    }
    network.link(0, 1, Role::Peer, MILLI);
    network.settle();
    assert_eq!(got(&network, 1), [3, 4]);
}

#[test]
fn a_new_relay_does_not_take_the_backlog_of_another_for_its_own() {
    let mut network = Network::new(3, |_, _| {});
    network.link(0, 2, Role::Peer, MILLI);
    network.settle();
    subscribe(&mut network, 2, "A");
    network.cut(0, 2);
    publish(&mut network, 0, "A", 2);
    network.pass(MILLI);
    subscribe(&mut network, 1, "A");
    network.link(0, 1, Role::Peer, MILLI);
    network.link(1, 2, Role::Peer, MILLI);
    publish(&mut network, 0, "A", 1);
    assert_eq!(
        (got(&network, 1), got(&network, 2)),
        (vec![3], vec![1, 2, 3])
    );
}

#[test]
fn a_backlog_goes_only_toward_the_gateway_that_lacks_it() {
    let mut network = peers(Forwarding::Subscriptions, &[(0, 1), (1, 2), (1, 3)]);
    subscribe(&mut network, 2, "A");
    subscribe(&mut network, 3, "A");
    network.kill(3);
    publish(&mut network, 0, "A", 1);
    network.crossings = Some(Vec::new());
    network.restart(3);
    network.settle();
    let crossings = network.crossings.iter().flatten();
    let crossed: Vec<_> = crossings.map(|c| (c.from, c.to)).collect();
    assert_eq!(crossed, [(0, 1), (1, 3)]);
}

#[test]
fn a_congested_gateway_holds_events_in_the_log_and_not_in_queues() {
    let mut network = peers(Forwarding::Subscriptions, &[(0, 1), (1, 2), (0, 3)]);
    subscribe(&mut network, 2, "A");
    subscribe(&mut network, 3, "A");
    router(&mut network, 2).set_congested(true);
    publish(&mut network, 0, "A", 500);
    assert!(got(&network, 2).len() < 25);
    assert_eq!(got(&network, 3).len(), 500, "another branch goes on");
    for at in 0..2 {
        let links = router(&mut network, at).links();
        let queued: usize = links.iter().map(|link| link.queued_bytes).sum();
        assert!((1..2200).contains(&queued), "{queued}");
    }
    router(&mut network, 2).set_congested(false);
    network.settle();
    assert_eq!(got(&network, 2), Vec::from_iter(1..=500));
}

#[test]
fn a_flush_brings_every_pulse_without_a_new_view() {
    let mut network = peers(Forwarding::Subscriptions, &[(0, 1), (1, 2), (2, 3), (3, 0)]);
    network.counts.clear();
    router(&mut network, 2).set_pulse("now".into()).unwrap();
    let flush = router(&mut network, 3).flush();
    while network.hosts[3].flushed < flush {
        assert!(network.step(|count| count - 1));
    }
    assert_eq!(seen_from(&mut network, 3, 2).unwrap().record.pulse, "now");
    assert_eq!(network.count("view").messages, 0);
}

#[test]
fn a_log_that_has_gone_back_is_reported() {
    let mut network = chain(Forwarding::Subscriptions);
    subscribe(&mut network, 1, "A");
    publish(&mut network, 0, "A", 3);
    network.restart(0);
    let settings = Settings::new(GatewayId(0), "restored");
    *router(&mut network, 0) = Router::new(settings, Stored::default());
    network.settle();
    assert_eq!(network.hosts[0].warnings, [Warning::Rewound { seen: 3 }]);
}

#[test]
fn a_flush_waits_for_a_link_that_has_just_come_up() {
    let mut router = Router::new(Settings::new(GatewayId(0), "a"), Stored::default());
    router.link_up(super::hostile::neighbour(1));
    let flushed = Action::Flushed(router.flush());
    assert!(std::iter::from_fn(|| router.poll()).all(|action| action != flushed));
    router.link_down(GatewayId(1));
    assert!(std::iter::from_fn(|| router.poll()).any(|action| action == flushed));
}
