//! The parts that a gateway runs for others, and whether they mean the same among its own queries.

use std::collections::HashMap;

use cedro::split::{Part, PartInput, text};
use cedro::{CompileError, Options, Program};
use cedro_lang::checked::EventType;
use cedro_lang::{StatementKind, fold, statements};
use serde::{Deserialize, Serialize};

use super::occurrence::is_hidden;

/// The parts of one query of another gateway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Guest {
    pub owner: u64,
    /// What their names begin with.
    pub tag: String,
    pub parts: Vec<Part>,
}

/// A gateway's own queries, followed by those of its guests.
pub(super) struct Lodging<'a> {
    written: &'a Program,
    options: &'a Options,
    text: String,
    /// The folded names of the gateway's own `INPUT`s.
    declared: Vec<String>,
    /// By folded name, how the guests declare the other types.
    added: HashMap<String, Option<String>>,
}

pub(super) fn type_of<'a>(program: &'a Program, name: &str) -> Option<&'a EventType> {
    let name = fold(name);
    (program.checked().types.iter()).find(|it| fold(&it.name) == name)
}

impl<'a> Lodging<'a> {
    pub fn new(source: &str, written: &'a Program, options: &'a Options) -> Self {
        let inputs = statements(source).into_iter();
        let inputs = inputs.filter(|it| it.kind == StatementKind::Input);
        Self {
            written,
            options,
            text: source.into(),
            declared: inputs.map(|it| fold(&it.name)).collect(),
            added: HashMap::new(),
        }
    }

    /// Takes a guest in, or says why it would not give its owner's answers here.
    pub fn add(&mut self, guest: &Guest) -> Result<(), String> {
        let alone = Program::compile_with(&text(&guest.parts), self.options);
        let alone = alone.map_err(|error| format!("it does not compile there: {error}"))?;
        let names = alone.queries().iter().map(cedro::Query::event_type);
        if !names.eq(guest.parts.iter().map(|it| &it.name))
            || !guest.parts.iter().all(|it| is_hidden(&it.name))
        {
            return Err("its parts are not named as parts are".into());
        }
        let zones = [&alone, self.written].map(|it| &it.compiled().plan.zone);
        if guest.parts.iter().any(|it| it.time_zone.is_some()) && zones[0] != zones[1] {
            return Err("the time zone is another there".into());
        }
        let inputs = || guest.parts.iter().flat_map(|part| &part.inputs);
        if let Some(input) = inputs().find(|input| !self.agrees_on(input, &alone)) {
            return Err(format!("`{}` is not declared there as here", input.name));
        }
        for PartInput { name, declaration } in inputs() {
            let is_new = !self.declared.contains(&fold(name))
                && (self.added.insert(fold(name), declaration.clone())).is_none();
            if let Some(declaration) = declaration.as_ref().filter(|_| is_new) {
                self.text += &format!("{declaration};\n");
            }
        }
        for part in &guest.parts {
            self.text += &format!("{};\n", part.statement);
        }
        Ok(())
    }

    /// A declaration says which fields are text, and how late an event may be.
    fn agrees_on(&self, input: &PartInput, alone: &Program) -> bool {
        let name = fold(&input.name);
        let [theirs, own] = [alone, self.written].map(|it| type_of(it, &name));
        match (self.added.get(&name), &input.declaration) {
            (Some(earlier), declaration) => earlier == declaration,
            (None, None) => self.declared.is_empty(),
            (None, Some(_)) if self.declared.contains(&name) => (theirs.zip(own))
                .is_some_and(|(a, b)| a.fields == b.fields && a.latency == b.latency),
            (None, Some(_)) => own.is_none(),
        }
    }

    pub fn compile(&self) -> Result<Program, CompileError> {
        let options = self.options.clone();
        Program::compile_with(&self.text, &options.open_world(self.declared.is_empty()))
    }
}
