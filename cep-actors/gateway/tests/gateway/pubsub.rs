//! Subscriptions and advertisements on a gateway without links.

use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::client::{Answer, send};
use crate::rig::{ABSENT, ECHO, Rig};

#[track_caller]
fn subscribe(rig: &Rig, name: &str, text: &str) {
    let target = format!("PUT /subscriptions/{name}");
    rig.ask(&target, text).expect(201, name);
}

#[track_caller]
fn read(rig: &Rig, name: &str, parameters: &str) -> Vec<Json> {
    rig.pass(0.0);
    let target = format!("GET /subscriptions/{name}/events?{parameters}");
    rig.ask(&target, "").expect(200, "").lines()
}

#[track_caller]
fn numbers(rig: &Rig, name: &str, parameters: &str) -> Json {
    let lines = read(rig, name, parameters);
    lines.iter().map(|it| it["event"]["n"].clone()).collect()
}

fn post(rig: &Rig, event_type: &str, numbers: impl IntoIterator<Item = i64>) {
    let event = |n| json!({"type": event_type, "n": n});
    rig.post(numbers.into_iter().map(event).collect());
}

#[test]
fn a_filter_gets_events_and_matches_from_then_on() {
    let rig = Rig::new("EVENT Echo WHEN A AS a OUTPUT a.n AS id", "");
    post(&rig, "A", [9]);
    for (name, filter) in [
        ("a", "a(n > 1)"),
        ("any", "n = 2"),
        ("echo", "Echo(id = 1)"),
    ] {
        subscribe(&rig, name, filter);
    }
    post(&rig, "A", [1, 2, 3]);
    post(&rig, "Event", [2]);
    assert_eq!(numbers(&rig, "a", ""), json!([2, 3]));
    assert_eq!(numbers(&rig, "any", ""), json!([2, 2]));
    let time = "1970-01-01T00:16:40Z";
    let event = json!({"type": "Echo", "time": time, "start": time, "id": 1});
    assert_eq!(read(&rig, "echo", ""), [json!({"id": 1, "event": event})]);

    rig.ask("PUT /subscriptions/a", "Event").expect(200, "");
    post(&rig, "A", [4]);
    post(&rig, "Event", [5]);
    assert_eq!(numbers(&rig, "a", ""), json!([2, 3, 5]));
}

#[test]
fn a_subscriber_resumes_after_a_crash_without_loss_or_repeat() {
    let mut rig = Rig::new(ECHO, "[archive]\nenabled = false");
    subscribe(&rig, "a", "A");
    subscribe(&rig, "echo", "Echo");
    subscribe(&rig, "absent", ABSENT);
    post(&rig, "A", [1, 2, 3]);
    let confirm =
        |rig: &Rig, id| rig.ask(&format!("DELETE /subscriptions/a/events?through={id}"), "");
    confirm(&rig, 1).expect(204, "");
    confirm(&rig, 4).expect(400, "has no event 4; its last is 3");
    rig.crash();
    rig.start();
    post(&rig, "A", [4]);
    rig.pass(30.0);
    rig.crash();
    rig.start();
    for (name, parameters, expected) in [
        ("a", "", json!([2, 3, 4])),
        ("a", "after=0&limit=1", json!([2])),
        ("a", "after=3", json!([4])),
        ("a", "limit=0", json!([])),
        ("echo", "", json!([1, 2, 3, 4])),
        ("absent", "", json!([1, 2, 3, 4])),
    ] {
        assert_eq!(numbers(&rig, name, parameters), expected, "{name}");
    }
    rig.ask("DELETE /subscriptions/a", "").expect(204, "");
    subscribe(&rig, "a", "A");
    let stale = rig.ask("GET /subscriptions/a/events?after=4", "");
    stale.expect(400, "its last is 0");
}

#[test]
fn readers_wait_for_events_and_learn_of_the_end() {
    let rig = Rig::new("", "");
    subscribe(&rig, "a", "A");
    post(&rig, "A", [1, 2]);
    let ask = |path: &str, headers: &[&str]| {
        let target = format!("GET /subscriptions/a/{path}");
        send(rig.address(), &target, headers, b"")
    };
    let mut stream = BufReader::new(ask("stream", &["Last-Event-ID: 1"])).lines();
    let mut next = || stream.find(|line| line.as_ref().unwrap().starts_with("data:"));
    assert!(next().unwrap().unwrap().ends_with("\"n\":2}"));
    let waiting = ask("events?after=2&wait=100s", &[]);
    post(&rig, "A", [3]);
    Answer::read(waiting).expect(200, "{\"id\":3,");
    assert!(next().unwrap().unwrap().ends_with("\"n\":3}"));
    let waiting = ask("events?after=3&wait=100s", &[]);
    rig.ask("DELETE /subscriptions/a", "").expect(204, "");
    Answer::read(waiting).expect(404, "subscription `a`");
    assert!(next().is_none());
}

