//! Keeps a node on the plan that the gateway's queries ask for.

use std::io;
use std::time::{Duration, Instant};

use cedro::analysis::Board;
use cedro_io::link::{Connection, NodeEvent, Processor, Refusal, Update};
use tokio::sync::watch;

use super::Config;
use crate::connectors::Setup;
use crate::connectors::port::Port;
use crate::placement::occurrence::{FIELD, is_hidden, pack};
use crate::placement::{Node, Room, declared};
use crate::{Batch, Hub};

/// How often to see what subscribers want, and to ask a busy node again.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A plan that the node is to run.
struct Wanted {
    checksum: u32,
    parts: Vec<String>,
}

#[derive(PartialEq)]
enum Stage {
    /// The node has not answered, or has yet to be given a plan.
    Unplanned,
    Uploading,
    /// It has the plan, and keeps the old one until its windows have closed.
    Staged,
    Running,
    Failed(String),
}

pub struct Placed {
    inputs: Vec<String>,
    /// The inputs that the configuration wants whole, and those that were at the last look.
    always: Vec<String>,
    whole: Vec<String>,
    board: Option<Board>,
    is_analysed: bool,
    latency: cedro::Duration,
    changed: watch::Receiver<()>,
    looked: Instant,
    stage: Stage,
    /// The checksum of the node's plan, and the parts in it if it is one of this gateway's.
    running: Option<u32>,
    parts: Option<Vec<String>>,
    wanted: Option<Wanted>,
    open_windows: u32,
}

impl Placed {
    /// `read` are the types that sensors read.
    pub fn new(
        config: &Config,
        name: &str,
        read: Vec<String>,
        setup: &Setup,
    ) -> Result<Self, String> {
        if config.queries.is_some() {
            return Err("`queries` and `inputs` both say what the node runs; give one".into());
        }
        let (hub, schema) = (&setup.hub, setup.hub.schema());
        declared(&schema.written, &config.inputs)?;
        let is_input =
            |name: &&String| config.inputs.iter().any(|it| it.eq_ignore_ascii_case(name));
        if let Some(other) = config.forward.iter().find(|it| !is_input(it)) {
            return Err(format!("forward: `{other}` is not among the `inputs`"));
        }
        let board = config.board.as_ref().map(|it| Board::find(it, &setup.base));
        for input in &config.inputs {
            hub.links.advertise(cedro_routing::Filter::of_type(input));
        }
        let placed = Self {
            inputs: config.inputs.clone(),
            always: [config.forward.clone(), read].concat(),
            whole: Vec::new(),
            board: board.transpose().map_err(|why| format!("board: {why}"))?,
            is_analysed: !config.skip_analysis,
            latency: config.latency(),
            changed: hub.shared.changed.subscribe(),
            looked: Instant::now(),
            stage: Stage::Unplanned,
            running: None,
            parts: schema.catalogue.placement.names_at(name),
            wanted: None,
            open_windows: 0,
        };
        placed.announce(hub, name, placed.parts.as_deref().unwrap_or_default());
        Ok(placed)
    }

    fn announce(&self, hub: &Hub, name: &str, parts: &[String]) {
        hub.set_source(name, Some([&self.inputs, parts].concat()), self.latency);
    }

    pub fn is_uploading(&self) -> bool {
        matches!(self.stage, Stage::Unplanned | Stage::Uploading)
    }

    /// Why the node does not run the plan, if it has answered.
    pub fn fault(&self) -> Option<String> {
        match &self.stage {
            Stage::Staged => Some("its new plan waits until its windows have closed".into()),
            Stage::Failed(why) => Some(why.clone()),
            _ => None,
        }
    }

    pub fn hear(&mut self, update: &Update) {
        match update {
            Update::Connected { plan, .. } => {
                (self.running, self.stage) = (*plan, Stage::Unplanned)
            }
            Update::Health(health) => self.open_windows = health.open_windows,
            Update::Uploaded(Ok(_)) => self.settle(),
            Update::Uploaded(Err(Refusal::Busy)) => self.stage = Stage::Staged,
            Update::Uploaded(Err(refusal)) => {
                self.stage = Stage::Failed(super::session::refused(*refusal))
            }
            _ => {}
        }
    }

