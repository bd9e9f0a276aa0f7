//! What the gateway says about itself.

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use serde_json::{Map, json};

use super::State;
use super::reply::{Answer, json};
use crate::core::Command;

/// A connector that is down does not fail the check: a restart would not bring its peer back.
pub(super) async fn health(api: State, headers: HeaderMap) -> Answer {
    let alive = api.hub.ask(Command::Ping).await;
    alive.map_err(|stopped| api.stopped(stopped))?;
    let health = api.hub.shared.metrics.lock().health.clone();
    let archive = api.hub.shared.archive.status();
    let is_whole = health.values().all(Result::is_ok) && archive.problem.is_none();
    let mut body = json!({ "status": if is_whole { "ok" } else { "degraded" } });
    if api.guard.knows(&headers) {
        let each = health.into_iter();
        let each = each.map(|(name, health)| (name, health.err().unwrap_or("ok".into()).into()));
        body["connectors"] = each.collect::<Map<_, _>>().into();
        if api.hub.shared.archive.settings.enabled {
            body["archive"] = archive.to_json(api.hub.time_zone());
        }
    }
    Ok(json(StatusCode::OK, &body))
}

pub(super) async fn metrics(api: State) -> Answer {
    let gauges = api.hub.ask(Command::Inspect).await;
    let gauges = gauges.map_err(|stopped| api.stopped(stopped))?;
    let mut metrics = api.hub.shared.metrics.lock().clone();
    metrics.sources.entry("http".into()).or_default();
    let kind = "text/plain; version=0.0.4; charset=utf-8";
    let page = metrics.render(&gauges) + &api.hub.links.metrics();
    Ok(([(header::CONTENT_TYPE, kind)], page).into_response())
}

pub(super) async fn description() -> impl IntoResponse {
    let kind = [(header::CONTENT_TYPE, "application/json")];
    (kind, include_str!("openapi.json"))
}
