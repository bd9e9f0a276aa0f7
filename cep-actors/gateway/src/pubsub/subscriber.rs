//! Reading a subscription's mailbox.

use std::sync::Arc;

use super::registry::Mailbox;
use super::{Edit, PubSubError};
use crate::Hub;
use crate::core::Command;

/// What a [`Subscriber`] gets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notification {
    /// An event that the filter accepts, or a match of the pattern.
    #[non_exhaustive]
    Event {
        /// It rises by one from 1 within the subscription.
        id: u64,
        /// One JSON object that begins with `type` and `time`, without a newline.
        json: String,
    },
    /// Events were dropped unconfirmed, for want of room.
    #[non_exhaustive]
    Missed {
        /// That of the last of them.
        id: u64,
        /// How many.
        count: u64,
    },
}

impl Notification {
    /// What to [confirm](Subscriber::confirm) once this is dealt with.
    pub fn id(&self) -> u64 {
        let (Self::Event { id, .. } | Self::Missed { id, .. }) = self;
        *id
    }
}

/// Reads a subscription in order. Dropping it does not end the subscription.
pub struct Subscriber {
    hub: Hub,
    name: String,
    mailbox: Arc<Mailbox>,
    position: u64,
}

impl Hub {
    /// A reader of a subscription that has been made. It goes on after what was last confirmed.
    pub fn subscriber(&self, name: &str) -> Result<Subscriber, PubSubError> {
        let mailbox = self.shared.pubsub.subscription(name)?.mailbox.clone();
        mailbox.readers.send_modify(|count| *count += 1);
        let position = mailbox.marks.borrow().confirmed;
        Ok(Subscriber {
            hub: self.clone(),
            name: name.into(),
            mailbox,
            position,
        })
    }
}

impl Subscriber {
    /// Waits for the next events: at most `most`, and about a mebibyte. If the wait is cancelled,
    /// none is skipped.
    pub async fn next(&mut self, most: usize) -> Result<Vec<Notification>, PubSubError> {
        loop {
            self.wait().await?;
            let page = self.read(most.max(1)).await?;
            if !page.is_empty() {
                return Ok(page);
            }
        }
    }

    /// Records on the disk that all up to `id` is dealt with, so that it need not be kept.
    pub async fn confirm(&self, id: u64) -> Result<(), PubSubError> {
        self.check(id)?;
        let edit = Edit::Confirm(self.mailbox.key, id);
        Ok(self.hub.ask(|reply| Command::PubSub(edit, reply)).await?)
    }

    /// Goes on after `id`, or after what has been confirmed if that is later.
    pub fn seek(&mut self, id: u64) -> Result<(), PubSubError> {
        self.check(id)?;
        self.position = id.max(self.mailbox.marks.borrow().confirmed);
        Ok(())
    }

    pub(crate) fn position(&self) -> u64 {
        self.position
    }

    /// An id from an earlier subscription of the same name must not hide new events.
    fn check(&self, id: u64) -> Result<(), PubSubError> {
        match *self.mailbox.marks.borrow() {
            marks if marks.has_ended => Err(PubSubError::Unknown(format!(
                "the subscription `{}` has ended",
                self.name
            ))),
            marks if id > marks.last => Err(PubSubError::Invalid(format!(
                "the subscription `{}` has no event {id}; its last is {}",
                self.name, marks.last
            ))),
            _ => Ok(()),
        }
    }

    /// Returns when there is something to read.
    pub(crate) async fn wait(&self) -> Result<(), PubSubError> {
        let mut marks = self.mailbox.marks.subscribe();
        tokio::select! {
            biased;
            () = self.hub.stopping() => Err(PubSubError::Stopped),
            _ = marks.wait_for(|it| it.has_ended || it.last > self.position) => Ok(()),
        }
    }

    /// What there is now.
    pub(crate) async fn read(&mut self, most: usize) -> Result<Vec<Notification>, PubSubError> {
        let (key, after, last) = (self.mailbox.key, self.position, self.last());
        let rows = self.hub.read(move |it| it.notices(key, after, last, most));
        let rows = rows.await?;
        // What was confirmed meanwhile is gone too, but not missed.
        self.seek(after)?;
        let gone = rows.first().map_or(last, |(id, _)| id - 1);
        let missed = (most > 0 && gone > self.position).then(|| Notification::Missed {
            id: gone,
            count: gone - self.position,
        });
        let events = (rows.into_iter()).map(|(id, json)| Notification::Event { id, json });
        let page = Vec::from_iter(missed.into_iter().chain(events));
        self.position = page.last().map_or(self.position, Notification::id);
        Ok(page)
    }

    fn last(&self) -> u64 {
        self.mailbox.marks.borrow().last
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.mailbox.readers.send_modify(|count| *count -= 1);
    }
}
