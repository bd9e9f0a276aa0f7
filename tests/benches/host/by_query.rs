//! The workloads as queries, through Cedro's public interface.

use std::convert::Infallible;

use cedro::{Datum, Instant, Match, Program, Replay, Shards};

use crate::engine::{Delivered, Engine};
use crate::stream::{Batch, TYPES};

/// Where the events of one type go.
#[derive(Clone, Copy)]
struct Input {
    index: usize,
    /// Whether it takes the value or channel before the key or box.
    swapped: bool,
}

impl Input {
    fn named(program: &Program, name: &str) -> Option<Self> {
        let index = program.input(name)?;
        let first = program.inputs()[index].fields()[0].name();
        let swapped = matches!(first, "value" | "to");
        Some(Self { index, swapped })
    }

    #[inline(always)]
    fn arrange(self, [key, value]: [Datum<'_>; 2]) -> [Datum<'_>; 2] {
        if self.swapped {
            [value, key]
        } else {
            [key, value]
        }
    }
}

/// Takes the matches.
struct Sink {
    /// For each query, which of its values goes into the digest.
    digested: Vec<usize>,
    delivered: Delivered,
}

impl Sink {
    #[inline(always)]
    fn take(&mut self, found: Match<'_>) {
        let Some(Datum::Int(value)) = found.values().nth(self.digested[found.query()]) else {
            panic!("keys and viewers are whole numbers")
        };
        let (start, end) = (found.start().as_micros(), found.time().as_micros());
        self.delivered.add(start, end, value);
    }
}

struct Driver<R> {
    runner: R,
    keyed: [Option<Input>; 4],
    zap: Option<Input>,
    sink: Sink,
}

pub fn start(queries: &str, threads: usize) -> Box<dyn Engine> {
    let program = Program::compile(queries).expect("the queries compile");
    match threads {
        1 => Box::new(Driver::new(&program, Replay::new(&program))),
        _ => {
            let shards = Shards::new(&program, threads).expect("the threads start");
            Box::new(Driver::new(&program, shards))
        }
    }
}

impl<R> Driver<R> {
    fn new(program: &Program, runner: R) -> Self {
        let digested = |query: &cedro::Query| {
            let mut fields = query.fields().iter();
            let place = fields.position(|field| field == "key" || field == "viewers");
            place.expect("a match has a key or viewers")
        };
        Self {
            runner,
            keyed: TYPES.map(|name| Input::named(program, name)),
            zap: Input::named(program, "Zap"),
            sink: Sink {
                digested: program.queries().iter().map(digested).collect(),
                delivered: Delivered::default(),
            },
        }
    }
}

impl Driver<Replay> {
    #[inline(always)]
    fn push(&mut self, input: Option<Input>, micros: i64, values: [Datum<'_>; 2]) {
        let time = Instant::from_micros(micros);
        if let Some(input) = input {
            let pushed = self.runner.push(input.index, time, &input.arrange(values));
            pushed.expect("events are in order");
        } else {
            self.runner.advance(time);
        }
        for found in self.runner.matches() {
            self.sink.take(found);
        }
    }
}

impl Engine for Driver<Replay> {
    fn feed(&mut self, batch: &Batch) {
        if self.zap.is_some() {
            for (event, [stb, to]) in batch.events.iter().zip(&batch.names) {
                self.push(self.zap, event.micros, [Datum::Text(stb), Datum::Text(to)]);
            }
            return;
        }
        for event in &batch.events {
            let values = [event.key, event.value].map(Datum::Int);
            self.push(self.keyed[usize::from(event.kind)], event.micros, values);
        }
    }

    fn finish(&mut self) -> Delivered {
        self.runner.drain();
        assert!(self.runner.losses().is_empty(), "nothing is left out");
        self.runner.matches().for_each(|it| self.sink.take(it));
        self.sink.delivered
    }
}

/// Only the keyed stream runs on threads.
impl Engine for Driver<Shards> {
    fn feed(&mut self, batch: &Batch) {
        // Looked up, since a branch on an event's type cannot be predicted.
        let ways = self.keyed.map(|input| {
            let first = usize::from(input.is_some_and(|input| input.swapped));
            (input.map(|it| it.index), first)
        });
        let sink = &mut self.sink;
        let events = batch.events.iter().map(move |event| {
            let (input, first) = ways[usize::from(event.kind)];
            let value = move |slot| Datum::Int([event.key, event.value][(slot ^ first) & 1]);
            let time = Instant::from_micros(event.micros);
            (input, time, (0..2).map(value))
        });
        let left_out = self.runner.share::<Infallible>(
            |share| {
                share.push_all(events.clone());
                Ok(())
            },
            |found| {
                sink.take(found);
                Ok(())
            },
        );
        assert_eq!(left_out, Ok(0), "events are in order");
    }

    fn finish(&mut self) -> Delivered {
        self.runner.drain();
        assert!(self.runner.losses().is_empty(), "nothing is left out");
        self.runner.matches().for_each(|it| self.sink.take(it));
        self.sink.delivered
    }
}
