//! A client that joins for a moment: it needs no workflow file, and leaves nothing behind.

use std::collections::VecDeque;
use std::fmt;

use cedro::Instant;

use super::position::Position;
use super::registry::{Listing, Registry};
use super::tap::{Arrival, Bookmark, Tap};
use crate::Error;
use crate::nats::Connection;

/// The streams of the workflow in a cluster, by name.
///
/// ```no_run
/// # async fn show(connection: &cedro_cluster::Connection) -> Result<(), cedro_cluster::Error> {
/// use cedro_cluster::workflow::{Start, Streams};
///
/// let streams = Streams::open(connection).await?;
/// let recent = streams.latest("alarms", 10).await?;
/// let mut alarms = streams.subscribe("alarms", Start::Next).await?;
/// println!("{}", String::from_utf8_lossy(alarms.next().await?.json()));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Streams {
    registry: Registry,
}

/// What the registry and the server say of a stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StreamInfo {
    /// As the workflow file has it.
    pub name: String,
    /// The NATS subject of its messages.
    pub subject: String,
    /// The worker that writes it, or none for the input.
    pub writer: Option<String>,
    /// The workers that read it.
    pub readers: Vec<String>,
    /// The types of its elements. Empty for the input, which may hold any.
    pub types: Vec<String>,
    /// How many messages it has had.
    pub messages: u64,
    /// How many of those are still kept.
    pub kept: u64,
}

/// Where a subscription begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// At the oldest element that is kept.
    First,
    /// At the next that is written.
    Next,
}

/// An event or a match in a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    position: Position,
    number: u64,
    json: Vec<u8>,
}

impl Element {
    /// A JSON object: an event as it was sent, or a match as `cedro run` prints it.
    pub fn json(&self) -> &[u8] {
        &self.json
    }

    /// When it ended.
    pub fn time(&self) -> Instant {
        self.position.time
    }

    /// The number of the message that brought it, from one. Events of the input can share one.
    pub fn number(&self) -> u64 {
        self.number
    }
}

impl Streams {
    /// Opens the registry of the connection's cluster.
    pub async fn open(connection: &Connection) -> Result<Self, Error> {
        let registry = Registry::open(connection).await?;
        Ok(Self { registry })
    }

    /// All streams, in order of name.
    pub async fn list(&self) -> Result<Vec<StreamInfo>, Error> {
        let mut list = Vec::new();
        for listing in self.registry.listings().await? {
            list.push(self.describe(listing).await?);
        }
        Ok(list)
    }

    /// Follows a stream. No worker waits for a subscriber: one that falls behind what the stream
    /// keeps gets an error.
    pub async fn subscribe(&self, name: &str, start: Start) -> Result<Subscription, Error> {
        let listing = self.registry.listing(name).await?;
        let read = match start {
            Start::First => 0,
            Start::Next => self.describe(listing.clone()).await?.messages,
        };
        self.follow(&listing, read).await
    }

    /// The latest `count` elements of a stream, oldest first, or all that it keeps.
    pub async fn latest(&self, name: &str, count: usize) -> Result<Vec<Element>, Error> {
        let listing = self.registry.listing(name).await?;
        // A message of the input holds any number of events, so it is searched from its end.
        let mut span = listing.writer.as_ref().map_or(1, |_| count as u64);
        loop {
            let StreamInfo { messages, kept, .. } = self.describe(listing.clone()).await?;
            if kept == 0 || count == 0 {
                return Ok(Vec::new());
            }
            let read = if span < kept { messages - span } else { 0 };
            let mut found = self.follow(&listing, read).await?;
            while found.tap.read() < messages {
                found.receive().await?;
            }
            let number = found.tap.read();
            found.tap.finish(&mut keep_in(&mut found.ready, number));
            if found.ready.len() >= count || read == 0 {
                let surplus = found.ready.len().saturating_sub(count);
                return Ok(found.ready.into_iter().skip(surplus).collect());
            }
            span = span.saturating_mul(4);
        }
    }

    async fn follow(&self, listing: &Listing, read: u64) -> Result<Subscription, Error> {
        Ok(Subscription {
            tap: Tap::open(&self.registry, listing, Bookmark::after(read)).await?,
            ready: VecDeque::new(),
        })
    }

    async fn describe(&self, listing: Listing) -> Result<StreamInfo, Error> {
        let is_input = listing.writer.is_none();
        let stream = self.registry.stream(&listing.name, is_input).await?;
        let state = stream.state().await?;
        Ok(StreamInfo {
            name: listing.name,
            subject: listing.subject,
            writer: listing.writer,
            readers: listing.readers,
            types: listing.types,
            messages: state.last,
            kept: state.messages,
        })
    }
}

/// The elements of one stream, in order and each once. Of the input it gives what the workers
/// take: no broken or late events.
pub struct Subscription {
    tap: Tap,
    ready: VecDeque<Element>,
}

impl Subscription {
    /// Waits for the next element. None is lost if the call is cancelled.
    pub async fn next(&mut self) -> Result<Element, Error> {
        loop {
            match self.ready.pop_front() {
                Some(element) => return Ok(element),
                None => self.receive().await?,
            }
        }
    }

    /// As [`next`](Self::next), but gives `None` once it has given all that comes of the events
    /// before `time` and of the timers up to and at `time`. The clock has to get there for that.
    pub async fn next_through(&mut self, time: Instant) -> Result<Option<Element>, Error> {
        let end = Position::of_timer(time);
        while self.ready.is_empty() && self.tap.complete() < end {
            self.receive().await?;
        }
        Ok(self.ready.pop_front_if(|element| element.position <= end))
    }

    async fn receive(&mut self) -> Result<(), Error> {
        let arrival = self.tap.next().await?;
        let number = match &arrival {
            Arrival::Item(item) => item.sequence,
            Arrival::Mark(_) => 0,
        };
        let give = &mut keep_in(&mut self.ready, number);
        self.tap.absorb(arrival, give, &mut |_, _| {})
    }
}

fn keep_in(ready: &mut VecDeque<Element>, number: u64) -> impl FnMut(Position, &[u8]) {
    move |position, json| {
        ready.push_back(Element {
            position,
            number,
            json: json.to_vec(),
        });
    }
}

impl fmt::Debug for Streams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streams").finish_non_exhaustive()
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
