//! Many clients at once.

use std::io::BufReader;
use std::thread;

use super::{ASKED, Device, Talk, object, until, with_lines};
use crate::client::connect;

const CLIENTS: usize = 150;
const READS: usize = 20;

#[test]
fn a_hundred_and_fifty_clients_of_each_protocol_cost_one_read() {
    let (rig, address) = with_lines("");
    let device = Device::add(&rig, "a", ASKED);
    device.set(21.5);
    device.holds_reads.send_replace(true);
    let over_lines: fn(&mut Talk) -> String = |talk| talk.ask("GET a");
    let over_http: fn(&mut Talk) -> String = |talk| {
        talk.say("GET /sensors/a HTTP/1.1\r\nHost: localhost\r\n");
        let head = talk.paragraph();
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        talk.hear()
    };
    // Every connection is open before the first request, and until the last answer.
    let pair = |_| {
        let http = Talk(BufReader::new(connect(rig.address())));
        [(Talk::lines(address), over_lines), (http, over_http)]
    };
    let mut clients = Vec::from_iter((0..CLIENTS).flat_map(pair));
    thread::scope(|scope| {
        for (talk, get) in &mut clients {
            scope.spawn(move || {
                for round in 0..READS {
                    let reading = object(&get(talk));
                    assert_eq!(reading["value"], 21.5);
                    assert!(round == 0 || reading["cached"] == true);
                }
            });
        }
        until(|| device.reads() > 0);
        device.holds_reads.send_replace(false);
    });
    assert_eq!(device.reads(), 1);
    let answered = rig.metric("cedro_http_responses_total{status=\"200\"}");
    assert_eq!(answered, (CLIENTS * READS) as f64);
}
