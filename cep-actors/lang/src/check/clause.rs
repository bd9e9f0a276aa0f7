//! Builds a query's tree of clauses: checks each operator's arguments and collects the aliases.

use std::collections::HashMap;

use cedro_kernel::Duration;

use super::catalogue::Catalogue;
use super::shapes;
use crate::checked::{Clause, ClauseKind, Policy};
use crate::report::{Report, counted, excerpt};
use crate::syntax::ast::{self, Argument, Name, Operator};
use crate::{Diagnostic, Span, limits};

/// A clause as a value sees it.
pub(super) struct Source<'a> {
    pub alias: Option<&'a Name>,
    pub span: Span,
    /// Indices of operands, from the root.
    pub path: Vec<usize>,
    /// The types of the events whose fields can be read here. None if it has only times.
    pub events: Vec<usize>,
    /// An event's own condition.
    pub condition: Option<&'a ast::Expr>,
    /// Whether it may have any field: it is a worker or a clock, or an ANY over one.
    pub has_any_field: bool,
    pub shaped: Option<&'a ast::Shaped>,
}

/// The clauses of one query.
#[derive(Default)]
pub(super) struct Sources<'a> {
    /// Each after its operands.
    pub all: Vec<Source<'a>>,
    by_alias: HashMap<String, usize>,
}

impl<'a> Sources<'a> {
    pub(super) fn aliased(&self, folded: &str) -> Option<&Source<'a>> {
        self.by_alias.get(folded).map(|&index| &self.all[index])
    }

    pub(super) fn aliases(&self) -> impl Iterator<Item = &'a str> {
        self.all
            .iter()
            .filter_map(|source| Some(source.alias?.text.as_str()))
    }
}

/// The tree, as yet without conditions. After an error in it, it is good only for finding more.
pub(super) fn build<'a>(
    text: &str,
    root: &'a ast::Clause,
    policy: Policy,
    catalogue: &Catalogue,
    report: &mut Report,
) -> Option<(Clause, Sources<'a>)> {
    let mut builder = Builder {
        text,
        catalogue,
        report,
        sources: Sources::default(),
        policy,
        path: Vec::new(),
    };
    builder.refuse_not(root);
    builder.refuse_repetition(root);
    let clause = builder.clause(root)?;
    Some((clause, builder.sources))
}

struct Builder<'a, 'b> {
    text: &'b str,
    catalogue: &'b Catalogue,
    report: &'b mut Report,
    sources: Sources<'a>,
    policy: Policy,
    path: Vec<usize>,
}

fn example(operator: Operator) -> &'static str {
    match operator {
        Operator::Any => "ANY(A, B)",
        Operator::Sequence => "SEQUENCE(A, B, 10 s)",
        Operator::All => "ALL(A, B, 10 s)",
        Operator::AtLeast => "ATLEAST(2, A, B, C, 10 s)",
        Operator::Unless => "UNLESS(Trigger, Cancel, 10 s)",
        Operator::CancelWhen => "CANCEL_WHEN(SEQUENCE(A, B, 10 s), Cancel)",
        Operator::Not => "NOT(Cancel, SEQUENCE(A, B, 10 s))",
        Operator::While => "WHILE(Event, On, Off)",
    }
}

fn has_any_field(kind: ClauseKind, operands: &[Clause]) -> bool {
    match kind {
        ClauseKind::Worker(_) | ClauseKind::Clock(_) => true,
        ClauseKind::Any => operands
            .iter()
            .any(|operand| has_any_field(operand.kind, &operand.operands)),
        _ => false,
    }
}

