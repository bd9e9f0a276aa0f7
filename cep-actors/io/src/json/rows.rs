//! Objects that were rows of a table, whose fields are found as they would be in that table.

use cedro_clauses::Value;

use super::decoder::{JsonDecoder, value_of};
use super::scan::Kind;
use super::whole::members;
use crate::WantedType;
use crate::table::column;
use crate::whole::ROW_MARK;

pub(super) struct Rows {
    mark: usize,
    wanted: Vec<WantedType>,
}

impl JsonDecoder {
    /// A decoder that also knows the rows that `ReadOptions::whole` has turned into objects.
    #[doc(hidden)]
    pub fn with_rows(wanted: &[WantedType], options: &crate::ReadOptions) -> Self {
        let mut decoder = Self::new(wanted, options);
        let (mark, wanted) = (decoder.keys.choose(ROW_MARK), wanted.to_vec());
        decoder.rows = Some(Rows { mark, wanted });
        decoder
    }

    /// Adds the fields of the object that was last scanned, if it is a row.
    #[inline]
    pub(super) fn push_row(&mut self, object: &[u8], wanted: usize) -> bool {
        let Some(rows) = (self.rows.as_ref()).filter(|it| self.keys.get(it.mark).is_some()) else {
            return false;
        };
        let mut columns: Option<(Vec<_>, Vec<_>)> = None;
        let named = |member: super::whole::Member<'_>| (member.name().into_owned(), member.value);
        for (index, field) in rows.wanted[wanted].fields.iter().enumerate() {
            let span = self.keys.get(self.fields[wanted][index]).or_else(|| {
                let (names, spans) =
                    columns.get_or_insert_with(|| members(object).map(named).unzip());
                Some(spans[column(names, &field.name)?])
            });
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
