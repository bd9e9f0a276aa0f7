//! Reads a scenario file.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use cedro::{Duration, Instant};
use cedro_io::{ReadOptions, parse_time};

use super::unknown;
use super::words::{self, Field};
use crate::failure::{Failure, say};

const KEYWORDS: [&str; 8] = [
    "queries", "compare", "start", "setup", "scenario", "use", "expect", "until",
];

/// The most lines that set-ups may add to the scenarios of one file.
const MAX_COPIED: usize = 1_000_000;

pub struct ScenarioFile {
    path: PathBuf,
    pub queries: PathBuf,
    pub scenarios: Vec<Scenario>,
}

/// A scenario or a set-up, with all that it inherits.
#[derive(Clone, Default)]
pub struct Scenario {
    pub name: String,
    pub line: usize,
    pub start: Option<Instant>,
    /// With its line.
    pub until: Option<(Duration, usize)>,
    /// With its line.
    pub compare: Option<(Vec<String>, usize)>,
    pub events: Vec<Line>,
    pub expected: Vec<Line>,
}

/// An event or an expected match.
#[derive(Clone)]
pub struct Line {
    pub number: usize,
    /// From the start.
    pub at: Duration,
    pub event_type: String,
    pub fields: Vec<Field>,
}

impl ScenarioFile {
    pub fn parse(path: &Path, text: &str) -> Result<Self, Failure> {
        let mut file = Self {
            path: path.into(),
            queries: path.with_file_name("queries.cedr"),
            scenarios: Vec::new(),
        };
        let mut parser = Parser::default();
        for (text, number) in text.lines().zip(1..) {
            (parser.line(text, number)).map_err(|message| file.error(number, message))?;
        }
        if let Some(queries) = parser.queries {
            file.queries = path.with_file_name(queries);
        }
        file.scenarios = parser.scenarios;
        match file.scenarios.is_empty() {
            true => Err(file.error(1, "the file has no `scenario NAME` line")),
            false => Ok(file),
        }
    }

    pub fn warn(&self, line: usize, message: impl Display) {
        say(
            "warning",
            format_args!("{}:{line}: {message}", self.path.display()),
        );
    }

    pub fn error(&self, line: usize, message: impl Display) -> Failure {
        Failure::Message(format!("{}:{line}: {message}", self.path.display()))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    Head,
    SharedSetup,
    NamedSetup,
    Scenario,
}

#[derive(Default)]
struct Parser {
    queries: Option<String>,
    section: Section,
    /// What every scenario begins as.
    shared: Scenario,
    setups: Vec<Scenario>,
    scenarios: Vec<Scenario>,
    copied: usize,
}

impl Scenario {
    fn lines(&self) -> usize {
        self.events.len() + self.expected.len()
    }
}

impl Parser {
    fn current(&mut self) -> &mut Scenario {
        match self.section {
            Section::Head | Section::SharedSetup => None,
            Section::NamedSetup => self.setups.last_mut(),
            Section::Scenario => self.scenarios.last_mut(),
        }
        .unwrap_or(&mut self.shared)
    }

    fn line(&mut self, text: &str, line: usize) -> Result<(), String> {
        let text = text.trim();
        let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let keyword = first.to_lowercase();
        if matches!(keyword.as_str(), "scenario" | "setup" | "use") {
            // A name is free text, in which a quote means nothing.
            let name = rest.split_whitespace().take_while(|word| *word != "#");
            return self.named(&keyword, name.collect::<Vec<_>>().join(" "), line);
        }
        let words = words::split(text)?;
        match (keyword.as_str(), words.as_slice()) {
            (_, []) => {}
            ("queries", [_, path]) if self.section == Section::Head && self.queries.is_none() => {
                self.queries = Some(words::unquote(path)?);
            }
            ("queries", _) => return Err("`queries FILE` stands once, at the top".into()),
            ("start", [_, time @ ..]) => {
                let time = parse_time(&time.join(" "), &ReadOptions::default());
                self.current().start = Some(time.map_err(|error| error.to_string())?);
            }
            ("compare", [_, types @ ..]) => {
                let types = types.iter().flat_map(|word| word.split(','));
                let types: Vec<_> = types
                    .filter(|name| !name.is_empty())
                    .map(String::from)
                    .collect();
                if types.is_empty() {
                    return Err("`compare` takes types of match, or `all`".into());
                }
                self.current().compare = Some((types, line));
            }
            ("until", [_, time]) => self.current().until = Some((self.time(time)?, line)),
            ("until", _) => return Err("`until` takes one time, such as 10min".into()),
            ("expect", [_, rest @ ..]) => {
                let expected = self.timed(rest, line)?;
                self.current().expected.push(expected);
            }
            _ if first.starts_with(char::is_alphabetic) => {
                let what = "a line begins with a time or a keyword, not";
                return Err(unknown(what, first, &KEYWORDS));
            }
            (_, words) => {
                let event = self.timed(words, line)?;
                self.current().events.push(event);
            }
        }
        Ok(())
    }

