//! `/subscriptions` and `/advertisements`.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::matches::{EVENT_STREAM, HEARTBEAT, LONGEST_WAIT, last_event_id};
use super::reply::{Answer, json, parameters};
use super::{Api, Refused, State};
use crate::pubsub::{Registration, Wish};
use crate::{Notification, PubSubError, Stopped, Subscriber, parse_span};

const PAGE: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Terms {
    expires: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    after: Option<u64>,
    limit: Option<usize>,
    wait: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    after: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Confirmation {
    through: u64,
}

impl Api {
    fn judge<T>(&self, outcome: Result<T, PubSubError>) -> Result<T, Refused> {
        outcome.map_err(|error| match error {
            PubSubError::Invalid(why) => Refused::bad(why),
            PubSubError::Conflict(why) => Refused::new(StatusCode::CONFLICT, why),
            PubSubError::Full(why) => Refused::new(StatusCode::FORBIDDEN, why),
            PubSubError::Unknown(why) => Refused::new(StatusCode::NOT_FOUND, why),
            PubSubError::Stopped => self.stopped(Stopped),
        })
    }

    fn subscriber(&self, name: &str, after: Option<u64>) -> Result<Subscriber, Refused> {
        let mut subscriber = self.judge(self.hub.subscriber(name))?;
        self.judge(subscriber.seek(after.unwrap_or(0)))?;
        Ok(subscriber)
    }
}

fn span(name: &str, text: Option<String>) -> Result<Option<Duration>, Refused> {
    let span = text.as_deref().map(parse_span).transpose();
    span.map_err(|why| Refused::bad(format_args!("{name}: {why}")))
}

fn changed(name: &str, existed: bool, warnings: &str) -> Answer {
    let status = match existed {
        true => StatusCode::OK,
        false => StatusCode::CREATED,
    };
    Ok(json(status, &json!({ "name": name, "warnings": warnings })))
}

fn describe(it: &Registration) -> Value {
    let marks = *it.mailbox.marks.borrow();
    let kind = match it.wish {
        Wish::Filter(_) => "filter",
        Wish::Pattern(_) => "pattern",
    };
    json!({
        "name": it.name,
        kind: it.text,
        "expires": it.expires.map(|span| span.as_secs_f64()),
        "last": marks.last,
        "confirmed": marks.confirmed,
        "readers": *it.mailbox.readers.borrow(),
    })
}

pub(super) async fn list(api: State) -> Answer {
    let all = api.hub.shared.pubsub.subscriptions();
    let each = all.iter().map(|it| describe(it));
    Ok(json(StatusCode::OK, &each.collect::<Vec<_>>()))
}

pub(super) async fn get(api: State, Path(name): Path<String>) -> Answer {
    let found = api.judge(api.hub.shared.pubsub.subscription(&name))?;
    Ok(json(StatusCode::OK, &describe(&found)))
}

pub(super) async fn post(api: State, uri: Uri, body: Body) -> Answer {
    let name = format!("{:016x}", RandomState::new().hash_one(()));
    put(api, Path(name), uri, body).await
}

pub(super) async fn put(api: State, Path(name): Path<String>, uri: Uri, body: Body) -> Answer {
    let text = cedro_io::decode_text(&api.read(body).await?.0);
    let expires = span("expires", parameters::<Terms>(&uri)?.expires)?;
    if expires.is_some_and(|span| span.as_secs() == 0) {
        return Err(Refused::bad("expires: it is at least 1 s"));
    }
    let (existed, warnings) = api.judge(api.hub.register(&name, &text, expires).await)?;
    changed(&name, existed, &warnings)
}

pub(super) async fn delete(api: State, Path(name): Path<String>) -> Answer {
    api.judge(api.hub.unsubscribe(&name).await)?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn events(api: State, Path(name): Path<String>, uri: Uri) -> Answer {
    let Page { after, limit, wait } = parameters(&uri)?;
    let mut subscriber = api.subscriber(&name, after)?;
    if let Some(wait) = span("wait", wait)? {
        let waited = timeout(wait.min(LONGEST_WAIT), subscriber.wait()).await;
        api.judge(waited.unwrap_or(Ok(())))?;
    }
    let page = api.judge(subscriber.read(limit.unwrap_or(usize::MAX)).await)?;
    let lines = page.iter().map(|it| match it {
        Notification::Event { id, json } => format!("{{\"id\":{id},\"event\":{json}}}\n"),
        Notification::Missed { id, count } => format!("{{\"id\":{id},\"missed\":{count}}}\n"),
    });
    let kind = [(header::CONTENT_TYPE, "application/x-ndjson")];
    Ok((kind, lines.collect::<String>()).into_response())
}

pub(super) async fn confirm(api: State, Path(name): Path<String>, uri: Uri) -> Answer {
    let Confirmation { through } = parameters(&uri)?;
    api.judge(api.subscriber(&name, None)?.confirm(through).await)?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn stream(
    api: State,
    Path(name): Path<String>,
    uri: Uri,
    headers: HeaderMap,
) -> Answer {
    let resumed = last_event_id(&headers, "an event")?;
    let subscriber = api.subscriber(&name, resumed.or(parameters::<Start>(&uri)?.after))?;
    let opening = stream::iter([format!("retry: 1000\nid: {}\n\n", subscriber.position())]);
    let events = stream::unfold(subscriber, |mut subscriber| async {
        let Ok(page) = timeout(HEARTBEAT, subscriber.next(PAGE)).await else {
            return Some((":\n\n".to_owned(), subscriber));
        };
        let events = page.ok()?.into_iter().map(|it| match it {
            Notification::Event { id, json } => format!("id: {id}\ndata: {json}\n\n"),
            Notification::Missed { id, count } => {
                format!("event: gap\nid: {id}\ndata: {{\"missed\":{count}}}\n\n")
            }
        });
        Some((events.collect(), subscriber))
    });
    let body = Body::from_stream(opening.chain(events).map(Ok::<_, Stopped>));
    Ok(([(header::CONTENT_TYPE, EVENT_STREAM)], body).into_response())
}

pub(super) async fn advertisements(api: State) -> Answer {
    let all = api.hub.shared.pubsub.advertisements().into_iter();
    let each = all.map(|(name, filter)| json!({ "name": name, "filter": filter }));
    Ok(json(StatusCode::OK, &each.collect::<Vec<_>>()))
}

pub(super) async fn advertise(api: State, Path(name): Path<String>, body: Body) -> Answer {
    let text = cedro_io::decode_text(&api.read(body).await?.0);
    let existed = api.judge(api.hub.set_advertisement(&name, Some(&text)).await)?;
    changed(&name, existed, "")
}

pub(super) async fn unadvertise(api: State, Path(name): Path<String>) -> Answer {
    api.judge(api.hub.unadvertise(&name).await)?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
