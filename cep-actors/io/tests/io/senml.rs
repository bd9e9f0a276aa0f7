//! SenML in JSON and CBOR.

use cedro_io::{Events, Input, ReadOptions, Step, WantedType, cbor, senml};
use cedro_kernel::Instant;
use serde_json::{Value as Json, json};

use crate::{assert_refused, options, pipe, read, read_inputs};

const NOW: Instant = Instant::from_micros(1_000_000_000);
const PUMP: &str = r#"[{"bn": "shed/pump/", "bt": 1700000000.001, "bu": "bar", "bver": 10},
 {"n": "A", "v": 2.5},
 {"n": "A", "t": -1.5, "v": 2},
 {"n": "flow", "t": 1, "v": 7}]"#;
const PUMP_EVENTS: [&str; 3] = [
    "1699999998.501 Int(2)",
    "1700000000.001 Float(2.5)",
    "1700000001.001 other",
];

fn at_now() -> ReadOptions {
    options(|options| options.now = Some(NOW))
}

fn in_cbor(pack: &str) -> Vec<u8> {
    senml::to_cbor(&serde_json::from_str::<Vec<_>>(pack).unwrap())
}

/// These fields of each event.
fn resolved(pack: &[u8], fields: &[&str]) -> Json {
    let found = senml::read(pack, NOW).unwrap();
    let events = found.iter().flat_map(|found| found.events(|_| false));
    let events = events.map(Json::Object);
    let pick = |event: Json| Json::from_iter(fields.iter().map(|&field| event[field].clone()));
    events.map(pick).collect()
}

#[test]
fn base_fields_last_until_they_are_replaced_or_the_pack_ends() {
    let pack = r#"[{"bn":"m:","bt":1.7e9,"bu":"W","bv":100,"n":"power","v":5,"ut":60},
        {"n":"power","t":2,"u":"kW","v":0.5}, {"n":"power"}, {"n":"label","vs":"Hall"},
        {"bn":"d/","bt":-10,"n":"open","t":4,"vb":true}, {"n":"tag","vd":"AQI"},
        {"bs":7,"n":"energy","v":null,"s":1}]"#;
    let later = r#"[{"n":"urn:dev:mac:a4cf12fffe01","s":3,"room":"attic","unit":"x"}]"#;
    let expected = json!([
        ["power", "m:power", "m", 1.7e9, 105, "W", null],
        ["power", "m:power", "m", 1_700_000_002.0, 100.5, "kW", null],
        ["power", "m:power", "m", 1.7e9, 100, "W", null],
        ["label", "m:label", "m", 1.7e9, "Hall", "W", null],
        ["open", "d/open", "d", 994.0, true, "W", null],
        ["tag", "d/tag", "d", 990.0, "AQI", "W", null],
        ["energy", "d/energy", "d", 990.0, null, "W", 8],
    ]);
    let words = ["type", "name", "device", "time", "value", "unit", "sum"];
    assert_eq!(resolved(pack.as_bytes(), &words), expected);
    assert_eq!(resolved(&in_cbor(pack), &words), expected);
    let both = format!("{pack}\n{later}");
    let labels = [
        "type",
        "n",
        "t",
        "v",
        "u",
        "s",
        "ut",
        "room",
        "payload_unit",
    ];
    let (found, mac) = (
        resolved(both.as_bytes(), &labels),
        "urn:dev:mac:a4cf12fffe01",
    );
    assert_eq!(
        found[0],
        json!(["power", "m:power", 1.7e9, 105, "W", null, 60, null, null])
    );
    assert_eq!(
        found[7],
        json!([mac, mac, 1000.0, null, null, 3, null, "attic", "x"])
    );
}

#[test]
fn what_lax_writers_leave_in_json_is_read() {
    let pack = br#"[{"bver":10.0,"bn":"a/ ","n":" b","v":NaN}]"#;
    assert_eq!(read(pack, &at_now()).unwrap().0, ["1000 other"]);
    assert_eq!(resolved(pack, &["n", "v"]), json!([["a/b", null]]));
}

