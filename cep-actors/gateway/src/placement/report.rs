//! Where each clause runs, or would: for `GET /placement` and `cedro explain`.

use cedro::analysis::Board;
use cedro::split::{Part, Report, Sites, Split, Stay};
use cedro::{Duration, Program};
use jiff::tz::TimeZone;

use super::nodes::{cut, latencies, sites};
use super::occurrence::is_hidden;
use super::plan::{Planner, Room, raw_type};
use super::sources::{Sources, site};
use crate::clock::span;
use crate::{Config, Error, Hub, parse_time_zone};

impl Hub {
    /// The name by which users know a query of a node's plan, if they do.
    pub(crate) fn shown_name(&self, query: &str) -> Option<String> {
        let schema = self.schema();
        let part = (schema.catalogue.placement.parts()).find(|part| part.name == query);
        let is_written = !is_hidden(query) && raw_type(query).is_none();
        (part.map(|part| part.query.clone())).or(is_written.then(|| query.into()))
    }

    /// Where the gateway's clauses run now.
    pub(crate) fn placement(&self) -> Report {
        let (schema, placer) = (self.schema(), &self.shared.placement);
        let (written, placement) = (&schema.written, &schema.catalogue.placement);
        let network = self.links.network().borrow().clone();
        let sources = Sources {
            network: &network,
            own: &self.links.record(),
            nodes: &placer.nodes,
        };
        let mut sites = placer.nodes.clone();
        for query in written.queries() {
            let own = sources.of(written, query.name());
            let inputs = written.inputs().iter().map(cedro::Input::name);
            // What arises on a node is taken from nowhere else.
            for input in inputs.filter(|it| placer.nodes.of(it).next().is_none()) {
                own.of(input).for_each(|site| sites.add(input, site));
            }
        }
        let rulings = placement.rulings.values().flat_map(|it| it.values());
        let mut stays: Vec<Stay> = rulings.flat_map(|it| it.stays.clone()).collect();
        stays.extend(placer.stays.lock().values().flatten().cloned());
        let parts = placement.parts().cloned().collect();
        let latency = |name: &str| {
            let gateway = network.gateways.iter().find(|it| site(it) == name);
            let way = gateway.and_then(|it| Some(span(it.route.as_ref()?.latency)));
            (placer.latencies.get(name).copied().or(way)).unwrap_or(Duration::ZERO)
        };
        Report::new(written, &sites, &tidied(parts, stays), latency).running(&schema.program)
    }
}

/// With one reason for each clause that stays.
fn tidied(parts: Vec<Part>, mut stays: Vec<Stay>) -> Split {
    let has_gone = |stay: &Stay| {
        (parts.iter()).any(|part| part.query == stay.query && stay.path.starts_with(&part.path))
    };
    stays.retain(|stay| !has_gone(stay));
    stays.sort_by(|a, b| (&a.query, &a.path).cmp(&(&b.query, &b.path)));
    stays.dedup_by(|a, b| (&a.query, &a.path) == (&b.query, &b.path));
    Split { parts, stays }
}

/// What a new gateway with this configuration would put on its nodes. One whose section names no
/// `board` is taken to be a micro:bit, which is the smallest.
pub fn explain(config: &Config, program: &Program) -> Result<Report, Error> {
    let (sites, latencies) = (sites(config), latencies(config));
    let zone = parse_time_zone(&config.timezone).map_err(Error::new)?;
    let (mut parts, mut stays) = (Vec::new(), Vec::new());
    for (name, node) in config.node.iter().filter(|it| !it.1.inputs.is_empty()) {
        let site = format!("node.{name}");
        let failed = |why| Error::new(format_args!("[{site}] {why}"));
        let board = Board::find(
            node.board.as_deref().unwrap_or("microbit"),
            &config.resolve(""),
        );
        let mut room = Room::of(board.map_err(|why| failed(format!("board: {why}")))?);
        room.latency = node.latency();
        room.board.take_if(|_| node.skip_analysis);
        let planner = Planner::new((program, &node.inputs), &room, &zone).map_err(failed)?;
        let split = cut(program, (&sites, &site), (&planner, &[]), |_| Ok(()));
        parts.extend(split.parts);
        stays.extend(split.stays);
    }
    let latency = |site: &str| latencies.get(site).copied().unwrap_or(Duration::ZERO);
    Ok(Report::new(program, &sites, &tidied(parts, stays), latency))
}

/// What a gateway that runs `source` gives a node with these inputs, and the parts in that. With
/// `forward`, the node has no parts and passes on every event.
pub fn node_program(
    source: &str,
    inputs: &[String],
    board: Board,
    forward: bool,
) -> Result<(Program, Vec<Part>), Error> {
    const SITE: &str = "node.only";
    let (mut sites, room) = (Sites::default(), Room::of(board));
    inputs.iter().for_each(|input| sites.add(input, SITE));
    let written = Program::compile(source).map_err(Error::new)?;
    let planner = Planner::new((&written, inputs), &room, &TimeZone::UTC).map_err(Error::new)?;
    let (parts, whole) = match forward {
        true => (Vec::new(), inputs),
        false => (
            cut(&written, (&sites, SITE), (&planner, &[]), |_| Ok(())).parts,
            &[][..],
        ),
    };
    let options = cedro::Options::default().parts(parts.clone());
    let remainder = Program::compile_with(source, &options).map_err(Error::new)?;
    let (program, _) = planner
        .plan(&parts, &remainder, whole)
        .map_err(Error::new)?;
    Ok((program, parts))
}
