//! CoAP over UDP (RFC 7252), with observation (RFC 7641) and blocks (RFC 7959).
//!
//! ```text
//! devices, clients ─ link ─ server ─ blocks ─ resources ─ hub
//!                      └─── observe ─┘
//! a sensor's device ─ link ─ client ─ driver
//! ```

mod blocks;
mod client;
mod driver;
mod events;
mod format;
mod kept;
mod link;
mod message;
mod observe;
mod request;
mod resources;
mod server;

use std::time::Duration;

use serde::Deserialize;

use super::Setup;
use super::listen::Address;
use crate::config::Span;
pub(crate) use driver::Config as Device;
use link::Link;
use server::Server;

/// The first wait for an acknowledgement, as the standard has it.
const ACK_TIMEOUT: Duration = Duration::from_secs(2);
/// For how long a message can turn up again, and its id must not be used for another.
const EXCHANGE_LIFETIME: Duration = Duration::from_secs(247);

/// One port.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    listen: Address,
    ack_timeout: Option<Span>,
}

impl Config {
    pub fn prepare(self, name: &str, setup: &mut Setup) -> Result<(), String> {
        let ack_timeout = ack_timeout(self.ack_timeout)?;
        let socket = self.listen.bind(setup, super::listen::udp)?;
        let server = Server::new(Link::new(socket, ack_timeout), setup.token.clone());
        setup.add(name, server);
        Ok(())
    }
}

fn ack_timeout(given: Option<Span>) -> Result<Duration, String> {
    let allowed = Duration::from_millis(10)..=Duration::from_secs(60);
    Some(given.map_or(ACK_TIMEOUT, |span| span.0))
        .filter(|wait| allowed.contains(wait))
        .ok_or_else(|| "ack_timeout: expected 10 ms to 60 s".into())
}
