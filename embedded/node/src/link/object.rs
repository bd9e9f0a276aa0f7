//! The node's end of the link, as a reactive object.

use core::ops::Range;

use cedro_clauses::{Datum, Match};
use cedro_kernel::{Address, Context, Duration, Envelope, Handle, Instant, Object, Port};
use embedded_io::{Read, ReadReady, Write, WriteReady};

use super::channel::{Channel, Incoming, longest_message};
use super::codec::{Bytes, decode};
use super::message::{NodeHealth, Processor, Status, Timing, ToHost, ToNode};
use super::outbox::{Losses, Outgoing};
use super::{Names, Record, Unsent};
use crate::loaded::{Amounts, Refusal};
use crate::{Detector, Outlet, Queries};

/// How soon to try a busy stream again: about one byte at 115,200 baud. It doubles while the
/// stream takes nothing.
const WRITE_RETRY_MICROS: u64 = 80;
const MOST_DOUBLINGS: u8 = 12;
/// The longest log record that is sent.
const LOG_BYTES: usize = 128;

/// What a [`Link`] needs of its firmware.
pub trait Node: Sized + 'static {
    /// The bytes to and from the host. When some have arrived, post the link a [`Poll`].
    type Stream<'a>: Read + ReadReady + Write + WriteReady;
    /// Room for one frame: `[u8; N]` with N from 192 to 4,096. The link holds two.
    type Frame: Bytes;
    /// Room for the matches that the host has not acknowledged, at least a frame's.
    type Resend: Bytes;
    /// The detector's queries.
    type Queries: Queries;
    /// The detector's outlet.
    type Outlet: Outlet;

    /// The link's place in the system, which must let it call the detector.
    const LINK: Address<Link<Self>>;
    /// The detector's place in the system, which must let it call the link.
    const DETECTOR: Address<Detector<Self::Queries, Self::Outlet>>;
    /// The room for an uploaded plan, if the node takes one.
    const LIMITS: Option<Amounts> = None;

    /// The stream.
    fn stream(&mut self) -> Self::Stream<'_>;

    /// Called before each look at the stream. A driver that posts one [`Poll`] at a time may now
    /// post the next.
    fn acknowledge(&mut self) {}

    /// The clock at this moment, by which responses are measured.
    fn now(&self) -> Instant;

    /// The names of the running plan.
    fn names(&self) -> Names<'_>;

    /// Sees each event from the host before the queries do, and says whether it was a command for
    /// the firmware. An event that is neither that nor an input is counted as rejected.
    fn command(&mut self, _event: Record<'_>, _cx: &mut Context<Link<Self>, impl Port>) -> bool {
        false
    }

    /// Moves the oldest `defmt` frame that has not been sent to `room`, and gives its line number
    /// and length.
    fn log(&mut self, _room: &mut [u8]) -> Option<(u32, usize)> {
        None
    }

    /// Takes a part of a plan: see [`Loader::part`](crate::loaded::Loader::part).
    fn plan_part(&mut self, _offset: u32, _bytes: &[u8]) {}

    /// Runs the uploaded plan: see [`Loader::swap`](crate::loaded::Loader::swap).
    fn plan_end(
        &mut self,
        _origin: Instant,
        _cx: &mut Context<Link<Self>, impl Port>,
    ) -> Result<u32, Refusal> {
        Err(Refusal::BakedIn)
    }
}

/// Tells a [`Link`] to look at its stream. Post it without a deadline, so that a flood from the
/// host waits for the queries.
#[derive(Clone, Copy, Debug)]
pub struct Poll;

/// The node's end of the link. Each of its methods reads at most one frame and writes at most one.
pub struct Link<N: Node> {
    channel: Channel<N::Frame, N::Resend>,
    session: Session<N>,
    frame: N::Frame,
    /// What of the frame the stream has yet to take.
    unwritten: Range<usize>,
    stalls: u8,
    losses: Losses,
    /// Its one message to itself.
    next_poll: Option<Handle>,
}

