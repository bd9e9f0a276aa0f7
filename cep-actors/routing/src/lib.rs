//! Content-based routing between gateways. It does no I/O and reads no clock.

mod filter;
mod index;
mod message;
#[doc(hidden)]
pub mod network;
mod poset;
mod router;
mod topology;

pub use filter::{Event, Filter, FilterError, MAX_FILTER_BYTES, needs, type_key};
pub use index::Index;
pub use message::{Message, PROTOCOL_VERSION};
pub use poset::{Change, Poset};
pub use router::{
    Action, Fault, Forwarding, Gateway, LinkStatus, NoteTooLong, Router, Settings, Stored, Upward,
    Warning,
};
pub use topology::{
    GatewayId, MAX_GATEWAYS, MAX_LINKS, MAX_NOTE_BYTES, Neighbour, Record, Role, Route,
};
