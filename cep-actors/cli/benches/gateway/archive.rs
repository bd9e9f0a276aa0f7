//! What a lookup costs as the archive grows tenfold, and what archiving costs ingest and alarms.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::rate::{SEQUENCE, members};
use crate::server::{Client, Server};

/// An unoptimised build only shows that the benchmark runs.
const SCALE: usize = if cfg!(debug_assertions) { 1 } else { 10 };
const ROWS: usize = 10_000 * SCALE;
const LOOKUPS: usize = 30 * SCALE;
const ALARMS: usize = 100 * SCALE;
const ROUNDS: usize = 3;
const BATCH: usize = 1000;
const SETTINGS: [&str; 2] = ["", "[archive]\nenabled = false"];

fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share) as usize]
}

/// Waits until the database has all, and checks that nothing was left out.
fn drain(client: &mut Client) {
    loop {
        let health: Value = serde_json::from_str(&client.ask("GET /healthz", "")).unwrap();
        assert!(matches!(
            health["archive"]["missing"].as_u64(),
            None | Some(0)
        ));
        if matches!(health["archive"]["backlog"].as_u64(), None | Some(0)) {
            return;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

/// One event a second, of ten types, scattered over a square degree. Twenty are `Rare`.
fn filled(rows: usize) -> Server {
    let server = Server::start(SEQUENCE, "events");
    let (mut client, mut random) = (server.connect(), fastrand::Rng::with_seed(7));
    let mut line = |time: usize| {
        let kind = match time % (rows / 20) {
            1 => "Rare".into(),
            _ => format!("T{}", time % 10),
        };
        let (lat, lon) = (59.0 + random.f64(), 10.0 + random.f64());
        format!("{{\"type\":\"{kind}\",\"time\":{time},\"lat\":{lat:.5},\"lon\":{lon:.5}}}\n")
    };
    for first in (0..rows).step_by(ROWS) {
        for first in (first..first + ROWS).step_by(BATCH) {
            client.post(&(first..first + BATCH).map(&mut line).collect::<String>());
        }
        drain(&mut client);
    }
    server
}

fn lookups() {
    let sizes = [ROWS, 10 * ROWS];
    let servers = sizes.map(filled);
    // Each has a random time, with a page's worth of history after it.
    type Parameters = fn(usize) -> String;
    let cases: [(&str, usize, Parameters); 5] = [
        ("type and time", 100, |at| {
            format!("type=T3&from={at}&to={}", at + 999)
        }),
        ("a rare type", 20, |_| "type=Rare".into()),
        ("a circle, from a time", 50, |at| {
            format!("geo_circle=59.5,10.5,6000&from={at}&limit=50")
        }),
        ("a box, newest first", 50, |_| {
            "geo_box=59.2,10.2,59.3,10.3&order=newest&limit=50".into()
        }),
        ("an empty region", 0, |_| "geo_box=61,10,61.3,10.3".into()),
    ];
    println!(
        "| lookup | lines | median ms, {} rows | {} rows | ratio |",
        sizes[0], sizes[1]
    );
    let (mut clients, mut random) = (
        servers.each_ref().map(Server::connect),
        fastrand::Rng::with_seed(8),
    );
    for (name, lines, parameters) in cases {
        let mut times = [Vec::new(), Vec::new()];
        for which in (0..2).cycle().take(2 * LOOKUPS) {
            let at = random.usize(..sizes[which] - ROWS * 3 / 4);
            let began = Instant::now();
            let page = clients[which].ask(&format!("GET /archive?{}", parameters(at)), "");
            times[which].push(began.elapsed().as_secs_f64() * 1e3);
            assert_eq!(page.lines().count(), lines, "{name}");
        }
        let [small, large] = times.map(|mut times| quantile(&mut times, 0.5));
        println!(
            "| {name} | {lines} | {small:.2} | {large:.2} | {:.2} |",
            large / small
        );
    }
}

/// Events a second until the last is acknowledged, and until it is in the archive's database.
fn ingest(config: &str, batches: &[String], events: usize) -> [f64; 2] {
    let server = Server::configured(SEQUENCE, "events", config);
    let (mut client, began) = (server.connect(), Instant::now());
    batches.iter().for_each(|batch| client.post(batch));
    let acknowledged = began.elapsed();
    drain(&mut client);
    [acknowledged, began.elapsed()].map(|time| events as f64 / time.as_secs_f64())
}

fn rates() {
    let line = |(members, ms): (String, u32)| {
        format!("{{\"time\":{}.{:03},{members}}}\n", ms / 1000, ms % 1000)
    };
    println!("| batch | archive on, events/s | off | ratio | on, until all is indexed |");
    for (size, events) in [(1, ROWS / 20), (BATCH, 5 * ROWS)] {
        let lines: Vec<_> = members(10_000)
            .zip(1_000_000..)
            .map(line)
            .take(events)
            .collect();
        let batches: Vec<_> = lines.chunks(size).map(<[_]>::concat).collect();
        let rounds: Vec<_> = (0..ROUNDS)
            .map(|_| SETTINGS.map(|config| ingest(config, &batches, events)))
            .collect();
        let best = |setting: usize, end: usize| {
            rounds.iter().map(|it| it[setting][end]).fold(0.0, f64::max)
        };
        let (on, off, indexed) = (best(0, 0), best(1, 0), best(0, 1));
        println!(
            "| {size} | {on:.0} | {off:.0} | {:.2} | {indexed:.0} |",
            on / off
        );
    }
}

/// The milliseconds from sending each alarm to reading its match, beside a steady stream.
fn responses(config: &str) -> Vec<f64> {
    let queries = "EVENT Urgent WHEN Alarm DEADLINE 50 ms  EVENT Never WHEN A(value < 0)";
    let server = Server::configured(queries, "wall", config);
    let (mut client, mut matches) = (server.connect(), server.subscribe());
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let lines = members(10_000)
                .take(20 * SCALE)
                .map(|it| format!("{{{it}}}\n"));
            let (mut client, batch) = (server.connect(), lines.collect::<String>());
            let mut due = Instant::now();
            while !is_done.load(Relaxed) {
                client.post(&batch);
                due += Duration::from_millis(10);
                thread::sleep(due.saturating_duration_since(Instant::now()));
            }
        });
        let waits = (0..ALARMS).map(|_| {
            thread::sleep(Duration::from_millis(7));
            let began = Instant::now();
            client.post("{\"type\":\"Alarm\"}");
            assert!(matches.next().unwrap().contains("Urgent"));
            began.elapsed().as_secs_f64() * 1e3
        });
        let waits = waits.collect();
        is_done.store(true, Relaxed);
        waits
    })
}

pub fn measure() {
    lookups();
    println!();
    rates();
    println!(
        "\n| alarm beside {} events/s | archive on, ms | off | ratio |",
        2000 * SCALE
    );
    let mut waits = SETTINGS.map(responses);
    for (name, share) in [("median", 0.5), ("99th percentile", 0.99), ("worst", 1.0)] {
        let [on, off] = waits.each_mut().map(|waits| quantile(waits, share));
        println!("| {name} | {on:.2} | {off:.2} | {:.2} |", on / off);
    }
}
