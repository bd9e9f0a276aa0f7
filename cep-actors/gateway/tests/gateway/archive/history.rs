//! A query over history gives what it gave live.

use serde_json::{Value as Json, json};

use super::{EVENTS_CLOCK, column, header};
use crate::rig::{ABSENT, Rig, START};

const DECLARED: &str = "CONST high = 5
    INPUT A(k int, v int)  INPUT B(k int, v int) LATENCY 1 s  INPUT C(k int, v int)\n";
const QUERIES: [&str; 14] = [
    "SEQUENCE(A AS a, B AS b, 3 s) PARTITION BY k OUTPUT a.v AS id, b.v, hour(a.time) AS h",
    "UNLESS(A(v > high) AS a, C, 2 s) PARTITION BY k OUTPUT a.v",
    "SEQUENCE(A AS a, NOT B, C AS c, 4 s) MATCH LATEST OUTPUT a.v AS a, c.v",
    "ALL(A AS a, C AS c, 2 s) MATCH ONCE OUTPUT a.v AS a, c.v",
    "SLIDING(A AS a, 5 s) OUTPUT sum(a.v) AS sum",
    "TUMBLING(C AS c, 4 s) OUTPUT first(c.v) AS first, count(c) AS n",
    "SESSION(B AS b, 2 s) OUTPUT count(b) AS n",
    "WHILE(A AS a, C(v > 7), C(v < 2)) OUTPUT a.v",
    "CHANGED(C AS c, c.v > 4) PARTITION BY k OUTPUT c.v",
    "THROTTLE(A AS a, 3 s) OUTPUT a.v",
    "UNLESS(Q1 AS q, Q0, 3 s) OUTPUT q.v",
    "UNLESS(EVERY(3 s), A(v > 6), 2 s)",
    "SEQUENCE(STARTUP(), A(v = 9) AS a, 1 h) OUTPUT a.k",
    "CANCEL_WHEN(SEQUENCE(A AS a, C, 3 s), UNLESS(C, A, 1 s)) OUTPUT a.v",
];

fn seconds(line: &Json) -> f64 {
    let time: jiff::Timestamp = line["time"].as_str().unwrap().parse().unwrap();
    time.as_microsecond() as f64 / 1e6
}

/// Events come in bunches of equal times, early, late and without a time, and the gateway crashes.
fn compare(seed: u64, config: &str) {
    let texts = (QUERIES.iter().zip(0..)).map(|(it, n)| format!("EVENT Q{n} WHEN {it}\n"));
    let texts: Vec<_> = texts.collect();
    let config = format!("timezone = '+05:30'\n{config}");
    let mut rig = Rig::new(&(DECLARED.to_owned() + &texts.concat()), &config);
    let (mut random, mut moved) = (fastrand::Rng::with_seed(seed), 0);
    let follows_wall = !config.contains(EVENTS_CLOCK);
    if !follows_wall {
        rig.pass(1000.0);
    }
    for step in 0..40 {
        let now = START + f64::from(step) * 1.5;
        let events = (0..random.usize(2..8)).map(|_| {
            let time = now + f64::from(random.i32(-5..4)) / 2.0;
            let time = (random.u8(..5) > 0).then_some(time);
            json!({"type": random.char('A'..='D'), "time": time, "k": random.u8(..2), "v": random.u8(..10)})
        });
        moved += rig.post(events.collect())["moved"].as_u64().unwrap();
        rig.pass(1.5);
        if step == 20 {
            rig.crash();
            rig.start();
        }
    }
    assert_eq!(moved > 0, follows_wall && !config.contains("lateness"));
    let mut live = rig.ask("GET /matches", "").lines();
    live.iter_mut()
        .for_each(|it| drop(it.as_object_mut().unwrap().remove("id")));
    for (n, text) in texts.iter().enumerate() {
        let own = live.iter().filter(|it| it["type"] == format!("Q{n}"));
        assert!(own.clone().count() > 0, "{text}");
        let from = START + f64::from(random.u8(10..70)) / 2.0;
        for (from, to) in [(0.0, 1e9), (from, from + 15.0)] {
            let expected = own.clone().filter(|it| (from..=to).contains(&seconds(it)));
            let answer = rig.ask(&format!("POST /archive/query?from={from}&to={to}"), text);
            let found = answer.expect(200, "").lines();
            assert_eq!(
                found,
                expected.cloned().collect::<Vec<_>>(),
                "{seed} {from} {text}"
            );
        }
    }
}

#[test]
fn history_gives_the_live_matches_on_the_wall_clock() {
    compare(1, "");
    compare(2, "lateness = '1 s'");
}

#[test]
fn history_gives_the_live_matches_on_the_events_clock() {
    compare(3, &format!("{EVENTS_CLOCK}lateness = '2 s'"));
}

#[test]
fn a_new_query_reads_what_none_read_and_fires_only_the_timers_that_are_due() {
    let rig = Rig::new("", "");
    let found = |parameters: &str| {
        let answer = rig.ask(&format!("POST /archive/query?{parameters}"), ABSENT);
        column(&answer.expect(200, "").lines(), "n")
    };
    assert_eq!(found(""), json!([]));
    for n in 0..3 {
        rig.post(json!({"type": "A", "n": n}));
        rig.pass(10.0);
    }
    assert_eq!(found("to=5000"), json!([0]));
    rig.pass(20.0);
    assert_eq!(found(""), json!([0, 1, 2]));
    assert_eq!(found("from=1040&to=1049"), json!([1]));
    assert_eq!(found("from=1035&lead=20s"), json!([2]));
    assert_eq!(rig.ask("GET /queries", "").json(), json!([]));

    let cut = rig.ask("POST /archive/query?from=1030&limit=1&format=csv", ABSENT);
    let replayed =
        r#"{"cut":true,"from":"1970-01-01T00:16:40Z","left_out":0,"to":"1970-01-01T00:17:30Z"}"#;
    assert_eq!(header(&cut, "archive-replayed"), Some(replayed));
    assert_eq!(
        cut.body,
        "type,time,start,n\nAbsent,1970-01-01T00:17:10Z,1970-01-01T00:16:40Z,0\n"
    );
}

#[test]
fn a_query_that_is_wrong_or_too_much_is_refused() {
    let rig = Rig::new("", "");
    let ask = |text: &str| rig.ask("POST /archive/query", text);
    ask("EVENT Q WHEN UNLES(A, B, 1 s)").expect(400, "body:1:14");
    ask("").expect(400, "one query");
    ask("EVENT P WHEN A EVENT Q WHEN A").expect(400, "one query");
    rig.post(json!({"type": "A", "text": "x".repeat(900_000)}));
    rig.pass(60.0);
    let large = "EVENT Q WHEN WHILE(EVERY(1 s), A AS a) OUTPUT a.text";
    ask(large).expect(422, "32 MiB");
}
