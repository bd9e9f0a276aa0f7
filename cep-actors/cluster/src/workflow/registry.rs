//! What the key-value store says of a workflow: its definition, its streams and its progress.

use std::collections::BTreeMap;

use cedro::Duration;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Workflow;
use super::wire::Mark;
use crate::Error;
use crate::nats::{Bucket, Connection, Limit, Stream};
use crate::versioned::{from_json, to_json};

/// The name of the bucket, and of the group of leases.
pub(super) const GROUP: &str = "flow";
pub(crate) const BUCKET_BYTES: u64 = 8 << 20;
pub(super) const STREAM_BYTES: u64 = 32 << 20;
const DEFINITION: &str = "definition";
const STREAM: &str = "stream.";
const PROGRESS: &str = "progress.";

/// A checksum of each part that the results depend on, under its description.
#[derive(Serialize, Deserialize)]
struct Definition {
    parts: BTreeMap<String, u32>,
}

/// A stream's entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Listing {
    pub name: String,
    pub subject: String,
    /// None for the input.
    pub writer: Option<String>,
    pub readers: Vec<String>,
    pub types: Vec<String>,
    /// Of the workflow's input.
    pub lateness: Duration,
}

/// What a worker's latest checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// For each stream that it reads, the last message that it will never need again.
    pub read: BTreeMap<String, u64>,
    pub written: BTreeMap<String, Mark>,
    pub late: u64,
    pub bad: u64,
    pub losses: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Registry {
    pub connection: Connection,
    bucket: Bucket,
}

impl Registry {
    pub async fn open(connection: &Connection) -> Result<Self, Error> {
        Ok(Self {
            bucket: connection.bucket(GROUP, BUCKET_BYTES).await?,
            connection: connection.clone(),
        })
    }

    /// Enters the workflow and makes its streams, unless another peer has.
    pub async fn enter(&self, flow: &Workflow) -> Result<(), Error> {
        self.agree(&definition(flow)).await?;
        self.connection.prepare_states().await?;
        let listed = self.listings().await?;
        for plan in &flow.streams {
            if listed.iter().any(|listing| listing.name == plan.name) {
                continue;
            }
            let name_of = |worker: usize| flow.workers[worker].name.clone();
            let stream = self.stream(&plan.name, plan.writer.is_none()).await?;
            let listing = Listing {
                name: plan.name.clone(),
                subject: stream.subject().to_string(),
                writer: plan.writer.map(name_of),
                readers: plan.readers.iter().map(|read| name_of(read.0)).collect(),
                types: plan.types.clone(),
                lateness: flow.lateness,
            };
            self.put(&format!("{STREAM}{}", plan.name), &listing)
                .await?;
        }
        Ok(())
    }

    async fn agree(&self, ours: &Definition) -> Result<(), Error> {
        let theirs: Definition = loop {
            if let Some(theirs) = self.get(DEFINITION).await? {
                break theirs;
            }
            // Each trims the input behind itself, so they would take each other's events.
            if crate::pool::exists(&self.connection).await? {
                return Err(Error::invalid(format!(
                    "the cluster `{}` runs a pool; give the workflow its own with --cluster NAME",
                    self.connection.cluster()
                )));
            }
            let created = self.bucket.update(DEFINITION, to_json(ours).into(), 0);
            if created.await?.is_some() {
                return Ok(());
            }
        };
        let mut parts = ours.parts.keys().chain(theirs.parts.keys());
        match parts.find(|&part| ours.parts.get(part) != theirs.parts.get(part)) {
            None => Ok(()),
            Some(part) => Err(Error::invalid(format!(
                "the cluster `{}` has another workflow, which differs in {part}; give this one \
                 another --cluster, or stop that one's peers and run `cedro workflow remove`",
                self.connection.cluster()
            ))),
        }
    }

    /// The stream that holds the elements. It is made if it is missing.
    pub async fn stream(&self, name: &str, is_input: bool) -> Result<Stream, Error> {
        if is_input {
            return self.connection.events().await;
        }
        let name = format!("{GROUP}.{name}");
        (self.connection.stream(&name, Limit::Refuse(STREAM_BYTES))).await
    }

    pub async fn listing(&self, name: &str) -> Result<Listing, Error> {
        let listings = self.listings().await?;
        if let Some(found) = listings.iter().find(|listing| listing.name == name) {
            return Ok(found.clone());
        }
        let hint = match listings.is_empty() {
            true => "; no peer of a workflow has joined it".into(),
            false => super::file::hint(name, listings.iter().map(|listing| &*listing.name)),
        };
        let cluster = self.connection.cluster();
        Err(Error::invalid(format!(
            "the cluster `{cluster}` has no stream `{name}`{hint}"
        )))
    }

    /// By name.
    pub async fn listings(&self) -> Result<Vec<Listing>, Error> {
        let mut entries = self.bucket.entries().await?;
        entries.retain(|entry| entry.key.starts_with(STREAM));
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        (entries.iter().map(|entry| decode(&entry.key, &entry.value))).collect()
    }

    pub async fn progress(&self, worker: &str) -> Result<Progress, Error> {
        let progress = self.get(&format!("{PROGRESS}{worker}")).await?;
        Ok(progress.unwrap_or_default())
    }

    /// This needs no fence: an older entry in place of a newer one only delays trimming.
    pub async fn report(&self, worker: &str, progress: &Progress) -> Result<(), Error> {
        self.put(&format!("{PROGRESS}{worker}"), progress).await
    }

    /// Forgets all entries. The definition goes last, so that a removal can be repeated.
    pub async fn clear(&self) -> Result<(), Error> {
        let mut entries = self.bucket.entries().await?;
        entries.sort_by_key(|entry| entry.key == DEFINITION);
        for entry in entries {
            self.bucket.remove(&entry.key).await?;
        }
        Ok(())
    }

    async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let entry = self.bucket.get(key).await?;
        entry.map(|entry| decode(key, &entry.value)).transpose()
    }

    async fn put(&self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.bucket.put(key, to_json(value).into()).await.map(drop)
    }
}

/// Whether the cluster has a workflow that has not been removed.
pub(crate) async fn exists(connection: &Connection) -> Result<bool, Error> {
    let bucket = Registry::open(connection).await?.bucket;
    Ok(bucket.get(DEFINITION).await?.is_some())
}

fn decode<T: DeserializeOwned>(key: &str, value: &[u8]) -> Result<T, Error> {
    from_json(&format!("the registry's entry `{key}`"), value)
}

fn definition(flow: &Workflow) -> Definition {
    let mut parts = BTreeMap::new();
    let mut add = |part: String, value: serde_json::Value| {
        parts.insert(part, crc32fast::hash(value.to_string().as_bytes()));
    };
    add("its `input`".into(), flow.streams().next().into());
    add("its `lateness`".into(), flow.lateness.as_micros().into());
    for worker in &flow.workers {
        let name = &worker.name;
        let streams = |list: &[usize]| -> Vec<_> {
            let plans = list.iter().map(|&stream| &flow.streams[stream]);
            plans.map(|plan| (&plan.name, &plan.types)).collect()
        };
        let wiring = serde_json::json!([streams(&worker.reads), streams(&worker.writes)]);
        add(format!("the streams of `{name}`"), wiring);
        let source = worker.source.replace("\r\n", "\n");
        add(format!("the queries of `{name}`"), source.into());
    }
    Definition { parts }
}
