//! Queries and workflows on several machines, over NATS JetStream.
