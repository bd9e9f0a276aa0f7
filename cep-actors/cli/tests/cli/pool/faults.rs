//! A pool prints what `cedro run` prints, whatever happens to its workers and servers.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cedro_cluster::pool::Status;
use cedro_tests::nats::Nats;

use super::crew::{Crew, Process, owner};
use crate::Folder;

const QUERIES: &str = "
EVENT Entered WHEN SEQUENCE(Door, Motion AS m, 20 s) PARTITION BY room OUTPUT m.floor AS floor
EVENT Silent WHEN UNLESS(Beat, Beat, 15 s) PARTITION BY sensor
EVENT Anywhere WHEN SEQUENCE(Alarm AS a, Alarm AS b, 30 s) OUTPUT a.n AS first, b.n AS second
EVENT Opened WHEN SEQUENCE(Badge, Gate AS g, 20 s) PARTITION BY person OUTPUT g.site AS site
EVENT Crowd WHEN SEQUENCE(Opened, Opened, 10 s) PARTITION BY site
";
const TYPES: [&str; 5] = ["Entered", "Silent", "Anywhere", "Opened", "Crowd"];
const WORKER: &str = "q.cedr --clock events --partitions 4 --takeover 1500ms";
const UNTIL: &str = "--until 900000";

/// Writes events until `stop` is dropped, and gives them all. Many share their time.
fn feed(mut to: impl Write, stop: mpsc::Receiver<()>) -> String {
    let (mut random, mut all) = (fastrand::Rng::with_seed(10), String::new());
    let mut time = 0;
    while stop.recv_timeout(Duration::from_millis(60)) == Err(RecvTimeoutError::Timeout) {
        let start = all.len();
        for _ in 0..25 {
            time += u32::from(random.u8(..4) == 0);
            let kinds = ["Door", "Motion", "Beat", "Beat", "Badge", "Gate", "Alarm"];
            let (kind, key, n) = (kinds[random.usize(..7)], random.u8(..12), random.u8(..3));
            all += &format!(
                r#"{{"type":"{kind}","time":{time},"room":"r{key}","sensor":{key},"person":{key},"floor":{n},"site":{n},"n":{}}}"#,
                all.len()
            );
            all.push('\n');
        }
        to.write_all(&all.as_bytes()[start..]).unwrap();
    }
    all
}

/// Waits until the roles are shared out, and events from after that have come out as matches.
#[track_caller]
fn recover(crew: &Crew) -> Status {
    let merger = |status: &Status| status.roles.last().unwrap().position;
    let before = crew.settle();
    crew.until(|now| {
        now.counts.events > before.counts.events
            && now.matches > before.matches
            && merger(now) > merger(&before)
    });
    crew.settle()
}

#[test]
fn a_pool_prints_what_run_prints_while_workers_and_a_server_fail() {
    let folder = Folder::with(&[("q.cedr", QUERIES)]);
    let mut crew = Crew::new(Nats::three(), folder.0.path());
    let nats = format!("--nats {}", crew.nats.url());
    ["a", "b"].iter().for_each(|name| crew.add(name, WORKER));
    let mut send = folder.command(&format!("send - {UNTIL} {nats}"));
    let send = send.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn();
    let mut send = Process(send.unwrap());
    let (stop, stopped) = mpsc::channel();
    let pipe = send.0.stdin.take().unwrap();
    let feeder = thread::spawn(move || feed(pipe, stopped));

    let status = recover(&crew);
    crew.signal(&owner(&status, "dealer"), "KILL");
    crew.add("c", WORKER);
    let mut status = recover(&crew);

    // Each wakes with a state and a position that others have long since gone on from.
    for (role, newcomer) in [("merger", Some("d")), ("dealer", None)] {
        let frozen = owner(&status, role);
        crew.signal(&frozen, "STOP");
        newcomer.iter().for_each(|name| crew.add(name, WORKER));
        recover(&crew);
        crew.signal(&frozen, "CONT");
        status = crew.settle();
    }

    crew.nats.kill(0);
    crew.signal(&owner(&status, "merger"), "KILL");
    let status = recover(&crew);
    let leaving = owner(&status, "partition-1");
    crew.signal(&leaving, "TERM");
    assert_eq!(crew.ending(&leaving), Some(0));

    drop(stop);
    let events = feeder.join().unwrap();
    assert!(send.0.wait().unwrap().success());
    std::fs::write(folder.0.path().join("e.jsonl"), &events).unwrap();
    let expected = folder.cedro(&format!("run q.cedr e.jsonl {UNTIL}")).stdout;
    for name in TYPES {
        assert!(expected.matches(name).count() > 20, "few of {name}");
    }
    let status = crew.until(|status| status.roles.iter().all(|role| role.lag == 0));
    assert_eq!(status.counts.events, events.lines().count() as u64);
    assert_eq!(status.matches, expected.lines().count() as u64);
    let printed = super::tail(&folder, &crew, expected.lines().count());
    let mut lines = printed.lines().zip(expected.lines());
    assert_eq!(lines.find(|(ours, theirs)| ours != theirs), None);

    // Nothing is left in the streams behind the checkpoints.
    crew.until(|_| {
        ["events", "pool.0.dealt.0", "pool.0.found.3"]
            .iter()
            .all(|name| {
                let state = async {
                    crew.connection
                        .find_stream(name)
                        .await?
                        .unwrap()
                        .state()
                        .await
                };
                crew.runtime
                    .block_on(state)
                    .is_ok_and(|state| state.messages == 0)
            })
    });
}
