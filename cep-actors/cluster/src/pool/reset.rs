//! Ends a pool, so that one with other queries or settings can follow it.

use std::time::Duration;

use tokio::time::sleep;

use super::dealing::move_clock;
use super::definition::Record;
use super::keeper::Note;
use super::role::{Pool, Role, stream_names};
use super::{Registry, Status, Worker};
use crate::Error;
use crate::nats::{Connection, DEFAULT_TTL};
use crate::steps::Clock;

const NAME: &str = "reset";
const POLL: Duration = Duration::from_millis(200);

/// Works off the events that have come so far, and then forgets the pool's queries and state. The
/// next pool begins with the next event. False if there was no pool.
///
/// With `force` it works nothing off, and the next pool begins at the dealer's checkpoint.
///
/// # Errors
/// If a worker is alive, or a role has a fault. It can be run again after any error.
pub async fn reset(connection: &Connection, force: bool) -> Result<bool, Error> {
    let registry = Registry::open(connection, NAME, DEFAULT_TTL).await?;
    let (mut record, revision) = Record::read(&registry.bucket).await?;
    let Some(terms) = record.terms.clone() else {
        return Ok(false);
    };
    await_no_workers(&registry).await?;
    if record.last_event.is_none() || force {
        // With this lease held nobody deals, and whoever takes it next sees the changed record.
        let dealer = registry.roles.acquire(&Role::Dealer.to_string()).await?;
        let events = connection.events().await?;
        let last = if force {
            let leases = registry.roles.list().await?.into_iter();
            let mut own = leases.filter(|lease| lease.name == Role::Dealer.to_string());
            let position = own.next().and_then(|lease| lease.position);
            // A reset that has finished its work may have removed the lease.
            let worked_off = record.last_event.filter(|_| record.finished);
            position.or(worked_off).unwrap_or(record.events_before)
        } else {
            // This lets go of the events that wait for late ones, and moves the clock no further.
            move_clock(&events, Clock::Until(cedro::Instant::MIN)).await?
        };
        record.last_event = Some(last);
        let written = record.write(&registry.bucket, revision).await;
        drop(dealer.release().await);
        written?.then_some(()).ok_or_else(raced)?;
    }
    if !force && !record.finished {
        let (plan, timing) = terms.compile().map_err(suggest_force)?;
        let own = Registry::open(connection, NAME, DEFAULT_TTL).await?;
        let pool = Pool::open(connection, own, record.clone(), plan, timing).await;
        finish(connection, pool.map_err(suggest_force)?).await?;
    }
    forget(connection, &registry, record, terms.partitions).await?;
    Ok(true)
}

fn raced() -> Error {
    Error::new("another reset is under way")
}

fn suggest_force(error: impl std::fmt::Display) -> Error {
    Error::new(format!(
        "{error}; --force resets the pool without working off its events"
    ))
}

/// Gives the workers that have just been killed the time to expire.
async fn await_no_workers(registry: &Registry) -> Result<(), Error> {
    let mut waited = Duration::ZERO;
    loop {
        let workers = registry.workers().await?;
        if workers.is_empty() {
            return Ok(());
        }
        if waited > DEFAULT_TTL {
            let names = workers.join(", ");
            return Err(Error::new(format!(
                "stop the pool's workers first: {names}"
            )));
        }
        sleep(POLL).await;
        waited += POLL;
    }
}

/// Plays all roles until none lags.
async fn finish(connection: &Connection, pool: Pool) -> Result<(), Error> {
    // A fault that an earlier holder noted may be over.
    for role in Role::all(pool.plan.partitions()) {
        pool.registry.bucket.remove(&Note::key(role)).await?;
    }
    let worker = Worker::enter(pool, NAME, DEFAULT_TTL).await?;
    let mut outcome = Ok(());
    let done = async { outcome = await_no_lag(connection).await };
    worker.run(done).await?;
    outcome
}

async fn await_no_lag(connection: &Connection) -> Result<(), Error> {
    loop {
        let roles = Status::read(connection).await?.ok_or_else(raced)?.roles;
        if roles.iter().all(|role| role.lag == 0) {
            return Ok(());
        }
        for role in roles {
            if let Some(fault) = role.fault {
                return Err(suggest_force(format_args!("{}: {fault}", role.role)));
            }
        }
        sleep(POLL).await;
    }
}

async fn forget(
    connection: &Connection,
    registry: &Registry,
    mut record: Record,
    partitions: usize,
) -> Result<(), Error> {
    // Without its checkpoints the pool would start over, so a reset that is run again must not work.
    record.finished = true;
    replace(registry, record.generation, &record).await?;
    for role in Role::all(partitions) {
        // This waits out the lease of a holder that died.
        let name = role.to_string();
        registry.roles.acquire(&name).await?.release().await?;
        registry.roles.remove(&name).await?;
        registry.bucket.remove(&Note::key(role)).await?;
    }
    for name in stream_names(&record).iter().flatten() {
        if let Some(stream) = connection.find_stream(name).await? {
            stream.delete().await?;
        }
    }
    let next = Record {
        generation: record.generation + 1,
        events_before: record.last_event.unwrap_or(record.events_before),
        ..Record::default()
    };
    replace(registry, record.generation, &next).await
}

async fn replace(registry: &Registry, generation: u64, record: &Record) -> Result<(), Error> {
    let (stored, revision) = Record::read(&registry.bucket).await?;
    let done = stored.generation == generation && record.write(&registry.bucket, revision).await?;
    done.then_some(()).ok_or_else(raced)
}
