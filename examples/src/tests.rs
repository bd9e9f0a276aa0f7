//! Holds each application's queries to plain Rust.

use std::process::{Command, Output};

use serde::Serialize;
use serde_json::{Value, json};

#[path = "../advertisements/tests.rs"]
mod advertisements;
#[path = "../double-top/tests.rs"]
mod double_top;
#[path = "../rfid-warehouse/tests.rs"]
mod rfid_warehouse;
#[path = "../soccer/tests.rs"]
mod soccer;
#[path = "../tv-viewers/tests.rs"]
mod tv_viewers;

/// Also checks that each of the `types` occurs, so that agreeing on nothing does not pass.
fn assert_agree(
    queries: &str,
    events: &[impl Serialize],
    expected: &[Value],
    steps: &[&str],
    types: &[&str],
) {
    let counts = cedro_examples::compare(queries, events, expected, steps);
    let counts = counts.unwrap_or_else(|error| panic!("{error}"));
    for name in types {
        assert!(counts.contains_key(*name), "no {name} among {counts:?}");
    }
}

fn program(arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_cedro-examples"))
        .args(arguments.split(' '))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap()
}

#[test]
fn a_seed_decides_the_events() {
    for name in [
        "advertisements",
        "double-top",
        "rfid-warehouse",
        "tv-viewers",
    ] {
        let events = |seed| program(&format!("{name} --size 20 --seed {seed}")).stdout;
        assert_eq!(events(1), events(1), "{name}");
        assert_ne!(events(1), events(2), "{name}");
    }
}

#[test]
fn a_comparison_notices_a_wrong_a_missing_and_a_repeated_match() {
    let events = [json!({"type": "A", "time": 1, "v": 2})];
    let agrees = |expected: &[Value]| {
        cedro_examples::compare("EVENT B WHEN A AS a OUTPUT a.v", &events, expected, &[]).is_ok()
    };
    let with = |v: f64| json!({"type": "B", "time": 1, "start": 1, "v": v});
    assert!(agrees(&[with(2.0)]));
    assert!(!agrees(&[with(2.001)]));
    assert!(!agrees(&[]));
    assert!(!agrees(&[with(2.0), with(2.0)]));
}
