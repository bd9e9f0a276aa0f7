//! What travels between peers besides an element's JSON.
//!
//! A stream holds elements only, so that element n is message n whoever writes it. How far the
//! stream is complete depends on timing, and travels beside it as a [`Mark`].

use async_nats::HeaderMap;
use cedro::Instant;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::position::{Origin, Position};
use crate::Error;
use crate::nats::{Connection, Item};
use crate::versioned::{VERSION, check_version};

/// The version, the time in microseconds and the cause, with spaces between them.
const POSITION: &str = "Cedro-Position";

/// The first `count` elements of a stream are all that it has up to and at `complete`.
///
/// That stays true whoever says it and whenever, so a mark may be lost, repeated or overtaken.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    pub count: u64,
    pub complete: Position,
    pub origin: Origin,
}

pub(super) fn mark_subject(connection: &Connection, stream: &str) -> String {
    format!("{}.flow-marks.{stream}", connection.cluster())
}

pub(super) fn headers(position: Position) -> HeaderMap {
    let (micros, cause) = (position.time.as_micros(), position.cause);
    let mut headers = HeaderMap::new();
    headers.insert(POSITION, format!("{VERSION} {micros} {cause}"));
    headers
}

pub(super) fn position(item: &Item) -> Option<Position> {
    let mut words = item.header(POSITION)?.split(' ');
    (words.next()?.parse() == Ok(VERSION)).then_some(())?;
    Some(Position {
        time: Instant::from_micros(words.next()?.parse().ok()?),
        cause: words.next()?.parse().ok()?,
    })
}

pub(super) fn to_binary(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec((VERSION, value), bincode::config::standard())
        .expect("plain data encodes")
}

pub(super) fn from_binary<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Error> {
    let damaged = |error| Error::invalid(format!("{what} is damaged: {error}"));
    let config = bincode::config::standard();
    let (version, at) = bincode::serde::decode_from_slice(bytes, config).map_err(damaged)?;
    check_version(what, version)?;
    let decoded = bincode::serde::decode_from_slice(&bytes[at..], config);
    decoded.map(|(value, _)| value).map_err(damaged)
}
