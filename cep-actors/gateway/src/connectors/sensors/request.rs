//! One line of the sensors' protocol.

use std::time::Duration;

use serde_json::Value;

use crate::parse_span;
use crate::sensors::parse_command;

pub const HELP: &str = "LIST | GET name | PUT name value | \
    SUBSCRIBE name [EVERY 5 s] [WHERE value > 30] | UNSUBSCRIBE [name] | HELP | QUIT";

#[derive(Debug, PartialEq)]
pub enum Request<'a> {
    List,
    Get(&'a str),
    Put(&'a str, Value),
    Subscribe(&'a str, Option<Duration>, Option<&'a str>),
    /// From one sensor, or from all.
    Unsubscribe(Option<&'a str>),
    Help,
    Quit,
}

impl<'a> Request<'a> {
    pub fn parse(line: &'a str) -> Result<Self, String> {
        let (verb, after_verb) = first_word(line);
        let (name, rest) = first_word(after_verb);
        let (request, surplus) = match (verb.to_ascii_uppercase().as_str(), name) {
            ("LIST", _) => (Self::List, after_verb),
            ("HELP", _) => (Self::Help, ""),
            ("QUIT", _) => (Self::Quit, after_verb),
            ("UNSUBSCRIBE", "") => (Self::Unsubscribe(None), rest),
            ("UNSUBSCRIBE", _) => (Self::Unsubscribe(Some(name)), rest),
            (verb @ ("GET" | "PUT" | "SUBSCRIBE"), "") => {
                return Err(format!("{verb} needs the name of a sensor"));
            }
            ("GET", _) => (Self::Get(name), rest),
            ("PUT", _) => (Self::Put(name, parse_command(rest)?), ""),
            ("SUBSCRIBE", _) => (subscribe(name, rest)?, ""),
            _ => return Err(format!("`{}` is no command; try {HELP}", start(verb))),
        };
        match surplus {
            "" => Ok(request),
            _ => Err(format!("expected the end, found `{}`", start(surplus))),
        }
    }
}

fn subscribe<'a>(name: &'a str, mut rest: &'a str) -> Result<Request<'a>, String> {
    let (whole, mut filter) = (rest, None);
    let mut before = whole;
    while !rest.is_empty() {
        let (word, after) = first_word(rest);
        if word.eq_ignore_ascii_case("where") {
            (before, filter) = (&whole[..whole.len() - rest.len()], Some(after));
            break;
        }
        rest = after;
    }
    let every = match first_word(before) {
        ("", _) => None,
        (word, span) if word.eq_ignore_ascii_case("every") => {
            Some(parse_span(span).map_err(|why| format!("every: {why}"))?)
        }
        (word, _) => return Err(format!("expected EVERY or WHERE, found `{}`", start(word))),
    };
    Ok(Request::Subscribe(name, every, filter))
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// As much of a user's text as an error quotes.
pub fn start(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn takes_any_case_and_spacing() {
        let two = Some(Duration::from_secs(2));
        for (line, expected) in [
            (" get\tHall \r", Request::Get("Hall")),
            ("Put a light  blue", Request::Put("a", json!("light  blue"))),
            ("PUT a {\"b\": 1}", Request::Put("a", json!({"b": 1}))),
            ("subscribe where", Request::Subscribe("where", None, None)),
            ("SUBSCRIBE a every 2s", Request::Subscribe("a", two, None)),
            (
                "SUBSCRIBE a EVERY 2 s Where value = 'é where'",
                Request::Subscribe("a", two, Some("value = 'é where'")),
            ),
            ("unsubscribe", Request::Unsubscribe(None)),
        ] {
            assert_eq!(Request::parse(line), Ok(expected), "{line}");
        }
    }

    #[test]
    fn says_what_is_wrong() {
        for (line, expected) in [
            ("GET", "needs the name"),
            ("GET a b", "found `b`"),
            ("PUT a", "expected a value"),
            ("PUT a {\"b\":", "invalid JSON"),
            ("SUBSCRIBE a 5 s", "expected EVERY or WHERE"),
            ("SUBSCRIBE a EVERY WHERE b", "every: "),
            (&"é".repeat(999), "is no command"),
        ] {
            let error = Request::parse(line).unwrap_err();
            assert!(error.contains(expected) && error.len() < 300, "{error}");
        }
    }
}
