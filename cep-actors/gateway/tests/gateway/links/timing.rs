//! Latency, outages and unconfirmed absences.

use serde_json::{Value as Json, json};

use super::{IDLE, Wire, eventually, named, peer};
use crate::rig::{ABSENT, Rig, START};

const PAIR: &str = "EVENT Pair WHEN SEQUENCE(A AS a, B, 30 s) OUTPUT a.n";

/// A source, and a gateway that runs `queries` and dials it over a wire. They share their clocks.
struct Pair {
    source: Rig,
    sink: Rig,
    wire: Wire,
}

impl Pair {
    /// `links` are further keys of the sink's `[links]`.
    fn new(queries: &str, links: &str) -> Self {
        Self::with_source(Rig::new(IDLE, &named("source")), queries, links)
    }

    fn with_source(source: Rig, queries: &str, links: &str) -> Self {
        let wire = Wire::to(source.address());
        let config = format!("{}{links}\n{}", named("sink"), peer(wire.address()));
        let mut sink = Rig::stopped(queries, &config);
        sink.clocks = source.clocks.clone();
        sink.start();
        sink.await_reach("source", true);
        sink.pass(5.0);
        Self { source, sink, wire }
    }

    fn cut(&self) {
        self.wire.cut();
        self.sink.await_reach("source", false);
        self.sink.pass(0.0);
    }

    fn mend(&self) {
        self.wire.lead_to(self.source.address());
        self.sink.await_reach("source", true);
        self.sink.pass(0.0);
    }
}

impl Rig {
    /// One of its counts of the events from the source.
    fn counted(&self, outcome: &str) -> f64 {
        let name = format!("cedro_events_{outcome}_total{{source=\"link.source\"}}");
        let page = self.ask("GET /metrics", "").body;
        let value = page.lines().find_map(|line| line.strip_prefix(&name));
        value.map_or(0.0, |value| value.trim().parse().unwrap())
    }

    fn await_accepted(&self, count: u32) {
        eventually("the events arrive", || {
            self.counted("accepted") == f64::from(count)
        });
    }

    fn guarantee(&self) -> Json {
        let query = &self.ask("GET /queries", "").json()[0];
        json!([query["latency"], query["link_latency"], query["end_to_end"]])
    }
}

fn event(event_type: &str, n: u32) -> Json {
    json!({"type": event_type, "n": n})
}

#[test]
fn a_paths_latency_is_added_and_no_window_is_lost() {
    let declared = "INPUT A(n int) INPUT B() LATENCY 1 s";
    let mut sink = Rig::new(
        &format!("{declared} {ABSENT} DEADLINE 500 ms"),
        &named("sink"),
    );
    assert_eq!(sink.guarantee(), json!([null, null, null]));
    sink.post(event("A", 1));
    sink.pass(2.0);
    let near = Rig::new(IDLE, &(named("near") + &peer(sink.address())));
    let _far = Rig::new(
        IDLE,
        &(named("far") + &peer(near.address()) + "latency = '2 s'"),
    );
    sink.await_reach("far", true);
    sink.pass(0.0);
    assert_eq!(sink.guarantee(), json!([3.25, 2.25, 33.75]));
    sink.pass_to(START + 33.2);
    assert_eq!(sink.column("n"), json!([]));
    sink.pass_to(START + 33.25);
    assert_eq!(sink.column("time"), json!([START + 30.0]));
    assert_eq!(sink.column("unconfirmed"), json!([null]));

    sink.crash();
    sink.start();
    assert_eq!(sink.guarantee(), json!([3.25, 2.25, 33.75]));
    sink.pass(60.0);
    assert_eq!(sink.column("n"), json!([1]));
}

#[test]
fn a_longer_latency_does_not_reopen_what_was_decided() {
    let sink = Rig::new(PAIR, &named("sink"));
    sink.post(event("B", 1));
    let _source = Rig::new(IDLE, &(named("source") + &peer(sink.address())));
    sink.await_reach("source", true);
    let receipt = sink.post(json!({"type": "A", "time": START - 0.1}));
    assert_eq!(receipt["moved"], 1);
}

#[test]
fn an_absence_is_unconfirmed_if_its_window_meets_an_outage() {
    let queries = format!(
        "{ABSENT} EVENT Alarm WHEN Absent AS a OUTPUT a.n AS unconfirmed  EVENT Seen WHEN C"
    );
    let mut pair = Pair::new(&queries, "");
    pair.sink.post(event("A", 1));
    pair.sink.pass(10.0);
    pair.cut();
    pair.sink.post(json!([event("A", 2), event("C", 0)]));
    pair.sink.pass(25.0);
    pair.mend();
    pair.sink.post(event("A", 3));
    pair.sink.crash();
    pair.sink.start();
    pair.sink.await_reach("source", true);
    pair.sink.pass(31.0);
    let brief = |it: &Json| json!([it["type"], it["unconfirmed"], it["unconfirmed_"]]);
    let matches: Json = pair.sink.matches().iter().map(brief).collect();
    let expected = json!([
        ["Seen", null, null],
        ["Absent", true, null],
        ["Alarm", true, 1],
        ["Absent", true, null],
        ["Alarm", true, 2],
        ["Absent", null, null],
        ["Alarm", 3, null],
    ]);
    assert_eq!(matches, expected);
    pair.sink
        .ask("GET /matches/2/why", "")
        .expect(200, "UNLESS");
}

