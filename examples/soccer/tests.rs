use std::path::Path;
use std::process::Command;

use cedro::{Datum, Instant, Program, Replay};
use cedro_examples::soccer::{self, KICK_OFF, Kind, Match, PLAYERS, Reading, Results, Trial};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_soccer");

fn elements(results: &Results, stream: &str) -> Vec<Value> {
    let parse = |line: &String| serde_json::from_str(line).unwrap();
    results[stream].iter().map(parse).collect()
}

fn micros(element: &Value) -> i64 {
    (element["time"].as_f64().unwrap() * 1e6).round() as i64
}

fn readings(game: &Match) -> Vec<Reading> {
    game.readings().map(|(reading, _)| reading).collect()
}

/// Keeps the readings around each moment, and otherwise 5 ms in every `period`.
fn thinned(game: &Match, period: i64) -> Vec<Reading> {
    let mut readings = readings(game);
    readings.retain(|reading| {
        let time = reading.time.as_micros();
        let mut since = game.moments.iter().map(|it| time - it.time.as_micros());
        time % period < 5_000 || since.any(|it| (-5_000..2_000).contains(&it))
    });
    readings
}

/// The seconds and hits of those whose name starts with `who`, between two times.
fn true_possession(game: &Match, who: &str, from: i64, to: i64) -> (f64, i64) {
    let (truth, mut held, mut hits) = (game.truth(), 0, 0);
    for (index, &(time, player)) in truth.iter().enumerate() {
        if player.is_some_and(|name| name.starts_with(who)) {
            let next = truth.get(index + 1).map_or(i64::MAX, |it| it.0.as_micros());
            held += (next.min(to) - time.as_micros().max(from)).max(0);
            hits += i64::from((from..to).contains(&time.as_micros()));
        }
    }
    (held as f64 / 1e6, hits)
}

#[test]
fn hits_and_possession_are_those_of_the_simulated_match() {
    use Kind::*;
    let game = Match::new(1, 2, 12);
    let played = &game.moments[1..game.moments.len() - 1];
    for kind in [Pass, Duel, Bounce, Graze, Referee, Out] {
        assert!(played.iter().any(|it| it.kind == kind), "no {kind:?}");
    }
    let (readings, truth) = (readings(&game), game.truth());
    let count = |sid| readings.iter().filter(|it| it.sid == sid).count();
    assert_eq!((count(4), count(13)), (12 * 2_000, 12 * 200));
    let results = soccer::results(&readings).unwrap();

    let found = |hit: &Value| (micros(hit), hit["player"].clone());
    let hits: Vec<_> = elements(&results, "hits").iter().map(found).collect();
    let real = |&(time, player): &(Instant, _)| Some((time.as_micros(), json!(player?)));
    assert_eq!(hits, truth.iter().filter_map(real).collect::<Vec<_>>());

    // Noise blurs when the ball crosses the line by a few milliseconds. All else is exact.
    let outs = truth.iter().filter(|(_, player)| player.is_none()).count();
    let tolerance = 0.005 * outs as f64;
    let (first, end) = (hits[0].0, game.end.as_micros());
    for (key, names, period) in [("player", 16, 1_000_000), ("team", 2, 100_000)] {
        let reports = (end / period - first / period) as usize * names;
        let whole = elements(&results, &format!("{key}-game"));
        let windows = elements(&results, &format!("{key}-windows"));
        assert_eq!((whole.len(), windows.len()), (reports, 4 * reports));
        for report in whole.iter().chain(&windows) {
            let length = match report["window"].as_str() {
                Some("10 s") => 10_000_000,
                _ => 60_000_000,
            };
            let (from, to) = (micros(report) - length, micros(report));
            let (seconds, hits) = true_possession(&game, report[key].as_str().unwrap(), from, to);
            let (all, _) = true_possession(&game, "", from, to);
            let error = |field: &str, real: f64| (report[field].as_f64().unwrap() - real).abs();
            assert_eq!(report["hits"], hits, "{report}");
            assert!(error("seconds", seconds) < tolerance, "{report}: {seconds}");
            let percent = error("percent", 100.0 * seconds / all);
            assert!(percent < 0.01 + 100.0 * tolerance / all, "{report}");
        }
    }
}

#[test]
fn every_player_of_a_full_match_is_credited_with_his_hits() {
    let game = Match::new(2, 8, 60);
    let mut readings = thinned(&game, i64::MAX);
    readings.retain(|it| it.time > KICK_OFF);
    let results = soccer::results(&readings).unwrap();
    let player = |hit: &Value| hit["player"].clone();
    let hits: Vec<_> = elements(&results, "hits").iter().map(player).collect();
    let truth = game.truth().into_iter().filter_map(|(_, player)| player);
    assert_eq!(hits, truth.collect::<Vec<_>>());
    assert!(hits.len() > 16, "{hits:?}");
}

