//! The list of events that a pool left out.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::nats::{Connection, Limit, Reader, Stream};
use crate::steps::{Rejection, RejectionKind};
use crate::versioned::{from_json, to_json};

pub(super) const STREAM_BYTES: u64 = 16 << 20;
/// How much of an event's line is kept.
const TEXT_BYTES: usize = 300;

pub(super) async fn stream(connection: &Connection) -> Result<Stream, Error> {
    (connection.stream("rejected", Limit::DropOldest(STREAM_BYTES))).await
}

/// An event that was left out.
#[derive(Serialize, Deserialize)]
pub struct Rejected {
    /// `bad` or `late`.
    pub kind: String,
    /// Its message's sequence in the input stream.
    pub message: u64,
    /// Its line in that message, from 1.
    pub line: usize,
    /// The cause.
    pub reason: String,
    /// The beginning of that line.
    pub text: String,
}

impl Rejected {
    pub(super) fn of(rejection: Rejection, payload: &[u8]) -> Self {
        let text = payload.split(|&byte| byte == b'\n').nth(rejection.line - 1);
        let text = text.unwrap_or_default();
        let kind = match rejection.kind {
            RejectionKind::Bad => "bad",
            RejectionKind::Late => "late",
        };
        Self {
            kind: kind.into(),
            message: rejection.sequence,
            line: rejection.line,
            reason: rejection.reason,
            text: String::from_utf8_lossy(&text[..text.len().min(TEXT_BYTES)]).into(),
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        to_json(self)
    }
}

/// The latest events that were left out, oldest first.
pub struct Rejections {
    reader: Reader,
    position: u64,
    last: u64,
}

impl Rejections {
    /// Starts on the latest `count`.
    pub async fn latest(connection: &Connection, count: u64) -> Result<Self, Error> {
        let stream = stream(connection).await?;
        let state = stream.state().await?;
        let position = state.last.saturating_sub(count.min(state.messages));
        Ok(Self {
            reader: stream.reader(position + 1),
            position,
            last: state.last,
        })
    }

    /// The next, or `None` after the last that there was at the start.
    pub async fn next(&mut self) -> Result<Option<Rejected>, Error> {
        if self.position >= self.last {
            return Ok(None);
        }
        let item = self.reader.next().await?;
        self.position = item.sequence;
        from_json("a rejected event's entry", &item.payload).map(Some)
    }
}
