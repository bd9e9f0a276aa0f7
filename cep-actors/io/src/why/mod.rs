//! What [`cedro::why`] finds, in words. For Cedro's own tools; it may change in any version.

mod text;
mod words;

pub use text::Account;
pub use words::{Words, decider, shorten};
