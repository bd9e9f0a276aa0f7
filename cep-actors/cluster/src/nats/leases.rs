//! Roles that one process at a time may hold.
//!
//! A role is one key, which has both its holder and its checkpoint. Every change names the revision
//! that it replaces, so a holder that has been replaced can neither renew nor save. Ages are read
//! off the server's clock, and the processes' own clocks need not agree.

use std::time::Duration;

use cedro::parts::{seal, unseal};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{Bucket, Connection, Entry, Lease};
use crate::Error;

/// How long a lease lasts without being renewed.
pub const DEFAULT_TTL: Duration = Duration::from_secs(3);
pub(crate) const BUCKET_BYTES: u64 = 32 << 20;
const MARK: &[u8; 8] = b"CEDROLEA";
const VERSION: u16 = 1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    pub holder: Option<String>,
    /// Rises with each new holder.
    pub epoch: u64,
    pub ttl: Duration,
    /// Makes each write differ from all others, so that its writer can recognise it.
    pub stamp: String,
    pub saved: Option<(u64, Saved)>,
}

/// Where a checkpoint's state is.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Saved {
    Here(Vec<u8>),
    Object(String),
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        seal(MARK, VERSION, self)
    }

    pub fn decode(entry: &Entry) -> Result<Self, Error> {
        let unreadable = |error| Error::invalid(format!("the lease {}: {error}", entry.key));
        unseal(MARK, VERSION, &entry.value).map_err(unreadable)
    }
}

/// Who holds a role, and how far it has come.
#[derive(Clone, Debug)]
pub struct Role {
    /// Its name within its group.
    pub name: String,
    /// `None` if it is free, or its lease has run out.
    pub holder: Option<String>,
    /// How many holders it has had.
    pub epoch: u64,
    /// That of its checkpoint.
    pub position: Option<u64>,
    /// The time since it was last renewed or released.
    pub age: Duration,
}

/// One process's view of a group of roles.
#[derive(Clone)]
pub struct Leases {
    bucket: Bucket,
    group: String,
    holder: String,
    ttl: Duration,
}

fn age(entry: &Entry, now: i64) -> Duration {
    Duration::from_micros(now.saturating_sub(entry.time).max(0) as u64)
}

impl Leases {
    /// For a process that calls itself `holder`, and whose leases last for `ttl`.
    pub async fn open(
        connection: &Connection,
        group: &str,
        holder: &str,
        ttl: Duration,
    ) -> Result<Self, Error> {
        Ok(Self {
            bucket: connection.bucket("leases", BUCKET_BYTES).await?,
            group: group.into(),
            holder: holder.into(),
            ttl,
        })
    }

    /// Takes a role, if it is free or its lease has run out.
    pub async fn try_acquire(&self, role: &str) -> Result<Option<Lease>, Error> {
        let key = format!("{}.{role}", self.group);
        let (mut record, mut revision) = (Record::default(), 0);
        if let Some(entry) = self.bucket.get(&key).await? {
            (record, revision) = (Record::decode(&entry)?, entry.revision);
            if record.holder.is_some()
                && age(&entry, self.bucket.survey(&key).await?.0) <= record.ttl
            {
                return Ok(None);
            }
        }
        (record.holder, record.ttl) = (Some(self.holder.clone()), self.ttl);
        (record.epoch, record.stamp) = (record.epoch + 1, self.bucket.connection.unique());
        let taken = self
            .bucket
            .update(&key, record.encode().into(), revision)
            .await?;
        Ok(taken.map(|revision| Lease::hold(self.bucket.clone(), key, record, revision)))
    }

    /// Waits until it has a role.
    pub async fn acquire(&self, role: &str) -> Result<Lease, Error> {
        loop {
            match self.try_acquire(role).await? {
                Some(lease) => return Ok(lease),
                None => sleep((self.ttl / 10).min(Duration::from_millis(500))).await,
            }
        }
    }

    /// Every role that has been held, by name.
    pub async fn list(&self) -> Result<Vec<Role>, Error> {
        let (now, keys) = self.bucket.survey(&format!("{}.>", self.group)).await?;
        let role = |entry: &Entry| {
            let (record, age) = (Record::decode(entry)?, age(entry, now));
            Ok(Role {
                name: entry.key[self.group.len() + 1..].into(),
                holder: record.holder.filter(|_| age <= record.ttl),
                epoch: record.epoch,
                position: record.saved.map(|(position, _)| position),
                age,
            })
        };
        self.bucket
            .entries_of(&keys)
            .await?
            .iter()
            .map(role)
            .collect()
    }

    /// Forgets a role and its checkpoint, unless it is held.
    pub async fn remove(&self, role: &str) -> Result<(), Error> {
        match self.try_acquire(role).await? {
            Some(lease) => lease.erase().await,
            None => Ok(()),
        }
    }
}
