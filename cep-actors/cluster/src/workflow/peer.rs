//! Which workers a process hosts, and how it gets and keeps them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::file::hint;
use super::registry::{GROUP, Registry};
use super::{Workflow, shift};
use crate::nats::{Connection, Leases};
use crate::{Error, ErrorKind};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// The share of a workflow that one process hosts. Of two processes that are given the same
/// worker, one runs it and the other stands by.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Peer {
    /// Every worker.
    All,
    /// The workers with this `peer` in the file, and those with none.
    Named(String),
    /// One of several peers, whatever the file says: worker `i` goes to the peer `i % of`.
    Nth {
        /// Which peer this is, from zero.
        index: usize,
        /// How many there are.
        of: usize,
    },
}

impl Workflow {
    /// Makes the workflow's streams and enters them in the registry, so that clients find them.
    /// [`host`](Self::host) does that too.
    ///
    /// # Errors
    /// If the cluster has a workflow with other queries or streams.
    pub async fn register(&self, connection: &Connection) -> Result<(), Error> {
        Registry::open(connection).await?.enter(self).await
    }

    /// Runs a peer's share of the workers, each as a task, until `stop` completes. Then it frees
    /// them for other peers at once. If the future is dropped, they are free after `takeover`.
    ///
    /// # Errors
    /// Only what waiting cannot mend, such as another workflow in the cluster. Other trouble
    /// becomes a warning of the connection, and the worker goes on from its checkpoint.
    pub async fn host(
        &self,
        connection: &Connection,
        peer: &Peer,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let workers = self.share(peer)?;
        if workers.is_empty() {
            connection.warn("this peer has nothing to do: there are more peers than workers");
        }
        let registry = Registry::open(connection).await?;
        registry.enter(self).await?;
        let name = match peer {
            Peer::All => "all".into(),
            Peer::Named(name) => name.clone(),
            Peer::Nth { index, of } => format!("{}-of-{of}", index + 1),
        };
        let holder = format!("{name}-{:08x}", fastrand::u32(..));
        let leases = Leases::open(connection, GROUP, &holder, self.takeover).await?;
        let host = Arc::new(Host {
            flow: self.clone(),
            registry,
            leases,
            holder,
            stopping: watch::Sender::new(false),
        });
        let mut tasks: JoinSet<_> = (workers.into_iter())
            .map(|worker| Arc::clone(&host).keep(worker))
            .collect();
        let outcome = tokio::select! {
            () = stop => Ok(()),
            Some(ended) = tasks.join_next() => {
                ended.unwrap_or_else(|error| Err(Error::new(error.to_string())))
            }
        };
        host.stopping.send_replace(true);
        while tasks.join_next().await.is_some() {}
        outcome
    }

    fn share(&self, peer: &Peer) -> Result<Vec<usize>, Error> {
        let (all, workers) = (0..self.workers.len(), &self.workers);
        match peer {
            Peer::All => Ok(all.collect()),
            Peer::Nth { index, of } if index < of => Ok(all.filter(|i| i % of == *index).collect()),
            Peer::Nth { index, of } => Err(Error::invalid(format!(
                "{of} peers have no peer with the index {index}"
            ))),
            Peer::Named(name) => {
                let mut named: Vec<_> = workers.iter().filter_map(|w| w.peer.as_deref()).collect();
                if !named.contains(&name.as_str()) {
                    named.sort_unstable();
                    named.dedup();
                    let hint = hint(name, named.into_iter());
                    let cause = format!("no worker of the workflow has the peer `{name}`{hint}");
                    return Err(Error::invalid(cause));
                }
                let is_ours = |&i: &usize| workers[i].peer.as_ref().is_none_or(|peer| peer == name);
                Ok(all.filter(is_ours).collect())
            }
        }
    }
}

struct Host {
    flow: Workflow,
    registry: Registry,
    leases: Leases,
    holder: String,
    stopping: watch::Sender<bool>,
}

impl Host {
    /// Runs a worker whenever its lease can be had.
    async fn keep(self: Arc<Self>, worker: usize) -> Result<(), Error> {
        let name = &self.flow.workers[worker].name;
        while let Err(error) = self.hold(worker).await {
            let sentence = format!("the worker `{name}`: {error}");
            if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Gap) {
                return Err(Error::invalid(sentence));
            }
            self.registry.connection.warn(sentence);
            if timeout(RETRY_PAUSE, self.stopped()).await.is_ok() {
                break;
            }
        }
        Ok(())
    }

    /// Gives `Ok` when the peer stops.
    async fn hold(&self, worker: usize) -> Result<(), Error> {
        let lease = tokio::select! {
            lease = self.leases.acquire(&self.flow.workers[worker].name) => lease?,
            () = self.stopped() => return Ok(()),
        };
        let outcome = tokio::select! {
            Err(error) = shift::work(&self.flow, worker, &self.registry, &lease) => Err(error),
            () = lease.lost() => Err(Error::new("this peer has lost its lease")),
            () = self.stopped() => Ok(()),
        };
        // A peer that has been frozen finds gaps where its successor has trimmed.
        let is_gap = (outcome.as_ref()).is_err_and(|error| error.kind() == ErrorKind::Gap);
        let was_lost = is_gap && !self.holds(worker).await?;
        // If the server cannot be told, the lease runs out by itself.
        let _ = timeout(self.flow.takeover, lease.release()).await;
        match outcome {
            Err(error) if was_lost => Err(Error::new(error.to_string())),
            outcome => outcome,
        }
    }

    async fn holds(&self, worker: usize) -> Result<bool, Error> {
        let (name, roles) = (&self.flow.workers[worker].name, self.leases.list().await?);
        let mut ours = (roles.iter()).filter(|role| role.holder.as_ref() == Some(&self.holder));
        Ok(ours.any(|role| role.name == *name))
    }

    async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|&stops| stops).await;
    }
}
