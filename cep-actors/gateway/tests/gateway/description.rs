//! Holds the OpenAPI description to the router.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::client::{Answer, send};
use crate::rig::{ECHO, Rig};
use crate::sensors::{ASKED, Device, Talk};

#[test]
fn it_has_the_paths_of_the_router() {
    // A router cannot list its paths, so they are read from its source.
    let source = include_str!("../../src/http/mod.rs")
        .split(".route(\"")
        .skip(1);
    let routed: BTreeSet<_> = source.map(|it| it.split('"').next().unwrap()).collect();
    let rig = Rig::new(ECHO, "");
    let description = rig.ask("GET /openapi.json", "").json();
    let paths = description["paths"].as_object().unwrap().keys();
    assert_eq!(paths.map(String::as_str).collect::<BTreeSet<_>>(), routed);
    rig.ask("GET /other", "").expect(404, "openapi.json");
}

/// Each member is described, and none that is required is missing.
fn check(value: &Json, schema: &Json, description: &Json) {
    if let Some(reference) = schema["$ref"].as_str() {
        let schema = description.pointer(&reference[1..]).expect(reference);
        return check(value, schema, description);
    }
    for item in value.as_array().into_iter().flatten() {
        check(item, &schema["items"], description);
    }
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(
            value.get(name.as_str().unwrap()).is_some(),
            "{name} in {value}"
        );
    }
    if let Some(known) = schema.get("properties") {
        for name in value.as_object().unwrap().keys() {
            assert!(known.get(name).is_some(), "{name} in {value}");
        }
    }
}

#[test]
fn it_has_the_methods_parameters_and_answers_of_the_router() {
    let query = "EVENT Q WHEN A";
    let rig = Rig::new(query, "");
    let placed = json!({"type": "A", "lat": 1, "lon": 1, "x": 1, "y": 1});
    rig.post(json!([placed, {"type": "A", "time": 2000}]));
    assert_eq!(rig.matches().len(), 1);
    let webhook = crate::services::Closed::new();
    let service = webhook.service("EVENT S WHEN B");
    rig.ask("PUT /services/Q", &service).expect(201, "");
    Device::add(&rig, "Q", ASKED);
    let (_open, subscription) = Talk::stream(&rig, "/sensors/Q/stream");
    let description = rig.ask("GET /openapi.json", "").json();
    for (path, item) in description["paths"].as_object().unwrap() {
        // An earlier path may have removed it.
        rig.ask("PUT /queries/Q", query);
        if path.starts_with("/subscriptions/") {
            rig.ask("PUT /subscriptions/Q", "C");
            rig.post(json!({"type": "C"}));
        }
        for method in ["get", "post", "put", "patch", "delete"] {
            let parameters = item[method]["parameters"].as_array().into_iter().flatten();
            let parameters = parameters.filter(|it| it["in"] == "query");
            let parameters = parameters.map(|it| match it["name"].as_str().unwrap() {
                "limit" => "limit=1&".into(),
                "last" => "last=1&".into(),
                name if it["example"].is_string() => {
                    format!(
                        "{name}={}&",
                        it["example"].as_str().unwrap().replace('>', "%3E")
                    )
                }
                name => format!("{name}=0&"),
            });
            let (verb, place) = (method.to_uppercase(), path.replace("{name}", "Q"));
            let place = place.replace("/sensors/Q/stream/{id}", &subscription);
            let place = place.replace("/matches/{id}", "/matches/1");
            let place = place.replace("{file}", "main.js");
            let target = format!("{verb} {place}?{}", parameters.collect::<String>());
            let takes_query = method == "put" || path == "/archive/query";
            let body = if takes_query { query } else { "" };
            let is_service = method == "put" && path.starts_with("/services/");
            let body = if is_service { &service } else { body };
            let takes_filter = path.starts_with("/subscriptions") || path.starts_with("/advert");
            let body = if takes_filter { "C" } else { body };
            let stream = send(rig.address(), &target, &[], body.as_bytes());
            let content = &item[method]["responses"]["200"]["content"];
            if content.get("text/event-stream").is_some() {
                let mut start = [0; 12];
                std::io::Read::read_exact(&mut &stream, &mut start).unwrap();
                assert!(start.ends_with(b"200"));
                continue;
            }
            let answer = Answer::read(stream);
            let Some(operation) = item.get(method) else {
                answer.expect(405, "method");
                continue;
            };
            // This gateway has neither a simulated house nor another gateway to forget.
            let lacking = [("/demo", "`cedro demo`"), ("/links/", "no gateway `Q`")];
            if let Some((_, why)) = lacking.iter().find(|it| path.starts_with(it.0)) {
                assert!(operation["responses"].get("404").is_some());
                answer.expect(404, why);
                continue;
            }
            assert!(answer.status < 300, "{target}: {}", answer.body);
            let response = operation["responses"].get(answer.status.to_string());
            let content = response.expect(&target)["content"].as_object();
            for (kind, content) in content.into_iter().flatten() {
                assert!(answer.head.contains(kind), "{target}: {}", answer.head);
                if kind.ends_with("json") {
                    check(&answer.json(), &content["schema"], &description);
                }
            }
        }
    }
}
