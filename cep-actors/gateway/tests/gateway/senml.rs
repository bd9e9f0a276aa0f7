//! SenML and CBOR over HTTP.

use serde_json::json;

use crate::client::{Answer, send};
use crate::rig::{Rig, START};

const VOLTAGE: &str = "EVENT Seen WHEN voltage AS r OUTPUT r.device, r.v";
const SENML: &str = "Content-Type: application/senml+json; charset=utf-8";

#[test]
fn relative_times_count_from_the_gateways_clock() {
    let rig = Rig::new(VOLTAGE, "");
    rig.pass(60.0);
    let pack = r#"[{"bn":"a:","bv":200,"n":"voltage","v":30},{"n":"voltage","t":-5,"v":31},
        {"n":"current","v":1}]"#;
    let receipt = rig.ask_with("POST /events", &[SENML], pack).json();
    assert_eq!(
        (&receipt["accepted"], &receipt["ignored"]),
        (&json!(3), &json!(1))
    );
    rig.pass(1.0);
    assert_eq!(rig.column("v"), json!([231, 230]));
    assert_eq!(rig.column("time"), json!([START + 55.0, START + 60.0]));
}

#[test]
fn the_content_type_or_the_content_names_the_format() {
    let rig = Rig::new(VOLTAGE, "");
    let post = |target, media_type, body: &[u8]| {
        let header = format!("Content-Type: application/{media_type}");
        Answer::read(send(rig.address(), target, &[&header], body)).expect(200, "");
    };
    post("POST /events", "json", br#"[{"n":"a/voltage","v":1}]"#);
    post(
        "POST /events",
        "senml+cbor",
        b"\x99\x00\x01\xA2\x00\x69b/voltage\x02\x02",
    );
    post(
        "POST /events?type=voltage",
        "senml+json",
        br#"[{"bn":"c","bv":1,"v":2}]"#,
    );
    post("POST /events", "cbor", b"\xA2\x64type\x67voltage\x61v\x04");
    rig.pass(1.0);
    assert_eq!(rig.column("v"), json!([1, 2, 3, 4]));
    assert_eq!(rig.column("device"), json!(["a", "b", "c", null]));
}

#[test]
fn nothing_of_a_broken_or_enormous_pack_is_taken() {
    let rig = Rig::new(VOLTAGE, "");
    let newer = r#"[{"n":"voltage","v":1},{"bver":26,"n":"voltage","v":2}]"#;
    let answer = rig.ask_with("POST /events", &[SENML], newer);
    answer.expect(400, "SenML record 2: its version");
    let endless = format!(r#"[{{"bn":"voltage","bv":1}}{}]"#, ",{}".repeat(50_001));
    let answer = rig.ask_with("POST /events", &[SENML], &endless);
    answer.expect(400, "at most 50000 records");
    assert_eq!(rig.column("v"), json!([]));
}
