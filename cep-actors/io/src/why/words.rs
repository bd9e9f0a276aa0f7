//! Events and outcomes in words, for the explanation and for the timeline's tooltips.

use cedro::why::{Attempt, Clause, Fields, Occurrence, Origin, Outcome, Quote, Shared};
use cedro::{Instant, Value};

use crate::TimeStyle;

/// A longer text of a field is cut short.
const MAX_TEXT_CHARS: usize = 80;

/// What it takes to put an attempt into words. They may hold any text of the user's.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub clauses: &'a [Clause],
    pub style: &'a TimeStyle,
}

/// At most `most` characters, the last of which then is an ellipsis.
pub fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        None => text.into(),
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
    }
}

pub fn quote(quote: &Quote) -> String {
    format!("`{}` (line {})", quote.text, quote.line)
}

/// The occurrence that decided an attempt.
pub fn decider(outcome: &Outcome) -> Option<&Shared> {
    match outcome {
        Outcome::Cancelled { by } => Some(by),
        Outcome::Throttled { by }
        | Outcome::Off { by }
        | Outcome::On { by }
        | Outcome::AlreadyTrue { by }
        | Outcome::Repeat { by } => by.as_ref(),
        _ => None,
    }
}

impl Words<'_> {
    pub fn span(self, start: Instant, end: Instant) -> String {
        match start == end {
            true => self.style.format(end),
            false => format!("{} to {}", self.style.format(start), self.style.format(end)),
        }
    }

    /// Each with a space before it.
    pub fn fields(self, fields: &Fields) -> String {
        let each = fields.0.iter().map(|(name, value)| {
            let value = match value {
                Value::Missing => "NULL".into(),
                Value::Bool(truth) => truth.to_string(),
                Value::Int(whole) => whole.to_string(),
                Value::Float(float) => serde_json::Value::from(*float).to_string(),
                Value::Time(micros) => self.style.format(Instant::from_micros(*micros)),
                Value::Duration(micros) => format!("{}s", *micros as f64 / 1e6),
                Value::Text(text) => {
                    format!("'{}'", shorten(text, MAX_TEXT_CHARS).replace('\'', "''"))
                }
            };
            format!(" {name}={value}")
        });
        each.collect()
    }

    /// Without its parts.
    pub fn occurrence(self, occurrence: &Occurrence) -> String {
        let (span, fields) = (
            self.span(occurrence.start, occurrence.end),
            self.fields(&occurrence.fields),
        );
        match &occurrence.origin {
            Origin::Event {
                name,
                place: Some(place),
            } => {
                format!("{name}{fields} at {span} ({}:{})", place.file, place.line)
            }
            Origin::Event { name, place: None } => format!("{name}{fields} at {span}"),
            Origin::Match { name } => format!("match of {name}{fields} at {span}"),
            Origin::Clause { clause } => {
                let (clause, word) = (
                    &self.clauses[*clause],
                    if occurrence.start == occurrence.end {
                        "at"
                    } else {
                        "from"
                    },
                );
                format!(
                    "{} (line {}) {word} {span}",
                    clause.title, clause.source.line
                )
            }
        }
    }

    pub fn outcome(self, attempt: &Attempt) -> String {
        let clause = &self.clauses[attempt.clause];
        let by = |before: &str, otherwise: &str| match decider(&attempt.outcome) {
            Some(by) => format!("{before} {}", self.occurrence(by)),
            None => otherwise.into(),
        };
        let waiting = |lacking: &[usize]| {
            let names: Vec<_> = lacking
                .iter()
                .map(|&port| &*clause.operands[port])
                .collect();
            match names.is_empty() {
                true => String::new(),
                false => format!(", waiting for `{}`", names.join("`, `")),
            }
        };
        match &attempt.outcome {
            Outcome::Matched { fields } => format!("matched{}", self.fields(fields)),
            Outcome::Occurred => "occurred".into(),
            Outcome::Cancelled { .. } => by("cancelled by", ""),
            Outcome::TimedOut { lacking } if lacking.is_empty() => {
                "timed out, in no combination".into()
            }
            Outcome::TimedOut { lacking } => format!("timed out{}", waiting(lacking)),
            Outcome::Open { lacking, until } => {
                let until = until.map(|until| format!(" until {}", self.style.format(until)));
                format!(
                    "still open{}{}",
                    until.unwrap_or_default(),
                    waiting(lacking)
                )
            }
            Outcome::Failed { condition } => {
                format!("failed {}", quote(&clause.conditions[*condition]))
            }
            Outcome::Unawaited => "no attempt could take it".into(),
            Outcome::Throttled { .. } => {
                by("suppressed: the THROTTLE had let through", "suppressed")
            }
            Outcome::Off { .. } => by("the WHILE was off, since", "the WHILE was off"),
            Outcome::On { .. } => by("on until", "still on"),
            Outcome::Refused { keys: true } => "refused: no room for another key (AT MOST)".into(),
            Outcome::Refused { keys: false } => {
                "refused: no room in the clause (--capacity)".into()
            }
            Outcome::Keyless => "left out: it lacks a field of the key".into(),
            Outcome::TooLong => "too long for the window".into(),
            Outcome::Unknown => "passed over: the value is missing or unknown".into(),
            Outcome::Unchanged => "unchanged".into(),
            Outcome::False => "the condition is false".into(),
            Outcome::AlreadyTrue { .. } => {
                by("nothing new: the condition has held since", "nothing new")
            }
            Outcome::ListLength { length } if clause.title.starts_with("ATMOST") => {
                format!("too many: the list has {length}")
            }
            Outcome::ListLength { length } => format!("too few: the list has {length}"),
            Outcome::Outranked => "outranked".into(),
            Outcome::Superseded => "superseded by a later one".into(),
            Outcome::Repeat { .. } => by(
                "a repeat under MATCH ONCE: it starts before the end of",
                "a repeat",
            ),
            Outcome::NoRows => "the table had no row that counts".into(),
        }
    }
}
