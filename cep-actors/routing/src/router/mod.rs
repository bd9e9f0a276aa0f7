//! One gateway's part in routing, as a state machine.
//!
//! Events flow only while neighbours agree on a *view*: a spanning tree and a round. Whenever
//! the tree changes, everyone drops what is under way and takes three steps on each tree link
//! (`views`), after which every origin reads its log again from the lowest cursor (`log`).
//! So filters, events and waves only ever deal with a fixed tree of ordered links.

mod asked;
mod events;
mod filters;
mod history;
mod link;
mod log;
mod offer;
mod queue;
mod records;
#[cfg(test)]
mod tests;
mod types;
mod views;
mod waves;

pub use types::{
    Action, Fault, Forwarding, Gateway, LinkStatus, NoteTooLong, Settings, Stored, Upward, Warning,
};

use crate::{
    GatewayId, MAX_LINKS, Message, Neighbour, Role,
    message::View,
    topology::{MAX_NAME_BYTES, Topology},
};
use filters::Kind;
use link::{Link, Step};
use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

/// Routes filters and events for one gateway. Tell it what happens, then [`poll`](Self::poll) it
/// until it has nothing more to do.
///
/// The caller owns the connections, the clock, and a log of the events published here, numbered
/// from 1. It serves its own subscribers from that log itself: only others' events are delivered.
///
/// ```
/// use cedro_routing::{Action, GatewayId, Router, Settings, Stored};
///
/// let mut router = Router::new(Settings::new(GatewayId(1), "hall"), Stored::default());
/// router.subscribe("Door(open = true)".parse()?);
/// let flush = router.flush();
/// // There is nobody else to wait for.
/// assert_eq!(router.poll(), Some(Action::Flushed(flush)));
/// assert_eq!(router.poll(), None);
/// # Ok::<(), cedro_routing::FilterError>(())
/// ```
#[derive(Debug)]
pub struct Router {
    settings: Settings,
    now: Duration,
    own: records::Own,
    topology: Topology,
    view: View,
    /// The highest round that a neighbour has named.
    highest_round: u64,
    /// A tree link went down, so the view is over even if the tree is the same again.
    view_broken: bool,
    /// The tree has to be derived again.
    tree_stale: bool,
    links: BTreeMap<GatewayId, Link>,
    filters: filters::Tables,
    log: log::Log,
    waves: waves::Waves,
    /// For each origin, the number up to which all that is wanted here has been delivered.
    cursors: BTreeMap<GatewayId, u64>,
    congested: bool,
    /// [`Action::Changed`] is owed.
    changed: bool,
    /// Something has happened since the last `settle`.
    unsettled: bool,
    actions: VecDeque<Action>,
}

impl Router {
    /// A router without links, at time zero. Give it the subscriptions that it had in its last
    /// run before the first link comes up, or their events are passed over.
    pub fn new(mut settings: Settings, stored: Stored) -> Self {
        let name = &mut settings.name;
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        settings.window = settings.window.max(1);
        let mut topology = Topology::default();
        for record in stored.known {
            if record.id != settings.id {
                topology.remember(record);
            }
        }
        Self {
            now: Duration::ZERO,
            own: records::Own::new(&settings, stored.version),
            topology,
            view: View::default(),
            highest_round: 0,
            view_broken: false,
            tree_stale: false,
            links: BTreeMap::new(),
            filters: filters::Tables::new(!stored.cursors.is_empty()),
            log: log::Log::new(stored.head),
            waves: waves::Waves::default(),
            cursors: stored.cursors.into_iter().collect(),
            congested: false,
            changed: false,
            unsettled: false,
            actions: VecDeque::new(),
            settings,
        }
    }

    /// Sets the time since the router was made. Call it on every waking, before anything else,
    /// and at the [`deadline`](Self::deadline).
    pub fn tick(&mut self, now: Duration) {
        self.now = self.now.max(now);
        self.unsettled |= self.deadline().is_some_and(|due| due <= self.now);
    }

    /// When there is next something to do, even if nothing else happens.
    pub fn deadline(&self) -> Option<Duration> {
        let progress = self.links.values().filter_map(|link| link.progress_due);
        progress.chain(self.own.outbid_due).min()
    }

    /// A connection is ready. It replaces any other to the same gateway, none of whose messages
    /// may be passed in from now on.
    pub fn link_up(&mut self, neighbour: Neighbour) {
        let peer = neighbour.id;
        self.link_down(peer);
        if peer == self.settings.id {
            return self.close(peer, Fault::Loop);
        }
        if self.links.len() >= MAX_LINKS {
            return self.close(peer, Fault::TooManyLinks);
        }
        let sends_all = neighbour.role == Role::Parent && self.settings.upward == Upward::All;
        let mut link = Link::new(neighbour, sends_all);
        link.records_owed.extend(self.topology.routes().keys());
        link.records_owed.insert(self.settings.id);
        self.links.insert(peer, link);
        self.filters_at_link_up(peer, sends_all);
        self.revise_own_record();
    }

