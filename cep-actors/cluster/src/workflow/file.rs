//! The workflow file, as it is written.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

/// The newest version of the format, and that of a file which names none.
pub(super) const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_NAME_BYTES: usize = 64;

pub(super) type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    pub version: Option<Spanned<u32>>,
    pub input: Name,
    pub lateness: Option<Spanned<String>>,
    pub takeover: Option<Spanned<String>>,
    pub keep: Option<u64>,
    #[serde(default, rename = "worker")]
    pub workers: Vec<WrittenWorker>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenWorker {
    pub name: Name,
    pub queries: Spanned<String>,
    pub reads: Spanned<Vec<Name>>,
    pub writes: Spanned<Writes>,
    pub peer: Option<Name>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a stream's name, or a table such as { hits = [\"Hit\"] }"
)]
pub(super) enum Writes {
    All(String),
    ByType(BTreeMap<String, Vec<String>>),
}

/// What is wrong with a workflow file or with one of its query files, and where.
#[derive(Clone)]
pub struct WorkflowError(pub(super) String);

impl fmt::Display for WorkflowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, so that `unwrap` and `main` show the diagnostics.
impl fmt::Debug for WorkflowError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for WorkflowError {}

/// A file's text, for errors that name a line of it.
#[derive(Clone, Copy)]
pub(super) struct Text<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Text<'_> {
    pub fn parse(self) -> Result<Written, WorkflowError> {
        toml::from_str(self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))
    }

    pub fn error(self, span: Range<usize>, cause: impl fmt::Display) -> WorkflowError {
        let before = self.text.bytes().take(span.start);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        let sentence = format!("{}:{line}: {cause}", self.name);
        WorkflowError(format!("error: {}", cedro_io::printable(&sentence)))
    }

    /// Names become parts of subjects and keys, so nothing in one may mean anything there.
    pub fn check_name(self, name: &str, span: Range<usize>) -> Result<(), WorkflowError> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_plain) {
            return Ok(());
        }
        let rule = format!("a name is 1 to {MAX_NAME_BYTES} ASCII letters, digits, `_` or `-`");
        Err(self.error(span, format_args!("`{name:.80}` cannot be a name: {rule}")))
    }
}

pub(super) fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let file = File::open(path)?;
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over the limit of 16 MiB"));
    }
    Ok(cedro_io::decode_text(&bytes))
}

/// The closest of the `known` names, or else the first few, to end a sentence with.
pub(super) fn hint<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    if let Some(close) = cedro::closest(name, known.clone()) {
        return format!("; did you mean `{close}`?");
    }
    match known.take(20).collect::<Vec<_>>()[..] {
        [] => String::new(),
        ref some => format!("; there is `{}`", some.join("`, `")),
    }
}
