//! Finds a table's header, separator and time column.
//!
//! The header is the last line that names a time column before the first line that has a time in
//! it. That passes over titles and settles the separator without looking past the first event, so
//! a pipe is never held up.

use super::remarks::{split_remark, time_unit};
use super::split::{Row, SPACES};
use crate::error::list;
use crate::options::TIME_NAMES;
use crate::text::decode_text;
use crate::time::{looks_like_date, looks_like_time};
use crate::{ReadError, ReadOptions};

/// In order of preference: the rarer a character is in text, the more its presence says.
pub(super) const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', SPACES];

#[derive(Clone)]
pub(crate) struct Layout {
    pub(super) separator: u8,
    pub(super) names: Vec<String>,
    /// The columns whose texts together are the time.
    pub(super) time: Vec<usize>,
    /// Whether each row starts with a cell that the header does not name, as R writes it.
    pub(super) row_names: bool,
    pub(super) has_header: bool,
    /// How many cells the header has, counting empty ones at its end.
    header_cells: usize,
    /// The offset of the header, or of the first row if there is none.
    pub(super) start: usize,
    /// The offset after the header.
    pub(super) body: usize,
}

/// A column as a field of a whole event.
pub(super) struct Key {
    pub name: String,
    pub cell: usize,
    /// Whether another column would be taken for this one, were it left out of a row.
    pub has_namesake: bool,
}

impl Layout {
    fn new(names: Vec<String>, separator: u8, options: &ReadOptions) -> Option<Self> {
        let time = if options.time_fields.is_empty() {
            vec![time_column(&names)?]
        } else {
            let named = options.time_fields.iter();
            named
                .map(|name| column(&names, name))
                .collect::<Option<_>>()?
        };
        Some(Self {
            separator,
            names,
            time,
            row_names: false,
            has_header: options.columns.is_empty(),
            header_cells: 0,
            start: 0,
            body: 0,
        })
    }

    /// The time of a row, put together in `joined` if it takes several cells.
    #[inline]
    pub(super) fn time_of<'a>(&self, row: &'a Row, joined: &'a mut Vec<u8>) -> &'a [u8] {
        let shift = usize::from(self.row_names);
        if let [only] = self.time[..] {
            return row.cell(only + shift);
        }
        joined.clear();
        for column in &self.time {
            joined.extend_from_slice(row.cell(column + shift));
            joined.push(b' ');
        }
        joined
    }

    /// The named columns. Of two with one name, the first.
    pub(super) fn keys(&self) -> Vec<Key> {
        let stem = |name: &String| loose(split_remark(name).map_or(name, |(bare, _)| bare));
        let stems: Vec<_> = self.names.iter().map(stem).collect();
        let names = self.names.iter().enumerate();
        let first =
            names.filter(|&(at, name)| !name.is_empty() && column(&self.names, name) == Some(at));
        let key = |(at, name): (usize, &String)| Key {
            name: name.clone(),
            cell: at + usize::from(self.row_names),
            has_namesake: stems.iter().filter(|it| **it == stems[at]).count() > 1,
        };
        first.map(key).collect()
    }

    /// This layout, adjusted so that `line` has a time, if that can be done.
    fn fitted(&self, line: &[u8], options: &ReadOptions) -> Option<Self> {
        let row = Row::of_line(line, self.separator);
        let fit = |row_names| {
            Self {
                row_names,
                ..self.clone()
            }
            .with_time(&row, options)
        };
        // With spaces, an extra cell is more likely the clock of a date.
        let is_plain = self.separator == SPACES && !line.starts_with(b"\"");
        if !self.has_header || is_plain || row.len() <= self.header_cells {
            return fit(false);
        }
        let filled = (0..row.len()).rfind(|&cell| !row.cell(cell).is_empty())? + 1;
        if filled > self.names.len() {
            return fit(filled == self.names.len() + 1);
        }
        // An empty extra cell is a trailing separator, unless a row name pushed the date along.
        let has_date = |layout: &Self| looks_like_date(layout.time_of(&row, &mut Vec::new()));
        match (fit(false), fit(true)) {
            (Some(plain), Some(shifted)) if has_date(&shifted) && !has_date(&plain) => {
                Some(shifted)
            }
            (None, shifted) => shifted.filter(has_date),
            (plain, _) => plain,
        }
    }

