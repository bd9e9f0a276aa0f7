//! Aggregates: which list each reads, and what it gives.

use std::cell::RefCell;

use cedro_clauses::Value;
use cedro_clauses::code::{Aggregate as Function, Binary};

use super::operators::Type;
use super::place::{self, Mention, Reading};
use super::value::{INVALID, Resolver};
use crate::checked::{Aggregate, Clause, ClauseKind, Expr, Field, Read};
use crate::syntax::ast::{self, ExprKind, Name};
use crate::{Diagnostic, Span};

/// An aggregate, and where its argument first stands.
type Written = (Aggregate, Span);

/// What a query reads of its lists. Each entry has the path of the clause that makes the list.
#[derive(Default)]
pub(super) struct Lists {
    aggregates: RefCell<Vec<(Vec<usize>, Vec<Written>)>>,
    /// The fields that SNAPSHOTs group by, each with its place among them.
    pub groups: RefCell<Vec<(Read, Vec<usize>, usize)>>,
}

impl Lists {
    fn number(&self, path: &[usize], aggregate: Aggregate, span: Span) -> usize {
        let mut all = self.aggregates.borrow_mut();
        let clause = all
            .iter()
            .position(|(known, _)| known == path)
            .unwrap_or_else(|| {
                all.push((path.to_vec(), Vec::new()));
                all.len() - 1
            });
        let known = &mut all[clause].1;
        known
            .iter()
            .position(|(other, _)| *other == aggregate)
            .unwrap_or_else(|| {
                known.push((aggregate, span));
                known.len() - 1
            })
    }

    pub(super) fn attach(&self, root: &mut Clause) {
        for (path, aggregates) in self.aggregates.take() {
            let clause = place::clause_at_mut(root, &path);
            (clause.details.aggregates, clause.aggregate_spans) = aggregates.into_iter().unzip();
        }
    }
}

