//! `/archive`.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use cedro::Instant;
use cedro_io::{ReadOptions, TimeStyle, parse_time};
use cedro_lang::fold;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::reply::{Answer, json, parameters};
use super::{Api, Refused, State};
use crate::archive::{
    Failure, Filter, Format, Kind, MOST_MATCHES, Output, Region, Rerun, Selection, Shape, Space,
    Stretch, Trouble,
};
use crate::catalogue::Refusal;
use crate::clock::span;
use crate::core::Command;
use crate::hub::{Shared, blocking};
use crate::{Stopped, parse_span};

const PAGE: usize = 1000;
const LARGEST_PAGE: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lookup {
    #[serde(rename = "type")]
    event_type: Option<String>,
    kind: Option<Kind>,
    from: Option<String>,
    to: Option<String>,
    #[serde(rename = "where")]
    condition: Option<String>,
    geo_box: Option<String>,
    geo_circle: Option<String>,
    geo_polygon: Option<String>,
    #[serde(rename = "box")]
    rectangle: Option<String>,
    circle: Option<String>,
    polygon: Option<String>,
    limit: Option<usize>,
    order: Option<Order>,
    format: Option<Format>,
    after: Option<String>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    Oldest,
    Newest,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    from: Option<String>,
    to: Option<String>,
    lead: Option<String>,
    limit: Option<usize>,
    format: Option<Format>,
}

impl From<Trouble> for Refused {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Damaged(_) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, trouble),
            Trouble::Unavailable(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, trouble),
        }
    }
}

impl Api {
    /// Does `work` on a thread of its own, once one of the `turns` is free.
    async fn in_archive<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Shared) -> Result<T, Refused> + Send + 'static,
    ) -> Result<T, Refused> {
        let shared = self.hub.shared.clone();
        if !shared.archive.settings.enabled {
            let why = "the archive is turned off by `archive.enabled`";
            return Err(Refused::new(StatusCode::NOT_FOUND, why));
        }
        let turn = timeout(self.limits.timeout.0, turns.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Refused::busy())?;
        let done = blocking(move || (work(&shared), turn).0).await;
        done.map_err(|stopped| self.stopped(stopped))?
    }
}

fn times(
    shared: &Shared,
    from: Option<&str>,
    to: Option<&str>,
) -> Result<(Instant, Instant), Refused> {
    let mut options = ReadOptions::default();
    options.time_zone = Some(shared.zone.clone());
    let time = |name, text: Option<&str>, otherwise| {
        text.map_or(Ok(otherwise), |text| {
            // The `+` of an offset that was not escaped has become a space.
            let offset = text
                .rsplit_once(' ')
                .filter(|it| it.0.contains('T') && it.1.contains(':'));
            let text = offset.map_or(text.into(), |(date, offset)| format!("{date}+{offset}"));
            parse_time(&text, &options).map_err(|why| Refused::bad(format_args!("{name}: {why}")))
        })
    };
    let (from, to) = (
        time("from", from, Instant::MIN)?,
        time("to", to, Instant::MAX)?,
    );
    (from <= to)
        .then_some((from, to))
        .ok_or_else(|| Refused::bad("`from` is after `to`"))
}

fn limit(given: Option<usize>, most: usize) -> Result<Option<usize>, Refused> {
    match given {
        Some(0) => Err(Refused::bad("`limit` is at least 1")),
        _ => Ok(given.map(|limit| limit.min(most))),
    }
}

fn add_header(response: &mut Response, name: &'static str, value: impl ToString) {
    if let Ok(value) = HeaderValue::try_from(value.to_string()) {
        response.headers_mut().insert(name, value);
    }
}

/// The lines, and what is missing of the stretch from which they come.
fn respond(shared: &Shared, output: Output, (from, to): (Instant, Instant)) -> Response {
    let format = output.format;
    let mut response = Body::from(output.finish()).into_response();
    let mut add = |name, value: &str| add_header(&mut response, name, value);
    if format == Format::Csv {
        add("content-type", "text/csv; charset=utf-8");
        add(
            "content-disposition",
            "attachment; filename=\"archive.csv\"",
        );
    } else {
        add("content-type", "application/x-ndjson");
    }
    let (style, gaps) = (
        TimeStyle::Date(shared.zone.clone()),
        shared.archive.gaps(from, to),
    );
    if !gaps.is_empty() {
        let gaps: Value = gaps.iter().map(|gap| gap.to_json(&style)).collect();
        add("archive-gaps", &gaps.to_string());
    }
    response
}

impl Lookup {
    fn selection(&self, shared: &Shared) -> Result<Selection, Refused> {
        let (from, to) = times(shared, self.from.as_deref(), self.to.as_deref())?;
        let after = self.after.as_ref().map(|cursor| {
            let (time, sequence) = cursor.split_once('_').unwrap_or_default();
            let key = time
                .parse()
                .ok()
                .zip(sequence.parse().ok().filter(|&it| it > 0));
            key.ok_or_else(|| Refused::bad("`after` must be a cursor from a Link header"))
        });
        Ok(Selection {
            types: self.event_type.as_ref().map(|name| vec![fold(name)]),
            kind: self.kind,
            newest_first: self.order == Some(Order::Newest),
            after: after.transpose()?,
            ..Selection::between(from, to)
        })
    }

