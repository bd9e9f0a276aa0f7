//! `GET /archive`, its types, and the stream of events.

use std::io::{BufRead, BufReader};

use serde_json::{Value as Json, json};

use super::{EVENTS_CLOCK, column, escape, next_page};
use crate::client::{Answer, send};
use crate::rig::{ECHO, Rig};

#[test]
fn events_are_kept_whole_in_memory_and_on_disk() {
    let rig = Rig::new(ECHO, "timezone = '+01:00'");
    let lock = rig.lock_archive();
    let body = b"{\"type\": \"a\", \"n\": 1,\n \"big\": 12345678901234567890123, \"in\": {\"t\": [NaN, 1.50]}}
        {\"event\": \"Unread\", \"ts\": 990, \"caf\xE9\": \"\xE9\t\"}";
    Answer::read(send(rig.address(), "POST /events", &[], body)).expect(200, "");
    let moved = r#"{"type": "its own", "time": 999, "time_": 0, "n": 2}"#;
    rig.matches();
    rig.ask("POST /events?type=A", moved)
        .expect(200, r#""moved":1"#);
    let expected = r#"{"type":"Unread","time":"1970-01-01T01:16:30+01:00","event":"Unread","ts":990,"café":"é\t"}
{"type":"a","time":"1970-01-01T01:16:40+01:00","n":1,"big":12345678901234567890123,"in":{"t":[null,1.50]}}
{"type":"A","time":"1970-01-01T01:16:40+01:00","type_":"its own","time__":999,"time_":0,"n":2}
"#;
    assert_eq!(rig.look_up("kind=event").body, expected);
    assert_eq!(rig.matches().len(), 2);
    let types = rig.ask("GET /archive/types", "").json();
    let time = "1970-01-01T01:16:40+01:00";
    let echo =
        json!({"type": "Echo", "kind": "match", "first": time, "last": time, "numeric": ["n"]});
    assert_eq!(types[1], echo);
    assert_eq!(types[0]["numeric"], json!(["big", "n", "time_"]));

    drop(lock);
    rig.drain();
    // The database has one spelling for a type.
    let expected = expected.replace(r#""A""#, r#""a""#);
    assert_eq!(rig.look_up("kind=event").body, expected);
    assert_eq!(rig.ask("GET /archive/types", "").json(), types);
    assert_eq!(
        rig.archived("type=echo"),
        rig.ask("GET /matches", "").lines()
    );
}

#[test]
fn pages_are_stable_under_equal_times_and_new_events() {
    let rig = Rig::new("", EVENTS_CLOCK);
    let event = |n: i64| json!({"type": if n % 2 == 0 { "A" } else { "B" }, "time": n % 3, "n": n});
    rig.post((0..60).map(event).collect());
    rig.drain();
    let lock = rig.lock_archive();
    rig.post((60..90).map(event).collect());
    rig.post((90..120).map(event).collect());
    let mut all: Vec<i64> = (0..120).collect();
    all.sort_by_key(|n| n % 3);
    let only = |keep: fn(&i64) -> bool| all.iter().copied().filter(keep).collect::<Vec<_>>();
    for (parameters, mut expected) in [
        ("", all.clone()),
        ("type=b", only(|n| n % 2 == 1)),
        ("from=1&to=1", only(|n| n % 3 == 1)),
        ("from=1970-01-01T01:00:01+01:00", only(|n| n % 3 >= 1)),
        (
            "to=1&where=n%3E50+AND+type='A'",
            only(|n| n % 3 < 2 && n % 2 == 0 && *n > 50),
        ),
    ] {
        for order in ["oldest", "newest"] {
            let found = rig.archived(&format!("{parameters}&order={order}&limit=7"));
            assert_eq!(column(&found, "n"), json!(expected), "{parameters} {order}");
            expected.reverse();
        }
    }
    assert_eq!(next_page(&rig.look_up("limit=120")), None);

    // Meanwhile the backlog moves to the disk, and events come with the times of every page.
    let (mut page, mut seen) = (rig.look_up("limit=11"), Vec::new());
    drop(lock);
    loop {
        seen.extend(page.lines().iter().map(|it| it["n"].as_i64().unwrap()));
        let Some(next) = next_page(&page) else { break };
        rig.post(
            (0..3)
                .map(|n| event(1000 + seen.len() as i64 + n))
                .collect(),
        );
        if seen.len() == 55 {
            rig.drain();
        }
        page = rig.ask(&next, "");
    }
    assert!(
        seen.is_sorted_by(|a, b| (a % 3, a) < (b % 3, b)),
        "{seen:?}"
    );
    seen.retain(|&n| n < 1000);
    assert_eq!(seen, all);
}

#[test]
fn a_filter_that_finds_nothing_ends_its_page_and_the_next_goes_on() {
    let rig = Rig::new("", "");
    let body = "{\"type\":\"A\"}\n".repeat(20_500) + r#"{"type": "A", "n": 1}"#;
    rig.ask("POST /events", &body).expect(200, "");
    let first = rig.look_up("where=n=1");
    assert_eq!(first.body, "");
    let second = rig.ask(&next_page(&first).unwrap(), "");
    assert_eq!((second.lines().len(), next_page(&second)), (1, None));
}

#[test]
fn csv_runs_no_formula_and_keeps_negative_numbers() {
    let rig = Rig::new("", "");
    rig.post(json!([
        {"type": "=A()", "@x": -1.5, "note": "=1+1", "in": {"a": "-2+3", "list": [1, "x"]}},
        {"type": "B", "note": "say \"hi\"\n+1", "more": null, "@x": "\t=2"},
    ]));
    let page = rig.look_up("format=csv");
    assert!(page.head.contains("text/csv"));
    let expected = "type,time,'@x,in.a,in.list,note,more
'=A(),1970-01-01T00:16:40Z,-1.5,'-2+3,\"[1,\"\"x\"\"]\",'=1+1,
B,1970-01-01T00:16:40Z,\"'\t=2\",,,\"say \"\"hi\"\"\n+1\",
";
    assert_eq!(page.body, expected);
}

#[test]
fn a_wrong_parameter_is_named() {
    let rig = Rig::new("", "");
    let injected = format!("where={}", escape("a)) EVENT X WHEN Y((b"));
    for (parameters, why) in [
        ("from=yesterday", "from: "),
        ("from=2&to=1", "`from` is after `to`"),
        ("limit=0", "`limit`"),
        ("after=5", "`after`"),
        ("order=up", "order"),
        ("colour=red", "colour"),
        (&injected, "where: column 2"),
        ("geo_box=1,2,3", "geo_box: expected south,west,north,east"),
        ("geo_circle=91,0,5", "latitude"),
        ("circle=0,0,-1", "radius"),
        ("polygon=0,0,1,1", "3 to 300"),
        ("box=0,0,1,NaN", "`NaN` is not a number"),
    ] {
        rig.ask(&format!("GET /archive?{parameters}"), "")
            .expect(400, why);
    }
    rig.post(json!({"type": "A"}));
    assert_eq!(
        rig.look_up(&format!("type={}", escape("' OR 1=1 --"))).body,
        ""
    );
    for cursor in [i64::MIN, i64::MAX].map(|time| format!("after={time}_{}", i64::MAX)) {
        let both = ["oldest", "newest"].map(|it| rig.archived(&format!("{cursor}&order={it}")));
        assert_eq!(both.concat().len(), 1);
    }
}

/// The `event`, `id` and `data` lines of a stream that has opened.
fn listen(rig: &Rig, parameters: &str, headers: &[&str]) -> impl Iterator<Item = String> + use<> {
    let stream = send(
        rig.address(),
        &format!("GET /events/stream?{parameters}"),
        headers,
        b"",
    );
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.find(|line| line.starts_with("id: ")).unwrap();
    lines.filter(|line| !line.is_empty())
}

#[test]
fn the_stream_resumes_and_tells_of_a_gap() {
    let mut rig = Rig::new(ECHO, "[archive]\nenabled = false");
    let line = |n| format!(r#"data: {{"type":"A","time":"1970-01-01T00:16:40Z","n":{n}}}"#);
    rig.post(json!({"type": "A", "n": 1}));
    let stream = listen(&rig, "type=a", &[]);
    rig.post(json!([{"type": "B"}, {"type": "A", "n": 3}, {"type": "A", "time": 9999}]));
    assert_eq!(stream.take(2).collect::<Vec<_>>(), ["id: 3", &line(3)]);
    let resumed = listen(&rig, "", &["Last-Event-ID: 0"]);
    assert_eq!(resumed.take(2).collect::<Vec<_>>(), ["id: 1", &line(1)]);

    rig.crash();
    rig.start();
    rig.post(json!({"type": "A", "n": 4}));
    let resumed: Vec<_> = listen(&rig, "after=1", &[]).take(5).collect();
    assert_eq!(
        resumed,
        [
            "event: gap",
            "id: 3",
            r#"data: {"missed":2}"#,
            "id: 4",
            &line(4)
        ]
    );

    let mut slow = rig.hub().live_events();
    let large = json!({"type": "B", "text": "x".repeat(900_000)}).to_string();
    (0..12).for_each(|_| drop(rig.ask("POST /events", &large).expect(200, "")));
    let given = std::iter::from_fn(|| slow.try_next()).map(|live| match live {
        cedro_gateway::Live::Gap(missed) => json!({ "missed": missed }),
        cedro_gateway::Live::Event(event) => json!(event.id()),
    });
    let expected = [json!({"missed": 2})]
        .into_iter()
        .chain((7..=16).map(Json::from));
    assert_eq!(given.collect::<Json>(), expected.collect::<Json>());
}
