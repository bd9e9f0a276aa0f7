//! `STARTUP()`: when the clock starts. `EVERY(d)`: at each multiple of d since 1970 from then on.
//! With `FOR field IN (…)`, each occurs once for every value.

use cedro_kernel::{Duration, Instant};

use crate::context::Context;
use crate::eval::Scope;
use crate::{Environment, Position, Storage};

/// The first multiple of `period` that is later than `time`.
pub(crate) fn multiple_after(time: Instant, period: Duration) -> Instant {
    let period = period.as_micros().clamp(1, i64::MAX as u64) as i64;
    let micros = time.as_micros();
    Instant::from_micros(micros.saturating_add(period - micros.rem_euclid(period)))
}

pub(crate) fn start<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, now: Instant) {
    let period = cx.object.window;
    cx.arm_timer(if period == Duration::ZERO {
        now
    } else {
        multiple_after(now - Duration::from_micros(1), period)
    });
}

pub(super) fn timer<S: Storage, E: Environment>(cx: &mut Context<'_, S, E>, now: Position) {
    if now.time > Instant::MAX - Duration::from_micros(cx.memory.ticks_withheld) {
        return;
    }
    if cx.object.window != Duration::ZERO {
        cx.arm_timer(now.time + cx.object.window);
    }
    let frame = cx.memory.frame;
    for value in cx.object.values.of(cx.plan.expressions) {
        let cell = cx
            .memory
            .evaluate(cx.plan, value.ops, &Scope::of(frame, frame));
        cx.memory.set(frame, cell);
        cx.emit(now, now, frame);
    }
}
