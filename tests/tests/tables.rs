//! Corners of tables, with the answers that the manual gives.

use cedro::{Datum, Instant, Program, Replay};
use cedro_tests::cases::event;
use cedro_tests::reference::{SECOND, Value};
use serde_json::{Value as Json, json};

use crate::product::feed;

/// The output `n` of each match.
fn outputs(source: &str, events: &[Json]) -> Vec<Value> {
    let program = Program::compile(source).unwrap();
    let events = Vec::from_iter(events.iter().map(event));
    let matches = feed(&program, &mut Replay::new(&program), &events, 9 * SECOND);
    matches
        .iter()
        .map(|found| found.event.field("n").clone())
        .collect()
}

#[test]
fn a_lookup_without_its_key_occurs_without_a_row() {
    let events = [
        json!({"type": "Row", "time": 1, "site": 1, "id": 7, "n": 70}),
        json!({"type": "Row", "time": 2, "site": 1, "n": 80}),
        json!({"type": "Ask", "time": 3, "site": 1, "id": 7}),
        json!({"type": "Ask", "time": 4, "site": 1}),
        json!({"type": "Ask", "time": 5, "id": 7}),
    ];
    let source = "EVENT Q WHEN LOOKUP(Ask, TABLE(Row AS r BY id)) OUTPUT r.n";
    let (found, none) = (Value::Int(70), Value::Missing);
    assert_eq!(
        outputs(source, &events),
        [found.clone(), none.clone(), found.clone()]
    );
    // Without the partition's field it is still left out.
    assert_eq!(
        outputs(&format!("{source} PARTITION BY site"), &events),
        [found, none]
    );
}

#[test]
fn a_value_that_reads_outside_its_clause_is_an_error() {
    for clause in [
        "TOP(2, B, a.v)",
        "CHANGED(B, a.v)",
        "CONTEXT(B, C, 1 s, a.v * 1 s)",
    ] {
        let source = format!("EVENT Q WHEN ANY(A AS a, SLIDING({clause}, 3))");
        assert!(Program::compile(&source).is_err(), "{clause}");
    }
}

#[test]
fn a_term_on_the_rows_of_a_snapshot_may_name_a_field_of_the_group() {
    let events = [
        json!({"type": "Seen", "time": 1, "tag": 1, "room": "hall"}),
        json!({"type": "Seen", "time": 2, "tag": 2, "room": "yard"}),
        json!({"type": "Seen", "time": 3, "tag": 3, "room": "yard"}),
        json!({"type": "Ask", "time": 4}),
    ];
    let totals = |term: &str| {
        let clause = "SNAPSHOT(Ask, TABLE(Seen AS s BY tag), BY s.room)";
        outputs(
            &format!("EVENT Q WHEN {clause} WHERE {term} OUTPUT total(s) AS n"),
            &events,
        )
    };
    assert_eq!(
        totals("s.room = 'hall' OR s.tag = 2"),
        [2, 2].map(Value::Int)
    );
    assert_eq!(totals("s.room = 'hall'"), [Value::Int(3)]);
}

#[test]
fn text_keys_find_their_rows_after_a_restore_has_renumbered_the_texts() {
    let source = "INPUT Row(id text, n int) INPUT Ask(id text)
        EVENT Q WHEN LOOKUP(Ask, TABLE(Row AS r BY id)) OUTPUT r.n";
    let program = Program::compile(source).unwrap();
    let [row, ask] = ["Row", "Ask"].map(|name| program.input(name).unwrap());
    // Short, long, and digits that are no plain number.
    let id = |n: i64| match n % 3 {
        0 => format!("k{n}"),
        1 => format!("k{n:040}"),
        _ => format!("0{n}"),
    };
    let mut replay = Replay::new(&program);
    // The second round reverses the order of age, in which a restore numbers the texts.
    for (n, value) in (0..500)
        .map(|n| (n, 0))
        .chain((0..500).rev().map(|n| (n, n)))
    {
        let id = id(n);
        let field = |field: &cedro::Field| match field.name() {
            "id" => Datum::Text(&id),
            _ => Datum::Int(value),
        };
        let values = Vec::from_iter(program.inputs()[row].fields().iter().map(field));
        replay.push(row, Instant::ZERO, &values).unwrap();
    }
    let restored = Replay::restore(&program, &replay.save()).unwrap();
    for mut replay in [replay, restored] {
        for n in 0..1000 {
            let time = Instant::from_micros(1);
            replay.push(ask, time, &[Datum::Text(&id(n))]).unwrap();
            let expected = if n < 500 {
                Datum::Int(n)
            } else {
                Datum::Missing
            };
            let found = replay.matches().next().unwrap();
            assert_eq!(found.values().last(), Some(expected));
        }
    }
}
