//! Sensor nodes: their matches come in as events, and matches go out to them as commands.

mod commands;
pub mod device;
mod placed;
mod queries;
mod session;

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::mpsc;

use super::Setup;
use crate::clock::span;
use crate::config::Span;
use commands::{Commands, Rule};
use placed::Placed;
use queries::Queries;
use session::Session;

/// How often a node is asked how it is, unless that is set, and the least and the most.
const POLL: [Duration; 3] = [
    Duration::from_secs(1),
    Duration::from_millis(250),
    Duration::from_secs(86_400),
];

/// One node.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    port: String,
    baud: Option<u32>,
    queries: Option<PathBuf>,
    /// The types that arise there, and nowhere but on nodes.
    #[serde(default)]
    pub(crate) inputs: Vec<String>,
    /// Those of them that are always passed on.
    #[serde(default)]
    forward: Vec<String>,
    latency: Option<Span>,
    poll: Option<Span>,
    pub(crate) board: Option<String>,
    #[serde(default)]
    pub(crate) skip_analysis: bool,
    #[serde(default)]
    own_time: bool,
    #[serde(default)]
    send: Vec<Rule>,
}

impl Config {
    /// Whether its events count at the node's times, and not on arrival.
    fn has_own_time(&self) -> bool {
        self.own_time || !self.inputs.is_empty()
    }

    /// How long after its time an event may arrive.
    pub(crate) fn latency(&self) -> cedro::Duration {
        let usual = (!self.inputs.is_empty()).then_some(crate::placement::NODE_LATENCY);
        let set = self.latency.filter(|_| self.has_own_time());
        set.map(|it| span(it.0)).or(usual).unwrap_or_default()
    }

    fn poll(&self) -> Duration {
        self.poll.map_or(POLL[0], |it| it.0)
    }

    pub fn prepare(mut self, name: &str, setup: &mut Setup) -> Result<(), String> {
        if !(POLL[1]..=POLL[2]).contains(&self.poll()) {
            return Err("poll: it must be from 250 ms to a day".into());
        }
        let load = |path| Queries::load(path, &self, setup);
        let queries = self.queries.as_deref().map(load).transpose()?;
        let program = queries.as_ref().map(|queries| queries.program.clone());
        let board = queries.as_ref().and_then(|queries| queries.board.clone());
        (setup.hub).list_node(name, program, board, !self.skip_analysis);
        if let Some(path) = self.port.strip_prefix("unix:") {
            self.port = format!("unix:{}", setup.base.join(path).display());
        } else if self.port.contains('/') {
            self.port = setup.base.join(&self.port).display().to_string();
        }
        let (sender, orders) = mpsc::channel(1);
        let devices = setup.node_devices.remove(name).unwrap_or_default();
        devices.connect(&sender);
        let is_placed = !self.inputs.is_empty() || !self.forward.is_empty();
        let placed = is_placed.then(|| Placed::new(&self, name, devices.types(), setup));
        let placed = placed.transpose()?;
        if !is_placed {
            let made = queries.as_ref().map(|it| it.program.queries().iter());
            let made = made.map(|each| each.map(|query| query.event_type().into()).collect());
            setup.hub.set_source(name, made, self.latency());
        }
        if !self.send.is_empty() {
            let commands = Commands::new(std::mem::take(&mut self.send), sender)?;
            setup.add_outlet(&format!("{name}.send"), commands.types(), commands);
        }
        setup.add(name, Session::new(self, (queries, placed), orders, devices));
        Ok(())
    }
}
