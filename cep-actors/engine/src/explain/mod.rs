//! A program's objects as people are shown them. For Cedro's own tools; it may change in any
//! version.

mod layout;
mod live;
mod model;
mod placed;

pub use cedro_clauses::Window;
pub use layout::Layout;
pub use model::{Node, NodeKind, Operand, Part, Role, nodes, parts};
pub use placed::placed_nodes;
