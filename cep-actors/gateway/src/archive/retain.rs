//! Removes what came first, until the rest is young enough and small enough.

use std::collections::BTreeSet;

use cedro::Instant;
use rusqlite::{Connection, OptionalExtension};

use super::place::Space;
use super::{Cause, Gap, Settings, Trouble};
use crate::clock::span;

/// How many rows go before the size is looked at again.
const ROWS_AT_ONCE: u64 = 256;
/// A transaction removes at most this many rows more than twice what it has added.
const ROWS_PER_TRANSACTION: u64 = 50_000;

pub(super) struct Bounds {
    /// What came before this is too old.
    oldest: i64,
    bytes: u64,
}

/// The bytes in use, and the number of free pages.
fn size(connection: &Connection) -> Result<(u64, u64), Trouble> {
    let number = |sql| (connection.prepare_cached(sql)?).query_row([], |row| row.get::<_, u64>(0));
    let free = number("PRAGMA freelist_count")?;
    let used = number("PRAGMA page_count")?.saturating_sub(free);
    Ok((used * number("PRAGMA page_size")?, free))
}

impl Bounds {
    pub fn new(settings: &Settings, clock: Option<Instant>) -> Self {
        let oldest = clock.map_or(Instant::MIN, |now| now - span(settings.age.0));
        Self {
            oldest: oldest.as_micros(),
            bytes: settings.bytes,
        }
    }

    pub fn are_broken(&self, connection: &Connection) -> Result<bool, Trouble> {
        let sql = "SELECT time + delay FROM events ORDER BY sequence LIMIT 1";
        let mut statement = connection.prepare_cached(sql)?;
        match statement
            .query_row([], |row| row.get::<_, i64>(0))
            .optional()?
        {
            Some(came) => Ok(came < self.oldest || size(connection)?.0 > self.bytes),
            None => Ok(false),
        }
    }

    /// Tells whether it has finished. `added` is the number of rows that are new.
    pub fn enforce(
        &self,
        connection: &Connection,
        added: u64,
        gaps: &mut Vec<Gap>,
    ) -> Result<bool, Trouble> {
        let mut allowed = 2 * added + ROWS_PER_TRANSACTION;
        while allowed > 0 && self.are_broken(connection)? {
            let gap = self.remove_some(connection)?;
            allowed = allowed.saturating_sub(gap.missing.max(1));
            gap.add_to(gaps, true);
        }
        if size(connection)?.1 > 0 {
            // Each step gives one free page back.
            let mut vacuum = connection.prepare("PRAGMA incremental_vacuum")?;
            let mut steps = vacuum.raw_query();
            while steps.next()?.is_some() {}
        }
        Ok(allowed > 0)
    }

    fn remove_some(&self, connection: &Connection) -> Result<Gap, Trouble> {
        let mut excess = size(connection)?.0.saturating_sub(self.bytes);
        let sql = "SELECT sequence, time, type, delay, globe, plane, length(json) FROM events
                   ORDER BY sequence LIMIT ?";
        let mut oldest = connection.prepare_cached(sql)?;
        let sql = "DELETE FROM places WHERE cell = ? AND time = ? AND sequence = ?";
        let mut remove_place = connection.prepare_cached(sql)?;
        let mut gap = Gap::up_to(Instant::MIN, Cause::Expired);
        let (mut last, mut types) = (0, BTreeSet::new());
        for row in oldest.query_map([ROWS_AT_ONCE], |row| row.try_into())? {
            let row: (u64, i64, i64, i64, Option<i64>, Option<i64>, u64) = row?;
            let (sequence, time, id, delay, globe, plane, length) = row;
            if excess == 0 && time.saturating_add(delay) >= self.oldest {
                break;
            }
            excess = excess.saturating_sub(length);
            for (space, cell) in [(Space::Globe, globe), (Space::Plane, plane)] {
                for cell in cell.into_iter().flat_map(|cell| space.around(cell)) {
                    remove_place.execute((cell, time, sequence))?;
                }
            }
            (gap.to, gap.missing) = (gap.to.max(Instant::from_micros(time)), gap.missing + 1);
            last = sequence;
            types.insert(id);
        }
        (connection.prepare_cached("DELETE FROM events WHERE sequence <= ?")?).execute([last])?;
        let sql = "DELETE FROM types WHERE id = ?1
                   AND NOT EXISTS (SELECT 1 FROM events WHERE type = ?1)";
        for id in types {
            connection.prepare_cached(sql)?.execute([id])?;
        }
        Ok(gap)
    }
}
