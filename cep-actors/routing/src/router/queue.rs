//! Back pressure. Events need credit, and a gateway gives none while it cannot pass them on.
//!
//! Filters and waves wait in the same queue, because their meaning lies in their order among the
//! events. A link only ever waits for links further along a tree, so nothing waits in a circle.

use super::{Action, Fault, Router};
use crate::Message;
use std::collections::VecDeque;

/// The most bytes of control messages that may wait behind events.
const MAX_WAITING_CONTROL: usize = 64 * 1024 * 1024;
/// What a waiting message takes besides its content.
const SLOT_BYTES: usize = size_of::<(Message, usize)>();

#[derive(Debug, Default)]
pub(super) struct Queue {
    waiting: VecDeque<(Message, usize)>,
    event_bytes: usize,
    control_bytes: usize,
    /// What may still be sent. One event may overdraw it, so that any size gets through.
    credit: i64,
    /// The same, for the neighbour.
    granted: i64,
}

impl Queue {
    pub fn push(&mut self, message: Message) {
        let weight = message.weight();
        match message.is_event() {
            true => self.event_bytes += weight,
            false => self.control_bytes += weight + SLOT_BYTES,
        }
        self.waiting.push_back((message, weight));
    }

    fn pop(&mut self) -> Option<Message> {
        let may_go = |next: &mut (Message, usize)| self.credit > 0 || !next.0.is_event();
        let (message, weight) = self.waiting.pop_front_if(may_go)?;
        if message.is_event() {
            self.event_bytes -= weight;
            self.credit -= weight as i64;
        } else {
            self.control_bytes -= weight + SLOT_BYTES;
        }
        Some(message)
    }

    /// Filters outlive a view: both ends go on from the sets that they have.
    pub fn keep_only_filters(&mut self) {
        (self.event_bytes, self.control_bytes) = (0, 0);
        for (message, _) in std::mem::take(&mut self.waiting) {
            if matches!(
                message,
                Message::Advertisements(_) | Message::Subscriptions(_)
            ) {
                self.push(message);
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.event_bytes + self.control_bytes
    }

    pub fn has_room(&self, window: u32) -> bool {
        self.event_bytes < window as usize
    }

    pub fn add_credit(&mut self, bytes: u32) {
        self.credit = self.credit.saturating_add(bytes.into());
    }

    /// Accounts for an event from the neighbour.
    pub fn charge(&mut self, weight: usize) -> Result<(), Fault> {
        if self.granted <= 0 {
            return Err(Fault::Protocol("an event without credit"));
        }
        self.granted -= weight as i64;
        Ok(())
    }

    /// The credit that the neighbour is owed, once that is worth a message.
    fn owed(&self, window: u32) -> Option<u32> {
        let owed = u32::try_from(i64::from(window) - self.granted).unwrap_or(u32::MAX);
        (owed > window / 2).then_some(owed)
    }
}

impl Router {
    /// Sends what has credit, and gives credit where there is room again.
    pub(super) fn drain_queues(&mut self) {
        let window = self.settings.window;
        let (mut stalled, mut owed) = (Vec::new(), Vec::new());
        for (&peer, link) in &mut self.links {
            while let Some(message) = link.queue.pop() {
                self.actions.push_back(Action::Send(peer, message));
            }
            if link.queue.control_bytes > MAX_WAITING_CONTROL {
                stalled.push(peer);
            }
            owed.extend(link.queue.owed(window).map(|bytes| (peer, bytes)));
        }
        for (peer, bytes) in owed {
            let mut onward = (self.links[&peer].fed.iter()).filter_map(|to| self.links.get(to));
            if !self.congested
                && onward.all(|link| link.queue.has_room(window))
                && let Some(link) = self.links.get_mut(&peer)
            {
                link.fed.clear();
                link.queue.granted += i64::from(bytes);
                self.actions
                    .push_back(Action::Send(peer, Message::Credit(bytes)));
            }
        }
        for peer in stalled {
            self.close(peer, Fault::Stalled);
        }
    }
}
