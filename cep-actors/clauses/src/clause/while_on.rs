//! `WHILE(E, On [, Off])`: at each E for which, of the On and Off occurrences that end before E
//! ends, the last is an On. `LOOKUP(E, TABLE(Row BY key [REMOVE Event]))` is the same with a longer key,
//! except that it also occurs where there is no row.
//!
//! A key that is on has one row: its On. At one position the Es come first, then the Ons, then
//! the Offs, so that Off wins a tie.

use crate::context::{Arrival, Context};
use crate::observe::Reason;
use crate::state::Group;
use crate::{Environment, Storage};

const E: u8 = 0;
pub(super) const ON: u8 = 1;

#[inline(never)]
pub(super) fn arrive<S: Storage, V: Environment>(
    cx: &mut Context<'_, S, V>,
    arrival: &Arrival<'_>,
    key_hash: u32,
    always: bool,
) {
    if arrival.index != E {
        return switch(cx, arrival, key_hash);
    }
    let on = cx.first(ons(cx, key_hash));
    if on.is_none() && !always {
        return cx.note_drop(Reason::Off, None);
    }
    let frame = cx.begin_frame(cx.memory.incoming);
    cx.bind_in_frame(arrival.port, cx.memory.incoming, arrival.start, arrival.end);
    if let Some(on) = on {
        let port = &cx.ports()[usize::from(ON)];
        cx.bind_in_frame(port, on.slots(), cx.memory.start(on), cx.memory.end(on));
    }
    cx.emit(arrival.start, arrival.end, frame);
}

/// Where the On of the arrival's key is.
#[inline(always)]
fn ons<S: Storage, V: Environment>(cx: &Context<'_, S, V>, key_hash: u32) -> Group {
    #[cfg(feature = "alloc")]
    if let Some(hash) = super::stored::own_hash(cx.memory, cx.object, cx.memory.incoming) {
        return cx.group(ON, hash);
    }
    cx.group(ON, key_hash)
}

/// An On replaces its key's row, and an Off removes it.
pub(super) fn switch<S: Storage, V: Environment>(
    cx: &mut Context<'_, S, V>,
    arrival: &Arrival<'_>,
    key_hash: u32,
) {
    let group = ons(cx, key_hash);
    if let Some(on) = cx.first(group) {
        // Of the Ons that end together, the one that starts first has come first.
        if arrival.index == ON && cx.memory.end(on) == arrival.end {
            return;
        }
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS {
            return super::stored::change(cx, on, arrival);
        }
        cx.remove(on);
    }
    if arrival.index == ON {
        #[cfg(feature = "alloc")]
        if S::SHORT_CUTS {
            return super::stored::add(cx, group, arrival);
        }
        cx.keep(group, arrival, arrival.start);
    }
}
