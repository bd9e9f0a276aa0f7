//! Graphs, windows and the checking of a query's text.

use serde_json::{Value as Json, json};

use crate::rig::{ABSENT, ECHO, Rig};

/// Each node's label, and what it has received, emitted, holds and has refused.
fn figures(rig: &Rig, query: &str) -> Json {
    rig.pass(0.0);
    let graph = rig.ask(&format!("GET /queries/{query}/graph"), "").json();
    let row = |it: &Json| {
        ["label", "received", "emitted", "holding", "refused"].map(|key| it[key].clone())
    };
    json!(
        graph["nodes"]
            .as_array()
            .unwrap()
            .iter()
            .map(row)
            .collect::<Vec<_>>()
    )
}

#[test]
fn a_graph_counts_what_passes_each_object_and_keeps_that_across_changes() {
    let query = "EVENT Q WHEN UNLESS(A, B, 30 s) PARTITION BY k DEADLINE 2 s";
    let rig = Rig::new(query, "");
    rig.post(json!([{"type": "A", "k": 1}, {"type": "A", "k": 2}, {"type": "A"}]));
    rig.pass(20.0);
    rig.post(json!([{"type": "B", "k": 1}, {"type": "A", "k": 3}]));
    rig.pass(13.0);
    let expected = json!([
        ["A", 4, 4, 0, 0],
        ["B", 1, 1, 0, 0],
        ["UNLESS", 5, 1, 1, 1],
        ["EVENT Q", 1, 1, 0, 0]
    ]);
    assert_eq!(figures(&rig, "q"), expected);

    let graph = rig.ask("GET /queries/Q/graph", "").json();
    assert_eq!(json!([graph["matches"], graph["missed"]]), json!([1, 1]));
    assert_eq!(graph["response"]["worst"], 3.0);
    assert_eq!(
        graph["response"]["buckets"][10],
        json!({"up_to": 10.0, "count": 1})
    );
    let pick = |list: &str, keys: [&str; 3]| -> Json {
        let each = graph[list].as_array().unwrap().iter();
        each.map(|it| json!(keys.map(|key| &it[key]))).collect()
    };
    let edges = json!([[0, 2, "plain"], [1, 2, "negated"], [2, 3, "plain"]]);
    assert_eq!(pick("edges", ["from", "to", "role"]), edges);
    let places = json!([
        ["input", 0, 0],
        ["input", 0, 1],
        ["clause", 1, 1],
        ["query", 2, 1]
    ]);
    assert_eq!(pick("nodes", ["kind", "column", "row"]), places);

    rig.ask("PUT /queries/Next", "EVENT Next WHEN Q")
        .expect(201, "");
    assert_eq!(figures(&rig, "Q"), expected);
    rig.pass(20.0);
    let next = figures(&rig, "Next");
    assert!(
        next.as_array().unwrap().ends_with(&[
            json!(["EVENT Q", 2, 2, 0, 0]),
            json!(["EVENT Next", 1, 1, 0, 0])
        ]),
        "{next}"
    );
    rig.ask("GET /queries/Other/graph", "").expect(404, "Other");
}

/// Each window's query, start, end and key, with times in seconds.
fn windows(rig: &Rig, parameters: &str) -> (Json, Vec<Json>) {
    rig.pass(0.0);
    let answer = rig.ask(&format!("GET /windows{parameters}"), "").json();
    let second = |date: &Json| Some(date.as_str()?.parse::<jiff::Timestamp>().ok()?.as_second());
    let each = answer["windows"].as_array().unwrap().iter();
    let each = each.map(|it| {
        json!([
            it["query"],
            second(&it["start"]),
            second(&it["end"]),
            it["key"]
        ])
    });
    let mut rows: Vec<_> = each.collect();
    rows.sort_by_key(Json::to_string);
    (
        json!([second(&answer["now"]), answer["total"], answer["exact"]]),
        rows,
    )
}

#[test]
fn every_clause_that_waits_shows_its_window_until_it_ends() {
    let rig = Rig::new(
        "EVENT Both WHEN ALL(A, B, 11 s)
         EVENT Ctx WHEN CONTEXT(A, B, 12 s)
         EVENT Endless WHEN SEQUENCE(A, B)
         EVENT Held WHEN HOLDS(A AS a, a.k = 'x', 13 s)
         EVENT Quiet WHEN SESSION(A, 14 s)
         EVENT Rare WHEN THROTTLE(A, 15 s)
         EVENT Seq WHEN SEQUENCE(A AS a, NOT C AS c, B AS b, 16 s) WHERE c.k = b.k
         EVENT Tumble WHEN TUMBLING(A, 17 s)
         EVENT Without WHEN UNLESS(A, B, 18 s) PARTITION BY k",
        "",
    );
    rig.post(json!([{"type": "A", "k": "x"}, {"type": "C", "k": "y"}]));
    rig.pass(1.0);
    let expected = json!([
        ["Both", 1000, 1011, null], ["Ctx", 1000, 1012, null], ["Endless", 1000, null, null],
        ["Held", 1000, 1013, null], ["Quiet", 1000, 1014, null], ["Rare", 1000, 1015, null],
        ["Seq", 1000, 1016, null], ["Tumble", 1000, 1003, null],
        ["Without", 1000, 1018, {"k": "x"}],
    ]);
    let (head, rows) = windows(&rig, "");
    assert_eq!((head, json!(rows)), (json!([1001, 9, true]), expected));
    rig.pass(18.0);
    rig.step_wall(100.0);
    let (head, rows) = windows(&rig, "");
    assert_eq!(
        json!([head[0], head[1], rows[0][0]]),
        json!([1119, 1, "Endless"])
    );
}

