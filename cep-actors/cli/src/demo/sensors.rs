//! The house's thermometers, meter and siren as virtual sensors.

use cedro_gateway::{Abilities, Driver, Error, Feed, Hub, Sensor, SensorError, SensorOptions};
use serde_json::Value as Json;
use tokio::sync::watch;

/// A simulated device, which is no more than its present value.
struct Simulated {
    value: watch::Sender<Json>,
    is_switch: bool,
}

impl Driver for Simulated {
    fn kind(&self) -> &str {
        "simulated"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            read: true,
            write: self.is_switch,
            push: true,
        }
    }

    async fn read(&self) -> Result<Option<Json>, SensorError> {
        Ok(Some(self.value.borrow().clone()))
    }

    async fn write(&self, value: Json) -> Result<(), SensorError> {
        if !value.is_boolean() {
            return Err(SensorError::Refused("expected true or false".into()));
        }
        self.value.send_replace(value);
        Ok(())
    }

    async fn run(&self, feed: Feed) {
        let mut values = self.value.subscribe();
        values.mark_changed();
        feed.present();
        while values.changed().await.is_ok() {
            let value = values.borrow_and_update().clone();
            feed.reading(value);
        }
    }
}

/// Both sides of a device: the house's, and the gateway's.
pub struct Device {
    pub value: watch::Sender<Json>,
    pub sensor: Sensor,
}

impl Device {
    /// One whose `first` value is true or false takes commands.
    pub fn add(hub: &Hub, name: &str, unit: Option<&str>, first: Json) -> Result<Self, Error> {
        let (is_switch, value) = (first.is_boolean(), watch::Sender::new(first));
        let mut options = SensorOptions::default();
        options.unit = unit.map(str::to_owned);
        let driver = Simulated {
            value: value.clone(),
            is_switch,
        };
        let sensor = hub.add_sensor(name, options, driver)?;
        Ok(Self { value, sensor })
    }
}
