//! Reads the events of one input in the order in which they stand.

use crate::builder::Builder;
use crate::event::{Record, record_length};
use crate::json::JsonReader;
use crate::senml::{SenmlReader, recognise};
use crate::stencil::Stencils;
use crate::table::{Layout, LayoutSearch, TableReader};
use crate::text::{Bytes, unpack};
use crate::window::{Window, too_long};
use crate::{
    DateOrder, DecimalMark, Event, JsonDecoder, ReadError, ReadOptions, TimeUnit, WantedType,
};

/// How many lines may stand before a table's first event.
const MAX_PREAMBLE_LINES: usize = 200;
/// After this many rows in a row that began no batch, only one in as many tries to.
const PATIENCE: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Poll {
    Event,
    /// The next poll reads from the input, and may block.
    Starved,
    End,
}

enum Format {
    Json(JsonReader),
    Table(TableReader),
    Senml(Box<SenmlReader>),
}

impl Format {
    fn find(
        window: &mut Window,
        is_stored: bool,
        wanted: &[WantedType],
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        let senml = |window: &mut Window, is_json| {
            let encoding = recognise(window, is_json, wanted, options)?;
            let reader = encoding.map(|it| SenmlReader::new(it, is_stored, wanted, options));
            Ok::<_, ReadError>(reader.map(|reader| Self::Senml(Box::new(reader))))
        };
        // CBOR has no lines to wait for.
        if let Some(cbor) = senml(window, false)? {
            return Ok(cbor);
        }
        Ok(match sniff(window, options)? {
            Sniffed::Json { has_arrays } => senml(window, true)?.unwrap_or_else(|| {
                Self::Json(JsonReader::new(
                    JsonDecoder::new(wanted, options),
                    has_arrays,
                ))
            }),
            Sniffed::Table(layout) => {
                Self::Table(TableReader::new(layout, window, wanted, options)?)
            }
        })
    }
}

enum Sniffed {
    Json { has_arrays: bool },
    Table(Layout),
}

pub(crate) struct Reader {
    name: String,
    window: Window,
    format: Format,
    starved: bool,
    /// The records of a batch of ordinary rows, and the offsets of the current one and the next.
    batch: Record,
    current: usize,
    next: usize,
    stencils: Stencils,
    /// How many polls have gone by without a batch.
    misses: u64,
    skip_bad_rows: bool,
    type_field: Option<String>,
}

impl Reader {
    /// Reads as far as it takes to tell the format. A stored file cannot block, so more of it is
    /// read to serve as a sample.
    pub fn open(
        name: &str,
        bytes: Bytes,
        is_stored: bool,
        wanted: &[WantedType],
        options: &ReadOptions,
    ) -> Result<Self, ReadError> {
        let open = || {
            let mut window = Window::new(unpack(bytes)?);
            if is_stored {
                window.preload()?;
            }
            let format = Format::find(&mut window, is_stored, wanted, options)?;
            Ok(Self {
                name: name.to_owned(),
                window,
                format,
                starved: false,
                batch: Record::default(),
                current: 0,
                next: 0,
                stencils: Stencils::new(),
                misses: 0,
                skip_bad_rows: options.skip_bad_rows,
                type_field: options.type_field.clone(),
            })
        };
        let mut reader = open().map_err(|error: ReadError| error.in_input(name))?;
        reader.builder_mut().place = options.places.then(|| name.to_owned());
        Ok(reader)
    }

    /// Whether a row can be read without those before it.
    pub fn can_jump(&self) -> bool {
        !matches!(self.format, Format::Senml(_))
    }

    /// Goes on with a later part of the input, which starts with a row.
    pub fn jump_to(&mut self, bytes: Bytes) {
        self.window = Window::new(bytes);
    }

    /// What rows can teach that changes how later rows are read.
    pub fn assumptions(&self) -> (Option<TimeUnit>, Option<DateOrder>, Option<DecimalMark>) {
        let mark = match &self.format {
            Format::Json(_) | Format::Senml(_) => None,
            Format::Table(table) => table.decimal_mark(),
        };
        (self.builder().times.unit, self.builder().times.order, mark)
    }

    #[inline]
    pub fn poll(&mut self) -> Result<Poll, ReadError> {
        if self.next == self.batch.len() {
            if std::mem::take(&mut self.starved) {
                (self.window.fill()).map_err(|error| error.in_input(&self.name))?;
            }
            if !self.read_batch() {
                return self.read_row();
            }
        }
        self.current = self.next;
        self.next += record_length(&self.batch.bytes()[self.next..]);
        Ok(Poll::Event)
    }

