//! `/sensors`.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Path;
use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::sleep;

use super::matches::{EVENT_STREAM, HEARTBEAT};
use super::reply::{Answer, json, parameters};
use super::{Api, Refused, State};
use crate::sensors::parse_command;
use crate::{Sensor, SensorError, SensorUpdate, Stopped, Subscription, parse_span};

/// The open streams, by their paths. Dropping the sender ends one.
pub(super) type Streams = Mutex<HashMap<String, oneshot::Sender<()>>>;

fn find(api: &Api, name: &str) -> Result<Sensor, Refused> {
    let why = || format!("there is no sensor `{name}`");
    (api.hub.sensor(name)).ok_or_else(|| Refused::new(StatusCode::NOT_FOUND, why()))
}

/// `refused` is the status that says whose fault a refusal is.
fn refusal(sensor: &Sensor, error: &SensorError, refused: StatusCode) -> Refused {
    let status = match error {
        SensorError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        SensorError::TimedOut(_) => StatusCode::GATEWAY_TIMEOUT,
        SensorError::Refused(_) => refused,
        SensorError::Unsupported(_) => StatusCode::CONFLICT,
    };
    Refused::new(status, format_args!("{}: {error}", sensor.name()))
}

pub(super) async fn list(api: State) -> Answer {
    let all = Vec::from_iter(api.hub.sensors().iter().map(Sensor::summary));
    Ok(json(StatusCode::OK, &all))
}

pub(super) async fn get(api: State, Path(name): Path<String>) -> Answer {
    let sensor = find(&api, &name)?;
    let sample = sensor.get().await;
    let sample = sample.map_err(|it| refusal(&sensor, &it, StatusCode::BAD_GATEWAY))?;
    let kind = [(header::CONTENT_TYPE, "application/json")];
    Ok((kind, sample.json() + "\n").into_response())
}

pub(super) async fn put(api: State, Path(name): Path<String>, body: Body) -> Answer {
    let value = parse_command(&cedro_io::decode_text(&api.read(body).await?.0));
    let sensor = find(&api, &name)?;
    let done = sensor.put(value.map_err(Refused::bad)?).await;
    done.map_err(|it| refusal(&sensor, &it, StatusCode::UNPROCESSABLE_ENTITY))?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// A subscription that is listed in [`Streams`] for as long as it lasts.
struct Open {
    api: Arc<Api>,
    path: String,
    subscription: Subscription,
    ended: oneshot::Receiver<()>,
}

impl Drop for Open {
    fn drop(&mut self) {
        self.api.sensor_streams.lock().remove(&self.path);
    }
}

fn path(sensor: &Sensor, id: &str) -> String {
    format!("/sensors/{}/stream/{id}", sensor.name())
}

pub(super) async fn subscribe(api: State, Path(name): Path<String>, uri: Uri) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Parameters {
        every: Option<String>,
        r#where: Option<String>,
    }
    let (sensor, asked) = (find(&api, &name)?, parameters::<Parameters>(&uri)?);
    let every = asked.every.as_deref().map(parse_span).transpose();
    let every = every.map_err(|why| Refused::bad(format_args!("every: {why}")))?;
    let subscription = sensor.subscribe(every, asked.r#where.as_deref());
    let subscription = subscription.map_err(|it| refusal(&sensor, &it, StatusCode::BAD_REQUEST))?;
    // An id from before a restart must not end someone else's stream.
    let id = format!("{:016x}", RandomState::new().hash_one(()));
    let (path, (end, ended)) = (path(&sensor, &id), oneshot::channel());
    api.sensor_streams.lock().insert(path.clone(), end);
    let about = json!({ "id": id, "path": path });
    let opening = stream::iter([format!("retry: 1000\nevent: subscribed\ndata: {about}\n\n")]);
    let headers = [
        (header::CONTENT_TYPE, EVENT_STREAM.into()),
        (header::LOCATION, path.clone()),
    ];
    let open = Open {
        api: api.0,
        path,
        subscription,
        ended,
    };
    let events = opening.chain(stream::unfold(Some(open), next_event));
    Ok((headers, Body::from_stream(events.map(Ok::<_, Stopped>))).into_response())
}

async fn next_event(open: Option<Open>) -> Option<(String, Option<Open>)> {
    let mut open = open?;
    let named = |name, data| format!("event: {name}\ndata: {data}\n\n");
    let event = tokio::select! {
        biased;
        () = open.api.hub.stopping() => return None,
        _ = &mut open.ended => return Some((named("unsubscribed", json!({})), None)),
        update = open.subscription.next() => match update {
            SensorUpdate::Reading(sample) => format!("data: {}\n\n", sample.json()),
            SensorUpdate::Missed(count) => named("gap", json!({ "missed": count })),
            SensorUpdate::Down(why) => named("down", json!({ "why": why })),
            SensorUpdate::Up => named("up", json!({})),
        },
        () = sleep(HEARTBEAT) => ":\n\n".into(),
    };
    Some((event, Some(open)))
}

pub(super) async fn unsubscribe(api: State, Path((name, id)): Path<(String, String)>) -> Answer {
    let path = path(&find(&api, &name)?, &id);
    let ended = api.sensor_streams.lock().remove(&path);
    ended.ok_or_else(|| Refused::new(StatusCode::NOT_FOUND, "there is no such subscription"))?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
