//! A gateway that feeds a cluster.

use cedro_tests::nats::Nats;
use serde_json::json;

use super::{ECHO, Site, events, eventually, numbers, parse_lines};
use crate::send::Peek;

#[test]
fn events_reach_the_cluster_once_through_an_outage_and_kills() {
    let mut nats = Nats::one();
    let mut site = Site::new(ECHO, &format!("nats.hq.url = '{}'", nats.url()));
    let arrived = |nats: &Nats, count| {
        let peek = Peek::at(nats, "cedro");
        let all = || Some(numbers(&parse_lines(&peek.text()))).filter(|it| it.len() >= count);
        eventually("the events", all)
    };
    site.start();
    site.post(&events(0..3));
    assert_eq!(arrived(&nats, 3), [0, 1, 2]);

    nats.kill(0);
    site.post(&events(3..5000));
    site.logged("NATS cannot be reached");
    site.shows("/healthz", "degraded");
    site.start();
    site.post(&events(5000..5001));
    nats.restart(0);
    arrived(&nats, 4);
    site.start();
    site.post(&events(5001..5002));
    assert_eq!(arrived(&nats, 5002), Vec::from_iter(0..5002));
}

#[test]
fn a_section_chooses_matches_or_types() {
    let nats = Nats::one();
    let url = nats.url();
    let config = format!(
        "clock = 'events'
         nats.a = {{ url = '{url}', cluster = 'a', send = 'matches', times = 's' }}
         nats.b = {{ url = '{url}', cluster = 'b', types = ['b'], times = 'ms' }}"
    );
    let mut site = Site::new(ECHO, &config);
    site.start();
    site.post("{\"type\":\"A\",\"time\":1,\"n\":7}\n{\"kind\":\"B\",\"ts\":2,\"x\":{\"y\":1}}");
    let first = |cluster| {
        let peek = Peek::at(&nats, cluster);
        eventually("a message", || parse_lines(&peek.text()).into_iter().next())
    };
    let found = first("a");
    assert_eq!(
        (&found["type"], &found["time"], &found["n"]),
        (&json!("Echo"), &json!(1), &json!(7))
    );
    let event = json!({"type": "B", "time": 2000, "kind": "B", "ts": 2, "x": {"y": 1}});
    assert_eq!(first("b"), event);
}

#[test]
fn a_wrong_address_is_logged_without_its_password() {
    let mut site = Site::new(ECHO, "nats.a.url = 'ftp://me:sesame@127.0.0.1:1'");
    site.start();
    site.logged("nats.a: NATS address 1");
    assert!(!site.log().contains("sesame"));
}
