//! Which parts go to a node.

use std::collections::{BTreeMap, HashSet};

use cedro::split::{Part, Sites, Split};
use cedro::{Program, Query};
use cedro_io::link::Package;
use cedro_lang::checked::ClauseKind;

use super::plan::{Planner, Room, declared};
use super::record::{Move, Placement, Ruling};
use super::{BUSY, Guard};
use crate::hub::blocking;
use crate::schema::Schema;
use crate::{Config, Hub, Stopped};

/// What a node is to run.
pub(crate) struct Plan {
    pub program: Program,
    pub package: Package,
    /// The names of its parts.
    pub parts: Vec<String>,
}

/// A node as its connector finds it.
#[derive(Clone)]
pub(crate) struct Node {
    pub site: String,
    pub inputs: Vec<String>,
    /// The inputs that something other than a query wants.
    pub whole: Vec<String>,
    pub room: Room,
}

pub(super) fn sites(config: &Config) -> Sites {
    let mut sites = Sites::default();
    for (name, node) in &config.node {
        (node.inputs.iter()).for_each(|input| sites.add(input, &format!("node.{name}")));
    }
    sites
}

pub(super) fn latencies(config: &Config) -> BTreeMap<String, cedro::Duration> {
    let each = config.node.iter();
    (each.map(|(name, node)| (format!("node.{name}"), node.latency()))).collect()
}

/// A query that only picks events saves nothing elsewhere, and here its events are archived.
pub(super) fn is_worth_it(written: &Program, part: &Part) -> Result<(), String> {
    let mut queries = written.checked().queries.iter();
    match queries
        .find(|it| it.name == part.query)
        .map(|it| it.clause.kind)
    {
        Some(ClauseKind::Event(_)) if part.after.is_empty() => {
            Err("it only picks events, which the link does by itself".into())
        }
        _ => Ok(()),
    }
}

