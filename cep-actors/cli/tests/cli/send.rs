//! `cedro send` and `cedro tail`, against a real server and without workers.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use cedro_cluster::nats::{Connection, HeaderMap, Item, Limit, Settings};
use cedro_tests::nats::Nats;
use tokio::runtime::Runtime;

use crate::connectors::broker::make_certificates;
use crate::connectors::{Process, eventually};
use crate::{Folder, Outcome};

/// A client that looks at a cluster's input stream.
pub struct Peek {
    connection: Connection,
    runtime: Runtime,
}

impl Peek {
    pub fn at(nats: &Nats, cluster: &str) -> Self {
        let (runtime, mut settings) = (Runtime::new().unwrap(), Settings::new(&nats.url()));
        settings.cluster = cluster.into();
        let connection = runtime.block_on(Connection::open(&settings)).unwrap();
        Self {
            connection,
            runtime,
        }
    }

    fn messages(&self) -> Vec<Item> {
        self.runtime.block_on(async {
            let (stream, mut all) = (self.connection.events().await.unwrap(), Vec::new());
            for sequence in 1..=stream.state().await.unwrap().last {
                all.extend(stream.get(sequence).await.unwrap());
            }
            all
        })
    }

    pub fn text(&self) -> String {
        let text = |item: Item| String::from_utf8(item.payload.to_vec()).unwrap();
        self.messages().into_iter().map(text).collect()
    }
}

#[test]
fn files_are_merged_by_time_and_keep_every_field() {
    let nats = Nats::one();
    let folder = Folder::with(&[
        (
            "a.csv",
            "Type;Time;Air Temp (C);id;note\nAir;3;20,5;007;\nAir;1;-2;8;\"a \"\"b\"\"\"\n",
        ),
        (
            "b.json",
            "[{\"kind\": \"Door\", \"ts\": 2,\n \"lock\": {\"open\": true}}]",
        ),
    ]);
    let url = nats.url();
    let outcome = folder.cedro(&format!(
        "send a.csv b.json --time-unit ms --until 9 --nats {url}"
    ));
    outcome.assert_says("3 events sent");
    let peek = Peek::at(&nats, "cedro");
    let expected = r#"{"time":1,"type":"Air","Air Temp (C)":-2,"id":8,"note":"a \"b\"","cedro_row":1}
{"time":2,"type":"Door","kind":"Door","ts":2,"lock":{"open":true}}
{"time":3,"type":"Air","Air Temp (C)":20.5,"id":"007","cedro_row":1}
"#;
    assert_eq!(peek.text(), expected);
    let clock = peek.messages().pop().unwrap();
    assert_eq!(clock.header("Cedro-Clock"), Some("until 9000"));
    assert_eq!(clock.header("Cedro-Times"), Some("ms"));
}

#[test]
fn a_pipe_is_sent_as_it_comes_and_a_broken_row_is_named() {
    let (nats, folder) = (Nats::one(), Folder::with(&[]));
    let mut send = folder.start(&format!("send --nats {}", nats.url()), Stdio::piped());
    let (mut pipe, peek) = (send.stdin.take().unwrap(), Peek::at(&nats, "cedro"));
    let event = "{\"time\":\"2024-01-31T10:00:00Z\",\"type\":\"A\"}\n";
    pipe.write_all(event.as_bytes()).unwrap();
    eventually("the first event", || (peek.text() == event).then_some(()));
    writeln!(pipe, "{event}{{broken").unwrap();
    drop(pipe);
    let outcome = Outcome::of(send);
    assert_eq!((outcome.status, peek.text()), (Some(2), event.repeat(2)));
    outcome.assert_says("2 events sent");
    outcome.assert_says(":3");
}

