//! Cuts queries into parts that run where their inputs arise.
//!
//! A part is a clause, or a whole query, written out as a query of its own. The *remainder* is the
//! file with an input in that clause's place. Only times cross a link, not positions, so a clause
//! is cut only where nothing above it can tell the difference: `facts` says what a clause's
//! occurrences are like, `demand` what its readers need of them, and `choose` compares the two.

mod choose;
mod demand;
mod facts;
mod reads;
mod remainder;
mod statement;

use std::collections::{BTreeMap, BTreeSet};

use cedro_kernel::Duration;
use serde::{Deserialize, Serialize};

pub use choose::split;
pub use facts::{Extent, Rank, ends};
pub use remainder::leave_out;

use crate::fold;

/// The most parts that one site is given.
pub const MOST_PARTS: usize = 256;

/// Where each type of event can come from. A site is any name that the caller gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sites {
    /// What the names of the parts begin with.
    pub tag: String,
    /// By folded type.
    sources: BTreeMap<String, BTreeSet<String>>,
}

impl Default for Sites {
    fn default() -> Self {
        Self {
            tag: "cedro.".into(),
            sources: BTreeMap::new(),
        }
    }
}

impl Sites {
    /// The site where the queries are installed.
    pub const HERE: &'static str = "here";

    /// Says that events of a type can come from a site. A type that is never added comes from its
    /// queries, or without any from [`HERE`](Self::HERE).
    pub fn add(&mut self, event_type: &str, site: &str) {
        let sources = self.sources.entry(fold(event_type)).or_default();
        sources.insert(site.into());
    }

    /// The sites that were added for a type.
    pub fn of(&self, event_type: &str) -> impl Iterator<Item = &str> + use<'_> {
        let sources = self.sources.get(&fold(event_type));
        sources.into_iter().flatten().map(String::as_str)
    }
}

/// What runs elsewhere, and why the rest does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// Each after those that it reads.
    pub parts: Vec<Part>,
    /// The clauses that read something from another site, and yet stay.
    pub stays: Vec<Stay>,
}

/// A clause or a whole query that runs at another site.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// Where it runs.
    pub site: String,
    /// The type of its occurrences, which is the same for as long as it means the same.
    pub name: String,
    /// The query that it is cut from.
    pub query: String,
    /// The operands that lead to its clause. Empty for the whole query.
    pub path: Vec<usize>,
    /// One `EVENT` statement, which uses no constant.
    pub statement: String,
    /// The fields of its occurrences.
    pub fields: Vec<String>,
    /// The events that it reads at the site.
    pub inputs: Vec<PartInput>,
    /// The names of the parts that it reads there.
    pub after: Vec<String>,
    /// The zone in which it reads the calendar, if it does.
    pub time_zone: Option<String>,
    /// The `LATENCY` of its occurrences in the remainder. [`split`] gives that of its inputs plus
    /// its deadline, to which the link's has to be added.
    pub latency: Duration,
}

/// A type that a part reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartInput {
    /// As the file spells it.
    pub name: String,
    /// Its `INPUT` statement, if the file has one.
    pub declaration: Option<String>,
}

/// A clause that is not cut out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stay {
    /// Its query.
    pub query: String,
    /// The operands that lead to it.
    pub path: Vec<usize>,
    /// The reason, in words.
    pub why: String,
}

/// A query file that runs these parts, which are of one split and include all that they read.
pub fn text<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    let (mut heading, mut statements) = (BTreeSet::new(), String::new());
    for part in parts {
        let zone = part.time_zone.iter();
        heading.extend(zone.map(|zone| format!("TIMEZONE '{}'", zone.replace('\'', "''"))));
        heading.extend((part.inputs.iter()).filter_map(|input| input.declaration.clone()));
        statements = statements + &part.statement + ";\n";
    }
    let heading = heading.into_iter().map(|statement| statement + ";\n");
    heading.chain([statements]).collect()
}
