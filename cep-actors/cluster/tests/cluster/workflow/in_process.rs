use cedro::{Builder, Options, Program};
use cedro_cluster::workflow::{Run, Workflow};
use serde_json::Value;

use super::{END, FILE, QUERIES, events, options, parse, run_alone, text};

/// Numbers as floats, since a library's match and a printed one spell whole times differently.
fn plain(value: &Value) -> String {
    let field = |(name, value): (&String, &Value)| match value.as_f64() {
        Some(number) => format!("{name}={number} "),
        None => format!("{name}={value} "),
    };
    let mut fields: Vec<_> = value.as_object().unwrap().iter().map(field).collect();
    fields.sort();
    fields.concat()
}

#[test]
fn the_workers_give_what_their_queries_give_as_one_program() {
    let (workflow, events) = (parse(FILE).unwrap(), events(600));
    let (streams, rejected) = run_alone(&workflow, &events);
    assert_eq!((&streams["readings"], rejected), (&events, vec![]));

    let source = QUERIES.map(|file| file.1).join("\n");
    let program = Program::compile_with(&source, &options()).unwrap();
    let mut whole = Builder::new(&program).blocking().unwrap();
    for event in &events {
        (whole.send(serde_json::from_str::<Value>(event).unwrap())).unwrap();
    }
    whole.advance(END).unwrap();
    let mut expected = whole.take::<Value>().unwrap();
    expected.retain(|found| found["type"] != "Inside");
    let mut expected: Vec<_> = expected.iter().map(plain).collect();

    let written = workflow.streams().skip(1).flat_map(|name| &streams[name]);
    let mut found: Vec<_> =
        (written.map(|json| plain(&serde_json::from_str(json).unwrap()))).collect();
    expected.sort();
    found.sort();
    assert_eq!(found, expected);
    for kind in ["Unanswered", "Pressed", "Ticked", "Count"] {
        assert!(found.iter().any(|found| found.contains(kind)), "{kind}");
    }
}

#[test]
fn elements_of_one_cause_go_in_the_order_of_reads_and_wait_for_no_later_event() {
    for (reads, first) in [(r#"["a", "b"]"#, "A"), (r#"["b", "a"]"#, "B")] {
        let file = format!(
            r#"input = "in"
            worker = [
                {{ name = "x", queries = "EVENT A WHEN E", reads = ["in"], writes = "a" }},
                {{ name = "y", queries = "EVENT B WHEN E", reads = ["in"], writes = "b" }},
                {{ name = "z", queries = "EVENT C WHEN ANY(A, B) AS x OUTPUT x.type AS was", reads = {reads}, writes = "c" }},
            ]"#
        );
        let workflow = Workflow::parse(&file, |text| Ok(text.into()), &Options::default());
        let mut merged = Vec::new();
        let sink =
            &mut |stream: &str, json: &[u8]| merged.extend((stream == "c").then(|| text(json)));
        let event = br#"{"type":"E","time":"2024-05-01T10:00:00Z"}"#;
        Run::new(&workflow.unwrap()).push(event, sink).unwrap();
        let times = r#""time":"2024-05-01T10:00:00Z","start":"2024-05-01T10:00:00Z""#;
        assert_eq!(
            merged[0],
            format!(r#"{{"type":"C",{times},"was":"{first}"}}"#)
        );
        assert_eq!(merged.len(), 2);
    }
}

#[test]
fn lateness_puts_events_in_order_and_the_rest_are_refused() {
    let event = |time: i32| format!(r#"{{"type":"Button","time":{time}}}"#);
    let mut events = [10, 9, 13, 10, 11].map(event).to_vec();
    events.push(r#"{"time":20}"#.into());
    let workflow = parse(&format!("lateness = '2 s'\n{FILE}")).unwrap();
    let (streams, rejected) = run_alone(&workflow, &events);
    assert_eq!(streams["readings"], [9, 10, 11, 13].map(event));
    assert_eq!(rejected[0], "the event is 3 s behind the newest time");
    assert!(rejected[1].contains("has no type"), "{rejected:?}");

    let (mut run, mut passed) = (Run::new(&workflow), 0);
    run.push(events[0].as_bytes(), &mut |_, _| panic!())
        .unwrap();
    run.finish(&mut |_, _| passed += 1);
    assert_eq!(passed, 1);
}