/// What the host's messages act on.
struct Session<N> {
    node: N,
    /// The host's time at the kernel's zero.
    boot_time: Option<Instant>,
    /// The queries' time at the kernel's zero. It follows `boot_time` when nothing is pending.
    origin: Instant,
    plan: Option<u32>,
    upload: Upload,
    owes_status: bool,
    asked: Option<Instant>,
    unread: u32,
    bad_frames: u32,
}

/// Unlike an `Option`, it begins as zeros, so that a node takes no flash for its initial state.
#[repr(u8)]
enum Upload {
    None,
    Ended(u32, Result<u32, Refusal>),
}

impl<N: Node> Link<N> {
    /// A link that is silent until it hears a host.
    pub const fn new(node: N) -> Self {
        const {
            assert!(N::Frame::LENGTH >= 192 && N::Frame::LENGTH <= 4096);
            assert!(N::Resend::LENGTH >= N::Frame::LENGTH);
            assert!(longest_message(N::Frame::LENGTH) >= LOG_BYTES + 6);
        }
        Self {
            channel: Channel::new(0),
            session: Session {
                node,
                boot_time: None,
                origin: Instant::ZERO,
                plan: None,
                upload: Upload::None,
                owes_status: false,
                asked: None,
                unread: 0,
                bad_frames: 0,
            },
            frame: N::Frame::ZERO,
            unwritten: 0..0,
            stalls: 0,
            losses: Losses::NONE,
            next_poll: None,
        }
    }

    /// The firmware's part.
    pub fn node(&mut self) -> &mut N {
        &mut self.session.node
    }

