//! `cedro worker` and `cedro cluster`, as real processes on real servers.

mod crew;
mod faults;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use cedro_cluster::nats::{HeaderMap, Limit};
use cedro_tests::nats::Nats;
use serde_json::{Value, json};

use crate::{Folder, Outcome};
use crew::{Crew, Process};

const SILENT: &str = "EVENT Silent WHEN UNLESS(Beat, Beat, 1 s) PARTITION BY id\n";

fn ask(folder: &Folder, crew: &Crew, command: &str) -> Outcome {
    folder.cedro(&format!("{command} --nats {}", crew.nats.url()))
}

/// The first so many lines that `cedro tail` prints.
fn tail(folder: &Folder, crew: &Crew, lines: usize) -> String {
    let url = crew.nats.url();
    let mut command = folder.command(&format!("tail --from-start --idle-exit 60s --nats {url}"));
    let mut tail = Process(command.stderr(Stdio::inherit()).spawn().unwrap());
    let printed = BufReader::new(tail.0.stdout.take().unwrap()).lines();
    let printed: Vec<_> = printed.take(lines).map(|it| it.unwrap() + "\n").collect();
    assert_eq!(printed.len(), lines);
    printed.concat()
}

/// Publishes as any client may: a bare message on the documented subject.
fn publish(crew: &Crew, text: &str) {
    let published = async {
        let events = crew.connection.events().await?;
        assert_eq!(events.subject(), "cedro.events");
        events
            .append(HeaderMap::new(), text.to_owned().into())
            .await
    };
    crew.runtime.block_on(published).unwrap();
}

fn objects(lines: &str) -> Vec<Value> {
    (lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap()))
    .collect()
}