#[test]
fn a_player_is_midway_between_his_legs() {
    let leg = |sid, x| Reading {
        sid,
        time: KICK_OFF,
        place: [x, -x, 100],
        acceleration: 0,
    };
    // Beside the legs: a keeper's arm and the referee.
    let mut readings = vec![leg(97, 9), leg(105, 9)];
    let mut expected = Vec::new();
    for ((name, [left, right]), x) in PLAYERS.into_iter().zip((0..).step_by(1000)) {
        readings.extend([leg(left, 7), leg(left, x), leg(right, x + 301)]);
        expected.push(json!([
            name[..1],
            name,
            x as f64 + 150.5,
            -x as f64 - 150.5
        ]));
    }
    let results = soccer::results(&readings).unwrap();
    let players = ["players-a", "players-b"].map(|name| elements(&results, name));
    let place = |it: &Value| json!([it["team"], it["player"], it["x"], it["y"]]);
    assert_eq!(
        players.iter().flatten().map(place).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn possession_ends_when_its_ball_falls_silent_but_not_for_a_spare_ball() {
    let reading = |sid, millis: i64, x| Reading {
        sid,
        time: Instant::from_micros(millis * 1000),
        place: [x, 0, 0],
        acceleration: 55_000_000,
    };
    // A1 is exactly a metre from the ball. Then B1 kicks a spare one outside the field.
    let (hit, spare) = (reading(4, 10, 2_000), reading(8, 30, -900));
    let [a1, b1] = [reading(13, 0, 3_000), reading(61, 20, -800)];
    let results = soccer::results(&[a1, hit, b1, spare, reading(13, 2_000, 0)]).unwrap();
    let change = |it: &Value| json!([micros(it), it["player"]]);
    let changes: Vec<_> = elements(&results, "holder").iter().map(change).collect();
    assert_eq!(changes, [json!([10_000, "A1"]), json!([1_010_000, null])]);
    assert_eq!(results["hits"].len(), 2);
}

#[test]
fn a_stopwatch_outlasts_a_restart_and_rests_when_nobody_plays() {
    let text = include_str!("queries/team-game.cedr");
    let program = Program::compile_with(text, &soccer::options()).unwrap();
    let holder = program.input("Holder").unwrap();
    let at = |millis: i64| Instant::from_micros(millis * 1000);
    let mut replay = Replay::new(&program);
    replay.push(holder, at(50), &[Datum::Text("A")]).unwrap();
    replay.push(holder, at(80), &[Datum::Text("B")]).unwrap();
    let mut replay = Replay::restore(&program, &replay.save()).unwrap();
    replay.push(holder, at(170), &[Datum::Missing]).unwrap();
    replay.advance(at(86_400_000));

    let last = replay.matches().last().unwrap();
    let values: Vec<_> = last.values().take(3).collect();
    let expected = [Datum::Text("B"), Datum::Float(0.09), Datum::Float(75.0)];
    assert_eq!((last.time(), &values[..]), (at(1_200_200), &expected[..]));
}

#[test]
fn a_simulated_file_is_read_back_and_a_broken_one_refused() {
    let simulate = ["simulate", "--seed", "3", "--side", "1", "--seconds", "1"];
    let rows = Command::new(PROGRAM)
        .args(simulate)
        .output()
        .unwrap()
        .stdout;
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("soccer.csv");
    let read = |rows: &[u8]| {
        std::fs::write(&path, rows).unwrap();
        soccer::read(&path)?.collect::<Result<Vec<_>, _>>()
    };
    assert_eq!(read(&rows).unwrap(), readings(&Match::new(3, 1, 1)));
    assert_ne!(read(&rows).unwrap(), readings(&Match::new(4, 1, 1)));
    let error = read(b"4,7000000,1,north,3,0,0,0,0,0,0,0,0\n").unwrap_err();
    let cause = "the row at 7 us has no whole number for `y`";
    assert!(error.to_string().ends_with(cause), "{error}");
}

#[tokio::test]
async fn any_number_of_peers_gives_the_streams_of_one_process() {
    let game = Match::new(1, 2, 8);
    let readings = thinned(&game, 250_000);
    let expected = soccer::results(&readings).unwrap();
    // The input and one for each worker, none of them empty.
    assert_eq!(expected.len(), 15, "{:?}", expected.keys());
    for count in soccer::SIZES {
        let trial = Trial::start(Path::new(PROGRAM), count).await.unwrap();
        let all = readings.iter().copied().map(Ok);
        soccer::send(&trial.connection, all, None).await.unwrap();
        trial.compare(&expected, game.end).await.unwrap();
    }
}
