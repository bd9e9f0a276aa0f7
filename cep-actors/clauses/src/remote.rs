//! The way into a host's graph for an occurrence that was detected elsewhere.

use crate::context::Outgoing;
use crate::plan::Plan;
use crate::{Datum, Environment, Graph, Position, PostError, Storage, Texts};

impl<S: Storage> Graph<S> {
    /// As [`Graph::post_at`], for an occurrence that starts before it ends. The plan must have been
    /// made for such an input.
    pub fn post_between<'v>(
        &mut self,
        plan: &Plan<'_>,
        environment: &mut impl Environment,
        input: usize,
        (start, end): (Position, Position),
        values: impl IntoIterator<Item = Datum<'v>>,
    ) -> Result<(), PostError> {
        let input = plan.inputs.get(input).ok_or(PostError::UnknownInput)?;
        let packet = self.memory.packet_of(plan, input.width.into(), values);
        let outgoing = Outgoing {
            from: u16::MAX,
            start,
            end,
            packet: packet.ok_or(PostError::Full)?,
        };
        let unsent = outgoing.send_to_readers(plan, &mut self.memory, environment, input.edges);
        self.memory.texts.collect();
        (unsent == 0).then_some(()).ok_or(PostError::Full)
    }
}
