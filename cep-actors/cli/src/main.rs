//! The `cedro` command.

mod analyze;
mod calibrate;
mod check;
mod demo;
mod discover;
mod explain;
mod failure;
mod nats;
mod node;
mod pool;
mod pubsub;
mod query_file;
mod run;
mod send;
mod serve;
mod tail;
mod test;
mod timeline;
mod why;
mod witness;
mod workflow;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use failure::Failure;

/// Finds patterns in streams of events.
#[derive(Parser)]
#[command(name = "cedro", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run queries over event files or standard input, and print the matches
    Run(Box<run::RunArgs>),
    /// Show the events behind a match, and what ended the attempts that gave none
    Why(Box<why::WhyArgs>),
    /// Report the errors and warnings in query files
    Check(check::CheckArgs),
    /// Run scenario files: events at times, and the matches expected of them
    Test(test::TestArgs),
    /// Show the objects that queries compile to, as text or SVG
    Explain(explain::ExplainArgs),
    /// Show whether queries, or a task set, meet their deadlines and fit a board
    Analyze(Box<analyze::AnalyzeArgs>),
    /// Measure what operations cost on an emulated board, and write a board file
    Calibrate(calibrate::CalibrateArgs),
    /// Run queries as a server, with state that survives a crash
    Serve(Box<serve::ServeArgs>),
    #[command(flatten)]
    PubSub(pubsub::PubSubCommand),
    /// Send event files or standard input to a cluster on NATS
    Send(Box<send::SendArgs>),
    /// Print the matches of a pool of workers on NATS
    Tail(tail::TailArgs),
    /// Join a pool of workers that share the queries' keys, on NATS JetStream
    Worker(Box<pool::WorkerArgs>),
    /// Look at a pool of workers, or reset it
    #[command(subcommand)]
    Cluster(pool::ClusterCommand),
    /// Run the gateway with a home alarm and a simulated house, to try the console
    Demo(demo::DemoArgs),
    /// List the gateways and sensors that are announced on the local network
    Discover(discover::DiscoverArgs),
    /// Run a workflow of query files, in one process or over peers on NATS
    #[command(subcommand)]
    Workflow(workflow::WorkflowCommand),
    /// List a workflow's streams on NATS, follow one, or print its latest elements
    #[command(subcommand)]
    Stream(workflow::StreamCommand),
    /// Make, flash and talk to firmware for a microcontroller
    #[command(subcommand)]
    Node(node::NodeCommand),
    /// Print a script that completes this command's arguments in a shell
    Completions {
        /// The shell that will load the script
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(&args),
        Command::Why(args) => why::why(&args),
        Command::Check(args) => check::check(&args),
        Command::Test(args) => test::test(&args),
        Command::Explain(args) => explain::explain(args),
        Command::Analyze(args) => analyze::analyze(&args),
        Command::Calibrate(args) => calibrate::calibrate(&args),
        Command::Serve(args) => serve::serve(*args),
        Command::PubSub(command) => pubsub::run(command),
        Command::Send(args) => send::send(*args),
        Command::Tail(args) => tail::tail(&args),
        Command::Worker(args) => pool::worker(&args),
        Command::Cluster(command) => pool::cluster(&command),
        Command::Demo(args) => demo::demo(args),
        Command::Discover(args) => discover::discover(&args),
        Command::Workflow(command) => workflow::workflow(&command),
        Command::Stream(command) => workflow::stream(&command),
        Command::Node(command) => node::node(&command),
        Command::Completions { shell } => completions(shell),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cedro", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
