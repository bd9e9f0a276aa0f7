//! Times as files spell them.

mod date;
mod day;
mod number;
mod print;

use cedro_kernel::Instant;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

pub(crate) use number::KnownUnit;
pub use number::TimeUnit;
pub use print::TimeStyle;
pub(crate) use print::write_scaled;

use crate::error::excerpt;
use crate::{ReadError, ReadOptions};
use date::{Day, Spelled, Zone};
use day::KnownDay;
use number::Decimal;

/// Which of the first two numbers of a date such as `03/04/2024` is the day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// The 3rd of April.
    DayFirst,
    /// March the 4th.
    MonthFirst,
}

/// All that earlier dates tell about how to read the next: whether the day comes first, the latest
/// local time, and whether such times rise or fall.
pub type DateHabits = (Option<bool>, Option<i64>, i64);

/// How far, in microseconds, rows may be out of order without that being taken for the clocks
/// going back.
const JITTER: i64 = 60_000_000;

/// Reads one time, such as the value of a flag, by the rules for the times of events.
///
/// ```
/// let time = cedro_io::parse_time("1970-01-01 00:01", &Default::default()).unwrap();
/// assert_eq!(time.as_micros(), 60_000_000);
/// ```
pub fn parse_time(text: &str, options: &ReadOptions) -> Result<Instant, ReadError> {
    let parsed = TimeParser::new(options).parse(text.as_bytes());
    parsed.map_err(|error| match date::is_clock(text.as_bytes()) {
        true => ReadError::row(format_args!(
            "`{text}` has no date; write it like 2024-01-31T18:30:00"
        )),
        false => error,
    })
}

/// Whether `text` is spelled like a number or a date, valid or not.
pub(crate) fn looks_like_time(text: &[u8]) -> bool {
    Decimal::parse(text).is_some() || looks_like_date(text)
}

pub(crate) fn looks_like_date(text: &[u8]) -> bool {
    Decimal::parse(text).is_none() && date::parse(text.trim_ascii()).is_some()
}

/// Reads the times of one input, and learns from each how to read the next.
pub(crate) struct TimeParser {
    pub unit: Option<TimeUnit>,
    zone: Option<TimeZone>,
    pub order: Option<DateOrder>,
    /// Whether a date was met whose reading depends on `order`.
    pub needs_order: bool,
    /// The style of the first time.
    pub style: Option<TimeStyle>,
    pub inferred_unit: Option<TimeUnit>,
    pub repeated: u64,
    /// How many times were numbers where the first was a date, or the reverse.
    pub mixed: u64,
    /// Whether the first time was a number that also spells a date.
    pub maybe_compact: bool,
    previous_local: Option<i64>,
    /// Steps forward minus steps back, so negative in a file that has the newest row first.
    trend: i64,
    day: Option<KnownDay>,
}

impl TimeParser {
    pub fn new(options: &ReadOptions) -> Self {
        Self {
            unit: options.time_unit,
            zone: options.time_zone.clone(),
            order: options.date_order,
            needs_order: false,
            style: None,
            inferred_unit: None,
            repeated: 0,
            mixed: 0,
            maybe_compact: false,
            previous_local: None,
            trend: 0,
            day: None,
        }
    }

    pub fn habits(&self) -> DateHabits {
        let is_day_first = self.order.map(|order| order == DateOrder::DayFirst);
        (is_day_first, self.previous_local, self.trend)
    }

    pub fn set_habits(&mut self, (is_day_first, previous_local, trend): DateHabits) {
        self.order = is_day_first.map(|is_day_first| match is_day_first {
            true => DateOrder::DayFirst,
            false => DateOrder::MonthFirst,
        });
        (self.previous_local, self.trend) = (previous_local, trend);
    }

    #[inline]
    pub fn parse(&mut self, text: &[u8]) -> Result<Instant, ReadError> {
        let text = text.trim_ascii();
        let Some(number) = Decimal::parse(text) else {
            return self.parse_date(text).map(Instant::from_micros);
        };
        let (micros, unit) = self.scale(&number).ok_or_else(|| out_of_range(text))?;
        match self.style {
            Some(TimeStyle::Number(_)) => {}
            Some(_) => self.mixed += 1,
            None => {
                self.maybe_compact = self.unit.is_none() && date::is_compact(text);
                self.style = Some(TimeStyle::Number(unit));
            }
        }
        Ok(Instant::from_micros(micros))
    }

