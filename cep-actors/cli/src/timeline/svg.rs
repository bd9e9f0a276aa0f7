//! A timeline as an SVG drawing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use cedro::Instant;
use cedro_io::why::{Words, shorten};
use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::lanes::{Lane, Mark, Role, Subject, Tone};
use crate::explain::escape;

const WIDTH: f64 = 860.0;
const MARGIN: f64 = 16.0;
/// The width of a character.
const LETTER: f64 = 7.3;
const LABEL_CHARS: usize = 30;
/// The height of one track of a lane, and of a lane of counts.
const TRACK: f64 = 22.0;
const COUNTS: f64 = 44.0;
const PADDING: f64 = 6.0;
/// Windows that overlap more deeply than this are drawn over each other.
const MAX_TRACKS: usize = 8;
/// The width of a column of counts.
const COLUMN: f64 = 5.0;
/// With more marks than this, lines from causes would hide more than they show.
const MAX_LINKED_MARKS: u64 = 80;

/// The drawing has its own ground, so it is readable whether or not the page follows the reader's
/// colour scheme. Every rule is scoped, for a page that holds the drawing inline.
const STYLE: &str = "\
.cedro-timeline{font:12px 'DejaVu Sans Mono',Menlo,Consolas,monospace}
.cedro-timeline text{fill:#1c2430}
.cedro-timeline .faint{fill:#566173}
.cedro-timeline .query{font-weight:bold}
.cedro-timeline .inside{fill:#10151c;font-size:11px}
.cedro-timeline .ground{fill:#fbfcfe;stroke:#7d8899;stroke-opacity:.5}
.cedro-timeline .band{fill:#7d8899;fill-opacity:.1}
.cedro-timeline .grid{stroke:#7d8899;stroke-opacity:.25}
.cedro-timeline .cause{stroke:#7d8899;stroke-width:1.3;stroke-dasharray:2 3}
.cedro-timeline .event{fill:#3f83dc}
.cedro-timeline .on{fill:#a9cdf7;stroke:#3f83dc}
.cedro-timeline .occurred{fill:#8fdcae;stroke:#2a9d5c}
.cedro-timeline .cancelled{fill:#f7b1ad;stroke:#e0524d}
.cedro-timeline .timed{fill:#d0d5dd;stroke:#7d8899}
.cedro-timeline .still{fill:#e4d7fb;stroke:#8d62d9;stroke-dasharray:4 2}
.cedro-timeline .passed{fill:#7d8899;fill-opacity:.35;stroke:#7d8899}
.cedro-timeline .refused{fill:#f08ad6;stroke:#b8309a}
.cedro-timeline .match{fill:#f5b323;stroke:#a8700a}
@media (prefers-color-scheme:dark){
.cedro-timeline text{fill:#e6eaf0}
.cedro-timeline .faint{fill:#9aa5b5}
.cedro-timeline .ground{fill:#151b23}}";

/// A lane in its place.
struct Row<'a> {
    index: usize,
    lane: &'a Lane,
    top: f64,
    height: f64,
    /// From left to right, each with the height of its middle.
    marks: Vec<(&'a Mark, f64)>,
}

/// Displays as an `svg` element.
pub struct Drawing<'a> {
    rows: Vec<Row<'a>>,
    axis: Axis,
    bottom: f64,
    words: Words<'a>,
    notes: &'a [String],
}

fn class(tone: Tone) -> &'static str {
    tone.word().split(' ').next().unwrap_or_default()
}

fn label(lane: &Lane) -> String {
    let widths = (1..=LABEL_CHARS)
        .rev()
        .map(|most| shorten(&lane.label, most));
    widths
        .into_iter()
        .find(|label| label.width() <= LABEL_CHARS)
        .unwrap_or_default()
}

impl<'a> Drawing<'a> {
    pub fn new(lanes: &'a [Lane], words: Words<'a>, notes: &'a [String]) -> Self {
        let shown = || {
            lanes
                .iter()
                .enumerate()
                .filter(|(_, lane)| lane.shown == Some(true))
        };
        let times = || shown().flat_map(|(_, lane)| lane.extent());
        let longest = shown()
            .map(|(_, lane)| label(lane).width())
            .max()
            .unwrap_or(0);
        let left = (2.0 * MARGIN + longest.max(16) as f64 * LETTER).round();
        let (first, last) = (
            times().min().unwrap_or(Instant::ZERO),
            times().max().unwrap_or(Instant::ZERO),
        );
        let axis = Axis::new(first, last, left, WIDTH - MARGIN - left);
        let (mut rows, mut top) = (Vec::new(), MARGIN - PADDING);
        for (index, lane) in shown() {
            let mut marks: Vec<_> = lane.marks.iter().map(|mark| (mark, 0.0)).collect();
            marks.sort_by_key(|(mark, _)| (mark.start, std::cmp::Reverse(mark.end)));
            // Where each track is free from. Only a clause's marks make way for each other.
            let mut tracks = vec![f64::MIN];
            for (mark, y) in &mut marks {
                let room = if mark.start == mark.end { 4.0 } else { 0.0 };
                let is_free =
                    |&free: &f64| lane.role != Role::Clause || free <= axis.x(mark.start) - room;
                if !tracks.iter().any(is_free) && tracks.len() < MAX_TRACKS {
                    tracks.push(f64::MIN);
                }
                let soonest = || (0..tracks.len()).min_by(|&a, &b| tracks[a].total_cmp(&tracks[b]));
                let track = tracks
                    .iter()
                    .position(is_free)
                    .or_else(soonest)
                    .unwrap_or(0);
                tracks[track] = axis.x(mark.end) + room;
                *y = top + PADDING + TRACK * (track as f64 + 0.5);
            }
            let inner = if lane.is_thinned() {
                COUNTS
            } else {
                TRACK * tracks.len() as f64
            };
            let height = inner + 2.0 * PADDING;
            rows.push(Row {
                index,
                lane,
                top,
                height,
                marks,
            });
            top += height;
        }
        Self {
            rows,
            axis,
            bottom: top,
            words,
            notes,
        }
    }

    fn heading(&self, f: &mut fmt::Formatter<'_>, row: &Row) -> fmt::Result {
        let (top, height, width) = (row.top + 1.0, row.height - 2.0, WIDTH - MARGIN);
        if row.lane.role == Role::Clause {
            writeln!(
                f,
                r#"<rect class="band" x="8" y="{top}" width="{width}" height="{height}" rx="4"/>"#
            )?;
        }
        let class = if row.lane.role == Role::Query {
            "query"
        } else {
            "name"
        };
        let (y, tooltip, label) = (
            row.top + PADDING + 15.0,
            escape(&row.lane.tooltip),
            escape(&label(row.lane)),
        );
        writeln!(
            f,
            r#"<g><title>{tooltip}</title><text class="{class}" x="{MARGIN}" y="{y}">{label}</text></g>"#
        )
    }

    fn causes(&self, f: &mut fmt::Formatter<'_>, mark: &Mark, y: f64) -> fmt::Result {
        for &(lane, time) in &mark.causes {
            let row = self.rows.iter().find(|row| row.index == lane);
            let cause = row.and_then(|row| {
                row.marks.iter().find(|(cause, _)| {
                    cause.end == time
                        && matches!(cause.tone, Tone::Event | Tone::Occurred | Tone::Match)
                })
            });
            if let Some((_, from)) = cause {
                writeln!(
                    f,
                    r#"<path class="cause" d="M{:.1} {from}V{y}"/>"#,
                    self.axis.x(time)
                )?;
            }
        }
        Ok(())
    }

    fn mark(&self, f: &mut fmt::Formatter<'_>, row: &Row, at: usize) -> fmt::Result {
        let (words, (mark, y)) = (self.words, row.marks[at]);
        let what = match &mark.subject {
            Subject::Event(fields) => row.lane.label.clone() + &words.fields(fields),
            Subject::Attempt(attempt) => words.outcome(attempt),
        };
        let (fields, is_clause) = (words.fields(mark.fields()), row.lane.role == Role::Clause);
        let whose = if is_clause && !fields.is_empty() {
            format!(", for{fields}")
        } else {
            String::new()
        };
        write!(
            f,
            "<g><title>{}</title>",
            escape(&format!(
                "{}: {what}{whose}",
                words.span(mark.start, mark.end)
            ))
        )?;
        let (left, right) = (self.axis.x(mark.start), self.axis.x(mark.end));
        if mark.start == mark.end {
            point(f, mark.tone, right, y)?;
            if !is_clause {
                self.beside(f, row, at, fields.trim_start())?;
            }
        } else {
            let (class, width, top) = (class(mark.tone), (right - left).max(2.0), y - 9.0);
            write!(
                f,
                r#"<rect class="{class}" x="{left:.1}" y="{top}" width="{width:.1}" height="18" rx="3"/>"#
            )?;
            let texts = [
                mark.tone.word().to_owned() + &fields,
                mark.tone.word().into(),
            ];
            if let Some(text) = texts
                .iter()
                .find(|text| text.width() as f64 * LETTER * 0.91 + 2.0 <= width)
            {
                write!(
                    f,
                    r#"<text class="inside" text-anchor="middle" x="{:.1}" y="{}">{}</text>"#,
                    left + width / 2.0,
                    y + 4.0,
                    escape(text)
                )?;
            } else {
                self.beside(f, row, at, mark.tone.word())?;
            }
        }
        writeln!(f, "</g>")
    }

    /// Writes a text after a mark or else before it, if there is room and no neighbour's can be there.
    fn beside(&self, f: &mut fmt::Formatter<'_>, row: &Row, at: usize, text: &str) -> fmt::Result {
        let ((mark, y), needed) = (row.marks[at], text.width() as f64 * LETTER + 22.0);
        let in_track = |(_, other): &&(&Mark, f64)| *other == y;
        let (next, previous) = (
            row.marks[at + 1..].iter().find(in_track),
            row.marks[..at].iter().rfind(in_track),
        );
        let (left, right) = (self.axis.x(mark.start), self.axis.x(mark.end));
        let (anchor, x) = match (next, previous) {
            _ if text.is_empty() => return Ok(()),
            _ if next.map_or(WIDTH, |(next, _)| self.axis.x(next.start)) - right >= needed => {
                ("start", right + 12.0)
            }
            (None, Some((previous, _)))
                if left - self.axis.x(previous.end) >= needed + self.reach(previous) =>
            {
                ("end", left - 12.0)
            }
            _ => return Ok(()),
        };
        write!(
            f,
            r#"<text class="faint" text-anchor="{anchor}" x="{x:.1}" y="{}">{}</text>"#,
            y + 4.0,
            escape(text)
        )
    }

    /// How far to its right a mark's text may go.
    fn reach(&self, mark: &Mark) -> f64 {
        let text = self.words.fields(mark.fields());
        text.width().max(mark.tone.word().len()) as f64 * LETTER + 22.0
    }

    /// Stacked columns, of which the tallest fills the lane.
    fn counts(&self, f: &mut fmt::Formatter<'_>, row: &Row) -> fmt::Result {
        let mut columns: BTreeMap<u32, BTreeMap<Tone, u64>> = BTreeMap::new();
        for (time, tone, count) in row.lane.counts() {
            let column = columns
                .entry((self.axis.x(time) / COLUMN) as u32)
                .or_default();
            *column.entry(tone).or_default() += count;
        }
        let tallest = columns
            .values()
            .map(|column| column.values().sum())
            .max()
            .unwrap_or(1_u64);
        let floor = row.top + PADDING + COUNTS;
        for (column, tones) in columns {
            let (x, mut y) = (f64::from(column) * COLUMN, floor);
            for (tone, count) in tones {
                // A rare outcome stays visible.
                let height = ((COUNTS - 4.0) * count as f64 / tallest as f64).max(1.0);
                y -= height;
                writeln!(
                    f,
                    r#"<rect class="{}" x="{x}" y="{y:.1}" width="{}" height="{height:.1}"><title>{}: {count}</title></rect>"#,
                    class(tone),
                    COLUMN - 1.5,
                    tone.word()
                )?;
            }
        }
        writeln!(
            f,
            r#"<text class="faint" x="{MARGIN}" y="{}">{} in all</text>"#,
            floor - 10.0,
            row.lane.total
        )
    }

    fn legend(&self, f: &mut fmt::Formatter<'_>, y: f64) -> fmt::Result {
        let tones = self.rows.iter().flat_map(|row| row.lane.counts());
        let mut x = MARGIN + 6.0;
        for tone in tones.map(|(_, tone, _)| tone).collect::<BTreeSet<_>>() {
            point(f, tone, x, y - 4.0)?;
            writeln!(
                f,
                r#"<text class="faint" x="{:.1}" y="{y}">{}</text>"#,
                x + 12.0,
                tone.word()
            )?;
            x += 32.0 + tone.word().len() as f64 * LETTER;
        }
        Ok(())
    }
}

fn point(f: &mut fmt::Formatter<'_>, tone: Tone, x: f64, y: f64) -> fmt::Result {
    match tone {
        Tone::Match => write!(
            f,
            r#"<path class="match" d="M{x:.1} {}l8 8-8 8-8-8z"/>"#,
            y - 8.0
        ),
        _ => write!(
            f,
            r#"<circle class="{}" cx="{x:.1}" cy="{y}" r="5"/>"#,
            class(tone)
        ),
    }
}

impl fmt::Display for Drawing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, legend) = (self.bottom + 18.0, self.bottom + 46.0);
        let height = legend + 18.0 * self.notes.len() as f64 + MARGIN;
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" class="cedro-timeline" role="img" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">"#
        )?;
        writeln!(
            f,
            "<title>Events, windows and matches over time</title>\n<style>{STYLE}</style>"
        )?;
        writeln!(
            f,
            r#"<rect class="ground" x=".5" y=".5" width="{}" height="{}" rx="8"/>"#,
            WIDTH - 1.0,
            height - 1.0
        )?;
        let (ticks, origin) = self.axis.ticks(self.words.style, LETTER);
        writeln!(
            f,
            r#"<text class="faint" x="{MARGIN}" y="{scale}">{}</text>"#,
            escape(&origin)
        )?;
        for (x, label) in ticks {
            writeln!(
                f,
                r#"<path class="grid" d="M{x:.1} {}V{}"/>"#,
                MARGIN - PADDING,
                self.bottom + 4.0
            )?;
            let half = label.len() as f64 * LETTER / 2.0;
            if x - half > MARGIN + (origin.len() + 1) as f64 * LETTER && x + half < WIDTH {
                writeln!(
                    f,
                    r#"<text class="faint" text-anchor="middle" x="{x:.1}" y="{scale}">{label}</text>"#
                )?;
            }
        }
        self.rows.iter().try_for_each(|row| self.heading(f, row))?;
        if self.rows.iter().map(|row| row.lane.total).sum::<u64>() <= MAX_LINKED_MARKS {
            let mut marks = self.rows.iter().flat_map(|row| &row.marks);
            marks.try_for_each(|&(mark, y)| self.causes(f, mark, y))?;
        }
        for row in &self.rows {
            match row.lane.is_thinned() {
                true => self.counts(f, row)?,
                false => (0..row.marks.len()).try_for_each(|at| self.mark(f, row, at))?,
            }
        }
        self.legend(f, legend)?;
        for (note, line) in self.notes.iter().zip(1..) {
            let y = legend + 18.0 * f64::from(line);
            writeln!(
                f,
                r#"<text class="faint" x="{MARGIN}" y="{y}">{note}</text>"#
            )?;
        }
        writeln!(f, "</svg>")
    }
}
