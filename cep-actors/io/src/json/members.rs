//! Every member of an object, for formats whose keys are not known beforehand.

use serde_json::{Map, Value};

use super::decoder::describe;
use super::scan::{Fault, Kind, Scanner};
use crate::text::to_utf8;

type Object = Map<String, Value>;

/// The object at the start of `input` and its length, unless it is cut off.
pub(crate) fn members(input: &[u8]) -> Result<Option<(Object, usize)>, String> {
    let mut scanner = Scanner::at(input, 0);
    match read(&mut scanner) {
        Ok(object) => Ok(Some((object, scanner.at))),
        Err(Fault::Incomplete) => Ok(None),
        Err(fault) => Err(describe(fault, input, scanner.at)),
    }
}

fn read(scanner: &mut Scanner<'_>) -> Result<Object, Fault> {
    let (mut object, mut unescaped, mut decoded) = (Map::new(), Vec::new(), String::new());
    let mut more = scanner.open(b'{', b'}')?;
    while more {
        let key = scanner.key()?.text(scanner.input, &mut unescaped);
        let key = to_utf8(key, &mut decoded).to_owned();
        let span = scanner.value(1)?;
        let text = to_utf8(span.text(scanner.input, &mut unescaped), &mut decoded);
        let value = match span.kind {
            Kind::Null => Value::Null,
            Kind::Plain | Kind::Escaped => text.into(),
            _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        object.insert(key, value);
        more = scanner.another(b'}')?;
    }
    Ok(object)
}
