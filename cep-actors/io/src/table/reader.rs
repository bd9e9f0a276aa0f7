//! From the rows of a table to events.

use std::ops::Range;

use cedro_clauses::Value;

use super::cell::Cells;
use super::layout::{Key, Layout, column, first_column};
use super::remarks::{is_rule, is_totals, is_units, split_remark, time_unit};
use super::split::{Row, Unsplit};
use crate::builder::Builder;
use crate::error::list;
use crate::reader::Poll;
use crate::text::decode_text;
use crate::time::looks_like_time;
use crate::window::{Window, too_long};
use crate::{DecimalMark, ReadError, ReadOptions, TimeStyle, WantedType};

/// A spreadsheet's numbers for the days of 1990 to 2050, in microseconds when read as seconds.
const SERIAL_DAYS: Range<i64> = 32_874_000_000..55_154_000_000;

/// The DOS end-of-file mark, which old loggers still write.
const CONTROL_Z: &[u8] = b"\x1A";
/// A logger may follow its header with a row of units and one of methods, such as `Avg`.
const MAX_UNITS_ROWS: u64 = 2;

pub(super) struct Field {
    pub cell: Option<usize>,
    pub is_text: bool,
}

pub(crate) struct TableReader {
    pub builder: Builder,
    pub(super) layout: Layout,
    pub(super) type_cell: Option<usize>,
    has_time_unit: bool,
    pub(super) fields: Vec<Vec<Field>>,
    pub(super) cells: Cells,
    /// The fields of a whole event.
    keys: Vec<Key>,
    row: Row,
    joined: Vec<u8>,
}

impl TableReader {
    /// Moves `window` to the first row.
    pub fn new(
        layout: Layout,
        window: &mut Window,
        wanted: &[WantedType],
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        window.consume(layout.start);
        let shift = |column: usize| column + usize::from(layout.row_names);
        let type_cell = first_column(&layout.names, &options.type_names()).map(shift);
        if type_cell.is_none() && options.event_type.is_none() {
            let names = list(&layout.names);
            let cause = match &options.type_field {
                Some(field) => format!("--type-field names `{field}`, but the columns are {names}"),
                None if layout.names.iter().any(|n| looks_like_time(n.as_bytes())) => format!(
                    "found no type column among {names}; a file without a header needs --columns, \
                     and any other --type-field or --type"
                ),
                None => format!(
                    "found no type column among {names}; name it with --type-field, \
                     or give every row one type with --type"
                ),
            };
            return Err(ReadError::fatal(cause).at_line(window.line()));
        }
        window.consume(layout.body - layout.start);
        let fields = wanted.iter().map(|wanted| {
            let fields = wanted.fields.iter().map(|field| Field {
                cell: column(&layout.names, &field.name).map(shift),
                is_text: field.is_text,
            });
            fields.collect()
        });
        let mut cells = Cells::new(options.decimal_mark, layout.separator);
        let lines = window
            .rest()
            .split_inclusive(|b| matches!(b, b'\n' | b'\r'));
        let sample: Vec<_> = (lines.take(2000))
            .map(|line| Row::of_line(line, layout.separator))
            .collect();
        // The last line may be cut short in the middle of a number.
        let last = window.rest().last();
        let is_cut = !window.ended() && !matches!(last, Some(b'\n' | b'\r'));
        let whole = sample.len().saturating_sub(usize::from(is_cut));
        cells.learn(sample[..whole].iter().flat_map(Row::cells));
        let mut reader = Self {
            builder: Builder::new(wanted, options),
            fields: fields.collect(),
            keys: if options.whole {
                layout.keys()
            } else {
                Vec::new()
            },
            layout,
            type_cell,
            has_time_unit: options.time_unit.is_some(),
            cells,
            row: Row::default(),
            joined: Vec::new(),
        };
        if let [column] = reader.layout.time[..]
            && let Some((_, remark)) = split_remark(&reader.layout.names[column].clone())
        {
            reader.adopt_unit(remark)?;
        }
        Ok(reader)
    }

    /// The decimal mark, once it is known.
    pub fn decimal_mark(&self) -> Option<DecimalMark> {
        self.cells.mark
    }

    /// Reads times in the unit that the table states, unless the user has given one.
    fn adopt_unit(&mut self, remark: &str) -> Result<(), ReadError> {
        if !self.has_time_unit
            && let Some(unit) = time_unit(remark)?
        {
            self.builder.times.unit = Some(unit);
            self.has_time_unit = true;
        }
        Ok(())
    }

