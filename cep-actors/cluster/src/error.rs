//! What can go wrong between a program and its cluster.

use std::fmt::{self, Display};

/// A failure, with a sentence for the user.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A name, a setting or a stored value cannot be used. Trying again does not help.
    Invalid,
    /// The servers did not answer for a long time.
    Unavailable,
    /// A stream or a server has no room.
    Full,
    /// A stream no longer has, or never had, the messages that are needed.
    Gap,
    /// Another process has taken the lease.
    Fenced,
    /// Anything else.
    Other,
}

impl Error {
    pub(crate) fn of(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { kind, message }
    }

    #[doc(hidden)]
    pub fn new(message: impl Display) -> Self {
        Self::of(ErrorKind::Other, message)
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::of(ErrorKind::Invalid, message)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
