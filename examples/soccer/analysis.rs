//! The workflow with its Rust worker, and a run of it in one process.

use std::collections::BTreeMap;

use cedro::{Instant, Options};
use cedro_cluster::workflow::{Run, Workflow};

use super::stopwatch::Stopwatch;
use super::{PLAYERS, Reading, TEAMS};
use crate::Failure;

/// The elements of streams, by name.
pub type Results = BTreeMap<String, Vec<String>>;

/// What the query files need beyond the language.
pub fn options() -> Options {
    let players = || Stopwatch::new("player", 1_000_000, &PLAYERS.map(|(name, _)| name));
    let teams = || Stopwatch::new("team", 100_000, &TEAMS);
    Options::default()
        .worker("player_stopwatch", &["player"], players)
        .worker("team_stopwatch", &["team"], teams)
}

/// Loads `workflow.toml` and its query files from the example's folder.
pub fn workflow() -> Result<Workflow, Failure> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/soccer/workflow.toml");
    Ok(Workflow::load(path, &options())?)
}

/// Where the clock goes after the last reading: to the next whole second, for a final report.
pub fn final_whistle(last: Instant) -> Instant {
    Instant::from_micros((last.as_micros() / 1_000_000 + 1) * 1_000_000)
}

/// Runs the workflow in this process, and gives `sink` each element with its stream's name.
pub fn analyse(
    readings: impl Iterator<Item = Result<Reading, Failure>>,
    mut sink: impl FnMut(&str, &[u8]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (mut run, mut line, mut last) = (Run::new(&workflow()?), String::new(), Instant::ZERO);
    let mut failure = None;
    for reading in readings.map(Some).chain([None]) {
        let give = &mut |stream: &str, json: &[u8]| {
            failure = failure.take().or_else(|| sink(stream, json).err());
        };
        match reading.transpose()? {
            Some(reading) => {
                line.clear();
                reading.write_event(&mut line);
                run.push(line.trim_end().as_bytes(), give)?;
                last = reading.time;
            }
            None => run.advance(final_whistle(last), give),
        }
        failure.take().map_or(Ok(()), Err)?;
    }
    match run.losses().first() {
        Some((worker, loss)) => Err(format!("`{worker}` lost something: {loss:?}").into()),
        None => Ok(()),
    }
}

/// Every stream of a run in this process.
pub fn results(readings: &[Reading]) -> Result<Results, Failure> {
    let mut results = Results::new();
    analyse(readings.iter().copied().map(Ok), |stream, json| {
        let elements = results.entry(stream.into()).or_default();
        elements.push(str::from_utf8(json)?.into());
        Ok(())
    })?;
    Ok(results)
}
