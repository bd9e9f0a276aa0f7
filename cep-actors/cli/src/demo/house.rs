//! The simulated house. It knows nothing of the alarm, and its devices speak as zigbee2mqtt's do.
//! Times are seconds on a steady clock.

use serde_json::{Value as Json, json};

use super::actions::Step;

#[derive(Clone, Copy)]
enum Kind {
    Door,
    Window,
    Motion,
    Smoke,
    Leak,
}

/// The zones of the home alarm's constants, with their rooms.
const ZONES: [(&str, &str, Kind); 8] = [
    ("front_door", "hall", Kind::Door),
    ("hall_motion", "hall", Kind::Motion),
    ("patio_door", "lounge", Kind::Door),
    ("lounge_motion", "lounge", Kind::Motion),
    ("kitchen_window", "kitchen", Kind::Window),
    ("boiler_leak", "kitchen", Kind::Leak),
    ("bedroom_window", "bedroom", Kind::Window),
    ("landing_smoke", "landing", Kind::Smoke),
];
const ROOMS: [&str; 5] = ["hall", "lounge", "kitchen", "bedroom", "landing"];
/// The rooms that have a thermometer, and how warm they are kept.
const HEATED: [(&str, f64); 3] = [("lounge", 21.0), ("kitchen", 22.5), ("bedroom", 18.5)];
const OUTDOORS: f64 = 6.0;
/// How often the thermometers and the meter report.
const READING_EVERY: f64 = 3.0;
/// Steps beyond this many are refused until some have been taken.
const MOST_STEPS: usize = 256;

struct Zone {
    active_until: f64,
    /// What it last reported, and when it reports again without a change.
    reported: bool,
    next_report: f64,
}

pub struct House {
    zones: [Zone; ZONES.len()],
    celsius: [f64; HEATED.len()],
    watts: f64,
    kettle_until: f64,
    is_lived_in: bool,
    script: Vec<(f64, Step)>,
    key_presses: u64,
    last_reading: f64,
    next_move: f64,
    random: fastrand::Rng,
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

impl House {
    pub fn new() -> Self {
        Self {
            zones: std::array::from_fn(|index| Zone {
                active_until: 0.0,
                reported: false,
                next_report: 4.0 * index as f64,
            }),
            celsius: HEATED.map(|(_, celsius)| celsius),
            watts: 0.0,
            kettle_until: 0.0,
            is_lived_in: true,
            script: Vec::new(),
            key_presses: 0,
            last_reading: -READING_EVERY,
            next_move: 10.0,
            random: fastrand::Rng::with_seed(8),
        }
    }

    /// False if too much is under way already.
    pub fn begin(&mut self, script: &[(f64, Step)], now: f64) -> bool {
        let has_room = self.script.len() + script.len() <= MOST_STEPS;
        let steps = script.iter().filter(|_| has_room);
        (self.script).extend(steps.map(|&(delay, step)| (now + delay, step)));
        has_room
    }

    /// Lives on until `now`, and gives the events that its devices send.
    pub fn advance(&mut self, now: f64) -> Vec<Json> {
        let mut events = Vec::new();
        let due: Vec<_> = self.script.extract_if(.., |it| it.0 <= now).collect();
        for (_, step) in due {
            events.extend(self.take(step, now));
        }
        if self.is_lived_in && now >= self.next_move {
            self.move_about(now);
        }
        for (zone, (name, _, kind)) in self.zones.iter_mut().zip(ZONES) {
            let is_active = now < zone.active_until;
            if is_active != zone.reported || now >= zone.next_report {
                (zone.reported, zone.next_report) = (is_active, now + 120.0);
                let (field, value) = match kind {
                    Kind::Door | Kind::Window => ("contact", !is_active),
                    Kind::Motion => ("occupancy", is_active),
                    Kind::Smoke => ("smoke", is_active),
                    Kind::Leak => ("water_leak", is_active),
                };
                events.push(json!({ "type": "Device", "device": name, field: value }));
            }
        }
        if now - self.last_reading >= READING_EVERY {
            self.measure(now);
            events.extend(self.readings());
        }
        events
    }

    fn take(&mut self, step: Step, now: f64) -> Option<Json> {
        match step {
            Step::Key(button, is_right) => {
                self.key_presses += 1;
                return Some(json!({
                    "type": "Device",
                    "device": "keypad",
                    "action": button,
                    "action_code": if is_right { "2580" } else { "1111" },
                    "action_transaction": self.key_presses,
                }));
            }
            Step::Trip(name, seconds) => self.trip(name, now + seconds),
            Step::Leave | Step::Return => {
                let is_in = matches!(step, Step::Return);
                if std::mem::replace(&mut self.is_lived_in, is_in) != is_in {
                    self.trip("front_door", now + 2.0);
                    self.trip("hall_motion", now + 2.0);
                }
            }
        }
        None
    }

