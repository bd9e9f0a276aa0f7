//! The steps of a pool give the bytes of a plain replay, whatever crashes and is repeated.

use std::io::Cursor;

use cedro::{Datum, Duration, Instant, Program, Replay};
use cedro_cluster::steps::{
    Arrival, Clock, Dealer, Merger, Partition, Plan, Rejection, RejectionKind, StepError, Timing,
    parse_times, times_header,
};
use cedro_io::{
    Events, Input, MatchFormat, MatchShape, MatchWriter, ReadOptions, Step, WantedType,
};
use cedro_tests::cases::json_line;
use cedro_tests::generate::{self, Language};
use fastrand::Rng;

const SECOND: i64 = 1_000_000;
const MAX_PAYLOAD: usize = 800 << 10;

#[derive(Clone, Default)]
struct Message {
    stamp: i64,
    times: Option<&'static str>,
    clock: Option<String>,
    payload: String,
}

fn events(payload: impl Into<String>) -> Message {
    Message {
        payload: payload.into(),
        ..Message::default()
    }
}

fn clock(clock: Clock) -> Message {
    Message {
        clock: Some(clock.to_string()),
        ..Message::default()
    }
}

fn until(micros: i64) -> Message {
    clock(Clock::Until(Instant::from_micros(micros)))
}

fn give(dealer: &mut Dealer, message: &Message) -> Vec<Rejection> {
    dealer.take(&Arrival {
        sequence: dealer.sequence() + 1,
        stamp: Instant::from_micros(message.stamp),
        times: message.times,
        clock: message.clock.as_deref(),
        payload: message.payload.as_bytes(),
    })
}

/// Takes each of `count` items, and now and then saves a step or goes back to what was saved.
fn with_crashes<S>(
    rng: &mut Rng,
    (mut step, count): (S, usize),
    (save, restore): (impl Fn(&S) -> Vec<u8>, impl Fn(&[u8]) -> S),
    mut take: impl FnMut(&mut S, usize, &mut Rng),
) -> S {
    let (mut next, mut saved, mut crashes) = (0, (0, save(&step)), 2);
    while next < count {
        take(&mut step, next, rng);
        next += 1;
        match rng.usize(..count.max(4)) {
            0 | 1 => saved = (next, save(&step)),
            2 | 3 if crashes > 0 => {
                (next, step, crashes) = (saved.0, restore(&saved.1), crashes - 1)
            }
            _ => {}
        }
    }
    step
}

struct Outcome {
    lines: Vec<String>,
    rejections: Vec<Rejection>,
    dealer: Dealer,
    losses: Vec<String>,
}

fn pool(plan: &Plan, timing: &Timing, input: &[Message], rng: &mut Rng) -> Outcome {
    let (mut batches, mut rejections) = (vec![Vec::new(); plan.partitions()], Vec::new());
    let dealer = with_crashes(
        rng,
        (Dealer::new(plan, timing), input.len()),
        (Dealer::save, |saved: &[u8]| {
            Dealer::restore(plan, timing, saved).unwrap()
        }),
        |dealer, index, rng| {
            rejections.retain(|earlier: &Rejection| earlier.sequence <= index as u64);
            rejections.extend(give(dealer, &input[index]));
            if rng.u8(..4) == 0 || index + 1 == input.len() {
                dealer.flush();
            }
            while let Some((partition, batch)) = dealer.next_batch() {
                assert!(batch.len() < MAX_PAYLOAD);
                batches[partition].push(batch);
            }
        },
    );

    let (mut unread, mut losses) = (Vec::new(), Vec::new());
    for (index, batches) in batches.iter().enumerate() {
        let mut reports = Vec::new();
        let partition = with_crashes(
            rng,
            (Partition::new(plan, index), batches.len()),
            (Partition::save, |saved: &[u8]| {
                Partition::restore(plan, index, saved).unwrap()
            }),
            |partition, next, _| reports.extend(partition.take(&batches[next]).unwrap()),
        );
        losses.extend(partition.losses().iter().map(ToString::to_string));
        unread.push(reports.into_iter());
    }
    let mut reports = Vec::new();
    while !unread.is_empty() {
        let index = rng.usize(..unread.len());
        match unread[index].next() {
            Some(report) => reports.push(report),
            None => drop(unread.swap_remove(index)),
        }
    }

    let mut lines = Vec::new();
    with_crashes(
        rng,
        (Merger::new(plan.partitions()), reports.len()),
        (Merger::save, |saved: &[u8]| {
            Merger::restore(plan.partitions(), saved).unwrap()
        }),
        |merger, index, _| {
            assert!(reports[index].len() < MAX_PAYLOAD);
            merger.take(&reports[index]).unwrap();
            while let Some((number, line)) = merger.next_match() {
                let line = String::from_utf8(line).unwrap();
                if number as usize > lines.len() {
                    lines.push(line.clone());
                }
                assert_eq!(lines[number as usize - 1], line, "match {number} changed");
            }
        },
    );
    Outcome {
        lines,
        rejections,
        dealer,
        losses,
    }
}

