//! Filters and events over few values, so that many of them meet at the edges.

use cedro::Instant;
use fastrand::Rng;

use crate::{Event, Filter};

const LITERALS: &str = "0|1|1|2|-1|1.0|1.5|-0.0|9007199254740993|9007199254740992.0|\
                        9223372036854775807|1e19|'1'|'1.0'|'10'|'a'|'ab'|'b'|''|TRUE|FALSE|NULL";
const PIECES: &str = "|a|a|b|ab|bc|1|é|abcdefghij|cdefghijk";
const PATTERNS: &str = "%|a%|%b|%b%|ab|a_|a%c|_b%|%a%c%|1%|%%b|";
const VALUES: &str = r#"null|true|false|-1|0|-0.0|0.5|1|1.0|1.25|1.5|2|10|9007199254740992|9007199254740993|9223372036854775807|9223372036854775808|1e19|1e999|NaN|01|"1"|" 1"|"1.0"|"10"|"2"|""|"a"|"A"|"ab"|"abc"|"b"|"bab"|"ac"|"aé"|"abcdefghijk"|"xcdefghijk"|[1]|{"z":1}"#;
const OPAQUE: &str = "x > y|x = y|x + y = 2|x - (y - 1) > 0|-x < -1|x.z = 1|coalesce(x, y, 0) = 1|\
                      if(y, x, 2) = 2|x IN (y, 1)|hour(time) < 9|time_of_day(time) >= 09:00|\
                      in_box(x, y, 0, 0, 1, 2)|round(x / 2) % 2 = 1|(x > 0) = (y > 0)|TRUE|NULL|\
                      left(x, 1) = 'a'|type = 'a'|in_polygon(x, y, -1, -1, 3, -1, 0, 4)";

/// `CEDRO_SEED` tries other cases.
pub fn rng() -> Rng {
    let seed = std::env::var("CEDRO_SEED").ok();
    Rng::with_seed(seed.and_then(|it| it.parse().ok()).unwrap_or(0))
}

fn pick(rng: &mut Rng, choices: &'static str) -> &'static str {
    rng.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
}

pub fn condition(rng: &mut Rng, depth: u8) -> String {
    let value = pick(rng, "x|x|x|x|x|x|X|y|lower(x)|abs(x)");
    let (a, b, not) = (
        pick(rng, LITERALS),
        pick(rng, LITERALS),
        pick(rng, "||NOT "),
    );
    let operator = pick(rng, "=|=|!=|<|<=|>|>=");
    match rng.u8(..if depth == 0 { 12 } else { 22 }) {
        0..=2 => format!("{value} {operator} {a}"),
        3 => format!("{a} {operator} {value}"),
        4 => format!("{value} {not}IN ({a}, {b})"),
        5 => format!("{value} {not}BETWEEN {a} AND {b}"),
        6 => format!("{value}{}", pick(rng, "| IS NULL| IS NOT NULL")),
        7 => format!("{value} {not}LIKE '{}'", pick(rng, PATTERNS)),
        8..=10 => {
            let test = pick(rng, "starts_with|ends_with|contains");
            format!("{not}{test}({value}, '{}')", pick(rng, PIECES))
        }
        11 => pick(rng, OPAQUE).into(),
        12..=14 => format!("NOT ({})", condition(rng, depth - 1)),
        _ => {
            let (left, right) = (condition(rng, depth - 1), condition(rng, depth - 1));
            format!("({left}) {} ({right})", pick(rng, "AND|OR"))
        }
    }
}

pub fn filters(rng: &mut Rng, count: usize) -> Vec<Filter> {
    let one = |_| {
        let event_type = pick(rng, "A|A|A|A|A|a|B|*");
        super::filter(&match rng.u8(..60) {
            0 => event_type.into(),
            _ => format!("{event_type}({})", condition(rng, 2)),
        })
    };
    (0..count).map(one).collect()
}

/// In order of time. Each value is an `x` three times.
pub fn events(rng: &mut Rng) -> Vec<Event> {
    let mut objects = vec![
        ("A", "{}".to_owned()),
        ("a", r#"{"x":1,"X":"a","x.z":1}"#.into()),
    ];
    for x in VALUES.split('|') {
        for event_type in ["A", "a", pick(rng, "A|B|C")] {
            let (name, y) = (pick(rng, "x|X"), pick(rng, VALUES));
            objects.push((event_type, format!(r#"{{"{name}": {x}, "y": {y}}}"#)));
        }
    }
    rng.shuffle(&mut objects);
    let event = |((event_type, json), at): (_, i64)| {
        Event::new(event_type, Instant::from_micros(at * 600_000_000), json)
    };
    objects.into_iter().zip(0..).map(event).collect()
}
