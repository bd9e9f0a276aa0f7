//! Which batches come in now, and what time each of their events gets.

use std::sync::Arc;
use std::time;

use cedro::{Duration, Instant};
use serde_json::json;
use tokio::sync::oneshot::Sender;

use super::Core;
use crate::archive::Kind;
use crate::clock::{seconds, shift, span};
use crate::decode::{Decoded, Entry, Place};
use crate::placement::occurrence::is_hidden;
use crate::record::{Record, write_run};
use crate::store::Fault;
use crate::{Problem, Reason, Receipt};

/// Without a set lateness, an event that is at most this late is moved and not left out. Many
/// devices stamp in whole seconds.
pub(super) const GRACE: Duration = Duration::from_secs(2);
const MOST_QUEUED: usize = 1_000_000;
/// A backlog of fewer seconds than this holds back nothing.
const SHORT_BACKLOG: f64 = 0.02;
const PROBLEMS_IN_RECEIPT: usize = 20;
/// Of each event that is left out.
const KEPT_BYTES: usize = 4096;

pub(crate) struct Submission {
    pub(super) decoded: Decoded,
    /// The number of the flush that it waits for.
    pub(super) flush: Option<u64>,
    key: Option<(Vec<u8>, u32)>,
    reply: Sender<Verdict>,
    since: time::Instant,
}

impl Submission {
    pub fn new(decoded: Decoded, key: Option<(Vec<u8>, u32)>, reply: Sender<Verdict>) -> Self {
        Self {
            decoded,
            flush: None,
            key,
            reply,
            since: time::Instant::now(),
        }
    }
}

/// Only the first changes anything.
pub(crate) enum Verdict {
    Stored(Receipt),
    /// A request with the same key and body has been stored.
    Repeated(Receipt),
    /// A request with the same key and another body has been stored.
    KeyReused,
    /// This line is no event, for this reason.
    Broken(u64, String),
    /// There was no room for as long as a request may wait.
    Busy,
    /// The queries have changed since it was decoded.
    Stale,
}

/// Why one event is left out.
enum Objection<'a> {
    Behind(Duration),
    Ahead(Duration),
    Invalid(&'a str),
}

impl Core {
    pub(super) fn admit_parked(&mut self) -> Result<(), Fault> {
        for _ in 0..self.parked.len() {
            let Some(mut submission) = self.parked.pop_front() else {
                break;
            };
            if !Arc::ptr_eq(&submission.decoded.schema, &self.schema) {
                let _ = submission.reply.send(Verdict::Stale);
            } else if !self.awaits_flush(&mut submission) && self.has_room_for(&submission) {
                let verdict = self.admit(&submission)?;
                self.pending.answer(submission.reply, verdict);
            } else if submission.since.elapsed() > self.config.limits.timeout.0 {
                let _ = submission.reply.send(Verdict::Busy);
            } else if !submission.reply.is_closed() {
                self.parked.push_back(submission);
            }
        }
        Ok(())
    }

    /// A batch that would overtake the backlog always has room. One that would join it has room
    /// while the backlog can be worked off in an eighth of the time to its deadline. The margin is
    /// wide because one message leads to others, and an overdue backlog holds up what is urgent.
    pub(super) fn has_room_for(&self, submission: &Submission) -> bool {
        if self.held.bytes() > self.config.limits.waiting_bytes {
            return false;
        }
        let Some(due) = self.graph.next_deadline() else {
            return true;
        };
        let (now, queued) = (self.target(), self.graph.queued());
        let allowed = (seconds(due - now) / 8.0).max(SHORT_BACKLOG);
        let is_short = queued < MOST_QUEUED && queued as f64 * self.message_cost < allowed;
        let overtakes = now + submission.decoded.deadline < due;
        overtakes || (is_short && self.changes.is_empty())
    }

    fn admit(&mut self, submission: &Submission) -> Result<Verdict, Fault> {
        let Submission { decoded, key, .. } = submission;
        if let Some((key, digest)) = key
            && let Some((earlier, receipt)) = self.store.request(key)?
        {
            return Ok(match earlier == *digest {
                true => Verdict::Repeated(receipt),
                false => Verdict::KeyReused,
            });
        }
        let (mut receipt, now) = (Receipt::default(), self.clock.now());
        let types = decoded.texts.names();
        let misplaced = self.shared.placement.notice(types, &decoded.batch.source);
        let hidden: Vec<_> = types.iter().map(|name| is_hidden(name)).collect();
        let faults = decoded.faults.iter();
        let mut left_out: Vec<_> =
            (faults.map(|fault| (&fault.place, Objection::Invalid(&fault.why)))).collect();
        let (mut taken, clock) = (Vec::with_capacity(decoded.events.len()), self.shown_clock());
        let excused = self.excused_from(&decoded.batch);
        for entry in &decoded.events {
            let refusal = misplaced[entry.whole.name as usize].as_deref();
            match refusal.map_or_else(
                || self.judge(entry, now, excused),
                |why| Err(Objection::Invalid(why)),
            ) {
                Err(objection) => left_out.push((&entry.place, objection)),
                Ok((own, time)) => {
                    receipt.accepted += 1;
                    receipt.moved += u64::from(time != own);
                    self.progress.newest = self.progress.newest.max(time);
                    receipt.ignored += u64::from(entry.route.is_none());
                    taken.push((time, own, entry));
                }
            }
        }
        let is_timer = |entry: &Entry| entry.route.is_some_and(|it| self.held.is_timer(it));
        taken.sort_by_key(|&(time, own, entry)| (time, own, !is_timer(entry)));
        let offset = self.stamp_offset();
        // The match of a part is for its query alone.
        let shown = taken.iter().filter(|it| !hidden[it.2.whole.name as usize]);
        let own = (taken.iter())
            .filter(|it| decoded.batch.origin.is_some() || !hidden[it.2.whole.name as usize])
            .map(|&(time, _, entry)| (time, entry.whole));
        self.outbox.add_events(&self.store, decoded, own, offset)?;
        // A backlog that is moved for the queries' sake keeps its times for subscribers.
        let published = shown.clone().map(|&(time, own, entry)| {
            let time = decoded.batch.origin.map_or(time, |_| own);
            (shift(time, offset), entry.whole)
        });
        (self.mailboxes).add_events(&self.store, &decoded.texts, published)?;
        let slots = shown.map(|&(time, _, entry)| (shift(time, offset), entry.whole));
        let whole = (decoded.texts.clone(), slots.collect());
        self.spool.add(&self.store, (Kind::Event, clock), whole)?;
        let read =
            (taken.iter()).filter_map(|&(time, own, it)| Some((time, own, it.route?, &it.values)));
        // By their own times, because moving late events can bunch a stream that kept its rate.
        for (_, own, route, _) in read.clone() {
            self.rates.note(route, own);
        }
        let run = write_run(read.map(|(time, _, route, values)| Record {
            time,
            route,
            values: &decoded.values[values.clone()],
        }));
        if !run.is_empty() {
            self.store.log(&run)?;
            self.journal.logged(run.len());
            self.held.add(run);
        }
        self.note_taken(submission, &taken);
        self.keep_left_out(decoded, &left_out, &mut receipt)?;
        if let Some(cursor) = &decoded.batch.cursor {
            self.store.set_cursor(&decoded.batch.source, cursor)?;
        }
        if let Some((key, digest)) = key {
            let keep = self.config.keep.idempotency_keys;
            self.store.add_request((key, *digest), &receipt, keep)?;
        }
        (self.shared.metrics.lock()).count_events(&decoded.batch.source, &receipt);
        Ok(Verdict::Stored(receipt))
    }