impl<'a> Builder<'a, '_> {
    fn clause(&mut self, written: &'a ast::Clause) -> Option<Clause> {
        let (kind, operands, events, condition) = match &written.kind {
            ast::ClauseKind::Event(name, condition) => {
                let index = self.catalogue.find(&name.text)?;
                (
                    ClauseKind::Event(index),
                    Vec::new(),
                    vec![index],
                    condition.as_ref(),
                )
            }
            ast::ClauseKind::Shaped(shaped) => {
                let kind = shapes::kind(shaped, written.span, self.catalogue, self.report)?;
                let operands: Vec<_> = shaped.operands.iter().collect();
                operands.iter().for_each(|operand| self.refuse_not(operand));
                (kind, self.operands(kind, &operands)?.0, Vec::new(), None)
            }
            ast::ClauseKind::Compound(operator, arguments) => {
                let (kind, operands) = self.signature(*operator, arguments, written.span);
                let (operands, events) = self.operands(kind, &operands)?;
                (kind, operands, events, None)
            }
        };
        let (span, alias) = (written.span, written.alias.as_ref());
        if self.sources.all.len() == limits::CLAUSES_IN_QUERY {
            let message = format!(
                "a query may hold at most {} clauses and events",
                limits::CLAUSES_IN_QUERY
            );
            self.report
                .add(Diagnostic::error(span, message).help("split it into several queries"));
            return None;
        }
        if let Some(alias) = alias {
            self.bind(alias);
        }
        let shaped = match &written.kind {
            ast::ClauseKind::Shaped(shaped) => Some(&**shaped),
            _ => None,
        };
        self.sources.all.push(Source {
            has_any_field: has_any_field(kind, &operands),
            shaped,
            alias,
            span,
            path: self.path.clone(),
            events,
            condition,
        });
        Some(Clause {
            listed: false,
            details: shaped.map(shapes::details).unwrap_or_default(),
            span,
            kind,
            operands,
            negated: false,
            terms: Vec::new(),
            filters: Vec::new(),
            term_spans: Vec::new(),
            filter_spans: Vec::new(),
            aggregate_spans: Vec::new(),
        })
    }

    /// The operands, and the events that an alias of their clause reads.
    fn operands(
        &mut self,
        kind: ClauseKind,
        written: &[&'a ast::Clause],
    ) -> Option<(Vec<Clause>, Vec<usize>)> {
        let (mut operands, mut events) = (Vec::new(), Vec::new());
        for (index, operand) in written.iter().enumerate() {
            self.path.push(index);
            let mut clause = self.clause(operand)?;
            self.path.pop();
            clause.negated = match kind {
                ClauseKind::Sequence(_) => operand.not.is_some(),
                ClauseKind::Unless(_) | ClauseKind::CancelWhen | ClauseKind::Throttle(_) => {
                    index == 1
                }
                ClauseKind::While | ClauseKind::Lookup | ClauseKind::Snapshot => index == 2,
                _ => false,
            };
            clause.listed = shapes::lists(kind, index) || self.is_repeated(kind, written, index);
            if kind == ClauseKind::Any {
                events.extend(&self.sources.all.last()?.events);
            }
            operands.push(clause);
        }
        events.sort_unstable();
        events.dedup();
        Some((operands, events))
    }

    /// Whether this operand is an `E+`. One that is out of place is reported.
    fn is_repeated(&mut self, kind: ClauseKind, operands: &[&ast::Clause], index: usize) -> bool {
        let Some(plus) = operands[index].repeated else {
            return false;
        };
        let is_plain = |index: usize| {
            operands
                .get(index)
                .is_some_and(|operand| operand.not.is_none() && operand.repeated.is_none())
        };
        let is_between =
            is_plain(index.wrapping_sub(1)) && is_plain(index + 1) && operands[index].not.is_none();
        if !matches!(kind, ClauseKind::Sequence(_)) || !is_between {
            self.refuse_repetition(operands[index]);
            return false;
        }
        if matches!(self.policy, Policy::All | Policy::Latest) {
            let error =
                Diagnostic::error(plus, "`+` works only under `MATCH EACH` and `MATCH ONCE`");
            self.report.add(error.help("remove the query's `MATCH`"));
        }
        true
    }

    fn refuse_repetition(&mut self, clause: &ast::Clause) {
        if let Some(plus) = clause.repeated {
            let error = Diagnostic::error(
                plus,
                "`E+` can only stand between two plain operands of a SEQUENCE",
            );
            self.report.add(error.help("write `SEQUENCE(A, B+ AS b, C, 1 min)`; SESSION and SLIDING gather events on their own"));
        }
    }

    /// Gives `alias` to the source that is added next.
    fn bind(&mut self, alias: &Name) {
        let Some(other) = self
            .sources
            .aliased(&alias.folded())
            .and_then(|source| source.alias)
        else {
            self.sources
                .by_alias
                .insert(alias.folded(), self.sources.all.len());
            return;
        };
        self.report.add(
            Diagnostic::error(
                alias.span.max(other.span),
                format!("the alias `{}` is used twice", alias.text),
            )
            .also(alias.span.min(other.span), "the first time")
            .help(
                "give each clause an alias of its own; `ANY(A, B) AS x` reads whichever occurred",
            ),
        );
    }

    fn misuse(&mut self, operator: Operator, span: Span, problem: &str) {
        let error = Diagnostic::error(span, format!("{} {problem}", operator.keyword()));
        self.report
            .add(error.help(format!("it is written like `{}`", example(operator))));
    }

    /// Sorts the arguments into the count, the operands and the window.
    fn signature(
        &mut self,
        operator: Operator,
        mut arguments: &'a [Argument],
        span: Span,
    ) -> (ClauseKind, Vec<&'a ast::Clause>) {
        let errors = self.report.error_count();
        let mut count = None;
        if let (Operator::AtLeast, [Argument::Number(value, span), rest @ ..]) =
            (operator, arguments)
        {
            (count, arguments) = (Some((*value, *span)), rest);
        }
        let mut window = None;
        let mut operands = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let is_last = index + 1 == arguments.len();
            match *argument {
                Argument::Clause(ref operand) => operands.push(&**operand),
                Argument::Duration(length, span) => {
                    window = self.window(operator, Some(length), span, is_last)
                }
                Argument::Number(_, span) => window = self.window(operator, None, span, is_last),
            }
        }
        self.check_operands(operator, &operands, span);
        let kind = match operator {
            Operator::Any => ClauseKind::Any,
            Operator::Sequence => ClauseKind::Sequence(window),
            Operator::All => ClauseKind::AtLeast(operands.len(), window),
            Operator::AtLeast => {
                ClauseKind::AtLeast(self.count(count, operands.len(), span), window)
            }
            Operator::Unless => {
                if window.is_none() && self.report.error_count() == errors {
                    self.misuse(
                        operator,
                        span,
                        "needs a window: how long to wait for the cancelling event",
                    );
                }
                ClauseKind::Unless(window.unwrap_or(Duration::MAX))
            }
            Operator::CancelWhen => ClauseKind::CancelWhen,
            Operator::Not => {
                operands.reverse();
                ClauseKind::CancelWhen
            }
            Operator::While => ClauseKind::While,
        };
        (kind, operands)
    }

    fn window(
        &mut self,
        operator: Operator,
        length: Option<Duration>,
        span: Span,
        is_last: bool,
    ) -> Option<Duration> {
        if !matches!(
            operator,
            Operator::Sequence | Operator::All | Operator::AtLeast | Operator::Unless
        ) {
            self.misuse(operator, span, "takes no window or count");
        } else if !is_last {
            self.misuse(operator, span, "takes one window, as its last argument");
        } else if length.is_none() {
            let help = format!(
                "write `{} s` for seconds, or use us, ms, min, h or d",
                excerpt(self.text, span)
            );
            self.report
                .add(Diagnostic::error(span, "this window has no unit").help(help));
        } else if length == Some(Duration::ZERO) {
            let error = Diagnostic::error(span, "a window cannot be zero");
            self.report.add(error.help("the shortest window is `1 us`"));
        }
        length
    }

    fn count(
        &mut self,
        count: Option<(Option<u64>, Span)>,
        operands: usize,
        clause: Span,
    ) -> usize {
        match count {
            Some((Some(count @ 1..), _)) if count <= operands as u64 => return count as usize,
            _ if operands == 0 => {}
            Some((_, span)) => {
                let message = format!(
                    "the count of this ATLEAST must be a whole number from 1 to {operands}"
                );
                let note = "it counts different operands, not repeats of one event";
                self.report.add(Diagnostic::error(span, message).note(note));
            }
            None => self.misuse(
                Operator::AtLeast,
                clause,
                "needs a count as its first argument",
            ),
        }
        operands
    }

    fn check_operands(&mut self, operator: Operator, operands: &[&ast::Clause], span: Span) {
        let (least, most) = match operator {
            Operator::Any => (1, limits::ANY_OPERANDS),
            Operator::Sequence | Operator::All | Operator::AtLeast => (1, limits::OPERANDS),
            Operator::Unless | Operator::CancelWhen | Operator::Not => (2, 2),
            Operator::While => (2, 3),
        };
        let found = operands.len();
        if found < least {
            self.misuse(
                operator,
                span,
                &format!("needs {}, but has {found}", counted(least, "operand")),
            );
        } else if let Some(extra) = operands.get(most) {
            let message = format!(
                "{} takes at most {most} operands, but has {found}",
                operator.keyword()
            );
            self.report
                .add(Diagnostic::error(extra.span, message).help(match least {
                    1 => "nest some of them in a clause of their own",
                    _ => "`ANY(A, B)` makes one operand of several events",
                }));
        }
        for (index, operand) in operands.iter().enumerate() {
            match operand.not {
                Some(not)
                    if operator == Operator::Sequence && (index == 0 || index + 1 == found) =>
                {
                    let (end, help) = match index {
                        0 => (
                            "begin",
                            "`WHILE(E, On, Off)` makes an event depend on what came before it",
                        ),
                        _ => ("end", "`UNLESS(E, N, 10 s)` occurs when no N follows E"),
                    };
                    let error = Diagnostic::error(
                        not.to(operand.span),
                        format!("a SEQUENCE cannot {end} with NOT"),
                    );
                    self.report
                        .add(error.label("this needs an operand on each side").help(help));
                }
                _ if operator == Operator::Sequence => {}
                _ => self.refuse_not(operand),
            }
        }
    }

    fn refuse_not(&mut self, clause: &ast::Clause) {
        if let Some(not) = clause.not {
            let message = "`NOT` can only stand between two operands of a SEQUENCE";
            let help = "`UNLESS(E, N, 10 s)` occurs when no N follows E; its N takes no `NOT`";
            self.report
                .add(Diagnostic::error(not.to(clause.span), message).help(help));
        }
    }
}
