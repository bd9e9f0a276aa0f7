//! Every field of an event, for those who want too many different ones to choose them beforehand.

use cedro_clauses::Datum;

use super::decoder::value_of;
use super::scan::{Fault, Kind, MAX_JSON_DEPTH, Scanner, Span};
use crate::names::fold;
use crate::text::{UTF8_BOM, to_utf8};

/// The form in which the names of types and fields are compared when events are read.
pub fn name_key(name: &str) -> String {
    fold(name).collect()
}

/// Visits each field that a query could read from an object, by the [`name_key`] of its dotted
/// name. Of two with one name the later counts. Tells whether the payload is one whole object.
///
/// ```
/// let mut names = Vec::new();
/// assert!(cedro_io::each_field(br#"{"Lock":{"open":1}}"#, |name, _| names.push(name.to_owned())));
/// assert_eq!(names, ["lock.open", "lock"]);
/// ```
pub fn each_field(payload: &[u8], mut visit: impl FnMut(&str, Datum<'_>)) -> bool {
    let object = payload.strip_prefix(UTF8_BOM).unwrap_or(payload);
    let mut scanner = Scanner::at(object.trim_ascii(), 0);
    Walk::default().object(&mut scanner, 1, &mut visit).is_ok() && scanner.at == scanner.input.len()
}

#[derive(Default)]
struct Walk {
    path: String,
    unescaped: Vec<u8>,
    decoded: String,
}

impl Walk {
    fn object(
        &mut self,
        scanner: &mut Scanner<'_>,
        depth: usize,
        visit: &mut dyn FnMut(&str, Datum<'_>),
    ) -> Result<(), Fault> {
        let prefix = self.path.len();
        let mut more = scanner.open(b'{', b'}')?;
        while more {
            let key = scanner.key()?.text(scanner.input, &mut self.unescaped);
            self.path.extend(fold(to_utf8(key, &mut self.decoded)));
            let span = if depth < MAX_JSON_DEPTH && scanner.peek()? == b'{' {
                let (kind, start) = (Kind::Nested, scanner.at);
                self.path.push('.');
                self.object(scanner, depth + 1, visit)?;
                self.path.pop();
                let end = scanner.at;
                Span { kind, start, end }
            } else {
                scanner.value(depth)?
            };
            let value = value_of(span, scanner.input, &mut self.unescaped, &mut self.decoded);
            visit(&self.path, value);
            self.path.truncate(prefix);
            more = scanner.another(b'}')?;
        }
        Ok(())
    }
}
