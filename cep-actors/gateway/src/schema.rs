//! The running queries, as those who hand in events need to know them.

use cedro::{Duration, Graph, Instant, Program};
use cedro_io::WantedType;
use serde::{Deserialize, Serialize};

use crate::catalogue::Catalogue;
use crate::placement::occurrence;

/// Replaced as a whole when a query changes.
pub(crate) struct Schema {
    pub catalogue: Catalogue,
    /// What runs: without the parts that run elsewhere, and with other gateways' after its own.
    pub program: Program,
    /// What users see. A query has the same index in both.
    pub written: Program,
    /// The inputs that a query reads. Events are numbered by their place here.
    pub routes: Vec<Route>,
    pub wanted: Vec<WantedType>,
    /// Of those that have an end.
    pub longest_window: Duration,
    /// For each query, the part of its latency that is due to links.
    pub link_latencies: Vec<Duration>,
}

pub(crate) struct Route {
    /// Its index in the program.
    pub input: usize,
    pub latency: Duration,
    /// That of the laxest object that reads it.
    pub deadline: Duration,
}

/// The names behind the numbers in stored events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub event_type: String,
    pub fields: Vec<String>,
}

impl Schema {
    pub fn new(catalogue: Catalogue, program: Program) -> Self {
        let plan = &program.compiled().plan;
        let (mut routes, mut wanted) = (Vec::new(), Vec::new());
        for (index, input) in program.inputs().iter().enumerate() {
            let readers = plan.inputs[index].edges.of(&plan.edges).iter();
            let deadlines = readers.map(|edge| plan.objects[usize::from(edge.to)].deadline);
            let Some(deadline) = deadlines.max() else {
                continue;
            };
            routes.push(Route {
                input: index,
                latency: input.latency(),
                deadline,
            });
            let mut event = WantedType::new(input.name());
            if input.is_part() {
                wanted.push(event.field(occurrence::FIELD, true));
                continue;
            }
            for field in input.fields() {
                event = event.field(field.name(), field.is_text());
            }
            wanted.push(event);
        }
        let windows = plan.objects.iter().map(|object| object.window);
        let longest = windows.filter(|&window| window != Duration::MAX).max();
        Self {
            longest_window: longest.unwrap_or(Duration::ZERO),
            link_latencies: vec![Duration::ZERO; program.queries().len()],
            written: catalogue.placement.written(&program).clone(),
            catalogue,
            program,
            routes,
            wanted,
        }
    }

    /// Whether anything happens without an event, through `STARTUP` or `EVERY`.
    pub fn has_clocks(&self) -> bool {
        let mut graph = Graph::new(&self.program);
        graph.advance(Instant::ZERO);
        graph.queued() > 0
    }

    /// One for each route.
    pub fn layouts(&self) -> Vec<Layout> {
        let inputs = (self.routes.iter()).map(|route| &self.program.inputs()[route.input]);
        let layouts = inputs.map(|input| Layout {
            event_type: cedro_lang::fold(input.name()),
            fields: (input.is_part().then_some("\0start").into_iter())
                .chain(input.fields().iter().map(cedro::Field::name))
                .map(Into::into)
                .collect(),
        });
        layouts.collect()
    }
}
