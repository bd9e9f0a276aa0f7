//! File formats for Cedro's events and matches.
//!
//! [`Events`] reads JSON, CSV and [`senml`] as people have them and gives their events in time order:
//!
//! ```text
//! Input ─ gzip, UTF-16 ─ JSON objects or table rows ─ wanted fields ─ sort or reorder ─ merge
//! ```
//!
//! A reader is told the [`WantedType`]s and takes only their fields, without allocating for each
//! row. [`JsonDecoder`] does the same for single payloads, and [`MatchWriter`] writes matches.
//! [`link`] talks to sensor nodes.

mod builder;
pub mod cbor;
mod error;
mod event;
mod events;
mod files;
mod input;
mod json;
pub mod link;
mod names;
mod number;
mod options;
mod order;
mod quick;
mod reader;
mod report;
pub mod senml;
mod stencil;
mod table;
mod text;
mod time;
mod whole;
#[doc(hidden)]
pub mod why;
mod window;
mod words;
mod write;

pub use error::ReadError;
pub use event::Event;
pub use events::{Events, Step};
pub use files::FileEvents;
pub use input::Input;
pub use json::fields::{each_field, name_key};
pub use json::whole::{Member, members};
pub use json::{JsonDecoder, MAX_JSON_DEPTH};
pub use options::{DecimalMark, ReadOptions, WantedType};
pub use report::{Report, TypeReport};
pub use table::{Sheet, SheetRow};
pub use text::{decode_text, printable};
pub use time::{DateHabits, DateOrder, TimeStyle, TimeUnit, parse_time};
#[doc(hidden)]
pub use whole::write_whole;
pub use window::MAX_ROW_BYTES;
pub use write::{MatchFormat, MatchShape, MatchWriter, write_csv_cell};
