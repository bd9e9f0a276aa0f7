//! The cluster, against real NATS servers.
