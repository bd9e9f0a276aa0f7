//! Counters since the start, and their text for Prometheus.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use cedro::Duration;
use serde_json::{Value as Json, json};

use crate::Receipt;
use crate::clock::seconds;

/// The upper ends of the buckets of response times, in microseconds.
const BUCKETS: [u64; 12] = [
    250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 100_000, 250_000, 1_000_000, 10_000_000,
    60_000_000,
];

#[derive(Clone, Default)]
pub(crate) struct Metrics {
    pub sources: BTreeMap<String, [u64; 5]>,
    pub queries: BTreeMap<String, QueryMetrics>,
    pub health: BTreeMap<String, Result<(), String>>,
    pub connectors: BTreeMap<(String, String), u64>,
    pub responses: BTreeMap<u16, u64>,
    /// For each outlet, how many matches were dropped before it had delivered them.
    pub dropped: BTreeMap<String, u64>,
    pub commits: u64,
    pub checkpoints: u64,
    pub missed_notifications: u64,
    pub clock_steps: u64,
}

#[derive(Clone, Default)]
pub(crate) struct QueryMetrics {
    pub matches: u64,
    pub misses: u64,
    /// The last is for all that are longer than any of [`BUCKETS`].
    buckets: [u64; BUCKETS.len() + 1],
    total: Duration,
    worst: Duration,
}

/// The state of the core thread at one moment.
pub(crate) struct Gauges {
    pub queued: usize,
    pub open_windows: usize,
    pub state_bytes: usize,
    pub waiting_bytes: usize,
    pub lost: u64,
    pub last_id: u64,
    pub offset: i64,
    pub too_fast: Vec<(String, u64)>,
    pub owed: Vec<(String, u64)>,
}

impl QueryMetrics {
    pub fn observe(&mut self, response: Duration, deadline: Duration) {
        self.buckets[BUCKETS.partition_point(|&end| end < response.as_micros())] += 1;
        self.misses += u64::from(response > deadline);
        self.total = self.total + response;
        self.worst = self.worst.max(response);
    }

    /// The response times, in seconds. Unlike Prometheus's, a bucket leaves out those before it.
    pub fn responses(&self) -> Json {
        let count: u64 = self.buckets.iter().sum();
        let ends = BUCKETS.iter().map(|&end| Some(end as f64 / 1e6));
        let buckets = ends.chain([None]).zip(self.buckets);
        let buckets = buckets.map(|(end, count)| json!({ "up_to": end, "count": count }));
        json!({
            "count": count,
            "mean": seconds(self.total) / count.max(1) as f64,
            "worst": seconds(self.worst),
            "buckets": buckets.collect::<Vec<_>>(),
        })
    }
}

const OUTCOMES: [&str; 5] = ["accepted", "moved", "ignored", "late", "refused"];

impl Metrics {
    pub fn count_events(&mut self, source: &str, it: &Receipt) {
        let more = [it.accepted, it.moved, it.ignored, it.late, it.refused];
        let counts = self.sources.entry(source.into()).or_default();
        counts.iter_mut().zip(more).for_each(|(sum, n)| *sum += n);
    }

