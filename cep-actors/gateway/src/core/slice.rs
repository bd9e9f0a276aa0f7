//! Runs the graph for a moment, and numbers its matches.

use std::time;

use cedro::{Datum, Instant};

use super::placed::{as_part, post_occurrence};
use super::{Core, Marks};
use crate::clock::{real, shift};
use crate::store::Fault;

/// How long the graph runs before commands are looked at again.
const SLICE: time::Duration = time::Duration::from_micros(500);
const EVENTS_PER_SLICE: usize = 4096;
const MESSAGES_BETWEEN_READINGS: u32 = 16;
/// A match waits for others to share its commit for a tenth of its deadline, or at most this.
const LONGEST_GATHERING: time::Duration = time::Duration::from_millis(20);

impl Core {
    /// Gives the graph the events that are due by `target`.
    pub(super) fn post_due(&mut self, target: Instant, most: usize) {
        let (offset, inputs) = (self.stamp_offset(), self.schema.program.inputs());
        let (graph, routes) = (&mut self.graph, &self.schema.routes);
        self.held.take(target, most, |record| {
            let mut few = [Datum::Missing; 8];
            let (mut values, mut count) = (record.values(), 0);
            for (slot, value) in few.iter_mut().zip(&mut values) {
                (*slot, count) = (value, count + 1);
            }
            let many: Option<Vec<_>> =
                (values.next()).map(|next| few.into_iter().chain([next]).chain(values).collect());
            graph.advance(record.time);
            let values = many.as_deref().unwrap_or(&few[..count]);
            let input = routes[record.route].input;
            let posted = match inputs[input].is_part() {
                true => post_occurrence(graph, (input, record.time), values, offset),
                false => graph.post(input, record.time, values),
            };
            self.counts.posted[input] += 1;
            debug_assert!(posted.is_ok(), "it was in time when it was admitted");
        });
    }

    pub(super) fn run_slice(&mut self, target: Instant) -> Result<(), Fault> {
        self.post_due(target, EVENTS_PER_SLICE);
        // The graph's time must not pass an event that it has yet to be given.
        let limit = self.held.next_time().map_or(target, |it| it.min(target));
        let (began, mut count) = (time::Instant::now(), 0_u32);
        loop {
            while let Some(due) = self.graph.next_release().filter(|&due| due <= limit) {
                self.graph.advance(due);
            }
            if let Some((object, operand)) = self.graph.next_arrival() {
                self.counts.arrived[object][operand] += 1;
            }
            if !self.graph.run_one() {
                break;
            }
            // Taken after each message, a query's matches come in the same order however the
            // slices fall, which recovery relies on.
            self.store_matches()?;
            count += 1;
            if count.is_multiple_of(MESSAGES_BETWEEN_READINGS) && began.elapsed() >= SLICE {
                let cost = began.elapsed().as_secs_f64() / f64::from(count);
                self.message_cost += (cost - self.message_cost) / 8.0;
                break;
            }
        }
        self.journal.worked(began.elapsed());
        Ok(())
    }

    fn store_matches(&mut self) -> Result<(), Fault> {
        let (offset, lateness) = (self.stamp_offset(), self.lateness());
        for found in self.graph.matches() {
            let index = found.query();
            self.counts.matched[index] += 1;
            self.progress.stored[index] += 1;
            if self.repeats[index] > 0 {
                self.repeats[index] -= 1;
                continue;
            }
            let query = &self.schema.program.queries()[index];
            let decidable = found.time() + query.latency() + lateness;
            let is_late = decidable < self.resumed;
            let marks = Marks {
                is_late,
                is_unconfirmed: (self.linked).is_unconfirmed(index, found.start(), found.time()),
            };
            let patience = (real(query.deadline()) / 10).min(LONGEST_GATHERING);
            (self.pending).add_match(index, (!is_late).then_some(decidable), patience);
            if index >= self.schema.written.queries().len() {
                let json = as_part(&found, query, marks, offset);
                self.outbox.add_match(&self.schema, &found, &json, offset);
                continue;
            }
            self.progress.last_match += 1;
            let id = self.progress.last_match;
            let json = self.printer.print(&found, id, marks, offset);
            self.store.add_match(id, query, &json)?;
            (self.mailboxes).add_match(&self.store, query, shift(found.time(), offset), &json)?;
            (self.spool).add_match(query.event_type(), shift(found.time(), offset), &json);
            self.outbox.add_match(&self.schema, &found, &json, offset);
        }
        Ok(())
    }
}
