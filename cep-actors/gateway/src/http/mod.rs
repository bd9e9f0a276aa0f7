//! The HTTP API.

mod archive;
mod console;
mod events;
mod guard;
mod inspect;
mod links;
mod live;
mod matches;
mod pubsub;
mod queries;
mod reply;
mod sensors;
mod server;
mod services;
mod status;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{delete, get, post, put};
use axum::{Router, middleware};
use tokio::sync::Semaphore;

use crate::Hub;
use crate::config::Limits;
use guard::Guard;
use reply::Refused;
pub(crate) use server::Server;

/// What every handler has.
struct Api {
    hub: Hub,
    limits: Limits,
    guard: Guard,
    options: cedro::Options,
    /// One permit for each kibibyte of the large bodies that are in memory.
    memory: Semaphore,
    sensor_streams: sensors::Streams,
}

type State = axum::extract::State<Arc<Api>>;

fn router(api: Arc<Api>) -> Router {
    let query = get(queries::get).put(queries::put).delete(queries::delete);
    let service = get(services::get).put(services::put);
    let service = service.delete(services::delete);
    let subscription = get(pubsub::get).put(pubsub::put).delete(pubsub::delete);
    let mailbox = get(pubsub::events).delete(pubsub::confirm);
    let advertisement = put(pubsub::advertise).delete(pubsub::unadvertise);
    let unknown = "there is no such path; /openapi.json lists them";
    let wrong_method = "this path does not take that method";
    Router::new()
        .route("/events", post(events::post))
        .route("/events/stream", get(live::stream))
        .route("/archive", get(archive::get))
        .route("/archive/types", get(archive::types))
        .route("/archive/query", post(archive::query))
        .route("/matches", get(matches::get))
        .route("/matches/stream", get(matches::stream))
        .route("/late", get(matches::late))
        .route("/sensors", get(sensors::list))
        .route("/sensors/{name}", get(sensors::get).put(sensors::put))
        .route("/sensors/{name}/stream", get(sensors::subscribe))
        .route("/sensors/{name}/stream/{id}", delete(sensors::unsubscribe))
        .route("/queries", get(queries::list))
        .route("/queries/{name}", query)
        .route("/queries/{name}/graph", get(inspect::graph))
        .route("/check", post(inspect::check))
        .route("/windows", get(inspect::windows))
        .route("/matches/{id}/why", get(inspect::why))
        .route("/links", get(links::get))
        .route("/links/{name}", delete(links::forget))
        .route("/nodes", get(inspect::nodes))
        .route("/placement", get(inspect::placement))
        .route("/demo", get(inspect::demo))
        .route("/demo/{action}", post(inspect::demo))
        .route("/healthz", get(status::health))
        .route("/services", get(services::list))
        .route("/services/{name}", service)
        .route("/subscriptions", get(pubsub::list).post(pubsub::post))
        .route("/subscriptions/{name}", subscription)
        .route("/subscriptions/{name}/events", mailbox)
        .route("/subscriptions/{name}/stream", get(pubsub::stream))
        .route("/advertisements", get(pubsub::advertisements))
        .route("/advertisements/{name}", advertisement)
        .route("/metrics", get(status::metrics))
        .route("/", get(console::page))
        .route("/console/{file}", get(console::file))
        .route("/openapi.json", get(status::description))
        .fallback(async move || Refused::new(StatusCode::NOT_FOUND, unknown))
        .method_not_allowed_fallback(async move || {
            Refused::new(StatusCode::METHOD_NOT_ALLOWED, wrong_method)
        })
        .layer(middleware::from_fn_with_state(api.clone(), guard::check))
        .with_state(api)
}
