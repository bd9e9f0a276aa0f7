//! Applies a pack's base fields to its records.

use cedro_kernel::Instant;
use serde_json::Value;

use super::{Measurement, Record, VALUE_LABELS};
use crate::error::excerpt;

const VERSION: u64 = 10;
/// An earlier time, in microseconds, counts from the present.
const FIRST_ABSOLUTE: i64 = (1 << 28) * 1_000_000;
/// In seconds. Anything larger was surely meant as milliseconds.
const MAX_TIME: f64 = 1e11;
/// A base name or unit is copied to every record, so a long one would multiply the pack's size.
const MAX_BASE_BYTES: usize = 1024;

/// The base fields in force.
#[derive(Default)]
pub(super) struct Resolver {
    name: String,
    time: i64,
    unit: Option<String>,
    value: Option<Value>,
    sum: Option<Value>,
    version: Option<u64>,
    /// Whether a base field was not understood, which leaves the rest of the pack in doubt.
    is_spoilt: bool,
}

impl Resolver {
    /// Gives nothing for a record that only sets base fields.
    pub fn resolve(
        &mut self,
        mut record: Record,
        now: Instant,
    ) -> Result<Option<Measurement>, String> {
        if std::mem::replace(&mut self.is_spoilt, true) {
            return Err("an earlier record's base field is broken".into());
        }
        let had_fields = !record.is_empty();
        self.take_bases(&mut record)?;
        self.is_spoilt = false;
        must_understand(&record, "")?;
        if had_fields && record.is_empty() {
            return Ok(None);
        }
        let own_name = text(&mut record, "n")?
            .unwrap_or_default()
            .trim()
            .to_owned();
        let name = format!("{}{own_name}", self.name);
        if name.is_empty() {
            return Err("it has no name, neither `n` nor `bn`".into());
        }
        let micros = self.time + micros(&mut record, "t")?.unwrap_or(0);
        let offset = Some(micros).filter(|&micros| micros < FIRST_ABSOLUTE);
        let time = offset.map_or(micros, |by| now.as_micros().saturating_add(by));
        Ok(Some(Measurement {
            name,
            own_name,
            time: Instant::from_micros(time),
            offset,
            fields: self.fields(record)?,
        }))
    }

    fn take_bases(&mut self, record: &mut Record) -> Result<(), String> {
        if let Some(given) = take(record, "bver", "a positive whole number", is_version)? {
            let version = given.as_f64().unwrap_or_default() as u64;
            if version > VERSION {
                return Err(format!(
                    "its version (`bver`) is {version}, and only those up to {VERSION} are understood"
                ));
            }
            if *self.version.get_or_insert(version) != version {
                return Err("its version (`bver`) is not that of the records before it".into());
            }
        }
        must_understand(record, "b")?;
        if let Some(name) = text(record, "bn")? {
            self.name = name.trim().into();
        }
        self.time = micros(record, "bt")?.unwrap_or(self.time);
        self.unit = text(record, "bu")?.or(self.unit.take());
        self.value = number(record, "bv")?.or(self.value.take());
        self.sum = number(record, "bs")?.or(self.sum.take());
        match self
            .name
            .len()
            .max(self.unit.as_ref().map_or(0, String::len))
        {
            0..=MAX_BASE_BYTES => Ok(()),
            _ => Err(format!(
                "its base name or unit is longer than the limit of {MAX_BASE_BYTES} bytes"
            )),
        }
    }

    fn fields(&self, mut record: Record) -> Result<Record, String> {
        // A sensor that has no reading sends a null or a NaN.
        let is_missing = record.get("v").is_some_and(Value::is_null);
        let mut values = [
            number(&mut record, "v")?,
            text(&mut record, "vs")?.map(Value::from),
            take(&mut record, "vb", "true or false", Value::is_boolean)?,
            text(&mut record, "vd")?.map(Value::from),
        ];
        if !is_missing && values[1..].iter().all(Option::is_none) {
            values[0] = add(self.value.as_ref(), values[0].take());
        }
        let sum = add(self.sum.as_ref(), number(&mut record, "s")?);
        match values.iter().flatten().count() {
            0 if sum.is_none() && !is_missing => {
                return Err("it has no value (`v`, `vs`, `vb` or `vd`) and no sum (`s`)".into());
            }
            0 | 1 => {}
            _ => return Err("it has more than one of `v`, `vs`, `vb` and `vd`".into()),
        }
        let unit = text(&mut record, "u")?.or_else(|| self.unit.clone());
        let others = [
            ("u", unit.map(Value::from)),
            ("s", sum),
            ("ut", number(&mut record, "ut")?),
        ];
        let known = VALUE_LABELS.into_iter().zip(values).chain(others);
        record.extend(known.filter_map(|(label, value)| Some((label.to_owned(), value?))));
        Ok(record)
    }
}

/// The standard has no label that ends in `_`, which marks those that a reader may not ignore.
fn must_understand(record: &Record, prefix: &str) -> Result<(), String> {
    let is_binding = |label: &&String| label.starts_with(prefix) && label.ends_with('_');
    record.keys().find(is_binding).map_or(Ok(()), |label| {
        let label = excerpt(label.as_bytes());
        Err(format!(
            "its field {label} must be understood, and is unknown"
        ))
    })
}

fn is_version(value: &Value) -> bool {
    (value.as_f64()).is_some_and(|version| version >= 1.0 && version.fract() == 0.0)
}

fn take(
    record: &mut Record,
    label: &str,
    kind: &str,
    is_right: fn(&Value) -> bool,
) -> Result<Option<Value>, String> {
    match record.remove(label).filter(|value| !value.is_null()) {
        Some(value) if !is_right(&value) => {
            let found = excerpt(value.to_string().as_bytes());
            Err(format!("`{label}` must be {kind}, not {found}"))
        }
        value => Ok(value),
    }
}

fn text(record: &mut Record, label: &str) -> Result<Option<String>, String> {
    let value = take(record, label, "text", Value::is_string)?;
    Ok(value.as_ref().and_then(Value::as_str).map(Into::into))
}

fn number(record: &mut Record, label: &str) -> Result<Option<Value>, String> {
    take(record, label, "a number", |value| value.as_f64().is_some())
}

fn micros(record: &mut Record, label: &str) -> Result<Option<i64>, String> {
    match number(record, label)?.as_ref().and_then(Value::as_f64) {
        Some(seconds) if seconds.abs() >= MAX_TIME => Err(format!(
            "`{label}` is {seconds:e}, which is too large for a time in seconds"
        )),
        seconds => Ok(seconds.map(|seconds| (seconds * 1e6).round() as i64)),
    }
}

/// Whole numbers add exactly.
fn add(base: Option<&Value>, own: Option<Value>) -> Option<Value> {
    let (Some(base), Some(own)) = (base, &own) else {
        return own.or(base.cloned());
    };
    let whole = || base.as_i64()?.checked_add(own.as_i64()?);
    (whole().map(Value::from)).or_else(|| Some((base.as_f64()? + own.as_f64()?).into()))
}
