//! Complex event processing on reactive objects with deadlines.
//!
//! [`Program::compile`] turns queries into a plan. A [`Builder`] runs one on tokio, as an actix
//! actor or in blocking calls, with the application's own serde types for events and matches.
//!
//! Below that, a [`Replay`] runs a plan over plain values, on the events' own clock.
//! A [`Graph`] is the level below: it is told the time, and runs one message
//! at a time.
//!
//! ```
//! use cedro::{Datum, Instant, Program, Replay};
//!
//! let program = Program::compile(
//!     "EVENT Alarm WHEN UNLESS(Hot AS h, Button, 10 seconds) OUTPUT h.celsius",
//! )?;
//! let hot = program.input("Hot").unwrap();
//!
//! let mut replay = Replay::new(&program);
//! replay.push(hot, Instant::from_micros(2_500_000), &[Datum::Float(104.0)])?;
//! replay.drain();
//!
//! let alarm = replay.matches().next().unwrap();
//! assert_eq!(alarm.time(), Instant::from_micros(12_500_000));
//! assert_eq!(alarm.values().collect::<Vec<_>>(), [Datum::Float(104.0)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "actix")]
pub mod actor;
mod error;
#[doc(hidden)]
pub mod explain;
mod faults;
mod functions;
mod graph;
mod judge;
mod kernel;
mod live;
mod loss;
mod matches;
mod options;
mod program;
mod replay;
mod snapshot;
#[doc(hidden)]
pub mod split;
mod storage;
mod text_index;
mod threads;
mod typed;
mod values;
#[doc(hidden)]
pub mod why;
mod worker;
mod workers;

pub use cedro_clauses::{Datum, Value};
pub use cedro_kernel::{Duration, Instant};
pub use error::Error;
pub use graph::{EventError, Graph};
#[doc(hidden)]
pub use judge::judge;
pub use live::{Blocking, Builder, LateEvent, QueryReport, Report};
#[cfg(feature = "tokio")]
pub use live::{Gap, Handle, Matches, Subscription, WhenFull};
pub use loss::Loss;
pub use matches::Match;
pub use options::Options;
pub use program::{CompileError, Field, Input, Program, Query};
pub use replay::Replay;
pub use snapshot::RestoreError;
#[doc(hidden)]
pub use threads::parts;
pub use threads::{Shards, Share};
pub use typed::Found;
pub use worker::{Occurrence, Worker, WorkerContext};

/// Whether queries meet their deadlines on a board: see [`Program::analyze`].
pub mod analysis {
    pub use cedro_lang::analysis::{Analysis, Board, BoardError, Load, QueryTiming};
}

#[doc(hidden)]
pub use cedro_lang::{closest, parse_duration};

/// Runs the manual's examples.
#[cfg(all(doctest, feature = "actix"))]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
