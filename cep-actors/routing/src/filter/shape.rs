//! When a filter is true, as sets of values under AND and OR. Covering and the index reason on this;
//! no event is judged by it.
//!
//! A shape describes only truth. `NOT c` is true where `c` is false, which is not everywhere that
//! `c` is not true, so negation is carried down to the comparisons.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::Arc;

use cedro_clauses::code::{Binary, Unary};
use cedro_clauses::{Value, spelled_number};
use cedro_lang::checked::{Expr, Field, Read};

use super::code::Code;
use super::values::{Cut, Kind, Piece, Place, Point, Range, Side, Values};
use super::zone::Zone;

#[derive(Debug)]
pub(crate) enum Shape {
    /// With no parts it is always true.
    All(Vec<Shape>),
    /// With no parts it is never true.
    Any(Vec<Shape>),
    Is(Subject, Values),
}

/// What a term is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    /// The event's [`type_key`](crate::type_key).
    Type,
    Field(Arc<str>),
    /// Any other value, such as `lower(name)`, or a term that is not understood.
    Computed(Arc<Code>),
}

impl Shape {
    const NEVER: Self = Self::Any(Vec::new());

    /// `None` if some part cannot be compiled.
    pub(super) fn of(condition: &Expr, zone: &Zone) -> Option<Self> {
        Builder { zone }.when(condition, true)
    }

    /// Flattened, with the ranges of each subject made one.
    pub(super) fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            other => vec![other],
        });
        let mut kept: Vec<Self> = Vec::new();
        for part in flat {
            let twin = kept.iter_mut().find_map(|earlier| match (&part, earlier) {
                (Self::Is(a, Values::Range(new)), Self::Is(b, Values::Range(old))) => {
                    (new.kind == old.kind && a == b).then_some((new, old))
                }
                _ => None,
            });
            match twin {
                Some((new, old)) => match old.intersection(new) {
                    Some(both) => *old = both,
                    None => return Self::NEVER,
                },
                None if matches!(&part, Self::Any(none) if none.is_empty()) => return Self::NEVER,
                None => kept.push(part),
            }
        }
        Self::joined(kept, Self::All)
    }

    fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let flat = parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        Self::joined(flat.collect(), Self::Any)
    }

    fn joined(mut parts: Vec<Self>, join: fn(Vec<Self>) -> Self) -> Self {
        parts.shrink_to_fit();
        <[Self; 1]>::try_from(parts).map_or_else(join, |[only]| only)
    }

    fn either(is_all: bool, parts: Vec<Self>) -> Self {
        match is_all {
            true => Self::all(parts),
            false => Self::any(parts),
        }
    }

    /// Visits the terms. With `one_way`, only those of the first way in which it can be true.
    pub fn each_term(&self, one_way: bool, visit: &mut impl FnMut(&Subject, &Values)) {
        match self {
            Self::Is(subject, values) => visit(subject, values),
            Self::Any(parts) if one_way => {
                (parts.iter().take(1)).for_each(|part| part.each_term(one_way, visit));
            }
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().for_each(|part| part.each_term(one_way, visit));
            }
        }
    }
}

struct Builder<'a> {
    zone: &'a Zone,
}

impl Builder<'_> {
    /// The events for which `expr` has the value `truth`.
    fn when(&self, expr: &Expr, truth: bool) -> Option<Shape> {
        let whole = || {
            Some(Shape::Is(
                self.subject(expr)?,
                Values::only(Value::Bool(truth)),
            ))
        };
        match expr {
            Expr::Constant(value) => Some(Shape::either(*value == Value::Bool(truth), Vec::new())),
            Expr::Unary(Unary::Not, inner) => self.when(inner, !truth),
            Expr::Unary(Unary::IsNull, value) => {
                let values = if truth {
                    Values::Missing
                } else {
                    Values::Present
                };
                Some(Shape::Is(self.subject(value)?, values))
            }
            Expr::In(value, list) => {
                let subject = self.subject(value)?;
                let items = list.iter().map(|item| match item {
                    Expr::Constant(item) => compared(&subject, &[Equal], truth, item),
                    _ => None,
                });
                let items: Option<_> = items.collect();
                items.map_or_else(whole, |items| Some(Shape::either(!truth, items)))
            }
            Expr::Fold(first, rest) => match &rest[..] {
                [(joint @ (Binary::And | Binary::Or), _), ..]
                    if rest.iter().all(|(operator, _)| operator == joint) =>
                {
                    let parts = std::iter::once(&**first).chain(rest.iter().map(|(_, it)| it));
                    let parts: Option<_> = parts.map(|part| self.when(part, truth)).collect();
                    Some(Shape::either((*joint == Binary::And) == truth, parts?))
                }
                [(Binary::Like, Expr::Constant(Value::Text(pattern)))] => {
                    like(self.subject(first)?, pattern, truth, whole)
                }
                [(operator, second)] => self.binary(first, *operator, second, truth).or_else(whole),
                _ => whole(),
            },
            _ => whole(),
        }
    }

    fn binary(&self, left: &Expr, operator: Binary, right: &Expr, truth: bool) -> Option<Shape> {
        let piece = |place| match right {
            Expr::Constant(Value::Text(text)) => Some(has(self.subject(left)?, place, text, truth)),
            _ => None,
        };
        let orders: &[_] = match operator {
            Binary::StartsWith => return piece(Place::Start),
            Binary::EndsWith => return piece(Place::End),
            Binary::Contains => return piece(Place::Anywhere),
            Binary::Equal => &[Equal],
            Binary::NotEqual => &[Less, Greater],
            Binary::Less => &[Less],
            Binary::LessOrEqual => &[Less, Equal],
            Binary::Greater => &[Greater],
            Binary::GreaterOrEqual => &[Equal, Greater],
            _ => return None,
        };
        match (left, right) {
            (value, Expr::Constant(constant)) => {
                compared(&self.subject(value)?, orders, truth, constant)
            }
            (Expr::Constant(constant), value) => {
                let turned: Vec<_> = orders.iter().map(|order| order.reverse()).collect();
                compared(&self.subject(value)?, &turned, truth, constant)
            }
            _ => None,
        }
    }

    fn subject(&self, expr: &Expr) -> Option<Subject> {
        Some(match expr {
            Expr::Read(Read {
                field: Field::Named(name),
                ..
            }) => Subject::Field(cedro_io::name_key(name).into()),
            _ => Subject::Computed(Arc::new(Code::new(expr, self.zone)?)),
        })
    }
}

