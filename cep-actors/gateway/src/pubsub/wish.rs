//! What a subscription asks for, and what that does to the gateway's queries.

use cedro::{Options, Program};
use cedro_lang::{StatementKind, statements};
use cedro_routing::Filter;
use jiff::tz::TimeZone;

use super::{PubSubError, Registration, Registry};
use crate::Error;
use crate::catalogue::{Catalogue, Compiled};
use crate::services::{Denial, ownership};

const MAX_BYTES: usize = 256 << 10;

pub(crate) enum Wish {
    Filter(Filter),
    /// The name of its query.
    Pattern(String),
}

/// The names of the queries in a text. A filter has none, even on a type that is named `Event`.
fn queries(text: &str) -> Vec<String> {
    let all = statements(text).into_iter();
    let queries = all.filter(|it| it.kind == StatementKind::Query && !it.name.is_empty());
    queries.map(|it| it.name).collect()
}

/// A condition alone is one on events of any type.
pub(super) fn parse_filter(text: &str, zone: &TimeZone) -> Result<Filter, PubSubError> {
    if text.is_empty() || text.starts_with('{') {
        let why = "expected a filter as plain text, such as `Door(floor = 2)`";
        return Err(PubSubError::Invalid(why.into()));
    }
    let of_any_type = |error| Filter::new(None, Some(text), zone).or(Err(error));
    let filter = Filter::parse(text, zone).or_else(of_any_type);
    filter.map_err(|error| PubSubError::Invalid(error.to_string()))
}

impl Wish {
    pub fn parse(text: &str, zone: &TimeZone) -> Result<Self, PubSubError> {
        if text.len() > MAX_BYTES {
            let why = format!("a subscription has at most {MAX_BYTES} bytes");
            return Err(PubSubError::Invalid(why));
        }
        let why = "a pattern is one query; subscribe to each by itself";
        match (parse_filter(text, zone), &queries(text)[..]) {
            (Ok(filter), _) => Ok(Self::Filter(filter)),
            (Err(_), []) if Program::compile(&format!("EVENT Name WHEN {text}")).is_ok() => {
                let why = "this is a pattern, so it needs a name: put `EVENT Name WHEN` before it";
                Err(PubSubError::Invalid(why.into()))
            }
            (Err(error), []) => Err(error),
            (_, [query]) => Ok(Self::Pattern(query.clone())),
            _ => Err(PubSubError::Invalid(why.into())),
        }
    }

    pub fn query(&self) -> Option<&str> {
        match self {
            Self::Filter(_) => None,
            Self::Pattern(query) => Some(query),
        }
    }
}

/// Stops a start at which the query file would take over a subscription's query.
pub(crate) fn check_file(registry: &Registry, (file, text): (&str, &str)) -> Result<(), Error> {
    for query in queries(text) {
        if let Some(Registration { name, .. }) = registry.holder(&query, None).as_deref() {
            return Err(Error::new(format_args!(
                "{file}: the subscription `{name}` has a query `{query}` already; \
                 rename this one, or take it out until that subscription has ended"
            )));
        }
    }
    Ok(())
}

/// The queries once the subscription `name` has gone from `old` to `new`, if they change.
/// Subscriptions to the same pattern share its query, which goes with the last of them.
pub(super) fn recompile(
    (catalogue, registry): (&Catalogue, &Registry),
    name: &str,
    (old, new): (Option<&Registration>, Option<&Registration>),
    options: &Options,
) -> Result<Option<Compiled>, PubSubError> {
    let sharer = |query| registry.holder(query, Some(name));
    let leaving = old.filter(|it| it.wish.query().is_some_and(|query| sharer(query).is_none()));
    let left = leaving.map(|old| ownership::without(catalogue, &old.text));
    if let Some((new, query)) = new.and_then(|it| Some((it, it.wish.query()?))) {
        let running = left.as_ref().unwrap_or(catalogue);
        let why = match sharer(query) {
            Some(other) if statements(&other.text) == statements(&new.text) => None,
            Some(other) => Some(format!(
                "the subscription `{}` has a different query `{query}`; give this one another name",
                other.name
            )),
            None if ownership::is_taken(running, query) => Some(format!(
                "there is a query `{query}` already; give this one another name, \
                 or subscribe to that one's matches with their type as the filter"
            )),
            None => return Ok(Some(ownership::add(running, query, &new.text, options)?)),
        };
        why.map_or(Ok(()), |why| Err(PubSubError::Conflict(why)))?;
    }
    let compiled = left.map(|left| left.compile(options)).transpose();
    Ok(compiled.map_err(ownership::refused(Denial::Conflict))?)
}
