//! What a query reads of a clause from outside it.

use crate::checked::{Clause, ClauseKind, Expr, Field, Query, Read};

/// The events in a clause, each with its type.
pub(super) fn events(clause: &Clause) -> Vec<(usize, &Clause)> {
    let typed = within(clause).into_iter().map(|clause| match clause.kind {
        ClauseKind::Event(event_type) => Some((event_type, clause)),
        _ => None,
    });
    typed.flatten().collect()
}

/// A clause and all those in it.
pub(super) fn within(clause: &Clause) -> Vec<&Clause> {
    let mut all = vec![clause];
    let mut done = 0;
    while let Some(&clause) = all.get(done) {
        all.extend(&clause.operands);
        done += 1;
    }
    all
}

pub(super) fn clause_at<'a>(root: &'a Clause, path: &[usize]) -> Option<&'a Clause> {
    (path.iter()).try_fold(root, |clause, &at| clause.operands.get(at))
}

/// The expressions that a clause itself has.
pub(super) fn expressions(clause: &Clause) -> impl Iterator<Item = &Expr> {
    let aggregated = clause.details.aggregates.iter().map(|it| &it.value);
    let conditions = clause.terms.iter().chain(&clause.filters);
    conditions.chain(&clause.details.values).chain(aggregated)
}

/// Whether `test` holds for an expression or any part of it.
pub(super) fn any_part(expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
    let inner = |part| any_part(part, test);
    test(expr)
        || match expr {
            Expr::Constant(_) | Expr::Read(_) => false,
            Expr::Unary(_, value) => inner(value),
            Expr::Fold(first, rest) => inner(first) || rest.iter().any(|(_, it)| inner(it)),
            Expr::In(value, list) => inner(value) || list.iter().any(inner),
            Expr::Call(_, arguments) => arguments.iter().any(inner),
        }
}

fn each_read(expr: &mut Expr, visit: &mut impl FnMut(&mut Read)) {
    match expr {
        Expr::Constant(_) => {}
        Expr::Read(read) => visit(read),
        Expr::Unary(_, value) => each_read(value, visit),
        Expr::Fold(first, rest) => {
            each_read(first, visit);
            rest.iter_mut().for_each(|(_, it)| each_read(it, visit));
        }
        Expr::In(value, list) => {
            each_read(value, visit);
            list.iter_mut().for_each(|it| each_read(it, visit));
        }
        Expr::Call(_, arguments) => arguments.iter_mut().for_each(|it| each_read(it, visit)),
    }
}

/// The name of a value that a part hands on.
pub(super) fn slot(index: usize) -> String {
    format!("_{index}")
}

/// What is read of a clause above it.
#[derive(Default)]
pub(super) struct Needed {
    /// With paths that start at the clause. Its own start and end are not among them.
    pub values: Vec<Read>,
    /// Whether the alias of an ANY could tell an event in the clause's place from the clause.
    pub shows_through_any: bool,
}

/// Makes all that reads inside the clause at `path`, which is not the root, read its [`slot`]s.
pub(super) fn redirect(query: &mut Query, path: &[usize]) -> Needed {
    let kind_at = |depth| clause_at(&query.clause, &path[..depth]).map(|it| it.kind);
    let last_other = (0..path.len()).rfind(|&depth| kind_at(depth) != Some(ClauseKind::Any));
    let first_any = last_other.map_or(0, |depth| depth + 1);
    let mut needed = Needed::default();
    let partition = &query.partition;
    let mut visit = |depth: usize, read: &mut Read| {
        let Some(inside) = read.path.strip_prefix(&path[depth..]) else {
            if path[depth..].starts_with(&read.path) && depth + read.path.len() >= first_any {
                needed.shows_through_any |= match &read.field {
                    Field::Named(name) => name.starts_with('_') || partition.contains(name),
                    field => *field == Field::Type,
                };
            }
            return;
        };
        // The path of an aggregate or a group leads to an operand of the clause that has it.
        let is_value = matches!(read.field, Field::Named(_) | Field::Type | Field::Rank);
        if inside.is_empty() && !is_value {
            return;
        }
        let value = Read {
            path: inside.into(),
            field: read.field.clone(),
        };
        let known = needed.values.iter().position(|other| *other == value);
        read.field = Field::Named(slot(known.unwrap_or(needed.values.len())));
        read.path.truncate(path.len() - depth);
        needed.values.extend(known.is_none().then_some(value));
    };
    for (_, value) in &mut query.outputs {
        each_read(value, &mut |read| visit(0, read));
    }
    let mut clause = &mut query.clause;
    for (depth, &next) in path.iter().enumerate() {
        let aggregated = clause.details.aggregates.iter_mut().map(|it| &mut it.value);
        let conditions = clause.terms.iter_mut().chain(&mut clause.filters);
        for expr in conditions
            .chain(&mut clause.details.values)
            .chain(aggregated)
        {
            each_read(expr, &mut |read| visit(depth, read));
        }
        clause = &mut clause.operands[next];
    }
    needed
}
