//! `cedro workflow` and `cedro stream`.

mod run;
mod stream;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cedro::Options;
use cedro_cluster::nats::Connection;
use cedro_cluster::workflow::{Peer, WorkerStatus, Workflow, remove, status};
use cedro_io::printable;

use crate::discover::aligned;
use crate::failure::{Failure, colour, print_rendered, say};
use crate::nats::{NatsArgs, block_on};
use crate::run::count;
use crate::serve::stop_signal;
pub use stream::{StreamCommand, stream};

#[derive(clap::Subcommand)]
pub enum WorkflowCommand {
    /// Run a whole workflow over event files or standard input, without NATS
    Run(Box<run::RunArgs>),
    /// Report the errors and warnings in a workflow file and its query files
    Check {
        /// The workflow file
        #[arg(value_name = "WORKFLOW.toml")]
        workflow: PathBuf,
    },
    /// Run one peer's share of a workflow on NATS, until a signal comes
    Host {
        /// The workflow file
        #[arg(value_name = "WORKFLOW.toml")]
        workflow: PathBuf,
        /// A peer of the file, or K/N for the Kth of N peers [default: host all workers]
        #[arg(long, value_name = "NAME|K/N", value_parser = peer)]
        peer: Option<Peer>,
        #[command(flatten)]
        nats: NatsArgs,
    },
    /// Show each worker's peer, its backlog and the events that it left out
    Status(NatsArgs),
    /// Delete a stopped workflow's state and streams, but not its input
    Remove(NatsArgs),
}

fn peer(text: &str) -> Result<Peer, String> {
    let Some((place, of)) = text.split_once('/') else {
        return Ok(Peer::Named(text.into()));
    };
    match (place.parse::<usize>(), of.parse()) {
        (Ok(place), Ok(of)) if (1..=of).contains(&place) => Ok(Peer::Nth {
            index: place - 1,
            of,
        }),
        _ => Err("expected a name, or K/N with K from 1 to N".into()),
    }
}

pub fn workflow(command: &WorkflowCommand) -> Result<(), Failure> {
    match command {
        WorkflowCommand::Run(args) => run::run(args),
        WorkflowCommand::Check { workflow } => {
            let workflow = load(workflow)?;
            let workers = count(workflow.workers().len() as u64, "worker");
            let streams = count(workflow.streams().len() as u64, "stream");
            Ok(writeln!(io::stdout(), "{workers}, {streams}")?)
        }
        WorkflowCommand::Host {
            workflow,
            peer,
            nats,
        } => host(workflow, peer.as_ref().unwrap_or(&Peer::All), nats),
        WorkflowCommand::Status(nats) => connected(nats, async |connection| {
            let workers = status(connection).await?;
            if workers.is_empty() {
                return Err(no_workflow(connection));
            }
            Ok(print_status(&workers)?)
        }),
        WorkflowCommand::Remove(nats) => {
            connected(nats, async |connection| Ok(remove(connection).await?))
        }
    }
}

fn load(path: &Path) -> Result<Workflow, Failure> {
    let loaded = Workflow::load(path, &Options::default());
    let workflow = loaded.map_err(|error| Failure::Rendered(error.to_string()))?;
    print_rendered(&workflow.render_warnings(colour()));
    Ok(workflow)
}

fn connected(
    nats: &NatsArgs,
    act: impl AsyncFnOnce(&Connection) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let settings = nats.settings()?;
    block_on(async { act(&Connection::open(&settings).await?).await })
}

fn no_workflow(connection: &Connection) -> Failure {
    let name = connection.cluster();
    Failure::Message(format!(
        "the cluster `{name}` has no workflow; `cedro workflow host` starts one"
    ))
}

fn host(path: &Path, peer: &Peer, nats: &NatsArgs) -> Result<(), Failure> {
    let workflow = load(path)?;
    connected(nats, async |connection| {
        let stop = stop_signal().map_err(|it| Failure::Message(format!("cannot start: {it}")))?;
        Ok(workflow.host(connection, peer, stop).await?)
    })
}

fn print_status(workers: &[WorkerStatus]) -> io::Result<()> {
    let mut rows = vec![["worker", "peer", "behind", "late", "bad"].map(String::from)];
    for worker in workers {
        let [name, peer] = [&*worker.name, worker.peer.as_deref().unwrap_or("-")]
            .map(|text| printable(text).into_owned());
        let [behind, late, bad] = [worker.behind, worker.late, worker.bad].map(|n| n.to_string());
        for loss in &worker.losses {
            say("warning", format_args!("`{name}`: {loss}"));
        }
        rows.push([name, peer, behind, late, bad]);
    }
    io::stdout().write_all(aligned(&rows).as_bytes())
}
