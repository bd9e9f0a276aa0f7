//! What the server remembers of recent exchanges, within a limit of time and of memory.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use tokio::time::Instant;

use super::EXCHANGE_LIFETIME;

/// Roughly what an entry costs besides the bytes that it holds.
const ENTRY_BYTES: usize = 256;

/// A map whose oldest entries go when they expire or room is needed.
pub struct Kept<K, V> {
    entries: HashMap<K, (u64, V)>,
    /// Each key with its time and cost, in the order of insertion.
    order: BTreeMap<u64, (K, Instant, usize)>,
    inserted: u64,
    bytes: usize,
    max_bytes: usize,
}

impl<K: Clone + Eq + Hash, V> Kept<K, V> {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            entries: HashMap::new(),
            order: BTreeMap::new(),
            inserted: 0,
            bytes: 0,
            max_bytes,
        }
    }

    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.trim(0);
        self.entries.get(key).map(|(_, value)| value)
    }

    pub fn insert(&mut self, key: K, value: V, bytes: usize) {
        let cost = bytes + ENTRY_BYTES;
        self.remove(&key);
        self.trim(cost);
        (self.inserted, self.bytes) = (self.inserted + 1, self.bytes + cost);
        (self.order).insert(self.inserted, (key.clone(), Instant::now(), cost));
        self.entries.insert(key, (self.inserted, value));
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (place, value) = self.entries.remove(key)?;
        self.bytes -= self.order.remove(&place).map_or(0, |(.., cost)| cost);
        Some(value)
    }

    fn trim(&mut self, room: usize) {
        while let Some((_, (key, since, _))) = self.order.first_key_value()
            && (self.bytes + room > self.max_bytes || since.elapsed() > EXCHANGE_LIFETIME)
        {
            self.remove(&key.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entry_that_was_written_longest_ago_makes_room() {
        let mut kept = Kept::new(3 * ENTRY_BYTES);
        for key in [1, 2, 3, 1, 4] {
            kept.insert(key, (), 0);
        }
        let held = [1, 2, 3, 4].map(|key| kept.get(&key).is_some());
        assert_eq!(held, [true, false, true, true]);
    }
}
