//! The soccer analysis as a program. It is one of its own because the workflow has a Rust worker.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant as Wall;

use cedro_cluster::workflow::Peer;
use cedro_cluster::{Connection, Settings};
use cedro_examples::soccer::{self, Match, Pace};
use cedro_examples::{Failure, exit_code};
use clap::{Args, Parser, value_parser};

/// Analyses a soccer match in the format of the DEBS 2013 Grand Challenge.
#[derive(Parser)]
enum Command {
    /// Write a simulated match to standard output
    Simulate(Game),
    /// Run the workflow in this process, and print streams as JSON Lines
    Run {
        /// The match
        file: PathBuf,
        /// A stream to print. May be repeated
        #[arg(long, value_name = "NAME", default_value = "team-game")]
        stream: Vec<String>,
    },
    /// Host a share of the workers until killed
    Peer {
        /// Which peer this is, from 1
        #[arg(value_parser = value_parser!(u16).range(1..))]
        number: u16,
        /// How many there are
        of: u16,
        #[command(flatten)]
        server: Server,
    },
    /// Send a match to the peers
    Send {
        /// The match
        file: PathBuf,
        /// In real time
        #[arg(long)]
        paced: bool,
        #[command(flatten)]
        server: Server,
    },
    /// Measure the delay from sensor to client on 1, 3, 6, 8 and 14 peers
    Delays(Game),
}

#[derive(Args)]
struct Game {
    /// The same seed gives the same match
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Players in each team
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u8).range(1..=8))]
    side: u8,
    /// How long it lasts
    #[arg(long, default_value_t = 15, value_parser = value_parser!(u32).range(1..=7200))]
    seconds: u32,
}

impl Game {
    fn script(&self) -> Match {
        Match::new(self.seed, self.side.into(), self.seconds)
    }
}

#[derive(Args)]
struct Server {
    /// The NATS servers, with commas between them
    #[arg(long, value_name = "URL")]
    nats: String,
}

impl Server {
    async fn connect(&self) -> Result<Connection, Failure> {
        Ok(Connection::open(&Settings::new(&self.nats)).await?)
    }
}

fn simulate(game: &Match) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    for (reading, velocity) in game.readings() {
        writeln!(out, "{}", soccer::debs_row(&reading, velocity))?;
    }
    Ok(out.flush()?)
}

fn run(file: &Path, printed: &[String]) -> Result<(), Failure> {
    let workflow = soccer::workflow()?;
    let known: Vec<_> = workflow.streams().collect();
    if let Some(name) = printed.iter().find(|it| !known.contains(&it.as_str())) {
        return Err(format!("no stream `{name}`; there are {}", known.join(", ")).into());
    }
    let mut out = BufWriter::new(io::stdout().lock());
    soccer::analyse(soccer::read(file)?, |stream, json| {
        if printed.iter().any(|name| name == stream) {
            out.write_all(json)?;
            out.write_all(b"\n")?;
        }
        Ok(())
    })?;
    Ok(out.flush()?)
}

async fn obey(command: Command) -> Result<(), Failure> {
    match command {
        Command::Simulate(game) => simulate(&game.script()),
        Command::Run { file, stream } => run(&file, &stream),
        Command::Peer { number, of, server } => {
            let (index, of) = (usize::from(number) - 1, of.into());
            let (workflow, connection) = (soccer::workflow()?, server.connect().await?);
            let (peer, never) = (Peer::Nth { index, of }, std::future::pending());
            Ok(workflow.host(&connection, &peer, never).await?)
        }
        Command::Send {
            file,
            paced,
            server,
        } => {
            let mut readings = soccer::read(&file)?.peekable();
            let connection = server.connect().await?;
            let pace = match readings.peek() {
                Some(Ok(first)) if paced => Some(Pace {
                    start: first.time,
                    wall: Wall::now(),
                }),
                _ => None,
            };
            soccer::send(&connection, readings, pace).await
        }
        Command::Delays(game) => {
            soccer::print_delays(&std::env::current_exe()?, &game.script()).await
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(obey(Command::parse()).await)
}
