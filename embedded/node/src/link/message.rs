//! What the two ends say. Values, bytes of a plan and log records follow their message in the frame.

use cedro_clauses::{Counters, Match};
use cedro_kernel::{Duration, Instant};
use serde::{Deserialize, Serialize};

use crate::Method;
use crate::loaded::{Amounts, Refusal};

/// From a host to a node.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToNode<'a> {
    /// Loose. Asks for a [`Status`].
    Ask {
        /// The host's time, which the answer repeats.
        asked: Instant,
    },
    /// Loose. No delay can make it wrong.
    Align {
        /// The host's time when the node's uptime was zero.
        boot_time: Instant,
    },
    /// An event, followed by its values.
    Event {
        /// Its type and fields.
        shape: &'a str,
        /// When it happened, if not on arrival.
        time: Option<Instant>,
    },
    /// Followed by bytes of a plan. The part at zero begins an upload.
    PlanPart {
        /// How many bytes came before.
        offset: u32,
    },
    /// Asks the node to run the plan whose parts it has.
    PlanEnd {
        /// Names the outcome in the [`Status`].
        attempt: u32,
    },
    /// As [`PlanEnd`](Self::PlanEnd), unless the running plan holds something. The node then keeps
    /// the parts, so that the host can ask again.
    PlanEndIfIdle {
        /// Names the outcome in the [`Status`].
        attempt: u32,
    },
}

/// From a node to a host.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToHost<'a> {
    /// Loose.
    Status(Status),
    /// Loose, and followed by one `defmt` frame.
    Log {
        /// How many records were logged before it.
        line: u32,
    },
    /// A match, or an event of the firmware's own, followed by its values.
    Event {
        /// Its type and fields.
        shape: &'a str,
        /// When it ended.
        time: Instant,
        /// When it began.
        start: Instant,
        /// Whether its times are on a host's clock. If not they count from boot.
        aligned: bool,
        /// How promptly a query found it.
        timing: Option<Timing>,
    },
    /// Stands where this many events found no room.
    Lost(u32),
}

/// How promptly a query delivered a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// The query's index, in the order of the text.
    pub query: u16,
    /// From when the match could first be decided to when it was queued for the link.
    pub response: Duration,
    /// Whether that was past the query's deadline.
    pub missed_deadline: bool,
}

/// The kind of processor that firmware was built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Processor {
    /// No Cortex-M.
    Other,
    /// ARMv6-M.
    CortexM0,
    /// ARMv7-M or later, without floating point.
    CortexM3,
    /// With floating point.
    CortexM4F,
}

impl Processor {
    pub(super) const THIS: Self = if !cfg!(all(target_arch = "arm", target_os = "none")) {
        Self::Other
    } else if cfg!(target_abi = "eabihf") {
        Self::CortexM4F
    } else if cfg!(target_has_atomic = "32") {
        Self::CortexM3
    } else {
        Self::CortexM0
    };

    /// That of a Rust target, such as `thumbv6m-none-eabi`.
    pub fn of_target(target: &str) -> Self {
        if !target.starts_with("thumb") || !target.contains("-none-") {
            Self::Other
        } else if target.ends_with("eabihf") {
            Self::CortexM4F
        } else if target.starts_with("thumbv6m") {
            Self::CortexM0
        } else {
            Self::CortexM3
        }
    }

    /// The known board that has it, for which plans are analysed unless another is named.
    pub fn board(self) -> Option<&'static str> {
        match self {
            Self::Other => None,
            Self::CortexM0 => Some("microbit"),
            Self::CortexM3 => Some("mps2-an385"),
            Self::CortexM4F => Some("mps2-an386"),
        }
    }
}

