//! What the clauses above an operand need of its occurrences.
//!
//! A link keeps an occurrence's times, its order among those of its part, and whether it starts or
//! ends at a timer. It loses which input of its time it started or ended at.

use super::Sites;
use super::facts::{Extent, Facts, Rank, SiteSet};
use crate::checked::{Clause, ClauseKind, Policy};

/// What may become of several occurrences that end at one position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ties {
    /// They may come one after another, in any order.
    Shuffled,
    /// They may come one after another, in order of their starts.
    Spread,
    /// They must stay together.
    Kept,
}

/// How much of a start's position is needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Start {
    /// Its time.
    Time,
    /// Also its order with the positions of the other operands.
    Compared,
    /// Also its order with the starts of the operand's other occurrences.
    Exact,
}

#[derive(Clone)]
pub(super) struct Demand<'a> {
    pub ties: Ties,
    pub start: Start,
    /// Whether the order of occurrences with different keys matters.
    pub mixes_keys: bool,
    /// The sites behind all that its occurrences can meet.
    pub company: SiteSet<'a>,
}

impl<'a> Demand<'a> {
    /// Of matches that no query reads.
    pub const NONE: Self = Self {
        ties: Ties::Shuffled,
        start: Start::Time,
        mixes_keys: false,
        company: SiteSet::new(),
    };

    pub fn everything(company: SiteSet<'a>) -> Self {
        Self {
            ties: Ties::Kept,
            start: Start::Exact,
            mixes_keys: true,
            company,
        }
    }

    /// Adds that of another reader of the same matches.
    pub fn include(&mut self, other: &Self) {
        self.ties = self.ties.max(other.ties);
        self.mixes_keys |= other.mixes_keys;
        self.company.extend(&other.company);
    }

    /// On a query's clause, if this is the demand on its matches.
    pub fn on_clause(&self, policy: Policy) -> Self {
        let mut demand = self.clone();
        if policy == Policy::Once || self.ties != Ties::Shuffled {
            (demand.ties, demand.start) = (Ties::Kept, Start::Exact);
        }
        demand
    }

    /// On an operand, if this is the demand on its clause.
    pub fn on_operand(
        &self,
        (clause, facts): (&Clause, &Facts<'a>),
        port: usize,
        policy: Policy,
    ) -> Self {
        use ClauseKind as Kind;
        let mut demand = self.clone();
        let others = (facts.operands.iter().enumerate()).filter(|&(other, _)| other != port);
        for (_, other) in others {
            // A clock reads no input, and ticks here.
            let clock = other.sites.is_empty().then_some(Sites::HERE);
            (demand.company).extend(other.sites.iter().copied().chain(clock));
        }
        let cancels = clause.operands[port].negated
            && matches!(
                clause.kind,
                Kind::Sequence(_) | Kind::Unless(_) | Kind::CancelWhen
            );
        if cancels {
            return Self {
                company: demand.company,
                ..Self::NONE
            };
        }
        let has_list = clause.operands.iter().any(|operand| operand.listed);
        let own = match (clause.kind, port) {
            (Kind::While | Kind::Lookup | Kind::Snapshot | Kind::Throttle(_), 1..) => {
                (Ties::Kept, Some(Start::Time))
            }
            (Kind::Any | Kind::Unless(_) | Kind::While | Kind::Lookup, _) => (Ties::Shuffled, None),
            (Kind::CancelWhen, _) => (Ties::Shuffled, Some(Start::Compared)),
            (Kind::Sequence(_) | Kind::AtLeast(..), _) if policy != Policy::Latest && !has_list => {
                (Ties::Spread, Some(Start::Compared))
            }
            (Kind::Changed | Kind::Holds(_) | Kind::Throttle(_) | Kind::Context(_), 0) => {
                (Ties::Spread, None)
            }
            (
                Kind::Sliding(..)
                | Kind::SlidingCount(_)
                | Kind::Tumbling(_)
                | Kind::Session(_)
                | Kind::Context(_)
                | Kind::Snapshot,
                _,
            ) => (Ties::Spread, Some(Start::Time)),
            _ => (Ties::Kept, Some(Start::Exact)),
        };
        (demand.ties, demand.start) = match own {
            (ties, start) if self.ties == Ties::Shuffled => (ties, start.unwrap_or(self.start)),
            // Whatever the order of the clause's own results rests on has to be exact.
            (_, Some(Start::Time)) => (Ties::Kept, Start::Time),
            _ => (Ties::Kept, Start::Exact),
        };
        demand
    }

    /// Why occurrences from `site` would not meet it, if they would not.
    pub fn objection(&self, stream: &Stream, site: &str) -> Option<String> {
        let Extent { start, end, lasts } = stream.extent;
        let start_matters = lasts.is_some() && start != Rank::Timer && self.start != Start::Time;
        let is_accompanied = self.company.contains(site);
        let is_compared = !self.company.is_empty() || self.ties != Ties::Shuffled;
        let why = if end == Rank::Either && is_compared {
            "it ends now at a timer and now at an event, and a link does not tell which"
        } else if start_matters && start == Rank::Either {
            "it starts now at a timer and now at an event, and a link does not tell which"
        } else if is_accompanied && (end != Rank::Timer || start_matters) {
            return Some(format!(
                "it meets other events from {site}, and a link does not keep its order with those \
                 of the same time"
            ));
        } else if end != Rank::Timer && !stream.is_single && self.ties == Ties::Kept {
            "one event can end several of its occurrences, and what reads them needs them together"
        } else if start_matters && self.start == Start::Exact {
            "what reads it goes by the order of starts, which a link keeps only as times"
        } else if stream.keys_can_tie && self.mixes_keys {
            "several keys can match at once, and a query without those keys depends on their order"
        } else {
            return None;
        };
        Some(why.into())
    }
}

/// The occurrences that would cross a link.
pub(super) struct Stream {
    pub extent: Extent,
    pub is_single: bool,
    /// Whether two with different keys can have the same start and end.
    pub keys_can_tie: bool,
}
