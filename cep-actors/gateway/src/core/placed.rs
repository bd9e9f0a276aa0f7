//! The core's share in placement: the moment of a move, and the matches of parts.

use std::collections::HashSet;

use cedro::{Datum, Graph, Instant, Match};
use cedro_lang::fold;

use super::print::UNCONFIRMED;
use super::{Core, Marks};
use crate::catalogue::Compiled;
use crate::placement::Guard;
use crate::placement::occurrence::{FIELD, pack, shifted};
use crate::record::records;

/// No move is made while more events than this wait for their time.
const MOST_HELD_BYTES: usize = 4 << 20;

/// Gives the graph a part's match. `values` begin with its start, and users see times `offset` later.
pub(super) fn post_occurrence(
    graph: &mut Graph,
    (input, end): (usize, Instant),
    values: &[Datum<'_>],
    offset: i64,
) -> Result<(), cedro::EventError> {
    let values: Vec<_> = values.iter().map(|&it| shifted(it, -offset)).collect();
    let start = match values.first() {
        Some(&Datum::Time(micros)) => Instant::from_micros(micros).min(end),
        _ => end,
    };
    graph.post_occurrence(input, start, end, values.get(1..).unwrap_or_default())
}

/// A match of another gateway's part, as the event that carries it there.
pub(super) fn as_part(
    found: &Match<'_>,
    query: &cedro::Query,
    marks: Marks,
    offset: i64,
) -> String {
    let fields = query.fields().iter().map(String::as_str);
    let packed = pack(found.start(), fields.zip(found.values()), offset);
    match marks.is_unconfirmed {
        true => format!("{{\"{FIELD}\":\"{packed}\",{UNCONFIRMED}}}"),
        false => format!("{{\"{FIELD}\":\"{packed}\"}}"),
    }
}

impl Core {
    /// Whether a change may be made at this very moment.
    pub(super) fn passes_guard(&self, compiled: &Compiled, now: Instant) -> bool {
        if compiled.guard == Guard::None {
            return true;
        }
        let kept = compiled.program.compiled().objects.iter();
        let kept: HashSet<_> = kept.map(|object| object.identity).collect();
        let mut objects =
            (self.schema.program.compiled().objects.iter()).zip(self.graph.idle_objects(now));
        objects.all(|(object, is_idle)| is_idle || kept.contains(&object.identity))
            && (compiled.guard == Guard::Idle || self.is_quiet())
    }

    fn is_quiet(&self) -> bool {
        let watch = self.shared.placement.watch.lock();
        !watch.is_disturbed && !self.holds_any(|name| watch.types.contains(name))
    }

    /// Whether an event of such a folded type may be waiting for its time.
    fn holds_any(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let inputs = self.schema.program.inputs();
        let routes = self.schema.routes.iter();
        let wanted: Vec<_> = (routes.map(|it| is_wanted(&fold(inputs[it.input].name())))).collect();
        self.held.bytes() > MOST_HELD_BYTES
            || (self.held.save().iter())
                .any(|run| records(run, Instant::ZERO).any(|it| wanted[it.route]))
    }
}
