//! Sends parts to other gateways, and takes them back.
//!
//! For a moment both ends take the events: this gateway asks, the host answers, and a flush brings
//! all that happened until then. If nothing did, and neither end holds anything, then both are as
//! good as new and either can go on alone. Otherwise the move is called off, and tried again later.
//!
//! A host subscribes to a part's inputs as to those of any query. So a source that appears
//! elsewhere costs a detour until the part is back, and changes no answer.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use cedro::split::{Part, Stay};
use cedro_lang::fold;
use cedro_routing::{Filter, needs};
use tokio::time::{Instant, sleep_until, timeout};

use super::nodes::is_worth_it;
use super::note::{MOST_MOVES, MOST_REQUEST_BYTES, Note, Request, Wish, publish};
use super::occurrence::TAG;
use super::record::Move;
use super::sources::{Sources, site};
use super::{BUSY, Guard, Watch};
use crate::hub::blocking;
use crate::{Hub, Stopped};

/// How long a host has for its answer.
const PATIENCE: Duration = Duration::from_secs(20);
/// The wait after a move was called off. It doubles each time.
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const DISTURBED: &str = "an event came during the hand-over";

fn random() -> u64 {
    RandomState::new().hash_one(())
}

enum Step {
    Send(Move),
    Recall(Move),
}

pub(super) async fn run(hub: &Hub, lateness: Duration) -> Result<(), Stopped> {
    let (mut network, mut changed) = (hub.links.network(), hub.shared.changed.subscribe());
    // The queries that may have to move, with when to look at each and the wait after that.
    let mut due = HashMap::<String, (Instant, Duration)>::new();
    let mut outline = None;
    loop {
        let (network_now, schema) = (network.borrow_and_update().clone(), hub.schema());
        drop_orphans(hub).await?;
        publish(hub, |_| {});
        let own = hub.links.record();
        let sources = Sources {
            network: &network_now,
            own: &own,
            nodes: &hub.shared.placement.nodes,
        };
        let has_moves = (schema.catalogue.placement.moves.iter()).any(|it| it.host.is_some());
        let is_alone = network_now.gateways.is_empty();
        let may_move = !is_alone && sources.is_settled() && (own.complete || has_moves);
        let now = may_move.then(|| (sources.outline(), schema.catalogue.source()));
        if now.is_some() && now != outline {
            let names = schema.written.queries().iter().map(|it| it.name().into());
            due = (names.map(|name| (name, (Instant::now(), FIRST_WAIT)))).collect();
            outline = now;
            hub.shared.placement.stays.lock().clear();
        }
        let next = due.iter().filter(|_| may_move).min_by_key(|it| it.1.0);
        let Some((query, (time, wait))) = next.map(|(query, it)| (query.clone(), *it)) else {
            // This gateway's own advertisements change without a sign.
            let _ = timeout(Duration::from_secs(1), either(&mut network, &mut changed)).await;
            continue;
        };
        tokio::select! {
            biased;
            () = sleep_until(time) => {}
            () = either(&mut network, &mut changed) => continue,
        }
        let (own_hub, name) = (hub.clone(), query.clone());
        let Some(step) = blocking(move || next_step(&own_hub, &name)).await? else {
            due.remove(&query);
            continue;
        };
        if let Err(why) = hand_over(hub, &step, lateness).await? {
            if let Step::Send(moved) = &step {
                let stay = |part: &Part| Stay {
                    query: query.clone(),
                    path: part.path.clone(),
                    why: format!("it has not moved to {}: {why}", moved.site),
                };
                let stays = moved.parts.iter().map(stay).collect();
                (hub.shared.placement.stays.lock()).insert(query.clone(), stays);
            }
            due.insert(query, (Instant::now() + wait, LONGEST_WAIT.min(2 * wait)));
        }
    }
}

/// Returns when one of two values has changed.
pub(super) async fn either<A, B>(
    first: &mut tokio::sync::watch::Receiver<A>,
    second: &mut tokio::sync::watch::Receiver<B>,
) {
    tokio::select! {
        Ok(()) = first.changed() => {}
        Ok(()) = second.changed() => {}
        else => std::future::pending().await,
    }
}

/// Starts anew here what a host no longer runs, or ran until it was forgotten.
async fn drop_orphans(hub: &Hub) -> Result<(), Stopped> {
    let network = hub.links.network().borrow().clone();
    let is_orphan = |moved: &Move| {
        let host = (network.gateways.iter()).find(|it| Some(it.record.id.0) == moved.host);
        let lacks = |note: Note| !note.hosted.contains(&moved.sites.tag);
        moved.host.is_some() && host.is_none_or(|host| Note::of(host).is_some_and(lacks))
    };
    if hub.schema().catalogue.placement.moves.iter().any(is_orphan) {
        let _turn = hub.shared.changing.lock().await;
        let mut placement = hub.schema().catalogue.placement.clone();
        let orphans = placement.moves.extract_if(.., |it| is_orphan(it));
        for Part { query, site, .. } in orphans.flat_map(|it| it.parts) {
            hub.warn(format_args!(
                "{site} no longer runs a part of `{query}`, which starts anew here"
            ));
        }
        let _ = hub.place(placement, Guard::None).await?;
    }
    Ok(())
}

