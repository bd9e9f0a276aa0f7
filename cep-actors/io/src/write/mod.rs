//! Writes matches.

mod csv;
mod json;
mod table;

use std::io::{self, Write};

use cedro_clauses::{Datum, Value};
use cedro_kernel::Instant;

use crate::time::write_scaled;
use crate::{TimeStyle, TimeUnit};
pub use csv::write_csv_cell;

const BUFFER_BYTES: usize = 64 << 10;

/// The form in which matches are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatchFormat {
    /// One JSON object a line.
    Json,
    /// CSV with a header, in which no text can run as a spreadsheet formula.
    Csv,
    /// Aligned columns for a terminal.
    Table,
}

/// The event type and field names of one query's matches.
#[derive(Clone, Copy, Debug)]
pub struct MatchShape<'a> {
    /// The type.
    pub event_type: &'a str,
    /// The names of the values, in their order.
    pub fields: &'a [String],
}

enum Encoder {
    Json(json::Json),
    Csv(csv::Csv),
    Table(table::Table),
}

/// Writes matches through a buffer. Call [`MatchWriter::flush`] before dropping it.
///
/// ```
/// use cedro_clauses::Datum;
/// use cedro_io::{MatchFormat, MatchShape, MatchWriter};
/// use cedro_kernel::Instant;
///
/// let mut out = Vec::new();
/// let shape = MatchShape { event_type: "Alarm", fields: &["room".to_owned()] };
/// let mut writer = MatchWriter::new(&mut out, MatchFormat::Csv, &[shape]);
/// writer.write(0, Instant::from_micros(2_500_000), Instant::ZERO, [Datum::Text("hall")])?;
/// writer.flush()?;
/// assert_eq!(out, b"type,time,start,room\nAlarm,2.5,0,hall\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct MatchWriter<W> {
    out: W,
    buffer: Vec<u8>,
    style: TimeStyle,
    encoder: Encoder,
}

impl<W: Write> MatchWriter<W> {
    /// A writer for matches of these shapes, with times in seconds.
    pub fn new(out: W, format: MatchFormat, shapes: &[MatchShape<'_>]) -> Self {
        let mut buffer = Vec::new();
        let encoder = match format {
            MatchFormat::Json => Encoder::Json(json::Json::new(shapes)),
            MatchFormat::Csv => Encoder::Csv(csv::Csv::new(shapes, &mut buffer)),
            MatchFormat::Table => Encoder::Table(table::Table::new(shapes)),
        };
        Self {
            out,
            buffer,
            style: TimeStyle::default(),
            encoder,
        }
    }

    /// Sets how times are written from now on.
    pub fn set_time_style(&mut self, style: TimeStyle) {
        self.style = style;
    }

    /// Writes a match of the shape with this index.
    ///
    /// # Panics
    ///
    /// If there is no such shape.
    pub fn write<'a>(
        &mut self,
        shape: usize,
        time: Instant,
        start: Instant,
        values: impl IntoIterator<Item = Datum<'a>>,
    ) -> io::Result<()> {
        let times = [time, start].map(|time| Value::Time(time.as_micros()));
        let values = times.into_iter().chain(values);
        let (out, style) = (&mut self.buffer, &self.style);
        match &mut self.encoder {
            Encoder::Json(json) => json.write(out, shape, values, style),
            Encoder::Csv(csv) => csv.write(out, shape, values, style),
            Encoder::Table(table) => table.write(out, shape, values, style),
        }
        if self.buffer.len() >= BUFFER_BYTES {
            self.write_buffer()?;
        }
        Ok(())
    }

    /// Writes out everything that is held.
    pub fn flush(&mut self) -> io::Result<()> {
        if let Encoder::Table(table) = &mut self.encoder {
            table.flush(&mut self.buffer);
        }
        self.write_buffer()?;
        self.out.flush()
    }

    /// Where it writes.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&self.buffer);
        self.buffer.clear();
        written
    }
}

/// Appends a value without quotes or escapes. One that is missing or not finite leaves nothing.
fn write_plain(out: &mut Vec<u8>, value: Datum<'_>, style: &TimeStyle) {
    match value {
        Value::Float(number) if number.is_finite() => {
            // Writing to a vector cannot fail.
            let _ = serde_json::to_writer(out, &number);
        }
        Value::Missing | Value::Float(_) => {}
        Value::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
        Value::Int(whole) => out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes()),
        Value::Time(micros) => style.write(out, micros, b""),
        Value::Duration(micros) => write_scaled(out, micros, TimeUnit::Seconds),
        Value::Text(text) => out.extend_from_slice(text.as_bytes()),
    }
}

/// The names of a shape's values: its two times, then its fields.
fn value_names<'a>(shape: &MatchShape<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let fields = shape.fields.iter().map(String::as_str);
    ["time", "start"].into_iter().chain(fields)
}
