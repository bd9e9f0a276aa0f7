//! An expression that is ready to be evaluated, and the event that it is evaluated on.

use std::hash::{Hash, Hasher};

use cedro::Instant;
use cedro_clauses::Value;
use cedro_clauses::plan::{OwnedPlan, Plan};
use cedro_lang::checked::{Expr, Field};
use cedro_lang::plan::lone_expression;

use super::expr::{reads_calendar, text};
use super::zone::Zone;

/// No query can name a longer field, even if folding has lengthened its name.
const LONGEST_NAME: usize = 2048;

/// Compiled for the clauses' evaluator. Two are equal if they are written alike in one zone.
#[derive(Debug)]
pub(crate) struct Code {
    text: Box<str>,
    zone: Zone,
    plan: OwnedPlan,
    slots: Vec<Field>,
}

impl Code {
    pub(super) fn new(expr: &Expr, zone: &Zone) -> Option<Self> {
        let (plan, mut slots) = lone_expression(expr)?;
        for slot in &mut slots {
            if let Field::Named(name) = slot {
                *name = cedro_io::name_key(name);
            }
        }
        Some(Self {
            text: text(expr).into(),
            zone: match reads_calendar(expr) {
                true => zone.clone(),
                false => Zone::default(),
            },
            plan,
            slots,
        })
    }

    pub(super) fn zone(&self) -> &Zone {
        &self.zone
    }

    pub(super) fn identity(&self) -> (&str, &Zone) {
        (&self.text, &self.zone)
    }

    /// The fields that it reads.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.slots.iter().filter_map(|slot| match slot {
            Field::Named(name) => Some(name.as_str()),
            _ => None,
        })
    }

    pub fn value(&self, event: &Decoded<'_>) -> Value<String> {
        let values = self.slots.iter().map(|slot| match slot {
            Field::Named(name) => event.field(name).map_or(Value::Missing, Value::as_datum),
            _ => Value::Text(event.event_type),
        });
        let plan = Plan {
            zone: self.zone.offsets(),
            ..self.plan.view()
        };
        cedro::judge(&plan, event.time, values)
    }

    pub fn holds(&self, event: &Decoded<'_>) -> bool {
        event.is_object && self.value(event) == Value::Bool(true)
    }
}

impl PartialEq for Code {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Code {}

impl Hash for Code {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// An event with the values of the fields that someone reads.
pub(crate) struct Decoded<'a> {
    event_type: &'a str,
    time: Instant,
    is_object: bool,
    /// In order of name.
    pub fields: Vec<(&'a str, Value<String>)>,
}

impl<'a> Decoded<'a> {
    /// `wanted` gives its own copy of the name of a field that is read.
    pub fn new(
        (event_type, time, json): (&'a str, Instant, &[u8]),
        wanted: impl Fn(&str) -> Option<&'a str>,
    ) -> Self {
        let mut fields = Vec::new();
        let is_object = cedro_io::each_field(json, |name, value| {
            if let Some(name) = (name.len() <= LONGEST_NAME).then(|| wanted(name)).flatten() {
                fields.push((name, value.map_text(|&text| text.to_owned())));
            }
        });
        // Of two with one name the later counts.
        fields.reverse();
        fields.sort_by_key(|&(name, _)| name);
        fields.dedup_by_key(|&mut (name, _)| name);
        Self {
            event_type,
            time,
            is_object,
            fields,
        }
    }

    fn field(&self, name: &str) -> Option<&Value<String>> {
        let found = self.fields.binary_search_by_key(&name, |&(name, _)| name);
        found.ok().map(|at| &self.fields[at].1)
    }
}
