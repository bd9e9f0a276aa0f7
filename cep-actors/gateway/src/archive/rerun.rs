//! Runs a query over a stretch of history, with the engine that runs it live.

use std::ops::ControlFlow::{self, Break, Continue};
use std::time;

use cedro::{Duration, Instant, Options, Program, Replay};
use cedro_lang::{StatementKind, fold};

use super::reach::{reach, sources};
use super::{Archive, Cause, Kind, Output, Selection, Trouble};
use crate::catalogue::{Catalogue, Refusal};
use crate::core::Printer;
use crate::hub::Shared;

pub(crate) const MOST_MATCHES: usize = 100_000;
const LONGEST: time::Duration = time::Duration::from_secs(60);
const MOST_STATE_BYTES: usize = 512 << 20;
const STEPS_BETWEEN_CHECKS: u32 = 64;

/// A query with the others that it needs.
pub(crate) struct Rerun {
    program: Program,
    query: usize,
    /// The folded types that the gateway would read if the query were installed.
    read: Vec<String>,
}

pub(crate) struct Stretch {
    /// Matches that end between these are given.
    pub from: Instant,
    pub to: Instant,
    /// How long before `from` to begin, if not as long as the query needs.
    pub lead: Option<Duration>,
    /// The time up to which the gateway may decide.
    pub decided: Instant,
    pub follows_wall: bool,
    pub limit: Option<usize>,
}

/// What was done.
pub(crate) struct Replayed {
    /// The times that it wanted to read. The first is [`Instant::MIN`] for all there is.
    pub wanted: (Instant, Instant),
    /// Whether there are more matches than the `limit`.
    pub is_cut: bool,
    /// How many arrivals a clause had no room for, or lacked their key.
    pub left_out: u64,
}

pub(crate) enum Failure {
    Archive(Trouble),
    Limit(String),
    Stopping,
}

impl Rerun {
    /// Takes a body as `PUT /queries/NAME` does, and changes nothing.
    pub fn compile(catalogue: &Catalogue, body: &str, options: &Options) -> Result<Self, Refusal> {
        let mut statements = cedro_lang::statements(body).into_iter();
        let name = statements.find(|it| matches!(it.kind, StatementKind::Query));
        let name = name.map_or("NAME".into(), |it| it.name);
        let whole = catalogue.put(&name, body, options)?;
        let index_in = |program: &Program| {
            let mut queries = program.queries().iter();
            (queries.position(|it| fold(it.name()) == fold(&name))).ok_or(Refusal::NoSuchQuery)
        };
        let needed = sources(whole.program.checked(), index_in(&whole.program)?);
        let needed = needed.iter().map(|&it| whole.program.queries()[it].name());
        let program = whole.catalogue.only(needed).compile(options)?.program;
        let read = whole.program.inputs().iter().filter(|it| it.is_read());
        Ok(Self {
            query: index_in(&program)?,
            read: read.map(|input| fold(input.name())).collect(),
            program,
        })
    }

    /// When the graph's time would have begun, as far as the archive reaches back.
    fn origin(&self, archive: &Archive, follows_wall: bool) -> Result<Option<Instant>, Trouble> {
        let selection = Selection {
            types: Some(self.read.clone()),
            kind: Some(Kind::Event),
            ..Selection::between(Instant::MIN, Instant::MAX)
        };
        let mut first = None;
        archive.scan(&selection, |(time, _), _| {
            first = Some(Instant::from_micros(time));
            Break(())
        })?;
        let gaps = archive.gaps(Instant::MIN, Instant::MAX).into_iter();
        let expired = gaps.filter(|gap| gap.cause == Cause::Expired);
        let began = archive.state.lock().began;
        let began = expired.map(|gap| gap.to).chain(began).max();
        // On the events' clock, time begins with the first event that is read.
        let began = began.filter(|_| follows_wall || first.is_none());
        Ok(first.into_iter().chain(began).min())
    }

