//! `kill -9` at seeded random moments.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::connectors::broker::Broker;
use crate::connectors::{Process, Site, eventually, parse_lines};

const KILLS: usize = 100;
/// All of them together fit in Mosquitto's queue of 1,000.
const EVENTS_PER_KILL: usize = 9;
const CLOCK: &str = "clock = 'events'\n";
const QUERIES: &str = "
    EVENT Pair   WHEN SEQUENCE(A AS a, B AS b, 20 s) PARTITION BY k OUTPUT a.n AS a, b.n AS b
    EVENT Absent WHEN UNLESS(A AS a, C, 9 s) PARTITION BY k OUTPUT a.n
    EVENT Sum    WHEN SLIDING(C AS c, 30 s) OUTPUT sum(c.n) AS sum
    EVENT Census WHEN SNAPSHOT(EVERY(25 s), TABLE(B AS b BY k REMOVE C)) OUTPUT count(b) AS rows
    EVENT Ended  WHEN End";

fn events(random: &mut Rng) -> Vec<String> {
    let event = |n| {
        let kind = random.char('A'..='C');
        json!({"type": kind, "time": 1000 + n, "k": random.u8(..4), "n": n})
    };
    let events = (0..KILLS * EVENTS_PER_KILL).map(event);
    let events = events.chain([json!({"type": "End", "time": 2000})]);
    events.map(|event| format!("{event}\n")).collect()
}

fn all_matches(site: &Site) -> Vec<Json> {
    site.shows("/matches", "Ended");
    site.matches(1)
}

fn pause(random: &mut Rng, most_micros: u64) {
    sleep(Duration::from_micros(random.u64(..most_micros)));
}

#[test]
fn a_hundred_kills_end_with_the_matches_and_ids_of_an_unbroken_run() {
    let mut random = Rng::with_seed(4);
    let events = events(&mut random);
    let mut unbroken = Site::new(QUERIES, CLOCK);
    unbroken.start();
    unbroken.post(&events.concat());
    let expected = all_matches(&unbroken);
    assert!(expected.len() > 500);

    let broker = Broker::start();
    let routes = "subscribe = [{ topic = 'in' }]\npublish.all.topic = 'out/all'";
    let mut site = Site::new(QUERIES, &[CLOCK, &broker.section(), routes].concat());
    let client = |program, arguments: &str| {
        let mut command = Command::new(program);
        let arguments = format!("-h 127.0.0.1 -p {} -q 1 {arguments}", broker.port);
        command.args(arguments.split(' '));
        command
    };
    broker.watch();
    let received = site.path("received");
    let mut subscriber = client("mosquitto_sub", "-c -i watcher -t out/#");
    let _subscriber = Process(
        subscriber
            .stdout(File::create(&received).unwrap())
            .spawn()
            .unwrap(),
    );
    let mut publisher = client("mosquitto_pub", "-t in -l");
    let mut publisher = Process(publisher.stdin(Stdio::piped()).spawn().unwrap());
    let mut publish = |event: &String| {
        let stdin = publisher.0.stdin.as_mut().unwrap();
        stdin.write_all(event.as_bytes()).unwrap();
    };
    site.start();
    site.wait_until_up("mqtt.home");
    site.kill();

    for round in events.chunks_exact(EVENTS_PER_KILL) {
        // One kill in four may also strike during recovery.
        let mut starting = None;
        if random.u8(..4) == 0 {
            let serve = "serve q.cedr --listen 0 --state state --config c.toml";
            starting = Some(Process(site.folder.start(serve, Stdio::null())));
        } else {
            site.start();
            site.wait_until_up("mqtt.home");
        }
        for event in round {
            pause(&mut random, 4_000);
            publish(event);
        }
        pause(&mut random, 20_000);
        drop(starting);
        site.kill();
    }
    site.start();
    publish(events.last().unwrap());
    assert_eq!(all_matches(&site), expected);
    assert_eq!(site.request("GET /late", ""), "");
    let archived = |site: &Site, kind| {
        parse_lines(&site.request(&format!("GET /archive?limit=9999&kind={kind}"), ""))
    };
    assert_eq!(archived(&site, "event").len(), events.len());
    assert_eq!(archived(&site, "event"), archived(&unbroken, "event"));
    assert_eq!(archived(&site, "match"), expected);

    // The subscriber may get a match again, but only as it was.
    let delivered = eventually("the last match", || {
        let text = fs::read_to_string(&received).unwrap();
        (text.contains("Ended") && text.ends_with('\n')).then(|| parse_lines(&text))
    });
    let mut by_id = BTreeMap::new();
    for found in &delivered {
        assert_eq!(*by_id.entry(found["id"].as_u64()).or_insert(found), found);
    }
    assert!(by_id.into_values().eq(&expected));
}

#[test]
fn a_kill_straight_after_an_acknowledgement_loses_nothing() {
    let mut site = Site::new("EVENT Pair WHEN SEQUENCE(A AS a, B, 1 h) OUTPUT a.n", "");
    for n in 0..10 {
        site.start();
        site.post(&json!({"type": "A", "n": n}).to_string());
        site.kill();
    }
    site.start();
    site.post(r#"{"type":"B"}"#);
    let matches = site.matches(10);
    assert!(matches.iter().map(|it| it["n"].as_i64().unwrap()).eq(0..10));
    let archived = parse_lines(&site.request("GET /archive?type=A", ""));
    assert!(
        archived
            .iter()
            .map(|it| it["n"].as_i64().unwrap())
            .eq(0..10)
    );
}
