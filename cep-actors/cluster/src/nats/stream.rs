//! A bounded stream of one subject.

use std::sync::Arc;

use async_nats::Subject;
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::context::{PublishAckFuture, PublishErrorKind};
use async_nats::jetstream::stream::{self, Config, DiscardPolicy};
use async_nats::jetstream::{ErrorCode, message::StreamMessage};
use bytes::Bytes;

use super::connection::check_name;
use super::retry::{Fault, code, patiently};
use super::{Connection, HeaderMap, Reader, Writer};
use crate::Error;

/// Of the input stream, and of the output stream.
pub(crate) const PUBLIC_BYTES: u64 = 256 << 20;

/// The size of a new stream, and what happens beyond it. One that exists keeps its settings.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// New messages are refused until old ones have been trimmed.
    Refuse(u64),
    /// The oldest messages go.
    DropOldest(u64),
}

/// What a stream holds.
#[derive(Clone, Copy, Debug)]
pub struct State {
    /// The sequence of the oldest message.
    pub first: u64,
    /// That of the newest that it ever had, or zero.
    pub last: u64,
    /// How many it has.
    pub messages: u64,
    /// Their size.
    pub bytes: u64,
}

/// A stored message.
#[derive(Clone, Debug)]
pub struct Item {
    /// Its place in the stream, from 1.
    pub sequence: u64,
    /// When the server stored it, in microseconds since 1970.
    pub time: i64,
    /// Its headers.
    pub headers: Option<HeaderMap>,
    /// Its body.
    pub payload: Bytes,
    /// How many more the stream had when a reader was sent this one.
    pub pending: u64,
}

impl Item {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.as_ref()?.get(name)?.as_str())
    }

    pub(super) fn stored(message: StreamMessage) -> Self {
        Self {
            sequence: message.sequence,
            time: (message.time.unix_timestamp_nanos() / 1000) as i64,
            headers: Some(message.headers),
            payload: message.payload,
            pending: 0,
        }
    }
}

/// A handle to a stream.
#[derive(Clone)]
pub struct Stream {
    pub(super) connection: Connection,
    pub(super) inner: Arc<stream::Stream>,
    subject: Subject,
}

#[doc(hidden)]
impl Connection {
    /// The subject of a stream, and its name, which may have no dots.
    fn names(&self, name: &str) -> Result<(String, String), Error> {
        check_name(name)?;
        let (cluster, flat) = (self.cluster(), name.replace('.', "~"));
        Ok((format!("{cluster}.{name}"), format!("{cluster}_{flat}")))
    }

    pub(super) async fn look_up(&self, name: &str) -> Result<Option<stream::Stream>, Fault> {
        match self.context.get_stream(name).await {
            Ok(stream) => Ok(Some(stream)),
            Err(error) => match error.kind() {
                async_nats::jetstream::context::GetStreamErrorKind::JetStream(why)
                    if why.error_code() == ErrorCode::STREAM_NOT_FOUND =>
                {
                    Ok(None)
                }
                _ => Err(error.into()),
            },
        }
    }

    fn handle(&self, inner: stream::Stream, subject: &str) -> Stream {
        Stream {
            connection: self.clone(),
            inner: Arc::new(inner),
            subject: subject.into(),
        }
    }

    pub async fn find_stream(&self, name: &str) -> Result<Option<Stream>, Error> {
        let (subject, name) = self.names(name)?;
        let found = patiently(&subject, || self.look_up(&name)).await?;
        Ok(found.map(|inner| self.handle(inner, &subject)))
    }

    /// Finds or creates the stream of the subject `CLUSTER.name`.
    pub async fn stream(&self, name: &str, limit: Limit) -> Result<Stream, Error> {
        let (subject, name) = self.names(name)?;
        let (discard, bytes) = match limit {
            Limit::Refuse(bytes) => (DiscardPolicy::New, bytes),
            Limit::DropOldest(bytes) => (DiscardPolicy::Old, bytes),
        };
        let config = Config {
            name: name.clone(),
            subjects: vec![subject.clone()],
            max_bytes: bytes as i64,
            discard,
            num_replicas: self.replicas,
            ..Config::default()
        };
        let open = || async {
            match self.look_up(&name).await? {
                Some(found) => Ok(found),
                None => Ok(self.context.create_stream(config.clone()).await?),
            }
        };
        Ok(self.handle(patiently(&subject, open).await?, &subject))
    }