#[test]
fn an_absence_fires_on_the_wall_clock_without_further_events() {
    let folder = Folder::with(&[("q.cedr", SILENT)]);
    let mut crew = Crew::new(Nats::one(), folder.0.path());
    crew.add("a", "q.cedr");
    crew.settle();
    publish(&crew, r#"{"type":"Beat","id":"pump"}"#);
    let found = objects(&tail(&folder, &crew, 1)).remove(0);
    let seen = jiff::Timestamp::now();
    assert_eq!(
        (&found["type"], &found["id"]),
        (&json!("Silent"), &json!("pump"))
    );
    let time = |field: &str| {
        found[field]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    assert_eq!(
        time("time").duration_since(time("start")).as_micros(),
        1_000_000
    );
    assert!(time("time") <= seen);
}

#[test]
fn bad_and_late_events_are_counted_and_listed_once() {
    let folder = Folder::with(&[("q.cedr", SILENT)]);
    let mut crew = Crew::new(Nats::one(), folder.0.path());
    ask(&folder, &crew, "cluster status").assert_says("has no pool");
    let late = r#"{"type":"Beat","id":2,"time":4}"#;
    publish(&crew, r#"{"type":"Beat","id":1,"time":5}"#);
    publish(&crew, "no json");
    publish(
        &crew,
        &format!("{{\"type\":\"Beat\",\"id\":3,\"time\":9}}\n{late}"),
    );
    crew.add("a", "q.cedr --clock events --partitions 2");
    crew.until(|status| status.counts.late > 0 && status.roles.iter().all(|it| it.lag == 0));

    let listed = objects(&ask(&folder, &crew, "cluster rejected").stdout);
    let brief = |it: &Value| json!([it["kind"], it["message"], it["line"], it["text"]]);
    let listed: Vec<_> = listed.iter().map(brief).collect();
    assert_eq!(
        listed,
        [json!(["bad", 2, 1, "no json"]), json!(["late", 3, 2, late])]
    );
    assert_eq!(
        objects(&ask(&folder, &crew, "cluster rejected --last 1").stdout).len(),
        1
    );

    let shown = ask(&folder, &crew, "cluster status").stdout;
    let counts = "2 events taken, 0 waiting for late ones, 1 late, 1 bad, 1 matched";
    assert!(shown.contains(counts), "{shown}");
    let dealer = shown.lines().find(|line| line.starts_with("dealer"));
    let cells: Vec<_> = dealer.unwrap().split_whitespace().collect();
    assert_eq!([cells[1], cells[3], cells[4]], ["a", "3", "0"]);
    let shown = objects(&ask(&folder, &crew, "cluster status --json").stdout).remove(0);
    assert_eq!(
        (&shown["workers"], &shown["bad"]),
        (&json!(["a"]), &json!(1))
    );
}

#[test]
fn full_streams_between_roles_only_slow_the_pool() {
    let event = |id| json!({"type": "A", "time": id, "id": id, "text": "x".repeat(1000)});
    let events: String = (0..1500).map(|id| format!("{}\n", event(id))).collect();
    let query = "EVENT Q WHEN A AS a PARTITION BY id OUTPUT a.text AS text";
    let folder = Folder::with(&[("q.cedr", query), ("e.jsonl", &events)]);
    let mut crew = Crew::new(Nats::one(), folder.0.path());
    // Each has room for one full message, and gets about three.
    let small = ["dealt.0", "dealt.1", "found.0", "found.1"].map(|name| {
        let name = format!("pool.0.{name}");
        let made = crew.connection.stream(&name, Limit::Refuse(300 << 10));
        crew.runtime.block_on(made).unwrap()
    });
    ask(&folder, &crew, "send e.jsonl").assert_says("1500 events sent");
    crew.add("a", "q.cedr --clock events --partitions 2");
    assert!(tail(&folder, &crew, 1500) == folder.cedro("run q.cedr e.jsonl").stdout);
    for stream in small {
        assert!(crew.runtime.block_on(stream.state()).unwrap().last >= 3);
    }
}

#[test]
fn columns_are_found_and_typed_as_in_a_file_and_json_stays_strict() {
    let query = "INPUT A(stop_cat text, userid text, air_temp float, rom int)  INPUT B()
        EVENT Q WHEN ANY(A AS a, B) OUTPUT a.stop_cat, a.userid, a.air_temp, a.rom";
    let rows = "type,time,StopCat,user_id,Air Temp (C)\nA,1,x,12,2.5\nA,2,,1.50,\n";
    let objects = r#"{"type":"A","time":3,"StopCat":"y","userid":12}"#;
    let folder = Folder::with(&[("q.cedr", query), ("a.csv", rows), ("b.jsonl", objects)]);
    let mut crew = Crew::new(Nats::one(), folder.0.path());
    ask(&folder, &crew, "tail --idle-exit 1ms").assert_says("has no pool");
    crew.add("a", "q.cedr --clock events --partitions 1");
    ask(&folder, &crew, "send a.csv b.jsonl").assert_says("3 events sent");
    let expected = folder.cedro("run q.cedr a.csv b.jsonl").stdout;
    assert!(expected.contains(r#""stop_cat":"x","userid":"12","air_temp":2.5"#));
    assert_eq!(tail(&folder, &crew, 3), expected);
    crew.until(|status| status.counts.events == 3);
    ask(&folder, &crew, "cluster status").assert_says("no event has had: `A.rom`, `B`");
}

#[test]
fn a_pool_that_does_not_fit_says_how_to_go_on_and_loses_nothing() {
    let config = Folder::with(&[("c", "jetstream { max_file_store: 800MB }")]);
    let nats = Nats::with(&["--config", config.0.path().join("c").to_str().unwrap()]);
    let folder = Folder::with(&[("q.cedr", "EVENT Q WHEN A")]);
    let mut crew = Crew::new(nats, folder.0.path());
    publish(&crew, r#"{"type":"A","time":1}"#);
    ask(&folder, &crew, "worker q.cedr --clock events").assert_says("reserves about 1096 MiB");
    ask(&folder, &crew, "cluster reset").assert_says("--force");
    assert_eq!(ask(&folder, &crew, "cluster reset --force").status, Some(0));
    crew.add("a", "q.cedr --clock events --partitions 2");
    assert_eq!(objects(&tail(&folder, &crew, 1))[0]["time"], 1);
}

#[test]
fn a_worker_ends_when_the_server_has_lost_its_store() {
    let folder = Folder::with(&[("q.cedr", SILENT)]);
    let mut crew = Crew::new(Nats::one(), folder.0.path());
    crew.add("a", "q.cedr --partitions 1");
    crew.settle();
    crew.nats.wipe(0);
    assert_eq!(crew.ending("a"), Some(2));
}

#[test]
fn other_queries_are_refused_until_a_reset_which_loses_no_event() {
    let files = [
        ("old.cedr", "-- Beats\nEVENT Old WHEN Beat PARTITION BY id"),
        ("new.cedr", "-- Beats\nEVENT New WHEN Beat PARTITION BY id"),
    ];
    let folder = Folder::with(&files);
    let mut crew = Crew::new(Nats::one(), folder.0.path());
    let beat = |crew: &Crew, id| {
        publish(
            crew,
            &json!({"type": "Beat", "id": id, "time": id}).to_string(),
        )
    };
    let flags = "--clock events --lateness 5s --partitions 2 --takeover 1s";
    crew.add("frozen", &format!("old.cedr {flags}"));
    crew.settle();
    for (arguments, complaint) in [
        (
            format!("new.cedr {flags}"),
            "queries differ from the pool's, first at line 2",
        ),
        (
            "old.cedr --partitions 3".into(),
            "--partitions 2, and this worker with --partitions 3",
        ),
        (
            "old.cedr".into(),
            "--clock events, and this worker with --clock wall",
        ),
        ("old.cedr --clock events".into(), "--lateness 5s, and"),
        (
            format!("old.cedr {flags} --timezone +01:00"),
            "--timezone UTC, and",
        ),
        (format!("old.cedr {flags} --name a.b"), "unlike `a.b`"),
    ] {
        let outcome = ask(&folder, &crew, &format!("worker {arguments}"));
        outcome.assert_says(complaint);
        assert_eq!(outcome.status, Some(2));
    }
    ask(&folder, &crew, "cluster reset").assert_says("stop the pool's workers first: frozen");

    // One event waits in the dealer for late ones, and the next is not dealt before the reset.
    beat(&crew, 1);
    crew.until(|status| status.counts.held == 1);
    crew.signal("frozen", "STOP");
    beat(&crew, 2);
    let reset = ask(&folder, &crew, "cluster reset");
    assert_eq!(reset.status, Some(0), "{}", reset.stderr);
    beat(&crew, 3);
    crew.add("new", "new.cedr --clock events --partitions 3");
    crew.settle();
    crew.signal("frozen", "CONT");
    assert_eq!(crew.ending("frozen"), Some(2));
    beat(&crew, 4);

    let found = objects(&tail(&folder, &crew, 4));
    let found: Vec<_> = found
        .iter()
        .map(|it| json!([it["type"], it["id"]]))
        .collect();
    assert_eq!(
        json!(found),
        json!([["Old", 1], ["Old", 2], ["New", 3], ["New", 4]])
    );

    crew.until(|status| status.counts.events == 2);
    crew.signal("new", "TERM");
    assert_eq!(crew.ending("new"), Some(0));
    assert_eq!(ask(&folder, &crew, "cluster reset --force").status, Some(0));
    ask(&folder, &crew, "cluster status").assert_says("has no pool");
}
