//! Which queries a match comes from, so that it is neither doubled nor sent in circles.
//!
//! A match's lineage is the digest of its own query, and then those of the queries whose matches
//! may have led to it. A plain event has none.

use std::collections::{HashMap, HashSet, VecDeque};

use bytes::Bytes;
use cedro::Instant;
use cedro_clauses::plan::{Kind, Phase};
use cedro_lang::{StatementKind, fold};
use cedro_routing::{Event, GatewayId};
use ring::digest;

use crate::schema::Schema;

/// Of one match, and remembered for one type.
const MOST_ANCESTORS: usize = 256;
/// How many of the newest matches from links are compared with those that follow.
const REMEMBERED_MATCHES: usize = 65_536;

pub(crate) type Digest = [u8; 8];

fn digest_of(parts: &[&[u8]]) -> Digest {
    let mut context = digest::Context::new(&digest::SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_le_bytes());
        context.update(part);
    }
    let whole = context.finish();
    std::array::from_fn(|place| whole.as_ref()[place])
}

/// One for each query: of its words, and those of the constants that it uses.
pub(super) fn digests(schema: &Schema) -> Vec<Digest> {
    let statements = cedro_lang::statements(&schema.catalogue.source());
    let texts = |kind: StatementKind| -> HashMap<_, _> {
        let of_kind = statements.iter().filter(|it| it.kind == kind);
        of_kind.map(|it| (fold(&it.name), &it.text)).collect()
    };
    let (queries, constants) = (texts(StatementKind::Query), texts(StatementKind::Constant));
    let each = schema.program.queries().iter().map(|query| {
        let mut left = Vec::from_iter(queries.get(&fold(query.name())));
        let (mut words, mut seen) = (vec![query.name().as_bytes()], HashSet::new());
        while let Some(text) = left.pop() {
            words.extend(text.split_whitespace().map(str::as_bytes));
            let names = text.split(|c: char| !c.is_alphanumeric() && c != '_');
            let used = names.filter_map(|name| constants.get(&fold(name)));
            left.extend(used.filter(|text| seen.insert(**text)));
        }
        digest_of(&words)
    });
    each.collect()
}

/// For each query, the folded types that can set it off. The On and Off of a WHILE cannot.
fn triggers(schema: &Schema) -> Vec<Vec<String>> {
    let (program, plan) = (&schema.program, &schema.program.compiled().plan);
    let mut triggers = vec![Vec::new(); program.queries().len()];
    for (input, planned) in program.inputs().iter().zip(&plan.inputs) {
        let (mut left, mut seen) = (planned.edges.of(&plan.edges).to_vec(), HashSet::new());
        while let Some(edge) = left.pop() {
            if edge.phase >= Phase::ON || !seen.insert(edge.to) {
                continue;
            }
            let object = &plan.objects[usize::from(edge.to)];
            match object.kind {
                Kind::Output { query, .. } => triggers[usize::from(query)].push(fold(input.name())),
                _ => left.extend(object.edges.of(&plan.edges)),
            }
        }
    }
    triggers
}

/// The core's account of the matches that have gone into the graph.
#[derive(Default)]
pub(super) struct Ancestry {
    digests: Vec<Digest>,
    triggers: Vec<Vec<String>>,
    /// For each type that a query reads, the queries behind its events, and the latest time of each.
    behind: HashMap<String, HashMap<Digest, Instant>>,
}

impl Ancestry {
    pub fn of(schema: &Schema) -> Self {
        let triggers = triggers(schema);
        let read = triggers.iter().flatten();
        Self {
            behind: read.map(|name| (name.clone(), HashMap::new())).collect(),
            digests: digests(schema),
            triggers,
        }
    }

    pub fn note(&mut self, event_type: &str, lineage: &[u8], time: Instant) {
        let Some(behind) = self.behind.get_mut(&fold(event_type)) else {
            return;
        };
        for digest in lineage.as_chunks().0.iter().take(MOST_ANCESTORS) {
            let latest = behind.entry(*digest).or_insert(time);
            *latest = time.max(*latest);
            if behind.len() > MOST_ANCESTORS
                && let Some((&oldest, _)) = behind.iter().min_by_key(|it| it.1)
            {
                behind.remove(&oldest);
            }
        }
    }

    /// That of a match which began at `start`. None if its own query is among its ancestors.
    pub fn lineage(&self, query: usize, start: Instant) -> Option<Bytes> {
        let behind = (self.triggers[query].iter()).flat_map(|name| &self.behind[name]);
        let recent = behind.filter(|(_, latest)| **latest >= start);
        let mut ancestors: Vec<Digest> = recent.map(|(digest, _)| *digest).collect();
        if ancestors.contains(&self.digests[query]) {
            return None;
        }
        ancestors.sort_unstable();
        ancestors.dedup();
        ancestors.insert(0, self.digests[query]);
        ancestors.truncate(MOST_ANCESTORS);
        Some(ancestors.concat().into())
    }
}

/// Tells a match that has come before, from another gateway that runs the same query.
#[derive(Default)]
pub(super) struct Twins {
    /// Those of the queries that run here.
    pub own: HashSet<Digest>,
    /// How often each origin has sent each match. A query may well give two that are alike.
    counts: HashMap<Digest, Vec<(GatewayId, u64)>>,
    order: VecDeque<Digest>,
}

impl Twins {
    pub fn is_twin(&mut self, origin: GatewayId, event: &Event) -> bool {
        let Some(query) = event.lineage.first_chunk() else {
            return false;
        };
        if self.own.contains::<Digest>(query) {
            return true;
        }
        // Gateways may differ on whether an absence is confirmed.
        let members = cedro_io::members(&event.json).filter(|it| it.name() != "unconfirmed");
        let mut values = Vec::new();
        for member in members {
            member.write_value(&mut values);
            values.push(b',');
        }
        let key = digest_of(&[query, &values]);
        if self.order.len() >= REMEMBERED_MATCHES
            && let Some(oldest) = self.order.pop_front()
        {
            self.counts.remove(&oldest);
        }
        let counts = self.counts.entry(key).or_insert_with(|| {
            self.order.push_back(key);
            Vec::new()
        });
        let taken = counts.iter().map(|it| it.1).max().unwrap_or(0);
        let place = counts.iter().position(|it| it.0 == origin);
        let place = place.unwrap_or_else(|| {
            counts.push((origin, 0));
            counts.len() - 1
        });
        counts[place].1 += 1;
        counts[place].1 <= taken
    }
}
