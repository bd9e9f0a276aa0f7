//! Filters against a query's own judgement, and covering against filters.

mod condition;
pub(crate) mod generate;
mod text;

use cedro::{Program, Replay};
use cedro_io::{JsonDecoder, ReadOptions, WantedType};

use crate::{Event, Filter, needs};
use generate::{events, filters, rng};

fn filter(text: &str) -> Filter {
    text.parse()
        .unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// For each event, whether the program's one query matches it.
fn replayed(program: &Program, events: &[Event]) -> Vec<bool> {
    let input = &program.inputs()[program.input("A").unwrap()];
    let fields = input.fields().iter();
    let wanted = fields.fold(WantedType::new("A"), |it, field| {
        it.field(field.name(), false)
    });
    let mut options = ReadOptions::default();
    options.event_type = Some("A".into());
    let mut decoder = JsonDecoder::new(&[wanted], &options);
    let mut replay = Replay::new(program);
    let judge = |event: &Event| {
        let decoded = decoder.decode(&event.json, Some(event.time)).unwrap();
        let input = program.input("A").unwrap();
        (decoded.with_values(|values| replay.push(input, event.time, values))).unwrap();
        replay.matches().len() == 1 && event.event_type.eq_ignore_ascii_case("A")
    };
    events.iter().map(judge).collect()
}

#[test]
fn a_filter_accepts_what_a_query_takes_and_so_do_its_needs() {
    let rng = &mut rng();
    let (events, mut taken) = (events(rng), 0);
    for _ in 0..100 {
        let text = format!("A({})", generate::condition(rng, 2));
        let program = Program::compile(&format!("EVENT Q WHEN {text}")).unwrap();
        let (written, needed) = (filter(&text), needs(&program).remove(0));
        for (event, expected) in events.iter().zip(replayed(&program, &events)) {
            assert_eq!(written.accepts(event), expected, "{text} of {event:?}");
            assert_eq!(
                needed.accepts(event),
                expected,
                "{needed} for {text} of {event:?}"
            );
            taken += usize::from(expected);
        }
    }
    assert!(taken > 1000, "{taken}");
}

#[test]
fn covering_and_overlapping_are_sound() {
    let rng = &mut rng();
    let (events, filters) = (events(rng), filters(rng, 400));
    let accepted = |filter: &Filter| {
        (events.iter()).fold(0u128, |set, event| {
            set << 1 | u128::from(filter.accepts(event))
        })
    };
    assert!(events.len() <= 128);
    let sets: Vec<_> = filters.iter().map(|it| (it, accepted(it))).collect();
    let (mut covering, mut apart) = (0, 0);
    for &(a, of_a) in &sets {
        assert!(a.covers(a), "{a}");
        for &(b, of_b) in &sets {
            let first = |set: u128| &events[events.len() - 1 - set.trailing_zeros() as usize];
            // Only pairs count that the events could have shown to be wrong.
            let is_telling = a != b && of_a != 0 && of_b != 0 && a.has_condition();
            if a.covers(b) {
                assert!(
                    of_b & !of_a == 0,
                    "{a} covers {b}, but {:?}",
                    first(of_b & !of_a)
                );
                covering += usize::from(is_telling);
            }
            if !a.overlaps(b) {
                assert!(
                    of_a & of_b == 0,
                    "{a} and {b} share {:?}",
                    first(of_a & of_b)
                );
                apart += usize::from(is_telling && a.type_key() == b.type_key());
            }
        }
    }
    assert!(covering > 1500 && apart > 2000, "{covering} and {apart}");
}

#[test]
fn covering_sees_what_it_should() {
    for (wide, narrow) in [
        ("*", "A"),
        ("a", "A(x > 1)"),
        ("*(x > 1)", "A(X > 1)"),
        ("A(x >= 1)", "A(1 < x)"),
        ("A(x > 1)", "A(x = '1.5')"),
        ("A(x = 1)", "A(x = '1')"),
        ("A(x > 9007199254740992.0)", "A(x > 9007199254740993)"),
        ("A(x BETWEEN 1 AND 9)", "A(x IN (2, 3.5) AND y = 1)"),
        ("A(x NOT IN (1, 2))", "A(x > 2)"),
        ("A(x != 'on')", "A(x = 'off')"),
        ("A(x <= 1 OR y = 2)", "A(NOT (x > 1 OR z = 2))"),
        ("A(x IS NOT NULL)", "A(NOT starts_with(x, 'a'))"),
        ("A(x IS NULL OR y)", "A(y = TRUE)"),
        ("A(x LIKE 'ab%')", "A(starts_with(x, 'abc'))"),
        ("A(ends_with(x, 'c'))", "A(x LIKE 'a_b%bc')"),
        ("A(contains(x, 'b'))", "A(x = 'abc')"),
        ("A(x NOT LIKE '%abc%')", "A(NOT contains(x, 'b'))"),
        ("A(lower(x) LIKE 'a%')", "A(lower(x) = 'ab')"),
        ("A(x > y)", "A(x > y AND z = 1)"),
        (
            "A(time_of_day(time) > 08:00)",
            "A(time_of_day(time) > 09:30)",
        ),
    ] {
        let (wide, narrow) = (filter(wide), filter(narrow));
        assert!(
            wide.covers(&narrow) && wide.overlaps(&narrow),
            "{wide} and {narrow}"
        );
        assert!(!narrow.covers(&wide), "{narrow} covers {wide}");
    }
}

#[test]
fn a_huge_proof_is_given_up() {
    let list = |order: &mut dyn Iterator<Item = u32>| {
        let items: Vec<_> = order.map(|it| it.to_string()).collect();
        filter(&format!("A(x IN ({}))", items.join(",")))
    };
    let (up, down) = (list(&mut (0..1000)), list(&mut (0..1000).rev()));
    assert!(up.covers(&filter("A(x = 999)")) && up.covers(&list(&mut (0..1000))));
    assert!(!up.covers(&down) && up.overlaps(&list(&mut (1000..2000))));
}

#[test]
fn needs_are_the_terms_on_one_operand() {
    let options = cedro::Options::default().function("odd", 1, |_| cedro::Value::Bool(true));
    for (queries, expected) in [
        (
            "SEQUENCE(A(x = 1) AS a, B AS b) WHERE a.y > 2 AND b.y > a.y",
            "A((x = 1) AND (y > 2)); B",
        ),
        (
            "ANY(A, B(y)) AS e WHERE e.x > 1",
            "A(x > 1); B(y AND (x > 1))",
        ),
        ("CHANGED(A AS a, a.x) WHERE a.x = 1", "A"),
        ("UNLESS(A(x > 2), A(x > 1), 1 s)", "A(x > 1)"),
        ("A(odd(x) AND `not` = 'it''s')", "A(`not` = 'it''s')"),
        ("A(x > most) CONST most = 3", "A(x > 3)"),
        ("A INPUT A() INPUT Unread() EVENT R WHEN Q", "A"),
        ("EVERY(1 s)", ""),
    ] {
        let program = Program::compile_with(&format!("EVENT Q WHEN {queries}"), &options).unwrap();
        let found: Vec<_> = needs(&program).iter().map(Filter::to_string).collect();
        assert_eq!(found.join("; "), expected, "{queries}");
    }
}
