//! What a kind of device has to provide.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::SensorError;
use super::cache::Cache;

/// A kind of device. The gateway adds the cache, the time-outs, the subscriptions and the protocols.
///
/// At most one `read` and one `write` are under way at a time. Either is dropped when its time is
/// up, and a `read` also when a pushed reading has answered it.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
///
/// use cedro_gateway::{Abilities, Config, Driver, Gateway, SensorError, SensorOptions};
/// use serde_json::{Value, json};
///
/// struct Dimmer(AtomicU64);
///
/// impl Driver for Dimmer {
///     fn kind(&self) -> &str {
///         "dimmer"
///     }
///
///     fn abilities(&self) -> Abilities {
///         Abilities { read: true, write: true, push: false }
///     }
///
///     async fn read(&self) -> Result<Option<Value>, SensorError> {
///         Ok(Some(self.0.load(SeqCst).into()))
///     }
///
///     async fn write(&self, value: Value) -> Result<(), SensorError> {
///         let level = value.as_u64().filter(|&level| level <= 100);
///         let level = level.ok_or(SensorError::Refused("expected 0 to 100".into()))?;
///         self.0.store(level, SeqCst);
///         Ok(())
///     }
/// }
///
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let mut config = Config::default();
/// # config.state = folder.path().into();
/// # config.listen = "127.0.0.1:0".into();
/// let gateway = Gateway::start(config, "doors.cedr", "EVENT Opened WHEN Door").await?;
/// let options = SensorOptions::default();
/// let lamp = gateway.hub().add_sensor("lamp", options, Dimmer(0.into()))?;
///
/// lamp.put(json!(40)).await?;
/// assert_eq!(lamp.get().await?.value(), 40);
/// assert!(lamp.put(json!("bright")).await.is_err());
/// gateway.stop().await?;
/// # Ok(())
/// # }
/// ```
pub trait Driver: Send + Sync + 'static {
    /// One word for the list of sensors, such as `mqtt`.
    fn kind(&self) -> &str;

    /// What this device can do. It is asked once.
    fn abilities(&self) -> Abilities;

    /// Asks the device for a reading. `None` means that the answer will come through the [`Feed`].
    fn read(&self) -> impl Future<Output = Result<Option<Value>, SensorError>> + Send {
        async { Err(SensorError::Unsupported("it cannot be asked".into())) }
    }

    /// Commands the device, and returns once the command is delivered.
    fn write(&self, _value: Value) -> impl Future<Output = Result<(), SensorError>> + Send {
        async { Err(SensorError::Unsupported("it takes no commands".into())) }
    }

    /// Tells `feed` what the device pushes and whether it is there. It is called once, and dropped
    /// when the gateway stops. Reads and writes wait for its first word on the device's presence.
    fn run(&self, feed: Feed) -> impl Future<Output = ()> + Send {
        async move { feed.present() }
    }
}

/// What a device can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abilities {
    /// It can be asked for a reading.
    pub read: bool,
    /// It takes commands.
    pub write: bool,
    /// It may send readings unasked.
    pub push: bool,
}

/// Where a driver reports what it hears. No call waits.
#[derive(Clone)]
pub struct Feed(pub(super) Arc<Cache>);

impl Feed {
    /// A reading that the device has just taken. It answers a read that is under way.
    pub fn reading(&self, value: Value) {
        self.0.push(value);
    }

    /// A reading of unknown age, such as one that a broker has retained. It is never fresh.
    pub fn old_reading(&self, value: Value) {
        self.0.recall(value);
    }

    /// The device is there, or at least worth trying.
    pub fn present(&self) {
        self.0.set_presence(Ok(()));
    }

    /// The device is away. Until it is [`present`](Self::present), reads and writes fail with `why`.
    pub fn absent(&self, why: impl Into<String>) {
        self.0.set_presence(Err(why.into()));
    }
}

/// A [`Driver`] of any type.
pub(super) trait AnyDriver: Send + Sync {
    fn read(&self) -> BoxFuture<'_, Result<Option<Value>, SensorError>>;
    fn write(&self, value: Value) -> BoxFuture<'_, Result<(), SensorError>>;
    fn run(&self, feed: Feed) -> BoxFuture<'_, ()>;
}

impl<D: Driver> AnyDriver for D {
    fn read(&self) -> BoxFuture<'_, Result<Option<Value>, SensorError>> {
        Box::pin(Driver::read(self))
    }

    fn write(&self, value: Value) -> BoxFuture<'_, Result<(), SensorError>> {
        Box::pin(Driver::write(self, value))
    }

    fn run(&self, feed: Feed) -> BoxFuture<'_, ()> {
        Box::pin(Driver::run(self, feed))
    }
}
