//! The host's side of the protocol.

use std::hash::{BuildHasher, RandomState};

use cedro_clauses::{Datum, Value};
use cedro_kernel::{Duration, Instant};
use cedro_node::link::wire::{
    BadFrame, Channel, Incoming, Status, ToHost, ToNode, decode, longest_message,
};
use cedro_node::link::{Record, write_shape};

use super::{Amounts, NodeEvent, Package, Receipt, Unsent, Update};

/// The longest and the shortest that a node's frames can be.
const FRAME_BYTES: usize = 4096;
const LEAST_FRAME_BYTES: usize = 192;
/// Holds the largest package in parts.
const RESEND_BYTES: usize = 128 << 10;
/// Fits any node's frame, and gets through noise that a longer part would not.
const PART_BYTES: usize = longest_message(LEAST_FRAME_BYTES) - 6;
/// How often to ask while an answer is awaited.
const IMPATIENCE: Duration = Duration::from_millis(250);
/// Also the longest step of the clock that counts, so that no jump can carry it to the end of time.
const LONGEST_INTERVAL: Duration = Duration::from_secs(86_400);

type Frame = [u8; FRAME_BYTES];

/// The host's end of the link to one node. It does no I/O and reads no clock.
///
/// Give it what arrives, write what it has to [`transmit`](Self::transmit), and ask again by
/// [`next_timeout`](Self::next_timeout). Keep it across a reconnect of the stream. Times are those
/// of the wall clock, to which it aligns the node.
///
/// ```no_run
/// # use std::io::{Read, Write};
/// # use cedro_io::link::{Connection, Update};
/// # fn now() -> cedro_kernel::Instant { todo!() }
/// # fn serve(mut port: impl Read + Write) -> std::io::Result<()> {
/// let (mut link, mut bytes) = (Connection::new(None), [0; 256]);
/// loop {
///     while let Some(frame) = link.transmit(now()) {
///         port.write_all(frame)?;
///     }
///     let length = port.read(&mut bytes)?; // with a time-out
///     for update in link.receive(&bytes[..length], now()) {
///         if let Update::Event(receipt, event) = update {
///             println!("{event:?}");
///             link.acknowledge(receipt);
///         }
///     }
/// }
/// # }
/// ```
#[derive(Debug)]
pub struct Connection {
    channel: Box<Channel<Frame, [u8; RESEND_BYTES]>>,
    frame: Box<Frame>,
    /// The latest time given, and a clock that follows only its steps forwards.
    wall: Option<Instant>,
    steady: Instant,
    stored: Option<Receipt>,
    node: Option<Known>,
    owes_offer: bool,
    ask_at: Instant,
    ask_every: Duration,
    upload: Option<u32>,
}

/// A node that has said how it is.
#[derive(Debug)]
struct Known {
    status: Status,
    boot_time: Instant,
    owes_alignment: bool,
}

fn fresh_id() -> u32 {
    (RandomState::new().hash_one(()) as u32).max(1)
}

impl Connection {
    /// A connection that takes up after `stored`: the last receipt that a predecessor stored,
    /// whether or not it lived to acknowledge it.
    pub fn new(stored: Option<Receipt>) -> Self {
        Self {
            channel: Box::new(Channel::new(fresh_id())),
            frame: Box::new([0; _]),
            wall: None,
            steady: Instant::ZERO,
            stored,
            node: None,
            owes_offer: false,
            ask_at: Instant::ZERO,
            ask_every: Duration::from_secs(1),
            upload: None,
        }
    }

    /// How often to fetch the node's health and logs and correct its clock: every second unless
    /// set. Each time wakes the node. It is kept between 250 ms and a day.
    pub fn set_health_interval(&mut self, interval: Duration) {
        self.ask_every = interval.clamp(IMPATIENCE, LONGEST_INTERVAL);
    }

    /// Asks for the node's health with the next transmission, as after the stream was opened anew.
    pub fn ask_now(&mut self) {
        self.ask_at = self.steady;
    }

    /// Whether a node has answered since it last started.
    pub fn is_connected(&self) -> bool {
        self.node.is_some()
    }

    /// The room that the connected node has for a plan, if it takes one.
    pub fn limits(&self) -> Option<Amounts> {
        self.node.as_ref()?.status.limits
    }

    /// The bytes of the connected node's longest frame.
    pub fn frame_bytes(&self) -> Option<usize> {
        Some(self.node.as_ref()?.status.frame as usize)
    }

    /// The processor of the connected node.
    pub fn processor(&self) -> Option<super::Processor> {
        Some(self.node.as_ref()?.status.processor)
    }

