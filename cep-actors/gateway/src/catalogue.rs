//! The gateway's queries and declarations, as statements that can be replaced one by one.

use std::collections::{HashMap, HashSet};

use cedro::{CompileError, Options, Program};
use cedro_lang::{StatementKind, fold};
use serde::{Deserialize, Serialize};

use crate::placement::{Guard, Placement};

/// The key of the stored statement that holds the placement, with the version of its JSON.
const PLACEMENT: &str = "placement 1";
const SEAM: &str = "; -- What follows is in the gateway already.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Statement {
    /// Its keyword and its folded name.
    key: String,
    text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub(crate) struct Catalogue {
    running: Vec<Statement>,
    /// The query file as it was at the last start.
    file: Vec<Statement>,
    pub placement: Placement,
}

/// The running statements, and those of the file. Without a placement it is as it always was.
#[derive(Serialize, Deserialize)]
struct Stored(Vec<Statement>, Vec<Statement>);

impl From<Catalogue> for Stored {
    fn from(mut catalogue: Catalogue) -> Self {
        if !catalogue.placement.is_empty() {
            catalogue.running.push(Statement {
                key: PLACEMENT.into(),
                text: serde_json::to_string(&catalogue.placement).expect("plain data encodes"),
            });
        }
        Self(catalogue.running, catalogue.file)
    }
}

impl TryFrom<Stored> for Catalogue {
    type Error = serde_json::Error;

    fn try_from(Stored(mut running, file): Stored) -> Result<Self, Self::Error> {
        let placement = running.pop_if(|last| last.key == PLACEMENT);
        let placement = placement.map(|it| serde_json::from_str(&it.text));
        Ok(Self {
            placement: placement.transpose()?.unwrap_or_default(),
            running,
            file,
        })
    }
}

/// Why a change was not made.
pub(crate) enum Refusal {
    /// The compiler's diagnostics.
    Compile(String),
    Request(String),
    NoSuchQuery,
}

/// A catalogue that compiles.
pub(crate) struct Compiled {
    pub catalogue: Catalogue,
    pub program: Program,
    pub warnings: String,
    /// Whether the change decides no time. It must then add no `EVERY` or `STARTUP`.
    pub keeps_time: bool,
    pub guard: Guard,
    /// The change of a service that goes with it.
    pub rider: Option<crate::services::Rider>,
    /// Or that of a subscription.
    pub edit: Option<crate::pubsub::Edit>,
}

fn query_key(name: &str) -> String {
    format!("event {}", fold(name))
}

fn split(source: &str) -> Vec<Statement> {
    let statements = cedro_lang::statements(source).into_iter();
    let keyed = statements.map(|statement| Statement {
        key: match statement.kind {
            StatementKind::Query => query_key(&statement.name),
            StatementKind::Input => format!("input {}", fold(&statement.name)),
            StatementKind::Constant => format!("const {}", fold(&statement.name)),
            StatementKind::TimeZone => "timezone".into(),
            StatementKind::Unknown => String::new(),
        },
        text: statement.text,
    });
    keyed.collect()
}

fn join<'a>(statements: impl IntoIterator<Item = &'a Statement>) -> String {
    let texts = statements.into_iter();
    texts.map(|it| format!("{};\n\n", it.text)).collect()
}

impl Catalogue {
    pub fn source(&self) -> String {
        join(&self.running)
    }

    pub fn file_source(&self) -> String {
        join(&self.file)
    }

    /// Takes out the statements that have the names of those in `text`.
    pub fn remove(&mut self, text: &str) {
        for statement in split(text) {
            self.running.retain(|it| it.key != statement.key);
        }
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        let key = query_key(name);
        let found = self.running.iter().find(|statement| statement.key == key);
        found.map(|statement| statement.text.as_str())
    }

    /// Adds or replaces the query `name`, with the declarations that `body` has beside it.
    pub fn put(&self, name: &str, body: &str, options: &Options) -> Result<Compiled, Refusal> {
        let given = split(body);
        let queries = given.iter().filter(|it| it.key.starts_with("event "));
        let is_named = queries.map(|query| &query.key).eq([&query_key(name)]);
        let changed = self.clone().merge(("body", body), &given, options)?;
        is_named.then_some(changed).ok_or_else(|| {
            Refusal::Request(format!(
                "the body must hold one query, which begins `EVENT {name} WHEN`"
            ))
        })
    }

