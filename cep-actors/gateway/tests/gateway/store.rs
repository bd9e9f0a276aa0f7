//! A store that is damaged, foreign or in use.

use std::fs;

use serde_json::json;

use crate::rig::{ABSENT, Rig};

type Halt = fn(&mut Rig);
/// What becomes of a file, if it stays.
type Harm = fn(Vec<u8>) -> Option<Vec<u8>>;

fn used(halt: Halt) -> Rig {
    let mut rig = Rig::new(ABSENT, "");
    (0..5).for_each(|n| drop(rig.post(json!({"type": "A", "n": n}))));
    halt(&mut rig);
    rig
}

#[test]
fn damage_is_an_error_and_never_a_fresh_start() {
    let harms: [Harm; 4] = [
        |_| Some(Vec::new()),
        |bytes| Some(bytes[..bytes.len() / 2].into()),
        |bytes| Some(vec![b'x'; bytes.len()]),
        |_| None,
    ];
    let all = ["cedro.db", "cedro.db-wal", "cedro.lock"];
    let cases: [(Halt, &[&str]); 5] = [
        (Rig::stop, &all[..1]),
        (Rig::stop, &["cedro.db", "cedro.lock"]),
        (Rig::crash, &all[1..2]),
        (Rig::crash, &all[1..]),
        (Rig::crash, &all),
    ];
    for (halt, files) in cases {
        // A folder with nothing left in it is a new one.
        let is_all = files.contains(&"cedro.db") && files.contains(&"cedro.lock");
        for harm in &harms[..harms.len() - usize::from(is_all)] {
            let mut rig = used(halt);
            for path in files.iter().map(|name| rig.path(name)) {
                match harm(fs::read(&path).unwrap()) {
                    Some(bytes) => fs::write(path, bytes).unwrap(),
                    None => fs::remove_file(path).unwrap(),
                }
            }
            rig.refuses_to_start("is damaged");
            rig.refuses_to_start("is damaged");
        }
    }
}

#[test]
fn changed_contents_and_a_later_format_are_refused() {
    for (sql, why) in [
        (
            "UPDATE log SET events = x'00'",
            "the log fails its checksum",
        ),
        ("UPDATE state SET data = x'00'", "fails its checksum"),
        ("DELETE FROM state", "is damaged"),
        ("PRAGMA application_id = 1", "another program's"),
        ("PRAGMA user_version = 99", "has format 99"),
    ] {
        let mut rig = used(Rig::crash);
        let database = rusqlite::Connection::open(rig.path("cedro.db"));
        database.unwrap().execute_batch(sql).unwrap();
        rig.refuses_to_start(why);
    }
}

#[test]
fn deleting_the_lock_file_goes_on_with_what_is_there() {
    let mut rig = used(Rig::crash);
    fs::write(rig.path("cedro.lock"), "999999\n").unwrap();
    rig.refuses_to_start("delete cedro.lock");
    fs::remove_file(rig.path("cedro.lock")).unwrap();
    rig.start();
    rig.pass(30.0);
    assert_eq!(rig.column("n"), json!([0, 1, 2, 3, 4]));
}

#[test]
fn a_second_gateway_is_kept_out() {
    Rig::new(ABSENT, "").refuses_to_start("in use by another gateway");
}
