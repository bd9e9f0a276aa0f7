//! The order of the nodes, their latencies and deadlines, and how long their occurrences last.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cedro_clauses::plan::LONGEST_DELAY;
use cedro_kernel::Duration;

use super::DEFAULT_DEADLINE;
use super::share::{Node, NodeId, NodeKind};
use crate::checked::{ClauseKind, File};

/// Each list has an entry for every node.
pub(super) struct Timing {
    /// Producers before their consumers, but for the On and Off of a WHILE.
    pub order: Vec<NodeId>,
    /// A clause's operands, or the queries that produce a type.
    pub producers: Vec<Vec<NodeId>>,
    /// The largest `LATENCY` among the inputs below it.
    pub latency: Vec<Duration>,
    /// The tightest `DEADLINE` of the queries that it feeds.
    pub deadline: Vec<Duration>,
    /// The longest that an occurrence lasts, or `None` if it starts where it ends.
    pub lasts: Vec<Option<Duration>>,
}

impl Timing {
    pub fn of(file: &File, nodes: &[Node<'_>]) -> Self {
        let mut producers: Vec<_> = nodes.iter().map(|node| node.operands.clone()).collect();
        let mut deadlines = Vec::new();
        for (id, node) in nodes.iter().enumerate() {
            if let NodeKind::Output(query) = node.kind {
                let query = &file.queries[query];
                producers[query.produces].push(id);
                deadlines.push((
                    query
                        .deadline
                        .unwrap_or(DEFAULT_DEADLINE)
                        .min(LONGEST_DELAY),
                    id,
                ));
            }
        }
        let mut consumers = vec![Vec::new(); nodes.len()];
        for (id, producers) in producers.iter().enumerate() {
            producers
                .iter()
                .for_each(|&producer| consumers[producer].push(id));
        }
        let declared = file
            .types
            .iter()
            .map(|event| event.latency.min(LONGEST_DELAY))
            .zip(0..);
        let mut latencies: Vec<_> = declared.collect();
        latencies.sort_by_key(|&entry| Reverse(entry));
        deadlines.sort();

        let order = topological(nodes, &producers);
        let latency = flood(latencies, &consumers, Duration::ZERO);
        let deadline = flood(deadlines, &producers, DEFAULT_DEADLINE);
        Self {
            order,
            producers,
            latency,
            deadline,
            lasts: lasts(file, nodes),
        }
    }
}

/// Gives each node the value of the first seed that reaches it.
fn flood(
    seeds: Vec<(Duration, NodeId)>,
    next: &[Vec<NodeId>],
    unreached: Duration,
) -> Vec<Duration> {
    let mut values = vec![None; next.len()];
    for (value, seed) in seeds {
        let mut pending = vec![seed];
        while let Some(id) = pending.pop() {
            if values[id].is_none() {
                values[id] = Some(value);
                pending.extend(&next[id]);
            }
        }
    }
    values
        .into_iter()
        .map(|value| value.unwrap_or(unreached))
        .collect()
}

/// Keeps to the order of the text where it can. Checking has refused every cycle that would stall it.
fn topological(nodes: &[Node<'_>], producers: &[Vec<NodeId>]) -> Vec<NodeId> {
    let mut waiting_for = vec![0; nodes.len()];
    let mut consumers = vec![Vec::new(); nodes.len()];
    for (id, producers) in producers.iter().enumerate() {
        for (_, &producer) in producers
            .iter()
            .enumerate()
            .filter(|&(port, _)| !nodes[id].is_switch(port))
        {
            waiting_for[id] += 1;
            consumers[producer].push(id);
        }
    }
    let mut ready: BinaryHeap<_> = (0..nodes.len())
        .filter(|&id| waiting_for[id] == 0)
        .map(Reverse)
        .collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some(Reverse(id)) = ready.pop() {
        order.push(id);
        for &consumer in &consumers[id] {
            waiting_for[consumer] -= 1;
            if waiting_for[consumer] == 0 {
                ready.push(Reverse(consumer));
            }
        }
    }
    order
}

fn lasts(file: &File, nodes: &[Node<'_>]) -> Vec<Option<Duration>> {
    let mut lasts: Vec<Option<Duration>> = Vec::with_capacity(nodes.len());
    for node in nodes {
        let mut operands = node.operands.iter().map(|&id| lasts[id]);
        let own = match node.kind {
            NodeKind::Output(_) => None,
            NodeKind::Filter => operands.next().flatten(),
            NodeKind::Clause(ClauseKind::Event(index)) => {
                file.types[index].remote.and_then(|extent| extent.lasts)
            }
            NodeKind::Clause(kind) => clause_lasts(kind, operands),
        };
        lasts.push(own);
    }
    lasts
}

/// The longest that an occurrence of a clause lasts, given the same of its operands.
pub(crate) fn clause_lasts(
    kind: ClauseKind,
    mut operands: impl Iterator<Item = Option<Duration>>,
) -> Option<Duration> {
    match kind {
        ClauseKind::Event(_)
        | ClauseKind::Worker(_)
        | ClauseKind::Clock(_)
        | ClauseKind::Sliding(..)
        | ClauseKind::SlidingCount(_)
        | ClauseKind::Tumbling(_)
        | ClauseKind::Session(_)
        | ClauseKind::Snapshot => None,
        ClauseKind::CancelWhen
        | ClauseKind::While
        | ClauseKind::Lookup
        | ClauseKind::Changed
        | ClauseKind::Throttle(_)
        | ClauseKind::Top(_) => operands.next().flatten(),
        ClauseKind::Any => operands.flatten().max(),
        ClauseKind::Sequence(window) | ClauseKind::AtLeast(_, window) => {
            Some(window.unwrap_or(Duration::MAX))
        }
        ClauseKind::Unless(window) | ClauseKind::Holds(window) | ClauseKind::Context(window) => {
            Some(operands.next().flatten().unwrap_or_default() + window)
        }
    }
}
