//! Whether a plan meets its deadlines on a board.
//!
//! 1. `types` finds what each slot can hold, and `queue`, `prices` and `steps` what each step costs.
//! 2. `work` and `patterns` count the steps of each clause.
//! 3. `demand` makes tasks of those, of the kernel's work and of the application's own.
//! 4. `cedro-analysis` tests the tasks, and `sensitivity` and `words` say what could change.
//!
//! ```
//! use cedro_lang::analysis::{Board, analyze};
//!
//! let (file, _) = cedro_lang::check(
//!     "INPUT Opened() AT MOST 1 PER 2 s
//!      INPUT Closed() AT MOST 1 PER 2 s LATENCY 20 ms
//!      EVENT Left_open WHEN UNLESS(Opened, Closed, 10 s) DEADLINE 5 ms",
//! );
//! let analysis = analyze(&file.unwrap(), &Board::named("microbit").unwrap()).unwrap();
//! assert!(analysis.schedulable);
//! assert_eq!(analysis.queries[0].end_to_end.as_micros(), 10_025_000);
//! ```

mod board;
mod demand;
mod patterns;
mod prices;
mod queue;
mod refusal;
mod result;
mod sensitivity;
mod steps;
mod types;
mod unit;
mod words;
mod work;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use cedro_analysis::Verdict;
use cedro_clauses::plan::{Kind, Plan};
use cedro_kernel::Duration;

pub use board::{Board, BoardError, Load};
pub use refusal::require_deadlines;
pub use result::{Analysis, HighestRate, ObjectTiming, Overload, Owner, QueryTiming, Sensitivity};
pub use unit::{Costs, Unit};

use crate::Diagnostic;
use crate::checked::File;
use crate::plan::{self, Capacity, Compiled, DEFAULT_DEADLINE, Needs, Room, Settings};
use demand::Demand;

/// The verdict and the bounds for a file's queries, planned as for a node.
///
/// # Errors
/// The clauses whose state or rate has no bound.
pub fn analyze(file: &File, board: &Board) -> Result<Analysis, Vec<Diagnostic>> {
    let (compiled, needs) = sized(file)?;
    Analysis::of(file, &compiled, &needs, board)
}

/// As [`analyze`], with the [`Sensitivity`] and the advice that follows from it.
///
/// # Errors
/// The clauses whose state or rate has no bound.
pub fn explore(file: &File, board: &Board) -> Result<Analysis, Vec<Diagnostic>> {
    let (compiled, needs) = sized(file)?;
    let mut analysis = Analysis::of(file, &compiled, &needs, board)?;
    analysis.sensitivity = Some(Sensitivity::of(file, &compiled, &analysis));
    analysis.advice = analysis.advise();
    Ok(analysis)
}

fn sized(file: &File) -> Result<(Compiled, Needs), Vec<Diagnostic>> {
    let compiled = plan::plan(file, &Settings::new(Capacity::Declared))?;
    let needs = compiled.needs(file).map_err(|error| vec![error])?;
    Ok((compiled, needs))
}

/// Each query's own object, in the order of the queries.
fn outputs(compiled: &Compiled) -> impl Iterator<Item = usize> {
    let objects = compiled.plan.objects.iter().enumerate();
    let outputs = objects.filter_map(|(id, object)| match object.kind {
        Kind::Output { query, .. } => Some((query, id)),
        _ => None,
    });
    outputs.collect::<BTreeMap<_, _>>().into_values()
}

/// For each query, the longest from the last event that a match needs until the match's end.
pub fn query_windows(compiled: &Compiled) -> Vec<Duration> {
    let windows = windows(&compiled.plan.view());
    outputs(compiled).map(|id| windows[id]).collect()
}

