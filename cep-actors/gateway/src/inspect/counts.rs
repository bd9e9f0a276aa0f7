//! What has passed through each object since the start.

use std::collections::HashMap;

use cedro::{Instant, Program};
use cedro_lang::fold;

use super::reported;

pub(crate) struct Counts {
    /// For each input, the events that the graph was given.
    pub posted: Vec<u64>,
    /// For each object and each of its operands, the occurrences that it was handed.
    pub arrived: Vec<Vec<u64>>,
    /// For each query.
    pub matched: Vec<u64>,
    /// For each query, when it began to run, or the least time if that was before this start.
    pub installed: Vec<Instant>,
}

impl Counts {
    pub fn new(program: &Program) -> Self {
        let objects = program.compiled().plan.objects.iter();
        Self {
            posted: vec![0; program.inputs().len()],
            arrived: objects.map(|it| vec![0; it.ports.len()]).collect(),
            matched: vec![0; program.queries().len()],
            installed: vec![Instant::MIN; program.queries().len()],
        }
    }

    /// The counts under other queries from `now` on. An object that keeps its state keeps them.
    pub fn carried(&self, old: &Program, new: &Program, now: Instant) -> Self {
        let mut counts = Self::new(new);
        counts.installed.fill(now);
        for (input, posted) in new.inputs().iter().zip(&mut counts.posted) {
            *posted = old.input(input.name()).map_or(0, |it| self.posted[it]);
        }
        let known: HashMap<_, _> = identities(old).zip(0_usize..).collect();
        for (object, identity) in identities(new).enumerate() {
            let Some(&before) = known.get(&identity) else {
                continue;
            };
            if counts.arrived[object].len() == self.arrived[before].len() {
                counts.arrived[object].clone_from(&self.arrived[before]);
            }
            if let Some((query, own)) = reported(old, before).zip(reported(new, object)) {
                counts.matched[own] = self.matched[query];
                counts.installed[own] = self.installed[query];
            }
        }
        counts
    }
}

/// Equal clauses of two queries have one identity, and are told apart by their query's name.
fn identities(program: &Program) -> impl Iterator<Item = (u128, Option<String>)> {
    program.compiled().objects.iter().map(|notes| {
        let query = notes.queries.first().map(|&it| &program.queries()[it]);
        (notes.identity, query.map(|query| fold(query.name())))
    })
}
