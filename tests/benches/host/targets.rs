//! The ratios that Cedro aims at, and whether a run has met them.

use crate::figures::{Figures, Row, rounded};
use crate::files::JSON_LINES;
use crate::peers::{PEERS, SIDDHI};
use crate::workloads::{BY_HAND, CEDRO, HALVES, TWO_THREADS};

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    Above(f64),
    AtMost(f64),
    Between(f64, f64),
}

impl Bound {
    fn holds(self, value: f64) -> bool {
        match self {
            Self::AtLeast(least) => value >= least,
            Self::Above(limit) => value > limit,
            Self::AtMost(most) => value <= most,
            Self::Between(least, most) => (least..=most).contains(&value),
        }
    }

    fn text(self) -> String {
        match self {
            Self::AtLeast(least) => format!("at least {least}"),
            Self::Above(limit) => format!("above {limit}"),
            Self::AtMost(most) => format!("at most {most}"),
            Self::Between(least, most) => format!("{least} to {most}"),
        }
    }
}

/// A target is met when all its cases have been measured and are within the bound.
fn line<'a>(
    what: &str,
    bound: Bound,
    cases: impl IntoIterator<Item = (&'a str, Option<f64>)>,
) -> String {
    let (mut shown, mut missed, mut absent) = (Vec::new(), false, false);
    for (case, value) in cases {
        absent |= value.is_none();
        missed |= value.is_some_and(|value| !bound.holds(value));
        shown.extend(value.map(|value| format!("{case} {}", rounded(value))));
    }
    let verdict = match (missed, absent) {
        (true, _) => "**no**",
        (false, true) => "not measured",
        (false, false) => "yes",
    };
    let (bound, shown) = (bound.text(), shown.join(", "));
    format!("| {what} | {bound} | {shown} | {verdict} |\n")
}

/// A ratio that has no target, and shows what the machine allows.
fn control<'a>(what: &str, cases: impl IntoIterator<Item = (&'a str, Option<f64>)>) -> String {
    let show = |(case, value): (_, Option<_>)| Some(format!("{case} {}", rounded(value?)));
    let shown: Vec<_> = cases.into_iter().filter_map(show).collect();
    format!("| {what} | | {} | |\n", shown.join(", "))
}

pub fn table(figures: &Figures) -> String {
    let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b?);
    let cedro = |workload: &str| figures.nanos(workload, CEDRO);
    let main = ["sequence", "absence"];
    let fastest_peer = |workload| {
        let is_peer = |row: &&Row| PEERS.contains(&row.engine);
        let peers = figures.right(workload).filter(is_peer);
        peers.map(|row| row.nanos).min_by(f64::total_cmp)
    };
    let over_plain = |variant: &'static str| {
        let plain = variant.split_once('-').map_or(variant, |(plain, _)| plain);
        (variant, ratio(cedro(variant), cedro(plain)))
    };
    let peak = |engine| figures.row("sequence", engine)?.peak_bytes;
    let [siddhi, from_file] = [SIDDHI, JSON_LINES].map(|engine| figures.nanos("sequence", engine));
    let messages = |at: usize| figures.messages.get(at).map(|m| m.actix / m.real_time);
    let lines = [
        "| ratio | target | measured | met |\n|---|---|---|---|\n".into(),
        line(
            "rate over that of the fastest peer with the right answer",
            Bound::AtLeast(20.0),
            main.map(|w| (w, ratio(fastest_peer(w), cedro(w)))),
        ),
        line(
            "time over that of the hand-written Rust",
            Bound::AtMost(2.5),
            ["sequence", "absence", "viewers"]
                .map(|w| (w, ratio(cedro(w), figures.nanos(w, BY_HAND)))),
        ),
        line(
            "rate of `cedro run` on JSON Lines, by CPU time, over Siddhi's in process",
            Bound::AtLeast(8.0),
            [("sequence", ratio(siddhi, from_file))],
        ),
        line(
            "time with `WHERE` over that with `PARTITION BY`",
            Bound::AtMost(1.5),
            ["sequence-where", "absence-where"].map(over_plain),
        ),
        line(
            "time with 1,000 queries over that with 10",
            Bound::AtMost(3.0),
            [("filters", ratio(cedro("filters-1000"), cedro("filters-10")))],
        ),
        line(
            "time an event with ten times the events or the window, over the usual",
            Bound::Between(0.7, 1.3),
            crate::workloads::SCALED.map(|workload| over_plain(workload.name)),
        ),
        line(
            "Siddhi's peak memory over Cedro's",
            Bound::AtLeast(10.0),
            [("sequence", ratio(peak(SIDDHI), peak(CEDRO)))],
        ),
        line(
            "rate on two threads over that on one",
            Bound::AtLeast(1.6),
            main.map(|w| (w, ratio(cedro(w), figures.nanos(w, TWO_THREADS)))),
        ),
        control(
            "its ceiling here: rate of two separate halves of the keys over that on one thread",
            main.map(|w| (w, ratio(cedro(w), figures.nanos(w, HALVES)))),
        ),
        line(
            "rate of kernel messages on the real clock over actix's",
            Bound::Above(1.0),
            [("one in flight", messages(0)), ("many", messages(1))],
        ),
        line(
            "instructions for a queued message",
            Bound::AtMost(120.0),
            [("Cortex-M3", figures.node)],
        ),
    ];
    lines.concat()
}
