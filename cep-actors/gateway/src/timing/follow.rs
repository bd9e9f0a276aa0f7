//! Tells the core thread of its sources, and runs the flushes that it asks for.

use std::collections::BTreeMap;

use cedro::Duration;
use cedro_lang::fold;
use tokio::sync::Notify;

use super::{Presence, Source, Types};
use crate::Hub;
use crate::core::Command;

pub(crate) enum Report {
    /// All that are known.
    Gateways(BTreeMap<String, Source>),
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

/// Call it once the nodes and links have been set up.
pub(crate) fn start(hub: &Hub) {
    hub.report(Report::Gateways(BTreeMap::new()));
}
