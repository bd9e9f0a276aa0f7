//! `cedro test`.

use crate::{Folder, Outcome};

const QUERIES: &str = "INPUT Door(name text, open bool, n float)  INPUT Disarm()
    EVENT Opened WHEN Door(open) AS d OUTPUT d.name, d.n / 3 AS third
    EVENT Late WHEN UNLESS(Opened AS o, Disarm, 30 s) OUTPUT o.name, o.time AS since
    EVENT Took WHEN SEQUENCE(Opened AS o, Disarm AS d, 1 min)
    OUTPUT d.time - o.time AS length, o.time - d.time AS back";

fn test(scenarios: &str) -> Outcome {
    Folder::with(&[("queries.cedr", QUERIES), ("a.scenarios", scenarios)]).cedro("test")
}

#[test]
fn every_spelling_of_times_and_values_passes() {
    let outcome = test(
        "\u{feff}start 2026-03-10T00:00:00+01:00\r
        compare all\r
        setup
          07:30 Door name=\"a #b\" open=true n=1  # a comment
          expect 7h30min opened NAME=\"a #b\" third=0.3333333333
        setup quick
          07:30:01.5 Disarm
        scenario nobody's home
          expect +30 Late since=2026-03-10T06:30:00Z start=07:30:00
        scenario in time
          use quick
          expect 27001500ms Took length=1.5s back=-1.5s
          until 1d
        scenario a line with few fields leaves the match that another needs
          1s Door name=007 open=true
          1s Door name=b open=true
          2s Disarm
          expect 1s Opened
          expect 1s Opened name=\"007\" third=null
          compare Opened",
    );
    assert_eq!(
        (outcome.status, &*outcome.stderr),
        (Some(0), ""),
        "{}",
        outcome.stdout
    );
    assert!(outcome.stdout.ends_with("3 passed, 0 failed\n"));
}

#[test]
fn a_failure_tells_what_differs() {
    let outcome = test(
        "scenario time\n0 Door name=a open=true\nexpect 40s Late
        scenario field\n0 Door name=a open=true\nexpect 30s Late name=b
        scenario twice\n0 Door name=a open=true\nexpect 30s Late\nexpect 30s Late
        scenario surplus\n5 Door open=true\nuntil 1h
        scenario fine",
    );
    let report = r#"FAIL  time (a.scenarios:1)
      unexpected  30s Late name="a" since=0s
      missing     40s Late (line 3): one came 10s earlier
FAIL  field (a.scenarios:4)
      missing     30s Late name=b (line 6): one came with name="a"
      unexpected  30s Late name="a" since=0s
FAIL  twice (a.scenarios:7)
      missing     30s Late (line 10)
FAIL  surplus (a.scenarios:11)
      unexpected  35s Late name=null since=5s
ok    fine
1 passed, 4 failed
"#;
    assert_eq!((outcome.status, &*outcome.stdout), (Some(1), report));
}

#[test]
fn a_file_that_expects_nothing_compares_everything() {
    assert_eq!(test("scenario a\n0 Door open=true").status, Some(1));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (line, complaint) in [
        ("1s Dor", "did you mean `Door`?"),
        ("1s Door opn=true", "did you mean `open`?"),
        ("expect 1s Lat", "did you mean `Late`?"),
        ("expect 1s Late nam=a", "did you mean `name`?"),
        ("expct 1s Late", "did you mean `expect`?"),
        ("1x Door", "`1x` is not a time"),
        ("-1s Door", "`-1s` is not a time"),
        ("1s Door name = a", "name=value without spaces"),
        ("1s Door name=\"a", "a quote is not closed"),
        ("1s Door name=a, open=true", "drop the comma"),
        ("1s Door n=1 N=2", "given twice"),
        ("use nothing", "no set-up above"),
        ("scenario a", "already a scenario"),
        ("until 9999999d", "after the year 9999"),
        ("2s Disarm\nuntil 1s", "after the `until` of line 3"),
        ("expect 1s Late\ncompare Opened", "`compare` leaves it out"),
    ] {
        let outcome = test(&format!("scenario a\n{line}"));
        assert_eq!((outcome.status, &*outcome.stdout), (Some(2), ""), "{line}");
        outcome.assert_says("a.scenarios:2: ");
        outcome.assert_says(complaint);
    }
    test("setup a\n+1s Disarm").assert_says("a.scenarios:2: `+1s` follows no event");
}

#[test]
fn a_misspelt_value_is_warned_of() {
    let warning =
        "a.scenarios:2: `open` is declared as `true` or `false`, but holds the text `ture`";
    test("scenario a\n1s Door open=ture").assert_says(warning);
}

#[test]
fn running_nothing_is_an_error() {
    assert_eq!(Folder::with(&[]).cedro("test").status, Some(2));
    assert_eq!(test("# empty").status, Some(2));
    let files = [
        ("queries.cedr", QUERIES),
        ("a.scenarios", "scenario One\nscenario two"),
    ];
    let only = |text| Folder::with(&files).cedro(&format!("test --only {text}"));
    assert_eq!(only("one").stdout, "ok    One\n1 passed, 0 failed\n");
    assert_eq!(only("three").status, Some(2));
}

#[test]
fn a_loss_or_a_flood_fails_the_scenario() {
    for (queries, trouble) in [
        (
            "EVENT Q WHEN UNLESS(A, A, 2 d) PARTITION BY k AT MOST 1",
            "refused",
        ),
        (
            "EVENT Q WHEN UNLESS(EVERY(1 ms), A(k = 0), 1 s)",
            "over 10000 unexpected",
        ),
    ] {
        let scenario = "scenario a\n0 A k=1\n0 A k=2\nuntil 1d";
        let outcome =
            Folder::with(&[("queries.cedr", queries), ("a.scenarios", scenario)]).cedro("test");
        assert_eq!(outcome.status, Some(1), "{}", outcome.stderr);
        assert!(outcome.stdout.contains(trouble), "{}", outcome.stdout);
    }
}
