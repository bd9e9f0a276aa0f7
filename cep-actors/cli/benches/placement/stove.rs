//! One query over a home's motion sensors: on the node, and on the gateway.

use std::path::{Path, PathBuf};

use cedro::analysis::Board;
use cedro::{Duration, Graph, Instant, Options, Program, Replay, Value};
use cedro_gateway::placement::node_program;
use cedro_io::link::{NodeEvent, Package};
use cedro_node::loaded::{Large, Size};

use super::wire::{self, BOARD, Reading};

const SOURCE: &str = "
INPUT Motion(sensor text, state text) AT MOST 6 PER 2200 ms

EVENT Unattended
WHEN UNLESS(Motion(sensor = 'KitchenAStove' AND state = 'ON'),
            Motion(sensor LIKE 'Kitchen%' AND state = 'ON'), 10 min)";

/// The start and the end of each match.
type Matches = Vec<(Instant, Instant)>;

/// One way of running the query.
pub struct Outcome {
    /// As the gateway gives them.
    pub matches: Matches,
    /// How many events crossed the link.
    pub events: usize,
    /// Bytes from the node, and to it.
    pub up: u64,
    pub down: u64,
}

pub fn firmware() -> PathBuf {
    BOARD.build("cedro-checks", "in-step")
}

/// The matches without any node or link.
pub fn central(readings: &[Reading]) -> Matches {
    let program = Program::compile(SOURCE).unwrap();
    let mut replay = Replay::new(&program);
    for reading in readings {
        let values = reading.values(&program.inputs()[0]);
        replay.push(0, reading.time, &values).unwrap();
    }
    replay.matches().map(|it| (it.start(), it.time())).collect()
}

/// Plays the readings on a node that runs what a gateway would give it, with or without parts.
pub fn run(image: &Path, readings: &[Reading], places: bool, poll: Duration) -> Outcome {
    let board = Board::named(BOARD.machine).unwrap();
    let (program, parts) = node_program(SOURCE, &["Motion".into()], board, !places).unwrap();
    let package = Package::new(&program, &Large::LIMITS, readings[0].time).unwrap();
    let traffic = wire::play(image, (&program, &package), readings, poll);
    let remainder = Program::compile_with(SOURCE, &Options::default().parts(parts)).unwrap();
    Outcome {
        matches: finish(
            &remainder,
            &traffic.events,
            readings[readings.len() - 1].time,
        ),
        events: traffic.events.len(),
        up: traffic.up,
        down: traffic.down,
    }
}

/// Runs what stays on the gateway, over what the node sent.
fn finish(remainder: &Program, events: &[NodeEvent], last: Instant) -> Matches {
    let mut graph = Graph::new(remainder);
    let run_until = |graph: &mut Graph, time| {
        graph.advance(time);
        while graph.run_one() {}
    };
    for event in events {
        let name = event.event_type.trim_start_matches('~');
        let input = remainder.input(name).expect("the node sends what is read");
        let values = remainder.inputs()[input].fields().iter().map(|field| {
            let found = event.fields.iter().find(|it| it.0 == field.name());
            found.map_or(Value::Missing, |it| it.1.as_datum())
        });
        let values: Vec<_> = values.collect();
        run_until(&mut graph, event.time);
        (graph.post_occurrence(input, event.start, event.time, &values)).unwrap();
    }
    run_until(&mut graph, last + remainder.queries()[0].latency());
    let matches = graph.matches().map(|it| (it.start(), it.time()));
    matches.filter(|&(_, end)| end <= last).collect()
}
