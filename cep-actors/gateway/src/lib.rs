//! Cedro's server. It takes events, keeps them and its matches on disk, and delivers the matches.
//!
//! ```text
//! HTTP, connectors ─ Batch ─ decode ─┐                ┌─ Outlet ─ HTTP, connectors
//!                                   core thread ─ store
//!                         admit ─ hold ─ graph ─ number
//! ```
//!
//! One thread owns the graph and writes the store. Everything else reaches it through a [`Hub`].
//!
//! ```
//! use cedro_gateway::{Batch, Config, Gateway};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let mut config = Config::default();
//! config.state = folder.path().into();
//! config.listen = "127.0.0.1:0".into();
//! let gateway = Gateway::start(config, "doors.cedr", "EVENT Opened WHEN Door").await?;
//!
//! let mut outlet = gateway.hub().outlet("example").await?;
//! let mut batch = Batch::new("example");
//! batch.push_values("Door", None, []);
//! gateway.hub().submit(batch).await?;
//! assert_eq!(outlet.next(10).await?[0].query, "Opened");
//! gateway.stop().await?;
//! # Ok(())
//! # }
//! ```

mod announce;
mod archive;
mod batch;
mod catalogue;
mod clock;
mod condition;
mod config;
mod connectors;
mod core;
mod decode;
mod error;
mod gateway;
mod http;
mod hub;
mod inspect;
mod links;
mod metrics;
mod outlet;
mod payload;
#[doc(hidden)]
pub mod placement;
mod pubsub;
mod record;
mod schema;
mod sensors;
mod services;
mod store;
mod timing;

pub use announce::{Announcement, discover};
pub use archive::{Live, LiveEvent, LiveEvents};
pub use batch::{Batch, Problem, Reading, Reason, Receipt};
pub use clock::TimeSource;
pub use config::{ClockKind, Config, parse_span, parse_time_zone};
#[doc(hidden)]
pub use connectors::client::{Call, Client};
pub use error::{Error, Stopped};
pub use gateway::Gateway;
pub use hub::Hub;
#[doc(hidden)]
pub use inspect::DemoRequest;
pub use outlet::{Outlet, StoredMatch};
pub use pubsub::{Notification, PubSubError, Subscriber};
pub use sensors::{
    Abilities, Driver, Feed, Sample, Sensor, SensorError, SensorOptions, SensorStatus,
    SensorUpdate, Subscription,
};
