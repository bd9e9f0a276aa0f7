//! Which types the archive holds.

use std::collections::{BTreeMap, BTreeSet};

use cedro::Instant;
use cedro_lang::fold;

use super::database::from_json;
use super::fields::survey;
use super::scan::kind_of;
use super::{Archive, Kind, Trouble};

const MOST_TYPES: usize = 10_000;
/// Of each type in the backlog, this many are looked at for numbers. The keeper looks at all.
const SAMPLES: usize = 1000;

pub(crate) struct Summary {
    /// As it was first spelt.
    pub name: String,
    pub kind: Kind,
    pub first: Instant,
    pub last: Instant,
    pub numeric: BTreeSet<String>,
    sampled: usize,
}

impl Archive {
    /// In order of their names.
    pub fn types(&self) -> Result<Vec<Summary>, Trouble> {
        let sql = "SELECT name, is_match, numeric, (SELECT min(time) FROM events WHERE type = id),
                   (SELECT max(time) FROM events WHERE type = id) FROM types LIMIT ?";
        let mut all = BTreeMap::new();
        self.read(|view| {
            if let Some(connection) = &view.database {
                let mut statement = connection.prepare(sql)?;
                for row in statement.query_map([MOST_TYPES], |row| row.try_into())? {
                    let (name, is_match, numeric, first, last): (String, _, String, _, _) = row?;
                    let summary = Summary {
                        name,
                        kind: kind_of(is_match),
                        first: Instant::from_micros(first),
                        last: Instant::from_micros(last),
                        numeric: from_json(&numeric)?,
                        sampled: 0,
                    };
                    all.insert((fold(&summary.name), summary.kind), summary);
                }
            }
            for chunk in &view.backlog {
                let keys = chunk.names().iter().map(|name| (fold(name), chunk.kind));
                let keys: Vec<_> = keys.collect();
                for (stored, (time, slot)) in chunk.iter().zip(&chunk.slots) {
                    let key = &keys[slot.name as usize];
                    if !all.contains_key(key) && all.len() < MOST_TYPES {
                        let summary = Summary {
                            name: stored.event_type.into(),
                            kind: chunk.kind,
                            first: *time,
                            last: *time,
                            numeric: BTreeSet::new(),
                            sampled: 0,
                        };
                        all.insert(key.clone(), summary);
                    }
                    if let Some(it) = all.get_mut(key) {
                        (it.first, it.last) = (it.first.min(*time), it.last.max(*time));
                        it.sampled += 1;
                        if it.sampled <= SAMPLES {
                            survey(stored.json, Some(&mut it.numeric));
                        }
                    }
                }
            }
            Ok(())
        })?;
        // A match's id is no measurement.
        for summary in all.values_mut().filter(|it| it.kind == Kind::Match) {
            summary.numeric.remove("id");
        }
        Ok(all.into_values().collect())
    }
}
