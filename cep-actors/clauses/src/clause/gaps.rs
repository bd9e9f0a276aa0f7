//! Negated operands that are kept as rows, and looked up once the rest of a match is known.

use super::ALL_BOUND;
use crate::context::{Arrival, Context};
use crate::observe::Note;
use crate::plan::Port;
use crate::state::Slots;
use crate::{Environment, Position, Storage};

/// Only the end of an N matters, so it also expires by its end.
pub(super) fn keep<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    n: &Arrival<'_>,
    key_hash: u32,
) {
    let hash = cx.own_hash(n.port, key_hash);
    cx.keep(cx.group(n.index, hash), n, n.end);
}

/// Whether a kept N that fits `frame` ends strictly between two positions.
pub(super) fn is_cancelled<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    n: u8,
    key_hash: u32,
    frame: Slots,
    (after, before): (Position, Position),
) -> bool {
    let port = &cx.ports()[usize::from(n)];
    if !port.kept {
        return false;
    }
    let hash = cx.other_hash(port, key_hash, frame);
    let group = cx.group(n, hash);
    let mut cursor = cx.last(group);
    while let Some(row) = cursor.filter(|&row| cx.memory.end(row) > after) {
        if cx.memory.end(row) < before && cx.fits(port, ALL_BOUND, frame, row.slots()) {
            cx.note(|cx| Note::Blocked {
                held: cx.holder(frame),
                by: row.id(),
            });
            return true;
        }
        cursor = cx.previous(row, group);
    }
    false
}

/// `NOT N` in a SEQUENCE: whether a kept N ends after the operand before it ends and before the
/// operand after it starts.
#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
pub(super) fn any_is_filled<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    key_hash: u32,
    frame: Slots,
) -> bool {
    if Context::<S, E>::PLAIN {
        return false;
    }
    let ports = cx.ports();
    // Where there are gaps, the first operand is marked or a list.
    if S::SHORT_CUTS && !ports[0].marked && !ports[0].listed {
        return false;
    }
    let positive = |port: &&Port| !port.negated;
    ports
        .iter()
        .enumerate()
        .filter(|(_, port)| port.negated && port.kept)
        .any(|(n, _)| {
            let neighbours = ports[..n]
                .iter()
                .rfind(positive)
                .zip(ports[n..].iter().find(positive));
            neighbours.is_some_and(|(before, after)| {
                let gap = (cx.marks(frame, before).1, cx.marks(frame, after).0);
                is_cancelled(cx, n as u8, key_hash, frame, gap)
            })
        })
}
