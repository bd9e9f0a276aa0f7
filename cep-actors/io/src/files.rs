//! Reads files into sorted runs, a large one in several parts at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::{io, thread};

use crate::error::Kind;
use crate::input::Stored;
use crate::order::{Merge, Run, Sorter};
use crate::reader::{Poll, Reader};
use crate::{DateOrder, Event, ReadError, ReadOptions, Report, TimeStyle, WantedType};

/// The least that is worth a thread.
const MIN_PART_BYTES: u64 = 1 << 20;
/// Each part has a temporary file and buffers, so later files are read whole.
const MAX_PARTS: usize = 32;

/// The events of files, in time order. A clone reads them again by itself, on any thread.
#[derive(Clone)]
pub struct FileEvents(pub(crate) Merge);

impl FileEvents {
    /// The next few events, unless all have been taken.
    #[inline]
    pub fn next_few(&mut self) -> Result<Option<impl Iterator<Item = Event<'_>>>, ReadError> {
        self.0.stretch().map_err(cannot_spill)
    }
}

pub(crate) struct Loader<'a> {
    wanted: &'a [WantedType],
    options: &'a ReadOptions,
    /// How many bytes have been read.
    read: Arc<AtomicU64>,
    parts: usize,
    runs: Vec<Run>,
    sorter: Option<Sorter>,
    pub report: Report,
    pub style: Option<TimeStyle>,
}

impl<'a> Loader<'a> {
    pub fn new(wanted: &'a [WantedType], options: &'a ReadOptions) -> Self {
        Self {
            wanted,
            options,
            read: Arc::default(),
            parts: 0,
            runs: Vec::new(),
            sorter: None,
            report: Report::new(wanted),
            style: None,
        }
    }

    /// Reads a file, and meanwhile tells `progress` how many bytes of all files have been read.
    pub fn load(
        &mut self,
        name: &str,
        file: &Stored,
        mut progress: impl FnMut(u64),
    ) -> Result<(), ReadError> {
        let (read, order) = (self.read.clone(), self.survey_dates(name, file)?);
        let before = read.load(Ordering::Relaxed);
        let mut progress = || progress(read.load(Ordering::Relaxed));
        let (report, style) = match self.read_in_parts(name, file, order, &mut progress) {
            Some((runs, report, style)) => {
                self.close_sorter()?;
                self.runs.extend(runs);
                (report, style)
            }
            None => {
                read.store(before, Ordering::Relaxed);
                let bytes = file.bytes(read.clone()).map_err(unreadable(name))?;
                let mut reader = Reader::open(name, bytes, true, self.wanted, self.options)?;
                reader.builder_mut().times.order = order;
                let sorter = self.sorter.get_or_insert_with(Sorter::new);
                sort(&mut reader, sorter, |_| {
                    progress();
                    true
                })?;
                let builder = reader.builder();
                (builder.report(), builder.times.style.clone())
            }
        };
        self.report.absorb(&report);
        self.style = self.style.take().or(style);
        Ok(())
    }

