//! Counts the keys of an object that limits them.

use super::{Group, KEY_LANE, OLDER};
use crate::context::Context;
use crate::observe::Note;
use crate::plan::Features;
use crate::state::{Slots, count};
use crate::{Environment, Storage};

impl<S: Storage, E: Environment> Context<'_, S, E> {
    #[inline]
    pub(super) fn limits_keys(&self) -> bool {
        S::FEATURES.has(Features::KEYS) && !Self::PLAIN && self.object.max_keys != 0
    }

    fn key_group(&self, key: Slots) -> Group {
        Group::new(KEY_LANE, self.memory.key_hash(key, self.keys()), key)
    }

    /// A key row keeps its count where other rows keep their age.
    #[inline(never)]
    pub(super) fn retain_key(&mut self, key: Slots) -> Option<()> {
        let group = self.key_group(key);
        if let Some(row) = self.first(group) {
            self.memory.words[(row.0 + OLDER) as usize] += 1;
        } else if self.state.table.keys < self.object.max_keys {
            let row = self.allocate(group)?;
            self.memory.set_word(row.0 + OLDER, 1);
            self.state.table.keys += 1;
        } else {
            count(&mut self.state.counters.too_many_keys);
            self.note(|_| Note::Refused { keys: true });
            return None;
        }
        Some(())
    }

    #[inline(never)]
    pub(super) fn release_key(&mut self, key: Slots) {
        let Some(row) = self.first(self.key_group(key)) else {
            return;
        };
        self.memory.words[(row.0 + OLDER) as usize] -= 1;
        if self.memory.word(row.0 + OLDER) == 0 {
            self.free(row);
            self.state.table.keys -= 1;
        }
    }
}
