//! Decodes a node's `defmt` records.

use std::path::Path;

use defmt_decoder::Table;

use crate::failure::{Failure, say};
use crate::run::count;

/// Prints log records on standard error.
pub struct Logs {
    table: Option<Table>,
    /// The line that should come next, once one has come.
    next: Option<u32>,
}

impl Logs {
    pub fn new(elf: Option<&Path>) -> Result<Self, Failure> {
        let read = |path: &Path| {
            let failed = |reason: String| Failure::Message(format!("{}: {reason}", path.display()));
            let bytes = std::fs::read(path);
            let bytes = bytes.map_err(|error| failed(format!("cannot be read: {error}")))?;
            let table = Table::parse(&bytes)
                .map_err(|error| failed(format!("is not firmware with defmt logs: {error}")))?;
            table
                .ok_or_else(|| failed("holds no defmt logs; only the general image has any".into()))
        };
        Ok(Self {
            table: elf.map(read).transpose()?,
            next: None,
        })
    }

    /// The node's lines count from zero again.
    pub fn restart(&mut self) {
        self.next = self.next.map(|_| 0);
    }

    pub fn show(&mut self, line: u32, bytes: &[u8]) {
        let expected = self.next.replace(line.wrapping_add(1));
        let Some(table) = &self.table else {
            if expected.is_none() {
                say("note", "the node sends logs; --elf FILE.elf shows them");
            }
            return;
        };
        if let missing @ 1.. = line.wrapping_sub(expected.unwrap_or(line)) {
            let records = count(missing.into(), "log record");
            say("warning", format_args!("{records} did not arrive"));
        }
        let mut decoder = table.new_stream_decoder();
        decoder.received(bytes);
        match decoder.decode() {
            Ok(record) => say("log", record.display(false)),
            Err(_) => say(
                "warning",
                "a log record cannot be decoded; is --elf the firmware that the node runs?",
            ),
        }
    }
}
