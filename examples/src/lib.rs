//! The Rust beside the example applications. Each has its `QUERIES`, a seeded `generate`, and
//! `plain`, which computes the queries' matches without Cedro. Generated times are whole seconds,
//! so that many events fall together and on the edges of windows. [`soccer`] differs: it is a
//! workflow, and is held to the script of a simulated match.

use std::io;
use std::process::ExitCode;

mod compare;

pub use compare::{Failure, compare};

/// Ends a program: prints its failure, unless that is only a reader who has left.
pub fn exit_code(outcome: Result<(), Failure>) -> ExitCode {
    let is_closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match outcome {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Scores for television advertisements.
#[path = "../advertisements"]
pub mod advertisements {
    mod generate;
    mod plain;
    pub use {generate::*, plain::plain};
    /// The text of `queries.cedr`.
    pub const QUERIES: &str = include_str!("../advertisements/queries.cedr");
}

/// The M shape in prices.
#[path = "../double-top"]
pub mod double_top {
    mod generate;
    mod plain;
    mod read;
    pub use {generate::*, plain::plain, read::read};
    /// The text of `queries.cedr`.
    pub const QUERIES: &str = include_str!("../double-top/queries.cedr");
}

/// Tagged boxes on their way through a warehouse.
#[path = "../rfid-warehouse"]
pub mod rfid_warehouse {
    mod generate;
    mod plain;
    pub use {generate::*, plain::plain};
    /// The text of `queries.cedr`.
    pub const QUERIES: &str = include_str!("../rfid-warehouse/queries.cedr");
}

/// Hits and possession in a soccer match.
#[path = "../soccer"]
pub mod soccer {
    mod analysis;
    mod delays;
    mod peers;
    mod sensors;
    mod simulate;
    mod stopwatch;
    pub use {analysis::*, delays::*, peers::*, sensors::*, simulate::*};
}

/// The audiences of television channels.
#[path = "../tv-viewers"]
pub mod tv_viewers {
    mod generate;
    mod plain;
    pub use {generate::*, plain::plain};
    /// The text of `queries.cedr`.
    pub const QUERIES: &str = include_str!("../tv-viewers/queries.cedr");
}
