//! A table of names that ignores letter case and is quick enough to ask for every JSON key.

use crate::text::to_utf8;

const BUCKETS: usize = 256;

pub(crate) struct Names<T> {
    buckets: Vec<Vec<(Box<[u8]>, T)>>,
    /// Reused for names that are not ASCII.
    decoded: String,
    folded: String,
}

impl<T: Copy> Names<T> {
    pub fn new() -> Self {
        Self {
            buckets: vec![Vec::new(); BUCKETS],
            decoded: String::new(),
            folded: String::new(),
        }
    }

    /// Adds a name. Of equal names the first stays in force.
    pub fn insert(&mut self, name: &str, value: T) {
        let name: String = fold(name).collect();
        self.buckets[bucket(name.as_bytes())].push((name.into_bytes().into(), value));
    }

    #[inline]
    pub fn get(&mut self, name: &[u8]) -> Option<T> {
        match self.find(name) {
            None if !name.is_ascii() => self.get_folded(name),
            found => found,
        }
    }

    #[cold]
    fn get_folded(&mut self, name: &[u8]) -> Option<T> {
        self.folded.clear();
        self.folded.extend(fold(to_utf8(name, &mut self.decoded)));
        self.find(self.folded.as_bytes())
    }

    #[inline]
    fn find(&self, name: &[u8]) -> Option<T> {
        let same = |known: &[u8]| {
            known.len() == name.len()
                && (known.iter().zip(name)).all(|(a, b)| *a == b.to_ascii_lowercase())
        };
        let mut entries = self.buckets[bucket(name)].iter();
        entries.find(|entry| same(&entry.0)).map(|entry| entry.1)
    }
}

/// Lower case, with one form of the Greek sigma so that a letter's place does not matter.
pub(crate) fn fold(name: &str) -> impl Iterator<Item = char> {
    let lower = name.chars().flat_map(char::to_lowercase);
    lower.map(|letter| if letter == 'ς' { 'σ' } else { letter })
}

#[inline]
fn bucket(name: &[u8]) -> usize {
    let caseless = |byte: Option<&u8>| usize::from(byte.map_or(0, |byte| byte | 0x20));
    (name.len() * 37 + caseless(name.first()) * 11 + caseless(name.last())) % BUCKETS
}
