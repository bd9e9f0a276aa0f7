//! Registering services. Their deliveries are tested with real processes, beside the connectors.

use serde_json::{Value as Json, json};
use tokio::net::TcpSocket;

use crate::client::Answer;
use crate::rig::{ECHO, Rig};

const HOT: &str = "EVENT Hot WHEN A(n > 5) AS a OUTPUT a.n";

/// A port of the test's own that refuses connections, so that every match stays owed.
pub struct Closed(TcpSocket);

impl Closed {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self(socket)
    }

    fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port())
    }

    pub fn service(&self, query: &str) -> String {
        json!({"query": query, "webhook": {"url": self.url()}}).to_string()
    }

    fn put(&self, rig: &Rig, name: &str, query: &str) -> Answer {
        rig.ask(&format!("PUT /services/{name}"), &self.service(query))
    }
}

fn names(rig: &Rig, path: &str) -> Json {
    let list = rig.ask(&format!("GET {path}"), "").json();
    let each = list.as_array().unwrap().iter();
    each.map(|it| it["name"].clone()).collect()
}

#[test]
fn a_query_and_its_outlet_come_and_go_together_across_crashes() {
    let (mut rig, closed) = (Rig::new(ECHO, "keep.matches = 1"), Closed::new());
    let owed = r#"cedro_outlet_owed{outlet="service.pager"}"#;
    rig.post(json!({"type": "A", "n": 9}));
    closed.put(&rig, "pager", HOT).expect(201, "pager");
    closed.put(&rig, "pager", HOT).expect(200, "pager");
    rig.crash();
    rig.start();
    assert_eq!(names(&rig, "/services"), json!(["pager"]));
    assert_eq!(names(&rig, "/queries"), json!(["Echo", "Hot"]));
    assert_eq!(rig.metric(owed), 0.0);

    rig.post(json!([{"type": "A", "n": 6}, {"type": "A", "n": 7}]));
    assert_eq!(rig.column("n"), json!([6, 6, 7, 7]));
    assert_eq!(rig.metric(owed), 4.0);
    rig.ask("DELETE /services/pager", "").expect(204, "");
    assert_eq!(rig.column("n"), json!([7]));
    for _ in 0..2 {
        assert_eq!(names(&rig, "/services"), json!([]));
        assert_eq!(names(&rig, "/queries"), json!(["Echo"]));
        assert!(!rig.ask("GET /metrics", "").body.contains("pager"));
        rig.ask("GET /healthz", "").expect(200, r#""status":"ok""#);
        rig.crash();
        rig.start();
    }
    rig.ask("DELETE /services/pager", "").expect(404, "pager");
}

#[test]
fn nobody_takes_over_the_query_of_another() {
    let (mut rig, closed) = (Rig::new(ECHO, ""), Closed::new());
    let echo = "EVENT ECHO WHEN B";
    closed.put(&rig, "a", echo).expect(409, "a query `ECHO`");
    rig.ask("DELETE /queries/Echo", "").expect(204, "");
    closed.put(&rig, "a", echo).expect(409, "already");
    rig.ask("PUT /queries/Q", "EVENT Q WHEN B").expect(201, "");
    closed.put(&rig, "a", "EVENT q WHEN C").expect(409, "`q`");

    closed.put(&rig, "a", HOT).expect(201, "");
    closed.put(&rig, "b", HOT).expect(409, "the service `a`");
    let renamed = "EVENT Warm WHEN A";
    closed.put(&rig, "a", renamed).expect(409, "named `Hot`");
    rig.ask("PUT /queries/hot", HOT).expect(409, "/services/a");
    rig.ask("DELETE /queries/hot", "")
        .expect(409, "/services/a");

    rig.stop();
    rig.queries = "EVENT hot WHEN B".into();
    rig.refuses_to_start("the service `a` has a query `hot`");
    rig.queries = String::new();
    rig.start();
    rig.ask("GET /queries/Hot", "").expect(200, HOT);
}

#[test]
fn declarations_change_no_other_query_and_leave_with_the_service() {
    let file = "CONST MOST = 1 EVENT Echo WHEN A(n > MOST)";
    let (rig, closed) = (Rig::new(file, ""), Closed::new());
    let with =
        |declaration: &str, name: &str| format!("{declaration} EVENT Hot WHEN A(n > {name})");
    let put = |text: String| closed.put(&rig, "a", &text);
    put(with("CONST MOST = 2", "MOST")).expect(409, "the query file");
    put(with("TIMEZONE 'Europe/Oslo'", "1")).expect(409, "would change");
    put(with("INPUT A(n text)", "1")).expect(409, "`Echo`");
    put(with("CONST MOST = 1", "MOST")).expect(201, "");
    put(with("CONST OWN = 2", "OWN")).expect(200, "");
    put(with("CONST OWN = 3", "OWN")).expect(200, "");
    let user = "EVENT Q WHEN A(n > OWN)";
    rig.ask("PUT /queries/Q", user).expect(201, "");
    put(with("CONST OWN = 4", "OWN")).expect(409, "`Q`");

    let rig = Rig::new("", "");
    let declared = "INPUT A(n int) EVENT Hot WHEN A";
    closed.put(&rig, "a", declared).expect(201, "");
    let reader = "EVENT Q WHEN Hot";
    rig.ask("PUT /queries/Q", reader).expect(201, "");
    rig.ask("PUT /queries/R", "EVENT R WHEN A").expect(201, "");
    rig.ask("DELETE /services/a", "").expect(409, "Hot");
    rig.ask("DELETE /queries/Q", "").expect(204, "");
    rig.ask("DELETE /queries/R", "").expect(204, "");
    rig.ask("DELETE /services/a", "").expect(204, "");
    rig.ask("PUT /queries/Q", "EVENT Q WHEN B").expect(201, "");
}

#[test]
fn secrets_are_not_listed_and_a_wrong_request_changes_nothing() {
    let (rig, closed) = (Rig::new(ECHO, "services.limit = 1"), Closed::new());
    let url = format!("{}/sesame?sesame", closed.url());
    let deep = (0..33).fold(json!(1), |inner, _| json!([inner]));
    for (webhook, expected) in [
        (json!({"url": {"file": "url"}}), "expected a string"),
        (
            json!({"url": url, "headers": {"A": {"env": "KEY"}}}),
            "expected a string",
        ),
        (
            json!({"url": url, "tls": {"ca": "ca.pem"}}),
            "unknown field `tls`",
        ),
        (json!({"url": url, "headers": {"HOST": "a"}}), "sets `HOST`"),
        (
            json!({"url": url, "headers": {"A": "1\r\nB: 2"}}),
            "not allow",
        ),
        (json!({"url": url, "timeout": "soon"}), "webhook.timeout"),
        (json!({"url": url, "payload": deep}), "limit of 32"),
        (json!({"url": "file:///url"}), "expected http://"),
        (json!(null), "either `webhook` or `mqtt`"),
    ] {
        let body = json!({"query": HOT, "webhook": webhook}).to_string();
        rig.ask("PUT /services/a", &body).expect(400, expected);
    }
    let topic = json!({"query": HOT, "mqtt": {"topic": "a"}}).to_string();
    rig.ask("PUT /services/a", &topic)
        .expect(400, "[mqtt.NAME]");
    rig.ask("PUT /services/a", HOT)
        .expect(400, "line 1 column 1");
    closed.put(&rig, "a.b", HOT).expect(400, "1 to 64");
    closed.put(&rig, "a", "").expect(400, "one query");
    closed.put(&rig, "a", "EVENT Q WHEN").expect(400, "1:13");
    let long = " ".repeat(256 << 10);
    closed.put(&rig, "a", &long).expect(413, "262144");
    assert_eq!(names(&rig, "/queries"), json!(["Echo"]));

    let webhook = json!({"url": url, "headers": {"Key": "sesame"}, "payload": ["sesame"]});
    let body = json!({"query": HOT, "webhook": webhook}).to_string();
    rig.ask("PUT /services/a", &body).expect(201, "");
    let shown = json!({"name": "a", "query_name": "Hot", "query": HOT, "up": true, "why": null,
        "delivered": 0, "webhook": {"origin": closed.url(), "headers": ["Key"]}});
    assert_eq!(rig.ask("GET /services/a", "").json(), shown);
    assert_eq!(rig.ask("GET /services", "").json(), json!([shown]));
    closed.put(&rig, "b", "EVENT Q WHEN A").expect(403, "limit");
}

#[test]
fn the_allow_list_holds_at_registration_and_after_a_restart() {
    let (listed, other) = (Closed::new(), Closed::new());
    let config = format!(
        "services.allow = ['127.0.0.1:{}', '127.9.0.0/16']",
        listed.port()
    );
    let mut rig = Rig::new("", &config);
    other.put(&rig, "a", HOT).expect(403, "services.allow");
    let by_name = |port: &Closed| port.service(HOT).replace("127.0.0.1", "localhost");
    rig.ask("PUT /services/a", &by_name(&other))
        .expect(403, "localhost");
    rig.ask("PUT /services/a", &by_name(&listed))
        .expect(201, "");

    rig.stop();
    rig.config = "services.allow = []".into();
    rig.start();
    rig.ask("GET /services/a", "").expect(200, "does not list");
    rig.ask("DELETE /services/a", "").expect(204, "");
    rig.stop();
    rig.config = "services.allow = ['http://a']".into();
    rig.refuses_to_start("`http://a` is no HOST");
}
