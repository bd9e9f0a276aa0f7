//! `cedro explain`: shows the objects that queries compile to.

mod placed;
mod svg;
mod text;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cedro::Options;

use crate::failure::Failure;
use crate::pubsub::GatewayArgs;
use crate::query_file;
pub use cedro::explain::{Node, nodes};
pub use svg::{Drawing, escape};

/// The arguments of `cedro explain`.
#[derive(clap::Args)]
pub struct ExplainArgs {
    /// The file of queries
    #[arg(value_name = "QUERIES.cedr", required_unless_present = "gateway")]
    #[arg(conflicts_with_all = ["gateway", "token", "token_file"])]
    queries: Option<PathBuf>,
    /// A gateway's TOML file: also show what its nodes would run, and what each query guarantees
    #[arg(long, value_name = "FILE", conflicts_with = "gateway")]
    config: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write the drawing to this file, or to standard output if it is `-`
    #[arg(long, value_name = "FILE", conflicts_with = "format")]
    svg: Option<PathBuf>,
    /// The host's limit on the entries of one clause, as for `cedro run`
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    capacity: Option<u32>,
    #[command(
        flatten,
        next_help_heading = "To show what a running gateway has placed where"
    )]
    running: GatewayArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Svg,
}

/// Prints or draws the object graph.
pub fn explain(args: ExplainArgs) -> Result<(), Failure> {
    let mut options = Options::default();
    if let Some(capacity) = args.capacity {
        options = options.capacity(capacity);
    }
    let nodes = match (&args.queries, &args.config) {
        (Some(queries), None) => nodes(&query_file::load(queries, &options)?),
        (Some(queries), Some(config)) => placed::foreseen(queries, config, options)?,
        (None, _) => placed::running(args.running, options)?,
    };
    let output = match (&args.svg, args.format) {
        (None, Format::Text) => text::Listing(&nodes).to_string(),
        _ => svg::Drawing(&nodes).to_string(),
    };
    let Some(path) = args.svg.as_ref().filter(|path| *path != Path::new("-")) else {
        return Ok(io::stdout().write_all(output.as_bytes())?);
    };
    let refuse = |cause: String| Failure::Message(format!("{}: {cause}", path.display()));
    for (input, kind) in [(&args.queries, "query"), (&args.config, "configuration")] {
        let input = input.as_ref().and_then(|input| input.canonicalize().ok());
        if input.is_some() && input == path.canonicalize().ok() {
            return Err(refuse(format!(
                "is the {kind} file; give --svg another name"
            )));
        }
    }
    std::fs::write(path, output).map_err(|error| refuse(format!("cannot be written: {error}")))
}
