//! The TOML file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer};

use crate::connectors::{self, Named};
use crate::error::in_plain_words;
use crate::{Error, links};

/// How a gateway is set up. The manual describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The address of the HTTP API. A port alone means loopback.
    pub listen: String,
    /// The folder of the store.
    pub state: PathBuf,
    /// What requests must carry as `Authorization: Bearer`.
    pub token: Option<String>,
    /// A file that holds the token.
    pub token_file: Option<PathBuf>,
    /// Whose time the windows follow.
    pub clock: ClockKind,
    /// How long to wait for events that arrive out of order.
    #[serde(deserialize_with = "some_span")]
    pub lateness: Option<Duration>,
    /// The zone of dates that name none, of printed dates and of `hour()`.
    pub timezone: String,
    pub(crate) allow_origins: Vec<String>,
    pub(crate) limits: Limits,
    pub(crate) keep: Keep,
    pub(crate) mdns: Option<crate::announce::Config>,
    pub(crate) services: connectors::requested::Config,
    pub(crate) subscriptions: crate::pubsub::Settings,
    /// If it is set, nothing else is published here.
    pub(crate) advertise: Option<Vec<String>>,
    pub(crate) archive: crate::archive::Settings,
    pub(crate) links: links::Settings,
    pub(crate) peer: Named<links::Peer>,
    pub(crate) mqtt: Named<connectors::Mqtt>,
    pub(crate) tcp: Named<connectors::Listener>,
    pub(crate) udp: Named<connectors::Listener>,
    pub(crate) coap: Named<connectors::Coap>,
    pub(crate) follow: Named<connectors::Follow>,
    pub(crate) folder: Named<connectors::Folder>,
    pub(crate) node: Named<connectors::Node>,
    pub(crate) sensor: Named<connectors::SensorSection>,
    pub(crate) sensors: Option<connectors::SensorService>,
    pub(crate) webhook: Named<connectors::Webhook>,
    pub(crate) nats: Named<connectors::Nats>,
    pub(crate) file: Named<connectors::File>,
    #[serde(skip)]
    base: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:7878".into(),
            state: "cedro-state".into(),
            token: None,
            token_file: None,
            clock: ClockKind::Wall,
            lateness: None,
            timezone: "UTC".into(),
            allow_origins: Vec::new(),
            limits: Limits::default(),
            keep: Keep::default(),
            mdns: None,
            services: Default::default(),
            subscriptions: Default::default(),
            advertise: None,
            archive: Default::default(),
            links: Default::default(),
            peer: Named::new(),
            mqtt: Named::new(),
            tcp: Named::new(),
            udp: Named::new(),
            coap: Named::new(),
            follow: Named::new(),
            folder: Named::new(),
            node: Named::new(),
            sensor: Named::new(),
            sensors: None,
            webhook: Named::new(),
            nats: Named::new(),
            file: Named::new(),
            base: PathBuf::new(),
        }
    }
}

impl Config {
    /// Reads a TOML file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let name = path.display();
        let bytes = std::fs::read(path)
            .map_err(|error| Error::new(format_args!("{name}: cannot be read: {error}")))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        Self::parse(&cedro_io::decode_text(&bytes), folder)
            .map_err(|error| Error::new(format_args!("{name}: {error}")))
    }

    /// Reads the text of a TOML file, whose paths are relative to `folder`.
    pub fn parse(text: &str, folder: impl AsRef<Path>) -> Result<Self, Error> {
        // The parser's own rendering quotes the line, which may hold a password.
        let mut config: Self = toml::from_str(text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = before.filter(|&byte| byte == b'\n').count() + 1;
            Error::new(format_args!(
                "line {line}: {}",
                in_plain_words(error.message())
            ))
        })?;
        config.base = folder.as_ref().into();
        config.state = config.resolve(&config.state);
        config.token_file = config.token_file.as_ref().map(|path| config.resolve(path));
        Ok(config)
    }

    /// Links to the gateway that listens at `address`, as `--peer` does.
    pub fn add_peer(&mut self, address: &str) {
        self.links.peers.push(links::Peer::at(address, false));
    }

    /// Links to the gateway that listens at `address` as its child, as `--parent` does.
    pub fn add_parent(&mut self, address: &str) {
        self.links.peers.push(links::Peer::at(address, true));
    }

    pub(crate) fn read_token(&self) -> Result<Option<String>, Error> {
        let token = match &self.token_file {
            Some(path) => Some(std::fs::read_to_string(path).map_err(|error| {
                Error::new(format_args!("{}: cannot be read: {error}", path.display()))
            })?),
            None => self.token.clone(),
        };
        Ok(token.map(|token| token.trim().to_owned()))
    }

    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.base.join(path)
    }
}

/// Whose time the windows follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ClockKind {
    /// The machine's.
    Wall,
    /// That of the newest event.
    Events,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// How far ahead of the wall clock a stamp may be.
    pub ahead: Span,
    pub body_bytes: usize,
    pub connections: u16,
    pub requests_per_second: u32,
    /// For the head of a request, for its body, and for room in the queue.
    pub timeout: Span,
    pub waiting_bytes: usize,
    pub rows: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            ahead: Span(Duration::from_secs(60)),
            body_bytes: 16 << 20,
            connections: 512,
            requests_per_second: 50_000,
            timeout: Span(Duration::from_secs(30)),
            waiting_bytes: 256 << 20,
            rows: 4_000_000,
        }
    }
}

/// How many of each thing the store keeps.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Keep {
    pub matches: u64,
    /// Matches that an outlet has yet to deliver.
    pub owed: u64,
    pub late: u64,
    pub idempotency_keys: u64,
}

impl Default for Keep {
    fn default() -> Self {
        Self {
            matches: 1_000_000,
            owed: 10_000_000,
            late: 10_000,
            idempotency_keys: 100_000,
        }
    }
}

/// A duration, written as in a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected =
            |_| serde::de::Error::custom(r#"expected a duration in quotes, such as "5 s""#);
        let span = parse_span(&String::deserialize(deserializer).map_err(expected)?);
        span.map(Self).map_err(serde::de::Error::custom)
    }
}

fn some_span<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    Span::deserialize(deserializer).map(|span| Some(span.0))
}

/// Reads a duration as a query writes it, or `0`.
pub fn parse_span(text: &str) -> Result<Duration, String> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    cedro::parse_duration(text).map(|span| Duration::from_micros(span.as_micros()))
}

/// Reads a zone's name, an offset, or `local`.
pub fn parse_time_zone(text: &str) -> Result<TimeZone, String> {
    let zone = match text.to_ascii_lowercase().as_str() {
        "local" => TimeZone::try_system(),
        "utc" | "z" => Ok(TimeZone::UTC),
        _ => DateTimeParser::new().parse_time_zone(text),
    };
    zone.map_err(|_| "no such zone is known here; expected one like Europe/Oslo or +01:00".into())
}
