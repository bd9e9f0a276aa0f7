//! Matching an event against 100,000 subscriptions, by the index and by a scan, and keeping as many
//! in covering order. `cargo bench -p cedro-routing --bench matching`

use std::time::Instant;

use cedro_routing::{Event, Filter, Index, Poset};
use fastrand::Rng;

const FILTERS: usize = 100_000;
const EVENTS: usize = 2000;
const SCANNED: usize = 20;

/// Makes the condition of the n-th filter.
type Form = fn(usize) -> String;

const FORMS: [(&str, Form); 6] = [
    ("equality", |n| format!("unit = 'C' AND device = {n}")),
    ("equality and threshold", |n| {
        format!("room = {} AND value > {}", n % 5000, n / 5000 * 5000)
    }),
    ("range", |n| format!("value BETWEEN {n} AND {}", n + 10)),
    ("prefix", |n| format!("starts_with(path, 'site/{n}/')")),
    ("suffix", |n| format!("path LIKE '%/lamp/{n}'")),
    ("substring", |n| format!("contains(path, 'e/{n}/l')")),
];

fn filter(condition: String) -> Filter {
    format!("Reading({condition})").parse().expect("a filter")
}

fn event(rng: &mut Rng) -> Event {
    let [device, value, site, lamp] = [(); 4].map(|()| rng.usize(..FILTERS));
    let json = format!(
        r#"{{"unit":"C","device":{device},"room":{},"value":{value}.5,"path":"site/{site}/lamp/{lamp}"}}"#,
        device % 5000
    );
    Event::new("Reading", cedro::Instant::ZERO, json)
}

/// What `work` gives, and the microseconds that it took for each of `count`.
fn timed<T>(count: usize, work: impl FnOnce() -> T) -> (T, f64) {
    let began = Instant::now();
    (work(), began.elapsed().as_secs_f64() * 1e6 / count as f64)
}

fn matching(name: &str, filters: &[Filter], events: &[Event]) {
    let mut index = Index::default();
    for (key, filter) in filters.iter().enumerate() {
        index.insert(filter.clone(), key);
    }
    let (found, indexed): (Vec<_>, _) = timed(EVENTS, || {
        events.iter().map(|it| index.matching(it)).collect()
    });
    let (expected, scanned): (Vec<_>, _) = timed(SCANNED, || {
        events[..SCANNED].iter().map(|it| index.scan(it)).collect()
    });
    assert_eq!(found[..SCANNED], expected, "{name}");
    let matches = found.iter().map(Vec::len).sum::<usize>() as f64 / EVENTS as f64;
    let looked_at = events.iter().map(|it| index.looks_at(it)).sum::<usize>() as f64;
    println!(
        "| {name} | {matches:.1} | {:.1} | {indexed:.1} | {scanned:.0} | {:.0} |",
        looked_at / EVENTS as f64,
        scanned / indexed
    );
}

/// The roots, and the microseconds to insert and remove a filter.
fn ordering(filters: &[Filter]) -> (usize, f64) {
    let mut poset = Poset::default();
    timed(filters.len(), || {
        filters.iter().for_each(|it| drop(poset.insert(it.clone())));
        let roots = poset.roots().count();
        filters.iter().for_each(|it| drop(poset.remove(it)));
        assert!(poset.is_empty());
        roots
    })
}

fn main() {
    let rng = &mut Rng::with_seed(1);
    let events: Vec<_> = (0..EVENTS).map(|_| event(rng)).collect();
    let all = |form: &dyn Fn(usize) -> String| (0..FILTERS).map(form).map(filter).collect();
    let mut sets: Vec<(_, Vec<_>)> = FORMS.iter().map(|(name, it)| (*name, all(it))).collect();
    let mixed = (0..FILTERS).map(|n| sets[rng.usize(..FORMS.len())].1[n].clone());
    sets.push(("all of these", mixed.collect()));

    println!("| {FILTERS} filters | accept an event | looked at | index, µs | scan, µs | ratio |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, filters) in &sets {
        matching(name, filters, &events);
    }

    sets.push(("rising thresholds", all(&|n| format!("value > {n}"))));
    sets.push(("falling thresholds", all(&|n| format!("value > -{n}"))));
    println!("\n| covering order | roots | µs a filter, of a tenth | of all | ratio |");
    println!("|---|--:|--:|--:|--:|");
    for (name, filters) in &sets {
        let ((_, few), (roots, many)) = (ordering(&filters[..FILTERS / 10]), ordering(filters));
        println!(
            "| {name} | {roots} | {few:.1} | {many:.1} | {:.1} |",
            many / few
        );
    }
}
