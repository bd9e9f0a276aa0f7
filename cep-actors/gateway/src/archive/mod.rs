//! Every accepted event and every match, kept whole.
//!
//! ```text
//! core thread ─ chunk ─ spool, in the commit that it makes anyway
//!                 └─ backlog, in memory ─ keeper thread ─ archive.db
//!                 └─ recent, in memory ─ live streams
//! ```
//!
//! Events and matches share one rising sequence number. The database records the number up to which
//! it is complete, so a chunk that is met again after a crash is passed over, and a scan takes from
//! memory exactly what the database lacks. The core thread never touches that database.

mod chunk;
mod database;
mod fields;
mod gap;
mod insert;
mod keeper;
mod line;
mod live;
mod output;
mod page;
mod place;
mod reach;
mod region;
mod rerun;
mod retain;
mod scan;
mod types;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cedro::Instant;
use cedro_io::TimeStyle;
use jiff::tz::TimeZone;
use parking_lot::{Condvar, Mutex};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::Error;
use crate::config::Span;
pub(crate) use chunk::{Chunk, Kind, Slot, Stored, Texts};
pub(crate) use database::Trouble;
pub(crate) use gap::{Cause, Gap};
pub(crate) use keeper::Keeper;
pub(crate) use line::Lines;
pub(crate) use live::Recent;
pub use live::{Live, LiveEvent, LiveEvents};
pub(crate) use output::{Format, Output};
pub(crate) use page::Filter;
pub(crate) use place::Space;
pub(crate) use reach::{reach, sources};
pub(crate) use region::{Region, Shape};
pub(crate) use rerun::{Failure, MOST_MATCHES, Rerun, Stretch};
pub(crate) use scan::Selection;

/// A backlog of this size is written without waiting for more.
const WORTH_WRITING: usize = 256 << 10;
/// The empty tables take a part of this.
const FEWEST_BYTES: u64 = 128 << 10;

const LOOKUPS_AT_ONCE: usize = 4;
const RERUNS_AT_ONCE: usize = 2;

/// `[archive]`
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub enabled: bool,
    pub age: Span,
    pub bytes: u64,
    /// Of what waits to be written.
    pub backlog_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            age: Span(Duration::from_secs(30 * 86_400)),
            bytes: 1 << 30,
            backlog_bytes: 128 << 20,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), Error> {
        let what = match self {
            _ if self.age.0.is_zero() => "archive.age cannot be zero".into(),
            _ if self.bytes < FEWEST_BYTES => format!("archive.bytes is at least {FEWEST_BYTES}"),
            _ => return Ok(()),
        };
        let advice = "`enabled = false` turns the archive off";
        Err(Error::new(format_args!("{what}; {advice}")))
    }
}

/// What the core thread, the keeper and the readers share. Nobody holds a lock here across I/O.
pub(crate) struct Archive {
    pub settings: Settings,
    pub recent: Recent,
    /// Turns for those who read, and for those who run a query.
    pub lookups: Arc<Semaphore>,
    pub reruns: Arc<Semaphore>,
    path: PathBuf,
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    /// Chunks that are in the spool and not yet in the database, oldest first.
    backlog: VecDeque<Arc<Chunk>>,
    backlog_bytes: usize,
    written: Mark,
    /// The gateway's clock, which ages follow.
    clock: Option<Instant>,
    /// From here on the gateway has kept an archive.
    began: Option<Instant>,
    /// What the core thread could not spool.
    spool_gaps: Vec<Gap>,
    /// What the database has lost or let go.
    database_gaps: Vec<Gap>,
    is_open: bool,
    is_full: bool,
    is_stopping: bool,
    /// Why the last attempt to write failed.
    failure: Option<String>,
    /// Damage that has been met since the start.
    damage: Option<String>,
}

/// How far the database has been written.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, Deserialize)]
pub(crate) struct Mark {
    pub sequence: u64,
    /// The latest time up to there.
    pub newest: Instant,
}