    /// The event's own time on the gateway's clock, and the time at which it is taken.
    fn judge(
        &self,
        entry: &Entry,
        now: Instant,
        excused: Instant,
    ) -> Result<(Instant, Instant), Objection<'static>> {
        let decided = self.graph.now();
        let Some(stamp) = entry.time else {
            let newest = self.progress.newest;
            let time = if self.follows_wall() { now } else { newest }.max(decided);
            let why = "the event has no time, and none before it has set the clock";
            return (time > Instant::MIN)
                .then_some((time, time))
                .ok_or(Objection::Invalid(why));
        };
        let ahead = stamp - shift(now, self.clock.offset());
        if ahead > span(self.config.limits.ahead.0) {
            return Err(Objection::Ahead(ahead));
        }
        let own = shift(stamp, -self.stamp_offset());
        let Some(route) = entry.route else {
            return Ok((own, own));
        };
        let latency = self.schema.routes[route].latency;
        let earliest = (decided - latency).max(self.linked.floors[route]);
        let is_lenient = self.follows_wall() && self.config.lateness.is_none();
        match earliest - own {
            Duration::ZERO => Ok((own, own)),
            behind if is_lenient && behind <= GRACE => Ok((own, earliest)),
            _ if self.is_excused(route, own, excused) => Ok((own, earliest)),
            behind => Err(Objection::Behind(behind)),
        }
    }

    /// How far the times that users see are ahead of the graph's.
    pub(super) fn stamp_offset(&self) -> i64 {
        match self.follows_wall() {
            true => self.clock.offset(),
            false => 0,
        }
    }

    fn keep_left_out(
        &mut self,
        decoded: &Decoded,
        left_out: &[(&Place, Objection<'_>)],
        receipt: &mut Receipt,
    ) -> Result<(), Fault> {
        let keep = self.config.keep.late;
        let received = shift(self.clock.now(), self.clock.offset());
        for (index, (place, objection)) in left_out.iter().enumerate() {
            match objection {
                Objection::Behind(_) => receipt.late += 1,
                _ => receipt.refused += 1,
            }
            self.progress.last_late += 1;
            if index < PROBLEMS_IN_RECEIPT {
                let (reason, why) = self.explain(objection);
                let line = decoded.line(place);
                receipt.problems.push(Problem { line, reason, why });
            }
            if (left_out.len() - index) as u64 <= keep {
                let (id, text) = (self.progress.last_late, decoded.text(place));
                let (reason, why) = self.explain(objection);
                let text = &text[..text.len().min(KEPT_BYTES)];
                let event = serde_json::from_slice(text);
                let line = json!({
                    "id": id,
                    "received": self.printer.time(received),
                    "source": *decoded.batch.source,
                    "reason": reason,
                    "why": why,
                    "event": event.unwrap_or_else(|_| json!(String::from_utf8_lossy(text))),
                });
                self.store.add_late(id, &line.to_string(), keep)?;
            }
        }
        Ok(())
    }

    fn explain(&self, objection: &Objection<'_>) -> (Reason, String) {
        match *objection {
            Objection::Invalid(why) => (Reason::Invalid, why.into()),
            Objection::Ahead(by) => {
                let (by, limit) = (seconds(by), self.config.limits.ahead.0.as_secs_f64());
                let why = format!(
                    "its time is {by:.3} s ahead of the gateway's clock, and the limit is \
                     {limit} s; check the sender's clock and time zone"
                );
                (Reason::Future, why)
            }
            Objection::Behind(by) => {
                let recorded = match self.follows_wall() {
                    true => ", and --clock events is for recorded ones",
                    false => "",
                };
                let why = format!(
                    "its time is {} s before what has been decided; --lateness waits for events \
                     that come out of order{recorded}",
                    seconds(by)
                );
                (Reason::Late, why)
            }
        }
    }
}
