//! What the command line shows of a cluster's workflow, and its removal.

use std::collections::BTreeMap;

use super::registry::{GROUP, Registry};
use crate::Error;
use crate::nats::{Connection, DEFAULT_TTL, Leases};

/// A worker, as of its latest checkpoint.
#[derive(Clone, Debug)]
pub struct WorkerStatus {
    /// As the workflow file has it.
    pub name: String,
    /// Who runs it now.
    pub peer: Option<String>,
    /// The messages of its streams that it has not taken.
    pub behind: u64,
    /// Events of the input that came too late.
    pub late: u64,
    /// Events of the input that could not be read.
    pub bad: u64,
    /// What its queries have left out.
    pub losses: Vec<String>,
}

async fn leases(connection: &Connection) -> Result<Leases, Error> {
    Leases::open(connection, GROUP, "admin", DEFAULT_TTL).await
}

/// The workers of the cluster's workflow, in order of name.
pub async fn status(connection: &Connection) -> Result<Vec<WorkerStatus>, Error> {
    let registry = Registry::open(connection).await?;
    let mut reads = BTreeMap::<_, Vec<_>>::new();
    for listing in registry.listings().await? {
        let stream = registry.stream(&listing.name, listing.writer.is_none());
        let last = stream.await?.state().await?.last;
        for reader in listing.readers {
            let read = (listing.name.clone(), last);
            reads.entry(reader).or_default().push(read);
        }
    }
    let roles = leases(connection).await?.list().await?;
    let mut workers = Vec::new();
    for (name, reads) in reads {
        let progress = registry.progress(&name).await?;
        let behind = |(stream, last): &(String, u64)| {
            last.saturating_sub(progress.read.get(stream).copied().unwrap_or(0))
        };
        let role = roles.iter().find(|role| role.name == name);
        workers.push(WorkerStatus {
            peer: role.and_then(|role| role.holder.clone()),
            name,
            behind: reads.iter().map(behind).sum(),
            late: progress.late,
            bad: progress.bad,
            losses: progress.losses,
        });
    }
    Ok(workers)
}

/// Deletes the workflow's state and the streams that its workers write. The input stays.
pub async fn remove(connection: &Connection) -> Result<(), Error> {
    let registry = Registry::open(connection).await?;
    let leases = leases(connection).await?;
    let roles = leases.list().await?;
    for role in &roles {
        if let (worker, Some(peer)) = (&role.name, &role.holder) {
            let cause = format!("the peer `{peer}` still runs `{worker}`; stop all peers first");
            return Err(Error::invalid(cause));
        }
    }
    for role in &roles {
        leases.remove(&role.name).await?;
    }
    for listing in registry.listings().await? {
        if listing.writer.is_some() {
            let stream = registry.stream(&listing.name, false).await?;
            stream.delete().await?;
        }
    }
    registry.clear().await
}
