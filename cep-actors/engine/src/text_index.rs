//! Finds a text's number by its hash.
//!
//! A general hash table keeps its tags apart from its values, which is two cache misses in a large
//! one. The numbers here are smaller than the table, so one word has room for both.

const FEWEST_PLACES: usize = 64;
const MOST_PLACES: usize = 1 << 31;

/// A place is zero, or has a number plus one under the mask and the rest of its hash above it.
/// At most half are taken, so every search ends.
pub(crate) struct Index {
    places: Vec<u32>,
}

impl Index {
    pub const EMPTY: Self = Self { places: Vec::new() };

    /// It takes each number below this once.
    pub fn room(&self) -> usize {
        self.places.len() / 2
    }

    pub fn bytes(&self) -> usize {
        self.places.capacity() * size_of::<u32>()
    }

    pub fn clear(&mut self) {
        self.places.fill(0);
    }

    /// Changes nothing if it is as large as it can be.
    pub fn clear_and_double(&mut self) -> Option<()> {
        (self.places.len() < MOST_PLACES).then_some(())?;
        let places = (2 * self.places.len()).max(FEWEST_PLACES);
        self.clear();
        self.places.resize(places, 0);
        Some(())
    }

    #[inline(always)]
    fn mask(&self) -> u32 {
        (self.places.len() as u32).wrapping_sub(1)
    }

    /// The first number under this hash that `is_it`.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        let (mask, mut at) = (self.mask(), hash);
        loop {
            let place = *self.places.get((at & mask) as usize)?;
            let id = (place & mask).checked_sub(1)?;
            if place ^ hash <= mask && is_it(id) {
                return Some(id);
            }
            at = at.wrapping_add(1);
        }
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, id: u32) {
        let (mask, mut at) = (self.mask(), hash);
        while self.places[(at & mask) as usize] != 0 {
            at = at.wrapping_add(1);
        }
        self.places[(at & mask) as usize] = hash & !mask | (id + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_index_finds_numbers_whose_hashes_collide_at_its_end() {
        let mut index = Index::EMPTY;
        assert_eq!(index.find(u32::MAX, |_| true), None);
        index.clear_and_double().unwrap();
        let ids = 0..index.room() as u32;
        ids.clone().for_each(|id| index.insert(u32::MAX, id));
        for id in ids {
            assert_eq!(index.find(u32::MAX, |other| other == id), Some(id));
        }
        assert_eq!(index.find(u32::MAX, |_| false), None);
        assert_eq!(index.find(u32::MAX >> 1, |_| true), None);
    }
}
