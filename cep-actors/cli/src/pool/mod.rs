//! `cedro worker` and `cedro cluster`.

mod cluster;
mod worker;

pub use cluster::{ClusterCommand, cluster};
pub use worker::{WorkerArgs, worker};
