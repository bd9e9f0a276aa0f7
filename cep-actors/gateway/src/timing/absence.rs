//! Which types a query reads, and which of them it needs not to have occurred.

use std::collections::{BTreeMap, BTreeSet};

use cedro::Duration;
use cedro_lang::checked::{Clause, ClauseKind, File};
use cedro_lang::fold;

/// Folded names of types, each with how long before a match's start it can matter.
#[derive(Debug, Default)]
pub(crate) struct Reliance {
    /// The query's own operands.
    pub read: BTreeMap<String, Duration>,
    /// Those of which one more event could undo a match, also through other queries.
    pub absent: BTreeMap<String, Duration>,
}

impl Reliance {
    pub fn of(file: &File, query: usize) -> Self {
        let (mut found, mut entered) = (Self::default(), BTreeSet::new());
        let mut rest = vec![(&file.queries[query].clause, false, Duration::ZERO)];
        while let Some((clause, is_absent, back)) = rest.pop() {
            let ClauseKind::Event(read) = clause.kind else {
                let back = back + reach(clause.kind, is_absent);
                let operands = clause.operands.iter();
                rest.extend(operands.map(|it| (it, is_absent || misses(clause, it), back)));
                continue;
            };
            let types = match is_absent {
                true => &mut found.absent,
                false => &mut found.read,
            };
            let longest = types.entry(fold(&file.types[read].name)).or_default();
            *longest = back.max(*longest);
            if is_absent && entered.insert(read) {
                let producers = file.queries.iter().filter(|it| it.produces == read);
                rest.extend(producers.map(|it| (&it.clause, true, back)));
            }
        }
        found
    }
}

/// Whether a clause occurs because this operand does not.
fn misses(clause: &Clause, operand: &Clause) -> bool {
    use ClauseKind::*;
    match clause.kind {
        Holds(_) | Session(_) | Sliding(_, Some(_)) => true,
        // A Reset only lets more through.
        Throttle(_) => false,
        _ => operand.negated,
    }
}

/// How long before its start a clause looks. One that does not occur has no start, so its whole
/// window counts.
fn reach(kind: ClauseKind, is_absent: bool) -> Duration {
    use ClauseKind::*;
    match kind {
        Session(window) | Sliding(window, _) | Tumbling(window) => window,
        Sequence(Some(window)) | AtLeast(_, Some(window)) if is_absent => window,
        Unless(window) | Holds(window) | Context(window) if is_absent => window,
        _ => Duration::ZERO,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_absence_is_found_with_its_reach() {
        let cases: [(&str, &[(&str, u64)]); 10] = [
            ("SEQUENCE(A, B, 9 s)", &[]),
            ("SLIDING(A, 9 s)", &[]),
            ("UNLESS(A, B, 9 s)", &[("b", 0)]),
            ("SEQUENCE(A, NOT N, B, 9 s)", &[("n", 0)]),
            ("NOT(N, SEQUENCE(A, B, 9 s))", &[("n", 0)]),
            ("WHILE(A, B, N)", &[("n", 0)]),
            ("HOLDS(A AS a, a.v > 1, 9 s)", &[("a", 0)]),
            ("SESSION(A, 9 s)", &[("a", 9)]),
            ("ATMOST(2, A, 9 s)", &[("a", 9)]),
            (
                "UNLESS(A, P, 1 s) EVENT P WHEN ALL(X, Y, 9 s)",
                &[("p", 0), ("x", 9), ("y", 9)],
            ),
        ];
        for (clause, expected) in cases {
            let program = cedro::Program::compile(&format!("EVENT Q WHEN {clause}")).unwrap();
            let entry = |&(name, back): &(&str, u64)| (name.into(), Duration::from_secs(back));
            let absent = Reliance::of(program.checked(), 0).absent;
            assert_eq!(absent, expected.iter().map(entry).collect(), "{clause}");
        }
    }
}
