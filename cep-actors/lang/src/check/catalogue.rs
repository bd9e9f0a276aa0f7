//! The types of event in a file, and what is known about their fields.

use std::collections::HashMap;

use cedro_kernel::Duration;

use super::Extensions;
use super::operators::Type;
use crate::checked::{EventType, Field, FieldType};
use crate::report::{Report, some_of};
use crate::syntax::ast::{self, Argument, ClauseKind, Name, Operator, Shape};
use crate::syntax::spelt;
use crate::{Diagnostic, Span, closest, fold};

pub(super) struct Catalogue {
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
    /// Whether the file has an `INPUT`.
    pub declares: bool,
    pub extensions: Extensions,
}

pub(super) struct Entry {
    pub event: EventType,
    pub declared: bool,
    /// The name of the first query that produces it.
    pub producer: Option<Name>,
    /// The producers whose fields are not in `fields`: they are still to be checked, or broken.
    unheard: usize,
    /// As first spelt.
    fields: Vec<(String, Type)>,
    by_name: HashMap<String, usize>,
}

/// Whether a type has a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    Has(Type),
    Lacks,
}

/// The field that every event has under this folded name.
pub(super) fn built_in(folded: &str) -> Option<(Field, Type)> {
    match folded {
        "time" => Some((Field::Time, Type::Time)),
        "start" => Some((Field::Start, Type::Time)),
        "type" => Some((Field::Type, Type::Text)),
        _ => None,
    }
}

impl Entry {
    pub(super) fn field(&self, folded: &str) -> Presence {
        match self.by_name.get(folded) {
            _ if self.unheard > 0 => Presence::Has(Type::Any),
            Some(&index) => Presence::Has(self.fields[index].1),
            None if self.declared || self.producer.is_some() => Presence::Lacks,
            None => Presence::Has(Type::Plain),
        }
    }

    /// Whether a declaration or a query gives it this field.
    pub(super) fn names_field(&self, folded: &str) -> bool {
        self.by_name.contains_key(folded)
    }

    pub(super) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(name, _)| name.as_str())
    }

    fn add_field(&mut self, name: &str, of: Type) {
        let index = *self.by_name.entry(fold(name)).or_insert(self.fields.len());
        match self.fields.get_mut(index) {
            Some((_, known)) => *known = known.or(of),
            None => self.fields.push((name.into(), of)),
        }
    }
}

impl Catalogue {
    /// Enters every type that `file` names. Reports faulty declarations and undeclared events.
    pub(super) fn new(file: &ast::File, open_world: bool, report: &mut Report) -> Self {
        let mut catalogue = Self {
            entries: Vec::new(),
            by_name: HashMap::new(),
            declares: !file.inputs.is_empty() && !open_world,
            extensions: Extensions::default(),
        };
        for input in &file.inputs {
            catalogue.declare(input, report);
        }
        for query in &file.queries {
            let entry = catalogue.enter(query.produces());
            entry.producer.get_or_insert_with(|| query.name.clone());
            entry.unheard += 1;
        }
        let defined = catalogue.entries.len();
        let renamed: HashMap<_, _> = (file.queries.iter())
            .filter_map(|query| Some((query.name.folded(), query.sections.output_type.as_ref()?)))
            .collect();
        for query in &file.queries {
            for_each_event(&query.clause, false, &mut |name, _| {
                let folded = name.folded();
                let is_defined = catalogue
                    .by_name
                    .get(&folded)
                    .is_some_and(|&index| index < defined);
                if !is_defined && !file.doubtful.contains(&folded) {
                    catalogue.undefined(name, renamed.get(&folded).copied(), defined, report);
                }
                catalogue.enter(name);
            });
        }
        for (folded, &index) in &catalogue.by_name {
            let is_unknown = catalogue.declares && index >= defined;
            catalogue.entries[index].unheard +=
                usize::from(is_unknown || file.doubtful.contains(folded));
        }
        catalogue
    }

    fn enter(&mut self, name: &Name) -> &mut Entry {
        let index = *self
            .by_name
            .entry(name.folded())
            .or_insert(self.entries.len());
        if index == self.entries.len() {
            let event = EventType {
                name: name.text.clone(),
                span: name.span,
                external: !self.declares,
                fields: Vec::new(),
                rate: None,
                latency: Duration::ZERO,
                remote: None,
            };
            let (fields, by_name) = Default::default();
            self.entries.push(Entry {
                event,
                declared: false,
                producer: None,
                unheard: 0,
                fields,
                by_name,
            });
        }
        &mut self.entries[index]
    }