    /// This layout if `row` has a time in it, which may take joining a date to a time of day.
    fn with_time(self, row: &Row, options: &ReadOptions) -> Option<Self> {
        let fits =
            |layout: &Self| looks_like_time(layout.time_of(row, &mut Vec::new()).trim_ascii());
        if options.time_fields.is_empty()
            && let Some(date) = first_column(&self.names, &["date", "day"])
            && let Some(clock) = first_column(&self.names, &["time", "clock", "time_of_day"])
        {
            let time = vec![date, clock];
            let joined = Self {
                time,
                ..self.clone()
            };
            if row
                .cell(clock + usize::from(self.row_names))
                .contains(&b':')
                && fits(&joined)
            {
                return Some(joined);
            }
        }
        fits(&self).then_some(self)
    }
}

/// The column of this name. Failing that, `Temp (°C)` stands for `temp`.
pub(crate) fn column(names: &[String], name: &str) -> Option<usize> {
    first_column(names, &[name])
}

/// The column of this whole name. Failing an exact one, `Stop Cat` stands for `stop_cat`.
fn whole_column(names: &[String], name: &str) -> Option<usize> {
    let lower = name.trim().to_lowercase();
    let exact = names.iter().position(|name| name.to_lowercase() == lower);
    exact.or_else(|| {
        let wanted = Some(loose(name)).filter(|name| !name.is_empty())?;
        names.iter().position(|name| loose(name) == wanted)
    })
}

fn loose(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-', '/', '.'], "")
}

pub(super) fn first_column(names: &[String], choices: &[&str]) -> Option<usize> {
    let among = |names: &[String]| choices.iter().find_map(|name| whole_column(names, name));
    among(names).or_else(|| {
        let bare = |name: &String| split_remark(name).unwrap_or_default().0.to_owned();
        among(&names.iter().map(bare).collect::<Vec<_>>())
    })
}

/// The column with a usual name of the time. `T` comes last, since it may be a temperature.
fn time_column(names: &[String]) -> Option<usize> {
    let words: Vec<_> = TIME_NAMES.iter().copied().filter(|&n| n != "t").collect();
    first_column(names, &words).or_else(|| {
        column(names, "t").filter(|&found| {
            split_remark(&names[found]).is_none_or(|(_, unit)| !matches!(time_unit(unit), Ok(None)))
        })
    })
}

pub(super) fn names_in(line: &[u8], separator: u8) -> Vec<String> {
    let row = Row::of_line(line.strip_prefix(b"# ").unwrap_or(line), separator);
    let mut names: Vec<_> = row
        .cells()
        .map(|cell| decode_text(cell.trim_ascii()))
        .collect();
    while names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    names
}

/// As a spreadsheet writes for a cell that it could not work out, or could not fit.
fn begins_with_error_value(line: &[u8]) -> bool {
    let mut cells = line.split(|byte| b",;\t|".contains(byte));
    let (Some([b'#', word @ ..]), Some(_)) = (cells.next(), cells.next()) else {
        return false;
    };
    let is_shouted = matches!(word, [b'A'..=b'Z', .., b'!' | b'?']) && !word.contains(&b' ');
    is_shouted || word == b"N/A" || (word.len() > 1 && word.iter().all(|&byte| byte == b'#'))
}

/// Is shown the first lines of an input until it knows their layout.
pub(crate) struct LayoutSearch<'a> {
    options: &'a ReadOptions,
    separators: Vec<u8>,
    /// The readings of the latest line that could be the header, the likeliest first.
    candidates: Vec<Layout>,
    /// The cells of the first of the widest lines, to show if no header is found.
    widest: Vec<String>,
}

impl<'a> LayoutSearch<'a> {
    pub fn new(options: &'a ReadOptions) -> Self {
        Self {
            options,
            separators: SEPARATORS.to_vec(),
            candidates: Vec::new(),
            widest: Vec::new(),
        }
    }

