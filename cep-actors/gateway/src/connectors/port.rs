//! One connector's dealings with the hub: events, its position and its health.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::backoff::Backoff;
use super::mapping::Reading;
use crate::error::say;
use crate::{Batch, Hub};

/// The first byte of a saved position, before its JSON.
const POSITION_VERSION: u8 = 1;
/// A run that lasts this long was a success, so the waits begin anew.
const STEADY: Duration = Duration::from_secs(10);
/// Whoever can reach a port must not be able to flood the log.
const WARN_EVERY: Duration = Duration::from_secs(1);

pub trait Connector: Send + 'static {
    /// Works until something fails. It is then called again, after a wait.
    fn run(&mut self, port: &Port) -> impl Future<Output = io::Result<()>> + Send;

    /// Hears why `run` has failed.
    fn failed(&mut self, _why: &str) {}
}

#[derive(Clone)]
pub struct Port {
    pub hub: Hub,
    pub name: Arc<str>,
    warned: Arc<Mutex<Option<Instant>>>,
}

impl Port {
    pub fn new(hub: Hub, name: &str) -> Self {
        Self {
            hub,
            name: name.into(),
            warned: Arc::default(),
        }
    }

    /// Keeps `connector` running until the gateway stops.
    pub async fn supervise(self, mut connector: impl Connector) {
        let again_and_again = async {
            let mut backoff = Backoff::default();
            loop {
                let started = Instant::now();
                if let Err(error) = connector.run(&self).await {
                    self.down(&error.to_string());
                    connector.failed(&error.to_string());
                }
                if started.elapsed() > STEADY {
                    backoff = Backoff::default();
                }
                tokio::time::sleep(backoff.next_wait()).await;
            }
        };
        tokio::select! {
            biased;
            () = self.hub.stopping() => {}
            () = again_and_again => {}
        }
    }

    pub fn up(&self) {
        self.hub.set_health(&self.name, Ok(()));
    }

    pub fn down(&self, reason: &str) {
        self.count("failures", 1);
        self.hub.set_health(&self.name, Err(reason.into()));
    }

    pub fn count(&self, what: &'static str, count: u64) {
        self.hub.count(&self.name, what, count);
    }

    pub fn note(&self, message: &str) {
        say("note", format_args!("{}: {message}", self.name));
    }

    /// Counts every warning, and logs those that do not follow another closely.
    pub fn warn(&self, message: &str) {
        self.count("warnings", 1);
        if let Ok(mut warned) = self.warned.lock()
            && warned.is_none_or(|at| at.elapsed() >= WARN_EVERY)
        {
            *warned = Some(Instant::now());
            self.hub.warn(format_args!("{}: {message}", self.name));
        }
    }

    /// The position that was last stored.
    pub async fn position<T: DeserializeOwned>(&self) -> io::Result<Option<T>> {
        let saved = self
            .hub
            .cursor(&self.name)
            .await
            .map_err(io::Error::other)?;
        match saved.as_deref() {
            None => Ok(None),
            Some([POSITION_VERSION, json @ ..]) => Ok(Some(serde_json::from_slice(json)?)),
            Some(_) => Err(io::Error::other(
                "another version of cedro saved its position",
            )),
        }
    }

    /// Returns once the events are durable.
    pub async fn store(&self, readings: Vec<Reading>) -> io::Result<()> {
        if !readings.is_empty() {
            let stored = self.hub.submit(self.batch(readings)).await;
            stored.map_err(io::Error::other)?;
        }
        Ok(())
    }

    /// Stores the events and the position after them: both or neither.
    pub async fn store_at(
        &self,
        readings: Vec<Reading>,
        position: &impl Serialize,
    ) -> io::Result<()> {
        self.submit_at(self.batch(readings), position).await
    }

    pub async fn submit_at(&self, mut batch: Batch, position: &impl Serialize) -> io::Result<()> {
        let mut saved = vec![POSITION_VERSION];
        serde_json::to_writer(&mut saved, position)?;
        batch.set_cursor(saved);
        self.hub.submit(batch).await.map_err(io::Error::other)?;
        Ok(())
    }

    fn batch(&self, readings: Vec<Reading>) -> Batch {
        let as_it_is = Arc::default();
        let [timed, untimed] = [false, true].map(|ignore_time| {
            Arc::new(crate::Reading {
                type_field: Some("type".into()),
                time_field: Some("time".into()),
                ignore_time,
                ..Default::default()
            })
        });
        let mut batch = Batch::new(&self.name);
        for reading in readings {
            match reading {
                Reading::Event(text) => batch.push_json(text, &as_it_is),
                Reading::Mapped(fields) => {
                    let how = if fields.contains_key("time") {
                        &timed
                    } else {
                        &untimed
                    };
                    batch.push_json(Value::Object(fields).to_string(), how);
                }
                Reading::Unreadable(text, why) => batch.reject(text.as_bytes(), &why),
            }
        }
        batch
    }
}
