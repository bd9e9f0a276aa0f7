//! End-to-end and property tests, in one binary so that they link once.

mod aggregates;
mod baked;
mod bounds;
mod conformance;
mod extending;
mod fixed;
mod link;
mod needs;
mod pace;
mod port;
mod product;
mod property;
mod reference;
mod routing_costs;
mod saved;
mod short_cuts;
mod split;
mod tables;
mod threads;
mod transcript;
