//! Why a gateway does not start or go on, and how it tells its operator.

use std::fmt::{self, Display};
use std::io::{self, Write};

use cedro_io::printable;

/// Why a gateway did not start, or had to stop. Its text is safe to print on a terminal.
#[derive(Clone, Debug)]
pub struct Error {
    text: String,
    is_rendered: bool,
}

impl Error {
    pub(crate) fn new(sentence: impl Display) -> Self {
        Self {
            text: printable(&sentence.to_string()).into_owned(),
            is_rendered: false,
        }
    }

    pub(crate) fn rendered(text: String) -> Self {
        Self {
            text,
            is_rendered: true,
        }
    }

    /// Whether it is a compiler's diagnostics, with labels of their own, and not one sentence.
    pub fn is_rendered(&self) -> bool {
        self.is_rendered
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Error {}

/// The gateway is stopping or its store has failed. What was asked may or may not have been stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

impl Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the gateway is stopping")
    }
}

impl std::error::Error for Stopped {}

/// Prints one line on standard error. It may hold text from outside.
pub(crate) fn say(label: &str, message: impl Display) {
    say_rendered(&format!("{label}: {}", printable(&message.to_string())));
}

pub(crate) fn say_rendered(text: &str) {
    if !text.is_empty() {
        // If standard error is closed there is nobody left to tell.
        let _ = writeln!(io::stderr(), "{}", text.trim_end());
    }
}

/// A complaint of serde's, without the names of Rust's types.
pub(crate) fn in_plain_words(complaint: &str) -> String {
    let Some((found, expected)) = complaint.rsplit_once(", expected ") else {
        return complaint.into();
    };
    let (plain, rest) = match expected.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["struct", name, ..] => (
            "keys with values",
            &expected["struct ".len() + name.len()..],
        ),
        [name @ ("u8" | "u16" | "u32" | "u64" | "usize"), ..] => (
            "a whole number in range, without a unit",
            &expected[name.len()..],
        ),
        _ => return complaint.into(),
    };
    format!("{found}, expected {plain}{rest}")
}