    /// Lets the node forget this message and all before it.
    pub fn acknowledge(&mut self, receipt: Receipt) {
        if self.channel.peer() == Some(receipt.boot) {
            self.channel.release(receipt.number);
            self.stored = Some(receipt);
        }
    }

    /// Queues an event for the node's queries, or a command for its firmware. Without a `time` it
    /// happens when it arrives; with one it must arrive within its input's `LATENCY`.
    ///
    /// # Errors
    /// Nothing is queued. Until a node has answered, its frames are taken to be the shortest.
    pub fn send(
        &mut self,
        event_type: &str,
        time: Option<Instant>,
        fields: &[(&str, Datum<'_>)],
    ) -> Result<(), Unsent> {
        let mut shape = String::new();
        let names: Vec<_> = fields.iter().map(|(name, _)| name.to_lowercase()).collect();
        let names = names.iter().map(String::as_str);
        write_shape(&mut shape, &event_type.to_lowercase(), names);
        let frame = self.node.as_ref().map(|node| node.status.frame as usize);
        let queued = self
            .channel
            .send(frame.unwrap_or(LEAST_FRAME_BYTES), |out| {
                let shape = &shape;
                out.put(&ToNode::Event { shape, time });
                for (_, value) in fields {
                    out.put(value);
                }
            });
        queued.map(drop)
    }

    /// How many of the latest messages the node has not yet confirmed that it has acted on.
    pub fn unconfirmed(&self) -> u32 {
        self.channel.unreleased()
    }

    /// Queues a plan. [`Update::Uploaded`] tells how it went.
    ///
    /// # Errors
    /// If too much is queued already, the node gets only some parts and keeps its plan.
    pub fn upload(&mut self, package: &Package) -> Result<(), Unsent> {
        self.upload_bytes(package.bytes())
    }

    /// Like [`upload`](Self::upload), for the [`bytes`](Package::bytes) of a package that was stored.
    pub fn upload_bytes(&mut self, package: &[u8]) -> Result<(), Unsent> {
        self.stage(package)?;
        self.end_upload(|attempt| ToNode::PlanEnd { attempt })
    }

    /// Queues the [`bytes`](Package::bytes) of a package, which the node keeps for
    /// [`swap_if_idle`](Self::swap_if_idle).
    ///
    /// # Errors
    /// As for [`upload`](Self::upload).
    pub fn stage(&mut self, package: &[u8]) -> Result<(), Unsent> {
        for (part, offset) in package.chunks(PART_BYTES).zip((0..).step_by(PART_BYTES)) {
            self.channel.send(FRAME_BYTES, |out| {
                out.put(&ToNode::PlanPart { offset }).put_bytes(part);
            })?;
        }
        Ok(())
    }

    /// Asks the node to run the staged plan if that closes no window. [`Update::Uploaded`] tells
    /// how it went, and after [`Refusal::Busy`](super::Refusal::Busy) it can be asked again.
    ///
    /// # Errors
    /// Too much is queued already.
    pub fn swap_if_idle(&mut self) -> Result<(), Unsent> {
        self.end_upload(|attempt| ToNode::PlanEndIfIdle { attempt })
    }

    fn end_upload(&mut self, end: fn(u32) -> ToNode<'static>) -> Result<(), Unsent> {
        let attempt = fresh_id();
        self.channel.send(FRAME_BYTES, |out| {
            out.put(&end(attempt));
        })?;
        self.upload = Some(attempt);
        Ok(())
    }

    /// The next bytes to write. Call it until it gives none, after anything else has been called.
    pub fn transmit(&mut self, now: Instant) -> Option<&[u8]> {
        self.tick(now);
        let loose = if std::mem::take(&mut self.owes_offer) {
            return self.channel.offer(fresh_id(), &mut self.frame);
        } else if let Some(node) = self.node.as_mut().filter(|node| node.owes_alignment) {
            node.owes_alignment = false;
            let boot_time = node.boot_time;
            ToNode::Align { boot_time }
        } else if self.ask_at <= self.steady {
            let is_waiting = self.node.is_none() || self.upload.is_some();
            self.ask_at = self.steady
                + if is_waiting {
                    IMPATIENCE
                } else {
                    self.ask_every
                };
            ToNode::Ask { asked: now }
        } else {
            return self.channel.transmit(self.steady, &mut self.frame);
        };
        self.channel.loose(&mut self.frame, |out| {
            out.put(&loose);
        })
    }

    /// How long after the latest call [`transmit`](Self::transmit) has more, if nothing arrives.
    pub fn next_timeout(&self) -> Duration {
        let resend_at = self.channel.next_timeout().unwrap_or(Instant::MAX);
        resend_at.min(self.ask_at) - self.steady
    }

    /// Takes bytes from the node, and gives what they brought.
    pub fn receive(&mut self, bytes: &[u8], now: Instant) -> Vec<Update> {
        self.tick(now);
        let mut updates = Vec::new();
        for &byte in bytes {
            let boot = self.channel.peer();
            match self.channel.receive(byte) {
                None => {}
                Some(Incoming::Nameless) => self.owes_offer = true,
                Some(Incoming::NewPeer) => self.meet(boot.is_some(), &mut updates),
                Some(Incoming::Bad(BadFrame::Damaged)) => updates.push(Update::Damaged),
                Some(Incoming::Bad(BadFrame::Version(other))) => {
                    updates.push(Update::OtherVersion(other));
                }
                Some(Incoming::Numbered(number, message)) => {
                    let boot = boot.unwrap_or(0);
                    let boot_time = self.node.as_ref().map_or(now, |node| node.boot_time);
                    updates.push(delivery(Receipt { boot, number }, message, boot_time));
                }
                Some(Incoming::Loose(message)) => match decode(message) {
                    Some((ToHost::Status(status), _)) => self.learn(status, now, &mut updates),
                    Some((ToHost::Log { line }, bytes)) => updates.push(Update::Log {
                        line,
                        bytes: bytes.into(),
                    }),
                    _ => updates.push(Update::Damaged),
                },
            }
        }
        updates
    }

    fn tick(&mut self, now: Instant) {
        self.steady = self.steady + (now - self.wall.unwrap_or(now)).min(LONGEST_INTERVAL);
        self.wall = Some(now);
    }

    fn meet(&mut self, had_a_peer: bool, updates: &mut Vec<Update>) {
        if had_a_peer {
            updates.push(Update::Restarted {
                unconfirmed: self.unconfirmed(),
            });
            self.channel.abandon();
            self.upload = None;
        }
        let peer = self.channel.peer();
        if let Some(stored) = self.stored.filter(|stored| Some(stored.boot) == peer) {
            self.channel.skip(stored.number);
        }
        // Its matches may count time from its boot, so they wait until that is known.
        self.channel.set_paused(true);
        (self.node, self.ask_at) = (None, self.steady);
    }

    fn learn(&mut self, status: Status, now: Instant, updates: &mut Vec<Update>) {
        let known = self.node.as_ref().map(|node| node.boot_time);
        let asked = status.asked.filter(|&asked| asked <= now);
        let half_trip = Duration::from_micros((now - asked.unwrap_or(now)).as_micros() / 2);
        let measured = now - half_trip - (status.uptime - Instant::ZERO);
        // The node answered some time within the round trip. A correction smaller than that doubt
        // would only make its times jitter.
        let is_close = |&known: &Instant| (known - measured).max(measured - known) <= half_trip;
        let boot_time = known
            .filter(|known| asked.is_none() || is_close(known))
            .unwrap_or(measured);
        self.node = Some(Known {
            status,
            boot_time,
            owes_alignment: true,
        });
        if known.is_none() {
            self.channel.set_paused(false);
            updates.push(Update::Connected {
                boot: self.channel.peer().unwrap_or(0),
                plan: status.plan,
            });
        }
        if let Some((attempt, outcome)) = status.upload
            && self.upload.take_if(|own| *own == attempt).is_some()
        {
            updates.push(Update::Uploaded(outcome));
        }
        updates.push(Update::Health(status.health));
    }
}

fn delivery(receipt: Receipt, message: &[u8], boot_time: Instant) -> Update {
    match decode(message) {
        Some((
            ToHost::Event {
                shape,
                time,
                start,
                aligned,
                timing,
            },
            values,
        )) => {
            let shift = if aligned { 0 } else { boot_time.as_micros() };
            let shifted =
                |time: Instant| Instant::from_micros(time.as_micros().saturating_add(shift));
            let record = Record::new(shape, values);
            let owned = |(name, value): (&str, Datum<'_>)| match value {
                Value::Time(micros) => (name.into(), Value::Time(micros.saturating_add(shift))),
                other => (name.into(), other.map_text(|&text| text.into())),
            };
            let event = NodeEvent {
                event_type: record.event_type().into(),
                time: shifted(time),
                start: shifted(start),
                fields: record.fields().map(owned).collect(),
                timing,
            };
            Update::Event(receipt, event)
        }
        Some((ToHost::Lost(count), _)) => Update::Lost(receipt, count),
        // It has a number, so it is accounted for even though it cannot be read.
        _ => Update::Lost(receipt, 1),
    }
}