    /// With all its declarations, but no other queries than these, and all of them here.
    pub fn only<'a>(mut self, names: impl Iterator<Item = &'a str>) -> Self {
        let kept: HashSet<_> = names.map(query_key).collect();
        (self.running).retain(|it| !it.key.starts_with("event ") || kept.contains(&it.key));
        self.placement = Placement::default();
        self
    }

    pub fn delete(&self, name: &str, options: &Options) -> Result<Compiled, Refusal> {
        self.query(name).ok_or(Refusal::NoSuchQuery)?;
        let (mut changed, key) = (self.clone(), query_key(name));
        changed.running.retain(|statement| statement.key != key);
        changed.compile(options)
    }

    /// Applies what has changed in the query file since the last start, and nothing else.
    pub fn follow_file(&self, file: (&str, &str), options: &Options) -> Result<Compiled, Refusal> {
        let given = split(file.1);
        let keys: HashSet<_> = given.iter().map(|it| &it.key).collect();
        let before: HashMap<_, _> = self.file.iter().map(|it| (&it.key, it)).collect();
        let edited = given.iter().filter(|it| before.get(&it.key) != Some(it));
        let edited: Vec<_> = edited.cloned().collect();
        let mut changed = self.clone();
        (changed.running).retain(|it| keys.contains(&it.key) || !before.contains_key(&it.key));
        changed.file.clone_from(&given);
        changed.merge(file, &edited, options)
    }

    /// Compiles `text` in front of the statements that it does not replace, so that the
    /// diagnostics have the places that the user knows.
    pub fn as_written(&self, text: &str, options: &Options) -> Result<Program, CompileError> {
        let keys: HashSet<_> = split(text).into_iter().map(|it| it.key).collect();
        let others = join(self.running.iter().filter(|it| !keys.contains(&it.key)));
        let whole = match others.as_str() {
            "" => text.to_owned(),
            _ => format!("{text}\n{SEAM}\n{others}"),
        };
        let compile = |text| Program::compile_with(text, options);
        compile(&whole).map_err(|error| match error.to_string().contains(SEAM) {
            // The text stops short, which shows best without what follows it.
            true => compile(text).err().unwrap_or(error),
            false => error,
        })
    }

    /// Puts in the statements `edited`, which are among those of a named text.
    fn merge(
        mut self,
        (name, text): (&str, &str),
        edited: &[Statement],
        options: &Options,
    ) -> Result<Compiled, Refusal> {
        let as_written = self.as_written(text, options);
        let as_written = as_written.map_err(|it| Refusal::Compile(it.render(name, false)))?;
        for statement in edited {
            match self.running.iter_mut().find(|it| it.key == statement.key) {
                Some(old) => old.clone_from(statement),
                None => self.running.push(statement.clone()),
            }
        }
        let mut compiled = self.compile(options)?;
        (compiled.warnings).insert_str(0, &as_written.render_warnings(name, false));
        Ok(compiled)
    }

    pub fn compile(mut self, options: &Options) -> Result<Compiled, Refusal> {
        let source = self.source();
        let (program, warnings) = (self.placement.compile(&source, options))
            .map_err(|error| Refusal::Compile(error.render("the gateway's queries", false)))?;
        Ok(Compiled {
            catalogue: self,
            program,
            warnings,
            keeps_time: false,
            guard: Guard::None,
            rider: None,
            edit: None,
        })
    }
}

impl Compiled {
    /// The queries that go on under their name, and lose a clause that they had `before`.
    pub fn changed_since(&self, before: &Self) -> Vec<&str> {
        let new = self.catalogue.placement.written(&self.program);
        let old = before.catalogue.placement.written(&before.program);
        let kept: HashSet<_> = new
            .compiled()
            .objects
            .iter()
            .map(|it| it.identity)
            .collect();
        let lost = old
            .compiled()
            .objects
            .iter()
            .filter(|it| !kept.contains(&it.identity));
        let owners = lost.flat_map(|object| &object.queries);
        let owners: HashSet<_> = owners.map(|&it| fold(old.queries()[it].name())).collect();
        let names = new.queries().iter().map(cedro::Query::name);
        names.filter(|name| owners.contains(&fold(name))).collect()
    }
}
