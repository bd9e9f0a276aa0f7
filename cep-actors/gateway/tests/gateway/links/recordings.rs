//! Recorded events give the matches of one central gateway, wherever they are posted.

use serde_json::{Value as Json, json};

use super::{IDLE, Wire, eventually, named, peer};
use crate::rig::{ABSENT, Rig};

const EVENTS: &str = "clock = 'events'\n";
const PATTERNS: &str = "
    EVENT Absent WHEN UNLESS(A AS a, B, 3 s) OUTPUT a.n
    EVENT Pair WHEN SEQUENCE(A AS a, NOT C, B AS b, 9 s) OUTPUT a.n, b.n AS m
    EVENT Tick WHEN TUMBLING(C AS c, 7 s) OUTPUT count(c) AS n";

/// Without their ids, in an order that does not depend on the load.
fn sorted(rig: &Rig) -> Vec<String> {
    let mut matches = rig.matches();
    matches.iter_mut().for_each(|it| it["id"] = Json::Null);
    let mut lines: Vec<_> = matches.iter().map(Json::to_string).collect();
    lines.sort();
    lines
}

#[track_caller]
fn await_matches(rig: &Rig, expected: &[String]) {
    eventually("enough matches", || rig.matches().len() >= expected.len());
    assert_eq!(sorted(rig), expected);
}

/// Gateways in a row, each with its queries. The first can reach all others.
fn chain<const N: usize>(clock: &str, queries: [&str; N]) -> [Rig; N] {
    let (mut before, mut count) = (String::new(), 0);
    let rigs = queries.map(|queries| {
        count += 1;
        let rig = Rig::new(
            queries,
            &format!("{clock}{}{before}", named(&format!("g{count}"))),
        );
        before = peer(rig.address());
        rig
    });
    (2..=N).for_each(|n| rigs[0].await_reach(&format!("g{n}"), true));
    rigs
}

/// Each event with a number by which to choose its gateway. Nobody reads a `D`.
fn recording(length: u64) -> impl Iterator<Item = (usize, Json)> {
    let mut random = 7_u64;
    (1..=length).map(move |n| {
        random = random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        let event_type = ["A", "A", "B", "C", "D"][(random >> 33) as usize % 5];
        let event = json!({"type": event_type, "n": n, "time": n});
        ((random >> 50) as usize, event)
    })
}

#[test]
fn a_recording_spread_over_three_gateways_gives_the_central_matches() {
    let (central, mut rigs) = (
        Rig::new(PATTERNS, EVENTS),
        chain(EVENTS, [PATTERNS, IDLE, IDLE]),
    );
    let mut events = Vec::new();
    for (place, event) in recording(50) {
        rigs[place % 3].post(event.clone());
        events.push(event);
    }
    // A time from the far end, events that take it, and an unwanted one that ends the windows.
    for (place, event) in [
        (2, json!({"type": "D", "time": 60})),
        (1, json!({"type": "A", "n": 60})),
        (0, json!({"type": "B", "n": 61})),
        (1, json!({"type": "A", "n": 62, "time": 62})),
        (2, json!({"type": "D", "time": 65})),
    ] {
        rigs[place].post(event.clone());
        events.push(event);
    }
    central.post(events.into());
    let expected = sorted(&central);
    assert!(expected.len() > 20);
    await_matches(&rigs[0], &expected);
    rigs[0].crash();
    rigs[0].start();
    assert_eq!(sorted(&rigs[0]), expected);
}

#[test]
fn a_query_waits_for_the_matches_of_another_gateway() {
    let reader = "EVENT Then WHEN SEQUENCE(Absent AS a, C AS c, 4 s) OUTPUT a.n, c.n AS m";
    let central = Rig::new(&format!("{ABSENT} {reader}").replace("30 s", "2 s"), EVENTS);
    let rigs = chain(EVENTS, [reader, &ABSENT.replace("30 s", "2 s")]);
    for (place, event) in recording(40) {
        rigs[place % 2].post(event);
    }
    central.post(recording(40).map(|it| it.1).collect());
    let mut expected = sorted(&central);
    expected.retain(|it| it.contains("Then"));
    assert!(expected.len() > 2);
    await_matches(&rigs[0], &expected);
}

#[test]
fn a_large_batch_of_old_events_is_decided_as_a_whole_on_the_wall_clock() {
    let (central, rigs) = (Rig::new(PATTERNS, ""), chain("", [PATTERNS, IDLE]));
    let padded = recording(600).map(|(_, mut event)| {
        event["padding"] = "x".repeat(4000).into();
        event
    });
    rigs[1].post(padded.collect());
    central.post(recording(600).map(|it| it.1).collect());
    await_matches(&rigs[0], &sorted(&central));
}

#[test]
fn the_backlogs_of_two_gateways_merge_by_time() {
    let hub = Rig::new(IDLE, &format!("{EVENTS}{}", named("hub")));
    let far = Rig::new(
        IDLE,
        &format!("{EVENTS}{}{}", named("far"), peer(hub.address())),
    );
    let wire = Wire::to(hub.address());
    let sink = Rig::new(
        PATTERNS,
        &format!("{EVENTS}{}{}", named("sink"), peer(wire.address())),
    );
    sink.await_reach("far", true);
    wire.cut();
    sink.await_reach("far", false);
    for (place, event) in recording(20) {
        [&hub, &far, &sink][place % 3].post(event);
    }
    wire.lead_to(hub.address());
    let central = Rig::new(PATTERNS, EVENTS);
    central.post(recording(20).map(|it| it.1).collect());
    await_matches(&sink, &sorted(&central));
}

#[test]
fn the_events_clock_goes_on_without_a_source_once_the_wait_is_over() {
    let [sink, mut source] = chain(EVENTS, [ABSENT, IDLE]);
    source.stop();
    sink.await_reach("g2", false);
    sink.post(json!([{"type": "A", "time": 1}, {"type": "D", "time": 40}]));
    assert_eq!(sink.column("time"), json!([]));
    sink.pass(5.0);
    assert_eq!(sink.column("unconfirmed"), json!([true]));
}
