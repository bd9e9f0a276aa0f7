//! Firmware in QEMU never takes more time or memory than `cedro analyze` allows.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Mutex;
use std::thread;

use cedro::Program;
use cedro_io::link::Connection;
use cedro_lang::analysis::{Board, analyze};
use cedro_tests::generate::{self, Language};
use serde_json::Value as Json;

use crate::Folder;
use crate::emulator::{Emulator, sizes};
use crate::image::first_match;
use crate::manual::root;

const BOARDS: [&str; 3] = ["microbit", "mps2-an385", "mps2-an386"];

/// A query file that has been analysed for a board, with its witness in `worst.jsonl`.
struct Analysed {
    folder: Folder,
    source: String,
    board: &'static str,
    status: Option<i32>,
    bounds: Json,
}

#[track_caller]
fn number(json: &Json) -> u64 {
    json.as_u64().expect("a whole number")
}

fn each<'a>(json: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    json[key].as_array().unwrap().iter()
}

impl Analysed {
    fn new(source: &str, board: &'static str) -> Self {
        let folder = Folder::with(&[("q.cedr", source)]);
        let arguments = format!("analyze q.cedr --board {board} --json --witness worst.jsonl");
        let outcome = folder.cedro(&arguments);
        Self {
            bounds: serde_json::from_str(&outcome.stdout).expect(&outcome.stderr),
            source: source.into(),
            status: outcome.status,
            folder,
            board,
        }
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.0.path().join(file)).unwrap()
    }

    /// The times of each type's events in microseconds, which must keep to its rate.
    fn legal_times(&self, file: &str) -> BTreeMap<String, Vec<u64>> {
        let mut times = BTreeMap::<_, Vec<_>>::new();
        let mut last = 0;
        for line in self.read(file).lines() {
            let event: Json = serde_json::from_str(line).unwrap();
            let time = (event["time"].as_f64().unwrap() * 1e6).round() as u64;
            assert!(std::mem::replace(&mut last, time) <= time, "{line}");
            let name = event["type"].as_str().unwrap();
            times.entry(name.to_owned()).or_default().push(time);
        }
        let program = Program::compile(&self.source).unwrap();
        for (name, times) in &times {
            let declared = program.checked().types.iter().find(|it| it.name == *name);
            let rate = declared.unwrap().rate.unwrap();
            for (first, extra) in times.iter().zip(times.iter().skip(rate.events as usize)) {
                assert!(extra - first >= rate.per.as_micros(), "{}", self.source);
            }
        }
        times
    }

    /// What a stream took at the board's speed.
    fn measure(&self, file: &str) -> (Json, String) {
        self.legal_times(file);
        let arguments = format!("q.cedr {file} --drain --measure-json seen.json");
        let outcome = self.folder.on_node(self.board, &arguments);
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        let seen: Json = serde_json::from_str(&self.read("seen.json")).unwrap();
        assert_eq!(seen["instruction_ns"], self.bounds["instruction_ns"]);
        (seen, outcome.stderr)
    }

    /// Replays the witness and a random stream. Gives each query's name, bound and worst response
    /// in instructions, and adds to `excesses` whatever went over its bound.
    fn replay(&self, seed: u64, excesses: &mut Vec<String>) -> Vec<(String, u64, u64)> {
        let (worst, _) = self.measure("worst.jsonl");
        let board = self.board;
        let random = format!("analyze q.cedr --board {board} --witness random.jsonl --seed {seed}");
        assert_eq!(self.folder.cedro(&random).status, self.status);
        let (random, _) = self.measure("random.jsonl");
        let before = excesses.len();
        for seen in [&worst, &random] {
            excesses.extend(self.excesses(seen));
        }
        if excesses.len() > before {
            excesses.push(format!("on {board}, with seed {seed}:\n{}", self.source));
        }
        let response = |query: &Json| number(&query["response_instructions"]);
        let both = each(&worst, "queries").zip(each(&random, "queries"));
        let row = |(bound, (a, b)): (&Json, _)| {
            let name = bound["name"].as_str().unwrap().to_owned();
            (name, response(bound), response(a).max(response(b)))
        };
        each(&self.bounds, "queries").zip(both).map(row).collect()
    }

    fn excesses(&self, seen: &Json) -> Vec<String> {
        let mut excesses = Vec::new();
        let mut compare = |what: String, seen: &Json, bound: &Json| {
            if number(seen) > number(bound) {
                excesses.push(format!("{what}: {seen} is over {bound}"));
            }
        };
        for key in ["missed_deadlines", "refused"] {
            compare(key.into(), &seen[key], &0.into());
        }
        for key in ["queue", "stack_bytes"] {
            compare(key.into(), &seen[key], &self.bounds[key]);
        }
        // The general image has every feature, so its rows are wider than a baked image's.
        let (_, needs) = Program::compile(&self.source).unwrap().declared().unwrap();
        compare(
            "state".into(),
            &seen["state_bytes"],
            &(4 * needs.words).into(),
        );
        for (seen, bound) in each(seen, "queries").zip(each(&self.bounds, "queries")) {
            let key = "response_instructions";
            compare(format!("{} {key}", bound["name"]), &seen[key], &bound[key]);
        }
        for (seen, bound) in each(seen, "objects").zip(each(&self.bounds, "objects")) {
            compare(
                format!("{} rows", bound["name"]),
                &seen["rows"],
                &bound["rows"],
            );
        }
        excesses
    }
}

