//! How far a linked gateway may decide.
//!
//! A flush fetches all that the other gateways had accepted when it began. So once it returns,
//! the newest time that was known at its beginning can be decided as one gateway would decide it.
//! The events' clock always moves in that way. The wall clock runs free, and is held only for a
//! source that is missed and for events that are older than their latency, which may have
//! companions on the way.

use std::collections::BTreeMap;

use cedro::{Duration, Instant};

use super::Presence;

#[derive(Clone, Copy)]
pub(crate) struct Patience {
    /// With a source that is away.
    pub away: Duration,
    /// With any source, until this time: links take a moment to come up after a start.
    pub opening: Instant,
    /// With a backlog, and on the wall clock with a flush.
    pub backlog: Duration,
}

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    /// By the machine's clock.
    pub now: Instant,
    /// How far a gateway without links would decide.
    pub free: Instant,
    /// How far a flush that began now would let this one decide.
    pub mark: Instant,
}

struct Standing {
    presence: Presence,
    /// Decisions wait for it until then.
    awaited_until: Instant,
    /// Whether decisions have gone on without it.
    is_given_up: bool,
    /// It has sent all that it accepted before the gateway could decide this time.
    synced: Instant,
}

struct Flush {
    began: Moment,
    /// False if a source was awaited at its beginning, or has come or gone since.
    is_whole: bool,
}

pub(crate) struct Horizon {
    follows_wall: bool,
    patience: Patience,
    /// The gateways that may send what the queries read.
    sources: BTreeMap<String, Standing>,
    /// The last time until which one of them is awaited.
    awaited_until: Option<Instant>,
    limit: Instant,
    /// Whether only a flush that has yet to begin can lift the limit.
    is_stirred: bool,
    /// The highest number of a flush that somebody waits for.
    wanted: u64,
    /// How many flushes have returned.
    finished: u64,
    flush: Option<Flush>,
    /// Whether a link has fallen silent. No flush returns until it is given up, and the wall clock
    /// does not wait for that.
    pub is_jammed: bool,
}

impl Horizon {
    pub fn new(follows_wall: bool, patience: Patience) -> Self {
        Self {
            follows_wall,
            patience,
            sources: BTreeMap::new(),
            awaited_until: None,
            limit: Instant::MAX,
            is_stirred: false,
            wanted: 0,
            finished: 0,
            flush: None,
            is_jammed: false,
        }
    }

    pub fn limit(&self) -> Instant {
        self.limit
    }

    pub fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    pub fn is_flushing(&self) -> bool {
        self.flush.is_some() && !(self.follows_wall && self.is_jammed)
    }

    /// When the wait for the missing sources ends.
    pub fn awaited_until(&self) -> Option<Instant> {
        self.awaited_until
    }

    pub fn is_given_up(&self, source: &str) -> bool {
        self.sources.get(source).is_some_and(|it| it.is_given_up)
    }

    /// An event from `source` with an earlier time was not delayed by the link: it was that old
    /// when it was accepted.
    pub fn synced(&self, source: &str) -> Instant {
        let standing = self.sources.get(source);
        let present = standing.filter(|it| it.presence == Presence::Present);
        present.map_or(Instant::MIN, |it| it.synced)
    }

    pub fn set_sources<'a>(
        &mut self,
        sources: impl Iterator<Item = (&'a String, Presence)>,
        now: Instant,
    ) {
        let mut before = std::mem::take(&mut self.sources);
        let mut has_changed = false;
        for (id, presence) in sources {
            let standing = match before.remove(id) {
                Some(same) if same.presence == presence => same,
                other => {
                    has_changed = true;
                    self.changed(other, presence, now)
                }
            };
            self.sources.insert(id.clone(), standing);
        }
        if has_changed || !before.is_empty() {
            self.is_stirred = true;
            self.flush.iter_mut().for_each(|it| it.is_whole = false);
        }
    }

    fn changed(&self, before: Option<Standing>, presence: Presence, now: Instant) -> Standing {
        let was_given_up = before.as_ref().is_some_and(|it| it.is_given_up);
        Standing {
            presence,
            awaited_until: match presence {
                Presence::Away if was_given_up => Instant::MIN,
                Presence::Away => (now + self.patience.away).max(self.patience.opening),
                Presence::Returning => now + self.patience.backlog,
                Presence::Present => Instant::MIN,
            },
            is_given_up: was_given_up && presence != Presence::Present,
            synced: before.map_or(Instant::MIN, |it| it.synced),
        }
    }

    /// Decides nothing more before a flush has returned.
    pub fn stir(&mut self) {
        self.is_stirred = true;
    }

    /// Asks for a flush that begins after now, and gives its number.
    pub fn ask(&mut self) -> u64 {
        self.wanted = self.finished + 1 + u64::from(self.flush.is_some());
        self.wanted
    }

    pub fn has_finished(&self, number: u64) -> bool {
        self.finished >= number
    }

    /// Lets the events' clock go on to a time that was known before a flush that has returned.
    pub fn extend(&mut self, time: Instant) {
        if !self.is_stirred && self.awaited_until.is_none() && self.is_flush_whole() {
            self.limit = self.limit.max(time);
        }
    }

    fn is_flush_whole(&self) -> bool {
        self.flush.as_ref().is_none_or(|it| it.is_whole)
    }

