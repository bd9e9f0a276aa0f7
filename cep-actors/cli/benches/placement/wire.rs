//! The host's end of the link to the `in-step` firmware in QEMU, which counts every byte.
//!
//! The firmware's `host.rs` describes its questions.

use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use cedro::{Datum, Duration, Instant, Program};
use cedro_io::link::{Connection, NodeEvent, Package, Update};
use cedro_node::link::wire::Encoder;
use cedro_tests::qemu::Board;

pub const BOARD: Board = Board::AN385;
/// From the node's start to the first event, which the firmware asks for after 5 s.
const LEAD: Duration = Duration::from_secs(10);
/// From the last event to the end, so that all that was detected by then has arrived.
const TAIL: Duration = Duration::from_secs(2);
/// It only ends an emulator that hangs.
const TIME_LIMIT_SECONDS: &str = "3600";

/// An event of the recording.
pub struct Reading {
    pub time: Instant,
    pub sensor: String,
    pub state: String,
}

impl Reading {
    /// Its values as an input takes them.
    pub fn values(&self, input: &cedro::Input) -> Vec<Datum<'_>> {
        let fields = input.fields().iter();
        let value = |name| {
            if name == "sensor" {
                &self.sensor
            } else {
                &self.state
            }
        };
        fields.map(|it| Datum::Text(value(it.name()))).collect()
    }
}

/// What crossed the link.
#[derive(Default)]
pub struct Traffic {
    pub events: Vec<NodeEvent>,
    /// Bytes from the node, and to it.
    pub up: u64,
    pub down: u64,
}

/// Uploads a plan, and plays the readings to its first input. The host asks for the node's health
/// once in every `poll`.
pub fn play(
    image: &Path,
    (program, package): (&Program, &Package),
    readings: &[Reading],
    poll: Duration,
) -> Traffic {
    let mut qemu = Command::new("timeout")
        .args([TIME_LIMIT_SECONDS, "qemu-system-arm", "-M", BOARD.machine])
        .args([
            "-nodefaults",
            "-display",
            "none",
            "-icount",
            "shift=6,sleep=off",
        ])
        .args(["-semihosting-config", "enable=on,target=native", "-kernel"])
        .arg(image)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("QEMU starts");
    let mut to_node = qemu.stdin.take().unwrap();
    let mut from_node = BufReader::new(qemu.stdout.take().unwrap());
    let (boot, end) = (
        readings[0].time - LEAD,
        readings[readings.len() - 1].time + TAIL,
    );
    let mut answer = |time: Instant, bytes: &[u8]| {
        let (time, length) = ((time - boot).as_micros(), bytes.len() as u16);
        let whole = [&time.to_le_bytes()[..], &length.to_le_bytes(), bytes].concat();
        to_node.write_all(&whole).expect("the node listens");
    };

    let (mut link, mut traffic) = (Connection::new(None), Traffic::default());
    link.set_health_interval(poll);
    let (mut readings, mut head, mut runs_plan) = (readings.iter(), [0; 11], false);
    while from_node.read_exact(&mut head).is_ok() {
        let [kind, uptime @ .., low, high] = head;
        let now = boot + Duration::from_micros(u64::from_le_bytes(uptime));
        let mut bytes = vec![0; u16::from_le_bytes([low, high]).into()];
        from_node.read_exact(&mut bytes).unwrap();
        match kind {
            b'r' => {
                let frame = link.transmit(now).unwrap_or_default().to_vec();
                traffic.down += frame.len() as u64;
                answer(now + link.next_timeout(), &frame);
            }
            b'w' => {
                traffic.up += bytes.len() as u64;
                for update in link.receive(&bytes, now) {
                    match update {
                        Update::Connected { .. } => link.upload(package).unwrap(),
                        Update::Uploaded(outcome) => runs_plan = outcome.is_ok(),
                        Update::Event(receipt, event) => {
                            link.acknowledge(receipt);
                            traffic.events.push(event);
                        }
                        Update::Health(health) => {
                            let faults = [health.refused, health.rejected, health.too_fast];
                            assert_eq!(faults, [0; 3], "{health:?}");
                        }
                        other => panic!("the link reports {other:?}"),
                    }
                }
            }
            b'e' => {
                assert!(runs_plan, "the node has not taken the plan");
                let mut room = [0; 192];
                let (mut out, next) = (Encoder::new(&mut room), readings.next());
                if let Some(reading) = next {
                    out.put(&0_u32);
                    for value in reading.values(&program.inputs()[0]) {
                        out.put(&value);
                    }
                }
                let event = out.written().expect("an event has at most 192 bytes");
                answer(next.map_or(end, |reading| reading.time), event);
            }
            _ => panic!("the firmware has failed"),
        }
    }
    assert!(qemu.wait().unwrap().success(), "the firmware has failed");
    traffic
}
