//! A changing set of intervals, searched for those around or within another.

use std::collections::{BTreeMap, BTreeSet};

use super::Id;

/// From one key to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub low: u64,
    pub high: u64,
}

impl Span {
    pub fn at(key: u64) -> Self {
        Self {
            low: key,
            high: key,
        }
    }

    /// How many of the last bits vary within it.
    fn level(self) -> u8 {
        (u64::BITS - (self.low ^ self.high).leading_zeros()) as u8
    }
}

/// An interval tree that needs no balancing. A span belongs to the smallest aligned block of keys
/// that holds it, so it crosses that block's middle. Those of a block that reach some key are
/// therefore neighbours in the order of their low ends, or of their high ends.
#[derive(Debug, Default)]
pub(super) struct Spans {
    /// Level, low, high.
    by_low: BTreeSet<(u8, u64, u64, Id)>,
    /// Level, high, low. Single keys are not here.
    by_high: BTreeSet<(u8, u64, u64, Id)>,
    /// How many there are at each level that has any.
    levels: BTreeMap<u8, usize>,
}

impl Spans {
    pub fn len(&self) -> usize {
        self.by_low.len()
    }

    pub fn insert(&mut self, span: Span, id: Id) {
        let level = span.level();
        if self.by_low.insert((level, span.low, span.high, id)) {
            *self.levels.entry(level).or_default() += 1;
            (self.by_high).extend((level > 0).then_some((level, span.high, span.low, id)));
        }
    }

    pub fn remove(&mut self, span: Span, id: Id) {
        let level = span.level();
        if self.by_low.remove(&(level, span.low, span.high, id)) {
            self.by_high.remove(&(level, span.high, span.low, id));
            if let Some(more @ 2..) = self.levels.remove(&level) {
                self.levels.insert(level, more - 1);
            }
        }
    }

    /// Those that hold all of `span`.
    pub fn around(&self, span: Span) -> impl Iterator<Item = Id> {
        let levels = self.levels.range(span.level()..);
        levels.flat_map(move |(&level, _)| {
            let varying = u64::MAX
                .checked_shr(u64::BITS - u32::from(level))
                .unwrap_or(0);
            let is_in_lower_half = span.low & varying <= varying / 2;
            let (order, from, to) = match is_in_lower_half {
                true => (&self.by_low, span.low & !varying, span.low),
                false => (&self.by_high, span.high, span.high | varying),
            };
            let reaching = order.range((level, from, 0, 0)..=(level, to, u64::MAX, Id::MAX));
            let holding = reaching.filter(move |it| !is_in_lower_half || it.2 >= span.high);
            holding.map(|it| it.3)
        })
    }

    /// Those that lie wholly in `span`.
    pub fn within(&self, span: Span) -> impl Iterator<Item = Id> {
        let levels = self.levels.range(..=span.level());
        levels.flat_map(move |(&level, _)| {
            let starts = (level, span.low, 0, 0)..=(level, span.high, u64::MAX, Id::MAX);
            let inside = (self.by_low.range(starts)).filter(move |it| it.2 <= span.high);
            inside.map(|it| it.3)
        })
    }
}
