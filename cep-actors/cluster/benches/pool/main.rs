//! A worker's throughput beside a bare JetStream consumer's, the cost of each step and of the
//! servers, and what follows for 100 machines. It prints the tables of docs/deployment.md.
//!
//! `cargo bench -p cedro-cluster --bench pool -- [EVENTS] [ROUNDS]`, on Linux.

mod cpu;
mod projection;
mod served;
mod workload;

use cpu::Cost;
use projection::{Case, PARTITIONS, rate};
use served::Traffic;
use workload::{Input, QUERIES, ROUND_BYTES, Steps};

/// With fewer, the rare query may have no match to wait for.
const FEWEST_EVENTS: usize = 50_000;

#[tokio::main]
async fn main() {
    let numbers = std::env::args().skip(1).filter(|arg| arg != "--bench");
    let mut numbers = numbers.map(|arg| arg.parse::<usize>().expect("usage: [EVENTS] [ROUNDS]"));
    let events = numbers.next().unwrap_or(1_000_000).max(FEWEST_EVENTS);
    let rounds = numbers.next().unwrap_or(3).max(1);
    let load = std::fs::read_to_string("/proc/loadavg").expect("this needs Linux");
    let load = load.split(' ').next().unwrap_or_default();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("Events: {events}. Rounds: {rounds}. Cores: {cores}. Load average before: {load}.\n");

    let inputs = [Input::single(events), Input::packed(events)];
    let steps = QUERIES.map(|(_, source)| {
        (inputs.each_ref()).map(|input| workload::steps(source, PARTITIONS, input))
    });
    print_races(&inputs, &steps, rounds).await;
    print_steps(&inputs, &steps);

    let round = ROUND_BYTES as f64 / inputs[0].bytes_per_event();
    let batch = (steps[0][0].batch_bytes * round) as usize / PARTITIONS;
    let (matches, between) = served::own_traffic(&steps[0][0].matches, batch).await;
    let arrivals = [
        served::input_traffic(&inputs[0]).await,
        served::input_traffic(&inputs[1]).await,
    ];
    print_traffic(&[
        ("an event in a message of its own", arrivals[0]),
        ("an event in a message of 128 KiB", arrivals[1]),
        ("a match", matches),
        (&format!("a batch or report of {batch} bytes"), between),
    ]);

    let mut cases = Vec::new();
    for ((query, _), steps) in QUERIES.iter().zip(&steps) {
        for ((input, steps), events) in inputs.iter().zip(steps).zip(arrivals) {
            let name = format!("{query}, {}", input.name);
            cases.push(Case {
                name,
                input,
                steps,
                events,
                matches,
                between,
            });
        }
    }
    projection::print(&cases);
}

/// Each row is the round with the median ratio.
async fn print_races(inputs: &[Input; 2], steps: &[[Steps; 2]], rounds: usize) {
    println!(
        "| query | a message has | bare consumer, million events/s | worker | ratio \
         | worker's CPU, ns an event | server's |\n|---|---|--:|--:|--:|--:|--:|"
    );
    let ratio = |(bare, worker): &(Cost, Cost)| bare.wall / worker.wall;
    for (index, input) in inputs.iter().enumerate() {
        for ((query, source), steps) in QUERIES.iter().zip(steps) {
            let mut races = Vec::new();
            for _ in 0..rounds {
                races.push(served::race(source, input, &steps[index].matches).await);
            }
            races.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
            let median @ (bare, worker) = races[(rounds - 1) / 2];
            let (name, rates) = (input.name, [bare.wall, worker.wall].map(rate).join(" | "));
            let (ratio, own, server) = (ratio(&median), worker.own, worker.servers);
            println!("| {query} | {name} | {rates} | {ratio:.2} | {own:.0} | {server:.0} |");
        }
    }
    println!();
}

fn print_steps(inputs: &[Input; 2], steps: &[[Steps; 2]]) {
    println!(
        "| for each event | deal, ns | partition, ns | merge, ns | bytes in | in batches \
         | in reports | matches |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    for ((query, _), [it, _]) in QUERIES.iter().zip(steps) {
        let (deal, partition, merge, share) =
            (it.deal, it.partition, it.merge, it.matches_per_event);
        let (bytes, batches, reports) =
            (inputs[0].bytes_per_event(), it.batch_bytes, it.report_bytes);
        println!(
            "| {query} | {deal:.0} | {partition:.0} | {merge:.0} | {bytes:.0} | {batches:.1} \
             | {reports:.1} | {share:.3} |"
        );
    }
    println!();
}

fn print_traffic(rows: &[(&str, Traffic)]) {
    println!(
        "| CPU, ns | writer | busiest server | all three | reader | servers, to deliver |\n\
         |---|--:|--:|--:|--:|--:|"
    );
    for (name, Traffic { write, read }) in rows {
        let cells = [
            write.own,
            write.busiest,
            write.servers,
            read.own,
            read.servers,
        ];
        println!(
            "| {name} | {} |",
            cells.map(|it| format!("{it:.0}")).join(" | ")
        );
    }
    println!();
}
