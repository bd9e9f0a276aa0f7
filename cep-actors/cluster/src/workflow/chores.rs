//! What a peer does for a worker beside running it.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Workflow;
use super::layout::{INPUT, StreamPlan};
use super::registry::{Registry, STREAM_BYTES};
use super::wire::{self, Mark};
use crate::Error;
use crate::nats::Stream;
use crate::versioned::to_json;

/// How long a reader that has missed a mark waits for it at most.
const MARK_PERIOD: Duration = Duration::from_millis(250);
const TRIM_PERIOD: Duration = Duration::from_millis(500);

/// Tells the readers of a worker's streams how far those are complete.
pub(super) async fn announce(
    flow: &Workflow,
    worker: usize,
    registry: &Registry,
    mut marks: watch::Receiver<Vec<Mark>>,
) -> Result<Infallible, Error> {
    let connection = &registry.connection;
    let subject = |&stream: &usize| wire::mark_subject(connection, &flow.streams[stream].name);
    let subjects: Vec<_> = flow.workers[worker].writes.iter().map(subject).collect();
    loop {
        let payloads: Vec<_> = marks.borrow_and_update().iter().map(to_json).collect();
        for (subject, payload) in subjects.iter().zip(payloads) {
            let published = connection.client().publish(subject.clone(), payload.into());
            (published.await).map_err(|error| Error::new(format!("{subject}: {error}")))?;
        }
        let _ = timeout(MARK_PERIOD, marks.changed()).await;
    }
}

/// Makes room in the streams that a worker writes, and in the input if it is its first reader.
pub(super) async fn trim(
    flow: &Workflow,
    worker: usize,
    registry: &Registry,
) -> Result<Infallible, Error> {
    let is_first = flow.streams[INPUT].readers.first().map(|read| read.0) == Some(worker);
    let writes = flow.workers[worker].writes.iter().copied();
    let mut streams = Vec::new();
    for index in writes.chain(is_first.then_some(INPUT)) {
        let plan = &flow.streams[index];
        streams.push((plan, registry.stream(&plan.name, index == INPUT).await?));
    }
    loop {
        sleep(TRIM_PERIOD).await;
        for (plan, stream) in &streams {
            trim_one(flow, plan, stream, registry).await?;
        }
    }
}

/// Drops what no worker needs any more, except for the latest elements, which clients may want.
async fn trim_one(
    flow: &Workflow,
    plan: &StreamPlan,
    stream: &Stream,
    registry: &Registry,
) -> Result<(), Error> {
    let state = stream.state().await?;
    let keep = match state.bytes > STREAM_BYTES / 2 {
        true => flow.keep.min(state.messages / 2),
        false => flow.keep,
    };
    if state.messages <= keep {
        return Ok(());
    }
    let mut unneeded = state.last.saturating_sub(keep);
    for &(reader, _) in &plan.readers {
        let progress = registry.progress(&flow.workers[reader].name).await?;
        unneeded = unneeded.min(progress.read.get(&plan.name).copied().unwrap_or(0));
    }
    if unneeded >= state.first {
        stream.trim(unneeded + 1).await?;
    }
    Ok(())
}
