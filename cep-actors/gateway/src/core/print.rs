//! A match as `cedro run` prints it, with its id.

use std::io::{self, Write};
use std::sync::Arc;

use cedro::{Datum, Instant, Match, Program};
use cedro_io::{MatchFormat, MatchShape, MatchWriter, TimeStyle};
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use crate::clock::shift;

const OWN_FIELDS: [&str; 2] = ["id", "late"];

pub(crate) struct Printer {
    writer: MatchWriter<Line>,
    line: Line,
    style: TimeStyle,
}

/// Lets the printer read what its writer has written.
#[derive(Clone, Default)]
struct Line(Arc<Mutex<Vec<u8>>>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A query's fields, with underscores after any that has the name of one of the gateway's.
fn field_names(fields: &[String]) -> Vec<String> {
    let rename = |field: &String| {
        let mut name = field.clone();
        while OWN_FIELDS.contains(&field.as_str()) && fields.contains(&name) {
            name.push('_');
        }
        name
    };
    fields.iter().map(rename).collect()
}

impl Printer {
    pub fn new(program: &Program, zone: &TimeZone) -> Self {
        let queries = program.queries();
        let names: Vec<_> = queries.iter().map(|it| field_names(it.fields())).collect();
        let shapes = queries
            .iter()
            .zip(&names)
            .map(|(query, fields)| MatchShape {
                event_type: query.event_type(),
                fields,
            });
        let (line, style) = (Line::default(), TimeStyle::Date(zone.clone()));
        let shapes: Vec<_> = shapes.collect();
        let mut writer = MatchWriter::new(line.clone(), MatchFormat::Json, &shapes);
        writer.set_time_style(style.clone());
        Self {
            writer,
            line,
            style,
        }
    }

    pub fn time(&self, time: Instant) -> String {
        self.style.format(time)
    }

    /// Its times are printed `offset` microseconds later.
    pub fn print(&mut self, found: &Match<'_>, id: u64, is_late: bool, offset: i64) -> String {
        let late = if is_late { ",\"late\":true" } else { "" };
        self.with_members(found, offset, |members| {
            format!("{{\"id\":{id},{members}{late}}}")
        })
    }

    /// A match that is not stored, and so has no id.
    pub fn print_unnumbered(&mut self, found: &Match<'_>) -> String {
        self.with_members(found, 0, |members| format!("{{{members}}}"))
    }

    fn with_members(
        &mut self,
        found: &Match<'_>,
        offset: i64,
        enclose: impl FnOnce(&str) -> String,
    ) -> String {
        let values = found.values().map(|value| match value {
            Datum::Time(micros) => Datum::Time(micros.saturating_add(offset)),
            other => other,
        });
        let (time, start) = (shift(found.time(), offset), shift(found.start(), offset));
        // Writing to a vector cannot fail.
        let _ = self.writer.write(found.query(), time, start, values);
        let _ = self.writer.flush();
        let mut line = self.line.0.lock();
        let members = String::from_utf8_lossy(&line["{".len()..line.len() - "}\n".len()]);
        let json = enclose(&members);
        line.clear();
        json
    }
}
