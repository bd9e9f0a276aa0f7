use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::{Folder, Outcome};

const ALARM: &str = "EVENT Alarm WHEN UNLESS(Door AS d, Disarm, 30 s) OUTPUT d.room";
const EVENTS: &str = "type,time,room\nDoor,100,shed\nDoor,2.5,hall\nPing,50,\n";
const HALL: &str = "{\"type\":\"Alarm\",\"time\":32.5,\"start\":2.5,\"room\":\"hall\"}\n";

fn alarm(events: &str) -> Folder {
    Folder::with(&[("q", ALARM), ("e", events)])
}

#[test]
fn the_clock_stops_at_the_last_event_unless_told_otherwise() {
    let folder = alarm(EVENTS);
    let outcome = folder.cedro("run q e");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(0), HALL));
    outcome.assert_says("1 window still open");
    outcome.assert_says("3 read, 1 matched, 1 ignored, 0 late, 0 refused");
    for (flags, matches) in [
        ("--until 129.999999", 1),
        ("--until 130", 2),
        ("--drain", 2),
    ] {
        let outcome = folder.cedro(&format!("run q e {flags}"));
        assert_eq!(outcome.stdout.lines().count(), matches, "{flags}");
    }
    folder
        .cedro("run q e --until 5")
        .assert_says("before the last event");
}

#[test]
fn times_print_as_the_input_spells_them() {
    let outcome = alarm("type,time\nDoor,1700000000000").cedro("run q e --drain --format csv");
    assert_eq!(
        outcome.stdout,
        "type,time,start,room\nAlarm,1700000030000,1700000000000,\n"
    );
    outcome.assert_says("epoch milliseconds");

    let dated = alarm("type,time,room\nDoor,31.01.2024 18:30,hall");
    assert_eq!(
        dated
            .cedro("run q e --drain --format table --timezone -05:00")
            .stdout,
        "type   time                       start                      room\n\
         Alarm  2024-01-31T18:30:30-05:00  2024-01-31T18:30:00-05:00  hall\n"
    );
}

#[test]
fn redirected_input_is_sorted_and_a_pipe_counts_what_is_late() {
    let folder = alarm(EVENTS);
    let file = std::fs::File::open(folder.0.path().join("e")).unwrap();
    assert_eq!(Outcome::of(folder.start("run q", file)).stdout, HALL);

    let piped = |arguments| {
        let mut child = folder.start(arguments, Stdio::piped());
        child
            .stdin
            .take()
            .unwrap()
            .write_all(EVENTS.as_bytes())
            .unwrap();
        Outcome::of(child)
    };
    let hasty = piped("run q");
    hasty.assert_says("2 late");
    hasty.assert_says("--lateness 97.5s");
    assert_eq!(piped("run q --lateness 97.5s").stdout, HALL);
}

#[test]
fn a_match_is_printed_while_the_pipe_is_open() {
    let folder = alarm("");
    let mut child = folder.start("run q", Stdio::piped());
    let mut stdin = child.stdin.take().unwrap();
    stdin
        .write_all(b"type,time,room\nDoor,2.5,hall\nPing,40,\n")
        .unwrap();
    let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut line).unwrap();
    assert_eq!(line, HALL);

    drop(stdout);
    stdin.write_all(b"Door,50,hall\nPing,90,\n").unwrap();
    let closed = Outcome::of(child);
    assert_eq!((closed.status, closed.stderr.as_str()), (Some(0), ""));
}

#[test]
fn a_value_of_another_type_than_declared_is_warned_of() {
    let query =
        "INPUT Door(open bool, n int, room text)\nEVENT Q WHEN Door(open AND n > 0 AND room = '7')";
    let run = |events: &str| Folder::with(&[("q", query), ("e", events)]).cedro("run q e");
    let outcome = run("type,time,open,n,room\nDoor,1,,,\nDoor,2,,,\nDoor,3,1,many,7\n");
    outcome.assert_says("`open` is declared as `true` or `false`, but holds a number");
    outcome
        .assert_says("in a `Door` event, `n` is declared as a number, but holds the text `many`");
    let sound = run("type,time,open,n,room\nDoor,1,true,2,7\n");
    assert!(!sound.stderr.contains("warning"), "{}", sound.stderr);
}

