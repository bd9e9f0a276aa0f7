//! Queries and workflows on several machines, over NATS JetStream.

#[doc(hidden)]
pub mod steps;
pub mod workflow;
