use cedro_io::{JsonDecoder, MAX_JSON_DEPTH, MAX_ROW_BYTES};

use crate::*;

const ONE: &str = r#"{"type":"A","time":1,"v":1}"#;
const TWO: &str = r#"{"V":2,"Timestamp":"2","Event":"a"}"#;

#[test]
fn every_framing_gives_the_same_events() {
    let pretty = |object: &str| {
        object
            .replace('{', "{\n  ")
            .replace(',', ",\n  ")
            .replace('}', "\n}")
    };
    for text in [
        format!("{ONE}\n{TWO}\n"),
        format!("\u{FEFF}// exported\r\n{ONE}\r\n  \r\n\u{FEFF}{TWO}"),
        format!("{ONE}{TWO}"),
        format!("[{ONE},{TWO}]"),
        format!("[[{ONE}],[{TWO}]]"),
        format!("[\n{},\n{}\n]\n", pretty(ONE), pretty(TWO)),
        format!("{}\n{}", pretty(ONE), pretty(TWO)),
    ] {
        assert_eq!(events(&text), ["1 Int(1)", "2 Int(2)"], "{text}");
        let trickled = read_inputs(vec![pipe(&text, 1)], &ReadOptions::default());
        assert_eq!(trickled.unwrap().0, events(&text), "{text}");
    }
}

#[test]
fn an_array_may_be_longer_than_a_row() {
    let padded = format!(r#"{{"type":"B","time":1,"pad":"{}"}},"#, "x".repeat(50_000));
    let text = format!("[{}{TWO}]", padded.repeat(100));
    assert!(text.len() > MAX_ROW_BYTES);
    assert_eq!(events(text).len(), 101);
}

#[test]
fn nested_and_dotted_keys_are_one_name() {
    for member in [
        r#""Note":{"x":[{"text":0}],"TEXT":"hi"}"#,
        r#""note.t\u0065xt":"hi""#,
    ] {
        let text = format!(r#"{{"type":"A","time":1,{member},"v":[1, {{"v":2}}]}}"#);
        assert_eq!(events(text), [r#"1 [Text("[1, {\"v\":2}]"), Text("hi")]"#]);
    }
}

#[test]
fn values_keep_their_kind_and_do_not_leak_into_the_next_row() {
    for (json, value) in [
        ("\"12\"", "Text(\"12\")"),
        ("-0.5e1", "Float(-5.0)"),
        ("9223372036854775807", "Int(9223372036854775807)"),
        ("NaN", "Missing"),
        ("-Infinity", "Missing"),
        ("null", "Missing"),
        (r#""\ud83d\ude00\ud83d\n""#, "Text(\"😀\u{FFFD}\\n\")"),
    ] {
        let text =
            format!("{{\"type\":\"A\",\"time\":1,\"v\":{json}}}\n{{\"type\":\"A\",\"time\":2}}");
        assert_eq!(events(text), [format!("1 {value}"), "2 Missing".into()]);
    }
}

#[test]
fn a_broken_row_is_named_or_skipped_alone() {
    let deep = format!("{{\"v\":{}", "[".repeat(MAX_JSON_DEPTH));
    let long = format!("{{\"v\":\"{}\"}}", "x".repeat(MAX_ROW_BYTES));
    for (row, cause) in [
        (r#"{"type":"A","time":1,"#, "cut off"),
        (r#"{"type":"A","ti"#, "inside a string"),
        (
            r#"{"type":"A","time":1 "v":2}"#,
            "invalid JSON at `\"v\":2}`",
        ),
        ("{\n  \"type\": oops,\n  \"v\": {\"a\": 1}\n}", "oops"),
        ("[INFO] started", "expected a JSON object"),
        (r#"{"type":"A","when":1}"#, "--time-field"),
        (r#"{"time":1}"#, "--type"),
        (&deep, "limit of 128"),
        (&long, "limit of 4 MiB"),
    ] {
        let text = format!("{ONE}\n\n{row}\n{TWO}\n");
        assert_refused(&text, Some(3), cause);
        let (found, report) = read(&text, &skipping()).unwrap();
        assert_eq!((found.len(), report.skipped), (2, 1), "{cause}");
    }
    assert_refused(format!("[{ONE},\n{TWO}"), Some(2), "`]` is missing");
    assert!(read(format!("[{ONE},{{oops}},{TWO}]"), &skipping()).is_err());
}

#[test]
fn rows_without_a_named_type_field_are_counted_unless_all_lack_it() {
    let by = |field: &str| options(|options| options.type_field = Some(field.into()));
    let (found, report) = read(format!("{ONE}{TWO}"), &by("event")).unwrap();
    assert_eq!(found, ["1 other", "2 Int(2)"]);
    assert_eq!(report.untyped, 1);
    assert!(read(ONE, &by("event")).is_err());
}

#[test]
fn a_payload_is_exactly_one_object() {
    let mut decoder = JsonDecoder::new(&wanted(), &ReadOptions::default());
    let arrival = Some(cedro_kernel::Instant::ZERO);
    let event = decoder.decode(ONE.as_bytes(), arrival).unwrap();
    assert_eq!(event.time().as_micros(), 1_000_000);
    for payload in ["", "7", "{", &format!("{ONE}{TWO}")] {
        assert!(
            decoder.decode(payload.as_bytes(), arrival).is_err(),
            "{payload}"
        );
    }
    assert!(decoder.decode(br#"{"type":"A"}"#, None).is_err());
}

#[test]
fn each_row_is_read_by_its_own_columns() {
    let mut decoder = JsonDecoder::with_rows(&wanted(), &ReadOptions::default());
    for (cells, expected) in [
        (r#""V (m)":1,"Note Text":"a""#, r#"[Int(1), Text("a")]"#),
        (r#""V (m)":2,"Note Text":1.50"#, r#"[Int(2), Text("1.50")]"#),
        (r#""Note Text":"b","V (m)":3"#, r#"[Int(3), Text("b")]"#),
        (r#""Note Text":"c""#, r#"[Missing, Text("c")]"#),
        (r#""Note Text":"d","V (m)":4"#, r#"[Int(4), Text("d")]"#),
        (r#""other":"e","V (m)":5"#, "[Int(5), Missing]"),
    ] {
        let row = format!(r#"{{"cedro_row":1,"type":"A","time":1,{cells}}}"#);
        let event = decoder.decode(row.as_bytes(), None).unwrap();
        assert_eq!(event.with_values(|it| format!("{it:?}")), expected);
    }
}
