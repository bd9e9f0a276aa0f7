//! What has passed through each object since the start.

use std::collections::HashMap;

use cedro::Program;
use cedro_lang::fold;

pub(crate) struct Counts {
    /// For each input, the events that the graph was given.
    pub posted: Vec<u64>,
    /// For each object and each of its operands, the occurrences that it was handed.
    pub arrived: Vec<Vec<u64>>,
    /// For each query.
    pub matched: Vec<u64>,
}

impl Counts {
    pub fn new(program: &Program) -> Self {
        let objects = program.compiled().plan.objects.iter();
        Self {
            posted: vec![0; program.inputs().len()],
            arrived: objects.map(|it| vec![0; it.ports.len()]).collect(),
            matched: vec![0; program.queries().len()],
        }
    }

    /// The counts under other queries. An object that keeps its state keeps its counts.
    pub fn carried(&self, old: &Program, new: &Program) -> Self {
        let mut counts = Self::new(new);
        for (input, posted) in new.inputs().iter().zip(&mut counts.posted) {
            *posted = old.input(input.name()).map_or(0, |it| self.posted[it]);
        }
        let known: HashMap<_, _> = identities(old).zip(old_objects(old)).collect();
        for ((identity, object), notes) in identities(new).zip(0..).zip(&new.compiled().objects) {
            let Some(&(before, query)) = known.get(&identity) else {
                continue;
            };
            if counts.arrived[object].len() == self.arrived[before].len() {
                counts.arrived[object].clone_from(&self.arrived[before]);
            }
            if let (Some(query), Some(&own)) = (query, notes.queries.first()) {
                counts.matched[own] = self.matched[query];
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

/// Each object's index, with its query if it is the one that reports the matches.
fn old_objects(program: &Program) -> impl Iterator<Item = (usize, Option<usize>)> {
    let objects = program.compiled().plan.objects.iter();
    objects.map(super::graph::reported).enumerate()
}
