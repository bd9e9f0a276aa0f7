//! Publishing, subscribing and advertising.
//!
//! ```text
//! Hub ─ registry ─ Edit ─ core thread: index ─ mailboxes, in the commit that holds the event
//!          └─ links: what to ask the other gateways for      └─ Subscriber
//! ```
//!
//! A filter is judged as events are accepted, from here or from a link. A pattern is a query of the
//! gateway's, whose matches go to the mailbox. Whoever changes the registry holds the turn to change
//! the queries.

mod advertise;
mod mailboxes;
mod registry;
mod subscribe;
mod subscriber;
mod wish;

use std::fmt::{self, Display};
use std::sync::Arc;

use bytes::Bytes;
use serde::Deserialize;

use crate::connectors::Name;
use crate::services::Denial;
use crate::{Batch, Config, Error, Hub, Receipt, Stopped};
pub(crate) use mailboxes::{Edit, Mailboxes};
pub(crate) use registry::{Registration, Registry};
pub use subscriber::{Notification, Subscriber};
pub(crate) use wish::{Wish, check_file};

/// `[subscriptions]`
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Of subscriptions, and again of advertisements.
    pub limit: usize,
    /// Of all the events that subscribers have yet to confirm.
    pub bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limit: 100_000,
            bytes: 256 << 20,
        }
    }
}

/// Why a subscription or an advertisement could not be made, found or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PubSubError {
    /// The name, filter or pattern is wrong.
    Invalid(String),
    /// It would change or break another query.
    Conflict(String),
    /// The gateway has as many as it may.
    Full(String),
    /// There is nothing of that name, or no longer.
    Unknown(String),
    /// The gateway is stopping. A change may or may not have been stored.
    Stopped,
}

impl Display for PubSubError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(why) | Self::Conflict(why) | Self::Full(why) | Self::Unknown(why) => {
                f.write_str(why)
            }
            Self::Stopped => Stopped.fmt(f),
        }
    }
}

impl std::error::Error for PubSubError {}

impl From<Stopped> for PubSubError {
    fn from(Stopped: Stopped) -> Self {
        Self::Stopped
    }
}

impl From<Denial> for PubSubError {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Invalid(why) => Self::Invalid(why),
            Denial::Conflict(why) | Denial::Forbidden(why) => Self::Conflict(why),
            Denial::Unknown => Self::Unknown("there is no such query".into()),
            Denial::Stopped => Self::Stopped,
        }
    }
}

impl PubSubError {
    pub(crate) fn unknown(kind: &str, name: &str) -> Self {
        Self::Unknown(format!("there is no {kind} `{name}`"))
    }
}

fn check_name(name: &str) -> Result<(), PubSubError> {
    let why = "a name is 1 to 64 letters, digits, _ and -";
    (Name::try_from(name.to_owned()).map(drop)).map_err(|_| PubSubError::Invalid(why.into()))
}

/// Tells the links of what is stored and configured. It comes before they start.
pub(crate) fn start(config: &Config, hub: &Hub) -> Result<(), Error> {
    advertise::start(config, hub)?;
    for registration in hub.shared.pubsub.subscriptions() {
        registration.begin(hub);
    }
    Ok(())
}

impl Hub {
    /// Publishes one JSON object, lines of them or an array, and returns when they are on the disk.
    /// [`Hub::submit`] gives more control.
    pub async fn publish(&self, json: impl Into<Bytes>) -> Result<Receipt, Stopped> {
        let mut batch = Batch::new("library");
        batch.push_json(json, &Arc::default());
        self.submit(batch).await
    }

    /// Makes a change in a task of its own, which finishes even if the caller has gone. Returns
    /// when every gateway within reach knows of it.
    async fn change_everywhere<T: Send + 'static, F>(
        &self,
        change: impl FnOnce(Hub) -> F,
    ) -> Result<T, PubSubError>
    where
        F: Future<Output = Result<T, PubSubError>> + Send + 'static,
    {
        let turn = self.shared.changing.clone().lock_owned().await;
        let change = change(self.clone());
        let changed = tokio::spawn(async move {
            let _turn = turn;
            change.await
        });
        let outcome = changed.await.map_err(|_| Stopped)??;
        self.links.flush().await?;
        Ok(outcome)
    }
}
