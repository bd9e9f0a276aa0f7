//! A match as `cedro run` prints it, with its id.

use std::io::{self, Write};
use std::sync::Arc;

use cedro::{Datum, Instant, Match, Program};
use cedro_io::{MatchFormat, MatchShape, MatchWriter, TimeStyle};
use jiff::tz::TimeZone;
use parking_lot::Mutex;

use crate::clock::shift;

const OWN_FIELDS: [&str; 2] = ["id", "late"];
const LATE: &str = "\"late\":true";
/// The member that marks a match which rests on the silence of a link.
pub(crate) const UNCONFIRMED: &str = "\"unconfirmed\":true";

/// What the gateway says about a match.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub is_late: bool,
    pub is_unconfirmed: bool,
}

impl Marks {
    /// Those of a printed match, and its text up to them or to its closing brace.
    pub fn strip(json: &str) -> (Self, &str) {
        let strip = |text: &mut &str, member| {
            let rest = text
                .strip_suffix(member)
                .and_then(|it| it.strip_suffix(','));
            rest.map(|rest| *text = rest).is_some()
        };
        let mut rest = json.strip_suffix('}').unwrap_or(json);
        let is_late = strip(&mut rest, LATE);
        let is_unconfirmed = strip(&mut rest, UNCONFIRMED);
        let marks = Self {
            is_late,
            is_unconfirmed,
        };
        (marks, rest)
    }
}

pub(crate) struct Printer {
    /// Each query has a second shape, this many further on, for its unconfirmed matches.
    queries: usize,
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
fn field_names(fields: &[String], is_unconfirmed: bool) -> Vec<String> {
    let rename = |field: &String| {
        let mut name = field.clone();
        let is_own =
            OWN_FIELDS.contains(&field.as_str()) || (is_unconfirmed && field == "unconfirmed");
        while is_own && fields.contains(&name) {
            name.push('_');
        }
        name
    };
    fields.iter().map(rename).collect()
}

impl Printer {
    pub fn new(program: &Program, zone: &TimeZone) -> Self {
        let queries = program.queries();
        let names = |marked| {
            queries
                .iter()
                .map(move |it| field_names(it.fields(), marked))
        };
        let names: Vec<_> = names(false).chain(names(true)).collect();
        let shapes = queries
            .iter()
            .cycle()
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
            queries: queries.len(),
            writer,
            line,
            style,
        }
    }

    pub fn time(&self, time: Instant) -> String {
        self.style.format(time)
    }

    /// Its times are printed `offset` microseconds later.
    pub fn print(&mut self, found: &Match<'_>, id: u64, marks: Marks, offset: i64) -> String {
        let mark = |is_set, member| if is_set { (",", member) } else { ("", "") };
        let (first, unconfirmed) = mark(marks.is_unconfirmed, UNCONFIRMED);
        let (second, late) = mark(marks.is_late, LATE);
        let shape = found.query() + self.queries * usize::from(marks.is_unconfirmed);
        self.with_members((found, shape), offset, |members| {
            format!("{{\"id\":{id},{members}{first}{unconfirmed}{second}{late}}}")
        })
    }

    /// A match that is not stored, and so has no id.
    pub fn print_unnumbered(&mut self, found: &Match<'_>) -> String {
        self.with_members((found, found.query()), 0, |members| {
            format!("{{{members}}}")
        })
    }

    fn with_members(
        &mut self,
        (found, shape): (&Match<'_>, usize),
        offset: i64,
        enclose: impl FnOnce(&str) -> String,
    ) -> String {
        let values = found.values().map(|value| match value {
            Datum::Time(micros) => Datum::Time(micros.saturating_add(offset)),
            other => other,
        });
        let (time, start) = (shift(found.time(), offset), shift(found.start(), offset));
        // Writing to a vector cannot fail.
        let _ = self.writer.write(shape, time, start, values);
        let _ = self.writer.flush();
        let mut line = self.line.0.lock();
        let members = String::from_utf8_lossy(&line["{".len()..line.len() - "}\n".len()]);
        let json = enclose(&members);
        line.clear();
        json
    }
}
