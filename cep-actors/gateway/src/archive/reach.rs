//! What a query's matches rest on: which other queries, and how much of the past.

use std::collections::BTreeSet;

use cedro::Duration;
use cedro_lang::checked::{Clause, ClauseKind, File, Policy};

/// A query, and all whose matches it reads directly or through others.
pub(crate) fn sources(file: &File, query: usize) -> BTreeSet<usize> {
    let (mut found, mut clauses) = (BTreeSet::from([query]), vec![&file.queries[query].clause]);
    while let Some(clause) = clauses.pop() {
        clauses.extend(&clause.operands);
        if let ClauseKind::Event(read) = clause.kind {
            for (index, other) in file.queries.iter().enumerate() {
                if other.produces == read && found.insert(index) {
                    clauses.push(&other.clause);
                }
            }
        }
    }
    found
}

/// No event further than this before a match of any of these queries has a bearing on it. None if
/// one holds state without a bound in time.
pub(crate) fn reach(file: &File) -> Option<Duration> {
    file.queries.iter().try_fold(Duration::ZERO, |sum, query| {
        let remembers = query.policy == Policy::Once || query.max_keys.is_some();
        Some(sum + of_clause(&query.clause).filter(|_| !remembers)?)
    })
}

fn of_clause(clause: &Clause) -> Option<Duration> {
    use ClauseKind::*;
    let operands = clause.operands.iter().map(of_clause);
    let below = operands.collect::<Option<Vec<_>>>()?.into_iter().max();
    let below = below.unwrap_or(Duration::ZERO);
    let own = match clause.kind {
        Event(_) | Any | Top(_) | Clock(Some(_)) => Duration::ZERO,
        Sequence(window) | AtLeast(_, window) => window?,
        Unless(window) | Sliding(window, _) | Tumbling(window) | Context(window) => window,
        // What cancels may end as early as the other operand starts.
        CancelWhen => below,
        While | SlidingCount(_) | Session(_) | Changed | Holds(_) | Throttle(_) | Clock(None)
        | Lookup | Snapshot | Worker(_) => return None,
    };
    Some(own + below)
}
