//! A pool of workers that runs one file of queries.
//!
//! ```text
//! events ─ dealer ─ dealt.N ─ partition N ─ found.N ─ merger ─ matches
//! ```
//!
//! The dealer, each partition and the merger are *roles*. A worker holds a role by a lease, runs its
//! [step](crate::steps), and saves a checkpoint only after the step's output is stored. So the next
//! holder repeats some output and skips none. A role trims its input behind its checkpoint.

mod balance;
mod dealing;
mod definition;
mod keeper;
mod matching;
mod merging;
mod rejected;
mod reset;
mod role;
mod status;
mod worker;

use std::time::Duration;

use crate::Error;
use crate::nats::{Bucket, Connection, Leases};

pub use definition::{DEFAULT_PARTITIONS, MAX_PARTITIONS, Setup};
pub use rejected::{Rejected, Rejections};
pub use reset::reset;
pub use status::{RoleStatus, Status};
pub use worker::Worker;

const BUCKET_BYTES: u64 = 16 << 20;

/// Whether the cluster has a pool that has not been reset.
pub(crate) async fn exists(connection: &Connection) -> Result<bool, Error> {
    let bucket = connection.bucket("pool", BUCKET_BYTES).await?;
    Ok(definition::Record::read(&bucket).await?.0.terms.is_some())
}

/// What a pool keeps in the key-value store.
struct Registry {
    /// The definition, and each role's note.
    bucket: Bucket,
    /// A worker is a member while it holds the lease on its own name.
    members: Leases,
    roles: Leases,
}

impl Registry {
    async fn open(connection: &Connection, holder: &str, lease: Duration) -> Result<Self, Error> {
        Ok(Self {
            bucket: connection.bucket("pool", BUCKET_BYTES).await?,
            members: Leases::open(connection, "workers", holder, lease).await?,
            roles: Leases::open(connection, "roles", holder, lease).await?,
        })
    }

    /// The names of the workers that are alive, in order.
    async fn workers(&self) -> Result<Vec<String>, Error> {
        let members = self.members.list().await?.into_iter();
        let mut names: Vec<_> = members.filter_map(|member| member.holder).collect();
        names.sort();
        Ok(names)
    }
}
