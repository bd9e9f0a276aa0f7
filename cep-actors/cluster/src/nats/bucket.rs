//! A bucket of the key-value store. It is read from its leader, since a replica may be behind.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::response::Response;
use bytes::Bytes;
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use super::Connection;
use super::connection::check_name;
use super::retry::{Fault, patiently};
use super::stream::present;
use crate::Error;

/// A key's present value.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key.
    pub key: String,
    /// The value.
    pub value: Bytes,
    /// It rises with each change.
    pub revision: u64,
    /// When the server stored it, in microseconds since 1970.
    pub time: i64,
}

/// A handle to a bucket.
#[derive(Clone)]
pub struct Bucket {
    store: Arc<kv::Store>,
    pub(super) connection: Connection,
}

/// The client's own type for a stream's information leaves out the server's time.
#[derive(Deserialize)]
struct Survey {
    ts: String,
    state: Subjects,
}

#[derive(Deserialize)]
struct Subjects {
    #[serde(default)]
    subjects: BTreeMap<String, u64>,
}

#[doc(hidden)]
impl Connection {
    /// Finds or creates the bucket `CLUSTER_name`.
    pub async fn bucket(&self, name: &str, bytes: u64) -> Result<Bucket, Error> {
        let bucket = format!("{}_{name}", self.cluster());
        let config = kv::Config {
            bucket: bucket.clone(),
            max_bytes: bytes as i64,
            num_replicas: self.replicas,
            ..kv::Config::default()
        };
        let open = || async {
            Ok(match self.look_up(&format!("KV_{bucket}")).await? {
                Some(_) => self.context.get_key_value(&bucket).await?,
                None => self.context.create_key_value(config.clone()).await?,
            })
        };
        let store = patiently(format!("the bucket {bucket}"), open).await?;
        Ok(Bucket {
            store: Arc::new(store),
            connection: self.clone(),
        })
    }
}

impl Bucket {
    fn place(&self, key: &str) -> Result<String, Error> {
        check_name(key)?;
        Ok(format!("{key} in the bucket {}", self.store.name))
    }

    fn subject(&self, key: &str) -> String {
        format!("{}{key}", self.store.prefix)
    }

    /// The key's revision, and its entry unless another program has marked it as deleted.
    async fn read(&self, key: &str) -> Result<(u64, Option<Entry>), Fault> {
        let subject = self.subject(key);
        let Some(item) = present(
            self.store
                .stream
                .get_last_raw_message_by_subject(&subject)
                .await,
        )?
        else {
            return Ok((0, None));
        };
        let is_deleted = item.header("KV-Operation").is_some_and(|it| it != "PUT");
        let entry = Entry {
            key: key.into(),
            value: item.payload,
            revision: item.sequence,
            time: item.time,
        };
        Ok((item.sequence, Some(entry).filter(|_| !is_deleted)))
    }

    /// The key's entry.
    pub async fn get(&self, key: &str) -> Result<Option<Entry>, Error> {
        Ok(patiently(self.place(key)?, || self.read(key)).await?.1)
    }

    /// Sets a key, whatever it held, and gives its revision.
    pub async fn put(&self, key: &str, value: Bytes) -> Result<u64, Error> {
        let put = || async { Ok(self.store.put(key, value.clone()).await?) };
        patiently(self.place(key)?, put).await
    }

    /// Sets a key that still has this revision, or none if it is zero. Gives the new revision, or
    /// `None` if another has set the key to something else.
    pub async fn update(
        &self,
        key: &str,
        value: Bytes,
        revision: u64,
    ) -> Result<Option<u64>, Error> {
        let update = || async {
            match self.store.update(key, value.clone(), revision).await {
                Ok(new) => return Ok(Some(new)),
                Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => {}
                Err(error) => return Err(error.into()),
            }
            match self.read(key).await? {
                (now, _) if now == revision => Err("another change is under way".into()),
                (mark, None) if revision == 0 => {
                    Ok(Some(self.store.update(key, value.clone(), mark).await?))
                }
                // It may be that only the answer to an earlier attempt was lost.
                (now, entry) => Ok(entry.filter(|it| it.value == value).map(|_| now)),
            }
        };
        patiently(self.place(key)?, update).await
    }

    /// Removes a key, and leaves no mark that would take room.
    pub async fn remove(&self, key: &str) -> Result<(), Error> {
        let purge = || async { Ok(self.store.stream.purge().filter(self.subject(key)).await?) };
        patiently(self.place(key)?, purge).await.map(drop)
    }

    /// All entries, in the order of their keys.
    pub async fn entries(&self) -> Result<Vec<Entry>, Error> {
        self.entries_of(&self.survey(">").await?.1).await
    }

    pub(super) async fn entries_of(&self, keys: &[String]) -> Result<Vec<Entry>, Error> {
        let entries = try_join_all(keys.iter().map(|key| self.get(key))).await?;
        Ok(entries.into_iter().flatten().collect())
    }

    /// The server's time in microseconds, and the keys that match a pattern.
    pub(super) async fn survey(&self, pattern: &str) -> Result<(i64, Vec<String>), Error> {
        let request = json!({ "subjects_filter": self.subject(pattern) });
        let ask = || async {
            let api = format!("STREAM.INFO.{}", self.store.stream_name);
            let survey: Survey = match self.connection.context.request(api, &request).await? {
                Response::Ok(survey) => survey,
                Response::Err { error } => return Err(error.into()),
            };
            let now = survey.ts.parse::<jiff::Timestamp>()?.as_microsecond();
            let subjects = survey.state.subjects.into_keys();
            let keys = subjects.filter_map(|it| Some(it.strip_prefix(&self.store.prefix)?.into()));
            Ok((now, keys.collect()))
        };
        patiently(format!("the bucket {}", self.store.name), ask).await
    }
}
