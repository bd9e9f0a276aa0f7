//! What routing costs in each layout: prints the tables of docs/routing-costs.md and draws its plots.
//! `cargo bench -p cedro-routing --bench costs [-- SEED]`. With a seed it only prints.

mod plot;
mod simulation;
mod workload;

use cedro_routing::Forwarding::{self, Advertisements, Subscriptions};

use plot::{Panel, Style};
use simulation::{Costs, Layout, simulate};
use workload::{Interest, Workload};

/// Sites, and over how many seeds their costs are averaged.
const SIZES: [(usize, u64); 5] = [(10, 30), (30, 10), (100, 3), (300, 1), (1000, 1)];

const INTERESTS: [(Interest, &str); 3] = [
    (Interest::Feeds, "feeds"),
    (Interest::Alarms, "alarms"),
    (Interest::Nearby, "nearby"),
];

const SETUPS: [(Layout, Forwarding, &str); 6] = [
    (Layout::Central, Subscriptions, "central"),
    (Layout::Central, Advertisements, "central, advertised"),
    (Layout::Hierarchy, Subscriptions, "hierarchy"),
    (Layout::Hierarchy, Advertisements, "hierarchy, advertised"),
    (Layout::Peers, Subscriptions, "peers"),
    (Layout::Peers, Advertisements, "peers, advertised"),
];

/// One setup under one size of workload, with a run for each seed.
struct Sample {
    sites: f64,
    subscribers: f64,
    readings: f64,
    runs: Vec<Costs>,
}

impl Sample {
    fn take(workloads: &[Workload], layout: Layout, forwarding: Forwarding) -> Self {
        Self {
            sites: workloads[0].sites as f64,
            subscribers: workloads[0].subscribers.len() as f64,
            readings: workloads[0].readings.len() as f64,
            runs: (workloads.iter().map(|it| simulate(it, layout, forwarding))).collect(),
        }
    }

    fn mean(&self, part: fn(&Costs) -> f64) -> f64 {
        self.runs.iter().map(part).sum::<f64>() / self.runs.len() as f64
    }

    fn total(&self) -> f64 {
        self.mean(|it| it.advertising + it.subscribing + it.notifying)
    }

    fn per_subscription(&self) -> f64 {
        self.mean(|it| it.subscribing) / self.subscribers
    }

    fn per_notification(&self) -> f64 {
        self.mean(|it| it.notifying) / self.readings
    }
}

/// By interest, setup and size.
type Samples = [[[Sample; SIZES.len()]; SETUPS.len()]; INTERESTS.len()];

fn draw(
    samples: &Samples,
    [file, title, across]: [&str; 3],
    line: impl Fn(&[Sample]) -> Vec<(f64, f64)>,
) {
    let style = |(layout, forwarding, name)| Style {
        name,
        is_dashed: forwarding == Advertisements,
        colour: match layout {
            Layout::Central => "#57606a",
            Layout::Hierarchy => "#d4710a",
            Layout::Peers => "#0b62c4",
        },
    };
    let panels = INTERESTS.iter().zip(samples).map(|(&(_, title), setups)| {
        let lines = setups.iter().map(|sizes| line(sizes));
        let lines = SETUPS.map(style).into_iter().zip(lines).collect();
        Panel { title, lines }
    });
    let path = format!(
        "{}/../../docs/images/{file}.svg",
        env!("CARGO_MANIFEST_DIR")
    );
    let svg = plot::svg(title, across, &panels.collect::<Vec<_>>());
    std::fs::write(&path, svg).unwrap_or_else(|error| panic!("{path}: {error}"));
}

fn print(samples: &Samples) {
    println!(
        "| interest | layout | advertising | a subscription | a notification | total | at the root | flush | progress |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    for ((_, interest), setups) in INTERESTS.iter().zip(samples) {
        for ((.., setup), [.., largest]) in SETUPS.iter().zip(setups) {
            println!(
                "| {interest} | {setup} | {:.0} | {:.2} | {:.2} | {:.0} | {:.1}% | {:.0} | {:.0} |",
                largest.mean(|it| it.advertising),
                largest.per_subscription(),
                largest.per_notification(),
                largest.total(),
                100.0 * largest.mean(|it| it.at_root) / largest.readings,
                largest.mean(|it| it.flush),
                largest.mean(|it| it.progress),
            );
        }
    }
}

fn main() {
    let seed: Option<u64> = std::env::args().find_map(|it| it.parse().ok());
    let samples = INTERESTS.map(|(interest, _)| {
        let workloads = SIZES.map(|(sites, runs)| {
            let seeds = (0..runs).map(|run| seed.unwrap_or(0).wrapping_mul(100).wrapping_add(run));
            Vec::from_iter(seeds.map(|seed| Workload::new(sites, interest, seed)))
        });
        SETUPS.map(|(layout, forwarding, name)| {
            eprintln!("{interest:?}: {name}");
            (workloads.each_ref()).map(|it| Sample::take(it, layout, forwarding))
        })
    });
    print(&samples);
    if seed.is_some() {
        return;
    }
    let by_size = |file, title, cost: fn(&Sample) -> f64| {
        draw(&samples, [file, title, "gateways"], |sizes| {
            sizes.iter().map(|it| (it.sites, cost(it))).collect()
        });
    };
    by_size("routing-total", "Total cost, in hops", Sample::total);
    by_size(
        "routing-subscription",
        "Cost per subscription, in hops",
        Sample::per_subscription,
    );
    by_size(
        "routing-notification",
        "Cost per notification, in hops",
        Sample::per_notification,
    );
}
