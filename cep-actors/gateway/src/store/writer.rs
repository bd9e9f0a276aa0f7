//! What the core thread writes, and the little that it reads back.

use rusqlite::{OptionalExtension, Params, params};
use serde::Serialize;

use super::{Checkpoint, Fault, Progress, Store};
use crate::Receipt;
use crate::record::encode;

impl Store {
    pub(super) fn write(&self, sql: &str, parameters: impl Params) -> Result<(), Fault> {
        if self.connection.is_autocommit() {
            self.connection.execute_batch("BEGIN IMMEDIATE")?;
        }
        self.connection.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }

    pub(super) fn set_state(&self, name: &str, value: &impl Serialize) -> Result<usize, Fault> {
        let mut data = Vec::new();
        encode(value, &mut data);
        let sql = "INSERT OR REPLACE INTO state VALUES (?, ?, ?)";
        self.write(sql, params![name, data, crc32fast::hash(&data)])?;
        Ok(data.len())
    }

    /// Returns when all that was written is on the disk.
    pub fn commit(&mut self, progress: &mut Progress) -> Result<(), Fault> {
        progress.commits += 1;
        self.set_state("progress", progress)?;
        self.connection.execute_batch("COMMIT")?;
        Ok(self.lock.record(progress.commits)?)
    }

    /// Replaces the checkpoint, empties the log, and gives the checkpoint's size.
    pub fn set_checkpoint(&self, checkpoint: &Checkpoint) -> Result<usize, Fault> {
        self.write("DELETE FROM log", [])?;
        self.set_state("checkpoint", checkpoint)
    }

    pub fn log(&self, run: &[u8]) -> Result<(), Fault> {
        let sql = "INSERT INTO log (events, crc) VALUES (?, ?)";
        self.write(sql, params![run, crc32fast::hash(run)])
    }

    pub fn add_match(&self, id: u64, query: &cedro::Query, json: &str) -> Result<(), Fault> {
        let crc = crc32fast::hash(json.as_bytes());
        let values = params![id, query.name(), query.event_type(), json, crc];
        self.write("INSERT INTO matches VALUES (?, ?, ?, ?, ?)", values)
    }

    pub fn drop_matches(&self, up_to: u64) -> Result<(), Fault> {
        self.write("DELETE FROM matches WHERE id <= ?", [up_to])
    }

    /// The id up to which matches have been dropped, if any is left.
    pub fn dropped_matches(&self) -> Result<Option<u64>, Fault> {
        let sql = "SELECT min(id) - 1 FROM matches";
        Ok(self.connection.query_row(sql, [], |row| row.get(0))?)
    }

    pub fn add_late(&self, id: u64, json: &str, keep: u64) -> Result<(), Fault> {
        self.write("INSERT INTO late VALUES (?, ?)", params![id, json])?;
        self.write("DELETE FROM late WHERE id <= ?", [id.saturating_sub(keep)])
    }

    /// The digest of the request that had this idempotency key, and its answer.
    pub fn request(&self, key: &[u8]) -> Result<Option<(u32, Receipt)>, Fault> {
        let sql = "SELECT digest, receipt FROM requests WHERE key = ?";
        let mut statement = self.connection.prepare_cached(sql)?;
        let found = statement.query_row([key], |row| row.try_into());
        let parse = |(digest, receipt): (u32, String)| match serde_json::from_str(&receipt) {
            Ok(receipt) => Ok((digest, receipt)),
            Err(error) => Err(Fault::Damaged(format!("a receipt is broken: {error}"))),
        };
        found.optional()?.map(parse).transpose()
    }

    pub fn add_request(
        &self,
        (key, digest): (&[u8], u32),
        receipt: &Receipt,
        keep: u64,
    ) -> Result<(), Fault> {
        let receipt = serde_json::json!(receipt).to_string();
        let sql = "INSERT INTO requests (key, digest, receipt) VALUES (?, ?, ?)";
        self.write(sql, params![key, digest, receipt])?;
        let newest = self.connection.last_insert_rowid();
        let sql = "DELETE FROM requests WHERE id <= ?";
        self.write(sql, [newest.saturating_sub_unsigned(keep)])
    }

    pub fn set_cursor(&self, source: &str, cursor: &[u8]) -> Result<(), Fault> {
        let sql = "INSERT OR REPLACE INTO cursors VALUES (?, ?)";
        self.write(sql, params![source, cursor])
    }

    pub fn cursor(&self, source: &str) -> Result<Option<Vec<u8>>, Fault> {
        super::reader::cursor(&self.connection, source)
    }

    pub fn outlets(&self) -> Result<Vec<(String, u64)>, Fault> {
        let sql = "SELECT name, position FROM outlets";
        let mut statement = self.connection.prepare(sql)?;
        let rows = statement.query_map([], |row| row.try_into())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn set_outlet(&self, name: &str, position: u64) -> Result<(), Fault> {
        let sql = "INSERT OR REPLACE INTO outlets VALUES (?, ?)";
        self.write(sql, params![name, position])
    }

    pub fn drop_outlet(&self, name: &str) -> Result<(), Fault> {
        self.write("DELETE FROM outlets WHERE name = ?", [name])
    }
}
