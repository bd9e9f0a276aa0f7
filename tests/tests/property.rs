//! Random queries give the reference's answers, however they are scheduled.
//!
//! `CEDRO_SEEDS=20000` runs that many cases, and `CEDRO_SEEDS=41..42` only those seeds.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cedro::{Graph, Options, Program, Shards};
use cedro_tests::cases::{Case, difference, json_line};
use cedro_tests::generate::{self, Language};
use cedro_tests::reference::{Match, SECOND, evaluate};
use fastrand::Rng;

use crate::{product, transcript};

pub const LANGUAGE: Language = Language::Whole;

pub fn seeds() -> Range<u64> {
    let text = std::env::var("CEDRO_SEEDS").unwrap_or("1000".into());
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("CEDRO_SEEDS is a count or FIRST..END");
    number(first)..number(end)
}

#[test]
fn a_replay_gives_the_answers_of_the_reference() {
    for seed in seeds() {
        check(seed, generate::case(seed, LANGUAGE), product::replay);
    }
}

#[test]
fn deadlines_costs_and_delivery_orders_change_no_answer() {
    for seed in seeds() {
        let rng = &mut Rng::with_seed(!seed);
        let mut case = generate::case(seed, LANGUAGE);
        case.source = generate::with_other_deadlines(&case.source, rng);
        // Events are under a second apart, so the last two overload the processor.
        let costs = [0, 1000, 300_000, 3_000_000];
        check(seed, case, |program, case| {
            let mut rng = rng.clone();
            product::simulate(
                program,
                case,
                costs[rng.usize(..costs.len())],
                &mut rng,
                |_, _| {},
            )
        });
    }
}

#[test]
fn saving_and_restoring_while_other_queries_come_and_go_changes_no_answer() {
    // It reads the same inputs in other slots, sooner, and never matches.
    const OTHER: &str = "EVENT Other WHEN UNLESS(ANY(A, B) AS x, B AS y, 1 s) \
        WHERE y.s = x.s AND x.f > 1e9 AND x.v > x.k DEADLINE 1 us OUTPUT x.f\n";
    let options = Options::default().independent_queries();
    for seed in seeds().step_by(3) {
        check(seed, generate::case(seed, LANGUAGE), |_, case| {
            let alone = Program::compile_with(&case.source, &options).unwrap();
            let with_other =
                Program::compile_with(&format!("{OTHER}{}", case.source), &options).unwrap();
            product::simulate(
                &alone,
                case,
                300_000,
                &mut Rng::with_seed(seed),
                |graph, rng| {
                    if rng.u8(..16) == 0 {
                        let meanwhile = Graph::restore(&with_other, &graph.save()).unwrap();
                        *graph = Graph::restore(&alone, &meanwhile.save()).unwrap();
                    }
                },
            )
        });
    }
}

#[test]
fn threads_give_the_same_matches_in_the_same_order() {
    let mut divided = 0;
    for seed in seeds() {
        let case = generate::case(seed, LANGUAGE);
        let program = Program::compile(&case.source).unwrap();
        let expected = transcript::of_replay(&program, &case.events);
        for counts in [&[1][..], &[2], &[3], &[2, 3, 1, 2]] {
            let got = transcript::of_threads(&program, &case.events, counts);
            let context = format!("seed {seed}, {counts:?} threads\n{}", case.source);
            transcript::assert_same(&expected, &got, &context);
        }
        let shards = Shards::new(&program, 2).unwrap();
        divided += u64::from((0..program.queries().len()).any(|query| shards.divides(query)));
    }
    let cases = seeds().count() as u64;
    assert!(
        cases < 100 || divided > cases / 5,
        "only {divided} were divided"
    );
}

/// Any spelling of a key may be output.
pub fn with_plain_keys(mut matches: Vec<Match>) -> Vec<Match> {
    for (name, value) in matches.iter_mut().flat_map(|found| &mut found.event.fields) {
        if name == "k" {
            *value = value.as_key();
        }
    }
    matches
}

/// Panics, with as few events as still show it, if `run` disagrees with the reference.
fn check(seed: u64, mut case: Case, run: impl Fn(&Program, &Case) -> Result<Vec<Match>, String>) {
    let program = Program::compile(&case.source)
        .unwrap_or_else(|error| panic!("seed {seed} does not compile:\n{}\n{error}", case.source));
    let fault = |case: &Case| {
        let answer = evaluate(&case.source, &case.events, case.until);
        // Another test keeps the share of these small.
        if answer.doubt.is_some() {
            return None;
        }
        match catch_unwind(AssertUnwindSafe(|| run(&program, case))) {
            Ok(Ok(got)) => difference(&with_plain_keys(answer.matches), &with_plain_keys(got)),
            Ok(Err(fault)) => Some(fault),
            Err(_) => Some("the product panicked".into()),
        }
    };
    let Some(mut report) = fault(&case) else {
        return;
    };
    while let Some(smaller) = (0..case.events.len()).rev().find_map(|index| {
        let mut smaller = case.clone();
        smaller.events.remove(index);
        fault(&smaller).map(|report| (smaller, report))
    }) {
        (case, report) = smaller;
    }
    let events: Vec<String> = case.events.iter().map(json_line).collect();
    let until = case.until as f64 / SECOND as f64;
    panic!(
        "seed {seed}\n{}\n{}\nuntil {until}\n{report}",
        case.source,
        events.join("\n")
    );
}
