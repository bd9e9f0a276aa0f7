//! `cedro workflow` and `cedro stream`, with peers that are real processes.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cedro_tests::nats::Nats;

use crate::Folder;

const PATIENCE: Duration = Duration::from_secs(120);

/// The boilers' example, with two recordings in CSV of which the second follows the first.
fn folder() -> Folder {
    let example = crate::manual::root().join("examples/boilers");
    let read = |name| std::fs::read_to_string(example.join(name)).unwrap();
    let row = |n: u64| {
        let (time, boiler) = (1_700_000_000_000 + n / 2 * 1500, n % 7);
        match n % 9 {
            0 => format!("Valve,{time},{boiler},,open\n"),
            _ => format!("Reading,{time},{boiler},{},\n", 80 + n * 7 % 20),
        }
    };
    let head = "type,time,boiler,celsius,state\n";
    let rows = |from: u64| head.to_owned() + &(from..from + 200).map(row).collect::<String>();
    let (sort, watch) = (read("sort.cedr"), read("watch.cedr"));
    let workflow = format!("takeover = '1 s'\n{}", read("workflow.toml"));
    Folder::with(&[
        ("w.toml", &workflow),
        ("sort.cedr", &sort),
        ("watch.cedr", &watch),
        ("whole.cedr", &format!("{sort}{watch}")),
        ("a.csv", &rows(0)),
        ("b.csv", &rows(200)),
    ])
}

const UNTIL: &str = "--until 1700000400000";

struct Peer(Child);

impl Peer {
    fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

#[test]
fn one_process_prints_what_cedro_run_prints() {
    let folder = folder();
    let whole = folder
        .cedro(&format!("run whole.cedr b.csv a.csv {UNTIL}"))
        .stdout;
    for (option, kind) in [("", "Unvented"), (" --stream hot", "Hot")] {
        let outcome = folder.cedro(&format!("workflow run w.toml b.csv a.csv {UNTIL}{option}"));
        let expected: Vec<_> = whole.lines().filter(|line| line.contains(kind)).collect();
        assert_eq!(outcome.stdout.lines().collect::<Vec<_>>(), expected);
        outcome.assert_says(&format!("400 read, {} printed", expected.len()));
        assert!(expected.len() > 20);
    }
    let unknown = folder.cedro("workflow run w.toml a.csv --stream alarm");
    unknown.assert_says("did you mean `alarms`?");
    assert_eq!(
        folder.cedro("workflow check w.toml").stdout,
        "2 workers, 4 streams\n"
    );
}

#[test]
fn an_empty_cell_is_not_filled_from_a_column_of_a_like_name() {
    let workflow = "input = 'in'\n[[worker]]\nname = 'w'\nqueries = 'q.cedr'\n\
                    reads = ['in']\nwrites = 'out'";
    let query = "EVENT Seen WHEN ANY(A) AS a OUTPUT a.air_temp AS t";
    for columns in [
        "air_temp,Air Temp (F)",
        "Air Temp (C),Air Temp (F)",
        "AIR_TEMP,AirTemp",
        "Air Temp,air-temp [F]",
    ] {
        let rows = format!("type,time,{columns}\nA,1,20,68\nA,2,,70\nA,3,22,\n");
        let folder = Folder::with(&[("w.toml", workflow), ("q.cedr", query), ("e.csv", &rows)]);
        for command in ["run q.cedr e.csv", "workflow run w.toml e.csv"] {
            let printed = folder.cedro(command).stdout;
            let values = printed.lines().map(|it| it.rsplit(':').next().unwrap());
            let values: Vec<_> = values.collect();
            assert_eq!(values, ["20}", "null}", "22}"], "{command}: {columns}");
        }
    }
}

#[test]
fn one_process_warns_of_misspelt_names_in_any_worker() {
    let folder = folder();
    assert!(
        !folder
            .cedro("workflow run w.toml a.csv")
            .stderr
            .contains("warning")
    );
    for (file, right, wrong) in [
        ("sort.cedr", "Valve", "Valv"),
        ("watch.cedr", "h.celsius", "h.celcius"),
    ] {
        let path = folder.0.path().join(file);
        std::fs::write(
            &path,
            std::fs::read_to_string(&path)
                .unwrap()
                .replace(right, wrong),
        )
        .unwrap();
    }
    let outcome = folder.cedro("workflow run w.toml a.csv");
    outcome.assert_says("did you mean `Valve`?");
    outcome.assert_says("did you mean `celsius`?");
}

#[test]
fn peers_give_the_same_while_one_is_killed_and_one_frozen() {
    let (folder, nats) = (folder(), Nats::one());
    let on_nats = |arguments: &str| format!("{arguments} --nats {}", nats.url());
    let cedro = |arguments: &str| folder.cedro(&on_nats(arguments));
    let host = |peer: &str| {
        let arguments = on_nats(&format!("workflow host w.toml --peer {peer}"));
        Peer(folder.start(&arguments, Stdio::null()))
    };
    let await_alarms = |alone: &str| {
        let expected = folder.cedro(&format!("workflow run w.toml {alone}")).stdout;
        let started = Instant::now();
        while cedro("stream latest alarms -n 1000").stdout != expected {
            assert!(started.elapsed() < PATIENCE);
            std::thread::sleep(Duration::from_millis(200));
        }
        expected
    };

    let (cellar, frozen) = (host("cellar"), host("office"));
    assert_eq!(cedro("send a.csv").status, Some(0));
    await_alarms("a.csv");
    drop(cellar);
    frozen.signal("STOP");
    assert_eq!(cedro(&format!("send b.csv {UNTIL}")).status, Some(0));
    let mut successors = [host("1/2"), host("2/2")];
    let expected = await_alarms(&format!("a.csv b.csv {UNTIL}"));
    frozen.signal("CONT");

    let status = cedro("workflow status").stdout;
    assert!(status.contains("watch   2-of-2-"), "{status}");
    let list = cedro("stream list").stdout;
    assert!(list.contains("cedro.flow.vents"), "{list}");
    let followed = cedro("stream follow alarms --from-start --idle-exit 2s");
    assert_eq!(followed.stdout, expected);
    cedro("workflow host w.toml --peer celar").assert_says("did you mean `cellar`?");
    successors[0].signal("TERM");
    assert!(successors[0].0.wait().unwrap().success());
}
