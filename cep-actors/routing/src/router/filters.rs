//! Spreads advertisements over the tree, and subscriptions toward the advertisements.
//!
//! Subscription forwarding is the case in which a gateway advertises `*`. That is why gateways
//! with different settings need no agreement.

use super::{
    Fault, Forwarding, Router,
    link::{Link, Step},
    offer::Held,
};
use crate::{Event, Filter, GatewayId, Index, Message, message::Changes, topology::MAX_TYPES};
use std::{collections::BTreeMap, time::Duration};

/// The most bytes of filters of one kind that are held for a neighbour.
const MAX_FILTER_TEXT: usize = 64 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Advertisement,
    Subscription,
}

const KINDS: [Kind; 2] = [Kind::Advertisement, Kind::Subscription];

/// Filters, and how often each was given.
#[derive(Debug, Default)]
struct Counted(BTreeMap<Filter, usize>);

impl Counted {
    /// Says whether the filter is new.
    fn add(&mut self, filter: &Filter) -> bool {
        let count = self.0.entry(filter.clone()).or_default();
        *count += 1;
        *count == 1
    }

    /// Says whether the filter is gone now, if it was there.
    fn remove(&mut self, filter: &Filter) -> Option<bool> {
        let count = self.0.get_mut(filter)?;
        *count -= 1;
        Some(*count == 0 && self.0.remove(filter).is_some())
    }
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    subscriptions: Counted,
    advertisements: Counted,
    /// Who wants what: neighbours, and this gateway under its own id.
    pub wanted: Index<GatewayId>,
    advertised: Index<()>,
    /// Since when there have been subscriptions here, unless they are from an earlier run.
    subscribed_at: Option<Duration>,
    /// There was an earlier run, and no link has been up in this one.
    restoring: bool,
}

impl Tables {
    pub fn new(restoring: bool) -> Self {
        Self {
            restoring,
            ..Self::default()
        }
    }

    pub fn own_advertisements(&self) -> impl Iterator<Item = &Filter> {
        self.advertisements.0.keys()
    }

    /// For how long there have been subscriptions here, if there are any.
    pub fn subscribed_for(&self, now: Duration) -> Option<Duration> {
        let age = self.subscribed_at.map_or(Duration::MAX, |at| now - at);
        (!self.subscriptions.0.is_empty()).then_some(age)
    }
}

impl Router {
    /// Asks for the events that a filter accepts. That is in effect everywhere once a
    /// [`flush`](Self::flush) begun afterwards is complete. Equal filters are counted.
    pub fn subscribe(&mut self, filter: Filter) {
        if self.filters.subscriptions.0.is_empty() {
            self.filters.subscribed_at = (!self.filters.restoring).then_some(self.now);
        }
        if self.filters.subscriptions.add(&filter) {
            self.index(self.settings.id, &filter, true);
            self.offer(self.settings.id, Kind::Subscription, &filter, true);
        }
    }

    /// Undoes one [`subscribe`](Self::subscribe), and says whether there was one.
    pub fn unsubscribe(&mut self, filter: &Filter) -> bool {
        let gone = self.filters.subscriptions.remove(filter);
        if gone == Some(true) {
            self.index(self.settings.id, filter, false);
            self.offer(self.settings.id, Kind::Subscription, filter, false);
        }
        gone.is_some()
    }

    /// Announces events that will be published here. Under advertisement forwarding the log then
    /// waits until the subscriptions to them have come. Equal filters are counted.
    pub fn advertise(&mut self, filter: Filter) {
        if self.filters.advertisements.add(&filter) {
            self.filters.advertised.insert(filter.clone(), ());
            self.revise_own_record();
            if self.settings.forwarding == Forwarding::Advertisements {
                self.offer(self.settings.id, Kind::Advertisement, &filter, true);
                self.waves.await_subscriptions();
            }
        }
    }

    /// Undoes one [`advertise`](Self::advertise), and says whether there was one.
    pub fn unadvertise(&mut self, filter: &Filter) -> bool {
        let gone = self.filters.advertisements.remove(filter);
        if gone == Some(true) {
            self.filters.advertised.remove(filter, &());
            self.revise_own_record();
            if self.settings.forwarding == Forwarding::Advertisements {
                self.offer(self.settings.id, Kind::Advertisement, filter, false);
            }
        }
        gone.is_some()
    }

    /// Whether others rely on every event from here being advertised.
    pub(super) fn must_advertise(&self) -> bool {
        self.own.complete || self.settings.forwarding == Forwarding::Advertisements
    }

    /// Advertises an event's type, unless an advertisement accepts the event.
    pub(super) fn advertise_for(&mut self, event: &Event) {
        if self.filters.advertised.matching(event).is_empty() {
            let filter = Filter::of_type(&event.event_type);
            let has_room = self.filters.advertisements.0.len() < MAX_TYPES;
            let fits = event.event_type.len() <= crate::topology::MAX_NAME_BYTES;
            match has_room && fits && filter.accepts(event) {
                true => self.advertise(filter),
                false => self.advertise(Filter::all()),
            }
        }
    }

