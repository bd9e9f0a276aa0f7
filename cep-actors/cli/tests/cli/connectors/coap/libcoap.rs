//! The server, as libcoap's client sees it.

use std::fs;

use cedro_io::{cbor, senml};
use serde_json::{Deserializer, Value as Json, json};

use super::super::{ECHO, Process, Site, events, eventually, numbers};
use super::{client, run, serve};

const DAMP: &str = "EVENT Damp WHEN humidity(value > 70) AS h OUTPUT h.device, h.value, h.unit";

#[test]
fn devices_post_in_every_format_labelled_or_not() {
    let (site, address) = serve(&format!("{ECHO}\n{DAMP}"), "");
    let pack = r#"[{"bn":"cellar/","bu":"%RH","n":"humidity","v":71},{"n":"humidity","v":9}]"#;
    let in_cbor = senml::to_cbor(&serde_json::from_str::<Vec<_>>(pack).unwrap());
    let bodies = [
        ("50", events([1]).into_bytes(), 1),
        ("60", b"\xA2\x64type\x61A\x61n\x02".into(), 1),
        ("110", pack.into(), 2),
        ("112", in_cbor, 2),
    ];
    for (format, body, count) in bodies {
        fs::write(site.path("body"), body).unwrap();
        for label in [&["-t", format][..], &[]] {
            let flags = [&["-m", "post", "-f", "body"], label].concat();
            let answer = run(&site, &flags, &format!("{address}/events"));
            assert!(
                answer.starts_with(&format!("{{\"accepted\":{count},")),
                "{answer}"
            );
        }
    }
    run(
        &site,
        &["-N", "-m", "post", "-e", "80.5"],
        &format!("{address}/events/humidity"),
    );
    let matches = site.matches(9);
    assert_eq!(numbers(&matches[..4]), [1, 1, 2, 2]);
    for found in &matches[4..8] {
        let fields = json!([found["device"], found["value"], found["unit"]]);
        assert_eq!(fields, json!(["cellar", 71, "%RH"]));
    }
    assert_eq!(matches[8]["value"], 80.5);
    let broken = [
        "-m",
        "post",
        "-t",
        "110",
        "-e",
        r#"[{"n":"a","v":1},{"n":"b"}]"#,
    ];
    let answer = run(&site, &broken, &format!("{address}/events"));
    assert!(
        answer.starts_with("4.00 SenML record 2: it has no value"),
        "{answer}"
    );
}

#[test]
fn long_bodies_go_in_blocks_and_the_paths_are_listed() {
    let (site, address) = serve(ECHO, "");
    fs::write(site.path("body"), events(0..300)).unwrap();
    let answer = run(
        &site,
        &["-m", "post", "-b", "64", "-f", "body"],
        &format!("{address}/events"),
    );
    assert!(answer.starts_with("{\"accepted\":300,"), "{answer}");
    assert_eq!(numbers(&site.matches(300)), Vec::from_iter(0..300));
    let newest = run(&site, &["-b", "16"], &format!("{address}/matches/echo"));
    assert_eq!(serde_json::from_str::<Json>(&newest).unwrap()["n"], 299);
    assert_eq!(
        run(
            &site,
            &[],
            &format!("{address}/.well-known/core?href=/matches/*")
        ),
        r#"</matches/Echo>;rt="cedro.matches";ct="50 60 110 112";obs"#
    );
}

#[test]
fn clients_observe_in_the_format_that_they_accept() {
    let (site, address) = serve(&format!("{ECHO}, a.text\nEVENT Other WHEN B"), "");
    let observe = |format: &str, path: &str| {
        let flags = ["-s", "60", "-A", format, "-o", format];
        Process(
            client(&site, &flags, &format!("{address}/{path}"))
                .spawn()
                .unwrap(),
        )
    };
    let paths = [
        ("50", "matches/Echo"),
        ("60", "events/a"),
        ("110", "events/A"),
        ("112", "matches/echo"),
    ];
    let _observers = paths.map(|(format, path)| observe(format, path));
    site.shows("/metrics", "observers\"} 4");
    // The long one takes blocks, and the one after it must wait for them.
    let long = "x".repeat(3000);
    let posted = json!([{"type":"A","n":1}, {"type":"B"}, {"type":"A","n":2,"text":long}, {"type":"A","n":3}]);
    site.post(&posted.to_string());
    let texts = |bytes: &[u8]| {
        Deserializer::from_slice(bytes)
            .into_iter()
            .collect::<Result<_, _>>()
            .ok()
    };
    for format in ["50", "60"] {
        let items = received(&site, format, |bytes| match format {
            "50" => texts(bytes),
            _ => cbor::decode(bytes).ok(),
        });
        assert_eq!(
            (numbers(&items), &items[1]["text"]),
            (vec![1, 2, 3], &json!(long))
        );
    }
    let packs = received(&site, "110", texts);
    assert_eq!(
        packs[2],
        json!([{"bn": "A/", "bt": packs[2][0]["bt"].as_f64().unwrap(), "n": "n", "v": 3}])
    );
    received(&site, "112", |bytes| cbor::decode(bytes).ok());
    let records = senml::read(&fs::read(site.path("112")).unwrap(), cedro::Instant::MIN).unwrap();
    let values = records
        .iter()
        .filter(|it| it.name() == "Echo/n")
        .map(|it| it.value());
    assert_eq!(json!(Vec::from_iter(values)), json!([1, 2, 3]));
}

/// The three notifications in a client's file.
#[track_caller]
fn received(site: &Site, file: &str, parse: impl Fn(&[u8]) -> Option<Vec<Json>>) -> Vec<Json> {
    eventually(file, || {
        parse(&fs::read(site.path(file)).ok()?).filter(|items| items.len() == 3)
    })
}
