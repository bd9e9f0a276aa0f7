//! Adds and removes rows, and keeps their order of age.

use super::{Group, NEWER, NEXT, NOTE_WORDS, OLDER, ROW_HASH_WORDS, Row};
use crate::context::Context;
use crate::observe::Note;
use crate::plan::Kind;
use crate::state::memory::write;
use crate::state::{Memory, count};
use crate::{Environment, Position, Storage};

/// An index smaller than this is kept emptier, since a search that meets another key's row costs a
/// mispredicted branch. A larger one would miss the cache instead.
const SPARSE_BUCKETS: u32 = 1 << 14;

impl<S: Storage, E: Environment> Context<'_, S, E> {
    /// Adds a row that has the group's key and no other values yet. A full object refuses it and
    /// counts that.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn insert(&mut self, group: Group, start: Position, end: Position) -> Option<Row> {
        let counted = Self::PLAIN || group.lane != Group::PASSING;
        if counted && self.state.table.rows >= self.object.capacity {
            self.note(|_| Note::Refused { keys: false });
            count(&mut self.state.counters.full);
            return None;
        }
        if counted && self.limits_keys() {
            self.retain_key(group.key)?;
        }
        let Some(row) = self.allocate(group) else {
            if counted && self.limits_keys() {
                self.release_key(group.key);
            }
            return None;
        };
        let words = &mut *self.memory.words;
        write(words, row.end(), end.into());
        write(words, row.start(), start.into());
        if Self::PLAIN || Group::has_age(group.lane) {
            self.make_newest(row);
            self.note(|_| Note::Inserted {
                row: row.id(),
                passing: !counted,
            });
        }
        self.state.table.rows += u32::from(counted);
        Some(row)
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn remove(&mut self, row: Row) {
        self.note(|_| Note::Removed { row: row.id() });
        // A plain object has only lanes that are counted and have an age, as the first is.
        let lane = if Self::PLAIN {
            0
        } else {
            self.memory.lane(row)
        };
        if lane != Group::PASSING {
            self.state.table.rows -= 1;
            if self.limits_keys() {
                self.release_key(row.slots());
            }
        }
        if Group::has_age(lane) {
            self.forget_age(row);
        }
        self.free(row);
    }

    /// Removes a row just added, for which there turns out to be no room.
    pub fn refuse(&mut self, row: Row) {
        self.note(|_| Note::Refused { keys: false });
        self.remove(row);
        count(&mut self.state.counters.full);
    }

    /// Makes a row the newest by age.
    pub fn renew(&mut self, row: Row) {
        self.forget_age(row);
        self.make_newest(row);
    }

    /// Moves a row to a lane that has no age.
    pub fn retire(&mut self, row: Row, lane: u8) {
        self.forget_age(row);
        self.refile(row, Group::new(lane, self.memory.hash(row), row.slots()));
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn make_newest(&mut self, row: Row) {
        let (table, words) = (&mut self.state.table, &mut *self.memory.words);
        row.check::<S>(words);
        let older = core::mem::replace(&mut table.newest, row.0);
        words[row.word(OLDER)] = older;
        words[row.word(NEWER)] = 0;
        match older {
            0 => table.oldest = row.0,
            _ => words[(older + NEWER) as usize] = row.0,
        }
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn forget_age(&mut self, row: Row) {
        let (table, words) = (&mut self.state.table, &mut *self.memory.words);
        row.check::<S>(words);
        let older = words[row.word(OLDER)];
        let newer = words[row.word(NEWER)];
        match older {
            0 => table.oldest = newer,
            _ => words[(older + NEWER) as usize] = newer,
        }
        match newer {
            0 => table.newest = older,
            _ => words[(newer + OLDER) as usize] = older,
        }
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn allocate(&mut self, group: Group) -> Option<Row> {
        let row = match self.state.table.spare {
            0 => self.aside(|cx| cx.new_row())?,
            spare => Row(spare),
        };
        self.state.table.spare = self.memory.words[row.word(NEXT)];
        self.memory.hold_all(row.slots(), group.key, self.keys());
        self.file(row, group);
        Some(row)
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn free(&mut self, row: Row) {
        self.memory
            .unlink(self.state.table.bucket(self.memory.filed_hash(row)), row);
        self.memory.clear(row.slots(), self.object.width.into());
        self.memory.words[row.word(NEXT)] = self.state.table.spare;
        self.state.table.spare = row.0;
    }

    #[cold]
    fn new_row(&mut self) -> Option<Row> {
        self.state.table.allocated = self.state.table.allocated.saturating_add(1);
        let mask = self.state.table.mask;
        let is_sparse = S::SHORT_CUTS && mask < SPARSE_BUCKETS;
        if S::GROWS && self.state.table.allocated > mask / if is_sparse { 8 } else { 2 } {
            self.double_index();
        }
        let has_notes = S::SHORT_CUTS && self.object.kind == Kind::Snapshot;
        let before =
            ROW_HASH_WORDS * u32::from(Memory::<S>::HASHES) + NOTE_WORDS * u32::from(has_notes);
        let words = self.object.row_words() - ROW_HASH_WORDS + before;
        let row = self.memory.grow(words).map(|at| Row(at + before));
        if row.is_none() {
            self.note(|_| Note::Refused { keys: false });
            count(&mut self.state.counters.full);
        }
        row
    }
}

#[cfg(feature = "alloc")]
impl<S: Storage, E: Environment> Context<'_, S, E> {
    /// Lets `work` add or remove rows of only `width` slots, which have a spare list of their own.
    /// An object has one such width, and a row that was added so must be removed so.
    #[inline]
    pub fn with_narrow_rows<R>(
        &mut self,
        width: u16,
        work: impl FnOnce(&mut Context<'_, S, E>) -> R,
    ) -> R {
        let swap_spares = |cx: &mut Self| {
            let narrow = &mut cx.memory.short_cuts.narrow_spares[usize::from(cx.id)];
            if width != cx.object.width {
                core::mem::swap(narrow, &mut cx.state.table.spare);
            }
        };
        swap_spares(self);
        let outcome = work(&mut Context {
            plan: self.plan,
            id: self.id,
            object: &crate::plan::Object {
                width,
                ..*self.object
            },
            state: self.state,
            memory: self.memory,
            environment: self.environment,
        });
        swap_spares(self);
        outcome
    }
}
