//! Turns matches into commands for one actuator, and moves on once each is delivered.

use std::io;

use serde::Deserialize;
use serde_json::Value;

use crate::connectors::mapping::Reading;
use crate::connectors::outlet::{Found, Owed, Types};
use crate::connectors::port::{Connector, Port};
use crate::connectors::template::fill_value;
use crate::{Sensor, SensorError};

/// Which matches command the actuator, and with what.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    types: Types,
    value: Value,
}

pub struct Actuator {
    sensor: Sensor,
    rules: Vec<Rule>,
    has_run: bool,
}

impl Actuator {
    pub fn new(sensor: Sensor, rules: Vec<Rule>) -> Result<Self, String> {
        if !sensor.status().writable {
            return Err("set: this device takes no commands".into());
        }
        Ok(Self {
            sensor,
            rules,
            has_run: false,
        })
    }

    pub fn types(&self) -> Types {
        Types::union(self.rules.iter().map(|rule| &rule.types))
    }

    /// A command that can never be delivered is kept with the late events.
    async fn command(&self, rule: &Rule, found: &Found, port: &Port) -> io::Result<()> {
        let why = match fill_value(&rule.value, &found.fields()) {
            Value::Null => format!("the match has no value for {}", rule.value),
            value => {
                self.sensor.present().await;
                match self.sensor.put(value).await {
                    Ok(()) => return Ok(()),
                    Err(SensorError::Refused(why) | SensorError::Unsupported(why)) => why,
                    Err(error) => return Err(io::Error::other(error)),
                }
            }
        };
        let why = format!("the command was not carried out: {why}");
        port.warn(&why);
        (port.store(vec![Reading::unreadable(found.json.as_bytes(), why)])).await
    }
}

impl Connector for Actuator {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let mut owed = Owed::open(port, &self.types()).await?;
        if !std::mem::replace(&mut self.has_run, true) {
            port.up();
        }
        loop {
            for found in owed.next(64).await? {
                for rule in &self.rules {
                    if rule.types.has(&found.event_type) {
                        self.command(rule, &found, port).await?;
                    }
                }
                owed.delivered(&[found]).await?;
                port.up();
            }
        }
    }
}
