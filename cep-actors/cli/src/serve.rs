//! `cedro serve`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use cedro_gateway::{ClockKind, Config, Gateway, parse_span};

use crate::failure::Failure;
use crate::query_file;
use crate::run::one_of;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The query file
    queries: PathBuf,
    /// The address of the HTTP API, or a port on loopback [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The folder that keeps windows, matches and changed queries [default: cedro-state]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// A TOML file with connectors, limits and these settings; the flags win
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The token that requests must carry. Other users can see it here, but not in CEDRO_TOKEN
    #[arg(long, conflicts_with = "token_file")]
    token: Option<String>,
    /// A file that holds the token
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// How long to wait for events that arrive out of order, such as 5s [default: no wait]
    #[arg(long, value_name = "DURATION", value_parser = parse_span)]
    lateness: Option<Duration>,
    /// Whose time the windows follow; `events` is for recorded events [default: wall]
    #[arg(long, value_parser = one_of(&[("wall", ClockKind::Wall), ("events", ClockKind::Events)]))]
    clock: Option<ClockKind>,
    /// The zone of dates that name none, of printed dates and of hour(), such as Europe/Oslo [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// Links to the gateway that listens there; may be given several times
    #[arg(long, value_name = "ADDR")]
    peer: Vec<String>,
    /// Links to the gateway that listens there, as its child in a hierarchy
    #[arg(long, value_name = "ADDR")]
    parent: Option<String>,
}

impl From<cedro_gateway::Error> for Failure {
    fn from(error: cedro_gateway::Error) -> Self {
        match error.is_rendered() {
            true => Self::Rendered(error.to_string()),
            false => Self::Message(error.to_string()),
        }
    }
}

impl ServeArgs {
    fn config(self) -> Result<Config, Failure> {
        let config = self.config.as_deref().map(Config::load);
        let mut config = config.transpose()?.unwrap_or_default();
        config.listen = self.listen.unwrap_or(config.listen);
        config.state = self.state.unwrap_or(config.state);
        config.lateness = self.lateness.or(config.lateness);
        config.clock = self.clock.unwrap_or(config.clock);
        config.timezone = self.timezone.unwrap_or(config.timezone);
        // For its warning. The gateway reports an error itself.
        drop(crate::run::time_zone(&config.timezone));
        self.peer.iter().for_each(|it| config.add_peer(it));
        self.parent.iter().for_each(|it| config.add_parent(it));
        let token = self.token.or_else(inherited_token);
        if token.is_some() || self.token_file.is_some() {
            (config.token, config.token_file) = (token, self.token_file);
        }
        Ok(config)
    }
}

pub fn inherited_token() -> Option<String> {
    (std::env::var("CEDRO_TOKEN").ok()).filter(|token| !token.is_empty())
}

pub fn serve(args: ServeArgs) -> Result<(), Failure> {
    let name = args.queries.display().to_string();
    let queries = query_file::read(&args.queries)?;
    let config = args.config()?;
    host(Gateway::start(config, &name, &queries))
}

/// Starts a gateway, and runs it until a signal comes or its store fails.
pub fn host(
    start: impl Future<Output = Result<Gateway, cedro_gateway::Error>>,
) -> Result<(), Failure> {
    let cannot_start = |error| Failure::Message(format!("cannot start: {error}"));
    let runtime = tokio::runtime::Runtime::new().map_err(cannot_start)?;
    let outcome = runtime.block_on(async {
        let asked_to_stop = stop_signal().map_err(cannot_start)?;
        let gateway = start.await?;
        // A server goes on although nobody reads its output.
        let _ = writeln!(io::stdout(), "listening on http://{}", gateway.address());
        tokio::select! {
            () = asked_to_stop => {}
            () = gateway.hub().stopping() => {}
        }
        Ok(gateway.stop().await?)
    });
    // A connector may be blocked in a read that nothing ends.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}

#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    // With SIGXFSZ caught, a write beyond `ulimit -f` fails with an error that can be reported.
    drop(signal(SignalKind::from_raw(25))?);
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
