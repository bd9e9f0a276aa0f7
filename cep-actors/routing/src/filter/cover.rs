//! Proofs that one shape lies within another, or apart from it.

use super::shape::Shape::{self, All, Any, Is};

/// A proof that takes more is given up, which is safe for both questions.
const MAX_STEPS: u32 = 100_000;

pub(super) struct Proof {
    steps: u32,
}

impl Proof {
    pub fn new() -> Self {
        Self { steps: 0 }
    }

    fn gives_up(&mut self) -> bool {
        self.steps = self.steps.saturating_add(1);
        self.steps > MAX_STEPS
    }

    /// True only if `wide` is true wherever `narrow` is.
    pub fn implies(&mut self, narrow: &Shape, wide: &Shape) -> bool {
        match (narrow, wide) {
            _ if self.gives_up() => false,
            (Any(parts), _) => parts.iter().all(|part| self.implies(part, wide)),
            (_, All(parts)) => parts.iter().all(|part| self.implies(narrow, part)),
            (Is(a, these), Is(b, those)) => a == b && these.is_within(those),
            _ => {
                matches!(narrow, All(parts) if parts.iter().any(|it| self.implies(it, wide)))
                    || matches!(wide, Any(parts) if parts.iter().any(|it| self.implies(narrow, it)))
            }
        }
    }

    /// True only if they are never both true.
    pub fn excludes(&mut self, one: &Shape, other: &Shape) -> bool {
        match (one, other) {
            _ if self.gives_up() => false,
            (Any(parts), rest) | (rest, Any(parts)) => {
                parts.iter().all(|part| self.excludes(part, rest))
            }
            (All(parts), rest) | (rest, All(parts)) => {
                parts.iter().any(|part| self.excludes(part, rest))
            }
            (Is(a, these), Is(b, those)) => a == b && these.is_apart_from(those),
        }
    }
}
