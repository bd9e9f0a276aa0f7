//! `cedro demo`: the gateway with the home alarm, and a simulated house that sends it events.

mod actions;
mod clock;
mod house;
mod panel;
mod sensors;
mod simulation;

use std::sync::Arc;

use cedro_gateway::{Config, Gateway};
use cedro_lang::{StatementKind, statements};

use crate::failure::Failure;
use crate::serve::{host, inherited_token};
use clock::Clock;
use simulation::Simulation;

/// The alarm's constants that the demo shortens, in seconds.
const DELAYS: [(&str, u32); 5] = [
    ("exit_delay", 8),
    ("entry_delay", 10),
    ("abort_window", 10),
    ("siren_time", 45),
    ("lock_time", 20),
];

#[derive(clap::Args)]
pub struct DemoArgs {
    /// The address of the console, or a port on loopback. Any but loopback needs CEDRO_TOKEN or --token-file
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: String,
    /// A file that holds the token
    #[arg(long, value_name = "FILE")]
    token_file: Option<std::path::PathBuf>,
}

fn queries() -> String {
    let mut text = include_str!("home-alarm.cedr").to_owned();
    let mut constants = statements(&text);
    constants.retain(|statement| statement.kind == StatementKind::Constant);
    for constant in constants {
        if let Some((name, seconds)) = DELAYS.iter().find(|(name, _)| *name == constant.name) {
            text = text.replacen(&constant.text, &format!("CONST {name} = {seconds} s"), 1);
        }
    }
    text + include_str!("comfort.cedr")
}

fn note() -> String {
    let delays = DELAYS.map(|(name, seconds)| format!("{name} {seconds} s"));
    let delays = delays.join(", ");
    format!("The house is simulated, and the alarm's delays are shortened: {delays}.")
}

pub fn demo(args: DemoArgs) -> Result<(), Failure> {
    let folder = tempfile::Builder::new().prefix("cedro-demo-").tempdir();
    let cannot = |error| Failure::Message(format!("cannot make a temporary folder: {error}"));
    let folder = folder.map_err(cannot)?;
    let mut config = Config::default();
    (config.listen, config.state) = (args.listen, folder.path().into());
    (config.token, config.token_file) = (inherited_token(), args.token_file);
    host(async {
        let clock = Arc::new(Clock::behind(simulation::HISTORY));
        let queries = queries();
        let start = Gateway::start_with_time(config, "home-alarm.cedr", &queries, clock.clone());
        let gateway = start.await?;
        let mut simulation = Simulation::new(gateway.hub(), clock)?;
        // If the gateway stops meanwhile, stopping it tells why.
        if simulation.make_history().await.is_ok() {
            tokio::spawn(simulation.run());
        }
        eprintln!("{} Nothing is kept after Ctrl-C.", note());
        Ok(gateway)
    })
}
