//! `cedro run`: replays events through queries on a simulated clock.

mod alerts;
mod engine;
mod input_args;
mod printer;
mod replay_args;
mod source;
mod summary;
mod whole;

use std::io;
use std::path::PathBuf;
use std::sync::Mutex;

use cedro::{Match, Options, Program, Replay, Shards, Share};
use cedro_io::{Event, FileEvents, Step, TimeStyle};
use cedro_kernel::Instant;

use crate::failure::{Failure, say};
use crate::timeline::Timeline;
use alerts::Alerts;
pub use engine::Engine;
pub use input_args::InputArgs;
pub use input_args::{one_of, time_zone};
pub use printer::Printer;
pub use replay_args::{Ending, ReplayArgs};
pub use source::Source;
pub use summary::{count, describe_absences, describe_fields, describe_reading};
pub use whole::{Next, WholeEvents};

/// The arguments of `cedro run`.
#[derive(clap::Args)]
pub struct RunArgs {
    /// The most entries that one clause may hold; further arrivals are refused and counted
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    capacity: Option<u32>,
    /// How many threads run the queries; the matches and their order stay the same
    #[arg(long, value_name = "N", default_value_t = 1,
        value_parser = clap::value_parser!(u16).range(1..=Shards::MAX_THREADS as i64))]
    threads: u16,
    /// Also draw the events, windows and matches in this file
    #[arg(long, value_name = "FILE.svg", conflicts_with = "threads")]
    timeline: Option<PathBuf>,
    #[command(flatten)]
    replay: ReplayArgs,
}

/// Runs the queries over the events, and prints the matches and a summary.
pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let mut options = Options::default();
    if let Some(capacity) = args.capacity {
        options = options.capacity(capacity);
    }
    let (threads, timeline, args) = (args.threads, &args.timeline, &args.replay);
    let until = args.until()?;
    let program = args.program(options)?;
    if let Some(path) = timeline {
        let mut timeline = Timeline::new(&program, path)?;
        let style = run_on(&mut timeline, 1, &program, args, until)?;
        return timeline.finish(&style);
    }
    if threads == 1 {
        return run_on(Replay::new(&program), 1, &program, args, until).map(drop);
    }
    let shards = Shards::new(&program, threads.into())
        .map_err(|error| Failure::Message(format!("--threads {threads}: {error}")))?;
    if !(0..program.queries().len()).any(|query| shards.divides(query)) {
        say(
            "note",
            "no query can be divided by key, so each runs whole on one thread",
        );
    }
    run_on(shards, threads.into(), &program, args, until).map(drop)
}

/// Gives the form that the input's times had.
fn run_on(
    replay: impl Engine,
    threads: usize,
    program: &Program,
    args: &ReplayArgs,
    until: Option<Instant>,
) -> Result<TimeStyle, Failure> {
    let mut source = Source::open_on(threads, &args.input, program)?;
    let mut run = Run {
        replay,
        printer: args.output.printer(program),
        clock: None,
        matched: 0,
        late: 0,
    };

    let fed = match source.events.take_files() {
        Some(files) => run.feed_files(files, &mut source),
        None => run.feed(&mut source),
    };
    source.meter.end();
    if fed.is_ok()
        && let Some(end) = until.or(args.drain.then_some(Instant::MAX))
    {
        if args.drain {
            run.catch_up()?;
            run.replay.stop_ticks();
        }
        run.run_to(end)?;
    }
    // What matched before a broken row on a pipe is still printed.
    let flushed = run.catch_up();
    fed?;
    flushed?;

    let ending = Ending {
        until,
        clock: run.clock,
        late: run.late,
        matched: run.matched,
        open_windows: run.replay.open_windows(),
        losses: run.replay.losses(),
    };
    ending.report(args, program, &source);
    Ok(source.events.time_style().cloned().unwrap_or_default())
}

struct Run<E> {
    replay: E,
    printer: Printer,
    /// The time of the latest event.
    clock: Option<Instant>,
    matched: u64,
    /// Events that the engine found late, although the source keeps them in order.
    late: u64,
}

impl<E: Engine> Run<E> {
    fn feed_files(&mut self, mut files: FileEvents, source: &mut Source) -> Result<(), Failure> {
        if let Some(style) = source.events.time_style() {
            self.printer.set_time_style(style.clone());
        }
        let (inputs, meter) = (&source.inputs[..], &mut source.meter);
        let input_of = |event: Event<'_>| event.wanted_type().map(|wanted| inputs[wanted]);
        if let Some(shards) = self.replay.shards() {
            let meter = Mutex::new(meter);
            let feed = |share: &mut Share<'_>| {
                // Whichever thread comes first shows the progress.
                let (mut files, mut meter) = (files.clone(), meter.try_lock().ok());
                while let Some(events) = files.next_few()? {
                    let mut count = 0;
                    let events = events.inspect(|_| count += 1);
                    if !share.push_all(events.map(|e| (input_of(e), e.time(), e.values()))) {
                        break;
                    }
                    meter.iter_mut().for_each(|meter| meter.add(count));
                }
                Ok::<_, Failure>(())
            };
            let (printer, matched) = (&mut self.printer, &mut self.matched);
            self.late += shards.share(feed, |found| Ok(print(printer, matched, found)?))?;
            self.clock = Some(shards.now()).filter(|&now| now > Instant::MIN);
            return Ok(());
        }
        while let Some(events) = files.next_few()? {
            for event in events {
                self.push(event, input_of(event))?;
                self.print()?;
                meter.add(1);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, event: Event<'_>, input: Option<usize>) -> io::Result<()> {
        let time = event.time();
        self.run_to(time)?;
        self.clock = Some(time);
        if let Some(input) = input {
            let pushed = event.with_values(|values| self.replay.push(input, time, values));
            self.late += u64::from(pushed.is_err());
        }
        Ok(())
    }

    fn feed(&mut self, source: &mut Source) -> Result<(), Failure> {
        let mut has_style = false;
        let mut alerts = Alerts::default();
        loop {
            match source.step()? {
                (Step::Event(event), input) => self.push(event, input)?,
                (Step::Waiting(floor), _) => {
                    if let Some(floor) = floor {
                        self.run_to(floor)?;
                    }
                    self.catch_up()?;
                    alerts.tell(&source.events, &mut self.replay);
                }
                (Step::End, _) => return Ok(()),
            }
            if !has_style && let Some(style) = source.events.time_style() {
                self.printer.set_time_style(style.clone());
                has_style = true;
            }
            self.print()?;
        }
    }

    /// Moves the clock a timer at a time, so that a long jump does not pile up matches.
    #[inline(always)]
    fn run_to(&mut self, time: Instant) -> io::Result<()> {
        while self.replay.step(time) {
            self.print()?;
        }
        self.print()
    }

    /// Prints every match up to the clock's time.
    fn catch_up(&mut self) -> io::Result<()> {
        while self.replay.wait() {
            self.print()?;
        }
        self.printer.flush()
    }

    #[inline(always)]
    fn print(&mut self) -> io::Result<()> {
        for found in self.replay.matches() {
            print(&mut self.printer, &mut self.matched, found)?;
        }
        Ok(())
    }
}

#[inline(never)]
fn print(printer: &mut Printer, matched: &mut u64, found: Match<'_>) -> io::Result<()> {
    *matched += 1;
    printer.write(found.query(), found.time(), found.start(), found.values())
}
