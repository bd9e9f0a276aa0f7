//! This gateway's own events and matches, numbered and kept for the others.
//!
//! The core thread writes them in the commit that it makes anyway, so what has been acknowledged
//! will be sent, and nothing else. What came over a link never goes in.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use cedro::{Instant, Query};
use cedro_io::MAX_ROW_BYTES;
use cedro_routing::{Event, GatewayId};

use super::lineage::Ancestry;
use super::{Links, Settings};
use crate::archive::Slot;
use crate::clock::{shift, span};
use crate::decode::Decoded;
use crate::record::{encode, take};
use crate::schema::Schema;
use crate::store::{Extent, Fault, OutboxRow, Store};

/// A row ends once it is this large, or an eighth of the buffer. Rows are dropped whole.
const ROW_BYTES: u64 = 64 << 10;
/// What a row takes beside its events.
const ROW_OVERHEAD: u64 = 48;
/// A gateway that has never had a link keeps this much for [`TIME_ON_TRUST`] after its start, because
/// another may be dialling it already.
const BYTES_ON_TRUST: u64 = 1 << 20;
const TIME_ON_TRUST: Duration = Duration::from_secs(10);

/// What a batch from a link brings beside its events.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arrival {
    /// How far outboxes have been taken, with this batch.
    pub cursors: Vec<(GatewayId, u64)>,
    /// The types and lineages of the matches among the events.
    pub lineages: Vec<(Arc<str>, Bytes)>,
}

pub(crate) struct Outbox {
    links: Links,
    most_bytes: u64,
    longest: cedro::Duration,
    extent: Extent,
    committed: Extent,
    /// The rows of the open transaction: the last number, the count and the events of each.
    rows: Vec<(u64, u64, Vec<u8>)>,
    oldest: Option<OutboxRow>,
    trust_left: u64,
    ancestry: Option<(Arc<Schema>, Ancestry)>,
}

impl Outbox {
    pub fn load(store: &Store, links: Links, settings: &Settings) -> Result<Self, Fault> {
        let extent = store.extent()?;
        Ok(Self {
            links,
            most_bytes: settings.buffer_bytes,
            longest: span(settings.buffer_age.0),
            extent,
            committed: extent,
            rows: Vec::new(),
            oldest: None,
            trust_left: BYTES_ON_TRUST,
            ancestry: None,
        })
    }

    fn is_on(&self) -> bool {
        let inner = &self.links.0;
        let is_young = || inner.time.steady() < inner.began.0 + TIME_ON_TRUST;
        self.links.is_in_use() || inner.feeds_cluster || (self.trust_left > 0 && is_young())
    }

    fn withhold(&self, why: &'static str, warning: String) {
        *self.links.0.counts.lock().withheld.entry(why).or_default() += 1;
        self.links.warn(warning);
    }

    fn ancestry(&mut self, schema: &Arc<Schema>) -> &mut Ancestry {
        self.ancestry.take_if(|it| !Arc::ptr_eq(&it.0, schema));
        let fresh = || (schema.clone(), Ancestry::of(schema));
        &mut self.ancestry.get_or_insert_with(fresh).1
    }

    /// `taken` are the events of `decoded` that were accepted, at the graph's times, in order.
    /// Users see those times `offset` later.
    pub fn add_events(
        &mut self,
        store: &Store,
        decoded: &Decoded,
        mut taken: impl DoubleEndedIterator<Item = (Instant, Slot)>,
        offset: i64,
    ) -> Result<(), Fault> {
        let arrival = &decoded.batch.arrival;
        if decoded.batch.origin.is_none() {
            while let Some((time, slot)) = taken.next().filter(|_| self.is_on()) {
                let (event_type, json) = decoded.texts.get(slot);
                self.add(event_type, shift(time, offset), json, &[]);
            }
        } else if let Some((latest, _)) = taken.next_back() {
            for (event_type, lineage) in &arrival.lineages {
                (self.ancestry(&decoded.schema)).note(event_type, lineage, latest);
            }
        }
        (arrival.cursors.iter()).try_for_each(|&(origin, cursor)| store.set_origin(origin, cursor))
    }

    /// `json` is the match as it is stored.
    pub fn add_match(
        &mut self,
        schema: &Arc<Schema>,
        found: &cedro::Match<'_>,
        json: &str,
        offset: i64,
    ) {
        if !self.is_on() {
            return;
        }
        let (query, ancestry) = (
            &schema.program.queries()[found.query()],
            self.ancestry(schema),
        );
        let Some(lineage) = ancestry.lineage(found.query(), found.start()) else {
            let name = query.name();
            let why = format!(
                "`{name}` and a query of another gateway feed each other; a match that its own \
                 query led to is not sent on"
            );
            return self.withhold("loop", why);
        };
        ancestry.note(query.event_type(), &lineage, found.time());
        let (time, json) = (shift(found.time(), offset), as_event(query, json));
        self.add(query.event_type(), time, &json, &lineage);
    }

