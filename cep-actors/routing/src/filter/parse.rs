//! From a filter's text to its type and its checked condition.

use cedro_clauses::code::Binary;
use cedro_lang::checked::Expr;
use cedro_lang::{Diagnostic, fold};

use super::expr::{backquoted, compare_types_without_case, fix_type};

/// Of a condition's text.
pub(super) const MAX_CONDITION_BYTES: usize = 16 << 10;
/// Of a type's name, as in a query.
pub(super) const MAX_TYPE_BYTES: usize = 1 << 10;

const FORMS: &str = "a filter is `Type`, `Type(condition)`, `*` or `*(condition)`";

/// Whether a type's name can hold this without backquotes.
pub(super) fn is_bare(letter: char) -> bool {
    letter.is_alphanumeric() || "_.-/:".contains(letter)
}

/// The type, unless it is `*`, and the condition.
pub(super) fn split(text: &str) -> Result<(Option<String>, Option<&str>), String> {
    let text = text.trim();
    let (event_type, rest) = if let Some(rest) = text.strip_prefix('*') {
        (None, rest)
    } else if let Some(mut rest) = text.strip_prefix('`') {
        let mut name = String::new();
        loop {
            let parts = rest.split_once('`');
            let (part, after) = parts.ok_or("the filter's type has no closing backquote")?;
            name.push_str(part);
            match after.strip_prefix('`') {
                Some(more) => rest = more,
                None => break (Some(name), after),
            }
            name.push('`');
        }
    } else {
        match text.split_at(text.find(|c| !is_bare(c)).unwrap_or(text.len())) {
            ("", _) => return Err(format!("the filter begins with no type: {FORMS}")),
            (name, rest) => (Some(name.into()), rest),
        }
    };
    let rest = rest.trim_start();
    let column = text[..text.len() - rest.len()].chars().count() + 1;
    match rest.strip_prefix('(').map(|open| open.strip_suffix(')')) {
        None if rest.is_empty() => Ok((event_type, None)),
        None => Err(format!("column {column} of the filter: {FORMS}")),
        Some(None) => Err(format!("the filter does not end in `)`: {FORMS}")),
        Some(condition) => Ok((event_type, condition)),
    }
}

/// Checks a condition, in which bare names are fields. An error names the column.
pub(super) fn check(event_type: Option<&str>, text: &str) -> Result<Expr, String> {
    if text.len() > MAX_CONDITION_BYTES {
        let length = text.len();
        return Err(format!(
            "the condition has {length} bytes, and the limit is {MAX_CONDITION_BYTES}"
        ));
    }
    if text.trim().is_empty() {
        return Err("the condition is empty".into());
    }
    check_brackets(text)?;
    let name = match event_type {
        None | Some("") => "Event".into(),
        Some(name) => name.replace(['\n', '\r'], " "),
    };
    let query = match fold(&name).as_str() {
        "accepted" => "Passed",
        _ => "Accepted",
    };
    let head = format!("EVENT {query} WHEN {}((", backquoted(&name));
    // The line feed ends a comment.
    let (file, diagnostics) = cedro_lang::check(&format!("{head}{text}\n))"));
    if let Some(first) = diagnostics.iter().find(|it| it.is_error()) {
        return Err(describe(first, text, head.len()));
    }
    let query = file.and_then(|mut file| file.queries.pop());
    let mut terms = query.into_iter().flat_map(|query| query.clause.filters);
    let first = terms.next().ok_or("the text is not a condition")?;
    let rest: Vec<_> = terms.map(|term| (Binary::And, term)).collect();
    let mut expr = match rest.is_empty() {
        true => first,
        false => Expr::Fold(Box::new(first), rest),
    };
    match event_type {
        Some(_) => fix_type(&mut expr, &name),
        None => compare_types_without_case(&mut expr),
    }
    Ok(expr)
}

/// Refuses a text that would close the brackets around it, or leave them open.
fn check_brackets(text: &str) -> Result<(), String> {
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(first) = text[at..].chars().next() {
        let after = at + first.len_utf8();
        let until = |ends: &[char]| text[after..].find(ends).map(|length| after + length + 1);
        let skipped = match first {
            '\'' | '"' | '`' => until(&[first, '\n', '\r']),
            '-' | '/' if text[after..].starts_with(first) => until(&['\n', '\r']),
            '(' => {
                open.push(at);
                Some(after)
            }
            ')' if open.pop().is_none() => {
                let place = place(text, at);
                return Err(format!("{place}: this `)` closes nothing"));
            }
            _ => Some(after),
        };
        // What has no end is a comment, or a fault that the compiler reports.
        let Some(next) = skipped else { break };
        at = next;
    }
    match open.pop() {
        Some(at) => Err(format!("{}: this `(` is never closed", place(text, at))),
        None => Ok(()),
    }
}

fn describe(error: &Diagnostic, text: &str, offset: usize) -> String {
    let at = error.span().start.saturating_sub(offset);
    if at > text.len() {
        return format!("{}: the condition stops short", place(text, text.len()));
    }
    format!("{}: {}", place(text, at), error.message())
}

fn place(text: &str, at: usize) -> String {
    let before = text.get(..at).unwrap_or(text);
    let line = before.rsplit('\n').next().unwrap_or_default();
    let column = line.chars().count() + 1;
    match before.matches('\n').count() {
        0 => format!("column {column} of the condition"),
        above => format!("line {}, column {column} of the condition", above + 1),
    }
}
