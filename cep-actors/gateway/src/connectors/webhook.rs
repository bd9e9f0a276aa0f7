//! Posts each match to a URL, in order, until it is taken.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::http::response::Parts;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::backoff::Backoff;
use super::mapping::Reading;
use super::net::{Endpoint, Scheme, Tls};
use super::outlet::{Found, Owed, Types};
use super::port::{Connector, Port};
use super::secret::Secret;
use super::template::{fill_value, names_in};
use super::{Setup, requested};
use crate::Hub;
use crate::config::{Span, parse_span};

pub(super) const SCHEME: Scheme = Scheme {
    name: "http",
    port: 80,
    tls_port: 443,
};
/// Answers that fault the match and not the service, so that waiting will not help.
const REFUSALS: [StatusCode; 3] = [
    StatusCode::BAD_REQUEST,
    StatusCode::PAYLOAD_TOO_LARGE,
    StatusCode::UNPROCESSABLE_ENTITY,
];
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REFUSALS: u32 = 3;
const MAX_RETRY_AFTER_SECONDS: u64 = 300;

/// One URL.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    url: Secret,
    #[serde(default)]
    types: Types,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    payload: Option<Value>,
    timeout: Option<Span>,
    #[serde(default)]
    tls: Tls,
}

pub struct Webhook {
    pub endpoint: Endpoint,
    path: Uri,
    headers: HeaderMap,
    timeout: Duration,
    /// With a match's id, this makes a key that no other match of any gateway has.
    key_prefix: String,
    types: Types,
    payload: Option<Value>,
}

impl Config {
    pub fn prepare(self, name: &str, setup: &mut Setup) -> Result<(), String> {
        let webhook = self.build(name, &setup.hub, &setup.base)?;
        let names = webhook.payload.iter().flat_map(names_in);
        webhook.types.check_fields(name, &setup.hub, names);
        setup.add_outlet(name, webhook.types.clone(), webhook);
        Ok(())
    }

    pub fn requested(asked: requested::Webhook, types: Types, tls: Tls) -> Result<Self, String> {
        let timeout = asked.timeout.as_deref().map(parse_span).transpose();
        let headers = asked.headers.into_iter();
        Ok(Self {
            url: Secret::Text(asked.url),
            types,
            headers: (headers.map(|(name, text)| (name, Secret::Text(text)))).collect(),
            payload: asked.payload,
            timeout: timeout.map_err(|why| format!("timeout: {why}"))?.map(Span),
            tls,
        })
    }

    pub fn build(self, name: &str, hub: &Hub, base: &Path) -> Result<Webhook, String> {
        let url = self.url.reveal(base)?;
        let (endpoint, url) = Endpoint::new(&url, &SCHEME, &self.tls, base)?;
        let host = url.authority().map_or("", |it| it.as_str()).to_owned();
        let usual = [
            ("host", host),
            ("content-type", "application/json".into()),
            ("user-agent", format!("cedro/{}", env!("CARGO_PKG_VERSION"))),
            ("connection", "close".into()),
        ];
        let usual = usual.map(|(name, text)| (name.to_owned(), Secret::Text(text)));
        let mut headers = HeaderMap::new();
        for (name, value) in usual.into_iter().chain(self.headers) {
            let invalid = format!("headers: `{name}` has a character that HTTP does not allow");
            let value = HeaderValue::try_from(value.reveal(base)?).or(Err(&invalid))?;
            headers.insert(HeaderName::try_from(name).or(Err(invalid))?, value);
        }
        let timeout = self.timeout.map_or(TIMEOUT, |span| span.0);
        if timeout.is_zero() {
            return Err("timeout: it must be above zero".into());
        }
        let query = url.query().map_or(String::new(), |it| format!("?{it}"));
        Ok(Webhook {
            endpoint,
            path: (format!("{}{query}", url.path()).parse()).or(Err("url: invalid path"))?,
            headers,
            timeout,
            key_prefix: format!("{}-{name}", hub.store_id()),
            types: self.types,
            payload: self.payload,
        })
    }
}

impl Webhook {
    /// One request on a connection of its own. Nothing here follows a redirect or knows a proxy.
    async fn post(&self, found: &Found) -> io::Result<Parts> {
        let mut request = Request::new(match &self.payload {
            Some(shape) => fill_value(shape, &found.fields()).to_string(),
            None => found.json.clone(),
        });
        *request.method_mut() = Method::POST;
        request.uri_mut().clone_from(&self.path);
        request.headers_mut().clone_from(&self.headers);
        let key = format!("{}-{}", self.key_prefix, found.id);
        let key = key.try_into().map_err(io::Error::other)?;
        request.headers_mut().insert("idempotency-key", key);

        let head = |answer: Response<Incoming>| async { Ok(answer.into_parts().0) };
        exchange(&self.endpoint, request, head).await
    }

    async fn deliver(&self, found: &Found, port: &Port) -> io::Result<()> {
        let (mut backoff, mut refusals) = (Backoff::default(), 0);
        loop {
            let mut wait = backoff.next_wait();
            match timeout(self.timeout, self.post(found)).await {
                Ok(Ok(answer)) if answer.status.is_success() => {
                    port.up();
                    return Ok(());
                }
                Ok(Ok(answer)) => {
                    let why = format!("it answered {}", answer.status);
                    port.down(&why);
                    refusals += u32::from(REFUSALS.contains(&answer.status));
                    if refusals == MAX_REFUSALS {
                        let why = format!("match {} was not delivered: {why}", found.id);
                        let refused = Reading::unreadable(found.json.as_bytes(), why);
                        return port.store(vec![refused]).await;
                    }
                    wait = wait.max(retry_after(&answer.headers).unwrap_or_default());
                }
                Ok(Err(error)) => port.down(&error.to_string()),
                Err(_) => port.down(&format!("no answer in {:?}", self.timeout)),
            }
            sleep(wait).await;
        }
    }
}

/// Sends one request on a connection of its own, which lasts until `read` is done with the answer.
pub(super) async fn exchange<B, T, F>(
    endpoint: &Endpoint,
    request: Request<B>,
    read: impl FnOnce(Response<Incoming>) -> F,
) -> io::Result<T>
where
    B: Body<Data = Bytes, Error = Infallible> + 'static,
    F: Future<Output = io::Result<T>>,
{
    let stream = TokioIo::new(endpoint.connect().await?);
    let (mut sender, connection) = http1::handshake(stream).await.map_err(io::Error::other)?;
    let answer = sender.send_request(request);
    let mut answer = std::pin::pin!(async { read(answer.await.map_err(io::Error::other)?).await });
    tokio::select! {
        answer = &mut answer => answer,
        _ = connection => answer.await,
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    let seconds = MAX_RETRY_AFTER_SECONDS.min(seconds.parse().ok()?);
    Some(Duration::from_secs(seconds))
}

impl Connector for Webhook {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let mut owed = Owed::open(port, &self.types).await?;
        port.up();
        loop {
            for found in owed.next(64).await? {
                self.deliver(&found, port).await?;
                owed.delivered(&[found]).await?;
            }
        }
    }
}
