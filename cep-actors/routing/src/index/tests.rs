//! The index and the covering order against looking at every filter.

use std::collections::BTreeSet;

use cedro::Instant;

use crate::filter::tests::generate::{events, filters, rng};
use crate::{Event, Filter, Index, Poset};

#[test]
fn the_index_finds_what_a_scan_does() {
    let rng = &mut rng();
    let (events, filters) = (events(rng), filters(rng, 250));
    let (mut index, mut pairs, mut found) = (Index::default(), BTreeSet::new(), 0);
    for event in &events {
        for _ in 0..12 {
            let at = rng.usize(..filters.len());
            let (filter, key) = (&filters[at], if rng.u8(..8) == 0 { 0 } else { at });
            match rng.u8(..3) {
                0 => assert_eq!(index.remove(filter, &key), pairs.remove(&(key, filter))),
                _ => assert_eq!(
                    index.insert(filter.clone(), key),
                    pairs.insert((key, filter))
                ),
            }
        }
        let accepting = pairs.iter().filter(|(_, filter)| filter.accepts(event));
        let mut expected: Vec<_> = accepting.map(|&(key, _)| key).collect();
        expected.dedup();
        assert_eq!(index.matching(event), expected, "{event:?}");
        assert_eq!(index.len(), pairs.len());
        found += expected.len();
    }
    assert!(found > 1500, "{found}");
    (pairs.iter()).for_each(|(key, filter)| assert!(index.remove(filter, key)));
    assert!(index.is_empty() && index.readers.is_empty() && index.table.computed().count() == 0);
    assert!(events.iter().all(|event| index.looks_at(event) == 0));
}

#[test]
fn the_index_looks_at_few_filters() {
    let json =
        r#"{"kind": "x", "n": 1123, "s": "1123", "day": "1123-05", "path": "site/1123/lamp/1123"}"#;
    let event = Event::new("A", Instant::ZERO, json);
    for form in [
        "kind = 'x' AND n = #",
        "n > 0 AND s IN ('#', 'no #')",
        "n BETWEEN # AND #.5",
        "day >= '#-01' AND day < '#-12'",
        "starts_with(path, 'site/#/')",
        "path LIKE '%/lamp/#'",
        "contains(path, 'e/#/l')",
        "upper(s) = '#'",
    ] {
        let mut index = Index::default();
        for n in 1000..1200 {
            let text = format!("A({})", form.replace('#', &n.to_string()));
            index.insert(text.parse().unwrap(), n);
        }
        assert_eq!(index.matching(&event), [1123], "{form}");
        assert!(
            index.looks_at(&event) <= index.len() / 10,
            "{form}: {}",
            index.looks_at(&event)
        );
    }
}

#[test]
fn the_roots_accept_what_all_do_and_cover_no_other_root() {
    let rng = &mut rng();
    let (events, mut filters) = (events(rng), filters(rng, 160));
    // Those that accept nothing are covered, but no index leads to them.
    filters.retain(|filter| events.iter().any(|event| filter.accepts(event)));
    let (mut poset, mut held) = (Poset::default(), Vec::<Filter>::new());
    let (mut followed, mut uncovered) = (BTreeSet::new(), 0);
    for step in 0..1500 {
        let change = if rng.usize(..60) < held.len() {
            let change = poset.remove(&held.swap_remove(rng.usize(..held.len())));
            uncovered += change.added.len();
            change
        } else {
            held.extend(rng.choice(&filters).cloned());
            poset.insert(held[held.len() - 1].clone())
        };
        assert!(change.added.into_iter().all(|it| followed.insert(it)));
        assert!(change.removed.iter().all(|it| followed.remove(it)));
        assert_eq!(followed, poset.roots().cloned().collect());
        if step % 25 == 0 {
            let distinct = BTreeSet::from_iter(&held);
            assert_eq!(
                (poset.len(), poset.filters().collect()),
                (distinct.len(), distinct)
            );
            for root in &followed {
                let over = followed.iter().find(|&it| it != root && it.covers(root));
                assert!(
                    held.contains(root) && over.is_none(),
                    "{over:?} covers {root}"
                );
            }
            for event in events.iter().skip(step % 7).step_by(7) {
                let accepts = |filter: &Filter| filter.accepts(event);
                assert_eq!(followed.iter().any(accepts), held.iter().any(accepts));
            }
        }
    }
    assert!(uncovered > 50, "{uncovered}");
    held.iter().for_each(|filter| drop(poset.remove(filter)));
    assert!(poset.is_empty() && poset.roots().count() == 0);
}
