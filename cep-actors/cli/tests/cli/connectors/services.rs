//! What registered services are sent.

use std::fs;

use serde_json::{Value as Json, json};

use super::broker::Broker;
use super::webhook::Mock;
use super::{ECHO, Site, events};

/// Its matches have the type of [`ECHO`]'s, and only they are the service's.
const OWN: &str = "EVENT Own WHEN A(n > 0) AS a OUTPUT Echo a.n * 10 AS n";

fn register(site: &Site, kind: &str, destination: Json) -> String {
    let body = json!({"query": OWN, kind: destination});
    site.request("PUT /services/app", &body.to_string())
}

#[test]
fn a_webhook_gets_its_matches_from_registration_to_removal() {
    let (first, second) = (Mock::start(), Mock::start());
    let mut site = Site::new(ECHO, "");
    site.start();
    site.post(&events([9]));
    let headers = json!({"Authorization": "sesame"});
    let webhook = json!({"url": first.url() + "/hook", "headers": headers});
    register(&site, "webhook", webhook.clone());
    site.post(&events(1..=3));

    let call = first.call();
    assert!(call.head.starts_with("POST /hook ") && call.head.contains("authorization: sesame"));
    let redirected = call.answer(&format!("307 Go\r\nlocation: {}", second.url()));
    assert_eq!(redirected.0, 10);
    site.shows("/services/app", "it answered 307");
    let unanswered = first.call();
    assert!(second.0.accept().is_err() && !site.log().contains("sesame"));
    site.start();
    drop(unanswered);
    let call = first.call();
    // Registering again leaves the request under way alone.
    register(&site, "webhook", webhook);
    assert_eq!(call.answer("200 Done"), redirected);

    let unanswered = first.call();
    register(&site, "webhook", json!({"url": second.url()}));
    let owed = unanswered.answer("200 Too late");
    assert_eq!(owed.0, 20);
    assert_eq!(second.call().answer("200 Done"), owed);

    let unanswered = second.call();
    assert_eq!(site.request("DELETE /services/app", ""), "");
    assert_eq!(unanswered.answer("503 Busy").0, 30);
    site.post(&events([4]));
    register(&site, "webhook", json!({"url": first.url()}));
    site.post(&events([5]));
    assert_eq!(first.call().answer("200 Done").0, 50);
    site.shows("/services", r#""delivered":1"#);
    assert!(second.0.accept().is_err());
}

#[test]
fn a_topic_gets_what_was_matched_while_its_broker_was_not_configured() {
    let broker = Broker::start();
    broker.watch();
    let config = broker.section() + "service_topics = ['out/app']";
    let mut site = Site::new(ECHO, &config);
    site.start();
    for (mqtt, expected) in [
        (json!({"topic": "out/{n}"}), "must begin with"),
        (json!({"topic": "out/app/#"}), "has no +"),
        (json!({"topic": "out/app", "broker": "x"}), "one of home"),
        (
            json!({"topic": "out/app/{n}", "payload": "{n}"}),
            "warnings",
        ),
    ] {
        let answer = register(&site, "mqtt", mqtt);
        assert!(answer.contains(expected), "{answer}");
    }
    site.post(&events([1]));
    site.shows("/services/app", r#""delivered":1"#);

    fs::write(site.path("c.toml"), "").unwrap();
    site.start();
    site.shows("/services/app", "no [mqtt.NAME] section");
    site.post(&events([2, 3]));
    fs::write(site.path("c.toml"), config).unwrap();
    site.start();
    let expected = [10, 20, 30].map(|n| (format!("out/app/{n}"), n.to_string()));
    assert_eq!(broker.received(3), expected);
}
