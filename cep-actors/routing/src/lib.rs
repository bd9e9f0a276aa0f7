//! Content-based routing between gateways. It does no I/O and reads no clock.

mod filter;
mod index;
mod poset;

pub use filter::{Event, Filter, FilterError, MAX_FILTER_BYTES, needs, type_key};
pub use index::Index;
pub use poset::{Change, Poset};
