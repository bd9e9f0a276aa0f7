//! Who may ask, and how often.

use std::net::IpAddr;
use std::time::Instant;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::{Refused, State, console, links};
use crate::error::say;
use crate::{Config, Error};

const CROSS_ORIGIN_HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::ACCESS_CONTROL_ALLOW_METHODS,
        "GET, POST, PUT, DELETE",
    ),
    (
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "Authorization, Content-Type, Idempotency-Key, Last-Event-ID",
    ),
    (
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        "Link, Archive-Gaps, Archive-Replayed",
    ),
    (header::VARY, "Origin"),
];

pub(super) struct Guard {
    token: Option<String>,
    origins: Vec<String>,
    rate: f64,
    /// How many requests may come at once, and when that was so.
    allowance: Mutex<(f64, Instant)>,
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    (headers.get(name)).map(|value| value.to_str().unwrap_or_default())
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

impl Guard {
    pub fn new(config: &Config, is_local: bool) -> Result<Self, Error> {
        let token = config.read_token()?;
        let is_origin = |text: &str| text.split_once("://").is_some_and(|it| !it.1.contains('/'));
        for wrong in config
            .allow_origins
            .iter()
            .filter(|it| *it != "null" && !is_origin(it))
        {
            let form = "write it like http://localhost:3000";
            say(
                "warning",
                format_args!("allow_origins: no page has the origin `{wrong}`; {form}"),
            );
        }
        match &token {
            None if !is_local => Err(Error::new(format_args!(
                "{} can be reached from other machines, so it needs a token: set CEDRO_TOKEN, \
                 or give --token-file",
                config.listen
            ))),
            Some(token) if token.is_empty() || !token.bytes().all(|it| it.is_ascii_graphic()) => {
                Err(Error::new("a token is one word of printable ASCII"))
            }
            _ => Ok(()),
        }?;
        let rate = f64::from(config.limits.requests_per_second);
        Ok(Self {
            token,
            origins: config.allow_origins.clone(),
            rate,
            allowance: Mutex::new((rate, Instant::now())),
        })
    }

    /// Whether the request has the token, if one is needed.
    pub fn knows(&self, headers: &HeaderMap) -> bool {
        let given = text(headers, header::AUTHORIZATION).and_then(|it| it.split_once(' '));
        self.token.as_ref().is_none_or(|token| {
            given.is_some_and(|(scheme, given)| {
                scheme.eq_ignore_ascii_case("bearer")
                    && bool::from(given.trim().as_bytes().ct_eq(token.as_bytes()))
            })
        })
    }

    fn allowed_origin(&self, headers: &HeaderMap) -> Option<HeaderValue> {
        let origin = headers.get(header::ORIGIN)?;
        (self.origins.iter().any(|allowed| origin == allowed)).then(|| origin.clone())
    }

    fn admit(&self, request: &Request) -> Result<(), Refused> {
        let forbidden = |why| Err(Refused::new(StatusCode::FORBIDDEN, why));
        let (headers, is_reading) = (request.headers(), request.method().is_safe());
        let host = text(headers, header::HOST);
        // A page can make its own name point at loopback, and is then of the same origin.
        if self.token.is_none() && host.is_some_and(|host| !names_loopback(host)) {
            return forbidden("without a token, the Host must be localhost or a loopback address");
        }
        let is_foreign = match text(headers, header::ORIGIN) {
            Some(origin) => origin.split_once("://").is_none_or(|it| Some(it.1) != host),
            None => {
                let site = text(headers, "sec-fetch-site");
                !is_reading && matches!(site, Some("cross-site" | "same-site"))
            }
        };
        if is_foreign && self.allowed_origin(headers).is_none() {
            return forbidden("a page from another origin must be listed in allow_origins");
        }
        let path = request.uri().path();
        let is_link = path == "/links" && links::asks_for_link(headers);
        if path == "/healthz" || is_link || (is_reading && console::serves(path)) {
            return Ok(());
        }
        if !self.knows(headers) {
            let why = "send the gateway's token as `Authorization: Bearer TOKEN`";
            return Err(Refused::new(StatusCode::UNAUTHORIZED, why));
        }
        // Last, so that strangers cannot use up the allowance.
        let (left, since) = &mut *self.allowance.lock();
        let passed = std::mem::replace(since, Instant::now()).elapsed();
        *left = (*left + passed.as_secs_f64() * self.rate).min(self.rate);
        if *left < 1.0 {
            let why = format!("the limit is {} requests a second", self.rate);
            return Err(Refused::new(StatusCode::TOO_MANY_REQUESTS, why));
        }
        *left -= 1.0;
        Ok(())
    }
}

pub(super) async fn check(api: State, request: Request, next: Next) -> Response {
    let origin = api.guard.allowed_origin(request.headers());
    let mut response = if origin.is_some() && request.method() == Method::OPTIONS {
        StatusCode::NO_CONTENT.into_response()
    } else {
        match api.guard.admit(&request) {
            Ok(()) => next.run(request).await,
            Err(refused) => refused.into_response(),
        }
    };
    let (status, headers) = (response.status().as_u16(), response.headers_mut());
    let mut set = |(name, value)| headers.insert(name, HeaderValue::from_static(value));
    set((header::X_CONTENT_TYPE_OPTIONS, "nosniff"));
    set((header::CACHE_CONTROL, "no-store"));
    if let Some(origin) = origin {
        let _ = CROSS_ORIGIN_HEADERS.map(set);
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    }
    let responses = &mut api.hub.shared.metrics.lock().responses;
    *responses.entry(status).or_default() += 1;
    response
}
