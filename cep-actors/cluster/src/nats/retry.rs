//! Asking again while the servers elect a leader, and telling that from a refusal.

use std::error::Error as StdError;
use std::fmt::Display;
use std::time::Duration;

use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::{self, ErrorCode};
use tokio::time::{sleep, timeout};

use crate::{Error, ErrorKind};

/// A request to a server that has died gets no answer, so the first wait is short.
pub(super) const FIRST_WAIT: Duration = Duration::from_secs(1);
/// Counted in waits and not by the clock, so that time spent frozen does not use it up.
const PATIENCE: Duration = Duration::from_secs(60);
/// Servers that are starting may deny a stream that they have, but not for this long.
const DENIAL: Duration = Duration::from_secs(15);
pub(super) const PAUSE: Duration = Duration::from_millis(100);

pub(super) type Fault = Box<dyn StdError + Send + Sync>;

/// JetStream's own code for a failure, if it gave one.
pub(super) fn code(error: &(dyn StdError + 'static)) -> Option<ErrorCode> {
    let mut chain = std::iter::successors(Some(error), |&it| it.source());
    chain.find_map(|it| match it.downcast_ref().map(CreateStreamError::kind) {
        Some(CreateStreamErrorKind::JetStream(why)) => Some(why.error_code()),
        _ => Some(it.downcast_ref::<jetstream::Error>()?.error_code()),
    })
}

/// The kind of a failure that asking again would not mend.
pub(super) fn refusal(error: &(dyn StdError + 'static)) -> Option<ErrorKind> {
    if let Some(own) = error.downcast_ref::<Error>() {
        return Some(own.kind());
    }
    match code(error)? {
        ErrorCode::STREAM_STORE_FAILED if !error.to_string().contains("maximum") => None,
        ErrorCode::STREAM_STORE_FAILED
        | ErrorCode::STORAGE_RESOURCES_EXCEEDED
        | ErrorCode::ACCOUNT_RESOURCES_EXCEEDED
        | ErrorCode::INSUFFICIENT_RESOURCES => Some(ErrorKind::Full),
        ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM
        | ErrorCode::STREAM_SUBJECT_OVERLAP
        | ErrorCode::STREAM_INVALID_CONFIG
        | ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED
        | ErrorCode::JETSTREAM_NOT_ENABLED
        | ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT => Some(ErrorKind::Invalid),
        _ => None,
    }
}

/// Makes attempts until one succeeds or is refused. An attempt that times out may have had effect.
pub(super) async fn patiently<T, F: Future<Output = Result<T, Fault>>>(
    what: impl Display,
    mut attempt: impl FnMut() -> F,
) -> Result<T, Error> {
    let (mut wait, mut spent) = (FIRST_WAIT, Duration::ZERO);
    let mut denied = Duration::ZERO;
    loop {
        let why = match timeout(wait, attempt()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(fault)) => match refusal(&*fault) {
                Some(kind) => return Err(Error::of(kind, format!("{what}: {fault}"))),
                None if code(&*fault) == Some(ErrorCode::STREAM_NOT_FOUND) => {
                    denied += PAUSE;
                    if denied > DENIAL {
                        let why = "it was deleted, or the servers have lost their store";
                        return Err(Error::invalid(format!("{what} is gone: {why}")));
                    }
                    fault.to_string()
                }
                None => fault.to_string(),
            },
            Err(_) => {
                spent += wait;
                wait += wait / 4;
                "NATS does not answer".into()
            }
        };
        spent += PAUSE;
        if spent > PATIENCE {
            return Err(Error::of(ErrorKind::Unavailable, format!("{what}: {why}")));
        }
        sleep(PAUSE).await;
    }
}
