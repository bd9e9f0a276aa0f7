//! The events that a program's inputs ask for.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use cedro::Program;
use cedro_io::{Events, ReadOptions, Step, WantedType};
use indicatif::{ProgressBar, ProgressStyle};

use super::InputArgs;
use crate::failure::{Failure, say};

/// A run that is over sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(500);

/// The events of the command line's inputs, in time order.
pub struct Source {
    /// The stream. An event's wanted type is an index into [`Source::inputs`].
    pub events: Events,
    /// The index in the program of each input that a query reads.
    pub inputs: Vec<usize>,
    /// Counts the events that have been taken.
    pub meter: Meter,
}

impl Source {
    /// Reads and sorts the files, and starts on the pipes.
    pub fn open(args: &InputArgs, program: &Program) -> Result<Self, Failure> {
        Self::open_with(args, program, &args.read_options())
    }

    /// As [`Source::open`], with several threads to read a large file.
    pub fn open_on(threads: usize, args: &InputArgs, program: &Program) -> Result<Self, Failure> {
        let mut options = args.read_options();
        options.threads = threads;
        Self::open_with(args, program, &options)
    }

    /// As [`Source::open`], with each event's file and line after its values.
    pub fn open_with_places(args: &InputArgs, program: &Program) -> Result<Self, Failure> {
        let mut options = args.read_options();
        options.places = true;
        Self::open_with(args, program, &options)
    }

    fn open_with(
        args: &InputArgs,
        program: &Program,
        options: &ReadOptions,
    ) -> Result<Self, Failure> {
        let (wanted, inputs) = WantedType::of_program(program);
        Self::open_types(args, &wanted, inputs, options)
    }

    /// Reads every event with all its fields, for [`cedro_io::Event::write_whole`].
    pub fn open_whole(args: &InputArgs) -> Result<Self, Failure> {
        let mut options = args.read_options();
        options.whole = true;
        let mut source = Self::open_types(args, &[], Vec::new(), &options)?;
        source.meter.progress = Progress::new("feeding", "{human_pos} of {human_len} events");
        Ok(source)
    }

    fn open_types(
        args: &InputArgs,
        wanted: &[WantedType],
        inputs: Vec<usize>,
        options: &ReadOptions,
    ) -> Result<Self, Failure> {
        match args.uses_of_stdin() {
            0 => {}
            1 if !io::stdin().is_terminal() => {}
            1 => say("note", "reading events from the keyboard; Ctrl-D ends them"),
            _ => return Err(Failure::Message("`-` can be given only once".into())),
        }
        let mut reading = Progress::new("reading", "{bytes} of {total_bytes}");
        let show = |done, total| reading.show(done, total);
        let events = Events::open(args.inputs()?, wanted, options, show)?;
        let total = Some(events.report().events).filter(|_| !io::stdout().is_terminal());
        Ok(Self {
            events,
            inputs,
            meter: Meter {
                progress: Progress::new("matching", "{human_pos} of {human_len} events"),
                total,
                taken: 0,
                shown: 0,
            },
        })
    }

    /// The next step, with the program's index of the input if it is an event that a query reads.
    #[inline]
    pub fn step(&mut self) -> Result<(Step<'_>, Option<usize>), Failure> {
        self.meter.add(1);
        let step = self.events.step()?;
        let input = match &step {
            Step::Event(event) => event.wanted_type().map(|wanted| self.inputs[wanted]),
            Step::Waiting(_) | Step::End => {
                self.meter.end();
                None
            }
        };
        Ok((step, input))
    }
}

/// Shows how far the matching has come.
pub struct Meter {
    progress: Progress,
    /// How many events the files hold, or none where a bar would be wrong or in the way.
    total: Option<u64>,
    taken: u64,
    shown: u64,
}

impl Meter {
    /// Counts events.
    #[inline]
    pub fn add(&mut self, events: u64) {
        self.taken += events;
        if self.taken - self.shown >= 1 << 14
            && let Some(total) = self.total
        {
            self.shown = self.taken;
            self.progress.show(self.taken, total);
        }
    }

    /// Takes the bar away for good.
    pub fn end(&mut self) {
        (self.total, self.progress.bar) = (None, None);
    }
}

/// A bar on standard error, if that is a terminal. It clears itself when dropped.
struct Progress {
    template: String,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    fn new(task: &str, amount: &str) -> Self {
        Self {
            template: format!("{task} {{wide_bar}} {amount}, {{eta}} left"),
            started: Instant::now(),
            bar: None,
        }
    }

    fn show(&mut self, done: u64, total: u64) {
        if self.bar.is_none() && self.started.elapsed() >= BAR_DELAY {
            let style = ProgressStyle::with_template(&self.template).ok();
            self.bar = style.map(|style| ProgressBar::new(total).with_style(style));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(done);
        }
    }
}
