//! One module for each clause. A clause's methods are `arrive`, for an occurrence of an operand,
//! and where it needs them `timer` and `end_of_position`.
//!
//! Those of all but the commonest clauses are never inlined: on a node, the stack then holds the
//! variables of one clause and not of all.

mod any;
mod at_least;
mod batch;
mod cancel_when;
mod changed;
pub(crate) mod clock;
mod combinations;
mod context;
mod filter;
mod gaps;
mod holds;
mod output;
pub(crate) mod sequence;
mod sliding;
mod snapshot;
#[cfg(feature = "alloc")]
pub(crate) mod stored;
#[cfg(feature = "alloc")]
pub(crate) mod tally;
mod throttle;
mod top;
pub(crate) mod unless;
mod while_on;

use crate::context::{Arrival, Context};
use crate::plan::{Features, Kind, Phase};
use crate::state::Packet;
use crate::{Environment, Position, Signal, Storage};

/// Every operand is bound, so every term is judged.
pub(crate) const ALL_BOUND: u64 = u64::MAX;

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
pub(crate) fn dispatch<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    signal: &Signal,
    end: Position,
) {
    match signal.phase {
        Phase::TIMER => {
            cx.state.timer_armed = false;
            timer(cx, end, signal.packet);
        }
        Phase::END_OF_POSITION => {
            cx.state.awaits_end_of_position = false;
            end_of_position(cx, end);
        }
        _ => {
            let port = &cx.ports()[usize::from(signal.port)];
            let arrival = Arrival {
                start: signal.start(),
                end,
                index: signal.port,
                port,
                packet: signal.packet,
            };
            arrive(cx, &arrival);
        }
    }
}

#[cfg_attr(all(feature = "alloc", not(debug_assertions)), inline(always))]
pub(crate) fn arrive<S: Storage, E: Environment>(
    cx: &mut Context<'_, S, E>,
    arrival: &Arrival<'_>,
) {
    let linked = |features| S::FEATURES.has(features);
    match cx.object.kind {
        Kind::Filter if linked(Features::FILTER) => return filter::arrive(cx, arrival),
        Kind::Any if linked(Features::ANY) => return any::arrive(cx, arrival),
        Kind::Worker { .. } => return,
        _ => {}
    }
    let Some(key_hash) = cx.take(arrival) else {
        return;
    };
    match cx.object.kind {
        Kind::Sequence if linked(Features::SEQUENCE) => sequence::arrive(cx, arrival, key_hash),
        Kind::Unless if linked(Features::UNLESS) => unless::arrive(cx, arrival, key_hash),
        Kind::Output { query, once } => {
            let repeats =
                linked(Features::ONCE) && once && !output::is_apart(cx, arrival, key_hash);
            if !repeats {
                output::report(cx, arrival, query);
            }
        }
        Kind::AtLeast { needed } if linked(Features::AT_LEAST) => {
            at_least::arrive(cx, arrival, key_hash, needed)
        }
        Kind::Combinations {
            needed,
            ordered,
            latest,
        } if linked(Features::COMBINATIONS) => {
            combinations::arrive(
                cx,
                arrival,
                key_hash,
                combinations::Rule {
                    needed,
                    ordered,
                    latest,
                },
            );
        }
        Kind::CancelWhen if linked(Features::CANCEL_WHEN) => {
            cancel_when::arrive(cx, arrival, key_hash)
        }
        Kind::While { always } if linked(Features::WHILE) => {
            while_on::arrive(cx, arrival, key_hash, always)
        }
        Kind::Sliding { length, at_most } if linked(Features::SLIDING) => {
            sliding::arrive(cx, arrival, key_hash, length, at_most)
        }
        Kind::Tumbling | Kind::Session if linked(Features::BATCH) => {
            batch::arrive(cx, arrival, key_hash)
        }
        Kind::Changed if linked(Features::CHANGED) => changed::arrive(cx, arrival, key_hash),
        Kind::Holds if linked(Features::HOLDS) => holds::arrive(cx, arrival, key_hash),
        Kind::Throttle if linked(Features::THROTTLE) => throttle::arrive(cx, arrival, key_hash),
        Kind::Context if linked(Features::CONTEXT) => context::arrive(cx, arrival, key_hash),
        Kind::Snapshot if linked(Features::SNAPSHOT) => snapshot::arrive(cx, arrival, key_hash),
        Kind::Top { count } if linked(Features::TOP) => top::arrive(cx, arrival, key_hash, count),
        _ => {}
    }
}

fn timer<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, now: Position, packet: Packet) {
    let linked = |features| S::FEATURES.has(features);
    match cx.object.kind {
        Kind::Unless if linked(Features::UNLESS) => unless::timer(cx, now),
        Kind::Tumbling | Kind::Session if linked(Features::BATCH) => batch::timer(cx, now),
        Kind::Holds if linked(Features::HOLDS) => holds::timer(cx, now),
        Kind::Context if linked(Features::CONTEXT) => context::timer(cx, now, packet),
        Kind::Clock if linked(Features::CLOCK) => clock::timer(cx, now),
        _ => {}
    }
}

fn end_of_position<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, now: Position) {
    let linked = |features| S::FEATURES.has(features);
    match cx.object.kind {
        Kind::AtLeast { needed } if linked(Features::AT_LEAST) => {
            at_least::end_of_position(cx, now, needed)
        }
        Kind::Combinations { .. } if linked(Features::COMBINATIONS) => {
            combinations::end_of_position(cx, now)
        }
        Kind::Top { .. } if linked(Features::TOP) => top::end_of_position(cx, now),
        _ => {}
    }
}
