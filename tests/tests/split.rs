//! Queries give the same matches when parts of them run at other sites.

use cedro::split::{Part, Sites, Split, text};
use cedro::{Datum, Duration, Graph, Instant, Options, Program, Replay, Value};
use cedro_tests::cases::{Case, difference, json_line};
use cedro_tests::generate;
use cedro_tests::reference::Match;
use fastrand::Rng;

use crate::product;
use crate::property::{LANGUAGE, seeds, with_plain_keys};

/// What reaches the remainder: an event, or a match of a part.
struct Arrival {
    input: usize,
    start: Instant,
    end: Instant,
    values: Vec<Value<String>>,
}

fn owned(value: Datum<'_>) -> Value<String> {
    value.map_text(|&text| text.into())
}

/// Runs each site's parts on the events that arise there, and the remainder on what comes of that.
fn run_split(case: &Case, sites: &[&str], parts: &[Part]) -> Vec<Match> {
    let options = Options::default().parts(parts.into());
    let remainder = Program::compile_with(&case.source, &options).unwrap();
    assert_eq!(remainder.parts().count(), parts.len());
    let mut arrivals = Vec::new();
    for site in ["north", "south"] {
        let own: Vec<_> = parts.iter().filter(|part| part.site == site).collect();
        let program = Program::compile(&text(own.iter().copied())).unwrap();
        let mut replay = Replay::new(&program);
        let events = (case.events.iter()).filter(|it| site_of(sites, &it.kind) == site);
        for event in events {
            if let Some((input, values)) = product::encode(&program, event) {
                let time = Instant::from_micros(event.time);
                replay.push(input, time, &values).unwrap();
            }
        }
        replay.advance(Instant::from_micros(case.until));
        for found in replay.matches() {
            let part = own[found.query()];
            assert_eq!(program.queries()[found.query()].fields(), part.fields);
            let input = remainder.input(&part.name).unwrap();
            let values = remainder.inputs()[input].fields().iter().map(|field| {
                let named = |name: &String| name.eq_ignore_ascii_case(field.name());
                let value =
                    (part.fields.iter().position(named)).and_then(|at| found.values().nth(at));
                value.map_or(Value::Missing, owned)
            });
            arrivals.push(Arrival {
                input,
                start: found.start(),
                end: found.time(),
                values: values.collect(),
            });
        }
    }
    let events = case.events.iter().filter_map(|event| {
        let (input, values) = product::encode(&remainder, event)?;
        let time = Instant::from_micros(event.time);
        Some(Arrival {
            input,
            start: time,
            end: time,
            values: values.into_iter().map(owned).collect(),
        })
    });
    // A match comes after the events of its time, as it does over a link.
    let mut all: Vec<_> = events.chain(arrivals).collect();
    all.sort_by_key(|arrival| arrival.end);

    let (mut graph, mut matches) = (Graph::new(&remainder), Vec::new());
    graph.advance(Instant::from_micros(case.events[0].time));
    for arrival in &all {
        run_until(&mut graph, arrival.end - Duration::from_micros(1));
        graph.advance(arrival.end);
        let values: Vec<_> = arrival.values.iter().map(Value::as_datum).collect();
        (graph.post_occurrence(arrival.input, arrival.start, arrival.end, &values)).unwrap();
    }
    let latency = remainder.inputs().iter().map(|input| input.latency()).max();
    let end = Instant::from_micros(case.until) + latency.unwrap_or_default();
    run_until(&mut graph, end);
    matches.extend(graph.matches().map(|it| product::decode(&remainder, it)));
    matches.retain(|found| found.event.time <= case.until);
    matches
}

fn run_until(graph: &mut Graph, limit: Instant) {
    loop {
        while graph.now() <= limit && graph.run_one() {}
        match graph.next_release().filter(|&due| due <= limit) {
            Some(due) => graph.advance(due),
            None => return,
        }
    }
}

/// Of the types A to D.
fn site_of<'a>(sites: &[&'a str], event_type: &str) -> &'a str {
    sites[usize::from(event_type.as_bytes()[0] - b'A')]
}

fn sites_of(sites: &[&str]) -> Sites {
    let mut all = Sites::default();
    for event_type in ["A", "B", "C", "D"] {
        all.add(event_type, site_of(sites, event_type));
    }
    all
}

