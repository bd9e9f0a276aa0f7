//! A placement as `cedro explain` shows it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Part, Sites, Split, Stay};
use crate::{Duration, Program};

/// Where a program's inputs come from and its clauses run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The sites of each input that does not just arise here.
    pub sources: BTreeMap<String, Vec<String>>,
    /// The latency of the way from each of those sites, in microseconds.
    pub latencies_us: BTreeMap<String, u64>,
    /// What runs elsewhere.
    pub parts: Vec<Part>,
    /// Why other clauses do not.
    pub stays: Vec<Stay>,
}

impl Report {
    /// Of a program and its split. `latency` gives that of the way from a site.
    pub fn new(
        program: &Program,
        sites: &Sites,
        split: &Split,
        latency: impl Fn(&str) -> Duration,
    ) -> Self {
        let each = program.inputs().iter().filter(|input| !input.is_part());
        let each = each.map(|it| {
            (
                it.name().into(),
                sites.of(it.name()).map(Into::into).collect(),
            )
        });
        let mut sources: BTreeMap<String, Vec<String>> = each.collect();
        sources.retain(|_, sites| sites.iter().any(|site| site != Sites::HERE));
        let named = sources.values().flatten();
        let named = named.chain(split.parts.iter().map(|part| &part.site));
        let others = named.filter(|&site| site != Sites::HERE);
        Self {
            latencies_us: others
                .map(|it| (it.clone(), latency(it).as_micros()))
                .collect(),
            sources,
            parts: split.parts.clone(),
            stays: split.stays.clone(),
        }
    }
}
