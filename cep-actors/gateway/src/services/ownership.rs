//! What a service or a pattern may do to the gateway's queries: whatever leaves the others as they are.

use cedro::Options;
use cedro_lang::{Statement, StatementKind, fold, statements};

use super::Denial;
use super::record::{self, Record, Service};
use crate::Error;
use crate::catalogue::{Catalogue, Compiled, Refusal};

/// The name of the service that runs a query.
pub(super) fn owner<'a>(record: &'a Record, query: &str) -> Option<&'a str> {
    let found = record.iter().find(|(_, it)| fold(&it.query) == fold(query));
    found.map(|(name, _)| name.as_str())
}

/// Stops a start at which the query file would take over a service's query.
pub(crate) fn check_file(saved: Option<&[u8]>, (name, text): (&str, &str)) -> Result<(), Error> {
    let record = record::decode(saved).map_err(Error::new)?;
    for query in of_kind(text, true) {
        if let Some(service) = owner(&record, &query.name) {
            return Err(Error::new(format_args!(
                "{name}: the service `{service}` has a query `{}` already; \
                 rename this one, or take it out until that service is removed",
                query.name
            )));
        }
    }
    Ok(())
}

/// The queries of a text, or else its declarations.
fn of_kind(text: &str, is_query: bool) -> impl Iterator<Item = Statement> {
    let all = statements(text).into_iter();
    all.filter(move |it| (it.kind == StatementKind::Query) == is_query)
}

fn is_same_name(one: &Statement, other: &Statement) -> bool {
    let is_zone = one.kind == StatementKind::TimeZone;
    one.kind == other.kind && (is_zone || fold(&one.name) == fold(&other.name))
}

/// Whether `text` may rest on a declaration. In doubt, as for a name in a comment, it does.
fn may_use(text: &str, declaration: &Statement) -> bool {
    let (text, name) = (fold(text), fold(&declaration.name).replace('`', "``"));
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let stands_alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word)
    };
    declaration.kind == StatementKind::TimeZone || text.match_indices(&name).any(stands_alone)
}

/// Who else has a claim on a declaration, beside the service whose text is `own`.
fn other_user(catalogue: &Catalogue, declaration: &Statement, own: &[Statement]) -> Option<String> {
    if of_kind(&catalogue.file_source(), false).any(|it| is_same_name(&it, declaration)) {
        return Some("the query file".into());
    }
    // A declaration that the service brought can be shared, so only its query is passed over.
    let is_own = |it: &Statement| {
        is_same_name(it, declaration)
            || it.kind == StatementKind::Query && own.iter().any(|own| is_same_name(own, it))
    };
    let mut others = statements(&catalogue.source()).into_iter();
    let user = others.find(|it| !is_own(it) && may_use(&it.text, declaration));
    user.map(|it| format!("`{}`", it.name))
}

/// The name of the one query in a service's text.
pub(super) fn query_name(text: &str) -> Result<String, Denial> {
    match &of_kind(text, true).collect::<Vec<_>>()[..] {
        [query] => Ok(query.name.clone()),
        _ => Err(Denial::Invalid(
            "query: it must hold one query, which begins `EVENT NAME WHEN`".into(),
        )),
    }
}

/// The queries with that of the service `name` put in.
pub(super) fn put(
    (catalogue, record): (&Catalogue, &Record),
    name: &str,
    service: &Service,
    options: &Options,
) -> Result<Compiled, Denial> {
    let query = &service.query;
    let conflict = match (record.get(name), owner(record, query)) {
        (_, Some(owner)) if owner == name => None,
        (_, Some(owner)) => Some(format!(
            "the service `{owner}` has a query `{query}` already"
        )),
        (Some(old), None) => Some(format!(
            "this service's query is named `{}`; remove the service to give it another",
            old.query
        )),
        (None, None) => is_taken(catalogue, query)
            .then(|| format!("there is a query `{query}` already; give this one another name")),
    };
    if let Some(why) = conflict {
        return Err(Denial::Conflict(why));
    }
    add(catalogue, query, &service.text, options)
}

/// Whether a query of this name runs, or is in the query file.
pub(crate) fn is_taken(catalogue: &Catalogue, query: &str) -> bool {
    catalogue.query(query).is_some()
        || of_kind(&catalogue.file_source(), true).any(|it| fold(&it.name) == fold(query))
}

/// The queries with the one in `text` put in, unless its declarations would change another.
pub(crate) fn add(
    catalogue: &Catalogue,
    query: &str,
    text: &str,
    options: &Options,
) -> Result<Compiled, Denial> {
    let compiled = (catalogue.put(query, text, options)).map_err(refused(Denial::Invalid))?;
    let (own, running) = (statements(text), statements(&catalogue.source()));
    for given in of_kind(text, false) {
        if !running.contains(&given)
            && let Some(user) = other_user(catalogue, &given, &own)
        {
            return Err(Denial::Conflict(format!(
                "`{}` would change {user}; leave it out, or write it as the gateway has it",
                given.text
            )));
        }
    }
    Ok(compiled)
}

/// The queries without that of a service.
pub(super) fn delete(
    catalogue: &Catalogue,
    service: &Service,
    options: &Options,
) -> Result<Compiled, Denial> {
    let left = without(catalogue, &service.text);
    left.compile(options).map_err(refused(Denial::Conflict))
}

/// Takes out the query in `text`, and its declarations that nothing else uses.
pub(crate) fn without(catalogue: &Catalogue, text: &str) -> Catalogue {
    let (own, mut left) = (statements(text), catalogue.clone());
    // From the last, so that a constant is free once those made from it have gone.
    for statement in own.iter().rev() {
        if statement.kind == StatementKind::Query || other_user(&left, statement, &own).is_none() {
            left.remove(&statement.text);
        }
    }
    left
}

pub(crate) fn refused(as_denial: fn(String) -> Denial) -> impl Fn(Refusal) -> Denial {
    move |refusal| as_denial(Error::from(refusal).to_string().trim_end().into())
}
