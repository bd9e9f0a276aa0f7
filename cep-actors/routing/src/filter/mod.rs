//! Filters: which events someone wants, or may publish.

mod code;
mod cover;
mod event;
mod expr;
mod needs;
mod parse;
mod shape;
pub(crate) mod values;
mod zone;

#[cfg(test)]
pub(crate) mod tests;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use cedro::{Instant, Value};
use cedro_clauses::plan::Offset;
use jiff::tz::TimeZone;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use code::{Code, Decoded};
pub use event::{Event, type_key};
pub use needs::needs;
pub(crate) use shape::{Shape, Subject};

use cover::Proof;
use parse::MAX_TYPE_BYTES;
use values::Values;
use zone::{MAX_OFFSETS, Zone};

/// The most that a parsed filter takes in a binary format: its type, condition and time zone.
pub const MAX_FILTER_BYTES: usize = 64 << 10;

/// `Type`, `Type(condition)`, `*` or `*(condition)`, with a condition of the query language.
///
/// Clones are cheap. Filters that differ only in spacing or in the letter case of names are equal.
///
/// ```
/// use cedro_routing::{Event, Filter};
///
/// let warm: Filter = "Reading(celsius > 20)".parse()?;
/// let hot: Filter = "reading(celsius >= 30 AND room LIKE 'lab%')".parse()?;
/// assert!(warm.covers(&hot) && !hot.covers(&warm));
///
/// let event = Event::new("Reading", cedro::Instant::ZERO, r#"{"celsius": 25}"#);
/// assert!(warm.accepts(&event) && !hot.accepts(&event));
/// # Ok::<(), cedro_routing::FilterError>(())
/// ```
#[derive(Clone)]
pub struct Filter(Arc<Parts>);

struct Parts {
    /// As written, and its key.
    event_type: Option<(Box<str>, String)>,
    /// As written, and compiled.
    condition: Option<(Box<str>, Code)>,
    shape: Shape,
}

/// Why a text is no filter. It displays as a sentence that names the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilterError(String);

impl Filter {
    /// `*`, which accepts every event.
    pub fn all() -> Self {
        Self::assemble(None, None, None)
    }

    /// Accepts every event of one type.
    pub fn of_type(name: &str) -> Self {
        Self::assemble(Some(name), None, None)
    }

    /// Reads a filter. `zone` is that of `hour` and `weekday`.
    ///
    /// # Errors
    /// As [`Filter::new`], or the text has none of the four forms.
    pub fn parse(text: &str, zone: &TimeZone) -> Result<Self, FilterError> {
        Self::read(text, || Zone::new(&cedro_lang::offsets(zone)))
    }

    /// A filter from its parts. Without a type it is for all types.
    ///
    /// # Errors
    /// The condition does not compile or is longer than 16 KiB, or the type is longer than 1 KiB.
    pub fn new(
        event_type: Option<&str>,
        condition: Option<&str>,
        zone: &TimeZone,
    ) -> Result<Self, FilterError> {
        Self::build(event_type, condition, || {
            Zone::new(&cedro_lang::offsets(zone))
        })
    }

    fn read(text: &str, zone: impl FnOnce() -> Zone) -> Result<Self, FilterError> {
        let (event_type, condition) = parse::split(text).map_err(FilterError)?;
        Self::build(event_type.as_deref(), condition, zone)
    }

    fn build(
        event_type: Option<&str>,
        condition: Option<&str>,
        zone: impl FnOnce() -> Zone,
    ) -> Result<Self, FilterError> {
        if let Some(length) = event_type.map(str::len).filter(|&it| it > MAX_TYPE_BYTES) {
            return Err(FilterError(format!(
                "the type has {length} bytes, and the limit is {MAX_TYPE_BYTES}"
            )));
        }
        let Some(text) = condition else {
            return Ok(Self::assemble(event_type, None, None));
        };
        let expr = parse::check(event_type, text).map_err(FilterError)?;
        let zone = expr::reads_calendar(&expr).then(zone).unwrap_or_default();
        let (code, shape) = (Code::new(&expr, &zone).zip(Shape::of(&expr, &zone)))
            .ok_or_else(|| FilterError("the condition has too many constants".into()))?;
        Ok(Self::assemble(
            event_type,
            Some((text.trim().into(), code)),
            Some(shape),
        ))
    }

