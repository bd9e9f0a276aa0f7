//! Checks a scenario's names against its queries, and runs it.

use cedro::{Duration, Instant, Program, Replay, Value};
use cedro_clauses::HORIZON;

use super::file::{Line, Scenario, ScenarioFile};
use super::unknown;
use crate::failure::Failure;

/// A scenario stops and fails once it has this many more matches than it expects.
const MAX_SURPLUS: usize = 10_000;

/// A scenario that is ready to run.
pub struct Script {
    pub program: Program,
    pub start: Instant,
    pub expected: Vec<Line>,
    until: Instant,
    /// In order of time, each with its input and that input's values.
    events: Vec<(Instant, usize, Vec<Value<String>>)>,
    /// For each query.
    compared: Vec<bool>,
}

/// A match of a compared type.
pub struct Found {
    pub at: Duration,
    pub query: usize,
    pub start: Instant,
    pub values: Vec<Value<String>>,
}

/// What a scenario gave.
#[derive(Default)]
pub struct Played {
    pub found: Vec<Found>,
    /// Reasons that the matches are incomplete.
    pub troubles: Vec<String>,
}

/// Whether two names are the same to the language.
pub fn same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

fn require(what: &str, name: &str, known: &[&str]) -> Result<(), String> {
    match known.iter().any(|known| same(known, name)) {
        true => Ok(()),
        false => Err(unknown(what, name, known)),
    }
}

impl Script {
    pub fn new(
        file: &ScenarioFile,
        scenario: &Scenario,
        program: &Program,
    ) -> Result<Self, Failure> {
        let start = scenario.start.unwrap_or(Instant::ZERO);
        let lines = scenario.events.iter().chain(&scenario.expected);
        let last = lines
            .map(|line| (line.at, line.number))
            .max()
            .unwrap_or_default();
        let until = scenario.until.unwrap_or(last);
        if last.0 > until.0 {
            let message = format!("this time is after the `until` of line {}", until.1);
            return Err(file.error(last.1, message));
        }
        if start + until.0 > HORIZON {
            return Err(file.error(until.1, "this time is after the year 9999"));
        }
        let mut events = Vec::new();
        for line in &scenario.events {
            let (input, values) =
                event(line, program).map_err(|why| file.error(line.number, why))?;
            let fields = program.inputs()[input].fields().iter().zip(&values);
            for misfit in fields.filter_map(|(field, value)| field.misfit(value)) {
                file.warn(line.number, misfit);
            }
            events.push((start + line.at, input, values));
        }
        events.sort_by_key(|event| event.0);
        let compared = compared(file, scenario, program)?;
        for line in &scenario.expected {
            check_expected(line, program, &compared).map_err(|why| file.error(line.number, why))?;
        }
        Ok(Self {
            program: program.clone(),
            start,
            expected: scenario.expected.clone(),
            until: start + until.0,
            events,
            compared,
        })
    }

    pub fn play(&self) -> Played {
        let (mut replay, mut played) = (Replay::new(&self.program), Played::default());
        if let Err(trouble) = self.feed(&mut replay, &mut played.found) {
            played.troubles.push(trouble);
        }
        played
            .troubles
            .extend(replay.losses().iter().map(ToString::to_string));
        played
    }

    fn feed(&self, replay: &mut Replay, found: &mut Vec<Found>) -> Result<(), String> {
        self.run_to(self.start, replay, found)?;
        for (time, input, values) in &self.events {
            self.run_to(*time, replay, found)?;
            let values: Vec<_> = values.iter().map(Value::as_datum).collect();
            (replay.push(*input, *time, &values)).map_err(|error| error.to_string())?;
        }
        self.run_to(self.until, replay, found)
    }

    fn run_to(
        &self,
        time: Instant,
        replay: &mut Replay,
        found: &mut Vec<Found>,
    ) -> Result<(), String> {
        loop {
            let more = replay.step(time);
            let compared = replay.matches().filter(|one| self.compared[one.query()]);
            found.extend(compared.map(|one| {
                Found {
                    at: one.time() - self.start,
                    query: one.query(),
                    start: one.start(),
                    values: one
                        .values()
                        .map(|value| value.map_text(|&text| text.into()))
                        .collect(),
                }
            }));
            if found.len() > self.expected.len() + MAX_SURPLUS {
                return Err(format!(
                    "stopped after over {MAX_SURPLUS} unexpected matches"
                ));
            }
            if !more {
                return Ok(());
            }
        }
    }
}

fn event(line: &Line, program: &Program) -> Result<(usize, Vec<Value<String>>), String> {
    let Some(index) = program.input(&line.event_type) else {
        let known: Vec<_> = program.inputs().iter().map(cedro::Input::name).collect();
        return Err(unknown("no query reads the type", &line.event_type, &known));
    };
    let input = &program.inputs()[index];
    let declared = &program.checked().types[program.compiled().inputs[index].event_type].fields;
    let mut known: Vec<_> = input.fields().iter().map(cedro::Field::name).collect();
    known.extend(declared.iter().map(|(name, _)| name.as_str()));
    let what = format!(
        "the queries neither read nor declare {}'s field",
        input.name()
    );
    for field in &line.fields {
        require(&what, &field.name, &known)?;
    }
    let values = input.fields().iter().map(|wanted| {
        match line
            .fields
            .iter()
            .find(|field| same(&field.name, wanted.name()))
        {
            None => Value::Missing,
            Some(field) => match field.value {
                Value::Int(_) | Value::Float(_) if wanted.is_text() => {
                    Value::Text(field.word.clone())
                }
                _ => field.value.clone(),
            },
        }
    });
    Ok((index, values.collect()))
}

fn match_types(program: &Program) -> Vec<&str> {
    program
        .queries()
        .iter()
        .map(cedro::Query::event_type)
        .collect()
}

/// For each query, whether its matches count.
fn compared(
    file: &ScenarioFile,
    scenario: &Scenario,
    program: &Program,
) -> Result<Vec<bool>, Failure> {
    let types = match_types(program);
    let mut names: Vec<&str> = Vec::new();
    match &scenario.compare {
        Some((listed, _)) if matches!(&listed[..], [all] if same(all, "all")) => {}
        Some((listed, line)) => {
            for name in listed {
                require("no query makes the type", name, &types)
                    .map_err(|why| file.error(*line, why))?;
                names.push(name);
            }
        }
        None => {
            let expected = file.scenarios.iter().flat_map(|each| &each.expected);
            names.extend(expected.map(|line| line.event_type.as_str()));
            names.sort_unstable();
            names.dedup();
        }
    }
    // A file that expects nothing at all would otherwise pass whatever happened.
    let is_compared = |made: &&str| names.is_empty() || names.iter().any(|name| same(name, made));
    Ok(types.iter().map(is_compared).collect())
}

fn check_expected(line: &Line, program: &Program, compared: &[bool]) -> Result<(), String> {
    let name = &line.event_type;
    require("no query makes the type", name, &match_types(program))?;
    let mut known = vec!["start"];
    for (query, &is_compared) in program.queries().iter().zip(compared) {
        if same(query.event_type(), name) {
            if !is_compared {
                return Err(format!("`{name}` is expected, but `compare` leaves it out"));
            }
            known.extend(query.fields().iter().map(String::as_str));
        }
    }
    let what = format!("a match of {name} has no field");
    (line.fields.iter()).try_for_each(|field| require(&what, &field.name, &known))
}
