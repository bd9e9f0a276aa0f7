//! Reads this gateway's own log, at its own pace for each tree link.

use super::{Action, Router, Warning, history::History, link::Link};
use crate::{Event, GatewayId, Message, message::Place};
use std::time::Duration;

#[derive(Debug)]
pub(super) struct Log {
    pub head: u64,
    history: History,
    /// The numbers after which a page has been asked for, and up to which the log went then.
    asked: Option<(u64, u64)>,
    /// The link for which the last page was read. They take turns.
    last_served: GatewayId,
}

impl Log {
    pub fn new(head: u64) -> Self {
        Self {
            head,
            history: History::new(head),
            asked: None,
            last_served: GatewayId(0),
        }
    }
}

/// One link's place in the log.
#[derive(Debug)]
pub(super) struct Reader {
    /// Everything up to here has been queued or passed over.
    pub position: u64,
    /// Events up to here are only for gateways with a cursor.
    backlog_end: u64,
    /// The log's head when the reader started.
    start_head: u64,
}

impl Reader {
    pub fn has_caught_up(&self) -> bool {
        self.position >= self.start_head
    }

    fn place(&self, origin: GatewayId, seq: u64) -> Place {
        let backlog = seq <= self.backlog_end;
        Place {
            origin,
            seq,
            backlog,
        }
    }
}

impl Link {
    fn position(&self) -> Option<u64> {
        self.reader.as_ref().map(|reader| reader.position)
    }

    /// Moves the reader on, and has the other side told by a time.
    fn pass_to(&mut self, origin: GatewayId, seq: u64, due: Duration) {
        let Some(reader) = &mut self.reader else {
            return;
        };
        reader.position = seq;
        // A mark within the backlog would give a newcomer a cursor in the past.
        if seq >= reader.backlog_end {
            self.marks.insert(origin, seq);
            self.report_by(due);
        }
    }

    /// Reports the events from the reader's position up to a number as lost.
    fn lose_to(&mut self, origin: GatewayId, last: u64, due: Duration) {
        let Some(reader) = self.reader.as_ref().filter(|r| r.position < last) else {
            return;
        };
        let split = reader.backlog_end.clamp(reader.position, last);
        for (after, seq) in [(reader.position, split), (split, last)] {
            if after < seq && !self.subscriptions.held.is_empty() {
                let place = reader.place(origin, seq);
                self.queue.push(Message::Gap { place, after });
            }
        }
        self.pass_to(origin, last, due);
    }
}

impl Router {
    /// The log has grown: its last event has this number, and is durable.
    pub fn logged(&mut self, head: u64) {
        if head > self.log.head {
            self.log.head = head;
            self.log.history.note(self.now, head);
            self.unsettled = true;
        }
    }

    /// Answers [`Action::Read`] with the next events and their numbers, in order, and as many as
    /// is convenient. A number that is left out, or an empty page, means that the log has lost
    /// those events.
    pub fn page(&mut self, events: Vec<(u64, Event)>) {
        let Some((after, head)) = self.log.asked.take() else {
            return;
        };
        self.unsettled = true;
        self.update_view();
        if self.must_advertise() {
            (events.iter()).for_each(|(_, event)| self.advertise_for(event));
        }
        if self.waves.awaits_subscriptions() {
            return;
        }
        let (origin, window, due) = (self.settings.id, self.settings.window, self.progress_due());
        // The page says nothing about what lies before it.
        let served = |link: &&mut Link| link.position().is_some_and(|position| position >= after);
        let mut links: Vec<_> = self.links.values_mut().filter(served).collect();
        if events.is_empty() {
            (links.iter_mut()).for_each(|link| link.lose_to(origin, head, due));
        }
        for (seq, event) in events {
            links.retain(|link| link.queue.has_room(window));
            if links.is_empty() {
                break;
            }
            if seq > self.log.head {
                // `logged` has yet to tell of this one, but those before it are known to be lost.
                (links.iter_mut()).for_each(|link| link.lose_to(origin, self.log.head, due));
                break;
            }
            let wanted_by = self.filters.wanted.matching(&event);
            for link in &mut links {
                link.lose_to(origin, seq.saturating_sub(1), due);
                let Some(reader) = link.reader.as_ref().filter(|r| r.position < seq) else {
                    continue;
                };
                if wanted_by.binary_search(&link.neighbour.id).is_ok() {
                    let (place, event) = (reader.place(origin, seq), event.clone());
                    link.queue.push(Message::Event { place, event });
                }
                link.pass_to(origin, seq, due);
            }
        }
    }

    /// Starts reading for each tree link, from the earliest place that anyone behind it needs.
    pub(super) fn start_readers(&mut self) {
        let (origin, head, due) = (self.settings.id, self.log.head, self.progress_due());
        for link in self.links.values_mut().filter(|link| link.in_tree) {
            let want = link.want(origin);
            let after = want.and_then(|want| want.after);
            let backlog_end = want.and_then(|want| want.look_back).map_or(head, |age| {
                let since = link.resumed_at.saturating_sub(age);
                self.log.history.head_before(since)
            });
            if let Some(seen) = after.filter(|&after| after > head) {
                self.actions
                    .push_back(Action::Warn(Warning::Rewound { seen }));
            }
            let position = after.unwrap_or(head).min(backlog_end);
            link.reader = Some(Reader {
                position,
                backlog_end,
                start_head: head,
            });
            link.pass_to(origin, position, due);
        }
    }

    /// The log need not be read for a link behind which nothing is wanted.
    pub(super) fn pass_over_unwanted(&mut self) {
        if self.must_advertise() {
            return;
        }
        let (origin, head, due) = (self.settings.id, self.log.head, self.progress_due());
        for link in self.links.values_mut() {
            if link.subscriptions.held.is_empty() && link.position().is_some_and(|at| at < head) {
                link.pass_to(origin, head, due);
            }
        }
    }

    pub(super) fn ask_for_page(&mut self) {
        if self.log.asked.is_some() || self.waves.awaits_subscriptions() {
            return;
        }
        let behind = self.links.iter().filter_map(|(&peer, link)| {
            let position = link.position().filter(|&at| at < self.log.head)?;
            let has_room = link.queue.has_room(self.settings.window);
            has_room.then_some((peer <= self.log.last_served, peer, position))
        });
        if let Some((_, peer, after)) = behind.min() {
            self.log.last_served = peer;
            self.log.asked = Some((after, self.log.head));
            self.actions.push_back(Action::Read { after });
        }
    }

    pub(super) fn progress_due(&self) -> Duration {
        self.now.saturating_add(self.settings.progress_every)
    }
}