/// Cuts what fits `site` beside the parts `kept`. `may_move` says why a query may not.
pub(super) fn cut(
    written: &Program,
    (sites, site): (&Sites, &str),
    (planner, kept): (&Planner<'_>, &[Part]),
    may_move: impl Fn(&str) -> Result<(), String>,
) -> Split {
    let is_new = |part: &&Part| !kept.iter().any(|it| it.name == part.name);
    let mut split = written.split(sites, |at, parts| match parts.last().filter(is_new) {
        _ if at != site => Err(String::new()),
        None => Ok(()),
        Some(part) => {
            is_worth_it(written, part).and_then(|()| may_move(&part.query))?;
            let together = kept.iter().chain(parts.iter().filter(is_new));
            planner.fits(&together.cloned().collect::<Vec<_>>())
        }
    });
    split.stays.retain(|it| !it.why.is_empty());
    split
}

impl Node {
    /// The placement once the queries that are new to this node have been judged.
    fn judge(&self, schema: &Schema, hub: &Hub, busy: &HashSet<String>) -> Option<Placement> {
        let (written, site) = (&schema.written, &self.site);
        let planner = Planner::new((written, &self.inputs), &self.room, hub.time_zone()).ok()?;
        let inputs = declared(written, &self.inputs).ok()?;
        let inputs = inputs.iter().map(|it| (&it.fields, it.rate, it.latency));
        let inputs = format!("{:?} {:?}", self.inputs, inputs.collect::<Vec<_>>());
        let digest = |query: &str| {
            let text = schema.catalogue.query(query).unwrap_or_default();
            crc32fast::hash(format!("{inputs} {text}").as_bytes())
        };
        let mut placement = schema.catalogue.placement.clone();
        let mut kept = placement.parts_at(site);
        let mut earlier = placement.rulings.remove(site).unwrap_or_default();
        earlier.retain(|query, ruling| ruling.digest == digest(query));
        // The board or its settings have changed.
        if !kept.is_empty()
            && let Err(why) = planner.fits(&kept)
        {
            hub.warn(format_args!(
                "{site}: its parts are placed anew, and lose their windows: {why}"
            ));
            (kept, earlier) = Default::default();
        }
        let sites = &hub.shared.placement.nodes;
        let split = cut(written, (sites, site), (&planner, &kept), |query| {
            match (earlier.contains_key(query), busy.contains(query)) {
                (true, _) => Err(String::new()),
                (false, true) => Err(BUSY.into()),
                (false, false) => Ok(()),
            }
        });
        let mut rulings = BTreeMap::new();
        for query in written.queries().iter().map(Query::name) {
            let stays = split.stays.iter().filter(|it| it.query == query);
            let ruling = earlier.remove(query).unwrap_or_else(|| Ruling {
                digest: digest(query),
                stays: stays.cloned().collect(),
            });
            rulings.insert(query.into(), ruling);
        }
        placement.rulings.insert(site.clone(), rulings);
        if split.parts != kept || kept != placement.parts_at(site) {
            placement.moves.retain(|it| it.site != *site);
            placement.moves.push(Move {
                site: site.clone(),
                host: None,
                sites: sites.clone(),
                parts: split.parts,
            });
        }
        Some(placement)
    }

    /// Places what is new, and gives the plan that serves the gateway's queries.
    pub async fn plan(self, hub: &Hub) -> Result<Result<Plan, String>, Stopped> {
        let turn = hub.shared.changing.clone().lock_owned().await;
        loop {
            let (busy, schema) = (hub.busy_queries().await?, hub.schema());
            let (node, own, judged) = (self.clone(), hub.clone(), schema.clone());
            let placement = blocking(move || node.judge(&judged, &own, &busy)).await?;
            let Some(placement) = placement.filter(|it| *it != schema.catalogue.placement) else {
                break;
            };
            // What comes back from a node is not waited for.
            let had = schema.catalogue.placement.parts_at(&self.site);
            let guard = match had
                .iter()
                .all(|it| placement.parts().any(|part| part == it))
            {
                true => Guard::Idle,
                false => Guard::None,
            };
            if hub.place(placement, guard).await?.is_ok() {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        let (schema, zone) = (hub.schema(), hub.time_zone().clone());
        drop(turn);
        blocking(move || {
            let planner = Planner::new((&schema.written, &self.inputs), &self.room, &zone)?;
            let parts = schema.catalogue.placement.parts_at(&self.site);
            let (program, package) = planner.plan(&parts, &schema.program, &self.whole)?;
            Ok(Plan {
                program,
                package,
                parts: parts.into_iter().map(|it| it.name).collect(),
            })
        })
        .await
    }
}

impl Placement {
    /// Follows a change of the `[node]` sections.
    pub(super) fn follow(&mut self, config: &Config) {
        let is_there = |site: &String| {
            let mut nodes = config.node.iter().filter(|it| !it.1.inputs.is_empty());
            nodes.any(|(name, _)| *site == format!("node.{name}"))
        };
        self.rulings.retain(|site, _| is_there(site));
        for moved in self.moves.iter_mut().filter(|it| it.host.is_none()) {
            moved.sites = sites(config);
        }
    }

    /// The names of the parts on a node, unless no plan has been made for it yet.
    pub fn names_at(&self, site: &str) -> Option<Vec<String>> {
        let names = self.parts_at(site).into_iter().map(|it| it.name);
        self.rulings.contains_key(site).then(|| names.collect())
    }
}

/// Why a source may not give events of a type. A part on a node would not see them.
pub(crate) fn misplaced(nodes: &Sites, event_type: &str, source: &str) -> Option<String> {
    let sites: Vec<_> = nodes.of(event_type).collect();
    let first = sites.first().filter(|_| !sites.contains(&source))?;
    Some(format!(
        "`{event_type}` is among the `inputs` of [{first}], so it is taken from nowhere else"
    ))
}
