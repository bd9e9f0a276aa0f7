//! A host's short cuts spare work and change no answer. A tracer takes none, so it is the measure.

use cedro::why::Tracer;
use cedro::{Datum, Graph, Instant, Program, Replay};
use fastrand::Rng;

const LITERALS: [&str; 12] = [
    "0",
    "1",
    "2",
    "-1",
    "1.5",
    "-0.0",
    "3 - 1",
    "9007199254740993",
    "'1'",
    "'1.0'",
    "'on'",
    "'off'",
];

const VALUES: [Datum<'static>; 16] = [
    Datum::Missing,
    Datum::Bool(true),
    Datum::Int(-1),
    Datum::Int(0),
    Datum::Int(1),
    Datum::Int(2),
    Datum::Int(9_007_199_254_740_992),
    Datum::Int(9_007_199_254_740_993),
    Datum::Float(-0.0),
    Datum::Float(1.0),
    Datum::Float(1.5),
    Datum::Text("1"),
    Datum::Text("01"),
    Datum::Text("1.0"),
    Datum::Text("on"),
    Datum::Text("other"),
];

fn second(count: i64) -> Instant {
    Instant::from_micros(count * 1_000_000)
}

fn condition(rng: &mut Rng, alias: &str, depth: u8) -> String {
    let field = format!("{alias}{}", ["x", "y"][rng.usize(..2)]);
    let [a, b] = [(); 2].map(|()| LITERALS[rng.usize(..LITERALS.len())]);
    let operator = ["=", "=", "!=", "<", "<=", ">", ">="][rng.usize(..7)];
    let choice = rng.u8(..if depth == 0 { 4 } else { 9 });
    let mut inner = || condition(rng, alias, depth - 1);
    match choice {
        0 | 1 => format!("{field} {operator} {a}"),
        2 => format!("{a} {operator} {field}"),
        3 => format!("{field} IN ({a}, {b})"),
        4 | 5 => format!("({} AND {})", inner(), inner()),
        6 | 7 => format!("({} OR {})", inner(), inner()),
        _ => format!("(NOT {})", inner()),
    }
}

/// Feeds random events to a tracer, and to a replay and a graph that are now and then restored.
fn assert_same_matches(source: &str, rng: &mut Rng) {
    let program = Program::compile(source).unwrap_or_else(|error| panic!("{source}\n{error}"));
    let (mut replay, mut graph) = (Replay::new(&program), Graph::new(&program));
    let (mut tracer, mut matches) = (Tracer::new(&program, &[]), 0);
    for time in (0..300).map(|event| second(event / 2)) {
        let input = rng.usize(..program.inputs().len());
        let values = [(); 3].map(|()| VALUES[rng.usize(..VALUES.len())]);
        tracer.push(input, time, &values, None).unwrap();
        replay.push(input, time, &values).unwrap();
        graph.advance(time);
        graph.post(input, time, &values).unwrap();
        while graph.run_one() {}
        let show = |found: cedro::Match| format!("{found:?}");
        let expected: Vec<_> = tracer.matches().map(show).collect();
        let replayed: Vec<_> = replay.matches().map(show).collect();
        let scheduled: Vec<_> = graph.matches().map(show).collect();
        assert_eq!(replayed, expected, "{source}\n{values:?}");
        assert_eq!(scheduled, expected, "{source}\n{values:?}");
        matches += expected.len();
        if rng.u8(..64) == 0 {
            replay = Replay::restore(&program, &replay.save()).unwrap();
            graph = Graph::restore(&program, &graph.save()).unwrap();
        }
    }
    assert_eq!(
        format!("{:?}", replay.losses()),
        format!("{:?}", tracer.losses())
    );
    assert!(matches > 0, "{source}");
}

#[test]
fn the_index_of_filters_changes_no_answer() {
    for seed in 0..12 {
        let rng = &mut Rng::with_seed(seed);
        let query = |number| {
            let when = match number % 6 {
                0 => format!("A({})", condition(rng, "", 2)),
                1 => format!("Passed({})", condition(rng, "", 2)),
                2 => format!(
                    "SEQUENCE(A({}), B, 9 s) PARTITION BY x",
                    condition(rng, "", 1)
                ),
                3 => format!(
                    "UNLESS(A({}) AS a, B AS b, 9 s) WHERE b.x = a.y",
                    condition(rng, "", 1)
                ),
                4 => format!(
                    "SEQUENCE(A({}) AS a, NOT Passed AS n, B AS b, 9 s) WHERE b.y = a.x AND n.x = a.x",
                    condition(rng, "", 1)
                ),
                _ => format!("A AS a WHERE {}", condition(rng, "a.", 2)),
            };
            format!("EVENT Q{number} WHEN {when}\n")
        };
        // The checker refuses a few, such as a list of numbers and texts.
        let passed = "EVENT Passed WHEN B AS b OUTPUT b.x, b.y\n";
        let queries: String = (0..40)
            .map(query)
            .filter(|query| Program::compile(&format!("{passed}{query}")).is_ok())
            .collect();
        assert!(queries.lines().count() > 20);
        assert_same_matches(&format!("{passed}{queries}"), rng);
    }
}

