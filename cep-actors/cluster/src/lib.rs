//! Queries and workflows on several machines, over NATS JetStream.

mod error;
#[doc(hidden)]
pub mod nats;
#[doc(hidden)]
pub mod pool;
#[doc(hidden)]
pub mod steps;
mod versioned;
pub mod workflow;

pub use error::{Error, ErrorKind};
pub use nats::{Connection, Settings};
