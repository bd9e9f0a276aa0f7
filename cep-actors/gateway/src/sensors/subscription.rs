//! One subscriber's view of a sensor: filtered, thinned out and bounded.

use std::time::Duration;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, sleep};

use super::{Sample, Sensor, SensorError};
use crate::condition::Condition;

/// How many updates a subscriber may be behind. All of a sensor's subscribers share them.
pub(super) const BACKLOG: usize = 1024;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn check_interval(every: Option<Duration>) -> Result<(), String> {
    let shortest = SHORTEST_INTERVAL.as_millis();
    match every.is_some_and(|it| it < SHORTEST_INTERVAL) {
        true => Err(format!("every: the shortest is {shortest} ms")),
        false => Ok(()),
    }
}

/// What a subscriber is told.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SensorUpdate {
    /// A reading.
    Reading(Sample),
    /// The subscriber was too slow, and this many updates were dropped here.
    Missed(u64),
    /// The device has gone, for this reason.
    Down(String),
    /// The device is there.
    Up,
}

/// A sensor's updates. Dropping it unsubscribes.
pub struct Subscription {
    sensor: Sensor,
    first: Option<SensorUpdate>,
    updates: Receiver<SensorUpdate>,
    filter: Option<Condition>,
    every: Option<Duration>,
    /// When the last reading was given out, and the newest that has come too soon after it.
    given: Option<Instant>,
    held: Option<Sample>,
}

impl Sensor {
    /// The fresh reading, if there is one, and every later one for which `filter` holds. That is
    /// a condition of the query language on the members of [`Sample::json`].
    ///
    /// With `every`, only the newest reading of each such interval is given, and a device that has
    /// been quiet for so long is read, once for all subscribers.
    pub fn subscribe(
        &self,
        every: Option<Duration>,
        filter: Option<&str>,
    ) -> Result<Subscription, SensorError> {
        self.require_readings()?;
        check_interval(every).map_err(SensorError::Refused)?;
        let filter = filter.map(|text| Condition::parse(text, "Reading", self.cache.zone()));
        let filter = filter.transpose();
        let filter = filter.map_err(|why| SensorError::Refused(format!("where: {why}")))?;
        let (first, updates) = self.cache.subscribe();
        if let Some(every) = every {
            (self.intervals).send_modify(|all| *all.entry(every).or_default() += 1);
        }
        Ok(Subscription {
            sensor: self.clone(),
            first,
            updates,
            filter,
            every,
            given: None,
            held: None,
        })
    }
}

impl Subscription {
    /// Waits for the next update. If the wait is cancelled, none is skipped.
    pub async fn next(&mut self) -> SensorUpdate {
        loop {
            let rest = self.every.zip(self.given);
            let rest = rest.map_or(Duration::ZERO, |(it, at)| it.saturating_sub(at.elapsed()));
            let is_outdated = self.every.is_some() && !self.updates.is_empty();
            if let Some(sample) = self.held.take_if(|_| rest.is_zero() && !is_outdated) {
                self.given = Some(Instant::now());
                return SensorUpdate::Reading(sample);
            }
            let update = match self.first.take() {
                Some(first) => Ok(first),
                None => tokio::select! {
                    biased;
                    update = self.updates.recv() => update,
                    () = sleep(rest), if self.held.is_some() && !is_outdated => continue,
                },
            };
            match update {
                Ok(SensorUpdate::Reading(sample)) => {
                    let accepts =
                        |it: &Condition| it.accepts(sample.time(), sample.json().as_bytes());
                    if self.filter.as_ref().is_none_or(accepts) {
                        self.held = Some(sample);
                    }
                }
                Ok(update) => {
                    // A reading after the news that the device has gone would contradict it.
                    self.held
                        .take_if(|_| matches!(update, SensorUpdate::Down(_)));
                    return update;
                }
                Err(RecvError::Lagged(count)) => return SensorUpdate::Missed(count),
                // The sender lives as long as this subscription.
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(every) = self.every {
            self.sensor.intervals.send_modify(|all| {
                all.entry(every).and_modify(|count| *count -= 1);
                all.retain(|_, count| *count > 0);
            });
        }
    }
}
