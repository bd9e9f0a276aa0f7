//! One object graph for a program that runs at several sites.

use std::collections::{BTreeSet, HashMap};

use cedro_clauses::plan::Kind;
use cedro_lang::analysis::windows;
use cedro_lang::fold;

use super::model::{Node, NodeKind, Part, duration, nodes, parts};
use crate::split::{Report, Sites, Stay, text};
use crate::{CompileError, Duration, Options, Program};

/// The most letters of a clause that a reason quotes.
const QUOTED_LETTERS: usize = 48;

/// The nodes of each other site, and then those that stay. Every object says where it runs, and
/// every query what it guarantees.
pub fn placed_nodes(report: &Report, options: &Options) -> Result<Vec<Node>, CompileError> {
    let whole = Program::compile_with(&report.source, options)?;
    let remainder = options.clone().parts(report.parts.clone());
    let remainder = Program::compile_with(&report.source, &remainder)?;
    let latencies = report.input_latencies_us.iter();
    let latencies = latencies.map(|(name, &micros)| (name.clone(), Duration::from_micros(micros)));
    let remainder = remainder.with_latencies(&latencies.collect());

    let mut graph = Joined::default();
    let sites: BTreeSet<_> = remainder.parts().map(|part| part.site.as_str()).collect();
    for site in sites {
        let own: Vec<_> = remainder.parts().filter(|it| it.site == site).collect();
        let program = Program::compile_with(&text(own.iter().copied()), options)?;
        graph.add(&program, site, |node, part| {
            // What a clause may hold there is that site's affair.
            (node.facts).retain(|fact| !matches!(fact.0, "limit" | "query" | "shared by"));
            let Part::Object(object) = part else {
                return node.facts.push(("arises at", site.into()));
            };
            let queries = program.compiled().objects[object].queries.iter();
            let names: Vec<_> = queries
                .filter_map(|&it| Some(&*own.get(it)?.query))
                .collect();
            if node.kind == NodeKind::Query {
                node.name = format!("# PART of {}", names.concat());
                node.facts.push(("link", link(report, site)));
            } else {
                node.facts.push(("query", names.join(", ")));
            }
        });
    }
    let waits = query_windows(&whole);
    graph.add(&remainder, Sites::HERE, |node, part| match part {
        Part::Input(_) => {
            for site in report.sources.get(&node.name).into_iter().flatten() {
                node.facts.push(match site == Sites::HERE {
                    true => ("from", site.clone()),
                    false => (
                        "from",
                        format!("{site}, over a link of {}", link(report, site)),
                    ),
                });
            }
        }
        Part::Object(object) => {
            if let Kind::Output { query, .. } = remainder.compiled().plan.objects[object].kind {
                let query = usize::from(query);
                let stays = report
                    .stays
                    .iter()
                    .filter_map(|it| reason(&whole, query, it));
                node.facts.extend(stays.map(|why| ("stays", why)));
                let sum = guarantee((&whole, &remainder), query, waits[query]);
                node.facts.push(("guarantee", sum));
            }
        }
    });
    Ok(graph.nodes)
}

#[derive(Default)]
struct Joined {
    nodes: Vec<Node>,
    objects: usize,
    /// By folded type, the node that sends a part's occurrences.
    outlets: HashMap<String, usize>,
    /// The folded types that parts read.
    read_elsewhere: BTreeSet<String>,
}

impl Joined {
    /// Appends a program's nodes. An operand that is a part is wired to that part's own node.
    fn add(&mut self, program: &Program, site: &str, mut describe: impl FnMut(&mut Node, Part)) {
        let (first, mut places) = (self.nodes.len(), Vec::new());
        for (mut node, part) in nodes(program).into_iter().zip(parts(program)) {
            if let Part::Input(input) = part {
                let (input, name) = (&program.inputs()[input], fold(&node.name));
                let has_left = !input.is_read() && self.read_elsewhere.contains(&name);
                if has_left || input.is_part() || (input.is_produced() && site != Sites::HERE) {
                    places.push(self.outlets.get(&name).copied().filter(|_| input.is_part()));
                    continue;
                }
                self.read_elsewhere.insert(name);
            } else {
                node.facts.insert(0, ("runs at", site.into()));
            }
            describe(&mut node, part);
            if let Part::Object(object) = part {
                self.objects += 1;
                let title = node.name.split_once(' ').map_or("", |(_, title)| title);
                node.name = format!("#{} {title}", self.objects);
                if let Kind::Output { query, .. } = program.compiled().plan.objects[object].kind {
                    let name = program.queries()[usize::from(query)].event_type();
                    self.outlets.insert(fold(name), self.nodes.len());
                }
            }
            places.push(Some(self.nodes.len()));
            self.nodes.push(node);
        }
        for operand in self.nodes[first..]
            .iter_mut()
            .flat_map(|it| &mut it.operands)
        {
            operand.sources = operand
                .sources
                .iter()
                .filter_map(|&it| places[it])
                .collect();
        }
    }
}

fn link(report: &Report, site: &str) -> String {
    let micros = report.latencies_us.get(site).copied().unwrap_or(0);
    duration(Duration::from_micros(micros))
}

/// For each query, the windows that pass between the event that triggers a match and its end.
fn query_windows(program: &Program) -> Vec<Duration> {
    let plan = &program.compiled().plan;
    let mut waits = vec![Duration::ZERO; program.queries().len()];
    for (object, window) in plan.objects.iter().zip(windows(&plan.view())) {
        if let Kind::Output { query, .. } = object.kind {
            waits[usize::from(query)] = window;
        }
    }
    waits
}

/// Why a clause stays, if it is one of this query.
fn reason(whole: &Program, query: usize, stay: &Stay) -> Option<String> {
    let query = Some(&whole.checked().queries[query]).filter(|it| it.name == stay.query)?;
    if stay.path.is_empty() {
        return Some(stay.why.clone());
    }
    let clause = (stay.path.iter()).try_fold(&query.clause, |it, &at| it.operands.get(at))?;
    let words = whole.source()[clause.span.start..clause.span.end].split_whitespace();
    let mut quote = words.collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = quote.char_indices().nth(QUOTED_LETTERS) {
        quote.replace_range(end.., "…");
    }
    Some(format!("{quote}: {}", stay.why))
}

fn guarantee((whole, remainder): (&Program, &Program), query: usize, window: Duration) -> String {
    let (declared, query) = (
        whole.queries()[query].latency(),
        &remainder.queries()[query],
    );
    let added = (query.latency().as_micros()).saturating_sub(declared.as_micros());
    let terms = [
        ("window", window),
        ("latency", declared),
        ("links and parts", Duration::from_micros(added)),
        ("deadline", query.deadline()),
    ];
    let terms = terms.into_iter().filter(|term| term.1 != Duration::ZERO);
    let terms: Vec<_> = terms
        .map(|(name, it)| format!("{name} {}", duration(it)))
        .collect();
    let sum = window + query.latency() + query.deadline();
    let seconds = sum.as_micros() as f64 / 1e6;
    format!("{seconds} s from the trigger = {}", terms.join(" + "))
}
