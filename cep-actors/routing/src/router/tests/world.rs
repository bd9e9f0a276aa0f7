//! A random network, and what one central gateway would deliver in its place.

use super::*;
use crate::{Upward, network::Crossing};
use fastrand::Rng;
use std::{collections::BTreeSet, sync::LazyLock};

const TYPES: [&str; 3] = ["A", "B", "C"];

static FILTERS: LazyLock<Vec<Filter>> = LazyLock::new(|| {
    let conditions = [
        "",
        "(v > 2)",
        "(v > 6)",
        "(v = 8)",
        "(v < 5)",
        "(v IN (1, 8))",
    ];
    let of_types = (TYPES.iter()).flat_map(|name| conditions.map(|c| format!("{name}{c}")));
    let texts = of_types.chain(["*(v = 3)".into(), "*(v > 7)".into()]);
    texts.map(|text| filter(&text)).collect()
});

pub struct World {
    seed: u64,
    pub rng: Rng,
    pub network: Network,
    pub size: usize,
    pub links: Vec<(usize, usize)>,
    pub subscriptions: Vec<Vec<Filter>>,
    /// For each gateway, the origin and number of each event that it must get.
    pub expected: Vec<Vec<(usize, u64)>>,
}

impl World {
    /// A chain, a star or a tree; alone, closed to a ring or meshed; of peers, parents or both.
    pub fn new(seed: u64, upward_all: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let size = rng.usize(2..9);
        let (advertising, parents) = (rng.u8(0..3), rng.u8(0..3));
        let mut network = Network::new(size, |_, settings| {
            settings.forwarding = BOTH[usize::from(rng.u8(0..2) < advertising)];
            settings.window = [1, 200, 100_000][rng.usize(0..3)];
            if upward_all && rng.bool() {
                settings.upward = Upward::All;
            }
        });
        let shape = rng.usize(0..3);
        let mut links: Vec<_> = (1..size)
            .map(|at| (at, [at - 1, 0, rng.usize(0..at)][shape]))
            .collect();
        let extra = (0..size).map(|_| (rng.usize(1..size), rng.usize(0..size)));
        let extra: Vec<_> = [(size - 1, 0)].into_iter().chain(extra).collect();
        for (a, b) in extra.into_iter().take([0, 1, size][rng.usize(0..3)]) {
            if a != b && !links.contains(&(a, b)) && !links.contains(&(b, a)) {
                links.push((a, b));
            }
        }
        for &(a, b) in &links {
            let role = [Role::Peer, Role::Parent][usize::from(rng.u8(0..2) < parents)];
            network.link(a, b, role, MILLI * rng.u32(1..4));
        }
        let mut world = Self {
            seed,
            rng,
            network,
            size,
            links,
            subscriptions: vec![Vec::new(); size],
            expected: vec![Vec::new(); size],
        };
        world.run(usize::MAX);
        world
    }

    pub fn run(&mut self, steps: usize) {
        for step in 0..steps {
            assert!(step < 1_000_000, "seed {}: it never settles", self.seed);
            if !self.network.step(|count| self.rng.usize(0..count)) {
                break;
            }
        }
    }

    pub fn run_a_little(&mut self) {
        let steps = [0, 3, 20, 200][self.rng.usize(0..4)];
        self.run(steps);
    }

    /// Runs no further than until a gateway's flush is complete.
    pub fn await_flush(&mut self, at: usize, flush: u64) {
        while self.network.hosts[at].flushed < flush {
            let stepped = self.network.step(|count| self.rng.usize(0..count));
            assert!(stepped, "seed {}: a flush is stuck", self.seed);
        }
    }

    pub fn any_filter(&mut self) -> Filter {
        self.rng.choice(FILTERS.iter()).unwrap().clone()
    }

    pub fn change_subscriptions(&mut self) {
        let mut flushes = Vec::new();
        for _ in 0..self.rng.usize(1..=self.size + 2) {
            let at = self.rng.usize(0..self.size);
            if self.rng.u8(0..3) == 0
                && let Some(filter) = self.subscriptions[at].pop()
            {
                self.network.unsubscribe(at, &filter);
            } else {
                let filter = self.any_filter();
                self.subscriptions[at].push(filter.clone());
                self.network.subscribe(at, filter);
            }
            flushes.push((at, router(&mut self.network, at).flush()));
            self.run_a_little();
        }
        for (at, flush) in flushes {
            self.await_flush(at, flush);
        }
    }

