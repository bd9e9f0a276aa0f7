//! A device's resource as a virtual sensor.

use std::io;
use std::time::Duration;

use axum::http::Uri;
use coap_lite::{CoapOption, MessageClass, Packet, RequestType};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use super::ack_timeout;
use super::client::Client;
use super::format::{Format, pack};
use super::message::{class, number, set_number, shorten, with_code};
use crate::config::Span;
use crate::connectors::Setup;
use crate::connectors::backoff::Backoff;
use crate::connectors::secret::Secret;
use crate::connectors::sensors::Draft;
use crate::connectors::template::nested;
use crate::{Abilities, Driver, Feed, Sensor, SensorError};

const PORT: u16 = 5683;
/// In seconds: for how long a notification holds if it does not say, and at most.
const USUAL_MAX_AGE: u32 = 60;
const LONGEST_MAX_AGE: u32 = 300;
/// After this long, a notification is newer than the last whatever its number.
const REORDERING: Duration = Duration::from_secs(128);

/// The table `coap` of a sensor.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    url: Secret,
    read: Option<bool>,
    #[serde(default)]
    write: bool,
    #[serde(default)]
    observe: bool,
    format: Option<Format>,
    /// The member of the payload that is the reading.
    field: Option<String>,
    ack_timeout: Option<Span>,
}

struct Device {
    name: String,
    host: String,
    port: u16,
    /// With the options that name the resource.
    get: Packet,
    ack_timeout: Duration,
    config: Config,
}

impl Config {
    pub fn prepare(self, draft: Draft<'_>, setup: &Setup) -> Result<Sensor, String> {
        if self.read == Some(false) && !self.write && !self.observe {
            return Err("coap: without `read` it needs `write` or `observe`".into());
        }
        let (host, port, mut get) = parse_url(&self.url.reveal(&setup.base)?)?;
        if let Some(format) = self.format {
            set_number(&mut get, CoapOption::Accept, format as u32);
        }
        let device = Device {
            name: draft.name.into(),
            host,
            port,
            get,
            ack_timeout: ack_timeout(self.ack_timeout).map_err(|why| format!("coap.{why}"))?,
            config: self,
        };
        draft.add(device, setup)
    }
}

fn parse_url(url: &str) -> Result<(String, u16, Packet), String> {
    let malformed = || "coap.url: expected coap://HOST[:PORT]/PATH".to_owned();
    let url: Uri = url.parse().map_err(|_| malformed())?;
    let authority = match (url.scheme_str(), url.authority()) {
        (Some("coap"), Some(authority)) => authority,
        (Some("coaps"), _) => return Err("coap.url: DTLS is not supported".into()),
        _ => return Err(malformed()),
    };
    let port = match authority.as_str() == authority.host() {
        true => Some(PORT),
        false => authority
            .port_u16()
            .filter(|_| !authority.as_str().contains('@')),
    };
    let host = authority.host().trim_matches(['[', ']']);
    let mut get = with_code(MessageClass::Request(RequestType::Get));
    if host.parse::<std::net::IpAddr>().is_err() {
        get.add_option(CoapOption::UriHost, host.to_lowercase().into());
    }
    let path = url.path().strip_prefix('/').filter(|path| !path.is_empty());
    for (option, text, separator) in [
        (CoapOption::UriPath, path, '/'),
        (CoapOption::UriQuery, url.query(), '&'),
    ] {
        for part in text.into_iter().flat_map(|text| text.split(separator)) {
            get.add_option(option, percent_decode_str(part).collect());
        }
    }
    Ok((host.into(), port.ok_or_else(malformed)?, get))
}

fn unreachable(error: io::Error) -> SensorError {
    match error.kind() {
        io::ErrorKind::TimedOut => SensorError::TimedOut(error.to_string()),
        _ => SensorError::Unavailable(error.to_string()),
    }
}

fn succeeded(response: &Packet) -> Result<(), SensorError> {
    let mut why = String::from_utf8_lossy(&response.payload).into_owned();
    shorten(&mut why);
    let why = format!(
        "it answered {} {}",
        response.header.code,
        cedro_io::printable(&why)
    );
    match class(response) {
        2 => Ok(()),
        4 => Err(SensorError::Refused(why.trim_end().into())),
        _ => Err(SensorError::Unavailable(why.trim_end().into())),
    }
}

impl Device {
    async fn connect(&self) -> Result<Client, SensorError> {
        (Client::connect(&self.host, self.port, self.ack_timeout).await).map_err(unreachable)
    }

