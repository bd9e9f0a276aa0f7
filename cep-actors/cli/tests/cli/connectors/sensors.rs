//! Virtual sensors behind Mosquitto and on a micro:bit in QEMU.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixListener;
use std::thread;

use serde_json::{Value as Json, json};

use super::broker::Broker;
use super::node::plug_in;
use super::{ECHO, PATIENCE, Site, events, eventually};
use crate::emulator::Emulator;
use crate::manual::root;
use crate::project::{BUTTON_A, Microbit};

/// The sections of the manual that have this text.
fn from_manual(text: &str) -> String {
    let page = std::fs::read_to_string(root().join("docs/sensors.md")).unwrap();
    let blocks = page.split("```toml\n").skip(1);
    let mut blocks = blocks.map(|it| it.split_once("```").unwrap().0);
    let block = blocks.find(|it| it.contains(text)).unwrap();
    // A loaded machine may need longer than a device does.
    let patient = |line: &str| match line.starts_with("[sensor.") {
        true => format!("{line}\ntimeout = '60 s'\n"),
        false => format!("{line}\n"),
    };
    block.lines().map(patient).collect()
}

fn get(site: &Site, name: &str) -> Json {
    serde_json::from_str(&site.request(&format!("GET /sensors/{name}"), "")).unwrap()
}

/// Waits until the list shows this member of a sensor.
#[track_caller]
fn lists(site: &Site, name: &str, member: &str, expected: impl Into<Json>) {
    let expected = expected.into();
    eventually(&format!("{member} of {name} to be {expected}"), || {
        let all: Vec<Json> = serde_json::from_str(&site.request("GET /sensors", "")).unwrap();
        (all.into_iter()).find(|it| it["name"] == name && it[member] == expected)
    });
}

