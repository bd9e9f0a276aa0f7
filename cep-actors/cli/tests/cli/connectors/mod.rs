//! `cedro serve` with its connectors, against servers that the tests start.

pub mod broker;
mod coap;
mod config;
mod files;
mod home_alarm;
mod homeassistant;
mod lines;
mod mqtt;
mod nats;
mod node;
mod placed;
mod sensors;
mod services;
mod webhook;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::Folder;

const SERVE: &str = "serve q.cedr --listen 127.0.0.1:0 --state state --config c.toml";
const ECHO: &str = "EVENT Echo WHEN A AS a OUTPUT a.n";
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// One event of the type `A` for each number.
fn events(numbers: impl IntoIterator<Item = i64>) -> String {
    let line = |n| format!("{{\"type\":\"A\",\"n\":{n}}}\n");
    numbers.into_iter().map(line).collect()
}

fn numbers(matches: &[Json]) -> Vec<i64> {
    matches.iter().map(|it| it["n"].as_i64().unwrap()).collect()
}

pub fn parse_lines(text: &str) -> Vec<Json> {
    let parse = |line| serde_json::from_str(line).expect(line);
    text.lines().map(parse).collect()
}

/// A process that gets `kill -9` when it is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A gateway's folder, and its process while it runs.
pub struct Site {
    running: Option<(Process, String)>,
    pub folder: Folder,
}

impl Site {
    pub fn new(queries: &str, config: &str) -> Self {
        Self {
            running: None,
            folder: Folder::with(&[("q.cedr", queries), ("c.toml", config)]),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.0.path().join(name)
    }

    fn append(&self, name: &str, text: &str) {
        let file = File::options()
            .append(true)
            .create(true)
            .open(self.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    fn start_with(&mut self, variables: &[(&str, &str)]) {
        self.start_as(SERVE, variables);
    }

    pub fn start_as(&mut self, arguments: &str, variables: &[(&str, &str)]) {
        self.kill();
        let mut command = self.folder.command(arguments);
        command.stderr(File::create(self.path("stderr")).unwrap());
        let mut process = Process(command.envs(variables.iter().copied()).spawn().unwrap());
        let mut line = String::new();
        let stdout = process.0.stdout.as_mut().unwrap();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        let address = line.trim().strip_prefix("listening on http://");
        self.running = Some((
            process,
            address.unwrap_or_else(|| panic!("{}", self.log())).into(),
        ));
    }

    pub fn address(&self) -> &str {
        &self.running.as_ref().unwrap().1
    }

    pub fn kill(&mut self) {
        self.running = None;
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("stderr")).unwrap()
    }

    /// Waits for `text` in the log, and gives the rest of its line.
    #[track_caller]
    fn logged(&self, text: &str) -> String {
        eventually(text, || {
            Some(self.log().split_once(text)?.1.split_once('\n')?.0.into())
        })
    }

    pub fn request(&self, target: &str, body: &str) -> String {
        let address = self.address();
        let token = fs::read_to_string(self.path("token"));
        let token = token.map_or(String::new(), |it| {
            format!("Authorization: Bearer {it}\r\n")
        });
        let (mut stream, length) = (TcpStream::connect(address).unwrap(), body.len());
        let head =
            format!("{target} HTTP/1.0\r\nHost: {address}\r\n{token}Content-Length: {length}");
        write!(
            stream,
            "{head}\r\nContent-Type: application/json\r\n\r\n{body}"
        )
        .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer.split_once("\r\n\r\n").unwrap().1.into()
    }

    pub fn post(&self, events: &str) {
        self.request("POST /events", events);
    }

    #[track_caller]
    pub fn shows(&self, path: &str, text: &str) {
        let get = || self.request(&format!("GET {path}"), "");
        eventually(text, || get().contains(text).then_some(()));
    }

    #[track_caller]
    pub fn wait_until_up(&self, connector: &str) {
        self.shows(
            "/metrics",
            &format!("cedro_connector_up{{connector=\"{connector}\"}} 1"),
        );
    }

    /// All matches, once there are at least `count`.
    #[track_caller]
    pub fn matches(&self, count: usize) -> Vec<Json> {
        let get = || parse_lines(&self.request("GET /matches?after=0", ""));
        eventually("matches", || Some(get()).filter(|it| it.len() >= count))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!(
                "{}",
                fs::read_to_string(self.path("stderr")).unwrap_or_default()
            );
        }
    }
}