    pub fn render(&self, gauges: &Gauges) -> String {
        let mut page = Page::default();
        for (place, outcome) in OUTCOMES.iter().enumerate() {
            let counts = self.sources.iter().map(|(name, it)| (name, it[place]));
            let help = format!("Events that were {outcome}.");
            page.each(&format!("events_{outcome}_total"), &help, "source", counts);
        }
        let too_fast = gauges.too_fast.iter().map(|(input, count)| (input, count));
        let help = "Events that broke their input's declared rate.";
        page.each("events_too_fast_total", help, "input", too_fast);
        self.render_queries(&mut page);

        let up = self.health.iter().map(|(name, it)| (name, it.is_ok()));
        let up = up.map(|(name, is_up)| (name, u8::from(is_up)));
        page.each("connector_up", "Whether it works.", "connector", up);
        page.family("connector_total", "What connectors count.");
        for ((connector, what), count) in &self.connectors {
            page.sample("", &[("connector", connector), ("what", what)], count);
        }
        let owed = gauges.owed.iter().map(|(name, owed)| (name, owed));
        page.each("outlet_owed", "Matches not yet delivered.", "outlet", owed);
        let help = "Matches dropped before they were delivered.";
        page.each("outlet_dropped_total", help, "outlet", &self.dropped);
        let help = "Events dropped before their subscriber confirmed them.";
        page.one("subscription_missed_total", help, self.missed_notifications);
        let help = "HTTP responses.";
        page.each("http_responses_total", help, "status", &self.responses);

        page.one("commits_total", "Transactions.", self.commits);
        page.one("checkpoints_total", "Checkpoints.", self.checkpoints);
        let help = "Steps of the wall clock.";
        page.one("clock_steps_total", help, self.clock_steps);
        let help = "How far the wall clock is ahead of the gateway's.";
        page.one("clock_offset_seconds", help, gauges.offset as f64 / 1e6);
        let help = "Arrivals that a clause left out, being full or for want of a key.";
        page.one("lost_arrivals", help, gauges.lost);
        page.one("queued_messages", "Messages and timers.", gauges.queued);
        let help = "Windows that could match without another event.";
        page.one("open_windows", help, gauges.open_windows);
        page.one("state_bytes", "The clauses' state.", gauges.state_bytes);
        let help = "Accepted events that wait for their time.";
        page.one("waiting_bytes", help, gauges.waiting_bytes);
        page.one("last_match_id", "The newest match.", gauges.last_id);
        page.text
    }

    fn render_queries(&self, page: &mut Page) {
        let each = |read: fn(&QueryMetrics) -> f64| {
            (self.queries.iter()).map(move |(name, query)| (name, read(query)))
        };
        let matches = each(|query| query.matches as f64);
        page.each("matches_total", "Matches stored.", "query", matches);
        let help = "Matches stored after their deadline.";
        let misses = each(|query| query.misses as f64);
        page.each("deadline_misses_total", help, "query", misses);
        let (help, worst) = ("The longest response.", each(|it| seconds(it.worst)));
        page.each("worst_response_seconds", help, "query", worst);

        let help = "From when a match could first be decided until it was on the disk.";
        page.typed("response_seconds", help, "histogram");
        for (name, query) in &self.queries {
            let ends = BUCKETS.iter().map(|&end| (end as f64 / 1e6).to_string());
            let mut count = 0;
            for (end, more) in ends.chain(["+Inf".into()]).zip(query.buckets) {
                count += more;
                page.sample("_bucket", &[("query", name), ("le", &end)], count);
            }
            page.sample("_sum", &[("query", name)], seconds(query.total));
            page.sample("_count", &[("query", name)], count);
        }
    }
}

/// Writing to a string cannot fail.
#[derive(Default)]
pub(crate) struct Page {
    pub text: String,
    family: String,
}

impl Page {
    fn typed(&mut self, name: &str, help: &str, kind: &str) {
        self.family = format!("cedro_{name}");
        let name = &self.family;
        let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    fn family(&mut self, name: &str, help: &str) {
        let is_counter = name.ends_with("_total");
        self.typed(name, help, if is_counter { "counter" } else { "gauge" });
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let labels = labels.iter().map(|(label, text)| {
            let text = text.replace('\\', r"\\").replace('"', "\\\"");
            format!("{label}=\"{}\"", text.replace('\n', r"\n"))
        });
        let _ = match labels.collect::<Vec<_>>().join(",").as_str() {
            "" => writeln!(self.text, "{}{suffix} {value}", self.family),
            labels => writeln!(self.text, "{}{suffix}{{{labels}}} {value}", self.family),
        };
    }

    pub fn one(&mut self, name: &str, help: &str, value: impl Display) {
        self.family(name, help);
        self.sample("", &[], value);
    }

    pub fn each(
        &mut self,
        name: &str,
        help: &str,
        label: &str,
        samples: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) {
        self.family(name, help);
        for (text, value) in samples {
            self.sample("", &[(label, &text.to_string())], value);
        }
    }
}
