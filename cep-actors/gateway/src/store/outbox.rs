//! What waits in the store for other gateways, and how far their events have been taken.

use cedro::Instant;
use cedro_routing::GatewayId;
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::{Fault, Reader, Store, checked};

const NAME: &str = "outbox";

/// Written with every commit that changes it. Changing its members changes the store's version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extent {
    /// The number of the newest event ever.
    pub last: u64,
    /// Of the rows that are left.
    pub events: u64,
    pub bytes: u64,
}

/// A row of the outbox, without its events.
#[derive(Clone, Copy)]
pub(crate) struct OutboxRow {
    pub last: u64,
    pub events: u64,
    pub logged: Instant,
    pub bytes: u64,
}

impl Store {
    pub fn extent(&self) -> Result<Extent, Fault> {
        let mut find = (self.connection).prepare("SELECT 1 FROM state WHERE name = ?")?;
        match find.exists([NAME])? {
            true => self.state(NAME),
            false => Ok(Extent::default()),
        }
    }

    pub fn set_extent(&self, extent: &Extent) -> Result<(), Fault> {
        self.set_state(NAME, extent).map(drop)
    }

    /// `events` are `count` in number, and end with the one numbered `last`.
    pub fn add_to_outbox(
        &self,
        (last, count): (u64, u64),
        logged: Instant,
        events: &[u8],
    ) -> Result<(), Fault> {
        let crc = crc32fast::hash(events);
        let values = params![last, count, logged.as_micros(), events, crc];
        self.write("INSERT INTO outbox VALUES (?, ?, ?, ?, ?)", values)
    }

    pub fn oldest_in_outbox(&self) -> Result<Option<OutboxRow>, Fault> {
        let sql = "SELECT last, logged, length(events), count FROM outbox ORDER BY last LIMIT 1";
        let row = self.connection.prepare_cached(sql)?.query_row([], |row| {
            Ok(OutboxRow {
                last: row.get(0)?,
                logged: Instant::from_micros(row.get(1)?),
                bytes: row.get(2)?,
                events: row.get(3)?,
            })
        });
        Ok(row.optional()?)
    }

    pub fn drop_from_outbox(&self, last: u64) -> Result<(), Fault> {
        self.write("DELETE FROM outbox WHERE last <= ?", [last])
    }

    pub fn origins(&self) -> Result<Vec<(GatewayId, u64)>, Fault> {
        let mut statement = self.connection.prepare("SELECT id, cursor FROM origins")?;
        let rows = statement.query_map([], |row| {
            let (id, cursor): (i64, i64) = row.try_into()?;
            Ok((GatewayId(id.cast_unsigned()), cursor.cast_unsigned()))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_origin(&self, id: GatewayId, cursor: u64) -> Result<(), Fault> {
        let values = [id.0, cursor].map(u64::cast_signed);
        self.write("INSERT OR REPLACE INTO origins VALUES (?, ?)", values)
    }
}

impl Reader {
    /// The rows with events after a number, of about `bytes` in all, each with its first number.
    pub fn outbox(&self, after: u64, mut bytes: usize) -> Result<Vec<(u64, Vec<u8>)>, Fault> {
        let sql = "SELECT last - count + 1, events, crc FROM outbox WHERE last > ? ORDER BY last";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query([super::reader::signed(after)])?;
        let mut page = Vec::new();
        while bytes > 0
            && let Some(row) = rows.next()?
        {
            let events: Vec<u8> = checked(row.get(1)?, row.get(2)?, "the outbox")?;
            bytes = bytes.saturating_sub(events.len());
            page.push((row.get(0)?, events));
        }
        Ok(page)
    }
}
