//! The thread that owns the graph and writes the store.
//!
//! Each turn takes commands, runs the graph for a moment and commits if anything is waiting.
//! Nothing leaves before the commit that holds it: neither an answer nor a match.
//!
//! The graph's time moves only as far as an event or a timer needs. So an event whose stamp is
//! behind the clock is still in time, unless something later has been decided.

mod admit;
mod commit;
mod held;
mod latency;
mod linked;
mod placed;
mod print;
mod rates;
mod recover;
mod remote;
mod retain;
mod slice;
mod spool;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time;

use cedro::{Duration, Graph, Instant};
use tokio::sync::oneshot::Sender;

use crate::catalogue::Compiled;
use crate::clock::{Clock, real, shift, span};
use crate::error::say;
use crate::hub::Shared;
use crate::inspect::{Counts, Look, View};
use crate::metrics::Gauges;
use crate::schema::Schema;
use crate::store::{Fault, Progress, Settings, Store};
use crate::timing::Report;
use crate::{ClockKind, Config, Error};
pub(crate) use admit::{Submission, Verdict};
use commit::{Journal, Pending};
use held::Held;
use linked::Linked;
pub(crate) use print::{Marks, Printer};
use rates::Rates;
use retain::Retention;
use spool::Spool;

/// The longest sleep, after which it looks at the wall clock.
const LONGEST_SLEEP: time::Duration = time::Duration::from_secs(1);
/// How long a change of the queries waits for the work that is queued under the old ones.
const CHANGE_PATIENCE: time::Duration = time::Duration::from_secs(5);
const COMMANDS_PER_TURN: usize = 1024;

pub(crate) enum Command {
    Submit(Submission),
    /// Replaces the queries. The sender sees to it that changes come one at a time.
    Change(Compiled, Sender<()>),
    PubSub(crate::pubsub::Edit, Sender<()>),
    /// Moves an outlet up to an id, and asks where it is.
    Outlet(String, u64, Sender<u64>),
    /// Asks up to which time, as users see it, the archive has all that may be decided, and
    /// whether the clock follows the wall.
    Decided(Sender<(Instant, bool)>),
    Settle(Sender<()>),
    Sources(Report),
    Inspect(Sender<Gauges>),
    Look(Look),
    Ping(Sender<()>),
    Stop,
}

pub(crate) struct Core {
    config: Config,
    settings: Settings,
    shared: Arc<Shared>,
    schema: Arc<Schema>,
    graph: Graph,
    held: Held,
    linked: Linked,
    rates: Rates,
    counts: Counts,
    clock: Clock,
    /// Before the store, so that the archive is closed while the folder is still locked.
    spool: Spool,
    store: Store,
    outbox: crate::links::Outbox,
    progress: Progress,
    journal: Journal,
    pending: Pending,
    printer: Printer,
    retention: Retention,
    mailboxes: crate::pubsub::Mailboxes,
    /// For each query, how many of its next matches were stored before a crash.
    repeats: Vec<u64>,
    /// What was due before this fell due while the gateway was down.
    resumed: Instant,
    /// Batches that wait for room.
    parked: VecDeque<Submission>,
    changes: VecDeque<(Compiled, Sender<()>, time::Instant)>,
    settling: Vec<Sender<()>>,
    /// The recent time for one message, in seconds.
    message_cost: f64,
}

impl Core {
    pub fn shared(&self) -> Arc<Shared> {
        self.shared.clone()
    }

    pub fn run(mut self, inbox: &Receiver<Command>) {
        if let Err(fault) = self.serve(inbox) {
            self.shared.fail(fault.in_folder(&self.shared.folder));
        }
    }

    fn serve(&mut self, inbox: &Receiver<Command>) -> Result<(), Fault> {
        loop {
            let first = match inbox.recv_timeout(self.sleep()) {
                Ok(command) => Some(command),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => Some(Command::Stop),
            };
            for command in (first.into_iter().chain(inbox.try_iter())).take(COMMANDS_PER_TURN) {
                match command {
                    Command::Submit(submission) => self.parked.push_back(submission),
                    Command::Change(compiled, reply) => {
                        (self.changes).push_back((compiled, reply, time::Instant::now()));
                    }
                    Command::PubSub(edit, reply) => {
                        self.mailboxes.edit(&self.store, edit)?;
                        self.pending.answer(reply, ());
                    }
                    Command::Outlet(name, id, reply) => {
                        let last = self.progress.last_match;
                        let position = self.retention.confirm(&self.store, name, id, last)?;
                        self.pending.answer(reply, position);
                    }
                    Command::Decided(reply) => {
                        let on_links = self.schema.link_latencies.iter().max().copied();
                        let decided = self.target() - on_links.unwrap_or_default();
                        let decided = shift(decided, self.stamp_offset());
                        self.pending.answer(reply, (decided, self.follows_wall()));
                    }
                    Command::Settle(reply) => self.settling.push(reply),
                    Command::Sources(report) => self.hear(report),
                    Command::Inspect(reply) => drop(reply.send(self.gauges())),
                    Command::Look(look) => look(self.view()),
                    Command::Ping(reply) => drop(reply.send(())),
                    Command::Stop => {
                        self.checkpoint()?;
                        return self.commit();
                    }
                }
            }
            self.turn()?;
        }
    }

