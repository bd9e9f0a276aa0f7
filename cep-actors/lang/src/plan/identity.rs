//! Names for objects that stay the same when other queries come and go, so that saved state finds
//! its way back. Stored states depend on every detail here.

use super::share::{Node, NodeKind};
use super::slots::{Layouts, Want};
use crate::checked::{ClauseKind, File};
use crate::fold;

/// FNV-1a, which unlike the standard library's hashers never changes.
pub(crate) fn digest(text: &str) -> u128 {
    const OFFSET: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = 1 << 88 | 0x13b;
    text.bytes().fold(OFFSET, |hash, byte| {
        (hash ^ u128::from(byte)).wrapping_mul(PRIME)
    })
}

/// For every node, a digest of what it detects and, if it keeps rows, of what is in them.
pub(super) fn identities(file: &File, nodes: &[Node<'_>], layouts: &Layouts<'_>) -> Vec<u128> {
    let mut meanings: Vec<u128> = Vec::with_capacity(nodes.len());
    let identity = |(id, node): (usize, &Node<'_>)| {
        let operands: Vec<_> = node
            .operands
            .iter()
            .map(|&operand| meanings[operand])
            .collect();
        let meaning = match node.kind {
            NodeKind::Clause(ClauseKind::Event(index)) => fold(&file.types[index].name),
            NodeKind::Clause(ClauseKind::Worker(index)) => {
                format!("{operands:?} {}", file.workers[index].name)
            }
            NodeKind::Output(query) => {
                format!(
                    "{:?}",
                    (
                        fold(&file.queries[query].name),
                        operands,
                        node.policy,
                        node.partition
                    )
                )
            }
            _ => format!("{operands:?} {}", node.meaning()),
        };
        let owner = node.owner.map(|query| fold(&file.queries[query].name));
        meanings.push(digest(&format!("{meaning} {owner:?}")));
        let slots = node.keeps_rows().then_some(&layouts.wanted[id].items);
        digest(&format!("{:?}", (meanings[id], slots)))
    };
    nodes.iter().enumerate().map(identity).collect()
}

/// A name for each slot of a node's occurrences.
pub(super) fn slot_names(nodes: &[Node<'_>], layouts: &Layouts<'_>, mut id: usize) -> Vec<u128> {
    while nodes[id].kind == NodeKind::Filter {
        id = nodes[id].operands[0];
    }
    layouts.wanted[id]
        .items
        .iter()
        .map(|want: &Want| digest(&format!("{want:?}")))
        .collect()
}