    fn declare(&mut self, input: &ast::Input, report: &mut Report) {
        let entry = self.enter(&input.name);
        if entry.declared {
            let message = format!("`{}` is declared twice", input.name.text);
            let error = Diagnostic::error(input.name.span, message)
                .also(entry.event.span, "the first time");
            report.add(error.help("list all its fields in one `INPUT`"));
        }
        entry.declared = true;
        entry.event.external = true;
        entry.event.rate = input.rate;
        entry.event.latency = input.latency.unwrap_or_default();
        let mut seen = HashMap::<String, Span>::new();
        for (field, type_name) in &input.fields {
            if built_in(&field.folded()).is_some() {
                let message = format!(
                    "`{}` is built in, so this declaration is ignored",
                    field.text
                );
                let note = "every event has `type`, `time` and `start`";
                report.add(
                    Diagnostic::warning(field.span, message)
                        .note(note)
                        .help("remove it"),
                );
                continue;
            }
            if let Some(first) = seen.insert(field.folded(), field.span) {
                let message = format!("the field `{}` is declared twice", field.text);
                report.add(Diagnostic::error(field.span, message).also(first, "the first time"));
            }
            let declared = field_type(type_name, report);
            entry
                .event
                .fields
                .extend(declared.map(|declared| (field.text.clone(), declared)));
            entry.add_field(&field.text, declared.map_or(Type::Any, Type::from));
        }
    }

    /// Reports, if there is reason to, an event that nothing declares or produces.
    fn undefined(
        &self,
        name: &Name,
        output_type: Option<&Name>,
        defined: usize,
        report: &mut Report,
    ) {
        let unknown = || Diagnostic::error(name.span, format!("unknown event `{}`", name.text));
        if let Some(output_type) = output_type {
            let message = format!("no query produces `{}`", name.text);
            let problem = if self.declares {
                unknown()
            } else {
                Diagnostic::warning(name.span, message)
            };
            let label = "the matches of the query of that name have this type";
            let help = format!("write `{}`", spelt(&output_type.text));
            report.add(problem.also(output_type.span, label).help(help));
        } else if self.declares {
            let names = || {
                self.entries[..defined]
                    .iter()
                    .map(|entry| entry.event.name.as_str())
            };
            let error = unknown().label("no `INPUT` declares it and no query produces it");
            let error = match report.suggest(&name.text, names()) {
                Some(meant) => error.help(format!("did you mean `{meant}`?")),
                None => (error.note(format!("the file has {}", some_of(names()))))
                    .help(format!("declare it: `INPUT {}()`", spelt(&name.text))),
            };
            report.add(error);
        }
    }

    /// The index of the type that `name` names.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(&fold(name)).copied()
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn entry(&self, index: usize) -> &Entry {
        &self.entries[index]
    }

    /// Records the fields that one producer gives its matches.
    pub(super) fn produced<'a>(
        &mut self,
        index: usize,
        fields: impl Iterator<Item = (&'a str, Type)>,
    ) {
        let entry = &mut self.entries[index];
        entry.unheard -= 1;
        fields.for_each(|(name, of)| entry.add_field(name, of));
    }

    pub(super) fn into_types(self) -> Vec<EventType> {
        self.entries.into_iter().map(|entry| entry.event).collect()
    }
}

fn field_type(name: &Name, report: &mut Report) -> Option<FieldType> {
    let meant = match name.folded().as_str() {
        "int" => return Some(FieldType::Int),
        "float" => return Some(FieldType::Float),
        "bool" => return Some(FieldType::Bool),
        "text" => return Some(FieldType::Text),
        "string" | "str" | "varchar" | "char" => Some("text"),
        "double" | "real" | "number" | "decimal" | "f32" | "f64" => Some("float"),
        "long" | "i32" | "i64" | "u32" | "u64" => Some("int"),
        other => closest(other, ["int", "float", "bool", "text"]),
    };
    let error = Diagnostic::error(name.span, format!("unknown type of field `{}`", name.text));
    report.add(error.help(match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "the types are `int`, `float`, `bool` and `text`".into(),
    }));
    None
}

/// Visits the events of `clause` in the order of the text, and says of each whether it is in the
/// On or Off of a WHILE, a Reset or a TABLE, which are read only at earlier positions.
pub(super) fn for_each_event<'a>(
    clause: &'a ast::Clause,
    in_state: bool,
    visit: &mut impl FnMut(&'a Name, bool),
) {
    match &clause.kind {
        ClauseKind::Event(name, _) => visit(name, in_state),
        ClauseKind::Shaped(shaped) => {
            let has_state = matches!(
                shaped.shape,
                Shape::Throttle | Shape::Lookup | Shape::Snapshot
            );
            for (index, operand) in shaped.operands.iter().enumerate() {
                for_each_event(operand, in_state || (has_state && index > 0), visit);
            }
        }
        ClauseKind::Compound(operator, arguments) => {
            for (index, argument) in arguments.iter().enumerate() {
                if let Argument::Clause(operand) = argument {
                    for_each_event(
                        operand,
                        in_state || (*operator == Operator::While && index > 0),
                        visit,
                    );
                }
            }
        }
    }
}
