//! What the alarm is doing, as far as its matches tell.

use cedro_gateway::StoredMatch;
use serde_json::Value as Json;

pub struct Panel {
    pub mode: &'static str,
    /// The id of the last match that it has seen.
    pub seen: u64,
}

impl Panel {
    pub fn new() -> Self {
        Self {
            mode: "disarmed",
            seen: 0,
        }
    }

    /// Gives whether the siren is to sound, if the match says so.
    pub fn take(&mut self, found: &StoredMatch) -> Option<bool> {
        self.seen = found.id;
        match found.event_type.as_str() {
            "Siren_on" => return Some(true),
            "Siren_off" => return Some(false),
            "Panel" => {
                let fields: Json = serde_json::from_str(&found.json).unwrap_or_default();
                self.mode = match fields["mode"].as_str() {
                    Some("disarm") => "disarmed",
                    Some("exit_delay") => "arming",
                    Some("arm_day_zones") => "stay",
                    Some("arm_all_zones") => "away",
                    Some("entry_delay") => "entry",
                    Some("in_alarm") => "alarm",
                    _ => self.mode,
                };
            }
            _ => {}
        }
        None
    }
}
