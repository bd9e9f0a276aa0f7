//! What a graph needs from its surroundings.

use cedro_kernel::Envelope;

use crate::observe::Note;
use crate::{Datum, Position, Signal};

/// The kernel that a graph runs on, and the receiver of its matches.
pub trait Environment {
    /// Whether it is told each step of the clauses. If not, the hooks compile to nothing.
    const OBSERVES: bool = false;

    /// The slots of the key, if the running object is known to be *plain*: it has no limit on keys,
    /// no lists, no marks and no `NOT` in a SEQUENCE. Only the graph itself sets this.
    const PLAIN_KEYS: Option<usize> = None;

    /// Takes a step of the object that is handling a message. [`Note::Keyed`] comes with a key.
    fn observe<'a>(&mut self, _note: Note, _key: impl Iterator<Item = Datum<'a>>) {}

    /// Queues a message for [`Graph::handle`](crate::Graph::handle). False if the queue is full,
    /// which the graph counts as a loss.
    fn post(&mut self, envelope: Envelope, signal: Signal) -> bool;

    /// Takes a match and the values of its fields, in the query's order.
    fn deliver<'a>(
        &mut self,
        found: Match,
        values: impl ExactSizeIterator<Item = Datum<'a>> + Clone,
    );
}

/// Which query matched, and when. Matches sort into the order in which they are reported. Those
/// that tie go by the [`Key`](crate::Key)s of their partition fields, and then as they were found.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Match {
    /// Where it was detected.
    pub end: Position,
    /// The query's index, in the order of the text.
    pub query: u16,
    /// Where its earliest part began.
    pub start: Position,
}
