//! Webhooks, against a server that answers as each test tells it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use serde_json::{Value as Json, json};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::broker::make_certificates;
use super::{ECHO, Site, events, eventually};

pub struct Mock(pub TcpListener);

pub struct Call<S = TcpStream> {
    stream: S,
    pub head: String,
    pub body: Json,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    fn accept(&self) -> TcpStream {
        let (stream, _) = eventually("a request", || self.0.accept().ok());
        stream.set_nonblocking(false).unwrap();
        stream
    }

    pub fn call(&self) -> Call {
        Call::read(self.accept())
    }
}

fn header<'a>(head: &'a str, name: &str) -> &'a str {
    let value = |line: &'a str| line.strip_prefix(name)?.strip_prefix(": ");
    head.lines().find_map(value).expect(name)
}

impl<S: Read + Write> Call<S> {
    fn read(mut stream: S) -> Self {
        let (mut reader, mut head) = (BufReader::new(&mut stream), String::new());
        while reader.read_line(&mut head).unwrap() > 2 {}
        let length = header(&head, "content-length").parse().unwrap();
        let body = serde_json::from_reader(reader.take(length)).unwrap();
        Self { stream, head, body }
    }

    /// Gives the match's `n` and the idempotency key.
    pub fn answer(mut self, status: &str) -> (i64, String) {
        // A gateway that has timed out or been killed is no longer there.
        let _ = write!(
            self.stream,
            "HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n"
        );
        let key = header(&self.head, "idempotency-key");
        (self.body["n"].as_i64().unwrap(), key.into())
    }
}

#[test]
fn a_failing_webhook_gets_each_match_in_order_under_one_key() {
    let (mock, elsewhere) = (Mock::start(), Mock::start());
    let config = "[webhook.ops]\nurl.file = 'url'\nheaders.Authorization.env = 'KEY'";
    let mut site = Site::new(ECHO, config);
    site.append("url", &format!("{}/sesame?a=1\n", mock.url()));
    let other = elsewhere.url();
    let variables = [
        ("KEY", "Bearer sesame"),
        ("http_proxy", &other),
        ("ALL_PROXY", &other),
    ];
    site.start_with(&variables);
    site.post(&events(1..=3));

    let call = mock.call();
    assert!(call.head.starts_with("POST /sesame?a=1 "));
    assert_eq!(header(&call.head, "authorization"), "Bearer sesame");
    assert_eq!(call.body, site.matches(3)[0]);
    let first = call.answer("503 Busy");
    assert_eq!(first.0, 1);
    assert_eq!(
        mock.call().answer(&format!("307 Go\r\nlocation: {other}")),
        first
    );
    assert_eq!(mock.call().answer("204 Done"), first);

    let unanswered = mock.call();
    assert!(site.log().contains("503") && !site.log().contains("sesame"));
    site.start_with(&variables);
    let second = unanswered.answer("200 Too late");
    assert!(second.0 == 2 && second.1 != first.1);
    for _ in 0..3 {
        assert_eq!(mock.call().answer("422 Not this one"), second);
    }
    assert_eq!(mock.call().answer("200 Done").0, 3);
    site.shows("/late", "was not delivered: it answered 422");
    assert!(elsewhere.0.accept().is_err());
}

#[test]
fn a_webhook_that_hangs_times_out_and_holds_up_no_other() {
    let (slow, quick) = (Mock::start(), Mock::start());
    let config = format!(
        "webhook.slow = {{ url = '{}', timeout = '200 ms' }}\nwebhook.quick.url = '{}'",
        slow.url(),
        quick.url()
    );
    let mut site = Site::new(ECHO, &config);
    site.start();
    site.post(&events(0..5));
    for n in 0..5 {
        assert_eq!(quick.call().answer("200 Done").0, n);
    }
    site.logged("no answer in 200ms");
}

#[test]
fn a_webhook_that_was_down_gets_what_it_is_owed_over_tls() {
    // A socket that is bound and does not listen refuses connections, and keeps its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let config = format!(
        "[webhook.ops]\nurl = 'https://{}'\ntls.ca = 'ca.pem'\npayload = {{ n = '{{n}}', to = 'ops' }}",
        socket.local_addr().unwrap()
    );
    let mut site = Site::new(ECHO, &config);
    make_certificates(&site.path(""));
    site.start();
    site.post(&events(0..3));
    site.shows("/healthz", "refused");

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mock = Mock(
        runtime
            .block_on(async { socket.listen(8)?.into_std() })
            .unwrap(),
    );
    let certificate = CertificateDer::from_pem_file(site.path("server.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(site.path("server.key")).unwrap();
    #[allow(deprecated, reason = "ring is the only provider that is built")]
    let tls = ServerConfig::builder().with_no_client_auth();
    let tls = Arc::new(tls.with_single_cert(vec![certificate], key).unwrap());
    for n in 0..3 {
        let server = ServerConnection::new(tls.clone()).unwrap();
        let call = Call::read(StreamOwned::new(server, mock.accept()));
        assert_eq!(call.body, json!({"n": n, "to": "ops"}));
        call.answer("200 Done");
    }
    site.wait_until_up("webhook.ops");
}
