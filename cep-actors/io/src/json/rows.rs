//! Objects that were rows of a table, whose fields are found as they would be in that table.

use std::cell::OnceCell;

use cedro_clauses::Value;

use super::decoder::{JsonDecoder, value_of};
use super::scan::{Kind, Span};
use super::whole::members;
use crate::WantedType;
use crate::table::column;
use crate::whole::ROW_MARK;

pub(super) struct Rows {
    mark: usize,
    /// For each wanted type.
    columns: Vec<Columns>,
}

/// The members of a type's latest row. Matching names loosely is dear, and rows mostly repeat them.
struct Columns {
    wanted: WantedType,
    names: Vec<String>,
    values: Vec<Span>,
    /// For each wanted field, its place among these names.
    places: Vec<OnceCell<Option<usize>>>,
}

impl Columns {
    fn new(wanted: &WantedType) -> Self {
        Self {
            wanted: wanted.clone(),
            names: Vec::new(),
            values: Vec::new(),
            places: vec![OnceCell::new(); wanted.fields.len()],
        }
    }

    fn read(&mut self, object: &[u8]) {
        self.values.clear();
        let mut is_same = true;
        for (at, member) in members(object).enumerate() {
            is_same &= self.names.get(at).is_some_and(|it| *it == member.name());
            self.values.push(member.value);
        }
        if !is_same || self.names.len() != self.values.len() {
            self.names = members(object).map(|it| it.name().into_owned()).collect();
            self.places.fill(OnceCell::new());
        }
    }

    fn value(&self, field: usize) -> Option<Span> {
        let find = || column(&self.names, &self.wanted.fields[field].name);
        self.places[field]
            .get_or_init(find)
            .map(|at| self.values[at])
    }
}

impl JsonDecoder {
    /// A decoder that also knows the rows that `ReadOptions::whole` has turned into objects.
    #[doc(hidden)]
    pub fn with_rows(wanted: &[WantedType], options: &crate::ReadOptions) -> Self {
        let mut decoder = Self::new(wanted, options);
        decoder.rows = Some(Rows {
            mark: decoder.keys.choose(ROW_MARK),
            columns: wanted.iter().map(Columns::new).collect(),
        });
        decoder
    }

    /// Adds the fields of the object that was last scanned, if it is a row.
    #[inline]
    pub(super) fn push_row(&mut self, object: &[u8], wanted: usize) -> bool {
        let Some(rows) = (self.rows.as_mut()).filter(|it| self.keys.get(it.mark).is_some()) else {
            return false;
        };
        let (columns, slots) = (&mut rows.columns[wanted], &self.fields[wanted]);
        if slots.iter().any(|&slot| self.keys.get(slot).is_none()) {
            columns.read(object);
        }
        for (index, field) in columns.wanted.fields.iter().enumerate() {
            let span = self.keys.get(slots[index]).or_else(|| columns.value(index));
            let span = span.unwrap_or_default();
            let value = match span.kind {
                Kind::Number | Kind::True | Kind::False if field.is_text => {
                    str::from_utf8(&object[span.start..span.end])
                        .map_or(Value::Missing, Value::Text)
                }
                _ => value_of(span, object, &mut self.unescaped, &mut self.decoded),
            };
            self.builder.push(wanted, index, value);
        }
        true
    }
}
