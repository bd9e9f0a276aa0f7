//! The thread that moves the backlog into the database, and keeps that within its bounds.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use cedro::Instant;
use rusqlite::Connection;

use super::database::{self, Ledger, SET_ASIDE};
use super::{Archive, Cause, Chunk, Gap, Trouble, insert, retain};
use crate::error::say;

/// How long events gather for one commit, which spares the disk for the core thread's.
const PAUSE: Duration = Duration::from_millis(500);
/// A transaction takes no further chunk once it has this many bytes.
const TRANSACTION_BYTES: usize = 4 << 20;

/// Dropping it stops the thread, and waits for its last transaction.
pub(crate) struct Keeper {
    archive: Arc<Archive>,
    thread: Option<thread::JoinHandle<()>>,
}

struct Writer {
    archive: Arc<Archive>,
    store: String,
    /// The last sequence number that had been given out at the start.
    issued: u64,
    open: Option<(Connection, Ledger)>,
}

impl Keeper {
    /// The store has let go of all up to `released`, and numbered all up to `issued`.
    pub fn start(
        archive: Arc<Archive>,
        store: String,
        (released, issued): (super::Mark, u64),
    ) -> io::Result<Self> {
        archive.state.lock().written = released;
        let mut writer = Writer {
            archive: archive.clone(),
            store,
            issued,
            open: None,
        };
        // The first request finds it open, if it can be opened at all.
        if !writer.attempt(Writer::open) {
            writer.attempt(Writer::open);
        }
        let builder = thread::Builder::new().name("cedro-archive".into());
        let thread = Some(builder.spawn(move || writer.run())?);
        Ok(Self { archive, thread })
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.archive.state.lock().is_stopping = true;
        self.archive.wake.notify_one();
        let _ = self.thread.take().map(thread::JoinHandle::join);
    }
}

impl Writer {
    fn run(mut self) {
        let (archive, mut has_more, mut works) = (self.archive.clone(), false, true);
        loop {
            let mut state = archive.state.lock();
            if !works {
                archive
                    .wake
                    .wait_while_for(&mut state, |it| !it.is_stopping, PAUSE);
            } else if !has_more && !state.is_stopping && !archive.is_worth_writing(&state) {
                archive.wake.wait_for(&mut state, PAUSE);
            }
            let is_last = state.is_stopping;
            drop(state);
            works = self.attempt(|writer| writer.round().map(|more| has_more = more));
            if is_last {
                return;
            }
        }
    }

    /// Tells whether `work` succeeded. A damaged file is set aside, so that the next attempt can.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Trouble>) -> bool {
        let mut failure = None;
        if let Err(trouble) = work(self) {
            failure = Some(trouble.to_string());
            if let Trouble::Damaged(_) = trouble {
                self.archive.state.lock().is_open = false;
                self.open = None;
                let damage = match database::set_aside(&self.archive.path) {
                    Ok(()) => format!("{trouble}; it is now {SET_ASIDE}, and a new one is begun"),
                    Err(error) => format!("{trouble}, and cannot be moved away: {error}"),
                };
                self.archive.state.lock().damage = Some(damage.clone());
                failure = Some(damage);
            }
        }
        let before = std::mem::replace(&mut self.archive.state.lock().failure, failure.clone());
        match &failure {
            _ if before == failure => {}
            Some(why) => say("warning", why),
            None => say("note", "the archive is being written again"),
        }
        failure.is_none()
    }

    fn open(&mut self) -> Result<(), Trouble> {
        if self.open.is_some() {
            return Ok(());
        }
        let connection = database::open(&self.archive.path, &self.store)?;
        let (mut ledger, expected) = (Ledger::read(&connection)?, self.archive.written());
        if ledger.written.sequence > self.issued.max(expected.sequence) {
            return Err(Trouble::Damaged("it is newer than the store".into()));
        }
        if ledger.written.sequence < expected.sequence {
            // Events need not come in order of time, so any earlier time may lack some.
            let gap = Gap {
                missing: expected.sequence - ledger.written.sequence,
                ..Gap::up_to(expected.newest, Cause::Damaged)
            };
            gap.add_to(&mut ledger.gaps, true);
            ledger.written = expected;
            ledger.write(&connection)?;
            let missing = gap.missing;
            let what = format!("the archive lacks up to {missing} events that it once had");
            say("warning", what);
        }
        self.archive.committed(&ledger);
        self.open = Some((connection, ledger));
        Ok(())
    }

    /// One transaction. Tells whether there is more to do at once.
    fn round(&mut self) -> Result<bool, Trouble> {
        self.open()?;
        let Some((connection, committed)) = &mut self.open else {
            return Ok(false);
        };
        let (chunks, has_more, clock) = self.archive.next_work();
        let bounds = retain::Bounds::new(&self.archive.settings, clock);
        if chunks.is_empty() && !bounds.are_broken(connection)? {
            return Ok(false);
        }
        let behaviour = rusqlite::TransactionBehavior::Immediate;
        let transaction = connection.transaction_with_behavior(behaviour)?;
        let mut ledger = committed.clone();
        let added = insert::insert(&transaction, &chunks, &mut ledger.written)?;
        let is_within = bounds.enforce(&transaction, added, &mut ledger.gaps)?;
        ledger.write(&transaction)?;
        transaction.commit()?;
        self.archive.committed(&ledger);
        let has_shrunk = ledger.gaps != committed.gaps;
        *committed = ledger;
        if has_shrunk {
            // The file gets shorter only when the write-ahead log is folded in.
            connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
        }
        Ok(has_more || !is_within)
    }
}

impl Archive {
    /// The chunks for a transaction, whether others wait, and the clock.
    fn next_work(&self) -> (Vec<Arc<Chunk>>, bool, Option<Instant>) {
        let (state, mut bytes) = (self.state.lock(), 0);
        let fits = |chunk: &&Arc<Chunk>| {
            bytes += chunk.bytes();
            bytes - chunk.bytes() < TRANSACTION_BYTES
        };
        let chunks: Vec<_> = state.backlog.iter().take_while(fits).cloned().collect();
        let has_more = chunks.len() < state.backlog.len();
        (chunks, has_more, state.clock)
    }

    fn committed(&self, ledger: &Ledger) {
        let (mut state, mut done) = (self.state.lock(), Vec::new());
        let is_written = |chunk: &mut Arc<Chunk>| chunk.last() <= ledger.written.sequence;
        while let Some(chunk) = state.backlog.pop_front_if(is_written) {
            state.backlog_bytes -= chunk.bytes();
            done.push(chunk);
        }
        state.is_full &= state.backlog_bytes > self.settings.backlog_bytes / 4;
        (state.written, state.is_open) = (ledger.written, true);
        state.database_gaps.clone_from(&ledger.gaps);
        // The chunks are freed after the lock is.
        drop(state);
    }
}