#[test]
fn slips_on_the_command_line_are_named() {
    let folder = Folder::with(&[("q", "EVENT Q WHEN A"), ("e.csv", "type,time\nA,1\n")]);
    let posix = folder.cedro("run q e.csv --timezone UTC+1");
    posix.assert_says("the zone UTC+1 has the offset -01, as POSIX");
    folder
        .cedro("run e.csv q")
        .assert_says("e.csv: looks like events");
    folder
        .cedro("run q e.csv --until 17:10:35")
        .assert_says("has no date; write it like");
}

#[test]
fn names_that_the_input_never_held_get_suggestions() {
    let outcome = alarm("type,time,rooom\nDoor,1,hall\nDisarms,2,\n").cedro("run q e");
    outcome.assert_says("no event of type `Disarm`; did you mean `Disarms`?");
    outcome.assert_says("no `Door` event had a value for `room`; did you mean `rooom`?");
}

#[test]
fn losses_are_counted() {
    let query = "EVENT Lone WHEN UNLESS(A, B, 1 h) PARTITION BY k";
    let folder = Folder::with(&[
        ("q", query),
        ("e", "type,time,k\nA,1,1\nA,2,\nA,3,2\nA,4,3\n"),
    ]);
    let outcome = folder.cedro("run q e --capacity 2 --drain");
    outcome.assert_says("4 read, 2 matched, 1 ignored, 0 late, 1 refused");
}

#[test]
fn errors_name_their_place_and_exit_with_2() {
    let broken = format!("{EVENTS}Door,\x1b[2Jsoon,\n");
    let folder = Folder::with(&[("q", ALARM), ("bad", "EVENT X WHEN"), ("e", &broken)]);
    for (arguments, place) in [
        ("run q e", "e:5: `\\u{1b}[2Jsoon` is not a time"),
        ("run q absent", "absent: cannot be read"),
        ("run absent e", "absent: cannot be read"),
        ("run bad e", "bad:1"),
        ("run q e --until soon", "--until"),
        ("run q e --timezone Nowhere/Land", "--timezone"),
    ] {
        let outcome = folder.cedro(arguments);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(2), ""));
        outcome.assert_says(place);
    }
    let skipping = folder.cedro("run q e --skip-bad-rows");
    assert_eq!(skipping.stdout, HALL);
    skipping.assert_says("skipped 1 broken row; the first: e:5:");
}

#[test]
fn a_query_file_may_be_utf_16() {
    let folder = alarm(EVENTS);
    let text = format!("\u{FEFF}{ALARM}");
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.0.path().join("q"), bytes).unwrap();
    assert_eq!(folder.cedro("run q e").stdout, HALL);
}

#[test]
fn rows_and_times_that_were_guessed_at_are_told() {
    let events = "type,time,room\n,UTC,\nDoor,20240131,hall\nDoor,2024-02-01,hall\nTotal,,2\n";
    let outcome = alarm(events).cedro("run q e");
    outcome.assert_says("1 row under the header held units");
    outcome.assert_says("1 row held totals");
    outcome.assert_says("if they are dates");
    outcome.assert_says("1 time had another form");
}

#[test]
fn a_drained_run_does_not_advise_draining() {
    let query = "EVENT Never WHEN UNLESS(Door, Disarm, 999999999999 d)";
    let outcome = Folder::with(&[("q", query), ("e", EVENTS)]).cedro("run q e --drain");
    outcome.assert_says("cannot run as far");
}

#[test]
fn an_open_pipe_tells_of_its_first_losses() {
    let folder = Folder::with(&[("q", "EVENT Lone WHEN UNLESS(A, B, 1 h)")]);
    let mut child = folder.start("run q --skip-bad-rows --capacity 1", Stdio::piped());
    let mut stdin = child.stdin.take().unwrap();
    stdin
        .write_all(b"type,time\nA,5\nA,1\nA,soon\nA,6\nA,7\n")
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    for loss in ["out of order", "skipped <stdin>:4", "Lone"] {
        let line = lines.next().unwrap().unwrap();
        assert!(line.contains(loss), "{line}");
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_broken_row_does_not_lose_the_events_held_for_lateness() {
    let folder = Folder::with(&[("q", "EVENT Seen WHEN A")]);
    let mut child = folder.start("run q --lateness 5s --format csv", Stdio::piped());
    let rows = b"type,time\nA,2\nA,1\nA,soon\n";
    child.stdin.take().unwrap().write_all(rows).unwrap();
    let outcome = Outcome::of(child);
    assert_eq!(outcome.stdout, "type,time,start\nSeen,1,1\nSeen,2,2\n");
    assert_eq!(outcome.status, Some(2));
    outcome.assert_says("<stdin>:4");
}
