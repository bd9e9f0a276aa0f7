//! Parts of queries run on the gateway that has their inputs, and the answers stay the same.

use serde_json::{Value as Json, json};

use super::wire::Wire;
use super::{IDLE, eventually, named, peer};
use crate::rig::Rig;

/// `Away` arises on the top gateway, and the rest below.
const QUERIES: &str = "
    EVENT Alone WHEN UNLESS(Stove AS s, Motion, 20 s) PARTITION BY room OUTPUT s.n, s.time AS lit;
    EVENT Rising WHEN SEQUENCE(Stove AS a, Stove AS b, 9 s) WHERE b.n > a.n + 40
        OUTPUT b.time - a.time AS gap, b.n / 2 AS half;
    EVENT Danger WHEN WHILE(UNLESS(Stove AS s, Motion, 10 s), Away) OUTPUT s.room";
const ALONE: &str = "EVENT Alone WHEN UNLESS(Stove AS s, Motion, 20 s) OUTPUT s.n";
const KITCHEN: &str = "advertise = ['Stove', 'Motion']\n";

fn below(name: &str, queries: &str, top: impl std::fmt::Display) -> Rig {
    let rig = Rig::new(queries, &(KITCHEN.to_owned() + &named(name) + &peer(top)));
    rig.await_reach("top", true);
    rig
}

fn top(queries: &str) -> Rig {
    Rig::new(
        queries,
        &("advertise = ['Away']\n".to_owned() + &named("top")),
    )
}

impl Rig {
    fn placement(&self) -> Json {
        self.ask("GET /placement", "").expect(200, "").json()
    }

    #[track_caller]
    fn await_parts(&self, sites: &[&str]) {
        eventually(&format!("parts at {sites:?}"), || {
            let placement = self.placement();
            let parts = placement["parts"].as_array().unwrap().iter();
            parts
                .map(|it| it["site"].as_str().unwrap())
                .eq(sites.iter().copied())
        });
    }

    #[track_caller]
    fn await_reason(&self, why: &str) {
        eventually(why, || self.placement()["stays"].to_string().contains(why));
    }

    /// Its matches, in an order that does not depend on latencies.
    fn answers(&self) -> Vec<String> {
        let each = self.matches().into_iter().map(|mut found| {
            (found.as_object_mut().unwrap()).retain(|name, _| name != "id" && name != "late");
            found.to_string()
        });
        let mut answers: Vec<_> = each.collect();
        answers.sort();
        answers
    }
}

/// Lets time pass everywhere, and the last of them hear of what that brings before it goes on.
fn pass(rigs: &[&Rig], seconds: f64) {
    let (last, others) = rigs.split_last().unwrap();
    others.iter().for_each(|rig| rig.pass(seconds));
    last.synchronise();
    last.pass(seconds);
}

#[test]
fn parts_give_the_central_answers_with_fewer_events_also_across_restarts() {
    let (central, mut top, wire) = (Rig::new(QUERIES, ""), top(QUERIES), Wire::new());
    wire.lead_to(top.address());
    let mut kitchen = below("kitchen", IDLE, wire.address());
    top.await_parts(&["gateway.kitchen"; 3]);
    eventually("the guarantee has the placed window and the link", || {
        let alone = top.ask("GET /queries", "").json()[0].clone();
        let number = |key: &str| alone[key].as_f64().unwrap_or_default();
        let window = number("end_to_end") - number("latency") - number("deadline");
        number("latency") >= 0.25 && (window - 20.0).abs() < 1e-6
    });

    let (mut random, mut posted) = (fastrand::Rng::with_seed(9), 0.0);
    for step in 0..36 {
        let (room, n) = (random.u8(..3), random.u8(..100));
        let events = match random.u8(..3) {
            0 => vec![json!({"type": "Motion", "room": room}); 20],
            _ => vec![json!({"type": "Stove", "room": room, "n": n})],
        };
        posted += events.len() as f64;
        kitchen.post(json!(events));
        central.post(json!(events));
        pass(&[&central, &kitchen, &top], 4.0);
        if step == 8 {
            top.post(json!({"type": "Away"}));
            central.post(json!({"type": "Away"}));
        } else if step == 14 || step == 24 {
            let rig = if step == 14 { &mut kitchen } else { &mut top };
            rig.crash();
            rig.start();
            wire.lead_to(top.address());
            top.await_reach("kitchen", true);
            kitchen.await_reach("top", true);
        }
        if step == 13 {
            assert!(kitchen.link_count("events_sent", "top") * 4.0 < posted);
        }
    }
    (0..2).for_each(|_| pass(&[&central, &kitchen, &top], 30.0));
    assert_eq!(top.answers(), central.answers());
    for query in ["Alone", "Rising", "Danger"] {
        assert!(top.answers().concat().contains(query), "{query}");
    }

    assert_eq!(kitchen.matches(), [] as [Json; 0]);
    for rig in [&top, &kitchen] {
        for path in ["queries", "archive", "windows", "metrics", "late?after=0"] {
            let page = rig.ask(&format!("GET /{path}"), "").expect(200, "").body;
            assert!(!page.contains("cedro."), "{page}");
        }
    }
    top.ask("GET /matches/1/why", "")
        .expect(422, "it was detected at gateway.kitchen");

    for query in ["Alone", "Rising", "Danger"] {
        top.ask(&format!("DELETE /queries/{query}"), "")
            .expect(204, "");
    }
    eventually("the host lets them go", || {
        kitchen.post(json!({"type": "Stove"}))["ignored"] == 1
    });
}

