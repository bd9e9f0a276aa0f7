//! The hash index: files rows in buckets and finds those of a group.

use core::hint::select_unpredictable;

use super::{Group, LANE, NEXT, PREVIOUS, ROW_HASH_WORDS, Row};
use crate::context::Context;
use crate::state::Memory;
use crate::{Environment, Storage};

impl<S: Storage> Memory<S> {
    /// Whether a bucket is empty cannot be predicted, so no branch depends on it.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn link(&mut self, bucket: u32, row: Row) {
        let words = &mut *self.words;
        row.check::<S>(words);
        let first = words[bucket as usize];
        let first = select_unpredictable(first == 0, row.0, first);
        words[bucket as usize] = first;
        words[row.word(PREVIOUS)] = row.0;
        let last = words[(first + PREVIOUS) as usize];
        words[(last + NEXT) as usize] = row.0;
        words[row.word(NEXT)] = 0;
        words[row.word(PREVIOUS)] = last;
        words[(first + PREVIOUS) as usize] = row.0;
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub(super) fn unlink(&mut self, bucket: u32, row: Row) {
        let words = &mut *self.words;
        row.check::<S>(words);
        let (previous, next) = (words[row.word(PREVIOUS)], words[row.word(NEXT)]);
        let first = words[bucket as usize];
        words[select_unpredictable(first == row.0, bucket, previous + NEXT) as usize] = next;
        words[(select_unpredictable(next == 0, first, next) + PREVIOUS) as usize] = previous;
    }
}

impl<S: Storage, E: Environment> Context<'_, S, E> {
    #[inline]
    fn bucket_of(&self, group: Group) -> u32 {
        self.state.table.bucket(match Memory::<S>::HASHES {
            true => group.hash,
            false => group.lane.into(),
        })
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn belongs(&self, row: Row, group: Group) -> bool {
        (!Memory::<S>::HASHES || self.memory.filed_hash(row) == group.hash)
            && self.memory.lane(row) == group.lane
            && self.memory.same_key(row.slots(), group.key, self.keys())
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    fn forwards_from(&self, mut word: u32, group: Group) -> Option<Row> {
        loop {
            let row = Row::at(word)?;
            row.check::<S>(&self.memory.words);
            if self.belongs(row, group) {
                return Some(row);
            }
            word = self.memory.words[row.word(NEXT)];
        }
    }

    /// The oldest row of a group.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn first(&self, group: Group) -> Option<Row> {
        self.forwards_from(self.memory.word(self.bucket_of(group)), group)
    }

    /// The row of the group that was filed after `row`.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn next(&self, row: Row, group: Group) -> Option<Row> {
        self.forwards_from(self.memory.words[row.word(NEXT)], group)
    }

    /// The newest row of a group.
    pub fn last(&self, group: Group) -> Option<Row> {
        let first = Row::at(self.memory.word(self.bucket_of(group)))?;
        let last = Row(self.memory.word(first.0 + PREVIOUS));
        if self.belongs(last, group) {
            Some(last)
        } else {
            self.previous(last, group)
        }
    }

    /// The row of the group that was filed before `row`.
    pub fn previous(&self, mut row: Row, group: Group) -> Option<Row> {
        let first = self.memory.word(self.bucket_of(group));
        while row.0 != first {
            row = Row(self.memory.word(row.0 + PREVIOUS));
            if self.belongs(row, group) {
                return Some(row);
            }
        }
        None
    }

    /// Visits a group from `from` on. `visit` may remove or refile the row that it is given.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn visit_from(
        &mut self,
        from: Option<Row>,
        group: Group,
        mut visit: impl FnMut(&mut Self, Row),
    ) {
        let mut cursor = from;
        while let Some(row) = cursor {
            cursor = self.next(row, group);
            visit(self, row);
        }
    }

    /// Visits a whole group, oldest first.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn visit(&mut self, group: Group, visit: impl FnMut(&mut Self, Row)) {
        self.visit_from(self.first(group), group, visit);
    }

    /// Moves a row to the end of another group of its key. Its age stays.
    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub fn refile(&mut self, row: Row, group: Group) {
        self.memory
            .unlink(self.state.table.bucket(self.memory.filed_hash(row)), row);
        self.file(row, group);
    }

    #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
    pub(super) fn file(&mut self, row: Row, group: Group) {
        let words = &mut *self.memory.words;
        if Memory::<S>::HASHES {
            words[(row.0 - ROW_HASH_WORDS) as usize] = group.hash;
        }
        words[row.word(LANE)] = group.lane.into();
        self.memory.link(self.bucket_of(group), row);
    }

    /// The old index is abandoned; all abandoned ones together are smaller than the new.
    pub(super) fn double_index(&mut self) {
        let table = &mut self.state.table;
        let (old, old_size) = (table.buckets, table.mask + 1);
        let Some(buckets) = self.memory.grow(2 * old_size) else {
            return;
        };
        (table.buckets, table.mask) = (buckets, 2 * old_size - 1);
        for bucket in old..old + old_size {
            let mut cursor = Row::at(self.memory.word(bucket));
            while let Some(row) = cursor {
                cursor = Row::at(self.memory.word(row.0 + NEXT));
                self.memory
                    .link(table.bucket(self.memory.filed_hash(row)), row);
            }
        }
    }
}
