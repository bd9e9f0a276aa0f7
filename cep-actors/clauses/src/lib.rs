//! The clauses of the query language as reactive objects, without `std` or a heap.
//!
//! The layers, from the bottom:
//!
//! - A [`Value`] is what a field holds, and [`code`] is what conditions compile to.
//! - A [`plan::Plan`] is plain data: objects, wiring, code, capacities and deadlines.
//! - A [`Storage`] says where state lives: in [`Fixed`] arrays on a node, in vectors on a host.
//! - A [`Graph`] holds the state of a plan's objects. It is given events with [`Graph::post`] and
//!   the kernel's messages with [`Graph::handle`], and reaches the kernel through an
//!   [`Environment`]. It never reads a clock.
//!
//! # Why the answers do not depend on scheduling
//!
//! A message about an occurrence that ends at time t is released at t plus the receiver's latency
//! and is due one relative deadline later. A plan gives no producer more of either than its
//! consumers have, and [`Signal`] orders what is due together by position and rank. So earliest
//! deadline first hands every clause its operands in order of position, even in overload.
//!
//! # Inlining
//!
//! What every message passes through is `inline(always)` in a release build with the `alloc`
//! feature, which only hosts have. Firmware leaves the choice to the compiler: flash is scarce.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod aggregate;
mod clause;
pub mod code;
mod context;
mod environment;
mod eval;
mod graph;
#[cfg(feature = "alloc")]
mod judge;
mod key;
pub mod observe;
pub mod plan;
mod position;
#[cfg(feature = "alloc")]
mod remote;
#[cfg(feature = "alloc")]
pub mod saved;
#[cfg(feature = "alloc")]
mod short_cuts;
mod signal;
mod state;
mod storage;
mod value;
mod windows;
#[cfg(feature = "alloc")]
mod worker;

pub use environment::{Environment, Match};
pub use eval::compare_mixed;
pub use graph::{DoesNotFit, Graph, PostError};
#[cfg(feature = "alloc")]
pub use judge::Judge;
pub use key::Key;
pub use position::{HORIZON, Position};
pub use signal::Signal;
pub use state::{Counters, ObjectState};
pub use storage::{Fixed, FixedTexts, Functions, Storage, Texts, digest};
pub use value::{Datum, Value, spelled_number};
pub use windows::Window;
#[cfg(feature = "alloc")]
pub use worker::Work;
