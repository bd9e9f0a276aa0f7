//! A simulated match. It is scripted as moments at which something happens to the ball, so who
//! hit it and when is known without looking at the readings. Between moments all move in straight
//! lines. Lengths are in millimetres and times in microseconds.

use std::f64::consts::{PI, TAU};

use cedro::Instant;
use fastrand::Rng;

use super::{PLAYERS, Reading};

/// When the readings begin: about where the real match's clock stands.
pub const KICK_OFF: Instant = Instant::from_micros(10_753_000_000);
const BALL: i64 = 4;
const REFEREE: [i64; 2] = [105, 106];
const BALL_PERIOD: i64 = 500;
const LEG_PERIOD: i64 = 5_000;
/// How long the ball's acceleration lasts at a moment.
const PULSE: i64 = 8_000;
/// How long before and after a moment everything rests, so that its distances are as scripted.
const REST: i64 = 10_000;
/// The most that a coordinate is off by. A distance is then off by less than 53.
const NOISE: i64 = 15;

type Point = [f64; 2];

/// What happens at a moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A hit, from up to 0.94 m.
    Pass,
    /// A hit with an opponent's leg also within a metre, but further.
    Duel,
    /// No hit: the ball is jolted with the nearest leg 1.06 to 1.2 m away.
    Bounce,
    /// No hit: a leg is at the ball, which accelerates at 50 to just under 55 m/s².
    Graze,
    /// No hit: the ball comes off the referee.
    Referee,
    /// The ball has rolled over the line, and nobody has it.
    Out,
}

/// One step of the script.
#[derive(Clone, Debug)]
pub struct Moment {
    /// What happens.
    pub kind: Kind,
    /// When it begins.
    pub time: Instant,
    /// Who is nearest to the ball.
    pub player: &'static str,
    /// The ball's place, and then those of each person's two legs.
    places: Vec<Point>,
}

/// A match whose truth is known.
pub struct Match {
    /// The script. It goes on a little past the readings.
    pub moments: Vec<Moment>,
    /// When the readings end.
    pub end: Instant,
    sensors: Vec<i64>,
    seed: u64,
}

impl Match {
    /// A match of `side` players a team, from one to eight, and a referee.
    pub fn new(seed: u64, side: usize, seconds: u32) -> Self {
        use Kind::*;
        let mut rng = Rng::with_seed(seed);
        let players = [&PLAYERS[..side], &PLAYERS[8..8 + side]].concat();
        let legs = players.iter().flat_map(|(_, legs)| *legs).chain(REFEREE);
        let end = KICK_OFF.as_micros() + i64::from(seconds) * 1_000_000;

        let anywhere = |_| [between(&mut rng, 2e3, 9e3), between(&mut rng, -4e3, 4e3)];
        let mut people: Vec<Point> = (0..=2 * side).map(anywhere).collect();
        let (mut deck, mut moments) = (vec![Pass, Graze], Vec::<Moment>::new());
        while moments.last().is_none_or(|it| it.time.as_micros() < end) {
            if deck.is_empty() {
                deck = vec![Pass, Pass, Duel, Duel, Bounce, Graze, Referee, Out];
                rng.shuffle(&mut deck);
            }
            let (kind, actor) = (deck.remove(0), rng.usize(..2 * side));
            let places = stage(kind, actor, &mut people, &mut rng);
            let time = moments
                .last()
                .map_or(KICK_OFF.as_micros() - REST * 2, |last| {
                    // The ball flies at up to 20 m/s, and people run at up to 9.
                    let speeds = [20e-3].into_iter().chain(std::iter::repeat(9e-3));
                    let ways = last.places.iter().zip(&places).zip(speeds);
                    let needs = ways.map(|((&from, &to), speed)| distance(from, to) / speed);
                    let need = needs.fold(300_000.0, f64::max) as i64;
                    last.time.as_micros() + need / BALL_PERIOD * BALL_PERIOD
                });
            moments.push(Moment {
                kind,
                time: Instant::from_micros(time),
                player: players[actor].0,
                places,
            });
        }
        Self {
            moments,
            end: Instant::from_micros(end),
            sensors: [BALL].into_iter().chain(legs).collect(),
            seed,
        }
    }

    /// The true changes of possession: each hit with its player, and each time that the ball
    /// crosses the line.
    pub fn truth(&self) -> Vec<(Instant, Option<&'static str>)> {
        let change = |pair: &[Moment]| match pair[1].kind {
            Kind::Pass | Kind::Duel => Some((pair[1].time, Some(pair[1].player))),
            Kind::Out => {
                let [from, to] = [0, 1].map(|it| pair[it].places[0][0]);
                let (start, length) = flight(pair);
                let time = start + (length as f64 * from / (from - to)) as i64;
                (from > 0.0).then_some((Instant::from_micros(time), None))
            }
            _ => None,
        };
        let changes = self.moments.windows(2).filter_map(change);
        changes.filter(|&(time, _)| time < self.end).collect()
    }

