//! SenML and CBOR, which are turned into JSON before they are read as events.

use std::sync::Arc;

use bytes::Bytes;
use cedro_io::{MAX_ROW_BYTES, cbor, senml};
use serde_json::Value;

use crate::hub::blocking;
use crate::{Batch, Hub, Reading};

/// Of the JSON that one pack becomes. Each record repeats the base fields.
const MAX_RESOLVED_BYTES: usize = 64 << 20;

/// How a request's events are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Json,
    Cbor,
    /// In JSON or CBOR, which its first byte tells.
    Senml,
}

impl Form {
    /// Anything unknown is JSON.
    pub fn of_media_type(header: &str) -> Self {
        let name = header.split(';').next().unwrap_or_default();
        let name = name.trim().to_ascii_lowercase();
        match name.strip_prefix("application/").unwrap_or_default() {
            "senml+json" | "senml+cbor" | "sensml+json" | "sensml+cbor" => Self::Senml,
            "cbor" | "cbor-seq" => Self::Cbor,
            _ => Self::Json,
        }
    }

    /// No text in UTF-8 starts as an array or a map of CBOR does.
    pub fn of_content(body: &[u8]) -> Self {
        match body {
            _ if senml::is_pack(body) => Self::Senml,
            [0x80..=0xBF, ..] | [0xD9, 0xD9, ..] => Self::Cbor,
            _ => Self::Json,
        }
    }
}

impl Hub {
    /// The batch of one request's body, or what is wrong with it.
    pub(crate) async fn batch_of(
        &self,
        source: &str,
        (body, mut form): (Bytes, Form),
        mut reading: Reading,
    ) -> Result<Batch, String> {
        // Records have no type, so as plain objects they would only be refused.
        let has_type = reading.event_type.is_some() || reading.type_field.is_some();
        if !has_type && form != Form::Senml && starts_pack(&body) {
            form = Form::Senml;
        }
        let mut text = body.clone();
        if form != Form::Json {
            if body.len() > MAX_ROW_BYTES {
                let limit = MAX_ROW_BYTES >> 20;
                return Err(format!("SenML or CBOR may take at most {limit} MiB"));
            }
            let hub = self.clone();
            let lines = blocking(move || match form {
                Form::Senml => hub.resolve(&body, has_type),
                _ => cbor_lines(&body),
            });
            text = lines.await.map_err(|it| it.to_string())??.into();
        }
        if form == Form::Senml {
            reading.time_field = Some("time".into());
        }
        let mut batch = Batch::new(source);
        batch.push_json(text, &Arc::new(reading));
        Ok(batch)
    }

    fn resolve(&self, pack: &[u8], has_type: bool) -> Result<String, String> {
        let (program, mut lines) = (self.program(), String::new());
        let read = program
            .inputs()
            .iter()
            .filter(|it| it.is_read() && !has_type);
        let read: Vec<_> = read.map(|input| input.name().to_lowercase()).collect();
        for found in senml::read(pack, self.wall_time()).map_err(|it| it.to_string())? {
            for mut event in found.events(|name| read.contains(&name.to_lowercase())) {
                if found.is_now() {
                    // Stamped on arrival, it cannot be late.
                    event.remove("time");
                }
                lines += &(Value::Object(event).to_string() + "\n");
            }
            if lines.len() > MAX_RESOLVED_BYTES {
                let limit = MAX_RESOLVED_BYTES >> 20;
                return Err(format!("resolved, the pack takes more than {limit} MiB"));
            }
        }
        Ok(lines)
    }
}

/// Spares ordinary events a second reading: a pack is an array, or names its base first.
fn starts_pack(body: &[u8]) -> bool {
    let start = &body[..body.len().min(4096)];
    let is_object = start.trim_ascii_start().starts_with(b"{");
    (!is_object || start.starts_with(b"{\"bn\"")) && senml::is_pack(start)
}

/// One line for each map, so that a line's number is the event's.
fn cbor_lines(body: &[u8]) -> Result<String, String> {
    let items = cbor::decode(body).map_err(|it| it.to_string())?;
    let events = items.into_iter().flat_map(|item| match item {
        Value::Array(events) => events,
        event => vec![event],
    });
    Ok(events.map(|event| event.to_string() + "\n").collect())
}