    /// The microseconds of a number, and its unit.
    #[inline(always)]
    fn scale(&mut self, number: &Decimal) -> Option<(i64, TimeUnit)> {
        let unit = self.unit.unwrap_or_else(|| number.unit_by_size());
        let range = Timestamp::MIN.as_microsecond()..=Timestamp::MAX.as_microsecond();
        let micros = number
            .micros(unit)
            .filter(|micros| range.contains(micros))?;
        if self.inferred_unit.is_none() && self.unit.is_none() && unit != TimeUnit::Seconds {
            self.inferred_unit = Some(unit);
        }
        Some((micros, unit))
    }

    /// What [`TimeParser::parse`] gives for these digits, of which `scale` follow the point, if
    /// the input's times are numbers.
    #[inline(never)]
    pub fn plain_number(&mut self, digits: u64, scale: usize) -> Option<Instant> {
        matches!(self.style, Some(TimeStyle::Number(_))).then_some(())?;
        let (micros, _) = self.scale(&Decimal::new(digits, scale))?;
        Some(Instant::from_micros(micros))
    }

    /// The numbers from which there is nothing more to learn.
    pub fn known_unit(&self) -> KnownUnit {
        let unit = self
            .unit
            .or(self.inferred_unit)
            .unwrap_or(TimeUnit::Seconds);
        match self.style {
            Some(TimeStyle::Number(_)) => KnownUnit::new(unit, self.unit.is_some()),
            _ => KnownUnit::default(),
        }
    }

    /// What [`TimeParser::parse`] gives, if only the clock differs from the latest date's.
    #[inline]
    pub fn same_day(&self, text: &[u8]) -> Option<Instant> {
        self.day.as_ref()?.time(text).map(Instant::from_micros)
    }

    fn parse_date(&mut self, text: &[u8]) -> Result<i64, ReadError> {
        let spelled = date::parse(text).ok_or_else(|| not_a_time(text))?;
        let mut day = self.date(spelled.day, text)?;
        if spelled.ends_day {
            day = day.tomorrow().map_err(|_| out_of_range(text))?;
        }
        let local = DateTime::from_parts(day, spelled.clock);
        let micros = match spelled.zone {
            Zone::Offset(offset) => micros_at(local, offset, text)?,
            Zone::Unnamed => self.place(local, &spelled, text)?,
            Zone::Abbreviated(name) => self.place_by_name(local, name, text)?,
        };
        self.mixed += u64::from(matches!(self.style, Some(TimeStyle::Number(_))));
        if self.style.is_none() {
            self.style = Some(TimeStyle::Date(self.zone.clone().unwrap_or(TimeZone::UTC)));
        }
        let is_fixed = self.zone.is_none() || matches!(spelled.zone, Zone::Offset(_));
        if is_fixed && matches!(self.style, Some(TimeStyle::Date(_))) {
            self.day = KnownDay::of(text, micros);
        }
        Ok(micros)
    }

    fn date(&mut self, day: Day, text: &[u8]) -> Result<Date, ReadError> {
        let invalid = |hint| ReadError::row(format_args!("{} is not a date{hint}", excerpt(text)));
        let (year, first, second) = match day {
            Day::Known(year, month, day) => {
                return Date::new(year, month, day).map_err(|_| invalid(" of the calendar"));
            }
            Day::EitherOrder(year, first, second) => (year, first, second),
        };
        self.needs_order = true;
        let day_first = Date::new(year, second, first).ok();
        let month_first = Date::new(year, first, second).ok();
        match (self.order, day_first, month_first) {
            (_, None, None) => Err(invalid(" of the calendar")),
            (Some(DateOrder::DayFirst), date, _) => {
                date.ok_or_else(|| invalid(" if the day comes first (see --date-order)"))
            }
            (Some(DateOrder::MonthFirst), _, date) => {
                date.ok_or_else(|| invalid(" if the month comes first (see --date-order)"))
            }
            (None, Some(date), None) => {
                self.order = Some(DateOrder::DayFirst);
                Ok(date)
            }
            (None, None, Some(date)) => {
                self.order = Some(DateOrder::MonthFirst);
                Ok(date)
            }
            (None, Some(one), Some(other)) if one == other => Ok(one),
            (None, Some(one), Some(other)) => Err(ReadError::ambiguous_date(format_args!(
                "the date {} is ambiguous: pass --date-order dmy if it is {one}, \
                 or --date-order mdy if it is {other}",
                excerpt(text)
            ))),
        }
    }

