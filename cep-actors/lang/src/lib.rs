//! Compiles CEDR queries to plans of reactive objects.

pub mod analysis;
mod check;
pub mod checked;
mod diagnostic;
mod limits;
mod names;
pub mod plan;
mod report;
pub mod split;
mod syntax;
mod zone;

pub use check::{Extensions, check, check_with};
pub use diagnostic::{Diagnostic, Span};
pub use names::{closest, fold};
pub use syntax::duration::parse_duration;
pub use syntax::outline::{Statement, StatementKind, statements};
pub use zone::offsets;
