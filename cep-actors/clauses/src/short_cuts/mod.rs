//! What a host works out from a plan to spare messages. None of it changes an answer, and a node
//! has none of it, so there every step stays a message that the deadline analysis counts.
//!
//! - `fan`: of a sender's many readers, only those are sent to that can care. `ranges` and
//!   `interest` find for which values they can, and `intervals` looks a value up among those.
//! - `entry`: an event with one reader is handed to it without the queue, along its input's `path`.
//! - `plain`: the commonest clauses are compiled once more, without the features that few have.
//! - `report`: a match that a query only passes on is delivered by the clause that found it.

mod entry;
mod fan;
mod interest;
mod intervals;
mod path;
mod plain;
mod ranges;
mod report;

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::clause::tally::Tallies;
use crate::plan::{Edge, Plan};
use crate::state::{Memory, Packet};
use crate::{Graph, Storage};

pub(crate) use path::Path;

pub(crate) struct ShortCuts {
    /// By the first edge of a sender.
    fans: Vec<Option<Box<fan::Fan>>>,
    /// By object. Empty unless the graph runs to completion.
    reports: Vec<Option<report::Report>>,
    /// The values of the event that is entering. It holds no text and is never released.
    event: Packet,
    /// That event's readers, each with the sender that it hears from.
    readers: Vec<(Edge, u16)>,
    /// By object, for each SNAPSHOT that keeps running counts.
    pub tallies: Vec<Option<Box<Tallies>>>,
    /// By object, the first of its spare narrow rows.
    pub narrow_spares: Vec<u32>,
}

impl ShortCuts {
    pub const NONE: Self = Self {
        fans: Vec::new(),
        reports: Vec::new(),
        event: Packet::EMPTY,
        readers: Vec::new(),
        tallies: Vec::new(),
        narrow_spares: Vec::new(),
    };
}

impl<S: Storage> Memory<S> {
    pub(crate) fn prepare_short_cuts(&mut self, plan: &Plan<'_>) -> Option<()> {
        self.short_cuts.fans = fan::fans(plan, self);
        self.short_cuts.narrow_spares = alloc::vec![0; plan.objects.len()];
        self.short_cuts.event = self.new_packet(plan, plan.widths.packet.into())?;
        Some(())
    }
}

impl<S: Storage> Graph<S> {
    /// Promises that the plan has no latencies, that no message is ready, and that from now on all
    /// ready messages run before matches are taken or an event is given to [`Graph::enter`].
    pub fn run_to_completion(&mut self, plan: &Plan<'_>) {
        self.memory.short_cuts.reports = report::reports(plan);
        let path = |input| Path::new(plan, &self.memory, input);
        self.paths = plan.inputs.iter().map(path).collect();
    }
}
