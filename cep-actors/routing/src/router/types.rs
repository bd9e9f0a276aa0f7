//! What a router is told at its start, and what it answers.

use crate::{Event, GatewayId, Message, Neighbour, Record, Route};
use std::{fmt, sync::Arc, time::Duration};

/// Which subscriptions come to a gateway. Gateways that differ in this work together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Forwarding {
    /// All of them.
    #[default]
    Subscriptions,
    /// Those that overlap its advertisements.
    Advertisements,
}

/// What a gateway sends to its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Upward {
    /// What is wanted there, as to a peer.
    #[default]
    Wanted,
    /// Everything. The parent then sends it no subscriptions.
    All,
}

/// How a router behaves.
#[derive(Clone, Debug)]
pub struct Settings {
    /// This gateway.
    pub id: GatewayId,
    /// Its name, cut to 256 bytes. An unreachable gateway is no longer listed once a new one
    /// comes with its name, as when a gateway without a store starts again.
    pub name: String,
    /// Which subscriptions come here.
    pub forwarding: Forwarding,
    /// What goes to a parent.
    pub upward: Upward,
    /// A gateway met for the first time is read from when this one began to subscribe, but from
    /// no longer than this before the meeting.
    pub look_back: Duration,
    /// How long it may take until others hear that the log has grown by events they do not want.
    pub progress_every: Duration,
    /// The bytes of events that each neighbour may have under way to here.
    pub window: u32,
    /// The most subscriptions, and the most advertisements, that are held for one neighbour.
    pub most_filters: usize,
}

impl Settings {
    /// The defaults: a look back of 10 minutes, progress every 5 s, a window of 512 KiB, and a
    /// million filters.
    pub fn new(id: GatewayId, name: impl Into<String>) -> Self {
        Self {
            id,
            name: name.into(),
            forwarding: Forwarding::default(),
            upward: Upward::default(),
            look_back: Duration::from_secs(600),
            progress_every: Duration::from_secs(5),
            window: 512 * 1024,
            most_filters: 1_000_000,
        }
    }
}

/// What the caller keeps from one run to the next.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    /// The first version of this run's record. It should exceed those of earlier runs, as the
    /// time in microseconds does. If it does not, joining takes up to a second longer.
    pub version: u64,
    /// The number of the last event ever logged here.
    pub head: u64,
    /// For each origin, the highest number from [`Action::Deliver`] and [`Action::Advance`].
    pub cursors: Vec<(GatewayId, u64)>,
    /// Records from [`Router::gateways`](super::Router::gateways), to be listed as unreachable.
    pub known: Vec<Record>,
}

/// What the caller has to do, in the order given.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Send this to a neighbour. Credit bounds the events that are under way.
    Send(GatewayId, Message),
    /// Close the connection to a neighbour. The router already takes the link to be down.
    Close(GatewayId, Fault),
    /// Read a page of the log, and answer with [`Router::page`](super::Router::page). No other
    /// is asked for until then.
    Read {
        /// The page begins with the first event still held whose number is above this.
        after: u64,
    },
    /// A local subscription accepts this event. Store `seq` as the origin's cursor, in the same
    /// commit as the event.
    Deliver {
        /// The gateway that logged it.
        origin: GatewayId,
        /// Its number there.
        seq: u64,
        /// The event.
        event: Event,
    },
    /// Store these cursors, no earlier than the deliveries before. Losing them loses nothing.
    Advance(Vec<(GatewayId, u64)>),
    /// Events fell out of an origin's log before they were read for this gateway.
    Gap {
        /// Whose log.
        origin: GatewayId,
        /// How many, wanted or not.
        events: u64,
    },
    /// The flush with this number is complete, and so are all before it. The events that it
    /// waited for were in earlier actions.
    Flushed(u64),
    /// [`Router::gateways`](super::Router::gateways) may have changed.
    Changed,
    /// Tell the operator.
    Warn(Warning),
}

/// Why a link is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It leads to this gateway itself.
    Loop,
    /// This gateway has its most links.
    TooManyLinks,
    /// The neighbour sent too many filters.
    TooManyFilters,
    /// The neighbour takes no events, and too much waits behind them.
    Stalled,
    /// The neighbour sent this, which the protocol does not allow.
    Protocol(&'static str),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loop => write!(f, "the other end has this gateway's own id"),
            Self::TooManyLinks => write!(f, "this gateway has {} links", crate::MAX_LINKS),
            Self::TooManyFilters => write!(f, "the other end sent too many filters"),
            Self::Stalled => write!(f, "the other end takes no events, and too much is waiting"),
            Self::Protocol(what) => write!(f, "the other end sent {what}"),
        }
    }
}

impl std::error::Error for Fault {}

/// Something that the router cannot mend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warning {
    /// Another gateway keeps using this one's id.
    Twin,
    /// A record was dropped, because the network has too many gateways.
    TooManyGateways,
    /// Others have read this log further than it goes. They will take new events for repeats,
    /// unless the caller numbers them from above `seen`.
    Rewound {
        /// A cursor held elsewhere.
        seen: u64,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Twin => write!(
                f,
                "another gateway has this one's id: was its store copied?"
            ),
            Self::TooManyGateways => {
                write!(f, "more than {} gateways are linked", crate::MAX_GATEWAYS)
            }
            Self::Rewound { seen } => write!(
                f,
                "others have had {seen} events from this gateway, which is more than it has \
                 logged: was its store restored from a backup?"
            ),
        }
    }
}

/// Another gateway, as seen from here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gateway {
    /// The last that it said about itself.
    pub record: Arc<Record>,
    /// The way there, unless it is unreachable.
    pub route: Option<Route>,
    /// Whether all that it had logged when the tree last changed has been delivered.
    pub caught_up: bool,
}

/// A link that is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinkStatus {
    /// The other end, as given to [`Router::link_up`](super::Router::link_up).
    pub neighbour: Neighbour,
    /// Whether it carries filters and events. Otherwise it is a spare.
    pub in_tree: bool,
    /// The subscriptions that the other end holds for this one.
    pub subscriptions_sent: usize,
    /// The subscriptions held here for the other end.
    pub subscriptions_received: usize,
    /// The advertisements that the other end holds for this one.
    pub advertisements_sent: usize,
    /// The advertisements held here for the other end.
    pub advertisements_received: usize,
    /// The bytes that wait for credit.
    pub queued_bytes: usize,
}

/// A note was longer than [`MAX_NOTE_BYTES`](crate::MAX_NOTE_BYTES).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoteTooLong;

impl fmt::Display for NoteTooLong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a note holds at most {} bytes", crate::MAX_NOTE_BYTES)
    }
}

impl std::error::Error for NoteTooLong {}
