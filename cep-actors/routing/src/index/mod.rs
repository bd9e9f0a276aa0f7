//! Matching an event against many filters without looking at each.

mod axis;
mod narrow;
mod spans;
mod wide;

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cedro::Value;

pub(crate) use narrow::Narrow;
pub(crate) use wide::Wide;

use crate::filter::values::Values;
use crate::filter::{Code, Decoded, Subject};
use crate::{Event, Filter, type_key};

/// Stands for a filter in a table. None is used twice.
pub(crate) type Id = u64;

/// A set of pairs of a filter and a key, such as a subscriber or a link.
///
/// Each filter is filed under one of its terms: an equality, a range, a prefix, a suffix or a
/// substring, of a field or a computed value. An event is judged only by those whose term it meets.
///
/// ```
/// use cedro_routing::{Event, Index};
///
/// let mut index = Index::default();
/// index.insert("Door(room = 'hall')".parse()?, "porter");
/// index.insert("*(starts_with(room, 'lab'))".parse()?, "chemist");
/// let event = Event::new("Door", cedro::Instant::ZERO, r#"{"room": "lab 2"}"#);
/// assert_eq!(index.matching(&event), ["chemist"]);
/// # Ok::<(), cedro_routing::FilterError>(())
/// ```
#[derive(Debug)]
pub struct Index<K> {
    ids: HashMap<Filter, Id>,
    entries: HashMap<Id, (Filter, BTreeSet<K>)>,
    table: Wide,
    /// How many filters read each field.
    readers: HashMap<Arc<str>, usize>,
    next_id: Id,
    pairs: usize,
}

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self {
            ids: HashMap::new(),
            entries: HashMap::new(),
            table: Wide::default(),
            readers: HashMap::new(),
            next_id: 0,
            pairs: 0,
        }
    }
}

impl<K: Ord + Clone> Index<K> {
    /// How many pairs there are.
    pub fn len(&self) -> usize {
        self.pairs
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.pairs == 0
    }

    /// Adds a pair, and tells whether it is new.
    pub fn insert(&mut self, filter: Filter, key: K) -> bool {
        let id = *self.ids.entry(filter.clone()).or_insert(self.next_id);
        let (_, keys) = self.entries.entry(id).or_insert_with(|| {
            self.next_id += 1;
            self.table.insert(id, filter.shape());
            for field in filter.code().into_iter().flat_map(Code::fields) {
                *self.readers.entry(field.into()).or_default() += 1;
            }
            (filter, BTreeSet::new())
        });
        let is_new = keys.insert(key);
        self.pairs += usize::from(is_new);
        is_new
    }

    /// Removes a pair, and tells whether it was there.
    pub fn remove(&mut self, filter: &Filter, key: &K) -> bool {
        let entry = (self.ids.get(filter)).and_then(|&id| Some((id, self.entries.get_mut(&id)?)));
        let Some((id, (_, keys))) = entry else {
            return false;
        };
        let was_there = keys.remove(key);
        self.pairs -= usize::from(was_there);
        if keys.is_empty() {
            self.ids.remove(filter);
            self.entries.remove(&id);
            self.table.remove(id);
            for field in filter.code().into_iter().flat_map(Code::fields) {
                if let Some((name, more @ 2..)) = self.readers.remove_entry(field) {
                    self.readers.insert(name, more - 1);
                }
            }
        }
        was_there
    }

    /// The keys that have a filter which accepts the event, in order and each once.
    pub fn matching(&self, event: &Event) -> Vec<K> {
        let (decoded, key) = (self.decode(event), type_key(&event.event_type));
        let ids = self.candidates(&decoded, &key).into_iter();
        judge(ids.map(|id| &self.entries[&id]), &decoded, &key)
    }

    /// As [`Index::matching`], by judging every filter. It is the measure of the benchmark.
    #[doc(hidden)]
    pub fn scan(&self, event: &Event) -> Vec<K> {
        let (decoded, key) = (self.decode(event), type_key(&event.event_type));
        judge(self.entries.values(), &decoded, &key)
    }

    /// How many filters [`Index::matching`] looks at, for tests and the benchmark.
    #[doc(hidden)]
    pub fn looks_at(&self, event: &Event) -> usize {
        (self.candidates(&self.decode(event), &type_key(&event.event_type))).len()
    }

    fn decode<'a>(&'a self, event: &'a Event) -> Decoded<'a> {
        let json = if self.is_empty() {
            &[][..]
        } else {
            &event.json
        };
        Decoded::new((&event.event_type, event.time, json), |name| {
            self.readers.get_key_value(name).map(|(name, _)| &**name)
        })
    }

    fn candidates(&self, event: &Decoded<'_>, type_key: &str) -> Vec<Id> {
        let mut ids: Vec<_> = self.table.unfiled().collect();
        let mut look_up = |subject: &Subject, value| {
            ids.extend(self.table.around(subject, &Values::only(value)));
        };
        look_up(&Subject::Type, Value::Text(type_key.into()));
        for (name, value) in &event.fields {
            look_up(&Subject::Field((*name).into()), value.clone());
        }
        for (code, subject) in self.table.computed() {
            look_up(subject, code.value(event));
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

fn judge<'a, K: Ord + Clone + 'a>(
    entries: impl Iterator<Item = &'a (Filter, BTreeSet<K>)>,
    event: &Decoded<'_>,
    type_key: &str,
) -> Vec<K> {
    let mut found = BTreeSet::new();
    for (filter, keys) in entries {
        // A link that has one reason to get the event needs no other.
        if filter.type_key().is_none_or(|key| key == type_key)
            && !keys.iter().all(|key| found.contains(key))
            && filter.code().is_none_or(|code| code.holds(event))
        {
            found.extend(keys);
        }
    }
    found.into_iter().cloned().collect()
}
