//! Simulated links, and their faults. Each end learns of a change at its own time.

use super::{Network, Task};
use crate::{GatewayId, Message, Neighbour, Role};
use std::{collections::VecDeque, time::Duration};

#[derive(Debug)]
enum Signal {
    Up,
    Message(Message),
    Down,
}

/// One direction of a link.
#[derive(Debug)]
pub(super) struct Wire {
    /// The sender, as the receiver describes it.
    sender: Neighbour,
    is_cut: bool,
    /// The sender knows of the present connection. What it sends on an earlier one is lost.
    is_open: bool,
    signals: VecDeque<Signal>,
}

impl Network {
    /// Links two gateways. `role` is what `to` is to `from`.
    pub fn link(&mut self, from: usize, to: usize, role: Role, latency: Duration) {
        for (sender, receiver, role) in [(to, from, role), (from, to, Role::Peer)] {
            let id = GatewayId(sender as u64);
            let wire = Wire {
                sender: Neighbour { id, role, latency },
                is_cut: false,
                is_open: false,
                signals: VecDeque::new(),
            };
            self.wires.insert((sender, receiver), wire);
        }
        self.reconnect(from, to);
    }

    /// Makes links of 1 ms in a new network, and settles it. The gateways are handed each other's
    /// records, so that flood is not counted: with 1,000 of them it would take most of the time.
    pub fn wire_up(&mut self, links: impl IntoIterator<Item = (usize, usize, Role)>) {
        for (from, to, role) in links {
            self.link(from, to, role, Duration::from_millis(1));
            self.carry(from, to);
            self.carry(to, from);
        }
        let routers = self.hosts.iter_mut().filter_map(|h| h.router.as_mut());
        let mut routers: Vec<_> = routers.collect();
        let records: Vec<_> = routers.iter_mut().map(|r| r.own_record()).collect();
        routers.iter_mut().for_each(|r| r.preload(&records));
        self.settle();
    }

    /// Cuts a link. What is on it is lost.
    pub fn cut(&mut self, a: usize, b: usize) {
        self.set_cut(a, b, true);
    }

    /// Mends a link that was cut. One that was not is replaced by a new connection.
    pub fn mend(&mut self, a: usize, b: usize) {
        self.set_cut(a, b, false);
    }

    /// Ends a gateway's router. Its log, cursors and filters are kept.
    pub fn kill(&mut self, at: usize) {
        self.hosts[at].kill();
        self.reconnect_all(at);
    }

    /// Gives a gateway a new router, killing any that it has.
    pub fn restart(&mut self, at: usize) {
        self.hosts[at].kill();
        self.hosts[at].restart(self.now);
        self.reconnect_all(at);
    }

    fn set_cut(&mut self, a: usize, b: usize, is_cut: bool) {
        for ends in [(a, b), (b, a)] {
            self.wires.entry(ends).and_modify(|w| w.is_cut = is_cut);
        }
        self.reconnect(a, b);
    }

    fn reconnect_all(&mut self, at: usize) {
        let wires = self.wires.range((at, 0)..(at + 1, 0));
        for peer in wires.map(|(ends, _)| ends.1).collect::<Vec<_>>() {
            self.reconnect(at, peer);
        }
    }

    /// Ends the connection between two gateways, and makes another if it can be made.
    fn reconnect(&mut self, a: usize, b: usize) {
        for (from, to) in [(a, b), (b, a)] {
            if let Some(wire) = self.wires.get_mut(&(from, to)) {
                let both_run = [a, b].iter().all(|&at| self.hosts[at].router.is_some());
                wire.is_open = false;
                wire.signals = VecDeque::from([match both_run && !wire.is_cut {
                    true => Signal::Up,
                    false => Signal::Down,
                }]);
                self.tasks.push_back(Task::Carry { from, to });
            }
        }
    }

    pub(super) fn send(&mut self, from: usize, to: usize, message: Message) {
        if let Some(wire) = self.wires.get_mut(&(from, to)).filter(|wire| wire.is_open) {
            wire.signals.push_back(Signal::Message(message));
            self.tasks.push_back(Task::Carry { from, to });
        }
    }

    pub(super) fn carry(&mut self, from: usize, to: usize) {
        let Some(wire) = self.wires.get_mut(&(from, to)) else {
            return;
        };
        let sender = wire.sender;
        match wire.signals.pop_front() {
            Some(Signal::Up) => {
                self.wires
                    .entry((to, from))
                    .and_modify(|w| w.is_open = true);
                self.tell(to, |router| router.link_up(sender));
            }
            Some(Signal::Message(message)) => self.tell(to, |r| r.receive(sender.id, message)),
            Some(Signal::Down) => self.tell(to, |router| router.link_down(sender.id)),
            None => {}
        }
    }
}
