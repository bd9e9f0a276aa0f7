//! Walks an object that a decoder has taken, for those who keep events whole.

use std::borrow::Cow;

use cedro_clauses::spelled_number;

use super::scan::{Fault, Kind, Scanner, Span};
use crate::text::to_utf8;

/// A name and its value in a JSON object.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    input: &'a [u8],
    key: Span,
    pub(super) value: Span,
}

/// The members of an object, up to its first fault. It is read as leniently as an event is.
///
/// ```
/// let member = cedro_io::members(b"{\"caf\xE9\": [NaN,\n 1.50]}").next().unwrap();
/// let mut strict = Vec::new();
/// member.write_value(&mut strict);
/// assert_eq!((&*member.name(), &strict[..]), ("café", &b"[null,1.50]"[..]));
/// ```
pub fn members(object: &[u8]) -> impl Iterator<Item = Member<'_>> {
    let mut scanner = Scanner::at(object, 0);
    let mut more = scanner.open(b'{', b'}').unwrap_or(false);
    std::iter::from_fn(move || {
        std::mem::take(&mut more).then_some(())?;
        let member = Member {
            input: object,
            key: scanner.key().ok()?,
            value: scanner.value(1).ok()?,
        };
        more = scanner.another(b'}').unwrap_or(false);
        Some(member)
    })
}

impl<'a> Member<'a> {
    /// The name, without escapes.
    pub fn name(&self) -> Cow<'a, str> {
        text_of(self.key, self.input)
    }

    /// The value, if it is a string.
    pub fn text(&self) -> Option<Cow<'a, str>> {
        matches!(self.value.kind, Kind::Plain | Kind::Escaped)
            .then(|| text_of(self.value, self.input))
    }

    /// Whether the value is written as a number.
    pub fn is_number(&self) -> bool {
        self.value.kind == Kind::Number
    }

    /// The number that the value is or spells.
    pub fn number(&self) -> Option<f64> {
        spelled_number::<&str>(&text_of(self.value, self.input)).as_f64()
    }

    /// The value's own text, if it is an object.
    pub fn object(&self) -> Option<&'a [u8]> {
        let text = &self.input[self.value.start..self.value.end];
        (self.value.kind == Kind::Nested && text.starts_with(b"{")).then_some(text)
    }

    /// Appends the value as strict JSON in UTF-8, on one line. Numbers keep their digits.
    pub fn write_value(&self, out: &mut Vec<u8>) {
        // It has been scanned once, so it has no fault.
        let _ = write_strict(self.value, self.input, out);
    }
}

fn text_of(span: Span, input: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(&input[span.start..span.end]) {
        Ok(text) if span.kind != Kind::Escaped => text.into(),
        _ => {
            let (mut unescaped, mut decoded) = (Vec::new(), String::new());
            (to_utf8(span.text(input, &mut unescaped), &mut decoded).to_owned()).into()
        }
    }
}

fn write_strict(span: Span, input: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
    let raw = &input[span.start..span.end];
    let digits = raw.strip_prefix(b"-").unwrap_or(raw);
    match span.kind {
        Kind::Null => out.extend_from_slice(b"null"),
        Kind::True | Kind::False => out.extend_from_slice(raw),
        // JSON has no leading zeros, and a query reads such a number as text.
        Kind::Number if !matches!(digits, [b'0', b'0'..=b'9', ..]) => out.extend_from_slice(raw),
        // Writing to a vector cannot fail.
        Kind::Number | Kind::Plain | Kind::Escaped => {
            drop(serde_json::to_writer(out, &text_of(span, input)));
        }
        Kind::Nested => {
            let (open, close) = (raw[0], raw[raw.len() - 1]);
            let mut scanner = Scanner::at(input, span.start);
            let mut more = scanner.open(open, close)?;
            out.push(open);
            while more {
                if open == b'{' {
                    write_strict(scanner.key()?, input, out)?;
                    out.push(b':');
                }
                write_strict(scanner.value(1)?, input, out)?;
                more = scanner.another(close)?;
                out.extend(more.then_some(b','));
            }
            out.push(close);
        }
    }
    Ok(())
}
