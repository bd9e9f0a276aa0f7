//! How a host stores the rows of a TABLE, and the Ons of a WHILE, of which it may have millions.
//!
//! A key's row is written over where it lies. The rows of a SNAPSHOT's table are *narrow*: they
//! leave out the slots that only its groups use. A row whose key is one text is filed under that text's
//! number, so such keys seldom share a bucket, and new ones are filed side by side.

use super::tally;
use super::while_on::ON;
use crate::context::{Arrival, Context};
use crate::plan::{Kind, Object, Plan};
use crate::state::{Group, Memory, Row, Slots};
use crate::{Environment, Storage};

/// How many slots of a row in `lane` can have a value. No more may be read.
#[inline]
pub(crate) fn width(plan: &Plan<'_>, object: &Object, lane: u8) -> u16 {
    // The rows that count keys are made and freed along with rows of either width.
    if object.kind == Kind::Snapshot && lane == ON && object.max_keys == 0 {
        object.ports.of(plan.ports)[usize::from(ON)].take.len() as u16
    } else {
        object.width
    }
}

/// The hash under which a host files the On of a key, if it is not the one that is saved.
#[inline(always)]
pub(crate) fn own_hash<S: Storage>(memory: &Memory<S>, object: &Object, key: Slots) -> Option<u32> {
    (S::SHORT_CUTS && object.keys == 1).then_some(())?;
    let id = memory.canonical_key(memory.get(key)).text()?;
    // Stretching by the seed keeps the order, and keeps senders from choosing keys that collide.
    let stretch = (u64::from(id) * u64::from(memory.seed)) >> 34;
    Some(id.wrapping_add(stretch as u32))
}

/// As [`own_hash`], for a row of any object.
pub(crate) fn own_hash_in<S: Storage>(
    memory: &Memory<S>,
    object: &Object,
    lane: u8,
    key: Slots,
) -> Option<u32> {
    let is_on = matches!(object.kind, Kind::Snapshot | Kind::While { .. }) && lane == ON;
    is_on.then(|| own_hash(memory, object, key))?
}

/// Stores the On of a key that has no row.
#[inline]
pub(super) fn add<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    group: Group,
    on: &Arrival<'_>,
) {
    let width = width(cx.plan, cx.object, ON);
    if let Some(row) = cx.with_narrow_rows(width, |cx| cx.keep(group, on, on.start)) {
        tally::join(cx, row);
    }
}

/// Replaces a row by an On, or removes it for an Off.
#[inline]
pub(super) fn change<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    row: Row,
    arrival: &Arrival<'_>,
) {
    if arrival.index != ON || E::OBSERVES {
        tally::leave(cx, row);
        let group = cx.group(ON, cx.memory.hash(row));
        cx.with_narrow_rows(width(cx.plan, cx.object, ON), |cx| cx.remove(row));
        if arrival.index == ON {
            add(cx, group, arrival);
        }
        return;
    }
    tally::recount(cx, row, |cx| {
        // The key too, which may be spelled another way now.
        let (to, from) = (row.slots(), cx.memory.incoming);
        cx.memory.replace_all(to, from, arrival.port.take.len());
    });
    cx.memory.set_start(row, arrival.start);
    cx.memory.set_end(row, arrival.end);
    cx.renew(row);
}
