//! Reading, writing and sending filters.

use cedro::Instant;
use jiff::tz::{TimeZone, offset};

use super::filter;
use super::generate::{filters, rng};
use crate::{Event, Filter};

fn sent(filter: &Filter) -> Filter {
    serde_json::from_str(&serde_json::to_string(filter).unwrap()).unwrap()
}

#[test]
fn a_filter_survives_being_sent() {
    let names = ["", "*", "a`) b", "a\nb", "é.x", "ANY", "accepted"];
    let odd = names.map(|it| Filter::new(Some(it), Some("n = ')' -- ("), &TimeZone::UTC).unwrap());
    for filter in filters(&mut rng(), 50).iter().chain(&odd) {
        let copy = sent(filter);
        assert_eq!((&copy, copy.event_type()), (filter, filter.event_type()));
    }
}

#[test]
fn spacing_and_the_case_of_names_make_no_other_filter() {
    assert_eq!(
        filter(" door ( Lock.Open=true ) "),
        filter("DOOR(lock.open = TRUE)")
    );
    assert_ne!(filter("A(x = 'on')"), filter("A(x = 'ON')"));
    assert_ne!(filter("A(x - (y - 1) > 0)"), filter("A(x - y - 1 > 0)"));
}

#[test]
fn the_zone_travels_with_a_filter_that_reads_it() {
    let east = |text| Filter::parse(text, &TimeZone::fixed(offset(2))).unwrap();
    let (here, there) = (
        filter("A(hour(time) = 2)"),
        sent(&east("A(hour(time) = 2)")),
    );
    let midnight = Event::new("A", Instant::ZERO, "{}");
    assert!(there.accepts(&midnight) && !here.accepts(&midnight));
    assert!(!here.covers(&there) && there.overlaps(&filter("A(hour(time) = 0)")));
    assert_eq!(east("A(x = 1)"), filter("A(x = 1)"));
}

#[test]
fn a_filter_for_all_types_reads_the_type() {
    let event = Event::new("DOOR", Instant::ZERO, r#"{"type": "Window"}"#);
    for (text, expected) in [
        ("*(type = 'Door')", true),
        ("*(type IN ('window', 'event'))", false),
        ("*(starts_with(type, 'DO'))", true),
    ] {
        assert_eq!(filter(text).accepts(&event), expected, "{text}");
    }
}

#[test]
fn an_error_names_the_place() {
    for (text, expected) in [
        ("", "begins with no type"),
        ("value > 30", "column 7 of the filter: a filter is `Type`"),
        ("A(x > 1", "does not end in `)`"),
        ("`A(x)", "no closing backquote"),
        ("A()", "the condition is empty"),
        (
            "A(x) OR B(y)",
            "column 2 of the condition: this `)` closes nothing",
        ),
        ("*(nope(x))", "column 1 of the condition: unknown function"),
        (&"A".repeat(1025), "the limit is 1024"),
        (&format!("A({}x)", "NOT ".repeat(1000)), "64"),
    ] {
        let error = text.parse::<Filter>().unwrap_err().to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}