    pub fn run(
        &self,
        shared: &Shared,
        stretch: &Stretch,
        output: &mut Output,
    ) -> Result<Replayed, Failure> {
        let archive = &shared.archive;
        let lead = stretch.lead.or_else(|| reach(self.program.checked()));
        let start = lead.map_or(Instant::MIN, |lead| stretch.from - lead);
        let end = (stretch.to).min(stretch.decided - self.program.queries()[self.query].latency());
        let mut run = Run {
            replay: Replay::new(&self.program),
            printer: Printer::new(&self.program, &shared.zone),
            query: self.query,
            began: time::Instant::now(),
            steps: 0,
            shared,
            stretch,
            output,
        };
        let origin = self
            .origin(archive, stretch.follows_wall)
            .map_err(Failure::Archive)?;
        let mut flow = Continue(());
        if let Some(first) = origin.map(|it| it.max(start)).filter(|&it| it <= end) {
            run.replay.advance(first);
            let read = archive.inputs(&self.program, (first, end), |input, time, values| {
                flow = run.advance(time);
                if flow.is_break() {
                    return Break(());
                }
                // Events come in order of time, and none is beyond the gateway's clock.
                let _ = run.replay.push(input, time, values);
                Continue(())
            });
            read.map_err(Failure::Archive)?;
            if flow.is_continue() {
                flow = run.advance(end);
            }
        }
        match flow {
            Break(Some(failure)) => Err(failure),
            _ => Ok(Replayed {
                wanted: (start, end),
                is_cut: flow.is_break(),
                left_out: run.replay.losses().iter().map(cedro::Loss::count).sum(),
            }),
        }
    }
}

struct Run<'a> {
    replay: Replay,
    printer: Printer,
    query: usize,
    began: time::Instant,
    steps: u32,
    shared: &'a Shared,
    stretch: &'a Stretch,
    output: &'a mut Output,
}

impl Run<'_> {
    /// Fires the timers up to a time, and takes the matches. It breaks without a failure when it has
    /// as many as were asked for.
    fn advance(&mut self, time: Instant) -> ControlFlow<Option<Failure>> {
        loop {
            let has_more = self.replay.step(time);
            self.take_matches()?;
            self.steps = self.steps.wrapping_add(1);
            if self.steps.is_multiple_of(STEPS_BETWEEN_CHECKS) {
                self.check_limits()?;
            }
            if !has_more {
                return Continue(());
            }
        }
    }

    fn take_matches(&mut self) -> ControlFlow<Option<Failure>> {
        let is_wanted =
            |it: &cedro::Match<'_>| it.query() == self.query && it.time() >= self.stretch.from;
        for found in self.replay.matches().filter(is_wanted) {
            if Some(self.output.rows()) == self.stretch.limit {
                return Break(None);
            }
            if self.output.rows() >= MOST_MATCHES || self.output.is_full() {
                return Break(Some(Failure::Limit(format!(
                    "its matches are over the limit of {MOST_MATCHES}, or of 32 MiB; choose a \
                     shorter stretch, or take the first ones with `limit`"
                ))));
            }
            self.output
                .add(self.printer.print_unnumbered(&found).as_bytes());
        }
        Continue(())
    }

    fn check_limits(&self) -> ControlFlow<Option<Failure>> {
        let what = match () {
            () if *self.shared.stopping.borrow() => return Break(Some(Failure::Stopping)),
            () if self.began.elapsed() > LONGEST => format!("{} s", LONGEST.as_secs()),
            () if self.replay.memory() > MOST_STATE_BYTES => {
                format!("{} MiB of state", MOST_STATE_BYTES >> 20)
            }
            () => return Continue(()),
        };
        Break(Some(Failure::Limit(format!(
            "it takes more than the limit of {what}; choose a shorter stretch, or say with `lead` \
             how long before `from` to begin"
        ))))
    }
}
