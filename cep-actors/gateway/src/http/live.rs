//! `GET /events/stream`.

use std::fmt::Write;

use axum::body::Body;
use axum::http::{HeaderMap, Uri, header};
use axum::response::IntoResponse;
use cedro_lang::fold;
use futures_util::{StreamExt, stream};
use jiff::tz::TimeZone;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};

use super::State;
use super::matches::{EVENT_STREAM, HEARTBEAT, last_event_id};
use super::reply::{Answer, parameters};
use crate::{Live, LiveEvents, Stopped};

/// It gives way to other requests after this many events, or this many bytes.
const EVENTS_AT_ONCE: usize = 256;
const BYTES_AT_ONCE: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    #[serde(rename = "type")]
    event_type: Option<String>,
    after: Option<u64>,
}

struct Reader {
    events: LiveEvents,
    /// Folded.
    event_type: Option<String>,
    zone: TimeZone,
}

pub(super) async fn stream(api: State, uri: Uri, headers: HeaderMap) -> Answer {
    let Parameters { event_type, after } = parameters(&uri)?;
    let resumed = last_event_id(&headers, "an event")?;
    let after = resumed.or(after).unwrap_or(u64::MAX);
    let reader = Reader {
        events: api.hub.live_events_after(after),
        event_type: event_type.as_deref().map(fold),
        zone: api.hub.time_zone().clone(),
    };
    let opening = stream::iter([format!("retry: 1000\nid: {}\n\n", reader.events.position())]);
    let events = stream::unfold(reader, |mut it| async { Some((it.next().await?, it)) });
    let body = Body::from_stream(opening.chain(events).map(Ok::<_, Stopped>));
    Ok(([(header::CONTENT_TYPE, EVENT_STREAM)], body).into_response())
}

impl Reader {
    /// None once the gateway stops.
    async fn next(&mut self) -> Option<String> {
        let (mut text, heartbeat) = (String::new(), Instant::now() + HEARTBEAT);
        while text.is_empty() && Instant::now() < heartbeat {
            tokio::task::yield_now().await;
            let Ok(first) = timeout_at(heartbeat, self.events.next()).await else {
                break;
            };
            self.write(first.ok()?, &mut text);
            for _ in 1..EVENTS_AT_ONCE {
                match (text.len() < BYTES_AT_ONCE).then(|| self.events.try_next()) {
                    Some(Some(live)) => self.write(live, &mut text),
                    _ => break,
                }
            }
        }
        // The heartbeat moves the client's id past the events of other types.
        Some(match text.is_empty() {
            true => format!("id: {}\n\n", self.events.position()),
            false => text,
        })
    }

    fn write(&self, live: Live, text: &mut String) {
        let id = self.events.position();
        // Writing to a string cannot fail.
        let _ = match live {
            Live::Gap(missed) => write!(
                text,
                "event: gap\nid: {id}\ndata: {{\"missed\":{missed}}}\n\n"
            ),
            Live::Event(event) => match &self.event_type {
                Some(wanted) if *wanted != fold(event.event_type()) => Ok(()),
                _ => write!(text, "id: {id}\ndata: {}\n\n", event.line(&self.zone)),
            },
        };
    }
}
