//! Stores what has come over the links, and only then lets anybody know that it has.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use cedro_routing::{Event, Gateway, GatewayId, Record};
use futures_util::future::try_join_all;

use super::Network;
use crate::record::{encode, take};
use crate::store::{Fault, Store};
use crate::{Batch, Hub, Reading, Stopped};

/// Its cursor holds the records of the known gateways. The store's version covers that format.
const SOURCE: &str = "links";
/// What an event takes beside its text.
const OVERHEAD: usize = 128;

/// All that waits for the next commit.
#[derive(Default)]
pub(super) struct Intake {
    events: BTreeMap<GatewayId, Vec<Event>>,
    cursors: BTreeMap<GatewayId, u64>,
    pub bytes: usize,
    pub network: Option<Network>,
    pub flushed: Option<u64>,
}

impl Intake {
    pub fn add(&mut self, origin: GatewayId, number: u64, event: Event) {
        self.bytes += event.json.len() + OVERHEAD;
        self.events.entry(origin).or_default().push(event);
        self.cursors.insert(origin, number);
    }

    pub fn advance(&mut self, cursors: Vec<(GatewayId, u64)>) {
        self.cursors.extend(cursors);
    }

    pub fn is_empty(&self) -> bool {
        self.cursors.is_empty() && self.network.is_none() && self.flushed.is_none()
    }
}

pub(super) fn known(store: &Store) -> Result<Vec<Record>, Fault> {
    let Some(saved) = store.cursor(SOURCE)? else {
        return Ok(Vec::new());
    };
    take(&mut saved.as_slice())
        .ok_or_else(|| Fault::Damaged("the list of linked gateways cannot be decoded".into()))
}

/// What is kept of the gateways: nothing that changes while they merely run.
fn lasting(gateways: &[Gateway]) -> Vec<Record> {
    let strip = |gateway: &Gateway| Record {
        version: 0,
        neighbours: Vec::new(),
        pulse: Bytes::new(),
        ..Record::clone(&gateway.record)
    };
    gateways.iter().map(strip).collect()
}

pub(super) fn name_of(gateways: &[Gateway], id: GatewayId) -> String {
    let found = gateways.iter().find(|it| it.record.id == id);
    found.map_or_else(|| id.to_string(), |it| it.record.name.clone())
}

pub(super) async fn store(hub: Hub) -> Result<(), Stopped> {
    let (links, mut stored) = (&hub.links, HashMap::new());
    let mut known = lasting(&links.0.network.borrow().gateways);
    loop {
        links.0.wakes_intake.notified().await;
        let mut intake = links.change(|state| std::mem::take(&mut state.intake));
        let network = intake.network.map(Arc::new);
        let network = network.unwrap_or_else(|| links.0.network.borrow().clone());
        (intake.cursors)
            .retain(|&origin, &mut cursor| stored.insert(origin, cursor) != Some(cursor));

        let mut batches = Vec::new();
        for (origin, events) in intake.events {
            let mut batch = batch_of(&hub, (origin, &name_of(&network.gateways, origin)), events);
            (batch.arrival.cursors).extend(intake.cursors.remove_entry(&origin));
            batches.push(batch);
        }
        let (mut rest, now_known) = (Batch::new(SOURCE), lasting(&network.gateways));
        rest.arrival.cursors.extend(intake.cursors);
        if now_known != known {
            known = now_known;
            encode(&known, rest.cursor.insert(Vec::new()));
        }
        if rest.cursor.is_some() || !rest.arrival.cursors.is_empty() {
            batches.push(rest);
        }
        try_join_all(batches.into_iter().map(|batch| hub.submit(batch))).await?;

        if **links.0.network.borrow() != *network {
            report_health(&hub, &network);
            links.0.network.send_replace(network);
        }
        if let Some(number) = intake.flushed {
            links.0.flushed.send_replace(number);
        }
    }
}

fn batch_of(hub: &Hub, (origin, name): (GatewayId, &str), events: Vec<Event>) -> Batch {
    let mut batch = Batch::new(&format!("link.{name}"));
    batch.origin = Some(origin);
    let (mut readings, mut lineages) = (HashMap::new(), HashSet::new());
    let (mut twins, all) = (hub.links.0.twins.lock(), events.len());
    for event in events.into_iter().filter(|it| !twins.is_twin(origin, it)) {
        let reading = readings.entry(event.event_type.clone()).or_insert_with(|| {
            Arc::new(Reading {
                event_type: Some(event.event_type.to_string()),
                ignore_time: true,
                ..Reading::default()
            })
        });
        batch.push(event.json, reading.clone(), Some(event.time));
        if !event.lineage.is_empty() {
            lineages.insert((event.event_type, event.lineage));
        }
    }
    batch.arrival.lineages.extend(lineages);
    hub.links.0.counts.lock().twins += (all - batch.len()) as u64;
    batch
}

fn report_health(hub: &Hub, network: &Network) {
    if *hub.shared.stopping.borrow() {
        return;
    }
    let missing = network.gateways.iter().filter(|it| it.route.is_none());
    let missing: Vec<_> = missing.map(|it| it.record.name.as_str()).collect();
    let health = match missing.len() {
        0 => Ok(()),
        1..=8 => Err(format!("cannot reach {}", missing.join(", "))),
        count => Err(format!("cannot reach {count} gateways")),
    };
    hub.set_health(SOURCE, health);
}
