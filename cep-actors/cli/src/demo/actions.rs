//! What a visitor can make happen, as scripts.

/// One thing that somebody does.
#[derive(Clone, Copy)]
pub enum Step {
    /// A button of the keypad, with the right code or not.
    Key(&'static str, bool),
    /// Makes a device active for so many seconds.
    Trip(&'static str, f64),
    /// The residents go out, if they are in.
    Leave,
    /// They come in, if they are out.
    Return,
}

use Step::{Key, Leave, Return, Trip};

pub struct Action {
    pub id: &'static str,
    pub label: &'static str,
    /// Each step after so many seconds.
    pub script: &'static [(f64, Step)],
}

pub const ACTIONS: [Action; 8] = [
    Action {
        id: "arm-away",
        label: "Arm and leave",
        script: &[(0.0, Key("arm_all_zones", true)), (1.0, Leave)],
    },
    Action {
        id: "arm-stay",
        label: "Arm and stay in",
        script: &[(0.0, Key("arm_day_zones", true))],
    },
    Action {
        id: "disarm",
        label: "Disarm",
        script: &[(0.0, Key("disarm", true)), (2.0, Return)],
    },
    Action {
        id: "break-in",
        label: "Break in",
        script: &[
            (0.0, Trip("patio_door", 30.0)),
            (2.0, Trip("lounge_motion", 4.0)),
            (5.0, Trip("hall_motion", 4.0)),
        ],
    },
    Action {
        id: "front-door",
        label: "Open the front door",
        script: &[
            (0.0, Trip("front_door", 3.0)),
            (1.0, Trip("hall_motion", 4.0)),
        ],
    },
    Action {
        id: "wrong-code",
        label: "Type a wrong code",
        script: &[(0.0, Key("disarm", false))],
    },
    Action {
        id: "smoke",
        label: "Burn the toast",
        script: &[(0.0, Trip("landing_smoke", 10.0))],
    },
    Action {
        id: "leak",
        label: "Spring a leak",
        script: &[(0.0, Trip("boiler_leak", 10.0))],
    },
];
