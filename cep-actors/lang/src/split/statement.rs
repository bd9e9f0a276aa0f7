//! Writes a clause, or a whole query, as a statement of its own.

use std::collections::HashMap;

use cedro_clauses::code::{Aggregate, Unary};
use cedro_kernel::Duration;

use super::PartInput;
use super::reads::{self, any_part, clause_at, events, expressions, slot, within};
use crate::checked::{Clause, ClauseKind, EventType, Expr, Field, File, Policy, Query, Read};
use crate::syntax::written::{Written, quoted};
use crate::{Span, fold};

/// A part that has no name yet.
pub(super) struct Draft {
    /// From `WHEN` up to `OUTPUT`.
    body: String,
    outputs: Vec<String>,
    pub fields: Vec<String>,
    pub reads_calendar: bool,
}

impl Draft {
    pub fn statement(&self, name: &str) -> String {
        let name = quoted(name);
        let outputs = match self.outputs.join(", ") {
            none if none.is_empty() => none,
            outputs => format!(" OUTPUT {name} {outputs}"),
        };
        format!("EVENT {name} {}{outputs}", self.body)
    }
}

pub(super) struct Writer<'a> {
    file: &'a File,
    written: Written<'a>,
}

impl<'a> Writer<'a> {
    pub fn new(file: &'a File, source: &'a str) -> Self {
        let written = Written::new(source);
        Self { file, written }
    }

    /// The file's `TIMEZONE`.
    pub fn time_zone(&self) -> Option<&str> {
        Some(&self.written.tree.time_zone.as_ref()?.text)
    }

    /// The clause at `path`, or why it cannot stand alone. `stand_in` gives the name of the part
    /// that takes a type's place.
    pub fn draft(
        &self,
        index: usize,
        path: &[usize],
        stand_in: impl Fn(usize) -> Option<String>,
    ) -> Result<Draft, &'static str> {
        let query = &self.file.queries[index];
        let clause = clause_at(&query.clause, path).ok_or("there is no such clause")?;
        let needed = match path {
            [] => reads::Needed::default(),
            _ => reads::redirect(&mut query.clone(), path),
        };
        if needed.shows_through_any {
            return Err("the alias of an ANY above it reads its type or key");
        }
        let own_outputs = query.outputs.iter().filter(|_| path.is_empty());
        let inner = within(clause);
        let all = (inner.iter().flat_map(|it| expressions(it))).chain(own_outputs.map(|it| &it.1));
        let all: Vec<_> = all.collect();
        let uses = |test: fn(&Expr) -> bool| all.iter().any(|expr| any_part(expr, &test));
        let has = |test: fn(ClauseKind) -> bool| inner.iter().any(|clause| test(clause.kind));
        if has(|kind| matches!(kind, ClauseKind::Clock(_))) {
            return Err("its STARTUP or EVERY goes by this gateway's start");
        }
        if has(|it| matches!(it, ClauseKind::Worker(_))) || uses(|it| matches!(it, Expr::Call(..)))
        {
            return Err("it runs the application's own code");
        }
        let reads_type = uses(|it| matches!(it, Expr::Read(read) if read.field == Field::Type))
            || needed.values.iter().any(|read| read.field == Field::Type);
        let mut renamed = HashMap::new();
        for (event_type, event) in events(clause) {
            let stand_in = stand_in(event_type);
            if stand_in.is_some() && reads_type {
                return Err("it reads `type`, and the matches that it takes have another there");
            }
            let name = stand_in.unwrap_or_else(|| self.file.types[event_type].name.clone());
            renamed.insert(event.span.start, quoted(&name));
        }

