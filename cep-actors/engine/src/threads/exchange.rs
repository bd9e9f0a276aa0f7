//! Where threads that [share](super::Shards::share) their events get batches and leave matches.
//!
//! No thread is set aside for dealing or merging. One that is ahead of the others runs short of
//! batches first, so it deals, and has the most reports waiting, so it merges. The work evens out.

use std::collections::VecDeque;
use std::hint::select_unpredictable;
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use cedro_kernel::Instant;

use super::batch::Batch;
use super::dealer::Dealer;
use super::shard::{HungUp, Report};
use crate::Match;
use crate::matches::Matches;

/// A thread offers to deal when it has fewer batches than this.
const FEW_BATCHES: usize = 3;
/// How many reports of one thread may wait. That also bounds the batches of the others.
const MAX_WAITING: usize = 8;

/// Takes a match, and tells whether to go on.
pub(super) type Taker<'a> = &'a mut (dyn FnMut(Match<'_>) -> bool + Send);

/// One thread's part of a round.
pub(super) struct Round {
    /// When `STARTUP` and `EVERY` begin, if they have not yet.
    pub start: Option<Instant>,
    pub batch: Batch,
    pub end: Instant,
}

/// What a thread does next.
pub(super) enum Job {
    /// Passes over the events that others have dealt, which are so many from the first.
    SkipTo(u64),
    Deal(Dealer),
    Run(Round),
    Leave,
}

/// What a thread asks of the [`Exchange`], without the lifetime of its taker.
pub(super) trait Desk {
    /// For a thread that has passed `seen` events. It gives back the batch that it last ran.
    fn job(&self, thread: usize, seen: u64, spent: Option<Batch>) -> Result<Job, HungUp>;

    /// Gives each thread its batch of the round that ends after `dealt` events in all.
    fn hand_out(&self, dealer: Dealer, dealt: u64, is_last: bool);

    /// Leaves a thread's report. The thread merges or waits until it has room for another.
    fn hand_in(&self, thread: usize, report: Report) -> Result<(), HungUp>;
}

pub(super) struct Exchange<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    queues: Vec<Queue>,
    /// Absent while a thread deals.
    dealer: Option<Dealer>,
    /// How many events the rounds so far have had.
    dealt: u64,
    is_all_dealt: bool,
    /// Absent while a thread merges.
    taker: Option<Taker<'a>>,
    /// Waking costs a system call even if nobody waits.
    sleepers: usize,
    stopped: bool,
}

#[derive(Default)]
struct Queue {
    rounds: VecDeque<Round>,
    spare: Vec<Batch>,
    /// Each with how many of its matches have been merged.
    reports: VecDeque<(Report, usize)>,
}

type Locked<'l, 'a> = MutexGuard<'l, State<'a>>;

impl<'a> Exchange<'a> {
    pub fn new(dealer: Dealer, taker: Taker<'a>) -> Self {
        let state = State {
            queues: dealer.batches.iter().map(|_| Queue::default()).collect(),
            dealer: Some(dealer),
            dealt: 0,
            is_all_dealt: false,
            taker: Some(taker),
            sleepers: 0,
            stopped: false,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn lock(&self) -> Locked<'_, 'a> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, state: &State<'a>) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    fn merge_or_wait<'l>(&'l self, mut state: Locked<'l, 'a>) -> Locked<'l, 'a> {
        let is_ready = state.queues.iter().all(|queue| !queue.reports.is_empty());
        let Some(taker) = state.taker.take_if(|_| is_ready) else {
            state.sleepers += 1;
            state = (self.changed.wait(state)).unwrap_or_else(PoisonError::into_inner);
            state.sleepers -= 1;
            return state;
        };
        let queues = state.queues.iter_mut();
        let mut fronts: Vec<_> = queues.filter_map(|q| q.reports.pop_front()).collect();
        drop(state);
        let goes_on = merge(&mut fronts, taker);
        let is_round_over = (fronts.iter()).all(|front| is_spent(front) && front.0.ends_batch);
        let is_needed = |front: &_| !is_round_over && !needs_sequel(front);
        let fronts = fronts.into_iter().enumerate();
        let fronts: Vec<_> = fronts.filter(|(_, front)| is_needed(front)).collect();
        state = self.lock();
        for (thread, front) in fronts {
            state.queues[thread].reports.push_front(front);
        }
        state.taker = Some(taker);
        state.stopped |= !goes_on;
        self.wake(&state);
        state
    }

    /// Makes every thread give up.
    pub fn stop(&self) {
        self.lock().stopped = true;
        self.changed.notify_all();
    }

    /// Gives up the dealer, once every thread has left or handed it back.
    pub fn into_dealer(self) -> Option<Dealer> {
        self.lock().dealer.take()
    }
}

impl Desk for Exchange<'_> {
    fn job(&self, thread: usize, seen: u64, spent: Option<Batch>) -> Result<Job, HungUp> {
        let mut state = self.lock();
        state.queues[thread].spare.extend(spent);
        while !state.stopped {
            if seen < state.dealt {
                return Ok(Job::SkipTo(state.dealt));
            }
            let deals = !state.is_all_dealt && state.queues[thread].rounds.len() < FEW_BATCHES;
            if let Some(mut dealer) = state.dealer.take_if(|_| deals) {
                dealer.open_round();
                return Ok(Job::Deal(dealer));
            }
            if let Some(round) = state.queues[thread].rounds.pop_front() {
                return Ok(Job::Run(round));
            }
            if state.is_all_dealt && state.queues[thread].reports.is_empty() {
                return Ok(Job::Leave);
            }
            state = self.merge_or_wait(state);
        }
        Err(HungUp)
    }

    fn hand_out(&self, mut dealer: Dealer, dealt: u64, is_last: bool) {
        let mut state = self.lock();
        // Until the clocks have started there is no event and no time to tell of.
        if dealer.started {
            let (start, end) = (dealer.start.take(), dealer.clock.time);
            for (queue, open) in state.queues.iter_mut().zip(&mut dealer.batches) {
                let batch = mem::replace(open, queue.spare.pop().unwrap_or_default());
                queue.rounds.push_back(Round { start, batch, end });
            }
        }
        (state.dealer, state.dealt, state.is_all_dealt) = (Some(dealer), dealt, is_last);
        self.wake(&state);
    }

    fn hand_in(&self, thread: usize, report: Report) -> Result<(), HungUp> {
        let mut state = self.lock();
        state.queues[thread].reports.push_back((report, 0));
        self.wake(&state);
        while !state.stopped && state.queues[thread].reports.len() >= MAX_WAITING {
            state = self.merge_or_wait(state);
        }
        if state.stopped { Err(HungUp) } else { Ok(()) }
    }
}

fn is_spent((report, at): &(Report, usize)) -> bool {
    *at == report.matches.len()
}

fn needs_sequel(front: &(Report, usize)) -> bool {
    is_spent(front) && !front.0.ends_batch
}

/// Merges the threads' oldest reports until one needs its sequel or all are spent.
fn merge(fronts: &mut [(Report, usize)], taker: Taker<'_>) -> bool {
    let next_time = |front: &(Report, usize)| match is_spent(front) {
        true => Instant::MAX,
        false => front.0.matches.get(front.1).time(),
    };
    if fronts.iter().any(needs_sequel) {
        return true;
    }
    let mut times: Vec<_> = fronts.iter().map(next_time).collect();
    loop {
        // Whose turn it is cannot be predicted, but mostly the times tell without a branch.
        let (mut thread, mut least, mut is_tied) = (0, Instant::MAX, false);
        for (other, &time) in times.iter().enumerate() {
            is_tied = (time == least) | is_tied & (time > least);
            (thread, least) = select_unpredictable(time < least, (other, time), (thread, least));
        }
        if is_tied {
            let head = |thread: usize| (&fronts[thread].0.matches, fronts[thread].1);
            let tied = (0..fronts.len()).filter(|&t| times[t] == least && !is_spent(&fronts[t]));
            match tied.min_by(|&a, &b| Matches::order(head(a), head(b))) {
                Some(first) => thread = first,
                None => return true,
            }
        }
        let front = &mut fronts[thread];
        if !taker(front.0.matches.get(front.1)) {
            return false;
        }
        front.1 += 1;
        if needs_sequel(front) {
            return true;
        }
        times[thread] = next_time(front);
    }
}
