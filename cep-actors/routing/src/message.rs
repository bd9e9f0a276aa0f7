//! What routers say to each other. The transport must keep each link's messages in order, and
//! lose none while the link is up.

use crate::{Event, Filter, GatewayId, Record};
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};

/// The version of [`Message`] and of its meaning, for the transport's greeting.
pub const PROTOCOL_VERSION: u16 = 1;

/// A list of records or filters is cut into messages of about this many bytes.
const BATCH_BYTES: usize = 256 * 1024;

/// One message on a link. Only [`Message::Event`] carries an event; the rest is control.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    /// What gateways say about themselves.
    Records(#[serde(with = "shared")] Vec<Arc<Record>>),
    /// The receiver may send this many more bytes of events.
    Credit(u32),
    /// The sender starts again on this tree. What follows belongs to it.
    View {
        /// The tree.
        view: View,
        /// The sender passes on every event, so it needs no subscriptions.
        sends_all: bool,
    },
    /// What may be published on the sender's side of the link.
    Advertisements(Changes),
    /// What is wanted on the sender's side of the link.
    Subscriptions(Changes),
    /// First step of a view: all advertisements of the sender's side have been sent.
    Advertised,
    /// Second step: so have all subscriptions, and this is where to read each log from.
    Resume(Vec<Want>),
    /// Third step: so has all that the sender's side had logged when it resumed.
    CaughtUp,
    /// An event that someone on the receiver's side wants.
    Event {
        /// Where it was logged.
        place: Place,
        /// The event.
        event: Event,
    },
    /// Events that fell out of a log before they were sent.
    Gap {
        /// The last of them.
        place: Place,
        /// The number before the first of them.
        after: u64,
    },
    /// How far logs have been read, although nothing more was wanted of them.
    /// For each origin it has the last number that was sent or passed over.
    Progress(Vec<(GatewayId, u64)>),
    /// A wave on its way out.
    Probe(Wave),
    /// A wave on its way back, from everyone on the sender's side.
    Echo(Wave),
}

/// Names one attempt to route over one spanning tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// Grows whenever a gateway starts again. The highest spreads.
    pub round: u64,
    /// A digest of the tree's links.
    pub tree: u64,
}

/// Changes to a set of filters. The additions apply first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// Filters that join the set.
    pub added: Vec<Filter>,
    /// Filters that leave it.
    pub removed: Vec<Filter>,
}

/// How much of one origin's log the gateways on one side of a link still need.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Want {
    /// Whose log.
    pub origin: GatewayId,
    /// The lowest cursor among those that have one.
    pub after: Option<u64>,
    /// If some have none: they need what was logged within this time.
    pub look_back: Option<Duration>,
}

/// A place in an origin's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Whose log.
    pub origin: GatewayId,
    /// The number in it, from 1.
    pub seq: u64,
    /// It is only for gateways that had a cursor in this log. To the others it is the past.
    pub backlog: bool,
}

/// Names a wave. A gateway has at most one of each purpose under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wave {
    /// Who started it.
    pub asker: GatewayId,
    /// What its echo proves.
    pub purpose: Purpose,
}

/// What the echo of a wave proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Purpose {
    /// The subscriptions that the asker's advertisements attract have arrived.
    Advertise,
    /// Everyone has the asker's subscriptions, and has sent what it had logged.
    Flush,
}

impl Message {
    /// A name for counting messages by kind.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Records(_) => "records",
            Self::Credit(_) => "credit",
            Self::View { .. } => "view",
            Self::Advertisements(_) => "advertisements",
            Self::Subscriptions(_) => "subscriptions",
            Self::Advertised => "advertised",
            Self::Resume(_) => "resume",
            Self::CaughtUp => "caught_up",
            Self::Event { .. } => "event",
            Self::Gap { .. } => "gap",
            Self::Progress(_) => "progress",
            Self::Probe(_) => "probe",
            Self::Echo(_) => "echo",
        }
    }

    /// Whether it carries an event.
    pub fn is_event(&self) -> bool {
        matches!(self, Self::Event { .. })
    }

    /// Roughly its size in bytes, whatever the encoding. Credit is counted in this measure.
    pub fn weight(&self) -> usize {
        16 + match self {
            Self::Records(records) => records.iter().map(|record| record.weight()).sum(),
            Self::Advertisements(changes) | Self::Subscriptions(changes) => {
                let filters = changes.added.iter().chain(&changes.removed);
                filters.map(Filter::weight).sum()
            }
            Self::Resume(wants) => 32 * wants.len(),
            Self::Event { event, .. } => {
                24 + event.event_type.len() + event.json.len() + event.lineage.len()
            }
            Self::Progress(marks) => 16 * marks.len(),
            _ => 0,
        }
    }
}

/// Cuts a list into pieces that each fit a message.
pub(crate) fn batches<T>(
    items: impl IntoIterator<Item = T>,
    weight: impl Fn(&T) -> usize,
) -> Vec<Vec<T>> {
    let (mut batches, mut bytes) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let added = weight(&item);
        match batches.last_mut() {
            Some(batch) if bytes + added <= BATCH_BYTES => {
                batch.push(item);
                bytes += added;
            }
            _ => {
                batches.push(vec![item]);
                bytes = added;
            }
        }
    }
    batches
}

/// Shared records are written as plain ones.
mod shared {
    use super::{Arc, Record};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(records: &[Arc<Record>], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(records.iter().map(|record| &**record))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Arc<Record>>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().map(Arc::new).collect())
    }
}