#[test]
fn a_part_moves_only_when_it_holds_nothing_and_comes_back_for_a_new_source() {
    let top = top(ALONE);
    // Nobody has said where these arise, so the window opens on top.
    let unsure = named("kitchen") + &peer(top.address());
    let mut kitchen = Rig::new(IDLE, &unsure);
    top.await_reach("kitchen", true);
    kitchen.post(json!({"type": "Stove", "n": 1}));
    pass(&[&kitchen, &top], 5.0);
    kitchen.stop();
    kitchen.config.insert_str(0, KITCHEN);
    kitchen.start();
    top.await_reason("it holds state");
    top.await_reach("kitchen", true);
    kitchen.post(json!({"type": "Motion"}));
    (0..2).for_each(|_| pass(&[&kitchen, &top], 15.0));
    top.await_parts(&["gateway.kitchen"]);

    // The second source cancels a window that is open on the first.
    kitchen.post(json!({"type": "Stove", "n": 2}));
    let mut hall = Rig::stopped(
        IDLE,
        &(KITCHEN.to_owned() + &named("hall") + &peer(top.address())),
    );
    hall.pass(35.0);
    hall.start();
    kitchen.await_reach("hall", true);
    pass(&[&hall, &kitchen, &top], 1.0);
    hall.post(json!({"type": "Motion"}));
    pass(&[&hall, &top, &kitchen], 1.0);
    hall.post(json!({"type": "Stove", "n": 3}));
    kitchen.synchronise();
    top.await_parts(&["gateway.kitchen"]);
    (0..2).for_each(|_| pass(&[&hall, &kitchen, &top], 25.0));
    top.await_parts(&[]);
    top.await_reason("gateway.hall and gateway.kitchen");

    kitchen.post(json!({"type": "Stove", "n": 4}));
    (0..2).for_each(|_| pass(&[&hall, &kitchen, &top], 25.0));
    assert_eq!(top.column("n"), json!([3, 4]));
}

#[test]
fn a_part_with_two_sources_behind_one_link_runs_where_they_meet() {
    let top = top(ALONE);
    let floor = "advertise = []\n".to_owned() + &named("floor") + &peer(top.address());
    let floor = Rig::new(IDLE, &floor);
    let [stove, hall] = [("stove", "Stove"), ("hall", "Motion")].map(|(name, sends)| {
        let config = format!("advertise = ['{sends}']\n{}", named(name));
        Rig::new(IDLE, &(config + &peer(floor.address())))
    });
    top.await_parts(&["gateway.floor"]);
    let pass = |seconds| {
        pass(&[&stove, &hall, &floor], seconds);
        pass(&[&top], seconds);
    };
    stove.post(json!({"type": "Stove", "n": 1}));
    pass(1.0);
    hall.post(json!({"type": "Motion"}));
    pass(1.0);
    stove.post(json!({"type": "Stove", "n": 2}));
    (0..2).for_each(|_| pass(25.0));
    assert_eq!(top.column("n"), json!([2]));
    assert_eq!(floor.link_count("events_sent", "top"), 1.0);
}

