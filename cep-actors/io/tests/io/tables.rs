use std::io::Write;

use cedro_io::{DecimalMark, MAX_ROW_BYTES};

use crate::*;

const CLEAN: &str = "type,time,v\nA,1,2.5\nB,2,\nA,3,é\n";
const EXPECTED: [&str; 3] = ["1 Float(2.5)", "2 other", "3 Text(\"é\")"];

#[test]
fn every_layout_gives_the_same_events() {
    for text in [
        CLEAN,
        "\u{FEFF}TYPE,Time,V\r\na,1,2.5\r\nb,2,\r\nA,3,é",
        "type,time,v\rA,1,2.5\rB,2,\rA,3,é\r",
        "type;time;v\nA;1;2,5\n\nB;2;\n;;\nA;3;é\n",
        "sep=|\ntype|time|v|\nA|1|2.5|\nB|2||\nA|3|é|\n",
        "Event Type\tTimestamp\tv\nA\t1\t2.5\t\nB\t2\t\t\nA\t3\té\t\n",
        "  type   time  v\n  A      1     2.5\n  B      2\n  A      3     \"é\"\n",
        "Report by date\nDate,2024-01-31\n\n# note\ntype,time,v\nA,1,2.5\n# time out\nB,2,\nA,3,é\n",
        "\"type\", \"time\" , \"v\"\n\"A\", \"1\", \"2,5\"\nB, 2,\nA, 3, é \n",
        "\"type\",\"time\",\"v\"\n\"7\",\"A\",1,2.5\n\"8\",\"B\",2,\n\"9\",\"A\",3,\"é\"\n",
        "\"\",type,time,v\n7,A,1,2.5\n8,B,2,\n9,A,3,é\n",
        "type,time,v\nA,1,2.5\nB,2,\n\u{FEFF}type,time,v\nA,3,é\n",
    ] {
        assert_eq!(events(text), EXPECTED, "{text}");
        let trickled = read_inputs(vec![pipe(text, 1)], &ReadOptions::default());
        assert_eq!(trickled.unwrap().0, EXPECTED, "{text}");
    }
}

#[test]
fn every_encoding_gives_the_same_events() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let marked = format!("\u{FEFF}{CLEAN}");
    for bytes in [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        CLEAN.chars().map(|letter| letter as u8).collect(),
        gzip(&utf16(&marked, u16::to_le_bytes)),
        [gzip(&CLEAN.as_bytes()[..15]), gzip(&CLEAN.as_bytes()[15..])].concat(),
    ] {
        assert_eq!(events(bytes), EXPECTED);
    }
    assert_refused(&gzip(CLEAN.as_bytes())[..30], None, "cannot be read");
    assert_refused(b"PK\x03\x04...", None, "spreadsheet");
}

#[test]
fn named_columns_work_with_any_separator() {
    let named = options(|options| {
        options.event_type = Some("a".into());
        options.columns = ["day", "clock", "v"].map(String::from).into();
        options.time_fields = ["day", "clock"].map(String::from).into();
    });
    for separator in [",", ";", "\t", "|", "   "] {
        let text = ["1970-01-02", "00:00:01.5", "on", "extra"].join(separator);
        assert_eq!(read(text, &named).unwrap().0, ["86401.5 Text(\"on\")"]);
    }
    assert_eq!(
        events("Date,Time,Type,v\n1970-01-02,00:01,A,1"),
        ["86460 Int(1)"]
    );
}

#[test]
fn an_error_value_in_the_first_row_is_no_comment() {
    let named = options(|it| it.columns = ["time", "type", "v"].map(String::from).into());
    for cell in ["#VALUE!", "#N/A", "#DIV/0!", "#NAME?", "######"] {
        let error = read(format!("{cell},A,1\n2,A,2\n"), &named).unwrap_err();
        assert_eq!(error.line(), Some(1), "{error}");
    }
    for comment in ["#time,type,v1", "### run 1, by day", "#RUN 1!,x"] {
        let read = read(format!("{comment}\n2,A,2\n"), &named);
        assert_eq!(read.unwrap().0, ["2 Int(2)"]);
    }
}

