//! A role while it is held, and its checkpoints.

use std::sync::Arc;

use async_nats::jetstream::object_store::{self, ObjectStore};
use futures_util::StreamExt;
use tokio::io::AsyncReadExt;
use tokio::sync::{Mutex, OnceCell, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::leases::{Record, Saved};
use super::retry::{FIRST_WAIT, patiently};
use super::{Bucket, Connection};
use crate::{Error, ErrorKind};

/// A larger state goes to the object store, since the record is written at each renewal.
const INLINE_BYTES: usize = 8 << 10;
const OBJECTS_BYTES: i64 = 1 << 30;
const RENEWALS_PER_TTL: u32 = 4;

/// A state, with the position in its stream that it covers.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// The position.
    pub position: u64,
    /// The state.
    pub state: Vec<u8>,
}

/// A held role. It renews itself until it is dropped, released or taken over.
pub struct Lease {
    held: Arc<Held>,
    renewal: JoinHandle<()>,
    objects: OnceCell<ObjectStore>,
    /// Keeps two saves from writing one object. True once earlier holders' objects were looked for.
    saving: Mutex<bool>,
    /// Begins the names of this holder's objects, which no other holder can then write.
    prefix: String,
}

struct Held {
    bucket: Bucket,
    key: String,
    /// As stored, and its revision.
    record: Mutex<(Record, u64)>,
    lost: watch::Sender<bool>,
}

impl Held {
    fn fenced(&self) -> Error {
        Error::of(
            ErrorKind::Fenced,
            format!("the lease {} has been lost", self.key),
        )
    }

    /// It runs in a task, because a write that was cancelled would leave the revision unknown.
    async fn change(
        self: &Arc<Self>,
        edit: impl FnOnce(&mut Record) + Send + 'static,
    ) -> Result<(), Error> {
        let held = self.clone();
        let write = async move {
            let mut stored = held.record.lock().await;
            if *held.lost.borrow() {
                return Err(held.fenced());
            }
            let mut record = stored.0.clone();
            edit(&mut record);
            record.stamp = held.bucket.connection.unique();
            let written = held
                .bucket
                .update(&held.key, record.encode().into(), stored.1)
                .await;
            held.lost
                .send_replace(!matches!(written, Ok(Some(_))) || record.holder.is_none());
            *stored = (record, written?.ok_or_else(|| held.fenced())?);
            Ok(())
        };
        tokio::spawn(write).await.map_err(Error::new)?
    }
}

impl Connection {
    /// Finds or creates the object store for large checkpoints.
    async fn states(&self) -> Result<ObjectStore, Error> {
        let name = format!("{}_states", self.cluster());
        let config = object_store::Config {
            bucket: name.clone(),
            max_bytes: OBJECTS_BYTES,
            num_replicas: self.replicas,
            ..object_store::Config::default()
        };
        let open = || async {
            Ok(match self.look_up(&format!("OBJ_{name}")).await? {
                Some(_) => self.context.get_object_store(&name).await?,
                None => self.context.create_object_store(config.clone()).await?,
            })
        };
        patiently(format!("the object store {name}"), open).await
    }

    /// A store with replicas cannot be made while a server is down, so it is made before it is needed.
    pub(crate) async fn prepare_states(&self) -> Result<(), Error> {
        if self.replicas > 1 {
            self.states().await?;
        }
        Ok(())
    }
}

impl Lease {
    pub(super) fn hold(bucket: Bucket, key: String, record: Record, revision: u64) -> Self {
        let (period, prefix) = (
            record.ttl / RENEWALS_PER_TTL,
            format!("{key}.{}", record.stamp),
        );
        let held = Arc::new(Held {
            bucket,
            key,
            record: Mutex::new((record, revision)),
            lost: watch::Sender::new(false),
        });
        let renewed = held.clone();
        let renew = async move {
            sleep(period).await;
            while renewed.change(|_| {}).await.is_ok() {
                sleep(period).await;
            }
        };
        Self {
            held,
            renewal: tokio::spawn(renew),
            objects: OnceCell::new(),
            saving: Mutex::new(false),
            prefix,
        }
    }

    /// Whether it is known to have ended.
    pub fn is_lost(&self) -> bool {
        *self.held.lost.borrow()
    }

    /// Waits until it is known to have ended.
    pub async fn lost(&self) {
        // The sender lives as long as this lease.
        let _ = self.held.lost.subscribe().wait_for(|&lost| lost).await;
    }

