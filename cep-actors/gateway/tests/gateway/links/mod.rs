//! Linked gateways. Their windows run on simulated clocks, and their links on real sockets.

mod faults;
mod matches;
mod placing;
mod recordings;
mod security;
mod timing;
mod wire;

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::rig::{ECHO, Rig};
use wire::Wire;

/// Reads nothing that a test sends.
const IDLE: &str = "EVENT Idle WHEN Nothing";

#[track_caller]
fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed().as_secs() < 60, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn named(name: &str) -> String {
    format!("[links]\nname = '{name}'\n")
}

fn peer(address: impl std::fmt::Display) -> String {
    format!("[peer.other]\naddress = '{address}'\n")
}

fn numbered(numbers: impl IntoIterator<Item = u64>) -> Json {
    let event = |n| json!({"type": "A", "n": n});
    numbers.into_iter().map(event).collect()
}

impl Rig {
    fn links(&self) -> Json {
        self.ask("GET /links", "").json()
    }

    #[track_caller]
    fn await_reach(&self, name: &str, is_reachable: bool) {
        eventually(&format!("{name} reachable: {is_reachable}"), || {
            let links = self.links();
            let mut gateways = links["gateways"].as_array().unwrap().iter();
            let is_so =
                |it: &Json| it["reachable"] == is_reachable && it["caught_up"] == is_reachable;
            gateways.any(|it| it["name"] == name && is_so(it))
        });
    }

    /// Returns when all that the reachable gateways have for this one is here.
    fn synchronise(&self) {
        let answer = self.ask("PUT /queries/Marker", "EVENT Marker WHEN Never");
        assert!(answer.status < 300, "{}", answer.body);
    }

    /// The `n` of every match, once all that is on its way has come and been decided.
    fn settled(&self) -> Json {
        self.synchronise();
        self.pass(5.0);
        self.column("n")
    }

    fn link_count(&self, what: &str, peer: &str) -> f64 {
        self.metric(&format!("cedro_link_{what}_total{{peer=\"{peer}\"}}"))
    }

    /// What `/healthz` says of the peer that [`peer`] configures.
    fn health(&self, headers: &[&str]) -> String {
        let health = self.ask_with("GET /healthz", headers, "").json();
        health["connectors"]["peer.other"].to_string()
    }
}

/// A source, and a gateway that dials it and runs `queries`.
fn pair(queries: &str) -> (Rig, Rig) {
    let source = Rig::new(IDLE, &named("source"));
    let sink = Rig::new(queries, &(named("sink") + &peer(source.address())));
    sink.await_reach("source", true);
    (source, sink)
}

#[test]
fn only_wanted_events_cross_and_are_counted() {
    let (source, sink) = pair("EVENT Echo WHEN A(n > 2) AS a OUTPUT a.n");
    source.post(numbered(1..=4));
    source.post(json!({"type": "B", "n": 5}));
    assert_eq!(sink.settled(), json!([3, 4]));
    assert_eq!(source.link_count("events_sent", "sink"), 2.0);
    assert_eq!(sink.link_count("events_received", "source"), 2.0);
    assert_eq!(sink.link_count("events_sent", "source"), 0.0);
    assert!(sink.link_count("control_messages_sent", "source") > 0.0);
    assert!(source.link_count("bytes_sent", "sink") > 0.0);
    assert_eq!(sink.health(&[]), "\"ok\"");
}

#[test]
fn a_lone_gateway_has_the_counters_too() {
    let rig = Rig::new(ECHO, "");
    assert_eq!(rig.metric("cedro_link_events_sent_total"), 0.0);
    rig.post(numbered([1]));
    rig.pass(11.0);
    rig.post(numbered([2]));
    assert_eq!(rig.links()["buffer"], json!({"events": 0, "bytes": 0}));
}