/// For each object, the longest from the last event that an occurrence needs until its end.
pub fn windows(plan: &Plan<'_>) -> Vec<Duration> {
    let mut waits = vec![Duration::ZERO; plan.objects.len()];
    for (id, object) in plan.objects.iter().enumerate() {
        if object.kind.has_windows() {
            waits[id] = waits[id] + object.window;
        }
        for edge in object.edges.of(plan.edges) {
            let (to, port) = (usize::from(edge.to), usize::from(edge.port));
            let ports = plan.objects[to].ports.of(plan.ports);
            let triggers = match plan.objects[to].kind {
                Kind::Sequence | Kind::Combinations { ordered: true, .. } => {
                    port + 1 == ports.len()
                }
                Kind::Any | Kind::AtLeast { .. } | Kind::Combinations { .. } => true,
                // A Close ends it at once, unless that is itself decided by a timer.
                Kind::Context => port != 1,
                _ => port == 0,
            };
            if triggers {
                waits[to] = waits[to].max(waits[id]);
            }
        }
    }
    waits
}

fn duration(nanos: u64) -> Duration {
    Duration::from_micros(nanos.div_ceil(1000))
}

impl Analysis {
    fn of(
        file: &File,
        compiled: &Compiled,
        needs: &Needs,
        board: &Board,
    ) -> Result<Self, Vec<Diagnostic>> {
        let room = Room {
            text_bytes: board.text_bytes.try_into().unwrap_or(u8::MAX),
            ..Room::of_image(board.ram_bytes)
        };
        let memory = compiled.memory(file, &room).map_err(|error| vec![error])?;
        let demand = Demand::of(file, compiled, needs, board);
        let timing = demand.tasks.analyze();
        let mut responses = BTreeMap::new();
        for (index, task) in demand.tasks.tasks.iter().enumerate() {
            if !task.interrupt {
                // An owner's first task has the owner's own deadline.
                let first = responses.entry(demand.owners[index]);
                first.or_insert(timing.responses[index]);
            }
        }

        let windows = windows(&compiled.plan.view());
        let queries = file
            .queries
            .iter()
            .zip(outputs(compiled))
            .map(|(query, id)| {
                let (latency, window) = (compiled.plan.objects[id].latency, windows[id]);
                let deadline = query.deadline.unwrap_or(DEFAULT_DEADLINE);
                // One without a task can never match.
                let response = responses
                    .get(&Owner::Object(id))
                    .copied()
                    .unwrap_or(Some(0));
                let instructions =
                    |nanos| (nanos as f64 / board.nanos_per_instruction()).ceil() as u64;
                QueryTiming {
                    name: query.name.clone(),
                    deadline,
                    latency,
                    window,
                    end_to_end: window + latency + deadline,
                    response: response.map(duration),
                    response_instructions: response.map(instructions),
                }
            });
        let of_load = |index| responses.get(&Owner::Load(index)).copied().flatten();
        let mut analysis = Self {
            board: board.clone(),
            schedulable: timing.is_schedulable(),
            utilisation: timing.utilisation,
            queries: queries.collect(),
            loads: ((0..board.loads.len()).map(|index| of_load(index).map(duration))).collect(),
            memory,
            overload: overload(&demand, &timing.verdict),
            objects: demand.objects,
            tasks: demand.tasks,
            owners: demand.owners,
            timing,
            sensitivity: None,
            advice: Vec::new(),
            assumptions: words::assumptions(board),
        };
        analysis.advice = analysis.advise();
        Ok(analysis)
    }
}

fn overload(demand: &Demand, verdict: &Verdict) -> Option<Overload> {
    let Verdict::Overloaded(Some(overload)) = verdict else {
        return None;
    };
    let name = |task: usize| &demand.tasks.tasks[task].name;
    let mut work = BTreeMap::<_, u64>::new();
    for share in &overload.shares {
        let sum = work.entry(name(share.task).clone()).or_default();
        *sum = sum.saturating_add(share.work);
    }
    if overload.blocking > 0 {
        let blocker = overload
            .blocker
            .map_or("less urgent work", |task| name(task));
        work.insert(format!("blocking by {blocker}"), overload.blocking);
    }
    let shares = work.into_iter().map(|(name, work)| (name, duration(work)));
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by_key(|&(_, work)| Reverse(work));
    Some(Overload {
        interval: duration(overload.interval),
        needed: duration(overload.demand),
        shares,
    })
}
