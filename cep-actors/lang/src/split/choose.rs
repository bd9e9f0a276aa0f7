//! Finds the largest clauses that can run elsewhere.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::demand::{Demand, Stream, Ties};
use super::facts::{Facts, Rank, Survey};
use super::reads::{clause_at, events};
use super::statement::Writer;
use super::{MOST_PARTS, Part, Sites, Split, Stay, text};
use crate::checked::{Clause, ClauseKind, File};
use crate::plan::{DEFAULT_DEADLINE, digest};

/// A query's index, and the operands that lead to one of its clauses.
type Place = (usize, Vec<usize>);

/// Cuts the parts out of `file`, which is `source` checked. `zone` names the time zone that holds
/// unless the file has one. `fits` says why a site cannot run these parts together, if it cannot;
/// the last is the one in question, and its operands are tried next.
pub fn split(
    (file, source): (&File, &str),
    zone: Option<&str>,
    sites: &Sites,
    mut fits: impl FnMut(&str, &[Part]) -> Result<(), String>,
) -> Split {
    let (survey, writer) = (Survey::new(file, sites), Writer::new(file, source));
    let read = file.queries.iter().flat_map(|query| events(&query.clause));
    let mut chooser = Chooser {
        file,
        tag: &sites.tag,
        zone: writer.time_zone().or(zone),
        writer: &writer,
        has_rival_producers: read.into_iter().any(|it| survey.producers[it.0].len() > 1),
        survey: &survey,
        refused: BTreeMap::new(),
        moves: Vec::new(),
        demands: Vec::new(),
        cuts: Vec::new(),
    };
    // A query that stays asks more of those that it reads, so each refusal can bring others.
    loop {
        let refusals = chooser.refused.len();
        chooser.propose();
        if chooser.refused.len() > refusals {
            continue;
        }
        let parts = chooser.write(&mut fits);
        if chooser.refused.len() == refusals {
            let stays = chooser
                .refused
                .into_iter()
                .map(|((query, path), why)| Stay {
                    query: file.queries[query].name.clone(),
                    path,
                    why,
                });
            let stays = stays.collect();
            return Split { parts, stays };
        }
    }
}

struct Chooser<'a> {
    file: &'a File,
    tag: &'a str,
    zone: Option<&'a str>,
    writer: &'a Writer<'a>,
    survey: &'a Survey<'a>,
    /// Whether a type that is read has several queries. Their ties go by the order of the objects.
    has_rival_producers: bool,
    refused: BTreeMap<Place, String>,
    /// For each query, whether all of it goes.
    moves: Vec<bool>,
    /// For each query, what the readers that stay need of its matches.
    demands: Vec<Demand<'a>>,
    /// Readers before their producers.
    cuts: Vec<(Place, &'a str)>,
}

impl<'a> Chooser<'a> {
    fn propose(&mut self) {
        let (survey, count) = (self.survey, self.file.queries.len());
        (self.moves, self.demands) = (vec![false; count], vec![Demand::NONE; count]);
        self.cuts.clear();
        for &query in &survey.order {
            self.moves[query] = self.site(query, &[]).is_some();
        }
        for (turn, &index) in survey.order.iter().enumerate().rev() {
            let demand = match turn < survey.acyclic {
                true => self.demands[index].clone(),
                false => Demand::everything(survey.everywhere.clone()),
            };
            if !self.try_cut(index, &[], &demand) {
                let demand = demand.on_clause(self.file.queries[index].policy);
                self.descend(index, &mut Vec::new(), &demand, false);
            }
        }
    }

    fn at(&self, query: usize, path: &[usize]) -> (&'a Clause, &'a Facts<'a>) {
        let clause = clause_at(&self.file.queries[query].clause, path);
        let clause = clause.expect("the path was found in this file");
        (clause, self.survey.of(query, path))
    }

