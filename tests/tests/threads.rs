//! What is divided over threads, and that nothing shows it.

use cedro::{Datum, EventError, Graph, Instant, Options, Program, Replay, Shards};

use crate::product::encode;
use crate::saved::every_clause;
use crate::transcript::{Run, assert_same, of_replay, of_threads, stream};

fn second(count: i64) -> Instant {
    Instant::from_micros(count * 1_000_000)
}

fn whole_queries(program: &Program) -> Vec<&str> {
    let shards = Shards::new(program, 2).unwrap();
    let queries = program.queries().iter().enumerate();
    let whole = queries.filter(|&(index, _)| !shards.divides(index));
    whole.map(|(_, query)| query.name()).collect()
}

fn assert_threads_change_nothing(program: &Program, events: usize, context: &str) {
    for seed in 0..3 {
        let events = stream(seed, events);
        let expected = of_replay(program, &events);
        for counts in [&[2][..], &[3, 1, 2, 5, 2, 3]] {
            let got = of_threads(program, &events, counts);
            assert_same(&expected, &got, &format!("{context}\n{counts:?} threads"));
        }
    }
}

#[test]
fn every_clause_gives_the_same_on_any_threads() {
    let program = every_clause(Options::default());
    let whole = ["Picked", "Limited", "Busiest", "Tallied"];
    assert_eq!(whole_queries(&program), whole);
    assert_threads_change_nothing(&program, 600, "every clause");
}

#[test]
fn a_group_is_divided_only_if_one_key_passes_through_it_unchanged() {
    let pair = "EVENT R WHEN SEQUENCE(Q, Q, 20 s)";
    let counted = "EVENT Q WHEN TUMBLING(A AS a, 2 s) PARTITION BY k";
    let cases = [
        (true, format!("{counted} {pair} PARTITION BY k")),
        (true, format!("{counted}, s {pair} PARTITION BY s")),
        (
            true,
            format!("{counted} OUTPUT k AS id {pair} PARTITION BY id"),
        ),
        (
            true,
            format!("EVENT Q WHEN A(v > 2) AS a OUTPUT a.v AS id {pair} PARTITION BY id"),
        ),
        (
            true,
            "EVENT Q WHEN THROTTLE(A, 1 s) PARTITION BY k EVENT R WHEN Q".into(),
        ),
        (true, "EVENT Q WHEN WHILE(A, B, Q) PARTITION BY k".into()),
        (
            true,
            format!("{counted} EVENT R WHEN UNLESS(A, B, 1 s) PARTITION BY v"),
        ),
        (false, format!("{counted} {pair}")),
        (
            false,
            format!("{counted} OUTPUT count(a) AS n EVENT R WHEN Q AS q OUTPUT q.n, q.k"),
        ),
        (
            false,
            format!("{counted} OUTPUT count(a) AS n {pair} PARTITION BY n"),
        ),
        (
            false,
            format!("{counted} OUTPUT k % 2 AS odd {pair} PARTITION BY odd"),
        ),
        (false, format!("{counted} {pair} PARTITION BY k AT MOST 2")),
        (
            false,
            format!("EVENT Q WHEN SEQUENCE(A AS a, B, 2 s) OUTPUT a.k {pair} PARTITION BY k"),
        ),
    ];
    for (divided, text) in cases {
        let program = Program::compile(&text).unwrap();
        let whole = if divided { 0 } else { program.queries().len() };
        assert_eq!(whole_queries(&program).len(), whole, "{text}");
        assert_threads_change_nothing(&program, 200, &text);
    }
}

#[test]
fn open_contexts_time_out_on_whichever_thread_takes_them_over() {
    for length in ["", ", a.v * 1 s"] {
        let text = format!("EVENT Q WHEN CONTEXT(A AS a, B, 9 s{length}) PARTITION BY k");
        assert_threads_change_nothing(&Program::compile(&text).unwrap(), 40, &text);
    }
}

#[test]
fn a_lowered_capacity_is_one_limit_for_all_keys() {
    let text = "EVENT Q WHEN UNLESS(A, D, 9 s) PARTITION BY k";
    let program = Program::compile_with(text, &Options::default().capacity(3)).unwrap();
    let lines = of_replay(&program, &stream(0, 200));
    assert!(lines.iter().any(|line| line.contains("was full")));
    assert_threads_change_nothing(&program, 200, text);
}

#[test]
fn order_holds_over_many_batches_and_many_matches() {
    let text = "EVENT Pair WHEN SEQUENCE(A, B, 9 s) PARTITION BY k MATCH ALL
        EVENT Any WHEN ANY(A, B)  EVENT Gap WHEN UNLESS(A, B, 1 s) PARTITION BY v";
    let (program, events) = (Program::compile(text).unwrap(), stream(0, 70_000));
    let got = of_threads(&program, &events, &[2]);
    assert_same(&of_replay(&program, &events), &got, text);
}

