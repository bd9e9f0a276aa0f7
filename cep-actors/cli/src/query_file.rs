//! Loads a `.cedr` file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cedro::{Options, Program};

use crate::failure::{Failure, colour, print_rendered};

/// Well above the compiler's own limit. It keeps an event log given by mistake out of memory.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Compiles the queries in a file, and prints the compiler's warnings.
pub fn load(path: &Path, options: &Options) -> Result<Program, Failure> {
    compile(path, &read(path)?, options)
}

/// The text of a query file.
pub fn read(path: &Path) -> Result<String, Failure> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Failure::Message(format!("{name}: cannot be read: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Failure::Message(format!(
            "{name}: is over the size limit of a query file; the queries come first, then the events"
        )));
    }
    Ok(cedro_io::decode_text(&bytes))
}

/// Compiles the text that was read from `path`, and prints the compiler's warnings.
pub fn compile(path: &Path, source: &str, options: &Options) -> Result<Program, Failure> {
    let name = path.display().to_string();
    let extension = path.extension().and_then(|it| it.to_str());
    let program = Program::compile_with(source, options).map_err(|error| match extension {
        Some("json" | "jsonl" | "ndjson" | "csv" | "tsv" | "gz") => Failure::Message(format!(
            "{name}: looks like events, not queries; the queries come first, then the events"
        )),
        _ => Failure::Rendered(error.render(&name, colour())),
    })?;
    print_rendered(&program.render_warnings(&name, colour()));
    Ok(program)
}