    /// A connection is lost.
    pub fn link_down(&mut self, peer: GatewayId) {
        let Some(link) = self.links.remove(&peer) else {
            return;
        };
        self.view_broken |= link.in_tree;
        self.filters_at_link_down(&link);
        self.actions
            .retain(|action| !matches!(action, Action::Send(to, _) if *to == peer));
        self.revise_own_record();
    }

    /// A neighbour has sent a message. One from a link that is not up is ignored.
    pub fn receive(&mut self, from: GatewayId, message: Message) {
        self.unsettled = true;
        if let Err(fault) = self.handle(from, message) {
            self.close(from, fault);
        }
    }

    /// While this is set, neighbours get no more credit, so deliveries stop after at most a
    /// window from each. Set it while too many of them wait to be stored.
    pub fn set_congested(&mut self, congested: bool) {
        self.unsettled |= self.congested != congested;
        self.congested = congested;
    }

    /// The next thing to do.
    pub fn poll(&mut self) -> Option<Action> {
        while self.actions.is_empty() && std::mem::take(&mut self.unsettled) {
            self.settle();
        }
        self.actions.pop_front()
    }

    /// The other gateways that are reachable or have been, in order of id. Ask at an
    /// [`Action::Changed`] or after the last poll: in between it may be ahead of the deliveries.
    pub fn gateways(&self) -> Vec<Gateway> {
        let describe = |record: &std::sync::Arc<crate::Record>| {
            let route = self.topology.routes().get(&record.id).copied();
            let link = route.and_then(|route| self.links.get(&route.via));
            Gateway {
                record: record.clone(),
                route,
                caught_up: link.is_some_and(|link| link.has_heard(self.view, Step::CaughtUp)),
            }
        };
        self.topology.listed().map(describe).collect()
    }

    /// Stops listing an unreachable gateway, until it returns. Says whether there was one.
    pub fn forget(&mut self, id: GatewayId) -> bool {
        let forgotten = self.topology.forget(id);
        self.changed |= forgotten;
        self.unsettled = true;
        forgotten
    }

    /// The links that are up, in order of id.
    pub fn links(&self) -> Vec<LinkStatus> {
        self.links.values().map(Link::status).collect()
    }

    fn handle(&mut self, from: GatewayId, message: Message) -> Result<(), Fault> {
        if !matches!(message, Message::Records(_) | Message::View { .. }) {
            self.update_view();
        }
        let Some(link) = self.links.get_mut(&from) else {
            return Ok(());
        };
        if message.is_event() {
            link.queue.charge(message.weight())?;
        }
        let current = link.has_heard(self.view, Step::Begun);
        match message {
            Message::Records(records) => self.on_records(from, &records),
            Message::Credit(bytes) => {
                link.queue.add_credit(bytes);
                Ok(())
            }
            Message::View { view, sends_all } => {
                link.hear_view(view, sends_all);
                self.highest_round = self.highest_round.max(view.round);
                self.changed |= current;
                Ok(())
            }
            Message::Advertisements(changes) => self.on_filters(from, Kind::Advertisement, changes),
            Message::Subscriptions(changes) => self.on_filters(from, Kind::Subscription, changes),
            // The only step that a neighbour can take in a view that has not begun here yet.
            Message::Advertised => self.on_step(from, Step::Advertised),
            // Left over from an earlier view: the logs and the waves will send it again.
            _ if !current => Ok(()),
            Message::Resume(wants) => self.on_resume(from, wants),
            _ if !self.is_live() => Err(Fault::Protocol("traffic before the link had resumed")),
            Message::CaughtUp => self.on_step(from, Step::CaughtUp),
            Message::Event { place, event } => self.on_event(from, place, event),
            Message::Gap { place, after } => self.on_gap(from, place, after),
            Message::Progress(marks) => self.on_progress(from, marks),
            Message::Probe(wave) => self.on_probe(from, wave),
            Message::Echo(wave) => self.on_echo(from, wave),
        }
    }

    /// Works out all that follows from what has happened.
    fn settle(&mut self) {
        self.outbid_if_due();
        self.update_view();
        self.send_records();
        self.pass_over_unwanted();
        self.take_steps();
        self.send_filters();
        if std::mem::take(&mut self.changed) {
            self.actions.push_back(Action::Changed);
        }
        self.run_waves();
        self.send_progress_if_due();
        self.drain_queues();
        self.ask_for_page();
    }

    fn close(&mut self, peer: GatewayId, fault: Fault) {
        self.link_down(peer);
        self.actions.push_back(Action::Close(peer, fault));
    }
}
