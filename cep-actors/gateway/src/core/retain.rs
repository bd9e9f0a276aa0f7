//! Drops old matches, but keeps those that an outlet still owes.

use std::collections::BTreeMap;
use std::time;

use crate::config::Keep;
use crate::error::say;
use crate::hub::Shared;
use crate::store::{Fault, Store};

/// An outlet that has not shown itself this long after the start is no longer configured.
const ROLL_CALL: time::Duration = time::Duration::from_secs(60);

pub(super) struct Retention {
    keep: Keep,
    outlets: BTreeMap<String, Place>,
    /// The id up to which matches are gone.
    dropped: u64,
    started: time::Instant,
}

#[derive(Default)]
struct Place {
    position: u64,
    is_present: bool,
    /// Whether the operator knows that it is losing matches.
    is_reported: bool,
}

impl Retention {
    pub fn load(store: &Store, keep: Keep, last: u64) -> Result<Self, Fault> {
        let outlets = store.outlets()?.into_iter().map(|(name, position)| {
            let place = Place {
                position,
                ..Place::default()
            };
            (name, place)
        });
        Ok(Self {
            keep,
            outlets: outlets.collect(),
            dropped: store.dropped_matches()?.unwrap_or(last),
            started: time::Instant::now(),
        })
    }

    /// Moves an outlet up to `id`, and gives its position. A new one begins at `last`.
    pub fn confirm(
        &mut self,
        store: &Store,
        name: String,
        id: u64,
        last: u64,
    ) -> Result<u64, Fault> {
        let known = self.outlets.get(&name);
        let position = known.map_or(last, |place| place.position.max(id.min(last)));
        store.set_outlet(&name, position)?;
        let place = Place {
            position,
            is_present: true,
            is_reported: false,
        };
        self.outlets.insert(name, place);
        Ok(position)
    }

    /// Forgets an outlet, so that nothing is kept for it.
    pub fn release(&mut self, store: &Store, name: &str) -> Result<(), Fault> {
        self.outlets.remove(name);
        store.drop_outlet(name)
    }

    pub fn owed(&self, last: u64) -> Vec<(String, u64)> {
        let owed = |(name, place): (&String, &Place)| (name.clone(), last - place.position);
        self.outlets.iter().map(owed).collect()
    }

    pub fn trim(&mut self, store: &Store, last: u64, shared: &Shared) -> Result<(), Fault> {
        let keep = self.keep.matches.max(1);
        let is_early = self.started.elapsed() < ROLL_CALL;
        let counted = self.outlets.values().filter(|it| it.is_present || is_early);
        let slowest = counted.map(|place| place.position).min().unwrap_or(last);
        let owed_from = slowest.max(last.saturating_sub(self.keep.owed));
        let cut = last.saturating_sub(keep).min(owed_from);
        if cut <= self.dropped {
            return Ok(());
        }
        store.drop_matches(cut)?;
        self.dropped = cut;
        for (name, place) in self.outlets.iter_mut().filter(|(_, it)| it.position < cut) {
            let first = std::mem::replace(&mut place.position, cut) + 1;
            let dropped = &mut shared.metrics.lock().dropped;
            *dropped.entry(name.clone()).or_default() += cut + 1 - first;
            let why = if place.is_present || is_early {
                store.set_outlet(name, cut)?;
                "is further behind than keep.owed allows"
            } else {
                store.drop_outlet(name)?;
                "is no longer configured"
            };
            if !std::mem::replace(&mut place.is_reported, true) {
                let lost = format!("matches from id {first} on are dropped undelivered");
                say("warning", format_args!("{name} {why}: {lost}"));
            }
        }
        (self.outlets).retain(|_, it| it.is_present || is_early || !it.is_reported);
        Ok(())
    }
}
