//! Who may ask, and how much.

use std::io::{Read, Write};

use serde_json::json;

use crate::client::{Answer, connect, send};
use crate::rig::{ECHO, Rig};

const EVENT: &str = r#"{"type":"A"}"#;

#[test]
fn an_address_beyond_loopback_needs_a_token() {
    assert!(Rig::new(ECHO, "").address().ip().is_loopback());
    for listen in ["0.0.0.0:0", "[::]:0"] {
        Rig::stopped(ECHO, &format!("listen = '{listen}'")).refuses_to_start("needs a token");
    }
    Rig::stopped(ECHO, "listen = '0.0.0.0:0'\ntoken = ''").refuses_to_start("a token is");
}

#[test]
fn a_token_guards_all_but_the_health_check() {
    let rig = Rig::new(ECHO, "token = 'sesame'");
    for target in [
        "POST /events",
        "GET /matches",
        "GET /late",
        "GET /metrics",
        "DELETE /queries/Echo",
    ] {
        rig.ask(target, EVENT).expect(401, "Bearer");
        for wrong in ["Bearer sesam", "Bearer sesame2", "Basic sesame"] {
            let header = format!("Authorization: {wrong}");
            rig.ask_with(target, &[&header], EVENT).expect(401, "");
        }
    }
    assert_eq!(rig.ask("GET /healthz", "").json(), json!({"status": "ok"}));
    let right = ["Authorization: Bearer sesame", "Host: gateway.example"];
    assert_eq!(rig.ask_with("GET /matches", &right, "").body, "");
    let answer = rig.ask_with("POST /events", &right, EVENT);
    answer.expect(200, r#""ignored":0"#);
}

#[test]
fn a_page_from_another_origin_cannot_post() {
    let rig = Rig::new(ECHO, "allow_origins = ['https://panel.example']");
    let rebound = ["Host: page.example", "Origin: http://page.example"];
    for headers in [
        &["Origin: https://page.example"][..],
        &["Origin: http://localhost:1"],
        &["Origin: null"],
        &["Sec-Fetch-Site: cross-site"],
        &["Host: localhost.page.example"],
        &rebound,
    ] {
        for target in ["POST /events", "DELETE /queries/Echo"] {
            let answer = rig.ask_with(target, headers, EVENT).expect(403, "");
            assert!(!answer.head.contains("access-control"));
        }
    }
    rig.ask_with("GET /matches", &rebound, "")
        .expect(403, "Host");
    assert_eq!(rig.column("id"), json!([]));

    let panel = ["Origin: https://panel.example"];
    for (target, status) in [("OPTIONS /events", 204), ("POST /events", 200)] {
        let answer = rig.ask_with(target, &panel, EVENT).expect(status, "");
        assert!(answer.head.contains("allow-origin: https://panel.example"));
    }
    rig.ask_with("POST /events", &["Origin: http://localhost"], EVENT);
    assert_eq!(rig.column("id"), json!([1, 2]));
}

#[test]
fn a_body_has_a_limit() {
    let rig = Rig::new(ECHO, "limits.body_bytes = 100");
    rig.ask("POST /events", &format!("{EVENT:100}"))
        .expect(200, "");
    for target in ["POST /events", "PUT /queries/Echo"] {
        rig.ask(target, &format!("{EVENT:101}"))
            .expect(413, "100 bytes");
    }
    let mut stream = connect(rig.address());
    let head = "POST /events HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked";
    write!(stream, "{head}\r\n\r\n65\r\n{EVENT:101}\r\n0\r\n\r\n").unwrap();
    Answer::read(stream).expect(413, "");
    assert_eq!(rig.column("id"), json!([1]));
}

#[test]
fn connections_have_a_limit_and_a_stalled_one_is_closed() {
    let rig = Rig::new(ECHO, "limits = { connections = 1, timeout = '1 s' }");
    let mut stalled = connect(rig.address());
    write!(
        stalled,
        "POST /events HTTP/1.0\r\nContent-Length: 9\r\n\r\n"
    )
    .unwrap();
    // The second is served only after the first has been turned away.
    let second = Answer::read(send(rig.address(), "GET /metrics", &[], b""));
    second.expect(200, r#"cedro_http_responses_total{status="408"} 1"#);
    Answer::read(stalled).expect(408, "slowly");
    assert_eq!(connect(rig.address()).read(&mut [0]).unwrap(), 0);
}

#[test]
fn requests_have_a_rate() {
    let rig = Rig::new(ECHO, "limits.requests_per_second = 1");
    rig.ask("GET /queries", "").expect(200, "");
    let mut answers = (0..100).map(|_| rig.ask("GET /queries", ""));
    let refused = answers.find(|answer| answer.status == 429).unwrap();
    assert!(refused.head.contains("retry-after: 1"));
    rig.ask("GET /healthz", "").expect(200, "ok");
}

#[test]
fn a_full_queue_pushes_back() {
    let rig = Rig::new(ECHO, "limits = { waiting_bytes = 1, timeout = '1 s' }");
    rig.post(json!({"type": "A", "n": 1, "time": 1010}));
    rig.ask("POST /events", EVENT).expect(503, "took none");
    rig.pass(10.0);
    rig.post(json!({"type": "A", "n": 2}));
    assert_eq!(rig.column("n"), json!([1, 2]));
}

#[test]
fn a_mistake_in_the_configuration_names_its_line() {
    Rig::stopped(ECHO, "\n[limits]\nbody = 1").refuses_to_start("line 3: unknown field `body`");
    for (config, why) in [
        (
            "archive.bytes = '1 GiB'",
            "expected a whole number in range",
        ),
        (
            "[mqtt]\nurl = 'mqtt://localhost'",
            "expected keys with values",
        ),
        ("lateness = 5", "a duration in quotes"),
    ] {
        Rig::stopped(ECHO, config).refuses_to_start(why);
    }
}
