//! The time zone of a condition that reads the calendar.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use cedro_clauses::plan::Offset;

/// A zone with summer time has about 600.
pub(super) const MAX_OFFSETS: usize = 2048;

static IN_USE: Mutex<Vec<Weak<[Offset]>>> = Mutex::new(Vec::new());

/// A zone's offsets, or none for UTC. A filter carries these and not a name, so that gateways agree
/// whatever zone database each has. Equal zones share one table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Zone(Option<Arc<[Offset]>>);

impl Zone {
    pub fn new(offsets: &[Offset]) -> Self {
        if offsets.iter().all(|offset| offset.seconds == 0) {
            return Self(None);
        }
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|table| table.strong_count() > 0);
        let known = (in_use.iter().filter_map(Weak::upgrade)).find(|table| **table == *offsets);
        Self(known.or_else(|| {
            let table = Arc::from(offsets);
            in_use.push(Arc::downgrade(&table));
            Some(table)
        }))
    }

    pub fn offsets(&self) -> &[Offset] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl Ord for Zone {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |offset: &Offset| (offset.from, offset.seconds);
        (self.offsets().iter().map(key)).cmp(other.offsets().iter().map(key))
    }
}

impl PartialOrd for Zone {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Zone {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.offsets().len().hash(state);
    }
}
