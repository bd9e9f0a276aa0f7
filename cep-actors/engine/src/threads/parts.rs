//! The division of [`Shards`](crate::Shards), for parts that run in separate processes.
//!
//! For Cedro's own crates; it may change in any version.

use std::cmp::Ordering;

pub use cedro_clauses::{HORIZON, Position};
use cedro_clauses::{Key, Value};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Route, hash_whole};
use super::shard;
use crate::matches::order_of_keys;
use crate::snapshot::CHECKSUM;
pub use crate::snapshot::{seal, unseal};
use crate::{Datum, Graph, Match, Program, Replay, RestoreError};

/// Which part runs what. A key's part is the same on every machine and in every version.
pub struct Division {
    program: Program,
    layout: Layout,
}

impl Division {
    /// Divides a program into `parts`, which is at least one.
    pub fn new(program: &Program, parts: usize) -> Self {
        let mut layout = Layout::new(program, parts.max(1));
        layout.hash = lasting_hash;
        let program = program.clone();
        Self { program, layout }
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// How many parts there are.
    pub fn parts(&self) -> usize {
        self.layout.threads
    }

    /// Whether a query, by its index, is divided by key. If not, one part runs all of it.
    pub fn divides(&self, query: usize) -> bool {
        self.layout.divides(&self.program, query)
    }

    /// Differs between divisions that cannot take each other's events or states.
    pub fn fingerprint(&self) -> u32 {
        let code = |route| match route {
            Route::Key(slot) => (true, usize::from(slot)),
            Route::Thread(part) => (false, part),
        };
        let objects = self.program.compiled().objects.iter();
        let places = (objects.zip(&self.layout.places)).map(|(o, at)| (o.identity, code(at.route)));
        let inputs = self.program.inputs().iter().zip(&self.layout.lanes);
        let inputs = inputs.map(|(input, lanes)| {
            let fields: Vec<_> = input.fields().iter().map(|field| field.name()).collect();
            let routes: Vec<_> = lanes.clone().map(|l| code(self.layout.routes[l])).collect();
            (input.name(), fields, routes)
        });
        let (places, inputs): (Vec<_>, Vec<_>) = (places.collect(), inputs.collect());
        CHECKSUM.checksum(&seal(b"CEDRODIV", 1, &(self.parts(), places, inputs)))
    }

    /// How many lanes there are. An input has one for each way in which its readers are divided.
    pub fn lanes(&self) -> usize {
        self.layout.routes.len()
    }

    /// Each part that takes an event of this input, with the lane by which it does.
    #[inline]
    pub fn routes<'v>(
        &self,
        input: usize,
        values: impl Iterator<Item = Datum<'v>> + Clone,
    ) -> impl ExactSizeIterator<Item = (usize, usize)> {
        let lanes = self.layout.lanes.get(input).cloned().unwrap_or_default();
        lanes.map(move |lane| (self.layout.owner(lane, &values), lane))
    }

    /// A part with nothing pending. It takes its events by [`post`].
    pub fn start(&self, part: usize) -> Replay {
        let graph = Graph::with_plan(&self.program, self.layout.plan_of(part));
        Replay { graph }
    }

    /// A part that continues from what the same part of an equal division saved.
    pub fn restore(&self, part: usize, saved: &[u8]) -> Result<Replay, RestoreError> {
        let graph = Graph::restore_with_plan(&self.program, self.layout.plan_of(part), saved)?;
        Ok(Replay { graph })
    }
}

/// Gives a part an event by one of the division's lanes. Its clock must be at the event's time.
pub fn post(part: &mut Replay, lane: usize, at: Position, values: &[Datum<'_>]) {
    shard::post(part, lane, at, values.iter().copied());
}

/// How many matches of a part wait to be taken.
pub fn waiting(part: &Replay) -> usize {
    part.graph.kernel.matches.waiting()
}

/// A match's place among those of all parts. Only matches of one part can tie.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rank {
    found: cedro_clauses::Match,
    key: Vec<Value<String>>,
}

impl Rank {
    /// The rank of a match of `program`.
    pub fn of(program: &Program, found: &Match<'_>) -> Self {
        let keys = program.queries()[found.query()].partition().len();
        let key = found.values().take(keys);
        Self {
            found: found.found,
            key: key.map(|key| key.map_text(|&text| text.into())).collect(),
        }
    }

    /// Where the match was detected, which decides first.
    pub fn end(&self) -> Position {
        self.found.end
    }

    /// At least the bytes that its key takes when encoded.
    pub fn key_bytes(&self) -> usize {
        let size = |key: &Value<String>| match key {
            Value::Text(text) => 10 + text.len(),
            _ => 10,
        };
        self.key.iter().map(size).sum()
    }

    /// The order in which one thread reports the two.
    pub fn order(&self, other: &Self) -> Ordering {
        let (own, others) = (self.key.iter(), other.key.iter());
        (self.found.cmp(&other.found))
            .then_with(|| order_of_keys(own.map(Value::as_datum), others.map(Value::as_datum)))
    }
}

/// Stored states depend on it, so it must never change.
fn lasting_hash(key: Datum<'_>) -> u64 {
    let whole = Key::of(key).whole().unwrap_or_else(|| match key {
        Datum::Bool(truth) => truth.into(),
        Datum::Time(micros) | Datum::Duration(micros) => micros,
        _ => match (key.as_f64().filter(|number| number.is_finite()), key) {
            (Some(number), _) => number.to_bits() as i64,
            (None, Datum::Text(text)) => CHECKSUM.checksum(text.as_bytes()).into(),
            (None, _) => 0,
        },
    });
    hash_whole(whole)
}
