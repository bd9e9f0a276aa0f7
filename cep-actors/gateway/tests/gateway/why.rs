//! The reasons for a stored match, from the archive.

use serde_json::{Value as Json, json};

use crate::rig::{ABSENT, Rig};

#[track_caller]
fn why(rig: &Rig, id: u64) -> Json {
    rig.pass(0.0);
    let answer = rig.ask(&format!("GET /matches/{id}/why"), "");
    answer.expect(200, "").json()
}

/// The leaves of a tree, each as its label and fields.
fn leaves(tree: &Json) -> Vec<Json> {
    match &tree["children"].as_array().unwrap()[..] {
        [] => vec![json!([tree["label"], tree["fields"]])],
        children => children.iter().flat_map(leaves).collect(),
    }
}

#[test]
fn an_absence_is_explained_in_words_and_as_a_tree_after_a_crash() {
    let mut rig = Rig::new(&format!("EVENT Other WHEN C\n{ABSENT}"), "");
    rig.post(json!({"type": "A", "n": 7}));
    rig.crash();
    rig.pass(60.0);
    rig.start();
    let answer = why(&rig, 1);
    assert_eq!(answer["match"], rig.ask("GET /matches", "").json());
    assert_eq!(answer["match"]["late"], true);
    let text = "Absent matched at 1970-01-01T00:17:10Z.

1970-01-01T00:16:40Z to 1970-01-01T00:17:10Z: matched n=7
  UNLESS (line 1) from 1970-01-01T00:16:40Z to 1970-01-01T00:17:10Z
    A n=7 at 1970-01-01T00:16:40Z
";
    assert_eq!(answer["text"], text);
    assert_eq!(answer["tree"]["children"][0]["label"], "UNLESS");
    assert_eq!(leaves(&answer["tree"]), [json!(["A", {"n": 7}])]);

    rig.ask("GET /matches/2/why", "").expect(404, "no match 2");
    rig.ask("GET /matches/0/why", "").expect(404, "no match 0");
    rig.ask("GET /matches/one/why", "").expect(400, "number");
    assert_eq!(answer["certain"], true);
    let alike = ABSENT.replace(" B,", " D,");
    rig.ask("PUT /queries/Absent", &alike).expect(200, "");
    assert_eq!(why(&rig, 1)["certain"], false);
    let other = "EVENT Absent WHEN UNLESS(A, B, 5 s)";
    rig.ask("PUT /queries/Absent", other).expect(200, "");
    rig.ask("GET /matches/1/why", "").expect(422, "changed");
    rig.ask("DELETE /queries/Absent", "").expect(204, "");
    rig.ask("GET /matches/1/why", "").expect(410, "removed");
}

#[test]
fn matches_that_look_alike_each_get_their_own_event() {
    let rig = Rig::new("EVENT High WHEN A(n > 0) EVENT Every WHEN A", "");
    rig.post((0..=300).map(|n| json!({"type": "A", "n": n})).collect());
    let matches = rig.matches();
    let high: Vec<_> = matches.iter().filter(|it| it["type"] == "High").collect();
    for n in [1, 2, 300] {
        let answer = why(&rig, high[n - 1]["id"].as_u64().unwrap());
        assert_eq!(leaves(&answer["tree"]), [json!(["A", {"n": n}])]);
    }
}

#[test]
fn old_state_is_reached_and_startup_keeps_its_time() {
    let rig = Rig::new(
        "EVENT Armed WHEN Key AS k OUTPUT k.who
         EVENT Alarm WHEN WHILE(Door, Armed, Off)
         EVENT Awake WHEN WHILE(Bell, STARTUP(), Off)",
        "",
    );
    rig.pass(5.0);
    rig.post(json!({"type": "Key", "who": "owner"}));
    rig.pass(20.0 * 86_400.0);
    rig.post(json!([{"type": "Door"}, {"type": "Bell"}]));
    let alarm = why(&rig, 2);
    let events = [json!(["Key", {"who": "owner"}]), json!(["Door", {}])];
    assert_eq!(
        (leaves(&alarm["tree"]), &alarm["certain"]),
        (events.into(), &json!(true))
    );
    let awake = why(&rig, 3)["text"].to_string();
    assert!(
        awake.contains("STARTUP (line 1) at 1970-01-01T00:16:40Z"),
        "{awake}"
    );
}

#[test]
fn a_query_that_was_installed_later_is_replayed_from_then() {
    let rig = Rig::new("EVENT Idle WHEN UNLESS(A, A, 1 h)", "");
    for n in 0..9 {
        if n == 1 {
            let rare = "EVENT Rare WHEN THROTTLE(A AS a, 25 s) OUTPUT a.n";
            rig.ask("PUT /queries/Rare", rare).expect(201, "");
        }
        rig.post(json!({"type": "A", "n": n}));
        rig.pass(10.0);
    }
    assert_eq!(rig.column("n"), json!([1, 4, 7]));
    let answer = why(&rig, 3);
    assert_eq!(leaves(&answer["tree"]), [json!(["A", {"n": 7}])]);
    assert_eq!(answer["certain"], true);
}

#[test]
fn what_the_archive_lacks_is_said() {
    let queries = "EVENT Alarm WHEN WHILE(Door, Key, Off) EVENT Moved WHEN CHANGED(A AS a, a.n)";
    let mut rig = Rig::new(queries, "[archive]\nenabled = false");
    rig.post(json!([{"type": "Key"}, {"type": "A", "n": 1}]));
    rig.stop();
    rig.config.clear();
    rig.pass(60.0);
    rig.start();
    rig.post(json!([{"type": "Door"}, {"type": "A", "n": 2}]));
    assert_eq!(rig.column("type"), json!(["Moved", "Alarm", "Moved"]));
    (rig.ask("GET /matches/2/why", "")).expect(410, "no longer reaches back");
    let answer = why(&rig, 3);
    assert_eq!(answer["certain"], false);
    assert!(answer["text"].to_string().contains("older events"));
}

#[test]
fn recorded_events_are_explained_on_their_own_clock() {
    let rig = Rig::new(ABSENT, "clock = 'events'\ntimezone = '+02:00'");
    rig.post(json!([{"type": "A", "n": 1.5, "time": 10}, {"type": "B", "time": 50}]));
    let answer = why(&rig, 1);
    assert_eq!(answer["tree"]["end"], "1970-01-01T02:00:40+02:00");
    assert_eq!(leaves(&answer["tree"]), [json!(["A", {"n": 1.5}])]);
}
