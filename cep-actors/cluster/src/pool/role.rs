//! The roles, the streams between them, and how a worker holds one.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use tokio::sync::watch;
use tokio::time::sleep;

use super::definition::Record;
use super::keeper::Keeper;
use super::{Registry, dealing, matching, merging, rejected};
use crate::nats::{Connection, HeaderMap, Lease, Limit, Stream};
use crate::steps::{Plan, Timing};
use crate::{Error, ErrorKind};

/// The size of each stream between two roles. The servers reserve it on disk.
pub(super) const STREAM_BYTES: u64 = 32 << 20;
/// About what a message takes in a stream beside its payload.
pub(super) const MESSAGE_OVERHEAD: usize = 128;
const AFTER_FAULT: Duration = Duration::from_secs(1);
const WHILE_FULL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Dealer,
    Partition(usize),
    Merger,
}

impl Role {
    /// Every role, in the order that events pass through them.
    pub fn all(partitions: usize) -> Vec<Self> {
        let partitions = (0..partitions).map(Self::Partition);
        let roles = [Self::Dealer].into_iter().chain(partitions);
        roles.chain([Self::Merger]).collect()
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dealer => f.write_str("dealer"),
            Self::Partition(index) => write!(f, "partition-{index}"),
            Self::Merger => f.write_str("merger"),
        }
    }
}

/// The names of the streams into and out of each partition.
pub(super) fn stream_names(record: &Record) -> [Vec<String>; 2] {
    let partitions = record.terms.as_ref().map_or(0, |terms| terms.partitions);
    let name = |kind, index| format!("pool.{}.{kind}.{index}", record.generation);
    ["dealt", "found"].map(|kind| (0..partitions).map(|index| name(kind, index)).collect())
}

/// All that the roles of one worker share.
pub(super) struct Pool {
    pub connection: Connection,
    pub registry: Registry,
    pub record: Record,
    pub plan: Plan,
    pub timing: Timing,
    pub events: Stream,
    pub dealt: Vec<Stream>,
    pub found: Vec<Stream>,
    pub matches: Stream,
    pub rejected: Stream,
}

impl Pool {
    pub async fn open(
        connection: &Connection,
        registry: Registry,
        record: Record,
        plan: Plan,
        timing: Timing,
    ) -> Result<Self, Error> {
        let open = |name| connection.stream(name, Limit::Refuse(STREAM_BYTES));
        let [dealt, found] = stream_names(&record);
        let names = dealt.iter().chain(&found).map(String::as_str);
        let mut dealt = try_join_all(names.map(open)).await?;
        connection.prepare_states().await?;
        Ok(Self {
            connection: connection.clone(),
            registry,
            record,
            found: dealt.split_off(plan.partitions()),
            dealt,
            plan,
            timing,
            events: connection.events().await?,
            matches: connection.matches().await?,
            rejected: rejected::stream(connection).await?,
        })
    }

    /// A worker may have been frozen all through a reset, and must not play the next pool's roles.
    pub async fn check_not_reset(&self) -> Result<(), Error> {
        let (stored, _) = Record::read(&self.registry.bucket).await?;
        let reset = || Error::new("the pool has been reset; start this worker again");
        (stored == self.record).then_some(()).ok_or_else(reset)
    }

    /// Plays a role until its lease is lost or `leave` is set, and then gives the lease back.
    ///
    /// After a fault it starts again from the checkpoint. `patience` is how long a role that is
    /// told to leave may take to save one: the next holder can do without.
    pub async fn hold(
        self: Arc<Self>,
        role: Role,
        lease: Lease,
        mut leave: watch::Receiver<bool>,
        patience: Duration,
    ) {
        let mut keeper = Keeper::new(&self.registry.bucket, role, &lease, leave.clone());
        let play = async {
            loop {
                let outcome = match role {
                    Role::Dealer => dealing::run(&self, &mut keeper).await,
                    Role::Partition(index) => matching::run(&self, index, &mut keeper).await,
                    Role::Merger => merging::run(&self, &mut keeper).await,
                };
                let Err(error) = outcome else { return };
                if error.kind() == ErrorKind::Fenced {
                    return;
                }
                // A holder that was frozen finds its input trimmed, and soon after its lease gone.
                sleep(AFTER_FAULT).await;
                if keeper.note_fault(&error).await {
                    self.connection
                        .warn(format!("{role}: {error}; trying again"));
                }
            }
        };
        let overdue = async {
            drop(leave.wait_for(|&leave| leave).await);
            sleep(patience).await;
        };
        tokio::select! {
            () = play => {}
            () = overdue => {}
            _ = lease.lost() => {}
        }
        if lease.is_lost() {
            let why = "this worker or the servers did not answer in time";
            self.connection
                .warn(format!("{role}: its lease ran out, as {why}"));
        }
        // If this fails, the lease runs out by itself.
        drop(tokio::time::timeout(patience, lease.release()).await);
    }
}

/// Appends to a stream between two roles. A full one is waited for, which holds up the writer.
pub(super) async fn pass_on(stream: &Stream, payload: Vec<u8>) -> Result<(), Error> {
    let payload = Bytes::from(payload);
    loop {
        match stream.append(HeaderMap::new(), payload.clone()).await {
            Err(error) if error.kind() == ErrorKind::Full => sleep(WHILE_FULL).await,
            outcome => return outcome.map(drop),
        }
    }
}
