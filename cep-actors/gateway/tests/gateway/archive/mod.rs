//! The archive: looking things up, running queries over it, and what it survives.

mod history;
mod keeping;
mod lookup;
mod regions;

use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::client::Answer;
use crate::rig::Rig;

const EVENTS_CLOCK: &str = "clock = 'events'\n";

fn escape(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

fn header<'a>(answer: &'a Answer, name: &str) -> Option<&'a str> {
    let mut lines = answer.head.lines();
    lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

fn gaps(answer: &Answer) -> Json {
    serde_json::from_str(header(answer, "archive-gaps").unwrap_or("[]")).unwrap()
}

fn next_page(answer: &Answer) -> Option<String> {
    let link = header(answer, "link")?.strip_suffix(">; rel=\"next\"");
    Some(format!("GET {}", &link.unwrap()[1..]))
}

fn column(lines: &[Json], field: &str) -> Json {
    lines.iter().map(|line| line[field].clone()).collect()
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "{what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Rig {
    #[track_caller]
    fn look_up(&self, parameters: &str) -> Answer {
        let answer = self.ask(&format!("GET /archive?{parameters}"), "");
        answer.expect(200, "")
    }

    /// The lines of all pages.
    #[track_caller]
    fn archived(&self, parameters: &str) -> Vec<Json> {
        let mut page = self.look_up(parameters);
        let mut lines = page.lines();
        while let Some(next) = next_page(&page) {
            page = self.ask(&next, "").expect(200, "");
            lines.extend(page.lines());
        }
        lines
    }

    fn archive_health(&self) -> Json {
        self.ask("GET /healthz", "").json()["archive"].take()
    }

    /// Waits until all is in the database.
    fn drain(&self) {
        eventually("written", || self.archive_health()["backlog"] == 0);
    }

    /// While this lives, nothing can be written to the database, and all that is new stays in memory.
    fn lock_archive(&self) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.path("archive.db")).unwrap();
        connection.busy_timeout(Duration::from_secs(120)).unwrap();
        connection.execute_batch("BEGIN EXCLUSIVE").unwrap();
        connection
    }
}
