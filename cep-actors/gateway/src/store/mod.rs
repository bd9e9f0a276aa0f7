//! The state folder: an SQLite database, and a lock file that counts its commits.

mod fault;
mod lock;
mod outbox;
mod pubsub;
mod reader;
mod spool;
mod state;
mod writer;

use std::fs;
use std::path::Path;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

pub(crate) use fault::Fault;
use lock::{Count, Lock};
pub(crate) use outbox::{Extent, OutboxRow};
pub(crate) use reader::Reader;
pub(crate) use spool::Spooled;
pub(crate) use state::{Checkpoint, Progress, Settings};

const DATABASE: &str = "cedro.db";
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"CEDR");
/// Each leads from one version to the next. A new store is made as version 1 and takes them all.
const MIGRATIONS: [&str; 1] = [include_str!("to-2.sql")];
const VERSION: i32 = 1 + MIGRATIONS.len() as i32;

/// The one connection that writes. Every write joins a transaction, which [`Store::commit`] ends.
pub(crate) struct Store {
    connection: Connection,
    lock: Lock,
}

/// What an earlier run left.
pub(crate) struct Saved {
    pub checkpoint: Checkpoint,
    pub progress: Progress,
    pub log: Vec<Vec<u8>>,
}

impl Store {
    /// Locks the folder and checks what is in it. Only a folder that was never used starts empty.
    pub fn open(folder: &Path) -> Result<(Self, Option<Saved>), Fault> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        let mut lock = Lock::take(folder)?;
        let path = folder.join(DATABASE);
        if matches!(lock.found(), Count::NoFile | Count::Empty) && !path.exists() {
            lock.begin()?;
        }
        let may_be_new = lock.found() == Count::Commits(0);
        if !may_be_new && !fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
            return Err(Fault::Damaged(format!("{DATABASE} is missing or empty")));
        }
        let mut store = Self {
            connection: Connection::open(path)?,
            lock,
        };
        // A write-ahead log that is damaged stays as it is, for whoever repairs it.
        let keep_log = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
        store.connection.set_db_config(keep_log, true)?;
        let Some(saved) = store.load()? else {
            store.connection.set_db_config(keep_log, !may_be_new)?;
            let emptied = Fault::Damaged(format!("{DATABASE} has lost its tables"));
            return may_be_new.then_some((store, None)).ok_or(emptied);
        };
        match store.lock.found() {
            Count::NoFile => store.lock.begin()?,
            Count::Empty | Count::Garbled => return Err(Fault::Uncounted),
            Count::Commits(commits) if commits > saved.progress.commits => {
                return Err(Fault::Behind(commits - saved.progress.commits));
            }
            Count::Commits(_) => {}
        }
        store.connection.set_db_config(keep_log, false)?;
        store.migrate()?;
        Ok((store, Some(saved)))
    }

    fn load(&self) -> Result<Option<Saved>, Fault> {
        let number = |sql| self.connection.query_row(sql, [], |row| row.get(0));
        let application: i32 = number("PRAGMA application_id")?;
        let version = number("PRAGMA user_version")?;
        let is_new = number("SELECT count(*) FROM sqlite_schema")? == 0;
        if !is_new && application != APPLICATION_ID {
            let what = format!("{DATABASE} is another program's database");
            return Err(Fault::Damaged(what));
        }
        if version > VERSION {
            return Err(Fault::Newer(version));
        }
        self.connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 16777216",
        )?;
        if is_new {
            // The first commit holds the tables and a checkpoint, so neither is there alone.
            self.connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; PRAGMA application_id = {APPLICATION_ID};
                 PRAGMA user_version = 1; {}",
                include_str!("schema.sql")
            ))?;
            self.migrate()?;
            return Ok(None);
        }
        let check = "PRAGMA quick_check(1)";
        let verdict: String = self.connection.query_row(check, [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Fault::Damaged(verdict.replace('\n', " ")));
        }
        let mut log = (self.connection).prepare("SELECT events, crc FROM log ORDER BY id")?;
        let log = log.query_and_then([], |row| checked(row.get(0)?, row.get(1)?, "the log"))?;
        Ok(Some(Saved {
            checkpoint: self.state("checkpoint")?,
            progress: self.state("progress")?,
            log: log.collect::<Result<_, _>>()?,
        }))
    }

    /// It joins the first commit, so a start that fails before then leaves the format as it was.
    fn migrate(&self) -> Result<(), Fault> {
        let sql = "PRAGMA user_version";
        let version: usize = self.connection.query_row(sql, [], |row| row.get(0))?;
        for migration in MIGRATIONS.iter().skip(version.saturating_sub(1)) {
            if self.connection.is_autocommit() {
                self.connection.execute_batch("BEGIN IMMEDIATE")?;
            }
            self.connection.execute_batch(migration)?;
        }
        Ok(())
    }

    fn state<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, Fault> {
        let what = format!("the {name}");
        let sql = "SELECT data, crc FROM state WHERE name = ?";
        let (data, crc) = (self.connection).query_row(sql, [name], |row| row.try_into())?;
        let data: Vec<u8> = checked(data, crc, &what)?;
        crate::record::take(&mut data.as_slice())
            .ok_or_else(|| Fault::Damaged(format!("{what} cannot be decoded")))
    }

    pub fn id(&self) -> Result<String, Fault> {
        let sql = "SELECT id FROM identity";
        Ok(self.connection.query_row(sql, [], |row| row.get(0))?)
    }
}

fn checked<T: AsRef<[u8]>>(data: T, crc: u32, what: &str) -> Result<T, Fault> {
    match crc32fast::hash(data.as_ref()) == crc {
        true => Ok(data),
        false => Err(Fault::Damaged(format!("{what} fails its checksum"))),
    }
}
