//! Reads what has been committed, without troubling the core thread.

use std::path::Path;

use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use super::{DATABASE, Fault, checked};
use crate::StoredMatch;

/// A page of matches ends once it is this large.
pub(super) const PAGE_BYTES: usize = 1 << 20;

pub(crate) struct Reader(pub(super) Connection);

pub(super) fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) fn cursor(connection: &Connection, source: &str) -> Result<Option<Vec<u8>>, Fault> {
    let sql = "SELECT cursor FROM cursors WHERE source = ?";
    let cursor = connection.query_row(sql, [source], |row| row.get(0));
    Ok(cursor.optional()?)
}

impl Reader {
    pub fn open(folder: &Path) -> Result<Self, Fault> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(folder.join(DATABASE), flags)?;
        Ok(Self(connection))
    }

    /// Whether a request with this idempotency key has been stored.
    pub fn has_request(&self, key: &[u8]) -> Result<bool, Fault> {
        let sql = "SELECT 1 FROM requests WHERE key = ?";
        Ok(self.0.prepare_cached(sql)?.exists([key])?)
    }

    pub fn matches(&self, after: u64, most: usize) -> Result<Vec<StoredMatch>, Fault> {
        let sql = "SELECT id, query, type, json, crc FROM matches WHERE id > ? ORDER BY id";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query([signed(after)])?;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while page.len() < most
            && bytes < PAGE_BYTES
            && let Some(row) = rows.next()?
        {
            let found = StoredMatch {
                id: row.get(0)?,
                query: row.get(1)?,
                event_type: row.get(2)?,
                json: checked(row.get(3)?, row.get(4)?, "a match")?,
            };
            bytes += found.json.len();
            page.push(found);
        }
        Ok(page)
    }

    /// Each line with its id.
    pub fn late(&self, after: u64, most: usize) -> Result<Vec<(u64, String)>, Fault> {
        let sql = "SELECT id, json FROM late WHERE id > ? ORDER BY id LIMIT ?";
        let mut statement = self.0.prepare_cached(sql)?;
        let bounds = params![signed(after), signed(most as u64)];
        let rows = statement.query_map(bounds, |row| row.try_into())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn cursor(&self, source: &str) -> Result<Option<Vec<u8>>, Fault> {
        cursor(&self.0, source)
    }
}
