//! Judges a query's text as installing it would, for an editor.

use cedro::Options;
use cedro_lang::{Diagnostic, Span, StatementKind, statements};
use serde_json::{Value as Json, json};

use crate::catalogue::{Catalogue, Refusal};

/// `skipped` is how many UTF-16 units of the body came before `text`.
pub(crate) fn check(catalogue: &Catalogue, text: &str, skipped: usize, options: &Options) -> Json {
    let mut queries = statements(text);
    queries.retain(|statement| statement.kind == StatementKind::Query);
    let name = queries.first().map(|query| query.name.as_str());
    let name = name.filter(|name| !name.is_empty());
    let mut found = match catalogue.as_written(text, options) {
        Ok(program) => program.warnings().to_vec(),
        Err(error) => error.diagnostics().to_vec(),
    };
    found.retain(|it| it.is_error() || it.span().start <= text.len());
    if !found.iter().any(Diagnostic::is_error) {
        let why = match name.map(|name| catalogue.put(name, text, options)) {
            Some(Ok(_)) => None,
            Some(Err(Refusal::Compile(why))) => Some(why.trim_end().into()),
            _ => Some("the text must hold one query, which begins `EVENT Name WHEN`".to_owned()),
        };
        found.extend(why.map(|why| Diagnostic::error(Span::default(), why)));
    }
    let described = found.iter().map(|it| describe(it, text, skipped));
    json!({
        "name": name,
        "ok": !found.iter().any(Diagnostic::is_error),
        "diagnostics": described.collect::<Vec<_>>(),
    })
}

fn describe(diagnostic: &Diagnostic, text: &str, skipped: usize) -> Json {
    let (span, place) = match diagnostic.span() {
        span if span.start <= text.len() => (span, ""),
        _ => (Span::default(), "in the gateway's other statements: "),
    };
    let before = |offset| &text[..text.floor_char_boundary(offset)];
    let units = |offset| skipped + before(offset).encode_utf16().count();
    let lines = before(span.start).split('\n');
    json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "message": format!("{place}{}", diagnostic.message()),
        "help": help(diagnostic),
        "line": lines.clone().count(),
        "column": 1 + lines.clone().next_back().map_or(0, |line| line.chars().count()),
        "from": units(span.start),
        "to": units(span.end.max(span.start)),
    })
}

/// What is printed beside the mark and below it. Drawn without a source, little else is left.
fn help(diagnostic: &Diagnostic) -> Option<String> {
    let drawn = diagnostic.render("", "", false);
    let mut footers = drawn.split("\n  = ");
    let mut lines = footers.next().unwrap_or("").lines();
    let label = lines.find_map(|line| line.strip_prefix("  | ^ "));
    let footers = footers.map(|footer| footer.split_once(": ").map_or(footer, |it| it.1));
    let lines = label.into_iter().chain(footers.flat_map(str::lines));
    let lines: Vec<_> = lines.map(str::trim).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
