//! Queries give the same matches from only the events that they are said to need.

use cedro::{Instant, Program};
use cedro_routing::needs;
use cedro_tests::generate::{Language, case};
use cedro_tests::reference::{Event, Value};
use serde_json::{Map, json};

use crate::product::replay;

fn on_a_link(event: &Event) -> cedro_routing::Event {
    let fields = event.fields.iter().map(|(name, value)| {
        let value = match value {
            Value::Bool(truth) => json!(truth),
            Value::Int(whole) => json!(whole),
            Value::Number(number) => json!(number),
            Value::Text(text) => json!(text),
            _ => json!(null),
        };
        (name.clone(), value)
    });
    let json = serde_json::to_vec(&fields.collect::<Map<_, _>>()).unwrap();
    cedro_routing::Event::new(&*event.kind, Instant::from_micros(event.time), json)
}

#[test]
fn events_that_are_not_needed_change_no_match() {
    let (mut spared, mut matches) = (0, 0);
    for seed in 0..400 {
        let mut case = case(seed, Language::Whole);
        let program = Program::compile(&case.source).unwrap();
        let (filters, expected) = (needs(&program), replay(&program, &case).unwrap());
        for event in &mut case.events {
            let sent = on_a_link(event);
            if !filters.iter().any(|filter| filter.accepts(&sent)) {
                spared += usize::from(filters.iter().any(|it| it.admits_type(&event.kind)));
                // It still moves the clock, which starts with the first event.
                event.kind = "Withheld".into();
            }
        }
        let found = replay(&program, &case).unwrap();
        let (found, all) = (format!("{found:?}"), format!("{expected:?}"));
        assert_eq!(found, all, "seed {seed}: {filters:?}\n{}", case.source);
        matches += expected.len();
    }
    assert!(spared > 300 && matches > 1000, "{spared} and {matches}");
}
