//! A placement as `cedro explain` shows it.

use std::collections::BTreeMap;

use cedro_lang::fold;
use serde::{Deserialize, Serialize};

use super::{Part, Sites, Split, Stay};
use crate::{Duration, Program};

/// Where a program's inputs come from and its clauses run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The text of the queries.
    pub source: String,
    /// The sites of each input that does not just arise here.
    pub sources: BTreeMap<String, Vec<String>>,
    /// The latency of the way from each of those sites, in microseconds.
    pub latencies_us: BTreeMap<String, u64>,
    /// The `LATENCY` of each input and part with that way included, by folded name.
    pub input_latencies_us: BTreeMap<String, u64>,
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
        let mut report = Self {
            source: program.source().into(),
            parts: split.parts.clone(),
            stays: split.stays.clone(),
            ..Self::default()
        };
        let mut arrives = |name: &str, own: Duration, sites: &[String]| {
            let mut longest = Duration::ZERO;
            for site in sites.iter().filter(|&site| site != Sites::HERE) {
                longest = longest.max(latency(site));
                (report.latencies_us).insert(site.clone(), latency(site).as_micros());
            }
            (report.input_latencies_us).insert(fold(name), (own + longest).as_micros());
        };
        for input in program.inputs().iter().filter(|input| !input.is_part()) {
            let sources: Vec<String> = sites.of(input.name()).map(Into::into).collect();
            arrives(input.name(), input.latency(), &sources);
            if sources.iter().any(|site| site != Sites::HERE) {
                report.sources.insert(input.name().into(), sources);
            }
        }
        for part in &split.parts {
            arrives(&part.name, part.latency, std::slice::from_ref(&part.site));
        }
        report
    }

    /// With the latencies that are in force in the remainder that runs.
    #[must_use]
    pub fn running(mut self, remainder: &Program) -> Self {
        let inputs = remainder.inputs().iter().filter(|input| input.is_read());
        let each = inputs.map(|input| (fold(input.name()), input.latency().as_micros()));
        self.input_latencies_us.extend(each);
        self
    }
}
