//! Which filters go where.

use super::*;
use crate::Upward;

/// How many subscriptions a gateway holds for each of its neighbours.
fn held(network: &mut Network, at: usize) -> Vec<usize> {
    network.settle();
    let links = router(network, at).links();
    links.iter().map(|l| l.subscriptions_received).collect()
}

#[test]
fn a_covered_filter_is_not_forwarded_until_it_is_uncovered() {
    let mut network = chain(Forwarding::Subscriptions);
    subscribe(&mut network, 1, "A(v > 2)");
    network.counts.clear();
    subscribe(&mut network, 2, "A(v = 5)");
    subscribe(&mut network, 2, "A(v = 7)");
    assert_eq!(network.count("subscriptions").filters, 2, "one hop each");
    assert_eq!(held(&mut network, 0), [1]);

    network.unsubscribe(1, &filter("A(v > 2)"));
    assert_eq!(held(&mut network, 0), [2]);
    publish(&mut network, 0, "A", 10);
    assert_eq!(got(&network, 2), [6, 8]);
    assert_eq!(network.count("event").messages, 4);
}

#[test]
fn a_wider_filter_replaces_those_that_it_covers() {
    let mut network = chain(Forwarding::Subscriptions);
    for text in ["A(v = 5)", "A(v = 7)", "B", "A"] {
        subscribe(&mut network, 2, text);
    }
    assert_eq!(held(&mut network, 0), [2]);
}

#[test]
fn equal_subscriptions_are_counted() {
    let mut network = chain(Forwarding::Subscriptions);
    subscribe(&mut network, 2, "A");
    subscribe(&mut network, 2, "A");
    for left in [1, 0] {
        assert!(router(&mut network, 2).unsubscribe(&filter("A")));
        assert_eq!(held(&mut network, 0), [left]);
    }
    assert!(!router(&mut network, 2).unsubscribe(&filter("A")));
}

#[test]
fn subscriptions_follow_advertisements_and_leave_with_them() {
    let mut network = peers(Forwarding::Advertisements, &[(0, 1), (1, 2), (1, 3)]);
    subscribe(&mut network, 2, "A(v > 5)");
    assert_eq!(network.count("subscriptions").messages, 0);
    network.advertise(0, filter("A"));
    network.advertise(3, filter("A(v < 3)"));
    assert_eq!(
        (held(&mut network, 0), held(&mut network, 3)),
        (vec![1], vec![0])
    );
    network.unadvertise(0, &filter("A"));
    assert_eq!(held(&mut network, 1), [0, 0, 0]);
}

#[test]
fn an_event_that_was_not_advertised_still_arrives() {
    let mut network = chain(Forwarding::Advertisements);
    subscribe(&mut network, 2, "A(v > 5)");
    network.advertise(0, filter("A(v < 3)"));
    publish(&mut network, 0, "A", 8);
    assert_eq!(got(&network, 2), [7, 8]);
}

#[test]
fn a_complete_list_of_types_grows_by_what_is_published() {
    for forwarding in BOTH {
        let mut network = chain(forwarding);
        network.advertise(0, filter("Door"));
        router(&mut network, 0).set_complete(true);
        let mut may_publish = |name: &str, count| {
            publish(&mut network, 0, name, count);
            seen_from(&mut network, 2, 0)
                .unwrap()
                .record
                .may_publish(name)
        };
        assert!(may_publish("Door", 0) && !may_publish("Smoke", 0));
        assert!(may_publish("Smoke", 1) && !may_publish("Other", 0));
        assert!(may_publish(&"x".repeat(300), 1) && may_publish("Other", 0));
    }
}

#[test]
fn a_classic_hierarchy_sends_every_event_up_and_no_filter_down() {
    for (upward, events, filters) in [(Upward::All, 4, 1), (Upward::Wanted, 2, 2)] {
        let mut network = Network::new(3, |_, settings| settings.upward = upward);
        network.wire_up([(1, 0, Role::Parent), (2, 0, Role::Parent)]);
        subscribe(&mut network, 2, "A(v = 1)");
        publish(&mut network, 1, "A", 3);
        assert_eq!(got(&network, 2), [2]);
        assert_eq!(network.count("event").messages, events);
        let received = |at| held(&mut network, at).into_iter().sum::<usize>();
        // A child that sends everything holds `*` for its parent, which never sent it.
        let implied = if upward == Upward::All { 2 } else { 0 };
        assert_eq!((0..3).map(received).sum::<usize>() - implied, filters);
    }
}

#[test]
fn a_change_of_the_tree_elsewhere_sends_no_filter_again() {
    let mut network = peers(Forwarding::Subscriptions, &[(0, 1), (1, 2), (2, 3)]);
    subscribe(&mut network, 0, "A");
    subscribe(&mut network, 2, "B");
    network.counts.clear();
    network.kill(3);
    network.settle();
    assert!(network.count("view").messages > 0);
    assert_eq!(network.count("subscriptions").messages, 0);
}
