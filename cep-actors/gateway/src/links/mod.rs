//! Links to other gateways.
//!
//! ```text
//! core ─ outbox ─ store ─ driver ─ Router ─ session ─ frames ─ another gateway
//!   └────── Hub::submit ─ intake ────┘         └─ handshake ─ dial, or an HTTP upgrade
//! ```
//!
//! The router decides what goes where. This module gives it connections, a clock and a log.

mod config;
mod counts;
mod dial;
mod driver;
mod frame;
mod handle;
mod handshake;
mod intake;
mod lineage;
mod outbox;
mod queries;
mod report;
mod session;

use std::sync::Arc;
use std::time::Duration;

use crate::{Config, Error, Hub};
pub(crate) use config::{Peer, Settings};
use dial::Dialler;
pub(crate) use driver::own_events;
pub(crate) use handle::{Links, Network};
pub(crate) use handshake::{PROTOCOL, PROTOCOL_NAME};
pub(crate) use outbox::{Arrival, Outbox, as_event};
pub(crate) use session::answer;

/// How long a start waits for the gateways that it dials.
const START_PATIENCE: Duration = Duration::from_secs(2);

/// Lets links come up, and gives those that the configuration names a moment to do so. All stored
/// subscriptions must have been made.
pub(crate) async fn start(config: &Config, hub: &Hub) -> Result<(), Error> {
    let (links, base) = (&hub.links, config.resolve(""));
    let diallers = config::peers(config).map(|(name, peer)| {
        Dialler::new(name.clone(), peer.clone(), config.links.tls.as_ref(), &base)
            .map_err(|why| Error::new(format_args!("[{name}] {why}")))
    });
    let diallers = diallers.collect::<Result<Vec<_>, _>>()?;
    links.0.shared.get_or_init(|| Arc::downgrade(&hub.shared));
    links.follow_queries().await.map_err(Error::new)?;
    spawn(hub, queries::follow(hub.clone()));
    spawn(hub, driver::drive(hub.clone()));
    spawn(hub, intake::store(hub.clone()));
    links.0.is_started.send_replace(true);

    let mut tried = Vec::new();
    for dialler in diallers {
        let (first_try, outcome) = tokio::sync::oneshot::channel();
        spawn(hub, dialler.run(hub.clone(), first_try));
        tried.push(outcome);
    }
    let joined = async {
        futures_util::future::join_all(tried).await;
        links.flush().await
    };
    // What is not up by then comes up while the gateway serves.
    let _ = tokio::time::timeout(START_PATIENCE, joined).await;
    Ok(())
}

/// Runs a task until the gateway stops.
fn spawn<T>(hub: &Hub, task: impl Future<Output = T> + Send + 'static) {
    let hub = hub.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = hub.stopping() => {}
            _ = task => {}
        }
    });
}
