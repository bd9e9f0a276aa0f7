//! The objects of a gateway's queries, at the sites where they run.

use std::path::Path;

use cedro::Options;
use cedro::explain::{Node, placed_nodes};
use cedro::split::Report;
use cedro_gateway::{Call, Config, placement};

use crate::failure::Failure;
use crate::pubsub::GatewayArgs;
use crate::query_file;
use crate::run::time_zone;

/// As a gateway with this configuration would place them on its nodes.
pub fn foreseen(queries: &Path, config: &Path, options: Options) -> Result<Vec<Node>, Failure> {
    let wrong = |why: String| Failure::Message(format!("{}: {why}", config.display()));
    let config = Config::load(config)?;
    let zone = time_zone(&config.timezone).map_err(|why| wrong(format!("timezone: {why}")))?;
    let options = options.time_zone(zone).independent_queries();
    let report = placement::explain(&config, &query_file::load(queries, &options)?);
    nodes(&report.map_err(|error| wrong(error.to_string()))?, &options)
}

/// As a running gateway has placed them.
pub fn running(gateway: GatewayArgs, options: Options) -> Result<Vec<Node>, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Failure::Message(format!("cannot start: {error}")))?;
    let call = Call {
        method: "GET",
        path: &["placement"],
        ..Call::default()
    };
    let answer = runtime.block_on(gateway.remote()?.once(call))?;
    let report = serde_json::from_str(answer.body()?)
        .map_err(|error| Failure::Message(format!("the answer is not a placement: {error}")))?;
    nodes(&report, &options.independent_queries())
}

fn nodes(report: &Report, options: &Options) -> Result<Vec<Node>, Failure> {
    placed_nodes(report, options).map_err(|error| {
        let first = error.diagnostics().iter().find(|it| it.is_error());
        let cause = first.map_or("", |it| it.message());
        Failure::Message(format!(
            "the gateway's queries do not compile here: {cause}"
        ))
    })
}
