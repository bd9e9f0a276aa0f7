//! The whole way: from a button on a micro:bit in QEMU to an MQTT subscriber, and back to its LED.

use std::io::{self, Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use serde_json::json;
use serialport::{SerialPort, TTYPort};

use super::broker::Broker;
use super::{PATIENCE, Site, eventually, numbers, parse_lines};
use crate::emulator::Emulator;
use crate::project::{BUTTON_A, Microbit};

const ON_NODE: &str = "INPUT Button_a() AT MOST 4 PER 1 s  INPUT Button_b() AT MOST 1 PER 1 s
    EVENT Unanswered WHEN UNLESS(Button_a, Button_b, 100 ms) OUTPUT 7 AS n";
const ON_GATEWAY: &str = "EVENT Alarm WHEN Unanswered AS u OUTPUT u.node, u.n
    EVENT Lamp WHEN Switch AS s OUTPUT s.lit";
const SECTIONS: &str = "publish.alarms = { topic = 'out/{node}', types = ['Alarm'] }
    [node.hall]
    port = 'unix:line'
    queries = 'node.cedr'
    send = [{ types = ['Lamp'], payload = { type = 'Led', on = '{lit}' } }]";

/// Joins the UART to the two directions of a line, until that is hung up.
pub fn plug_in<L: Read + Write + Send + 'static>([mut from, mut to]: [L; 2], uart: &UnixStream) {
    let [mut input, mut output] = [(); 2].map(|()| uart.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from, &mut input));
    thread::spawn(move || io::copy(&mut output, &mut to));
}

#[test]
fn a_button_on_a_node_reaches_an_mqtt_subscriber() {
    let broker = Broker::start();
    broker.watch();
    let mut site = Site::new(ON_GATEWAY, &(broker.section() + SECTIONS));
    site.append("node.cedr", ON_NODE);
    let built = (site.folder).cedro("node build --general --board microbit --out g.elf");
    assert_eq!(built.status, Some(0), "{}", built.stderr);
    let mut board = Microbit(Emulator::start("microbit", &site.path("g.elf")));
    let listener = UnixListener::bind(site.path("line")).unwrap();

    site.start();
    let (socket, _) = listener.accept().unwrap();
    plug_in(
        [socket.try_clone().unwrap(), socket],
        board.0.uart.get_ref(),
    );
    site.wait_until_up("node.hall");
    board.press(BUTTON_A);
    site.shows("/metrics", "publish.alarms\",what=\"delivered\"} 1");
    let node = &parse_lines(&site.request("GET /nodes", ""))[0][0];
    let (last, analysis) = (&node["last"], &node["analysis"]);
    assert_eq!(
        json!([node["name"], node["up"], last["type"], last["n"]]),
        json!(["hall", true, "Unanswered", 7])
    );
    assert_eq!(
        json!([node["health"]["refused"], analysis["board"], analysis["ok"]]),
        json!([0, "microbit", true])
    );

    // The node keeps the second alarm while the gateway is down, and the gateway keeps a command
    // while the line is. That line is a serial port now.
    site.kill();
    board.press(BUTTON_A);
    let (mut cable, device) = TTYPort::pair().unwrap();
    cable.set_timeout(PATIENCE).unwrap();
    symlink(device.name().unwrap(), site.path("tty")).unwrap();
    let sections = SECTIONS.replace("unix:line", "./tty");
    fs::write(site.path("c.toml"), broker.section() + &sections).unwrap();
    site.start();
    site.post(r#"{"type":"Switch","lit":true}"#);
    assert!(!board.is_lit());
    plug_in(
        [cable.try_clone_native().unwrap(), cable],
        board.0.uart.get_ref(),
    );
    eventually("the LED", || board.is_lit().then_some(()));
    site.matches(3);
    site.post(r#"{"type":"Switch","lit":false}"#);
    eventually("the LED", || (!board.is_lit()).then_some(()));
    assert_eq!(site.matches(4).len(), 4);

    let received = broker.received(2);
    assert_eq!(received.len(), 2);
    for (topic, payload) in received {
        assert_eq!(
            (&*topic, numbers(&parse_lines(&payload))),
            ("out/hall", vec![7])
        );
    }
}
