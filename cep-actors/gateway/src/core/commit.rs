//! When to commit and to write a checkpoint, and what is let out afterwards.

use std::collections::HashSet;
use std::time;

use cedro::Instant;
use tokio::sync::oneshot::Sender;

use super::Core;
use crate::error::say;
use crate::store::{Checkpoint, Fault};

/// How long an answer waits for others to share its commit, while there is work to do.
const ANSWER_PATIENCE: time::Duration = time::Duration::from_millis(5);
/// A checkpoint follows this much log, or twice its own size if that is more.
const LOG_BYTES: usize = 16 << 20;
/// What a row of the log takes beside its events.
const ROW_BYTES: usize = 64;
/// It also follows this much work, which a restart would have to do again.
const WORK: time::Duration = time::Duration::from_secs(2);

/// What waits for the open transaction.
#[derive(Default)]
pub(super) struct Pending {
    due: Option<time::Instant>,
    answers: Vec<Box<dyn FnOnce() + Send>>,
    /// Each match's query, and when it could first be decided if the gateway was running then.
    matches: Vec<(usize, Option<Instant>)>,
}

impl Pending {
    pub fn hurry(&mut self, patience: time::Duration) {
        let due = time::Instant::now() + patience;
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    pub fn answer<T: Send + 'static>(&mut self, reply: Sender<T>, value: T) {
        self.answers.push(Box::new(|| drop(reply.send(value))));
        self.hurry(ANSWER_PATIENCE);
    }

    pub fn add_match(&mut self, query: usize, since: Option<Instant>, patience: time::Duration) {
        self.matches.push((query, since));
        self.hurry(patience);
    }

    pub fn is_empty(&self) -> bool {
        self.due.is_none()
    }

    pub fn is_due(&self, is_idle: bool) -> bool {
        (self.due).is_some_and(|due| is_idle || due <= time::Instant::now())
    }
}

/// What has happened since the checkpoint.
#[derive(Default)]
pub(super) struct Journal {
    log_bytes: usize,
    work: time::Duration,
    checkpoint_bytes: usize,
    checkpoint_took: time::Duration,
    /// Whether the checkpoint's graph had been told a time.
    has_started: bool,
    /// The losses that the operator has been told of, without their numbers.
    reported: HashSet<String>,
    reported_at: Option<time::Instant>,
}

impl Journal {
    pub fn logged(&mut self, bytes: usize) {
        self.log_bytes += bytes + ROW_BYTES;
    }

    pub fn worked(&mut self, time: time::Duration) {
        self.work += time;
    }
}

impl Core {
    pub(super) fn is_checkpoint_due(&self) -> bool {
        let journal = &self.journal;
        // Saving a backlog is slow and holds up what is urgent, so it is put off for a while.
        let is_busy = self.graph.next_deadline().is_some();
        let scale = if is_busy { 8 } else { 1 };
        journal.log_bytes > LOG_BYTES.max(2 * journal.checkpoint_bytes) * scale as usize
            || journal.work > WORK.max(20 * journal.checkpoint_took) * scale
    }

    /// Writes all that is pending into the open transaction, in place of the log.
    pub(super) fn checkpoint(&mut self) -> Result<(), Fault> {
        let began = time::Instant::now();
        let bytes = self.store.set_checkpoint(&Checkpoint {
            catalogue: self.schema.catalogue.clone(),
            settings: self.settings.clone(),
            layouts: self.schema.layouts(),
            graph: self.graph.save(),
            held: self.held.save(),
        })?;
        self.progress.stored = vec![0; self.schema.program.queries().len()];
        let journal = &mut self.journal;
        (journal.log_bytes, journal.work) = (0, time::Duration::ZERO);
        (journal.checkpoint_bytes, journal.checkpoint_took) = (bytes, began.elapsed());
        journal.has_started = self.graph.now() > Instant::MIN;
        self.shared.metrics.lock().checkpoints += 1;
        Ok(())
    }

    pub(super) fn commit(&mut self) -> Result<(), Fault> {
        // `STARTUP` and `EVERY` count from the graph's first time, which the log does not hold.
        if !self.journal.has_started && self.graph.now() > Instant::MIN {
            self.checkpoint()?;
        }
        let last = self.progress.last_match;
        self.retention.trim(&self.store, last, &self.shared)?;
        self.mailboxes.prepare(&self.store)?;
        self.progress.decided = self.graph.now();
        (self.progress.clock, self.progress.offset) = (self.clock.now(), self.clock.offset());
        self.linked.prepare(&self.store)?;
        let clock = self.shown_clock();
        self.spool.prepare(&self.store, clock)?;
        self.outbox.prepare(&self.store)?;
        self.store.commit(&mut self.progress)?;

        self.spool.publish();
        self.outbox.publish();
        self.measure_responses();
        let publish = |id: &mut u64| std::mem::replace(id, last) != last;
        self.shared.last_id.send_if_modified(publish);
        self.mailboxes.publish();
        self.pending.due = None;
        self.tell_pulse();
        self.pending.answers.drain(..).for_each(|answer| answer());
        self.report_losses();
        Ok(())
    }

    fn measure_responses(&mut self) {
        let now = Some(self.clock.now()).filter(|_| self.follows_wall());
        let mut metrics = self.shared.metrics.lock();
        metrics.commits += 1;
        for matches in self.pending.matches.chunk_by(|a, b| a.0 == b.0) {
            let query = &self.schema.program.queries()[matches[0].0];
            let Some(measured) = metrics.queries.get_mut(query.name()) else {
                continue;
            };
            measured.matches += matches.len() as u64;
            for (now, since) in matches.iter().filter_map(|(_, since)| now.zip(*since)) {
                measured.observe(now - since, query.deadline());
            }
        }
        self.pending.matches.clear();
    }

    /// Tells of each kind of loss once. The metrics go on counting.
    fn report_losses(&mut self) {
        let journal = &mut self.journal;
        if (journal.reported_at).is_some_and(|at| at.elapsed().as_secs() < 1) {
            return;
        }
        journal.reported_at = Some(time::Instant::now());
        for loss in self.graph.losses() {
            let mut kind = loss.to_string();
            kind.retain(|c| !c.is_ascii_digit());
            if journal.reported.insert(kind) {
                say("warning", loss);
            }
        }
    }
}