#[test]
fn row_names_are_told_from_trailing_separators() {
    for text in [
        "time,type,v,w\n7,1970-01-02,A,5,\n",
        "time,type,v,\n7,1970-01-02,A,5,\n",
        "time,type,v\n86400,A,5,\n",
    ] {
        assert_eq!(events(text), ["86400 Int(5)"], "{text}");
    }
}

#[test]
fn day_numbers_of_a_spreadsheet_are_pointed_out() {
    for (time, expected) in [
        ("45322.75", true),
        ("12.5", false),
        ("1970-01-01 12:00", false),
    ] {
        let (_, report) = read(format!("type,time\nA,{time}"), &skipping()).unwrap();
        assert_eq!(report.maybe_serial_days, expected, "{time}");
    }
}

#[test]
fn cells_become_the_values_that_they_spell() {
    for (cell, value) in [
        ("-12", "Int(-12)"),
        ("1e3", "Float(1000.0)"),
        ("0.5", "Float(0.5)"),
        ("1.234", "Float(1.234)"),
        ("\u{2212}4", "Int(-4)"),
        ("\"1,234.5\"", "Float(1234.5)"),
        ("\"1.234,5\"", "Float(1234.5)"),
        ("\"1.009.000.000,5\"", "Float(1009000000.5)"),
        ("007", "Text(\"007\")"),
        ("123456789012345678901", "Text(\"123456789012345678901\")"),
        ("192.168.100.200", "Text(\"192.168.100.200\")"),
        ("NaN", "Text(\"NaN\")"),
        ("TRUE", "Bool(true)"),
        ("false", "Bool(false)"),
        ("", "Missing"),
        ("\"a,\"\"b\"\"\nc\"", r#"Text("a,\"b\"\nc")"#),
        ("\"Big\" door", r#"Text("\"Big\" door")"#),
    ] {
        assert_eq!(
            events(format!("type,time,v\nA,1,{cell}\n")),
            [format!("1 {value}")]
        );
    }
    let declared_text = events("type,time,v,note.text\nA,1,12,12");
    assert_eq!(declared_text, ["1 [Int(12), Text(\"12\")]"]);
}

#[test]
fn the_decimal_mark_comes_from_the_file_or_the_flag() {
    assert_eq!(events("type;time;v\nA;1;1.234\nA;2;0,5")[0], "1 Int(1234)");
    assert_eq!(
        events("type\ttime\tv\nA\t1\t1,234\nA\t2\t0.5")[0],
        "1 Int(1234)"
    );
    assert_eq!(events("type;time;v\nA;1;1,234"), ["1 Float(1.234)"]);
    assert_eq!(
        events("type,time,v,ids\nA,1,1.234,\"1,2\""),
        ["1 Float(1.234)"]
    );
    let unsettled = "type\ttime\tv\nA\t1\t1,234";
    assert_refused(unsettled, Some(2), "--decimal");
    let comma = options(|options| options.decimal_mark = Some(DecimalMark::Comma));
    assert_eq!(read(unsettled, &comma).unwrap().0, ["1 Float(1.234)"]);
}

#[test]
fn a_broken_row_is_named_or_skipped_alone() {
    let long = format!("A,2,{}", "x".repeat(MAX_ROW_BYTES));
    for (row, cause) in [
        ("A,soon,1", "`soon` is not a time"),
        ("A,,1", "the time is empty"),
        (",2,1", "no type"),
        ("A,2,1,5", "4 cells where 3"),
        ("A,2,\"open", "never closed"),
        (&long, "limit of 4 MiB"),
    ] {
        let text = format!("type,time,v\nA,1,\"two\nlines\"\n{row}\nA,3,\"x\"\n");
        assert_refused(&text, Some(4), cause);
        let (found, report) = read(&text, &skipping()).unwrap();
        assert_eq!((found.len(), report.skipped), (2, 1), "{cause}");
    }
    assert_refused("type,time\nA,soon\nA,1\n", Some(2), "not a time");
}

#[test]
fn a_header_that_lacks_something_names_the_flag() {
    assert_refused(
        "when,type\n1,A\n",
        None,
        "`when`, `type`; name it with --time-field",
    );
    assert_refused("1,A\n2,A\n", None, "--columns");
    assert_refused("time,v\n1,2\n", Some(1), "--type");
    assert!(events("type,time\n").is_empty() && events("").is_empty());
}

#[test]
fn the_report_tells_what_was_there() {
    let (_, report) = read("type,time,v\nA,1,5\nDoor,2\ndoor,3,\n", &skipping()).unwrap();
    assert_eq!((report.events, report.short_rows), (3, 1));
    assert_eq!(report.other_types, ["Door"]);
    assert_eq!(report.types[0].had_field, [true, false]);

    let many: String = (0..5000).map(|n| format!("T{n},1\n")).collect();
    let (_, report) = read(format!("type,time\n{many}"), &skipping()).unwrap();
    assert_eq!((report.events, report.other_types.len()), (5000, 512));
}

#[test]
fn a_header_may_give_units() {
    for text in [
        "Time (s),type,V [°C]\n1,A,2.5\n",
        "Time [ms];type;v\n1000;A;2,5\n",
        "Timestamp (UTC),type,v\n1970-01-01 00:00:01,A,2.5\n",
        "T,t (µs),Time (ms),type,v\n20,7,1000,A,2.5\n",
        "Time (ms),timestamp,type,v (raw),v\n9,1,A,9,2.5\n",
        "last_changed,entity_id,v\n1,A,2.5\n",
    ] {
        assert_eq!(events(text), EXPECTED[..1], "{text}");
    }
    let seconds = options(|options| options.time_unit = Some(cedro_io::TimeUnit::Seconds));
    let (found, _) = read("Time (min),type,v\n1,A,2.5\n", &seconds).unwrap();
    assert_eq!(found, EXPECTED[..1]);
    assert_refused("Time (min),type\n1,A\n", None, "counts in `min`");
    assert_refused("when,T (°C),type\n1,20,A\n", None, "no time column");
}

#[test]
fn spaces_in_a_name_do_not_separate_columns() {
    assert_refused("Time of arrival,v\n1,2\n", None, "`Time of arrival`, `v`");
    assert_refused("Time of arrival\tv\n1\t2\n", None, "`Time of arrival`, `v`");
}

#[test]
fn units_totals_and_rules_are_no_events() {
    for (text, units, totals) in [
        ("type,time,v\n,ms,°C\nA,1000,2.5\nTotal,,2.5\n", 1, 1),
        ("time,type,v\nTS,,m/s\n,,Avg\n1,A,2.5\nSum:,,2\n", 2, 1),
        ("|time|type|v|\n|---|:-:|---|\n|1|A|2.5|\n", 0, 0),
        ("time | type | v\n---+---+---\n1 | A | 2.5\n(1 row)\n", 0, 1),
        ("time,type,v\n1,A,2.5\n\x1A", 0, 0),
    ] {
        let (found, report) = read(text, &ReadOptions::default()).unwrap();
        assert_eq!(found, EXPECTED[..1], "{text}");
        assert_eq!((report.units_rows, report.totals_rows), (units, totals));
    }
    assert_refused("time,type,v\n,A,on\n1,A,2\n", Some(2), "time is empty");
    assert_refused("time,type,v\n1,A,2\ns,,V\n", Some(3), "not a time");
    assert_refused("time,type,v\n1,A,2\n,,2\n", Some(3), "time is empty");
    assert_refused("type,time\nA,1\nTotal,soon\n", Some(3), "not a time");
    assert_refused("1,T,3\n", Some(1), "--columns");
}