fn run(source: &str, timing: &Timing, input: &[Message]) -> Outcome {
    let plan = Plan::new(&Program::compile(source).unwrap(), 3);
    pool(&plan, timing, input, &mut Rng::with_seed(1))
}

/// The matches of one thread that reads a pipe, and how many events were late.
fn replay(program: &Program, text: String, lateness: Duration, until: i64) -> (Vec<String>, u64) {
    let (wanted, inputs) = WantedType::of_program(program);
    let mut options = ReadOptions::default();
    options.lateness = lateness;
    let pipe = vec![Input::pipe("events", Cursor::new(text))];
    let mut events = Events::open(pipe, &wanted, &options, |_, _| {}).unwrap();
    let shapes = program.queries().iter().map(|query| MatchShape {
        event_type: query.event_type(),
        fields: query.fields(),
    });
    let mut out = MatchWriter::new(Vec::new(), MatchFormat::Json, &shapes.collect::<Vec<_>>());
    let mut replay = Replay::new(program);
    loop {
        match events.step().unwrap() {
            Step::Event(event) => {
                replay.advance(event.time());
                if let Some(wanted) = event.wanted_type() {
                    let values: Vec<_> = event.values().collect();
                    replay.push(inputs[wanted], event.time(), &values).unwrap();
                }
            }
            Step::Waiting(_) => {}
            Step::End => break,
        }
    }
    replay.advance(Instant::from_micros(until));
    for it in replay.matches() {
        (out.write(it.query(), it.time(), it.start(), it.values())).unwrap();
    }
    out.flush().unwrap();
    let lines = str::from_utf8(out.get_mut()).unwrap().lines();
    (lines.map(Into::into).collect(), events.report().late)
}

/// `CEDRO_SEEDS=20000` runs that many cases.
#[test]
fn random_queries_give_the_bytes_of_a_replay_despite_crashes_and_disorder() {
    let seeds = std::env::var("CEDRO_SEEDS").map_or(Some(200), |text| text.parse().ok());
    let (seeds, mut divided, mut matched, mut late) = (seeds.unwrap_or(200), 0, 0, 0);
    for seed in 0..seeds {
        let (case, rng) = (
            generate::case(seed, Language::Whole),
            &mut Rng::with_seed(seed),
        );
        let program = Program::compile(&case.source).unwrap();
        let mut lines: Vec<_> = case.events.iter().map(json_line).collect();
        for next in 1..lines.len() {
            if seed % 2 == 1 && rng.u8(..4) == 0 {
                lines.swap(next - 1, next);
            }
        }
        let timing = Timing {
            lateness: Duration::from_micros([0, 0, 300_000, 2_000_000][rng.usize(..4)]),
            ..Timing::default()
        };
        let input = lines.chunks(rng.usize(1..4));
        let mut input: Vec<_> = input.map(|lines| events(lines.join("\n"))).collect();
        input.push(Message {
            times: Some("s"),
            ..until(case.until)
        });

        let plan = Plan::new(&program, rng.usize(1..5));
        let got = pool(&plan, &timing, &input, rng);
        let expected = replay(&program, lines.join("\n"), timing.lateness, case.until);
        let got = (got.lines, got.dealer.counts().late);
        assert_eq!(got, expected, "seed {seed}\n{}", case.source);
        divided += u64::from((0..program.queries().len()).any(|query| plan.divides(query)));
        (matched, late) = (matched + got.0.len() as u64, late + got.1);
    }
    assert!(divided > seeds / 8 && matched > seeds && late > 0);
}