    /// Gives nothing unless the outcome is sure to be that of one reader. A row that is cut by the
    /// end of a part is broken, so if no part has a broken row, each began where a row begins.
    fn read_in_parts(
        &mut self,
        name: &str,
        file: &Stored,
        order: Option<DateOrder>,
        progress: &mut dyn FnMut(),
    ) -> Option<(Vec<Run>, Report, Option<TimeStyle>)> {
        let most = (self.options.threads).min(MAX_PARTS - self.parts) as u64;
        let count = most.min(file.size / MIN_PART_BYTES);
        if count < 2 || self.options.places {
            return None;
        }
        let (parts, failed) = (file.divide(count)?, AtomicBool::new(false));
        let read_part = |index: usize, progress: &mut dyn FnMut()| {
            let mut attempt = || {
                // Every reader learns the format from the start of the file.
                let counter = Some(self.read.clone()).filter(|_| index == 0);
                let head = parts[0].bytes(counter.unwrap_or_default());
                let mut reader = Reader::open(name, head, true, self.wanted, self.options).ok()?;
                reader.can_jump().then_some(())?;
                reader.builder_mut().times.order = order;
                if index > 0 {
                    reader.jump_to(parts[index].bytes(self.read.clone()));
                }
                let (assumed, mut sorter) = (reader.assumptions(), Sorter::new());
                let is_sound = |reader: &Reader| {
                    let builder = reader.builder();
                    builder.report.skipped == 0
                        && (index == 0 || builder.report.units_rows + builder.times.repeated == 0)
                        && (index + 1 == parts.len() || reader.assumptions() == assumed)
                };
                let goes_on = |reader: &Reader| {
                    progress();
                    is_sound(reader) && !failed.load(Ordering::Relaxed)
                };
                sort(&mut reader, &mut sorter, goes_on)
                    .ok()?
                    .then_some(())?;
                let (runs, builder) = (sorter.finish().ok()?, reader.builder());
                Some((runs, builder.report(), builder.times.style.clone()))
            };
            let outcome = attempt();
            failed.fetch_or(outcome.is_none(), Ordering::Relaxed);
            outcome
        };
        let whole = thread::scope(|scope| {
            let spawn = |index| {
                thread::Builder::new().spawn_scoped(scope, move || read_part(index, &mut || {}))
            };
            let helpers: Vec<_> = (1..parts.len()).map(spawn).collect();
            let (mut runs, mut report, style) = read_part(0, progress)?;
            let is_date = |style: &TimeStyle| matches!(style, TimeStyle::Date(_));
            for helper in helpers {
                let (more, part, its_style) = helper.ok()?.join().ok()??;
                (is_date(style.as_ref()?) == is_date(&its_style?)).then_some(())?;
                runs.extend(more);
                report.continue_with(part);
            }
            Some((runs, report, style))
        })?;
        self.parts += parts.len();
        Some(whole)
    }

    fn close_sorter(&mut self) -> Result<(), ReadError> {
        if let Some(sorter) = self.sorter.take() {
            self.runs.extend(sorter.finish().map_err(cannot_spill)?);
        }
        Ok(())
    }

    /// The events of the files since the last call, if there were such files.
    pub fn take(&mut self) -> Result<Option<Merge>, ReadError> {
        self.close_sorter()?;
        let runs = Some(std::mem::take(&mut self.runs)).filter(|runs| !runs.is_empty());
        runs.map(Merge::new).transpose().map_err(cannot_spill)
    }

    /// If a file's dates are like `03/04/2024`, reads on until one shows which number is the day.
    fn survey_dates(&self, name: &str, file: &Stored) -> Result<Option<DateOrder>, ReadError> {
        let bytes = file.bytes(Arc::default()).map_err(unreadable(name))?;
        let mut reader = Reader::open(name, bytes, true, &[], self.options)?;
        loop {
            let polled = reader.poll();
            let times = &reader.builder().times;
            let goes_on = match polled {
                Ok(Poll::Event) => times.needs_order,
                Ok(Poll::Starved) => true,
                Ok(Poll::End) => false,
                // The real pass meets every other error again, and reports it.
                Err(error) => error.is_bad_row() || error.kind == Kind::AmbiguousDate,
            };
            if !goes_on || times.order.is_some() {
                return Ok(times.order);
            }
        }
    }
}

/// Gives `sorter` the reader's events as long as `goes_on`, which is also asked at the end.
fn sort(
    reader: &mut Reader,
    sorter: &mut Sorter,
    mut goes_on: impl FnMut(&Reader) -> bool,
) -> Result<bool, ReadError> {
    loop {
        match reader.poll()? {
            Poll::Event => sorter.push(reader.take_records()).map_err(cannot_spill)?,
            Poll::Starved if goes_on(reader) => {}
            Poll::Starved => return Ok(false),
            Poll::End => return Ok(goes_on(reader)),
        }
    }
}

fn unreadable(name: &str) -> impl Fn(io::Error) -> ReadError {
    move |error| ReadError::from(error).in_input(name)
}

#[cold]
pub(crate) fn cannot_spill(error: io::Error) -> ReadError {
    ReadError::fatal(format_args!(
        "cannot sort the events in {}: {error}; set TMPDIR to a folder with room, \
         or pipe them in if they are in order",
        std::env::temp_dir().display()
    ))
}
