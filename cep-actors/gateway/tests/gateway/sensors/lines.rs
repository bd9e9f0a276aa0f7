//! The line protocol.

use std::net::Shutdown;

use super::{ASKED, Device, PUSHING, Talk, object, until, with_lines};

#[test]
fn a_conversation() {
    let (rig, address) = with_lines("");
    let (_lamp, door) = (
        Device::add(&rig, "lamp", ASKED),
        Device::add(&rig, "door", PUSHING),
    );
    let mut talk = Talk::lines(address);
    assert_eq!(talk.ask("\r\nput Lamp ON"), "OK");
    let reading = r#"{"name":"lamp","value":"ON","time":"1970-01-01T00:16:40Z","unit":"°C""#;
    assert_eq!(
        talk.ask("Get lamp"),
        format!("OK {reading},\"cached\":false}}")
    );
    talk.say("LIST");
    assert_eq!(
        [(); 2].map(|()| object(&talk.hear())["name"].take()),
        ["door", "lamp"]
    );
    assert_eq!(talk.hear(), "OK");

    let long = format!("PUT lamp {}", "x".repeat(2 << 20));
    for (line, answer) in [
        ("help", "OK LIST | GET name"),
        ("SET lamp 1", "ERROR syntax `SET` is no command"),
        (
            "GET cellar\u{1b}",
            "ERROR unknown there is no sensor `cellar\\u{1b}`",
        ),
        ("GET door", "ERROR unavailable door: it has sent no reading"),
        ("PUT door 1", "ERROR unsupported door: it takes no commands"),
        ("PUT lamp wrong", "ERROR refused lamp: not\\nthat"),
        (&long, "ERROR syntax the line is longer than 1048576 bytes"),
        (
            "SUBSCRIBE door WHERE )",
            "ERROR refused door: where: column 1",
        ),
        ("UNSUBSCRIBE door", "ERROR unknown there is no subscription"),
    ] {
        let heard = talk.ask(line);
        assert!(heard.starts_with(answer), "{heard}");
    }

    assert_eq!(talk.ask("subscribe door"), "OK");
    assert_eq!(talk.ask("subscribe door where value.open"), "OK");
    door.feed().reading(serde_json::json!({"open": false}));
    door.feed().reading(serde_json::json!({"open": true}));
    door.feed().absent("no battery");
    door.feed().present();
    assert!(
        talk.hear()
            .starts_with(r#"READING {"name":"door","value":{"open":true}"#)
    );
    assert_eq!(
        [talk.hear(), talk.hear()],
        ["DOWN door no battery", "UP door"]
    );
    assert_eq!(talk.ask("UNSUBSCRIBE DOOR"), "OK");
    door.feed().absent("no battery");
    assert_eq!([talk.ask("quit"), talk.hear()], ["OK", ""]);
}

#[test]
fn updates_pass_a_request_that_waits_and_outlast_the_requests() {
    let (rig, address) = with_lines("");
    let (lamp, door) = (
        Device::add(&rig, "lamp", ASKED),
        Device::add(&rig, "door", PUSHING),
    );
    lamp.holds_reads.send_replace(true);
    let mut talk = Talk::lines(address);
    assert_eq!(talk.ask("SUBSCRIBE door\nGET lamp\nHELP"), "OK");
    talk.0.get_ref().shutdown(Shutdown::Write).unwrap();
    until(|| lamp.reads() == 1);
    door.feed().reading(1.into());
    assert!(talk.hear().starts_with("READING"));
    lamp.holds_reads.send_replace(false);
    assert!(talk.hear().starts_with("OK {") && talk.hear().starts_with("OK LIST"));
    door.feed().reading(2.into());
    assert_eq!(object(&talk.hear())["value"], 2);
}

#[test]
fn it_wants_the_token_and_no_browser() {
    let (rig, address) = with_lines("token = 'sesame'");
    let lamp = Device::add(&rig, "lamp", ASKED);
    let refused = Talk::lines(address).ask("PUT lamp 1");
    assert_eq!(refused, "ERROR closed the first line is not the token");
    assert_eq!(Talk::lines(address).ask("sesame\nPUT lamp 2"), "OK");
    rig.ask("PUT /sensors/lamp", "3").expect(401, "token");
    assert_eq!(*lamp.commands.lock().unwrap(), [2]);

    let (rig, address) = with_lines("");
    let lamp = Device::add(&rig, "lamp", ASKED);
    for method in ["GET", "POST", "PUT"] {
        let mut talk = Talk::lines(address);
        let refused = talk.ask(&format!("{method} / HTTP/1.1\r\n\r\nPUT lamp 1"));
        assert_eq!(refused, "ERROR closed this port takes lines, not HTTP");
        assert_eq!(talk.hear(), "");
    }
    assert!(lamp.commands.lock().unwrap().is_empty());
}

#[test]
fn a_slow_subscriber_is_told_what_it_missed_and_holds_up_nobody() {
    const READINGS: u64 = 2_500;
    let (rig, address) = with_lines("");
    let device = Device::add(&rig, "a", PUSHING);
    let [mut slow, mut quick] = [(); 2].map(|()| Talk::lines(address));
    assert_eq!(
        [slow.ask("SUBSCRIBE a"), quick.ask("SUBSCRIBE a")],
        ["OK", "OK"]
    );
    let (mut stream, _) = Talk::stream(&rig, "/sensors/a/stream");
    // Together they are far more than the sockets hold.
    let padding = "x".repeat(8_000);
    for n in 0..READINGS {
        device.feed().reading(format!("{n} {padding}").into());
        assert!(quick.hear().contains(&format!("\"{n} x")));
    }
    let accounts_for_all = |hear: &mut dyn FnMut() -> String, gap: &str| {
        let (mut next, mut missed) = (0, 0);
        while next < READINGS {
            let line = hear();
            if let Some(count) = line.strip_prefix(gap) {
                let count: u64 = count.trim_end_matches('}').parse().unwrap();
                (next, missed) = (next + count, missed + count);
            } else {
                assert!(line.contains(&format!("\"{next} x")), "{next}");
                next += 1;
            }
        }
        assert!(missed > 0 && next == READINGS);
    };
    accounts_for_all(&mut || slow.hear(), "MISSED a ");
    accounts_for_all(&mut || stream.paragraph(), "event: gap|data: {\"missed\":");
}