    fn settle(&mut self) {
        self.running = self.wanted.as_ref().map(|it| it.checksum);
        self.parts = self.wanted.as_ref().map(|it| it.parts.clone());
        self.stage = Stage::Running;
    }

    /// Uploads a plan if the queries or the subscribers now ask for another.
    pub async fn steer(&mut self, link: &mut Connection, port: &Port) -> io::Result<()> {
        let has_changed = self.changed.has_changed().unwrap_or(false);
        let must_plan = has_changed || self.stage == Stage::Unplanned;
        if !link.is_connected()
            || self.stage == Stage::Uploading
            || (!must_plan && self.looked.elapsed() < LOOK_EVERY)
        {
            return Ok(());
        }
        self.looked = Instant::now();
        // A gateway that is away gets its events later, so what it wanted is still sent.
        let network = port.hub.links.network().borrow().clone();
        let is_unsure = network.gateways.iter().any(|it| !it.caught_up);
        let may_be_wanted =
            |it: &String| is_unsure && (self.wanted.is_none() || self.whole.contains(it));
        let wanted =
            (self.inputs.iter()).filter(|it| may_be_wanted(it) || is_subscribed_to(&port.hub, it));
        let whole: Vec<_> = wanted.chain(&self.always).cloned().collect();
        if must_plan || whole != self.whole {
            self.whole = whole;
            self.changed.mark_unchanged();
            if let Err(why) = self.plan(link, port).await? {
                self.stage = Stage::Failed(why);
            }
        } else if self.stage == Stage::Staged
            && self.open_windows == 0
            && link.swap_if_idle().is_ok()
        {
            self.stage = Stage::Uploading;
        }
        Ok(())
    }

    async fn plan(&mut self, link: &mut Connection, port: &Port) -> io::Result<Result<(), String>> {
        let Some((limits, frame_bytes)) = link.limits().zip(link.frame_bytes()) else {
            return Ok(Err(super::session::refused(Refusal::BakedIn)));
        };
        let told = link
            .processor()
            .and_then(Processor::board)
            .and_then(Board::named);
        let board = self.board.clone().or(told).filter(|_| self.is_analysed);
        let node = Node {
            site: port.name.to_string(),
            inputs: self.inputs.clone(),
            whole: self.whole.clone(),
            room: Room {
                limits,
                frame_bytes,
                latency: self.latency,
                board: board.clone(),
            },
        };
        let plan = match node.plan(&port.hub).await.map_err(io::Error::other)? {
            Ok(plan) => plan,
            Err(why) => return Ok(Err(why)),
        };
        self.announce(&port.hub, &port.name, &plan.parts);
        (port.hub).list_node(&port.name, Some(plan.program), board, self.is_analysed);
        // The old plan's state matters unless all that could hold any has gone.
        let matters =
            |old: &Vec<String>| old.is_empty() || old.iter().any(|it| plan.parts.contains(it));
        let is_gentle = self.running.is_some() && self.parts.as_ref().is_some_and(matters);
        let checksum = plan.package.checksum();
        let earlier = self.wanted.replace(Wanted {
            checksum,
            parts: plan.parts,
        });
        if self.running == Some(checksum) {
            self.settle();
        } else if self.stage != Stage::Staged || earlier.is_none_or(|it| it.checksum != checksum) {
            let sent = match is_gentle {
                true => (link.stage(plan.package.bytes())).and_then(|()| link.swap_if_idle()),
                false => link.upload(&plan.package),
            };
            self.stage = Stage::Uploading;
            return Ok(sent.or(Err("the plan is too large to send".into())));
        }
        Ok(Ok(()))
    }
}

fn is_subscribed_to(hub: &Hub, event_type: &str) -> bool {
    hub.shared.pubsub.wants_type(event_type) || hub.links.is_asked_for(event_type)
}

/// Adds a match of a part, and says whether it was one.
pub fn push_part(event: &NodeEvent, batch: &mut Batch) -> bool {
    let is_part = is_hidden(&event.event_type);
    if is_part {
        let fields = event.fields.iter();
        let packed = pack(
            event.start,
            fields.map(|(name, it)| (name.as_str(), it.as_datum())),
            0,
        );
        let field = (FIELD, cedro::Datum::Text(&packed));
        batch.push_values(&event.event_type, Some(event.time), [field]);
    }
    is_part
}
