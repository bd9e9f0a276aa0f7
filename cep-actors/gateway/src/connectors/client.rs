//! Requests to a gateway's API, for the command line.

use std::io;
use std::path::Path;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::net::{Endpoint, Tls};
use super::webhook::{SCHEME, exchange};
use crate::{Config, Error};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const MAX_ANSWER_BYTES: usize = 256 << 20;

/// Where a gateway is, and its token.
pub struct Client {
    endpoint: Endpoint,
    /// The path under which a proxy serves it.
    prefix: String,
    headers: HeaderMap,
}

/// One request. Its path and parameters are given as plain text.
#[derive(Clone, Copy, Default)]
pub struct Call<'a> {
    /// `GET`, `PUT` and so on.
    pub method: &'a str,
    /// The segments of the path.
    pub path: &'a [&'a str],
    /// Those without a value are left out.
    pub parameters: &'a [(&'a str, Option<&'a str>)],
    /// Its `Idempotency-Key`.
    pub key: Option<&'a str>,
    /// Its body.
    pub body: &'a [u8],
}

impl Client {
    /// For the gateway at `config.listen`, which may also be a URL, with the token of `config`.
    pub fn new(config: &Config) -> Result<Self, Error> {
        let url = match config.listen.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("http://127.0.0.1:{port}"),
            Err(_) if config.listen.contains("://") => config.listen.clone(),
            Err(_) => format!("http://{}", config.listen),
        };
        let (endpoint, url) = Endpoint::new(&url, &SCHEME, &Tls::default(), Path::new(""))
            .map_err(|why| Error::new(format_args!("the gateway's {why}")))?;
        let mut headers = HeaderMap::new();
        let host = url.authority().map_or("", |it| it.as_str());
        headers.insert(header::HOST, host.try_into().map_err(Error::new)?);
        if let Some(token) = config.read_token()? {
            let value = HeaderValue::try_from(format!("Bearer {token}"))
                .map_err(|_| Error::new("a token is one word of printable ASCII"))?;
            headers.insert(header::AUTHORIZATION, value);
        }
        Ok(Self {
            endpoint,
            prefix: url.path().trim_end_matches('/').into(),
            headers,
        })
    }

    /// Gives the answer's status and body.
    pub async fn send(&self, call: Call<'_>) -> io::Result<(u16, String)> {
        let mut target = self.prefix.clone();
        for segment in call.path {
            target += &format!("/{}", utf8_percent_encode(segment, RESERVED));
        }
        let given = (call.parameters.iter()).filter_map(|&(name, value)| Some((name, value?)));
        for (index, (name, value)) in given.enumerate() {
            let mark = if index == 0 { '?' } else { '&' };
            target += &format!("{mark}{name}={}", utf8_percent_encode(value, RESERVED));
        }
        let mut request = Request::new(Full::new(Bytes::copy_from_slice(call.body)));
        *request.method_mut() = Method::try_from(call.method).map_err(io::Error::other)?;
        *request.uri_mut() = target.parse().map_err(io::Error::other)?;
        request.headers_mut().clone_from(&self.headers);
        if let Some(key) = call.key {
            let key = key.try_into().map_err(io::Error::other)?;
            request.headers_mut().insert("idempotency-key", key);
        }
        exchange(&self.endpoint, request, |answer| async {
            let (head, body) = answer.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
            let body = body.map_err(io::Error::other)?.to_bytes();
            Ok((head.status.as_u16(), String::from_utf8_lossy(&body).into()))
        })
        .await
    }
}
