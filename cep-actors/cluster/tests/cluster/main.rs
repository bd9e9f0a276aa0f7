//! The cluster, against real NATS servers.

mod steps;
mod workflow;