#[test]
fn the_fullest_mailbox_loses_its_oldest_and_is_told() {
    let mut rig = Rig::new("", "[subscriptions]\nbytes = 2000");
    subscribe(&rig, "rare", "B");
    subscribe(&rig, "flooded", "A");
    post(&rig, "B", [0]);
    post(&rig, "A", 1..=50);
    let missed = rig.metric("cedro_subscription_missed_total");
    assert_eq!(read(&rig, "flooded", "")[0]["missed"], missed as u64);
    rig.crash();
    rig.start();
    post(&rig, "A", 51..=100);
    assert_eq!(numbers(&rig, "rare", ""), json!([0]));
    let lines = read(&rig, "flooded", "");
    // Each takes 81 or 82 bytes, and the other mailbox has one.
    assert_eq!(lines[0], json!({"id": 77, "missed": 77}));
    let kept = lines[1..]
        .iter()
        .map(|it| it["event"]["n"].as_i64().unwrap());
    assert!(kept.eq(78..=100));
}

#[test]
fn a_pattern_is_shared_and_its_query_goes_with_the_last_subscriber() {
    let mut rig = Rig::new(ECHO, "");
    for name in ["one", "two"] {
        subscribe(&rig, name, ABSENT);
    }
    for (target, body, why) in [
        ("PUT /subscriptions/x", ECHO, "a query `Echo` already"),
        ("PUT /subscriptions/one", "EVENT Absent WHEN A", "`two` has"),
        ("PUT /queries/Absent", ABSENT, "belongs to a subscription"),
        ("DELETE /queries/absent", "", "/subscriptions/one"),
    ] {
        rig.ask(target, body).expect(409, why);
    }
    rig.stop();
    rig.queries = ABSENT.into();
    rig.refuses_to_start("the subscription `one` has a query `Absent`");
    rig.queries = ECHO.into();
    rig.start();

    post(&rig, "A", [1]);
    rig.ask("DELETE /subscriptions/one", "").expect(204, "");
    rig.pass(30.0);
    let renamed = "EVENT Other WHEN A AS a OUTPUT Absent a.n * 10 AS n";
    rig.ask("PUT /subscriptions/two", renamed).expect(200, "");
    rig.ask("GET /queries/Absent", "").expect(404, "");
    post(&rig, "A", [2]);
    assert_eq!(numbers(&rig, "two", ""), json!([1, 20]));
    rig.ask("DELETE /subscriptions/two", "").expect(204, "");
    rig.crash();
    rig.start();
    rig.ask("GET /queries/Other", "").expect(404, "");
    assert_eq!(rig.ask("GET /subscriptions", "").json(), json!([]));
}

#[test]
fn a_subscription_expires_only_without_a_reader() {
    let rig = Rig::new("", "");
    subscribe(&rig, "read", "A");
    let _reader = rig.hub().subscriber("read").unwrap();
    rig.ask("PUT /subscriptions/read?expires=1s", "A")
        .expect(200, "");
    let made = rig
        .ask("POST /subscriptions?expires=1s", ECHO)
        .expect(201, "");
    let target = format!(
        "GET /subscriptions/{}",
        made.json()["name"].as_str().unwrap()
    );
    let start = Instant::now();
    while rig.ask(&target, "").status == 200 {
        assert!(start.elapsed().as_secs() < 60);
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(rig.ask("GET /queries", "").json(), json!([]));
    rig.ask("GET /subscriptions/read", "").expect(200, "");
}

#[test]
fn advertisements_are_stored_and_bad_requests_change_nothing() {
    let mut rig = Rig::stopped("", "advertise = ['Door(']");
    rig.refuses_to_start("advertise: `Door(`");
    rig.config = "advertise = ['Door']\n[subscriptions]\nlimit = 1".into();
    rig.start();
    let two = "EVENT P WHEN A EVENT Q WHEN B";
    for (target, body, status, why) in [
        ("PUT /advertisements/a", "Door", 201, ""),
        ("PUT /advertisements/a", "Door(n = 2)\n", 200, ""),
        ("PUT /advertisements/b", "Door", 403, "subscriptions.limit"),
        ("PUT /advertisements/a", "Door(n =)", 400, "column"),
        ("DELETE /advertisements/b", "", 404, "no advertisement `b`"),
        ("PUT /subscriptions/a", "", 400, "expected a filter"),
        ("PUT /subscriptions/a", "{\"filter\": 1}", 400, "plain text"),
        ("PUT /subscriptions/a", "ALL(A, B)", 400, "needs a name"),
        ("PUT /subscriptions/a", two, 400, "one query"),
        ("PUT /subscriptions/a", "EVENT P WHEN", 400, "body:1:"),
        ("PUT /subscriptions/a%20b", "A", 400, "1 to 64 letters"),
        ("PUT /subscriptions/a?expires=0", "A", 400, "at least 1 s"),
        ("PUT /subscriptions/a", "A", 201, ""),
        ("PUT /subscriptions/b", "A", 403, "subscriptions.limit"),
    ] {
        rig.ask(target, body).expect(status, why);
    }
    rig.crash();
    rig.start();
    let all = |rig: &Rig| rig.ask("GET /advertisements", "").json();
    assert_eq!(all(&rig), json!([{"name": "a", "filter": "Door(n = 2)"}]));
    rig.ask("DELETE /advertisements/a", "").expect(204, "");
    rig.crash();
    rig.start();
    assert_eq!(all(&rig), json!([]));
}