    /// The ball's readings at 2,000 Hz and the legs' at 200 Hz, in order of time. Each comes with
    /// the sensor's true velocity, in m/s.
    pub fn readings(&self) -> impl Iterator<Item = (Reading, [f64; 2])> {
        let ball = (0..LEG_PERIOD / BALL_PERIOD).map(|it| (it * BALL_PERIOD, 0));
        let legs = (1..self.sensors.len()).map(|it| (it as i64 * 1_237 % LEG_PERIOD, it));
        let mut round: Vec<_> = ball.chain(legs).collect();
        round.sort();

        let mut rng = Rng::with_seed(!self.seed);
        (KICK_OFF.as_micros()..self.end.as_micros())
            .step_by(LEG_PERIOD as usize)
            .flat_map(move |start| {
                round
                    .clone()
                    .into_iter()
                    .map(move |it| (start + it.0, it.1))
            })
            .map(move |(time, sensor)| self.measure(time, sensor, &mut rng))
    }

    fn measure(&self, time: i64, sensor: usize, rng: &mut Rng) -> (Reading, [f64; 2]) {
        let next = (self.moments).partition_point(|it| it.time.as_micros() <= time);
        let pair = &self.moments[next - 1..=next];
        let (from, to) = (pair[0].places[sensor], pair[1].places[sensor]);
        let (start, length) = flight(pair);
        let part = (time - start) as f64 / length as f64;
        let [x, y] = [0, 1].map(|it| from[it] + (to[it] - from[it]) * part.clamp(0.0, 1.0));
        let velocity = [0, 1].map(|it| match (0.0..1.0).contains(&part) {
            true => (to[it] - from[it]) * 1e3 / length as f64,
            false => 0.0,
        });

        let is_pulse = time - pair[0].time.as_micros() < PULSE;
        let acceleration = match pair[0].kind {
            // Legs often pass the ball's threshold, which must not count.
            _ if sensor > 0 => rng.i64(0..80_000_000),
            _ if !is_pulse => rng.i64(0..20_000_000),
            Kind::Out => rng.i64(0..20_000_000),
            Kind::Graze => rng.i64(50_000_000..55_000_000),
            Kind::Duel => 55_000_000,
            _ => rng.i64(55_000_000..200_000_000),
        };
        let reading = Reading {
            sid: self.sensors[sensor],
            time: Instant::from_micros(time),
            place: [x, y, 100.0].map(|it| it.round() as i64 + rng.i64(-NOISE..=NOISE)),
            acceleration,
        };
        (reading, velocity)
    }
}

/// Moves the people, of whom the last is the referee, and gives the places of a moment.
fn stage(kind: Kind, actor: usize, people: &mut [Point], rng: &mut Rng) -> Vec<Point> {
    let (referee, side) = (people.len() - 1, people.len() / 2);
    let actor = if kind == Kind::Referee {
        referee
    } else {
        actor
    };
    let near = toward(people[actor], rng.f64() * TAU, 1_500.0);
    let ball = match kind {
        Kind::Out => [-1_000.0, near[1]],
        _ => [near[0].clamp(2e3, 12e3), near[1].clamp(-6e3, 6e3)],
    };
    let opponents = if actor < side { side..referee } else { 0..side };
    let way = |&it: &usize| distance(people[it], ball) as i64;
    let rival = opponents.min_by_key(way).filter(|_| kind == Kind::Duel);

    let (angle, close) = (rng.f64() * TAU, between(rng, 200.0, 800.0));
    let mut places = vec![ball];
    for (person, place) in people.iter_mut().enumerate() {
        let (angle, gap) = match kind {
            Kind::Pass if person == actor => (angle, between(rng, 200.0, 940.0)),
            Kind::Bounce if person == actor => (angle, between(rng, 1_060.0, 1_200.0)),
            Kind::Duel | Kind::Graze | Kind::Referee if person == actor => (angle, close),
            _ if Some(person) == rival => (angle + PI, close + 120.0),
            _ => {
                let [x, y] = toward(*place, rng.f64() * TAU, 1_000.0);
                let gap = distance([x, y], ball).clamp(1_500.0, 12_000.0);
                ((y - ball[1]).atan2(x - ball[0]), gap)
            }
        };
        *place = toward(ball, angle, gap);
        let mut legs = [*place, toward(ball, angle, gap + 300.0)];
        rng.shuffle(&mut legs);
        places.extend(legs);
    }
    places
}

/// When the way between two moments begins, and how long it takes.
fn flight(pair: &[Moment]) -> (i64, i64) {
    let start = pair[0].time.as_micros() + REST;
    (start, pair[1].time.as_micros() - REST - start)
}

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn toward([x, y]: Point, angle: f64, length: f64) -> Point {
    [x + length * angle.cos(), y + length * angle.sin()]
}

fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// A row of a DEBS 2013 file. The acceleration has the direction of the velocity.
pub fn debs_row(reading: &Reading, velocity: [f64; 2]) -> String {
    let (sid, [x, y, z], a) = (reading.sid, reading.place, reading.acceleration);
    let (micros, angle) = (reading.time.as_micros(), velocity[1].atan2(velocity[0]));
    let v = (distance(velocity, [0.0; 2]) * 1e6) as i64;
    let [dx, dy] = toward([0.0; 2], angle, 1e4).map(|it| it.round() as i64);
    format!("{sid},{micros}000000,{x},{y},{z},{v},{a},{dx},{dy},0,{dx},{dy},0")
}
