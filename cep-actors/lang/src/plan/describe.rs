//! What people are shown of an object.

use cedro_clauses::Value;
use cedro_clauses::code::{Aggregate, Binary, Unary};

use super::share::{Node, NodeId, NodeKind};
use super::{Curve, ObjectNotes};
use crate::checked::{ClauseKind, Expr, Field, File, Policy, Read};

/// The notes of a node, but for its bounds.
pub(super) fn describe(file: &File, nodes: &[Node<'_>], id: NodeId) -> ObjectNotes {
    let node = &nodes[id];
    let writer = Writer { file, nodes, id };
    let policy = match node.policy {
        Policy::All => " (MATCH ALL)",
        Policy::Latest => " (MATCH LATEST)",
        Policy::Once => " (MATCH ONCE)",
        Policy::Each => "",
    };
    let (title, window) = match node.kind {
        NodeKind::Filter => ("FILTER".into(), None),
        NodeKind::Output(query) => {
            let once = if node.policy == Policy::Once {
                policy
            } else {
                ""
            };
            (format!("EVENT {}{once}", file.queries[query].name), None)
        }
        NodeKind::Clause(kind) => (writer.name(id) + policy, window(kind)),
    };
    ObjectNotes {
        title,
        terms: node.terms.iter().map(|term| writer.expr(term)).collect(),
        values: node
            .details
            .values
            .iter()
            .map(|value| writer.expr(value))
            .collect(),
        partition: node.key_fields().cloned().collect(),
        window,
        span: node.span,
        queries: node.queries.clone(),
        term_spans: Vec::new(),
        identity: 0,
        slots: Vec::new(),
        arrivals: Vec::new(),
        rows: Ok(0),
        occurrences: Ok(Curve::default()),
    }
}

fn window(kind: ClauseKind) -> Option<cedro_kernel::Duration> {
    match kind {
        ClauseKind::Sequence(window) | ClauseKind::AtLeast(_, window) => window,
        ClauseKind::Clock(period) => period,
        ClauseKind::Unless(window)
        | ClauseKind::Sliding(window, _)
        | ClauseKind::Tumbling(window)
        | ClauseKind::Session(window)
        | ClauseKind::Holds(window)
        | ClauseKind::Throttle(window)
        | ClauseKind::Context(window) => Some(window),
        _ => None,
    }
}

/// Writes the terms of one node. An object may serve queries with different aliases, so operands
/// go by their type or keyword.
struct Writer<'a> {
    file: &'a File,
    nodes: &'a [Node<'a>],
    id: NodeId,
}

