//! Starts a view whenever the tree changes, and takes its three steps on every tree link.
//!
//! A gateway takes a step on a link once it has heard that step on all its other tree links. So
//! each step starts at the leaves, crosses each link once each way, and speaks for a whole side.

use super::{Fault, Router, link::Step};
use crate::{
    GatewayId, Message,
    message::{View, Want},
};
use std::collections::BTreeMap;

impl Router {
    /// Brings the tree up to date, and begins a new view if this one is over.
    pub(super) fn update_view(&mut self) {
        let own = self.own_record();
        if std::mem::take(&mut self.tree_stale) {
            let survey = self.topology.survey(&own, self.now);
            for id in survey.dropped {
                self.cursors.remove(&id);
            }
            // A new neighbour is told only of reachable gateways, so it may lack these.
            for id in survey.returned {
                self.flood(id);
            }
            self.changed = true;
        }
        let tree = self.topology.digest();
        if self.view_broken || tree != self.view.tree || self.highest_round > self.view.round {
            let round = self.view.round.saturating_add(1).max(self.highest_round);
            self.begin(View { round, tree });
        }
    }

    fn begin(&mut self, view: View) {
        self.view = view;
        self.view_broken = false;
        self.changed = true;
        let peers: Vec<_> = self.links.keys().copied().collect();
        for peer in peers {
            self.set_in_tree(peer, self.topology.via(peer) == Some(peer));
        }
        for link in self.links.values_mut() {
            link.begin(view);
        }
        self.waves.begin_view();
    }

    /// The tree links on which a step has not been heard. Two are as good as all.
    fn awaited(&self, step: Step) -> Vec<GatewayId> {
        let tree = self.links.iter().filter(|(_, link)| link.in_tree);
        let silent = tree.filter(|(_, link)| !link.has_heard(self.view, step));
        silent.map(|(&peer, _)| peer).take(2).collect()
    }

    /// Whether every gateway's subscriptions and cursors have arrived, so that events may flow.
    pub(super) fn is_live(&self) -> bool {
        (self.links.values()).all(|link| !link.in_tree || link.reader.is_some())
    }

    pub(super) fn on_step(&mut self, from: GatewayId, step: Step) -> Result<(), Fault> {
        match self
            .links
            .get_mut(&from)
            .and_then(|link| link.heard.as_mut())
        {
            Some((_, last)) if *last as u8 + 1 == step as u8 => *last = step,
            _ => return Err(Fault::Protocol("a step out of turn")),
        }
        self.changed |= step == Step::CaughtUp;
        // At once, because the next message may be an event that has to follow these steps.
        self.take_steps();
        Ok(())
    }

    pub(super) fn on_resume(&mut self, from: GatewayId, wants: Vec<Want>) -> Result<(), Fault> {
        let known = |id| id == self.settings.id || self.topology.via(id).is_some();
        if !wants.is_sorted_by(|a, b| a.origin < b.origin) || !wants.iter().all(|w| known(w.origin))
        {
            return Err(Fault::Protocol("cursors that do not fit the tree"));
        }
        if let Some(link) = self.links.get_mut(&from) {
            link.wants = wants;
            link.resumed_at = self.now;
        }
        self.on_step(from, Step::Resumed)
    }

    pub(super) fn take_steps(&mut self) {
        for peer in self.ready_for(Step::Advertised) {
            self.say(peer, Step::Advertised, Message::Advertised);
        }
        // Which subscriptions go over a link depends on the advertisements behind it.
        let mut resuming = self.ready_for(Step::Resumed);
        resuming.retain(|peer| self.links[peer].has_heard(self.view, Step::Advertised));
        for (peer, wants) in self.wants_behind(&resuming) {
            self.say(peer, Step::Resumed, Message::Resume(wants));
        }
        if !self.is_live() && self.awaited(Step::Resumed).is_empty() {
            self.start_readers();
        }
        for peer in self.ready_for(Step::CaughtUp) {
            if let Some(link) = self.links.get_mut(&peer)
                && link.reader.as_ref().is_some_and(|r| r.has_caught_up())
            {
                link.report();
                self.say(peer, Step::CaughtUp, Message::CaughtUp);
            }
        }
    }

    /// The links whose next step this is, and for which it has been heard on all others.
    fn ready_for(&self, step: Step) -> Vec<GatewayId> {
        let next = self.links.iter();
        let next = next.filter(|(_, link)| link.in_tree && link.said as u8 + 1 == step as u8);
        let mut ready: Vec<_> = next.map(|(&peer, _)| peer).collect();
        if !ready.is_empty() {
            let awaited = self.awaited(step);
            ready.retain(|peer| awaited.iter().all(|other| other == peer));
        }
        ready
    }

    fn say(&mut self, peer: GatewayId, step: Step, message: Message) {
        if let Some(link) = self.links.get_mut(&peer) {
            link.said = step;
            link.send_filters();
            link.queue.push(message);
        }
    }

    /// For each of these links, what this side needs of the logs behind it.
    fn wants_behind(&self, peers: &[GatewayId]) -> BTreeMap<GatewayId, Vec<Want>> {
        let mut wants: BTreeMap<_, _> = peers.iter().map(|&peer| (peer, Vec::new())).collect();
        if wants.is_empty() {
            return wants;
        }
        for (&origin, route) in self.topology.routes() {
            let Some(list) = wants.get_mut(&route.via) else {
                continue;
            };
            let others = self.links.values().filter(|l| l.neighbour.id != route.via);
            let theirs = others.filter_map(|link| {
                let want = link.want(origin)?;
                let waited = self.now - link.resumed_at;
                let look_back = want.look_back.map(|age| age.saturating_add(waited));
                Some(Want { look_back, ..*want })
            });
            list.extend(theirs.chain(self.own_want(origin)).reduce(|a, b| Want {
                origin,
                after: a.after.into_iter().chain(b.after).min(),
                look_back: a.look_back.max(b.look_back),
            }));
        }
        wants
    }

    /// A gateway that subscribes to nothing has no log read again for it.
    fn own_want(&self, origin: GatewayId) -> Option<Want> {
        let subscribed_for = self.filters.subscribed_for(self.now)?;
        let after = self.cursors.get(&origin).copied();
        let known_for = self.now - self.topology.met(origin).unwrap_or(self.now);
        let longest = self.settings.look_back.saturating_add(known_for);
        Some(Want {
            origin,
            after,
            look_back: after.is_none().then_some(subscribed_for.min(longest)),
        })
    }
}
