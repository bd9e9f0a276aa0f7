//! `POST /events`.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use serde::Deserialize;

use super::reply::{Answer, json, parameters};
use super::{Refused, State};
use crate::core::Verdict;
use crate::hub::Terms;
use crate::payload::Form;
use crate::{Reading, Receipt};

const LONGEST_KEY: usize = 255;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Parameters {
    #[serde(rename = "type")]
    event_type: Option<String>,
    type_field: Option<String>,
    time_field: Option<String>,
}

pub(super) async fn post(api: State, uri: Uri, headers: HeaderMap, body: Body) -> Answer {
    let (body, _share) = api.read(body).await?;
    // Windows PowerShell writes files as UTF-16.
    let body = match body.get(..2) {
        Some([0xFF, 0xFE] | [0xFE, 0xFF] | [0, _] | [..0x80, 0]) => {
            cedro_io::decode_text(&body).into()
        }
        _ => body,
    };
    let given: Parameters = parameters(&uri)?;
    if (headers.get(header::CONTENT_ENCODING)).is_some_and(|encoding| encoding != "identity") {
        let why = "a body cannot be compressed";
        return Err(Refused::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    let key = headers.get("idempotency-key").map(HeaderValue::as_bytes);
    if key.is_some_and(|key| !(1..=LONGEST_KEY).contains(&key.len())) {
        let why = format!("an Idempotency-Key has 1 to {LONGEST_KEY} bytes");
        return Err(Refused::bad(why));
    }
    let terms = Terms {
        is_strict: true,
        key: key.map(|key| {
            let mut digest = crc32fast::Hasher::new();
            digest.update(uri.query().unwrap_or_default().as_bytes());
            digest.update(&body);
            (key.to_vec(), digest.finalize())
        }),
    };
    let reading = Reading {
        event_type: given.event_type,
        type_field: given.type_field,
        time_field: given.time_field,
        ..Reading::default()
    };
    let media_type = headers.get(header::CONTENT_TYPE);
    let form = Form::of_media_type(media_type.and_then(|it| it.to_str().ok()).unwrap_or(""));
    let batch = api.hub.batch_of("http", (body, form), reading).await;
    let batch = batch.map_err(|why| Refused::bad(format_args!("{why}; nothing was taken")))?;
    let verdict = api.hub.offer(&Arc::new(batch), &terms).await;
    match verdict.map_err(|stopped| api.stopped(stopped))? {
        Verdict::Stored(receipt) => Ok(json(status(&receipt), &receipt)),
        Verdict::Repeated(receipt) => {
            let mut response = json(status(&receipt), &receipt);
            let yes = HeaderValue::from_static("true");
            response.headers_mut().insert("idempotent-replayed", yes);
            Ok(response)
        }
        Verdict::KeyReused => {
            let why = "this Idempotency-Key has been used for another request";
            Err(Refused::new(StatusCode::CONFLICT, why))
        }
        Verdict::Broken(line, why) => {
            let mut refused = Refused::bad(format_args!("line {line}: {why}; nothing was taken"));
            refused.line = Some(line);
            Err(refused)
        }
        Verdict::Busy | Verdict::Stale => Err(Refused::busy()),
    }
}

/// A sender that looks only at the status still learns that all it sent was refused.
fn status(receipt: &Receipt) -> StatusCode {
    match receipt.refused > 0 && receipt.accepted == 0 {
        true => StatusCode::UNPROCESSABLE_ENTITY,
        false => StatusCode::OK,
    }
}
