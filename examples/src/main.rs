//! Writes the example applications' data, and compares their queries with plain Rust.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use cedro_examples::{Failure, advertisements, compare, double_top, rfid_warehouse, tv_viewers};
use clap::{Parser, ValueEnum};
use serde::Serialize;
use serde_json::Value;

/// Writes events for an example application to standard output, as JSON Lines.
#[derive(Parser)]
struct Arguments {
    application: Application,
    /// The same seed gives the same events
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many boxes, or for double-top how many days
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    size: Option<u32>,
    /// For double-top: take the prices from this file, which has a date and a `close` in each row
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "size"])]
    prices: Option<PathBuf>,
    /// Instead of writing the events, check that Cedro and plain Rust find the same matches
    #[arg(long)]
    compare: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Application {
    Advertisements,
    DoubleTop,
    RfidWarehouse,
    TvViewers,
}

impl Arguments {
    fn run(&self) -> Result<(), Failure> {
        let (seed, size) = (self.seed, |usual| self.size.unwrap_or(usual));
        if self.prices.is_some() && self.application != Application::DoubleTop {
            return Err("--prices is for double-top only".into());
        }
        match self.application {
            Application::Advertisements => {
                use advertisements::*;
                self.finish(QUERIES, &generate(seed, size(1000)), plain, STEPS)
            }
            Application::DoubleTop => {
                use double_top::*;
                let prices = match &self.prices {
                    Some(path) => read(path)?,
                    None => generate(seed, size(2000)),
                };
                self.finish(QUERIES, &prices, plain, &[])
            }
            Application::RfidWarehouse => {
                use rfid_warehouse::*;
                self.finish(QUERIES, &generate(seed, size(500)), plain, &[])
            }
            Application::TvViewers => {
                use tv_viewers::*;
                self.finish(QUERIES, &generate(seed, size(320_000), 120), plain, &[])
            }
        }
    }

    fn finish<E: Serialize>(
        &self,
        queries: &str,
        events: &[E],
        plain: fn(&[E]) -> Vec<Value>,
        steps: &[&str],
    ) -> Result<(), Failure> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.compare {
            let counts = compare(queries, events, &plain(events), steps)?;
            writeln!(out, "Cedro and plain Rust agree on {} events", events.len())?;
            for (name, count) in counts {
                writeln!(out, "{count:>8} {name}")?;
            }
        } else {
            for event in events {
                writeln!(out, "{}", serde_json::to_string(event)?)?;
            }
        }
        Ok(out.flush()?)
    }
}

fn main() -> ExitCode {
    cedro_examples::exit_code(Arguments::parse().run())
}
