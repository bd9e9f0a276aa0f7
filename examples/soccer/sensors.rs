//! The sensors of the DEBS 2013 Grand Challenge, and its file format.

use std::fmt::Write;
use std::path::Path;

use cedro::{Datum, Instant};
use cedro_io::{Events, Input, ReadOptions, Step, TimeUnit, WantedType};

use crate::Failure;

/// The two teams.
pub const TEAMS: [&str; 2] = ["A", "B"];
/// Each player, with the sensors on his legs. The first of each team keeps its goal.
#[rustfmt::skip]
pub const PLAYERS: [(&str, [i64; 2]); 16] = [
    ("A1", [13, 14]), ("A2", [47, 16]), ("A3", [49, 88]), ("A4", [19, 52]),
    ("A5", [53, 54]), ("A6", [23, 24]), ("A7", [57, 58]), ("A8", [59, 28]),
    ("B1", [61, 62]), ("B2", [63, 64]), ("B3", [65, 66]), ("B4", [67, 68]),
    ("B5", [69, 38]), ("B6", [71, 40]), ("B7", [73, 74]), ("B8", [75, 44]),
];

const COLUMNS: [&str; 13] = [
    "sid", "ts", "x", "y", "z", "v", "a", "vx", "vy", "vz", "ax", "ay", "az",
];
/// What the workflow reads of a row.
const FIELDS: [&str; 5] = ["sid", "x", "y", "z", "a"];

/// What one sensor reports at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The sensor.
    pub sid: i64,
    /// Not before zero.
    pub time: Instant,
    /// In millimetres.
    pub place: [i64; 3],
    /// In µm/s².
    pub acceleration: i64,
}

impl Reading {
    /// Appends it as a line of the workflow's input, with its time in seconds.
    pub fn write_event(&self, out: &mut String) {
        let (sid, [x, y, z], a) = (self.sid, self.place, self.acceleration);
        let micros = self.time.as_micros();
        let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
        let _ = writeln!(
            out,
            r#"{{"type":"Sensor","time":{seconds}.{fraction:06},"sid":{sid},"x":{x},"y":{y},"z":{z},"a":{a}}}"#
        );
    }
}

/// The readings of a DEBS 2013 file, in order of time. A broken row gives an error.
pub fn read(
    path: &Path,
) -> Result<impl Iterator<Item = Result<Reading, Failure>> + use<>, Failure> {
    let mut options = ReadOptions::default();
    options.event_type = Some("Sensor".into());
    options.columns = COLUMNS.map(String::from).into();
    options.time_unit = Some(TimeUnit::Picoseconds);
    let add = |wanted: WantedType, name: &&str| wanted.field(name, false);
    let wanted = [FIELDS.iter().fold(WantedType::new("Sensor"), add)];
    let mut events = Events::open(vec![Input::open(path)?], &wanted, &options, |_, _| {})?;

    let name = path.display().to_string();
    Ok(std::iter::from_fn(move || {
        loop {
            return match events.step() {
                Ok(Step::Event(row)) => Some(
                    reading(row.time(), row.values())
                        .map_err(|cause| format!("{name}: {cause}").into()),
                ),
                Ok(Step::Waiting(_)) => continue,
                Ok(Step::End) => None,
                Err(error) => Some(Err(error.into())),
            };
        }
    }))
}

fn reading<'a>(time: Instant, values: impl Iterator<Item = Datum<'a>>) -> Result<Reading, String> {
    let broken = |cause: String| format!("the row at {} us {cause}", time.as_micros());
    if time < Instant::ZERO {
        return Err(broken("has a negative `ts`".into()));
    }
    let mut numbers = [0; FIELDS.len()];
    for ((number, value), field) in numbers.iter_mut().zip(values).zip(FIELDS) {
        match value {
            Datum::Int(whole) => *number = whole,
            Datum::Float(it) if it == it as i64 as f64 => *number = it as i64,
            _ => return Err(broken(format!("has no whole number for `{field}`"))),
        }
    }
    let [sid, x, y, z, acceleration] = numbers;
    Ok(Reading {
        sid,
        time,
        place: [x, y, z],
        acceleration,
    })
}
