//! Patterns that take topics apart, and templates that put them together.

use std::fmt::Write;

use serde::Deserialize;

use crate::connectors::template::{Object, Template, field, placeholder, plain};

/// The most of a value that goes into a topic, so that no value makes a topic too long to send.
const MAX_VALUE_BYTES: usize = 256;
const MAX_TOPIC_BYTES: usize = u16::MAX as usize;

#[derive(Clone, Debug)]
enum Level {
    Exact(String),
    One(Option<String>),
    Rest(Option<String>),
}

/// An MQTT filter in which `{name}` is a `+` and `{name...}` a `#` that give a field.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Vec<Level>);

impl TryFrom<String> for Pattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() || text.len() > MAX_TOPIC_BYTES || text.contains(is_unsendable) {
            return Err("a topic has 1 to 65535 bytes and no control character");
        }
        let mut levels = Vec::new();
        for level in text.split('/') {
            if let Some(Level::Rest(_)) = levels.last() {
                return Err("# and {name...} must be the last level");
            }
            let undotted = level.replace("...}", "}");
            levels.push(match (level, placeholder(&undotted)) {
                ("+", _) => Level::One(None),
                ("#", _) => Level::Rest(None),
                (_, Some(name)) if undotted == level => Level::One(Some(name.into())),
                (_, Some(name)) => Level::Rest(Some(name.into())),
                _ if level.contains(['+', '#', '{', '}']) => {
                    return Err("+, #, {name} and {name...} must each be a whole level");
                }
                _ => Level::Exact(level.into()),
            });
        }
        Ok(Self(levels))
    }
}

impl Pattern {
    /// What to subscribe to.
    pub fn filter(&self) -> String {
        let levels = self.0.iter().map(|level| match level {
            Level::Exact(text) => text.as_str(),
            Level::One(_) => "+",
            Level::Rest(_) => "#",
        });
        levels.collect::<Vec<_>>().join("/")
    }

    /// The named levels of `topic`, if it fits.
    pub fn capture(&self, topic: &str) -> Option<Object> {
        if topic.starts_with('$') && !matches!(self.0.first(), Some(Level::Exact(_))) {
            return None;
        }
        let (mut fields, mut parts) = (Object::new(), topic.split('/'));
        for level in &self.0 {
            let (name, text) = match level {
                Level::Exact(text) if parts.next()? == text => continue,
                Level::Exact(_) => return None,
                Level::One(name) => (name, parts.next()?.into()),
                Level::Rest(name) => (name, parts.by_ref().collect::<Vec<_>>().join("/")),
            };
            fields.extend(name.clone().map(|name| (name, text.into())));
        }
        parts.next().is_none().then_some(fields)
    }
}

/// The topic of one device, as it is written.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Exact(String);

impl TryFrom<String> for Exact {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains(['+', '#', '{', '}']) {
            return Err("a sensor's topic is that of one device, without +, # or {name}");
        }
        Pattern::try_from(text.clone()).map(|_| Self(text))
    }
}

impl Exact {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A topic to publish to, with fields of the match in it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Topic(Template);

impl TryFrom<String> for Topic {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() || text.contains(['+', '#']) || text.contains(is_unsendable) {
            return Err("a topic to publish to is not empty and has no +, # or control character");
        }
        let template = Template::try_from(text)?;
        let longest = template.fill(|_, out| out.push_str(&"%00".repeat(MAX_VALUE_BYTES)));
        if longest.len() > MAX_TOPIC_BYTES {
            return Err("this topic could grow beyond 65535 bytes");
        }
        Ok(Self(template))
    }
}

impl Topic {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.names()
    }

    /// Each value stays within its level: what MQTT gives a meaning to is percent-encoded.
    pub fn fill(&self, fields: &Object) -> String {
        self.0.fill(|name, out| {
            let text = plain(field(fields, name));
            if text.is_empty() {
                out.push('_');
            }
            for letter in text[..text.floor_char_boundary(MAX_VALUE_BYTES)].chars() {
                if "/+#$%".contains(letter) || is_unsendable(letter) {
                    for byte in letter.encode_utf8(&mut [0; 4]).bytes() {
                        let _ = write!(out, "%{byte:02X}");
                    }
                } else {
                    out.push(letter);
                }
            }
        })
    }
}

/// A broker may hang up on a control character or a Unicode noncharacter.
fn is_unsendable(letter: char) -> bool {
    let code = u32::from(letter);
    letter.is_control() || (0xFDD0..=0xFDEF).contains(&code) || code & 0xFFFE == 0xFFFE
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn patterns_follow_the_rules_of_filters() {
        let capture = |pattern: &str, topic| {
            let pattern = Pattern::try_from(pattern.to_owned()).unwrap();
            pattern.capture(topic).map(Value::Object)
        };
        assert_eq!(capture("a/{x}/+", "a/b/c"), Some(json!({"x": "b"})));
        assert_eq!(capture("a/{x...}", "a/b/c"), Some(json!({"x": "b/c"})));
        assert_eq!(capture("a/#", "a"), Some(json!({})));
        for (pattern, topic) in [
            ("a/{x}", "a/b/c"),
            ("a/+", "a"),
            ("#", "$SYS/a"),
            ("a", "A"),
        ] {
            assert_eq!(capture(pattern, topic), None, "{pattern}");
        }
        for wrong in ["", "a/#/b", "a+", "a{x}", "{}", "{x...}/a"] {
            assert!(Pattern::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_value_stays_within_its_level() {
        let topic = Topic::try_from("{X}/of-{none}".to_owned()).unwrap();
        let fill = |text: &str| topic.fill(json!({"x": text}).as_object().unwrap());
        assert_eq!(
            fill("$a/+#%\0é\u{FFFF}"),
            "%24a%2F%2B%23%25%00é%EF%BF%BF/of-_"
        );
        assert_eq!(fill(&"€".repeat(99_999)), "€".repeat(85) + "/of-_");
        for wrong in ["", "a/+", "a/{x", "a}{x}", "{a b}"] {
            assert!(Topic::try_from(wrong.to_owned()).is_err(), "{wrong}");
        }
    }
}
