//! The events that one thread gets in one round.

use cedro_clauses::{Datum, Position, Value};
use cedro_kernel::Instant;

/// A round ends early when one of its batches has this many bytes of values.
const FULL_BYTES: usize = 1 << 20;

/// It is written on one processor and read on another, so it is kept small.
#[derive(Default)]
pub(super) struct Batch {
    events: Vec<Entry>,
    /// A text is given by its place in `spans`.
    values: Vec<Value<usize>>,
    spans: Vec<(usize, usize)>,
    text: String,
}

struct Entry {
    time: Instant,
    arrival: u32,
    lane: u32,
    values_end: usize,
}

impl Batch {
    #[inline(always)]
    pub fn add<'v>(&mut self, lane: usize, at: Position, values: impl Iterator<Item = Datum<'v>>) {
        let (spans, all) = (&mut self.spans, &mut self.text);
        let values = values.map(|datum| datum.map_text(|text| add_text(spans, all, text)));
        self.values.extend(values);
        self.events.push(Entry {
            time: at.time,
            arrival: at.arrival,
            lane: lane as u32,
            values_end: self.values.len(),
        });
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        size_of_val(&self.values[..]) + self.text.len() >= FULL_BYTES
    }

    /// Each one's lane, position and values.
    #[inline]
    pub fn events(
        &self,
    ) -> impl Iterator<Item = (usize, Position, impl Iterator<Item = Datum<'_>>)> {
        let text = |&span: &usize| &self.text[self.spans[span].0..self.spans[span].1];
        let mut start = 0;
        self.events.iter().map(move |entry| {
            let values = self.values[start..entry.values_end].iter();
            start = entry.values_end;
            let (time, arrival) = (entry.time, entry.arrival);
            let values = values.map(move |value| value.map_text(text));
            (entry.lane as usize, Position { time, arrival }, values)
        })
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.values.clear();
        self.spans.clear();
        self.text.clear();
    }
}

#[inline]
fn add_text(spans: &mut Vec<(usize, usize)>, all: &mut String, text: &str) -> usize {
    spans.push((all.len(), all.len() + text.len()));
    all.push_str(text);
    spans.len() - 1
}