#[test]
fn the_filters_follow_the_queries() {
    let (source, sink) = pair(IDLE);
    source.post(numbered([1]));
    sink.synchronise();
    sink.ask("PUT /queries/Echo", ECHO).expect(201, "");
    source.post(numbered([2]));
    assert_eq!(sink.settled(), json!([2]));
    sink.ask("DELETE /queries/Echo", "").expect(204, "");
    source.post(numbered([3]));
    sink.synchronise();
    assert_eq!(source.link_count("events_sent", "sink"), 1.0);
}

#[test]
fn what_is_posted_before_the_first_link_is_up_is_not_lost() {
    let wire = Wire::new();
    let sink = Rig::new(ECHO, &(named("sink") + &peer(wire.address())));
    let source = Rig::new(IDLE, &named("source"));
    source.post(numbered([1]));
    assert_eq!(sink.links()["unmet"], json!(["peer.other"]));
    wire.lead_to(source.address());
    sink.await_reach("source", true);
    assert_eq!(sink.settled(), json!([1]));
}

#[test]
fn two_that_dial_each_other_and_themselves_have_one_link() {
    let wires = [Wire::new(), Wire::new()];
    let [first, second] = wires.each_ref().map(Wire::address);
    let both = format!("[peer.a]\naddress = '{first}'\n[peer.b]\naddress = '{second}'\n");
    let rigs = ["a", "b"].map(|name| Rig::new(ECHO, &(named(name) + &both)));
    for (wire, rig) in wires.iter().zip(&rigs) {
        wire.lead_to(rig.address());
    }
    for rig in &rigs {
        eventually("all have answered", || rig.links()["unmet"] == json!([]));
    }
    rigs[0].await_reach("b", true);
    rigs[1].await_reach("a", true);
    rigs[0].post(numbered([1]));
    assert_eq!(rigs[1].settled(), json!([1]));
    assert_eq!(rigs[0].settled(), json!([1]));
    assert_eq!(rigs[0].links()["links"].as_array().unwrap().len(), 1);
    eventually("one connection", || wires[0].open() + wires[1].open() == 1);
}

#[test]
fn a_child_sends_up_what_is_wanted_or_else_all() {
    for (upward, sent) in [("wanted", 1.0), ("all", 2.0)] {
        let parent = Rig::new(ECHO, &named("parent"));
        let links = named("child") + &format!("upward = '{upward}'\n");
        let child = Rig::new(IDLE, &(links + &peer(parent.address()) + "parent = true"));
        parent.await_reach("child", true);
        child.post(json!([{"type": "B"}, {"type": "A", "n": 1}]));
        assert_eq!(parent.settled(), json!([1]));
        assert_eq!(child.link_count("events_sent", "parent"), sent);
        assert_eq!(child.links()["links"][0]["role"], "parent");
    }
}

#[test]
fn under_advertisements_only_subscriptions_to_what_is_published_come() {
    let source = Rig::new(IDLE, &(named("source") + "forwarding = 'advertisements'"));
    let queries = format!("{ECHO}; EVENT Other WHEN B");
    let sink = Rig::new(&queries, &(named("sink") + &peer(source.address())));
    sink.await_reach("source", true);
    let held = || source.links()["links"][0]["subscriptions_received"].clone();
    assert_eq!(held(), 0);
    source.post(numbered([1]));
    assert_eq!(sink.settled(), json!([1]));
    assert_eq!(held(), 1);
}

#[test]
fn wrong_settings_stop_the_start() {
    for (config, why) in [
        (peer("a b:1"), "[peer.other] expected an address"),
        (peer("localhost:99999"), "expected an address"),
        (peer("localhost:1/links"), "expected an address"),
        (peer("ftp://localhost:1"), "expected an address"),
        (peer(""), "expected an address"),
        (peer(1) + "latency = '2 h'", "at most 1 h"),
        ("[links]\ntimeout = '1 ms'".into(), "[links] timeout"),
        ("[links]\nbuffer_bytes = 0".into(), "through the buffer"),
        ("[links]\nsecret = ''".into(), "secret: it is empty"),
        ("[links]\ntls.key = 'k'".into(), "go together"),
        ("[links]\nforwarding = 'x'".into(), "advertisements"),
    ] {
        Rig::stopped(IDLE, &config).refuses_to_start(why);
    }
}
