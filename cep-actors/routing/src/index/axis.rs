//! Sets of values as spans of integer keys.
//!
//! If one set lies within another, then each [`outer`] span of the wider holds some [`inner`] span
//! of the narrower. The converse fails where keys collide, which only costs a look at the filter.

use cedro_clauses::{Value, digest, spelled_number};

use super::spans::Span;
use crate::filter::values::{Cut, Kind, Piece, Place, Point, Range, Values};
use crate::filter::{Shape, Subject};

/// Prefixes and suffixes are told apart by this many bytes.
const AFFIX_BYTES: usize = 256;
const KEY_BYTES: usize = size_of::<u64>();
const SIGN: u64 = 1 << 63;
/// Counting the neighbours of a place stops here.
const CROWDED: usize = 512;

/// One way of making keys of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Axis {
    /// One key for any value.
    Present,
    Truth,
    Duration,
    Number,
    /// A text's first bytes, in its order.
    Alphabet,
    /// The hash of a whole text.
    Text,
    /// The hashes of a text's prefixes.
    Prefix,
    Suffix,
    /// The bytes from each place in a text on.
    Window,
}

/// Where a filter is filed.
#[derive(Debug)]
pub(super) struct Mark {
    pub subject: Subject,
    pub axis: Axis,
    pub span: Span,
}

/// The spans of which any one can stand for the set. None can if it is the missing value.
pub(super) fn outer(values: &Values) -> (Axis, Vec<Span>) {
    let axis = match values {
        _ if values.one_text().is_some() => Axis::Text,
        Values::Range(range) => axis_of(range.kind),
        Values::With(Piece { place, text }) if !text.is_empty() => match place {
            Place::Start => Axis::Prefix,
            Place::End => Axis::Suffix,
            Place::Anywhere => {
                let windows = text.as_bytes().windows(text.len().min(KEY_BYTES));
                let span = |window| Span {
                    low: padded(window, 0),
                    high: padded(window, u8::MAX),
                };
                return (Axis::Window, windows.take(AFFIX_BYTES).map(span).collect());
            }
        },
        _ => Axis::Present,
    };
    (axis, inner(values, axis).pop().into_iter().collect())
}

/// The spans that the set takes up on one axis. Of prefixes and suffixes the longest is last.
pub(super) fn inner(values: &Values, axis: Axis) -> Vec<Span> {
    let one = values.one_text();
    let piece = |wanted: Option<Place>| match values {
        Values::With(it) if wanted.is_none_or(|place| place == it.place) => it.text.as_bytes(),
        _ => one.unwrap_or_default().as_bytes(),
    };
    match (axis, values, one) {
        (_, Values::Missing, _) => Vec::new(),
        (Axis::Present, ..) => vec![Span::at(0)],
        (Axis::Text, _, Some(text)) => vec![Span::at(digest(text))],
        (Axis::Number, _, Some(text)) => Vec::from_iter(key(&spelled_number(text)).map(Span::at)),
        (Axis::Prefix, ..) => hashes(piece(Some(Place::Start)).iter()),
        (Axis::Suffix, ..) => hashes(piece(Some(Place::End)).iter().rev()),
        (Axis::Window, ..) => {
            let text = piece(None);
            let mut windows: Vec<_> = (0..text.len()).map(|at| padded(&text[at..], 0)).collect();
            windows.sort_unstable();
            windows.dedup();
            windows.into_iter().map(Span::at).collect()
        }
        (_, Values::Range(range), _) if axis == axis_of(range.kind) => vec![span_of(range)],
        _ => Vec::new(),
    }
}

/// Marks of which one is met whenever the shape is true, with their cost, if there are such.
///
/// Of the terms under an AND it takes the cheapest. `cost` need not count past its last argument.
pub(super) fn cheapest_marks(
    shape: &Shape,
    cost: &impl Fn(&Subject, Axis, Span, usize) -> usize,
) -> Option<Vec<Mark>> {
    search(shape, cost, CROWDED).map(|(_, marks)| marks)
}

fn search(
    shape: &Shape,
    cost: &impl Fn(&Subject, Axis, Span, usize) -> usize,
    mut limit: usize,
) -> Option<(usize, Vec<Mark>)> {
    match shape {
        Shape::Is(subject, values) => {
            let (axis, spans) = outer(values);
            let priced = spans.into_iter().map(|span| {
                let price = cost(subject, axis, span, limit);
                limit = limit.min(price + 1);
                (price, span)
            });
            let (price, span) = priced.min_by_key(|&(price, _)| price)?;
            let subject = subject.clone();
            Some((
                price,
                vec![Mark {
                    subject,
                    axis,
                    span,
                }],
            ))
        }
        Shape::All(parts) => {
            let options = parts.iter().filter_map(|part| {
                search(part, cost, limit).inspect(|(price, _)| limit = limit.min(price + 1))
            });
            options.min_by_key(|&(price, _)| price)
        }
        Shape::Any(parts) => parts
            .iter()
            .try_fold((0, Vec::new()), |(sum, mut all), part| {
                let (price, marks) = search(part, cost, limit)?;
                all.extend(marks);
                Some((sum + price, all))
            }),
    }
}

fn axis_of(kind: Kind) -> Axis {
    match kind {
        Kind::Truth => Axis::Truth,
        Kind::Duration => Axis::Duration,
        Kind::Text => Axis::Alphabet,
        Kind::Number | Kind::Numeric => Axis::Number,
    }
}

fn span_of(range: &Range) -> Span {
    let end = |cut: &Cut| match cut {
        Cut::At(Point(value), _) => key(value),
        _ => None,
    };
    Span {
        low: end(&range.low).unwrap_or(0),
        high: end(&range.high).unwrap_or(u64::MAX),
    }
}

/// A greater value never has a smaller key.
fn key(value: &Value<String>) -> Option<u64> {
    match value {
        Value::Bool(truth) => Some(u64::from(*truth)),
        Value::Duration(micros) => Some(*micros as u64 ^ SIGN),
        Value::Text(text) => Some(padded(text.as_bytes(), 0)),
        number => {
            // Adding zero makes one of the two zeros.
            let bits = (number.as_f64()? + 0.0).to_bits();
            Some(if bits & SIGN == 0 { bits | SIGN } else { !bits })
        }
    }
}

fn padded(bytes: &[u8], filler: u8) -> u64 {
    let key = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(filler));
    u64::from_be_bytes(key)
}

fn hashes<'a>(bytes: impl Iterator<Item = &'a u8>) -> Vec<Span> {
    let running = bytes.take(AFFIX_BYTES).scan(digest(""), |hash, &byte| {
        *hash = (*hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Some(Span::at(*hash))
    });
    running.collect()
}
