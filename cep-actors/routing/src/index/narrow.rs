//! Finds the filters that another may cover.

use std::collections::{BTreeMap, HashMap};

use super::Id;
use super::axis::{Axis, cheapest_marks, inner, outer};
use super::spans::{Span, Spans};
use crate::Filter;
use crate::filter::Subject;

/// Each filter is filed under all the terms of one way in which it can be true, since whatever
/// covers it has to cover that. A text has many keys, so an axis is filled when first searched.
#[derive(Debug, Default)]
pub(crate) struct Narrow {
    filters: BTreeMap<Id, Filter>,
    /// Every column has [`Axis::Present`].
    columns: HashMap<Subject, BTreeMap<Axis, Spans>>,
}

impl Narrow {
    pub fn insert(&mut self, id: Id, filter: &Filter) {
        filter.shape().each_term(true, &mut |subject, values| {
            let column = self.columns.entry(subject.clone()).or_default();
            column.entry(Axis::Present).or_default();
            for (&axis, spans) in column {
                (inner(values, axis).into_iter()).for_each(|span| spans.insert(span, id));
            }
        });
        self.filters.insert(id, filter.clone());
    }

    pub fn remove(&mut self, id: Id) {
        let Some(filter) = self.filters.remove(&id) else {
            return;
        };
        filter.shape().each_term(true, &mut |subject, values| {
            let Some(column) = self.columns.get_mut(subject) else {
                return;
            };
            for (&axis, spans) in column.iter_mut() {
                (inner(values, axis).into_iter()).for_each(|span| spans.remove(span, id));
            }
            if column[&Axis::Present].len() == 0 {
                self.columns.remove(subject);
            }
        });
    }

    /// In the order of their ids.
    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.filters.values()
    }

    /// Those that `wide` covers.
    pub fn covered_by(&mut self, wide: &Filter) -> Vec<Id> {
        let shape = wide.shape();
        shape.each_term(false, &mut |subject, values| {
            self.fill(subject, outer(values).0)
        });
        let within = |subject: &Subject, axis, span| {
            let spans = self.columns.get(subject).and_then(|it| it.get(&axis));
            spans.into_iter().flat_map(move |spans| spans.within(span))
        };
        let cost = |subject: &_, axis, span, limit| within(subject, axis, span).take(limit).count();
        let mut ids: Vec<_> = match cheapest_marks(shape, &cost) {
            Some(marks) => (marks.iter())
                .flat_map(|mark| within(&mark.subject, mark.axis, mark.span))
                .collect(),
            None => self.filters.keys().copied().collect(),
        };
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|id| wide.covers(&self.filters[id]));
        ids
    }

    fn fill(&mut self, subject: &Subject, axis: Axis) {
        let column = self.columns.get_mut(subject);
        let Some(column) = column.filter(|column| !column.contains_key(&axis)) else {
            return;
        };
        let mut spans = Spans::default();
        for id in column[&Axis::Present].around(Span::at(0)) {
            self.filters[&id]
                .shape()
                .each_term(true, &mut |about, values| {
                    if about == subject {
                        (inner(values, axis).into_iter()).for_each(|span| spans.insert(span, id));
                    }
                });
        }
        column.insert(axis, spans);
    }
}
