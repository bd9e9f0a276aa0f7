//! The gateway puts parts of its queries on a micro:bit in QEMU, and its answers stay the same.

use std::os::unix::net::UnixListener;

use serde_json::{Value as Json, json};

use super::node::plug_in;
use super::{Site, eventually, parse_lines};
use crate::emulator::Emulator;

/// The first goes whole, the second in part, and the third needs too much memory.
const QUERIES: &str = "
    INPUT Door(n int) AT MOST 2 PER 1 min  INPUT Badge() AT MOST 2 PER 1 min
    INPUT Armed()  INPUT Act(kind text, n int)
    EVENT Entered WHEN SEQUENCE(Door AS d, Badge, 2 min) OUTPUT d.n;
    EVENT Again WHEN WHILE(UNLESS(Door AS d, Badge, 1 us), Armed) OUTPUT d.n;
    EVENT Big WHEN SLIDING(Door(n > 100) AS d, 7 d) OUTPUT sum(d.n) AS n;
    EVENT ToDoor WHEN Act(kind = 'Door') AS a OUTPUT a.n;
    EVENT ToBadge WHEN Act(kind = 'Badge')";
/// The commands stand in for sensors on the node.
const SECTIONS: &str = "[node.hall]
    port = 'unix:line'
    inputs = ['Door', 'Badge']
    poll = '250 ms'
    send = [
        { types = ['ToDoor'], payload = { type = 'Door', n = '{n}' } },
        { types = ['ToBadge'], payload = { type = 'Badge' } },
    ]";

/// The gateway, with all that has happened on its node.
struct Hall {
    site: Site,
    board: Emulator,
    line: UnixListener,
    events: Vec<Json>,
    /// The commands since the gateway's start.
    sent: usize,
}

impl Hall {
    fn start(&mut self) {
        self.site.start();
        let (socket, _) = self.line.accept().unwrap();
        plug_in(
            [socket.try_clone().unwrap(), socket],
            self.board.uart.get_ref(),
        );
        self.site.wait_until_up("node.hall");
        self.sent = 0;
    }

    fn happen(&mut self, kind: &str, n: i64) {
        (self.site).post(&json!({"type": "Act", "kind": kind, "n": n}).to_string());
        self.sent += 1;
        let delivered = format!("node.hall.send\",what=\"delivered\"}} {}", self.sent);
        self.site.shows("/metrics", &delivered);
        (self.events).push(json!({"type": kind, "time": self.events.len(), "n": n}));
    }

    fn get(&self, path: &str) -> Json {
        parse_lines(&self.site.request(&format!("GET {path}"), "")).remove(0)
    }

    /// Waits for the answers that `cedro run` gives to the same events, and for no others.
    fn assert_as_central(&self) {
        let answers = |matches: Vec<Json>| {
            let each = matches
                .iter()
                .map(|it| format!("{} {}", it["type"], it["n"]));
            let mut answers: Vec<_> = each.filter(|it| !it.starts_with("\"To")).collect();
            answers.sort();
            answers
        };
        let events: String = self.events.iter().map(|it| format!("{it}\n")).collect();
        std::fs::write(self.site.path("e.jsonl"), events).unwrap();
        let central = answers(parse_lines(
            &self.site.folder.cedro("run q.cedr e.jsonl --drain").stdout,
        ));
        let enough = || Some(answers(self.site.matches(0))).filter(|it| it.len() >= central.len());
        assert_eq!(eventually("the answers", enough), central);
    }
}

#[test]
fn a_node_runs_what_fits_and_passes_on_only_what_is_wanted() {
    let site = Site::new(QUERIES, SECTIONS);
    let built = (site.folder).cedro("node build --general --board microbit --out g.elf");
    assert_eq!(built.status, Some(0), "{}", built.stderr);
    let mut hall = Hall {
        board: Emulator::start("microbit", &site.path("g.elf")),
        line: UnixListener::bind(site.path("line")).unwrap(),
        events: Vec::new(),
        sent: 0,
        site,
    };
    hall.start();
    let placement = hall.get("/placement");
    let parts = placement["parts"].as_array().unwrap().iter();
    let mut parts: Vec<_> = parts
        .map(|it| format!("{} {}", it["query"], it["path"]))
        .collect();
    parts.sort();
    assert_eq!(parts, ["\"Again\" [0]", "\"Entered\" []"], "{placement}");
    assert!(placement["stays"].to_string().contains("does not fit"));

    hall.site.post(r#"{"type":"Armed"}"#);
    hall.events.push(json!({"type": "Armed", "time": 0}));
    for (kind, n) in [("Badge", 0), ("Door", 1), ("Badge", 0), ("Door", 101)] {
        hall.happen(kind, n);
    }
    hall.assert_as_central();
    // Of the events themselves, only the one that `Big` wants has crossed.
    let archived = |hall: &Hall| {
        let page = hall.site.request("GET /archive", "");
        (
            page.matches("\"node_time\"").count(),
            page.contains("cedro."),
        )
    };
    eventually("the archive", || (archived(&hall).0 > 0).then_some(()));
    assert_eq!(archived(&hall), (1, false));
    assert!(!hall.get("/nodes").to_string().contains("cedro."));

    // The attempt that is open on the node outlives the gateway, and holds up a new plan.
    hall.start();
    let badges = "EVENT Badged WHEN Badge OUTPUT 0 AS n";
    hall.site.request("PUT /queries/Badged", badges);
    hall.site
        .shows("/healthz", "waits until its windows have closed");
    hall.happen("Badge", 0);
    hall.site.wait_until_up("node.hall");
    hall.assert_as_central();
    hall.happen("Badge", 0);
    hall.site.shows("/matches?after=0", "Badged");

    // A subscriber gets events that no query wants, once the node has its new plan.
    hall.site.request("PUT /subscriptions/doors", "Door(n = 7)");
    eventually("the subscriber's event", || {
        hall.happen("Door", 7);
        hall.happen("Badge", 0);
        let events = hall.site.request("GET /subscriptions/doors/events", "");
        events.contains("\"n\":7").then_some(())
    });
}
