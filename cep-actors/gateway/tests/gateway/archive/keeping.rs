//! Crashes, locks, damage and retention.

use std::fs;

use serde_json::{Value as Json, json};

use super::{EVENTS_CLOCK, column, eventually, gaps};
use crate::rig::{ABSENT, ECHO, Rig, copy};

fn post(rig: &Rig, numbers: std::ops::Range<u32>) {
    rig.post(numbers.map(|n| json!({"type": "A", "n": n})).collect());
}

fn numbers(rig: &Rig) -> Json {
    column(&rig.archived("type=A"), "n")
}

fn date(second: u32) -> String {
    jiff::Timestamp::from_second(second.into())
        .unwrap()
        .to_string()
}

#[test]
fn a_crash_neither_loses_nor_doubles_an_event_or_a_match() {
    let mut rig = Rig::new(ECHO, "");
    let lock = rig.lock_archive();
    post(&rig, 0..3);
    // First with all in the spool only, and then with all in both.
    rig.crash();
    drop(lock);
    rig.start();
    rig.drain();
    post(&rig, 3..5);
    rig.matches();
    rig.drain();
    let image = tempfile::tempdir().unwrap();
    copy(&rig.path(""), image.path());
    rig.stop();
    copy(image.path(), &rig.path(""));
    let spooled = |rig: &Rig| {
        let store = rusqlite::Connection::open(rig.path("cedro.db")).unwrap();
        store
            .query_row("SELECT count(*) FROM spool", [], |row| row.get::<_, u32>(0))
            .unwrap()
    };
    assert!(spooled(&rig) > 0);
    rig.start();
    assert_eq!(spooled(&rig), 0);
    assert_eq!(numbers(&rig), json!([0, 1, 2, 3, 4]));
    assert_eq!(
        column(&rig.archived("type=Echo"), "id"),
        json!([1, 2, 3, 4, 5])
    );
    assert_eq!(gaps(&rig.look_up("")), json!([]));
}

#[test]
fn alarms_go_on_while_the_archive_is_locked_and_the_gap_is_told() {
    let mut rig = Rig::new(ABSENT, "[archive]\nbacklog_bytes = 2000");
    let lock = rig.lock_archive();
    for n in 0..10 {
        post(&rig, n..n + 1);
        rig.pass(1.0);
    }
    rig.pass(30.0);
    assert_eq!(rig.matches().len(), 10);
    assert_eq!(rig.metric("cedro_last_match_id"), 10.0);
    eventually("told", || {
        rig.archive_health()["status"]
            .as_str()
            .unwrap()
            .contains("locked")
    });
    rig.ask("GET /healthz", "").expect(200, "degraded");
    // Seven events and the ten matches.
    let gap = json!([{"from": date(1003), "to": date(1039), "missing": 17, "why": "overrun"}]);
    assert_eq!(
        (numbers(&rig), gaps(&rig.look_up("to=1003"))),
        (json!([0, 1, 2]), gap.clone())
    );
    assert_eq!(gaps(&rig.look_up("to=1002")), json!([]));
    assert_eq!(gaps(&rig.ask("POST /archive/query?from=1040", ABSENT)), gap);

    drop(lock);
    eventually("mended", || rig.archive_health()["status"] == "ok");
    post(&rig, 10..11);
    rig.drain();
    rig.crash();
    rig.start();
    assert_eq!(numbers(&rig), json!([0, 1, 2, 10]));
    let health = json!({"status": "ok", "backlog": 0, "missing": 17, "gaps": gap});
    assert_eq!(rig.archive_health(), health);
}

/// A stopped gateway that has 0 and 1 in its archive alone.
fn stopped_with_history() -> Rig {
    let mut rig = Rig::new(ABSENT, "");
    post(&rig, 0..2);
    rig.drain();
    rig.stop();
    rig.pass(1.0);
    rig
}

fn change(rig: &Rig, file: &str, sql: &str) {
    let database = rusqlite::Connection::open(rig.path(file));
    database.unwrap().execute_batch(sql).unwrap();
}

#[test]
fn a_damaged_archive_is_set_aside_and_stops_nothing() {
    let harms: [fn(&Rig); 4] = [
        |rig| fs::remove_file(rig.path("archive.db")).unwrap(),
        |rig| fs::write(rig.path("archive.db"), [b'x'; 9000]).unwrap(),
        |rig| change(rig, "archive.db", "UPDATE ledger SET store = 'another'"),
        |rig| change(rig, "archive.db", "UPDATE ledger SET sequence = 99"),
    ];
    for (index, harm) in harms.into_iter().enumerate() {
        let mut rig = stopped_with_history();
        harm(&rig);
        rig.start();
        post(&rig, 2..3);
        rig.pass(30.0);
        assert_eq!(
            (rig.column("n"), numbers(&rig)),
            (json!([0, 1, 2]), json!([2]))
        );
        let gap = json!([{"from": null, "to": date(1000), "missing": 2, "why": "damaged"}]);
        assert_eq!(
            (gaps(&rig.look_up("")), &rig.archive_health()["gaps"]),
            (gap.clone(), &gap)
        );
        let is_told = rig
            .ask("GET /healthz", "")
            .body
            .contains("archive-damaged.db");
        assert_eq!(
            [is_told, rig.path("archive-damaged.db").exists()],
            [index > 0; 2]
        );
    }
}

