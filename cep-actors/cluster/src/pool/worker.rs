//! A member of a pool, which takes and gives up roles until it has its share.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::balance::assign;
use super::definition::{Record, Setup};
use super::role::{Pool, Role, STREAM_BYTES};
use super::{BUCKET_BYTES, Registry, rejected};
use crate::nats::{Connection, LEASES_BYTES, Lease, PUBLIC_BYTES};
use crate::{Error, ErrorKind, workflow};

/// How often a worker looks at the leases, in the time that one lasts.
const LOOKS_PER_LEASE: u32 = 15;
/// A dead worker's name is forgotten after this long.
const FORGET_AFTER: Duration = Duration::from_secs(60);
/// Of the input, the output, the rejected events and the buckets.
const SHARED_BYTES: u64 = 2 * PUBLIC_BYTES
    + rejected::STREAM_BYTES
    + BUCKET_BYTES
    + LEASES_BYTES
    + workflow::BUCKET_BYTES;
const MAX_NAME_BYTES: usize = 64;

/// A member of a pool.
pub struct Worker {
    pool: Arc<Pool>,
    name: String,
    lease_time: Duration,
    membership: Lease,
    /// For each role that it holds, the switch that tells the role to leave.
    held: BTreeMap<Role, watch::Sender<bool>>,
    tasks: JoinSet<Role>,
}

impl Worker {
    /// Joins the cluster's pool, or founds it. Its roles go to others once it has been silent for
    /// `lease_time`.
    ///
    /// # Errors
    /// If the queries or settings differ from the pool's, or a live worker has the name.
    pub async fn join(
        connection: &Connection,
        setup: &Setup,
        name: &str,
        lease_time: Duration,
    ) -> Result<Self, Error> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.chars().all(is_plain) {
            return Err(Error::new(format!(
                "a worker's name has 1 to {MAX_NAME_BYTES} ASCII letters, digits, `-` or `_`, unlike `{name}`"
            )));
        }
        let registry = Registry::open(connection, name, lease_time).await?;
        let (record, plan) = Record::agree(connection, &registry.bucket, setup).await?;
        let mebibytes = (SHARED_BYTES + 2 * STREAM_BYTES * plan.partitions() as u64) >> 20;
        let pool = Pool::open(connection, registry, record, plan, setup.timing.clone()).await;
        let pool = pool.map_err(|error| match error.kind() {
            ErrorKind::Full => Error::invalid(format!(
                "{error}; this pool reserves about {mebibytes} MiB on a server, and 1 GiB more for \
                 large states. Give the servers more room, or run `cedro cluster reset --force` and \
                 start with fewer --partitions"
            )),
            _ => error,
        })?;
        Self::enter(pool, name, lease_time).await
    }

    pub(super) async fn enter(pool: Pool, name: &str, lease_time: Duration) -> Result<Self, Error> {
        // A worker that was killed and started again waits for its old self to expire.
        for _ in 0..3 * LOOKS_PER_LEASE {
            if let Some(membership) = pool.registry.members.try_acquire(name).await? {
                return Ok(Self {
                    pool: Arc::new(pool),
                    name: name.into(),
                    lease_time,
                    membership,
                    held: BTreeMap::new(),
                    tasks: JoinSet::new(),
                });
            }
            sleep(lease_time / LOOKS_PER_LEASE).await;
        }
        Err(Error::new(format!(
            "the pool already has a worker named `{name}`"
        )))
    }

    /// How many partitions the pool has.
    pub fn partitions(&self) -> usize {
        self.pool.plan.partitions()
    }

    /// Whether a query, by its index, is divided by key. If not, one partition runs all of it.
    pub fn divides(&self, query: usize) -> bool {
        self.pool.plan.divides(query)
    }

    /// Works until `stop` is ready, and then hands its roles over. It waits for servers that are down.
    ///
    /// # Errors
    /// If the pool has been reset meanwhile, or the servers refuse what it needs.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let outcome = tokio::select! {
            () = pin!(stop) => Ok(()),
            error = self.work() => Err(error),
        };
        // The others count it out first, so each role is taken as soon as it is free.
        drop(timeout(self.lease_time, self.membership.release()).await);
        self.held.clear();
        while self.tasks.join_next().await.is_some() {}
        outcome
    }

    async fn work(&mut self) -> Error {
        loop {
            while let Some(ended) = self.tasks.try_join_next() {
                match ended {
                    Ok(role) => drop(self.held.remove(&role)),
                    Err(error) => return Error::new(format!("a role failed: {error}")),
                }
            }
            match self.rebalance().await {
                Err(error) if error.kind() != ErrorKind::Unavailable => return error,
                _ => sleep(self.lease_time / LOOKS_PER_LEASE).await,
            }
        }
    }

    async fn rebalance(&mut self) -> Result<(), Error> {
        let pool = self.pool.clone();
        let Registry { members, roles, .. } = &pool.registry;
        if self.membership.is_lost() {
            pool.check_not_reset().await?;
            match members.try_acquire(&self.name).await? {
                Some(membership) => self.membership = membership,
                None => return Ok(()),
            }
        }
        let (known, leases) = tokio::try_join!(members.list(), roles.list())?;
        let mut workers: Vec<_> = known.iter().filter_map(|it| it.holder.as_deref()).collect();
        workers.sort_unstable();
        let Some(own) = workers.iter().position(|name| *name == self.name) else {
            return Ok(());
        };
        let holders: BTreeMap<_, _> = (leases.iter())
            .filter_map(|lease| Some((lease.name.as_str(), lease.holder.as_deref()?)))
            .collect();
        let all = Role::all(self.partitions());
        let holder = |role: &Role| holders.get(role.to_string().as_str()).copied();
        let holders: Vec<_> = all.iter().map(holder).collect();

        let mut wanted = Vec::new();
        for ((&role, holder), due) in all.iter().zip(&holders).zip(assign(&workers, &holders)) {
            match self.held.get(&role) {
                Some(leave) if due != own && *holder == Some(&self.name) => _ = leave.send(true),
                None if due == own && holder.is_none() => wanted.push(role),
                _ => {}
            }
        }
        self.take(wanted).await?;
        let is_long_gone = |it: &&crate::nats::Role| it.holder.is_none() && it.age > FORGET_AFTER;
        if let Some(gone) = known.iter().find(is_long_gone).filter(|_| own == 0) {
            members.remove(&gone.name).await?;
        }
        Ok(())
    }

    async fn take(&mut self, roles: Vec<Role>) -> Result<(), Error> {
        for role in roles {
            let (pool, patience) = (self.pool.clone(), self.lease_time);
            let Some(lease) = pool.registry.roles.try_acquire(&role.to_string()).await? else {
                continue;
            };
            if let Err(error) = pool.check_not_reset().await {
                drop(lease.release().await);
                return Err(error);
            }
            let (switch, leave) = watch::channel(false);
            self.held.insert(role, switch);
            self.tasks.spawn(async move {
                pool.hold(role, lease, leave, patience).await;
                role
            });
        }
        Ok(())
    }
}
