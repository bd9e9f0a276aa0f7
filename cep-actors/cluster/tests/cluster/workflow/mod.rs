//! Workflows, in one process and over peers.

mod file;
mod in_process;
mod peers;

use std::collections::BTreeMap;
use std::error::Error;

use cedro::{Datum, Instant, Occurrence, Options, Worker, WorkerContext};
use cedro_cluster::workflow::{Run, Workflow, WorkflowError};

/// Two branches of unequal depth that meet again, and a worker that reads the input beside them.
const FILE: &str = r#"
input = "readings"
takeover = "1 s"

[[worker]]
name = "judge"
queries = "judge.cedr"
reads = ["totals", "cold", "readings"]
writes = "alarms"
peer = "centre"

[[worker]]
name = "sort"
queries = "sort.cedr"
reads = ["readings"]
writes = { hot = ["Hot"], cold = ["cold"] }
peer = "edge"

[[worker]]
name = "sum"
queries = "sum.cedr"
reads = ["hot"]
writes = "totals"
peer = "edge"

[[worker]]
name = "count"
queries = "count.cedr"
reads = ["alarms"]
writes = "counts"
"#;

const QUERIES: [(&str, &str); 4] = [
    (
        "sort.cedr",
        "EVENT Hot WHEN Reading(celsius > 60) AS r OUTPUT r.room, r.celsius
         EVENT Cold WHEN Reading(celsius < 30) AS r OUTPUT r.room
         EVENT Inside WHEN Reading",
    ),
    (
        "sum.cedr",
        "EVENT Total WHEN WORKER(total, Hot) AS t OUTPUT t.room, t.sum
         EVENT Tick WHEN EVERY(7 s)",
    ),
    (
        "judge.cedr",
        "EVENT Unanswered WHEN UNLESS(Total AS t, Cold, 3 s) PARTITION BY room OUTPUT t.sum
         EVENT Pressed WHEN SEQUENCE(Cold AS c, Button, Total AS t, 5 s) OUTPUT c.room, t.sum
         EVENT Ticked WHEN SEQUENCE(Tick, Cold AS c) OUTPUT c.room",
    ),
    (
        "count.cedr",
        "EVENT Count WHEN TUMBLING(Unanswered AS u, 10 s) OUTPUT count(u) AS n",
    ),
];

/// Sums all heat so far, so that any element that is lost or repeated shows in all later ones.
#[derive(Default)]
struct Total(f64);

impl Worker for Total {
    fn occur(&mut self, hot: &Occurrence<'_>, context: &mut WorkerContext<'_>) {
        self.0 += hot.get("celsius").as_f64().unwrap();
        context.emit(&[("room", hot.get("room")), ("sum", Datum::Float(self.0))]);
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(self.0.to_le_bytes().into())
    }

    fn restore(&mut self, saved: &[u8]) -> Result<(), Box<dyn Error>> {
        self.0 = f64::from_le_bytes(saved.try_into()?);
        Ok(())
    }
}

fn options() -> Options {
    Options::default().worker("total", &["room", "celsius"], Total::default)
}

fn parse(file: &str) -> Result<Workflow, WorkflowError> {
    let queries = |name: &str| {
        let found = QUERIES.iter().find(|file| file.0 == name);
        Ok(found.ok_or(std::io::ErrorKind::NotFound)?.1.into())
    };
    Workflow::parse(file, queries, &options())
}

/// Events in order of time, of which many share theirs.
fn events(count: usize) -> Vec<String> {
    let (mut random, mut time) = (fastrand::Rng::with_seed(7), 3);
    let event = |_| {
        time += random.u32(..5) / 3;
        let (room, celsius) = (random.u8(..3), f64::from(random.u16(..1000)) / 10.0);
        match random.u8(..5) {
            0 => format!(r#"{{"type":"Button","time":{time}}}"#),
            _ => format!(r#"{{"type":"Reading","time":{time},"room":{room},"celsius":{celsius}}}"#),
        }
    };
    (0..count).map(event).collect()
}

/// After the last of the events in any test.
const END: Instant = Instant::from_micros(400_000_000);

type Streams = BTreeMap<String, Vec<String>>;

fn text(json: &[u8]) -> String {
    String::from_utf8(json.into()).unwrap()
}

/// Every stream after a run in one process, and why events were left out.
fn run_alone(workflow: &Workflow, events: &[String]) -> (Streams, Vec<String>) {
    let (mut run, mut streams) = (Run::new(workflow), Streams::new());
    let sink = &mut |stream: &str, json: &[u8]| {
        streams.entry(stream.into()).or_default().push(text(json));
    };
    let rejected = events
        .iter()
        .filter_map(|e| run.push(e.as_bytes(), sink).err());
    let rejected = rejected.map(|why| why.to_string()).collect();
    run.advance(END, sink);
    (streams, rejected)
}
