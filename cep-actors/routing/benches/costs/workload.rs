//! Sites, sensors, subscribers and readings, all from one seed.

use cedro_routing::{Event, Filter};
use fastrand::Rng;

const CHILDREN: usize = 4;
const SITES_A_SENSOR: usize = 5;
const SUBSCRIBERS_A_SITE: usize = 10;
const READINGS_A_SITE: usize = 20;
const TYPES: usize = 20;
const VALUES: u32 = 1000;

/// What subscribers want.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// Every reading of one sensor anywhere.
    Feeds,
    /// Rare high readings: of one sensor anywhere or, for one subscriber in ten, of a type.
    Alarms,
    /// Every reading of one sensor at the subscriber's site or next to it.
    Nearby,
}

/// The sites form a tree, with site 0 at its root.
pub fn parent(site: usize) -> Option<usize> {
    site.checked_sub(1).map(|before| before / CHILDREN)
}

/// The site and those above it, the root last.
pub fn ancestry(site: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(site), |&site| parent(site))
}

pub struct Subscriber {
    pub site: usize,
    sensor: usize,
    /// It wants all sensors of that one's type.
    whole_type: bool,
    least: u32,
}

pub struct Reading {
    pub sensor: usize,
    value: u32,
}

pub struct Workload {
    pub sites: usize,
    /// The site of each.
    pub sensors: Vec<usize>,
    pub subscribers: Vec<Subscriber>,
    pub readings: Vec<Reading>,
}

impl Workload {
    pub fn new(sites: usize, interest: Interest, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let count = sites.div_ceil(SITES_A_SENSOR);
        let sensors: Vec<_> = (0..count).map(|_| rng.usize(..sites)).collect();
        let subscriber = |_| {
            let sensor = rng.usize(..count);
            let home = sensors[sensor];
            let is_near = |&site: &usize| {
                site == home || parent(site) == Some(home) || parent(home) == Some(site)
            };
            let site = match interest {
                Interest::Nearby => rng.choice(Vec::from_iter((0..sites).filter(is_near))),
                _ => rng.choice(0..sites),
            };
            let is_alarm = interest == Interest::Alarms;
            Subscriber {
                site: site.unwrap_or(home),
                sensor,
                whole_type: is_alarm && rng.u8(..10) == 0,
                least: if is_alarm {
                    VALUES - rng.u32(1..=10)
                } else {
                    0
                },
            }
        };
        let subscribers = (0..sites * SUBSCRIBERS_A_SITE).map(subscriber).collect();
        let reading = |_| Reading {
            sensor: rng.usize(..count),
            value: rng.u32(..VALUES),
        };
        Self {
            sites,
            readings: (0..sites * READINGS_A_SITE).map(reading).collect(),
            sensors,
            subscribers,
        }
    }
}

fn filter(sensor: usize, condition: &str) -> Filter {
    let text = format!("Type{}({condition})", sensor % TYPES);
    text.parse().expect("a filter")
}

pub fn advertisement(sensor: usize) -> Filter {
    filter(sensor, &format!("sensor = {sensor}"))
}

impl Subscriber {
    pub fn filter(&self) -> Filter {
        let Self { sensor, least, .. } = *self;
        let condition = match (self.whole_type, least) {
            (true, _) => format!("value >= {least}"),
            (false, 0) => format!("sensor = {sensor}"),
            (false, _) => format!("sensor = {sensor} AND value >= {least}"),
        };
        filter(sensor, &condition)
    }

    /// What its filter means, worked out without one.
    pub fn wants(&self, reading: &Reading) -> bool {
        reading.value >= self.least
            && match self.whole_type {
                true => reading.sensor % TYPES == self.sensor % TYPES,
                false => reading.sensor == self.sensor,
            }
    }
}

impl Reading {
    pub fn event(&self) -> Event {
        let Self { sensor, value } = self;
        let json = format!(r#"{{"sensor":{sensor},"value":{value}}}"#);
        Event::new(
            format!("Type{}", sensor % TYPES),
            cedro::Instant::ZERO,
            json,
        )
    }
}