    /// Queues a match for the host. One that finds no room is counted and reported.
    pub fn send_match<'a>(
        &mut self,
        found: Match,
        values: impl Iterator<Item = Datum<'a>>,
        cx: &mut Context<Self, impl Port>,
    ) {
        let now = self.session.node.now();
        let event = Outgoing {
            shape: self.session.node.names().query(found.query),
            time: found.end.time,
            start: found.start.time,
            timing: Some(Timing {
                query: found.query,
                response: now - cx.baseline(),
                missed_deadline: now > cx.deadline(),
            }),
            correction: self.session.correction(),
            aligned: self.session.boot_time.is_some(),
        };
        self.losses.send(&mut self.channel, &event, values).ok();
        self.poll_at(Some(cx.baseline()), cx);
    }

    /// Queues an event of the firmware's own, which happened at the running message's baseline.
    /// `shape` is its type and its fields, with U+001F between them.
    ///
    /// # Errors
    /// An event that finds no room is also counted and reported to the host.
    pub fn send_event(
        &mut self,
        shape: &str,
        values: &[Datum<'_>],
        cx: &mut Context<Self, impl Port>,
    ) -> Result<(), Unsent> {
        let event = Outgoing {
            shape,
            time: cx.baseline(),
            start: cx.baseline(),
            timing: None,
            correction: self.session.boot_time.unwrap_or_default().as_micros(),
            aligned: self.session.boot_time.is_some(),
        };
        let sent = (self.losses).send(&mut self.channel, &event, values.iter().copied());
        self.poll_at(Some(event.time), cx);
        sent
    }

    /// Gives the queries an event without fields, by the name of its type in lower case. It happens
    /// now. Firmware that does not know its plan feeds its own inputs this way.
    pub fn take_event(&mut self, event_type: &str, cx: &mut Context<Self, impl Port>) {
        self.session.take(Record::new(event_type, &[]), None, cx);
    }

    #[inline(never)]
    fn poll_at(&mut self, time: Option<Instant>, cx: &mut Context<Self, impl Port>) {
        if let Some(handle) = self.next_poll {
            cx.cancel(handle);
        }
        // If the queue is full, the host's next question brings another poll.
        self.next_poll = time.and_then(|time| cx.post(Envelope::at(time), cx.me(), Poll).ok());
    }

    /// Reads up to the end of a frame, and says whether there may be more.
    fn read(&mut self, cx: &mut Context<Self, impl Port>) -> bool {
        for _ in 0..N::Frame::LENGTH {
            let (mut stream, mut byte) = (self.session.node.stream(), [0]);
            if !matches!(stream.read_ready(), Ok(true)) || !matches!(stream.read(&mut byte), Ok(1))
            {
                return false;
            }
            drop(stream);
            match self.channel.receive(byte[0]) {
                None => continue,
                Some(Incoming::Numbered(number, message)) => {
                    self.session.obey(message, cx);
                    self.channel.release(number);
                }
                Some(Incoming::Loose(message)) => self.session.obey(message, cx),
                Some(Incoming::Bad(_)) => count(&mut self.session.bad_frames),
                Some(Incoming::NewPeer | Incoming::Nameless) => {}
            }
            break;
        }
        true
    }

    /// Makes the next frame, and gives its length.
    fn next_frame(&mut self, now: Instant, cx: &mut Context<Self, impl Port>) -> Option<usize> {
        let (channel, frame) = (&mut self.channel, &mut self.frame);
        if core::mem::take(&mut self.session.owes_status) {
            let status = self.session.status(self.losses.total, cx);
            let frame = channel.loose(frame, |out| {
                out.put(&ToHost::Status(status));
            });
            return frame.map(<[u8]>::len);
        }
        if !channel.is_half_full() {
            self.losses.tell(channel).ok();
        }
        if let Some(frame) = channel.transmit(now, frame) {
            return Some(frame.len());
        }
        channel.peer()?;
        let mut record = [0; LOG_BYTES];
        let (line, length) = self.session.node.log(&mut record)?;
        let record = record.get(..length)?;
        let frame = channel.loose(frame, |out| {
            out.put(&ToHost::Log { line }).put_bytes(record);
        });
        frame.map(<[u8]>::len)
    }

    /// Writes what the stream takes of one frame, and says when to go on.
    fn write(&mut self, now: Instant, cx: &mut Context<Self, impl Port>) -> Option<Instant> {
        if self.unwritten.is_empty() {
            let Some(length) = self.next_frame(now, cx) else {
                return self.channel.next_timeout();
            };
            self.unwritten = 0..length;
        }
        let mut stream = self.session.node.stream();
        while let Some(rest @ [_, ..]) = self.frame.as_ref().get(self.unwritten.clone()) {
            let taken = match stream.write_ready() {
                Ok(true) => stream.write(rest).unwrap_or(0),
                _ => 0,
            };
            if taken == 0 {
                let wait = Duration::from_micros(WRITE_RETRY_MICROS << self.stalls);
                self.stalls = MOST_DOUBLINGS.min(self.stalls + 1);
                return Some(now + wait);
            }
            (self.unwritten.start, self.stalls) = (self.unwritten.start + taken, 0);
        }
        Some(now)
    }
}

impl<N: Node> Object for Link<N> {
    type Message = Poll;

    fn handle(&mut self, Poll: Poll, cx: &mut Context<Self, impl Port>) {
        let now = cx.now();
        // Holds a place in the queue, which an event could otherwise fill.
        self.poll_at(Some(now), cx);
        self.session.node.acknowledge();
        let may_read_on = self.read(cx);
        self.session.align(cx);
        let next = self.write(now, cx);
        if !may_read_on {
            self.poll_at(next, cx);
        }
    }
}

fn count(counter: &mut u32) {
    *counter = counter.saturating_add(1);
}

impl<N: Node> Session<N> {
    /// From the queries' clock to the host's, or to time since boot while that is unknown.
    fn correction(&self) -> i64 {
        let boot_time = self.boot_time.unwrap_or_default();
        boot_time
            .as_micros()
            .saturating_sub(self.origin.as_micros())
    }

    fn align(&mut self, cx: &mut Context<Link<N>, impl Port>) {
        let origin = cx.call(N::DETECTOR, |detector, cx| {
            if let Some(boot_time) = self.boot_time {
                detector.align(boot_time);
                detector.start(cx);
            }
            detector.origin()
        });
        assert!(origin.is_ok(), "the link needs `where calls(DETECTOR)`");
        self.origin = origin.unwrap_or_default();
    }

