//! Puts an input in the place of each part.

use std::collections::HashMap;

use super::facts::{Extent, Survey};
use super::reads::{clause_at, redirect};
use super::statement::Writer;
use super::{Part, Sites};
use crate::checked::{Clause, ClauseKind, Details, EventType, Expr, Field, File, Policy, Read};
use crate::fold;

/// Makes `file`, which is `source` checked, the remainder of these parts. One that its query no
/// longer has is passed over, and so are those that read it.
pub fn leave_out(file: &mut File, source: &str, parts: &[Part]) {
    if parts.is_empty() {
        return;
    }
    for (index, part, extent) in in_force(file, source, parts) {
        let query = &mut file.queries[index];
        if part.path.is_empty() {
            for (name, value) in &mut query.outputs[query.partition.len()..] {
                let (path, field) = (Vec::new(), Field::Named(fold(name)));
                *value = Expr::Read(Read { path, field });
            }
            (query.policy, query.max_keys) = (Policy::Each, None);
        } else {
            redirect(query, &part.path);
        }
        let clause = (part.path.iter()).fold(&mut query.clause, |it, &at| &mut it.operands[at]);
        *clause = Clause {
            kind: ClauseKind::Event(file.types.len()),
            operands: Vec::new(),
            details: Details::default(),
            terms: Vec::new(),
            filters: Vec::new(),
            term_spans: Vec::new(),
            filter_spans: Vec::new(),
            aggregate_spans: Vec::new(),
            ..*clause
        };
        file.types.push(EventType {
            name: part.name.clone(),
            span: clause.span,
            external: true,
            fields: Vec::new(),
            rate: None,
            latency: part.latency,
            remote: Some(extent),
        });
    }
}

/// The parts that would be written in the same way from this file, each with its query's index.
fn in_force<'p>(file: &File, source: &str, parts: &'p [Part]) -> Vec<(usize, &'p Part, Extent)> {
    let sites = Sites::default();
    let (survey, writer) = (Survey::new(file, &sites), Writer::new(file, source));
    let mut by_query = HashMap::<_, Vec<_>>::new();
    for part in parts {
        by_query.entry(fold(&part.query)).or_default().push(part);
    }
    let (mut kept, mut stand_ins) = (Vec::new(), HashMap::<usize, &Part>::new());
    for &index in &survey.order {
        let (query, first) = (&file.queries[index], kept.len());
        for part in by_query.remove(&fold(&query.name)).unwrap_or_default() {
            let overlaps = |(_, other, _): &(usize, &Part, Extent)| {
                other.path.starts_with(&part.path) || part.path.starts_with(&other.path)
            };
            if clause_at(&query.clause, &part.path).is_none() || kept[first..].iter().any(overlaps)
            {
                continue;
            }
            let stand_in = |event_type: usize| match survey.producers[event_type][..] {
                [] => None,
                [_] if stand_ins.contains_key(&event_type) => {
                    Some(stand_ins[&event_type].name.clone())
                }
                // No part reads this name, so the statements differ.
                _ => Some(String::new()),
            };
            let draft = writer.draft(index, &part.path, stand_in);
            if draft.is_ok_and(|draft| draft.statement(&part.name) == part.statement) {
                kept.push((index, part, survey.of(index, &part.path).extent));
                stand_ins.extend(part.path.is_empty().then_some((query.produces, part)));
            }
        }
    }
    kept
}
