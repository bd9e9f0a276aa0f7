//! Sensors whose devices speak CoAP, and sensors reached over CoAP.

use std::fs;
use std::process::{Command, Stdio};
use std::thread;

use coap_lite::CoapOption::{ContentFormat, MaxAge, Observe};
use coap_lite::MessageType::{self, Acknowledgement, Confirmable};
use coap_lite::{Packet, ResponseType};
use serde_json::{Value as Json, json};

use super::super::{ECHO, Process, Site, eventually};
use super::{Endpoint, client, reply, run, serve, with};

fn get(site: &Site, sensor: &str) -> Json {
    serde_json::from_str(&site.request(&format!("GET /sensors/{sensor}"), "")).unwrap()
}

/// libcoap's example server, and its address.
fn libcoap_server() -> (Process, String) {
    let address = Endpoint::new().0.local_addr().unwrap();
    let mut command = Command::new("coap-server-notls");
    command.args(["-A", "127.0.0.1", "-p", &address.port().to_string()]);
    (
        Process(command.stdout(Stdio::null()).spawn().unwrap()),
        address.to_string(),
    )
}

#[test]
fn libcoaps_server_is_read_commanded_and_observed() {
    let (_server, device) = libcoap_server();
    let config = format!(
        "[sensor.data]\nfresh = \"0\"\ncoap = {{ url = \"coap://{device}/example_data\", write = true }}
        [sensor.pushed]\nunit = \"Cel\"
        coap = {{ url = \"coap://{device}/example_data\", observe = true, read = false }}
        [sensor.slow]\ntimeout = \"30 s\"\ncoap.url = \"coap://{device}/async?1\"
        [sensor.lost]\ncoap.url = \"coap://{device}/nothing\""
    );
    let (site, address) = serve(ECHO, &config);
    site.wait_until_up("sensor.pushed");
    assert!(
        get(&site, "lost")["error"]
            .as_str()
            .unwrap()
            .contains("it answered 4.04")
    );
    // Both the device and the gateway acknowledge first and respond later.
    assert_eq!(
        run(&site, &["-A", "0"], &format!("{address}/sensors/slow")),
        "done"
    );

    let long = json!({"text": "x".repeat(3000)});
    site.request("PUT /sensors/data", &long.to_string());
    assert_eq!(get(&site, "data")["value"], long);
    let pushed = |value: &Json| {
        eventually("a notification", || {
            (get(&site, "pushed")["value"] == *value).then_some(())
        })
    };
    pushed(&long);

    let put = |format, value| {
        run(
            &site,
            &["-m", "put", "-t", format, "-e", value],
            &format!("{address}/sensors/data"),
        )
    };
    assert_eq!(put("110", r#"[{"n":"x","v":20}]"#), "");
    assert_eq!(run(&site, &[], &format!("{device}/example_data")), "20");
    pushed(&json!(20));
    let flags = ["-s", "60", "-A", "110", "-o", "seen"];
    let _observer = Process(
        client(&site, &flags, &format!("{address}/sensors/pushed"))
            .spawn()
            .unwrap(),
    );
    let seen = |text| {
        eventually(text, || {
            fs::read_to_string(site.path("seen"))
                .ok()
                .filter(|it| it.contains(text))
        })
    };
    seen("\"v\":20");
    put("0", "21.5");
    let seen = seen("\"v\":21.5");
    assert!(
        seen.contains(r#""bn":"pushed""#) && seen.contains(r#""bu":"Cel""#),
        "{seen}"
    );
    let refused = run(
        &site,
        &["-m", "put", "-e", "1"],
        &format!("{address}/sensors/pushed"),
    );
    assert_eq!(refused, "4.05 it takes no commands");
}

/// A response to `request` in a message of this kind and id.
fn content(request: &Packet, (kind, id): (MessageType, u16), payload: &str) -> Packet {
    let mut packet = reply(kind, request);
    packet.header.code = coap_lite::MessageClass::Response(ResponseType::Content);
    (packet.header.message_id, packet.payload) = (id, payload.into());
    packet.set_token(request.get_token().into());
    packet
}

fn scripted(keys: &str) -> (Site, Endpoint) {
    let device = Endpoint::new();
    let url = format!("coap://{}/t", device.0.local_addr().unwrap());
    let config = format!(
        "[sensor.t]\ntimeout = \"50 s\"\ncoap.url = \"{url}\"\ncoap.ack_timeout = \"200 ms\"\n{keys}"
    );
    (
        serve("EVENT Echo WHEN T AS t OUTPUT t.value", &config).0,
        device,
    )
}

#[test]
fn a_lost_request_is_sent_again_and_a_pack_gives_its_field() {
    let (site, device) = scripted("coap.field = \"temp\"");
    thread::scope(|scope| {
        let reading = scope.spawn(|| get(&site, "t"));
        let (lost, gateway) = device.receive_from();
        device.0.connect(gateway).unwrap();
        assert_eq!(device.receive(), lost);
        let pack = r#"[{"bn":"d:","n":"temp","v":4},{"n":"temp","t":-9,"v":3},{"n":"rh","v":50}]"#;
        let answer = content(&lost, (Acknowledgement, lost.header.message_id), pack);
        device.send(&with(answer, ContentFormat, 110));
        assert_eq!(reading.join().unwrap()["value"], 4);
    });
}

#[test]
fn stale_notifications_are_ignored_and_a_device_that_falls_silent_is_reported() {
    let (site, device) = scripted("coap.observe = true\nevent = \"T\"");
    let (registration, gateway) = device.receive_from();
    device.0.connect(gateway).unwrap();
    let first = (Acknowledgement, registration.header.message_id);
    device.send(&with(
        content(&registration, first, "1"),
        Observe,
        0xFF_FFFE,
    ));
    site.matches(1);
    for (id, number, value) in [(1, 1, "2"), (1, 1, "2"), (2, 0xFF_FFFF, "9")] {
        device.send(&with(
            content(&registration, (Confirmable, id), value),
            Observe,
            number,
        ));
    }
    device.send(&with(
        with(content(&registration, (Confirmable, 3), "3"), Observe, 2),
        MaxAge,
        0,
    ));
    let values = site
        .matches(3)
        .into_iter()
        .map(|found| found["value"].clone());
    assert_eq!(Json::from_iter(values), json!([1, 2, 3]));
    let is_renewal =
        |it: &Packet| it.header.get_type() == Confirmable && it.header != registration.header;
    let renewal = eventually("a renewal", || Some(device.receive()).filter(is_renewal));
    assert_eq!(renewal.get_token(), registration.get_token());
    // The port is closed, so the next attempt fails at once.
    drop(device);
    site.shows("/sensors", "\"up\":false");
}
