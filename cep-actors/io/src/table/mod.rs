//! Events in CSV and its relatives.

mod batch;
mod cell;
mod layout;
mod reader;
mod remarks;
mod sheet;
mod split;

pub(crate) use layout::{Layout, LayoutSearch, column};
pub(crate) use reader::TableReader;
pub use sheet::{Sheet, SheetRow};
