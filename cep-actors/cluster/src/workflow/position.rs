//! The order of all elements of a workflow, whichever streams they are in.

use cedro::Instant;
use cedro_io::TimeStyle;
use serde::{Deserialize, Serialize};

/// An element's time, then the number of the input event that caused it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position {
    pub time: Instant,
    /// Zero for what a timer caused, which comes before every event of its time.
    pub cause: u64,
}

impl Position {
    pub const MIN: Self = Self::of_timer(Instant::MIN);

    pub const fn of_timer(time: Instant) -> Self {
        Self { time, cause: 0 }
    }

    /// The last position before this one.
    pub fn before(self) -> Self {
        match self.cause.checked_sub(1) {
            Some(cause) => Self { cause, ..self },
            None if self == Self::MIN => self,
            None => Self {
                time: Instant::from_micros(self.time.as_micros() - 1),
                cause: u64::MAX,
            },
        }
    }
}

/// How the input began. Every worker starts its clock here, whenever its own first element comes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Origin {
    pub time: Instant,
    /// How times are printed, as the input's header for that has it.
    pub style: String,
}

impl Origin {
    pub fn time_style(&self) -> Result<TimeStyle, String> {
        crate::steps::parse_times(&self.style)
    }
}
