//! A stored object as a line of strict JSON, with its type and time in front.

use cedro_io::{Member, ReadOptions, TimeStyle, members, parse_time};
use cedro_lang::fold;
use jiff::tz::TimeZone;

use super::Stored;

pub(crate) struct Lines {
    style: TimeStyle,
    reading: ReadOptions,
}

fn write_text(out: &mut Vec<u8>, text: &str) {
    // Writing to a vector cannot fail.
    let _ = serde_json::to_writer(out, text);
}

impl Lines {
    pub fn new(zone: &TimeZone) -> Self {
        let mut reading = ReadOptions::default();
        reading.time_zone = Some(zone.clone());
        Self {
            style: TimeStyle::Date(zone.clone()),
            reading,
        }
    }

    /// Appends it without a line end. An own `type` or `time` that says something else than the
    /// gateway's is kept as `type_` or `time_`.
    pub fn write(&self, stored: &Stored<'_>, out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"type\":");
        write_text(out, stored.event_type);
        out.extend_from_slice(b",\"time\":");
        write_text(out, &self.style.format(stored.time));
        for member in members(stored.json) {
            let mut name = member.name();
            if name == "type" || name == "time" {
                if self.says_the_same(&member, stored) {
                    continue;
                }
                name.to_mut().push('_');
                // Few names are tried, however many an object has.
                while name.len() < 16 && members(stored.json).take(256).any(|it| it.name() == name)
                {
                    name.to_mut().push('_');
                }
            }
            out.push(b',');
            write_text(out, &name);
            out.push(b':');
            member.write_value(out);
        }
        out.push(b'}');
    }

    fn says_the_same(&self, member: &Member<'_>, stored: &Stored<'_>) -> bool {
        let text = member.text().unwrap_or_else(|| {
            let mut value = Vec::new();
            member.write_value(&mut value);
            String::from_utf8_lossy(&value).into_owned().into()
        });
        match &*member.name() {
            "type" => text == stored.event_type || fold(text.trim()) == fold(stored.event_type),
            _ => parse_time(&text, &self.reading).is_ok_and(|time| time == stored.time),
        }
    }
}
