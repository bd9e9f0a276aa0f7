//! Reaching the servers, and the names of one cluster on them.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr, jetstream};
use percent_encoding::percent_decode_str;
use tokio::time::{Instant, sleep};

use super::retry::PAUSE;
use crate::{Error, ErrorKind};

/// Servers that are started together with their clients get this long.
const START_PATIENCE: Duration = Duration::from_secs(3);
const MAX_NAME: usize = 32;

/// Where the NATS servers are, and how to be let in.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The servers, with commas between them. No other is contacted. `nats://USER:PASSWORD@HOST`
    /// and `nats://TOKEN@HOST` log in.
    pub urls: String,
    /// The prefix of all subjects, streams and buckets: letters, digits and `-`. At first `cedro`.
    pub cluster: String,
    /// Of the streams that it creates. Unless given, 3 on clustered servers and otherwise 1.
    pub replicas: Option<usize>,
    /// A NATS credentials file.
    pub credentials: Option<PathBuf>,
    /// The authority that the servers' certificates must come from. It makes TLS required.
    pub tls_ca: Option<PathBuf>,
    /// The client's own certificate and its key. They make TLS required.
    pub tls_identity: Option<(PathBuf, PathBuf)>,
    /// Gets each warning. At first it prints them on standard error.
    pub warn: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Settings {
    /// The defaults, for these servers.
    pub fn new(urls: &str) -> Self {
        Self {
            urls: urls.into(),
            cluster: "cedro".into(),
            replicas: None,
            credentials: None,
            tls_ca: None,
            tls_identity: None,
            warn: Arc::new(|text| eprintln!("warning: {}", cedro_io::printable(text))),
        }
    }

    fn check(&self) -> Result<(), Error> {
        let name = &self.cluster;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_plain || !(1..=MAX_NAME).contains(&name.len()) {
            return Err(Error::invalid(format!(
                "a cluster's name is 1 to {MAX_NAME} letters, digits and `-`, and `{name}` is not"
            )));
        }
        match self.replicas {
            None | Some(1..=5) => Ok(()),
            Some(count) => Err(Error::invalid(format!(
                "a stream has 1 to 5 replicas, not {count}"
            ))),
        }
    }

    /// An error gives an address by its number, since it may hold a password.
    fn servers(&self) -> Result<Vec<ServerAddr>, Error> {
        let parse = |(index, url): (usize, &str)| {
            url.trim().parse().map_err(|_| {
                let number = index + 1;
                Error::invalid(format!(
                    "NATS address {number} is not like nats://HOST:PORT"
                ))
            })
        };
        self.urls.split(',').enumerate().map(parse).collect()
    }

    async fn options(&self, servers: &[ServerAddr]) -> Result<ConnectOptions, Error> {
        let warn = self.warn.clone();
        let mut options = ConnectOptions::new()
            .event_callback(move |event| {
                if event == Event::Disconnected {
                    warn("the connection to NATS is lost; trying again");
                }
                std::future::ready(())
            })
            .name("cedro")
            .ignore_discovered_servers()
            .ping_interval(Duration::from_secs(2))
            .reconnect_delay_callback(|attempts| PAUSE * attempts.saturating_sub(1).min(10) as u32);
        let login = servers
            .iter()
            .find_map(|it| Some((it.username()?, it.password())));
        let plain = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        options = match login {
            Some((user, Some(password))) => options.user_and_password(plain(user), plain(password)),
            Some((token, None)) => options.token(plain(token)),
            None => options,
        };
        if let Some(path) = &self.credentials {
            let unreadable = |error| Error::invalid(format!("{}: {error}", path.display()));
            options = options.credentials_file(path).await.map_err(unreadable)?;
        }
        if let Some(path) = &self.tls_ca {
            options = options
                .add_root_certificates(path.clone())
                .require_tls(true);
        }
        if let Some((certificate, key)) = self.tls_identity.clone() {
            options = options
                .add_client_certificate(certificate, key)
                .require_tls(true);
        }
        Ok(options)
    }
}

/// A connection to one cluster. It reconnects by itself, and its clones share it.
#[derive(Clone)]
pub struct Connection {
    client: Client,
    pub(super) context: jetstream::Context,
    pub(super) replicas: usize,
    settings: Arc<Settings>,
}

impl Connection {
    /// Connects to one of the servers. It needs a tokio runtime.
    pub async fn open(settings: &Settings) -> Result<Self, Error> {
        settings.check()?;
        let (servers, began) = (settings.servers()?, Instant::now());
        let names = servers
            .iter()
            .map(|it| format!("{}:{}", it.host(), it.port()));
        let names = Vec::from_iter(names).join(", ");
        let client = loop {
            let error = match settings
                .options(&servers)
                .await?
                .connect(&servers[..])
                .await
            {
                Ok(client) => break client,
                Err(error) => error,
            };
            let kind = match error.kind() {
                ConnectErrorKind::Io if began.elapsed() < START_PATIENCE => None,
                ConnectErrorKind::Io | ConnectErrorKind::Dns | ConnectErrorKind::TimedOut => {
                    Some(ErrorKind::Unavailable)
                }
                _ => Some(ErrorKind::Invalid),
            };
            if let Some(kind) = kind {
                return Err(Error::of(
                    kind,
                    format!("cannot reach NATS at {names}: {error}"),
                ));
            }
            sleep(PAUSE).await;
        };
        let server = client.server_info();
        if !client.is_server_compatible(2, 10, 0) {
            let version = server.version;
            return Err(Error::invalid(format!(
                "NATS at {names} is version {version}, and 2.10 or later is needed"
            )));
        }
        if !server.jetstream && server.cluster.is_none() {
            return Err(Error::invalid(format!(
                "NATS at {names} has no JetStream; start it with --jetstream"
            )));
        }
        // Each request has a time-out of its own, which grows, and each writer a window of its own.
        // With a shared one, idle writers could hold all its places.
        let context = jetstream::ContextBuilder::new()
            .timeout(Duration::from_secs(60))
            .max_ack_inflight(usize::MAX >> 4)
            .build(client.clone());
        let usual = if server.cluster.is_some() { 3 } else { 1 };
        Ok(Self {
            client,
            context,
            replicas: settings.replicas.unwrap_or(usual),
            settings: Arc::new(settings.clone()),
        })
    }

    #[doc(hidden)]
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Returns once no server could be reached for two seconds.
    #[doc(hidden)]
    pub async fn away(&self) -> Error {
        let mut misses = 0;
        while misses <= 4 {
            sleep(Duration::from_millis(500)).await;
            let is_away = self.client.connection_state() != State::Connected;
            misses = if is_away { misses + 1 } else { 0 };
        }
        Error::of(ErrorKind::Unavailable, "NATS cannot be reached")
    }

    /// A word that no other call gives, in any process.
    pub(super) fn unique(&self) -> String {
        self.client.new_inbox().replace("_INBOX.", "")
    }

    /// The cluster's name.
    pub fn cluster(&self) -> &str {
        &self.settings.cluster
    }

    /// The most bytes of a message, with its headers.
    #[doc(hidden)]
    pub fn max_payload(&self) -> usize {
        self.client.server_info().max_payload
    }

    #[doc(hidden)]
    pub fn warn(&self, text: impl Display) {
        (self.settings.warn)(&text.to_string());
    }
}

/// Refuses a name that could mean something else within a subject.
pub(super) fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=".contains(c);
    let is_word = |word: &str| !word.is_empty() && word.chars().all(is_plain);
    match name.len() <= 200 && name.split('.').all(is_word) {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "`{name}` is no name for NATS: use up to 200 letters, digits, `-` and `_`"
        ))),
    }
}
