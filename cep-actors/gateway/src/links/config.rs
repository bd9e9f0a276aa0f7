//! `[links]` and `[peer.NAME]`.

use std::time::Duration;

use cedro_routing::GatewayId;
use serde::Deserialize;

use crate::Config;
use crate::config::Span;
use crate::connectors::{Name, Secret, Tls};

/// Of a link for which neither side sets one.
pub(super) const USUAL_LATENCY: Duration = Duration::from_millis(250);
pub(super) const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);
pub(super) const LONGEST_SPAN: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub name: Option<Name>,
    pub secret: Option<Secret>,
    pub forwarding: Forwarding,
    pub upward: Upward,
    pub latency: Option<Span>,
    /// A link that is silent for this long is dead.
    pub timeout: Span,
    /// How long decisions wait for a source that is missing.
    pub wait: Option<Span>,
    pub buffer_bytes: u64,
    pub buffer_age: Span,
    pub tls: Option<Tls>,
    /// Those that flags name.
    #[serde(skip)]
    pub peers: Vec<Peer>,
    /// Where the gateway listens, once it does.
    #[serde(skip)]
    pub address: Option<std::net::SocketAddr>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: None,
            secret: None,
            forwarding: Forwarding::Subscriptions,
            upward: Upward::Wanted,
            latency: None,
            timeout: Span(Duration::from_secs(4)),
            wait: None,
            buffer_bytes: 256 << 20,
            buffer_age: Span(Duration::from_secs(24 * 3600)),
            tls: None,
            peers: Vec::new(),
            address: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Forwarding {
    Subscriptions,
    Advertisements,
}

/// A gateway that this one dials.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Peer {
    pub address: String,
    #[serde(default)]
    pub parent: bool,
    pub latency: Option<Span>,
}

/// What a child sends to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Upward {
    Wanted,
    All,
}

/// Each with its name in messages and in `/healthz`.
pub(super) fn peers(config: &Config) -> impl Iterator<Item = (String, &Peer)> {
    let sections = (config.peer.iter()).map(|(name, peer)| (format!("peer.{name}"), peer));
    let flags = config.links.peers.iter().map(|peer| {
        let role = if peer.parent { "parent" } else { "peer" };
        (format!("{role} {}", peer.address), peer)
    });
    sections.chain(flags)
}

pub(super) fn reveal(secret: &Secret, config: &Config) -> Result<String, String> {
    match secret.reveal(&config.resolve("")) {
        Ok(secret) if secret.is_empty() => Err("secret: it is empty".into()),
        revealed => revealed.map_err(|why| format!("secret: {why}")),
    }
}

impl Settings {
    /// Many gateways listen on the same loopback address, or on all, so that names none of them.
    pub(super) fn name_of(&self, id: GatewayId) -> String {
        let address =
            (self.address).filter(|it| !it.ip().is_loopback() && !it.ip().is_unspecified());
        match (&self.name, address) {
            (Some(name), _) => name.to_string(),
            (None, Some(address)) => address.to_string(),
            (None, None) => format!("gateway-{:08x}", id.0 >> 32),
        }
    }

    pub(super) fn for_router(&self, id: GatewayId, name: &str) -> cedro_routing::Settings {
        cedro_routing::Settings {
            forwarding: match self.forwarding {
                Forwarding::Subscriptions => cedro_routing::Forwarding::Subscriptions,
                Forwarding::Advertisements => cedro_routing::Forwarding::Advertisements,
            },
            upward: match self.upward {
                Upward::Wanted => cedro_routing::Upward::Wanted,
                Upward::All => cedro_routing::Upward::All,
            },
            ..cedro_routing::Settings::new(id, name)
        }
    }

    pub fn check(&self) -> Result<(), String> {
        if !(SHORTEST_TIMEOUT..=LONGEST_SPAN).contains(&self.timeout.0) {
            return Err("timeout: expected 100 ms to 1 h".into());
        }
        if self.buffer_bytes < 1 << 10 || self.buffer_age.0 < Duration::from_secs(1) {
            return Err("events leave through the buffer, so it needs 1024 bytes and 1 s".into());
        }
        check_latency(self.latency)
    }
}

impl Peer {
    pub fn at(address: &str, parent: bool) -> Self {
        Self {
            address: address.into(),
            parent,
            ..Self::default()
        }
    }

    pub fn check(&self) -> Result<(), String> {
        check_latency(self.latency)
    }
}

fn check_latency(latency: Option<Span>) -> Result<(), String> {
    match latency.is_some_and(|it| it.0 > LONGEST_SPAN) {
        true => Err("latency: expected at most 1 h".into()),
        false => Ok(()),
    }
}
