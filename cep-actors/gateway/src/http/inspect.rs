//! The routes that look into the gateway, and those of the demo.

use axum::body::Body;
use axum::extract::Path;
use axum::http::{StatusCode, Uri};
use serde::Deserialize;

use super::queries::unknown;
use super::reply::{Answer, json, parameters};
use super::{Refused, State};
use crate::hub::blocking;
use crate::inspect::Unexplained;

const WINDOWS: usize = 200;
const MOST_WINDOWS: usize = 1000;

pub(super) async fn graph(api: State, Path(name): Path<String>) -> Answer {
    let graph = api.hub.graph(&name).await;
    let graph = graph.map_err(|stopped| api.stopped(stopped))?;
    Ok(json(StatusCode::OK, &graph.ok_or_else(|| unknown(&name))?))
}

pub(super) async fn windows(api: State, uri: Uri) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Parameters {
        limit: Option<usize>,
    }
    let limit = parameters::<Parameters>(&uri)?.limit.unwrap_or(WINDOWS);
    if limit > MOST_WINDOWS {
        return Err(Refused::bad(format!("limit: at most {MOST_WINDOWS}")));
    }
    let windows = api.hub.windows(limit).await;
    let windows = windows.map_err(|stopped| api.stopped(stopped))?;
    Ok(json(StatusCode::OK, &windows))
}

pub(super) async fn check(api: State, body: Body) -> Answer {
    let (body, _share) = api.read(body).await?;
    // One compilation at a time, as for changes, leaves the other processors to the events.
    let turn = api.hub.shared.changing.clone().lock_owned().await;
    let (schema, options) = (api.hub.schema(), api.options.clone());
    let verdict = blocking(move || {
        let (_turn, text) = (turn, cedro_io::decode_text(&body));
        let mark = usize::from(body.starts_with("\u{feff}".as_bytes()));
        crate::inspect::check(&schema.catalogue, &text, mark, &options)
    });
    let verdict = verdict.await.map_err(|stopped| api.stopped(stopped))?;
    Ok(json(StatusCode::OK, &verdict))
}

pub(super) async fn why(api: State, Path(id): Path<String>) -> Answer {
    let id = id
        .parse()
        .or(Err(Refused::bad("a match's id is a number")))?;
    let explanation = api.hub.why(id, api.options.clone()).await;
    let explanation = explanation.map_err(|failure| match failure {
        Unexplained::NoSuchMatch => {
            Refused::new(StatusCode::NOT_FOUND, format!("there is no match {id}"))
        }
        Unexplained::Gone(why) => Refused::new(StatusCode::GONE, why),
        Unexplained::NotFoundAgain(why) => Refused::new(StatusCode::UNPROCESSABLE_ENTITY, why),
        Unexplained::Archive(why) => Refused::new(StatusCode::SERVICE_UNAVAILABLE, why),
        Unexplained::Stopped => api.stopped(crate::Stopped),
    })?;
    Ok(json(StatusCode::OK, &explanation))
}

pub(super) async fn nodes(api: State) -> Answer {
    let nodes = api.hub.nodes().await;
    let nodes = nodes.map_err(|stopped| api.stopped(stopped))?;
    Ok(json(StatusCode::OK, &nodes))
}

pub(super) async fn placement(api: State) -> Answer {
    let hub = api.hub.clone();
    let report = blocking(move || hub.placement()).await;
    let report = report.map_err(|stopped| api.stopped(stopped))?;
    Ok(json(StatusCode::OK, &report))
}

pub(super) async fn demo(api: State, action: Option<Path<String>>) -> Answer {
    let state = api.hub.demo(action.map(|Path(id)| id)).await;
    let state = state.map_err(|why| Refused::new(StatusCode::NOT_FOUND, why))?;
    Ok(json(StatusCode::OK, &state))
}
