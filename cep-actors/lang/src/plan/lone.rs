//! The code of one expression on its own, for filters.

use cedro_clauses::code::Operand;
use cedro_clauses::plan::OwnedPlan;

use super::code::Tables;
use crate::checked::{Expr, Field};

/// A plan that holds only `expr`, which reads one event, and the field in each slot.
/// `None` if it has too many constants or fields.
pub fn lone_expression(expr: &Expr) -> Option<(OwnedPlan, Vec<Field>)> {
    let (mut tables, mut fields) = (Tables::default(), Vec::new());
    tables.expressions([(expr, 0)], &mut |tables, read| match &read.field {
        Field::Time => Operand::NewEnd,
        Field::Start => Operand::NewStart,
        field => {
            let known = fields.iter().position(|known| known == field);
            Operand::New(tables.narrow(known.unwrap_or_else(|| {
                fields.push(field.clone());
                fields.len() - 1
            })))
        }
    });
    tables.plan.widths.frame = tables.narrow(fields.len());
    (!tables.overflowed).then_some((tables.plan, fields))
}
