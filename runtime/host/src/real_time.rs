//! Runs a system on the machine's clock, and sleeps in between.

use std::ops::{Deref, DerefMut};

use cedro_kernel::{Duration, Envelope, Executor, Growing, Instant, System, Trace};
use crossbeam_channel::{Receiver, Select, TryRecvError, bounded};

use crate::clock::{Clock, Glance};
use crate::{INBOX_EVENTS, Injector, MAX_MESSAGES};

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// Every injector has been dropped and nothing is left that could run.
    Idle,
    /// [`Injector::stop`] was called.
    Stopped,
    /// The end given to [`RealTime::run_until`] has come.
    TimeUp,
}

/// Runs a system on the monotonic clock, on the calling thread. It dereferences to its
/// [`Executor`], for posting the first messages and reading results between runs.
///
/// ```
/// use cedro_host::{Exit, RealTime};
/// use cedro_kernel::{Duration, Timer, system};
///
/// system! {
///     struct App { TIMER: Timer }
/// }
///
/// let (mut runner, injector) = RealTime::new(App::new(Timer::new()));
/// let injector = injector.before(Duration::from_millis(10));
/// std::thread::spawn(move || injector.send(App::TIMER, ()));
/// assert_eq!(runner.run(), Exit::Idle);
/// assert_eq!(runner.statistics().high_water, 1);
/// ```
pub struct RealTime<S: System, T = ()> {
    executor: Executor<S, Growing, T>,
    clock: Clock,
    glance: Glance,
    inbox: Receiver<(Envelope, S::Mail)>,
    /// An event that left the inbox but found no memory. It goes in before any other.
    held: Option<(Envelope, S::Mail)>,
    stop: Receiver<()>,
}

impl<S: System> RealTime<S> {
    /// Starts the clock at [`Instant::ZERO`], with room for [`MAX_MESSAGES`] in the queue and
    /// [`INBOX_EVENTS`] in the inbox.
    pub fn new(system: S) -> (Self, Injector<S>) {
        Self::from_executor(Executor::with_limit(system, MAX_MESSAGES), INBOX_EVENTS)
    }
}

impl<S: System, T: Trace> RealTime<S, T> {
    /// Takes over an executor with its limit and trace. The clock starts at the executor's time,
    /// or at [`Instant::ZERO`] if it was never told one. `inbox_events` is brought within 1 and
    /// [`MAX_MESSAGES`].
    pub fn from_executor(
        mut executor: Executor<S, Growing, T>,
        inbox_events: usize,
    ) -> (Self, Injector<S>) {
        if executor.now() == Instant::MIN {
            executor.advance(Instant::ZERO);
        }
        // First, because the first one in a process takes a moment to measure the counter.
        let glance = Glance::new();
        let clock = Clock::starting_at(executor.now());
        let (events, inbox) = bounded(inbox_events.clamp(1, MAX_MESSAGES));
        let (stop_sender, stop) = bounded(1);
        let injector = Injector {
            events,
            stop: stop_sender,
            clock,
            limit: Duration::MAX,
        };
        (
            Self {
                executor,
                clock,
                glance,
                inbox,
                held: None,
                stop,
            },
            injector,
        )
    }

    /// Runs until it is stopped, or all injectors are gone and the work is done.
    pub fn run(&mut self) -> Exit {
        self.run_until(Instant::MAX)
    }

    /// Like [`run`](Self::run), but starts no message after `end`.
    pub fn run_until(&mut self, end: Instant) -> Exit {
        loop {
            // Checked before admitting: once the injectors are gone, the inbox can only empty.
            let connected = match self.stop.try_recv() {
                Ok(()) => return Exit::Stopped,
                Err(error) => error == TryRecvError::Empty,
            };
            self.admit();
            if self.executor.now() > end {
                return Exit::TimeUp;
            }
            if self.work(end) {
                continue;
            }
            if self.held.is_some() {
                // Nothing announces free memory, so try again shortly.
                self.sleep(
                    self.executor.now() + Duration::from_millis(1),
                    connected,
                    false,
                );
                continue;
            }
            let release = self
                .executor
                .scheduler()
                .next_release()
                .unwrap_or(Instant::MAX);
            let can_admit = self.executor.scheduler().room() > 0;
            if can_admit && !self.inbox.is_empty() {
                continue;
            }
            if !connected && release == Instant::MAX {
                return Exit::Idle;
            }
            let wake = release.min(end + Duration::from_micros(1));
            self.sleep(wake, connected, can_admit);
        }
    }

    /// Runs ready messages until something from outside needs a look, and says whether any ran.
    /// The end of one message is the start of the next, so each takes one reading of the clock.
    fn work(&mut self, end: Instant) -> bool {
        let mut has_run = false;
        while self.executor.step(|| self.glance.at(&self.clock)) {
            has_run = true;
            let is_quiet = self.inbox.is_empty() && self.stop.is_empty() && self.held.is_none();
            if !is_quiet || self.executor.now() > end {
                break;
            }
        }
        has_run
    }

    /// Brings the executor up to the present and moves events from the inbox to its queue.
    ///
    /// While there is work to do, events may fill only half the queue, so that a flood slows its
    /// senders down and does not take the room that handlers need.
    fn admit(&mut self) {
        // Counted first, so that each of these events was stamped by the time that is read next.
        let arrived = self.inbox.len() + usize::from(self.held.is_some());
        self.executor.advance(self.clock.now());
        for _ in 0..arrived {
            let scheduler = self.executor.scheduler();
            let reserved = if scheduler.peek().is_some() {
                scheduler.len()
            } else {
                0
            };
            if scheduler.room() <= reserved {
                break;
            }
            let Some((envelope, mail)) = self.held.take().or_else(|| self.inbox.try_recv().ok())
            else {
                break;
            };
            if let Err(mail) = self.executor.post_mail(envelope, mail) {
                self.held = Some((envelope, mail));
                break;
            }
        }
    }

    /// Sleeps until `wake`, a stop, or an event that there is room for.
    fn sleep(&self, wake: Instant, connected: bool, can_admit: bool) {
        let timeout = self.clock.sleep_towards(wake);
        // A closed channel always counts as ready, so waiting on one would spin.
        if !connected {
            return std::thread::sleep(timeout);
        }
        let mut select = Select::new();
        select.recv(&self.stop);
        if can_admit {
            select.recv(&self.inbox);
        }
        // The caller looks at everything again, whatever ended the sleep.
        let _ = select.ready_timeout(timeout);
    }
}

impl<S: System, T> Deref for RealTime<S, T> {
    type Target = Executor<S, Growing, T>;

    fn deref(&self) -> &Self::Target {
        &self.executor
    }
}

impl<S: System, T> DerefMut for RealTime<S, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.executor
    }
}
