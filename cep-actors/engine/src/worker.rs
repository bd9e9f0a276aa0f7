//! What an application implements to put an object of its own into a graph.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt;

use cedro_clauses::{HORIZON, Work};
use cedro_kernel::{Duration, Instant};
use cedro_lang::fold;

use crate::kernel::Kernel;
use crate::storage::Heap;
use crate::{Datum, Value};

/// The most occurrences that one call of a worker's method emits.
pub(crate) const MAX_EMITTED: usize = 100_000;
/// The most timers that one worker has pending.
pub(crate) const MAX_TIMERS: usize = 1_000_000;

/// A reactive object that stands in a query as `WORKER(name, E1, …)`. Add it with
/// [`Options::worker`](crate::Options::worker).
///
/// One method runs at a time, in order of position. If one panics, the worker is made anew and
/// that is reported as a [`Loss`](crate::Loss); its timers stay set.
///
/// ```
/// use cedro::{Datum, Instant, Occurrence, Options, Program, Replay, Worker, WorkerContext};
///
/// #[derive(Default)]
/// struct Total(f64);
///
/// impl Worker for Total {
///     fn occur(&mut self, sale: &Occurrence<'_>, context: &mut WorkerContext<'_>) {
///         self.0 += sale.get("price").as_f64().unwrap_or(0.0);
///         context.emit(&[("sum", Datum::Float(self.0))]);
///     }
/// }
///
/// let options = Options::default().worker("total", &["price"], Total::default);
/// let text = "EVENT Target WHEN WORKER(total, Sale) AS t WHERE t.sum > 100 OUTPUT t.sum";
/// let program = Program::compile_with(text, &options)?;
/// let (mut replay, sale) = (Replay::new(&program), program.input("Sale").unwrap());
/// replay.push(sale, Instant::ZERO, &[Datum::Int(60)])?;
/// replay.push(sale, Instant::ZERO, &[Datum::Int(70)])?;
/// let sums: Vec<_> = replay.matches().flat_map(|found| found.values()).collect();
/// assert_eq!(sums, [Datum::Float(130.0)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Worker: Send + 'static {
    /// One of its operands has occurred.
    fn occur(&mut self, occurrence: &Occurrence<'_>, context: &mut WorkerContext<'_>);

    /// A time given to [`WorkerContext::wake_at`] has come.
    fn timer(&mut self, context: &mut WorkerContext<'_>) {
        let _ = context;
    }

    /// Its state, for a graph that is being saved. With `None` it is made anew on restoring.
    fn save(&self) -> Option<Vec<u8>> {
        None
    }

    /// Gives a new worker what [`save`](Self::save) gave.
    ///
    /// # Errors
    /// An error is treated like a panic: it is reported, and the worker is made anew.
    fn restore(&mut self, saved: &[u8]) -> Result<(), Box<dyn Error>> {
        let _ = saved;
        Err("it has no `restore` method".into())
    }
}

fn is_named(folded: &str, name: &str) -> bool {
    folded.eq_ignore_ascii_case(name) || (!name.is_ascii() && folded == fold(name))
}

/// An occurrence of one of a worker's operands.
#[derive(Debug)]
pub struct Occurrence<'a> {
    pub(crate) operand: usize,
    pub(crate) start: Instant,
    pub(crate) names: &'a [String],
    pub(crate) values: &'a [Value<String>],
}

impl<'a> Occurrence<'a> {
    /// Which operand it is, from zero.
    pub fn operand(&self) -> usize {
        self.operand
    }

    /// When it started. It ends at [`WorkerContext::now`].
    pub fn start(&self) -> Instant {
        self.start
    }

    /// A field, in any letter case. It is missing unless the worker was added as reading it.
    pub fn get(&self, field: &str) -> Datum<'a> {
        let mut fields = self.names.iter().zip(self.values);
        let found = fields.find(|(name, _)| is_named(name, field));
        found.map_or(Datum::Missing, |(_, value)| value.as_datum())
    }
}

/// What a worker can do while one of its methods runs.
pub struct WorkerContext<'a> {
    pub(crate) work: Work<'a, Heap, Kernel>,
    /// The field in each slot of its occurrences.
    pub(crate) slots: &'a [String],
    pub(crate) timers: &'a mut BTreeSet<Instant>,
    pub(crate) may_set_timers: bool,
    /// Those past the limit included.
    pub(crate) emitted: usize,
    pub(crate) refused_timers: u64,
}

impl WorkerContext<'_> {
    /// The end of the occurrence, or the time for which the timer was set. It is never the time at
    /// which the method happens to run.
    pub fn now(&self) -> Instant {
        self.work.time()
    }

    /// Makes the `WORKER` clause occur now, with these fields; any others are missing.
    ///
    /// One call of a method may emit 100,000. Further ones give false and are counted as lost.
    pub fn emit(&mut self, fields: &[(&str, Datum<'_>)]) -> bool {
        self.emitted = self.emitted.saturating_add(1);
        if self.emitted > MAX_EMITTED {
            return false;
        }
        self.work.emit(self.slots.iter().map(|slot| {
            let found = fields.iter().find(|(name, _)| is_named(slot, name));
            found.map_or(Datum::Missing, |&(_, value)| value)
        }));
        true
    }

    /// Has [`Worker::timer`] called at `time`, or a microsecond from now if that is later. Timers
    /// for the same time are one.
    ///
    /// A worker may have 1,000,000 pending. Further ones give false and are counted as lost. Once
    /// a replay's ticks have been stopped, a timer cannot set another, so that draining ends.
    pub fn wake_at(&mut self, time: Instant) -> bool {
        let due = time.max(self.now() + Duration::from_micros(1));
        if self.timers.contains(&due) || due > HORIZON {
            return true;
        }
        if !self.may_set_timers {
            return false;
        }
        if self.timers.len() >= MAX_TIMERS {
            self.refused_timers += 1;
            return false;
        }
        self.timers.insert(due);
        self.work.wake_at(due);
        true
    }
}

impl fmt::Debug for WorkerContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WorkerContext")
            .field("now", &self.now())
            .finish_non_exhaustive()
    }
}
