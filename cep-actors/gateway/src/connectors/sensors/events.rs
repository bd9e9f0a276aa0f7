//! Makes each reading of one sensor an event.

use std::io;

use futures_util::FutureExt;

use crate::connectors::mapping::Reading;
use crate::connectors::port::{Connector, Port};
use crate::connectors::template::Object;
use crate::{Sensor, SensorUpdate, Subscription};

/// How many readings that are already waiting share one write to the store.
const AT_ONCE: usize = 1024;

pub struct Events {
    subscription: Subscription,
    /// What all its events have in common.
    fields: Object,
}

impl Events {
    pub fn new(sensor: &Sensor, event_type: String) -> Result<Self, String> {
        if event_type.is_empty() {
            return Err("event: expected the name of a type".into());
        }
        let subscription = sensor.subscribe(None, None);
        let mut fields = Object::new();
        fields.insert("type".into(), event_type.into());
        fields.insert("sensor".into(), sensor.name().into());
        fields.extend(sensor.status().unit.map(|it| ("unit".into(), it.into())));
        Ok(Self {
            subscription: subscription.map_err(|why| format!("event: {why}"))?,
            fields,
        })
    }

    fn event(&self, update: SensorUpdate, port: &Port) -> Option<Reading> {
        match update {
            SensorUpdate::Reading(sample) => {
                let mut fields = self.fields.clone();
                fields.insert("value".into(), sample.value().clone());
                Some(Reading::Mapped(fields))
            }
            SensorUpdate::Missed(count) => {
                port.count("lost", count);
                let why = format!("{count} readings came faster than they could be stored");
                Some(Reading::unreadable(b"", why))
            }
            SensorUpdate::Down(_) | SensorUpdate::Up => None,
        }
    }
}

impl Connector for Events {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        port.up();
        loop {
            let mut updates = vec![self.subscription.next().await];
            let waiting = || tokio::task::unconstrained(self.subscription.next()).now_or_never();
            updates.extend(std::iter::from_fn(waiting).take(AT_ONCE));
            let events = updates.into_iter().filter_map(|it| self.event(it, port));
            let events = events.collect();
            port.store(events).await?;
        }
    }
}
