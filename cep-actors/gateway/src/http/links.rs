//! `/links`: the other gateways, and the way in for those that dial this one.

use axum::extract::{Path, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::IntoResponse;
use cedro_routing::Gateway;
use hyper_util::rt::TokioIo;

use super::reply::{Answer, json};
use super::{Api, Refused, State};
use crate::links::{self, PROTOCOL, PROTOCOL_NAME};

/// Marks the requests of a connection with TLS.
#[derive(Clone, Copy)]
pub(super) struct Encrypted;

/// Such a request needs no token, since the link's own handshake follows.
pub(super) fn asks_for_link(headers: &HeaderMap) -> bool {
    let upgrade = headers.get(header::UPGRADE);
    upgrade.is_some_and(|it| it.as_bytes().starts_with(PROTOCOL_NAME.as_bytes()))
}

impl Api {
    /// Returns when the other gateways send what the queries need now. The change is stored, so
    /// it is answered even if they take longer than a request may.
    pub(super) async fn await_links(&self) {
        let _ = tokio::time::timeout(self.limits.timeout.0, self.hub.links.flush()).await;
    }
}

pub(super) async fn get(api: State, request: Request) -> Answer {
    if !asks_for_link(request.headers()) {
        return Ok(json(StatusCode::OK, &api.hub.links.report()));
    }
    if request.headers()[header::UPGRADE] != PROTOCOL {
        let why = format!("this gateway speaks {PROTOCOL}; run the same version of Cedro on both");
        return Err(Refused::new(StatusCode::UPGRADE_REQUIRED, why));
    }
    if api.hub.links.needs_tls() && request.extensions().get::<Encrypted>().is_none() {
        let why = "this gateway takes links only over TLS; see links.tls";
        return Err(Refused::new(StatusCode::FORBIDDEN, why));
    }
    let turn = api.hub.links.turn_to_meet().ok_or_else(Refused::busy)?;
    let upgraded = hyper::upgrade::on(request);
    let stream = async { Some(Box::new(TokioIo::new(upgraded.await.ok()?)) as _) };
    links::answer(&api.hub, stream, turn);
    let headers = [(header::CONNECTION, "upgrade"), (header::UPGRADE, PROTOCOL)];
    Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
}

pub(super) async fn forget(api: State, Path(name): Path<String>) -> Answer {
    let network = api.hub.links.network().borrow().clone();
    let is_named = |it: &&Gateway| it.record.name == name || it.record.id.to_string() == name;
    let named = network.gateways.iter().filter(is_named);
    let (reachable, gone): (Vec<_>, Vec<_>) = named.partition(|it| it.route.is_some());
    if gone.is_empty() && reachable.is_empty() {
        let why = format!("no gateway `{name}` is known here; GET /links has their names");
        return Err(Refused::new(StatusCode::NOT_FOUND, why));
    }
    if gone.is_empty() {
        let why = format!("`{name}` can be reached; only a gateway that is gone can be forgotten");
        return Err(Refused::new(StatusCode::CONFLICT, why));
    }
    for gateway in gone {
        let forgotten = api.hub.links.forget(gateway.record.id).await;
        forgotten.map_err(|stopped| api.stopped(stopped))?;
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}
