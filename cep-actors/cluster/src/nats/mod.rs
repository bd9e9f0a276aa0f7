//! The few things that pools and workflows need of JetStream, made to outlast a server's death.

mod bucket;
mod connection;
mod lease;
mod leases;
mod reader;
mod retry;
mod stream;
mod writer;

pub use async_nats::HeaderMap;
pub use bucket::{Bucket, Entry};
pub use connection::{Connection, Settings};
pub use lease::{Checkpoint, Lease};
pub(crate) use leases::BUCKET_BYTES as LEASES_BYTES;
pub use leases::{DEFAULT_TTL, Leases, Role};
pub use reader::Reader;
pub(crate) use stream::PUBLIC_BYTES;
pub use stream::{Item, Limit, State, Stream};
pub use writer::Writer;