    pub(super) fn filters_at_link_up(&mut self, peer: GatewayId, sends_all: bool) {
        self.filters.restoring = false;
        if sends_all {
            self.hold(peer, Kind::Subscription, &Filter::all(), true);
        }
    }

    pub(super) fn filters_at_link_down(&mut self, link: &Link) {
        for filter in link.subscriptions.held.iter() {
            self.index(link.neighbour.id, filter, false);
        }
        if link.in_tree {
            let peer = link.neighbour.id;
            for filter in link.advertisements.held.iter() {
                self.offer(peer, Kind::Advertisement, filter, false);
            }
            for filter in link.subscriptions.held.iter() {
                self.offer(peer, Kind::Subscription, filter, false);
            }
        }
    }

    /// A link's filters count for the other links only while it is in the tree.
    pub(super) fn set_in_tree(&mut self, peer: GatewayId, in_tree: bool) {
        if self.links.get(&peer).is_none_or(|l| l.in_tree == in_tree) {
            return;
        }
        let Some(mut link) = self.links.remove(&peer) else {
            return;
        };
        link.in_tree = in_tree;
        for kind in KINDS {
            let is_offered = link.is_offered(kind);
            let exchange = link.exchange(kind);
            for filter in exchange.held.iter() {
                self.offer(peer, kind, filter, in_tree);
            }
            exchange.offer.clear();
            if is_offered {
                for filter in self.own_filters(kind) {
                    exchange.offer.set(&filter, true);
                }
                for other in self.links.values_mut().filter(|other| other.in_tree) {
                    for filter in other.exchange(kind).held.iter() {
                        exchange.offer.set(filter, true);
                    }
                }
            }
        }
        self.links.insert(peer, link);
    }

    fn own_filters(&self, kind: Kind) -> Vec<Filter> {
        let own = match (kind, self.settings.forwarding) {
            (Kind::Advertisement, Forwarding::Subscriptions) => return vec![Filter::all()],
            (Kind::Advertisement, Forwarding::Advertisements) => &self.filters.advertisements,
            (Kind::Subscription, _) => &self.filters.subscriptions,
        };
        own.0.keys().cloned().collect()
    }

    pub(super) fn on_filters(
        &mut self,
        from: GatewayId,
        kind: Kind,
        changes: Changes,
    ) -> Result<(), Fault> {
        let mut advertisements = Held::default();
        for (filters, present) in [(changes.added, true), (changes.removed, false)] {
            for filter in filters {
                if self.hold(from, kind, &filter, present) && kind == Kind::Advertisement {
                    advertisements.set(&filter, true);
                }
            }
        }
        let Some(link) = self.links.get_mut(&from) else {
            return Ok(());
        };
        if !advertisements.is_empty() {
            link.subscriptions.offer.reconsider(&advertisements);
        }
        let held = &link.exchange(kind).held;
        match held.len() > self.settings.most_filters || held.bytes() > MAX_FILTER_TEXT {
            true => Err(Fault::TooManyFilters),
            false => Ok(()),
        }
    }

    /// Adds or removes a neighbour's filter, and says whether that changed anything.
    fn hold(&mut self, peer: GatewayId, kind: Kind, filter: &Filter, present: bool) -> bool {
        let Some(link) = self.links.get_mut(&peer) else {
            return false;
        };
        let changed = link.exchange(kind).held.set(filter, present);
        if changed && link.in_tree {
            self.offer(peer, kind, filter, present);
        }
        if changed && kind == Kind::Subscription {
            self.index(peer, filter, present);
        }
        changed
    }

    fn index(&mut self, who: GatewayId, filter: &Filter, present: bool) {
        match present {
            true => self.filters.wanted.insert(filter.clone(), who),
            false => self.filters.wanted.remove(filter, &who),
        };
    }

    /// Adds a filter to the offers of all links but the one that it came from, or removes it.
    fn offer(&mut self, source: GatewayId, kind: Kind, filter: &Filter, present: bool) {
        self.unsettled = true;
        for (&peer, link) in &mut self.links {
            if peer != source && link.is_offered(kind) {
                link.exchange(kind).offer.set(filter, present);
            }
        }
    }

    pub(super) fn send_filters(&mut self) {
        self.links.values_mut().for_each(Link::send_filters);
    }
}

impl Link {
    fn is_offered(&self, kind: Kind) -> bool {
        self.in_tree && !(kind == Kind::Subscription && self.gets_all)
    }

    /// Queues the changes to this side's filters. Until a view's step they are held back: a part
    /// of this side is still missing, and its filters would be withdrawn only to be sent again.
    pub(super) fn send_filters(&mut self) {
        if self.said >= Step::Advertised {
            for changes in self.advertisements.offer.take_changes(|_| true) {
                self.queue.push(Message::Advertisements(changes));
            }
        }
        if self.said >= Step::Resumed {
            let is_of_use = |filter: &Filter| self.advertisements.held.overlaps(filter);
            for changes in self.subscriptions.offer.take_changes(is_of_use) {
                self.queue.push(Message::Subscriptions(changes));
            }
        }
    }
}
