//! The filters of one kind that go over a link, and those that have come over it.

use crate::{
    Filter, Poset,
    message::{Changes, batches},
};
use std::collections::{BTreeMap, BTreeSet};

/// The filters of this side of a link. Only those that no other covers are sent.
#[derive(Debug, Default)]
pub(super) struct Offer {
    poset: Poset,
    /// What the other end holds.
    sent: BTreeSet<Filter>,
    /// Filters to look at before the next message, and whether each is a root.
    pending: BTreeMap<Filter, bool>,
}

impl Offer {
    pub fn set(&mut self, filter: &Filter, present: bool) {
        let change = match present {
            true => self.poset.insert(filter.clone()),
            false => self.poset.remove(filter),
        };
        for filter in change.removed {
            match self.sent.contains(&filter) {
                true => self.pending.insert(filter, false),
                false => self.pending.remove(&filter),
            };
        }
        self.pending
            .extend(change.added.into_iter().map(|filter| (filter, true)));
    }

    /// Empties the offer. What is offered again before the next message is not sent again.
    pub fn clear(&mut self) {
        self.poset = Poset::default();
        self.pending = self.sent.iter().map(|f| (f.clone(), false)).collect();
    }

    /// Looks again at the roots that these advertisements may attract or have attracted.
    pub fn reconsider(&mut self, advertisements: &Held) {
        let affected = self.poset.roots().filter(|f| advertisements.overlaps(f));
        self.pending.extend(affected.map(|f| (f.clone(), true)));
    }

    /// What the other end has to be told, all additions before any removal.
    pub fn take_changes(&mut self, is_of_use: impl Fn(&Filter) -> bool) -> Vec<Changes> {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (filter, is_root) in std::mem::take(&mut self.pending) {
            if is_root && is_of_use(&filter) {
                if self.sent.insert(filter.clone()) {
                    added.push((filter, true));
                }
            } else if self.sent.remove(&filter) {
                removed.push((filter, false));
            }
        }
        let batches = batches(added.into_iter().chain(removed), |(f, _)| f.weight());
        let to_changes = |batch: Vec<(Filter, bool)>| {
            let mut changes = Changes::default();
            for (filter, is_added) in batch {
                match is_added {
                    true => changes.added.push(filter),
                    false => changes.removed.push(filter),
                }
            }
            changes
        };
        batches.into_iter().map(to_changes).collect()
    }

    pub fn sent(&self) -> usize {
        self.sent.len()
    }
}

/// A set of filters, filed by event type. A filter for any type is filed under the empty name.
#[derive(Debug, Default)]
pub(super) struct Held {
    by_type: BTreeMap<String, BTreeSet<Filter>>,
    len: usize,
    bytes: usize,
}

impl Held {
    /// Adds or removes a filter, and says whether that changed the set.
    pub fn set(&mut self, filter: &Filter, present: bool) -> bool {
        let key = filter.type_key().unwrap_or_default();
        let of_type = self.by_type.entry(key.into()).or_default();
        let mut changed = false;
        if present && of_type.insert(filter.clone()) {
            changed = true;
            self.len += 1;
            self.bytes += filter.weight();
        } else if !present && let Some(held) = of_type.take(filter) {
            changed = true;
            self.len -= 1;
            // Equal filters may be spelt differently, so it is the held one that counts.
            self.bytes -= held.weight();
        }
        if of_type.is_empty() {
            self.by_type.remove(key);
        }
        changed
    }

    pub fn overlaps(&self, filter: &Filter) -> bool {
        let Some(key) = filter.type_key() else {
            return self.iter().any(|held| held.overlaps(filter));
        };
        let candidates = ["", key].into_iter().filter_map(|k| self.by_type.get(k));
        candidates.flatten().any(|held| held.overlaps(filter))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Filter> {
        self.by_type.values().flatten()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