/// What a node says of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// The time in the question, if this answers one.
    pub asked: Option<Instant>,
    /// The node's own clock.
    pub uptime: Instant,
    /// The bytes of its longest frame.
    pub frame: u32,
    /// What it runs on.
    pub processor: Processor,
    /// The room that it has for a plan, if it takes one.
    pub limits: Option<Amounts>,
    /// The checksum of the uploaded plan that it runs.
    pub plan: Option<u32>,
    /// The latest upload, and either how many open windows it closed or why it was refused.
    pub upload: Option<(u32, Result<u32, Refusal>)>,
    /// Its counters.
    pub health: NodeHealth,
}

/// What a node has counted since it booted. The counts saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NodeHealth {
    /// Events and occurrences that found a clause, a key table, the queue or the text store full.
    pub refused: u32,
    /// Events that came later than their `LATENCY`, or that nothing on the node reads.
    pub rejected: u32,
    /// Events that lacked a partition field.
    pub ignored: u32,
    /// Events that broke their input's `AT MOST`.
    pub too_fast: u32,
    /// Matches that found the resend buffer full, or were longer than a frame.
    pub lost: u32,
    /// Frames that arrived damaged.
    pub bad_frames: u32,
    /// Messages of any object that finished after their deadline.
    pub missed_deadlines: u64,
    /// The longest time from any message's baseline to its end.
    pub worst_response: Duration,
    /// The most messages that were queued at once.
    pub queue_high_water: u32,
    /// Messages of any object that found the queue full.
    pub queue_refused: u64,
    /// Windows that can still give a match without another event. This is a level, not a count.
    pub open_windows: u32,
}

/// What a node that replays a recording reads. Its stream loses nothing, so each frame holds one of
/// these and no header.
#[derive(Debug, Serialize, Deserialize)]
pub enum ToReplay {
    /// Followed by bytes of the plan.
    PlanPart {
        /// How many bytes came before.
        offset: u32,
    },
    /// Runs the plan, with its clock at this time.
    Start(Instant),
    /// An event, followed by the values of its input's slots.
    Event {
        /// The input's index.
        input: u32,
        /// When it happens.
        time: Instant,
    },
    /// Runs the clock on to this time, or until nothing is queued.
    End(Instant),
    /// No `EVERY` occurs after this time.
    LastTick(Instant),
    /// Asks for a [`Sample`] of each method. Only the first frame can.
    Measure(Pace),
}

/// How a replay that measures turns cycles into work, and work into time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pace {
    /// With [`WORK_BITS`](Self::WORK_BITS) of fraction. At one, work is counted in cycles.
    pub work_a_cycle: u32,
    /// Microseconds, with [`TIME_BITS`](Self::TIME_BITS) of fraction.
    pub time_a_work: u32,
}

impl Pace {
    /// The binary places of an amount of work.
    pub const WORK_BITS: u32 = 31;
    /// The binary places of a time.
    pub const TIME_BITS: u32 = 24;
}

/// What one method took.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// Which it was.
    pub method: Method,
    /// Its own work, with what it posted.
    pub work: u32,
    /// The work of the kernel and of interrupts since the previous sample.
    pub kernel: u32,
    /// From its baseline to its end, in microseconds with [`Pace::TIME_BITS`] of fraction.
    pub response: u64,
}

/// What a node that replays a recording writes.
#[derive(Debug, Serialize, Deserialize)]
pub enum FromReplay {
    /// It will not run the plan.
    Refused(Refusal),
    /// Followed by its values.
    Match(Match),
    /// What an object left out. There is one for each, in the plan's order.
    Counters(Counters),
    /// The last message.
    Done(Totals),
    /// A method has ended. Its matches came just before.
    Sample(Sample),
}

/// How a replay ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct Totals {
    /// Events that not every reader had room for.
    pub refused_events: u32,
    /// Texts that were taken as missing.
    pub lost_texts: u32,
    /// Matches that were longer than a frame.
    pub lost_matches: u32,
    /// Windows that the clock stopped in.
    pub open_windows: u32,
    /// Bytes of stack that were never used.
    pub spare_stack: u32,
    /// Bytes of stack that were.
    pub used_stack: u32,
    /// The words of state that were ever in use.
    pub state_words: u32,
}
