//! The cluster, against real NATS servers.

mod nats;
mod steps;
mod workflow;
