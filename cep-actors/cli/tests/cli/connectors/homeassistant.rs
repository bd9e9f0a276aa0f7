//! The messages for Home Assistant, as Mosquitto passes them on. Home Assistant itself is not run.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value as Json, json};

use super::broker::Broker;
use super::{ECHO, Process, Site, events, eventually};

const SECTION: &str = "[mqtt.home.homeassistant]\nid = 'g'\n";
const STATUS: &str = "cedro/g/status";

/// A client that subscribes to everything.
struct Listener {
    _process: Process,
    path: PathBuf,
    read: Cell<usize>,
}

impl Listener {
    /// Also gives what the broker had retained.
    fn start(broker: &Broker, name: &str) -> (Self, BTreeMap<String, String>) {
        // Retained messages come in the order of the subscriptions, so this one ends them.
        broker.publish("end", "-s -r", "end");
        let (path, mut command) = (broker.path(name), Command::new("mosquitto_sub"));
        command.args(["-h", "127.0.0.1", "-p", &broker.port.to_string()]);
        command.args(["-F", "%t %p", "-t", "+/+/+/#", "-t", "end"]);
        let listener = Self {
            _process: Process(
                command
                    .stdout(File::create(&path).unwrap())
                    .spawn()
                    .unwrap(),
            ),
            path,
            read: Cell::new(0),
        };
        let retained = listener.until("end", "end").into_iter().collect();
        (listener, retained)
    }

    fn next(&self) -> (String, String) {
        let line = eventually("a message", || {
            let text = fs::read_to_string(&self.path).ok()?;
            Some(text[self.read.get()..].split_once('\n')?.0.to_owned())
        });
        self.read.set(self.read.get() + line.len() + 1);
        let (topic, payload) = line.split_once(' ').unwrap();
        (topic.into(), payload.into())
    }

    /// The messages before the next one that is this.
    fn until(&self, topic: &str, payload: &str) -> Vec<(String, String)> {
        let messages = std::iter::repeat_with(|| self.next());
        let before = messages.take_while(|it| (&*it.0, &*it.1) != (topic, payload));
        before.collect()
    }

    #[track_caller]
    fn json_on(&self, expected: &str) -> Json {
        let (topic, payload) = self.next();
        assert_eq!(topic, expected, "{payload}");
        serde_json::from_str(&payload).unwrap()
    }
}

fn config_topic(component: &str, object: &str) -> String {
    format!("homeassistant/{component}/cedro_g/{object}/config")
}

