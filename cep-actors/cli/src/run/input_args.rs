//! The flags that say where events come from and how they are written.

use std::path::PathBuf;

use cedro_io::{DateOrder, DecimalMark, Input, ReadError, ReadOptions, TimeUnit, parse_time};
use cedro_kernel::Duration;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;

use crate::failure::say;

/// For every command that reads events.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Event files (JSON, CSV or SenML, gzipped or not), merged by time; standard input if none, or for -
    #[arg(value_name = "FILE", help_heading = None)]
    files: Vec<PathBuf>,
    /// Every row is an event of this type
    #[arg(long = "type", value_name = "NAME", conflicts_with = "type_field")]
    event_type: Option<String>,
    /// The field that holds the event type
    #[arg(long, value_name = "FIELD")]
    type_field: Option<String>,
    /// The field that holds the time; date,clock joins two
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    time_field: Vec<String>,
    /// The column names of a file without a header; further cells are ignored
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    columns: Vec<String>,
    /// The unit of a time that is a plain number [default: by its size]
    #[arg(long, value_name = "UNIT", value_parser = one_of(&[
        ("s", TimeUnit::Seconds),
        ("ms", TimeUnit::Milliseconds),
        ("us", TimeUnit::Microseconds),
        ("ns", TimeUnit::Nanoseconds),
        ("ps", TimeUnit::Picoseconds),
    ]))]
    time_unit: Option<TimeUnit>,
    /// The zone of dates that name none, of printed dates and of hour(): Europe/Oslo, +01:00 or
    /// local [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, value_parser = time_zone)]
    pub timezone: Option<TimeZone>,
    /// Whether 03/04/2024 has the day or the month first [default: as the file shows]
    #[arg(long, value_name = "ORDER", value_parser = one_of(&[
        ("dmy", DateOrder::DayFirst),
        ("mdy", DateOrder::MonthFirst),
    ]))]
    date_order: Option<DateOrder>,
    /// The decimal mark of CSV cells [default: as the file shows]
    #[arg(long, value_name = "MARK", value_parser = one_of(&[
        ("point", DecimalMark::Point),
        ("comma", DecimalMark::Comma),
    ]))]
    decimal: Option<DecimalMark>,
    /// The time from which SenML's relative times count [default: when they are read]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, value_parser = time)]
    now: Option<String>,
    /// On a pipe, how far behind the newest event another may be, such as 5s [default: 0]
    #[arg(long, value_name = "DURATION", value_parser = lateness)]
    lateness: Option<Duration>,
    /// Count broken rows and go on, instead of stopping at the first
    #[arg(long)]
    skip_bad_rows: bool,
}

impl InputArgs {
    /// How to read the inputs.
    pub fn read_options(&self) -> ReadOptions {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().into()).collect();
        let mut options = ReadOptions::default();
        options.event_type.clone_from(&self.event_type);
        options.type_field.clone_from(&self.type_field);
        options.time_fields = trimmed(&self.time_field);
        options.columns = trimmed(&self.columns);
        options.time_unit = self.time_unit;
        options.time_zone.clone_from(&self.timezone);
        options.date_order = self.date_order;
        options.decimal_mark = self.decimal;
        options.now = (self.now.as_ref()).and_then(|now| parse_time(now, &options).ok());
        options.lateness = self.lateness.unwrap_or_default();
        options.skip_bad_rows = self.skip_bad_rows;
        options
    }

    /// How many of the inputs are standard input.
    pub fn uses_of_stdin(&self) -> usize {
        let dashes = self.files.iter().filter(|path| path.as_os_str() == "-");
        dashes.count() + usize::from(self.files.is_empty())
    }

    /// The inputs, in the order of the arguments.
    pub fn inputs(&self) -> Result<Vec<Input>, ReadError> {
        if self.files.is_empty() {
            return Ok(vec![Input::stdin()]);
        }
        let open = |path: &PathBuf| match path.as_os_str() == "-" {
            true => Ok(Input::stdin()),
            false => Input::open(path),
        };
        self.files.iter().map(open).collect()
    }
}

/// A parser for one of a few words, which help and completions then list.
pub fn one_of<T>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync,
{
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(move |word| {
        let found = choices.iter().find(|choice| choice.0 == word);
        found.map(|choice| choice.1).ok_or("not one of the choices")
    })
}

/// Parses the value of `--timezone`.
pub fn time_zone(text: &str) -> Result<TimeZone, String> {
    let zone = cedro_gateway::parse_time_zone(text)?;
    let upper = text.to_ascii_uppercase();
    if ["UTC+", "UTC-", "GMT+", "GMT-"]
        .iter()
        .any(|it| upper.starts_with(it))
    {
        let offset = zone.to_offset(jiff::Timestamp::UNIX_EPOCH);
        let why = "as POSIX counts westward; for the usual sign, write it like +01:00";
        if !offset.is_zero() {
            say(
                "warning",
                format_args!("the zone {text} has the offset {offset}, {why}"),
            );
        }
    }
    Ok(zone)
}

/// Checks a time, which is read again once the zone is known.
fn time(text: &str) -> Result<String, ReadError> {
    parse_time(text, &ReadOptions::default()).map(|_| text.into())
}

fn lateness(text: &str) -> Result<Duration, String> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    cedro::parse_duration(text).map_err(|error| error.to_string())
}
