//! Reads a stream in order, without gap or repeat.
//!
//! The position is kept here. The server's consumer is a throwaway, and is made anew at any doubt.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull};
use futures_util::stream::{BoxStream, unfold};
use futures_util::{FutureExt, StreamExt};
use tokio::time::{sleep, timeout};

use super::retry::{FIRST_WAIT, PAUSE, patiently};
use super::{Item, Stream};
use crate::{Error, ErrorKind};

/// After this much silence the consumer is asked whether it has anything.
const QUIET: Duration = Duration::from_millis(700);
const MESSAGES_AHEAD: usize = 4096;
const BYTES_AHEAD: usize = 4 << 20;
/// The server drops a consumer that nobody has pulled from for this long.
const ABANDONED: Duration = Duration::from_secs(10);

/// The messages of a stream. Both methods may be cancelled.
pub struct Reader {
    items: BoxStream<'static, Result<Item, Error>>,
    /// What `try_next` met.
    failure: Option<Error>,
}

struct Cursor {
    stream: Stream,
    /// Zero until the first item, if any will do.
    next: u64,
    session: Option<Session>,
}

struct Session {
    consumer: PullConsumer,
    messages: pull::Stream,
    received: u64,
}

impl Reader {
    pub(super) fn new(stream: Stream, next: u64) -> Self {
        let session = None;
        let cursor = Cursor {
            stream,
            next,
            session,
        };
        let step = |mut cursor: Cursor| async { Some((cursor.read().await, cursor)) };
        Self {
            items: unfold(cursor, step).boxed(),
            failure: None,
        }
    }

    /// Waits for the next message. If the stream has dropped it, the error is a [`ErrorKind::Gap`].
    pub async fn next(&mut self) -> Result<Item, Error> {
        match self.failure.take() {
            Some(error) => Err(error),
            None => self.items.next().await.expect("the items have no end"),
        }
    }

    /// The next message, if it has arrived.
    pub fn try_next(&mut self) -> Option<Item> {
        let outcome = self.next().now_or_never()?;
        outcome.map_err(|error| self.failure = Some(error)).ok()
    }
}

impl Cursor {
    async fn read(&mut self) -> Result<Item, Error> {
        loop {
            let mut session = match self.session.take() {
                Some(session) => session,
                None => self.begin().await?,
            };
            while let Some(item) = session.receive().await {
                if item.sequence < self.next {
                    continue;
                }
                // The consumer has skipped nothing, so the stream lacks them.
                if self.next != 0 && item.sequence > self.next {
                    let (subject, from, to) = (self.stream.subject(), self.next, item.sequence - 1);
                    let why = format!("{subject} no longer has its messages {from} to {to}");
                    return Err(Error::of(ErrorKind::Gap, why));
                }
                (self.next, self.session) = (item.sequence + 1, Some(session));
                return Ok(item);
            }
            sleep(PAUSE).await;
        }
    }

    async fn begin(&self) -> Result<Session, Error> {
        let deliver_policy = match self.next {
            0 => DeliverPolicy::All,
            start_sequence => DeliverPolicy::ByStartSequence { start_sequence },
        };
        let config = pull::Config {
            deliver_policy,
            ack_policy: AckPolicy::None,
            memory_storage: true,
            num_replicas: 1,
            inactive_threshold: ABANDONED,
            ..pull::Config::default()
        };
        let bytes = BYTES_AHEAD.max(2 * self.stream.connection.max_payload());
        let create = || async {
            let consumer = self.stream.inner.create_consumer(config.clone()).await?;
            let pull = consumer.stream().max_messages_per_batch(MESSAGES_AHEAD);
            let messages = pull.max_bytes_per_batch(bytes).messages().await?;
            Ok(Session {
                consumer,
                messages,
                received: 0,
            })
        };
        patiently(self.stream.subject(), create).await
    }
}

impl Session {
    /// `None` if a message has gone astray, or the consumer has.
    async fn receive(&mut self) -> Option<Item> {
        let message = tokio::select! {
            biased;
            message = self.messages.next() => message?.ok()?,
            () = stalls(&self.consumer, self.received) => return None,
        };
        let info = message.info().ok()?;
        self.received += 1;
        if info.consumer_sequence != self.received {
            return None;
        }
        let (sequence, pending) = (info.stream_sequence, info.pending);
        let time = (info.published.unix_timestamp_nanos() / 1000) as i64;
        let (headers, payload) = (message.message.headers, message.message.payload);
        Some(Item {
            sequence,
            time,
            headers,
            payload,
            pending,
        })
    }
}

/// Returns once the silence is not because the stream has nothing new.
async fn stalls(consumer: &PullConsumer, received: u64) {
    loop {
        sleep(QUIET).await;
        match timeout(FIRST_WAIT, consumer.get_info()).await {
            Ok(Ok(it)) if it.num_pending == 0 && it.delivered.consumer_sequence == received => {}
            // A message may be on its way.
            _ => return sleep(PAUSE).await,
        }
    }
}