/// What would bring a query nearer to where it should run.
fn next_step(hub: &Hub, query: &str) -> Option<Step> {
    let (schema, network) = (hub.schema(), hub.links.network().borrow().clone());
    let (written, placement) = (&schema.written, &schema.catalogue.placement);
    let sources = Sources {
        network: &network,
        own: &hub.links.record(),
        nodes: &hub.shared.placement.nodes,
    };
    let mut sites = sources.of(written, query);
    let moves = || placement.moves.iter().filter(|it| it.host.is_some());
    let own = || moves().filter(|it| it.parts.iter().any(|part| part.query == query));
    let is_astray = |moved: &&Move| {
        let mut inputs = moved.parts.iter().flat_map(|part| &part.inputs);
        inputs.any(|input| sites.of(&input.name).any(|site| site != moved.site))
    };
    if let Some(moved) = own().find(is_astray) {
        return Some(Step::Recall(moved.clone()));
    }
    sites.tag = format!("{TAG}{:012x}", random() >> 16);
    let host = |name: &str| network.gateways.iter().find(|it| site(it) == name);
    let mut split = written.split(&sites, |site, parts| match parts.last() {
        Some(part) if part.query == query && host(site).is_some() => {
            is_worth_it(written, part)?;
            if moves().count() >= MOST_MOVES {
                return Err(format!(
                    "{MOST_MOVES} queries have moved, which is the limit"
                ));
            }
            let bytes = serde_json::to_vec(parts).map_or(0, |it| it.len());
            (bytes <= MOST_REQUEST_BYTES)
                .then_some(())
                .ok_or(format!("it takes over {MOST_REQUEST_BYTES} bytes"))
        }
        _ => Err(String::new()),
    });
    (split.stays).retain(|it| it.query == query && !it.why.is_empty());
    (hub.shared.placement.stays.lock()).insert(query.into(), split.stays);
    let is_new = |part: &&Part| own().all(|moved| moved.site != part.site);
    let site = split.parts.iter().find(is_new)?.site.clone();
    split.parts.retain(|part| part.site == site);
    Some(Step::Send(Move {
        host: Some(host(&site)?.record.id.0),
        site,
        sites,
        parts: split.parts,
    }))
}

async fn hand_over(
    hub: &Hub,
    step: &Step,
    lateness: Duration,
) -> Result<Result<(), String>, Stopped> {
    let (Step::Send(moved) | Step::Recall(moved)) = step;
    let busy = hub.busy_queries().await?;
    if moved.parts.iter().any(|part| busy.contains(&part.query)) {
        return Ok(Err(BUSY.into()));
    }
    let names = moved.parts.iter().map(|part| &part.name);
    let inputs = moved.parts.iter().flat_map(|part| &part.inputs);
    let types = inputs.map(|it| &it.name).chain(names.clone());
    let types: std::collections::HashSet<_> = types.map(|it| fold(it)).collect();
    // What this gateway will need afterwards.
    let (filters, wish): (Vec<_>, _) = match step {
        Step::Send(_) => (
            names.map(|name| Filter::of_type(name)).collect(),
            Wish::Take(moved.parts.clone(), lateness),
        ),
        Step::Recall(_) => {
            let mut filters = needs(&hub.schema().written);
            filters.retain(|filter| types.iter().any(|it| filter.admits_type(it)));
            (filters, Wish::GiveBack)
        }
    };
    *hub.shared.placement.watch.lock() = Watch {
        types,
        is_disturbed: false,
    };
    (filters.iter()).for_each(|filter| hub.links.subscribe(filter.clone()));
    hub.links.flush().await?;
    let request = Request {
        number: random(),
        host: moved.host.unwrap_or_default(),
        tag: moved.sites.tag.clone(),
        wish,
    };
    let outcome = match timeout(PATIENCE, answer_to(hub, request)).await {
        Ok(Ok(())) => switch(hub, step).await?,
        Ok(refused) => refused,
        Err(_) => Err("it did not answer".into()),
    };
    publish(hub, |note| note.request = None);
    *hub.shared.placement.watch.lock() = Watch::default();
    // The queries' own subscriptions take over first.
    hub.links.flush().await?;
    (filters.iter()).for_each(|filter| hub.links.unsubscribe(filter));
    Ok(outcome)
}

async fn answer_to(hub: &Hub, request: Request) -> Result<(), String> {
    let (number, host, mut network) = (request.number, request.host, hub.links.network());
    publish(hub, |note| note.request = Some(request));
    loop {
        let gateways = network.borrow_and_update().clone();
        let host = gateways.gateways.iter().find(|it| it.record.id.0 == host);
        let answers = host.and_then(Note::of).unwrap_or_default().answers;
        if let Some((_, answer)) = answers.into_iter().find(|it| it.0 == number) {
            return answer;
        }
        network.changed().await.or(Err("the links have ended"))?;
    }
}

async fn switch(hub: &Hub, step: &Step) -> Result<Result<(), String>, Stopped> {
    hub.links.flush().await?;
    // A flush passes over the gateways that it cannot reach.
    let network = hub.links.network().borrow().clone();
    if network.gateways.iter().any(|it| !it.caught_up) {
        return Ok(Err("a link went down during the hand-over".into()));
    }
    let _turn = hub.shared.changing.lock().await;
    let mut placement = hub.schema().catalogue.placement.clone();
    match step {
        Step::Send(moved) => placement.moves.push(moved.clone()),
        Step::Recall(moved) => placement.moves.retain(|it| it.sites.tag != moved.sites.tag),
    }
    let outcome = hub.place(placement, Guard::Quiet).await?;
    Ok(match (outcome, step) {
        (Err(_), _) if hub.shared.placement.watch.lock().is_disturbed => Err(DISTURBED.into()),
        (Ok(()), Step::Send(moved)) if !hub.schema().catalogue.placement.moves.contains(moved) => {
            Err("its query has changed".into())
        }
        (outcome, _) => outcome,
    })
}