    fn assemble(
        event_type: Option<&str>,
        condition: Option<(Box<str>, Code)>,
        shape: Option<Shape>,
    ) -> Self {
        let event_type = event_type.map(|name| (name.into(), type_key(name)));
        let of_type = (event_type.iter())
            .map(|(_, key)| Shape::Is(Subject::Type, Values::only(Value::Text(key.clone()))));
        Self(Arc::new(Parts {
            shape: Shape::all(shape.into_iter().chain(of_type)),
            event_type,
            condition,
        }))
    }

    /// Its type as written, unless it is for all types.
    pub fn event_type(&self) -> Option<&str> {
        self.0.event_type.as_ref().map(|(name, _)| &**name)
    }

    /// The [`type_key`] of its type.
    pub fn type_key(&self) -> Option<&str> {
        self.0.event_type.as_ref().map(|(_, key)| key.as_str())
    }

    /// Whether it is for this type, or for all.
    pub fn admits_type(&self, name: &str) -> bool {
        self.event_type() == Some(name) || self.type_key().is_none_or(|key| key == type_key(name))
    }

    /// Its condition as written. It may end in a comment.
    pub fn condition(&self) -> Option<&str> {
        self.0.condition.as_ref().map(|(text, _)| &**text)
    }

    /// Whether it looks at more than the type.
    pub fn has_condition(&self) -> bool {
        self.0.condition.is_some()
    }

    /// Whether a query's `Type(condition)` would take the event.
    pub fn accepts(&self, event: &Event) -> bool {
        self.accepts_parts(&event.event_type, event.time, &event.json)
    }

    /// As [`Filter::accepts`]. No condition is true of what is not a JSON object.
    pub fn accepts_parts(&self, event_type: &str, time: Instant, json: &[u8]) -> bool {
        self.admits_type(event_type)
            && self.code().is_none_or(|code| {
                let wanted = |name: &str| code.fields().find(|&field| field == name);
                code.holds(&Decoded::new((event_type, time, json), wanted))
            })
    }

    /// True only if it accepts every event that `other` accepts. It may be false all the same:
    /// `a < 5 OR a > 3` is not seen to cover `a > 0`.
    pub fn covers(&self, other: &Self) -> bool {
        (other.has_condition() || !self.has_condition())
            && self
                .type_key()
                .is_none_or(|key| other.type_key() == Some(key))
            && (self == other || Proof::new().implies(other.shape(), self.shape()))
    }

    /// False only if no event is accepted by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.type_key().zip(other.type_key())).is_none_or(|(one, other)| one == other)
            && !Proof::new().excludes(self.shape(), other.shape())
    }

    /// Roughly its size in a message.
    pub(crate) fn weight(&self) -> usize {
        let text = self.event_type().into_iter().chain(self.condition());
        let offsets = self.code().map_or(0, |code| code.zone().offsets().len());
        8 + text.map(str::len).sum::<usize>() + 16 * offsets
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub(crate) fn code(&self) -> Option<&Code> {
        self.0.condition.as_ref().map(|(_, code)| code)
    }

    fn identity(&self) -> (Option<&str>, Option<(&str, &Zone)>) {
        (self.type_key(), self.code().map(Code::identity))
    }
}

impl FromStr for Filter {
    type Err = FilterError;

    /// In UTC.
    fn from_str(text: &str) -> Result<Self, FilterError> {
        Self::read(text, Zone::default)
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.event_type() {
            None => f.write_str("*"),
            Some(name) if !name.is_empty() && name.chars().all(parse::is_bare) => f.write_str(name),
            Some(name) => f.write_str(&expr::backquoted(name)),
        }?;
        (self.0.condition.iter()).try_for_each(|(text, _)| write!(f, "({text})"))
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.identity() == other.identity()
    }
}

impl Eq for Filter {}

impl Ord for Filter {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for Filter {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Filter {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// Its text, and the offsets of its zone if it reads the calendar in another than UTC.
impl Serialize for Filter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let offsets = self.code().map_or(&[][..], |code| code.zone().offsets());
        (self.to_string(), offsets).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Filter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, offsets) = <(String, Vec<Offset>)>::deserialize(deserializer)?;
        if offsets.len() > MAX_OFFSETS {
            return Err(D::Error::custom(format_args!(
                "a filter's time zone has more than {MAX_OFFSETS} offsets"
            )));
        }
        Self::read(&text, || Zone::new(&offsets)).map_err(D::Error::custom)
    }
}

impl fmt::Display for FilterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for FilterError {}
