//! Values in the content formats of CoAP.

use std::collections::BTreeSet;

use cedro::Instant;
use cedro_io::{cbor, decode_text, senml};
use coap_lite::{CoapOption, Packet};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::message::{number, set_number};
use crate::connectors::mapping::from_json;
use crate::connectors::template::Object;
use crate::payload::Form;

const OCTET_STREAM: u32 = 42;

/// With its registered number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text = 0,
    Json = 50,
    Cbor = 60,
    #[serde(rename = "senml+json")]
    SenmlJson = 110,
    #[serde(rename = "senml+cbor")]
    SenmlCbor = 112,
}

impl Format {
    pub const ALL: &str = "the formats are text (0), JSON (50), CBOR (60) and SenML (110, 112)";

    pub fn numbered(number: u32) -> Option<Self> {
        let all = [
            Self::Text,
            Self::Json,
            Self::Cbor,
            Self::SenmlJson,
            Self::SenmlCbor,
        ];
        all.into_iter().find(|&format| format as u32 == number)
    }

    /// That of a message's payload, unless it does not say.
    pub fn of(packet: &Packet) -> Result<Option<Self>, String> {
        match number(packet, CoapOption::ContentFormat) {
            None | Some(OCTET_STREAM) => Ok(None),
            Some(number) => (Self::numbered(number).map(Some))
                .ok_or_else(|| format!("content format {number} is not supported; {}", Self::ALL)),
        }
    }

    /// Many devices call anything text.
    pub fn form(format: Option<Self>, payload: &[u8]) -> Form {
        match format {
            None | Some(Self::Text) => Form::of_content(payload),
            Some(Self::Json) => Form::Json,
            Some(Self::Cbor) => Form::Cbor,
            Some(Self::SenmlJson | Self::SenmlCbor) => Form::Senml,
        }
    }

    /// The one value in a payload. A pack with several names gives an object.
    pub fn read(format: Option<Self>, payload: &[u8]) -> Result<Value, String> {
        let text = || decode_text(payload).trim().to_owned();
        match Self::form(format, payload) {
            _ if payload.is_empty() => Err("the payload is empty".into()),
            Form::Senml => value_of_pack(payload),
            Form::Cbor => match &mut cbor::decode(payload).map_err(|it| it.to_string())?[..] {
                [value] => Ok(value.take()),
                _ => Err("the CBOR holds more than one value".into()),
            },
            Form::Json if format == Some(Self::Json) => {
                from_json(&text()).map_err(|error| format!("invalid JSON: {error}"))
            }
            Form::Json => Ok(from_json(&text()).unwrap_or_else(|_| text().into())),
        }
    }

    /// Gives a message `value` as its payload, or in SenML the records of `pack`.
    pub fn write(self, packet: &mut Packet, value: &Value, pack: impl FnOnce() -> Vec<Object>) {
        set_number(packet, CoapOption::ContentFormat, self as u32);
        packet.payload = match (self, value) {
            (Self::Text, Value::String(text)) => text.as_bytes().into(),
            (Self::Text | Self::Json, _) => value.to_string().into(),
            (Self::Cbor, _) => cbor::encode(value),
            (Self::SenmlJson, _) => json!(pack()).to_string().into(),
            (Self::SenmlCbor, _) => senml::to_cbor(&pack()),
        };
    }
}

/// The newest value under each name.
fn value_of_pack(payload: &[u8]) -> Result<Value, String> {
    let now = Instant::from_micros(jiff::Timestamp::now().as_microsecond());
    let mut found = senml::read(payload, now).map_err(|it| it.to_string())?;
    found.sort_by_key(senml::Measurement::time);
    let events: Vec<_> = found.iter().flat_map(|it| it.events(|_| false)).collect();
    let distinct = |key: &str| BTreeSet::from_iter(events.iter().map(|it| it[key].as_str())).len();
    let key = if distinct("type") == distinct("name") {
        "type"
    } else {
        "name"
    };
    let member = |event: &Object| {
        let value = event.get("value").or(event.get("sum")).cloned();
        (
            event[key].as_str().unwrap_or_default().to_owned(),
            value.unwrap_or_default(),
        )
    };
    let members: Object = events.iter().map(member).collect();
    match (members.values().next(), members.len()) {
        (None, _) => Err("the pack holds no measurement".into()),
        (Some(value), 1) => Ok(value.clone()),
        _ => Ok(members.into()),
    }
}