    pub fn publish(&mut self) {
        let origin = self.rng.usize(0..self.size);
        for _ in 0..self.rng.usize(1..6) {
            let event = event(TYPES[self.rng.usize(0..3)], self.rng.u32(0..10));
            let seq = self.network.publish(origin, event.clone());
            for at in (0..self.size).filter(|&at| at != origin) {
                if self.subscriptions[at].iter().any(|f| f.accepts(&event)) {
                    self.expected[at].push((origin, seq));
                }
            }
        }
    }

    /// Changes that must make no difference to any delivery.
    pub fn stir(&mut self) {
        let (at, any) = (self.rng.usize(0..self.size), self.any_filter());
        let own = self.subscriptions[at].first().cloned();
        match (self.rng.u8(0..6), own) {
            (0, _) => self.network.advertise(at, any),
            (1, _) => (FILTERS.iter()).for_each(|f| self.network.unadvertise(at, f)),
            (2, _) => _ = self.network.router(at).map(Router::flush),
            (3, _) => self.network.pass(MILLI * self.rng.u32(0..6000)),
            (4, Some(own)) if own.covers(&any) => {
                self.network.subscribe(at, any.clone());
                self.run_a_little();
                self.network.unsubscribe(at, &any);
            }
            _ => self.network.subscribe(at, filter("Never")),
        }
    }

    pub fn break_something(&mut self) {
        let at = self.rng.usize(0..self.size);
        let (a, b) = self.links[self.rng.usize(0..self.links.len())];
        match self.rng.u8(0..6) {
            0 | 1 => self.network.cut(a, b),
            2 | 3 => self.network.mend(a, b),
            4 => self.network.kill(at),
            _ => self.network.restart(at),
        }
    }

    pub fn mend_everything(&mut self) {
        for at in 0..self.size {
            if self.network.hosts[at].router().is_none() {
                self.network.restart(at);
            }
        }
        for (a, b) in self.links.clone() {
            self.network.mend(a, b);
            self.run_a_little();
        }
        // A gateway that restarts within one instant has to outbid its records, a second apart.
        for _ in 0..3 {
            self.network.pass(Duration::from_secs(1));
            self.run(usize::MAX);
        }
    }

    pub fn check_deliveries(&self, at: usize) {
        let (host, seed) = (&self.network.hosts[at], self.seed);
        let mut got: Vec<_> = host.delivered.iter().map(|d| (d.origin, d.seq)).collect();
        let mut expected = self.expected[at].clone();
        // Stable, so that each origin's order is compared.
        got.sort_by_key(|&(origin, _)| origin);
        expected.sort_by_key(|&(origin, _)| origin);
        assert_eq!(got, expected, "seed {seed}, gateway {at}");
        let trouble = (host.gaps, &host.faults[..], &host.warnings[..]);
        assert_eq!(trouble, (0, &[][..], &[][..]), "seed {seed}, gateway {at}");
    }

    pub fn check_everything(&mut self) {
        for at in 0..self.size {
            self.check_deliveries(at);
            let gateways = router(&mut self.network, at).gateways();
            let caught_up = gateways.iter().filter(|g| g.caught_up).count();
            assert_eq!(caught_up, self.size - 1, "seed {}", self.seed);
        }
    }

    /// The links on the tree's paths from each event's origin to those who want it.
    pub fn needed_crossings(&mut self) -> BTreeSet<Crossing> {
        let mut needed = BTreeSet::new();
        for (at, expected) in self.expected.iter().enumerate() {
            for &(origin, seq) in expected {
                let mut to = at;
                while to != origin {
                    let seen = seen_from(&mut self.network, to, origin as u64).unwrap();
                    let from = seen.route.unwrap().via.0 as usize;
                    needed.insert(Crossing {
                        origin,
                        seq,
                        from,
                        to,
                    });
                    to = from;
                }
            }
        }
        needed
    }
}
