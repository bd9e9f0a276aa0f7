use super::{FILE, parse};

#[test]
fn a_faulty_file_is_refused_with_the_line_and_the_cause() {
    #[rustfmt::skip]
    let cases = [
        (r#"reads = ["hot"]"#, r#"reads = ["hots"]"#, "22: nothing writes the stream `hots`; did you mean `hot`?"),
        (r#"reads = ["hot"]"#, r#"reads = ["hot", "hot"]"#, "22: `hot` is read twice"),
        (r#"reads = ["hot"]"#, "reads = []", "22: a worker reads at least one stream"),
        (r#"reads = ["hot"]"#, r#"reads = ["cold"]"#, "22: `sum.cedr` reads `Hot`, which none of these streams holds"),
        (r#"reads = ["hot"]"#, r#"reads = ["hot", "alarms"]"#, "8: a cycle: `judge` reads from `sum` reads from `judge`"),
        (r#"writes = "counts""#, r#"writes = "Totals""#, "30: `Totals` has two writers"),
        (r#"writes = "counts""#, r#"writes = "readings""#, "30: `readings` is the input"),
        (r#"writes = "counts""#, r#"writes = "a.>""#, "30: `a.>` cannot be a name"),
        (r#"writes = "counts""#, "writes = {}", "30: a worker writes at least one stream"),
        (r#"writes = "counts""#, "writes = 3", "30: expected a stream's name"),
        (r#"["cold"] }"#, r#"["Colt"] }"#, "16: no query in `sort.cedr` gives `Colt`; did you mean `Cold`?"),
        (r#"name = "sum""#, r#"name = "sort""#, "20: there are two workers named `sort`"),
        ("sum.cedr", "none.cedr", "21: `none.cedr` cannot be read"),
        (r#"peer = "centre""#, r#"pier = "centre""#, "10: unknown field `pier`"),
        (r#""1 s""#, r#""1 ms""#, "3: `takeover` is from 500 ms to 1 h"),
        (r#"takeover = "1 s""#, "version = 2", "3: this Cedro reads version 1"),
    ];
    for (right, wrong, expected) in cases {
        let error = parse(&FILE.replace(right, wrong)).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("error: workflow:{expected}")),
            "{error}"
        );
    }
}

#[test]
fn an_error_in_a_query_names_its_file() {
    let broken = |_: &str| Ok("EVENT A WHEN".into());
    let outcome = cedro_cluster::workflow::Workflow::parse(FILE, broken, &super::options());
    assert!(outcome.unwrap_err().to_string().contains("judge.cedr:1"));
}