    fn named(&mut self, keyword: &str, name: String, line: usize) -> Result<(), String> {
        let is_named = |other: &Scenario| other.name == name;
        match keyword {
            "setup" if name.is_empty() && self.scenarios.is_empty() => {
                self.section = Section::SharedSetup;
            }
            "setup" if name.is_empty() => {
                return Err("the set-up without a name comes before the scenarios".into());
            }
            _ if name.is_empty() => return Err(format!("`{keyword}` takes a name")),
            "setup" if !self.setups.iter().any(is_named) => {
                self.section = Section::NamedSetup;
                self.setups.push(Scenario {
                    name,
                    line,
                    ..Scenario::default()
                });
            }
            "scenario" if !self.scenarios.iter().any(is_named) => {
                self.section = Section::Scenario;
                self.copied += self.shared.lines();
                self.scenarios.push(Scenario {
                    name,
                    line,
                    ..self.shared.clone()
                });
            }
            "use" => {
                let Some(setup) = self.setups.iter().find(|setup| is_named(setup)).cloned() else {
                    let known: Vec<_> = self.setups.iter().map(|setup| &*setup.name).collect();
                    return Err(unknown("no set-up above is named", &name, &known));
                };
                self.copied += setup.lines();
                let current = self.current();
                current.events.extend(setup.events);
                current.expected.extend(setup.expected);
                current.start = setup.start.or(current.start);
                current.until = setup.until.or(current.until);
                current.compare = setup.compare.or(current.compare.take());
            }
            _ => return Err(format!("there is already a {keyword} named `{name}`")),
        }
        if self.copied > MAX_COPIED {
            return Err(format!(
                "set-ups may add at most {MAX_COPIED} lines to a file"
            ));
        }
        Ok(())
    }

    fn time(&mut self, word: &str) -> Result<Duration, String> {
        let previous = self.current().events.last().map(|event| event.at);
        let (base, length) = match word.strip_prefix('+') {
            // It would count from zero, and not from where the set-up is used.
            Some(_) if previous.is_none() && self.section == Section::NamedSetup => {
                return Err(format!("`{word}` follows no event of this set-up"));
            }
            Some(length) => (previous.unwrap_or_default(), length),
            None => (Duration::ZERO, word),
        };
        let length = words::offset(length).ok_or_else(|| {
            format!("`{word}` is not a time; expected one like 90s, 2min30s, 07:30 or +5s")
        })?;
        Ok(base + length)
    }

    fn timed(&mut self, words: &[&str], number: usize) -> Result<Line, String> {
        if self.section == Section::Head {
            return Err("a `scenario NAME` or `setup` line must come first".into());
        }
        let [time, event_type, pairs @ ..] = words else {
            return Err("expected a time and a type, such as `90s Door open=true`".into());
        };
        let at = self.time(time)?;
        let mut fields: Vec<Field> = Vec::new();
        for pair in pairs {
            let field = Field::parse(pair)?;
            if fields
                .iter()
                .any(|other| super::play::same(&other.name, &field.name))
            {
                return Err(format!("`{}` is given twice", field.name));
            }
            fields.push(field);
        }
        let event_type = words::unquote(event_type)?;
        Ok(Line {
            number,
            at,
            event_type,
            fields,
        })
    }
}
