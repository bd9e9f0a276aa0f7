//! Matches as CSV, with one column for each field name of any query.

use cedro_clauses::{Datum, Value, spelled_number};

use super::{MatchShape, value_names, write_plain};
use crate::TimeStyle;

pub(super) struct Csv {
    /// Each shape's type, and the column of each of its values.
    shapes: Vec<(String, Vec<usize>)>,
    cells: Vec<Vec<u8>>,
}

impl Csv {
    /// Appends the header to `out`.
    pub fn new(shapes: &[MatchShape<'_>], out: &mut Vec<u8>) -> Self {
        let mut names = vec!["time", "start"];
        let mut placed = Vec::new();
        for shape in shapes {
            let columns = value_names(shape).map(|name| {
                let same = |known: &&str| known.to_lowercase() == name.to_lowercase();
                names.iter().position(same).unwrap_or_else(|| {
                    names.push(name);
                    names.len() - 1
                })
            });
            placed.push((shape.event_type.to_owned(), columns.collect()));
        }
        out.extend_from_slice(b"type");
        for name in &names {
            out.push(b',');
            write_csv_cell(out, name);
        }
        out.push(b'\n');
        Self {
            shapes: placed,
            cells: vec![Vec::new(); names.len()],
        }
    }

    pub fn write<'a>(
        &mut self,
        out: &mut Vec<u8>,
        shape: usize,
        values: impl Iterator<Item = Datum<'a>>,
        style: &TimeStyle,
    ) {
        let (event_type, columns) = &self.shapes[shape];
        for (&column, value) in columns.iter().zip(values) {
            let cell = &mut self.cells[column];
            cell.clear();
            match value {
                Value::Text(text) => write_csv_cell(cell, text),
                other => write_plain(cell, other, style),
            }
        }
        write_csv_cell(out, event_type);
        for cell in &mut self.cells {
            out.push(b',');
            out.append(cell);
        }
        out.push(b'\n');
    }
}

/// Appends a cell. Text that a spreadsheet would run as a formula gets an apostrophe before it.
pub fn write_csv_cell(out: &mut Vec<u8>, text: &str) {
    let is_formula = (text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@']))
        && spelled_number::<()>(text).is_missing();
    // Semicolons and tabs are quoted too, for spreadsheets that split at them.
    let is_quoted = text.contains([',', ';', '\t', '"', '\n', '\r']) || text.trim() != text;
    out.extend(is_quoted.then_some(b'"'));
    out.extend(is_formula.then_some(b'\''));
    for byte in text.bytes() {
        out.extend((byte == b'"').then_some(byte));
        out.push(byte);
    }
    out.extend(is_quoted.then_some(b'"'));
}
