//! Services: each is a query and an outlet for its matches, which come and go in one commit.

pub(crate) mod ownership;
mod record;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cedro::Options;
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::catalogue::Compiled;
use crate::connectors::{Destination, Objection, Offer, Prepared};
use crate::core::Command;
use crate::hub::blocking;
use crate::{Error, Hub, Stopped};
pub(crate) use ownership::check_file;
pub(crate) use record::{Record, SOURCE, Service};

/// A host that takes longer to look up is judged at each delivery, as every host is anyway.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);

/// The running services. Whoever changes them holds the turn to change the queries.
#[derive(Default)]
pub(crate) struct Services {
    offer: OnceLock<Arc<Offer>>,
    record: Mutex<Arc<Record>>,
    tasks: Mutex<BTreeMap<String, JoinHandle<()>>>,
}

/// What the core writes in the commit that changes the queries.
pub(crate) struct Rider {
    pub record: Vec<u8>,
    pub outlet: String,
    /// Whether the outlet is there afterwards.
    pub is_kept: bool,
}

/// Why nothing was changed.
pub(crate) enum Denial {
    Invalid(String),
    Forbidden(String),
    Conflict(String),
    Unknown,
    Stopped,
}

impl From<Stopped> for Denial {
    fn from(Stopped: Stopped) -> Self {
        Self::Stopped
    }
}

impl From<Objection> for Denial {
    fn from(objection: Objection) -> Self {
        match objection {
            Objection::Invalid(why) => Self::Invalid(why),
            Objection::Forbidden(why) => Self::Forbidden(why),
        }
    }
}

/// The name of a service's outlet, under which it is also counted.
pub(crate) fn outlet_name(service: &str) -> String {
    format!("service.{service}")
}

impl Services {
    pub fn record(&self) -> Arc<Record> {
        self.record.lock().clone()
    }

    /// The name of the service that runs a query.
    pub fn owner(&self, query: &str) -> Option<String> {
        ownership::owner(&self.record(), query).map(Into::into)
    }

    /// Starts the stored services. One that the configuration no longer allows is down, and stays
    /// owed its matches.
    pub async fn start(&self, offer: Offer, hub: &Hub) -> Result<(), Error> {
        let saved = hub.cursor(SOURCE).await.map_err(Error::new)?;
        let record = record::decode(saved.as_deref()).map_err(Error::new)?;
        let offer = self.offer.get_or_init(|| offer.into());
        for (name, service) in &record {
            let outlet = outlet_name(name);
            hub.outlet(&outlet).await.map_err(Error::new)?;
            match offer.prepare(&outlet, &service.query, service.destination.clone(), hub) {
                Ok(prepared) => self.run(name, prepared),
                Err(Objection::Invalid(why) | Objection::Forbidden(why)) => {
                    hub.set_health(&outlet, Err(why));
                }
            }
        }
        *self.record.lock() = record.into();
        Ok(())
    }

    /// Adds or replaces a service. Gives whether it was there before, and the compiler's warnings.
    pub async fn put(
        &self,
        name: &str,
        (text, mut destination): (String, Destination),
        options: Options,
        hub: &Hub,
    ) -> Result<(bool, String), Denial> {
        let (offer, before) = (self.offer.get().ok_or(Stopped)?.clone(), self.record());
        let (existed, limit) = (before.contains_key(name), offer.config.limit);
        if !existed && before.len() >= limit {
            let why = format!("the gateway has its limit of {limit} services (`services.limit`)");
            return Err(Denial::Forbidden(why));
        }
        offer.complete(&mut destination);
        let (owned_name, owned_hub, record) = (name.to_owned(), hub.clone(), before.clone());
        let check = move || {
            let (name, hub) = (owned_name, owned_hub);
            let query = ownership::query_name(&text)?;
            let prepared = offer.prepare(&outlet_name(&name), &query, destination.clone(), &hub)?;
            let service = Service {
                query,
                text,
                destination,
            };
            let running = (&hub.schema().catalogue, &*record);
            let compiled = ownership::put(running, &name, &service, &options)?;
            Ok::<_, Denial>((service, prepared, compiled))
        };
        let (service, prepared, mut compiled) = blocking(check).await??;
        if let Some(endpoint) = &prepared.endpoint
            && let Ok(Some(why)) = timeout(LOOKUP_PATIENCE, endpoint.objection()).await
        {
            return Err(Denial::Forbidden(why));
        }
        let warnings = std::mem::take(&mut compiled.warnings);
        // An application may register at each of its starts, which should repeat no delivery.
        if before.get(name) != Some(&service) || compiled.catalogue != hub.schema().catalogue {
            self.commit(name, Some(service), compiled, hub).await?;
            self.run(name, prepared);
        }
        Ok((existed, warnings))
    }

    /// Removes a service, and lets go of the matches that it was owed.
    pub async fn delete(&self, name: &str, options: Options, hub: &Hub) -> Result<(), Denial> {
        let service = self.record().get(name).ok_or(Denial::Unknown)?.clone();
        let schema = hub.schema();
        let compiled = blocking(move || ownership::delete(&schema.catalogue, &service, &options));
        self.commit(name, None, compiled.await??, hub).await?;
        let (outlet, mut metrics) = (outlet_name(name), hub.shared.metrics.lock());
        metrics.connectors.retain(|(of, _), _| *of != outlet);
        metrics.dropped.remove(&outlet);
        metrics.sources.remove(&outlet);
        Ok(())
    }

    async fn commit(
        &self,
        name: &str,
        service: Option<Service>,
        mut compiled: Compiled,
        hub: &Hub,
    ) -> Result<(), Stopped> {
        // The task ends first, or its next confirmation would bring a removed outlet back.
        let task = self.tasks.lock().remove(name);
        if let Some(task) = task {
            task.abort();
            let _ = task.await;
        }
        let (mut record, outlet) = (Record::clone(&self.record()), outlet_name(name));
        record.remove(name);
        record.extend(service.map(|service| (name.to_owned(), service)));
        compiled.rider = Some(Rider {
            record: record::encode(&record),
            outlet: outlet.clone(),
            is_kept: record.contains_key(name),
        });
        hub.ask(|reply| Command::Change(compiled, reply)).await?;
        *self.record.lock() = record.into();
        hub.shared.metrics.lock().health.remove(&outlet);
        Ok(())
    }

    fn run(&self, name: &str, prepared: Prepared) {
        let task = tokio::spawn(prepared.task);
        self.tasks.lock().insert(name.into(), task);
    }
}