    /// Looks at the line at `offset`, which is not blank.
    pub fn look(&mut self, line: &[u8], offset: usize) -> Option<Layout> {
        if let [b's', b'e', b'p', b'=', separator] = *line {
            self.separators = vec![separator];
            return None;
        }
        if !self.options.columns.is_empty() && self.candidates.is_empty() {
            self.propose_columns(line, offset);
        }
        let mut fitting = self.candidates.iter();
        if let Some(layout) = fitting.find_map(|layout| layout.fitted(line, self.options)) {
            return Some(layout);
        }
        if self.options.columns.is_empty() {
            self.propose_header(line, offset);
        }
        None
    }

    fn propose_columns(&mut self, line: &[u8], offset: usize) {
        // A line without a digit has no time, so it is a title or a header, not a broken row.
        let is_comment = line.starts_with(b"#") && !begins_with_error_value(line);
        if is_comment || !line.iter().any(u8::is_ascii_digit) {
            return;
        }
        let columns = &self.options.columns;
        let layouts = self.separators.iter().filter_map(|&separator| {
            let mut layout = Layout::new(columns.clone(), separator, self.options)?;
            (layout.start, layout.body) = (offset, offset);
            Some(layout)
        });
        self.candidates = layouts.collect();
        self.candidates.sort_by_key(|layout| {
            let cells = Row::of_line(line, layout.separator).len();
            (
                cells == 1,
                layout.separator == SPACES,
                columns.len().saturating_sub(cells),
            )
        });
    }

    fn propose_header(&mut self, line: &[u8], offset: usize) {
        /// Far more than any header takes, and little enough to keep the search quick.
        const MAX_HEADER_BYTES: usize = 256 << 10;
        let mut layouts = Vec::new();
        let is_aligned = line.windows(2).any(|pair| pair.trim_ascii().is_empty());
        let mut is_separated = false;
        for &separator in &self.separators {
            let names = names_in(&line[..line.len().min(MAX_HEADER_BYTES)], separator);
            // In `Time of day,v` the spaces are part of a name.
            if separator == SPACES && is_separated {
                continue;
            }
            is_separated |= names.len() > 1 && !(separator == b'\t' && is_aligned);
            if self.widest.is_empty() || (separator != SPACES && names.len() > self.widest.len()) {
                self.widest.clone_from(&names);
            }
            layouts.extend(Layout::new(names, separator, self.options));
        }
        for layout in &mut layouts {
            (layout.start, layout.body) = (offset, offset + line.len());
            layout.header_cells = Row::of_line(line, layout.separator).len();
        }
        layouts.sort_by_key(|layout| (layout.separator == SPACES, usize::MAX - layout.names.len()));
        // A comment or a broken row that happens to hold such a word does not unseat a header.
        let width = |layouts: &[Layout]| {
            (layouts.first()).map(|layout| (layout.separator != SPACES, layout.names.len()))
        };
        // Campbell's loggers write `TS` under the time column's name, as its unit.
        let is_units = (layouts.first().zip(self.candidates.first())).is_some_and(|(new, old)| {
            (new.separator, &new.time) == (old.separator, &old.time)
                && old.names.len() > 1
                && new.names[new.time[0]] == "TS"
        });
        if !is_units && width(&layouts) >= width(&self.candidates) {
            self.candidates = layouts;
        }
    }

    /// The likeliest layout, although no row has confirmed it. Its rows then get errors of their own.
    pub fn give_up(self) -> Result<Layout, ReadError> {
        if let Some(layout) = self.candidates.into_iter().next() {
            return Ok(layout);
        }
        let options = self.options;
        let given = !options.columns.is_empty();
        if given && let Some(layout) = Layout::new(options.columns.clone(), b',', options) {
            return Ok(layout);
        }
        let names = list(if given {
            &options.columns
        } else {
            &self.widest
        });
        let problem = match options.time_fields.as_slice() {
            [] => format!("found no time column among {names}; name it with --time-field"),
            named => format!(
                "--time-field names {}, but the columns are {names}",
                list(named)
            ),
        };
        Err(ReadError::fatal(match given {
            true => problem,
            false => format!("{problem} (a file without a header needs --columns)"),
        }))
    }
}