#[test]
fn each_query_is_an_event_entity_for_as_long_as_it_runs() {
    let broker = Broker::start();
    let (listener, _) = Listener::start(&broker, "first");
    let mut site = Site::new(ECHO, &(broker.section() + SECTION));
    site.start();
    let (echo, version) = (config_topic("event", "echo"), env!("CARGO_PKG_VERSION"));
    let config = json!({
        "name": "Echo", "event_types": ["Echo"], "unique_id": "cedro_g_event_echo",
        "state_topic": "cedro/g/event/echo", "qos": 1, "availability_topic": STATUS,
        "device": {"identifiers": ["cedro_g"], "name": "Cedro", "model": "Cedro gateway",
            "sw_version": version},
        "origin": {"name": "Cedro", "sw_version": version},
    });
    assert_eq!(listener.json_on(&echo), config);
    assert_eq!(listener.until(STATUS, "online"), []);
    site.post(&events([7]));
    let mut expected = site.matches(1).remove(0);
    expected["event_type"] = json!("Echo");
    assert_eq!(listener.json_on("cedro/g/event/echo"), expected);

    broker.publish("homeassistant/status", "-s", "offline");
    broker.publish("homeassistant/status", "-s", "online");
    assert_eq!(listener.json_on(&echo), config);
    assert_eq!(listener.until(STATUS, "online"), []);

    let odd = "EVENT `Dør/#-` WHEN B OUTPUT Alarm 1 AS event_type";
    site.request("PUT /queries/D%C3%B8r%2F%23-", odd);
    site.post(r#"{"type": "B"}"#);
    let id = "d-c3-b8r-2f-23-2d";
    let announced = listener.json_on(&config_topic("event", id));
    assert_eq!(announced["name"], "Dør/#-");
    assert_eq!(announced["event_types"], json!(["Alarm"]));
    let event = listener.json_on(announced["state_topic"].as_str().unwrap());
    assert_eq!(event["event_type"], "Alarm");
    assert_eq!(event["event_type_"], 1);
    site.request("DELETE /queries/D%C3%B8r%2F%23-", "");
    assert_eq!(listener.until(&config_topic("event", id), ""), []);

    site.kill();
    assert_eq!(listener.until(STATUS, "offline"), []);
    let retained = Listener::start(&broker, "second").1;
    assert_eq!(Vec::from_iter(retained.keys()), [STATUS, &echo]);
    assert_eq!(retained[STATUS], "offline");
    fs::write(site.path("q.cedr"), "EVENT Other WHEN A").unwrap();
    site.start();
    assert!(
        listener
            .until(STATUS, "online")
            .contains(&(echo, "".into()))
    );
    let retained = Listener::start(&broker, "third").1;
    let other = config_topic("event", "other");
    assert_eq!(Vec::from_iter(retained.keys()), [STATUS, &other]);
}

#[test]
fn sensors_keep_their_state_until_their_query_goes() {
    let broker = Broker::start();
    let (listener, _) = Listener::start(&broker, "first");
    let entities = "types = []
        sensor.heat = { types = ['Echo'], field = 'n', unit = '°C', device_class = 'temperature' }
        sensor.typo = { types = ['Low'], field = 'm' }
        binary_sensor.hot = { on = ['High'], off = ['Low'], name = 'Too hot' }
        binary_sensor.peak = { on = ['High'], off_after = '1500 ms' }";
    let queries = format!("{ECHO} EVENT High WHEN B EVENT Low WHEN C");
    let mut site = Site::new(&queries, &(broker.section() + SECTION + entities));
    site.start();
    site.logged("sensor.typo: `Low` has no field `m`");
    let heat = listener.json_on(&config_topic("sensor", "heat"));
    assert_eq!(heat["unit_of_measurement"], "°C");
    assert_eq!(heat["device_class"], "temperature");
    assert!(heat.get("state_class").is_none());
    listener.json_on(&config_topic("sensor", "typo"));
    let hot = listener.json_on(&config_topic("binary_sensor", "hot"));
    assert_eq!(hot["name"], "Too hot");
    let peak = listener.json_on(&config_topic("binary_sensor", "peak"));
    assert_eq!(peak["off_delay"], 2);
    assert_eq!(listener.until(STATUS, "online"), []);

    let [heat, hot, peak] = [&heat, &hot, &peak].map(|it| it["state_topic"].as_str().unwrap());
    site.post(r#"[{"type": "A"}, {"type": "C"}, {"type": "B"}, {"type": "A", "n": 21.5}]"#);
    let typo = "cedro/g/sensor/typo";
    let expected = [
        (heat, "None"),
        (typo, "None"),
        (hot, "OFF"),
        (hot, "ON"),
        (peak, "ON"),
    ];
    let expected = expected.map(|(topic, state)| (topic.to_owned(), state.to_owned()));
    assert_eq!(listener.until(heat, "21.5"), expected);
    let retained = Listener::start(&broker, "second").1;
    let states = [heat, hot, peak].map(|topic| retained.get(topic).map(String::as_str));
    assert_eq!(states, [Some("21.5"), Some("ON"), None]);

    listener.until("end", "end");
    site.request("DELETE /queries/Echo", "");
    let withdrawn = listener.until(&config_topic("sensor", "heat"), "");
    assert_eq!(withdrawn, [(heat.into(), String::new())]);
}
