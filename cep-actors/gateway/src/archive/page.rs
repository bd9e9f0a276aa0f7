//! One page of a lookup, for a bounded amount of work.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time;

use jiff::tz::TimeZone;

use super::fields::survey;
use super::line::Lines;
use super::scan::Key;
use super::{Archive, Output, Region, Selection, Stored, Trouble};
use crate::condition::Condition;

/// A page ends after this many rows that do not belong on it,
const MOST_PASSED_OVER: usize = 20_000;
/// or once it has taken this long,
const LONGEST: time::Duration = time::Duration::from_secs(5);
/// or when its condition has been compiled for this many types.
const MOST_TYPES: usize = 200;

pub(crate) struct Filter {
    regions: Vec<Region>,
    condition: Option<String>,
    /// The condition for each type, which it may ask about.
    compiled: HashMap<String, Option<Condition>>,
    zone: TimeZone,
}

impl Filter {
    pub fn new(
        regions: Vec<Region>,
        condition: Option<String>,
        zone: &TimeZone,
    ) -> Result<Self, String> {
        if let Some(text) = &condition {
            Condition::parse(text, "", zone)?;
        }
        Ok(Self {
            regions,
            condition,
            compiled: HashMap::new(),
            zone: zone.clone(),
        })
    }

    fn accepts(&mut self, stored: &Stored<'_>) -> bool {
        let mut regions = self.regions.iter();
        regions.all(|region| region.holds(survey(stored.json, None)))
            && self.condition.as_ref().is_none_or(|text| {
                let compile = || Condition::parse(text, stored.event_type, &self.zone).ok();
                let entry = self.compiled.entry(stored.event_type.into());
                let condition = entry.or_insert_with(compile).as_ref();
                condition.is_some_and(|it| it.accepts(stored.time, stored.json))
            })
    }
}

impl Archive {
    /// Adds up to `limit` lines to `output`. If there may be more, gives the key after which the
    /// next page begins.
    pub fn page(
        &self,
        mut selection: Selection,
        mut filter: Filter,
        limit: usize,
        output: &mut Output,
    ) -> Result<Option<Key>, Trouble> {
        selection.cells = filter.regions.iter().find_map(|it| it.cells.clone());
        let (lines, began) = (Lines::new(&filter.zone), time::Instant::now());
        let (mut line, mut passed_over) = (Vec::new(), 0);
        let (mut last, mut next) = (None, None);
        self.scan(&selection, |key, stored| {
            let is_spent = passed_over >= MOST_PASSED_OVER
                || filter.compiled.len() >= MOST_TYPES
                || (last.is_some() && began.elapsed() > LONGEST);
            let taken = stored.filter(|stored| filter.accepts(stored));
            if is_spent || (taken.is_some() && (output.rows() >= limit || output.is_full())) {
                next = last;
                return ControlFlow::Break(());
            }
            if let Some(stored) = taken {
                line.clear();
                lines.write(&stored, &mut line);
                output.add(&line);
            } else {
                passed_over += 1;
            }
            last = Some(key);
            ControlFlow::Continue(())
        })?;
        Ok(next)
    }
}
