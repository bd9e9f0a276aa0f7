//! Runs parts of the queries where their inputs arise. For Cedro's own tools; it may change in any
//! version.
//!
//! The user's text never changes. The gateway compiles it without the parts that run elsewhere,
//! and takes their matches as inputs. No state travels, so a part moves only while it has none.

mod guests;
mod home;
mod host;
mod nodes;
mod note;
pub(crate) mod occurrence;
mod plan;
mod record;
mod report;
mod sources;

use std::collections::{BTreeMap, HashSet};

use cedro::Options;
use cedro::split::Sites;
use cedro_lang::fold;
use parking_lot::Mutex;

use crate::core::Command;
use crate::hub::blocking;
use crate::inspect::View;
use crate::store::Settings;
use crate::{ClockKind, Config, Error, Hub, Stopped};
pub(crate) use nodes::Node;
pub(crate) use plan::{NODE_LATENCY, Room, declared, raw_type};
pub(crate) use record::Placement;
pub use report::{explain, node_program};

const BUSY: &str = "it holds state, which cannot travel";

/// What the core makes sure of at the moment of a change, which it otherwise leaves undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Guard {
    #[default]
    None,
    /// The objects that go hold nothing.
    Idle,
    /// Also, no event of a watched type has come or is waiting.
    Quiet,
}

/// Types of events whose coming calls a move off.
#[derive(Default)]
pub(crate) struct Watch {
    pub types: HashSet<String>,
    pub is_disturbed: bool,
}

/// What placement keeps in memory.
pub(crate) struct Placer {
    options: Options,
    /// The inputs of the nodes.
    nodes: Sites,
    /// The latency of each node's link.
    latencies: BTreeMap<String, cedro::Duration>,
    pub watch: Mutex<Watch>,
    note: Mutex<note::Note>,
    /// By query, why it has not gone to another gateway.
    stays: Mutex<BTreeMap<String, Vec<cedro::split::Stay>>>,
}

impl Placer {
    pub fn new(config: &Config) -> Result<Self, Error> {
        Ok(Self {
            options: Settings::of(config).options()?,
            nodes: nodes::sites(config),
            latencies: nodes::latencies(config),
            watch: Mutex::default(),
            note: Mutex::default(),
            stays: Mutex::default(),
        })
    }

    /// Hears of the types in a batch, and says for each why `source` may not give it.
    pub fn notice(&self, types: &[String], source: &str) -> Vec<Option<String>> {
        let mut watch = self.watch.lock();
        if !watch.types.is_empty() {
            watch.is_disturbed |= types.iter().any(|it| watch.types.contains(&fold(it)));
        }
        let each = types.iter();
        (each.map(|name| nodes::misplaced(&self.nodes, name, source))).collect()
    }
}

/// To be called before the links start, which must not show others an empty note.
pub(crate) async fn start(config: &Config, hub: &Hub) -> Result<(), Error> {
    let mut placement = hub.schema().catalogue.placement.clone();
    placement.follow(config);
    if placement != hub.schema().catalogue.placement {
        let _turn = hub.shared.changing.lock().await;
        (hub.place(placement, Guard::None)
            .await
            .map_err(Error::new)?)
        .map_err(Error::new)?;
    }
    note::publish(hub, |_| {});
    // A recording has to give the same answers at any speed, and a hand-over takes time.
    let is_live = config.clock == ClockKind::Wall;
    let (hub, lateness) = (hub.clone(), config.lateness.unwrap_or_default());
    tokio::spawn(async move {
        tokio::select! {
            () = hub.stopping() => {}
            _ = home::run(&hub, lateness), if is_live => {}
            _ = host::run(&hub, is_live.then_some(lateness)) => {}
        }
    });
    Ok(())
}

impl Hub {
    /// Goes on under another placement, or says why not. The caller has the turn to change.
    async fn place(&self, to: Placement, guard: Guard) -> Result<Result<(), String>, Stopped> {
        let mut catalogue = self.schema().catalogue.clone();
        catalogue.placement = to;
        let options = self.shared.placement.options.clone();
        let mut compiled = match blocking(move || catalogue.compile(&options)).await? {
            Ok(compiled) => compiled,
            Err(refusal) => return Ok(Err(Error::from(refusal).to_string())),
        };
        (compiled.guard, compiled.keeps_time) = (guard, true);
        let to = compiled.catalogue.placement.clone();
        self.ask(|reply| Command::Change(compiled, reply)).await?;
        let is_made = self.schema().catalogue.placement == to;
        Ok(is_made.then_some(()).ok_or(BUSY.into()))
    }

    /// The names of the queries that hold something.
    async fn busy_queries(&self) -> Result<HashSet<String>, Stopped> {
        let read = |view: View<'_>| {
            let program = &view.schema.program;
            let objects =
                (program.compiled().objects.iter()).zip(view.graph.idle_objects(view.target));
            let busy = objects.filter(|it| !it.1).flat_map(|it| &it.0.queries);
            busy.map(|&it| program.queries()[it].name().into())
                .collect()
        };
        self.look(read).await
    }
}
