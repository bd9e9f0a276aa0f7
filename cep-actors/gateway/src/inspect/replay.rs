//! Replays the archive from further and further back, until it has given one match again.
//!
//! A replay that begins too late may lack the match, or give it for other reasons. So it is certain
//! only if it began when its queries did, or before all that their windows can reach.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time;

use cedro::why::{Attempt, Outcome, Tracer};
use cedro::{Datum, Duration, Instant, Program};

use super::{Unexplained, reported};
use crate::Hub;
use crate::archive::reach;
use crate::core::{Marks, Printer};

/// The most events and timers, and the longest time, of all the replays for one match.
const MOST_STEPS: u64 = 2_000_000;
const PATIENCE: time::Duration = time::Duration::from_secs(20);
/// Where state has no bound in time, a replay this long that agrees with a shorter one is the last.
const MANY_STEPS: u64 = 20_000;
const WIDENING: u64 = 8;
const MICROSECOND: Duration = Duration::from_micros(1);

/// The match to find.
pub(super) struct Wanted {
    pub id: u64,
    pub json: String,
    pub marks: Marks,
    pub start: Instant,
    pub time: Instant,
    /// How many before it differ only in their ids.
    pub twins: usize,
}

pub(super) struct Search<'a> {
    pub hub: &'a Hub,
    pub program: &'a Program,
    pub query: usize,
    pub wanted: &'a Wanted,
    /// When each of the program's queries began to run, as far as that is known.
    pub installed: Vec<Instant>,
}

/// One replay.
struct Run<'a> {
    search: &'a Search<'a>,
    tracer: Tracer,
    printer: Printer,
    /// The attempts behind the wanted match and its twins.
    found: Vec<Attempt>,
    steps_left: u64,
    due: time::Instant,
}

impl Run<'_> {
    /// Takes what the last step gave. It ends the replay if that was the match, or the last step.
    fn collect(&mut self) -> ControlFlow<()> {
        let (search, wanted) = (self.search, self.search.wanted);
        let is_candidate = |attempt: &Attempt| {
            (attempt.start, attempt.end) == (wanted.start, wanted.time)
                && reported(search.program, attempt.clause) == Some(search.query)
        };
        let mut candidates: Vec<_> = self.tracer.attempts().filter(is_candidate).collect();
        for found in self.tracer.matches() {
            // What looks like the mark may be the query's own last field.
            let unmarked = Marks {
                is_unconfirmed: false,
                ..wanted.marks
            };
            let is_printed = |marks| self.printer.print(&found, wanted.id, marks, 0) == wanted.json;
            if (found.query(), found.time()) != (search.query, wanted.time)
                || ![wanted.marks, unmarked].into_iter().any(is_printed)
            {
                continue;
            }
            let gave_it = |attempt: &mut Attempt| match &attempt.outcome {
                Outcome::Matched { fields } => {
                    let values = fields.0.iter().map(|(_, value)| value.as_datum());
                    values.zip(found.values()).all(is_same)
                }
                _ => false,
            };
            self.found.extend(candidates.extract_if(.., gave_it).next());
        }
        self.steps_left = self.steps_left.saturating_sub(1);
        if time::Instant::now() > self.due || *search.hub.shared.stopping.borrow() {
            self.steps_left = 0;
        }
        match self.found.len() > wanted.twins || self.steps_left == 0 {
            true => Break(()),
            false => Continue(()),
        }
    }

    fn run_to(&mut self, time: Instant) -> ControlFlow<()> {
        while self.tracer.step(time) {
            self.collect()?;
        }
        Continue(())
    }

    fn push(&mut self, input: usize, time: Instant, values: &[Datum<'_>]) -> ControlFlow<()> {
        self.run_to(time)?;
        // The archive gives events in order of time, so none is refused.
        let _ = self.tracer.push(input, time, values, None);
        self.collect()
    }

    fn replay(&mut self, from: Instant) -> Result<Option<Attempt>, Unexplained> {
        let (search, time) = (self.search, self.search.wanted.time);
        // The first step starts the clocks, and fires `STARTUP`.
        self.tracer.step(from);
        let mut flow = self.collect();
        if flow.is_continue() {
            let push = |input, time, values: &[Datum<'_>]| {
                flow = self.push(input, time, values);
                flow
            };
            let archive = &search.hub.shared.archive;
            let scanned = archive.inputs(search.program, (from, time), push);
            scanned.map_err(|trouble| Unexplained::Archive(trouble.to_string()))?;
        }
        if flow.is_continue() {
            let _ = self.run_to(time);
        }
        Ok(self.found.get(search.wanted.twins).cloned())
    }
}

