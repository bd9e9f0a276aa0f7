//! From a syntax tree to [`checked::File`]: resolves names, checks types and places terms.

mod aggregate;
mod catalogue;
mod clause;
mod cycles;
mod formulas;
mod lint;
mod operators;
mod partition;
mod place;
mod query;
mod read;
mod shapes;
mod value;

use std::collections::HashMap;

use crate::report::Report;
use crate::syntax::{self, ast};
use crate::{Diagnostic, Span, checked, limits};
use catalogue::Catalogue;

/// Parses and checks the text of a query file.
///
/// Returns the checked file, unless there is an error, and the errors and warnings in the order
/// of the text. There are at most 50; if there would be more, the last one counts the rest.
///
/// ```
/// let (file, diagnostics) = cedro_lang::check("EVENT Silent WHEN UNLESS(Beat, Beat, 10 s)");
/// assert_eq!(file.unwrap().queries[0].name, "Silent");
/// assert!(diagnostics.is_empty());
///
/// let (file, diagnostics) = cedro_lang::check("INPUT Motion()  EVENT Seen WHEN Moton");
/// assert!(file.is_none());
/// assert!(diagnostics[0].render("a.cedr", "", false).contains("did you mean `Motion`?"));
/// ```
pub fn check(source: &str) -> (Option<checked::File>, Vec<Diagnostic>) {
    check_with(source, &Extensions::default())
}

/// What an application adds to the language.
#[derive(Clone, Debug, Default)]
pub struct Extensions {
    /// At most 256 functions: each one's folded name, and how many arguments it takes. One that has
    /// the name of a built-in function takes its place.
    pub functions: Vec<(String, u8)>,
    /// Its workers.
    pub workers: Vec<checked::Worker>,
    /// Whether an event may be undeclared although others are declared.
    pub open_world: bool,
}

/// As [`check`], for an application that adds to the language.
pub fn check_with(
    source: &str,
    extensions: &Extensions,
) -> (Option<checked::File>, Vec<Diagnostic>) {
    if source.len() > limits::FILE_BYTES {
        let (most, size) = (limits::FILE_BYTES >> 20, source.len());
        let message =
            format!("a query file may have at most {most} MiB, and this has {size} bytes");
        let error = Diagnostic::error(Span::default(), message).help("is this the file of events?");
        return (None, vec![error]);
    }
    let mut report = Report::default();
    let tree = syntax::parse(source, &mut report);
    let file = file(source, &tree, extensions, &mut report);
    ((report.error_count() == 0).then_some(file), report.finish())
}

fn file(
    source: &str,
    tree: &ast::File,
    extensions: &Extensions,
    report: &mut Report,
) -> checked::File {
    refuse_equal_names(&tree.queries, report);
    let mut catalogue = Catalogue::new(tree, extensions.open_world, report);
    catalogue.extensions = extensions.clone();
    // Producers go first, so that a reader knows their fields and the types of those.
    let mut queries: Vec<_> = cycles::order(&tree.queries, &catalogue, report)
        .into_iter()
        .filter_map(|index| query::check(source, &tree.queries[index], &mut catalogue, report))
        .collect();
    queries.sort_by_key(|query| query.span);
    if tree.queries.is_empty() && report.error_count() == 0 {
        let warning = Diagnostic::warning(Span::default(), "the file holds no query");
        report.add(warning.help("a query reads `EVENT Name WHEN clause`"));
    }
    checked::File {
        types: catalogue.into_types(),
        queries,
        functions: extensions
            .functions
            .iter()
            .map(|(name, _)| name.clone())
            .collect(),
        workers: extensions.workers.clone(),
        time_zone: tree
            .time_zone
            .as_ref()
            .and_then(|name| crate::zone::named(name, report)),
    }
}

fn refuse_equal_names(queries: &[ast::Query], report: &mut Report) {
    let mut seen = HashMap::new();
    for ast::Query { name, .. } in queries {
        let first = *seen.entry(name.folded()).or_insert(name.span);
        if first != name.span {
            let shared = syntax::spelt(&name.text);
            report.add(
                Diagnostic::error(
                    name.span,
                    format!("there are two queries named `{}`", name.text),
                )
                .also(first, "the first one")
                .help(format!(
                    "rename one; with `OUTPUT {shared}` it still produces that type"
                )),
            );
        }
    }
}
