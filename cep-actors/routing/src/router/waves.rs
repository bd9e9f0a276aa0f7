//! Waves that go out over the tree behind the asker's filters, and come back behind the others'
//! filters and events.

use super::{Action, Fault, Router};
use crate::{
    GatewayId, Message,
    message::{Purpose, Wave},
};
use std::collections::{BTreeMap, BTreeSet};

/// This gateway's requests for one purpose, by number. One wave serves all made before it.
#[derive(Debug, Default)]
struct Requests {
    made: u64,
    served: u64,
}

/// A wave that has passed here and has not come back.
#[derive(Debug)]
struct Passage {
    /// The neighbour that it came from, or this gateway.
    from: GatewayId,
    awaited: BTreeSet<GatewayId>,
    /// At the asker, the last request that it serves. Elsewhere, how much of the log its echo
    /// has to follow.
    through: u64,
}

#[derive(Debug, Default)]
pub(super) struct Waves {
    advertise: Requests,
    flush: Requests,
    passing: BTreeMap<Wave, Passage>,
}

impl Waves {
    /// Flushes start again. Advertisements need no wave, because the view's steps carry them.
    pub fn begin_view(&mut self) {
        self.passing.clear();
        self.advertise.served = self.advertise.made;
    }

    pub fn await_subscriptions(&mut self) {
        self.advertise.made += 1;
    }

    pub fn awaits_subscriptions(&self) -> bool {
        self.advertise.served < self.advertise.made
    }

    fn requests(&mut self, purpose: Purpose) -> &mut Requests {
        match purpose {
            Purpose::Advertise => &mut self.advertise,
            Purpose::Flush => &mut self.flush,
        }
    }
}

impl Router {
    /// Begins a flush, and gives its number. [`Action::Flushed`] follows once every reachable
    /// gateway has this one's present filters, and all that they have logged by now has been
    /// delivered. It outlasts changes of the tree, and waits for a link that has just come up.
    pub fn flush(&mut self) -> u64 {
        self.unsettled = true;
        self.waves.flush.made += 1;
        self.waves.flush.made
    }

    pub(super) fn on_probe(&mut self, from: GatewayId, wave: Wave) -> Result<(), Fault> {
        if self.topology.via(wave.asker) != Some(from) || self.waves.passing.contains_key(&wave) {
            return Err(Fault::Protocol("a wave that cannot come from there"));
        }
        let through = match wave.purpose {
            // It must not wait for the log, which may itself be waiting for such a wave.
            Purpose::Advertise => 0,
            Purpose::Flush => self.log.head,
        };
        self.spread(wave, from, through);
        Ok(())
    }

    pub(super) fn on_echo(&mut self, from: GatewayId, wave: Wave) -> Result<(), Fault> {
        let passage = self.waves.passing.get_mut(&wave);
        match passage.is_some_and(|passage| passage.awaited.remove(&from)) {
            true => Ok(()),
            false => Err(Fault::Protocol("the echo of no wave")),
        }
    }

    fn spread(&mut self, wave: Wave, from: GatewayId, through: u64) {
        let mut awaited = BTreeSet::new();
        for (&peer, link) in &mut self.links {
            if link.in_tree && peer != from {
                link.send_filters();
                link.queue.push(Message::Probe(wave));
                awaited.insert(peer);
            }
        }
        let passage = Passage {
            from,
            awaited,
            through,
        };
        self.waves.passing.insert(wave, passage);
    }

    /// Starts the waves that are asked for, and sends back those that are complete. The filters
    /// must have been queued.
    pub(super) fn run_waves(&mut self) {
        let asker = self.settings.id;
        for purpose in [Purpose::Advertise, Purpose::Flush] {
            let wave = Wave { asker, purpose };
            let Requests { made, served } = *self.waves.requests(purpose);
            if served < made && !self.waves.passing.contains_key(&wave) && self.may_start(purpose) {
                self.spread(wave, asker, made);
            }
        }
        let is_complete = |_: &Wave, passage: &mut Passage| {
            let reader = (self.links.get(&passage.from)).and_then(|link| link.reader.as_ref());
            passage.awaited.is_empty() && reader.is_none_or(|r| r.position >= passage.through)
        };
        let complete: Vec<_> = self.waves.passing.extract_if(.., is_complete).collect();
        for (wave, passage) in complete {
            if let Some(link) = self.links.get_mut(&passage.from) {
                if wave.purpose == Purpose::Flush {
                    link.report();
                }
                link.queue.push(Message::Echo(wave));
            } else {
                self.waves.requests(wave.purpose).served = passage.through;
                // More may have been asked for meanwhile.
                self.unsettled = true;
                if wave.purpose == Purpose::Flush {
                    self.actions.push_back(Action::Flushed(passage.through));
                }
            }
        }
    }

    fn may_start(&self, purpose: Purpose) -> bool {
        let has_joined = |&peer| self.topology.via(peer).is_some();
        self.is_live() && (purpose == Purpose::Advertise || self.links.keys().all(has_joined))
    }
}