        let text = |span| self.written.text(span, &renamed);
        let mut fields: Vec<_> = query.outputs.iter().map(|it| it.0.clone()).collect();
        let outputs = if path.is_empty() {
            let outputs = self.written.tree.queries[index].sections.outputs.iter();
            let each = outputs.map(|output| match &output.name {
                Some(name) => format!("{} AS {}", text(output.value.span), quoted(&name.text)),
                None => text(output.value.span),
            });
            each.collect()
        } else {
            fields.truncate(query.partition.len());
            fields.extend((0..needed.values.len()).map(slot));
            let each =
                needed.values.iter().enumerate().map(|(at, read)| {
                    Some(format!("{} AS {}", self.value(clause, read)?, slot(at)))
                });
            (each.collect::<Option<_>>()).ok_or("a value that is read of it has no name")?
        };
        Ok(Draft {
            body: self.body(query, clause, path.is_empty(), text),
            outputs,
            fields,
            reads_calendar: uses(|expr| {
                use Unary::{Hour, Minute, TimeOfDay, Weekday};
                matches!(expr, Expr::Unary(Hour | Minute | Weekday | TimeOfDay, _))
            }),
        })
    }

    fn body(
        &self,
        query: &Query,
        clause: &Clause,
        is_whole: bool,
        text: impl Fn(Span) -> String,
    ) -> String {
        let mut body = format!("WHEN {}", text(clause.span));
        if let Some(alias) = self.written.alias(clause.span) {
            body += &format!(" AS {alias}");
        }
        let inner = within(clause).into_iter();
        let terms = inner.flat_map(|it| it.term_spans.iter().chain(&it.filter_spans));
        // An event's own condition is already in the clause's text.
        let mut terms: Vec<_> = terms.filter(|it| it.start >= clause.span.end).collect();
        terms.sort();
        for (at, &term) in terms.into_iter().enumerate() {
            body += &format!(
                " {} ({})",
                if at == 0 { "WHERE" } else { "AND" },
                text(term)
            );
        }
        let keys = query.outputs[..query.partition.len()].iter();
        let keys: Vec<_> = keys.map(|(name, _)| quoted(name)).collect();
        if !keys.is_empty() {
            body += &format!(" PARTITION BY {}", keys.join(", "));
        }
        if let Some(most) = query.max_keys {
            body += &format!(" AT MOST {most}");
        }
        body += match query.policy {
            Policy::All => " MATCH ALL",
            Policy::Latest => " MATCH LATEST",
            Policy::Once if is_whole => " MATCH ONCE",
            Policy::Each | Policy::Once => "",
        };
        if let Some(deadline) = query.deadline {
            body += &format!(" DEADLINE {}", duration(deadline));
        }
        body
    }

    /// A read whose path starts at `clause`, as a value.
    fn value(&self, clause: &Clause, read: &Read) -> Option<String> {
        let parent = || clause_at(clause, read.path.split_last()?.1);
        let field = match &read.field {
            Field::Named(name) => &quoted(name),
            Field::Type => "type",
            Field::Time => "time",
            Field::Start => "start",
            Field::Rank => "rank",
            Field::Key(_) => return None,
            Field::Group(at) => {
                let Expr::Read(group) = &parent()?.details.values[*at] else {
                    return None;
                };
                return self.value(parent()?, group);
            }
            Field::Aggregate(at) => {
                let argument = (self.written).text(parent()?.aggregate_spans[*at], &HashMap::new());
                return Some(match parent()?.details.aggregates[*at].function {
                    Aggregate::Distinct => format!("count(DISTINCT {argument})"),
                    function => format!("{}({argument})", fold(&format!("{function:?}"))),
                });
            }
        };
        let alias = self.written.alias(clause_at(clause, &read.path)?.span)?;
        Some(format!("{alias}.{field}"))
    }

    pub fn input(&self, event_type: usize) -> PartInput {
        let event = &self.file.types[event_type];
        PartInput {
            name: event.name.clone(),
            declaration: (!self.written.tree.inputs.is_empty()).then(|| declaration(event)),
        }
    }
}

fn declaration(event: &EventType) -> String {
    let fields = event.fields.iter();
    let fields = fields.map(|(name, of)| format!("{} {}", quoted(name), fold(&format!("{of:?}"))));
    let fields: Vec<_> = fields.collect();
    let mut text = format!("INPUT {}({})", quoted(&event.name), fields.join(", "));
    if let Some(rate) = event.rate {
        text += &format!(" AT MOST {} PER {}", rate.events, duration(rate.per));
    }
    if event.latency != Duration::ZERO {
        text += &format!(" LATENCY {}", duration(event.latency));
    }
    text
}

fn duration(length: Duration) -> String {
    match length.as_micros() {
        micros if micros % 1_000_000 == 0 => format!("{} s", micros / 1_000_000),
        micros if micros % 1_000 == 0 => format!("{} ms", micros / 1_000),
        micros => format!("{micros} us"),
    }
}