    fn obey(&mut self, message: &[u8], cx: &mut Context<Link<N>, impl Port>) {
        let Some((message, rest)) = decode(message) else {
            return count(&mut self.bad_frames);
        };
        match message {
            ToNode::Ask { asked } => (self.asked, self.owes_status) = (Some(asked), true),
            ToNode::Align { boot_time } => {
                // Far from the ends of time, so that no sum of times saturates.
                let horizon = cedro_clauses::HORIZON.as_micros();
                let micros = boot_time.as_micros().clamp(-horizon, horizon);
                self.boot_time = Some(Instant::from_micros(micros));
            }
            ToNode::Event { shape, time } => self.take(Record::new(shape, rest), time, cx),
            ToNode::PlanPart { offset } => self.node.plan_part(offset, rest),
            ToNode::PlanEndIfIdle { attempt } if N::LIMITS.is_some() && Self::is_busy(cx) => {
                self.upload = Upload::Ended(attempt, Err(Refusal::Busy));
                self.owes_status = true;
            }
            ToNode::PlanEnd { attempt } | ToNode::PlanEndIfIdle { attempt } => {
                let open = cx.call(N::DETECTOR, |detector, _| detector.open_windows() as u32);
                let swapped = self.node.plan_end(self.boot_time.unwrap_or_default(), cx);
                self.plan = swapped.ok().or(self.plan);
                self.upload = Upload::Ended(attempt, swapped.map(|_| open.unwrap_or(0)));
                self.owes_status = true;
            }
        }
    }

    fn is_busy(cx: &mut Context<Link<N>, impl Port>) -> bool {
        let now = cx.now();
        cx.call(N::DETECTOR, |detector, _| detector.is_idle(now)) != Ok(true)
    }

    fn take(
        &mut self,
        event: Record<'_>,
        time: Option<Instant>,
        cx: &mut Context<Link<N>, impl Port>,
    ) {
        let is_command = self.node.command(event, cx);
        let Some((input, values)) = self.node.names().bind(event) else {
            return self.unread = self.unread.saturating_add((!is_command).into());
        };
        // The detector cannot run on top of the link, so it has decided nothing after this time.
        let arrived = cx.now();
        let host_time = |time: Instant| {
            let since_boot = time.as_micros().saturating_sub(self.boot_time?.as_micros());
            // Clocks never agree exactly, and nothing happens after it has arrived.
            Some(Instant::from_micros(since_boot).min(arrived))
        };
        let time = time.and_then(host_time).unwrap_or(arrived);
        cx.call(N::DETECTOR, |detector, cx| {
            detector.take_since_boot(input, (time, arrived), values, cx);
        })
        .ok();
    }

    fn status(&mut self, lost: u32, cx: &mut Context<Link<N>, impl Port>) -> Status {
        let (queries, open_windows) = cx
            .call(N::DETECTOR, |detector, _| {
                (detector.health(), detector.open_windows() as u32)
            })
            .unwrap_or_default();
        let kernel = cx.statistics();
        Status {
            asked: self.asked.take(),
            uptime: self.node.now(),
            frame: N::Frame::LENGTH as u32,
            processor: Processor::THIS,
            limits: N::LIMITS,
            plan: self.plan,
            upload: match self.upload {
                Upload::None => None,
                Upload::Ended(attempt, outcome) => Some((attempt, outcome)),
            },
            health: NodeHealth {
                refused: queries.refused,
                rejected: queries.rejected.saturating_add(self.unread),
                ignored: queries.ignored,
                too_fast: queries.too_fast,
                lost,
                bad_frames: self.bad_frames,
                missed_deadlines: kernel.missed_deadlines,
                worst_response: kernel.worst_response,
                queue_high_water: kernel.high_water as u32,
                queue_refused: kernel.refused,
                open_windows,
            },
        }
    }
}
