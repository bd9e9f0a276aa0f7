//! Delivers and relays what comes from other gateways' logs, and keeps the cursors in them.

use super::{Action, Fault, Router};
use crate::{Event, GatewayId, Message, message::Place};

/// A relay gathers progress for this share of the origins' interval.
const RELAY_SHARE: u32 = 10;

impl Router {
    pub(super) fn on_event(
        &mut self,
        from: GatewayId,
        place: Place,
        event: Event,
    ) -> Result<(), Fault> {
        self.check_origin(from, place.origin)?;
        let is_new = self.move_cursor(place).is_some();
        let mut fed = Vec::new();
        for who in self.filters.wanted.matching(&event) {
            if who == self.settings.id && is_new {
                let (origin, seq, event) = (place.origin, place.seq, event.clone());
                self.actions
                    .push_back(Action::Deliver { origin, seq, event });
            } else if let Some(link) = self.links.get_mut(&who)
                && who != from
                && link.in_tree
                && link.lacks(place)
            {
                let event = event.clone();
                link.queue.push(Message::Event { place, event });
                fed.push(who);
            }
        }
        if let Some(link) = self.links.get_mut(&from) {
            link.fed.extend(fed);
        }
        Ok(())
    }

    pub(super) fn on_gap(
        &mut self,
        from: GatewayId,
        place: Place,
        after: u64,
    ) -> Result<(), Fault> {
        let origin = place.origin;
        self.check_origin(from, origin)?;
        if after >= place.seq {
            return Err(Fault::Protocol("a gap that ends before it begins"));
        }
        if let Some(before) = self.move_cursor(place) {
            if self.filters.subscribed_for(self.now).is_some() {
                let events = place.seq - before.max(after);
                self.actions.push_back(Action::Gap { origin, events });
            }
            self.actions
                .push_back(Action::Advance(vec![(origin, place.seq)]));
        }
        for (&peer, link) in &mut self.links {
            let wants_any = !link.subscriptions.held.is_empty();
            if peer != from && link.in_tree && wants_any && link.lacks(place) {
                link.queue.push(Message::Gap { place, after });
            }
        }
        Ok(())
    }

    pub(super) fn on_progress(
        &mut self,
        from: GatewayId,
        mut marks: Vec<(GatewayId, u64)>,
    ) -> Result<(), Fault> {
        for &(origin, _) in &marks {
            self.check_origin(from, origin)?;
        }
        let due = (self.now).saturating_add(self.settings.progress_every / RELAY_SHARE);
        for (&peer, link) in &mut self.links {
            if peer != from && link.in_tree {
                link.marks.extend(marks.iter().copied());
                link.report_by(due);
            }
        }
        // Also where the cursor stands there already: an event in transit moves it unstored.
        marks.retain(|&(origin, seq)| {
            let cursor = self.cursors.entry(origin).or_default();
            *cursor = seq.max(*cursor);
            *cursor == seq
        });
        if !marks.is_empty() {
            self.actions.push_back(Action::Advance(marks));
        }
        Ok(())
    }

    pub(super) fn send_progress_if_due(&mut self) {
        for link in self.links.values_mut() {
            if link.progress_due.is_some_and(|due| due <= self.now) {
                link.report();
            }
        }
    }

    fn check_origin(&self, from: GatewayId, origin: GatewayId) -> Result<(), Fault> {
        match self.topology.via(origin) == Some(from) {
            true => Ok(()),
            false => Err(Fault::Protocol("news of a gateway that is not behind it")),
        }
    }

    /// Moves the cursor to a place that is new here, and says where it stood.
    fn move_cursor(&mut self, place: Place) -> Option<u64> {
        let cursor = self.cursors.get(&place.origin).copied();
        let before = cursor.or((!place.backlog).then_some(0))?;
        (place.seq > before).then(|| {
            self.cursors.insert(place.origin, place.seq);
            before
        })
    }
}
