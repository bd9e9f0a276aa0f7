//! `cedro serve` as a process, on the real clock.

mod kills;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use crate::connectors::{Site, eventually};
use crate::{Folder, Outcome};

const ABSENT: &str = "EVENT Absent WHEN UNLESS(A, B, 2 s)";

fn date(found: &Json, field: &str) -> Timestamp {
    found[field].as_str().unwrap().parse().unwrap()
}

#[test]
fn an_absence_fires_in_silence_and_after_a_kill() {
    let window = SignedDuration::from_secs(2);
    let mut site = Site::new(ABSENT, "");
    site.start();
    site.post(r#"{"type":"A"}"#);
    let first = site.matches(1).remove(0);
    assert_eq!(date(&first, "time"), date(&first, "start") + window);
    assert_eq!(first["late"], Json::Null);

    // Stamped ahead, so that the kill comes first however slow the machine is.
    let start = Timestamp::from_second(Timestamp::now().as_second() + 3).unwrap();
    site.post(&format!(r#"{{"type":"A","time":"{start}"}}"#));
    site.kill();
    eventually("the timer's time", || {
        (Timestamp::now() > start + window).then_some(())
    });
    for _ in 0..2 {
        site.start();
        let [again, second] = &site.matches(2)[..] else {
            panic!("a match came twice");
        };
        assert_eq!((again, &second["late"]), (&first, &true.into()));
        assert_eq!(date(second, "time"), start + window);
    }
}

#[test]
fn what_cannot_start_says_why() {
    let folder = Folder::with(&[("q.cedr", ABSENT), ("bad.cedr", "EVENT"), ("file", "")]);
    for (arguments, why) in [
        ("q.cedr --listen 0.0.0.0:0", "needs a token"),
        ("bad.cedr --listen 0", "bad.cedr:1:"),
        ("q.cedr --listen 0 --state file", "the store in file"),
        ("q.cedr --config none.toml", "none.toml"),
    ] {
        let mut command = folder.command(&format!("serve {arguments}"));
        let outcome = Outcome::of(command.env_remove("CEDRO_TOKEN").spawn().unwrap());
        assert_eq!(outcome.status, Some(2));
        outcome.assert_says(why);
    }
}

#[test]
fn a_start_warns_of_slips_and_names_the_queries_that_lose_their_state() {
    let queries = "CONST rooms = 'hall'
        EVENT Moved WHEN CHANGED(A(room IN (rooms)) AS a, a.n) OUTPUT a.room
        EVENT Same WHEN UNLESS(B, C, 1 h)";
    let config = "allow_origins = ['localhost:3000', 'http://localhost:3001']
        [webhook.w]
        url = 'http://127.0.0.1:PORT'
        payload = { a = '{room}', b = ['{rom}', '{time}'] }";
    let hook = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = hook.local_addr().unwrap().port().to_string();
    let mut site = Site::new(queries, &config.replace("PORT", &port));
    site.start();
    let log = site.log();
    assert!(
        log.contains("no page has the origin `localhost:3000`"),
        "{log}"
    );
    assert!(
        log.contains("none of its matches has the field `rom`"),
        "{log}"
    );
    assert_eq!(log.lines().count(), 2, "{log}");
    site.kill();
    fs::write(
        site.path("q.cedr"),
        queries.replace("'hall'", "'hall', 'den'"),
    )
    .unwrap();
    site.start();
    assert!(
        site.log().contains("start empty: Moved\n"),
        "{}",
        site.log()
    );
}

#[test]
fn a_damaged_store_stops_the_start() {
    let mut site = Site::new(ABSENT, "");
    site.start();
    site.kill();
    fs::write(site.path("state/cedro.db-wal"), "").unwrap();
    let outcome = site.folder.cedro("serve q.cedr --listen 0 --state state");
    assert_eq!(outcome.status, Some(2));
    outcome.assert_says("the store in state is damaged");
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_is_an_error_and_loses_nothing_acknowledged() {
    let mut site = Site::new("EVENT Echo WHEN A AS a OUTPUT a.n", "");
    let script = "ulimit -f 1000 && exec \"$0\" serve q.cedr --listen 0 --state state";
    let mut command = Command::new("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_cedro")]);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.current_dir(site.path("")).spawn().unwrap();
    let mut line = String::new();
    let mut stdout = BufReader::new(child.stdout.as_mut().unwrap());
    stdout.read_line(&mut line).unwrap();
    let address = line.trim().split_once("http://").unwrap().1;
    let post = |n: usize| {
        let (mut stream, mut answer) = (TcpStream::connect(address)?, String::new());
        let body = format!(r#"{{"type":"A","n":{n}}}"#);
        let head = format!("POST /events HTTP/1.0\r\nContent-Length: {}", body.len());
        write!(stream, "{head}\r\n\r\n{body}")?;
        stream.read_to_string(&mut answer).map(|_| answer)
    };
    let is_stored = |&n: &usize| post(n).is_ok_and(|answer| answer.contains(" 200 "));
    let acknowledged = (0..10_000).take_while(is_stored).count();
    assert!((1..10_000).contains(&acknowledged));
    let outcome = Outcome::of(child);
    assert_eq!(outcome.status, Some(2));
    outcome.assert_says("check that the disk is not full");

    site.start();
    let matches = site.matches(acknowledged);
    assert!(matches.iter().zip(0..).all(|(found, n)| found["n"] == n));
}
