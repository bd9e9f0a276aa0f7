//! The paths, and what each gives and takes.

use std::collections::{BTreeSet, VecDeque};

use coap_lite::{CoapOption, Packet, RequestType, ResponseType};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::events;
use super::format::{Format, Item};
use super::message::{bad_request, refusal, response, set_number, unavailable};
use super::request::{Outcome, Request};
use super::server::Exchange;
use crate::connectors::port::Port;
use crate::{
    Hub, Live, LiveEvents, Sample, Sensor, SensorError, SensorUpdate, Stopped, StoredMatch,
    Subscription, parse_span,
};

pub const LINK_FORMAT: u32 = 40;
/// How far back a plain GET looks for a match.
const RECENT_MATCHES: u64 = 1000;
/// How many matches an observer reads from the store at once.
const PAGE: usize = 64;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b':');

pub enum Resource<'a> {
    Links,
    /// Of one type, or all.
    Events(Option<&'a str>),
    Matches(Option<&'a str>),
    Sensor(Sensor),
}

/// What an observer follows.
pub enum Stream {
    Events(LiveEvents, Option<String>),
    Matches {
        of_type: Option<String>,
        after: u64,
        page: VecDeque<StoredMatch>,
    },
    /// With the reading that the registration was answered with, which is not sent again.
    Sensor(Box<Subscription>, Option<Sample>),
}

impl<'a> Resource<'a> {
    pub fn find(hub: &Hub, request: &'a Request) -> Outcome<Self> {
        let path: Vec<&str> = request.target.path.iter().map(String::as_str).collect();
        let missing = |why: &str| refusal(ResponseType::NotFound, why);
        match path[..] {
            [".well-known", "core"] => Ok(Self::Links),
            ["events"] | ["events", _] => Ok(Self::Events(path.get(1).copied())),
            ["matches"] | ["matches", _] => Ok(Self::Matches(path.get(1).copied())),
            ["sensors", name] => (hub.sensor(name).map(Self::Sensor))
                .ok_or_else(|| missing(&format!("there is no sensor `{name}`"))),
            _ => Err(missing("/.well-known/core lists the paths")),
        }
    }

    /// The answer to a GET that does not observe.
    pub async fn get(&self, hub: &Hub, request: &Request) -> Outcome {
        let item = match self {
            Self::Links => return Ok(links(hub, request)),
            Self::Events(_) => None,
            Self::Matches(of_type) => newest_match(hub, *of_type).await.map_err(unavailable)?,
            Self::Sensor(sensor) => Some(reading(&sensor.get().await.map_err(failed)?)),
        };
        let mut answer = content(request, item);
        // The gateway is the cache, and knows when a reading is stale.
        set_number(&mut answer, CoapOption::MaxAge, 0);
        Ok(answer)
    }

    /// Starts to follow it, if it can be followed, and gives the answer to the registration.
    pub async fn observe(&self, hub: &Hub, request: &Request) -> Outcome<Option<(Stream, Packet)>> {
        let mut first = None;
        let stream = match self {
            Self::Links => return Ok(None),
            Self::Events(of_type) => {
                let [] = request.parameters([])?;
                Stream::Events(hub.live_events(), of_type.map(str::to_lowercase))
            }
            Self::Matches(of_type) => {
                let [after] = request.parameters(["after"])?;
                let after = after.map_or(Ok(hub.last_id()), str::parse);
                Stream::Matches {
                    of_type: of_type.map(str::to_lowercase),
                    after: after.map_err(|_| bad_request("after: expected the id of a match"))?,
                    page: VecDeque::new(),
                }
            }
            Self::Sensor(sensor) => {
                let [every, filter] = request.parameters(["every", "where"])?;
                let every = every.map(parse_span).transpose();
                let every = every.map_err(|why| bad_request(format_args!("every: {why}")))?;
                if filter.is_none() {
                    // A device that is away can still be waited for.
                    first = sensor.get().await.ok();
                }
                let updates = sensor.subscribe(every, filter).map_err(failed)?;
                Stream::Sensor(updates.into(), first.clone())
            }
        };
        Ok(Some((
            stream,
            content(request, first.as_ref().map(reading)),
        )))
    }
}

/// The answer to any request but a GET.
pub async fn change(port: &Port, exchange: Exchange, request: Request) -> Outcome {
    match (Resource::find(&port.hub, &request)?, request.method()) {
        (Resource::Events(of_type), Some(RequestType::Post)) => {
            events::post(port, exchange, &request, of_type).await
        }
        (Resource::Sensor(sensor), Some(RequestType::Put)) => {
            let [] = request.parameters([])?;
            let value = Format::read(request.format()?, &request.packet.payload);
            sensor
                .put(value.map_err(bad_request)?)
                .await
                .map_err(failed)?;
            Ok(response(ResponseType::Changed))
        }
        _ => {
            let why = "events take POST, sensors take PUT, and all take GET";
            Err(refusal(ResponseType::MethodNotAllowed, why))
        }
    }
}

impl Stream {
    /// Waits for the next item. If the wait is cancelled, none is skipped.
    pub async fn next(&mut self, hub: &Hub) -> Result<Item, Stopped> {
        let missed = |count: u64| Ok(Item::Notice(json!({"missed": count})));
        loop {
            match self {
                Self::Events(events, of_type) => match events.next().await? {
                    Live::Gap(count) => return missed(count),
                    Live::Event(event) if is_of(of_type.as_deref(), event.event_type()) => {
                        return Ok(occurrence(&event.line(hub.time_zone())));
                    }
                    Live::Event(_) => tokio::task::consume_budget().await,
                },
                Self::Matches {
                    of_type,
                    after,
                    page,
                } => match page.pop_front() {
                    None => *page = hub.next_matches(*after, PAGE).await?.into(),
                    Some(found) if found.id > *after + 1 => {
                        let count = found.id - 1 - std::mem::replace(after, found.id - 1);
                        page.push_front(found);
                        return missed(count);
                    }
                    Some(found) => {
                        *after = found.id;
                        if is_of(of_type.as_deref(), &found.event_type) {
                            return Ok(occurrence(&found.json));
                        }
                    }
                },
                Self::Sensor(updates, first) => match updates.next().await {
                    SensorUpdate::Reading(sample) => {
                        let is_it =
                            |it: Sample| (it.time(), it.value()) == (sample.time(), sample.value());
                        if !first.take().is_some_and(is_it) {
                            return Ok(reading(&sample));
                        }
                    }
                    SensorUpdate::Missed(count) => return missed(count),
                    SensorUpdate::Down(why) => {
                        return Ok(Item::Notice(json!({"up": false, "why": why})));
                    }
                    SensorUpdate::Up => return Ok(Item::Notice(json!({"up": true}))),
                },
            }
        }
    }
}

/// A response with an item in the format that the client accepts, or with nothing.
pub fn content(request: &Request, item: Option<Item>) -> Packet {
    let (mut answer, format) = (response(ResponseType::Content), request.target.accept);
    let format = format.unwrap_or(Format::Json);
    set_number(&mut answer, CoapOption::ContentFormat, format as u32);
    if let Some(item) = item {
        item.write(format, &mut answer);
    }
    answer
}

fn is_of(wanted: Option<&str>, event_type: &str) -> bool {
    wanted.is_none_or(|wanted| wanted.to_lowercase() == event_type.to_lowercase())
}

/// JSON that nests too deeply to be parsed is passed on as text.
fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

fn occurrence(json: &str) -> Item {
    Item::Occurrence(parse(json))
}

fn reading(sample: &Sample) -> Item {
    Item::Reading(parse(&sample.json()))
}

async fn newest_match(hub: &Hub, of_type: Option<&str>) -> Result<Option<Item>, Stopped> {
    let (last, mut newest) = (hub.last_id(), None);
    let mut after = last.saturating_sub(of_type.map_or(1, |_| RECENT_MATCHES));
    while after < last {
        let page = hub.matches(after, (last - after) as usize).await?;
        after = page.last().map_or(last, |found| found.id);
        let found = page.into_iter().rfind(|it| is_of(of_type, &it.event_type));
        newest = found.or(newest);
    }
    Ok(newest.map(|found| occurrence(&found.json)))
}

fn failed(error: SensorError) -> Box<Packet> {
    match error {
        SensorError::Unavailable(why) => unavailable(why),
        SensorError::TimedOut(why) => refusal(ResponseType::GatewayTimeout, why),
        SensorError::Refused(why) => bad_request(why),
        SensorError::Unsupported(why) => refusal(ResponseType::MethodNotAllowed, why),
    }
}

/// The paths in the link format of RFC 6690, filtered by `rt` or `href` as it describes.
fn links(hub: &Hub, request: &Request) -> Packet {
    let (program, mut paths) = (hub.program(), BTreeSet::new());
    let under = |folder, name: &str| format!("/{folder}/{}", utf8_percent_encode(name, ESCAPED));
    paths.extend([
        ("/events".into(), "events", true),
        ("/matches".into(), "matches", true),
    ]);
    let inputs = program.inputs().iter().filter(|it| !it.is_produced());
    paths.extend(inputs.map(|it| (under("events", it.name()), "events", true)));
    let queries = program.queries().iter();
    paths.extend(queries.map(|it| (under("matches", it.event_type()), "matches", true)));
    let sensors = hub.sensors().into_iter().map(|sensor| sensor.status());
    paths.extend(sensors.map(|it| (under("sensors", &it.name), "sensor", it.readable)));
    let link = |(path, kind, is_observable): (String, &str, bool)| {
        let kind = format!("cedro.{kind}");
        let fits = |filter: &String| {
            let (value, pattern) = match filter.split_once('=') {
                Some(("rt", pattern)) => (&kind, pattern),
                Some(("href", pattern)) => (&path, pattern),
                _ => return true,
            };
            (pattern.strip_suffix('*')).map_or(value == pattern, |start| value.starts_with(start))
        };
        let obs = if is_observable { ";obs" } else { "" };
        (request.target.query.iter().all(fits))
            .then(|| format!("<{path}>;rt=\"{kind}\";ct=\"50 60 110 112\"{obs}"))
    };
    let mut answer = response(ResponseType::Content);
    set_number(&mut answer, CoapOption::ContentFormat, LINK_FORMAT);
    answer.payload = Vec::from_iter(paths.into_iter().filter_map(link))
        .join(",")
        .into();
    answer
}