    fn turn(&mut self) -> Result<(), Fault> {
        self.watch_the_wall();
        self.follow_sources()?;
        self.admit_parked()?;
        self.steer();
        self.shared.archive.set_clock(self.shown_clock());
        self.run_slice(self.target())?;
        let is_idle = !self.has_work(self.target());
        let is_settled = is_idle && !self.linked.horizon.is_flushing();
        while let Some((compiled, reply, _)) = (self.changes)
            .pop_front_if(|(.., since)| is_settled || since.elapsed() > CHANGE_PATIENCE)
        {
            self.change(compiled)?;
            self.pending.answer(reply, ());
        }
        if is_settled && !self.linked.is_stale {
            for reply in self.settling.drain(..) {
                self.pending.answer(reply, ());
            }
        }
        if self.pending.is_due(is_idle) {
            self.commit()?;
        }
        if self.is_checkpoint_due() {
            self.checkpoint()?;
            self.commit()?;
        }
        if self.pending.is_empty() {
            self.tell_pulse();
        }
        Ok(())
    }

    fn lateness(&self) -> Duration {
        span(self.config.lateness.unwrap_or_default())
    }

    fn follows_wall(&self) -> bool {
        self.config.clock == ClockKind::Wall
    }

    /// The gateway's clock, as users see times.
    fn shown_clock(&self) -> Instant {
        shift(self.now(), self.stamp_offset())
    }

    fn now(&self) -> Instant {
        match self.config.clock {
            ClockKind::Wall => self.clock.now(),
            ClockKind::Events => self.progress.newest,
        }
    }

    /// The time up to which the graph may decide.
    fn target(&self) -> Instant {
        self.free_target().min(self.limit()).max(self.graph.now())
    }

    /// What the target would be without links.
    fn free_target(&self) -> Instant {
        (self.now() - self.lateness()).max(self.graph.now())
    }

    fn next_due(&self) -> Option<Instant> {
        let times = [self.held.next_time(), self.graph.next_release()];
        times.into_iter().flatten().min()
    }

    fn has_work(&self, target: Instant) -> bool {
        self.graph.next_deadline().is_some() || self.next_due().is_some_and(|due| due <= target)
    }

    fn sleep(&self) -> time::Duration {
        let target = self.target();
        let is_awaited = !self.changes.is_empty() || !self.settling.is_empty();
        let is_awaited = is_awaited && !self.linked.horizon.is_flushing();
        let may_admit =
            (self.parked.iter()).any(|it| self.has_room_for(it) && self.is_flushed_for(it));
        let has_work = self.has_work(target) || self.linked.has_news();
        if has_work || self.pending.is_due(true) || is_awaited || may_admit {
            return time::Duration::ZERO;
        }
        if let Some(until) = self.linked.horizon.awaited_until() {
            return real(until - self.clock.now()).min(LONGEST_SLEEP);
        }
        let due = self
            .next_due()
            .filter(|&due| self.follows_wall() && due <= self.limit());
        due.map_or(LONGEST_SLEEP, |due| real(due - target).min(LONGEST_SLEEP))
    }

    fn watch_the_wall(&mut self) {
        if let Some(step) = self.clock.notice_step() {
            self.shared.metrics.lock().clock_steps += 1;
            self.pending.hurry(time::Duration::ZERO);
            let step = step as f64 / 1e6;
            let note = format!("the wall clock stepped by {step:+.3} s; windows keep their length");
            say("note", note);
        }
        // A window such as that of a SEQUENCE is open without a timer.
        let is_quiet = self.target() - self.graph.now() > self.schema.longest_window;
        if is_quiet && self.graph.queued() == 0 && self.held.next_time().is_none() {
            self.clock.catch_up();
        }
    }

    fn view(&self) -> View<'_> {
        View {
            schema: &self.schema,
            graph: &self.graph,
            counts: &self.counts,
            has_waiting: self.held.next_time().is_some(),
            now: self.now(),
            target: self.target(),
            offset: self.stamp_offset(),
        }
    }

    fn gauges(&self) -> Gauges {
        Gauges {
            queued: self.graph.queued(),
            open_windows: self.graph.open_windows(),
            state_bytes: self.graph.memory(),
            waiting_bytes: self.held.bytes(),
            lost: self.graph.losses().iter().map(cedro::Loss::count).sum(),
            last_id: *self.shared.last_id.borrow(),
            offset: self.clock.offset(),
            too_fast: self.rates.counts(),
            owed: self.retention.owed(self.progress.last_match),
        }
    }
}

/// However the thread ends, nobody is left waiting for it.
impl Drop for Core {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.shared.fail(Error::new("the core thread panicked"));
        }
        self.shared.stopping.send_replace(true);
        // The last connection to close folds the write-ahead log in, which only the writer can.
        self.shared.reader.lock().take();
    }
}
