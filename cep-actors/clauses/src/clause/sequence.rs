//! `SEQUENCE(E1, …, Ek, w)` under `MATCH EACH`: when each operand starts after the one before it
//! has ended. Every E1 begins an attempt, which takes the first of each other operand that fits.
//!
//! An attempt is a row in the lane of the operand that it waits for; its end is the end of what it
//! took last. At one position the later operands come first, and the negated ones last.

use super::{ALL_BOUND, gaps};
use crate::context::{Arrival, Context};
use crate::observe::{Note, Reason};
use crate::plan::Features;
use crate::state::Row;
use crate::{Environment, Storage};

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
pub(crate) fn arrive<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    arrival: &Arrival<'_>,
    key_hash: u32,
) {
    cx.expire(arrival.end);
    match (arrival.index, arrival.port.negated, arrival.port.kept) {
        (0, ..) => begin(cx, arrival, key_hash),
        _ if Context::<S, E>::PLAIN => offer(cx, arrival, key_hash),
        (_, false, _) if S::FEATURES.has(Features::LISTS) && arrival.port.listed => {
            grow(cx, arrival, key_hash)
        }
        (_, false, _) => offer(cx, arrival, key_hash),
        (_, true, false) => cancel(cx, arrival, key_hash),
        (_, true, true) => gaps::keep(cx, arrival, key_hash),
    }
}

/// The next operand that is not negated.
#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
fn awaited_after<S: Storage, E: Environment>(cx: &Context<'_, S, E>, index: u8) -> Option<u8> {
    let ports = cx.ports();
    let mut next = index + 1;
    while ports.get(usize::from(next))?.negated && !Context::<S, E>::PLAIN {
        next += 1;
    }
    Some(next)
}

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
fn begin<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    first: &Arrival<'_>,
    key_hash: u32,
) {
    if !cx.within_window(first.start, first.end) {
        return cx.note_drop(Reason::TooLong, None);
    }
    let frame = cx.memory.frame;
    let Some(next) = awaited_after(cx, 0) else {
        cx.aside(|cx| cx.begin_frame(cx.memory.incoming));
        bind_first(cx, first);
        let (start, end) = (first.start, first.end);
        return cx.aside(|cx| cx.emit(start, end, frame));
    };
    let awaited = &cx.ports()[usize::from(next)];
    if !awaited.other_side.is_empty() {
        bind_first(cx, first);
    }
    let hash = cx.other_hash(awaited, key_hash, frame);
    if let Some(attempt) = cx.insert(cx.group(next, hash), first.start, first.end) {
        cx.bind_in_row(attempt, first);
    }
}

#[inline(always)]
fn bind_first<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, first: &Arrival<'_>) {
    let (port, start, end) = (first.port, first.start, first.end);
    cx.aside(|cx| cx.bind_in_frame(port, cx.memory.incoming, start, end));
}

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
fn offer<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    arrival: &Arrival<'_>,
    key_hash: u32,
) {
    let hash = cx.own_hash(arrival.port, key_hash);
    cx.visit(
        cx.group(arrival.index, hash),
        #[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
        |cx, attempt| {
            if fits(cx, attempt, arrival) {
                cx.bind_in_row(attempt, arrival);
                advance(cx, attempt, arrival, key_hash);
            }
        },
    );
}

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
fn fits<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    attempt: Row,
    arrival: &Arrival<'_>,
) -> bool {
    if arrival.start <= cx.memory.end(attempt) {
        cx.note(|_| Note::Overlaps { row: attempt.id() });
        return false;
    }
    cx.within_window(cx.memory.start(attempt), arrival.end)
        && cx.fits(arrival.port, ALL_BOUND, attempt.slots(), cx.memory.incoming)
}

/// `E+`: an attempt waits for the list until it has one element. From then on it waits for the
/// next operand, and takes further elements meanwhile.
#[inline(never)]
fn grow<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    element: &Arrival<'_>,
    key_hash: u32,
) {
    let hash = cx.own_hash(element.port, key_hash);
    for lane in [element.index + 1, element.index] {
        cx.visit(cx.group(lane, hash), |cx, attempt| {
            if fits(cx, attempt, element) {
                cx.gather(attempt, element.port, cx.memory.incoming, None);
                cx.conclude_in_row(attempt, element.port);
                cx.memory.set_end(attempt, element.end);
                if lane == element.index {
                    advance(cx, attempt, element, key_hash);
                }
            }
        });
    }
}

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
fn advance<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    attempt: Row,
    taken: &Arrival<'_>,
    key_hash: u32,
) {
    if let Some(next) = awaited_after(cx, taken.index) {
        cx.memory.set_end(attempt, taken.end);
        let hash = cx.other_hash(&cx.ports()[usize::from(next)], key_hash, attempt.slots());
        return cx.refile(attempt, cx.group(next, hash));
    }
    if !gaps::any_is_filled(cx, key_hash, attempt.slots()) {
        let (start, end) = (cx.memory.start(attempt), taken.end);
        cx.aside(|cx| cx.emit(start, end, attempt.slots()));
    }
    cx.discard(attempt);
}

/// An N need not be kept if its terms read only earlier operands and the operand after it is an
/// instant: whatever the attempt takes next would start after it.
fn cancel<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, n: &Arrival<'_>, key_hash: u32) {
    let Some(next) = awaited_after(cx, n.index) else {
        return;
    };
    let hash = cx.own_hash(n.port, key_hash);
    cx.visit(cx.group(next, hash), |cx, attempt| {
        if n.end > cx.memory.end(attempt)
            && cx.fits(n.port, ALL_BOUND, attempt.slots(), cx.memory.incoming)
        {
            cx.discard(attempt);
        }
    });
}
