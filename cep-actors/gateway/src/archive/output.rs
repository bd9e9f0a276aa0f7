//! The body of an answer: JSON Lines, or CSV with a column for each field of any line.

use std::collections::HashMap;

use cedro_io::{members, write_csv_cell};
use serde::Deserialize;

const MOST_BYTES: usize = 32 << 20;
/// Objects that lie deeper, or under a longer name, stay JSON in one cell.
const LONGEST_PREFIX: usize = 200;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    #[serde(alias = "json")]
    Jsonl,
    Csv,
}

pub(crate) struct Output {
    pub format: Format,
    lines: Vec<u8>,
    rows: usize,
    columns: HashMap<String, usize>,
}

/// Calls `cell` with each dotted name and its value as text.
fn cells(object: &[u8], prefix: &str, cell: &mut impl FnMut(String, &str)) {
    for member in members(object) {
        let name = format!("{prefix}{}", member.name());
        if let Some(inner) = member
            .object()
            .filter(|it| it.len() > 2 && name.len() < LONGEST_PREFIX)
        {
            cells(inner, &(name + "."), cell);
        } else if let Some(text) = member.text() {
            cell(name, &text);
        } else {
            let mut json = Vec::new();
            member.write_value(&mut json);
            let text = String::from_utf8_lossy(&json);
            cell(name, if text == "null" { "" } else { &text });
        }
    }
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            lines: Vec::new(),
            rows: 0,
            columns: [("type".into(), 0), ("time".into(), 1)].into(),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// An empty cell counts too, since it takes a comma.
    pub fn is_full(&self) -> bool {
        self.lines.len() + self.rows * self.columns.len() > MOST_BYTES
    }

    /// Takes an object of strict JSON, without a line end.
    pub fn add(&mut self, line: &[u8]) {
        if self.format == Format::Csv {
            cells(line, "", &mut |name, _| {
                let next = self.columns.len();
                self.columns.entry(name).or_insert(next);
            });
        }
        self.lines.extend_from_slice(line);
        self.lines.push(b'\n');
        self.rows += 1;
    }

    pub fn finish(self) -> Vec<u8> {
        if self.format == Format::Jsonl {
            return self.lines;
        }
        let (mut out, mut row) = (Vec::new(), vec![Vec::new(); self.columns.len()]);
        let mut end_row = |row: &mut Vec<Vec<u8>>| {
            for (index, cell) in row.iter_mut().enumerate() {
                out.extend((index > 0).then_some(b','));
                out.append(cell);
            }
            out.push(b'\n');
        };
        for (name, &column) in &self.columns {
            write_csv_cell(&mut row[column], name);
        }
        end_row(&mut row);
        for line in self.lines.split_inclusive(|&byte| byte == b'\n') {
            cells(line, "", &mut |name, text| {
                let cell = &mut row[self.columns[&name]];
                cell.clear();
                write_csv_cell(cell, text);
            });
            end_row(&mut row);
        }
        out
    }
}
