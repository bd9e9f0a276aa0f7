//! Random layouts, settings, faults and delays.

use super::{world::World, *};
use crate::{Message, network::Delivery};
use fastrand::Rng;
use std::collections::BTreeSet;

#[test]
fn everyone_gets_what_a_central_gateway_would_give_despite_faults() {
    let mut deliveries = 0;
    for seed in seeds(70) {
        let mut world = World::new(seed, true);
        for _ in 0..3 {
            world.change_subscriptions();
            for _ in 0..30 {
                match world.rng.u8(0..4) {
                    0 => world.break_something(),
                    1 => world.stir(),
                    _ => world.publish(),
                }
                world.run_a_little();
            }
            world.mend_everything();
            world.check_everything();
        }
        deliveries += world.expected.iter().map(Vec::len).sum::<usize>();
    }
    assert!(deliveries > 1000, "{deliveries}");
}

#[test]
fn in_a_steady_network_an_event_crosses_just_the_links_to_its_subscribers_once() {
    for seed in seeds(40) {
        let mut world = World::new(seed, false);
        world.network.crossings = Some(Vec::new());
        for _ in 0..4 {
            world.change_subscriptions();
            for _ in 0..8 {
                world.publish();
                world.stir();
                world.run_a_little();
            }
            world.run(usize::MAX);
        }
        world.check_everything();
        let mut crossings = world.network.crossings.take().unwrap();
        crossings.sort();
        let needed = Vec::from_iter(world.needed_crossings());
        assert_eq!(crossings, needed, "seed {seed}");
    }
}

#[test]
fn a_flush_waits_for_all_that_was_logged_even_if_the_tree_changes() {
    for seed in seeds(60) {
        let mut world = World::new(seed, true);
        world.change_subscriptions();
        for _ in 0..6 {
            world.publish();
            world.run_a_little();
        }
        let at = world.rng.usize(0..world.size);
        let flush = router(&mut world.network, at).flush();
        world.run_a_little();
        // The first links alone join everyone, so nobody becomes unreachable.
        for (a, b) in world.links.split_off(world.size - 1) {
            world.network.cut(a, b);
            world.run_a_little();
        }
        world.await_flush(at, flush);
        world.check_deliveries(at);
    }
}

/// What was published before such a subscription took effect may come or not.
#[test]
fn a_subscription_made_amid_faults_misses_nothing_after_its_flush() {
    for seed in seeds(40) {
        let mut world = World::new(seed, true);
        let mut waiting: Vec<(usize, u64, Filter)> = Vec::new();
        for _ in 0..80 {
            let (at, filter) = (world.rng.usize(0..world.size), world.any_filter());
            match world.rng.u8(0..5) {
                0 => world.break_something(),
                1 => world.stir(),
                2 if world.network.hosts[at].router().is_some() => {
                    world.network.subscribe(at, filter.clone());
                    waiting.push((at, router(&mut world.network, at).flush(), filter));
                }
                _ => world.publish(),
            }
            world.run_a_little();
            let hosts = &world.network.hosts;
            for (at, _, filter) in waiting.extract_if(.., |w| hosts[w.0].flushed >= w.1) {
                world.subscriptions[at].push(filter);
            }
        }
        world.mend_everything();
        for (host, expected) in world.network.hosts.iter_mut().zip(&world.expected) {
            host.delivered.sort_by_key(|d| d.origin);
            let in_order = |a: &Delivery, b: &Delivery| (a.origin, a.seq) < (b.origin, b.seq);
            assert!(host.delivered.is_sorted_by(in_order), "seed {seed}");
            (host.delivered).retain(|d| expected.contains(&(d.origin, d.seq)));
        }
        world.check_everything();
    }
}

#[test]
fn messages_survive_serialisation() {
    let mut rng = Rng::with_seed(0);
    let mut kinds = BTreeSet::new();
    for _ in 0..200 {
        let message = super::hostile::nonsense(&mut rng);
        let text = serde_json::to_string(&message).unwrap();
        assert_eq!(serde_json::from_str::<Message>(&text).unwrap(), message);
        kinds.insert(message.kind());
    }
    assert_eq!(kinds.len(), 13);
}
