//! The events of a stream of packs.

use std::collections::VecDeque;

use cedro_kernel::Instant;
use serde_json::Value;

use super::Record;
use super::packs::{Encoding, Packs, Piece};
use super::resolve::Resolver;
use crate::reader::Poll;
use crate::window::{Window, too_long};
use crate::{JsonDecoder, ReadError, ReadOptions, TimeUnit, WantedType};

/// How many bytes of events may wait for the end of their pack.
const MAX_HELD_BYTES: usize = 16 << 20;

/// A pack need not be in order, so its events wait for its end and are sorted.
pub(crate) struct SenmlReader {
    pub decoder: JsonDecoder,
    packs: Packs,
    resolver: Resolver,
    /// The types that a query reads, unless the options set the type.
    wanted: Vec<String>,
    /// The present, unless it moves on with the clock.
    now: Option<Instant>,
    /// The clock's time when the held records began to arrive.
    present: Option<Instant>,
    /// The time, line and JSON of each event.
    held: Vec<(Instant, u64, String)>,
    held_bytes: usize,
    ready: VecDeque<(Instant, u64, String)>,
    /// It waits for the events that were read before it.
    error: Option<ReadError>,
    is_at_line_end: bool,
}

impl SenmlReader {
    pub fn new(
        encoding: Encoding,
        is_stored: bool,
        wanted: &[WantedType],
        options: &ReadOptions,
    ) -> Self {
        let mut options = options.clone();
        (options.time_fields, options.time_unit) = (vec!["time".into()], Some(TimeUnit::Seconds));
        let names_decide = options.event_type.is_none() && options.type_field.is_none();
        let names = wanted.iter().filter(|_| names_decide);
        let mut decoder = JsonDecoder::new(wanted, &options);
        decoder.builder.report.senml_without_type = names_decide;
        let now = options.now.or(is_stored.then(wall_clock));
        Self {
            decoder,
            packs: Packs::new(encoding),
            resolver: Resolver::default(),
            wanted: names.map(|wanted| wanted.name.to_lowercase()).collect(),
            now,
            present: None,
            held: Vec::new(),
            held_bytes: 0,
            ready: VecDeque::new(),
            error: None,
            is_at_line_end: false,
        }
    }

    pub fn poll(&mut self, window: &mut Window) -> Result<Poll, ReadError> {
        loop {
            if let Some((_, line, event)) = self.ready.pop_front() {
                let decoded = self.decoder.decode(event.as_bytes(), None).map(drop);
                decoded.map_err(|error| self.place(error, line))?;
                self.decoder.builder.locate_at(line);
                return Ok(Poll::Event);
            }
            if let Some(error) = self.error.take() {
                return Err(error);
            }
            let stalled = match self.advance(window) {
                Ok(stalled) => stalled,
                Err(error) => {
                    self.error = Some(self.place(error, window.line()));
                    self.release();
                    None
                }
            };
            if let Some(poll) = stalled.filter(|_| self.ready.is_empty()) {
                return Ok(poll);
            }
        }
    }

    /// Takes one piece, or tells why there is none.
    fn advance(&mut self, window: &mut Window) -> Result<Option<Poll>, ReadError> {
        let next = self.packs.next(window.rest(), window.ended());
        let next = next.map_err(|why| ReadError::fatal(self.packs.at_next(&why)))?;
        let Some((piece, length)) = next else {
            if window.is_full() {
                return Err(ReadError::fatal(self.packs.at_next(&too_long())));
            }
            // A pack may be an endless stream, whose writer pauses between records.
            let may_be_stream = match self.packs.encoding {
                Encoding::Json => self.is_at_line_end,
                Encoding::Cbor => self.packs.left.is_none(),
            };
            if window.ended() || (may_be_stream && window.rest().is_empty()) {
                self.release();
                self.present = None;
            }
            let poll = if window.ended() {
                Poll::End
            } else {
                Poll::Starved
            };
            return Ok(Some(poll));
        };
        let line = window.line();
        self.is_at_line_end = window.rest().starts_with(b"\n");
        window.consume(length);
        match piece {
            Piece::Filler => {}
            Piece::Edge => {
                self.release();
                (self.resolver, self.present) = (Resolver::default(), None);
            }
            Piece::Record(record) => {
                let held = record.and_then(|record| self.hold(record, line));
                held.map_err(|why| ReadError::row(self.packs.at_last(&why)).at_line(line))?;
            }
        }
        Ok(None)
    }

    fn hold(&mut self, record: Record, line: u64) -> Result<(), String> {
        let now = self
            .now
            .unwrap_or_else(|| *self.present.get_or_insert_with(wall_clock));
        let Some(found) = self.resolver.resolve(record, now)? else {
            return Ok(());
        };
        self.decoder.builder.report.relative_times += u64::from(found.offset.is_some());
        for event in found.events(|name| self.wanted.contains(&name.to_lowercase())) {
            let event = Value::Object(event).to_string();
            self.held_bytes += event.len();
            self.held.push((found.time, line, event));
        }
        if self.held_bytes >= MAX_HELD_BYTES {
            self.release();
        }
        Ok(())
    }

    fn release(&mut self) {
        self.held.sort_by_key(|&(time, ..)| time);
        self.ready.extend(self.held.drain(..));
        self.held_bytes = 0;
    }

    /// CBOR has no lines.
    fn place(&self, mut error: ReadError, line: u64) -> ReadError {
        let line = error.line.unwrap_or(line);
        error.line = Some(line).filter(|_| self.packs.encoding == Encoding::Json);
        error
    }
}

fn wall_clock() -> Instant {
    Instant::from_micros(jiff::Timestamp::now().as_microsecond())
}