#[test]
fn matches_that_tie_go_by_their_keys() {
    let text = "EVENT Q WHEN STARTUP(FOR k IN ('b', 10, '007', 'a', '9', 2.5, -1)) PARTITION BY k";
    let (program, events) = (Program::compile(text).unwrap(), stream(0, 1));
    let lines = of_replay(&program, &events);
    let keys = lines.iter().filter_map(|line| line.rsplit_once('('));
    let keys: String = keys.map(|(_, key)| key.replace(")]", " ")).collect();
    assert_eq!(keys, r#"-1 2.5 "9" 10 "007" "a" "b" "#);
    assert_same(&lines, &of_threads(&program, &events, &[3]), text);
}

#[test]
fn a_long_jump_hands_its_matches_over_in_portions() {
    let text = "EVENT Tick WHEN EVERY(1 s, FOR k IN (1, 2, 3)) PARTITION BY k";
    let mut shards = Shards::new(&Program::compile(text).unwrap(), 2).unwrap();
    shards.advance(second(1));
    shards.advance(second(20_000));
    let mut portions = Vec::new();
    while shards.wait() {
        portions.push(shards.matches().len());
    }
    assert_eq!(portions.iter().sum::<usize>(), 60_000);
    assert_eq!(portions.iter().max(), Some(&4096));

    // Its threads are waiting to hand over more, and must end all the same.
    shards.advance(second(1 << 30));
    assert!(shards.wait());
}

#[test]
fn threads_take_over_from_a_graph_with_events_on_their_way() {
    let text = "INPUT A(k int) LATENCY 3 s  INPUT B(k int) LATENCY 3 s
        EVENT Q WHEN UNLESS(ANY(A, B(k > 1)), B, 2 s) PARTITION BY k";
    let (program, events) = (Program::compile(text).unwrap(), stream(1, 100));
    let mut graph = Graph::new(&program);
    for event in &events[..50] {
        graph.advance(Instant::from_micros(event.time));
        if let Some((input, values)) = encode(&program, event) {
            graph.post(input, graph.now(), &values).unwrap();
        }
        while graph.run_one() {}
    }
    assert!(graph.queued() > 3);

    let saved = graph.save();
    let mut alone = Run::new(&program, Replay::restore(&program, &saved).unwrap());
    let mut shared = Run::new(&program, Shards::restore(&program, 3, &saved).unwrap());
    alone.feed(&events[50..]);
    shared.feed(&events[50..]);
    assert_same(&alone.finish(), &shared.finish(), text);
}

#[test]
fn bad_events_and_thread_counts_are_refused() {
    let program = Program::compile("EVENT Q WHEN A PARTITION BY k").unwrap();
    for threads in [0, 257] {
        let error = Shards::new(&program, threads).unwrap_err();
        assert!(error.to_string().contains("from 1 to 256"), "{error}");
    }
    let (mut shards, key) = (Shards::new(&program, 2).unwrap(), [Datum::Int(1)]);
    let a = program.input("A").unwrap();
    assert_eq!(shards.push(a, second(5), &key), Ok(()));
    assert_eq!(shards.push(a, second(4), &key), Err(EventError::Late));
    assert_eq!(shards.push(a, Instant::MAX, &key), Err(EventError::Early));
    assert_eq!(
        shards.push(9, second(5), &key),
        Err(EventError::UnknownInput)
    );
    assert_eq!(shards.push(a, second(5), &[]), Ok(()));
    assert_eq!(shards.losses()[0].count(), 1);
    assert_eq!(shards.matches().len(), 1);
}

#[test]
fn shared_events_are_refused_as_pushed_ones_and_an_error_ends_every_thread() {
    let text =
        "EVENT Q WHEN A PARTITION BY k  EVENT T WHEN EVERY(1 s, FOR k IN (1, 2, 3)) PARTITION BY k";
    let program = Program::compile(text).unwrap();
    let run = |events: &[(Option<usize>, Instant)], most: usize, feed_fails: bool| {
        let (mut count, caller) = (0, std::thread::current().id());
        let feed = |share: &mut cedro::Share<'_>| {
            if feed_fails && std::thread::current().id() != caller {
                return Err("feed");
            }
            let key = [Datum::Int(1)].into_iter();
            share.push_all(
                events
                    .iter()
                    .map(|&(input, time)| (input, time, key.clone())),
            );
            Ok(())
        };
        let left_out = Shards::new(&program, 3).unwrap().share(feed, |_| {
            count += 1;
            if count < most { Ok(()) } else { Err("take") }
        });
        (left_out, count)
    };
    let a = program.input("A");
    let bad = [
        (a, second(5)),
        (a, second(4)),
        (a, Instant::MAX),
        (Some(9), second(5)),
    ];
    assert_eq!(run(&bad, usize::MAX, false), (Ok(3), 4));
    let jump = |end| [(None, second(1)), (None, second(end))];
    assert_eq!(run(&jump(40_000), usize::MAX, false), (Ok(0), 120_000));
    assert_eq!(run(&jump(1 << 30), 10, false), (Err("take"), 10));
    assert_eq!(run(&jump(1 << 30), usize::MAX, true), (Err("feed"), 0));
}