fn is_same(pair: (Datum<'_>, Datum<'_>)) -> bool {
    match pair {
        (Datum::Float(a), Datum::Float(b)) => a.to_bits() == b.to_bits(),
        (a, b) => a == b,
    }
}

impl Search<'_> {
    /// The attempt that became the match, and whether no longer replay would tell another story.
    pub fn find(&self) -> Result<(Attempt, bool), Unexplained> {
        let (archive, time) = (&self.hub.shared.archive, self.wanted.time);
        let oldest = self.installed.iter().min().copied();
        let began = archive.began().max(oldest).unwrap_or(Instant::MIN);
        let gaps = archive.gaps(began, time).into_iter();
        let lost = gaps.filter(|gap| gap.from <= began).map(|gap| gap.to).max();
        let floor = lost.unwrap_or(began).min(time);

        let (mut steps_left, due) = (MOST_STEPS, time::Instant::now() + PATIENCE);
        let (mut best, reach) = (None, reach(self.program.checked()));
        for from in self.beginnings(floor) {
            let mut run = Run {
                search: self,
                tracer: Tracer::new(self.program, &[]),
                printer: Printer::new(self.program, self.hub.time_zone()),
                found: Vec::new(),
                steps_left,
                due,
            };
            let found = run.replay(from)?;
            let steps = steps_left - std::mem::replace(&mut steps_left, run.steps_left);
            if let Some(found) = found {
                let is_whole = lost.is_none() && from <= began + MICROSECOND;
                let is_enough = reach.is_some_and(|reach| time - from > reach);
                if is_whole || is_enough {
                    return Ok((found, archive.gaps(from + MICROSECOND, time).is_empty()));
                }
                let story = |attempt| serde_json::to_string(attempt).ok();
                if reach.is_none()
                    && steps >= MANY_STEPS
                    && best.as_ref().and_then(story) == story(&found)
                {
                    return Ok((found, false));
                }
                best = Some(found);
            }
            if steps_left == 0 {
                break;
            }
        }
        let best = best.ok_or_else(|| self.failure(began, steps_left == 0))?;
        Ok((best, false))
    }

    /// The times from which to replay, the latest first.
    fn beginnings(&self, floor: Instant) -> Vec<Instant> {
        let first = (self.wanted.time - self.wanted.start).as_micros() + 1_000_000;
        let spans = std::iter::successors(Some(first), |span| span.checked_mul(WIDENING));
        let mut times: Vec<_> = spans
            .map(|span| self.wanted.time - Duration::from_micros(span))
            .collect();
        // An event of the very time at which a query was installed may have come before or after.
        let installed = self.installed.iter().filter(|&&time| time > Instant::MIN);
        times.extend(installed.flat_map(|&time| [time, time + MICROSECOND]));
        times.push(floor);
        times.retain(|time| (floor..=self.wanted.time).contains(time));
        times.sort_by_key(|&time| std::cmp::Reverse(time));
        times.dedup();
        times
    }

    fn failure(&self, began: Instant, is_spent: bool) -> Unexplained {
        let gaps = self.hub.shared.archive.gaps(began, self.wanted.time);
        match gaps.iter().map(|gap| gap.to).max() {
            _ if is_spent => Unexplained::NotFoundAgain(format!(
                "what led to this match lies further back than a replay may go, which is \
                 {MOST_STEPS} events and timers or {} s",
                PATIENCE.as_secs()
            )),
            Some(to) => Unexplained::Gone(format!(
                "the archive no longer reaches back to what led to this match: it lacks events up \
                 to {}",
                self.hub.calendar(0).date(to)
            )),
            None => Unexplained::NotFoundAgain(
                "the archive's events do not give this match again; a query has changed since, or \
                 the wall clock stepped"
                    .into(),
            ),
        }
    }
}
