//! Reads, commands and polls of one device.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout};

use super::cache::{Cache, Landing, NOT_YET, Next, Outcome, within_limit};
use super::driver::AnyDriver;
use super::{Driver, Feed, Sample, SensorError, SensorStatus};
use crate::{Hub, Stopped};

/// How often a device that failed a read is asked again, so that its return is noticed.
const PROBE_EVERY: Duration = Duration::from_secs(30);

/// A handle to one sensor or actuator, whatever its device.
#[derive(Clone)]
pub struct Sensor {
    pub(super) cache: Arc<Cache>,
    driver: Arc<dyn AnyDriver>,
    /// Held while a command is under way. It is given out in the order of asking.
    turn: Arc<Mutex<()>>,
    /// How many subscribers want each interval.
    pub(super) intervals: watch::Sender<BTreeMap<Duration, usize>>,
}

impl Sensor {
    pub(super) fn new(cache: Cache, driver: impl Driver) -> Self {
        Self {
            cache: cache.into(),
            driver: Arc::new(driver),
            turn: Arc::default(),
            intervals: watch::Sender::default(),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.cache.name
    }

    /// What it is, and whether its device is there.
    pub fn status(&self) -> SensorStatus {
        self.cache.status()
    }

    pub(crate) fn summary(&self) -> Value {
        self.cache.summary()
    }

    /// The cached reading while it is fresh. Otherwise the device is read, once for all who wait.
    pub async fn get(&self) -> Result<Sample, SensorError> {
        self.require_readings()?;
        self.fetch(false).await
    }

    pub(super) fn require_readings(&self) -> Result<(), SensorError> {
        match self.cache.abilities.read || self.cache.abilities.push {
            true => Ok(()),
            false => Err(SensorError::Unsupported("it has no readings".into())),
        }
    }

    async fn fetch(&self, is_poll: bool) -> Outcome {
        let writes = self.cache.writes();
        loop {
            match self.cache.next(writes, is_poll) {
                Next::Take(outcome) => return outcome,
                Next::Join(landing) => return landed(&landing).await,
                Next::Outwait(landing) => drop(landed(&landing).await),
                Next::Fly(landing) => {
                    // The read is a task of its own, so it outlives the one who asked first.
                    tokio::spawn(self.clone().fly(landing.clone()));
                    return landed(&landing).await;
                }
            }
        }
    }

    async fn fly(self, landing: Landing) {
        let (sensor, own) = (self.clone(), landing.clone());
        let read = self.in_time(async move {
            let read = async {
                sensor.reached().await?;
                if sensor.cache.abilities.read
                    && let Some(value) = sensor.driver.read().await?
                {
                    return Ok(value);
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                outcome = landed(&own) => outcome.map(|it| it.value().clone()),
                outcome = read => outcome,
            }
        });
        self.cache.land(&landing, read.await);
    }

    /// Commands the device, after all commands that were given before. A command whose turn has
    /// come is seen through even if this future is dropped.
    pub async fn put(&self, value: Value) -> Result<(), SensorError> {
        if !self.cache.abilities.write {
            return Err(SensorError::Unsupported("it takes no commands".into()));
        }
        let value = within_limit(value)?;
        let turn = async {
            let turn = self.turn.clone().lock_owned().await;
            self.reached().await.map(|()| turn)
        };
        let why = "it was busy or not yet reached, and the command was not sent";
        let turn = timeout(self.cache.options.timeout, turn).await;
        let turn = turn.map_err(|_| SensorError::Unavailable(why.into()))??;
        let (sensor, driver) = (self.clone(), self.driver.clone());
        let written = tokio::spawn(async move {
            sensor.cache.begin_write();
            let outcome = sensor.in_time(async move { driver.write(value).await });
            let outcome = outcome.await;
            sensor.cache.end_write();
            drop(turn);
            outcome
        });
        written.await.unwrap_or_else(|_| Err(stopped()))
    }

    /// Runs a driver's work where its panic harms nothing else.
    async fn in_time<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, SensorError>> + Send + 'static,
    ) -> Result<T, SensorError> {
        let limit = self.cache.options.timeout;
        match tokio::spawn(timeout(limit, work)).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) => Err(SensorError::TimedOut(format!(
                "it did not answer within {} s",
                limit.as_secs_f64()
            ))),
            Err(_) => Err(SensorError::Unavailable("its driver failed".into())),
        }
    }

    /// Waits for the driver's first word on the device.
    async fn reached(&self) -> Result<(), SensorError> {
        let mut presence = self.cache.presence.subscribe();
        let known = presence.wait_for(Option::is_some).await;
        let known = known.ok().and_then(|it| it.clone()).ok_or_else(stopped)?;
        known.map_err(SensorError::Unavailable)
    }

    /// Waits until the driver says that the device is there.
    pub(crate) async fn present(&self) {
        let mut presence = self.cache.presence.subscribe();
        let _ = presence.wait_for(|it| *it == Some(Ok(()))).await;
    }

    pub(super) async fn run(self, hub: Hub) {
        let (driver, feed) = (self.driver.clone(), Feed(self.cache.clone()));
        let mut pushing = tokio::spawn(async move { driver.run(feed).await });
        let watch_driver = async {
            if (&mut pushing).await.is_err() {
                self.cache.set_presence(Err("its driver failed".into()));
            }
        };
        tokio::select! {
            () = hub.stopping() => {}
            _ = async { tokio::join!(watch_driver, self.poll(), self.report(&hub)) } => {}
        }
        pushing.abort();
        self.cache.set_presence(Err(Stopped.to_string()));
    }

    /// Reads the device whenever it has been quiet for the shortest interval that anyone wants.
    async fn poll(&self) {
        if !self.cache.abilities.read {
            return;
        }
        let (mut intervals, mut health) =
            (self.intervals.subscribe(), self.cache.health.subscribe());
        let mut polled = None;
        loop {
            self.present().await;
            let shortest = intervals.borrow_and_update().keys().next().copied();
            let probe = health.borrow_and_update().is_err().then_some(PROBE_EVERY);
            let quiet = (self.cache.contact().max(polled)).map_or(Duration::MAX, |it| it.elapsed());
            let interval = [shortest, probe, self.cache.options.every]
                .into_iter()
                .flatten()
                .min();
            match interval.map_or(Duration::MAX, |it| it.saturating_sub(quiet)) {
                Duration::ZERO => {
                    polled = Some(Instant::now());
                    // Subscribers hear of the outcome through the cache.
                    let _ = self.fetch(true).await;
                }
                wait => tokio::select! {
                    () = sleep(wait) => {}
                    _ = intervals.changed() => {}
                    _ = health.changed() => {}
                },
            }
        }
    }

    async fn report(&self, hub: &Hub) {
        let (name, mut health) = (
            format!("sensor.{}", self.name()),
            self.cache.health.subscribe(),
        );
        // That it has not been reached yet is no news.
        let _ = health.wait_for(|it| *it != Err(NOT_YET.into())).await;
        loop {
            let now = health.borrow_and_update().clone();
            hub.set_health(&name, now);
            // The sender lives as long as this sensor.
            let _ = health.changed().await;
        }
    }
}

async fn landed(landing: &Landing) -> Outcome {
    let mut outcome = landing.subscribe();
    let outcome = outcome.wait_for(Option::is_some).await;
    let outcome = outcome.ok().and_then(|it| it.clone());
    outcome.unwrap_or_else(|| Err(stopped()))
}

fn stopped() -> SensorError {
    SensorError::Unavailable(Stopped.to_string())
}
