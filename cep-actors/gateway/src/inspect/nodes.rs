//! What each sensor node has last said, and the analysis of its plan.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use cedro::analysis::Board;
use cedro::{Instant, Program};
use cedro_io::link::{NodeEvent, NodeHealth, Processor, Update, now};
use parking_lot::Mutex;
use serde_json::{Map, Value as Json, json};

use crate::clock::seconds;
use crate::hub::blocking;
use crate::placement::raw_type;
use crate::{Hub, Stopped};

/// By the name of their connectors.
pub(super) type Nodes = Mutex<BTreeMap<String, Node>>;

#[derive(Clone, Default)]
pub(super) struct Node {
    /// The queries that the gateway gives it.
    program: Option<Program>,
    is_analysed: bool,
    board: Option<Board>,
    /// Worked out when it is first asked for.
    analysis: Arc<OnceLock<Json>>,
    heard: Option<Instant>,
    last: Option<NodeEvent>,
    health: Option<NodeHealth>,
}

fn analyse(program: &Program, board: &Board, hub: &Hub) -> Json {
    let analysis = match program.analyze(board) {
        Ok(analysis) => analysis,
        Err(error) => {
            let text = error.to_string();
            return json!({"board": board.name, "ok": false, "ram": null, "queries": [], "text": text});
        }
    };
    let queries = analysis.queries.iter().filter_map(|query| {
        Some(json!({
            "name": hub.shown_name(&query.name)?,
            "deadline": seconds(query.deadline),
            "bound": query.response.map(seconds),
            "ok": query.response.is_some_and(|bound| bound <= query.deadline),
        }))
    });
    let verdict = match analysis.schedulable {
        true => "Every deadline is met",
        false => "A deadline can be missed",
    };
    let (name, percent) = (&board.name, analysis.utilisation * 100.0);
    let mut lines = vec![format!(
        "{verdict} on {name}. The work takes up to {percent:.2}% of the processor."
    )];
    lines.extend(analysis.assumptions.iter().cloned());
    json!({
        "board": name,
        "ok": analysis.schedulable,
        "ram": analysis.memory.total_bytes(),
        "board_ram": analysis.memory.board_bytes,
        "queries": queries.collect::<Vec<_>>(),
        "text": lines.join("\n"),
    })
}

fn event(event: &NodeEvent, hub: &Hub) -> Json {
    let (calendar, fields) = (hub.calendar(0), event.fields.iter());
    let name = raw_type(&event.event_type).map(Into::into);
    let fields = fields.map(|(name, value)| (name.as_str(), calendar.value(value)));
    let own = [
        (
            "type",
            name.or_else(|| hub.shown_name(&event.event_type)).into(),
        ),
        ("time", calendar.date(event.time).into()),
    ];
    fields.chain(own).collect()
}

impl Node {
    fn analysis(&self, hub: &Hub) -> Option<&Json> {
        let (program, board) = self.program.as_ref().zip(self.board.as_ref())?;
        (self.is_analysed).then(|| self.analysis.get_or_init(|| analyse(program, board, hub)))
    }

    fn counters(&self) -> Map<String, Json> {
        let Some(health) = self.health else {
            return Map::new();
        };
        let mut counters = json!(health);
        counters["worst_response"] = seconds(health.worst_response).into();
        counters.as_object().cloned().unwrap_or_default()
    }

    fn describe(&self, connector: &str, hub: &Hub) -> Json {
        let (calendar, mut counters) = (hub.calendar(0), self.counters());
        let metrics = hub.shared.metrics.lock();
        let why = match metrics.health.get(connector) {
            Some(Err(why)) => Some(why.clone()),
            Some(Ok(())) if self.heard.is_some() => None,
            _ => Some("it has not answered yet".into()),
        };
        let own = metrics.connectors.iter().filter(|it| it.0.0 == connector);
        for ((_, what), &count) in own {
            counters.entry(what).or_insert(count.into());
        }
        drop(metrics);
        let queries = self.program.iter().flat_map(Program::queries);
        json!({
            "name": connector.strip_prefix("node.").unwrap_or(connector),
            "up": why.is_none(),
            "why": why,
            "last_heard": self.heard.map(|time| calendar.date(time)),
            "last": self.last.as_ref().map(|last| event(last, hub)),
            "health": counters,
            "queries": queries.filter_map(|it| hub.shown_name(it.name())).collect::<Vec<_>>(),
            "analysis": self.analysis(hub),
        })
    }
}

impl Hub {
    /// Lists a node. Without a `board`, the analysis waits for the node to tell its processor.
    pub(crate) fn list_node(
        &self,
        connector: &str,
        program: Option<Program>,
        board: Option<Board>,
        is_analysed: bool,
    ) {
        let mut nodes = self.shared.inspection.nodes.lock();
        let node = nodes.entry(connector.into()).or_default();
        (node.program, node.board, node.is_analysed) = (program, board, is_analysed);
        node.analysis = Arc::default();
    }

    pub(crate) fn hear_node(&self, connector: &str, said: &[Update], by: Option<Processor>) {
        let mut nodes = self.shared.inspection.nodes.lock();
        let Some(node) = nodes.get_mut(connector) else {
            return;
        };
        for update in said {
            match update {
                Update::Event(_, event) => node.last = Some(event.clone()),
                Update::Health(health) => node.health = Some(*health),
                Update::Connected { .. } if node.board.is_none() => {
                    node.board = by.and_then(Processor::board).and_then(Board::named);
                }
                Update::Damaged => continue,
                _ => {}
            }
            node.heard = Some(now());
        }
    }

    pub(crate) async fn nodes(&self) -> Result<Json, Stopped> {
        let (hub, nodes) = (self.clone(), self.shared.inspection.nodes.lock().clone());
        blocking(move || (nodes.iter().map(|(name, node)| node.describe(name, &hub))).collect())
            .await
    }
}
