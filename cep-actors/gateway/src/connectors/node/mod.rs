//! Sensor nodes: their matches come in as events, and matches go out to them as commands.

mod commands;
pub mod device;
mod queries;
mod session;

use std::path::PathBuf;

use serde::Deserialize;
use tokio::sync::mpsc;

use super::Setup;
use commands::{Commands, Rule};
use queries::Queries;
use session::Session;

/// One node.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    port: String,
    baud: Option<u32>,
    queries: Option<PathBuf>,
    board: Option<String>,
    #[serde(default)]
    skip_analysis: bool,
    #[serde(default)]
    own_time: bool,
    #[serde(default)]
    send: Vec<Rule>,
}

impl Config {
    pub fn prepare(mut self, name: &str, setup: &mut Setup) -> Result<(), String> {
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
        if !self.send.is_empty() {
            let commands = Commands::new(std::mem::take(&mut self.send), sender)?;
            setup.add_outlet(&format!("{name}.send"), commands.types(), commands);
        }
        setup.add(name, Session::new(self, queries, orders, devices));
        Ok(())
    }
}
