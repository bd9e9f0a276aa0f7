//! Events in JSON.

mod batch;
mod decoder;
pub(crate) mod fields;
mod keys;
mod members;
mod reader;
mod rows;
mod scan;
mod shapes;
pub(crate) mod whole;

pub use decoder::JsonDecoder;
pub(crate) use members::members;
pub(crate) use reader::JsonReader;
pub use scan::MAX_JSON_DEPTH;
