//! Numbers [shared](super::Shards::share) events and deals them into the batches of a round.

use std::hint::select_unpredictable;
use std::iter;

use cedro_clauses::{HORIZON, Position};
use cedro_kernel::Instant;

use super::batch::Batch;
use super::layout::Layout;
use crate::Datum;

/// With smaller rounds the threads wait more often, and with larger they hold more memory.
const ROUND_EVENTS: usize = 32_768;
/// How many events are numbered before they are dealt. Whether a query reads an event cannot be
/// predicted, so those that are read are picked out without a branch.
const PICKS: usize = 32;

/// There is one, and it passes from thread to thread between rounds.
pub(super) struct Dealer {
    /// Whether a query reads it: first for events without an input, then for each input.
    is_read: Vec<bool>,
    /// The open round, with a batch for each thread.
    pub batches: Vec<Batch>,
    /// How many more events the open round takes.
    room: usize,
    pub clock: Position,
    /// The time at which `STARTUP` and `EVERY` begin, if that is in the open round.
    pub start: Option<Instant>,
    pub started: bool,
    /// Events that `push` gives an error for.
    pub left_out: u64,
    /// Events beyond the most that one instant can have.
    pub refused: u64,
}

impl Dealer {
    pub fn new(layout: &Layout, clock: Position, started: bool) -> Self {
        let inputs = layout.lanes.iter().map(|lanes| !lanes.is_empty());
        Self {
            is_read: iter::once(false).chain(inputs).collect(),
            batches: (0..layout.threads).map(|_| Batch::default()).collect(),
            room: 0,
            clock,
            start: None,
            started,
            left_out: 0,
            refused: 0,
        }
    }

    pub fn open_round(&mut self) {
        self.room = ROUND_EVENTS;
    }

    pub fn is_full(&self) -> bool {
        self.room == 0
    }

    /// Takes events until they end or the round is full, and tells how many.
    #[inline(never)]
    pub fn deal<'v, V: Iterator<Item = Datum<'v>> + Clone>(
        &mut self,
        layout: &Layout,
        events: &mut impl Iterator<Item = (Option<usize>, Instant, V)>,
    ) -> usize {
        let (mut picks, mut taken) = ([const { None }; PICKS], 0);
        while self.room > 0 {
            let most = self.room.min(PICKS);
            let (seen, picked) = self.pick(events, most, &mut picks);
            self.room -= seen;
            taken += seen;
            let batches = &mut self.batches[..];
            for (input, at, values) in picks[..picked].iter().flatten() {
                for lane in layout.lanes[*input].clone() {
                    let batch = &mut batches[layout.owner(lane, values)];
                    batch.add(lane, *at, values.clone());
                    if batch.is_full() {
                        self.room = 0;
                    }
                }
            }
            if seen < most {
                break;
            }
        }
        taken
    }

    /// Numbers up to `most` events. Tells how many there were, and how many of them are read.
    #[inline(always)]
    fn pick<V>(
        &mut self,
        events: &mut impl Iterator<Item = (Option<usize>, Instant, V)>,
        most: usize,
        picks: &mut [Option<(usize, Position, V)>; PICKS],
    ) -> (usize, usize) {
        let (mut clock, mut seen, mut picked) = (self.clock, 0, 0);
        let mut usual_until = self.usual_until(most);
        while seen < most
            && let Some((input, time, values)) = events.next()
        {
            seen += 1;
            let way = input.map_or(0, |input| input.saturating_add(1));
            if !(clock.time..usual_until).contains(&time) || way >= self.is_read.len() {
                self.clock = clock;
                let goes_on = self.take_unusual(input, time);
                (clock, usual_until) = (self.clock, self.usual_until(most));
                if !goes_on {
                    continue;
                }
            }
            let before = select_unpredictable(time > clock.time, 0, clock.arrival);
            (clock.time, clock.arrival) = (time, before + u32::from(way > 0));
            picks[picked % PICKS] = Some((way.wrapping_sub(1), clock, values));
            picked += usize::from(self.is_read[way]);
        }
        self.clock = clock;
        (seen, picked)
    }

    /// Where the usual times end for the next events. There are none until the clocks have
    /// started, or when the numbers of this instant might run out.
    #[inline]
    fn usual_until(&self, events: usize) -> Instant {
        let has_numbers = self.clock.arrival < Position::LAST_ARRIVAL - events as u32;
        match self.started && has_numbers {
            true => HORIZON,
            false => Instant::MIN,
        }
    }

    /// Sees to a first event and to one that cannot be taken. Tells whether the event goes on like
    /// any other.
    #[cold]
    fn take_unusual(&mut self, input: Option<usize>, time: Instant) -> bool {
        if !self.started && (time <= HORIZON || input.is_none()) {
            (self.started, self.start) = (true, Some(time));
        }
        if time > HORIZON && input.is_some() || time < self.clock.time {
            self.left_out += u64::from(input.is_some());
            return false;
        }
        if time > self.clock.time {
            (self.clock.time, self.clock.arrival) = (time, 0);
        }
        match input {
            None => {}
            Some(input) if input >= self.is_read.len() - 1 => self.left_out += 1,
            Some(_) if self.clock.arrival < Position::LAST_ARRIVAL => return true,
            Some(_) => self.refused += 1,
        }
        false
    }
}
