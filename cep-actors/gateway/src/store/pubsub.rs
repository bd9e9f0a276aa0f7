//! Subscriptions, the events that they have yet to confirm, and advertisements.

use std::time::Duration;

use rusqlite::params;

use super::reader::{PAGE_BYTES, signed};
use super::{Fault, Reader, Store, checked};

/// What a row of `notices` takes beside its event.
const ROW_BYTES: u64 = 32;

pub(crate) struct StoredSubscription {
    pub key: u64,
    pub name: String,
    pub text: String,
    /// The name of its query, if it is a pattern.
    pub query: Option<String>,
    pub expires: Option<Duration>,
    pub last: u64,
    pub confirmed: u64,
}

fn crc(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

impl Store {
    pub fn subscriptions(&self) -> Result<Vec<StoredSubscription>, Fault> {
        let sql = "SELECT key, name, text, crc, query, expires, last, confirmed FROM subscriptions";
        let mut statement = self.connection.prepare(sql)?;
        let rows = statement.query_and_then([], |row| {
            Ok(StoredSubscription {
                key: row.get(0)?,
                name: row.get(1)?,
                text: checked(row.get(2)?, row.get(3)?, "a subscription")?,
                query: row.get(4)?,
                expires: row.get::<_, Option<u64>>(5)?.map(Duration::from_millis),
                last: row.get(6)?,
                confirmed: row.get(7)?,
            })
        })?;
        rows.collect()
    }

    /// One that is there keeps its marks.
    pub fn set_subscription(
        &self,
        key: u64,
        name: &str,
        (text, query): (&str, Option<&str>),
        expires: Option<Duration>,
    ) -> Result<(), Fault> {
        let sql = "INSERT INTO subscriptions VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0, 0)
                   ON CONFLICT (key) DO UPDATE SET text = ?3, crc = ?4, query = ?5, expires = ?6";
        let expires = expires.map(|it| i64::try_from(it.as_millis()).unwrap_or(i64::MAX));
        self.write(sql, params![key, name, text, crc(text), query, expires])
    }

    pub fn set_subscription_marks(&self, key: u64, last: u64, confirmed: u64) -> Result<(), Fault> {
        let sql = "UPDATE subscriptions SET last = ?, confirmed = ? WHERE key = ?";
        self.write(sql, [last, confirmed, key])
    }

    pub fn drop_subscription(&self, key: u64) -> Result<(), Fault> {
        self.write("DELETE FROM notices WHERE subscription = ?", [key])?;
        self.write("DELETE FROM subscriptions WHERE key = ?", [key])
    }

    /// Each key of a subscription that has any, with their size.
    pub fn notice_bytes(&self) -> Result<Vec<(u64, u64)>, Fault> {
        let sql = "SELECT subscription, sum(octet_length(json) + ?) FROM notices GROUP BY 1";
        let mut statement = self.connection.prepare(sql)?;
        let rows = statement.query_map([ROW_BYTES], |row| row.try_into())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Gives its size.
    pub fn add_notice(&self, key: u64, id: u64, json: &str) -> Result<u64, Fault> {
        let sql = "INSERT INTO notices VALUES (?, ?, ?, ?)";
        self.write(sql, params![key, id, json, crc(json)])?;
        Ok(json.len() as u64 + ROW_BYTES)
    }

    /// Drops the oldest up to an id, but stops once it has freed `enough` bytes. Gives their number
    /// and their size.
    pub fn drop_notices(&self, key: u64, through: u64, enough: u64) -> Result<(u64, u64), Fault> {
        let sql = "SELECT id, octet_length(json) FROM notices
                   WHERE subscription = ? AND id <= ? ORDER BY id";
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params![key, signed(through)])?;
        let (mut last, mut count, mut freed) = (0_u64, 0, 0);
        while freed < enough
            && let Some(row) = rows.next()?
        {
            (last, count) = (row.get(0)?, count + 1);
            freed += row.get::<_, u64>(1)? + ROW_BYTES;
        }
        drop(rows);
        let sql = "DELETE FROM notices WHERE subscription = ? AND id <= ?";
        self.write(sql, [key, last])?;
        Ok((count, freed))
    }

    /// Each name with its filter.
    pub fn advertisements(&self) -> Result<Vec<(String, String)>, Fault> {
        let mut statement = (self.connection).prepare("SELECT * FROM advertisements")?;
        let rows = statement.query_and_then([], |row| {
            let filter = checked(row.get(1)?, row.get(2)?, "an advertisement")?;
            Ok((row.get(0)?, filter))
        })?;
        rows.collect()
    }

    pub fn set_advertisement(&self, name: &str, filter: Option<&str>) -> Result<(), Fault> {
        let Some(filter) = filter else {
            return self.write("DELETE FROM advertisements WHERE name = ?", [name]);
        };
        let sql = "INSERT OR REPLACE INTO advertisements VALUES (?, ?, ?)";
        self.write(sql, params![name, filter, crc(filter)])
    }
}

impl Reader {
    /// A page of a subscription's events after one id and up to another, each with its id.
    pub fn notices(
        &self,
        key: u64,
        after: u64,
        through: u64,
        most: usize,
    ) -> Result<Vec<(u64, String)>, Fault> {
        let sql = "SELECT id, json, crc FROM notices
                   WHERE subscription = ? AND id > ? AND id <= ? ORDER BY id";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query([key, after, through])?;
        let (mut page, mut bytes) = (Vec::new(), 0);
        while page.len() < most
            && bytes < PAGE_BYTES
            && let Some(row) = rows.next()?
        {
            let json: String = checked(row.get(1)?, row.get(2)?, "a subscriber's event")?;
            bytes += json.len();
            page.push((row.get(0)?, json));
        }
        Ok(page)
    }
}
