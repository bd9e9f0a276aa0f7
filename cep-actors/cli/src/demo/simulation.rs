//! Joins the house to the gateway: events go in, and matches come back.

use std::sync::Arc;
use std::time::Duration;

use cedro_gateway::{Batch, DemoRequest, Error, Hub, Stopped, TimeSource};
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::actions::ACTIONS;
use super::clock::Clock;
use super::house::House;
use super::panel::Panel;
use super::sensors::Device;

/// How long the house has been lived in when the demo opens.
pub const HISTORY: Duration = Duration::from_secs(300);
const HISTORY_STEP_SECONDS: u64 = 5;
const TICK: Duration = Duration::from_millis(250);

pub struct Simulation {
    hub: Hub,
    clock: Arc<Clock>,
    house: House,
    panel: Panel,
    gauges: Vec<Device>,
    siren: Device,
    requests: mpsc::Receiver<DemoRequest>,
}

impl Simulation {
    pub fn new(hub: &Hub, clock: Arc<Clock>) -> Result<Self, Error> {
        let house = House::new();
        let add = |(name, unit, value): (String, _, f64)| {
            Device::add(hub, &name, Some(unit), value.into())
        };
        Ok(Self {
            gauges: house.gauges().map(add).collect::<Result<_, _>>()?,
            siren: Device::add(hub, "siren", None, false.into())?,
            hub: hub.clone(),
            clock,
            house,
            panel: Panel::new(),
            requests: hub.demo_requests(),
        })
    }

    /// Lives through the past with the real gateway. Nobody arms the alarm then, so no timer falls
    /// due within a skip of the clock, which would count as a missed deadline.
    pub async fn make_history(&mut self) -> Result<(), Stopped> {
        while !self.clock.lag().is_zero() {
            self.advance().await?;
            self.hub.settle().await?;
            self.clock.skip(HISTORY_STEP_SECONDS);
        }
        Ok(())
    }

    pub async fn run(mut self) -> Result<(), Stopped> {
        loop {
            self.advance().await?;
            self.follow_matches().await?;
            let request = tokio::select! {
                () = self.hub.stopping() => return Ok(()),
                () = tokio::time::sleep(TICK) => continue,
                Some(request) = self.requests.recv() => request,
            };
            let done = match request.action {
                Some(id) => self.act(&id).await?,
                None => Ok(()),
            };
            self.follow_matches().await?;
            let _ = request.reply.send(done.map(|()| self.state()));
        }
    }

    fn now(&self) -> f64 {
        self.clock.steady().as_secs_f64()
    }

    async fn advance(&mut self) -> Result<(), Stopped> {
        let mut batch = Batch::new("house");
        for event in self.house.advance(self.now()) {
            batch.push_json(event.to_string(), &Arc::default());
        }
        if !batch.is_empty() {
            self.hub.submit(batch).await?;
            for (device, (.., value)) in self.gauges.iter().zip(self.house.gauges()) {
                device.value.send_replace(value.into());
            }
        }
        Ok(())
    }

    async fn follow_matches(&mut self) -> Result<(), Stopped> {
        while self.panel.seen < self.hub.last_id() {
            for found in self.hub.matches(self.panel.seen, 1000).await? {
                if let Some(sounds) = self.panel.take(&found)
                    && let Err(why) = self.siren.sensor.put(sounds.into()).await
                {
                    self.hub.warn(format_args!("siren: {why}"));
                }
            }
        }
        Ok(())
    }

    /// Returns once the alarm has dealt with the action's first step.
    async fn act(&mut self, id: &str) -> Result<Result<(), String>, Stopped> {
        let Some(action) = ACTIONS.iter().find(|action| action.id == id) else {
            let known = ACTIONS.map(|action| action.id).join(", ");
            return Ok(Err(format!("there is no action `{id}`; there are {known}")));
        };
        while !self.house.begin(action.script, self.now()) {
            tokio::time::sleep(TICK).await;
            self.advance().await?;
        }
        self.advance().await?;
        self.hub.settle().await.map(Ok)
    }

    fn state(&self) -> Json {
        let (mode, is_sounding) = (self.panel.mode, *self.siren.value.borrow() == true);
        json!({
            "mode": mode,
            "siren": is_sounding,
            "rooms": self.house.rooms(mode, is_sounding),
            "actions": ACTIONS.map(|action| json!({ "id": action.id, "label": action.label })),
            "note": super::note(),
        })
    }
}
