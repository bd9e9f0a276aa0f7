//! The core thread's part of the archive: it puts chunks into the commit that it makes anyway.
//!
//! A chunk leaves the spool only after the archive's database has committed it. When the backlog is
//! full, the chunk is left out and the same commit records the gap.

use std::collections::VecDeque;
use std::sync::Arc;

use cedro::Instant;

use crate::archive::{Archive, Cause, Chunk, Gap, Keeper, Kind, Slot, Texts};
use crate::error::say;
use crate::hub::Shared;
use crate::store::{Fault, Progress, Spooled, Store};

/// A commit deletes about this much more than it adds, so that none takes long.
const RELEASE_BYTES: usize = 1 << 20;

pub(super) struct Spool {
    shared: Arc<Shared>,
    state: Spooled,
    /// As of the last commit.
    committed: Option<Spooled>,
    /// The last sequence number and the size of each row.
    rows: VecDeque<(u64, usize)>,
    /// The open transaction's chunks, each with whether it is in the spool.
    unpublished: Vec<(Arc<Chunk>, bool)>,
    unpublished_bytes: usize,
    matches: (Texts, Vec<(Instant, Slot)>),
    _keeper: Option<Keeper>,
}

impl Spool {
    pub fn load(store: &Store, shared: Arc<Shared>, progress: &Progress) -> Result<Self, Fault> {
        let (archive, committed) = (shared.archive.clone(), store.spooled()?);
        let mut state = committed.clone().unwrap_or_else(|| {
            let past = progress.newest.max(progress.decided);
            let before = (past > Instant::MIN).then(|| Gap::up_to(past, Cause::Off));
            Spooled::beginning_with(before)
        });
        archive.recent.resume(state.events);
        let (mut rows, mut keeper) = (VecDeque::new(), None);
        if archive.settings.enabled {
            for (first, count, chunk) in store.spool()? {
                let Some(chunk) = chunk else {
                    let gap = Gap {
                        missing: count,
                        ..Gap::up_to(state.newest, Cause::Damaged)
                    };
                    gap.add_to(&mut state.gaps, true);
                    store.drop_spooled(first..=first)?;
                    say(
                        "warning",
                        format_args!("{count} event(s) for the archive are damaged"),
                    );
                    continue;
                };
                rows.push_back((chunk.last(), chunk.bytes()));
                archive.publish([Arc::new(chunk)]);
            }
            let (id, numbers) = (shared.store_id.clone(), (state.released, state.issued));
            keeper = Some(Keeper::start(archive.clone(), id, numbers)?);
        }
        archive.set_record(state.began, &state.gaps);
        Ok(Self {
            shared,
            state,
            committed,
            rows,
            unpublished: Vec::new(),
            unpublished_bytes: 0,
            matches: Default::default(),
            _keeper: keeper,
        })
    }

    fn archive(&self) -> &Archive {
        &self.shared.archive
    }

    /// Notes that the gateway's time has begun, unless it had before.
    pub fn begin(&mut self, time: Instant) {
        self.state.began = self.state.began.or((time > Instant::MIN).then_some(time));
    }

    /// `slots` are in order of time, and `clock` is the gateway's before they came.
    pub fn add(
        &mut self,
        store: &Store,
        (kind, clock): (Kind, Instant),
        (texts, slots): (Arc<Texts>, Vec<(Instant, Slot)>),
    ) -> Result<(), Fault> {
        if slots.is_empty() {
            return Ok(());
        }
        let chunk = Chunk {
            first: self.state.issued + 1,
            kind,
            clock,
            slots,
            texts,
        };
        let ((from, to), count, bytes) = (chunk.times(), chunk.count(), chunk.bytes());
        self.begin(from);
        self.state.events += if kind == Kind::Event { count } else { 0 };
        let cause = match self.archive().settings.enabled {
            true if self.archive().has_room(self.unpublished_bytes, bytes) => None,
            true => Some(Cause::Overrun),
            false => Some(Cause::Off),
        };
        let before = std::mem::replace(&mut self.state.leaving_out, cause);
        if let Some(cause) = cause {
            let gap = Gap {
                from,
                missing: count,
                ..Gap::up_to(to, cause)
            };
            gap.add_to(&mut self.state.gaps, before == Some(cause));
        } else {
            store.add_spooled(&chunk)?;
            (self.state.issued, self.state.newest) = (chunk.last(), self.state.newest.max(to));
            self.rows.push_back((chunk.last(), bytes));
            self.unpublished_bytes += bytes;
        }
        self.unpublished.push((Arc::new(chunk), cause.is_none()));
        Ok(())
    }

    pub fn add_match(&mut self, event_type: &str, time: Instant, json: &str) {
        let (texts, slots) = &mut self.matches;
        slots.push((time, texts.add(event_type, json.as_bytes())));
    }

    /// Writes its part of the commit that follows.
    pub fn prepare(&mut self, store: &Store, clock: Instant) -> Result<(), Fault> {
        let (texts, mut slots) = std::mem::take(&mut self.matches);
        slots.sort_by_key(|slot| slot.0);
        self.add(store, (Kind::Match, clock), (Arc::new(texts), slots))?;

        let written = self.archive().written();
        let (mut allowed, mut cut) = (RELEASE_BYTES + self.unpublished_bytes, None);
        while allowed > 0
            && let Some((last, bytes)) = self.rows.pop_front_if(|row| row.0 <= written.sequence)
        {
            (allowed, cut) = (allowed.saturating_sub(bytes), Some(last));
        }
        if let Some(cut) = cut {
            store.drop_spooled(0..=cut)?;
            (self.state.released.sequence, self.state.released.newest) = (cut, written.newest);
        }
        if self.committed.as_ref() != Some(&self.state) {
            store.set_spooled(&self.state)?;
        }
        Ok(())
    }

    /// Shows what the commit held to readers, before anybody is answered.
    pub fn publish(&mut self) {
        let archive = &self.shared.archive;
        if self.committed.as_ref() != Some(&self.state) {
            archive.set_record(self.state.began, &self.state.gaps);
            self.committed = Some(self.state.clone());
        }
        let spooled = self.unpublished.iter().filter(|it| it.1);
        archive.publish(spooled.map(|it| it.0.clone()));
        for (chunk, _) in self.unpublished.drain(..) {
            if chunk.kind == Kind::Event {
                archive.recent.push(chunk);
            }
        }
        self.unpublished_bytes = 0;
    }
}
