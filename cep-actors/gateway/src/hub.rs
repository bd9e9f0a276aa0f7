//! The way to the core thread and the store, for everything else.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use cedro::Program;
use jiff::tz::TimeZone;
use parking_lot::{Mutex, RwLock};
use tokio::sync::{oneshot, watch};

use crate::archive::Archive;
use crate::core::{Command, Submission, Verdict};
use crate::decode::Decoded;
use crate::error::say;
use crate::inspect::Inspection;
use crate::metrics::Metrics;
use crate::schema::Schema;
use crate::sensors::Registry;
use crate::store::{Fault, Reader};
use crate::{Batch, Error, Receipt, Stopped, StoredMatch};

/// A larger batch is decoded on a thread of its own, so that it holds up no other request.
const INLINE_BYTES: usize = 32 << 10;

/// What the core thread publishes.
pub(crate) struct Shared {
    pub schema: RwLock<Arc<Schema>>,
    /// Tells that `schema` has been replaced.
    pub changed: watch::Sender<()>,
    /// The turn to change the queries, the services or the subscriptions.
    pub changing: Arc<tokio::sync::Mutex<()>>,
    pub pubsub: crate::pubsub::Registry,
    pub services: crate::services::Services,
    pub last_id: watch::Sender<u64>,
    pub stopping: watch::Sender<bool>,
    pub failure: Mutex<Option<Error>>,
    pub links: crate::links::Links,
    pub metrics: Mutex<Metrics>,
    pub inspection: Inspection,
    pub reader: Mutex<Option<Reader>>,
    pub archive: Arc<Archive>,
    pub timing: crate::timing::Wires,
    pub placement: crate::placement::Placer,
    pub folder: PathBuf,
    pub store_id: String,
    pub zone: TimeZone,
}

impl Shared {
    /// Stops the gateway. The first reason is the one that is reported.
    pub fn fail(&self, error: Error) {
        self.failure.lock().get_or_insert(error);
        self.stopping.send_replace(true);
    }
}

/// A handle to a running gateway, for sources of events and readers of matches.
#[derive(Clone)]
pub struct Hub {
    pub(crate) shared: Arc<Shared>,
    /// Each sender waits for its answer, so the limits on connections bound this queue.
    pub(crate) commands: mpsc::Sender<Command>,
    pub(crate) sensors: Arc<Registry>,
    pub(crate) links: crate::links::Links,
}

/// What a request adds to a batch.
#[derive(Clone, Default)]
pub(crate) struct Terms {
    /// Whether one broken line refuses the whole batch.
    pub is_strict: bool,
    /// An idempotency key, and the digest of the request.
    pub key: Option<(Vec<u8>, u32)>,
}

impl Hub {
    pub(crate) async fn ask<T>(
        &self,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, Stopped> {
        let (reply, answer) = oneshot::channel();
        self.commands.send(command(reply)).map_err(|_| Stopped)?;
        answer.await.map_err(|_| Stopped)
    }

    /// Stores a batch and its cursor, and returns when they are on the disk. It waits while the
    /// gateway is too busy to take them.
    pub async fn submit(&self, batch: Batch) -> Result<Receipt, Stopped> {
        let batch = Arc::new(batch);
        loop {
            if let Verdict::Stored(receipt) = self.offer(&batch, &Terms::default()).await? {
                return Ok(receipt);
            }
        }
    }

    /// Never gives [`Verdict::Stale`].
    pub(crate) async fn offer(
        &self,
        batch: &Arc<Batch>,
        terms: &Terms,
    ) -> Result<Verdict, Stopped> {
        loop {
            let (hub, shared, is_strict) = (self.clone(), batch.clone(), terms.is_strict);
            let decode = move || Decoded::new(shared, hub.schema(), hub.time_zone(), is_strict);
            let decoded = match batch.bytes() <= INLINE_BYTES {
                true => decode(),
                false => blocking(decode).await?,
            };
            if let Some(fault) = decoded.faults.first().filter(|_| is_strict) {
                let line = decoded.line(&fault.place);
                return Ok(Verdict::Broken(line, fault.why.clone()));
            }
            let key = terms.key.clone();
            let verdict = self.ask(|reply| Command::Submit(Submission::new(decoded, key, reply)));
            match verdict.await? {
                Verdict::Stale => {}
                verdict => return Ok(verdict),
            }
        }
    }

    /// Returns when all that is due by now has been done and is on the disk.
    pub async fn settle(&self) -> Result<(), Stopped> {
        self.ask(Command::Settle).await
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Reader) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Stopped> {
        let shared = self.shared.clone();
        let read = move || {
            let outcome = read(shared.reader.lock().as_ref().ok_or(Stopped)?);
            outcome.map_err(|fault| {
                shared.fail(fault.in_folder(&shared.folder));
                Stopped
            })
        };
        blocking(read).await?
    }

    /// The cursor of the last stored batch from `source` that had one.
    pub async fn cursor(&self, source: &str) -> Result<Option<Vec<u8>>, Stopped> {
        let source = source.to_owned();
        self.read(move |reader| reader.cursor(&source)).await
    }

    /// The first stored matches after an id: at most `most`, and about a mebibyte.
    pub async fn matches(&self, after: u64, most: usize) -> Result<Vec<StoredMatch>, Stopped> {
        self.read(move |reader| reader.matches(after, most)).await
    }

    /// As [`Hub::matches`], but waits until there is one.
    pub(crate) async fn next_matches(
        &self,
        after: u64,
        most: usize,
    ) -> Result<Vec<StoredMatch>, Stopped> {
        let mut last_id = self.shared.last_id.subscribe();
        tokio::select! {
            biased;
            () = self.stopping() => return Err(Stopped),
            _ = last_id.wait_for(|&last| last > after) => {}
        }
        self.matches(after, most.max(1)).await
    }

    /// The id of the newest stored match, or zero.
    pub fn last_id(&self) -> u64 {
        *self.shared.last_id.borrow()
    }

    /// A random name that the state folder was given when it was made.
    pub fn store_id(&self) -> &str {
        &self.shared.store_id
    }

    pub(crate) fn schema(&self) -> Arc<Schema> {
        self.shared.schema.read().clone()
    }

    /// The queries that are running now.
    pub fn program(&self) -> Program {
        self.schema().written.clone()
    }

    /// The zone in which dates are read and printed.
    pub fn time_zone(&self) -> &TimeZone {
        &self.shared.zone
    }

    /// Says whether a connector works, for `/healthz` and `/metrics`. A change is logged.
    pub fn set_health(&self, connector: &str, health: Result<(), String>) {
        let mut metrics = self.shared.metrics.lock();
        let before = metrics.health.insert(connector.into(), health.clone());
        drop(metrics);
        match health {
            _ if before.unwrap_or(Ok(())) == health => {}
            Ok(()) => say("note", format_args!("{connector} works again")),
            Err(why) => say("warning", format_args!("{connector}: {why}")),
        }
    }

    /// Adds to one of a connector's counters in `/metrics`.
    pub fn count(&self, connector: &str, what: &str, more: u64) {
        let counters = &mut self.shared.metrics.lock().connectors;
        *counters.entry((connector.into(), what.into())).or_default() += more;
    }

    /// Prints a warning on standard error.
    pub fn warn(&self, message: impl Display) {
        say("warning", message);
    }

    /// Resolves once the gateway stops, as asked or because its store has failed.
    pub async fn stopping(&self) {
        let mut stopping = self.shared.stopping.subscribe();
        // The sender lives as long as this hub.
        let _ = stopping.wait_for(|&stopping| stopping).await;
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Stopped> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Stopped)
}
