//! One query's objects, with what has passed through them.

use std::collections::BTreeSet;

use cedro::Program;
use cedro::explain::{Layout, Node, NodeKind, Part, Role, nodes, parts};
use cedro_lang::fold;
use serde_json::{Value as Json, json};

use super::{View, reported};
use crate::clock::seconds;
use crate::hub::blocking;
use crate::placement::occurrence::is_hidden;
use crate::{Hub, Stopped};

/// The height of a box for the layout, which adds a gap to make a row of about `PITCH`.
const BOX: usize = 86;
const PITCH: usize = 100;

#[derive(Clone, Copy, Default)]
struct Figures {
    received: u64,
    emitted: u64,
    holding: u32,
    refused: u64,
}

/// A few readings for each object, in the plan's order.
fn figures(view: &View<'_>) -> Vec<Figures> {
    let (plan, arrived) = (&view.schema.program.compiled().plan, &view.counts.arrived);
    let objects = plan.objects.iter().zip(view.graph.refusals()).enumerate();
    let each = objects.map(|(index, (object, refused))| {
        // Only a query shares an operand with other senders, so a clause's readers have its count.
        let readers = object.edges.of(&plan.edges).iter();
        let sent = readers.map(|edge| arrived[usize::from(edge.to)][usize::from(edge.port)]);
        Figures {
            received: arrived[index].iter().sum(),
            emitted: match reported(&view.schema.program, index) {
                Some(query) => view.counts.matched[query],
                None => sent.max().unwrap_or(0),
            },
            holding: view.graph.rows(index),
            refused,
        }
    });
    each.collect()
}

/// What feeds a query from outside, and then its own objects. Operands refer to this list.
fn nodes_of(program: &Program, query: usize) -> (Vec<Node>, Vec<Part>) {
    let (all, parts) = (nodes(program), parts(program));
    let is_own = |id: &usize| match parts[*id] {
        Part::Object(index) => program.compiled().objects[index].queries.contains(&query),
        Part::Input(_) => false,
    };
    let own: Vec<_> = (0..all.len()).filter(is_own).collect();
    let operands = own.iter().flat_map(|&id| &all[id].operands);
    let sources = operands.flat_map(|operand| &operand.sources).copied();
    let outside: BTreeSet<_> = sources.filter(|id| !is_own(id)).collect();
    let chosen: Vec<_> = outside.iter().chain(&own).copied().collect();
    let mut places = vec![0; all.len()];
    (chosen.iter().zip(0..)).for_each(|(&id, place)| places[id] = place);
    let each = chosen.iter().map(|&id| {
        let mut node = all[id].clone();
        if outside.contains(&id) {
            node.operands.clear();
        }
        let sources = node.operands.iter_mut().flat_map(|it| &mut it.sources);
        sources.for_each(|source| *source = places[*source]);
        (node, parts[id])
    });
    each.unzip()
}

/// Each node's column and row.
fn grid(nodes: &[Node]) -> Vec<(usize, usize)> {
    let layout = Layout::of(nodes, &vec![BOX; nodes.len()], BOX / 2);
    // Two boxes of a column are at least a pitch apart, so no two get the same row.
    let rows = layout.top.iter().map(|top| (top + PITCH / 2) / PITCH);
    layout.column.iter().copied().zip(rows).collect()
}

fn edges(nodes: &[Node]) -> Vec<Json> {
    let mut edges = Vec::new();
    for (to, node) in nodes.iter().enumerate() {
        for operand in &node.operands {
            let role = match operand.role {
                Role::Plain => "plain",
                Role::Negated => "negated",
                Role::On => "on",
                Role::Off => "off",
            };
            let edge = |from| json!({"from": from, "to": to, "role": role, "label": operand.label});
            edges.extend(operand.sources.iter().map(edge));
        }
    }
    edges
}

fn describe(program: &Program, query: usize, posted: &[u64], objects: &[Figures]) -> Json {
    let (nodes, parts) = nodes_of(program, query);
    let each = nodes.iter().zip(parts).zip(grid(&nodes)).enumerate();
    let described = each.map(|(id, ((node, part), (column, row)))| {
        let (label, figures) = match part {
            Part::Object(index) => (&program.compiled().objects[index].title, objects[index]),
            Part::Input(index) => {
                let mut figures = Figures::default();
                (figures.received, figures.emitted) = (posted[index], posted[index]);
                let part = program.parts().find(|part| part.name == node.name);
                (part.map_or(&node.name, |part| &part.site), figures)
            }
        };
        let kind = match node.kind {
            NodeKind::Input => "input",
            NodeKind::Clause => "clause",
            NodeKind::Query => "query",
        };
        json!({
            "id": id, "kind": kind, "label": label, "facts": node.facts,
            "received": figures.received, "emitted": figures.emitted,
            "holding": figures.holding, "refused": figures.refused,
            "column": column, "row": row,
        })
    });
    json!({
        "name": program.queries()[query].name(),
        "deadline": seconds(program.queries()[query].deadline()),
        "nodes": described.collect::<Vec<_>>(),
        "edges": edges(&nodes),
    })
}

impl Hub {
    /// `None` if there is no such query.
    pub(crate) async fn graph(&self, name: &str) -> Result<Option<Json>, Stopped> {
        let read = |view: View<'_>| {
            let program = view.schema.program.clone();
            (program, view.counts.posted.clone(), figures(&view))
        };
        let ((program, posted, objects), name) = (self.look(read).await?, fold(name));
        let mut queries = program.queries().iter().filter(|it| !is_hidden(it.name()));
        let Some(query) = queries.position(|query| fold(query.name()) == name) else {
            return Ok(None);
        };
        let name = program.queries()[query].name();
        let measured = self.shared.metrics.lock().queries.get(name).cloned();
        let measured = measured.unwrap_or_default();
        let mut graph = blocking(move || describe(&program, query, &posted, &objects)).await?;
        graph["matches"] = measured.matches.into();
        graph["missed"] = measured.misses.into();
        graph["response"] = measured.responses();
        Ok(Some(graph))
    }
}
