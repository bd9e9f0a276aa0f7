//! `cedro discover`.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use cedro_gateway::{Announcement, parse_span};
use cedro_io::printable;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::failure::{Failure, say};
use crate::run::one_of;

#[derive(clap::Args)]
pub struct DiscoverArgs {
    /// How long to listen for answers
    #[arg(long, value_name = "DURATION", value_parser = parse_span, default_value = "3s")]
    wait: Duration,
    /// Ask only on this network interface; may be repeated [default: all]
    #[arg(long, value_name = "NAME")]
    interface: Vec<String>,
    /// The form of the list [default: a table on a terminal, else JSON Lines]
    #[arg(long, value_parser = one_of(&[("json", Format::Json), ("table", Format::Table)]))]
    format: Option<Format>,
}

#[derive(Clone, Copy)]
enum Format {
    Json,
    Table,
}

pub fn discover(args: &DiscoverArgs) -> Result<(), Failure> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Failure::Message(format!("cannot start: {error}")))?;
    let found = runtime.block_on(cedro_gateway::discover(args.wait, &args.interface))?;
    if found.is_empty() {
        let hint = "a gateway is announced only if its configuration has [mdns]";
        say("note", format_args!("nothing answered; {hint}"));
        return Ok(());
    }
    let mut output = io::stdout().lock();
    let text = match (args.format, output.is_terminal()) {
        (Some(Format::Table), _) | (None, true) => table(&found),
        _ => found.iter().map(json_line).collect(),
    };
    Ok(output.write_all(text.as_bytes())?)
}

fn json_line(found: &Announcement) -> String {
    let mut object = json!(found);
    object["url"] = json!(found.url());
    printable_json(&object.to_string()) + "\n"
}

/// JSON may hold characters that steer a terminal as they are, so those get its escapes too.
pub fn printable_json(json: &str) -> String {
    if printable(json) == json {
        return json.into();
    }
    let escape = |letter: char| match letter.to_string() {
        text if printable(&text) == text => text,
        _ => format!("\\u{:04x}", u32::from(letter)),
    };
    json.chars().map(escape).collect()
}

fn table(found: &[Announcement]) -> String {
    let row = |found: &Announcement| {
        let keys = ["driver", "access", "unit", "version", "auth"].iter();
        let details = keys.filter_map(|&key| Some(format!("{key}={}", found.txt.get(key)?)));
        let details = Vec::from_iter(details).join(" ");
        let url = found.url().unwrap_or_default();
        [found.kind, &found.instance, &url, &details].map(|cell| printable(cell).into_owned())
    };
    let head = ["kind", "name", "url", "details"].map(String::from);
    aligned(&Vec::from_iter(
        [head].into_iter().chain(found.iter().map(row)),
    ))
}

/// Lines with the cells in columns.
pub fn aligned<const N: usize>(rows: &[[String; N]]) -> String {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max();
    let widths: [_; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let pad =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.width());
        let cells = Vec::from_iter(row.iter().zip(widths).map(pad));
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
