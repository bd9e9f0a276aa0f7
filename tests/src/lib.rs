//! What Cedro's tests measure it against: a reference evaluator, known cases and random ones.

pub mod cases;
pub mod generate;
pub mod nats;
pub mod qemu;
pub mod reference;
