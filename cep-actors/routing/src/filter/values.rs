//! The sets of values for which a simple term is true, and how such sets relate.

use std::cmp::Ordering;

use cedro_clauses::{Value, compare_mixed, spelled_number};

/// A set of values.
#[derive(Clone, Debug)]
pub(crate) enum Values {
    Missing,
    /// All but the missing one.
    Present,
    Range(Range),
    /// The texts that have this piece.
    With(Piece),
    /// The texts that lack it.
    Without(Piece),
}

/// The values of one kind between two cuts. It is never empty by its bounds.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    pub kind: Kind,
    pub low: Cut,
    pub high: Cut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Truth,
    Duration,
    Text,
    Number,
    /// Numbers, and texts by the number that they spell.
    Numeric,
}

/// A place between values.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) enum Cut {
    First,
    At(Point, Side),
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Side {
    Below,
    Above,
}

/// A value, ordered among those of its kind.
#[derive(Clone, Debug)]
pub(crate) struct Point(pub Value<String>);

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Start,
    End,
    Anywhere,
}

impl PartialOrd for Point {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (&self.0, &other.0) {
            (Value::Int(a), Value::Int(b)) | (Value::Duration(a), Value::Duration(b)) => {
                a.partial_cmp(b)
            }
            (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
            (&Value::Int(a), &Value::Float(b)) => compare_mixed(a, b),
            (&Value::Float(a), &Value::Int(b)) => compare_mixed(b, a).map(Ordering::reverse),
            (Value::Bool(a), Value::Bool(b)) => a.partial_cmp(b),
            (Value::Text(a), Value::Text(b)) => a.partial_cmp(b),
            _ => None,
        }
    }
}

impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl Kind {
    fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Numeric)
    }

    fn has_texts(self) -> bool {
        matches!(self, Self::Text | Self::Numeric)
    }
}

impl Range {
    /// What it has in common with a range of comparable values.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let low = if self.low < other.low { other } else { self };
        let high = if self.high > other.high { other } else { self };
        (low.low < high.high).then(|| Self {
            kind: self.kind,
            low: low.low.clone(),
            high: high.high.clone(),
        })
    }

    fn has(&self, value: Value<String>) -> bool {
        let below = Cut::At(Point(value), Side::Below);
        self.low <= below && below < self.high
    }
}

impl Piece {
    fn is_in(&self, text: &str) -> bool {
        match self.place {
            Place::Start => text.starts_with(&self.text),
            Place::End => text.ends_with(&self.text),
            Place::Anywhere => text.contains(&self.text),
        }
    }

    fn implies(&self, other: &Self) -> bool {
        (other.place == self.place || other.place == Place::Anywhere) && other.is_in(&self.text)
    }
}

impl Values {
    /// A set that holds this value and no other that a comparison could tell from it.
    pub fn only(value: Value<String>) -> Self {
        let kind = match value {
            Value::Missing => return Self::Missing,
            Value::Time(_) => return Self::Present,
            Value::Bool(_) => Kind::Truth,
            Value::Int(_) | Value::Float(_) => Kind::Number,
            Value::Duration(_) => Kind::Duration,
            Value::Text(_) => Kind::Text,
        };
        Self::Range(Range {
            kind,
            low: Cut::At(Point(value.clone()), Side::Below),
            high: Cut::At(Point(value), Side::Above),
        })
    }

    /// The text, if the set is just one.
    pub fn one_text(&self) -> Option<&str> {
        match self {
            Self::Range(Range {
                low: Cut::At(Point(Value::Text(low)), _),
                high: Cut::At(Point(Value::Text(high)), _),
                ..
            }) if low == high => Some(low),
            _ => None,
        }
    }

    fn has_text(&self, text: &str) -> bool {
        match self {
            Self::Missing => false,
            Self::Present => true,
            Self::With(piece) => piece.is_in(text),
            Self::Without(piece) => !piece.is_in(text),
            Self::Range(range) => match (range.kind, spelled_number(text)) {
                (Kind::Text, _) => range.has(Value::Text(text.into())),
                (Kind::Numeric, number) => !number.is_missing() && range.has(number),
                _ => false,
            },
        }
    }

    /// True only if each of these is one of `other`.
    pub(super) fn is_within(&self, other: &Self) -> bool {
        if let Some(text) = self.one_text() {
            return other
                .one_text()
                .map_or_else(|| other.has_text(text), |one| one == text);
        }
        match (self, other) {
            (Self::Missing, other) => matches!(other, Self::Missing),
            (_, Self::Present) => true,
            (Self::Range(a), Self::Range(b)) => {
                (a.kind == b.kind || (a.kind, b.kind) == (Kind::Number, Kind::Numeric))
                    && b.low <= a.low
                    && a.high <= b.high
            }
            (Self::With(a), Self::With(b)) | (Self::Without(b), Self::Without(a)) => a.implies(b),
            _ => false,
        }
    }

    /// True only if none of these is one of `other`.
    pub(super) fn is_apart_from(&self, other: &Self) -> bool {
        self.rules_out(other) || other.rules_out(self)
    }

    fn rules_out(&self, other: &Self) -> bool {
        if let Some(text) = self.one_text() {
            return !other.has_text(text);
        }
        match (self, other) {
            (Self::Missing, other) => !matches!(other, Self::Missing),
            (Self::Range(a), Self::Range(b)) => {
                match a.kind == b.kind || (a.kind.is_numeric() && b.kind.is_numeric()) {
                    true => a.intersection(b).is_none(),
                    false => !(a.kind.has_texts() && b.kind.has_texts()),
                }
            }
            (Self::Range(range), Self::With(_) | Self::Without(_)) => !range.kind.has_texts(),
            (Self::With(a), Self::With(b)) => {
                a.place == b.place && a.place != Place::Anywhere && !a.implies(b) && !b.implies(a)
            }
            (Self::With(a), Self::Without(b)) => a.implies(b),
            _ => false,
        }
    }
}