#[test]
fn a_part_keeps_its_windows_through_other_changes_or_is_recalled_with_a_warning() {
    let top = top(ALONE);
    let kitchen = below("kitchen", IDLE, top.address());
    top.await_parts(&["gateway.kitchen"]);
    kitchen.post(json!({"type": "Stove", "n": 1}));
    let reader = "EVENT Told WHEN Alone AS a OUTPUT a.n";
    let answer = top.ask("PUT /queries/Told", reader).expect(201, "");
    assert_eq!(answer.json()["warnings"], "");
    (0..2).for_each(|_| pass(&[&kitchen, &top], 25.0));
    assert_eq!(top.column("type"), json!(["Alone", "Told"]));

    let answer = top.ask("PUT /queries/Motion", "EVENT Motion WHEN Away");
    answer.expect(201, "`Alone` cannot stay at gateway.kitchen");
    top.await_parts(&[]);
}

#[test]
fn a_placed_absence_waits_for_its_link_and_raises_no_false_alarm() {
    let (top, wire) = (top(ALONE), Wire::new());
    wire.lead_to(top.address());
    let kitchen = below("kitchen", IDLE, wire.address());
    top.await_parts(&["gateway.kitchen"]);
    kitchen.post(json!({"type": "Stove", "n": 1}));
    pass(&[&kitchen, &top], 1.0);
    wire.cut();
    top.await_reach("kitchen", false);
    kitchen.post(json!([{"type": "Motion"}, {"type": "Stove", "n": 2}]));
    pass(&[&kitchen, &top], 60.0);
    assert_eq!(top.matches(), [] as [Json; 0]);

    wire.lead_to(top.address());
    top.await_reach("kitchen", true);
    pass(&[&kitchen, &top], 5.0);
    let alone = json!({"id": 1, "type": "Alone", "time": 1021.0, "start": 1001.0, "n": 2});
    assert_eq!(top.matches(), [alone]);
}

#[test]
fn a_host_takes_a_part_only_if_it_means_the_same_there() {
    let declared = format!("INPUT Stove(n text) INPUT Motion() INPUT Never() {ALONE}");
    let top = top(&declared);
    let own = "EVENT Hot WHEN Stove(watts > 9) AS s OUTPUT s.watts";
    let kitchen = below("kitchen", own, top.address());
    top.await_reason("`Stove` is not declared there as here");
    kitchen.ask("DELETE /queries/Hot", "").expect(204, "");
    top.await_parts(&["gateway.kitchen"]);
    kitchen.post(json!({"type": "Stove", "n": "007"}));
    (0..2).for_each(|_| pass(&[&kitchen, &top], 25.0));
    assert_eq!(top.column("n"), json!(["007"]));

    // The host's own queries come first.
    kitchen.ask("PUT /queries/Hot", own).expect(201, "");
    top.await_parts(&[]);
    top.synchronise();
    kitchen.post(json!({"type": "Stove", "n": "8", "watts": 10}));
    (0..2).for_each(|_| pass(&[&kitchen, &top], 25.0));
    assert_eq!(top.column("n"), json!(["007", "8"]));
    assert_eq!(kitchen.column("watts"), json!([10]));
}

#[test]
fn the_inputs_of_a_node_are_checked_and_taken_from_nowhere_else() {
    let node = |keys: &str| format!("[node.hall]\nport = 'unix:line'\n{keys}");
    let queries = format!("INPUT Stove(n int) AT MOST 1 PER 1 s INPUT Motion() {ALONE}");
    for (keys, why) in [
        ("inputs = ['Motion']", "must declare `Motion` with a rate"),
        ("inputs = ['Door']", "must declare `Door` with a rate"),
        ("forward = ['Stove']", "`Stove` is not among the `inputs`"),
        ("poll = '1 ms'", "from 250 ms to a day"),
    ] {
        Rig::stopped(&queries, &node(keys)).refuses_to_start(why);
    }
    let rig = Rig::new(&queries, &node("inputs = ['stove']"));
    let receipt = rig.post(json!([{"type": "STOVE"}, {"type": "Motion"}]));
    assert_eq!(
        json!([receipt["accepted"], receipt["refused"]]),
        json!([1, 1])
    );
    assert!(receipt.to_string().contains("`inputs` of [node.hall]"));
}