    fn filter(self, shared: &Shared) -> Result<Filter, Refused> {
        let given = [
            ("geo_box", Space::Globe, Shape::Box, self.geo_box),
            ("geo_circle", Space::Globe, Shape::Circle, self.geo_circle),
            (
                "geo_polygon",
                Space::Globe,
                Shape::Polygon,
                self.geo_polygon,
            ),
            ("box", Space::Plane, Shape::Box, self.rectangle),
            ("circle", Space::Plane, Shape::Circle, self.circle),
            ("polygon", Space::Plane, Shape::Polygon, self.polygon),
        ];
        let regions = given.into_iter().filter_map(|(name, space, shape, text)| {
            let region = Region::parse(space, shape, &text?);
            Some(region.map_err(|why| Refused::bad(format_args!("{name}: {why}"))))
        });
        let filter = Filter::new(
            regions.collect::<Result<_, _>>()?,
            self.condition,
            &shared.zone,
        );
        filter.map_err(|why| Refused::bad(format_args!("where: {why}")))
    }
}

pub(super) async fn get(api: State, uri: Uri) -> Answer {
    let lookup: Lookup = parameters(&uri)?;
    let work = move |shared: &Shared| {
        let mut output = Output::new(lookup.format.unwrap_or_default());
        // A spreadsheet cannot follow a link.
        let usual = if output.format == Format::Csv {
            LARGEST_PAGE
        } else {
            PAGE
        };
        let limit = limit(lookup.limit, LARGEST_PAGE)?.unwrap_or(usual);
        let selection = lookup.selection(shared)?;
        let stretch = (selection.from, selection.to);
        let next = (shared.archive).page(selection, lookup.filter(shared)?, limit, &mut output)?;
        let mut response = respond(shared, output, stretch);
        if let Some((time, sequence)) = next {
            let link = next_page(&uri, &format!("{time}_{sequence}"));
            add_header(&mut response, header::LINK.as_str(), link);
        }
        Ok(response)
    };
    api.in_archive(&api.hub.shared.archive.lookups, work).await
}

fn next_page(uri: &Uri, cursor: &str) -> String {
    let mut link = String::from("</archive?");
    let pairs = uri.query().unwrap_or_default().split('&');
    for pair in pairs.filter(|pair| !pair.is_empty() && !pair.starts_with("after=")) {
        for byte in pair.bytes() {
            // Clients split the header at commas and semicolons too.
            match byte.is_ascii_alphanumeric() || b"=%+-_.:".contains(&byte) {
                true => link.push(byte.into()),
                false => link += &format!("%{byte:02X}"),
            }
        }
        link.push('&');
    }
    format!("{link}after={cursor}>; rel=\"next\"")
}

pub(super) async fn types(api: State) -> Answer {
    let work = |shared: &Shared| {
        let style = TimeStyle::Date(shared.zone.clone());
        let each = shared.archive.types()?.into_iter().map(|it| {
            json!({
                "type": it.name,
                "kind": it.kind,
                "first": style.format(it.first),
                "last": style.format(it.last),
                "numeric": it.numeric,
            })
        });
        Ok(json(StatusCode::OK, &each.collect::<Value>()))
    };
    api.in_archive(&api.hub.shared.archive.lookups, work).await
}

pub(super) async fn query(api: State, uri: Uri, body: Body) -> Answer {
    let text = cedro_io::decode_text(&api.read(body).await?.0);
    let trial: Trial = parameters(&uri)?;
    let (from, to) = times(&api.hub.shared, trial.from.as_deref(), trial.to.as_deref())?;
    let lead = trial.lead.as_deref().map(parse_span).transpose();
    let lead = lead.map_err(|why| Refused::bad(format_args!("lead: {why}")))?;
    let decided = api.hub.ask(Command::Decided).await;
    let (decided, follows_wall) = decided.map_err(|stopped| api.stopped(stopped))?;
    let stretch = Stretch {
        from,
        to,
        lead: lead.map(span),
        decided,
        follows_wall,
        limit: limit(trial.limit, MOST_MATCHES)?,
    };
    let (schema, options) = (api.hub.schema(), api.options.clone());
    let work = move |shared: &Shared| {
        let rerun =
            Rerun::compile(&schema.catalogue, &text, &options).map_err(
                |refusal| match refusal {
                    Refusal::Compile(why) | Refusal::Request(why) => Refused::bad(why.trim_end()),
                    Refusal::NoSuchQuery => Refused::bad("the body must hold one query"),
                },
            )?;
        let mut output = Output::new(trial.format.unwrap_or_default());
        let done = rerun
            .run(shared, &stretch, &mut output)
            .map_err(|failure| match failure {
                Failure::Archive(trouble) => trouble.into(),
                Failure::Limit(why) => Refused::new(StatusCode::UNPROCESSABLE_ENTITY, why),
                Failure::Stopping => Refused::new(StatusCode::SERVICE_UNAVAILABLE, Stopped),
            })?;
        let style = TimeStyle::Date(shared.zone.clone());
        let shown = |time| (time > Instant::MIN).then(|| style.format(time));
        let report = json!({
            "from": shown(done.wanted.0),
            "to": shown(done.wanted.1),
            "cut": done.is_cut,
            "left_out": done.left_out,
        });
        let mut response = respond(shared, output, done.wanted);
        add_header(&mut response, "archive-replayed", report);
        Ok(response)
    };
    api.in_archive(&api.hub.shared.archive.reruns, work).await
}