/// A record for a value, or one under `name/` for each member of an object.
pub fn pack(name: &str, value: &Value, time: Option<f64>, unit: Option<&str>) -> Vec<Object> {
    let mut records = Vec::new();
    add_records(&mut records, "", value);
    // Something that has no fields has still happened.
    if records.is_empty() {
        records.push(Map::from_iter([("vb".into(), true.into())]));
    }
    let slash = if records[0].contains_key("n") {
        "/"
    } else {
        ""
    };
    let bases = [
        ("bn", Some(Value::from(legal(name) + slash))),
        ("bt", time.map(Value::from)),
        ("bu", unit.map(Value::from)),
    ];
    let bases = bases.into_iter();
    records[0].extend(bases.filter_map(|(label, value)| Some((label.into(), value?))));
    records
}

fn add_records(records: &mut Vec<Object>, name: &str, value: &Value) {
    let (label, value) = match value {
        Value::Null => return,
        Value::Object(members) => {
            for (key, member) in members {
                let dot = if name.is_empty() { "" } else { "." };
                add_records(records, &format!("{name}{dot}{}", legal(key)), member);
            }
            return;
        }
        Value::Number(_) => ("v", value.clone()),
        Value::Bool(_) => ("vb", value.clone()),
        Value::String(_) => ("vs", value.clone()),
        Value::Array(_) => ("vs", value.to_string().into()),
    };
    let named = (!name.is_empty()).then(|| ("n".into(), name.into()));
    records.push(named.into_iter().chain([(label.into(), value)]).collect());
}

/// SenML allows few characters in a name. The cut keeps nested names from multiplying a long key.
fn legal(name: &str) -> String {
    let is_legal = |letter: &char| letter.is_ascii_alphanumeric() || "-:./_".contains(*letter);
    let letters = name.chars().take(256);
    letters
        .map(|it| Some(it).filter(is_legal).unwrap_or('_'))
        .collect()
}

/// Something that a client is sent.
pub enum Item {
    /// An event or a match, with its `type` and `time`.
    Occurrence(Value),
    /// With `name`, `value`, `time` and `unit`.
    Reading(Value),
    /// News of the stream itself.
    Notice(Value),
}

impl Item {
    pub fn write(self, format: Format, packet: &mut Packet) {
        let (Self::Occurrence(json) | Self::Reading(json) | Self::Notice(json)) = &self;
        let text = |key: &str| json[key].as_str();
        let time = text("time").and_then(|date| date.parse::<jiff::Timestamp>().ok());
        let time = time.map(|time| time.as_microsecond() as f64 / 1e6);
        let name = |key| text(key).unwrap_or_default();
        let shown = match (&self, format) {
            (Self::Reading(_), Format::Text) => &json["value"],
            _ => json,
        };
        format.write(packet, shown, || match &self {
            Self::Notice(_) => pack("cedro", json, None, None),
            Self::Reading(_) if json["value"].is_null() => Vec::new(),
            Self::Reading(_) => pack(name("name"), &json["value"], time, text("unit")),
            // An event that came as SenML leaves as the record that it was.
            Self::Occurrence(_)
                if text("n").is_some_and(|n| n == name("name")) && !json["value"].is_null() =>
            {
                pack(name("n"), &json["value"], time, text("unit"))
            }
            Self::Occurrence(_) => {
                let mut fields = json.as_object().cloned().unwrap_or_default();
                fields.retain(|key, _| key != "type" && key != "time");
                pack(name("type"), &fields.into(), time, None)
            }
        });
    }
}
