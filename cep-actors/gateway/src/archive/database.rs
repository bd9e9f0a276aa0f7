//! Opens `archive.db`, and keeps its ledger.

use std::fmt::{self, Display};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use cedro::Instant;
use rusqlite::{Connection, ErrorCode, OpenFlags, params};

use super::{Gap, Mark};

pub(super) const FILE: &str = "archive.db";
pub(super) const SET_ASIDE: &str = "archive-damaged.db";
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"CEDA");
const VERSION: i32 = 1;
/// How long to wait for another program's lock.
const PATIENCE: Duration = Duration::from_millis(500);

/// None of these stops the gateway.
#[derive(Debug)]
pub(crate) enum Trouble {
    Damaged(String),
    /// It may pass, or is for the operator to mend: a lock, a full disk, a later format.
    Unavailable(String),
}

impl Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged(how) => write!(f, "{FILE} is damaged: {how}"),
            Self::Unavailable(why) => write!(f, "{FILE} cannot be used: {why}"),
        }
    }
}

impl From<rusqlite::Error> for Trouble {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, Unknown};
        match error.sqlite_error_code() {
            Some(DatabaseCorrupt | NotADatabase | ConstraintViolation | Unknown) | None => {
                Self::Damaged(error.to_string())
            }
            Some(_) => Self::Unavailable(error.to_string()),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Ledger {
    pub written: Mark,
    pub gaps: Vec<Gap>,
}

impl Ledger {
    pub fn read(connection: &Connection) -> Result<Self, Trouble> {
        let sql = "SELECT sequence, newest, gaps FROM ledger";
        let (sequence, newest, gaps): (_, _, String) =
            connection.query_row(sql, [], |row| row.try_into())?;
        let newest = Instant::from_micros(newest);
        Ok(Self {
            written: Mark { sequence, newest },
            gaps: from_json(&gaps)?,
        })
    }

    pub fn write(&self, connection: &Connection) -> Result<(), Trouble> {
        let (Mark { sequence, newest }, gaps) = (self.written, serde_json::json!(self.gaps));
        let sql = "UPDATE ledger SET sequence = ?, newest = ?, gaps = ?";
        connection.execute(sql, params![sequence, newest.as_micros(), gaps.to_string()])?;
        Ok(())
    }
}

pub(super) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Trouble> {
    serde_json::from_str(text).map_err(|error| Trouble::Damaged(error.to_string()))
}

/// The connection that writes. It makes the file if there is none.
pub(super) fn open(path: &Path, store: &str) -> Result<Connection, Trouble> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        connection.execute_batch(&format!(
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; {}",
            include_str!("schema.sql")
        ))?;
        let sql = "INSERT INTO ledger VALUES (?, 0, ?, '[]')";
        connection.execute(sql, params![store, Instant::MIN.as_micros()])?;
        connection.execute_batch("COMMIT")?;
    }
    if number("PRAGMA application_id")? != APPLICATION_ID {
        return Err(Trouble::Damaged("it is another program's database".into()));
    }
    let version = number("PRAGMA user_version")?;
    if version > VERSION {
        return Err(Trouble::Unavailable(format!(
            "it has format {version}, and this version of Cedro reads up to {VERSION}"
        )));
    }
    let owner: String = connection.query_row("SELECT store FROM ledger", [], |row| row.get(0))?;
    if owner != store {
        return Err(Trouble::Damaged("it belongs to another store".into()));
    }
    // The spool lets go of what is committed here, so a commit has to be on the disk.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -16384",
    )?;
    Ok(connection)
}

/// A connection that reads one state of the database for as long as it lives.
pub(super) fn snapshot(path: &Path) -> Result<(Connection, Ledger), Trouble> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch("BEGIN")?;
    let ledger = Ledger::read(&connection)?;
    Ok((connection, ledger))
}

/// Moves the files out of the way, in place of any that were set aside before.
pub(super) fn set_aside(path: &Path) -> io::Result<()> {
    for ending in ["-wal", "-shm", ""] {
        let file = |name: &str| path.with_file_name(format!("{name}{ending}"));
        let outcome = match file(FILE).exists() {
            true => fs::rename(file(FILE), file(SET_ASIDE)),
            false => fs::remove_file(file(SET_ASIDE)),
        };
        outcome.or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(()),
            _ => Err(error),
        })?;
    }
    Ok(())
}
