//! Does what the router asks for.

use std::sync::atomic::Ordering;

use cedro_routing::{Action, Event, Warning};
use tokio::time::sleep_until;

use super::handle::State;
use super::session::End;
use super::{Links, Network, outbox, spawn};
use crate::{Hub, Stopped};

/// About this much of the outbox is read at a time.
const PAGE_BYTES: usize = 128 << 10;
/// While this much waits to be stored, neighbours get no more credit.
const CONGESTED_BYTES: usize = 4 << 20;

pub(super) async fn drive(hub: Hub) {
    let inner = &hub.links.0;
    loop {
        let deadline = act(&hub, &mut hub.links.lock());
        let due = async {
            match deadline.and_then(|it| inner.began.1.checked_add(it)) {
                Some(due) => sleep_until(due.into()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = inner.wakes_driver.notified() => {}
            () = due => {}
        }
    }
}

/// Gives the router's next deadline.
fn act(hub: &Hub, state: &mut State) -> Option<std::time::Duration> {
    let (links, mut has_changed) = (&hub.links, state.unmet.values().any(Option::is_some));
    loop {
        (state.router).set_congested(state.intake.bytes > CONGESTED_BYTES);
        let Some(action) = state.router.poll() else {
            break;
        };
        match action {
            Action::Send(peer, message) => {
                if (state.sessions.get(&peer)).is_some_and(|session| !session.send(message)) {
                    state.end(peer, End::Broken("the other side takes nothing".into()));
                }
            }
            Action::Close(peer, fault) => state.end(peer, End::Broken(fault.to_string())),
            Action::Read { after } => spawn(hub, read(hub.clone(), after)),
            Action::Deliver { origin, seq, event } => state.intake.add(origin, seq, event),
            Action::Advance(cursors) => state.intake.advance(cursors),
            Action::Flushed(number) => state.intake.flushed = Some(number),
            Action::Changed => has_changed = true,
            Action::Gap { origin, events } => {
                let name = super::intake::name_of(&state.router.gateways(), origin);
                links.warn(format!(
                    "events of `{name}` fell out of its buffer before they could be sent here; \
                     links.buffer_bytes and links.buffer_age there set its size"
                ));
                *links.0.counts.lock().missed.entry(name).or_default() += events;
            }
            Action::Warn(warning) => {
                if let Warning::Rewound { seen } = warning {
                    links.0.seen.fetch_max(seen, Ordering::SeqCst);
                }
                links.warn(warning.to_string());
            }
        }
    }
    if has_changed {
        state.intake.network = Some(describe(links, state));
    }
    if !state.intake.is_empty() {
        links.0.wakes_intake.notify_one();
    }
    state.router.deadline()
}

fn describe(links: &Links, state: &mut State) -> Network {
    let (gateways, own) = (state.router.gateways(), links.0.network.borrow());
    let is_listed = |id| id == own.id || gateways.iter().any(|it| it.record.id == id);
    state.unmet.retain(|_, met| !met.is_some_and(is_listed));
    Network {
        gateways,
        unmet: state.unmet.keys().cloned().collect(),
        name: own.name.clone(),
        ..**own
    }
}

async fn read(hub: Hub, after: u64) -> Result<(), Stopped> {
    let page = own_events(&hub, after).await?;
    hub.links.change(|state| state.router.page(page));
    Ok(())
}

/// A page of this gateway's own events and matches after a number, each with its number.
pub(crate) async fn own_events(hub: &Hub, after: u64) -> Result<Vec<(u64, Event)>, Stopped> {
    let page = hub.read(move |reader| {
        let rows = reader.outbox(after, PAGE_BYTES)?.into_iter();
        let events = rows.flat_map(|(first, row)| (first..).zip(outbox::events(row)));
        Ok(events.filter(|it| it.0 > after).collect())
    });
    page.await
}
