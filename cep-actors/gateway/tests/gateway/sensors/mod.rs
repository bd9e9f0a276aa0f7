//! Virtual sensors, with a device that the test works by hand.

mod cache;
mod lines;
mod load;
mod streams;

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use cedro_gateway::{Abilities, Driver, Feed, SensorError, SensorOptions};
use serde_json::Value as Json;
use tokio::sync::watch;

use crate::client::{connect, send};
use crate::rig::{ECHO, Rig};

pub const ASKED: Abilities = Abilities {
    read: true,
    write: true,
    push: false,
};
const PUSHING: Abilities = Abilities {
    read: false,
    write: false,
    push: true,
};

#[derive(Default)]
pub struct Device {
    value: Mutex<Json>,
    reads: AtomicUsize,
    commands: Mutex<Vec<Json>>,
    /// While these are set, an answer is on its way.
    holds_reads: watch::Sender<bool>,
    holds_writes: watch::Sender<bool>,
    feed: OnceLock<Feed>,
}

struct ByHand(Arc<Device>, Abilities);

impl Driver for ByHand {
    fn kind(&self) -> &str {
        "hand"
    }

    fn abilities(&self) -> Abilities {
        self.1
    }

    async fn read(&self) -> Result<Option<Json>, SensorError> {
        let value = self.0.value.lock().unwrap().clone();
        self.0.reads.fetch_add(1, SeqCst);
        let _ = self.0.holds_reads.subscribe().wait_for(|it| !it).await;
        assert_ne!(value, "panic");
        Ok(Some(value))
    }

    async fn write(&self, value: Json) -> Result<(), SensorError> {
        if value == "wrong" {
            return Err(SensorError::Refused("not\nthat".into()));
        }
        self.0.commands.lock().unwrap().push(value.clone());
        let _ = self.0.holds_writes.subscribe().wait_for(|it| !it).await;
        self.0.set(value);
        Ok(())
    }

    async fn run(&self, feed: Feed) {
        feed.present();
        let _ = self.0.feed.set(feed);
    }
}

impl Device {
    /// Its readings are fresh for 10 s, and it has all the time that a slow machine needs.
    pub fn add(rig: &Rig, name: &str, abilities: Abilities) -> Arc<Self> {
        let mut options = SensorOptions::default();
        (options.timeout, options.unit) = (Duration::from_secs(100), Some("°C".into()));
        Self::add_with(rig, name, abilities, options)
    }

    fn add_with(rig: &Rig, name: &str, abilities: Abilities, options: SensorOptions) -> Arc<Self> {
        let device = Arc::<Self>::default();
        let driver = ByHand(device.clone(), abilities);
        rig.hub().add_sensor(name, options, driver).unwrap();
        device.feed.wait();
        device
    }

    fn set(&self, value: impl Into<Json>) {
        *self.value.lock().unwrap() = value.into();
    }

    fn feed(&self) -> &Feed {
        self.feed.wait()
    }

    fn reads(&self) -> usize {
        self.reads.load(SeqCst)
    }
}

#[track_caller]
fn until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain");
        thread::sleep(Duration::from_millis(2));
    }
}

/// A gateway, and the address of its line protocol.
fn with_lines(config: &str) -> (Rig, SocketAddr) {
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let address = free.unwrap();
    let config = format!(
        "listen = '0'\n{config}\nsensors.listen = {}",
        address.port()
    );
    (Rig::new(ECHO, &config), address)
}

/// A client of the line protocol or of a stream.
pub struct Talk(BufReader<TcpStream>);

impl Talk {
    fn lines(address: SocketAddr) -> Self {
        let mut talk = Self(BufReader::new(connect(address)));
        assert_eq!(talk.hear(), "CEDRO sensors 1");
        talk
    }

    /// Also gives the path that ends it.
    pub fn stream(rig: &Rig, path: &str) -> (Self, String) {
        let stream = send(rig.address(), &format!("GET {path}"), &[], b"");
        let mut talk = Self(BufReader::new(stream));
        let head = talk.paragraph();
        let opening = talk.paragraph();
        assert!(opening.contains("event: subscribed"), "{head}{opening}");
        let path = object(&opening)["path"].as_str().unwrap().to_owned();
        assert!(head.contains(&format!("location: {path}")), "{head}");
        (talk, path)
    }

    fn say(&mut self, line: &str) {
        let line = format!("{line}\r\n");
        self.0.get_mut().write_all(line.as_bytes()).unwrap();
    }

    /// Empty at the end.
    fn hear(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    fn ask(&mut self, line: &str) -> String {
        self.say(line);
        self.hear()
    }

    fn paragraph(&mut self) -> String {
        let lines = std::iter::from_fn(|| Some(self.hear()).filter(|it| !it.is_empty()));
        lines.collect::<Vec<_>>().join("|")
    }
}

/// The JSON at the end of a line.
#[track_caller]
fn object(line: &str) -> Json {
    serde_json::from_str(&line[line.find('{').expect(line)..]).expect(line)
}
