//! JSON with the format's version beside its fields, as pools and workflows store it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

pub(crate) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    let version = VERSION;
    serde_json::to_vec(&Versioned { version, value }).expect("these types have only text for keys")
}

/// `what` names the bytes in an error.
pub(crate) fn from_json<T: DeserializeOwned>(what: &str, json: &[u8]) -> Result<T, Error> {
    let damaged = |error| Error::invalid(format!("{what} is damaged: {error}"));
    let Versioned { version, value } = serde_json::from_slice(json).map_err(damaged)?;
    check_version(what, version)?;
    serde_json::from_value(value).map_err(damaged)
}

pub(crate) fn check_version(what: &str, version: u32) -> Result<(), Error> {
    if version == VERSION {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{what} has format {version}, and this version of Cedro reads {VERSION}"
    )))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_newer_format_is_told_from_damage() {
        let read = |json: &[u8]| from_json::<BTreeMap<String, u64>>("it", json);
        let value = BTreeMap::from([("n".to_owned(), u64::MAX)]);
        assert_eq!(read(&to_json(&value)).unwrap(), value);
        let complaint = |json: &[u8]| read(json).unwrap_err().to_string();
        assert!(complaint(br#"{"version":2,"n":"x"}"#).contains("has format 2"));
        assert!(complaint(br#"{"version":1,"n":"x"}"#).contains("is damaged"));
    }
}
