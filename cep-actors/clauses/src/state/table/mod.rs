//! The rows of one object: in one list by age, and in a hash index by lane and key.
//!
//! A *lane* is a kind of row within a clause, such as the attempts that wait for one operand.
//! A *group* is the rows of one lane and one key, oldest first. There is no entry for a group
//! itself, so a key with nothing pending holds no memory.
//!
//! - `index`: files rows in buckets and finds a group's.
//! - `rows`: adds and removes rows, and keeps their order of age.
//! - `keys`: counts the keys of an object that limits them.

mod index;
mod keys;
mod rows;

use super::{CELL_WORDS, Memory, Slots};
use crate::plan::Features;
use crate::{Position, Storage};

/// Links in the bucket, links by age, the lane, the start and the end.
pub(crate) const ROW_HEADER_WORDS: u32 = START + 2 * CELL_WORDS;
/// The hash, which stands before the row so that storage without keys can leave it out.
pub(crate) const ROW_HASH_WORDS: u32 = 1;

/// The first row of a bucket has the last as its `PREVIOUS`; the last has no `NEXT`.
const PREVIOUS: u32 = 0;
const NEXT: u32 = 1;
const OLDER: u32 = 2;
const NEWER: u32 = 3;
/// The lane in the low byte, and a byte for the clause's own use above it.
const LANE: u32 = 4;
const START: u32 = 5;

/// With short cuts a SNAPSHOT's rows have this many words of notes, before the hash.
const NOTE_WORDS: u32 = 5;

/// Rows that count how many others have their key, when keys are limited. They have no age.
const KEY_LANE: u8 = u8::MAX;

/// A row, by its first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row(u32);

impl Row {
    /// Stands for no row in an array.
    pub const NONE: Self = Self(0);

    #[inline]
    fn at(word: u32) -> Option<Self> {
        (word != 0).then_some(Self(word))
    }

    /// Where a word of its header lies.
    #[inline(always)]
    fn word(self, field: u32) -> usize {
        self.0 as usize + field as usize
    }

    /// One bounds check, from which the compiler drops those of each [`Row::word`].
    #[inline(always)]
    fn check<S: Storage>(self, words: &[u32]) {
        if S::SHORT_CUTS {
            assert!(self.word(ROW_HEADER_WORDS) <= words.len());
        }
    }

    #[inline]
    fn start(self) -> Slots {
        Slots(self.0 + START)
    }

    #[inline]
    fn end(self) -> Slots {
        Slots(self.0 + START + CELL_WORDS)
    }

    /// Its values, with the key first.
    #[inline]
    pub fn slots(self) -> Slots {
        Slots(self.0 + ROW_HEADER_WORDS)
    }
}

/// Where to look for rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    hash: u32,
    lane: u8,
    key: Slots,
}

impl Group {
    /// The lane of rows that last only within one position. They count against no limit.
    pub const PASSING: u8 = u8::MAX - 1;

    /// The lane of rows that follow from the others. They count against no limit and are not saved.
    #[cfg(feature = "alloc")]
    pub const UNLISTED: u8 = u8::MAX - 2;

    /// Lanes from this one up to [`Group::PASSING`] are left out of the list by age.
    pub const AGELESS: u8 = 128;

    #[inline]
    pub fn has_age(lane: u8) -> bool {
        lane < Self::AGELESS || lane == Self::PASSING
    }

    /// Adding the lane keeps the lanes of one key in neighbouring buckets.
    #[inline]
    pub fn new(lane: u8, hash: u32, key: Slots) -> Self {
        Self {
            hash: hash.wrapping_add(lane.into()),
            lane,
            key,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Table {
    oldest: u32,
    newest: u32,
    spare: u32,
    buckets: u32,
    mask: u32,
    allocated: u32,
    pub rows: u32,
    keys: u32,
}

impl Table {
    pub fn new<S: Storage>(memory: &mut Memory<S>, buckets: u32) -> Option<Self> {
        let mask = buckets.saturating_sub(1);
        Some(Self {
            buckets: memory.grow(buckets)?,
            mask,
            ..Self::default()
        })
    }

    #[inline]
    pub fn oldest(&self) -> Option<Row> {
        Row::at(self.oldest)
    }

    #[inline]
    pub fn newest(&self) -> Option<Row> {
        Row::at(self.newest)
    }

    /// Every row but those that follow from the others, bucket by bucket.
    #[cfg(feature = "alloc")]
    pub fn filed<S: Storage>(&self, memory: &Memory<S>) -> impl Iterator<Item = Row> {
        let chain = |bucket| {
            core::iter::successors(Row::at(memory.word(bucket)), |row| {
                Row::at(memory.word(row.0 + NEXT))
            })
        };
        (self.buckets..=self.buckets + self.mask)
            .flat_map(chain)
            .filter(|&row| !matches!(memory.lane(row), KEY_LANE | Group::UNLISTED))
    }

    #[inline]
    fn bucket(&self, hash: u32) -> u32 {
        self.buckets + (hash & self.mask)
    }
}

impl<S: Storage> Memory<S> {
    /// Without keys a lane is one group, and its number serves as its hash.
    const HASHES: bool = S::FEATURES.has(Features::KEYS);

    #[inline]
    fn filed_hash(&self, row: Row) -> u32 {
        match Self::HASHES {
            true => self.word(row.0 - ROW_HASH_WORDS),
            false => self.lane(row).into(),
        }
    }

    #[inline]
    pub fn start(&self, row: Row) -> Position {
        self.get(row.start()).position()
    }

    #[inline]
    pub fn end(&self, row: Row) -> Position {
        self.get(row.end()).position()
    }

    #[inline]
    pub fn set_start(&mut self, row: Row, start: Position) {
        self.set(row.start(), start.into());
    }

    #[inline]
    pub fn set_end(&mut self, row: Row, end: Position) {
        self.set(row.end(), end.into());
    }

    #[inline]
    pub fn lane(&self, row: Row) -> u8 {
        self.words[row.word(LANE)] as u8
    }

    /// The byte that a clause may keep with a row.
    pub fn label(&self, row: Row) -> u8 {
        (self.word(row.0 + LANE) >> 8) as u8
    }

    pub fn set_label(&mut self, row: Row, label: u8) {
        self.set_word(
            row.0 + LANE,
            u32::from(self.lane(row)) | u32::from(label) << 8,
        );
    }

    /// The hash that the row's group was made from.
    #[inline]
    pub fn hash(&self, row: Row) -> u32 {
        self.filed_hash(row).wrapping_sub(self.lane(row).into())
    }

    #[inline]
    pub fn newer(&self, row: Row) -> Option<Row> {
        Row::at(self.word(row.0 + NEWER))
    }

    #[inline]
    pub fn older(&self, row: Row) -> Option<Row> {
        Row::at(self.word(row.0 + OLDER))
    }
}

#[cfg(feature = "alloc")]
impl<S: Storage> Memory<S> {
    #[inline]
    pub fn noted(&self, row: Row, note: u32) -> u32 {
        self.word(row.0 - ROW_HASH_WORDS - NOTE_WORDS + note)
    }

    #[inline]
    pub fn set_noted(&mut self, row: Row, note: u32, word: u32) {
        self.set_word(row.0 - ROW_HASH_WORDS - NOTE_WORDS + note, word);
    }

    #[inline]
    pub fn noted_row(&self, row: Row, note: u32) -> Row {
        Row(self.noted(row, note))
    }

    #[inline]
    pub fn note_row(&mut self, row: Row, note: u32, other: Row) {
        self.set_noted(row, note, other.0);
    }
}
