//! Runs parts for other gateways, for as long as their notes ask for it.

use std::collections::BTreeSet;
use std::time::Duration;

use cedro_routing::Filter;

use super::guests::{Guest, Lodging};
use super::home::either;
use super::note::{MOST_ANSWERS, MOST_MOVES, MOST_REASON_CHARS, Note, Request, Wish, publish};
use super::occurrence::TAG;
use super::{BUSY, Guard};
use crate::hub::blocking;
use crate::{Hub, Stopped};

const MOST_TAG_BYTES: usize = 32;

/// `lateness` is this gateway's, unless its clock follows the events.
pub(super) async fn run(hub: &Hub, lateness: Option<Duration>) -> Result<(), Stopped> {
    let (mut network, mut changed) = (hub.links.network(), hub.shared.changed.subscribe());
    let mut advertised = BTreeSet::new();
    loop {
        let now = network.borrow_and_update().clone();
        let notes = now.gateways.iter().map(|it| (it.record.id.0, Note::of(it)));
        let notes: Vec<_> = notes.collect();
        let is_wanted = |guest: &Guest| {
            let owner = notes.iter().find(|it| it.0 == guest.owner);
            owner.is_some_and(|(_, note)| note.as_ref().is_none_or(|it| it.wants(&guest.tag)))
        };
        if !hub
            .schema()
            .catalogue
            .placement
            .guests
            .iter()
            .all(is_wanted)
        {
            let _turn = hub.shared.changing.lock().await;
            let mut placement = hub.schema().catalogue.placement.clone();
            placement.guests.retain(is_wanted);
            let _ = hub.place(placement, Guard::None).await?;
        }
        let requests =
            (notes.iter()).filter_map(|(id, note)| Some((*id, note.as_ref()?.request.as_ref()?)));
        let (earlier, mut answers) = (hub.shared.placement.note.lock().answers.clone(), Vec::new());
        for (owner, request) in (requests.filter(|it| it.1.host == now.id.0)).take(MOST_ANSWERS) {
            if let Some(answer) = earlier.iter().find(|it| it.0 == request.number) {
                answers.push(answer.clone());
                continue;
            }
            let answer = match &request.wish {
                Wish::Take(..) => take(hub, owner, request, lateness).await?,
                Wish::GiveBack => is_idle(hub, &request.tag).await?,
            };
            advertise(hub, &mut advertised);
            // The part's subscriptions are in effect by the time that its owner hears of it.
            hub.links.flush().await?;
            let answer = answer.map_err(|why| why.chars().take(MOST_REASON_CHARS).collect());
            answers.push((request.number, answer));
        }
        advertise(hub, &mut advertised);
        publish(hub, |note| note.answers = answers);
        either(&mut network, &mut changed).await;
    }
}

/// Keeps an advertisement for the matches of each part.
fn advertise(hub: &Hub, advertised: &mut BTreeSet<String>) {
    let schema = hub.schema();
    let guests = schema.catalogue.placement.guests.iter();
    let names: BTreeSet<_> = (guests.flat_map(|it| &it.parts).map(|it| it.name.clone())).collect();
    (names.difference(advertised)).for_each(|it| hub.links.advertise(Filter::of_type(it)));
    (advertised.difference(&names)).for_each(|it| hub.links.unadvertise(&Filter::of_type(it)));
    *advertised = names;
}

async fn take(
    hub: &Hub,
    owner: u64,
    Request { tag, wish, .. }: &Request,
    lateness: Option<Duration>,
) -> Result<Result<(), String>, Stopped> {
    let _turn = hub.shared.changing.lock().await;
    let (schema, options) = (hub.schema(), hub.shared.placement.options.clone());
    let mut placement = schema.catalogue.placement.clone();
    let refuse = |why: &str| Ok(Err(why.into()));
    let parts = match (wish, lateness) {
        _ if placement.guests.iter().any(|it| it.tag == *tag) => return Ok(Ok(())),
        _ if placement.guests.len() >= MOST_MOVES => {
            return refuse("it has no room for more parts");
        }
        _ if !tag.starts_with(TAG) || tag.len() > MOST_TAG_BYTES => {
            return refuse("its tag is wrong");
        }
        (Wish::Take(parts, wanted), Some(own)) if own >= *wanted => parts.clone(),
        (_, Some(_)) => return refuse("the `lateness` is shorter there"),
        (_, None) => return refuse("the clock follows the events there"),
    };
    let tag = tag.clone();
    placement.guests.push(Guest { owner, tag, parts });
    let guests = placement.guests.clone();
    let check = move || {
        let mut lodging = Lodging::new(&schema.catalogue.source(), &schema.written, &options);
        guests.iter().try_for_each(|guest| lodging.add(guest))?;
        (lodging.compile().map(drop)).map_err(|error| format!("it does not compile there: {error}"))
    };
    match blocking(check).await? {
        Ok(()) => hub.place(placement, Guard::None).await,
        refused => Ok(refused),
    }
}

/// Whether a guest holds nothing, once it has had all that has happened.
async fn is_idle(hub: &Hub, tag: &str) -> Result<Result<(), String>, Stopped> {
    hub.links.flush().await?;
    let network = hub.links.network().borrow().clone();
    let has_waiting = hub.look(|view| view.has_waiting).await?;
    let (busy, schema) = (hub.busy_queries().await?, hub.schema());
    let guests = schema.catalogue.placement.guests.iter();
    let mut parts = guests.filter(|it| it.tag == tag).flat_map(|it| &it.parts);
    let is_idle = network.gateways.iter().all(|it| it.caught_up)
        && !has_waiting
        && !parts.any(|part| busy.contains(&part.name));
    // Its last match may still be on its way to the disk.
    hub.settle().await?;
    Ok(is_idle.then_some(()).ok_or(BUSY.into()))
}