#[test]
fn a_gateway_that_cannot_send_a_type_neither_delays_nor_marks_its_absence() {
    let source = Rig::new(IDLE, &format!("advertise = ['C']\n{}", named("source")));
    let pair = Pair::with_source(source, ABSENT, "");
    assert_eq!(pair.sink.guarantee(), json!([null, null, null]));
    pair.cut();
    pair.sink.post(event("A", 1));
    pair.sink.pass(30.0);
    assert_eq!(pair.sink.column("unconfirmed"), json!([null]));
}

#[test]
fn a_link_that_falls_silent_is_doubted_before_it_is_given_up() {
    let patient = "timeout = '90 s'";
    let source = Rig::new(IDLE, &(named("source") + patient));
    let pair = Pair::with_source(source, "EVENT Absent WHEN UNLESS(A, B, 1 s)", patient);
    pair.wire.fall_silent();
    eventually("a match is marked", || {
        pair.sink.post(event("A", 1));
        pair.sink.pass(2.0);
        std::thread::sleep(std::time::Duration::from_millis(200));
        pair.sink.matches().last().unwrap()["unconfirmed"] == true
    });
    assert_eq!(pair.sink.links()["gateways"][0]["reachable"], true);
}

#[test]
fn the_mark_travels_with_a_match() {
    let source = Rig::new(ABSENT, &(named("source") + &peer(Wire::new().address())));
    let pair = Pair::with_source(source, "EVENT Alarm WHEN Absent AS a OUTPUT a.n", "");
    pair.source.post(event("A", 1));
    pair.source.pass(31.0);
    pair.sink.await_accepted(1);
    pair.sink.pass(60.0);
    assert_eq!(pair.sink.column("unconfirmed"), json!([true]));
    assert_eq!(pair.sink.counted("moved"), 0.0);
}

#[test]
fn a_backlog_is_moved_where_later_times_were_decided_but_a_stale_event_is_late() {
    let pair = Pair::new("EVENT Echo WHEN A AS a OUTPUT a.n", "");
    pair.cut();
    pair.source.post(event("A", 1));
    pair.sink.pass(100.0);
    pair.sink.post(event("A", 2));
    pair.sink.pass(100.0);
    pair.source.post(event("A", 3));
    pair.sink.pass(100.0);
    pair.mend();
    assert_eq!(pair.sink.column("n"), json!([2, 1, 3]));
    let times = json!([START + 105.0, START + 105.0, START + 205.0]);
    assert_eq!(pair.sink.column("time"), times);
    assert_eq!(pair.sink.counted("moved"), 1.0);

    pair.source.post(json!({"type": "A", "time": START}));
    eventually("it is late", || pair.sink.counted("late") == 1.0);
}

#[test]
fn waiting_bridges_a_short_outage_and_ends_in_a_long_one() {
    let pair = Pair::new(&format!("{ABSENT} {PAIR}"), "wait = '60 s'");
    pair.cut();
    pair.sink.post(event("A", 1));
    pair.sink.pass(1.0);
    pair.source.post(event("B", 0));
    pair.sink.pass(1.0);
    pair.sink.post(event("A", 2));
    pair.sink.pass(50.0);
    assert_eq!(pair.sink.column("n"), json!([]));
    pair.mend();
    assert_eq!(pair.sink.column("type"), json!(["Pair", "Absent"]));
    assert_eq!(pair.sink.column("n"), json!([1, 2]));

    pair.cut();
    pair.sink.post(event("A", 3));
    pair.sink.pass(59.0);
    assert_eq!(pair.sink.matches().len(), 2);
    pair.sink.pass(1.0);
    assert_eq!(pair.sink.column("unconfirmed"), json!([null, null, true]));
}

#[test]
fn after_a_crash_the_backlog_comes_before_the_timers() {
    let mut pair = Pair::new(&format!("{ABSENT} PARTITION BY k"), "");
    let keyed = |event_type, n| json!({"type": event_type, "k": n, "n": n});
    pair.source.post(json!([keyed("A", 1), keyed("A", 2)]));
    pair.sink.await_accepted(2);
    pair.sink.pass(1.0);
    pair.sink.crash();
    pair.source.post(keyed("B", 1));
    pair.source.pass(100.0);
    pair.sink.start();
    pair.sink.await_reach("source", true);
    assert_eq!(pair.sink.column("n"), json!([2]));
    assert_eq!(pair.sink.column("late"), json!([true]));
    assert_eq!(pair.sink.column("unconfirmed"), json!([null]));
}

#[test]
fn a_node_that_does_not_answer_marks_absences_at_its_gateway_and_beyond() {
    let dead = Wire::new();
    let node = format!(
        "{}[node.hall]\nport = 'tcp:{}'",
        named("source"),
        dead.address()
    );
    let local = "EVENT Local WHEN UNLESS(A, B, 1 s)";
    let pair = Pair::with_source(Rig::new(local, &node), ABSENT, "");
    pair.source.post(event("A", 1));
    pair.sink.await_accepted(1);
    pair.sink.pass(31.0);
    assert_eq!(pair.source.column("unconfirmed"), json!([true]));
    assert_eq!(pair.sink.column("unconfirmed"), json!([true]));
}
