//! Cut, silent and damaged links, restarts, and the bounds of the buffer.

use serde_json::{Value as Json, json};

use super::{IDLE, Wire, eventually, named, numbered, peer};
use crate::rig::{ECHO, Rig};

/// A source and a sink with these `[links]` settings, and the wire between them.
fn wired(settings: &str) -> (Rig, Wire, Rig) {
    let source = Rig::new(IDLE, &(named("source") + settings));
    let wire = Wire::to(source.address());
    let sink = Rig::new(ECHO, &(named("sink") + settings + &peer(wire.address())));
    sink.await_reach("source", true);
    (source, wire, sink)
}

fn cut(wire: &Wire, sink: &Rig) {
    wire.cut();
    sink.await_reach("source", false);
}

fn mend(source: &Rig, wire: &Wire, sink: &Rig) {
    wire.lead_to(source.address());
    sink.await_reach("source", true);
}

#[test]
fn a_cut_link_delivers_its_backlog_once() {
    let (source, wire, sink) = wired("");
    source.post(numbered(1..=2));
    cut(&wire, &sink);
    eventually("degraded", || sink.health(&[]) != "\"ok\"");
    // More than the link has credit for at once.
    source.post(numbered(3..=5000));
    mend(&source, &wire, &sink);
    source.post(numbered([5001]));
    assert_eq!(sink.settled(), Json::from_iter(1..=5001));
    assert_eq!(sink.health(&[]), "\"ok\"");
}

#[test]
fn a_silent_link_is_given_up_and_what_it_lost_comes_again() {
    let (source, wire, sink) = wired("timeout = '1 s'\n");
    wire.fall_silent();
    source.post(numbered(1..=3));
    sink.await_reach("source", false);
    source.await_reach("sink", false);
    wire.cut();
    mend(&source, &wire, &sink);
    assert_eq!(sink.settled(), json!([1, 2, 3]));
}

#[test]
fn a_damaged_frame_is_never_taken_and_comes_again() {
    let (source, wire, sink) = wired("");
    wire.damage("424242");
    source.post(numbered([1, 424_242, 3]));
    eventually("a new link", || {
        sink.link_count("connections", "source") > 1.0
    });
    sink.await_reach("source", true);
    assert_eq!(sink.settled(), json!([1, 424_242, 3]));
}

#[test]
fn crashes_on_either_side_lose_and_repeat_nothing() {
    let (mut source, wire, mut sink) = wired("");
    source.post(numbered(1..=2));
    sink.synchronise();
    sink.crash();
    source.post(numbered(3..=4));
    wire.cut();
    source.crash();
    source.start();
    // Long after its start, it buffers only because it has had a link.
    source.pass(20.0);
    sink.pass(20.0);
    source.post(numbered([5]));
    sink.start();
    sink.await_reach("source", false);
    mend(&source, &wire, &sink);
    assert_eq!(sink.settled(), json!([1, 2, 3, 4, 5]));
    assert_eq!(source.link_count("events_sent", "sink"), 3.0);
}

#[test]
fn what_falls_out_of_a_full_buffer_is_counted() {
    let (source, wire, sink) = wired("buffer_bytes = 4096\n");
    cut(&wire, &sink);
    source.post(numbered(1..=1000));
    let buffer = source.links()["buffer"].clone();
    assert!((3000..=4096).contains(&buffer["bytes"].as_u64().unwrap()));
    let lost = 1000 - buffer["events"].as_u64().unwrap();
    mend(&source, &wire, &sink);
    assert_eq!(sink.settled(), Json::from_iter(lost + 1..=1000));
    let counted = sink.metric("cedro_link_events_missed_total{origin=\"source\"}");
    assert_eq!(counted, lost as f64);
}

#[test]
fn the_buffer_keeps_events_for_its_age() {
    let (source, wire, sink) = wired("buffer_age = '30 s'\n");
    cut(&wire, &sink);
    for n in 1..=3 {
        [&source, &sink].iter().for_each(|rig| rig.pass(20.0));
        source.post(numbered([n]));
    }
    mend(&source, &wire, &sink);
    assert_eq!(sink.settled(), json!([2, 3]));
}

#[test]
fn only_a_gateway_that_is_gone_can_be_forgotten() {
    let (_source, wire, mut sink) = wired("");
    sink.ask("DELETE /links/sauce", "").expect(404, "`sauce`");
    sink.ask("DELETE /links/source", "").expect(409, "reached");
    cut(&wire, &sink);
    sink.ask("DELETE /links/source", "").expect(204, "");
    assert_eq!(sink.links()["gateways"], json!([]));
    sink.crash();
    sink.start();
    assert_eq!(sink.links()["gateways"], json!([]));
}

#[test]
fn a_copy_of_the_state_folder_is_named_as_the_fault() {
    let mut first = Rig::new(IDLE, "");
    first.stop();
    let mut second = Rig::stopped(IDLE, "");
    crate::rig::copy(&first.path(""), &second.path(""));
    first.start();
    second.config = peer(first.address());
    second.start();
    eventually("a reason", || second.health(&[]).contains("is a copy"));
}

#[test]
fn a_restored_backup_numbers_on_from_what_others_have_seen() {
    let (mut source, wire, sink) = wired("");
    let backup = tempfile::tempdir().unwrap();
    source.stop();
    crate::rig::copy(&source.path(""), backup.path());
    source.start();
    source.post(numbered(1..=3));
    cut(&wire, &sink);
    mend(&source, &wire, &sink);
    source.stop();
    cut(&wire, &sink);
    crate::rig::copy(backup.path(), &source.path(""));
    source.start();
    mend(&source, &wire, &sink);
    source.post(numbered([4]));
    assert_eq!(sink.settled(), json!([1, 2, 3, 4]));
    assert_eq!(source.links()["buffer"]["events"], 1);
}

#[test]
fn a_copy_of_a_linked_gateway_is_refused_and_told_why() {
    let top = Rig::new(ECHO, &named("top"));
    let config = named("house") + &peer(top.address());
    let (mut house, mut copy) = (Rig::new(IDLE, &config), Rig::stopped(IDLE, &config));
    top.await_reach("house", true);
    house.stop();
    crate::rig::copy(&house.path(""), &copy.path(""));
    house.start();
    house.await_reach("top", true);
    copy.start();
    eventually("the copy is told", || {
        copy.health(&[]).contains("is a copy")
    });
    house.post(numbered(1..=3));
    assert_eq!(top.settled(), json!([1, 2, 3]));
    assert_eq!(top.link_count("connections", "house"), 2.0);
    assert_eq!(house.health(&[]), "\"ok\"");
}

#[test]
fn an_event_larger_than_the_buffer_and_the_credit_still_crosses() {
    let (source, _wire, sink) = wired("buffer_bytes = 4096\n");
    source.post(json!({"type": "A", "n": 1, "text": "x".repeat(600 << 10)}));
    assert_eq!(sink.settled(), json!([1]));
}
