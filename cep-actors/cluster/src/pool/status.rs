//! Who holds which role of a pool, and how far behind each is.

use futures_util::future::try_join_all;
use serde::Serialize;

use super::Registry;
use super::definition::Record;
use super::keeper::Note;
use super::role::{Role, stream_names};
use crate::Error;
use crate::nats::{Connection, DEFAULT_TTL};
use crate::steps::Counts;

/// A pool as of its roles' checkpoints, which are about a second old.
#[derive(Serialize)]
pub struct Status {
    /// `wall` or `events`.
    pub clock: &'static str,
    /// How long it waits for late events, in seconds.
    pub lateness: f64,
    /// The names of the workers that are alive.
    pub workers: Vec<String>,
    /// The dealer, the partitions and the merger.
    pub roles: Vec<RoleStatus>,
    /// What the dealer has met.
    #[serde(flatten)]
    pub counts: Counts,
    /// How many matches it has written.
    pub matches: u64,
    /// Types and fields that the queries read, and that the present dealer has not met.
    pub unseen: Vec<String>,
}

/// One role of a pool.
#[derive(Serialize)]
pub struct RoleStatus {
    /// `dealer`, `partition-N` or `merger`.
    pub role: String,
    /// The worker that holds it.
    pub owner: Option<String>,
    /// How many times it has been taken.
    pub epoch: u64,
    /// How many messages of its input its checkpoint covers.
    pub position: u64,
    /// How many more there are.
    pub lag: u64,
    /// What its queries have left out, and why.
    pub losses: Vec<String>,
    /// What keeps it from going on.
    pub fault: Option<String>,
}

impl Status {
    /// The status of the cluster's pool, if it has one.
    pub async fn read(connection: &Connection) -> Result<Option<Self>, Error> {
        let registry = Registry::open(connection, "status", DEFAULT_TTL).await?;
        let (record, _) = Record::read(&registry.bucket).await?;
        let Some(terms) = &record.terms else {
            return Ok(None);
        };
        // Positions are read before the streams' ends. A role stores its output before it saves,
        // so if none lags, all that the dealer has taken has come out.
        let leases = registry.roles.list().await?;
        let all = Role::all(terms.partitions);
        let notes =
            try_join_all(all.iter().map(|&role| Note::read(&registry.bucket, role))).await?;
        let [dealt, found] = stream_names(&record);
        let ends = dealt.iter().chain(&found).map(|name| end(connection, name));
        let ends = try_join_all(ends).await?;
        let events = connection.events().await?.state().await?.last;
        let matches = connection.matches().await?.state().await?.last;

        let (counts, unseen) = (notes[0].counts.unwrap_or_default(), notes[0].unseen.clone());
        let describe = |(role, note): (Role, Note)| {
            let (start, end) = match role {
                Role::Dealer => (record.events_before, record.last_event.unwrap_or(events)),
                Role::Partition(index) => (0, ends[index]),
                Role::Merger => (0, ends[terms.partitions..].iter().sum()),
            };
            let role = role.to_string();
            let lease = leases.iter().find(|lease| lease.name == role);
            let position = lease.and_then(|lease| lease.position).unwrap_or(start);
            RoleStatus {
                role,
                owner: lease.and_then(|lease| lease.holder.clone()),
                epoch: lease.map_or(0, |lease| lease.epoch),
                position,
                lag: end.saturating_sub(position),
                losses: note.losses,
                fault: note.fault,
            }
        };
        Ok(Some(Self {
            clock: if terms.wall_clock { "wall" } else { "events" },
            lateness: terms.lateness().as_secs_f64(),
            workers: registry.workers().await?,
            roles: all.into_iter().zip(notes).map(describe).collect(),
            counts,
            unseen,
            matches: matches.saturating_sub(record.matches_before),
        }))
    }
}

/// The last sequence of a stream that a worker may have yet to make.
async fn end(connection: &Connection, name: &str) -> Result<u64, Error> {
    match connection.find_stream(name).await? {
        Some(stream) => Ok(stream.state().await?.last),
        None => Ok(0),
    }
}
