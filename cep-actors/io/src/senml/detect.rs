//! Tells SenML from other input by its first records.

use serde_json::Value;

use super::packs::{Encoding, Packs, Piece};
use super::{Record, VALUE_LABELS, WORDS};
use crate::options::{TIME_NAMES, TYPE_NAMES};
use crate::window::Window;
use crate::{ReadError, ReadOptions, WantedType};

/// Whether a payload starts with a record of SenML that is no event as it stands.
pub fn is_pack(payload: &[u8]) -> bool {
    let first = records(payload, Encoding::of(payload)).next();
    first.is_some_and(|first| is_senml(&first))
}

/// Whether the input is SenML in this encoding. Reads as far as its first record.
pub(crate) fn recognise(
    window: &mut Window,
    is_json: bool,
    wanted: &[WantedType],
    options: &ReadOptions,
) -> Result<Option<Encoding>, ReadError> {
    if window.rest().is_empty() && !window.ended() {
        window.fill()?;
    }
    let encoding = Encoding::of(window.rest());
    if is_json != (encoding == Encoding::Json) {
        return Ok(None);
    }
    let (mut packs, mut at) = (Packs::new(encoding), 0);
    let first = loop {
        match packs.next(&window.rest()[at..], window.ended()) {
            Ok(Some((Piece::Record(Ok(first)), _))) => break first,
            Ok(Some((Piece::Edge | Piece::Filler, length))) => at += length,
            Ok(None) if !window.ended() && !window.is_full() => window.fill()?,
            _ => return Ok(None),
        }
    };
    if !is_senml(&first) || options.time_fields.iter().any(|field| field != "t") {
        return Ok(None);
    }
    // Given a type, objects with a `t` are events already. Only SenML's own features override that.
    let has_type = options.event_type.is_some() || options.type_field.is_some();
    let is_plain = is_json && has_type && first.contains_key("t");
    let fields = wanted.iter().flat_map(|wanted| &wanted.fields);
    let mut names = (fields.map(|field| &field.name)).chain(&options.type_field);
    let is_word = |name: &String| WORDS.contains(&name.as_str()) && !first.contains_key(name);
    let has_bases = || records(window.rest(), encoding).any(|record| has_base(&record));
    Ok((!is_plain || names.any(is_word) || has_bases()).then_some(encoding))
}

/// Those that are whole and sound.
fn records(mut input: &[u8], encoding: Encoding) -> impl Iterator<Item = Record> {
    let mut packs = Packs::new(encoding);
    std::iter::from_fn(move || {
        loop {
            let (piece, length) = packs.next(input, false).ok()??;
            input = &input[length..];
            if let Piece::Record(record) = piece {
                return record.ok();
            }
        }
    })
}

fn has_base(record: &Record) -> bool {
    let is_number = |label| record.get(label).is_some_and(Value::is_number);
    let is_text = |label| record.get(label).is_some_and(Value::is_string);
    ["bn", "bu"].into_iter().any(is_text) || ["bt", "bv", "bs", "bver"].into_iter().any(is_number)
}

fn is_senml(record: &Record) -> bool {
    let is_text = |label| record.get(label).is_some_and(Value::is_string);
    let has_value = (VALUE_LABELS.iter().chain(&["s"])).any(|&label| record.contains_key(label));
    let only_bases = has_base(record) && record.keys().all(|label| label.starts_with('b'));
    let is_of_an_event = |key: &String| {
        let mut usual = TYPE_NAMES.iter().chain(TIME_NAMES);
        key != "t" && usual.any(|name| name.eq_ignore_ascii_case(key))
    };
    (is_text("bn") || (is_text("n") && (has_value || has_base(record))) || only_bases)
        && !record.keys().any(is_of_an_event)
}