#[test]
fn an_event_is_sent_only_to_the_readers_that_can_care() {
    let clauses: [fn(usize) -> String; 8] = [
        |n| format!("A(x = {n})"),
        |n| format!("A(x = '{n}')"),
        |n| format!("A(y = 7 AND x IN ({n}, -1))"),
        |n| format!("A(x >= {n} AND x < {n}.5)"),
        |n| format!("A(y = 7 AND x > {})", 1000 * n),
        |n| format!("SEQUENCE(B(x = {n}), A, 1 s) PARTITION BY x"),
        |n| format!("UNLESS(B AS b, A AS a, 1 s) WHERE b.x = {n} AND a.y = b.x"),
        |n| format!("SEQUENCE(B, A AS a, 1 s) WHERE a.x = {n}"),
    ];
    for clause in clauses {
        let query = |n| format!("EVENT Q{n} WHEN {}\n", clause(n));
        let program = Program::compile(&(0..200).map(query).collect::<String>()).unwrap();
        let (mut graph, input) = (Graph::new(&program), program.input("A").unwrap());
        graph.advance(second(0));
        graph.post(input, second(0), &[Datum::Int(7); 2]).unwrap();
        assert_eq!(graph.queued(), 1, "{}", clause(0));
    }
}

#[test]
fn a_plain_clause_answers_as_any_other() {
    let queries = [
        "SEQUENCE(A, B, C, 9 s)",
        "SEQUENCE(A, B, C, 40 s) PARTITION BY k",
        "SEQUENCE(A(x > 0) AS a, B AS b, 40 s) WHERE b.y != a.y PARTITION BY k OUTPUT a.x, b.y",
        "SEQUENCE(A AS a, B AS b, C AS c, 40 s) WHERE b.k = a.k AND c.k = b.k OUTPUT a.k, c.time AS last",
        "UNLESS(A, B, 1 s)",
        "UNLESS(A(x > 0) AS a, B, 9 s) PARTITION BY k OUTPUT a.x",
        "UNLESS(A AS a, B AS b, 9 s) WHERE b.k = a.k AND b.x < a.x OUTPUT a.k",
        // These are not plain.
        "SEQUENCE(A, NOT N, B, 40 s) PARTITION BY k",
        "SEQUENCE(A, B, 40 s) PARTITION BY k, x",
        "SEQUENCE(A, B+ AS b, C, 40 s) PARTITION BY k OUTPUT count(DISTINCT b.x) AS n",
    ];
    for (query, seed) in queries.iter().cycle().zip(0..30) {
        assert_same_matches(&format!("EVENT Q WHEN {query}"), &mut Rng::with_seed(seed));
    }
}

#[test]
fn running_counts_give_the_snapshots_that_reading_the_table_gives() {
    let table = "TABLE(Row AS r BY k REMOVE Gone)";
    let queries = [
        format!("SNAPSHOT(Ask, {table}) OUTPUT count(r) AS n, count(r.x) AS known"),
        format!("SNAPSHOT(Ask, {table}, BY r.x) OUTPUT r.x, count(r.y) AS n, total(r) AS every"),
        format!("SNAPSHOT(EVERY(3 s), {table}, BY r.x, r.y) OUTPUT r.x, r.y, count(r) AS n"),
        format!("SNAPSHOT(Ask, {table}, BY r.x) WHERE r.y > 0 OUTPUT r.x, count(r) AS n"),
        format!("SNAPSHOT(Ask AS a, {table}, BY r.x) WHERE r.y > a.y OUTPUT r.x, count(r) AS n"),
    ];
    for (query, seed) in queries.iter().cycle().zip(0..20) {
        assert_same_matches(&format!("EVENT Q WHEN {query}"), &mut Rng::with_seed(seed));
    }
}

#[test]
fn a_row_written_over_is_as_good_as_a_new_one() {
    let table = "TABLE(Row AS r BY k REMOVE Gone)";
    let queries = [
        format!("LOOKUP(Ask AS a, {table}) OUTPUT a.k, r.k AS spelled, r.x, r.time AS since"),
        format!("SNAPSHOT(Ask, {table}) OUTPUT first(r.k) AS oldest, last(r.x) AS newest"),
        format!("SNAPSHOT(Ask, {table}, BY r.x) OUTPUT r.x, count(DISTINCT r.y) AS n"),
    ];
    for (query, seed) in queries.iter().cycle().zip(0..9) {
        assert_same_matches(&format!("EVENT Q WHEN {query}"), &mut Rng::with_seed(seed));
    }
}

#[test]
fn a_table_takes_no_room_for_the_aggregates_of_its_snapshot() {
    let memory = |output: &str| {
        let source = format!("EVENT Q WHEN SNAPSHOT(Ask, TABLE(Row AS r BY k)) OUTPUT {output}");
        let program = Program::compile(&source).unwrap();
        let (mut replay, row) = (Replay::new(&program), program.input("Row").unwrap());
        for key in 0..1000 {
            replay
                .push(row, second(key), &[Datum::Int(key); 2])
                .unwrap();
        }
        replay.memory()
    };
    let one = memory("max(r.x) AS a");
    let three = memory("max(r.x) AS a, min(r.x) AS b, avg(r.x) AS c");
    assert!(three < one + 1000, "{three} bytes against {one}");
}
