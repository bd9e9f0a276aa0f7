//! What a router holds for one neighbour.

use super::{
    LinkStatus,
    filters::Kind,
    log::Reader,
    offer::{Held, Offer},
    queue::Queue,
};
use crate::{
    GatewayId, Message, Neighbour,
    message::{Place, View, Want},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// How far one direction of a link has come in a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Begun,
    Advertised,
    Resumed,
    CaughtUp,
}

/// One kind of filter, in both directions.
#[derive(Debug, Default)]
pub(super) struct Exchange {
    pub offer: Offer,
    pub held: Held,
}

#[derive(Debug)]
pub(super) struct Link {
    pub neighbour: Neighbour,
    pub in_tree: bool,
    /// Everything goes over this link, as if `*` had been subscribed behind it.
    pub sends_all: bool,
    /// Everything comes over it, so no subscription has to go.
    pub gets_all: bool,
    pub queue: Queue,
    pub records_owed: BTreeSet<GatewayId>,
    pub advertisements: Exchange,
    pub subscriptions: Exchange,
    /// The neighbour's view, and its last step in that.
    pub heard: Option<(View, Step)>,
    /// The last step from here, in this gateway's view.
    pub said: Step,
    /// What the other side asked for when it resumed, in order of origin.
    pub wants: Vec<Want>,
    pub resumed_at: Duration,
    /// Where this gateway's own log is being read for the other side.
    pub reader: Option<Reader>,
    /// Progress that has not been passed on.
    pub marks: BTreeMap<GatewayId, u64>,
    pub progress_due: Option<Duration>,
    /// The links that have been given events from this one since it last got credit.
    pub fed: BTreeSet<GatewayId>,
}

impl Link {
    pub fn new(neighbour: Neighbour, sends_all: bool) -> Self {
        Self {
            neighbour,
            in_tree: false,
            sends_all,
            gets_all: false,
            queue: Queue::default(),
            records_owed: BTreeSet::new(),
            advertisements: Exchange::default(),
            subscriptions: Exchange::default(),
            heard: None,
            said: Step::Begun,
            wants: Vec::new(),
            resumed_at: Duration::ZERO,
            reader: None,
            marks: BTreeMap::new(),
            progress_due: None,
            fed: BTreeSet::new(),
        }
    }

    pub fn exchange(&mut self, kind: Kind) -> &mut Exchange {
        match kind {
            Kind::Advertisement => &mut self.advertisements,
            Kind::Subscription => &mut self.subscriptions,
        }
    }

    pub fn hear_view(&mut self, view: View, sends_all: bool) {
        self.heard = Some((view, Step::Begun));
        if sends_all && !self.gets_all {
            self.gets_all = true;
            self.subscriptions.offer.clear();
        }
    }

    pub fn has_heard(&self, view: View, step: Step) -> bool {
        self.in_tree
            && self
                .heard
                .is_some_and(|heard| heard.0 == view && heard.1 >= step)
    }

    /// Drops all that belonged to the last view, and announces the next.
    pub fn begin(&mut self, view: View) {
        self.said = Step::Begun;
        self.wants = Vec::new();
        self.reader = None;
        self.marks.clear();
        self.progress_due = None;
        self.fed.clear();
        self.queue.keep_only_filters();
        if self.in_tree {
            let sends_all = self.sends_all;
            self.queue.push(Message::View { view, sends_all });
        }
    }

    pub fn want(&self, origin: GatewayId) -> Option<&Want> {
        let found = self.wants.binary_search_by_key(&origin, |want| want.origin);
        found.ok().map(|at| &self.wants[at])
    }

    /// Whether anyone on the other side has yet to come to this place.
    pub fn lacks(&self, place: Place) -> bool {
        let want = self.want(place.origin);
        match want.and_then(|want| want.after) {
            Some(after) if place.seq > after => true,
            Some(_) => !place.backlog && want.is_some_and(|want| want.look_back.is_some()),
            None => !place.backlog,
        }
    }

    /// Has a progress message sent by this time.
    pub fn report_by(&mut self, due: Duration) {
        self.progress_due = Some(self.progress_due.map_or(due, |earlier| earlier.min(due)));
    }

    /// Queues the progress that is pending.
    pub fn report(&mut self) {
        if self.progress_due.take().is_some() {
            let marks = std::mem::take(&mut self.marks).into_iter().collect();
            self.queue.push(Message::Progress(marks));
        }
    }

    pub fn status(&self) -> LinkStatus {
        LinkStatus {
            neighbour: self.neighbour,
            in_tree: self.in_tree,
            subscriptions_sent: self.subscriptions.offer.sent(),
            subscriptions_received: self.subscriptions.held.len(),
            advertisements_sent: self.advertisements.offer.sent(),
            advertisements_received: self.advertisements.held.len(),
            queued_bytes: self.queue.bytes(),
        }
    }
}
