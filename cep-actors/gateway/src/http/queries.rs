//! `/queries`.

use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use cedro::{Duration, Options};
use cedro_lang::analysis::query_windows;
use serde_json::json;

use super::reply::{Answer, json};
use super::{Refused, State};
use crate::catalogue::{Catalogue, Compiled, Refusal};
use crate::clock::seconds;
use crate::core::Command;
use crate::hub::blocking;

pub(super) fn unknown(name: &str) -> Refused {
    let error = format!("there is no query `{name}`");
    Refused::new(StatusCode::NOT_FOUND, error)
}

pub(super) async fn list(api: State) -> Answer {
    let schema = api.hub.schema();
    // What runs here lacks the windows of placed parts, and only it has the links' latency.
    let windows = query_windows(schema.written.compiled());
    let queries = schema.written.queries().iter().enumerate();
    let queries = queries.map(|(index, query)| {
        let mut listed = json!({
            "name": query.name(),
            "type": query.event_type(),
            "deadline": seconds(query.deadline()),
            "text": schema.catalogue.query(query.name()),
        });
        if schema.link_latencies[index] > Duration::ZERO {
            let latency = schema.program.queries()[index].latency();
            listed["latency"] = seconds(latency).into();
            listed["link_latency"] = seconds(schema.link_latencies[index]).into();
            let whole = windows[index] + latency + query.deadline();
            listed["end_to_end"] = seconds(whole).into();
        }
        listed
    });
    Ok(json(StatusCode::OK, &queries.collect::<Vec<_>>()))
}

pub(super) async fn get(api: State, Path(name): Path<String>) -> Answer {
    let schema = api.hub.schema();
    let text = schema.catalogue.query(&name).ok_or(unknown(&name))?;
    Ok(format!("{text}\n").into_response())
}

pub(super) async fn put(api: State, Path(name): Path<String>, body: Body) -> Answer {
    let text = cedro_io::decode_text(&api.read(body).await?.0);
    let edit = move |old: &Catalogue, name: &str, options: &Options| old.put(name, &text, options);
    let (existed, warnings) = change(api, name.clone(), StatusCode::BAD_REQUEST, edit).await?;
    let status = match existed {
        true => StatusCode::OK,
        false => StatusCode::CREATED,
    };
    Ok(json(status, &json!({ "name": name, "warnings": warnings })))
}

pub(super) async fn delete(api: State, Path(name): Path<String>) -> Answer {
    change(api, name, StatusCode::CONFLICT, Catalogue::delete).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Gives whether the query was there before, and the compiler's warnings. `status` is for a result
/// that does not compile.
async fn change(
    api: State,
    name: String,
    status: StatusCode,
    edit: impl FnOnce(&Catalogue, &str, &Options) -> Result<Compiled, Refusal> + Send + 'static,
) -> Result<(bool, String), Refused> {
    let turn = api.hub.shared.changing.clone().lock_owned().await;
    if let Some(service) = api.hub.shared.services.owner(&name) {
        let error = format!("`{name}` belongs to a service; change it at /services/{service}");
        return Err(Refused::new(StatusCode::CONFLICT, error));
    }
    if let Some(holder) = api.hub.shared.pubsub.holder(&name, None) {
        let path = format!("/subscriptions/{}", holder.name);
        let error = format!("`{name}` belongs to a subscription; change it at {path}");
        return Err(Refused::new(StatusCode::CONFLICT, error));
    }
    let (schema, options, query) = (api.hub.schema(), api.options.clone(), name.clone());
    let existed = schema.catalogue.query(&name).is_some();
    let compiled = blocking(move || edit(&schema.catalogue, &query, &options)).await;
    let mut compiled = match compiled.map_err(|stopped| api.stopped(stopped))? {
        Ok(compiled) => compiled,
        Err(Refusal::NoSuchQuery) => return Err(unknown(&name)),
        Err(Refusal::Request(why)) => return Err(Refused::bad(why)),
        Err(Refusal::Compile(why)) => return Err(Refused::new(status, why.trim_end())),
    };
    let (hub, warnings) = (api.hub.clone(), std::mem::take(&mut compiled.warnings));
    // A task of its own keeps the turn until the change is made, even if the client has gone.
    let changed = tokio::spawn(async move {
        let _turn = turn;
        hub.ask(|reply| Command::Change(compiled, reply)).await
    });
    let changed = changed.await.unwrap_or(Err(crate::Stopped));
    changed.map_err(|stopped| api.stopped(stopped))?;
    api.await_links().await;
    Ok((existed, warnings))
}
