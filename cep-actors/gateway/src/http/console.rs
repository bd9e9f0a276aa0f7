//! The console's files. They hold no data, so they need no token.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::Refused;
use super::reply::Answer;

/// The page loads and reaches nothing but the gateway, cannot be framed, and cannot make markup of
/// a string.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "api.js",
    "base.css",
    "charts.js",
    "connection.js",
    "devices.js",
    "dom.js",
    "editor.js",
    "feed.js",
    "format.js",
    "graph.js",
    "highlight.js",
    "history.js",
    "house.js",
    "icon.svg",
    "live.js",
    "main.js",
    "nodes.js",
    "plot.js",
    "queries.css",
    "queries.js",
    "records.js",
    "sensors.js",
    "source.js",
    "timeline.js",
    "token.js",
    "views.css",
    "why.js",
    "widgets.js",
    "wiring.js",
];

fn find(name: &str) -> Option<&'static str> {
    FILES.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// Whether `path` is exactly that of the page or of one of its files.
pub(super) fn serves(path: &str) -> bool {
    path == "/" || path.strip_prefix("/console/").and_then(find).is_some()
}

fn answer(kind: &'static str, text: &'static str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    (headers, text).into_response()
}

pub(super) async fn page() -> Response {
    let text = include_str!("../../console/index.html");
    answer("text/html; charset=utf-8", text)
}

pub(super) async fn file(Path(name): Path<String>) -> Answer {
    let unknown = || Refused::new(StatusCode::NOT_FOUND, "the console has no such file");
    let text = find(&name).ok_or_else(unknown)?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(answer(kind, text))
}
