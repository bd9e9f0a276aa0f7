//! What the steps' messages and states have in common.

use std::fmt;

use cedro::parts::{self, Position};
use cedro::{Instant, RestoreError};
use serde::{Deserialize, Serialize};

const VERSION: u16 = 1;
/// A batch or a report is closed when it has this many bytes.
pub(super) const FULL_BYTES: usize = 256 << 10;
/// The most that one event or match may add to it. The sum fits a server's default of 1 MiB.
pub(super) const MAX_ITEM_BYTES: usize = 512 << 10;
/// Before every event and timer.
pub(super) const BEGINNING: Position = Position {
    time: Instant::MIN,
    arrival: 0,
};

/// Why a step did not take a message or a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepError {
    /// The bytes are something else, or have been cut short or changed.
    Damaged,
    /// A later version of Cedro wrote them, in this version of the format.
    Newer(u16),
    /// They belong to other queries or to another partition.
    Foreign,
    /// An earlier message is missing. This one can be given again after it.
    Gap,
    /// Times are to be printed in a zone that this machine does not know.
    UnknownZone,
}

impl fmt::Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged => f.write_str("it is damaged, or was not written by a worker"),
            Self::Newer(version) => write!(
                f,
                "it has format {version}, and this version of Cedro reads up to {VERSION}"
            ),
            Self::Foreign => f.write_str("it belongs to other queries or to another partition"),
            Self::UnknownZone => f.write_str("its time zone is not known on this machine"),
            Self::Gap => f.write_str("a message before it is missing"),
        }
    }
}

impl std::error::Error for StepError {}

pub(super) fn unreadable(error: RestoreError) -> StepError {
    match error {
        RestoreError::Newer(version) => StepError::Newer(version),
        _ => StepError::Damaged,
    }
}

pub(super) fn seal(mark: &[u8; 8], value: &impl Serialize) -> Vec<u8> {
    parts::seal(mark, VERSION, value)
}

pub(super) fn unseal<'a, T: Deserialize<'a>>(
    mark: &[u8; 8],
    bytes: &'a [u8],
) -> Result<T, StepError> {
    parts::unseal(mark, VERSION, bytes).map_err(unreadable)
}

/// The time of a position, once the clock has started.
pub(super) fn time_of(position: Position) -> Option<Instant> {
    (position > BEGINNING).then_some(position.time)
}

/// Bytes that are encoded in one piece, where serde would go through a `Vec<u8>` one by one.
#[derive(Clone, Default)]
pub(super) struct Blob(pub Vec<u8>);

impl Serialize for Blob {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytes.to_vec()))
    }
}