/// The folders whose queries are replayed on every board.
const EXAMPLES: [&str; 5] = [
    "examples/master-alarm",
    "examples/entry-delay",
    "embedded/boards/master-alarm",
    "embedded/boards/heartbeat",
    "embedded/boards/embassy-example",
];
const HOME_ALARM: &str = "examples/home-alarm";
/// These are for servers: they declare no rates, and nothing bounds their keys.
const SERVER_EXAMPLES: [&str; 5] = [
    "examples/advertisements",
    "examples/double-top",
    "examples/rfid-warehouse",
    "examples/senml",
    "examples/tv-viewers",
];

fn queries_of(folder: &str) -> String {
    fs::read_to_string(root().join(folder).join("queries.cedr")).unwrap()
}

#[test]
fn every_example_is_replayed_unless_it_has_no_bound() {
    for entry in fs::read_dir(root().join("examples")).unwrap() {
        let entry = entry.unwrap();
        let folder = format!("examples/{}", entry.file_name().display());
        let mut known = EXAMPLES.iter().chain(&SERVER_EXAMPLES).chain([&HOME_ALARM]);
        let has_queries = entry.path().join("queries.cedr").exists();
        assert!(!has_queries || known.any(|it| *it == folder), "{folder}");
    }
    for folder in SERVER_EXAMPLES {
        let program = Program::compile(&queries_of(folder)).unwrap();
        assert!(program.declared().is_err(), "{folder}");
    }
}

#[test]
fn the_examples_keep_to_bounds_that_are_tight() {
    let mut excesses = Vec::new();
    for (folder, board) in EXAMPLES.iter().flat_map(|it| BOARDS.map(|on| (it, on))) {
        let analysed = Analysed::new(&queries_of(folder), board);
        assert_eq!(analysed.status, Some(0), "{folder} on {board}");
        for (name, bound, seen) in analysed.replay(1, &mut excesses) {
            let ratio = bound as f64 / seen as f64;
            let row = format!("| {folder} | {name} | {board} | {bound} | {seen} | {ratio:.1} |");
            println!("{row}");
            // The bound puts a match behind a whole burst of beats, which would have cancelled it.
            let most = if folder.ends_with("heartbeat") { 5 } else { 3 };
            excesses.extend((bound > most * seen).then_some(row));
        }
    }
    assert!(excesses.is_empty(), "{}", excesses.join("\n"));
}

#[test]
fn the_home_alarm_keeps_to_its_bounds_once_it_is_slowed() {
    let (source, board) = (queries_of(HOME_ALARM), "mps2-an385");
    assert!(!is_schedulable(&source, board));
    let source = source.replace("8 PER 2 s", "1 PER 5 s");
    let (inputs, queries) = source.split_once("\nEVENT ").unwrap();
    let queries = queries.replace("\nEVENT ", "\nDEADLINE 5 s\nEVENT ");
    let analysed = Analysed::new(&format!("{inputs}\nEVENT {queries}DEADLINE 5 s"), board);
    assert_eq!(analysed.status, Some(0));
    let mut excesses = Vec::new();
    let responses = analysed.replay(1, &mut excesses);
    assert!(excesses.is_empty(), "{}", excesses.join("\n"));
    let matched = responses.iter().filter(|(.., seen)| *seen > 0).count();
    let (name, bound, seen) = responses.iter().max_by_key(|(.., seen)| seen).unwrap();
    println!("home alarm: {matched} queries matched, at worst {name} in {seen} of {bound}");
    assert!(matched >= 10, "{matched}");
}

