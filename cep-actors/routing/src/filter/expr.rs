//! Checked expressions over one event: walking them, and writing them as text again.

use cedro_clauses::Value;
use cedro_clauses::code::{Binary, Unary};
use cedro_lang::checked::{Expr, Field};
use cedro_lang::plan::symbol;

/// Words that could be taken for something else than a field.
const KEYWORDS: &str = "and as between const deadline distinct event false in input is like match \
                        not null or output partition timezone true when where";

/// Whether `test` is true of `expr` or of any part of it.
pub(super) fn any_part(expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
    let within = |part| any_part(part, test);
    test(expr)
        || match expr {
            Expr::Constant(_) | Expr::Read(_) => false,
            Expr::Unary(_, value) => within(value),
            Expr::Fold(first, rest) => within(first) || rest.iter().any(|(_, it)| within(it)),
            Expr::In(value, list) => within(value) || list.iter().any(within),
            Expr::Call(_, list) => list.iter().any(within),
        }
}

/// Changes each part, the inner ones first.
fn rewrite(expr: &mut Expr, change: &impl Fn(&mut Expr)) {
    let within = |part| rewrite(part, change);
    match expr {
        Expr::Constant(_) | Expr::Read(_) => {}
        Expr::Unary(_, value) => within(value),
        Expr::Fold(first, rest) => {
            within(first);
            rest.iter_mut().for_each(|(_, it)| within(it));
        }
        Expr::In(value, list) => {
            within(value);
            list.iter_mut().for_each(within);
        }
        Expr::Call(_, list) => list.iter_mut().for_each(within),
    }
    change(expr);
}

pub(super) fn reads_calendar(expr: &Expr) -> bool {
    use Unary::{Hour, Minute, TimeOfDay, Weekday};
    any_part(expr, &|part| {
        matches!(part, Expr::Unary(Hour | Minute | Weekday | TimeOfDay, _))
    })
}

fn is_type(expr: &Expr) -> bool {
    matches!(expr, Expr::Read(read) if read.field == Field::Type)
}

/// Makes `type` the name as a query spells it.
pub(super) fn fix_type(expr: &mut Expr, name: &str) {
    rewrite(expr, &|part| {
        if is_type(part) {
            *part = Expr::Constant(Value::Text(name.into()));
        }
    });
}

/// Makes `type = 'door'` and `type IN (…)` ignore letter case, as they do in a query.
pub(super) fn compare_types_without_case(expr: &mut Expr) {
    rewrite(expr, &|part| {
        let (first, rest): (_, Vec<_>) = match part {
            Expr::In(value, list) => (&mut **value, list.iter_mut().collect()),
            Expr::Fold(first, rest) => match &mut rest[..] {
                [(Binary::Equal | Binary::NotEqual, second)] => (&mut **first, vec![second]),
                _ => return,
            },
            _ => return,
        };
        if is_type(first) || rest.iter().any(|side| is_type(side)) {
            for side in std::iter::once(first).chain(rest) {
                *side = Expr::Unary(Unary::Lower, Box::new(side.clone()));
            }
        }
    });
}

pub(super) fn backquoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Text with the same meaning. Expressions that mean different things never have the same text.
pub(super) fn text(expr: &Expr) -> String {
    match expr {
        Expr::Constant(value) => literal(value),
        Expr::Read(read) => match &read.field {
            Field::Named(name) => field(name),
            built_in => format!("{built_in:?}").to_lowercase(),
        },
        Expr::Unary(Unary::Not, value) => format!("NOT {}", operand(value)),
        Expr::Unary(Unary::IsNull, value) => format!("{} IS NULL", operand(value)),
        Expr::Unary(Unary::Negate, value) => format!("-({})", text(value)),
        Expr::Unary(Unary::TimeOfDay, value) => format!("time_of_day({})", text(value)),
        Expr::Unary(function, value) => {
            format!("{function:?}(").to_lowercase() + &text(value) + ")"
        }
        Expr::In(value, items) => format!("{} IN ({})", operand(value), list(items)),
        Expr::Call(name, arguments) => format!("{}({})", backquoted(name), list(arguments)),
        Expr::Fold(first, rest) => chain(first, rest),
    }
}

/// As [`text`], in brackets if an operator beside it could split it.
pub(super) fn operand(expr: &Expr) -> String {
    let is_open = match expr {
        Expr::Unary(Unary::Not | Unary::IsNull, _) | Expr::In(..) => true,
        Expr::Fold(_, rest) => rest.last().is_none_or(|(last, _)| symbol(*last).is_ok()),
        _ => false,
    };
    match is_open {
        true => format!("({})", text(expr)),
        false => text(expr),
    }
}

fn chain(first: &Expr, rest: &[(Binary, Expr)]) -> String {
    use Binary::{Add, And, Multiply, OnlyIf, Or};
    let (mut left, mut before) = (operand(first), None);
    for (operator, right) in rest {
        let continues = before == Some(*operator) && matches!(operator, And | Or | Add | Multiply);
        if before.is_some_and(|before| symbol(before).is_ok()) && !continues {
            left = format!("({left})");
        }
        left = match symbol(*operator) {
            Ok(symbol) => left + " " + symbol + " " + &operand(right),
            Err(_) if *operator == OnlyIf => format!("if({}, {left})", text(right)),
            Err(function) => format!("{function}({left}, {})", text(right)),
        };
        before = Some(*operator);
    }
    left
}

fn list(items: &[Expr]) -> String {
    items.iter().map(text).collect::<Vec<_>>().join(", ")
}

fn field(name: &str) -> String {
    let is_plain = name.split('.').all(|word| {
        word.starts_with(|first: char| first.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !KEYWORDS.split(' ').any(|keyword| keyword == word)
    });
    match is_plain {
        true => name.into(),
        false => backquoted(name),
    }
}

fn literal(value: &Value<String>) -> String {
    match value {
        Value::Missing => "NULL".into(),
        Value::Bool(truth) => truth.to_string().to_uppercase(),
        Value::Int(whole) => whole.to_string(),
        Value::Float(float) => format!("{float:?}"),
        Value::Duration(micros) => format!("{micros} us"),
        Value::Time(micros) => format!("@{micros}"),
        Value::Text(text) => format!("'{}'", text.replace('\'', "''")),
    }
}
