//! Joins the house to the gateway: events go in, and matches come back.

use std::sync::Arc;
use std::time::Duration;

use cedro_gateway::{Batch, DemoRequest, Hub, Stopped, TimeSource};
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::actions::ACTIONS;
use super::clock::Clock;
use super::house::House;
use super::panel::Panel;

/// How long the house has been lived in when the demo opens.
pub const HISTORY: Duration = Duration::from_secs(300);
const HISTORY_STEP_SECONDS: u64 = 5;
const TICK: Duration = Duration::from_millis(250);

pub struct Simulation {
    hub: Hub,
    clock: Arc<Clock>,
    house: House,
    panel: Panel,
    requests: mpsc::Receiver<DemoRequest>,
}

impl Simulation {
    pub fn new(hub: &Hub, clock: Arc<Clock>) -> Self {
        Self {
            hub: hub.clone(),
            clock,
            house: House::new(),
            panel: Panel::new(),
            requests: hub.demo_requests(),
        }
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
        }
        Ok(())
    }

    async fn follow_matches(&mut self) -> Result<(), Stopped> {
        while self.panel.seen < self.hub.last_id() {
            let matches = self.hub.matches(self.panel.seen, 1000).await?;
            matches.iter().for_each(|found| self.panel.take(found));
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
        let (mode, is_sounding) = (self.panel.mode, self.panel.is_sounding);
        json!({
            "mode": mode,
            "siren": is_sounding,
            "rooms": self.house.rooms(mode, is_sounding),
            "actions": ACTIONS.map(|action| json!({ "id": action.id, "label": action.label })),
            "note": super::note(),
        })
    }
}
