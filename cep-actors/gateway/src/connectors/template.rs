//! Texts and objects with a match's fields filled in.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

/// The field of this name, whatever its letter case.
pub fn field<'a>(object: &'a Object, name: &str) -> Option<&'a Value> {
    object.get(name).or_else(|| {
        let name = name.to_lowercase();
        let found = object.iter().find(|(key, _)| key.to_lowercase() == name);
        found.map(|(_, value)| value)
    })
}

/// As [`field`], where dots lead into objects.
pub fn nested<'a>(object: &'a Object, path: &str) -> Option<&'a Value> {
    field(object, path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        nested(field(object, first)?.as_object()?, rest)
    })
}

/// A value as text, without quotes. A missing one is empty.
pub fn plain(value: Option<&Value>) -> Cow<'_, str> {
    match value {
        None | Some(Value::Null) => "".into(),
        Some(Value::String(text)) => text.into(),
        Some(other) => other.to_string().into(),
    }
}

/// The name in a text that is all one `{name}`.
pub fn placeholder(text: &str) -> Option<&str> {
    let name = text.strip_prefix('{')?.strip_suffix('}')?;
    is_name(name).then_some(name)
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_')
}

/// Text in which `{name}` stands for a field. Any other brace is an error.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    /// Each field, with the text before it.
    fields: Vec<(String, String)>,
    end: String,
}

impl TryFrom<String> for Template {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (mut fields, mut rest) = (Vec::new(), text.as_str());
        while let Some(open) = rest.find(['{', '}']) {
            let end = rest.find('}').map_or(open, |close| close + 1);
            let name = placeholder(&rest[open..end])
                .ok_or("braces must enclose the name of a field, as in {room}")?;
            fields.push((rest[..open].into(), name.into()));
            rest = &rest[end..];
        }
        let end = rest.into();
        Ok(Self { fields, end })
    }
}

impl Template {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|(_, name)| name.as_str())
    }

    /// The text, with what `write` appends for each field.
    pub fn fill(&self, mut write: impl FnMut(&str, &mut String)) -> String {
        let mut text = String::new();
        for (before, name) in &self.fields {
            text.push_str(before);
            write(name, &mut text);
        }
        text + &self.end
    }
}

/// The fields that [`fill_value`] would put in.
pub fn names_in(shape: &Value) -> Vec<&str> {
    match shape {
        Value::String(text) => placeholder(text).into_iter().collect(),
        Value::Array(items) => items.iter().flat_map(names_in).collect(),
        Value::Object(members) => members.values().flat_map(names_in).collect(),
        _ => Vec::new(),
    }
}

/// `shape` with each text that is all one `{name}` replaced by that field. Values are swapped
/// whole, so none can change the structure around it.
pub fn fill_value(shape: &Value, fields: &Object) -> Value {
    match shape {
        Value::String(text) => match placeholder(text) {
            Some(name) => field(fields, name).cloned().unwrap_or_default(),
            None => shape.clone(),
        },
        Value::Array(items) => items.iter().map(|it| fill_value(it, fields)).collect(),
        Value::Object(members) => (members.iter())
            .map(|(key, value)| (key.clone(), fill_value(value, fields)))
            .collect(),
        _ => shape.clone(),
    }
}

/// `shape` with `{value}` replaced by a command, and `{name}` by a member if it is an object.
pub fn fill_command(shape: &Value, command: Value) -> Value {
    let mut fields = command.as_object().cloned().unwrap_or_default();
    fields.entry("value").or_insert(command);
    fill_value(shape, &fields)
}