    #[inline(never)]
    fn read_batch(&mut self) -> bool {
        self.batch.clear();
        self.next = 0;
        self.misses += 1;
        let is_due = self.misses < PATIENCE || self.misses.is_multiple_of(PATIENCE);
        // A batch knows no line numbers, and only the wanted fields.
        if !is_due || self.builder().place.is_some() || self.builder().whole.is_some() {
            return false;
        }
        self.stencils.begin_batch();
        let length = self.window.with_page(|page| match &mut self.format {
            Format::Json(json) => json.batch(page, &mut self.stencils, &mut self.batch),
            Format::Table(table) => table.batch(page, &mut self.stencils, &mut self.batch),
            Format::Senml(_) => 0,
        });
        let length = length.unwrap_or(0);
        self.window.consume(length);
        if length > 0 {
            self.misses = 0;
        }
        length > 0
    }

    #[inline(never)]
    fn read_row(&mut self) -> Result<Poll, ReadError> {
        loop {
            let polled = match &mut self.format {
                Format::Json(json) => json.poll(&mut self.window),
                Format::Table(table) => table.poll(&mut self.window),
                Format::Senml(senml) => senml.poll(&mut self.window),
            };
            match polled {
                Ok(Poll::End) => return self.end(),
                Ok(poll) => {
                    self.starved = poll == Poll::Starved;
                    return Ok(poll);
                }
                Err(error) => self.skip(error)?,
            }
        }
    }

    #[cold]
    fn skip(&mut self, error: ReadError) -> Result<(), ReadError> {
        let error = error.in_input(&self.name);
        if !(self.skip_bad_rows && error.is_bad_row()) {
            return Err(error);
        }
        let report = &mut self.builder_mut().report;
        report.skipped += 1;
        report.first_skipped.get_or_insert(error);
        Ok(())
    }

    fn end(&self) -> Result<Poll, ReadError> {
        let report = &self.builder().report;
        match &self.type_field {
            Some(field) if report.events > 0 && report.untyped == report.events => {
                let cause = format!("--type-field names `{field}`, but no event has that field");
                Err(ReadError::fatal(cause).in_input(&self.name))
            }
            _ => Ok(Poll::End),
        }
    }

    /// The event that the latest poll found.
    #[inline]
    pub fn event(&self) -> Event<'_> {
        match self.next {
            0 => self.builder().record.event(),
            _ => Event::at(&self.batch.bytes()[self.current..]),
        }
    }

    /// The record of [`Reader::event`] and those that are ready after it, which no poll then finds.
    pub fn take_records(&mut self) -> &[u8] {
        self.next = self.batch.len();
        match self.next {
            0 => self.builder().record.bytes(),
            _ => &self.batch.bytes()[self.current..],
        }
    }

    #[inline]
    pub fn builder(&self) -> &Builder {
        match &self.format {
            Format::Json(json) => &json.decoder.builder,
            Format::Table(table) => &table.builder,
            Format::Senml(senml) => &senml.decoder.builder,
        }
    }

    pub fn builder_mut(&mut self) -> &mut Builder {
        match &mut self.format {
            Format::Json(json) => &mut json.decoder.builder,
            Format::Table(table) => &mut table.builder,
            Format::Senml(senml) => &mut senml.decoder.builder,
        }
    }
}

/// Tells the format from the first lines, and leaves them unread.
fn sniff(window: &mut Window, options: &ReadOptions) -> Result<Sniffed, ReadError> {
    let mut search = LayoutSearch::new(options);
    let (mut offset, mut lines) = (0, 0);
    while lines < MAX_PREAMBLE_LINES
        && let Some(line) = window.peek_line(offset)?
    {
        let length = line.len();
        match line.trim_ascii() {
            [] => {}
            [b'{' | 0x1E, rest @ ..] if starts_with_any(rest, b"\"{}") || lines == 0 => {
                return Ok(Sniffed::Json { has_arrays: false });
            }
            [b'[', rest @ ..] if starts_with_any(rest, b"{[]") => {
                return Ok(Sniffed::Json { has_arrays: true });
            }
            _ => {
                lines += 1;
                if let Some(layout) = search.look(line, offset) {
                    return Ok(Sniffed::Table(layout));
                }
            }
        }
        offset += length + 1;
    }
    if lines == 0 {
        // Nothing but white space: no events, in any format.
        return Ok(Sniffed::Json { has_arrays: false });
    }
    search.give_up().map(Sniffed::Table).map_err(|error| {
        if window.is_full() {
            ReadError::fatal(too_long()).at_line(lines as u64)
        } else if window.rest().contains(&0) {
            ReadError::fatal("this is not a text file")
        } else {
            error
        }
    })
}

/// Whether the first byte that is not white space, if there is one, is one of `bytes`.
fn starts_with_any(text: &[u8], bytes: &[u8]) -> bool {
    let first = text.trim_ascii_start().first();
    first.is_none_or(|byte| bytes.contains(byte))
}