    fn add(&mut self, event_type: &str, time: Instant, json: &[u8], lineage: &[u8]) {
        let bytes = event_type.len() + json.len();
        self.trust_left = self.trust_left.saturating_sub(bytes as u64);
        if !self.is_on() {
            return;
        }
        // No gateway would take it. Only a match can be so large.
        if json.len() > MAX_ROW_BYTES {
            let why = format!("a match of over {MAX_ROW_BYTES} bytes is not sent over links");
            return self.withhold("size", why);
        }
        if self.rows.is_empty() {
            let seen = self.links.0.seen.load(Ordering::SeqCst);
            self.extent.last = self.extent.last.max(seen);
        }
        let full = ROW_BYTES.min(self.most_bytes / 8);
        let open = self.rows.pop_if(|row| (row.2.len() as u64) < full);
        let (_, count, mut events) = open.unwrap_or_default();
        encode(&(event_type, time, json.len(), lineage.len()), &mut events);
        events.extend_from_slice(json);
        events.extend_from_slice(lineage);
        self.extent.last += 1;
        self.rows.push((self.extent.last, count + 1, events));
    }

    /// Writes its part of the commit that follows.
    pub fn prepare(&mut self, store: &Store) -> Result<(), Fault> {
        if self.rows.is_empty() && self.extent.events == 0 {
            return Ok(());
        }
        let now = self.links.0.time.wall();
        for (last, count, events) in self.rows.drain(..) {
            store.add_to_outbox((last, count), now, &events)?;
            self.extent.events += count;
            self.extent.bytes += events.len() as u64 + ROW_OVERHEAD;
        }
        let most_bytes = if self.is_on() { self.most_bytes } else { 0 };
        loop {
            if self.oldest.is_none() {
                self.oldest = store.oldest_in_outbox()?;
            }
            // The newest row stays whatever its size, or a large event could never be sent.
            let is_full = |row: &OutboxRow| {
                self.extent.bytes > most_bytes && (row.last < self.extent.last || most_bytes == 0)
            };
            let is_over = |row: &mut OutboxRow| is_full(row) || now - row.logged > self.longest;
            let Some(row) = self.oldest.take_if(is_over) else {
                break;
            };
            store.drop_from_outbox(row.last)?;
            self.extent.events = self.extent.events.saturating_sub(row.events);
            self.extent.bytes = self.extent.bytes.saturating_sub(row.bytes + ROW_OVERHEAD);
        }
        match self.extent == self.committed {
            true => Ok(()),
            false => store.set_extent(&self.extent),
        }
    }

    /// Lets the links send what the commit held, before anybody is answered.
    pub fn publish(&mut self) {
        if std::mem::replace(&mut self.committed, self.extent) != self.extent {
            *self.links.0.extent.lock() = self.extent;
            self.links.0.logged.send_replace(self.extent.last);
            self.links.0.wakes_driver.notify_one();
        }
    }
}

/// A stored match without what only this gateway says of it, and with its fields' own names.
pub(crate) fn as_event(query: &Query, stored: &str) -> Vec<u8> {
    let mut json = Vec::with_capacity(stored.len());
    for member in cedro_io::members(stored.as_bytes()) {
        let name = member.name();
        let name = match name.trim_end_matches('_') {
            "id" | "late" if !name.ends_with('_') => continue,
            bare @ ("id" | "late") if !query.fields().iter().any(|it| *it == name) => bare,
            _ => &name,
        };
        json.push(if json.is_empty() { b'{' } else { b',' });
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(&mut json, name);
        json.push(b':');
        member.write_value(&mut json);
    }
    json.push(b'}');
    json
}

/// The events of a row, whose checksum has been found right.
pub(super) fn events(row: Vec<u8>) -> impl Iterator<Item = Event> {
    let mut row = Bytes::from(row);
    std::iter::from_fn(move || {
        let mut rest = &row[..];
        let (event_type, time, json, lineage): (&str, _, usize, usize) = take(&mut rest)?;
        let (json, rest) = rest.split_at_checked(json)?;
        let (lineage, rest) = rest.split_at_checked(lineage)?;
        let mut event = Event::new(event_type, time, row.slice_ref(json));
        event.lineage = row.slice_ref(lineage);
        row = row.slice_ref(rest);
        Some(event)
    })
}
