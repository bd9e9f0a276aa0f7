//! A match of a part on its way to the query that it was cut from.
//!
//! It is an event with the part's name and one field. That holds its start and its values in
//! bincode, since JSON would not tell a time from a number.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use cedro::{Datum, Input, Instant};
use cedro_lang::fold;

use crate::clock::shift;
use crate::record::{encode, take};

/// The one field of the event.
pub(crate) const FIELD: &str = "part";
/// What the name of every part begins with.
pub(super) const TAG: &str = "cedro.";
/// The splitter ends a name with this many hexadecimal digits.
const DIGITS: usize = 10;
const VERSION: u8 = 1;

/// Whether events of this type are matches of a part, which no user sees.
pub(crate) fn is_hidden(event_type: &str) -> bool {
    let rest = event_type.strip_prefix(TAG).map(str::as_bytes);
    let digits = rest.and_then(<[u8]>::last_chunk::<DIGITS>);
    digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
}

/// A value whose time, if it is one, is `offset` microseconds later.
pub(crate) fn shifted(value: Datum<'_>, offset: i64) -> Datum<'_> {
    match value {
        Datum::Time(micros) => Datum::Time(micros.saturating_add(offset)),
        other => other,
    }
}

/// The text of [`FIELD`], with times `offset` microseconds later.
pub(crate) fn pack<'a>(
    start: Instant,
    fields: impl Iterator<Item = (&'a str, Datum<'a>)>,
    offset: i64,
) -> String {
    let fields: Vec<_> = (fields.map(|(name, value)| (name, shifted(value, offset)))).collect();
    let mut bytes = vec![VERSION];
    encode(&(shift(start, offset), fields), &mut bytes);
    STANDARD_NO_PAD.encode(bytes)
}

/// From the recorded value of [`FIELD`] to those of the occurrence: its start, and then the
/// fields of `input`.
pub(crate) fn unpack(mut recorded: &[u8], input: &Input) -> Option<Vec<u8>> {
    let Datum::Text(text) = take(&mut recorded)? else {
        return None;
    };
    let bytes = STANDARD_NO_PAD.decode(text).ok()?;
    let mut rest = bytes.strip_prefix(&[VERSION])?;
    let (start, fields): (Instant, Vec<(&str, Datum<'_>)>) = take(&mut rest)?;
    let mut values = Vec::new();
    encode(&Datum::Time(start.as_micros()), &mut values);
    for field in input.fields() {
        let name = fold(field.name());
        let (_, value) = fields.iter().find(|it| fold(it.0) == name)?;
        encode(value, &mut values);
    }
    Some(values)
}