impl Writer<'_> {
    fn unfiltered(&self, id: NodeId) -> NodeId {
        if self.nodes[id].kind == NodeKind::Filter {
            self.nodes[id].operands[0]
        } else {
            id
        }
    }

    fn name(&self, id: NodeId) -> String {
        let node = &self.nodes[self.unfiltered(id)];
        let NodeKind::Clause(kind) = node.kind else {
            return String::new();
        };
        match kind {
            ClauseKind::Event(index) => self.file.types[index].name.clone(),
            ClauseKind::Any => "ANY".into(),
            ClauseKind::Sequence(_) => "SEQUENCE".into(),
            ClauseKind::AtLeast(needed, _) if needed == node.operands.len() => "ALL".into(),
            ClauseKind::AtLeast(needed, _) => format!("ATLEAST {needed}"),
            ClauseKind::Unless(_) => "UNLESS".into(),
            ClauseKind::CancelWhen => "CANCEL_WHEN".into(),
            ClauseKind::While => "WHILE".into(),
            ClauseKind::Sliding(_, None) => "SLIDING".into(),
            ClauseKind::Sliding(_, Some(most)) => format!("ATMOST {most}"),
            ClauseKind::SlidingCount(length) => format!("SLIDING {length}"),
            ClauseKind::Top(count) => format!("TOP {count}"),
            ClauseKind::Clock(None) => "STARTUP".into(),
            ClauseKind::Clock(Some(_)) => "EVERY".into(),
            ClauseKind::Tumbling(_) => "TUMBLING".into(),
            ClauseKind::Session(_) => "SESSION".into(),
            ClauseKind::Changed => "CHANGED".into(),
            ClauseKind::Holds(_) => "HOLDS".into(),
            ClauseKind::Throttle(_) => "THROTTLE".into(),
            ClauseKind::Context(_) => "CONTEXT".into(),
            ClauseKind::Lookup => "LOOKUP".into(),
            ClauseKind::Snapshot => "SNAPSHOT".into(),
            ClauseKind::Worker(index) => format!("WORKER {}", self.file.workers[index].name),
        }
    }

    fn read(&self, read: &Read) -> String {
        let field = match &read.field {
            Field::Named(name) => name,
            Field::Type => "type",
            Field::Time => "time",
            Field::Start => "start",
            Field::Rank => "rank",
            Field::Aggregate(_) | Field::Group(_) => return self.of_list(read),
            Field::Key(index) => return self.nodes[self.id].partition[*index].clone(),
        };
        let Some((&last, above)) = read.path.split_last() else {
            return field.into();
        };
        let step = |id: NodeId, &port: &usize| self.unfiltered(self.nodes[id].operands[port]);
        let siblings = &self.nodes[above.iter().fold(self.unfiltered(self.id), step)].operands;
        let name = self.name(siblings[last]);
        if siblings.iter().filter(|&&id| self.name(id) == name).count() == 1 {
            format!("{name}.{field}")
        } else {
            format!("{name}[{}].{field}", last + 1)
        }
    }

    /// An aggregate or a group's value, whose own paths start at the clause that makes the list.
    fn of_list(&self, read: &Read) -> String {
        let step = |id: NodeId, &port: &usize| self.unfiltered(self.nodes[id].operands[port]);
        let id = read.path[..read.path.len() - 1]
            .iter()
            .fold(self.unfiltered(self.id), step);
        let (writer, node) = (Writer { id, ..*self }, &self.nodes[id]);
        let aggregate = match read.field {
            Field::Aggregate(index) => &node.details.aggregates[index],
            Field::Group(index) => return writer.expr(&node.details.values[index]),
            _ => return String::new(),
        };
        let argument = match &aggregate.value {
            Expr::Constant(_) => self.name(node.operands[aggregate.operand]),
            value => writer.expr(value),
        };
        match aggregate.function {
            Aggregate::Distinct => format!("count(DISTINCT {argument})"),
            function => format!("{}({argument})", format!("{function:?}").to_lowercase()),
        }
    }

    fn nested(&self, expr: &Expr) -> String {
        match expr {
            Expr::Fold(_, rest) if rest.iter().any(|(op, _)| symbol(*op).is_ok()) => {
                format!("({})", self.expr(expr))
            }
            _ => self.expr(expr),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Constant(value) => constant(value),
            Expr::Read(read) => self.read(read),
            Expr::Unary(Unary::Not, value) => format!("NOT ({})", self.expr(value)),
            Expr::Unary(Unary::IsNull, value) => format!("{} IS NULL", self.nested(value)),
            Expr::Unary(Unary::TimeOfDay, value) => format!("time_of_day({})", self.expr(value)),
            Expr::Unary(Unary::Negate, value) => format!("-{}", self.nested(value)),
            Expr::Unary(function, value) => format!(
                "{}({})",
                format!("{function:?}").to_lowercase(),
                self.expr(value)
            ),
            Expr::Call(name, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|value| self.expr(value)).collect();
                format!("{name}({})", arguments.join(", "))
            }
            Expr::In(value, list) => {
                let list: Vec<_> = list.iter().map(|value| self.expr(value)).collect();
                format!("{} IN ({})", self.nested(value), list.join(", "))
            }
            Expr::Fold(first, rest) => {
                rest.iter()
                    .fold(self.nested(first), |left, (op, right)| match symbol(*op) {
                        Ok(symbol) => left + " " + symbol + " " + &self.nested(right),
                        Err(function) => format!("{function}({left}, {})", self.expr(right)),
                    })
            }
        }
    }
}

fn constant(value: &Value<String>) -> String {
    match value {
        Value::Missing => "NULL".into(),
        Value::Bool(value) => value.to_string().to_uppercase(),
        Value::Int(value) | Value::Time(value) => value.to_string(),
        Value::Float(value) => value.to_string(),
        Value::Duration(micros) => format!("{} s", *micros as f64 / 1e6),
        Value::Text(text) => format!("'{}'", text.replace('\'', "''")),
    }
}

/// The operator's symbol, or else the function's name.
pub fn symbol(operator: Binary) -> Result<&'static str, &'static str> {
    match operator {
        Binary::And => Ok("AND"),
        Binary::Or => Ok("OR"),
        Binary::Equal => Ok("="),
        Binary::NotEqual => Ok("!="),
        Binary::Less => Ok("<"),
        Binary::LessOrEqual => Ok("<="),
        Binary::Greater => Ok(">"),
        Binary::GreaterOrEqual => Ok(">="),
        Binary::Add => Ok("+"),
        Binary::Subtract => Ok("-"),
        Binary::Multiply => Ok("*"),
        Binary::Divide => Ok("/"),
        Binary::Remainder => Ok("%"),
        Binary::Like => Ok("LIKE"),
        Binary::Power => Err("power"),
        Binary::Round => Err("round"),
        Binary::Coalesce => Err("coalesce"),
        Binary::OnlyIf => Err("if_true"),
        Binary::Least => Err("least"),
        Binary::Greatest => Err("greatest"),
        Binary::StartsWith => Err("starts_with"),
        Binary::EndsWith => Err("ends_with"),
        Binary::Contains => Err("contains"),
        Binary::Left => Err("left"),
        Binary::Right => Err("right"),
    }
}