#[test]
fn random_queries_give_the_same_matches_split_as_whole() {
    const HERE: &str = Sites::HERE;
    let layouts = [
        ["north", "north", "north", "north"],
        ["north", "north", HERE, HERE],
        ["north", HERE, HERE, "south"],
        [HERE, "north", "north", "south"],
        ["north", "south", "north", "south"],
    ];
    let (mut whole, mut inner, mut chained) = (0, 0, 0);
    for seed in seeds().step_by(2) {
        let generated = generate::case(seed, LANGUAGE);
        let program = Program::compile(&generated.source).unwrap();
        let rng = &mut Rng::with_seed(!seed);
        for sites in rng.choose_multiple(layouts, 2) {
            let split = program.split(&sites_of(&sites), |_, _| match rng.u8(..5) {
                0 => Err("no room".into()),
                _ => Ok(()),
            });
            let unwritten = split
                .stays
                .iter()
                .find(|it| it.why.contains("cannot stand"));
            assert_eq!(unwritten, None, "seed {seed}\n{}", generated.source);
            if split.parts.is_empty() {
                continue;
            }
            for part in &split.parts {
                whole += u64::from(part.path.is_empty());
                inner += u64::from(!part.path.is_empty());
                chained += u64::from(!part.after.is_empty());
            }
            // Events of one time from different sites have no order, with or without parts.
            let mut case = generated.clone();
            case.events.retain(|event| {
                let first = generated.events.iter().find(|it| it.time == event.time);
                site_of(&sites, &first.unwrap().kind) == site_of(&sites, &event.kind)
            });
            let expected = with_plain_keys(product::replay(&program, &case).unwrap());
            let got = with_plain_keys(run_split(&case, &sites, &split.parts));
            if let Some(report) = difference(&expected, &got) {
                let events: Vec<_> = case.events.iter().map(json_line).collect();
                let (events, parts) = (events.join("\n"), text(&split.parts));
                panic!(
                    "seed {seed}, {sites:?}\n{}\n{parts}\n{events}\n{report}",
                    case.source
                );
            }
        }
    }
    let cases = seeds().count() as u64 / 2;
    println!("{whole} whole queries, {inner} inner clauses, {chained} chained");
    assert!(
        cases < 500 || (whole > cases / 4 && inner > cases / 20 && chained > cases / 100),
        "only {whole} whole queries, {inner} inner clauses and {chained} chained parts"
    );
}

/// With A and B in the north, and the rest here.
fn split(source: &str) -> Split {
    let sites = sites_of(&["north", "north", Sites::HERE, Sites::HERE]);
    let program = Program::compile(source).unwrap();
    program.split(&sites, |_, _| Ok(()))
}

/// The statement of the one part, without its name.
fn only_part(source: &str) -> String {
    let Split { parts, stays } = split(source);
    assert_eq!(parts.len(), 1, "{source}: {stays:?}");
    (parts[0].statement).replace(&format!("`{}`", parts[0].name), "P")
}

#[test]
fn a_part_takes_its_terms_and_constants_and_hands_on_what_is_read() {
    assert_eq!(
        only_part(
            "CONST limit = 3  EVENT Q WHEN SEQUENCE(UNLESS(A AS a, B AS b, 1 s), -- then
             C AS c, 5 s) WHERE c.v > a.v AND b.v > limit PARTITION BY k DEADLINE 5 ms OUTPUT a.s"
        ),
        "EVENT P WHEN UNLESS(A AS a, B AS b, 1 s) WHERE (b.v > 3) PARTITION BY k DEADLINE 5 ms \
         OUTPUT P a.s AS _0, a.v AS _1"
    );
    assert_eq!(
        only_part("EVENT Q WHEN WHILE(TUMBLING(A AS `not`, 1 min), C) OUTPUT avg(`not`.v) AS mean"),
        "EVENT P WHEN TUMBLING(A AS `not`, 1 min) OUTPUT P avg(`not`.v) AS _0"
    );
}

#[test]
fn a_clause_that_stays_says_why() {
    for (source, why) in [
        ("EVENT Q WHEN ALL(A, C, 1 s)", "from here and north"),
        ("EVENT Q WHEN UNLESS(ANY(STARTUP(), A), A, 1 s)", "STARTUP"),
        (
            "EVENT Q WHEN ALL(SEQUENCE(A, B), A, C)",
            "other events from north",
        ),
        (
            "EVENT Q WHEN ALL(SEQUENCE(A, B), C) MATCH LATEST",
            "order of starts",
        ),
        (
            "EVENT Q WHEN WHILE(C, SEQUENCE(A, B))",
            "needs them together",
        ),
        (
            "EVENT Q WHEN ALL(CONTEXT(A, A, B, 1 s), C)",
            "now at a timer",
        ),
        (
            "EVENT Q WHEN ANY(SESSION(A, 1 s), C) AS x OUTPUT x.type AS t",
            "ANY",
        ),
        (
            "EVENT Q WHEN UNLESS(EVERY(1 s), CONTEXT(A, A, B, 1 s), 1 s)",
            "now at a timer",
        ),
    ] {
        let Split { parts, stays } = split(source);
        assert!(parts.is_empty(), "{source}");
        assert!(stays.iter().any(|it| it.why.contains(why)), "{stays:?}");
    }
}

#[test]
fn a_part_keeps_its_name_among_other_queries_and_lapses_when_its_own_changes() {
    let source = "EVENT P WHEN UNLESS(A, B, 1 s)  EVENT Q WHEN SESSION(P, 2 s)";
    let parts = split(source).parts;
    assert_eq!(parts[1].after, [parts[0].name.clone()]);
    let in_force = |source: &str| {
        let options = Options::default().parts(parts.clone());
        (Program::compile_with(source, &options).unwrap().parts()).count()
    };
    let with_other = format!("EVENT Other WHEN ALL(C, B)  {source}");
    assert_eq!(split(&with_other).parts, parts);
    assert_eq!(in_force(&with_other), 2);
    assert_eq!(in_force(&source.replace("2 s", "3 s")), 1);
    assert_eq!(in_force(&source.replace("1 s", "3 s")), 0);
}