    /// The instant of a date that names no zone.
    fn place(&mut self, local: DateTime, spelled: &Spelled, text: &[u8]) -> Result<i64, ReadError> {
        let Some(zone) = &self.zone else {
            return micros_at(local, Offset::UTC, text);
        };
        let micros = match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } => micros_at(local, offset, text)?,
            // Some zones skip midnight, and the day then starts when the gap ends.
            AmbiguousOffset::Gap { before, .. } if !spelled.has_clock => {
                micros_at(local, before, text)?
            }
            AmbiguousOffset::Gap { before, .. } => {
                return Err(ReadError::row(format_args!(
                    "{} does not exist in this time zone, whose clocks skip it; if the recorder \
                     ignores summer time, pass a fixed offset such as --timezone={before}",
                    excerpt(text)
                )));
            }
            AmbiguousOffset::Fold { before, after } => {
                self.repeated += 1;
                let first = micros_at(local, before, text)?;
                self.choose_pass(first, micros_at(local, after, text)?)
            }
        };
        let previous = self.previous_local.replace(micros);
        self.trend += previous.map_or(0, |previous| (micros - previous).signum());
        Ok(micros)
    }

    /// Of the two instants of a repeated local time, the one that continues the rows before it.
    fn choose_pass(&self, first: i64, second: i64) -> i64 {
        match self.previous_local {
            Some(previous) if self.trend <= 0 && second <= previous + JITTER => second,
            Some(previous)
                if self.trend >= 0
                    && (first + JITTER + 1..=second + JITTER).contains(&previous) =>
            {
                second
            }
            _ => first,
        }
    }

    /// Abbreviations are not unique, so one counts only if the given zone uses it at that time.
    fn place_by_name(&self, local: DateTime, name: &[u8], text: &[u8]) -> Result<i64, ReadError> {
        let placed = self.zone.as_ref().and_then(|zone| {
            let both = zone.to_ambiguous_timestamp(local);
            let mut candidates = [both.earlier(), both.later()].into_iter().flatten();
            candidates.find(|&time| {
                name.eq_ignore_ascii_case(zone.to_offset_info(time).abbreviation().as_bytes())
            })
        });
        placed.map(Timestamp::as_microsecond).ok_or_else(|| {
            ReadError::row(format_args!(
                "cannot tell what {} means in {}; pass --timezone with the zone that uses it, \
                 such as Europe/Berlin for CET",
                excerpt(name),
                excerpt(text)
            ))
        })
    }
}

fn micros_at(local: DateTime, offset: Offset, text: &[u8]) -> Result<i64, ReadError> {
    let time = offset.to_timestamp(local).map_err(|_| out_of_range(text))?;
    Ok(time.as_microsecond())
}

#[cold]
fn out_of_range(text: &[u8]) -> ReadError {
    ReadError::row(format_args!(
        "the time {} is beyond the years -9999 to 9999; --time-unit gives the unit of a number",
        excerpt(text)
    ))
}

#[cold]
fn not_a_time(text: &[u8]) -> ReadError {
    let shown = excerpt(text);
    if text.is_empty() {
        ReadError::row("the time is empty")
    } else if date::is_clock(text) {
        ReadError::row(format_args!(
            "the time {shown} has no date; join two columns with --time-field DATE,CLOCK"
        ))
    } else {
        ReadError::row(format_args!(
            "{shown} is not a time; expected a number or a date such as 2024-01-31 18:30:00"
        ))
    }
}