#[test]
fn a_server_may_demand_a_certificate_and_a_password() {
    let folder = Folder::with(&[("e.jsonl", r#"{"type":"A","time":1}"#)]);
    make_certificates(folder.0.path());
    let path = |name: &str| folder.0.path().join(name).display().to_string();
    let nats = Nats::with(&[
        "--tlsverify",
        &format!("--tlscert={}", path("server.pem")),
        &format!("--tlskey={}", path("server.key")),
        &format!("--tlscacert={}", path("ca.pem")),
        "--user=cedro",
        "--pass=ses@me/1",
    ]);
    let send = |password: &str, flags: &str| {
        let url = (nats.url()).replace("nats://", &format!("tls://cedro:{password}@"));
        let outcome = folder.cedro(&format!("send e.jsonl --nats {url} {flags}"));
        assert!(!outcome.stderr.contains(password), "{}", outcome.stderr);
        outcome
    };
    let (right, own) = (
        "ses%40me%2F1",
        "--tls-certificate server.pem --tls-key server.key",
    );
    let trusting = format!("--tls-ca ca.pem {own}");
    send(right, &trusting).assert_says("1 event sent");
    send("guessed", &trusting).assert_says("authorization violation");
    send(right, &format!("--tls-ca other.pem {own}")).assert_says("certificate");
    send(right, "--tls-ca ca.pem").assert_says("cannot reach NATS");
}

#[test]
fn an_event_too_large_for_the_server_stops_it_or_is_skipped() {
    let rows = format!("type,time,v\nA,1,\nA,2,{}\nA,3,\n", "x".repeat(2 << 20));
    let (nats, folder) = (Nats::one(), Folder::with(&[("e.csv", &rows)]));
    let send = |flag| folder.cedro(&format!("send e.csv --nats {}{flag}", nats.url()));
    for (flag, status, sent) in [
        ("", 2, "1 event sent"),
        (" --skip-bad-rows", 0, "2 events sent"),
    ] {
        let outcome = send(flag);
        assert_eq!(outcome.status, Some(status));
        outcome.assert_says("the event at 2 takes");
        outcome.assert_says(sent);
    }
}

#[test]
fn tail_begins_at_the_start_or_with_the_next_match() {
    let (nats, folder) = (Nats::one(), Folder::with(&[]));
    let (peek, url) = (Peek::at(&nats, "cedro"), nats.url());
    let add = |line: &'static str| {
        let add = async {
            peek.connection
                .matches()
                .await?
                .append(HeaderMap::new(), line.into())
                .await
        };
        peek.runtime.block_on(add).unwrap();
    };
    add("{\"n\":1}");
    add("{\"n\":2}");
    let tail = |flags| folder.cedro(&format!("tail {flags} --nats {url}"));
    assert_eq!(
        tail("--from-start --idle-exit 1ms").stdout,
        "{\"n\":1}\n{\"n\":2}\n"
    );
    let quiet = tail("--idle-exit 50ms");
    assert_eq!((quiet.status, &*quiet.stdout), (Some(0), ""));

    let path = folder.0.path().join("out");
    let mut command = folder.command(&format!("tail --nats {url}"));
    let _tail = Process(
        command
            .stdout(std::fs::File::create(&path).unwrap())
            .spawn()
            .unwrap(),
    );
    let printed = eventually("a new match", || {
        add("{\"n\":3}");
        Some(std::fs::read_to_string(&path).unwrap()).filter(|it| it.contains('\n'))
    });
    assert!(printed.starts_with("{\"n\":3}\n"), "{printed}");
}

#[test]
fn send_waits_for_room_and_keeps_the_order() {
    // Two messages, of which the stream has room for one.
    let rows: String = (0..9000)
        .map(|n| format!("{{\"time\":{n},\"type\":\"A\"}}\n"))
        .collect();
    let (nats, folder) = (Nats::one(), Folder::with(&[("a.jsonl", &rows)]));
    let peek = Peek::at(&nats, "cedro");
    let small = peek.connection.stream("events", Limit::Refuse(150 << 10));
    let stream = peek.runtime.block_on(small).unwrap();
    let mut send = Process(folder.start(
        &format!("send a.jsonl --nats {}", nats.url()),
        Stdio::null(),
    ));
    let mut said = BufReader::new(send.0.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().contains("make room"));
    let first = peek.text();
    peek.runtime.block_on(stream.trim(2)).unwrap();
    assert!(send.0.wait().unwrap().success());
    assert!(first + &peek.text() == rows);
}