    /// Frees the role, which keeps its checkpoint.
    pub async fn release(&self) -> Result<(), Error> {
        self.held.change(|record| record.holder = None).await
    }

    async fn objects(&self) -> Result<&ObjectStore, Error> {
        let connection = &self.held.bucket.connection;
        self.objects.get_or_try_init(|| connection.states()).await
    }

    async fn saved(&self) -> Option<(u64, Saved)> {
        self.held.record.lock().await.0.saved.clone()
    }

    /// The role's last checkpoint, whoever saved it.
    pub async fn load(&self) -> Result<Option<Checkpoint>, Error> {
        let (position, state) = match self.saved().await {
            None => return Ok(None),
            Some((position, Saved::Here(state))) => (position, state),
            Some((position, Saved::Object(name))) => {
                let objects = self.objects().await?;
                let read = || async {
                    let mut state = Vec::new();
                    objects.get(&name).await?.read_to_end(&mut state).await?;
                    Ok(state)
                };
                (
                    position,
                    patiently(format!("the state {name}"), read).await?,
                )
            }
        };
        Ok(Some(Checkpoint { position, state }))
    }

    /// Replaces the checkpoint. If the role has been taken over, the error is [`ErrorKind::Fenced`].
    pub async fn save(&self, position: u64, state: &[u8]) -> Result<(), Error> {
        let mut has_swept = self.saving.lock().await;
        let before = self.saved().await.map(|(_, saved)| saved);
        if self.is_lost() {
            return Err(self.held.fenced());
        }
        let mut strays = Vec::new();
        let saved = if state.len() <= INLINE_BYTES {
            Saved::Here(state.to_vec())
        } else {
            if !*has_swept {
                *has_swept = true;
                // Listed before a write that is fenced, so none of them can be a later holder's.
                strays = self.list_objects().await;
            }
            Saved::Object(self.upload(before.as_ref(), state).await?)
        };
        let new = saved.clone();
        let outcome = self
            .held
            .change(move |it| it.saved = Some((position, new)))
            .await;
        match &outcome {
            Ok(()) => {
                self.discard(before).await;
                for name in strays {
                    self.discard(Some(Saved::Object(name))).await;
                }
            }
            Err(error) if error.kind() == ErrorKind::Fenced && self.is_unused(&saved).await => {
                self.discard(Some(saved)).await;
            }
            Err(_) => {}
        }
        outcome
    }

    /// The role's objects, as far as they can be found. A holder that died while saving leaves one.
    async fn list_objects(&self) -> Vec<String> {
        let (prefix, mut names) = (format!("{}.", self.held.key), Vec::new());
        let list = async {
            let mut objects = self.objects().await.ok()?.list().await.ok()?;
            while let Some(object) = objects.next().await {
                names.extend(Some(object.ok()?.name).filter(|name| name.starts_with(&prefix)));
            }
            Some(())
        };
        let _ = tokio::time::timeout(FIRST_WAIT, list).await;
        names
    }

    /// A write that was reported as fenced may have been stored first, and its object taken over.
    async fn is_unused(&self, saved: &Saved) -> bool {
        let Saved::Object(name) = saved else {
            return false;
        };
        let entry = self.held.bucket.get(&self.held.key).await;
        match entry.and_then(|it| it.as_ref().map(Record::decode).transpose()) {
            Ok(Some(Record {
                saved: Some((_, Saved::Object(used))),
                ..
            })) => used != *name,
            read => read.is_ok(),
        }
    }

    /// Two names take turns, so that the stored checkpoint is never written over.
    async fn upload(&self, before: Option<&Saved>, state: &[u8]) -> Result<String, Error> {
        let mut name = format!("{}.a", self.prefix);
        if matches!(before, Some(Saved::Object(used)) if *used == name) {
            name = format!("{}.b", self.prefix);
        }
        let objects = self.objects().await?;
        let write = || async { Ok(objects.put(name.as_str(), &mut &*state).await?) };
        patiently(format!("the state {name}"), write).await?;
        Ok(name)
    }

    /// If this fails, the object only takes room.
    async fn discard(&self, saved: Option<Saved>) {
        if let Some(Saved::Object(name)) = saved
            && let Ok(objects) = self.objects().await
        {
            let _ = tokio::time::timeout(FIRST_WAIT, objects.delete(name)).await;
        }
    }

    pub(super) async fn erase(self) -> Result<(), Error> {
        self.renewal.abort();
        let before = self.saved().await.map(|(_, saved)| saved);
        self.held.bucket.remove(&self.held.key).await?;
        self.discard(before).await;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}