    /// Sets the limit, given how far the gateway was allowed to decide until now. Says whether a
    /// flush must begin, and whether another source has been given up.
    pub fn steer(&mut self, moment: Moment, allowed: Instant) -> (bool, bool) {
        let mut has_given_up = false;
        self.awaited_until = None;
        for source in self.sources.values_mut() {
            if moment.now < source.awaited_until {
                self.awaited_until = self.awaited_until.max(Some(source.awaited_until));
            } else if source.presence != Presence::Present {
                has_given_up |= !std::mem::replace(&mut source.is_given_up, true);
            }
        }
        let is_waiting = self.awaited_until.is_some();
        self.is_stirred &= self.has_sources();
        self.limit = match self.is_held(moment.now) {
            false => Instant::MAX,
            true if self.limit == Instant::MAX => allowed,
            true => self.limit,
        };
        let is_behind = self.is_stirred || (!self.follows_wall && moment.mark > self.limit);
        let begins =
            self.flush.is_none() && (self.wanted > self.finished || (is_behind && !is_waiting));
        if begins {
            self.is_stirred &= is_waiting;
            self.flush = Some(Flush {
                began: moment,
                is_whole: !is_waiting,
            });
        }
        (begins, has_given_up)
    }

    fn is_held(&self, now: Instant) -> bool {
        let needs_flush = match &self.flush {
            Some(flush) => now - flush.began.now < self.patience.backlog,
            None => self.is_stirred,
        };
        let needs_flush = needs_flush && !self.is_jammed;
        self.has_sources() && (!self.follows_wall || self.awaited_until.is_some() || needs_flush)
    }

    /// The flush has returned.
    pub fn flushed(&mut self) {
        self.finished += 1;
        let Some(Flush { began, .. }) = self.flush.take().filter(|it| it.is_whole) else {
            return;
        };
        self.limit = self.limit.max(began.mark);
        for source in self.sources.values_mut() {
            if source.presence == Presence::Present {
                source.synced = began.free;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Presence::{Away, Present, Returning};
    use super::*;

    fn at(seconds: i64) -> Instant {
        Instant::from_micros(seconds * 1_000_000)
    }

    /// With one source, which is present and has answered a flush at time zero.
    fn linked(follows_wall: bool) -> Horizon {
        let patience = Patience {
            away: Duration::from_secs(5),
            opening: Instant::MIN,
            backlog: Duration::from_secs(30),
        };
        let mut horizon = Horizon::new(follows_wall, patience);
        horizon.see(Present, 0);
        assert!(horizon.begins(0, 0));
        horizon.flushed();
        assert!(!horizon.begins(0, 0));
        horizon
    }

    impl Horizon {
        fn see(&mut self, presence: Presence, now: i64) {
            self.set_sources([(&"b".to_owned(), presence)].into_iter(), at(now));
        }

        fn begins(&mut self, now: i64, newest: i64) -> bool {
            let (now, free, mark) = (at(now), at(newest), at(newest));
            self.steer(Moment { now, free, mark }, at(0)).0
        }
    }

    #[test]
    fn the_events_clock_goes_only_as_far_as_was_known_before_a_flush() {
        let mut horizon = linked(false);
        assert!(horizon.begins(0, 10));
        assert!(!horizon.begins(0, 20));
        assert_eq!(horizon.limit(), at(0));
        horizon.flushed();
        assert!(horizon.begins(0, 20));
        assert_eq!(horizon.limit(), at(10));
        horizon.flushed();
        assert!(!horizon.begins(0, 20));
        assert_eq!((horizon.limit(), horizon.synced("b")), (at(20), at(20)));
    }

    #[test]
    fn a_flush_during_which_a_source_left_proves_nothing() {
        let mut horizon = linked(false);
        assert!(horizon.begins(0, 10));
        horizon.see(Away, 1);
        horizon.flushed();
        assert!(!horizon.begins(5, 10));
        assert_eq!((horizon.limit(), horizon.is_given_up("b")), (at(0), false));
        assert!(horizon.begins(6, 10));
        horizon.flushed();
        assert_eq!((horizon.limit(), horizon.is_given_up("b")), (at(10), true));
        horizon.see(Present, 7);
        assert_eq!(horizon.synced("b"), at(0));
    }

    #[test]
    fn the_wall_clock_waits_for_a_backlog_and_then_runs_free() {
        let mut horizon = linked(true);
        assert_eq!(horizon.limit(), Instant::MAX);
        for (presence, now) in [(Away, 1), (Returning, 4), (Returning, 20)] {
            horizon.see(presence, now);
            assert!(!horizon.begins(now, now));
            assert_eq!((horizon.limit(), horizon.is_given_up("b")), (at(0), false));
        }
        horizon.see(Present, 21);
        assert!(horizon.begins(21, 21));
        horizon.flushed();
        assert!(!horizon.begins(21, 21));
        assert_eq!(horizon.limit(), Instant::MAX);
    }

    #[test]
    fn a_flush_that_hangs_does_not_stop_the_wall_clock_for_ever() {
        let mut horizon = linked(true);
        horizon.stir();
        assert!(horizon.begins(1, 1));
        horizon.begins(30, 30);
        assert_eq!(horizon.limit(), at(0));
        horizon.begins(31, 31);
        assert_eq!(horizon.limit(), Instant::MAX);
    }

    #[test]
    fn a_flush_under_way_does_not_answer_a_later_question() {
        let mut horizon = linked(false);
        assert!(horizon.begins(0, 10));
        let number = horizon.ask();
        horizon.flushed();
        assert!(!horizon.has_finished(number) && horizon.begins(0, 10));
        horizon.flushed();
        assert!(horizon.has_finished(number));
    }
}
