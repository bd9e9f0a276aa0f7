//! Times Cedro and the hand-written code in turns, and takes their memory in processes of their own.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use stats_alloc::Region;

use crate::engine::Delivered;
use crate::figures::{Figures, Row};
use crate::stream::{self, Stream};
use crate::workloads::{BY_HAND, CEDRO, HALVES, TWO_THREADS, Workload};
use crate::{ALLOCATOR, Options, Result, process};

/// Every round goes through all workloads, so that a slow spell of the machine favours none.
pub fn measure(options: &Options, figures: &mut Figures) -> Result<()> {
    let mut runs = Vec::new();
    for &workload in &options.workloads {
        let engines = [BY_HAND, CEDRO, TWO_THREADS, HALVES];
        let engines = &engines[..if workload.is_main() { 4 } else { 2 }];
        let size = affordable(workload, options.size);
        runs.extend(
            engines
                .iter()
                .map(|&engine| (workload, size, engine, f64::MAX)),
        );
    }
    let mut answers = Vec::new();
    for round in 1..=options.rounds {
        eprintln!("round {round} of {}", options.rounds);
        answers.clear();
        let mut by_hand = Delivered::default();
        for (workload, size, engine, best) in &mut runs {
            let (events, nanos, delivered) = match *engine {
                HALVES => time_halves(*workload, *size),
                _ => time(*workload, engine, *size),
            };
            if *engine == BY_HAND {
                by_hand = delivered;
            } else if delivered != by_hand {
                let name = workload.name;
                return Err(format!("{name}: {engine} {delivered:?}, by hand {by_hand:?}").into());
            }
            *best = best.min(nanos);
            answers.push((events, delivered.matches));
        }
    }
    for ((workload, size, engine, nanos), (events, matches)) in runs.into_iter().zip(answers) {
        let mut row = Row {
            workload: workload.name,
            engine,
            events,
            matches,
            nanos,
            ..Row::default()
        };
        if workload.is_compared() && engine != HALVES {
            let mut command = process::metered()?;
            command.arg(std::env::current_exe()?);
            command.args(["--drive", engine, workload.name, &events.to_string()]);
            let driven = process::drive(command.arg(file(workload.stream())?))?;
            assert_eq!(driven.done, [matches as f64], "the file holds the stream");
            row.peak_bytes = Some(driven.peak_bytes);
            row.start_seconds = Some(driven.start_seconds);
        }
        if workload.is_compared() && engine == CEDRO {
            let count = allocations(workload, size, events);
            figures.allocations.push((workload.name, count));
        }
        figures.rows.push(row);
    }
    Ok(())
}

/// Cuts the stream of a stateless workload to about a second, where it would take longer.
fn affordable(workload: Workload, size: usize) -> usize {
    const TRIAL: usize = 10_000;
    if !workload.is_stateless() {
        return size;
    }
    let (_, nanos, _) = time(workload, CEDRO, TRIAL);
    size.min(((1e9 / nanos) as usize).next_multiple_of(TRIAL))
}

/// The number of events, the nanoseconds for each, and the matches.
fn time(workload: Workload, engine: &str, size: usize) -> (usize, f64, Delivered) {
    let (stream, mut engine) = (workload.stream(), workload.start(engine));
    let (mut events, mut spent, mut delivered) = (0, Duration::ZERO, None);
    // Threads would work on unseen while a batch is made or dropped. Only a stream of one batch
    // runs on threads, and the clock runs until they have finished it.
    let all = stream.events(size * workload.length);
    let length = match workload.length {
        1 => usize::MAX,
        _ => size,
    };
    for (batch, number) in stream.batches(all, length).zip(1..) {
        let began = Instant::now();
        engine.feed(black_box(&batch));
        if number == workload.length {
            delivered = Some(engine.finish());
        }
        spent += began.elapsed();
        events += batch.events.len();
    }
    let nanos = spent.as_secs_f64() * 1e9 / events as f64;
    (events, nanos, delivered.expect("there is a last batch"))
}

/// What the machine gives two threads at best: two replays side by side, each with the events of
/// half the keys. The events are split before the clock starts, and the matches are never merged.
fn time_halves(workload: Workload, size: usize) -> (usize, f64, Delivered) {
    let (stream, both_ready) = (workload.stream(), Barrier::new(2));
    let run = |half| {
        let batch = stream.batch(stream.events(size).filter(|event| event.key % 2 == half));
        let mut engine = workload.start(CEDRO);
        both_ready.wait();
        let began = Instant::now();
        engine.feed(black_box(&batch));
        let delivered = engine.finish();
        let ended = Instant::now();
        // Freeing the events would disturb the other half.
        both_ready.wait();
        (batch.events.len(), began, ended, delivered)
    };
    let (even, odd) = thread::scope(|scope| {
        let odd = scope.spawn(|| run(1));
        (run(0), odd.join().expect("the other half does not panic"))
    });
    let (events, spent) = (even.0 + odd.0, even.2.max(odd.2) - even.1.min(odd.1));
    let nanos = spent.as_secs_f64() * 1e9 / events as f64;
    (events, nanos, even.3.plus(odd.3))
}

/// During the second half of the stream.
fn allocations(workload: Workload, size: usize, events: usize) -> usize {
    let (stream, mut engine) = (workload.stream(), workload.start(CEDRO));
    let halves = stream.batches(stream.events(size), events.div_ceil(2));
    let counts = halves.map(|half| {
        let region = Region::new(ALLOCATOR);
        engine.feed(&half);
        region.change().allocations + region.change().reallocations
    });
    counts.last().unwrap_or(0)
}

/// Where a stream lies for the drivers.
pub fn file(stream: Stream) -> Result<PathBuf> {
    Ok(process::folder("bench")?.join(stream.name()))
}

/// The driver of Cedro and the hand-written code. It never holds much of the stream.
pub fn drive(engine: &str, workload: Workload, events: usize, file: &Path) -> Result<()> {
    let mut engine = workload.start(engine);
    println!("ready");
    let batches = workload
        .stream()
        .batches(stream::read(file)?.take(events), 1024);
    batches.for_each(|batch| engine.feed(&batch));
    println!("done {}", engine.finish().matches);
    Ok(())
}
