//! Checks a workflow file, and ties its workers and streams together.

use std::io;
use std::ops::RangeInclusive;

use cedro::{Duration, Options, Program};
use cedro_lang::fold;

use super::file::{Text, VERSION, Writes, Written, WrittenWorker, hint};
use super::{Workflow, WorkflowError};

const MAX_WORKERS: usize = 256;
const MAX_STREAMS: usize = 1024;
const DEFAULT_KEEP: u64 = 100_000;
const DEFAULT_TAKEOVER: std::time::Duration = std::time::Duration::from_secs(3);
const TAKEOVER_MICROS: RangeInclusive<u64> = 500_000..=3_600_000_000;

/// The index of the stream that events are sent to.
pub(super) const INPUT: usize = 0;

#[derive(Clone, Debug)]
pub(super) struct StreamPlan {
    pub name: String,
    /// None for the input.
    pub writer: Option<usize>,
    /// Each worker that reads it, with its place in that worker's `reads`.
    pub readers: Vec<(usize, usize)>,
    /// Empty for the input, which may hold any.
    pub types: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct WorkerPlan {
    pub name: String,
    pub file: String,
    pub source: String,
    pub program: Program,
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    /// For each query, the places in `writes` that its matches go to.
    pub routes: Vec<Vec<usize>>,
    pub peer: Option<String>,
}

pub(super) fn lay_out(
    text: Text<'_>,
    mut queries: impl FnMut(&str) -> io::Result<String>,
    options: &Options,
) -> Result<Workflow, WorkflowError> {
    let written = text.parse()?;
    let mut flow = begin(text, &written)?;
    for worker in &written.workers {
        let file = worker.queries.get_ref();
        let source = queries(file).map_err(|error| {
            let cause = format_args!("`{file}` cannot be read: {error}");
            text.error(worker.queries.span(), cause)
        })?;
        add_worker(&mut flow, text, worker, source, options)?;
        add_writes(&mut flow, text, worker)?;
    }
    for (index, worker) in written.workers.iter().enumerate() {
        add_reads(&mut flow, text, index, worker)?;
        check_types(&flow, text, index, worker)?;
    }
    flow.order = order(&flow, text, &written)?;
    Ok(flow)
}

fn begin(text: Text<'_>, written: &Written) -> Result<Workflow, WorkflowError> {
    if let Some(version) = (written.version.as_ref()).filter(|v| *v.get_ref() != VERSION) {
        let cause = format_args!("this Cedro reads version {VERSION} of the format");
        return Err(text.error(version.span(), cause));
    }
    text.check_name(written.input.get_ref(), written.input.span())?;
    if !(1..=MAX_WORKERS).contains(&written.workers.len()) {
        let cause = format_args!("a workflow has 1 to {MAX_WORKERS} [[worker]] tables");
        return Err(text.error(0..0, cause));
    }
    let lateness = match &written.lateness {
        Some(lateness) if lateness.get_ref() != "0" => cedro::parse_duration(lateness.get_ref())
            .map_err(|error| text.error(lateness.span(), error))?,
        _ => Duration::ZERO,
    };
    let takeover = match &written.takeover {
        Some(takeover) => match cedro::parse_duration(takeover.get_ref()) {
            Ok(span) if TAKEOVER_MICROS.contains(&span.as_micros()) => {
                std::time::Duration::from_micros(span.as_micros())
            }
            Ok(_) => return Err(text.error(takeover.span(), "`takeover` is from 500 ms to 1 h")),
            Err(error) => return Err(text.error(takeover.span(), error)),
        },
        None => DEFAULT_TAKEOVER,
    };
    Ok(Workflow {
        streams: vec![StreamPlan {
            name: written.input.get_ref().clone(),
            writer: None,
            readers: Vec::new(),
            types: Vec::new(),
        }],
        workers: Vec::new(),
        order: Vec::new(),
        lateness,
        takeover,
        keep: written.keep.unwrap_or(DEFAULT_KEEP),
    })
}

fn add_worker(
    flow: &mut Workflow,
    text: Text<'_>,
    worker: &WrittenWorker,
    source: String,
    options: &Options,
) -> Result<(), WorkflowError> {
    for name in std::iter::once(&worker.name).chain(&worker.peer) {
        text.check_name(name.get_ref(), name.span())?;
    }
    let (name, file) = (worker.name.get_ref(), worker.queries.get_ref());
    if flow.workers.iter().any(|other| other.name == *name) {
        let cause = format_args!("there are two workers named `{name}`");
        return Err(text.error(worker.name.span(), cause));
    }
    let program = Program::compile_with(&source, options)
        .map_err(|error| WorkflowError(error.render(file, false).trim_end().into()))?;
    flow.workers.push(WorkerPlan {
        name: name.clone(),
        file: file.clone(),
        source,
        routes: vec![Vec::new(); program.queries().len()],
        program,
        reads: Vec::new(),
        writes: Vec::new(),
        peer: worker.peer.as_ref().map(|peer| peer.get_ref().clone()),
    });
    Ok(())
}

/// Adds the streams of the worker that was added last.
fn add_writes(
    flow: &mut Workflow,
    text: Text<'_>,
    worker: &WrittenWorker,
) -> Result<(), WorkflowError> {
    let error = |cause: String| Err(text.error(worker.writes.span(), cause));
    let index = flow.workers.len() - 1;
    let plan = &mut flow.workers[index];
    let given = (plan.program.queries().iter()).map(cedro::Query::event_type);
    let streams = match worker.writes.get_ref() {
        Writes::All(name) => [(name.clone(), given.clone().map(Into::into).collect())].into(),
        Writes::ByType(streams) => streams.clone(),
    };
    if streams.is_empty() || streams.values().any(Vec::is_empty) {
        return error("a worker writes at least one stream, of at least one type".into());
    }
    for (name, named_types) in streams {
        text.check_name(&name, worker.writes.span())?;
        let mut known = flow.streams.iter();
        if let Some(other) = known.find(|other| other.name.eq_ignore_ascii_case(&name)) {
            return error(match other.writer {
                Some(_) => format!("`{name}` has two writers; a reader can merge two streams"),
                None => format!("`{name}` is the input, which no worker can write"),
            });
        }
        if flow.streams.len() == MAX_STREAMS {
            return error(format!("a workflow has at most {MAX_STREAMS} streams"));
        }
        let mut types = Vec::new();
        for named in &named_types {
            let Some(found) = given.clone().find(|given| fold(given) == fold(named)) else {
                let (file, hint) = (&plan.file, hint(named, given));
                return error(format!("no query in `{file}` gives `{named}`{hint}"));
            };
            if !types.iter().any(|known| known == found) {
                types.push(found.to_owned());
            }
        }
        for (route, given) in plan.routes.iter_mut().zip(given.clone()) {
            if types.iter().any(|carried| carried == given) {
                route.push(plan.writes.len());
            }
        }
        plan.writes.push(flow.streams.len());
        flow.streams.push(StreamPlan {
            name,
            writer: Some(index),
            readers: Vec::new(),
            types,
        });
    }
    Ok(())
}

fn add_reads(
    flow: &mut Workflow,
    text: Text<'_>,
    index: usize,
    worker: &WrittenWorker,
) -> Result<(), WorkflowError> {
    if worker.reads.get_ref().is_empty() {
        return Err(text.error(worker.reads.span(), "a worker reads at least one stream"));
    }
    for (lane, read) in worker.reads.get_ref().iter().enumerate() {
        let (name, names) = (read.get_ref(), flow.streams.iter().map(|s| &*s.name));
        let Some(stream) = names.clone().position(|known| known == name) else {
            let cause = format!("nothing writes the stream `{name}`{}", hint(name, names));
            return Err(text.error(read.span(), cause));
        };
        if flow.workers[index].reads.contains(&stream) {
            return Err(text.error(read.span(), format_args!("`{name}` is read twice")));
        }
        flow.workers[index].reads.push(stream);
        flow.streams[stream].readers.push((index, lane));
    }
    Ok(())
}

/// Refuses a query that waits for a type which can never come.
fn check_types(
    flow: &Workflow,
    text: Text<'_>,
    index: usize,
    worker: &WrittenWorker,
) -> Result<(), WorkflowError> {
    let plan = &flow.workers[index];
    if plan.reads.contains(&INPUT) {
        return Ok(());
    }
    let streams = plan.reads.iter().map(|&stream| &flow.streams[stream]);
    let carried = streams.flat_map(|stream| stream.types.iter().map(String::as_str));
    let inputs = plan.program.inputs().iter();
    for input in inputs.filter(|input| input.is_read() && !input.is_produced()) {
        let name = input.name();
        if !carried.clone().any(|carried| fold(carried) == fold(name)) {
            let (file, hint) = (&plan.file, hint(name, carried));
            let cause = format!("`{file}` reads `{name}`, which none of these streams holds{hint}");
            return Err(text.error(worker.reads.span(), cause));
        }
    }
    Ok(())
}

/// The workers with each after those that it reads.
fn order(flow: &Workflow, text: Text<'_>, written: &Written) -> Result<Vec<usize>, WorkflowError> {
    let (mut order, mut placed) = (Vec::new(), vec![false; flow.workers.len()]);
    let awaited = |worker: usize, placed: &[bool]| {
        let reads = flow.workers[worker].reads.iter();
        (reads.filter_map(|&stream| flow.streams[stream].writer)).find(|&writer| !placed[writer])
    };
    while let Some(mut worker) = placed.iter().position(|placed| !placed) {
        let mut path = vec![worker];
        while let Some(writer) = awaited(worker, &placed) {
            if let Some(start) = path.iter().position(|&earlier| earlier == writer) {
                let cycle = path[start..].iter().chain([&writer]);
                let names: Vec<_> = cycle.map(|&w| &*flow.workers[w].name).collect();
                let cause = format!("a cycle: `{}`", names.join("` reads from `"));
                return Err(text.error(written.workers[writer].reads.span(), cause));
            }
            worker = writer;
            path.push(worker);
        }
        placed[worker] = true;
        order.push(worker);
    }
    Ok(order)
}
