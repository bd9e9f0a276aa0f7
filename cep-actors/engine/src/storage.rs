//! A graph's storage on a host: vectors that grow to the most they have had to hold.

use std::fmt::{self, Write};
use std::hash::{BuildHasher, Hasher};

use cedro_clauses::plan::Features;
use cedro_clauses::{ObjectState, Storage, Texts, Value, digest, spelled_number};
use foldhash::fast::{FixedState, RandomState};

use crate::functions::Functions;
use crate::text_index::Index;

pub(crate) struct Heap;

impl Storage for Heap {
    const FEATURES: Features = Features::ALL;
    const GROWS: bool = true;
    const SHORT_CUTS: bool = true;
    type Words = Vec<u32>;
    type Objects = Vec<ObjectState>;
    type Texts = HeapTexts;
    type Functions = Functions;
}

pub(crate) fn random_seed() -> u64 {
    RandomState::default().hash_one(())
}

/// Texts that nothing holds stay until there are this many, since most will come again.
const IDLE_TEXTS: usize = 128;
/// Or until they are this large together.
const IDLE_BYTES: usize = 1 << 20;
/// The buffer of a text that has gone is used again, unless it is larger than this.
const LARGEST_SPARE_BUFFER: usize = 1024;

pub(crate) struct HeapTexts {
    entries: Vec<Entry>,
    index: Index,
    spare: Vec<u32>,
    hasher: FixedState,
    /// How many more texts and bytes may be added before the next sweep.
    allowance: (usize, usize),
    rewritten: String,
}

#[derive(Default)]
struct Entry {
    text: Text,
    /// What `spelling` says.
    bits: u64,
    spelling: Spelling,
    holders: u32,
}

/// A text that spells a number is seldom hashed as text, so the two share a place in the entry.
#[derive(Clone, Copy, Default)]
enum Spelling {
    /// No number. The bits are the digest.
    #[default]
    Word,
    Int,
    Float,
}

/// Most texts are short. Those lie in their entry, which saves an allocation and a cache miss.
enum Text {
    Short(heapless::String<30, u8>),
    Long(String),
}

impl Default for Text {
    fn default() -> Self {
        Self::Short(heapless::String::new())
    }
}

impl Text {
    #[inline]
    fn as_str(&self) -> &str {
        match self {
            Self::Short(text) => text,
            Self::Long(text) => text,
        }
    }

    fn set(&mut self, text: &str) {
        match self {
            Self::Long(buffer) => text.clone_into(buffer),
            Self::Short(_) => {
                *self = (text.try_into()).map_or_else(|_| Self::Long(text.into()), Self::Short)
            }
        }
    }

    fn allocated(&self) -> usize {
        match self {
            Self::Short(_) => 0,
            Self::Long(text) => text.capacity(),
        }
    }
}

#[inline]
fn hash(hasher: &FixedState, text: &str) -> u32 {
    let mut hasher = hasher.build_hasher();
    hasher.write(text.as_bytes());
    hasher.finish() as u32
}

/// As `==`, without a call for short texts: their first and last bytes cover them.
#[inline(always)]
fn same(a: &str, b: &str) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len()
        && match a.len() {
            2..=4 => ends::<2>(a, b),
            5..=7 => ends::<4>(a, b),
            8..=16 => ends::<8>(a, b),
            _ => a == b,
        }
}

impl HeapTexts {
    pub fn bytes(&self) -> usize {
        let texts: usize = self
            .entries
            .iter()
            .map(|entry| entry.text.allocated())
            .sum();
        texts + self.entries.capacity() * size_of::<Entry>() + self.index.bytes()
    }

    #[inline(never)]
    fn add(&mut self, text: &str, mut hash: u32) -> Option<u32> {
        let id = match self.spare.pop() {
            Some(id) => id,
            None => {
                if self.entries.len() == self.index.room() {
                    self.grow_index()?;
                    hash = self::hash(&self.hasher, text);
                }
                self.entries.push(Entry::default());
                self.entries.len() as u32 - 1
            }
        };
        let entry = &mut self.entries[id as usize];
        entry.text.set(text);
        (entry.spelling, entry.bits) = match spelled_number::<u32>(text) {
            Value::Int(whole) => (Spelling::Int, whole as u64),
            Value::Float(float) => (Spelling::Float, float.to_bits()),
            _ => (Spelling::Word, digest(text)),
        };
        self.index.insert(hash, id);
        self.allowance = (
            self.allowance.0.saturating_sub(1),
            self.allowance.1.saturating_sub(text.len()),
        );
        Some(id)
    }

