//! Runs of values that own their text, without an allocation for each.

use std::ops::Range;

use cedro_clauses::{Datum, Value};

#[derive(Default)]
pub(crate) struct Values {
    values: Vec<Value<Range<usize>>>,
    text: String,
}

impl Values {
    #[inline]
    pub fn add<'a>(&mut self, values: impl Iterator<Item = Datum<'a>>) -> Range<usize> {
        let first = self.values.len();
        for datum in values {
            // Whole numbers take no jump through a table.
            if let Value::Int(whole) = datum {
                self.values.push(Value::Int(whole));
            } else {
                self.push(datum);
            }
        }
        first..self.values.len()
    }

    #[inline(never)]
    fn push(&mut self, datum: Datum<'_>) {
        self.values.push(datum.map_text(|text| {
            self.text.push_str(text);
            self.text.len() - text.len()..self.text.len()
        }));
    }

    #[inline]
    pub fn get(&self, run: Range<usize>) -> impl ExactSizeIterator<Item = Datum<'_>> + Clone {
        let values = self.values[run].iter();
        values.map(|value| value.map_text(|range| &self.text[range.clone()]))
    }

    #[inline]
    pub fn clear(&mut self) {
        self.values.clear();
        self.text.clear();
    }
}