/// Where the subject can be compared with `constant`, and its order is among `orders` or is not.
fn compared(
    subject: &Subject,
    orders: &[Ordering],
    truth: bool,
    constant: &Value<String>,
) -> Option<Shape> {
    let [less, equal, greater] = [Less, Equal, Greater].map(|it| orders.contains(&it) == truth);
    let ranges = |kind, value: &Value<String>| {
        let [below, above] = [Side::Below, Side::Above].map(|it| Cut::At(Point(value.clone()), it));
        let bounds = match (less, equal, greater) {
            (true, false, true) => vec![(Cut::First, below), (above, Cut::Last)],
            (true, _, _) => vec![(Cut::First, if equal { above } else { below })],
            (_, _, true) => vec![(if equal { below } else { above }, Cut::Last)],
            _ => vec![(below, above)],
        };
        let range = |(low, high)| Values::Range(Range { kind, low, high });
        Shape::any((bounds.into_iter()).map(|it| Shape::Is(subject.clone(), range(it))))
    };
    Some(match constant {
        Value::Missing => Shape::NEVER,
        Value::Int(_) | Value::Float(_) => ranges(Kind::Numeric, constant),
        Value::Duration(_) => ranges(Kind::Duration, constant),
        // Two texts compare as texts even if both spell numbers.
        Value::Text(text) => match spelled_number(text) {
            Value::Missing => ranges(Kind::Text, constant),
            number => Shape::any([ranges(Kind::Text, constant), ranges(Kind::Number, &number)]),
        },
        Value::Bool(value) if less == greater => {
            Shape::Is(subject.clone(), Values::only(Value::Bool(*value == equal)))
        }
        Value::Bool(_) | Value::Time(_) => return None,
    })
}

fn has(subject: Subject, place: Place, text: &str, truth: bool) -> Shape {
    let text = text.into();
    let side = if truth { Values::With } else { Values::Without };
    Shape::Is(subject, side(Piece { place, text }))
}

/// `whole` is the term as something that is not understood.
fn like(
    subject: Subject,
    pattern: &str,
    truth: bool,
    whole: impl Fn() -> Option<Shape>,
) -> Option<Shape> {
    let pieces: Vec<_> = pattern.split(['%', '_']).collect();
    let is_simple = !pattern.contains('_');
    match pieces[..] {
        [text] if truth => Some(Shape::Is(subject, Values::only(Value::Text(text.into())))),
        [text, ""] if is_simple => Some(has(subject, Place::Start, text, truth)),
        ["", text] if is_simple => Some(has(subject, Place::End, text, truth)),
        ["", text, ""] if is_simple => Some(has(subject, Place::Anywhere, text, truth)),
        // The pieces follow from the whole, and let simpler patterns cover it.
        [first, ref between @ .., last] if truth => {
            let between = between.iter().map(|&text| (Place::Anywhere, text));
            let pieces = [(Place::Start, first), (Place::End, last)].into_iter();
            let pieces = pieces.chain(between).filter(|(_, text)| !text.is_empty());
            let pieces = pieces.map(|(place, text)| has(subject.clone(), place, text, true));
            Some(Shape::all(pieces.chain([whole()?])))
        }
        _ => whole(),
    }
}
