//! What waits in the store for the archive.

use std::ops::RangeInclusive;

use cedro::Instant;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Fault, Store};
use crate::archive::{Cause, Chunk, Gap, Mark};

const NAME: &str = "spooled";

/// Written with every commit that changes it. Changing its members changes the store's version.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spooled {
    /// The last sequence number that has been given out.
    pub issued: u64,
    /// The latest time among those.
    pub newest: Instant,
    /// Up to here the archive's database has taken over.
    pub released: Mark,
    /// How many events have been accepted.
    pub events: u64,
    /// The gateway's first time.
    pub began: Option<Instant>,
    pub gaps: Vec<Gap>,
    /// Why the last chunk was left out, if it was.
    pub leaving_out: Option<Cause>,
}

impl Spooled {
    pub fn beginning_with(gap: Option<Gap>) -> Self {
        Self {
            issued: 0,
            newest: Instant::MIN,
            released: Mark::default(),
            events: 0,
            began: None,
            gaps: gap.into_iter().collect(),
            leaving_out: None,
        }
    }
}

fn checksum(head: &[u8], text: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(head);
    hasher.update(text);
    hasher.finalize()
}

impl Store {
    /// None in a store that is new, or was of format 1.
    pub fn spooled(&self) -> Result<Option<Spooled>, Fault> {
        let mut find = (self.connection).prepare("SELECT 1 FROM state WHERE name = ?")?;
        find.exists([NAME])?.then(|| self.state(NAME)).transpose()
    }

    pub fn set_spooled(&self, spooled: &Spooled) -> Result<(), Fault> {
        self.set_state(NAME, spooled).map(drop)
    }

    /// Each row's first sequence number, its count, and its chunk unless that is damaged.
    pub fn spool(&self) -> Result<Vec<(u64, u64, Option<Chunk>)>, Fault> {
        let sql = "SELECT first, count, head, text, crc FROM spool ORDER BY first";
        let mut statement = self.connection.prepare(sql)?;
        let rows = statement.query_map([], |row| {
            let (first, count, head, text, crc): (_, _, Vec<u8>, Vec<u8>, u32) = row.try_into()?;
            let is_whole = checksum(&head, &text) == crc;
            let chunk = is_whole.then(|| Chunk::from_spool(first, &head, text));
            Ok((first, count, chunk.flatten()))
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn add_spooled(&self, chunk: &Chunk) -> Result<(), Fault> {
        let (head, text) = (chunk.head(), chunk.text());
        let values = params![
            chunk.first,
            chunk.count(),
            head,
            text,
            checksum(&head, text)
        ];
        self.write("INSERT INTO spool VALUES (?, ?, ?, ?, ?)", values)
    }

    pub fn drop_spooled(&self, firsts: RangeInclusive<u64>) -> Result<(), Fault> {
        let sql = "DELETE FROM spool WHERE first BETWEEN ? AND ?";
        self.write(sql, firsts.into_inner())
    }
}
