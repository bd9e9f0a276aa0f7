//! Writes chunks into the open transaction.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cedro_lang::fold;
use rusqlite::{Connection, OptionalExtension, params};

use super::database::from_json;
use super::fields::survey;
use super::place::Space;
use super::{Chunk, Kind, Mark, Trouble};

/// A row of `types`.
struct Type {
    numeric: BTreeSet<String>,
    /// How many of those the row has.
    stored: usize,
}

#[derive(Default)]
struct Types(HashMap<i64, Type>);

impl Types {
    fn id(&mut self, connection: &Connection, name: &str, kind: Kind) -> Result<i64, Trouble> {
        let (folded, is_match) = (fold(name), kind == Kind::Match);
        let sql = "SELECT id, numeric FROM types WHERE folded = ? AND is_match = ?";
        let mut statement = connection.prepare_cached(sql)?;
        let found = statement.query_row(params![folded, is_match], |row| row.try_into());
        let (id, numeric): (i64, String) = match found.optional()? {
            Some(found) => found,
            None => {
                let sql = "INSERT INTO types VALUES (NULL, ?, ?, ?, '[]')";
                let mut statement = connection.prepare_cached(sql)?;
                (
                    statement.insert(params![folded, is_match, name])?,
                    "[]".into(),
                )
            }
        };
        if let Entry::Vacant(entry) = self.0.entry(id) {
            let numeric: BTreeSet<_> = from_json(&numeric)?;
            let stored = numeric.len();
            entry.insert(Type { numeric, stored });
        }
        Ok(id)
    }

    fn store(self, connection: &Connection) -> Result<(), Trouble> {
        let mut update = connection.prepare_cached("UPDATE types SET numeric = ? WHERE id = ?")?;
        for (id, it) in self.0.iter().filter(|(_, it)| it.numeric.len() > it.stored) {
            update.execute(params![serde_json::json!(it.numeric).to_string(), id])?;
        }
        Ok(())
    }
}

/// Moves `written` past the chunks, and gives the number of rows.
pub(super) fn insert(
    connection: &Connection,
    chunks: &[Arc<Chunk>],
    written: &mut Mark,
) -> Result<u64, Trouble> {
    let sql = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    let mut add_event = connection.prepare_cached(sql)?;
    let (mut types, mut places) = (Types::default(), Vec::new());
    for chunk in chunks {
        // A name that only events which were left out had gets no row.
        let mut ids = vec![None; chunk.names().len()];
        for (stored, (_, slot)) in chunk.iter().zip(&chunk.slots) {
            let id = match &mut ids[slot.name as usize] {
                Some(id) => *id,
                unknown => *unknown.insert(types.id(connection, stored.event_type, chunk.kind)?),
            };
            let place = survey(stored.json, types.0.get_mut(&id).map(|it| &mut it.numeric));
            let (time, sequence) = (stored.time.as_micros(), stored.sequence);
            let points = [(Space::Globe, place.globe), (Space::Plane, place.plane)];
            let [globe, plane] = points.map(|(space, point)| {
                let cell = space.cell(point?);
                places.extend(space.around(cell).map(|cell| (cell, time, sequence)));
                Some(cell)
            });
            let delay = chunk.clock.as_micros().saturating_sub(time).max(0);
            let (json, crc) = (stored.json, crc32fast::hash(stored.json));
            add_event.execute((sequence, time, id, delay, globe, plane, crc, json))?;
        }
        (written.sequence, written.newest) = (chunk.last(), written.newest.max(chunk.times().1));
    }
    // In the order of the index, each of its pages is visited once.
    places.sort_unstable();
    let mut add_place = connection.prepare_cached("INSERT INTO places VALUES (?, ?, ?)")?;
    for place in places {
        add_place.execute(place)?;
    }
    types.store(connection)?;
    Ok(chunks.iter().map(|chunk| chunk.count()).sum())
}
