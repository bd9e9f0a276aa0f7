//! When a device is asked, and what is never given out.

use std::time::Duration;

use cedro_gateway::{Abilities, SensorError, SensorOptions};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::json;

use super::{ASKED, Device, PUSHING, until};
use crate::client::{Answer, send};
use crate::rig::{ECHO, Rig};

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Runtime::new().unwrap()
}

#[test]
fn a_reading_is_cached_while_it_is_fresh() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "Hall", ASKED);
    let get = || rig.ask("GET /sensors/hALL", "").expect(200, "").json();
    device.set(21.5);
    let time = "1970-01-01T00:16:40Z";
    let mut expected =
        json!({"name": "Hall", "value": 21.5, "time": time, "unit": "°C", "cached": false});
    assert_eq!(get(), expected);

    device.set(22);
    rig.pass(9.9);
    rig.step_wall(-500.0);
    expected["cached"] = true.into();
    assert_eq!((get(), device.reads()), (expected, 1));
    rig.pass(0.1);
    let listed = json!([{
        "name": "Hall", "driver": "hand", "readable": true, "writable": true, "unit": "°C",
        "up": true, "why": null, "value": 21.5, "time": time, "fresh": false,
    }]);
    assert_eq!(rig.ask("GET /sensors", "").json(), listed);
    assert_eq!((&get()["value"], device.reads()), (&json!(22), 2));
    rig.ask("GET /sensors/cellar", "").expect(404, "`cellar`");
}

#[test]
fn all_who_wait_share_one_read_though_the_first_has_gone() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", ASKED);
    device.set(7);
    device.holds_reads.send_replace(true);
    let sensor = rig.hub().sensor("a").unwrap();
    runtime().block_on(async {
        assert!(sensor.get().now_or_never().is_none());
        until(|| device.reads() == 1);
        let mut all = Vec::from_iter((0..50).map(|_| Box::pin(sensor.get())));
        assert!(all.iter_mut().all(|it| it.now_or_never().is_none()));
        device.holds_reads.send_replace(false);
        for sample in join_all(all).await.into_iter().map(Result::unwrap) {
            assert!(sample.value() == 7 && !sample.is_cached());
        }
    });
    assert_eq!(device.reads(), 1);
}

#[test]
fn a_read_that_a_command_overtakes_is_not_cached() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", ASKED);
    device.set("OFF");
    device.holds_reads.send_replace(true);
    let early = send(rig.address(), "GET /sensors/a", &[], b"");
    until(|| device.reads() == 1);
    rig.ask("PUT /sensors/a", "ON").expect(204, "");
    let sensor = rig.hub().sensor("a").unwrap();
    runtime().block_on(async {
        let mut later = Box::pin(sensor.get());
        assert!((&mut later).now_or_never().is_none());
        device.holds_reads.send_replace(false);
        assert_eq!(later.await.unwrap().value(), "ON");
    });
    Answer::read(early).expect(200, "OFF");

    rig.ask("GET /sensors/a", "")
        .expect(200, r#""cached":true"#);
    rig.ask("PUT /sensors/a", "[1]").expect(204, "");
    rig.ask("GET /sensors/a", "").expect(200, r#""value":[1]"#);
    assert_eq!(device.reads(), 3);
}

#[test]
fn commands_go_one_at_a_time_and_in_order() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", ASKED);
    device.holds_writes.send_replace(true);
    let sensor = rig.hub().sensor("a").unwrap();
    runtime().block_on(async {
        let mut all = Vec::from_iter((0..20).map(|n| Box::pin(sensor.put(n.into()))));
        assert!(all.iter_mut().all(|it| it.now_or_never().is_none()));
        // The first is under way, so it is seen through without its sender.
        drop(all.remove(0));
        until(|| *device.commands.lock().unwrap() == [0]);
        device.holds_writes.send_replace(false);
        all.reverse();
        assert!(join_all(all).await.iter().all(Result::is_ok));
    });
    assert_eq!(*device.commands.lock().unwrap(), Vec::from_iter(0..20));

    let long = "x".repeat(70_000);
    for (body, status, why) in [
        ("wrong", 422, "a: not"),
        (&long, 422, "65536 bytes"),
        ("{\"on\":", 400, "invalid JSON"),
        (" ", 400, "expected a value"),
    ] {
        rig.ask("PUT /sensors/a", body).expect(status, why);
    }
}

