//! The sensors of a gateway, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;
use tokio::sync::watch;

use super::cache::Cache;
use super::subscription::check_interval;
use super::{Driver, Sensor, SensorOptions, SensorStatus};
use crate::connectors::Name;
use crate::{Error, Hub, TimeSource};

pub(crate) struct Registry {
    /// Names are compared in lower case, as they are in queries and in DNS.
    sensors: RwLock<BTreeMap<String, Sensor>>,
    pub(super) list: watch::Sender<Vec<SensorStatus>>,
    pub(super) time: Arc<dyn TimeSource>,
    /// Where drivers run, so that a sensor can be added from any thread.
    runtime: tokio::runtime::Handle,
}

impl Registry {
    pub fn new(time: Arc<dyn TimeSource>) -> Self {
        Self {
            sensors: RwLock::default(),
            list: watch::Sender::default(),
            time,
            runtime: tokio::runtime::Handle::current(),
        }
    }
}

impl Hub {
    /// Puts a device behind a name, and runs its driver until the gateway stops.
    pub fn add_sensor(
        &self,
        name: &str,
        options: SensorOptions,
        driver: impl Driver,
    ) -> Result<Sensor, Error> {
        Name::try_from(name.to_owned())
            .map_err(|_| Error::new("a sensor's name is 1 to 64 letters, digits, _ and -"))?;
        check_interval(options.every).map_err(Error::new)?;
        if options.every.is_some() && !driver.abilities().read {
            return Err(Error::new("every: this device cannot be asked"));
        }
        if options.timeout.is_zero() {
            return Err(Error::new("timeout: no device answers in no time"));
        }
        let (mut sensors, key) = (self.sensors.sensors.write(), name.to_ascii_lowercase());
        if let Some(other) = sensors.get(&key) {
            let other = other.name();
            return Err(Error::new(format!("there is a sensor `{other}` already")));
        }
        let cache = Cache::new(self, name, driver.kind(), driver.abilities(), options);
        let sensor = Sensor::new(cache, driver);
        sensors.insert(key, sensor.clone());
        self.sensors.list.send_modify(|list| {
            let place = list.partition_point(|it| it.name.as_str() < name);
            list.insert(place, sensor.status());
        });
        self.sensors.runtime.spawn(sensor.clone().run(self.clone()));
        Ok(sensor)
    }

    /// The time by the wall clock that the gateway was started with.
    pub(crate) fn wall_time(&self) -> cedro::Instant {
        self.sensors.time.wall()
    }

    /// The sensor of this name, in any letter case.
    pub fn sensor(&self, name: &str) -> Option<Sensor> {
        let sensors = self.sensors.sensors.read();
        sensors.get(&name.to_ascii_lowercase()).cloned()
    }

    /// Every sensor, in order of name.
    pub fn sensors(&self) -> Vec<Sensor> {
        self.sensors.sensors.read().values().cloned().collect()
    }

    /// The list of sensors. It changes when one is added, and when a device comes or goes.
    pub fn watch_sensors(&self) -> watch::Receiver<Vec<SensorStatus>> {
        self.sensors.list.subscribe()
    }
}
