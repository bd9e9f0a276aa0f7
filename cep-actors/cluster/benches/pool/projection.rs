//! Works out from the measured costs what 100 machines would carry.

use crate::served::Traffic;
use crate::workload::{Input, ROUND_BYTES, Steps};

const MACHINES: usize = 100;
const SERVERS: usize = 3;
/// One for each machine that is not a server, the dealer or the merger.
pub const PARTITIONS: usize = MACHINES - SERVERS - 2;
const CORES: f64 = 8.0;
/// 10 Gbit/s.
const BYTES_PER_NS: f64 = 1.25;

/// One query on one form of input.
pub struct Case<'a> {
    pub name: String,
    pub input: &'a Input,
    pub steps: &'a Steps,
    pub events: Traffic,
    pub matches: Traffic,
    pub between: Traffic,
}

/// Each is a name, and the nanoseconds for which each event keeps it busy.
type Limits = [(&'static str, f64); 7];

impl Case<'_> {
    /// The limits of one pool, and the nanoseconds of an event if all cores share its work.
    fn limits(&self) -> (Limits, f64) {
        let Self {
            steps,
            events,
            matches,
            between,
            ..
        } = self;
        let (bytes, share) = (self.input.bytes_per_event(), steps.matches_per_event);
        let rounds = bytes / ROUND_BYTES as f64;
        // A round has a batch for each partition, and a report from each.
        let batches = rounds * PARTITIONS as f64;

        let dealer = events.read.own + steps.deal + batches * between.write.own;
        let partitions = steps.partition + batches * (between.read.own + between.write.own);
        let merger = steps.merge + batches * between.read.own + share * matches.write.own;
        let all = |traffic: &Traffic| traffic.write.servers + traffic.read.servers;
        let servers = all(events) + 2.0 * batches * all(between) + share * all(matches);
        let leader = |traffic: &Traffic| traffic.write.busiest + traffic.read.busiest;
        let passed = bytes + steps.batch_bytes + steps.report_bytes + share * steps.match_bytes();
        let limits = [
            ("the input stream's leader", leader(events)),
            ("the dealer", dealer + rounds * between.write.wall),
            ("the partitions", partitions / PARTITIONS as f64),
            ("the merger", merger),
            ("the output stream's leader", share * leader(matches)),
            ("the servers' cores", servers / (SERVERS as f64 * CORES)),
            // At worst one server leads every stream, and sends to two replicas and a reader.
            ("a server's network", 3.0 * passed / BYTES_PER_NS),
        ];
        let total = dealer + partitions + merger + servers;
        (limits, total / (MACHINES as f64 * CORES))
    }
}

/// Millions a second, to two digits.
pub fn rate(nanos: f64) -> String {
    let millions = 1000.0 / nanos;
    let places = 1 - millions.log10().floor() as i32;
    let rounded = (millions * 10_f64.powi(places)).round() / 10_f64.powi(places);
    format!("{rounded:.*}", places.max(0) as usize)
}

pub fn print(cases: &[Case<'_>]) {
    let row = |name: &str, cell: &dyn Fn(&Case<'_>) -> String| {
        let cells: Vec<_> = cases.iter().map(cell).collect();
        println!("| {name} | {} |", cells.join(" | "));
    };
    let tightest = |case: &Case<'_>| {
        let limits = case.limits().0.into_iter();
        limits.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
    };
    row("projected, million events a second", &|case| {
        case.name.clone()
    });
    println!("|---|{}", "--:|".repeat(cases.len()));
    for (index, (name, _)) in cases[0].limits().0.iter().enumerate() {
        row(name, &|case| rate(case.limits().0[index].1));
    }
    row("**one pool**", &|case| {
        format!("**{}**", rate(tightest(case).1))
    });
    row("limited first by", &|case| tightest(case).0.into());
    row("many pools, on all cores", &|case| rate(case.limits().1));
}
