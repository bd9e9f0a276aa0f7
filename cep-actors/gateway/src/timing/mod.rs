//! What links mean for time: how long to wait for events from elsewhere, and what silence proves.
//!
//! `follow` tells the core thread of the nodes and runs its flushes, and `survey` reads the links.
//! The rest is the core's state, and reads no clock.

mod absence;
mod doubts;
mod follow;
mod horizon;
mod pulse;
mod source;
mod survey;

pub(crate) use absence::Reliance;
pub(crate) use doubts::Doubts;
pub(crate) use follow::{Report, Wires, start};
pub(crate) use horizon::{Horizon, Moment, Patience};
pub(crate) use pulse::Pulse;
pub(crate) use source::{Presence, Source, Sources, Types};
pub(crate) use survey::Survey;
