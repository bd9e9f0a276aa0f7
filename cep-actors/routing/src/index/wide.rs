//! Finds the filters that may accept an event, or cover a filter.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::Id;
use super::axis::{Axis, Mark, cheapest_marks, inner};
use super::spans::{Span, Spans};
use crate::filter::values::Values;
use crate::filter::{Code, Shape, Subject};

/// Each filter is filed under the term that best tells it from those filed before it.
#[derive(Debug, Default)]
pub(crate) struct Wide {
    columns: HashMap<Subject, BTreeMap<Axis, Spans>>,
    /// The subjects of `columns` that have to be computed for each event.
    computed: HashMap<Arc<Code>, Subject>,
    marks: HashMap<Id, Vec<Mark>>,
    /// Those that can be true of an event with no fields.
    unfiled: BTreeSet<Id>,
}

impl Wide {
    pub fn insert(&mut self, id: Id, shape: &Shape) {
        let cost = |subject: &_, axis, span, limit| self.cost(subject, axis, span, limit);
        let Some(marks) = cheapest_marks(shape, &cost) else {
            self.unfiled.insert(id);
            return;
        };
        for mark in &marks {
            if let Subject::Computed(code) = &mark.subject {
                self.computed.insert(code.clone(), mark.subject.clone());
            }
            let column = self.columns.entry(mark.subject.clone()).or_default();
            column.entry(mark.axis).or_default().insert(mark.span, id);
        }
        self.marks.insert(id, marks);
    }

    /// A guess at how many filters an event that meets the mark would be shown.
    fn cost(&self, subject: &Subject, axis: Axis, span: Span, limit: usize) -> usize {
        let column = self.columns.get(subject);
        let to_compute = match (subject, column) {
            (Subject::Computed(_), None) => 16 + self.computed.len(),
            _ => 0,
        };
        let spans = column.and_then(|column| column.get(&axis));
        let all = spans.map_or(0, Spans::len);
        let middle = Span::at(span.low.midpoint(span.high));
        let neighbours = || spans.map_or(0, |spans| spans.around(middle).take(limit).count());
        to_compute
            + match axis {
                Axis::Present => 32 + all,
                Axis::Truth => 16 + all,
                _ if span.low == 0 || span.high == u64::MAX => 16 + 8 * all,
                // A type is shared more widely than a value.
                _ if *subject == Subject::Type => 1 + 4 * neighbours(),
                _ => neighbours(),
            }
    }

    pub fn remove(&mut self, id: Id) {
        self.unfiled.remove(&id);
        for mark in self.marks.remove(&id).into_iter().flatten() {
            let Some(column) = self.columns.get_mut(&mark.subject) else {
                continue;
            };
            (column.entry(mark.axis)).and_modify(|spans| spans.remove(mark.span, id));
            column.retain(|_, spans| spans.len() > 0);
            if column.is_empty() {
                self.columns.remove(&mark.subject);
                if let Subject::Computed(code) = &mark.subject {
                    self.computed.remove(code);
                }
            }
        }
    }

    pub fn computed(&self) -> impl Iterator<Item = (&Arc<Code>, &Subject)> {
        self.computed.iter()
    }

    pub fn unfiled(&self) -> impl Iterator<Item = Id> {
        self.unfiled.iter().copied()
    }

    /// Those filed under a term that may hold all these values. Some may come twice.
    pub fn around<'a>(
        &'a self,
        subject: &Subject,
        values: &'a Values,
    ) -> impl Iterator<Item = Id> + use<'a> {
        let axes = self.columns.get(subject).into_iter().flatten();
        axes.flat_map(|(&axis, spans)| {
            (inner(values, axis).into_iter()).flat_map(|span| spans.around(span))
        })
    }
}
