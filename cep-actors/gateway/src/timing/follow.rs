//! Tells the core thread of its sources, and runs the flushes that it asks for.

use cedro::Duration;
use cedro_lang::fold;
use tokio::sync::Notify;

use super::{Presence, Types};
use crate::core::Command;
use crate::{Hub, Stopped};

pub(crate) enum Report {
    /// Every node has been reported.
    Started,
    Node(String, Types, Duration),
    NodeIs(String, Presence),
    Flushed,
}

/// From the core thread to the task.
#[derive(Default)]
pub(crate) struct Wires {
    pub flush: Notify,
}

impl Hub {
    fn report(&self, report: Report) {
        // A core that has stopped needs no news.
        let _ = self.commands.send(Command::Sources(report));
    }

    /// Says which types a node may send, if that is known, and how long after their times.
    pub(crate) fn set_source(&self, name: &str, types: Option<Vec<String>>, latency: Duration) {
        let folded = |names: Vec<String>| Types::Only(names.iter().map(|it| fold(it)).collect());
        let types = types.map_or(Types::Any, folded);
        self.report(Report::Node(name.into(), types, latency));
    }

    /// Says whether a node's silence means that nothing has happened there.
    pub(crate) fn source_is_up(&self, name: &str, is_up: bool) {
        let presence = match is_up {
            true => Presence::Present,
            false => Presence::Away,
        };
        self.report(Report::NodeIs(name.into(), presence));
    }
}

/// Call it once the nodes have been set up, and before any link can deliver.
pub(crate) fn start(hub: &Hub) {
    hub.report(Report::Started);
    let hub = hub.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = hub.stopping() => {}
            _ = run_flushes(&hub) => {}
            _ = wake_on_changes(&hub) => {}
        }
    });
}

async fn run_flushes(hub: &Hub) -> Result<(), Stopped> {
    loop {
        hub.shared.timing.flush.notified().await;
        hub.links.flush().await?;
        hub.report(Report::Flushed);
    }
}

async fn wake_on_changes(hub: &Hub) -> Result<(), Stopped> {
    let mut network = hub.links.network();
    loop {
        hub.ask(Command::Ping).await?;
        network.changed().await.map_err(|_| Stopped)?;
    }
}