#[test]
fn a_long_jump_of_the_clock_and_large_events_come_in_bounded_messages() {
    let source = "EVENT Tick WHEN EVERY(1 ms)  EVENT Echo WHEN A AS a OUTPUT a.text";
    let large = |time| {
        format!(
            r#"{{"type":"A","time":{time},"text":"{}"}}"#,
            "x".repeat(200_000)
        )
    };
    let text = [0, 0, 0, 0, 0, 3].map(large).join("\n");
    let got = run(
        source,
        &Timing::default(),
        &[events(&text), until(7 * SECOND)],
    );
    let program = Program::compile(source).unwrap();
    assert!(got.lines.len() > 7000);
    assert!(got.lines == replay(&program, text, Duration::ZERO, 7 * SECOND).0);
}

#[test]
fn an_event_or_a_match_that_no_message_could_hold_is_counted() {
    let source = "EVENT Echo WHEN A AS a OUTPUT a.text AS one, a.text AS two";
    let large = |bytes| {
        events(format!(
            r#"{{"type":"A","time":1,"text":"{}"}}"#,
            "x".repeat(bytes)
        ))
    };
    let got = run(
        source,
        &Timing::default(),
        &[600_000, 300_000, 1].map(large),
    );
    assert_eq!(
        got.lines,
        [r#"{"type":"Echo","time":1,"start":1,"one":"x","two":"x"}"#]
    );
    assert!(got.rejections[0].reason.contains("over 512 KiB"));
    assert_eq!(got.losses, ["matches of over 512 KiB were left out: 1"]);
}

#[test]
fn bad_and_late_events_are_described_and_cost_no_other_event() {
    let payload = "{\"type\":\"A\",\"time\":5}\n{\"type\":\"A\",\"time\":\"soon\"}\nnonsense\n\
        {\n  \"type\": oops\n}\n{\"type\":\"A\",\"time\":3.5}\n{\n \"type\":\"A\",\"time\":6\n}";
    let strange = Message {
        clock: Some("rewind".into()),
        ..Message::default()
    };
    let input = [
        events(payload),
        events(""),
        strange,
        events("x\n".repeat(500)),
    ];
    let got = run("EVENT Seen WHEN A", &Timing::default(), &input);
    assert_eq!(got.lines.len(), 2);
    let places = got.rejections.iter().map(|it| (it.sequence, it.line));
    let expected = [(1, 2), (1, 3), (1, 4), (1, 7), (2, 1), (3, 1)];
    assert_eq!(places.take(6).collect::<Vec<_>>(), expected);
    assert_eq!(got.rejections[3].kind, RejectionKind::Late);
    assert!(got.rejections[3].reason.contains("1.5 s behind"));
    let counts = got.dealer.counts();
    assert_eq!((counts.events, counts.bad, counts.late), (2, 505, 1));
    assert_eq!(got.rejections.len(), 106);
}

#[test]
fn matches_have_times_in_the_style_of_the_first() {
    for (times, time, printed) in [
        (Some("ms"), r#","time":1500"#, "1500"),
        (None, r#","time":1700000000500"#, "1700000000500"),
        (
            None,
            r#","time":"2024-01-31 18:30""#,
            r#""2024-01-31T18:30:00Z""#,
        ),
        (
            Some("date +01:00"),
            r#","time":"2024-01-31T18:30Z""#,
            r#""2024-01-31T19:30:00+01:00""#,
        ),
        (None, "", r#""1970-01-01T00:00:00Z""#),
    ] {
        let message = Message {
            times,
            ..events(format!(r#"{{"type":"A"{time}}}"#))
        };
        let got = run("EVENT Seen WHEN A", &Timing::default(), &[message]);
        let expected = format!(r#"{{"type":"Seen","time":{printed},"start":{printed}}}"#);
        assert_eq!(got.lines, [expected]);
    }
    for header in ["s", "ms", "us", "ns", "ps", "date", "date +01:00"] {
        assert_eq!(times_header(&parse_times(header).unwrap()), header);
    }
}

#[test]
fn a_restored_dealer_remembers_whether_the_day_comes_first() {
    let plan = Plan::new(&Program::compile("EVENT Seen WHEN A").unwrap(), 1);
    let mut dealer = Dealer::new(&plan, &Timing::default());
    give(&mut dealer, &events(r#"{"type":"A","time":"31/01/2024"}"#));
    let mut dealer = Dealer::restore(&plan, &Timing::default(), &dealer.save()).unwrap();
    assert_eq!(
        give(&mut dealer, &events(r#"{"type":"A","time":"01/02/2024"}"#)),
        []
    );
}

#[test]
fn under_the_wall_clock_an_event_from_the_future_makes_no_other_late() {
    let timing = Timing {
        wall_clock: true,
        ..Timing::default()
    };
    let at = |second: i64, message| Message {
        stamp: second * SECOND,
        ..message
    };
    let beat = |time| events(format!(r#"{{"type":"Beat","id":{time},"time":{time}}}"#));
    let input = [
        at(100, beat(130)),
        at(101, beat(9000)),
        at(102, beat(102)),
        at(139, clock(Clock::Tick)),
    ];
    let source = "EVENT Silent WHEN UNLESS(Beat, Beat, 10 s) PARTITION BY id";
    let got = run(source, &timing, &input);
    assert_eq!(
        got.lines,
        [r#"{"type":"Silent","time":112,"start":102,"id":102}"#]
    );
    assert_eq!((got.rejections.len(), got.rejections[0].sequence), (1, 2));
    let got = run(
        source,
        &timing,
        &[&input[..], &[at(140, clock(Clock::Tick))]].concat(),
    );
    assert_eq!(got.lines.len(), 2);
}

#[test]
fn a_message_that_is_early_damaged_or_foreign_is_refused() {
    let plan = |source| Plan::new(&Program::compile(source).unwrap(), 1);
    let (other, plan) = (plan("EVENT Seen WHEN B"), plan("EVENT Seen WHEN A"));
    let mut dealer = Dealer::new(&plan, &Timing::default());
    let batches = [1, 2].map(|time| {
        give(
            &mut dealer,
            &events(format!(r#"{{"type":"A","time":{time}}}"#)),
        );
        dealer.flush();
        dealer.next_batch().unwrap().1
    });
    let mut partition = Partition::new(&plan, 0);
    assert_eq!(partition.take(&batches[1]).err(), Some(StepError::Gap));
    assert_eq!(
        partition.take(&batches[0][..20]).err(),
        Some(StepError::Damaged)
    );
    let foreign = Some(StepError::Foreign);
    assert_eq!(Partition::new(&other, 0).take(&batches[0]).err(), foreign);
    assert_eq!(
        Partition::restore(&other, 0, &partition.save()).err(),
        foreign
    );
    assert_eq!(
        Dealer::restore(&other, &Timing::default(), &dealer.save()).err(),
        foreign
    );

    let reports = batches.map(|batch| partition.take(&batch).unwrap().next().unwrap());
    assert_eq!(Merger::new(1).take(&reports[1]), Err(StepError::Gap));
}

/// Stored states hold their keys, so these may never change.
#[test]
fn keys_keep_their_partitions() {
    let program = Program::compile("EVENT Twice WHEN SEQUENCE(A, A) PARTITION BY id").unwrap();
    let division = cedro::parts::Division::new(&program, 256);
    let input = program.input("A").unwrap();
    let partition = |key| division.routes(input, [key].into_iter()).next().unwrap().0;
    let keys = [
        Datum::Int(7),
        Datum::Float(7.0),
        Datum::Text("7"),
        Datum::Float(2.5),
        Datum::Text("2.5"),
        Datum::Text("kitchen"),
        Datum::Bool(true),
        Datum::Missing,
    ];
    assert_eq!(keys.map(partition), [83, 83, 83, 23, 23, 214, 158, 0]);
}
