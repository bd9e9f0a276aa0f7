//! A node with the general image's link, loader and detector, whose sensors are a recording. Its
//! host keeps in step with its virtual clock, so a week of the link's traffic takes seconds.
#![no_std]
#![no_main]

mod host;

use cedro_checks::{board, exit, millis};
use cedro_node::clauses::{Datum, Match};
use cedro_node::kernel::{Address, Context, Duration, Envelope, Instant, Object, Port, system};
use cedro_node::link::wire::decode;
use cedro_node::link::{Link, Names, Node, Poll};
#[cfg(target_has_atomic = "32")]
use cedro_node::loaded::Large as Room;
#[cfg(not(target_has_atomic = "32"))]
use cedro_node::loaded::Small as Room;
use cedro_node::loaded::{Amounts, Loaded, Loader, Refusal, Size};
use cedro_node::{Detector, Outlet, Queries as _};

use host::{ANSWER_BYTES, Host};

/// By then the host has uploaded its plan.
const FIRST_EVENT_MILLIS: u64 = 5_000;

type Queries = Detector<Loaded<Room>, Matches>;

system! {
    struct App {
        DETECTOR: Queries where calls(LINK),
        LINK: Link<InStep> where calls(DETECTOR),
        SENSORS: Sensors where calls(LINK, DETECTOR),
        RECEIVER: Receiver where calls(LINK),
    }
}

static NODE: board::Node<App, { Room::QUEUE }> = board::Node::new(App::new(
    Detector::new(Loaded::EMPTY, Matches),
    Link::new(InStep {
        loader: Loader::EMPTY,
        host: Host::UNOPENED,
    }),
    Sensors {
        event: [0; _],
        length: None,
    },
    Receiver,
));

struct InStep {
    loader: Loader<Room>,
    host: Host,
}

impl Node for InStep {
    type Stream<'a> = &'a mut Host;
    type Frame = <Room as Size>::Frame;
    type Resend = <Room as Size>::Resend;
    type Queries = Loaded<Room>;
    type Outlet = Matches;

    const LINK: Address<Link<Self>> = App::LINK;
    const DETECTOR: Address<Queries> = App::DETECTOR;
    const LIMITS: Option<Amounts> = Some(Room::LIMITS);

    fn stream(&mut self) -> &mut Host {
        &mut self.host
    }

    fn acknowledge(&mut self) {
        self.host.now = NODE.now();
    }

    fn now(&self) -> Instant {
        self.host.now
    }

    fn names(&self) -> Names<'_> {
        self.loader.names()
    }

    fn plan_part(&mut self, offset: u32, bytes: &[u8]) {
        self.loader.part(offset, bytes);
    }

    fn plan_end(
        &mut self,
        origin: Instant,
        cx: &mut Context<Link<Self>, impl Port>,
    ) -> Result<u32, Refusal> {
        self.loader.swap(App::DETECTOR, origin, cx)
    }
}

/// An `Uplink` that first sets the link's clock, by which a match's response is measured.
struct Matches;

impl Outlet for Matches {
    fn deliver<'a, O>(
        &mut self,
        found: Match,
        values: impl ExactSizeIterator<Item = Datum<'a>> + Clone,
        cx: &mut Context<O, impl Port>,
    ) {
        let called = cx.call(App::LINK, |link, cx| {
            link.node().acknowledge();
            link.send_match(found, values, cx);
        });
        called.expect("it is declared");
    }
}

/// Stands for the UART's interrupt, when the host speaks unasked.
struct Receiver;

impl Object for Receiver {
    type Message = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self, impl Port>) {
        let wakes = cx.call(App::LINK, |link, cx| {
            link.handle(Poll, cx);
            link.node().host.wakes
        });
        let next = (wakes.expect("it is declared")).max(cx.now() + Duration::from_millis(1));
        (cx.post(Envelope::at(next), cx.me(), ())).expect("there is room");
    }
}

/// Holds the next event: the index of its input, and the values.
struct Sensors {
    event: [u8; ANSWER_BYTES],
    length: Option<usize>,
}

impl Object for Sensors {
    type Message = ();

    fn handle(&mut self, (): (), cx: &mut Context<Self, impl Port>) {
        if self.length == Some(0) {
            exit();
        }
        let due = decode::<u32>(&self.event[..self.length.unwrap_or(0)]);
        let limit = cx.call(App::DETECTOR, |detector, cx| {
            if let Some((input, mut rest)) = due {
                let values = core::iter::from_fn(|| {
                    let value: Datum<'_>;
                    (value, rest) = decode(rest)?;
                    Some(value)
                });
                let time = detector.origin() + (cx.baseline() - Instant::ZERO);
                detector.take_each(input as usize, time, values, cx);
            }
            Queries::intake_deadline(&detector.queries().plan())
        });
        let next = cx.call(App::LINK, |link, _| {
            link.node().host.next_event(&mut self.event)
        });
        let (time, length) = next.expect("it is declared");
        self.length = Some(length);
        let envelope = Envelope::at(time).before(limit.expect("it is declared"));
        cx.post(envelope, cx.me(), ()).expect("there is room");
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let first_event = Envelope::at(millis(FIRST_EVENT_MILLIS));
    NODE.post(first_event, App::SENSORS, ()).ok();
    (NODE.post(Envelope::at(Instant::ZERO), App::RECEIVER, ())).ok();
    NODE.run()
}