impl Default for Mark {
    fn default() -> Self {
        Self {
            sequence: 0,
            newest: Instant::MIN,
        }
    }
}

/// For `/healthz`.
pub(crate) struct Status {
    pub problem: Option<String>,
    /// How many events and matches wait to be written.
    backlog: u64,
    /// What it lacks although it should have it.
    gaps: Vec<Gap>,
}

impl Status {
    pub fn to_json(&self, zone: &TimeZone) -> Value {
        let style = TimeStyle::Date(zone.clone());
        json!({
            "status": self.problem.as_deref().unwrap_or("ok"),
            "backlog": self.backlog,
            "missing": self.gaps.iter().map(|gap| gap.missing).sum::<u64>(),
            "gaps": self.gaps.iter().map(|gap| gap.to_json(&style)).collect::<Value>(),
        })
    }
}

impl Archive {
    pub fn new(settings: Settings, folder: &Path) -> Self {
        Self {
            settings,
            recent: Recent::default(),
            lookups: Arc::new(Semaphore::new(LOOKUPS_AT_ONCE)),
            reruns: Arc::new(Semaphore::new(RERUNS_AT_ONCE)),
            path: folder.join(database::FILE),
            state: Mutex::default(),
            wake: Condvar::new(),
        }
    }

    /// Whether the backlog has room for `bytes` more. An empty one has room for any batch.
    pub fn has_room(&self, unpublished: usize, bytes: usize) -> bool {
        let mut state = self.state.lock();
        let waiting = state.backlog_bytes + unpublished;
        let has_room = waiting == 0 || waiting + bytes <= self.settings.backlog_bytes;
        state.is_full |= !has_room;
        has_room
    }

    /// Takes chunks whose commit has been made.
    pub fn publish(&self, chunks: impl IntoIterator<Item = Arc<Chunk>>) {
        let mut state = self.state.lock();
        for chunk in chunks {
            state.backlog_bytes += chunk.bytes();
            state.backlog.push_back(chunk);
        }
        if self.is_worth_writing(&state) {
            self.wake.notify_one();
        }
    }

    fn is_worth_writing(&self, state: &State) -> bool {
        state.backlog_bytes > WORTH_WRITING.min(self.settings.backlog_bytes / 2)
    }

    pub fn set_record(&self, began: Option<Instant>, gaps: &[Gap]) {
        let mut state = self.state.lock();
        (state.began, state.spool_gaps) = (began, gaps.into());
    }

    pub fn set_clock(&self, now: Instant) {
        self.state.lock().clock = Some(now);
    }

    /// From when on the gateway has kept an archive.
    pub fn began(&self) -> Option<Instant> {
        self.state.lock().began
    }

    pub fn written(&self) -> Mark {
        self.state.lock().written
    }

    /// The stretches between two times of which something is missing.
    pub fn gaps(&self, from: Instant, to: Instant) -> Vec<Gap> {
        let state = self.state.lock();
        let closed = (self.settings.enabled && !state.is_open && state.written.sequence > 0)
            .then(|| Gap::up_to(state.written.newest, Cause::Damaged));
        let all = state.database_gaps.iter().chain(&state.spool_gaps).copied();
        let all = all.chain(closed);
        all.filter(|gap| gap.from <= to && from <= gap.to).collect()
    }

    pub fn status(&self) -> Status {
        let mut gaps = self.gaps(Instant::MIN, Instant::MAX);
        gaps.retain(|gap| matches!(gap.cause, Cause::Overrun | Cause::Damaged));
        let state = self.state.lock();
        let full = "events come faster than it can write them, and some are left out";
        let full = state.is_full.then(|| full.to_owned());
        let ends = state.backlog.front().zip(state.backlog.back());
        Status {
            problem: (state.failure.clone().or(full)).or(state.damage.clone()),
            backlog: ends.map_or(0, |(oldest, newest)| newest.last() + 1 - oldest.first),
            gaps,
        }
    }
}
