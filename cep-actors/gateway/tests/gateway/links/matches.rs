//! Matches as the input of other gateways.

use serde_json::json;

use super::{IDLE, eventually, named, numbered, pair, peer};
use crate::rig::{ECHO, Rig};

const READER: &str = "EVENT Read WHEN Echo AS e OUTPUT e.n";

/// Lets each gateway in turn take and decide what it has been sent.
fn go_round(rigs: &[&Rig], rounds: usize) {
    for rig in rigs.iter().cycle().take(rounds * rigs.len()) {
        rig.synchronise();
        rigs.iter().for_each(|rig| rig.pass(1.0));
    }
}

#[test]
fn a_match_crosses_with_its_own_fields() {
    let (source, sink) = pair("EVENT Read WHEN Found AS f OUTPUT f.id AS n");
    let query = "EVENT Found WHEN A AS a OUTPUT a.n AS id";
    source.ask("PUT /queries/Found", query).expect(201, "");
    source.post(numbered([77]));
    go_round(&[&source, &sink], 1);
    assert_eq!(sink.settled(), json!([77]));
}

#[test]
fn the_same_query_in_two_places_gives_its_reader_one_match() {
    let middle = Rig::new(READER, &named("middle"));
    let to_middle = peer(middle.address());
    let left = Rig::new(ECHO, &(named("left") + &to_middle));
    let right = Rig::new(&format!("{ECHO}; {READER}"), &(named("right") + &to_middle));
    left.await_reach("right", true);
    // Two that are alike are still two.
    left.post(numbered([1, 1, 2]));
    go_round(&[&left, &right, &middle], 2);
    assert_eq!(middle.settled(), json!([1, 1, 2]));
    let read = right
        .matches()
        .into_iter()
        .filter(|it| it["type"] == "Read");
    assert_eq!(read.count(), 3);
}

#[test]
fn the_same_text_with_other_constants_is_another_query() {
    let text = |n| format!("CONST N = {n}; EVENT Echo WHEN A(n2 = N) AS a OUTPUT a.n2 AS v;");
    let source = Rig::new(&text(1), &named("source"));
    let queries = text(2) + "EVENT Read WHEN Echo AS e OUTPUT e.v";
    let sink = Rig::new(&queries, &(named("sink") + &peer(source.address())));
    source.post(json!({"type": "A", "n2": 1}));
    go_round(&[&source, &sink], 2);
    assert_eq!(sink.column("type"), json!(["Read"]));
}

#[test]
fn queries_that_feed_each_other_come_to_an_end() {
    let (source, sink) = pair("EVENT A WHEN Echo AS e OUTPUT e.n");
    source.ask("PUT /queries/Echo", ECHO).expect(201, "");
    source.post(numbered([1]));
    go_round(&[&source, &sink], 4);
    assert_eq!(
        source.metric("cedro_link_events_withheld_total{why=\"loop\"}"),
        1.0
    );
    assert_eq!(source.column("n"), json!([1, 1]));
    assert_eq!(sink.column("n"), json!([1]));
}

#[test]
fn a_relay_passes_events_on_without_storing_them() {
    let (source, relay) = pair(IDLE);
    let sink = Rig::new(ECHO, &(named("far") + &peer(relay.address())));
    eventually("all are known", || {
        source.links()["gateways"][1].is_object()
    });
    source.post(numbered(1..=3));
    assert_eq!(sink.settled(), json!([1, 2, 3]));
    assert_eq!(relay.link_count("events_sent", "far"), 3.0);
    assert_eq!(relay.links()["buffer"]["events"], 0);
    assert_eq!(
        relay.ask("GET /archive?type=A", "").expect(200, "").body,
        ""
    );
}

#[test]
fn a_while_may_close_a_circle_between_gateways() {
    let (source, sink) = pair("EVENT Armed WHEN Echo");
    let query = "EVENT Echo WHEN WHILE(A AS a, Armed, Disarmed) OUTPUT a.n";
    source.ask("PUT /queries/Echo", query).expect(201, "");
    source.post(json!({"type": "Armed"}));
    for n in 1..=2 {
        go_round(&[&source, &sink], 1);
        source.post(numbered([n]));
        go_round(&[&source, &sink], 2);
    }
    assert_eq!(sink.column("type"), json!(["Armed", "Armed"]));
}

#[test]
fn a_match_larger_than_any_event_stays_and_is_counted() {
    let (source, sink) = pair(READER);
    let copies = (0..16).map(|copy| format!(", a.text AS copy{copy}"));
    let query = ECHO.to_owned() + &copies.collect::<String>();
    source.ask("PUT /queries/Echo", &query).expect(201, "");
    source.post(json!({"type": "A", "n": 1, "text": "x".repeat(256 << 10)}));
    source.post(numbered([2]));
    go_round(&[&source, &sink], 1);
    assert_eq!(sink.settled(), json!([2]));
    let withheld = source.metric("cedro_link_events_withheld_total{why=\"size\"}");
    assert_eq!(withheld, 1.0);
}
