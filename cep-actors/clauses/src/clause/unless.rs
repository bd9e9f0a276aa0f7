//! `UNLESS(E, N, w)`: by a timer at E's end time + w, if no N has ended after E's end and before
//! that timer.
//!
//! Every E is a row. All have the same w, so they fall due in order of age and one timer serves
//! them. At one position the Ns come first, so an N finds only Es that ended before it.

use cedro_kernel::Instant;

use super::ALL_BOUND;
use crate::context::{Arrival, Context};
use crate::state::Row;
use crate::{Environment, Position, Storage};

const N: u8 = 1;

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
pub(crate) fn arrive<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    arrival: &Arrival<'_>,
    key_hash: u32,
) {
    if !cx.state.timer_armed {
        // Only a full queue leaves rows without a timer. They are decided late rather than wrongly.
        let now = arrival.end;
        cx.aside(|cx| timer(cx, now));
    }
    let (n, incoming) = (&cx.ports()[usize::from(N)], cx.memory.incoming);
    if arrival.index == N {
        let hash = cx.own_hash(n, key_hash);
        cx.visit(
            cx.group(N, hash),
            #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
            |cx, window| {
                if cx.fits(n, ALL_BOUND, window.slots(), incoming) {
                    cx.remove(window);
                }
            },
        );
    } else {
        let hash = cx.other_hash(n, key_hash, incoming);
        if let Some(window) = cx.keep(cx.group(N, hash), arrival, arrival.start)
            && !(S::SHORT_CUTS && cx.state.timer_armed)
        {
            cx.arm_timer(due(cx, window));
        }
    }
}

pub(super) fn timer<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, now: Position) {
    while let Some(window) = cx.state.table.oldest() {
        let due = due(cx, window);
        if due > now.time {
            return cx.arm_timer(due);
        }
        cx.emit(
            cx.memory.start(window),
            Position::of_timer(due),
            window.slots(),
        );
        cx.remove(window);
    }
}

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
fn due<S: Storage, E: Environment>(cx: &Context<'_, S, E>, window: Row) -> Instant {
    cx.memory.end(window).time + cx.object.window
}
