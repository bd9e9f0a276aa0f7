//! `cedro why`: the events behind a match, and what ended the attempts that gave none.

use std::io::{self, Write};
use std::path::PathBuf;

use cedro::why::{Answer, Inquiry, Outcome, Place, Tracer};
use cedro::{Datum, Instant, Options, Program};
use cedro_io::why::Account;
use cedro_io::{Step, parse_time};

use crate::failure::{Failure, say};
use crate::query_file;
use crate::run::{InputArgs, Source, describe_absences, describe_reading};

/// The arguments of `cedro why`.
#[derive(clap::Args)]
pub struct WhyArgs {
    /// The file of queries
    #[arg(value_name = "QUERIES.cedr")]
    queries: PathBuf,
    /// The query to explain, or the type that it outputs [default: all]
    #[arg(long, value_name = "NAME")]
    query: Option<String>,
    /// The time to explain; the clock stops there [default: the last event's]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    at: Option<String>,
    /// Only attempts with this value in their key or in one of their events
    #[arg(long, value_name = "FIELD=VALUE", value_parser = assignment)]
    key: Vec<(String, String)>,
    /// How many attempts to show for each clause and each way of ending
    #[arg(long, value_name = "N", default_value_t = 3,
        value_parser = clap::value_parser!(u16).range(1..=10_000))]
    last: u16,
    /// The most entries that one clause may hold, as for `cedro run`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    capacity: Option<u32>,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (field, value) = text
        .split_once('=')
        .ok_or("expected a field and a value, as in room=hall")?;
    Ok((field.trim().to_lowercase(), value.into()))
}

/// Replays the events up to the time in question, and prints the explanation.
pub fn why(args: &WhyArgs) -> Result<(), Failure> {
    let mut options = Options::default();
    if let Some(capacity) = args.capacity {
        options = options.capacity(capacity);
    }
    if let Some(zone) = &args.input.timezone {
        options = options.time_zone(zone.clone());
    }
    let at = args
        .at
        .as_deref()
        .map(|text| parse_time(text, &args.input.read_options()));
    let at = at
        .transpose()
        .map_err(|error| Failure::Message(format!("--at: {error}")))?;
    let program = query_file::load(&args.queries, &options)?;
    let queries = chosen(&program, args.query.as_deref())?;
    let mut inquiry = Inquiry::new(&program, &queries, args.last.into());
    for (field, value) in &args.key {
        check_field(&program, field)?;
        inquiry.only(field, value);
    }
    let mut source = Source::open_with_places(&args.input, &program)?;
    let mut tracer = Tracer::new(&program, &queries);
    let had_events = replay(&mut source, &mut tracer, &mut inquiry, at)?;
    let report = source.events.report();
    describe_reading(&report);
    describe_absences(&report, &program, &source.inputs);
    if !had_events {
        let when = if at.is_some() {
            " at or before the time of --at"
        } else {
            ""
        };
        return Err(Failure::Message(format!(
            "there is no event{when}, so there is nothing to explain"
        )));
    }
    for loss in tracer.losses() {
        say("warning", loss);
    }

    let mut explanation = inquiry.conclude(&tracer);
    if let Some(at) = at {
        explanation
            .answers
            .iter_mut()
            .for_each(|answer| narrow(answer, at));
    }
    let output = match args.format {
        Format::Json => serde_json::to_string(&explanation).map_err(io::Error::from)? + "\n",
        Format::Text => {
            let style = source.events.time_style().cloned().unwrap_or_default();
            let (is_at, last) = (at.is_some(), args.last.into());
            Account {
                explanation: &explanation,
                style: &style,
                is_at,
                last,
            }
            .to_string()
        }
    };
    Ok(io::stdout().write_all(output.as_bytes())?)
}

/// False if there was no event up to `at`.
fn replay(
    source: &mut Source,
    tracer: &mut Tracer,
    inquiry: &mut Inquiry,
    at: Option<Instant>,
) -> Result<bool, Failure> {
    let mut run_to = |tracer: &mut Tracer, time| loop {
        let fired = tracer.step(time);
        tracer.attempts().for_each(|attempt| inquiry.take(attempt));
        tracer.matches().for_each(drop);
        if !fired {
            break;
        }
    };
    let mut clock = None;
    loop {
        match source.step()? {
            (Step::Event(event), input) if at.is_none_or(|at| event.time() <= at) => {
                run_to(tracer, event.time());
                clock = Some(event.time());
                if let Some(input) = input {
                    let pushed = event.with_values(|values| {
                        tracer.push(input, event.time(), values, place(values))
                    });
                    pushed.map_err(|error| Failure::Message(error.to_string()))?;
                }
            }
            (Step::Waiting(_), _) => {}
            (Step::Event(_) | Step::End, _) => break,
        }
    }
    if let Some(clock) = clock {
        run_to(tracer, at.unwrap_or(clock));
    }
    Ok(clock.is_some())
}

/// Of an event from [`Source::open_with_places`].
fn place(values: &[Datum]) -> Option<Place> {
    match *values {
        [.., Datum::Text(file), Datum::Int(line)] => Some(Place {
            file: file.into(),
            line: line as u64,
        }),
        _ => None,
    }
}

/// If the query matched at the very time, that is the answer.
fn narrow(answer: &mut Answer, at: Instant) {
    let is_it = |attempt: &cedro::why::Attempt| {
        attempt.end == at && matches!(attempt.outcome, Outcome::Matched { .. })
    };
    if answer.attempts.iter().any(is_it) {
        answer.omitted += answer
            .attempts
            .extract_if(.., |attempt| !is_it(attempt))
            .count() as u64;
    }
}

fn chosen(program: &Program, name: Option<&str>) -> Result<Vec<usize>, Failure> {
    let all = program.queries();
    let Some(name) = name else {
        return Ok((0..all.len()).collect());
    };
    for spelling in [cedro::Query::name, cedro::Query::event_type] {
        let is_it = |&query: &usize| spelling(&all[query]).to_lowercase() == name.to_lowercase();
        let found: Vec<_> = (0..all.len()).filter(is_it).collect();
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let hint = hint(name, all.iter().map(cedro::Query::name));
    Err(Failure::Message(format!(
        "--query: there is no query `{name}`{hint}"
    )))
}

fn check_field(program: &Program, field: &str) -> Result<(), Failure> {
    let read = program
        .inputs()
        .iter()
        .flat_map(|input| input.fields())
        .map(cedro::Field::name);
    let output = program
        .queries()
        .iter()
        .flat_map(|query| query.fields())
        .map(String::as_str);
    let known = read.chain(output);
    if known.clone().any(|name| name.to_lowercase() == field) {
        return Ok(());
    }
    Err(Failure::Message(format!(
        "--key: no query reads or outputs a field `{field}`{}",
        hint(field, known)
    )))
}

fn hint<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    cedro::closest(name, known).map_or(String::new(), |near| format!("; did you mean `{near}`?"))
}