    pub async fn events(&self) -> Result<Stream, Error> {
        self.stream("events", Limit::Refuse(PUBLIC_BYTES)).await
    }

    pub async fn matches(&self) -> Result<Stream, Error> {
        self.stream("matches", Limit::DropOldest(PUBLIC_BYTES))
            .await
    }
}

impl Stream {
    /// The subject on which it is written.
    pub fn subject(&self) -> &str {
        &self.subject
    }

    /// What it holds now, by the word of its leader.
    pub async fn state(&self) -> Result<State, Error> {
        let ask = || async { Ok(self.inner.get_info().await?.state) };
        let state = patiently(self.subject(), ask).await?;
        Ok(State {
            first: state.first_sequence,
            last: state.last_sequence,
            messages: state.messages,
            bytes: state.bytes,
        })
    }

    /// The message with this sequence, if it is kept.
    pub async fn get(&self, sequence: u64) -> Result<Option<Item>, Error> {
        let ask = || async { present(self.inner.get_raw_message(sequence).await) };
        patiently(self.subject(), ask).await
    }

    /// The newest message that is kept.
    pub async fn last(&self) -> Result<Option<Item>, Error> {
        let subject = self.subject();
        let ask = || async { present(self.inner.get_last_raw_message_by_subject(subject).await) };
        patiently(subject, ask).await
    }

    /// Removes the messages before this sequence.
    pub async fn trim(&self, before: u64) -> Result<(), Error> {
        // To the server, zero means all.
        if before <= 1 {
            return Ok(());
        }
        let purge = || async { Ok(self.inner.purge().sequence(before).await?) };
        patiently(self.subject(), purge).await.map(drop)
    }

    /// Removes the stream itself.
    pub async fn delete(&self) -> Result<(), Error> {
        let name = &self.inner.cached_info().config.name;
        let delete = || async {
            if self.connection.look_up(name).await?.is_some() {
                self.connection.context.delete_stream(name).await?;
            }
            Ok(())
        };
        patiently(self.subject(), delete).await
    }

    pub(super) async fn publish(
        &self,
        headers: HeaderMap,
        payload: Bytes,
    ) -> Result<PublishAckFuture, Fault> {
        let (context, size) = (&self.connection.context, payload.len());
        let sent = context.publish_with_headers(self.subject.clone(), headers, payload);
        sent.await.map_err(|error| match error.kind() {
            PublishErrorKind::MaxPayloadExceeded => {
                let most = self.connection.max_payload();
                Error::invalid(format!("a message has {size} bytes, and NATS takes {most}")).into()
            }
            _ => error.into(),
        })
    }

    /// Nothing tells whether it was stored, or even sent.
    pub(super) async fn publish_unanswered(&self, headers: HeaderMap, payload: Bytes) {
        let client = self.connection.client();
        drop((client.publish_with_headers(self.subject.clone(), headers, payload)).await);
    }

    /// Stores a message once, among those of other writers, and gives its sequence.
    pub async fn append(&self, mut headers: HeaderMap, payload: Bytes) -> Result<u64, Error> {
        if headers.get(NATS_MESSAGE_ID).is_none() {
            headers.insert(NATS_MESSAGE_ID, self.connection.unique());
        }
        let store = || async {
            match self
                .publish(headers.clone(), payload.clone())
                .await?
                .await?
                .sequence
            {
                0 => Err("an earlier attempt is still under way".into()),
                sequence => Ok(sequence),
            }
        };
        patiently(self.subject(), store).await
    }

    /// Reads from this sequence on. Zero is the oldest that is kept.
    pub fn reader(&self, from: u64) -> Reader {
        Reader::new(self.clone(), from)
    }

    /// For a stream in which every writer would put the same item at each place.
    pub async fn writer(&self) -> Result<Writer, Error> {
        Ok(Writer::new(self.clone(), self.state().await?.last))
    }
}

pub(super) fn present(
    asked: Result<StreamMessage, stream::RawMessageError>,
) -> Result<Option<Item>, Fault> {
    match asked {
        Ok(message) => Ok(Some(Item::stored(message))),
        Err(error) if error.kind() == stream::RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) if code(&error) == Some(ErrorCode::NO_MESSAGE_FOUND) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