#[test]
fn a_device_that_is_silent_or_away_gives_an_error() {
    let rig = Rig::new(ECHO, "");
    let mut options = SensorOptions::default();
    options.timeout = Duration::from_millis(300);
    let device = Device::add_with(&rig, "a", ASKED, options);
    let list = rig.hub().watch_sensors();
    let why = || list.borrow()[0].why.clone();
    device.feed().reading(1.into());
    rig.pass(10.0);
    device.holds_reads.send_replace(true);
    let silent = "it did not answer within 0.3 s";
    rig.ask("GET /sensors/a", "").expect(504, silent);
    assert_eq!(why().unwrap(), silent);
    until(|| rig.ask("GET /healthz", "").json()["connectors"]["sensor.a"] == silent);
    device.holds_writes.send_replace(true);
    rig.ask("PUT /sensors/a", "5").expect(504, silent);

    device.feed().reading(2.into());
    assert_eq!(why(), None);
    device.feed().absent("it is unplugged");
    assert_eq!(why().unwrap(), "it is unplugged");
    rig.ask("GET /sensors/a", "")
        .expect(503, "a: it is unplugged");
    rig.ask("PUT /sensors/a", "6").expect(503, "unplugged");
    // What it said before it went is no longer trusted.
    device.feed().present();
    rig.ask("GET /sensors", "").expect(200, r#""fresh":false"#);
    assert_eq!(*device.commands.lock().unwrap(), [5]);
}

#[test]
fn a_driver_that_panics_is_tried_again() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", ASKED);
    device.set("panic");
    rig.ask("GET /sensors/a", "").expect(503, "driver failed");
    device.set(3);
    rig.ask("GET /sensors/a", "").expect(200, r#""value":3"#);
}

#[test]
fn a_device_that_cannot_be_asked_has_only_what_it_pushed() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", PUSHING);
    rig.ask("GET /sensors/a", "").expect(503, "no reading");
    device.feed().old_reading(1.into());
    rig.ask("GET /sensors/a", "").expect(503, "unknown age");
    let listed = &rig.ask("GET /sensors", "").json()[0];
    assert!(listed["value"] == 1 && listed["time"].is_null() && listed["fresh"] == false);
    device.feed().reading(2.into());
    rig.ask("GET /sensors/a", "").expect(200, r#""value":2"#);
    rig.pass(10.0);
    (rig.ask("GET /sensors/a", "")).expect(503, "of 1970-01-01T00:16:40Z, is not fresh");
    rig.ask("PUT /sensors/a", "1").expect(409, "no commands");
}

#[test]
fn after_a_command_its_echo_is_waited_for() {
    let rig = Rig::new(ECHO, "");
    let abilities = Abilities {
        write: true,
        ..PUSHING
    };
    let device = Device::add(&rig, "a", abilities);
    device.feed().reading("OFF".into());
    let sensor = rig.hub().sensor("a").unwrap();
    runtime().block_on(async {
        sensor.put("ON".into()).await.unwrap();
        let mut get = Box::pin(sensor.get());
        assert!((&mut get).now_or_never().is_none());
        device.feed().reading("ON".into());
        assert_eq!(get.await.unwrap().value(), "ON");

        sensor.put("OFF".into()).await.unwrap();
        let mut get = Box::pin(sensor.get());
        assert!((&mut get).now_or_never().is_none());
        device.feed().absent("gone");
        assert_eq!(
            get.await.unwrap_err(),
            SensorError::Unavailable("gone".into())
        );
    });
}

#[test]
fn a_wrong_section_is_named() {
    let broker = "mqtt.a.url = 'mqtt://127.0.0.1:1'\n";
    for (section, why) in [
        ("", "[sensor.s] it needs exactly one"),
        ("mqtt.stat = 't'", "line 3: unknown field `stat`"),
        ("mqtt.state = 't/+'", "line 3: a sensor's topic"),
        ("mqtt = { state = 't', broker = 'b' }", "no [mqtt.b]"),
        ("mqtt = { get = 't' }", "mqtt.get needs `state` or `answer`"),
        (
            "mqtt = { state = 't', command = 't' }",
            "pass for a reading",
        ),
        ("mqtt.state = 't'\nevery = '1 s'", "cannot be asked"),
        ("mqtt.state = 't'\ntimeout = '0'", "timeout"),
        ("mqtt.state = 't'\nfresh = 'long'", "line 4"),
        ("mqtt.command = 't'\nevent = 'E'", "no readings"),
        (
            "mqtt.state = 't'\nset = [{ types = ['E'], value = 1 }]",
            "no commands",
        ),
        (
            "mqtt.state = 't'\n[sensor.S]\nmqtt.state = 'u'",
            "`S` already",
        ),
        (
            "mqtt.state = 't'\nevent = 'E'\n[[mqtt.a.subscribe]]\ntopic = '#'",
            "would double",
        ),
        ("node.type = 'T'", "a section [node.NAME]"),
        ("node.type = 'T'\nevent = 'E'", "an event already"),
        ("node.command = { on = 1 }", "needs a `type`"),
        (
            "node = { type = 'T', where = 'a >' }\n[node.n]\nport = 'unix:x'",
            "node.where",
        ),
    ] {
        let config = format!("{broker}[sensor.s]\n{section}");
        Rig::stopped(ECHO, &config).refuses_to_start(why);
    }
    let open = "listen = '0'\nsensors.listen = '0.0.0.0:0'";
    Rig::stopped(ECHO, open).refuses_to_start("[sensors] 0.0.0.0:0 is not loopback");
}
