//! `cedro run --timeline`: draws events, windows and matches against time.

mod axis;
mod lanes;
mod svg;

use std::collections::HashMap;
use std::fs::OpenOptions;
use std::path::{Path, PathBuf};

use cedro::why::{Attempt, Clause, Fields, Origin, Outcome, Tracer, clauses};
use cedro::{Datum, EventError, Instant, Loss, Match, Program};
use cedro_clauses::plan::Kind;
use cedro_io::TimeStyle;
use cedro_io::why::{Words, decider};

use crate::failure::{Failure, say};
use crate::run::{Engine, count};
use lanes::{Lane, MAX_MARKS, Mark, Role, Subject, Tone};

/// The most lanes of each role.
const MAX_LANES: usize = 40;

/// A replay that keeps what is needed to draw it.
pub struct Timeline {
    path: PathBuf,
    program: Program,
    tracer: Tracer,
    /// One for each input, then one for each object.
    lanes: Vec<Lane>,
    /// How many of each role are in use, or would be.
    used: [usize; 3],
    queries: HashMap<String, usize>,
    clauses: Vec<Clause>,
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::Message(format!("--timeline {}: {cause}", path.display()))
}

impl Timeline {
    /// Fails at once if `path` cannot be written, or holds something that is no drawing.
    pub fn new(program: &Program, path: &Path) -> Result<Self, Failure> {
        let is_svg = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("svg"));
        if !is_svg {
            return Err(unwritable(path, "the name of the drawing must end in .svg"));
        }
        let existed = path.symlink_metadata().is_ok();
        let probe = OpenOptions::new().append(true).create(true).open(path);
        probe
            .and_then(|_| {
                if existed {
                    Ok(())
                } else {
                    std::fs::remove_file(path)
                }
            })
            .map_err(|error| unwritable(path, format_args!("cannot be written: {error}")))?;

        let (clauses, mut queries) = (clauses(program), HashMap::new());
        let inputs = program.inputs().iter();
        let mut lanes: Vec<_> = inputs
            .map(|input| Lane::new(Role::Input, input.name(), input.name()))
            .collect();
        for (object, clause) in program.compiled().plan.objects.iter().zip(&clauses) {
            lanes.push(match object.kind {
                Kind::Output { query, .. } => {
                    let name = program.queries()[usize::from(query)].name();
                    queries.insert(name.to_owned(), lanes.len());
                    Lane::new(Role::Query, name, name)
                }
                _ => {
                    let label = format!("{}, line {}", clause.title, clause.source.line);
                    Lane::new(Role::Clause, &label, &clause.source.text)
                }
            });
        }
        let tracer = Tracer::new(program, &[]);
        let mut timeline = Self {
            path: path.into(),
            program: program.clone(),
            tracer,
            lanes,
            used: [0; 3],
            queries,
            clauses,
        };
        // That a query never matched is worth seeing.
        for lane in 0..timeline.lanes.len() {
            if timeline.lanes[lane].role == Role::Query {
                timeline.admits(lane);
            }
        }
        Ok(timeline)
    }

    fn admits(&mut self, lane: usize) -> bool {
        let lane = &mut self.lanes[lane];
        *lane.shown.get_or_insert_with(|| {
            self.used[lane.role as usize] += 1;
            self.used[lane.role as usize] <= MAX_LANES
        })
    }

    fn collect(&mut self) {
        for attempt in self.tracer.attempts().collect::<Vec<_>>() {
            self.add(attempt);
        }
    }

    fn add(&mut self, attempt: Attempt) {
        let (inputs, end) = (self.program.inputs().len(), attempt.end);
        let tone = match attempt.outcome {
            // An event that fails its own condition is in its lane already.
            Outcome::Failed { .. } => return,
            Outcome::Matched { .. } => Tone::Match,
            Outcome::Occurred => Tone::Occurred,
            Outcome::Cancelled { .. } => Tone::Cancelled,
            Outcome::TimedOut { .. } => Tone::TimedOut,
            Outcome::Open { .. } => Tone::Open,
            Outcome::On { .. } => Tone::On,
            Outcome::Refused { .. } => Tone::Refused,
            _ => Tone::Dropped,
        };
        let lane = inputs + attempt.clause;
        if !self.admits(lane) {
            return;
        }
        let start = if self.lanes[lane].role == Role::Query {
            end
        } else {
            attempt.start
        };
        let (program, queries) = (&self.program, &self.queries);
        self.lanes[lane].add(end, tone, || {
            let causes = attempt.parts.iter().chain(decider(&attempt.outcome));
            let causes = causes
                .filter(|cause| cause.end >= start)
                .filter_map(|cause| {
                    let lane = match &cause.origin {
                        Origin::Event { name, .. } => program.input(name)?,
                        Origin::Match { name } => *queries.get(&**name)?,
                        Origin::Clause { clause } => inputs + clause,
                    };
                    Some((lane, cause.end))
                });
            Mark {
                start,
                end,
                tone,
                causes: causes.collect(),
                subject: Subject::Attempt(Box::new(attempt)),
            }
        });
    }

    /// Writes the file, and says what it leaves out.
    pub fn finish(mut self, style: &TimeStyle) -> Result<(), Failure> {
        self.collect();
        for attempt in self.tracer.undecided().collect::<Vec<_>>() {
            self.add(attempt);
        }
        let mut notes = Vec::new();
        let thinned = self.lanes.iter().filter(|lane| lane.is_thinned()).count();
        if thinned > 0 {
            let lanes = count(thinned as u64, "lane");
            notes.push(format!(
                "{lanes} with over {MAX_MARKS} marks drawn as counts over time"
            ));
        }
        let hidden: usize = self
            .used
            .iter()
            .map(|used| used.saturating_sub(MAX_LANES))
            .sum();
        if hidden > 0 {
            let lanes = count(hidden as u64, "lane");
            notes.push(format!(
                "{lanes} left out, past {MAX_LANES} each of events, clauses and queries"
            ));
        }
        let words = Words {
            clauses: &self.clauses,
            style,
        };
        let drawing = svg::Drawing::new(&self.lanes, words, &notes).to_string();
        std::fs::write(&self.path, drawing)
            .map_err(|error| unwritable(&self.path, format_args!("cannot be written: {error}")))?;
        for note in notes {
            say("note", format_args!("{}: {note}", self.path.display()));
        }
        Ok(())
    }
}

impl Engine for &mut Timeline {
    fn push(&mut self, input: usize, time: Instant, values: &[Datum]) -> Result<(), EventError> {
        self.tracer.push(input, time, values, None)?;
        if self.admits(input) {
            let names = self.program.inputs()[input].fields().iter();
            self.lanes[input].add(time, Tone::Event, || {
                let values = values
                    .iter()
                    .map(|value| value.map_text(|&text| text.into()));
                let fields = Fields(names.map(|field| field.name().into()).zip(values).collect());
                Mark {
                    start: time,
                    end: time,
                    tone: Tone::Event,
                    causes: Vec::new(),
                    subject: Subject::Event(fields),
                }
            });
        }
        self.collect();
        Ok(())
    }

    fn step(&mut self, limit: Instant) -> bool {
        let fired = self.tracer.step(limit);
        self.collect();
        fired
    }

    fn wait(&mut self) -> bool {
        false
    }

    fn stop_ticks(&mut self) {
        self.tracer.stop_ticks();
    }

    fn matches(&mut self) -> impl Iterator<Item = Match<'_>> {
        self.tracer.matches()
    }

    fn open_windows(&mut self) -> usize {
        self.tracer.open_windows()
    }

    fn losses(&mut self) -> Vec<Loss> {
        self.tracer.losses()
    }
}
