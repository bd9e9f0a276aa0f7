//! From text to a syntax tree. Keywords are ordinary words that the parser recognises by their
//! place, so none is reserved.

pub(crate) mod ast;
mod clause;
mod definitions;
pub(crate) mod duration;
mod expression;
pub(crate) mod functions;
mod lexer;
pub(crate) mod outline;
mod output;
mod parser;
mod shapes;
mod statement;
pub(crate) mod written;

pub(crate) use lexer::spelt;

use crate::report::Report;

/// The statements of `source` that are well formed. The others are reported.
pub(crate) fn parse(source: &str, report: &mut Report) -> ast::File {
    let tokens = lexer::tokens(source, report);
    let (tokens, time_zone) = definitions::expand(source, &tokens, report);
    ast::File {
        time_zone,
        ..parser::Parser::new(source, tokens, report).file()
    }
}
