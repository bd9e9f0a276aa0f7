//! `cedro demo` as a process, on the real clock.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use crate::connectors::{Site, eventually};

#[test]
fn the_house_has_a_past_and_can_be_armed_and_broken_into() {
    let mut site = Site::new("", "");
    let variables = [("CEDRO_TOKEN", "sesame"), ("TMPDIR", ".")];
    site.start_as("demo --listen 0", &variables);
    assert!(site.log().contains("exit_delay 8 s"));
    assert!(site.request("POST /demo/smoke", "").contains("token"));
    fs::write(site.path("token"), "sesame").unwrap();
    let ask = |target: &str| serde_json::from_str::<Json>(&site.request(target, "")).unwrap();
    let shown = |state: Json| json!([state["mode"], state["siren"]]);

    let first = site.matches(1);
    let first: Timestamp = first[0]["time"].as_str().unwrap().parse().unwrap();
    assert!(first < Timestamp::now() - SignedDuration::from_mins(4));
    let celsius = ask("GET /sensors/lounge_temperature")["value"].as_f64();
    assert!((19.0..23.0).contains(&celsius.unwrap()));

    assert_eq!(
        shown(ask("POST /demo/wrong-code")),
        json!(["disarmed", false])
    );
    assert_eq!(shown(ask("POST /demo/arm-away")), json!(["arming", false]));
    eventually("the exit delay", || {
        (ask("GET /demo")["mode"] == "away").then_some(())
    });
    assert_eq!(shown(ask("POST /demo/break-in")), json!(["alarm", true]));
    site.shows("/sensors/siren", "\"value\":true");

    let matches = site.matches(1);
    let siren = matches.iter().find(|it| it["type"] == "Siren_on").unwrap();
    let why = ask(&format!("GET /matches/{}/why", siren["id"]));
    let text = why["text"].as_str().unwrap_or_else(|| panic!("{why}"));
    assert!(
        text.contains("device='patio_door'") && text.contains("arm_all_zones"),
        "{text}"
    );

    assert_eq!(shown(ask("POST /demo/disarm")), json!(["disarmed", false]));
    assert!(site.request("POST /demo/dance", "").contains("arm-stay"));
}
