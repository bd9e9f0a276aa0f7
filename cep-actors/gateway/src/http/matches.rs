//! Matches and late events as JSON Lines, and matches as server-sent events.

use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::time::timeout;

use super::reply::{Answer, parameters};
use super::{Refused, State};
use crate::{Hub, Stopped, parse_span};

const PAGE: usize = 1000;
pub(super) const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// How often a silent stream sends a comment, so that proxies keep it and a lost client is noticed.
pub(super) const HEARTBEAT: Duration = Duration::from_secs(15);
pub(super) const EVENT_STREAM: &str = "text/event-stream";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    after: Option<i64>,
    last: Option<u64>,
    limit: Option<usize>,
    wait: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LateParameters {
    after: Option<u64>,
    limit: Option<usize>,
}

/// Sends what `page` reads after an id, one page in memory at a time.
fn lines<F>(
    after: Option<u64>,
    limit: Option<usize>,
    page: impl Fn(u64, usize) -> F + Send + 'static,
) -> Response
where
    F: Future<Output = Result<Vec<(u64, String)>, Stopped>> + Send + 'static,
{
    let first = (after.unwrap_or(0), limit.unwrap_or(usize::MAX));
    let pages = stream::try_unfold(first, move |(after, left)| {
        let page = page(after, left.min(PAGE));
        async move {
            let page = page.await?;
            let text: String = page.iter().flat_map(|(_, json)| [json, "\n"]).collect();
            Ok::<_, Stopped>(page.last().map(|(id, _)| (text, (*id, left - page.len()))))
        }
    });
    let kind = [(header::CONTENT_TYPE, "application/x-ndjson")];
    (kind, Body::from_stream(pages)).into_response()
}

pub(super) async fn get(api: State, uri: Uri, headers: HeaderMap) -> Answer {
    let accept = headers.get(header::ACCEPT).and_then(|it| it.to_str().ok());
    if accept.is_some_and(|accept| accept.contains(EVENT_STREAM)) {
        return stream(api, uri, headers).await;
    }
    let Parameters {
        after,
        last: newest,
        limit,
        wait,
    } = parameters(&uri)?;
    let after = after.map(|id| id.try_into().unwrap_or(0));
    if let Some(wait) = wait {
        let wait = parse_span(&wait).map_err(|why| Refused::bad(format_args!("wait: {why}")))?;
        let first = api.hub.next_matches(after.unwrap_or(0), 1);
        if let Ok(Err(stopped)) = timeout(wait.min(LONGEST_WAIT), first).await {
            return Err(api.stopped(stopped));
        }
    }
    // The answer ends at the match that is newest now, however fast others follow.
    let (hub, last) = (api.hub.clone(), api.hub.last_id());
    let after = after.max(newest.map(|count| last.saturating_sub(count)));
    Ok(lines(after, limit, move |after, most| {
        let hub = hub.clone();
        async move {
            if after >= last {
                return Ok(Vec::new());
            }
            let page = hub.matches(after, most).await?.into_iter();
            let page = page.take_while(|found| found.id <= last);
            Ok(page.map(|found| (found.id, found.json)).collect())
        }
    }))
}

pub(super) async fn late(api: State, uri: Uri) -> Answer {
    let LateParameters { after, limit } = parameters(&uri)?;
    let hub = api.hub.clone();
    Ok(lines(after, limit, move |after, most| {
        let hub = hub.clone();
        async move { hub.read(move |reader| reader.late(after, most)).await }
    }))
}

/// Where a stream is to go on. `what` is the kind of thing that it gives.
pub(super) fn last_event_id(headers: &HeaderMap, what: &str) -> Result<Option<u64>, Refused> {
    let resumed = headers.get("last-event-id").map(|id| {
        let id = id.to_str().ok().and_then(|id| id.parse().ok());
        id.ok_or_else(|| Refused::bad(format_args!("Last-Event-ID must be the id of {what}")))
    });
    resumed.transpose()
}

pub(super) async fn stream(api: State, uri: Uri, headers: HeaderMap) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Parameters {
        after: Option<u64>,
    }
    let after = last_event_id(&headers, "a match")?.or(parameters::<Parameters>(&uri)?.after);
    let after = after.unwrap_or_else(|| api.hub.last_id());
    let events = stream::unfold((api.hub.clone(), after), next_events);
    // With an id from the start, a client that reconnects before its first match misses none.
    let opening = stream::iter([format!("retry: 1000\nid: {after}\n\n")]);
    let body = Body::from_stream(opening.chain(events).map(Ok::<_, Stopped>));
    Ok(([(header::CONTENT_TYPE, EVENT_STREAM)], body).into_response())
}

async fn next_events((hub, after): (Hub, u64)) -> Option<(String, (Hub, u64))> {
    let Ok(page) = timeout(HEARTBEAT, hub.next_matches(after, PAGE)).await else {
        return Some((":\n\n".into(), (hub, after)));
    };
    let page = page.ok()?;
    let events = page.iter();
    let events = events.map(|found| format!("id: {}\ndata: {}\n\n", found.id, found.json));
    Some((events.collect(), (hub, page.last()?.id)))
}