    /// The reading that `response` begins.
    async fn value(&self, client: &mut Client, response: Packet) -> Result<Value, SensorError> {
        let response = client.complete(self.get.clone(), response).await;
        let response = response.map_err(unreachable)?;
        succeeded(&response)?;
        let format = Format::of(&response).map(|format| format.or(self.config.format));
        let value = format.and_then(|format| Format::read(format, &response.payload));
        let value = value
            .map_err(|why| SensorError::Unavailable(format!("its reading is broken: {why}")))?;
        let Some(field) = &self.config.field else {
            return Ok(value);
        };
        let member = value
            .as_object()
            .and_then(|object| nested(object, field))
            .cloned();
        member.ok_or_else(|| SensorError::Unavailable(format!("its reading has no `{field}`")))
    }

    /// Passes on notifications until something fails. The registration is renewed whenever the last
    /// has expired, which finds a device that has gone or restarted, and polls one that cannot notify.
    async fn follow(&self, feed: &Feed, backoff: &mut Backoff) -> Result<(), SensorError> {
        let mut client = self.connect().await?;
        loop {
            let mut response = client
                .observe(self.get.clone())
                .await
                .map_err(unreachable)?;
            loop {
                succeeded(&response)?;
                let (last, heard) = (number(&response, CoapOption::Observe), Instant::now());
                let age = number(&response, CoapOption::MaxAge).unwrap_or(USUAL_MAX_AGE);
                let age = Duration::from_secs(age.min(LONGEST_MAX_AGE).into());
                // A device that has no reading yet is there all the same.
                let value = match response.payload.is_empty() {
                    true => None,
                    false => Some(self.value(&mut client, response).await?),
                };
                feed.present();
                value.into_iter().for_each(|value| feed.reading(value));
                *backoff = Backoff::default();
                let newer = async {
                    loop {
                        let next = client.notification().await?;
                        let numbers = last.zip(number(&next, CoapOption::Observe));
                        if numbers.is_none_or(is_newer) || heard.elapsed() > REORDERING {
                            return Ok(next);
                        }
                    }
                };
                match timeout_at(heard + age + 2 * self.ack_timeout, newer).await {
                    Ok(next) => response = next.map_err(unreachable)?,
                    Err(_) => break,
                }
            }
        }
    }
}

/// The numbers of notifications have 24 bits, and wrap.
fn is_newer((last, next): (u32, u32)) -> bool {
    (1..1 << 23).contains(&(next.wrapping_sub(last) & 0xFF_FFFF))
}

impl Driver for Device {
    fn kind(&self) -> &str {
        "coap"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            read: self.config.read.unwrap_or(true),
            write: self.config.write,
            push: self.config.observe,
        }
    }

    async fn read(&self) -> Result<Option<Value>, SensorError> {
        let mut client = self.connect().await?;
        let response = client.send(self.get.clone()).await.map_err(unreachable)?;
        self.value(&mut client, response).await.map(Some)
    }

    async fn write(&self, mut value: Value) -> Result<(), SensorError> {
        let mut put = self.get.clone();
        put.header.code = MessageClass::Request(RequestType::Put);
        put.clear_option(CoapOption::Accept);
        for key in self.config.field.iter().flat_map(|field| field.rsplit('.')) {
            value = Value::from_iter([(key, value)]);
        }
        let is_nested = value.is_object() || value.is_array();
        let usual = if is_nested {
            Format::Json
        } else {
            Format::Text
        };
        let records = || pack(&self.name, &value, None, None);
        (self.config.format.unwrap_or(usual)).write(&mut put, &value, records);
        succeeded(&self.connect().await?.send(put).await.map_err(unreachable)?)
    }

    async fn run(&self, feed: Feed) {
        if !self.config.observe {
            return feed.present();
        }
        let mut backoff = Backoff::default();
        while let Err(error) = self.follow(&feed, &mut backoff).await {
            feed.absent(error.to_string());
            sleep(backoff.next_wait()).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_becomes_options() {
        let (host, port, get) = parse_url("coap://[::1]/a%2Fb/c?x=1&y").unwrap();
        assert_eq!((host.as_str(), port), ("::1", PORT));
        assert_eq!(&get.to_bytes().unwrap()[4..], b"\xB3a/b\x01c\x43x=1\x01y");
        for wrong in [
            "coaps://a/",
            "coap://a:99999/",
            "coap://u@a:1/",
            "http://a/",
            "a",
        ] {
            assert!(parse_url(wrong).is_err(), "{wrong}");
        }
    }
}