    fn trip(&mut self, name: &str, until: f64) {
        if let Some(index) = ZONES.iter().position(|zone| zone.0 == name) {
            self.zones[index].active_until = until;
        }
    }

    fn move_about(&mut self, now: f64) {
        self.next_move = now + 6.0 + 10.0 * self.random.f64();
        match self.random.u8(..8) {
            0 if now > self.kettle_until + 45.0 => self.kettle_until = now + 25.0,
            0..4 => self.trip("hall_motion", now + 4.0),
            _ => self.trip("lounge_motion", now + 5.0),
        }
    }

    /// Each room drifts towards its thermostat, or towards the outdoors while something is open.
    fn measure(&mut self, now: f64) {
        let passed = now - std::mem::replace(&mut self.last_reading, now);
        for ((celsius, (room, kept)), phase) in self.celsius.iter_mut().zip(HEATED).zip(0..) {
            let is_open = self.zones.iter().zip(ZONES).any(|(zone, (_, own, kind))| {
                zone.reported && own == room && matches!(kind, Kind::Door | Kind::Window)
            });
            let heated = kept + 0.7 * (now / 45.0 + 2.0 * f64::from(phase)).sin();
            let target = if is_open { OUTDOORS } else { heated };
            let drift = (target - *celsius) * (1.0 - (-passed / 25.0).exp());
            *celsius = tenths(*celsius + drift + 0.2 * (self.random.f64() - 0.5));
        }
        let loads = [
            (true, 70.0),
            (now % 100.0 < 40.0, 110.0),
            (self.is_lived_in, 160.0),
            (now < self.kettle_until, 2000.0),
        ];
        let watts: f64 = loads.iter().filter(|it| it.0).map(|it| it.1).sum();
        self.watts = (watts + 30.0 * self.random.f64()).round();
    }

    fn readings(&self) -> impl Iterator<Item = Json> {
        let rooms = HEATED.iter().zip(self.celsius);
        rooms
            .map(|(room, it)| json!({ "type": "Temperature", "room": room.0, "celsius": it }))
            .chain([json!({ "type": "Power", "watts": self.watts })])
    }

    /// The name, unit and present value of each thermometer, and of the meter.
    pub fn gauges(&self) -> impl Iterator<Item = (String, &'static str, f64)> {
        let rooms = HEATED.iter().zip(self.celsius);
        rooms
            .map(|(room, celsius)| (format!("{}_temperature", room.0), "°C", celsius))
            .chain([("power".into(), "W", self.watts)])
    }

    /// The rooms with their devices. The keypad and the siren show what the alarm has told them.
    pub fn rooms(&self, mode: &str, is_sounding: bool) -> Json {
        let zones = self.zones.iter().zip(ZONES);
        let zones = zones.map(|(zone, (name, room, kind))| {
            let (kind, quiet, active) = match kind {
                Kind::Door => ("door", "closed", "open"),
                Kind::Window => ("window", "closed", "open"),
                Kind::Motion => ("motion", "still", "motion"),
                Kind::Smoke => ("smoke", "clear", "smoke"),
                Kind::Leak => ("leak", "dry", "wet"),
            };
            let state = if zone.reported { active } else { quiet };
            (room, device(name, kind, state, zone.reported))
        });
        let thermometers = HEATED.iter().zip(self.celsius).map(|(&(room, _), it)| {
            let (name, state) = (format!("{room}_temperature"), format!("{it:.1} °C"));
            (room, device(&name, "thermometer", &state, false))
        });
        let sound = if is_sounding { "sounding" } else { "silent" };
        let power = format!("{} W", self.watts);
        let others = [
            ("hall", device("keypad", "keypad", mode, false)),
            ("landing", device("siren", "siren", sound, is_sounding)),
            ("kitchen", device("power", "meter", &power, false)),
        ];
        let devices: Vec<_> = zones.chain(thermometers).chain(others).collect();
        let room = |name| {
            let own = devices.iter().filter(|it| it.0 == name).map(|it| &it.1);
            json!({ "name": name, "devices": own.collect::<Vec<_>>() })
        };
        ROOMS.into_iter().map(room).collect()
    }
}

fn device(name: &str, kind: &str, state: &str, is_active: bool) -> Json {
    json!({ "name": name, "kind": kind, "state": state, "active": is_active })
}