    /// No entry is spare at this point.
    #[cold]
    fn grow_index(&mut self) -> Option<()> {
        if self.entries.is_empty() {
            self.hasher = FixedState::with_seed(random_seed());
        }
        self.index.clear_and_double()?;
        // Hashing a batch first lets the cache misses of its insertions overlap.
        let mut hashes = [0; 64];
        for (batch, first) in (self.entries.chunks(hashes.len())).zip((0..).step_by(hashes.len())) {
            for (entry, place) in batch.iter().zip(&mut hashes) {
                *place = hash(&self.hasher, entry.text.as_str());
            }
            for (&hash, id) in hashes[..batch.len()].iter().zip(first..) {
                self.index.insert(hash, id);
            }
        }
        Some(())
    }

    /// The next sweep comes after as much again as is held, so sweeping is constant time per text.
    #[cold]
    fn sweep(&mut self) {
        let held = self.entries.iter().filter(|entry| entry.holders > 0);
        let (held, held_bytes) = held.fold((0, 0), |(count, bytes), entry| {
            (count + 1, bytes + entry.text.as_str().len())
        });
        if held < self.entries.len() - self.spare.len() {
            self.forget_idle();
        }
        let texts = (held + IDLE_TEXTS).max(self.entries.len() / 2);
        self.allowance = (texts, held_bytes + IDLE_BYTES);
    }

    fn forget_idle(&mut self) {
        self.index.clear();
        self.spare.clear();
        for (entry, id) in self.entries.iter_mut().zip(0..) {
            if entry.holders > 0 {
                self.index
                    .insert(hash(&self.hasher, entry.text.as_str()), id);
                continue;
            }
            if entry.text.allocated() > LARGEST_SPARE_BUFFER {
                entry.text = Text::default();
            }
            self.spare.push(id);
        }
    }
}

impl Texts for HeapTexts {
    const EMPTY: Self = Self {
        entries: Vec::new(),
        index: Index::EMPTY,
        spare: Vec::new(),
        hasher: FixedState::with_seed(0),
        allowance: (IDLE_TEXTS, IDLE_BYTES),
        rewritten: String::new(),
    };

    #[inline]
    fn intern(&mut self, text: &str) -> Option<u32> {
        let hash = hash(&self.hasher, text);
        let known = self.index.find(hash, |id| same(self.get(id), text));
        known.or_else(|| self.add(text, hash))
    }

    fn rewrite(
        &mut self,
        id: u32,
        rewrite: &dyn Fn(&str, &mut dyn Write) -> fmt::Result,
    ) -> Option<u32> {
        let mut text = std::mem::take(&mut self.rewritten);
        text.clear();
        let id = rewrite(self.get(id), &mut text)
            .ok()
            .and_then(|()| self.intern(&text));
        self.rewritten = text;
        id
    }

    #[inline]
    fn get(&self, id: u32) -> &str {
        self.entries[id as usize].text.as_str()
    }

    #[inline]
    fn number(&self, id: u32) -> Value<u32> {
        let entry = &self.entries[id as usize];
        match entry.spelling {
            Spelling::Word => Value::Missing,
            Spelling::Int => Value::Int(entry.bits as i64),
            Spelling::Float => Value::Float(f64::from_bits(entry.bits)),
        }
    }

    #[inline]
    fn digest(&self, id: u32) -> u64 {
        let entry = &self.entries[id as usize];
        match entry.spelling {
            Spelling::Word => entry.bits,
            Spelling::Int | Spelling::Float => digest(entry.text.as_str()),
        }
    }

    #[inline]
    fn retain(&mut self, id: u32) {
        self.entries[id as usize].holders += 1;
    }

    #[inline]
    fn release(&mut self, id: u32) {
        self.entries[id as usize].holders -= 1;
    }

    fn clear(&mut self) {
        *self = Self::EMPTY;
    }

    #[inline]
    fn collect(&mut self) {
        if self.allowance.0 == 0 || self.allowance.1 == 0 {
            self.sweep();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn texts_that_differ_in_any_one_byte_are_not_the_same() {
        for length in 0..40 {
            let text = "a".repeat(length);
            assert!(same(&text, &text) && !same(&text, &"a".repeat(length + 1)));
            for at in 0..length {
                let other = format!("{}b{}", &text[..at], &text[at + 1..]);
                assert!(!same(&text, &other), "{other}");
            }
        }
    }
}