#[test]
fn times_are_absolute_from_two_to_the_28th() {
    let pack = br#"[{"bn":"a","t":268435455,"v":1},{"t":268435456,"v":1}]"#;
    assert_eq!(
        resolved(pack, &["t"]),
        json!([[268_436_455.0], [268_435_456.0]])
    );
}

#[test]
fn a_record_is_an_event_of_each_of_its_names_that_is_read() {
    let found = senml::read(br#"[{"bn":"a:b_","n":"c","v":1}]"#, NOW).unwrap();
    let types = found[0].events(|_| true).into_iter();
    let types: Json = types.map(|event| event["type"].clone()).collect();
    assert_eq!(types, json!(["b_c", "c", "a:b_c", "SenML"]));
}

#[test]
fn cbor_has_integer_labels_and_numbers_of_every_width() {
    let pack = b"\xD9\xD9\xF7\x9F\xA3\x21\x61a\x22\x1A\x65\x53\xF1\x00\x02\xF9\xBE\x00\
        \xA1\x02\xFA\x41\xB8\xCC\xCD\xA1\x02\xC4\x82\x21\x19\x09\x0B\xA1\x08\x42\xFB\xFF\
        \xBF\x03\x7F\x61x\x61y\xFF\xFF\xA1\x02\xF9\x7E\x00\xFF";
    let values = json!([[-1.5], [23.1], [23.15], ["-_8"], ["xy"], [null]]);
    assert_eq!(resolved(pack, &["value"]), values);
    assert_eq!(resolved(pack, &["n", "t"])[5], json!(["a", 1.7e9]));
    assert_eq!(
        in_cbor(r#"[{"bn":"a"},{"vb":true}]"#),
        b"\x82\xA1\x21\x61a\xA1\x04\xF5"
    );
    let deep = cbor::decode(&[0x81; 999]).unwrap_err().to_string();
    assert!(deep.contains("limit of 128"), "{deep}");
}

#[test]
fn a_pack_is_recognised_and_sorted_in_a_file_or_on_a_pipe() {
    for bytes in [PUMP.replace('\n', "").into_bytes(), in_cbor(PUMP)] {
        assert_eq!(read(&bytes, &at_now()).unwrap().0, PUMP_EVENTS);
        for piece in [1, 7, 4096] {
            let (events, report) = read_inputs(vec![pipe(&bytes, piece)], &at_now()).unwrap();
            assert_eq!(
                (events, report.late),
                (PUMP_EVENTS.map(String::from).into(), 0)
            );
        }
    }
    let second = r#"[{"n":"a","t":-1,"v":9}]"#;
    let json = format!("# two\n{PUMP}\n{second}").into_bytes();
    for bytes in [json, [in_cbor(PUMP), in_cbor(second)].concat()] {
        let (events, report) = read(bytes, &at_now()).unwrap();
        assert_eq!((events[0].as_str(), events.len()), ("999 Int(9)", 4));
        assert_eq!(report.relative_times, 1);
    }
}

#[test]
fn an_endless_pack_gives_its_records_as_they_come() {
    let (from, mut to) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut to, b"[{\"n\":\"a\",\"v\":1},\n").unwrap();
    let (inputs, wanted) = (vec![Input::pipe("pipe", from)], [WantedType::new("a")]);
    let mut events = Events::open(inputs, &wanted, &at_now(), |_, _| {}).unwrap();
    assert!(matches!(events.step().unwrap(), Step::Event(event) if event.time() == NOW));
}

#[test]
fn a_large_pack_keeps_its_base_on_several_threads() {
    let records = format!("{{\"n\":\"A\",\"v\":1}},{}\n", " ".repeat(1000)).repeat(2200);
    let pack = format!("{{\"bn\":\"x:\",\"bv\":4}}\n{records}");
    let (events, _) = read(pack, &options(|it| (it.now, it.threads) = (Some(NOW), 2))).unwrap();
    assert_eq!(events, vec!["1000 Int(5)"; 2200]);
}

#[test]
fn json_that_is_an_event_as_it_stands_is_not_senml() {
    let typed = options(|it| (it.event_type, it.now) = (Some("A".into()), Some(NOW)));
    let plain = r#"[{"n":"x","t":5,"v":1},{"t":6,"v":"text"}]"#;
    assert_eq!(
        read(plain, &typed).unwrap().0,
        ["5 Int(1)", "6 Text(\"text\")"]
    );
    let named = r#"[{"type":"A","bn":"x","t":5,"v":1}]"#;
    assert_eq!(read(named, &at_now()).unwrap().0, ["5 Int(1)"]);
    let based = r#"[{"n":"x","t":5,"v":1},{"bv":1,"n":"x","t":6,"v":1}]"#;
    assert_eq!(
        read(based, &typed).unwrap().0,
        ["1005 Int(1)", "1006 Int(2)"]
    );
    let by_unit = options(|it| (it.type_field, it.now) = (Some("unit".into()), Some(NOW)));
    let units = r#"[{"n":"x","u":"A","t":1,"v":1},{"n":"x","u":"V","t":2,"v":2}]"#;
    assert_eq!(
        read(units, &by_unit).unwrap().0,
        ["1001 Int(1)", "1002 other"]
    );
    let table = b"\x8A\xA9,type,time,v\n1,A,5,2\n";
    assert_eq!(read(table, &at_now()).unwrap().0, ["5 Int(2)"]);
}

#[test]
fn an_error_names_the_record() {
    for (second, cause) in [
        (
            r#"{"n":"a","v":1,"lock_":1}"#,
            "its field `lock_` must be understood",
        ),
        (r#"{"bver":11,"n":"a","v":1}"#, "its version (`bver`) is 11"),
        (
            r#"{"bver":5,"n":"a","v":1}"#,
            "its version (`bver`) is not that",
        ),
        (r#"{"v":1}"#, "it has no name"),
        (r#"{"n":"a"}"#, "it has no value"),
        (r#"{"n":"a","v":1,"vb":true}"#, "it has more than one"),
        (r#"{"n":"a","v":"1"}"#, "`v` must be a number, not `\"1\"`"),
        (
            r#"{"n":"a","v":1,"bt":1.7e12}"#,
            "`bt` is 1.7e12, which is too large",
        ),
    ] {
        let pack = format!("[{{\"bver\":10,\"n\":\"a\",\"v\":1}},\n{second}]");
        assert_refused(&pack, Some(2), &format!("record 2: {cause}"));
        let packs = [in_cbor(PUMP), in_cbor(&pack)].concat();
        assert_refused(packs, None, &format!("record 2 of pack 2: {cause}"));
    }
    assert_refused(
        &PUMP[..PUMP.len() - 4],
        Some(4),
        "record 4: the pack is cut off",
    );
}

#[test]
fn skipping_a_broken_base_skips_all_that_rests_on_it() {
    let packs = r#"[{"bn":"A","v":1},{"v":"x"},{"v":2},{"bt":"x","v":3},{"v":4}][{"n":"A","v":5}]"#;
    let skipping = options(|it| (it.now, it.skip_bad_rows) = (Some(NOW), true));
    let (events, report) = read(packs, &skipping).unwrap();
    assert_eq!(events, ["1000 Int(1)", "1000 Int(2)", "1000 Int(5)"]);
    assert_eq!(report.skipped, 3);
}

#[test]
fn no_damage_makes_it_panic_or_hang() {
    let skipping = options(|options| options.skip_bad_rows = true);
    for sound in [PUMP.as_bytes().to_vec(), in_cbor(PUMP)] {
        for at in 0..sound.len() {
            assert!(at == 0 || senml::read(&sound[..at], NOW).is_err(), "{at}");
            for byte in [
                0, 0x1B, 0x3B, b'[', b'e', 0x7F, 0x9B, 0xBF, 0xC4, 0xF9, 0xFF,
            ] {
                let mut bytes = sound.clone();
                bytes[at] = byte;
                let _ = (senml::read(&bytes, NOW), cbor::decode(&bytes));
                if (at + usize::from(byte)) % 11 == 0 {
                    let _ = read_inputs(vec![pipe(&bytes, 50)], &skipping);
                }
            }
        }
    }
}