fn is_schedulable(source: &str, board: &str) -> bool {
    let program = Program::compile(source).unwrap();
    let timing = analyze(program.checked(), &Board::named(board).unwrap());
    timing.is_ok_and(|timing| timing.schedulable)
}

/// A generated file in which every input has a rate, and most deadlines are within a node's reach.
fn declared(seed: u64) -> Option<String> {
    let source = generate::case(seed, Language::Whole).source;
    let with_rate = |line: &str| match line.starts_with("INPUT") && !line.contains("AT MOST") {
        true => line.replacen(')', ") AT MOST 2 PER 1500 ms", 1) + "\n",
        false => line.replace("10 us", "50 ms").replace(" 1 ms", " 200 ms") + "\n",
    };
    (source.contains("INPUT")).then(|| source.lines().map(with_rate).collect())
}

/// `CEDRO_BOUNDS_FILES` asks for more than the usual number.
#[test]
fn random_queries_keep_to_their_bounds() {
    let wanted = std::env::var("CEDRO_BOUNDS_FILES").map_or(100, |it| it.parse().unwrap());
    let accepted = (0..wanted * 50).filter_map(|seed| {
        let source = declared(seed)?;
        // Few files fit a micro:bit, so it has the first choice.
        let boards = [BOARDS[0], BOARDS[1 + seed as usize % 2]].into_iter();
        let mut boards = boards.filter(|board| fits(&source, board));
        let board = boards.find(|board| is_schedulable(&source, board))?;
        Some((seed, source, board))
    });
    let accepted = Mutex::new(accepted.take(wanted as usize));
    let outcomes = Mutex::new((Vec::new(), Vec::new(), BTreeMap::new()));
    let next = || accepted.lock().unwrap().next();
    let work = || {
        while let Some((seed, source, board)) = next() {
            let mut found = Vec::new();
            let responses = Analysed::new(&source, board).replay(seed, &mut found);
            let (excesses, ratios, files) = &mut *outcomes.lock().unwrap();
            excesses.extend(found);
            let matched = responses.into_iter().filter(|&(.., seen)| seen > 0);
            ratios.extend(matched.map(|(_, bound, seen)| bound as f64 / seen as f64));
            *files.entry(board).or_insert(0) += 1;
        }
    };
    thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    let (excesses, mut ratios, files) = outcomes.into_inner().unwrap();
    ratios.sort_by(f64::total_cmp);
    let [least, median, ninth, most] = [0, 5, 9, 10].map(|it| ratios[(ratios.len() - 1) * it / 10]);
    println!("{files:?}; {} queries matched", ratios.len());
    println!("bound over seen: {least:.2}, median {median:.1}, 90% {ninth:.1}, {most:.1}");
    assert!(excesses.is_empty(), "{}", excesses.join("\n"));
    assert_eq!(files.values().sum::<u64>(), wanted);
    // A query that never matches has no response to compare.
    assert!(ratios.len() as u64 * 5 >= wanted * 4 && files.len() == BOARDS.len());
}

/// Whether the general image has room.
fn fits(source: &str, board: &str) -> bool {
    use cedro_node::loaded::{Large, Size, Small};
    let limits = [Large::LIMITS, Small::LIMITS][usize::from(board == "microbit")];
    let program = Program::compile(source).unwrap();
    cedro_io::link::Package::new(&program, &limits, cedro::Instant::ZERO).is_ok()
}

#[test]
fn the_witness_of_an_overload_misses_a_deadline() {
    // Too many attempts end at once, too many timers fall due at once, and events come too fast.
    // Only the right values make any work, and each has a twin that keeps to its deadline.
    for (rate, clause, [tight, lax]) in [
        (
            "1 PER 100 ms",
            "SEQUENCE(A(n > 70 AND s = 'hot') AS a, B(n < -5) AS b, 2 s) PARTITION BY s",
            ["3 ms", "90 ms"],
        ),
        (
            "8 PER 700 ms",
            "UNLESS(A(n = 42), B, 1 s)",
            ["1 ms", "90 ms"],
        ),
    ] {
        let source = |deadline| {
            format!(
                "INPUT A(n int, s text) AT MOST {rate}
                 INPUT B(n int, s text) AT MOST 1 PER 1 s
                 EVENT Q WHEN {clause} DEADLINE {deadline}"
            )
        };
        let overloaded = Analysed::new(&source(tight), "mps2-an385");
        assert_eq!(overloaded.status, Some(1), "{clause}");
        let (seen, said) = overloaded.measure("worst.jsonl");
        assert!(number(&seen["queries"][0]["late"]) > 0, "{clause}: {seen}");
        assert!(said.contains("warning: the node missed"), "{said}");

        let (relaxed, mut excesses) = (Analysed::new(&source(lax), "mps2-an385"), Vec::new());
        assert_eq!(relaxed.status, Some(0), "{clause}");
        relaxed.replay(2, &mut excesses);
        assert!(excesses.is_empty(), "{}", excesses.join("\n"));
    }
}

