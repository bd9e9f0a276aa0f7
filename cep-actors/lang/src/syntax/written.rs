//! A file's text, for writing pieces of it again where they have to stand alone.

use std::collections::HashMap;

use super::ast::{self, Argument, ClauseKind};
use super::lexer::{self, Token};
use super::{definitions, parse, spelt};
use crate::Span;
use crate::report::Report;

/// A file that compiles.
pub(crate) struct Written<'a> {
    source: &'a str,
    /// With the constants put in.
    tokens: Vec<Token>,
    pub tree: ast::File,
    aliases: HashMap<Span, String>,
}

impl<'a> Written<'a> {
    pub(crate) fn new(source: &'a str) -> Self {
        let report = &mut Report::default();
        let (tokens, _) = definitions::expand(source, &lexer::tokens(source, report), report);
        let (tree, mut aliases) = (parse(source, report), HashMap::new());
        for query in &tree.queries {
            note_aliases(&query.clause, &mut aliases);
        }
        Self {
            source,
            tokens,
            tree,
            aliases,
        }
    }

    /// The alias of the clause that stands there.
    pub(crate) fn alias(&self, clause: Span) -> Option<&str> {
        self.aliases.get(&clause).map(String::as_str)
    }

    /// What stands there, on one line, without comments and with the constants put in. A token is
    /// replaced if `renamed` has its offset.
    pub(crate) fn text(&self, span: Span, renamed: &HashMap<usize, String>) -> String {
        let first = (self.tokens).partition_point(|token| token.span.start < span.start);
        let inside = self.tokens[first..].iter();
        let (mut text, mut last_end) = (String::new(), None);
        for token in inside.take_while(|token| token.span.start < span.end) {
            if last_end.is_some_and(|end| end != token.text.start) {
                text.push(' ');
            }
            let own = &self.source[token.text.start..token.text.end];
            text += renamed.get(&token.span.start).map_or(own, String::as_str);
            last_end = Some(token.text.end);
        }
        text
    }
}

fn note_aliases(clause: &ast::Clause, aliases: &mut HashMap<Span, String>) {
    if let Some(alias) = &clause.alias {
        aliases.insert(clause.span, quoted(&alias.text));
    }
    match &clause.kind {
        ClauseKind::Event(..) => {}
        ClauseKind::Shaped(shaped) => {
            (shaped.operands.iter()).for_each(|operand| note_aliases(operand, aliases));
        }
        ClauseKind::Compound(_, arguments) => {
            for argument in arguments {
                if let Argument::Clause(operand) = argument {
                    note_aliases(operand, aliases);
                }
            }
        }
    }
}

/// A name as one token: in backquotes unless it is a word that no keyword is likely to be.
pub(crate) fn quoted(name: &str) -> String {
    const KEYWORDS: &str = "not true false null distinct as and or in is like between event input \
        when where partition match deadline output const timezone at by for remove table";
    let is_keyword = (KEYWORDS.split(' ')).any(|word| word.eq_ignore_ascii_case(name));
    if is_keyword || name.contains('.') {
        format!("`{}`", name.replace('`', "``"))
    } else {
        spelt(name)
    }
}
