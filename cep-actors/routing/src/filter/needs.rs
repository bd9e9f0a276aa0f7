//! The events that a program's queries can use.

use cedro::Program;
use cedro_lang::checked::{Clause, ClauseKind, Expr, Field};

use super::Filter;
use super::expr::{any_part, fix_type, operand, text};
use super::parse::{MAX_CONDITION_BYTES, check};
use super::zone::Zone;
use crate::Poset;

/// Filters that accept every event that can make a difference to the queries. None covers another.
///
/// Each is an operand's type with the terms that are judged on that operand alone. A term that
/// cannot travel, such as one with an application's function, is left out.
///
/// ```
/// let text = "EVENT Left WHEN UNLESS(Stove AS s, Motion, 10 min) WHERE s.watts > 500";
/// let needs = cedro_routing::needs(&cedro::Program::compile(text)?);
/// assert_eq!(needs.iter().map(|it| it.to_string()).collect::<Vec<_>>(), ["Motion", "Stove(watts > 500)"]);
/// # Ok::<(), cedro::CompileError>(())
/// ```
pub fn needs(program: &Program) -> Vec<Filter> {
    let mut search = Search {
        program,
        zone: Zone::new(&program.compiled().plan.zone),
        found: Poset::default(),
    };
    for query in &program.checked().queries {
        search.visit(&query.clause, &[]);
    }
    let mut roots: Vec<_> = search.found.roots().cloned().collect();
    roots.sort();
    roots
}

struct Search<'a> {
    program: &'a Program,
    zone: Zone,
    found: Poset,
}

impl Search<'_> {
    /// `above` are the terms of the ANYs whose alias stands for this clause.
    fn visit(&mut self, clause: &Clause, above: &[&Expr]) {
        let own = clause
            .filters
            .iter()
            .filter(|term| reads_only_the_event(term));
        let terms: Vec<_> = own.chain(above.iter().copied()).collect();
        if let ClauseKind::Event(index) = clause.kind {
            let event = &self.program.checked().types[index];
            if event.external {
                self.found.insert(self.filter(&event.name, &terms));
            }
        }
        let passed = if clause.kind == ClauseKind::Any {
            &terms[..]
        } else {
            &[]
        };
        for operand in &clause.operands {
            self.visit(operand, passed);
        }
    }

    fn filter(&self, event_type: &str, terms: &[&Expr]) -> Filter {
        let (mut kept, mut length) = (Vec::new(), 0);
        for &term in terms {
            let mut term = term.clone();
            fix_type(&mut term, event_type);
            let written = operand(&term);
            let with_it = length + written.len() + " AND ".len();
            if with_it <= MAX_CONDITION_BYTES && check(Some(event_type), &written).is_ok() {
                length = with_it;
                kept.push(term);
            }
        }
        let condition = match &kept[..] {
            [] => None,
            [only] => Some(text(only)),
            many => Some(many.iter().map(operand).collect::<Vec<_>>().join(" AND ")),
        };
        Filter::build(Some(event_type), condition.as_deref(), || self.zone.clone())
            .unwrap_or_else(|_| Filter::of_type(event_type))
    }
}

fn reads_only_the_event(term: &Expr) -> bool {
    !any_part(term, &|part| match part {
        Expr::Call(..) => true,
        Expr::Read(read) => {
            use Field::{Named, Start, Time, Type};
            !read.path.is_empty() || !matches!(read.field, Named(_) | Type | Time | Start)
        }
        _ => false,
    })
}
