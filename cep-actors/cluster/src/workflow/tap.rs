//! Reads one stream of a workflow from NATS, for a worker or a client: its elements in order, and
//! how far it is complete.

use std::collections::VecDeque;

use async_nats::Subscriber;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::entrance::{Entrance, Rejected};
use super::position::{Origin, Position};
use super::registry::{Listing, Registry};
use super::wire::{self, Mark};
use crate::nats::{Item, Reader};
use crate::versioned::from_json;
use crate::{Error, steps};

/// The most marks that wait for their elements. Beyond it the newest replaces the one before.
const MAX_MARKS: usize = 256;

/// Where a tap goes on.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Bookmark {
    /// The last message that has been taken. Zero starts at the oldest that is kept.
    pub read: u64,
    entrance: Option<Vec<u8>>,
}

impl Bookmark {
    pub fn after(read: u64) -> Self {
        let entrance = None;
        Self { read, entrance }
    }
}

pub(super) enum Arrival {
    Item(Item),
    Mark(Mark),
}

enum Source {
    /// Events from anywhere, which every reader puts in the same order for itself.
    Input(Box<Entrance>),
    Worker(Marks),
}

struct Marks {
    subscriber: Subscriber,
    ahead: VecDeque<Mark>,
    complete: Position,
    origin: Option<Origin>,
}

pub(super) struct Tap {
    name: String,
    reader: Reader,
    read: u64,
    source: Source,
}

impl Tap {
    pub async fn open(
        registry: &Registry,
        listing: &Listing,
        bookmark: Bookmark,
    ) -> Result<Self, Error> {
        let (name, read) = (listing.name.clone(), bookmark.read);
        let source = match &listing.writer {
            None => Source::Input(Box::new(match bookmark.entrance {
                Some(saved) => Entrance::restore(wire::from_binary("its checkpoint", &saved)?),
                None => Entrance::new(listing.lateness),
            })),
            Some(writer) => {
                let subject = wire::mark_subject(&registry.connection, &name);
                let subscriber = (registry.connection.client().subscribe(subject).await)
                    .map_err(|error| Error::new(format!("cannot follow `{name}`: {error}")))?;
                let mut marks = Marks {
                    subscriber,
                    ahead: VecDeque::new(),
                    complete: Position::MIN,
                    origin: None,
                };
                // Its writer may have stopped, and will not repeat its last mark then.
                if let Some(mark) = registry.progress(writer).await?.written.remove(&name) {
                    marks.add(mark);
                    marks.reach(read);
                }
                Source::Worker(marks)
            }
        };
        let stream = registry.stream(&name, listing.writer.is_none()).await?;
        Ok(Self {
            reader: stream.reader(if read == 0 { 0 } else { read + 1 }),
            name,
            read,
            source,
        })
    }

    /// Waits for something to [`absorb`](Self::absorb). Nothing is lost if it is cancelled.
    pub async fn next(&mut self) -> Result<Arrival, Error> {
        let Source::Worker(marks) = &mut self.source else {
            return self.reader.next().await.map(Arrival::Item);
        };
        tokio::select! {
            item = self.reader.next() => item.map(Arrival::Item),
            Some(message) = marks.subscriber.next() => {
                from_json("a stream's watermark", &message.payload).map(Arrival::Mark)
            }
        }
    }

    /// `give` gets the elements that follow from an arrival, and `reject` the events that do not.
    pub fn absorb(
        &mut self,
        arrival: Arrival,
        give: &mut impl FnMut(Position, &[u8]),
        reject: &mut impl FnMut(u64, Rejected),
    ) -> Result<(), Error> {
        match (arrival, &mut self.source) {
            (Arrival::Item(item), Source::Input(entrance)) => {
                self.read = item.sequence;
                let arrival = steps::Arrival {
                    sequence: item.sequence,
                    stamp: cedro::Instant::from_micros(item.time),
                    times: item.header(steps::TIMES_HEADER),
                    clock: item.header(steps::CLOCK_HEADER),
                    payload: &item.payload,
                };
                entrance.message(&arrival, give, &mut |why| reject(item.sequence, why));
            }
            (Arrival::Item(item), Source::Worker(marks)) => {
                let position = wire::position(&item).ok_or_else(|| {
                    Error::invalid(format!(
                        "message {} of the stream `{}` is not from a worker of this version",
                        item.sequence, self.name
                    ))
                })?;
                self.read = item.sequence;
                give(position, &item.payload);
                marks.complete = marks.complete.max(position.before());
                marks.reach(self.read);
            }
            (Arrival::Mark(mark), Source::Worker(marks)) => {
                marks.add(mark);
                marks.reach(self.read);
            }
            (Arrival::Mark(_), Source::Input(_)) => {}
        }
        Ok(())
    }

    /// Gives the events that still wait out the lateness.
    pub fn finish(&mut self, give: &mut impl FnMut(Position, &[u8])) {
        if let Source::Input(entrance) = &mut self.source {
            entrance.finish(give);
        }
    }

    /// Every element up to and at this position has been given.
    pub fn complete(&self) -> Position {
        match &self.source {
            Source::Input(entrance) => entrance.complete(),
            Source::Worker(marks) => marks.complete,
        }
    }

    pub fn origin(&self) -> Option<&Origin> {
        match &self.source {
            Source::Input(entrance) => entrance.origin(),
            Source::Worker(marks) => marks.origin.as_ref(),
        }
    }

    /// The last message that has been absorbed.
    pub fn read(&self) -> u64 {
        self.read
    }

    pub fn bookmark(&self) -> Bookmark {
        let entrance = match &self.source {
            Source::Input(entrance) => Some(wire::to_binary(&entrance.state)),
            Source::Worker(_) => None,
        };
        let read = self.read;
        Bookmark { read, entrance }
    }
}

impl Marks {
    fn add(&mut self, mark: Mark) {
        self.origin.get_or_insert_with(|| mark.origin.clone());
        if let Some(last) = self.ahead.back() {
            if mark.complete <= last.complete {
                return;
            }
            if mark.count == last.count || self.ahead.len() == MAX_MARKS {
                self.ahead.pop_back();
            }
        }
        self.ahead.push_back(mark);
    }

    fn reach(&mut self, read: u64) {
        while let Some(mark) = self.ahead.pop_front_if(|mark| mark.count <= read) {
            self.complete = self.complete.max(mark.complete);
        }
    }
}
