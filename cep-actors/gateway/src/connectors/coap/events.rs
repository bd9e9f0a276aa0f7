//! `POST /events`.

use std::sync::Arc;

use coap_lite::ResponseType;
use serde_json::{Value, json};

use super::format::{Format, pack};
use super::message::{bad_request, is_confirmable, refusal, response, shorten, unavailable};
use super::request::{Outcome, Request};
use super::server::Exchange;
use crate::connectors::mapping::opens_object;
use crate::connectors::port::Port;
use crate::core::Verdict;
use crate::hub::Terms;
use crate::payload::Form;
use crate::{Hub, Reading, Receipt, Stopped};

/// A client retransmits for 45 s, which is within two such periods.
const PERIOD_MICROS: i64 = 60_000_000;

/// Answers once the events are on the disk.
pub async fn post(
    port: &Port,
    exchange: Exchange,
    request: &Request,
    of_type: Option<&str>,
) -> Outcome {
    let [event_type, type_field, time_field] =
        request.parameters(["type", "type_field", "time_field"])?;
    let reading = Reading {
        event_type: of_type.or(event_type).map(Into::into),
        type_field: type_field.map(Into::into),
        time_field: time_field.map(Into::into),
        ..Reading::default()
    };
    let (body, form) = body(request, reading.event_type.is_some())?;
    let broken = |why: String| {
        // A sender that asks for no acknowledgement may not listen for errors either.
        port.warn(&format!("refused events from {}: {why}", exchange.0));
        bad_request(format_args!("{why}; nothing was taken"))
    };
    let batch = port
        .hub
        .batch_of(&port.name, (body.into(), form), reading)
        .await;
    let batch = Arc::new(batch.map_err(broken)?);
    let key = match is_confirmable(&request.packet) {
        true => Some(key(&port.hub, exchange).await.map_err(unavailable)?),
        false => None,
    };
    let terms = Terms {
        is_strict: true,
        key: key.map(|key| (key, exchange.2)),
    };
    match port.hub.offer(&batch, &terms).await.map_err(unavailable)? {
        Verdict::Stored(receipt) | Verdict::Repeated(receipt) => answer(request, receipt),
        Verdict::Broken(line, why) => Err(broken(format!("line {line}: {why}"))),
        Verdict::Busy | Verdict::Stale | Verdict::KeyReused => {
            Err(unavailable("the gateway is too busy"))
        }
    }
}

/// With a type, no payload is an event without fields, and a bare value is its field `value`.
fn body(request: &Request, has_type: bool) -> Outcome<(Vec<u8>, Form)> {
    let (format, payload) = (request.format()?, &request.packet.payload);
    let form = Format::form(format, payload);
    let is_bare = match form {
        Form::Json => !opens_object(&cedro_io::decode_text(payload)),
        Form::Cbor => !matches!(payload.first(), Some(0x80..=0xBF | 0xD9)),
        Form::Senml => false,
    };
    let event = match payload.is_empty() {
        true if has_type => json!({}),
        true => return Err(bad_request("the payload is empty")),
        false if has_type && is_bare => {
            json!({"value": Format::read(format, payload).map_err(bad_request)?})
        }
        false => return Ok((payload.clone(), form)),
    };
    Ok((event.to_string().into(), Form::Json))
}

/// An idempotency key, by which a retransmission is known even after a restart. It holds the
/// period of the first transmission, as the same bytes may be a new request some minutes later.
async fn key(hub: &Hub, (from, id, checksum): Exchange) -> Result<Vec<u8>, Stopped> {
    // No key of HTTP has a zero byte.
    let key_in = |period| format!("\0{from} {id} {checksum} {period}").into_bytes();
    let period = hub.wall_time().as_micros() / PERIOD_MICROS;
    let earlier = key_in(period - 1);
    let is_earlier = hub.read(move |reader| reader.has_request(&earlier)).await?;
    Ok(key_in(period - i64::from(is_earlier)))
}

fn answer(request: &Request, mut receipt: Receipt) -> Outcome {
    // It must fit one datagram, as asking for a second block would post again.
    receipt.problems.truncate(1);
    receipt
        .problems
        .iter_mut()
        .for_each(|it| shorten(&mut it.why));
    if let [problem] = &receipt.problems[..]
        && receipt.refused > 0
        && receipt.accepted == 0
    {
        return Err(refusal(ResponseType::UnprocessableEntity, &problem.why));
    }
    let receipt = serde_json::to_value(receipt).unwrap_or(Value::Null);
    let (mut answer, format) = (response(ResponseType::Changed), request.target.accept);
    let records = || pack("cedro", &receipt, None, None);
    format
        .unwrap_or(Format::Json)
        .write(&mut answer, &receipt, records);
    Ok(answer)
}