#[test]
fn the_witness_of_too_high_a_rate_lasts_until_a_deadline_is_missed() {
    let source = "INPUT A(n int) AT MOST 1 PER 100 us
                  EVENT Q WHEN A(n > 3) DEADLINE 100 ms";
    let analysed = Analysed::new(source, "mps2-an385");
    assert_eq!(analysed.status, Some(1));
    let times = &analysed.legal_times("worst.jsonl")["A"];
    assert_eq!(times[1000], 1000 * 100);
    let (seen, _) = analysed.measure("worst.jsonl");
    assert!(number(&seen["queries"][0]["late"]) > 0, "{seen}");
}

#[test]
fn measuring_counts_the_same_at_any_speed_and_changes_no_match() {
    let source = "INPUT A() AT MOST 3 PER 1 s\nEVENT Q WHEN UNLESS(A, A, 2 s) DEADLINE 5 ms";
    let events = "{\"type\":\"A\",\"time\":1}\n{\"type\":\"A\",\"time\":9}\n";
    let folder = Folder::with(&[("q.cedr", source), ("e.jsonl", events)]);
    for board in BOARDS {
        let plain = folder.on_node(board, "q.cedr e.jsonl --drain");
        let [fast, slow] = [30, 30_000].map(|nanos| {
            let flags = format!("--measure --instruction-ns {nanos} --measure-json m.json");
            let outcome = folder.on_node(board, &format!("q.cedr e.jsonl --drain {flags}"));
            assert_eq!(outcome.stdout, plain.stdout);
            outcome.assert_says("worst response");
            let seen = fs::read_to_string(folder.0.path().join("m.json")).unwrap();
            serde_json::from_str::<Json>(&seen).unwrap()
        });
        assert_eq!(fast["objects"], slow["objects"]);
        // Each event reaches both operands, and then its timer falls due.
        assert_eq!(fast["objects"][0]["instructions"]["count"], 6);
        assert_eq!(fast["objects"][0]["rows"], 1);
        assert_eq!(fast["queries"][0]["matches"], 2);
        assert_eq!([&fast, &slow].map(|it| &it["queries"][0]["late"]), [0, 2]);
    }
}

#[test]
fn the_baked_master_alarm_keeps_to_its_bounds() {
    let source = include_str!("../../../../embedded/boards/master-alarm/queries.cedr");
    let analysed = Analysed::new(source, "microbit");
    let built = (analysed.folder).cedro("node build q.cedr --board microbit --out q.elf");
    assert_eq!(built.status, Some(0), "{}", built.stderr);
    let image = analysed.folder.0.path().join("q.elf");
    let bounds = &analysed.bounds;
    assert!(sizes(&image).1 <= number(&bounds["ram_bytes"]));
    let bound = number(&bounds["queries"][0]["response_instructions"]);
    let response = || {
        let (mut board, mut link) = (Emulator::start("microbit", &image), Connection::new(None));
        for event in ["High_temp", "High_press"] {
            link.send(event, None, &[]).unwrap();
        }
        let timing = first_match(&mut link, board.uart.get_mut()).timing.unwrap();
        assert!(board.peak_stack() <= number(&bounds["stack_bytes"]));
        // This emulator takes 64 ns for an instruction.
        let seen = timing.response.as_micros() * 1000 / 64;
        println!("baked: {seen} of {bound} instructions");
        seen
    };
    // A busy host wakes a live emulator late, and the node counts that too. It can only add time.
    assert!((0..8).any(|_| (1..=bound).contains(&response())));
}

#[test]
fn the_first_instant_is_measured_like_any_other() {
    let source = "INPUT A() AT MOST 1 PER 1 s\nEVENT Q WHEN A";
    let analysed = Analysed::new(source, "mps2-an385");
    let (seen, _) = analysed.measure("worst.jsonl");
    let output = &seen["objects"][0]["instructions"];
    let [count, total, worst] = ["count", "total", "worst"].map(|key| number(&output[key]));
    assert!(count > 1 && worst > 0 && total == count * worst, "{output}");
}
