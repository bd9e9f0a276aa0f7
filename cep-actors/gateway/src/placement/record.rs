//! What runs where. It is stored with the queries, so the two change in one commit.

use std::collections::{BTreeMap, BTreeSet};

use cedro::split::{Part, Sites, Stay};
use cedro::{CompileError, Options, Program};
use cedro_lang::{Statement, StatementKind, fold, statements};
use serde::{Deserialize, Serialize};

use super::guests::{Guest, Lodging};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placement {
    /// One for each node, and one for each query and gateway.
    pub(super) moves: Vec<Move>,
    /// By node and query.
    pub(super) rulings: BTreeMap<String, BTreeMap<String, Ruling>>,
    /// What this gateway runs for others.
    pub(super) guests: Vec<Guest>,
    /// Of the text of each query that has parts, by its folded name.
    digests: BTreeMap<String, u32>,
    #[serde(skip)]
    written: Written,
}

/// The user's program as of the last compilation, if another runs in its place.
#[derive(Clone, Debug, Default)]
struct Written(Option<Program>);

/// It follows from the rest.
impl PartialEq for Written {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Parts of this gateway's queries that run at one site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Move {
    pub site: String,
    /// The id of the gateway, unless the site is a node.
    pub host: Option<u64>,
    /// Under which they were cut.
    pub sites: Sites,
    pub parts: Vec<Part>,
}

/// A query is judged for a node once, before the node sends anything for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Ruling {
    /// Of the query and the node's inputs.
    pub digest: u32,
    pub stays: Vec<Stay>,
}

impl Move {
    /// Keeps the parts that are still cut in the same way, and gives the others.
    fn review(&mut self, written: &Program) -> Vec<Part> {
        let is_same = |a: &Part, b: &Part| a.name == b.name && a.inputs == b.inputs;
        let fresh = written.split(&self.sites, |_, parts| {
            let is_kept = |part| self.parts.iter().any(|it| is_same(it, part));
            parts.iter().all(is_kept).then_some(()).ok_or(String::new())
        });
        let is_gone = |part: &mut Part| !fresh.parts.iter().any(|it| is_same(it, part));
        self.parts.extract_if(.., is_gone).collect()
    }
}

impl Placement {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The queries as the user wrote them, given those that run here.
    pub fn written<'a>(&'a self, running: &'a Program) -> &'a Program {
        self.written.0.as_ref().unwrap_or(running)
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.moves.iter().flat_map(|it| &it.parts)
    }

    pub(super) fn parts_at(&self, site: &str) -> Vec<Part> {
        self.parts().filter(|it| it.site == site).cloned().collect()
    }

    /// Where some of a query runs, if not all of it runs here.
    pub fn site_of(&self, query: &str) -> Option<&str> {
        let part = self.parts().find(|part| part.query == query)?;
        Some(&part.site)
    }

    /// Drops the parts that cannot stay, and gives a warning for each that loses by it.
    fn review(&mut self, source: &str, written: &Program) -> String {
        if self.is_empty() {
            return String::new();
        }
        let queries = statements(source).into_iter();
        let queries = queries.filter(|it| it.kind == StatementKind::Query);
        let digest = |it: Statement| (fold(&it.name), crc32fast::hash(it.text.as_bytes()));
        let mut digests: BTreeMap<_, _> = queries.map(digest).collect();
        for rulings in self.rulings.values_mut() {
            rulings.retain(|query, _| digests.contains_key(&fold(query)));
        }
        let mut warnings = String::new();
        for part in self.moves.iter_mut().flat_map(|it| it.review(written)) {
            let (Part { query, site, .. }, name) = (&part, fold(&part.query));
            // A query that was itself edited or deleted starts anew wherever it runs.
            if digests.get(&name) != self.digests.get(&name) {
                continue;
            }
            warnings += &format!(
                "warning: with this change `{query}` cannot stay at {site}; it starts anew, \
                 without the windows that were open there\n"
            );
            if let Some(ruling) = (self.rulings.get_mut(site)).and_then(|it| it.get_mut(query)) {
                ruling.stays.push(Stay {
                    query: part.query,
                    path: part.path,
                    why: "a change of the other queries brought it back".into(),
                });
            }
        }
        self.moves.retain(|it| !it.parts.is_empty());
        let placed: BTreeSet<_> = self.parts().map(|part| fold(&part.query)).collect();
        digests.retain(|name, _| placed.contains(name));
        self.digests = digests;
        warnings
    }

    /// The program that runs here, given the user's `source`. What can no longer
    /// stay where it is is dropped, and the text has a warning if that closes its windows.
    pub fn compile(
        &mut self,
        source: &str,
        options: &Options,
    ) -> Result<(Program, String), CompileError> {
        let written = &Program::compile_with(source, options)?;
        let warnings = self.review(source, written);
        if self.moves.is_empty() && self.guests.is_empty() {
            self.written = Written(None);
            return Ok((written.clone(), warnings));
        }
        self.written = Written(Some(written.clone()));
        let options = options.clone().parts(self.parts().cloned().collect());
        let mut lodging = Lodging::new(source, written, &options);
        self.guests.retain(|guest| lodging.add(guest).is_ok());
        let program = lodging.compile().or_else(|_| {
            self.guests.clear();
            Program::compile_with(source, &options)
        });
        Ok((program?, warnings))
    }
}