impl<'a> Resolver<'a, '_> {
    pub(super) fn aggregate(
        &mut self,
        function: Function,
        name: &'a Name,
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> (Expr, Type) {
        let (written, default) = match arguments {
            [written] => (written, None),
            [written, default] if function == Function::Previous => (written, Some(default)),
            _ => {
                let error = Diagnostic::error(
                    span,
                    format!("`{}` takes one value, of a list of events", name.text),
                );
                self.report.add(match function {
                    Function::Min => error.help("`least(a, b)` is the smaller of two values"),
                    Function::Max => error.help("`greatest(a, b)` is the larger of two values"),
                    _ => error.help(format!(
                        "write `{}(e.field)`, where `e` is the alias of a list",
                        name.text
                    )),
                });
                return INVALID;
            }
        };
        let (function, written) = match (&written.kind, function) {
            (ExprKind::Distinct(inner), Function::Count) => (Function::Distinct, &**inner),
            _ => (function, written),
        };
        let (errors, outer) = (
            self.report.error_count(),
            std::mem::take(&mut self.mentions),
        );
        let (mut value, of) = self.argument(function, written);
        let mentions = std::mem::replace(&mut self.mentions, outer);
        if self.report.error_count() > errors {
            return INVALID;
        }
        let Some(list) = self.list_of(&mentions, name, span) else {
            return INVALID;
        };
        let (parent, operand) = (
            &list.path[..list.path.len() - 1],
            list.path[list.path.len() - 1],
        );
        let kind = place::clause_at(self.scope.shape, parent).kind;
        let in_sequence = matches!(kind, ClauseKind::Sequence(_));
        let misuse = match function {
            Function::Total if kind != ClauseKind::Snapshot => Some((
                "`total` counts the rows of a SNAPSHOT",
                "`count` counts any list",
            )),
            Function::Previous if in_sequence && default.is_none() => Some((
                "the first element of this list has no previous one",
                "say what stands in for it, such as a field of the operand before: `previous(up.p, a.p)`",
            )),
            _ => None,
        };
        if let Some((message, help)) = misuse {
            self.report.add(Diagnostic::error(span, message).help(help));
            return INVALID;
        }
        // An element is judged before it joins its list, so the one before it is still the last.
        let (reading, stored) = match (in_sequence, function) {
            (true, Function::Previous) => (Reading::Previous(operand), Function::Last),
            (true, _) => (Reading::Growing(operand), function),
            (false, _) => (Reading::Fields, function),
        };
        self.mentions.push(Mention {
            name: list.name,
            path: parent,
            reading,
        });
        place::shorten_paths(&mut value, parent.len());
        let index = self.scope.lists.number(
            parent,
            Aggregate {
                function: stored,
                operand,
                value,
            },
            written.span,
        );
        let read = Expr::Read(Read {
            path: list.path.to_vec(),
            field: Field::Aggregate(index),
        });
        let of = match function {
            Function::Count | Function::Distinct | Function::Total | Function::Stddev => {
                Type::Number
            }
            Function::Rising | Function::Falling => Type::Bool,
            Function::Sum | Function::Avg if !matches!(of, Type::Duration | Type::Any) => {
                Type::Number
            }
            _ => of,
        };
        match default.map(|default| self.value(default)) {
            Some((default, its)) => (
                Expr::Fold(Box::new(read), vec![(Binary::Coalesce, default)]),
                of.or(its),
            ),
            None => (read, of),
        }
    }

    fn argument(&mut self, function: Function, written: &'a ast::Expr) -> (Expr, Type) {
        if let (Function::Count | Function::Total, ExprKind::Path(ast::Path { first, rest: None })) =
            (function, &written.kind)
            && let Some(source) = self.scope.sources.aliased(&first.folded())
        {
            self.mentions.push(Mention {
                name: first,
                path: &source.path,
                reading: Reading::Fields,
            });
            return (Expr::Constant(Value::Bool(true)), Type::Bool);
        }
        let was_inside = std::mem::replace(&mut self.reads_rows, true);
        let (value, of) = self.value(written);
        self.reads_rows = was_inside;
        if matches!(function, Function::Sum | Function::Avg | Function::Stddev)
            && (of != Type::Duration || function == Function::Stddev)
        {
            self.want(of, written.span, Type::Number);
        }
        (value, of)
    }

    /// The list that an aggregate with these aliases in it is about, as a mention of its operand.
    fn list_of(
        &mut self,
        mentions: &[Mention<'a>],
        name: &Name,
        span: Span,
    ) -> Option<Mention<'a>> {
        let shape = self.scope.shape;
        let lists = mentions.iter().filter_map(|mention| {
            let (depth, _) = place::last_listed(shape, mention.path)?;
            Some(Mention {
                path: &mention.path[..depth],
                ..*mention
            })
        });
        let Some(list) = lists.max_by_key(|list| list.path) else {
            let error =
                Diagnostic::error(span, format!("`{}` needs the alias of a list", name.text));
            let error = match mentions.first() {
                Some(single) => error.also(single.name.span, "this is one event"),
                None => error,
            };
            self.report.add(error.help(
                "SLIDING, TUMBLING, SESSION and `E+` make lists: `SLIDING(Reading AS r, 1 min)`",
            ));
            return None;
        };
        let (depth, parent) = (list.path.len(), &list.path[..list.path.len() - 1]);
        let is_readable = |mention: &&Mention| {
            let in_list = mention.path.starts_with(list.path);
            let hidden = |found: Option<(usize, &Clause)>, from: usize| {
                found.is_some_and(|(at, _)| at >= from)
            };
            let earlier = mention.path.starts_with(parent)
                && mention
                    .path
                    .get(depth - 1)
                    .is_some_and(|&index| index < list.path[depth - 1]);
            (in_list || earlier)
                && !hidden(place::last_negated(shape, mention.path), depth)
                && !hidden(
                    place::last_listed(shape, mention.path),
                    depth + usize::from(in_list),
                )
        };
        if let Some(stranger) = mentions.iter().find(|mention| !is_readable(mention)) {
            let message = format!(
                "`{}` cannot be read inside this aggregate",
                stranger.name.text
            );
            let error = Diagnostic::error(stranger.name.span, message);
            self.report.add(error.note("an aggregate reads one element at a time, and what its clause took before the list"));
            return None;
        }
        Some(list)
    }

    /// Outside aggregates, a field that a SNAPSHOT groups by is the group's value.
    pub(super) fn as_group(&mut self, value: &mut Expr) {
        let (Expr::Read(read), false) = (value, self.reads_rows) else {
            return;
        };
        let groups = self.scope.lists.groups.borrow();
        let (Some((_, path, index)), Some(mention)) = (
            groups.iter().find(|group| group.0 == *read),
            self.mentions.last_mut(),
        ) else {
            return;
        };
        mention.path = &mention.path[..path.len()];
        *read = Read {
            path: read.path[..=path.len()].to_vec(),
            field: Field::Group(*index),
        };
    }
}
