//! Looking into a running gateway: its objects, windows and nodes, and the reasons for a match.
//!
//! What needs the graph is read on the core thread, with bounded work, and put into words elsewhere.

mod check;
mod counts;
mod demo;
mod graph;
mod nodes;
mod replay;
mod why;
mod windows;

use std::sync::{Arc, OnceLock};

use cedro::why::Fields;
use cedro::{Graph, Instant, Program, Value};
use cedro_clauses::plan::Kind;
use cedro_io::TimeStyle;
use serde_json::Value as Json;
use tokio::sync::{Mutex, mpsc};

use crate::clock::shift;
use crate::core::Command;
use crate::schema::Schema;
use crate::{Hub, Stopped};
pub(crate) use check::check;
pub(crate) use counts::Counts;
pub use demo::DemoRequest;
pub(crate) use why::Unexplained;

/// What is kept only to be shown.
#[derive(Default)]
pub(crate) struct Inspection {
    nodes: nodes::Nodes,
    demo: OnceLock<mpsc::Sender<DemoRequest>>,
    /// Held while the archive is replayed for a match, which takes one processor.
    replaying: Arc<Mutex<()>>,
}

/// The core thread's state between two turns.
pub(crate) struct View<'a> {
    pub schema: &'a Arc<Schema>,
    pub graph: &'a Graph,
    pub counts: &'a Counts,
    /// Whether events wait for their time.
    pub has_waiting: bool,
    /// The gateway's clock.
    pub now: Instant,
    /// The time up to which the graph may decide.
    pub target: Instant,
    /// How far the times that users see are ahead of these, in microseconds.
    pub offset: i64,
}

/// Runs on the core thread, so it must be brief.
pub(crate) type Look = Box<dyn FnOnce(View<'_>) + Send>;

impl Hub {
    pub(crate) async fn look<T: Send + 'static>(
        &self,
        read: impl FnOnce(View<'_>) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        self.ask(|reply| Command::Look(Box::new(|view| drop(reply.send(read(view))))))
            .await
    }

    fn calendar(&self, offset: i64) -> Calendar {
        let style = TimeStyle::Date(self.time_zone().clone());
        Calendar { style, offset }
    }
}

/// The query whose matches an object reports.
fn reported(program: &Program, object: usize) -> Option<usize> {
    match program.compiled().plan.objects[object].kind {
        Kind::Output { query, .. } => Some(query.into()),
        _ => None,
    }
}

/// Writes times and values as matches have them.
struct Calendar {
    style: TimeStyle,
    offset: i64,
}

impl Calendar {
    fn date(&self, time: Instant) -> String {
        self.style.format(shift(time, self.offset))
    }

    fn value(&self, value: &Value<String>) -> Json {
        match value {
            Value::Missing => Json::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Int(whole) => (*whole).into(),
            Value::Float(float) => (*float).into(),
            Value::Time(micros) => self.date(Instant::from_micros(*micros)).into(),
            Value::Duration(micros) => (*micros as f64 / 1e6).into(),
            Value::Text(text) => text.as_str().into(),
        }
    }

    fn fields(&self, fields: &Fields) -> Json {
        let each = fields.0.iter();
        each.map(|(name, value)| (&**name, self.value(value)))
            .collect()
    }
}
