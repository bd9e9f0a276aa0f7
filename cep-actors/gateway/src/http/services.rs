//! `/services`.

use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Answer, json};
use super::{Api, Refused, State};
use crate::Stopped;
use crate::connectors::{Destination, Name, requested};
use crate::error::in_plain_words;
use crate::services::{Denial, Service, outlet_name};

/// Of a registration. The store rewrites the list of all services at each change.
const MAX_BYTES: usize = 256 << 10;
/// Of a payload, which the stored list must be able to hold within the JSON parser's own limit.
const MAX_NESTING: usize = 32;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `query`, and `webhook` or `mqtt`"
)]
struct Registration {
    query: String,
    webhook: Option<requested::Webhook>,
    mqtt: Option<requested::Topic>,
}

fn nesting(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(nesting).max(),
        Value::Object(members) => members.values().map(nesting).max(),
        _ => None,
    };
    deepest.map_or(0, |depth| depth + 1)
}

fn parse(body: &[u8]) -> Result<(String, Destination), Refused> {
    if body.len() > MAX_BYTES {
        let error = format!("a service's body has at most {MAX_BYTES} bytes");
        return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, error));
    }
    let given: Registration = serde_json::from_str(&cedro_io::decode_text(body))
        .map_err(|error| in_plain_words(&error.to_string()))
        .map_err(|why| Refused::bad(format_args!("the body is no service in JSON: {why}")))?;
    let (depth, destination) = match (given.webhook, given.mqtt) {
        (Some(it), None) => (it.payload.as_ref().map(nesting), Destination::Webhook(it)),
        (None, Some(it)) => (it.payload.as_ref().map(nesting), Destination::Mqtt(it)),
        _ => return Err(Refused::bad("a service has either `webhook` or `mqtt`")),
    };
    if depth > Some(MAX_NESTING) {
        let error = format!("payload: it nests deeper than the limit of {MAX_NESTING}");
        return Err(Refused::bad(error));
    }
    Ok((given.query, destination))
}

fn describe(api: &Api, name: &str, service: &Service) -> Value {
    let (outlet, metrics) = (outlet_name(name), api.hub.shared.metrics.lock());
    let why = metrics.health.get(&outlet).and_then(|it| it.as_ref().err());
    let delivered = metrics.connectors.get(&(outlet, "delivered".into()));
    let (kind, shown) = service.destination.describe();
    json!({
        "name": name,
        "query_name": service.query,
        "query": service.text,
        kind: shown,
        "up": why.is_none(),
        "why": why,
        "delivered": delivered.unwrap_or(&0),
    })
}

fn refused(api: &Api, name: &str, denial: Denial) -> Refused {
    let (status, why) = match denial {
        Denial::Invalid(why) => (StatusCode::BAD_REQUEST, why),
        Denial::Forbidden(why) => (StatusCode::FORBIDDEN, why),
        Denial::Conflict(why) => (StatusCode::CONFLICT, why),
        Denial::Unknown => (
            StatusCode::NOT_FOUND,
            format!("there is no service `{name}`"),
        ),
        Denial::Stopped => return api.stopped(Stopped),
    };
    Refused::new(status, why)
}

pub(super) async fn list(api: State) -> Answer {
    let record = api.hub.shared.services.record();
    let each = record.iter().map(|(name, it)| describe(&api, name, it));
    Ok(json(StatusCode::OK, &each.collect::<Vec<_>>()))
}

pub(super) async fn get(api: State, Path(name): Path<String>) -> Answer {
    match api.hub.shared.services.record().get(&name) {
        Some(service) => Ok(json(StatusCode::OK, &describe(&api, &name, service))),
        None => Err(refused(&api, &name, Denial::Unknown)),
    }
}

pub(super) async fn put(api: State, Path(name): Path<String>, body: Body) -> Answer {
    let body = api.read(body).await?.0;
    if Name::try_from(name.clone()).is_err() {
        let error = "a service's name is 1 to 64 letters, digits, _ and -";
        return Err(Refused::bad(error));
    }
    let (given, hub, options) = (parse(&body)?, api.hub.clone(), api.options.clone());
    let service = name.clone();
    let put = async move { (hub.shared.services.put(&service, given, options, &hub)).await };
    let (existed, warnings) = in_turn(&api, &name, put).await?;
    let status = match existed {
        true => StatusCode::OK,
        false => StatusCode::CREATED,
    };
    Ok(json(status, &json!({ "name": name, "warnings": warnings })))
}

pub(super) async fn delete(api: State, Path(name): Path<String>) -> Answer {
    let (hub, options, service) = (api.hub.clone(), api.options.clone(), name.clone());
    let delete = async move { hub.shared.services.delete(&service, options, &hub).await };
    in_turn(&api, &name, delete).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Makes a change in a task of its own, which finishes even if the client has gone.
async fn in_turn<T: Send + 'static>(
    api: &Api,
    name: &str,
    change: impl Future<Output = Result<T, Denial>> + Send + 'static,
) -> Result<T, Refused> {
    let turn = api.hub.shared.changing.clone().lock_owned().await;
    let changed = tokio::spawn(async move {
        let _turn = turn;
        change.await
    });
    let changed = changed.await.unwrap_or(Err(Denial::Stopped));
    if changed.is_ok() {
        api.await_links().await;
    }
    changed.map_err(|denial| refused(api, name, denial))
}