#[test]
fn a_crowd_of_windows_is_not_walked_and_hides_no_other() {
    let rig = Rig::new(&format!("{ABSENT} EVENT Lone WHEN UNLESS(C, B, 1 h)"), "");
    rig.post(json!({"type": "C"}));
    rig.pass(1.0);
    rig.post(json!(vec![json!({"type": "A"}); 5000]));
    let (head, rows) = windows(&rig, "?limit=10");
    assert_eq!(head, json!([1001, 5001, false]));
    assert_eq!((rows.len(), &rows[9][0]), (10, &json!("Lone")));
    assert_eq!(windows(&rig, "").1.len(), 200);
    rig.ask("GET /windows?limit=1001", "").expect(400, "1000");
}

#[test]
fn a_check_judges_as_installing_would_and_changes_nothing() {
    let rig = Rig::new(
        "INPUT Door(room text) CONST wait = 5 s EVENT Shut WHEN UNLESS(Door, Door, wait)",
        "",
    );
    let before = rig.ask("GET /queries", "").body;
    let check = |text: &str| rig.ask("POST /check", text).expect(200, "").json();

    let expected = json!({"name": "Q", "ok": false, "diagnostics": [{
        "severity": "error", "message": "unknown event `Dor`", "line": 2, "column": 14,
        "help": "no `INPUT` declares it and no query produces it\ndid you mean `Door`?",
        "from": 20, "to": 23,
    }]});
    assert_eq!(check("\u{feff}-- 🚪\nEVENT Q WHEN Dor"), expected);
    let texts = [
        "",
        "EVENT",
        "EVENT Q WHEN UNLESS(Door,",
        "EVENT Q WHEN Door EVENT R WHEN Door",
        "CONST wait = 'long' EVENT Q WHEN Door",
        "EVENT Q WHEN SEQUENCE(Shut, Door, wait)",
    ];
    let verdicts = texts.map(check);
    assert_eq!(rig.ask("GET /queries", "").body, before);
    for (text, verdict) in texts.iter().zip(&verdicts) {
        let is_installed = rig.ask("PUT /queries/Q", text).status < 300;
        assert_eq!(verdict["ok"], is_installed, "{text}");
        assert_eq!(
            verdict["diagnostics"][0]["severity"] == "error",
            !is_installed
        );
        assert!(verdict["diagnostics"][0]["to"].as_u64() <= Some(text.len() as u64));
    }
    assert_eq!(verdicts[5]["ok"], true);
    let elsewhere = verdicts[4]["diagnostics"][0]["message"].as_str().unwrap();
    assert!(
        elsewhere.starts_with("in the gateway's other"),
        "{elsewhere}"
    );
}

#[test]
fn the_last_matches_are_the_newest() {
    let rig = Rig::new(ECHO, "");
    rig.post(json!([1, 2, 3].map(|n| json!({"type": "A", "n": n}))));
    assert_eq!(rig.matches().len(), 3);
    for (parameters, ids) in [
        ("last=2", json!([2, 3])),
        ("last=9&after=2", json!([3])),
        ("last=0", json!([])),
    ] {
        let lines = rig.ask(&format!("GET /matches?{parameters}"), "").lines();
        assert_eq!(
            lines.iter().map(|it| it["id"].clone()).collect::<Json>(),
            ids
        );
    }
}

#[test]
fn a_node_that_is_away_is_listed_with_the_analysis_for_its_board() {
    let config = "[node.shed]\nport = 'unix:none'\nqueries = 'node.cedr'\nboard = 'microbit'";
    let mut rig = Rig::stopped(ECHO, config);
    let on_node = "INPUT Button_a() AT MOST 4 PER 1 s EVENT Held WHEN UNLESS(Button_a, Button_a, 1 s) DEADLINE 50 ms";
    std::fs::write(rig.path("node.cedr"), on_node).unwrap();
    rig.start();
    let node = &rig.ask("GET /nodes", "").json()[0];
    let shown = json!([
        node["name"],
        node["up"],
        node["last_heard"],
        node["queries"]
    ]);
    assert_eq!(shown, json!(["shed", false, null, ["Held"]]));
    let analysis = &node["analysis"];
    assert_eq!(
        json!([analysis["board"], analysis["ok"]]),
        json!(["microbit", true])
    );
    assert_eq!(analysis["queries"][0]["deadline"], 0.05);
    assert!((1e-6..0.05).contains(&analysis["queries"][0]["bound"].as_f64().unwrap()));
    assert!((1..16_384).contains(&analysis["ram"].as_u64().unwrap()));
}
