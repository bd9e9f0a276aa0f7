//! The object graph as people are shown it, in no particular format. Its text is not escaped.

use cedro_clauses::plan::{Kind, Phase, Port};

use crate::{Duration, Program};

/// An input or an object.
#[derive(Clone)]
pub struct Node {
    pub kind: NodeKind,
    /// How operands refer to it: an input's name, or an object's number and keyword.
    pub name: String,
    pub operands: Vec<Operand>,
    /// Labelled values, in the order in which to show them.
    pub facts: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Input,
    Clause,
    Query,
}

/// One operand of an object.
#[derive(Clone)]
pub struct Operand {
    pub role: Role,
    pub label: &'static str,
    /// Indices of nodes. A type may come from an input and from several queries.
    pub sources: Vec<usize>,
}

/// What an operand does to its object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Negated,
    On,
    Off,
}

impl Node {
    pub fn heading(&self) -> String {
        match self.kind {
            NodeKind::Input => format!("INPUT {}", self.name),
            NodeKind::Clause | NodeKind::Query => self.name.clone(),
        }
    }

    /// A line for each operand, then the facts.
    pub fn lines(&self, nodes: &[Node]) -> Vec<(&'static str, String)> {
        let operands = self.operands.iter().map(|operand| {
            let names: Vec<_> = operand.sources.iter().map(|&id| &*nodes[id].name).collect();
            (operand.label, names.join(" or "))
        });
        operands.chain(self.facts.iter().cloned()).collect()
    }
}

/// What a node stands for, by its index in the plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Input(usize),
    Object(usize),
}

/// One for each of the [`nodes`].
pub fn parts(program: &Program) -> Vec<Part> {
    // In a file without `INPUT` every type is an input, even one that queries only produce.
    let inputs = program.inputs().iter().enumerate();
    let shown = inputs.filter(|(_, input)| input.is_read() || !input.is_produced());
    let objects = (0..program.compiled().objects.len()).map(Part::Object);
    (shown.map(|(index, _)| Part::Input(index)).chain(objects)).collect()
}

/// The inputs, then the objects. A source comes before its reader unless it closes a cycle.
pub fn nodes(program: &Program) -> Vec<Node> {
    let (plan, parts) = (&program.compiled().plan, parts(program));
    let each = parts.iter().map(|part| match *part {
        Part::Input(index) => (input(program, index), plan.inputs[index].edges),
        Part::Object(index) => (object(program, index), plan.objects[index].edges),
    });
    let (mut nodes, wiring): (Vec<_>, Vec<_>) = each.unzip();
    let first_object = nodes.len() - plan.objects.len();
    for (source, edges) in wiring.into_iter().enumerate() {
        for edge in edges.of(&plan.edges) {
            let reader = &mut nodes[first_object + usize::from(edge.to)];
            let operand = &mut reader.operands[usize::from(edge.port)];
            operand.sources.push(source);
            match edge.phase {
                Phase::ON => operand.role = Role::On,
                Phase::OFF => operand.role = Role::Off,
                _ => {}
            }
        }
    }
    nodes
}

fn input(program: &Program, index: usize) -> Node {
    let notes = &program.compiled().inputs[index];
    let event = &program.checked().types[notes.event_type];
    let mut facts = Vec::new();
    if !program.inputs()[index].is_read() {
        facts.push(("read by", "no query".into()));
    }
    if !notes.fields.is_empty() {
        facts.push(("fields", notes.fields.join(", ")));
    }
    let rate = event.rate.map_or("not declared".into(), |rate| {
        format!("at most {} per {}", rate.events, duration(rate.per))
    });
    facts.extend([("rate", rate), ("latency", duration(event.latency))]);
    Node {
        kind: NodeKind::Input,
        name: event.name.clone(),
        operands: Vec::new(),
        facts,
    }
}

fn object(program: &Program, index: usize) -> Node {
    let plan = &program.compiled().plan;
    let (object, notes) = (&plan.objects[index], &program.compiled().objects[index]);
    let terms = notes.terms.iter().map(|term| ("where", term.clone()));
    let mut facts: Vec<_> = terms.collect();
    if !notes.values.is_empty() {
        facts.push(("of", notes.values.join(", ")));
    }
    if !notes.partition.is_empty() {
        facts.push(("partition", notes.partition.join(", ")));
    }
    match (notes.window, object.kind) {
        (Some(window), _) => facts.push(("window", duration(window))),
        (None, Kind::Sequence | Kind::AtLeast { .. } | Kind::Combinations { .. }) => {
            facts.push(("window", "none".into()));
        }
        _ => {}
    }
    facts.push(("latency", duration(object.latency)));
    facts.push(("deadline", duration(object.deadline)));
    if object.buckets == 0 {
        facts.push(("capacity", "keeps no state".into()));
    } else {
        let bound = match &notes.rows {
            Ok(u64::MAX) => "too large to count".into(),
            Ok(rows) => format!("{rows} at the declared rates"),
            Err(reason) => format!("no bound: {reason}"),
        };
        facts.extend([("capacity", bound), ("limit", object.capacity.to_string())]);
    }
    let is_query = matches!(object.kind, Kind::Output { .. });
    if !is_query {
        let queries = notes.queries.iter();
        let names: Vec<_> = queries.map(|&id| program.queries()[id].name()).collect();
        let label = if names.len() > 1 {
            "shared by"
        } else {
            "query"
        };
        facts.push((label, names.join(", ")));
    }
    let operands = object
        .ports
        .of(&plan.ports)
        .iter()
        .enumerate()
        .map(|(index, port)| Operand {
            label: label(object.kind, index, port),
            role: if port.negated {
                Role::Negated
            } else {
                Role::Plain
            },
            sources: Vec::new(),
        });
    Node {
        kind: if is_query {
            NodeKind::Query
        } else {
            NodeKind::Clause
        },
        name: format!("#{} {}", index + 1, notes.title),
        operands: operands.collect(),
        facts,
    }
}

/// What an operand is to its clause.
fn label(kind: Kind, index: usize, port: &Port) -> &'static str {
    match (kind, index) {
        (Kind::While { always: false }, 1) => "on",
        (Kind::While { always: false }, 2) => "off",
        (Kind::While { .. } | Kind::Snapshot, 1) => "table",
        (Kind::While { .. } | Kind::Snapshot, 2) => "remove",
        (Kind::Throttle, 1) => "reset",
        (Kind::Context, 0) => "open",
        (Kind::Context, 2) => "close",
        _ if port.negated => "negated",
        _ if port.listed => "list",
        _ => "operand",
    }
}

/// In the largest unit that divides it, as a query would spell it.
pub(super) fn duration(duration: Duration) -> String {
    const UNITS: [(u64, &str); 4] = [
        (3_600_000_000, "h"),
        (60_000_000, "min"),
        (1_000_000, "s"),
        (1_000, "ms"),
    ];
    match duration.as_micros() {
        _ if duration == Duration::MAX => "no end".into(),
        0 => "0 s".into(),
        micros => {
            let unit = UNITS.into_iter().find(|(size, _)| micros % size == 0);
            let (size, name) = unit.unwrap_or((1, "us"));
            format!("{} {name}", micros / size)
        }
    }
}
