//! How observations begin, keep pace and end.

use coap_lite::CoapOption::Observe;
use coap_lite::MessageType::{Acknowledgement, Confirmable, Reset};
use coap_lite::Packet;
use serde_json::json;

use super::super::{ECHO, events, eventually};
use super::{Endpoint, GET, json, reply, request, serve, summary, with};

fn observe(id: u16, uri: &str) -> Packet {
    with(request(GET, id, uri, b""), Observe, 0)
}

/// Takes and acknowledges the next notification that is not `last` once more.
#[track_caller]
fn notified(client: &Endpoint, last: &Packet) -> Packet {
    loop {
        let next = client.receive();
        assert_eq!(next.header.get_type(), Confirmable);
        client.send(&reply(Acknowledgement, &next));
        if next != *last {
            let number = |packet: &Packet| packet.get_observe_value().unwrap().unwrap();
            assert!(number(&next) > number(last));
            return next;
        }
    }
}

#[test]
fn a_notification_is_repeated_until_acknowledged_and_none_is_skipped() {
    let (site, address) = serve(ECHO, "coap.a.ack_timeout = \"300 ms\"");
    site.post(&events([1, 2]));
    let client = Endpoint::to(&address);
    let mut last = client.ask(&observe(1, "matches?after=1"));
    assert_eq!(summary(&last), "2.05");
    site.post(&events(3..200));
    assert_eq!(client.receive(), client.receive());
    // Renewing the registration does not start the stream again.
    let mut again = observe(1, "matches?after=1");
    again.header.message_id = 2;
    assert_eq!(
        client.ask(&again).get_observe_value(),
        last.get_observe_value()
    );
    for n in 2..200 {
        last = notified(&client, &last);
        assert_eq!(json(&last)["n"], n);
    }
}

#[test]
fn an_observer_that_falls_behind_is_told_how_much_it_missed() {
    let (site, address) = serve(ECHO, "");
    let client = Endpoint::to(&address);
    let first = client.ask(&observe(1, "events/A"));
    site.post(&events([1]));
    client.receive();
    site.post(&events([2, 3]));
    let filler = json!({"type": "B", "text": "x".repeat(3 << 20)}).to_string();
    (0..3).for_each(|_| site.post(&filler));
    site.post(&events([4]));
    let first = notified(&client, &first);
    let gap = notified(&client, &first);
    assert!(
        json(&gap)["missed"].as_u64().unwrap() >= 2,
        "{}",
        summary(&gap)
    );
    assert_eq!(json(&notified(&client, &gap))["n"], 4);
}

#[test]
fn observers_are_limited_and_leave_by_request_or_reset() {
    let (site, address) = serve(ECHO, "");
    let (crowd, late) = (Endpoint::to(&address), Endpoint::to(&address));
    for id in 0..255 {
        assert_eq!(summary(&crowd.ask(&observe(id, "matches/None"))), "2.05");
    }
    crowd.ask(&observe(255, "matches/Echo"));
    let mut id = 0;
    let mut try_late = || {
        id += 1;
        summary(&late.ask(&observe(id, "matches/None")))
    };
    assert_eq!(try_late(), "5.03 there are 256 observers already");
    let left = crowd.ask(&with(request(GET, 0, "matches/None", b""), Observe, 1));
    assert_eq!(
        (summary(&left).as_str(), left.get_observe_value()),
        ("2.05", None)
    );
    assert_eq!(try_late(), "2.05");
    assert!(try_late().starts_with("5.03"));
    site.post(&events([1]));
    crowd.send(&reply(Reset, &crowd.receive()));
    eventually("room", || (try_late() == "2.05").then_some(()));
}

#[test]
fn a_silent_observer_is_dropped_even_if_its_stream_is_quiet() {
    let (site, address) = serve(ECHO, "coap.a.ack_timeout = \"10 ms\"");
    let (busy, quiet) = (Endpoint::to(&address), Endpoint::to(&address));
    busy.ask(&observe(1, "matches"));
    quiet.ask(&observe(1, "matches/None"));
    site.post(&events([1]));
    site.shows("/metrics", "lost_observers\"} 2");
    site.logged("dropped the observer at 127.0.0.1:");
}
