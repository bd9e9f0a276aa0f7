//! What a run says on standard error when it ends.

use cedro::{Loss, Program, closest};
use cedro_io::{Report, TimeStyle, TypeReport};
use cedro_kernel::Instant;

use crate::failure::say;

/// `1 event`, `2 events`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Reports what was assumed about the input, and what of it was lost.
pub fn describe_reading(report: &Report) {
    if let Some(unit) = report.inferred_unit {
        let size = "times this large were read as epoch";
        say(
            "note",
            format_args!("{size} {unit}; --time-unit sets the unit"),
        );
    }
    if report.maybe_serial_days {
        say(
            "note",
            "the times were read as seconds (--time-unit s confirms that); \
             if they are a spreadsheet's day numbers, export them as dates",
        );
    }
    if report.maybe_compact_dates {
        say(
            "warning",
            "the times were read as numbers (--time-unit confirms that); \
             if they are dates, write them like 2024-01-31 or 20240131T183000",
        );
    }
    let counted = |label, number, noun, rest: &str| {
        if number > 0 {
            say(label, format_args!("{} {rest}", count(number, noun)));
        }
    };
    let repeated =
        "fell in an hour that the clocks repeat; the order of the rows decided which pass";
    counted("note", report.repeated_times, "time", repeated);
    let relative = "of SenML had a relative time or none, which counts from the present or --now";
    counted("note", report.relative_times, "record", relative);
    let units = "under the header held units and no event";
    counted("note", report.units_rows, "row", units);
    let totals = "held totals and no event";
    counted("note", report.totals_rows, "row", totals);
    let mixed = "had another form than the first: the input mixes dates and plain numbers";
    counted("warning", report.mixed_times, "time", mixed);
    let untyped = "had no type and only moved the clock";
    counted("warning", report.untyped, "row", untyped);
    let short = "had fewer cells than the header; the fields left over are missing";
    counted("warning", report.short_rows, "row", short);
    if let Some(first) = &report.first_skipped {
        let rows = count(report.skipped, "broken row");
        say(
            "warning",
            format_args!("skipped {rows}; the first: {first}"),
        );
    }
    let needed = i64::try_from(report.needed_lateness).unwrap_or(i64::MAX);
    let needed = TimeStyle::default().format(Instant::from_micros(needed));
    let late = format!(
        "came too late and had to be dropped; --lateness {needed}s waits long enough, \
         and a file is sorted whole"
    );
    counted("warning", report.late, "event", &late);
    let hurried = "could not wait for all of --lateness, because the buffer was full";
    counted("warning", report.hurried, "event", hurried);
}

/// Warns of types and fields that the queries name and the input never held. `inputs` has the
/// program's index of each of the report's types.
pub fn describe_absences(report: &Report, program: &Program, inputs: &[usize]) {
    if report.events == 0 {
        return say("warning", "the input held no events");
    }
    let inputs = inputs.iter().map(|&index| &program.inputs()[index]);
    let pairs: Vec<_> = inputs.zip(&report.types).collect();
    let held = pairs.iter().filter(|(_, seen)| seen.events > 0);
    let others = report.other_types.iter().map(String::as_str);
    let held: Vec<&str> = others.chain(held.map(|(input, _)| input.name())).collect();
    for &(input, seen) in &pairs {
        let name = input.name();
        if seen.events > 0 {
            describe_fields(input, seen);
        } else if !input.is_produced() {
            let mut hint = hint(name, &held);
            if report.senml_without_type {
                hint += &format!(" (--type {name} gives every SenML record that type)");
            }
            say(
                "warning",
                format_args!("the input held no event of type `{name}`{hint}"),
            );
        }
    }
}

/// Warns of the fields of one type that were missing, or not what they are declared as.
pub fn describe_fields(input: &cedro::Input, seen: &TypeReport) {
    let names: Vec<&str> = seen.field_names.iter().map(String::as_str).collect();
    let firsts = input.fields().iter().zip(&seen.first_values);
    for misfit in firsts.filter_map(|(field, value)| field.misfit(value)) {
        say(
            "warning",
            format_args!("in a `{}` event, {misfit}", input.name()),
        );
    }
    let fields = input.fields().iter().zip(&seen.had_field);
    for (field, _) in fields.filter(|(_, had)| !**had) {
        let (event, field) = (input.name(), field.name());
        let hint = match names.iter().any(|name| name.to_lowercase() == field) {
            true => String::new(),
            false => hint(field, &names),
        };
        say(
            "warning",
            format_args!("no `{event}` event had a value for `{field}`{hint}"),
        );
    }
}

/// The closest of the names that were there, or else the first few.
fn hint(name: &str, held: &[&str]) -> String {
    const SHOWN: usize = 8;
    if let Some(close) = closest(name, held.iter().copied()) {
        return format!("; did you mean `{close}`?");
    }
    let more = if held.len() > SHOWN { ", …" } else { "" };
    match &held[..held.len().min(SHOWN)] {
        [] => String::new(),
        shown => format!("; it held `{}`{more}", shown.join("`, `")),
    }
}

/// Reports the engine's losses, and closes with the totals.
pub fn close(report: &Report, matched: u64, losses: &[Loss]) {
    losses.iter().for_each(|loss| say("warning", loss));
    let lost = |refusal| -> u64 {
        let of_kind = losses.iter().filter(|loss| loss.is_refusal() == refusal);
        of_kind.map(Loss::count).sum()
    };
    let wanted: u64 = report.types.iter().map(|seen| seen.events).sum();
    let skipped = match report.skipped {
        0 => String::new(),
        rows => format!(", {rows} skipped"),
    };
    say(
        "summary",
        format_args!(
            "{} read, {matched} matched, {} ignored, {} late, {} refused{skipped}",
            report.events,
            report.events - wanted + lost(false),
            report.late,
            lost(true),
        ),
    );
}
