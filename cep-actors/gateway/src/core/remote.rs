//! What the links change about the admission of events.

use cedro::{Duration, Instant};
use cedro_lang::fold;

use super::Core;
use super::admit::{GRACE, Submission};
use super::print::UNCONFIRMED;
use crate::Batch;
use crate::decode::{Decoded, Entry};

impl Core {
    /// Under the events' clock, a batch of this gateway's own comes in after all that the others
    /// accepted before it. That gives equal times their order, and an event without one its time.
    pub(super) fn awaits_flush(&mut self, submission: &mut Submission) -> bool {
        let (decoded, follows_wall) = (&submission.decoded, self.follows_wall());
        let horizon = &mut self.linked.horizon;
        if submission.flush.is_none()
            && !follows_wall
            && !self.linked.sources.gateways.is_empty()
            && decoded.batch.origin.is_none()
            && (decoded.events.iter()).any(|it| horizon.has_sources() || it.time.is_none())
        {
            submission.flush = Some(horizon.ask());
        }
        !self.is_flushed_for(submission)
    }

    pub(super) fn is_flushed_for(&self, submission: &Submission) -> bool {
        (submission.flush).is_none_or(|number| self.linked.horizon.has_finished(number))
    }

    /// The time from which an event of this batch may have been held up by a link, and so is moved
    /// however late it is.
    pub(super) fn excused_from(&self, batch: &Batch) -> Instant {
        let Some(origin) = batch.origin else {
            return match batch.is_backlog {
                true => Instant::MIN,
                false => Instant::MAX,
            };
        };
        let grace = match self.follows_wall() {
            true => GRACE,
            false => Duration::ZERO,
        };
        self.linked.horizon.synced(&origin.to_string()) - grace
    }

    /// Whether a late event is moved. Another gateway's match is, since it can be of any age.
    pub(super) fn is_excused(&self, route: usize, time: Instant, from: Instant) -> bool {
        from < Instant::MAX
            && (time + self.schema.routes[route].latency >= from || {
                let name = self.type_of(route);
                let mut gateways = self.linked.sources.gateways.values();
                gateways.any(|it| it.pulse.makes.contains_key(&name))
            })
    }

    fn type_of(&self, route: usize) -> String {
        fold(self.schema.program.inputs()[self.schema.routes[route].input].name())
    }

    /// `taken` has each event's time and its own time, and is in order.
    pub(super) fn note_taken(
        &mut self,
        submission: &Submission,
        taken: &[(Instant, Instant, &Entry)],
    ) {
        let (decoded, Some(&(newest, ..))) = (&submission.decoded, taken.last()) else {
            return;
        };
        match decoded.batch.origin {
            Some(_) => self.note_unconfirmed(decoded, taken),
            None => self.linked.newest = self.linked.newest.max(newest),
        }
        if submission.flush.is_some() {
            let known = (newest - self.lateness()).min(self.linked.sources.done());
            self.linked.horizon.extend(known);
        }
        if self.follows_wall() && self.linked.horizon.has_sources() {
            let latencies = self.schema.routes.iter().map(|route| route.latency);
            let due = self.free_target() - latencies.max().unwrap_or_default();
            let mut overdue = taken.iter().take_while(|it| it.0 < due);
            if overdue.any(|&(time, own, entry)| time == own && entry.route.is_some()) {
                self.linked.horizon.stir();
            }
        }
    }

    fn note_unconfirmed(&mut self, decoded: &Decoded, taken: &[(Instant, Instant, &Entry)]) {
        for &(time, _, entry) in taken {
            let text = str::from_utf8(decoded.text(&entry.place));
            if let Some(route) = entry.route
                && text.is_ok_and(|text| text.contains(UNCONFIRMED))
            {
                self.linked.add_unconfirmed(self.type_of(route), time);
            }
        }
    }
}
