//! Matches that wait to be taken, in buffers that are used again.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use cedro_clauses::{Datum, Key};
use cedro_kernel::Instant;

use crate::Program;
use crate::values::Values;

type Entry = (cedro_clauses::Match, Range<usize>);

pub(crate) struct Matches {
    program: Program,
    found: Vec<Entry>,
    values: Values,
    taken: bool,
}

impl Matches {
    pub fn new(program: &Program) -> Self {
        Self {
            program: program.clone(),
            found: Vec::new(),
            values: Values::default(),
            taken: false,
        }
    }

    #[inline]
    pub fn add<'a>(
        &mut self,
        found: cedro_clauses::Match,
        values: impl Iterator<Item = Datum<'a>>,
    ) {
        self.forget_taken();
        self.found.push((found, self.values.add(values)));
    }

    /// Adds the match at a place in another list.
    #[inline]
    pub fn copy(&mut self, (other, index): (&Self, usize)) {
        let (found, values) = other.found[index].clone();
        self.add(found, other.values.get(values));
    }

    /// How many there are, in a list that is detached and never taken.
    #[inline]
    pub fn len(&self) -> usize {
        self.found.len()
    }

    /// How many have not been taken.
    pub fn waiting(&self) -> usize {
        if self.taken { 0 } else { self.found.len() }
    }

    /// The match at a place in a detached list.
    #[inline]
    pub fn get(&self, index: usize) -> Match<'_> {
        let (found, run) = &self.found[index];
        Match {
            found: *found,
            run,
            values: &self.values,
        }
    }

    /// The order of two matches, each given by its list and its place.
    #[inline]
    pub fn order((a, i): (&Self, usize), (b, j): (&Self, usize)) -> Ordering {
        order(
            &a.program,
            (&a.values, &a.found[i]),
            (&b.values, &b.found[j]),
        )
    }

    /// In an order that depends on no deadline and no thread.
    #[inline]
    pub fn take(&mut self) -> impl ExactSizeIterator<Item = Match<'_>> {
        if !self.found.is_empty() {
            self.forget_taken();
            if self.found.len() > 1 {
                self.sort();
            }
            self.taken = !self.found.is_empty();
        }
        self.found.iter().map(|(found, values)| Match {
            found: *found,
            run: values,
            values: &self.values,
        })
    }

    /// Moves them all to a sorted list of their own.
    pub fn detach(&mut self) -> Self {
        self.sort();
        std::mem::replace(self, Self::new(&self.program))
    }

    #[inline(never)]
    fn sort(&mut self) {
        let (program, values) = (&self.program, &self.values);
        self.found.sort_unstable_by(|a, b| {
            order(program, (values, a), (values, b)).then(a.1.start.cmp(&b.1.start))
        });
    }

    #[inline]
    fn forget_taken(&mut self) {
        if self.taken {
            self.taken = false;
            self.found.clear();
            self.values.clear();
        }
    }
}

#[inline]
fn order(program: &Program, a: (&Values, &Entry), b: (&Values, &Entry)) -> Ordering {
    let ((a_values, (a, a_run)), (b_values, (b, b_run))) = (a, b);
    a.cmp(b).then_with(|| {
        let keys = program.queries()[usize::from(a.query)].partition().len();
        let a_key = a_values.get(a_run.clone()).take(keys);
        order_of_keys(a_key, b_values.get(b_run.clone()).take(keys))
    })
}

/// The order of two matches of one query that begin and end together.
#[inline(always)]
pub(crate) fn order_of_keys<'a>(
    a: impl Iterator<Item = Datum<'a>>,
    b: impl Iterator<Item = Datum<'a>>,
) -> Ordering {
    a.map(Key::of).cmp(b.map(Key::of))
}

/// One match of one query.
#[derive(Clone, Copy)]
pub struct Match<'a> {
    pub(crate) found: cedro_clauses::Match,
    run: &'a Range<usize>,
    values: &'a Values,
}

impl<'a> Match<'a> {
    /// An index into [`Program::queries`](crate::Program::queries).
    #[inline]
    pub fn query(&self) -> usize {
        self.found.query.into()
    }

    /// When it ended, which is when it was detected.
    #[inline]
    pub fn time(&self) -> Instant {
        self.found.end.time
    }

    /// When its earliest part began.
    #[inline]
    pub fn start(&self) -> Instant {
        self.found.start.time
    }

    /// The values of its query's [`fields`](crate::Query::fields), in that order.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Datum<'a>> + Clone + use<'a> {
        self.values.get(self.run.clone())
    }
}

impl fmt::Debug for Match<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Match")
            .field("query", &self.query())
            .field("time", &self.time())
            .field("start", &self.start())
            .field("values", &self.values().collect::<Vec<_>>())
            .finish()
    }
}
