//! What all workers of a pool must agree on. The first one stores it.

use std::time::Duration;

use cedro::{Options, Program};
use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::rejected;
use crate::Error;
use crate::nats::{Bucket, Connection};
use crate::steps::{Plan, Timing};
use crate::versioned::{from_json, to_json};

/// How many partitions a new pool has, unless it is told.
pub const DEFAULT_PARTITIONS: usize = 8;
/// The most partitions.
pub const MAX_PARTITIONS: usize = 256;
const KEY: &str = "definition";

/// The queries and settings with which a worker joins.
#[derive(Clone)]
pub struct Setup {
    /// The text of the queries.
    pub source: String,
    /// The queries, compiled in the zone of `timing`.
    pub program: Program,
    /// How the clock moves.
    pub timing: Timing,
    /// Unless given, as many as the pool has.
    pub partitions: Option<usize>,
}

/// The stored record. It outlasts a reset, to say where the next pool goes on.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    /// Part of the names of the pool's streams, so that no worker of an earlier pool reaches them.
    pub generation: u64,
    /// The input stream's messages up to this one are not the pool's.
    pub events_before: u64,
    pub matches_before: u64,
    pub rejected_before: u64,
    /// Set by a reset: the last message that the pool takes.
    pub last_event: Option<u64>,
    /// Set by a reset once there is nothing left to work off.
    pub finished: bool,
    pub terms: Option<Terms>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Terms {
    source: String,
    fingerprint: u32,
    pub partitions: usize,
    pub wall_clock: bool,
    lateness_us: u64,
    time_zone: String,
}

impl Record {
    /// The record and its revision, which is 0 if there has never been a pool.
    pub async fn read(bucket: &Bucket) -> Result<(Self, u64), Error> {
        Ok(match bucket.get(KEY).await? {
            Some(entry) => (
                from_json("the pool's definition", &entry.value)?,
                entry.revision,
            ),
            None => (Self::default(), 0),
        })
    }

    /// False if another has changed the record since it had this revision.
    pub async fn write(&self, bucket: &Bucket, revision: u64) -> Result<bool, Error> {
        let written = bucket.update(KEY, to_json(self).into(), revision).await?;
        Ok(written.is_some())
    }

    /// Finds the pool and checks that `setup` fits it, or founds one.
    pub async fn agree(
        connection: &Connection,
        bucket: &Bucket,
        setup: &Setup,
    ) -> Result<(Self, Plan), Error> {
        if let Some(count) = setup
            .partitions
            .filter(|n| !(1..=MAX_PARTITIONS).contains(n))
        {
            return Err(Error::new(format!(
                "a pool has from 1 to {MAX_PARTITIONS} partitions, not {count}"
            )));
        }
        loop {
            let (mut record, revision) = Self::read(bucket).await?;
            if record.last_event.is_some() {
                return Err(Error::new(
                    "the pool is being reset; if that was interrupted, run `cedro cluster reset` again",
                ));
            }
            let partitions = (setup.partitions).or(record.terms.as_ref().map(|it| it.partitions));
            let plan = Plan::new(&setup.program, partitions.unwrap_or(DEFAULT_PARTITIONS));
            let own = Terms::of(setup, &plan)?;
            if let Some(terms) = &record.terms {
                terms.admit(&own)?;
                return Ok((record, plan));
            }
            refuse_workflow(connection).await?;
            let oldest = connection.events().await?.state().await?.first;
            record.events_before = record.events_before.max(oldest.saturating_sub(1));
            record.matches_before = connection.matches().await?.state().await?.last;
            record.rejected_before = rejected::stream(connection).await?.state().await?.last;
            record.terms = Some(own);
            if record.write(bucket, revision).await? {
                return Ok((record, plan));
            }
        }
    }
}

/// Each trims the input behind itself, so a pool and a workflow would take each other's events.
async fn refuse_workflow(connection: &Connection) -> Result<(), Error> {
    if !crate::workflow::exists(connection).await? {
        return Ok(());
    }
    let name = connection.cluster();
    Err(Error::new(format!(
        "the cluster `{name}` runs a workflow; give the pool its own with --cluster NAME"
    )))
}

impl Terms {
    fn of(setup: &Setup, plan: &Plan) -> Result<Self, Error> {
        let zone = setup.timing.time_zone.clone().unwrap_or(TimeZone::UTC);
        let time_zone = (DateTimePrinter::new().time_zone_to_string(&zone))
            .map_err(|_| Error::new("the time zone has no name; give one like Europe/Oslo"))?;
        let lines: Vec<_> = setup.source.trim_end().lines().collect();
        Ok(Self {
            source: lines.join("\n"),
            fingerprint: plan.fingerprint(),
            partitions: plan.partitions(),
            wall_clock: setup.timing.wall_clock,
            lateness_us: setup.timing.lateness.as_micros(),
            time_zone,
        })
    }

    pub fn lateness(&self) -> Duration {
        Duration::from_micros(self.lateness_us)
    }

    /// The plan and the timing, as the pool's workers have them.
    pub fn compile(&self) -> Result<(Plan, Timing), Error> {
        let unusable = |why: String| Error::new(format!("the pool's queries cannot be run: {why}"));
        let zone = DateTimeParser::new().parse_time_zone(&self.time_zone);
        let zone = zone.map_err(|error| unusable(error.to_string()))?;
        let options = Options::default().time_zone(zone.clone());
        let program = Program::compile_with(&self.source, &options);
        let program = program.map_err(|error| unusable(error.to_string()))?;
        let timing = Timing {
            wall_clock: self.wall_clock,
            lateness: cedro::Duration::from_micros(self.lateness_us),
            time_zone: Some(zone),
        };
        Ok((Plan::new(&program, self.partitions), timing))
    }

    /// Refuses a worker whose terms differ from these, the pool's.
    fn admit(&self, own: &Self) -> Result<(), Error> {
        let flags = |terms: &Self| {
            let clock = if terms.wall_clock { "wall" } else { "events" };
            [
                format!("--partitions {}", terms.partitions),
                format!("--clock {clock}"),
                format!("--lateness {:?}", terms.lateness()),
                format!("--timezone {}", terms.time_zone),
            ]
        };
        let mut pairs = flags(self).into_iter().zip(flags(own));
        let difference = if self.source != own.source {
            let lines = self.source.lines().zip(own.source.lines());
            let line = lines.take_while(|(theirs, ours)| theirs == ours).count() + 1;
            format!("the queries differ from the pool's, first at line {line}")
        } else if let Some((theirs, ours)) = pairs.find(|(theirs, ours)| theirs != ours) {
            format!("the pool runs with {theirs}, and this worker with {ours}")
        } else if self.fingerprint != own.fingerprint {
            "the pool was made by a version of Cedro that compiles the queries differently".into()
        } else {
            return Ok(());
        };
        Err(Error::new(format!(
            "{difference}; to change the pool, stop its workers and run `cedro cluster reset`, \
             or start another with --cluster NAME"
        )))
    }
}