#[test]
fn a_later_format_is_left_alone_and_a_changed_row_is_an_error() {
    let mut rig = stopped_with_history();
    change(&rig, "archive.db", "PRAGMA user_version = 2");
    rig.start();
    post(&rig, 2..3);
    rig.ask("GET /healthz", "").expect(200, "has format 2");
    assert_eq!(numbers(&rig), json!([2]));
    assert_eq!(gaps(&rig.look_up(""))[0]["to"], date(1000));
    change(&rig, "archive.db", "PRAGMA user_version = 1");
    rig.drain();
    assert_eq!(
        (numbers(&rig), gaps(&rig.look_up(""))),
        (json!([0, 1, 2]), json!([]))
    );

    change(
        &rig,
        "archive.db",
        "UPDATE events SET json = x'7b7d' WHERE sequence = 1",
    );
    rig.ask("GET /archive", "")
        .expect(500, "its event 1 is broken");
    rig.ask("GET /healthz", "").expect(200, "degraded");
    assert_eq!(rig.archived("from=1001").len(), 1);
}

#[test]
fn a_damaged_spool_is_a_gap() {
    let mut rig = Rig::new(ABSENT, "");
    let _lock = rig.lock_archive();
    post(&rig, 0..2);
    post(&rig, 2..3);
    rig.crash();
    change(
        &rig,
        "cedro.db",
        "UPDATE spool SET text = x'00' WHERE first = 1",
    );
    rig.start();
    assert_eq!(
        (numbers(&rig), &rig.archive_health()["missing"]),
        (json!([2]), &json!(2))
    );
}

#[test]
fn a_store_of_format_1_gets_an_archive_that_knows_what_it_lacks() {
    let mut rig = Rig::stopped("", EVENTS_CLOCK);
    copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1").as_ref(),
        &rig.path(""),
    );
    rig.step_wall(1_800_000_000.0);
    rig.start();
    let matches = rig.matches();
    assert!(!matches.is_empty());
    rig.post(json!({"type": "New"}));
    rig.crash();
    rig.start();
    assert_eq!(
        (rig.archived("type=New").len(), rig.matches()),
        (1, matches)
    );
    assert_eq!(gaps(&rig.look_up(""))[0]["why"], "off");
}

#[test]
fn it_can_be_turned_off_and_on() {
    let mut rig = Rig::stopped("", "[archive]\nage = '0'");
    rig.refuses_to_start("archive.age");
    rig.config = "[archive]\nenabled = false".into();
    rig.start();
    post(&rig, 0..2);
    rig.ask("GET /archive", "").expect(404, "turned off");
    assert!(!rig.path("archive.db").exists());
    rig.stop();
    rig.config.clear();
    rig.start();
    post(&rig, 2..3);
    let gap = json!([{"from": date(1000), "to": date(1000), "missing": 2, "why": "off"}]);
    assert_eq!((numbers(&rig), gaps(&rig.look_up(""))), (json!([2]), gap));
}

#[test]
fn age_follows_the_gateways_clock() {
    let rig = Rig::new("", "[archive]\nage = '1 h'");
    rig.post(json!([{"type": "A", "n": 0, "time": -1e6}, {"type": "B", "x": 1, "y": 1}]));
    rig.pass(3000.0);
    post(&rig, 1..2);
    rig.drain();
    assert_eq!(numbers(&rig), json!([0, 1]));
    rig.pass(601.0);
    eventually("expired", || numbers(&rig) == json!([1]));
    assert_eq!(rig.archived("box=0,0,2,2").len(), 0);
    assert_eq!(
        rig.ask("GET /archive/types", "")
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
    let gap = json!([{"from": null, "to": date(1000), "missing": 2, "why": "expired"}]);
    eventually("told", || gaps(&rig.look_up("")) == gap);

    let rig = Rig::new("", &format!("{EVENTS_CLOCK}[archive]\nage = '1 h'"));
    rig.pass(1e9);
    let event = |n: u32| json!({"type": "A", "n": n, "time": n * 1500});
    rig.post((0..5).map(event).collect());
    eventually("expired", || numbers(&rig) == json!([2, 3, 4]));
}

#[test]
fn the_file_stays_within_its_size_and_shrinks_to_a_smaller_one() {
    let mut rig = Rig::new("", "[archive]\nbytes = 600000");
    let event =
        |n: u32| json!({"type": "A", "n": n, "lat": n % 90, "lon": 0, "text": "x".repeat(500)});
    for first in (0..3000).step_by(500) {
        rig.post((first..first + 500).map(event).collect());
    }
    for bytes in [600_000, 200_000] {
        let size = || fs::metadata(rig.path("archive.db")).unwrap().len();
        rig.drain();
        eventually("small", || (bytes / 3..=bytes).contains(&size()));
        let kept = numbers(&rig);
        let first = kept[0].as_u64().unwrap();
        assert_eq!(kept, (first..3000).collect::<Json>());
        assert_eq!(gaps(&rig.look_up(""))[0]["missing"], first);
        rig.stop();
        rig.config = "[archive]\nbytes = 200000".into();
        rig.start();
    }
}
