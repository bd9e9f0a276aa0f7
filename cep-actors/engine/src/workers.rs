//! The workers of one graph: made when first needed, and again after a panic.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use cedro_clauses::Signal;
use cedro_clauses::plan::{Kind, OwnedPlan, Plan};
use cedro_kernel::{Envelope, Instant};

use crate::faults::{Faults, contain};
use crate::kernel::Kernel;
use crate::storage::Heap;
use crate::worker::{MAX_EMITTED, MAX_TIMERS};
use crate::{Occurrence, Program, Worker, WorkerContext};

/// What [`Options::worker`](crate::Options::worker) was given, with the names folded.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub name: String,
    pub reads: Vec<String>,
    pub make: Arc<dyn Fn() -> Box<dyn Worker> + Send + Sync>,
}

impl fmt::Debug for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.name, self.reads)
    }
}

pub(crate) struct Workers {
    /// By object, up to the last worker.
    places: Vec<Option<Box<Place>>>,
    /// In a cell because saving, which changes nothing else, can fail too.
    pub faults: RefCell<Faults>,
    pub ticks_stopped: bool,
}

struct Place {
    recipe: Recipe,
    /// How a fault names it.
    title: String,
    slots: Vec<String>,
    timers: BTreeSet<Instant>,
    worker: Option<Box<dyn Worker>>,
}

impl Workers {
    pub fn new(program: &Program, plan: &OwnedPlan) -> Self {
        let mut places = Vec::new();
        for (id, object) in plan.objects.iter().enumerate() {
            let Kind::Worker { worker } = object.kind else {
                continue;
            };
            let recipe = program.options().workers[usize::from(worker)].clone();
            let queries = program.queries_of(id);
            places.resize_with(id, || None);
            places.push(Some(Box::new(Place {
                title: format!("{queries}: the worker `{}`", recipe.name),
                recipe,
                slots: program.compiled().objects[id].slots.clone(),
                timers: BTreeSet::new(),
                worker: None,
            })));
        }
        Self {
            places,
            faults: RefCell::default(),
            ticks_stopped: false,
        }
    }

    #[inline]
    pub fn has(&self, object: usize) -> bool {
        matches!(self.places.get(object), Some(Some(_)))
    }

    pub fn pending_timers(&self) -> usize {
        self.places.iter().flatten().map(|it| it.timers.len()).sum()
    }

    /// Runs the method that a message to a worker is for.
    #[cold]
    #[inline(never)]
    pub fn handle(
        &mut self,
        objects: &mut cedro_clauses::Graph<Heap>,
        plan: &Plan<'_>,
        kernel: &mut Kernel,
        envelope: &Envelope,
        signal: Signal,
    ) {
        let Some(Some(place)) = self.places.get_mut(signal.receiver()) else {
            return;
        };
        let mut work = objects.work(plan, kernel, envelope, signal);
        let values = std::mem::take(&mut work.values);
        let occurrence = work.operand.map(|operand| Occurrence {
            operand: operand.into(),
            start: work.start,
            names: &place.recipe.reads,
            values: &values,
        });
        if occurrence.is_none() {
            place.timers.remove(&work.time());
        }
        let mut context = WorkerContext {
            work,
            slots: &place.slots,
            timers: &mut place.timers,
            may_set_timers: occurrence.is_some() || !self.ticks_stopped,
            emitted: 0,
            refused_timers: 0,
        };
        let outcome = contain(|| {
            let worker = place.worker.get_or_insert_with(|| (place.recipe.make)());
            match &occurrence {
                Some(occurrence) => worker.occur(occurrence, &mut context),
                None => worker.timer(&mut context),
            }
        });

        let (faults, title) = (self.faults.get_mut(), &place.title);
        if let excess @ 1.. = context.emitted.saturating_sub(MAX_EMITTED) {
            let limit = format!("one call may emit {MAX_EMITTED}");
            faults.note(format!("{title} lost an occurrence"), excess as u64, &limit);
        }
        if let refused @ 1.. = context.refused_timers {
            let limit = format!("{MAX_TIMERS} may be pending");
            faults.note(format!("{title} was refused a timer"), refused, &limit);
        }
        if let Err(message) = outcome {
            faults.note(format!("{title} panicked and was made anew"), 1, &message);
            place.discard();
        }
    }

    /// The state of each worker that gives one, by object.
    pub fn save(&self) -> Vec<(u16, Vec<u8>)> {
        let save = |(place, id): (&Option<Box<Place>>, u16)| {
            let place = place.as_ref()?;
            let worker = place.worker.as_ref()?;
            let state = contain(|| worker.save()).unwrap_or_else(|message| {
                let what = format!("{} could not be saved", place.title);
                self.faults.borrow_mut().note(what, 1, &message);
                None
            });
            Some((id, state?))
        };
        self.places.iter().zip(0..).filter_map(save).collect()
    }

    pub fn restore(&mut self, object: usize, saved: &[u8]) {
        let Some(Some(place)) = self.places.get_mut(object) else {
            return;
        };
        let outcome = contain(|| {
            let worker = place.worker.insert((place.recipe.make)());
            worker.restore(saved).map_err(|error| error.to_string())
        });
        if let Err(message) | Ok(Err(message)) = outcome {
            let what = format!("{} could not be restored and was made anew", place.title);
            self.faults.get_mut().note(what, 1, &message);
            place.discard();
        }
    }

    /// Notes a restored timer, if the object is a worker.
    pub fn restore_timer(&mut self, object: usize, due: Instant) {
        if let Some(Some(place)) = self.places.get_mut(object) {
            place.timers.insert(due);
        }
    }
}

impl Place {
    /// A broken worker may panic again as it is dropped, which tells nothing new.
    fn discard(&mut self) {
        let worker = self.worker.take();
        let _ = contain(|| drop(worker));
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.discard();
    }
}
