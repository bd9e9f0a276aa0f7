//! The events and queries, and what each step costs on them without a server.

use bytes::Bytes;
use cedro::{Instant, Program};
use cedro_cluster::steps::{Arrival, Dealer, Merger, Partition, Plan, Timing};

use crate::cpu::Meter;

/// As `cedro send` fills its messages.
const PACKED_BYTES: usize = 128 << 10;
/// As a busy dealer ends its rounds.
pub const ROUND_BYTES: usize = 1 << 20;

pub const QUERIES: [(&str, &str); 2] = [
    (
        "sequence",
        "EVENT Q WHEN SEQUENCE(A, B, C, 60 s) PARTITION BY key",
    ),
    (
        "alarm",
        "EVENT Q WHEN UNLESS(A(value = 99), B, 10 s) PARTITION BY key",
    ),
];

/// The messages of an input stream.
pub struct Input {
    pub name: &'static str,
    pub events: usize,
    pub messages: Vec<Bytes>,
}

impl Input {
    /// One event a millisecond, of four types over 10,000 keys.
    fn lines(events: usize) -> impl Iterator<Item = String> {
        let mut rng = fastrand::Rng::with_seed(42);
        (1_000_000..1_000_000 + events).map(move |millis| {
            let (kind, key, value) = (rng.char('A'..='D'), rng.u16(..10_000), rng.u8(..100));
            let time = millis as f64 / 1000.0;
            format!(r#"{{"type":"{kind}","time":{time},"key":{key},"value":{value}}}"#)
        })
    }

    pub fn single(events: usize) -> Self {
        Self {
            name: "one event",
            events,
            messages: Self::lines(events).map(Bytes::from).collect(),
        }
    }

    pub fn packed(events: usize) -> Self {
        let (mut messages, mut open) = (Vec::new(), String::new());
        for line in Self::lines(events) {
            if open.len() + line.len() >= PACKED_BYTES {
                messages.push(std::mem::take(&mut open).into());
            }
            open.extend([&line, "\n"]);
        }
        messages.push(open.into());
        Self {
            name: "128 KiB",
            events,
            messages,
        }
    }

    pub fn bytes_per_event(&self) -> f64 {
        self.messages.iter().map(Bytes::len).sum::<usize>() as f64 / self.events as f64
    }
}

/// CPU nanoseconds and bytes are for each event.
pub struct Steps {
    pub deal: f64,
    pub partition: f64,
    pub merge: f64,
    pub batch_bytes: f64,
    pub report_bytes: f64,
    pub matches_per_event: f64,
    pub matches: Vec<Bytes>,
}

pub fn steps(source: &str, partitions: usize, input: &Input) -> Steps {
    let plan = Plan::new(&Program::compile(source).unwrap(), partitions);
    let per_event = |count: usize| count as f64 / input.events as f64;

    let meter = Meter::start();
    let (mut dealer, mut batches, mut open) = (Dealer::new(&plan, &Timing::default()), vec![], 0);
    for (payload, sequence) in input.messages.iter().zip(1..) {
        let rejections = dealer.take(&Arrival {
            sequence,
            stamp: Instant::ZERO,
            times: None,
            clock: None,
            payload,
        });
        assert_eq!(rejections, []);
        open += payload.len();
        if open >= ROUND_BYTES || sequence == input.messages.len() as u64 {
            dealer.flush();
            batches.extend(std::iter::from_fn(|| dealer.next_batch()));
            open = 0;
        }
    }
    let deal = meter.stop(input.events).own;

    let mut all: Vec<_> = (0..partitions)
        .map(|it| Partition::new(&plan, it))
        .collect();
    let (meter, mut reports) = (Meter::start(), Vec::new());
    for (index, batch) in &batches {
        reports.extend(all[*index].take(batch).unwrap());
    }
    let partition = meter.stop(input.events).own;

    let (meter, mut merger, mut matches) = (Meter::start(), Merger::new(partitions), Vec::new());
    for report in &reports {
        merger.take(report).unwrap();
        matches.extend(std::iter::from_fn(|| merger.next_match()).map(|it| Bytes::from(it.1)));
    }
    Steps {
        merge: meter.stop(input.events).own,
        deal,
        partition,
        batch_bytes: per_event(batches.iter().map(|it| it.1.len()).sum()),
        report_bytes: per_event(reports.iter().map(Vec::len).sum()),
        matches_per_event: per_event(matches.len()),
        matches,
    }
}

impl Steps {
    /// The mean length of a match.
    pub fn match_bytes(&self) -> f64 {
        self.matches.iter().map(Bytes::len).sum::<usize>() as f64 / self.matches.len() as f64
    }
}
