//! Writes item n at a stream's sequence n, and nowhere else.
//!
//! The server takes a message only if the one before it is the stream's last. So however many
//! writers try, and however often, each item is stored once. And the answer to one item vouches for
//! all before it, so only the last of each run asks for one.

use std::collections::VecDeque;

use async_nats::header::NATS_EXPECTED_LAST_SEQUENCE;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::time::{sleep, timeout};

use super::retry::{FIRST_WAIT, Fault, PAUSE, refusal};
use super::{HeaderMap, Stream};
use crate::{Error, ErrorKind};

const WINDOW: usize = 4096;
const WINDOW_BYTES: usize = 4 << 20;
/// The most items that share an answer.
const RUN: usize = 256;

type Answer = BoxFuture<'static, Result<(), Fault>>;

/// A pipelined writer. What it has not flushed when it is dropped may or may not be stored.
pub struct Writer {
    stream: Stream,
    stored: u64,
    /// The items after `stored`, in order.
    unconfirmed: VecDeque<(HeaderMap, Bytes)>,
    bytes: usize,
    /// For each run of those that has been sent, the sequence of its last item and the answer.
    answers: VecDeque<(u64, Answer)>,
    /// After a failure only one item is sent, since the others would fail with it.
    is_probing: bool,
    has_warned: bool,
}

impl Writer {
    pub(super) fn new(stream: Stream, stored: u64) -> Self {
        Self {
            stream,
            stored,
            unconfirmed: VecDeque::new(),
            bytes: 0,
            answers: VecDeque::new(),
            is_probing: false,
            has_warned: false,
        }
    }

    /// The last sequence that is known to be stored.
    pub fn stored(&self) -> u64 {
        self.stored
    }

    /// Sends items, each with its sequence, except those that are stored already. It waits while the
    /// window or the stream is full.
    pub async fn write(
        &mut self,
        items: impl IntoIterator<Item = (u64, HeaderMap, Bytes)>,
    ) -> Result<(), Error> {
        for (sequence, mut headers, payload) in items {
            let due = self.queued() + 1;
            if sequence < due {
                continue;
            }
            if sequence > due {
                return Err(self.lacks(due, sequence));
            }
            headers.insert(NATS_EXPECTED_LAST_SEQUENCE, (sequence - 1).to_string());
            self.bytes += payload.len();
            self.unconfirmed.push_back((headers, payload));
            while self.unconfirmed.len() >= WINDOW || self.bytes >= WINDOW_BYTES {
                self.confirm().await?;
            }
        }
        self.send().await;
        // A writer that seldom fills its window has to notice a failure as well.
        while let Some(answer) =
            (self.answers.front_mut()).and_then(|it| (&mut it.1).now_or_never())
        {
            self.settle(answer).await?;
        }
        while self.is_probing {
            self.confirm().await?;
        }
        Ok(())
    }

    /// Waits until all is stored.
    pub async fn flush(&mut self) -> Result<(), Error> {
        while !self.unconfirmed.is_empty() {
            self.confirm().await?;
        }
        Ok(())
    }

    fn lacks(&self, from: u64, before: u64) -> Error {
        let (subject, to) = (self.stream.subject(), before - 1);
        let why = format!("{subject} has lost its messages {from} to {to}, or was made anew");
        Error::of(ErrorKind::Gap, why)
    }

    /// The sequence of the last item that it has been given.
    fn queued(&self) -> u64 {
        self.stored + self.unconfirmed.len() as u64
    }

    async fn send(&mut self) {
        while !self.is_probing || self.answers.is_empty() {
            let sent = self.answers.back().map_or(self.stored, |run| run.0);
            let most = if self.is_probing { 1 } else { RUN };
            let unsent = self.unconfirmed.range((sent - self.stored) as usize..);
            let mut run = unsent.take(most).cloned();
            let end = sent + run.len() as u64;
            let Some((headers, payload)) = run.next_back() else {
                break;
            };
            for (headers, payload) in run {
                self.stream.publish_unanswered(headers, payload).await;
            }
            let sent = self.stream.publish(headers, payload).await;
            let answer = async { Ok(sent?.await.map(drop)?) };
            self.answers.push_back((end, answer.boxed()));
        }
    }

    async fn confirm(&mut self) -> Result<(), Error> {
        self.send().await;
        let Some((_, answer)) = self.answers.front_mut() else {
            return Ok(());
        };
        let answer = timeout(2 * FIRST_WAIT, answer).await;
        self.settle(answer.unwrap_or_else(|late| Err(late.into())))
            .await
    }

    /// Acts on the answer to the oldest run. If any item of it failed, the probe finds out why.
    async fn settle(&mut self, answer: Result<(), Fault>) -> Result<(), Error> {
        let Err(fault) = answer else {
            if let Some((end, _)) = self.answers.pop_front() {
                self.advance(end);
            }
            self.send().await;
            return Ok(());
        };
        self.answers.clear();
        self.is_probing = true;
        let subject = self.stream.subject();
        match refusal(&*fault) {
            Some(ErrorKind::Full) if self.has_warned => {}
            Some(ErrorKind::Full) => {
                (self.stream.connection).warn(format!("{subject} is full; waiting for room"));
                self.has_warned = true;
            }
            Some(kind) => return Err(Error::of(kind, format!("{subject}: {fault}"))),
            None => {}
        }
        sleep(PAUSE).await;
        let last = self.stream.state().await?.last;
        if last < self.stored {
            return Err(self.lacks(last + 1, self.stored + 1));
        }
        if last > self.stored {
            self.advance(last);
        }
        self.send().await;
        Ok(())
    }

    fn advance(&mut self, stored: u64) {
        let count = self.unconfirmed.len().min((stored - self.stored) as usize);
        let gone = self.unconfirmed.drain(..count);
        self.bytes -= gone.map(|(_, payload)| payload.len()).sum::<usize>();
        (self.stored, self.is_probing) = (stored, false);
    }
}
