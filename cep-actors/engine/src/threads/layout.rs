//! Which thread runs what, and so where each event goes.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use cedro_clauses::code::Operand;
use cedro_clauses::plan::{Input, Kind, OwnedPlan, Run};
use cedro_clauses::{Datum, Key};
use foldhash::quality::FixedState;

use super::split::{self, copied};
use crate::Program;

/// Where an event goes, or where an object's state is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    /// To the thread of the key in this slot.
    Key(u16),
    /// To this thread.
    Thread(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub route: Route,
    /// Whether every thread has a copy of the object.
    pub divided: bool,
}

/// An input's readers may be divided in different ways, so the threads' plans have one input, a
/// *lane*, for each route that its events take.
pub(super) struct Layout {
    pub threads: usize,
    /// Without latencies, and with the lanes as its inputs.
    pub plan: OwnedPlan,
    /// The lanes of each of the program's inputs.
    pub lanes: Vec<Range<usize>>,
    /// Of each lane.
    pub routes: Vec<Route>,
    /// Of each object.
    pub places: Vec<Place>,
    /// Of any key but a whole number.
    pub hash: fn(Datum<'_>) -> u64,
}

impl Layout {
    pub fn new(program: &Program, threads: usize) -> Self {
        let mut plan = program.plan_without_latency();
        let groups = split::groups(program.compiled());
        let mut places = BTreeMap::new();
        let mut group_of = vec![0; plan.objects.len()];
        let route = |slot: Option<&u16>, group: usize| {
            slot.map_or(Route::Thread(group % threads), |&slot| Route::Key(slot))
        };
        for (index, group) in groups.iter().enumerate() {
            for &id in &group.objects {
                let slot = group.key.as_ref().and_then(|key| key.objects.get(&id));
                let (route, divided) = (route(slot, index), group.key.is_some());
                places.insert(id, Place { route, divided });
                group_of[id] = index;
            }
        }

        let (mut lanes, mut routes) = (Vec::new(), Vec::new());
        for (index, input) in std::mem::take(&mut plan.inputs).into_iter().enumerate() {
            let mut readers = BTreeMap::<_, Vec<_>>::new();
            for &edge in input.edges.of(&plan.edges) {
                let group = group_of[usize::from(edge.to)];
                let slot = (groups[group].key.as_ref()).and_then(|key| key.inputs.get(&index));
                readers.entry(route(slot, group)).or_default().push(edge);
            }
            lanes.push(routes.len()..routes.len() + readers.len());
            for (route, edges) in readers {
                let edges = append(&mut plan.edges, edges);
                plan.inputs.push(Input { edges, ..input });
                routes.push(route);
            }
        }
        Self {
            threads,
            plan,
            lanes,
            routes,
            places: places.into_values().collect(),
            hash: hash_any,
        }
    }

    /// Whether a query, by its index, is divided by key.
    pub fn divides(&self, program: &Program, query: usize) -> bool {
        (program.compiled().objects.iter().zip(&self.places))
            .any(|(notes, place)| place.divided && notes.queries.contains(&query))
    }

    /// The thread that takes an event with these values through a lane.
    #[inline(always)]
    pub fn owner<'v>(
        &self,
        lane: usize,
        values: &(impl Iterator<Item = Datum<'v>> + Clone),
    ) -> usize {
        match self.routes[lane] {
            Route::Thread(thread) => thread,
            Route::Key(slot) => self.thread_of(values.clone().nth(slot.into()).unwrap_or_default()),
        }
    }

    #[inline(always)]
    pub fn thread_of(&self, key: Datum<'_>) -> usize {
        let hash = match key {
            Datum::Int(whole) => hash_whole(whole),
            Datum::Missing => 0,
            other => (self.hash)(other),
        };
        (((hash >> 32) * self.threads as u64) >> 32) as usize
    }

    /// The plan of one thread. Objects keep their numbers; those of other threads become idle filters.
    pub fn plan_of(&self, thread: usize) -> OwnedPlan {
        let mut plan = self.plan.clone();
        for (object, place) in plan.objects.iter_mut().zip(&self.places) {
            if !place.divided && place.route != Route::Thread(thread) {
                (object.kind, object.buckets) = (Kind::Filter, 0);
            } else if place.divided && object.kind == Kind::Clock {
                let roster = object.values.of(&self.plan.expressions).iter().copied();
                let own = roster.filter(|value| self.thread_of(self.constant(value.ops)) == thread);
                object.values = append(&mut plan.expressions, own);
            }
        }
        plan
    }

    fn constant(&self, code: Run) -> Datum<'_> {
        let Some(Operand::Constant(index)) = copied(&self.plan, code) else {
            return Datum::Missing;
        };
        let text = |run: &Run| &self.plan.text[run.start as usize..run.end as usize];
        self.plan.constants[usize::from(index)].map_text(text)
    }
}

/// Inlined so that the commonest kind of key gets code of its own.
#[inline(always)]
pub(super) fn hash_whole(whole: i64) -> u64 {
    let product = u128::from(whole as u64) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[inline(never)]
fn hash_any(key: Datum<'_>) -> u64 {
    let key = Key::of(key);
    match key.whole() {
        Some(whole) => hash_whole(whole),
        None if key == Key::of(Datum::Missing) => 0,
        None => FixedState::with_seed(0).hash_one(key),
    }
}

fn append<T>(table: &mut Vec<T>, entries: impl IntoIterator<Item = T>) -> Run {
    let start = table.len() as u32;
    table.extend(entries);
    let end = table.len() as u32;
    Run { start, end }
}