    /// The one other site that has all that a clause reads, unless the clause has been refused.
    fn site(&mut self, query: usize, path: &[usize]) -> Option<&'a str> {
        let ((clause, facts), place) = (self.at(query, path), (query, path.to_vec()));
        let site = *facts.sites.iter().find(|&&site| site != Sites::HERE)?;
        if self.refused.contains_key(&place) {
            return None;
        }
        let missing = |(event_type, _): (usize, _)| {
            let name = &self.file.types[event_type].name;
            match self.survey.producers[event_type][..] {
                [] => None,
                [one] if !self.moves[one] => Some(format!("`{name}` is detected here")),
                [one] if self.has_rival_producers && one > query => Some(format!(
                    "the query of `{name}` stands after it, which settles ties between queries"
                )),
                [_] if self.survey.sources(event_type).is_empty() => None,
                _ => Some(format!("`{name}` has several origins, which meet here")),
            }
        };
        let why = match facts.sites.len() {
            1 => events(clause).into_iter().find_map(missing),
            _ => {
                let sites: Vec<_> = facts.sites.iter().copied().collect();
                Some(format!("its inputs come from {}", sites.join(" and ")))
            }
        };
        let Some(why) = why else {
            return Some(site);
        };
        self.refused.insert(place, why);
        None
    }

    fn try_cut(&mut self, index: usize, path: &[usize], demand: &Demand<'a>) -> bool {
        let Some(site) = self.site(index, path) else {
            return false;
        };
        let (query, facts) = (&self.file.queries[index], self.survey.of(index, path));
        let starts_with_one_key = facts.extent.start == Rank::Input && facts.reads_only_inputs;
        let stream = Stream {
            extent: facts.extent,
            is_single: match path {
                [] => self.survey.has_single_matches(index),
                _ => facts.is_single,
            },
            keys_can_tie: !query.partition.is_empty() && !starts_with_one_key,
        };
        let (place, objection) = ((index, path.to_vec()), demand.objection(&stream, site));
        let is_cut = objection.is_none();
        match objection {
            Some(why) => drop(self.refused.insert(place, why)),
            None => self.cuts.push((place, site)),
        }
        is_cut
    }

    /// Looks for cuts among a clause's operands, and notes what it needs of the queries it reads.
    fn descend(&mut self, index: usize, path: &mut Vec<usize>, demand: &Demand<'a>, fixed: bool) {
        let (clause, facts) = self.at(index, path);
        if let ClauseKind::Event(event_type) = clause.kind {
            return self.read(index, event_type, demand);
        }
        // A worker reads its operands' fields by name.
        let fixed = fixed || matches!(clause.kind, ClauseKind::Worker(_));
        for (port, operand) in clause.operands.iter().enumerate() {
            let demand = demand.on_operand((clause, facts), port, self.file.queries[index].policy);
            // These only pass events on, which a link does by itself.
            let is_plain = matches!(operand.kind, ClauseKind::Event(_) | ClauseKind::Any);
            path.push(port);
            if fixed || is_plain || !self.try_cut(index, path, &demand) {
                self.descend(index, path, &demand, fixed);
            }
            path.pop();
        }
    }

    fn read(&mut self, reader: usize, event_type: usize, demand: &Demand<'a>) {
        let (survey, queries) = (self.survey, &self.file.queries);
        let producers = &survey.producers[event_type];
        let mut demand = demand.clone();
        demand.company.extend(survey.sources(event_type));
        if producers.len() > 1 {
            let sites = producers.iter().map(|&it| &survey.of(it, &[]).sites);
            demand.company.extend(sites.flatten());
        }
        for &producer in producers {
            let (keys, own) = (&queries[reader].partition, &queries[producer].partition);
            let loses_keys = !own.iter().all(|key| keys.contains(key));
            self.demands[producer].include(&demand);
            self.demands[producer].mixes_keys |= loses_keys && demand.ties != Ties::Shuffled;
        }
    }

    /// Writes the proposed cuts, and refuses those that cannot be written or do not fit.
    fn write(&mut self, fits: &mut impl FnMut(&str, &[Part]) -> Result<(), String>) -> Vec<Part> {
        let mut by_site = BTreeMap::<&str, Vec<Part>>::new();
        let mut stand_ins = HashMap::new();
        for (place, site) in std::mem::take(&mut self.cuts).into_iter().rev() {
            let is_there = |(event_type, _): &(usize, _)| {
                self.survey.producers[*event_type].is_empty() || stand_ins.contains_key(event_type)
            };
            if !events(self.at(place.0, &place.1).0).iter().all(is_there) {
                continue;
            }
            let parts = by_site.entry(site).or_default();
            let outcome = if parts.len() < MOST_PARTS {
                self.part(&place, site, &stand_ins).and_then(|part| {
                    parts.push(part);
                    let outcome = compiles(parts).and_then(|()| fits(site, parts));
                    outcome.inspect_err(|_| drop(parts.pop()))
                })
            } else {
                Err(format!("{site} has {MOST_PARTS} parts, which is the limit"))
            };
            match (outcome, parts.last()) {
                (Err(why), _) => drop(self.refused.insert(place, why)),
                (Ok(()), Some(part)) if part.path.is_empty() => {
                    stand_ins.insert(self.file.queries[place.0].produces, part.name.clone());
                }
                (Ok(()), _) => {}
            }
        }
        by_site.into_values().flatten().collect()
    }

    fn part(
        &self,
        (index, path): &Place,
        site: &str,
        stand_ins: &HashMap<usize, String>,
    ) -> Result<Part, String> {
        let (query, (clause, facts)) = (&self.file.queries[*index], self.at(*index, path));
        let stand_in = |event_type| stand_ins.get(&event_type).cloned();
        let draft = self.writer.draft(*index, path, stand_in)?;
        let time_zone = match (draft.reads_calendar, self.zone) {
            (true, None) => return Err("it reads the calendar in a zone that has no name".into()),
            (reads, zone) => zone.filter(|_| reads),
        };
        let read: BTreeSet<_> = events(clause).into_iter().map(|it| it.0).collect();
        let (chained, inputs): (Vec<_>, Vec<_>) =
            read.into_iter().partition(|it| stand_ins.contains_key(it));
        let meaning = format!(
            "{site} {path:?} {time_zone:?} {}",
            draft.statement(&query.name)
        );
        // In FNV the last bytes move the highest bits least.
        let hash = digest(&meaning);
        let name = format!("{}{:010x}", self.tag, (hash ^ hash >> 88) & 0xff_ffff_ffff);
        let mut inputs: Vec<_> = inputs.into_iter().map(|it| self.writer.input(it)).collect();
        inputs.sort_by(|a, b| a.name.cmp(&b.name));
        let after: BTreeSet<_> = chained.into_iter().filter_map(stand_in).collect();
        Ok(Part {
            site: site.into(),
            query: query.name.clone(),
            path: path.clone(),
            statement: draft.statement(&name),
            name,
            fields: draft.fields,
            inputs,
            after: after.into_iter().collect(),
            time_zone: time_zone.map(Into::into),
            latency: facts.latency + query.deadline.unwrap_or(DEFAULT_DEADLINE),
        })
    }
}

/// Checks the last part with those that it reads. Standing alone, it can break a limit.
fn compiles(parts: &[Part]) -> Result<(), String> {
    let mut needed: Vec<&Part> = Vec::new();
    for part in parts.iter().rev() {
        if needed.is_empty() || needed.iter().any(|it| it.after.contains(&part.name)) {
            needed.push(part);
        }
    }
    match crate::check(&text(needed)) {
        (Some(_), _) => Ok(()),
        (None, problems) => {
            let first = problems.iter().find(|it| it.is_error());
            let cause = first.map_or("", |it| it.message());
            Err(format!("it cannot stand as a query of its own: {cause}"))
        }
    }
}
