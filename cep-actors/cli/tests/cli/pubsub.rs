//! `cedro publish`, `subscribe` and their kin, against a gateway that has a token.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::Outcome;
use crate::connectors::{Process, Site, eventually, parse_lines};

fn site() -> Site {
    let mut site = Site::new("", "token_file = 'token'");
    std::fs::write(site.path("token"), "sesame").unwrap();
    site.start();
    site
}

fn command(site: &Site, arguments: &[&str]) -> Command {
    let mut command = site.folder.command(arguments[0]);
    command.args(["--gateway", site.address()]);
    command.args(&arguments[1..]).env("CEDRO_TOKEN", "sesame");
    command
}

#[track_caller]
fn cedro(site: &Site, arguments: &[&str], status: i32) -> Outcome {
    let outcome = Outcome::of(command(site, arguments).spawn().unwrap());
    assert_eq!(outcome.status, Some(status), "{}", outcome.stderr);
    outcome
}

fn numbers(outcome: &Outcome) -> Json {
    let events = parse_lines(&outcome.stdout);
    events.iter().map(|event| event["n"].clone()).collect()
}

#[test]
fn a_named_subscriber_goes_on_where_it_stopped() {
    let mut site = site();
    let resume = |site: &Site, count| cedro(site, &["subscribe", "--name=s", "--count", count], 0);
    cedro(
        &site,
        &["subscribe", "A(n > 1)", "--name=s", "--count=0"],
        0,
    );
    std::fs::write(site.path("e.json"), "[\n{\"n\":\n3},\n{\"n\":4}]").unwrap();
    let events = ["publish", "--type=A", r#"{"n":1} {"n":2}"#, "e.json"];
    cedro(&site, &events, 0).assert_says("4 accepted");
    assert_eq!(numbers(&resume(&site, "2")), json!([2, 3]));
    site.start();
    cedro(&site, &["publish", r#"{"type":"A","n":5}"#], 0);
    assert_eq!(numbers(&resume(&site, "2")), json!([4, 5]));
    cedro(&site, &["unsubscribe", "s"], 0);
    cedro(&site, &["subscribe", "--name=s"], 2).assert_says("there is no subscription `s`");
}

#[test]
fn a_pattern_follows_a_pipe_and_ends_with_its_command() {
    let site = site();
    let pattern = "EVENT Pair WHEN SEQUENCE(A, B AS b, 1 h) OUTPUT b.n";
    let mut subscriber = Process(command(&site, &["subscribe", pattern]).spawn().unwrap());
    site.shows("/subscriptions", "\"readers\":1");
    let mut publisher = command(&site, &["publish"]);
    let mut publisher = publisher.stdin(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(subscriber.0.stdout.take().unwrap()).lines();
    for n in [1, 2] {
        let events = format!("{{\"type\":\"A\"}}\n{{\"type\":\"B\",\"n\":{n}}}\n");
        let pipe = publisher.stdin.as_mut().unwrap();
        pipe.write_all(events.as_bytes()).unwrap();
        let found = parse_lines(&lines.next().unwrap().unwrap()).remove(0);
        assert_eq!((&found["type"], &found["n"]), (&json!("Pair"), &json!(n)));
    }
    writeln!(publisher.stdin.take().unwrap(), "{{\"type\": B}}").unwrap();
    let outcome = Outcome::of(publisher);
    outcome.assert_says("summary: 4 accepted");
    outcome.assert_says("standard input:5: ");

    let interrupt = format!("kill -INT {}", subscriber.0.id());
    Command::new("sh")
        .args(["-c", &interrupt])
        .status()
        .unwrap();
    assert!(eventually("its end", || subscriber.0.try_wait().unwrap()).success());
    for path in ["GET /subscriptions", "GET /queries"] {
        assert_eq!(site.request(path, ""), "[]\n");
    }
}

#[test]
fn advertisements_come_and_go_and_errors_say_why() {
    let site = site();
    cedro(&site, &["advertise", "doors", "Door(floor = 2)"], 0);
    site.shows("/advertisements", "Door(floor = 2)");
    cedro(&site, &["unadvertise", "doors"], 0);
    let future = r#"{"type":"A","time":"2999-01-01T00:00:00Z"}"#;
    for (arguments, status, why) in [
        (&["unadvertise", "doors"][..], 2, "no advertisement `doors`"),
        (&["unsubscribe", "a/b?c"], 2, "no subscription `a/b?c`"),
        (&["subscribe", "A(n >)"], 2, "column 4 of the condition"),
        (&["subscribe", "EVENT Q WHEN ALL(A"], 2, "1 | EVENT Q WHEN"),
        (&["subscribe", "A", "--token=x"], 2, "wants its token"),
        (&["publish", "none.json"], 2, "none.json: cannot be read"),
        (&["publish", future], 1, "argument 1:1: its time is"),
    ] {
        cedro(&site, arguments, status).assert_says(why);
    }
}
