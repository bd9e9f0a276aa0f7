//! `cedro workflow run`: a whole workflow in this process.

use std::io::{self, BufWriter, Stdout, Write};
use std::path::PathBuf;

use cedro::closest;
use cedro_cluster::workflow::{Run, Workflow};
use cedro_io::parse_time;

use super::stream::print;
use crate::failure::{Failure, say};
use crate::run::{
    InputArgs, Next, WholeEvents, count, describe_absences, describe_fields, describe_reading,
};

#[derive(clap::Args)]
pub struct RunArgs {
    /// The workflow file
    #[arg(value_name = "WORKFLOW.toml")]
    workflow: PathBuf,
    /// Print this stream; may be repeated [default: those that no worker reads]
    #[arg(long = "stream", value_name = "NAME")]
    streams: Vec<String>,
    /// After the last event, run the clock on to this time, its timers included
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    until: Option<String>,
    #[command(flatten)]
    input: InputArgs,
}

/// Prints the elements of some streams, and holds on to the first failure.
struct Printer<'a> {
    streams: Vec<&'a str>,
    out: BufWriter<Stdout>,
    printed: u64,
    outcome: io::Result<()>,
}

impl Printer<'_> {
    fn sink(&mut self) -> impl FnMut(&str, &[u8]) {
        |stream, json| {
            if self.outcome.is_ok() && self.streams.contains(&stream) {
                self.outcome = print(&mut self.out, json);
                self.printed += 1;
            }
        }
    }

    fn check(&mut self) -> io::Result<()> {
        std::mem::replace(&mut self.outcome, Ok(()))
    }
}

pub fn run(args: &RunArgs) -> Result<(), Failure> {
    let until = (args.until.as_deref()).map(|text| parse_time(text, &args.input.read_options()));
    let until = (until.transpose()).map_err(|it| Failure::Message(format!("--until: {it}")))?;
    // `--timezone` does not reach the queries, since it could not on a peer either.
    let workflow = super::load(&args.workflow)?;
    let mut printer = Printer {
        streams: chosen(&workflow, &args.streams)?,
        out: BufWriter::new(io::stdout()),
        printed: 0,
        outcome: Ok(()),
    };
    let (mut events, mut run) = (WholeEvents::open(&args.input)?, Run::new(&workflow));
    let (mut json, mut has_style) = (Vec::new(), false);
    loop {
        json.clear();
        match events.next(&mut json)? {
            Next::Event(_) => {
                if !has_style && let Some(style) = events.style() {
                    run.set_time_style(style);
                    has_style = true;
                }
                if let Err(why) = run.push(&json, &mut printer.sink()) {
                    let event = String::from_utf8_lossy(&json);
                    say("warning", format_args!("left out {event:.100}: {why}"));
                }
                printer.check()?;
            }
            Next::Waiting => printer.out.flush()?,
            Next::End => break,
        }
    }
    run.finish(&mut printer.sink());
    if let Some(until) = until {
        run.advance(until, &mut printer.sink());
    }
    printer.check()?;
    printer.out.flush()?;

    let report = events.report();
    describe_reading(&report);
    run.readings(|program, report, inputs, reads_input| {
        if reads_input {
            return describe_absences(report, program, inputs);
        }
        // That a worker before this one had no match of some type is no slip.
        for (&input, seen) in inputs
            .iter()
            .zip(&report.types)
            .filter(|it| it.1.events > 0)
        {
            describe_fields(&program.inputs()[input], seen);
        }
    });
    if let open @ 1.. = run.open_windows() {
        let windows = count(open as u64, "window");
        let advice = "--until TIME runs it on";
        say(
            "note",
            format_args!("{windows} still open when the clock stopped; {advice}"),
        );
    }
    for (worker, loss) in run.losses() {
        say("warning", format_args!("`{worker}`: {loss}"));
    }
    let (read, printed, late) = (report.events, printer.printed, report.late);
    say(
        "summary",
        format_args!("{read} read, {printed} printed, {late} late"),
    );
    Ok(())
}

fn chosen<'a>(workflow: &'a Workflow, names: &'a [String]) -> Result<Vec<&'a str>, Failure> {
    let is_unknown = |name: &&String| workflow.streams().all(|known| known != *name);
    if let Some(name) = names.iter().find(is_unknown) {
        let close = closest(name, workflow.streams());
        let hint = close.map_or_else(String::new, |close| format!("; did you mean `{close}`?"));
        return Err(Failure::Message(format!(
            "the workflow has no stream `{name}`{hint}"
        )));
    }
    Ok(match names {
        [] => workflow.final_streams().collect(),
        _ => names.iter().map(String::as_str).collect(),
    })
}