    #[inline]
    pub fn poll(&mut self, window: &mut Window) -> Result<Poll, ReadError> {
        loop {
            match window.rest() {
                [] if window.ended() => return Ok(Poll::End),
                [b'\n' | b'\r', ..] => {
                    window.consume(1);
                    continue;
                }
                _ => {}
            }
            let length =
                match (self.row).split(window.rest(), self.layout.separator, window.ended()) {
                    Ok(length) => length,
                    Err(Unsplit::Incomplete) if !window.is_full() => return Ok(Poll::Starved),
                    Err(Unsplit::Incomplete) => {
                        let cause = format!("{}, or a quote in it is never closed", too_long());
                        return Err(window.reject_line(cause));
                    }
                    Err(Unsplit::UnclosedQuote) => {
                        return Err(window.reject_line("a quote is opened and never closed"));
                    }
                };
            let outcome = match self.build() {
                Ok(()) => {
                    self.builder.locate(window);
                    Some(Ok(Poll::Event))
                }
                Err(_) if self.is_filler() => None,
                Err(error) => {
                    (self.pass_remark(error).err()).map(|error| Err(error.at_line(window.line())))
                }
            };
            window.consume(length);
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
    }

    #[inline]
    fn build(&mut self) -> Result<(), ReadError> {
        let (row, layout) = (&self.row, &self.layout);
        let width = layout.names.len() + usize::from(layout.row_names);
        let is_short = layout.has_header && row.len() < width;
        let is_long = layout.has_header && (width..row.len()).any(|i| !row.cell(i).is_empty());
        if is_long || (is_short && layout.row_names) {
            return Err(ReadError::row(format_args!(
                "the row has {} cells where {width} are expected; \
                 a value that holds the separator needs quotes",
                row.len()
            )));
        }
        let time = self
            .builder
            .times
            .parse(layout.time_of(row, &mut self.joined))?;
        let name = self.type_cell.map_or(&[][..], |cell| row.cell(cell));
        let wanted = self.builder.begin(time, name)?;
        if let Some(wanted) = wanted {
            for (index, field) in self.fields[wanted].iter().enumerate() {
                let cell = field.cell.map_or(&[][..], |cell| row.cell(cell));
                let value = self.cells.value(cell, field.is_text)?;
                self.builder.push(wanted, index, value);
            }
        } else if let Some(whole) = &mut self.builder.whole {
            whole.begin(&decode_text(name));
            for key in &self.keys {
                let cell = row.cell(key.cell);
                let value = self.cells.value(cell, false)?;
                if key.has_namesake || !matches!(value, Value::Missing) {
                    whole.add_cell(&key.name, cell, value);
                }
            }
            whole.mark_as_row();
            self.builder.record.push(whole.value());
        }
        if self.builder.report.events == 0 && !self.has_time_unit {
            self.builder.report.maybe_serial_days = SERIAL_DAYS.contains(&time.as_micros())
                && self.builder.times.style == Some(TimeStyle::default());
        }
        self.builder.report.short_rows += u64::from(is_short);
        self.builder.finish(wanted, || layout.names.clone());
        Ok(())
    }

    /// Counts a row that is no event if it holds units or totals, and otherwise returns `error`.
    #[cold]
    fn pass_remark(&mut self, error: ReadError) -> Result<(), ReadError> {
        let time = self.layout.time_of(&self.row, &mut self.joined);
        let report = &mut self.builder.report;
        if is_totals(&self.row, time) {
            report.totals_rows += 1;
            return Ok(());
        }
        let time = decode_text(time.trim_ascii());
        let name = self.type_cell.map_or(&[][..], |cell| self.row.cell(cell));
        let is_at_top = report.events == 0 && report.units_rows < MAX_UNITS_ROWS;
        if !(is_at_top && is_units(&self.row, &time, name)) {
            return Err(error);
        }
        report.units_rows += 1;
        self.adopt_unit(&time)
    }

    /// Whether a row that is no event is blank, a rule, a comment, or the header of an appended file.
    #[cold]
    fn is_filler(&self) -> bool {
        let first = self.row.cell(0);
        let column = self.layout.time[0];
        let cell = self.row.cell(column);
        let cell = cell.strip_prefix(crate::text::UTF8_BOM).unwrap_or(cell);
        // A spreadsheet's error value, such as `#VALUE!`, is not a comment.
        let is_comment =
            first.starts_with(b"#") && (first.get(1) == Some(&b' ') || self.row.len() == 1);
        self.row.is_blank()
            || is_comment
            || is_rule(&self.row)
            || (first == CONTROL_Z && self.row.len() == 1)
            || first.starts_with(b"```")
            || cell.eq_ignore_ascii_case(self.layout.names[column].as_bytes())
    }
}
