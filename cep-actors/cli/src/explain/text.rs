//! The object graph as text for a terminal.

use std::fmt;

use cedro::explain::Node;
use cedro_io::printable;

/// Displays as one paragraph for each node.
pub struct Listing<'a>(pub &'a [Node]);

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, node) in self.0.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            writeln!(f, "{}", printable(&node.heading()))?;
            for (label, value) in node.lines(self.0) {
                writeln!(f, "  {label:<10} {}", printable(&value))?;
            }
        }
        Ok(())
    }
}