/// The values of the readings that a subscriber gets.
fn subscribe(site: &Site, request: &str) -> impl Iterator<Item = Json> + use<> {
    let mut stream = TcpStream::connect(site.logged("sensors: listening on ")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    writeln!(stream, "SUBSCRIBE {request}").unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    assert_eq!(lines.nth(1).unwrap(), "OK");
    lines.filter_map(|line| {
        let reading = serde_json::from_str::<Json>(line.strip_prefix("READING ")?);
        Some(reading.unwrap()["value"].take())
    })
}

fn message(topic: &str, payload: &str) -> (String, String) {
    (topic.into(), payload.into())
}

#[test]
fn zigbee2mqtt_and_tasmota_devices_are_read_and_commanded() {
    let mut broker = Broker::start();
    broker.watched = &["zigbee2mqtt/+/+", "cmnd/#"];
    broker.publish("zigbee2mqtt/lamp", "-s -r", r#"{"state":"OFF"}"#);
    broker.watch();
    let queries = "EVENT Heavy WHEN Power(value > 1000) AS p OUTPUT p.sensor, p.value, p.unit";
    let config =
        "sensors.listen = 0\n".to_owned() + &broker.section() + &from_manual("zigbee2mqtt");
    let mut site = Site::new(queries, &config.replace("every = \"1 min\"", ""));
    site.start();
    lists(&site, "lamp", "up", true);
    // What was retained is shown, and the device is asked all the same.
    lists(&site, "lamp", "value", "OFF");
    let answered = |name, question, topic, answers: &[&str]| {
        thread::scope(|scope| {
            let asker = scope.spawn(|| get(&site, name));
            assert_eq!(broker.received(1), [question]);
            answers
                .iter()
                .for_each(|it| broker.publish(topic, "-s", it));
            asker.join().unwrap()["value"].take()
        })
    };
    let question = message("zigbee2mqtt/lamp/get", r#"{"state":""}"#);
    let answers = [r#"{"linkquality":9}"#, "{\"cut", r#"{"state":"ON"}"#];
    assert_eq!(
        answered("lamp", question.clone(), "zigbee2mqtt/lamp", &answers),
        "ON"
    );
    site.logged("zigbee2mqtt/lamp: invalid JSON");
    assert_eq!(get(&site, "lamp")["cached"], true);

    assert_eq!(site.request("PUT /sensors/lamp", "OFF"), "");
    let command = message("zigbee2mqtt/lamp/set", r#"{"state":"OFF"}"#);
    assert_eq!(broker.received(1), [command]);
    let answers = [r#"{"state":"OFF"}"#];
    assert_eq!(
        answered("lamp", question, "zigbee2mqtt/lamp", &answers),
        "OFF"
    );

    let mut power = subscribe(&site, "kettle WHERE value IS NULL OR value > 5");
    let question = message("cmnd/kettle/STATUS", "10");
    let answers = [r#"{"StatusSNS":{"ENERGY":{"Power":2}}}"#];
    assert_eq!(
        answered("kettle", question, "stat/kettle/STATUS10", &answers),
        2
    );
    let telemetry = "{\"ENERGY\":{\"Power\":nan}}\n{\"ENERGY\":{\"Power\":1900}}\n";
    broker.publish("tele/kettle/SENSOR", "-l", telemetry);
    assert_eq!(
        [power.next(), power.next()],
        [Some(json!(null)), Some(json!(1900))]
    );
    let heavy = &site.matches(1)[0];
    let fields = json!([heavy["sensor"], heavy["value"], heavy["unit"]]);
    assert_eq!(fields, json!(["kettle", 1900, "W"]));
    site.shows(
        "/metrics",
        "accepted_total{source=\"sensor.kettle.event\"} 3",
    );

    broker.publish(
        "zigbee2mqtt/lamp/availability",
        "-s",
        r#"{"state":"offline"}"#,
    );
    lists(&site, "lamp", "up", false);
    assert_eq!(get(&site, "lamp"), json!({"error": "lamp: it is offline"}));
    assert_eq!(get(&site, "kettle")["value"], 1900);
    broker.stop();
    site.shows("/sensors/kettle", "its broker cannot be reached");
    broker.resume();
    lists(&site, "kettle", "up", true);
    lists(&site, "kettle", "fresh", false);
}

#[test]
fn an_actuator_that_is_away_gets_its_commands_later_and_holds_up_no_other() {
    let broker = Broker::start();
    broker.publish("tele/far/LWT", "-s -r", "Offline");
    broker.watch();
    let sections = "[sensor.far]
        mqtt = { command = 'out/far', availability = 'tele/far/LWT' }
        set = [{ types = ['Echo'], value = '{n}' }]
        [sensor.near]
        mqtt = { command = 'out/near', command_payload = { level = '{value}' } }
        set = [{ types = ['Echo'], value = '{n}' }]";
    let mut site = Site::new(ECHO, &(broker.section() + sections));
    site.start();
    site.post(&(events([1, 2]) + "{\"type\":\"A\"}\n" + &events([3])));
    let near = |n| message("out/near", &format!(r#"{{"level":{n}}}"#));
    assert_eq!(broker.received(3), [1, 2, 3].map(near));
    site.shows("/late", "the match has no value for");
    site.shows("/metrics", "sensor.near.set\",what=\"delivered\"} 4");

    site.start();
    lists(&site, "far", "why", "it is offline");
    broker.publish("tele/far/LWT", "-s -r", "Online");
    let far = |n| message("out/far", n);
    assert_eq!(broker.received(3), ["1", "2", "3"].map(far));
}

#[test]
fn a_node_is_read_and_commanded_through_its_queries() {
    let more = "[sensor.button]
        timeout = '60 s'
        node = { type = 'Pressed', where = 'n = 7' }";
    let config = format!("sensors.listen = 0\n{}\n{more}", from_manual("[node.hall]"));
    let config = config.replace("/dev/ttyACM0", "unix:line");
    let mut site = Site::new("EVENT Lamp WHEN Switch AS s OUTPUT s.lit", &config);
    let page = std::fs::read_to_string(root().join("docs/sensors.md")).unwrap();
    let queries = page.split("```cedr\n").nth(1).unwrap().split("```").next();
    site.append("hall.cedr", queries.unwrap());
    let button = "EVENT Pressed WHEN Button_a OUTPUT 7 AS n";
    site.append("hall.cedr", button);
    let built = (site.folder).cedro("node build --general --board microbit --out g.elf");
    assert_eq!(built.status, Some(0), "{}", built.stderr);
    let mut board = Microbit(Emulator::start("microbit", &site.path("g.elf")));

    // The command waits for the line.
    site.start();
    site.shows("/sensors/level", "its node cannot be reached");
    site.post(r#"{"type":"Switch","lit":true}"#);
    let (socket, _) = UnixListener::bind(site.path("line"))
        .unwrap()
        .accept()
        .unwrap();
    let line = [(); 2].map(|()| socket.try_clone().unwrap());
    plug_in(line, board.0.uart.get_ref());
    eventually("the LED", || board.is_lit().then_some(()));
    assert_eq!(site.request("PUT /sensors/led", "false"), "");
    eventually("the LED", || (!board.is_lit()).then_some(()));

    for level in [40, 70] {
        assert_eq!(site.request("PUT /sensors/level", &level.to_string()), "");
        let reading = get(&site, "level");
        assert!(
            reading["value"] == level && reading["cached"] == false,
            "{reading}"
        );
    }
    let refused = site.request("PUT /sensors/level", &"x".repeat(300));
    assert!(
        refused.contains("longer than the node's frames"),
        "{refused}"
    );
    let polled = subscribe(&site, "level EVERY 300 ms");
    assert_eq!(Vec::from_iter(polled.take(3)), [70; 3]);

    let mut presses = subscribe(&site, "button");
    board.press(BUTTON_A);
    assert_eq!(presses.next().unwrap(), json!({"n": 7}));
    socket.shutdown(std::net::Shutdown::Both).unwrap();
    site.shows("/sensors/button", "its node cannot be reached");
}
