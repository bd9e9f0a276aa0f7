//! `cedro check` and `cedro explain`.

use crate::Folder;
use crate::connectors::{Site, eventually};

const ALARM: &str = "
INPUT Door(room text) AT MOST 1 PER 1 s
INPUT Code() LATENCY 20 ms
INPUT Arm()
INPUT Disarm()
EVENT Entry WHEN UNLESS(Door(room = '<b>&\u{1b}'), Code, 30 s)
EVENT Siren WHEN WHILE(UNLESS(Door(room = '<b>&\u{1b}'), Code, 30 s), Arm, Disarm)
EVENT Twice WHEN SEQUENCE(Door, Door, 1 min) PARTITION BY room
EVENT Open WHEN SEQUENCE(Arm, Siren, 1 h)
";

fn folder() -> Folder {
    Folder::with(&[
        ("alarm", ALARM),
        ("good", "EVENT A WHEN B"),
        ("odd", "EVENT A WHEN SEQUENCE(B, C)"),
        ("bad", "EVENT A WHEN"),
    ])
}

#[test]
fn check_gives_every_file_a_verdict() {
    let outcome = folder().cedro("check bad absent odd good");
    let verdicts = "bad: failed\nabsent: failed\nodd: ok, with 1 warning\ngood: ok\n";
    assert_eq!((outcome.status, &*outcome.stdout), (Some(2), verdicts));
    outcome.assert_says("bad:1:");
    outcome.assert_says("absent: cannot be read");
}

#[test]
fn warnings_fail_only_when_denied() {
    let status = |arguments| folder().cedro(arguments).status;
    assert_eq!(status("check odd"), Some(0));
    assert_eq!(status("check --deny-warnings odd"), Some(2));
    assert_eq!(status("check --deny-warnings good"), Some(0));
}

#[test]
fn text_shows_roles_bounds_and_sharing() {
    let text = folder().cedro("explain alarm --capacity 77").stdout;
    for line in [
        "negated    Code",
        "on         Arm",
        "off        Disarm",
        "window     30 s",
        "latency    20 ms",
        "partition  room",
        "at the declared rates",
        "no bound: `Arm` has no declared rate",
        "limit      77",
        "shared by  Entry, Siren",
    ] {
        assert!(text.contains(line), "{line}\n{text}");
    }
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn svg_escapes_text_and_is_the_same_by_every_route() {
    let folder = folder();
    let svg = folder.cedro("explain alarm --format svg").stdout;
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && !svg.contains('\u{1b}'));
    assert_eq!(folder.cedro("explain alarm --svg -").stdout, svg);
    folder.cedro("explain alarm --svg out");
    assert_eq!(
        std::fs::read_to_string(folder.0.path().join("out")).unwrap(),
        svg
    );
    folder
        .cedro("explain alarm --svg ./alarm")
        .assert_says("is the query file");
}

#[test]
fn a_type_that_is_only_produced_is_not_shown_as_an_input() {
    let text = folder().cedro("explain good").stdout;
    assert!(
        text.starts_with("INPUT B\n") && !text.contains("INPUT A"),
        "{text}"
    );
    assert!(text.contains("#1 EVENT A\n  operand    B\n"), "{text}");
}

#[test]
fn a_verdict_counts_warnings() {
    for (queries, verdict) in [(3, "3 warnings"), (300, "50 or more warnings")] {
        let query = |n| format!("EVENT Q{n} WHEN SEQUENCE(A, B)\n");
        let text: String = (0..queries).map(query).collect();
        let outcome = Folder::with(&[("q", &text)]).cedro("check q");
        assert_eq!(outcome.stdout, format!("q: ok, with {verdict}\n"));
    }
}

const KITCHEN: &str = "
INPUT Stove() AT MOST 1 PER 1 min
INPUT Motion() AT MOST 1 PER 1 s LATENCY 20 ms
INPUT Away()
EVENT Danger WHEN WHILE(UNLESS(Stove, Motion, 10 min), Away) DEADLINE 100 ms
";

/// The paragraph whose heading has these words.
#[track_caller]
fn paragraph<'a>(listing: &'a str, heading: &str) -> &'a str {
    let is_it = |it: &&str| it.lines().next().is_some_and(|it| it.contains(heading));
    let found = listing.split("\n\n").find(is_it);
    found.unwrap_or_else(|| panic!("no {heading} in\n{listing}"))
}

#[track_caller]
fn assert_shows(listing: &str, lines: &[(&str, &str)]) {
    for (heading, line) in lines {
        let is_there = paragraph(listing, heading).contains(line);
        assert!(is_there, "{heading}: {line}\n{listing}");
    }
}

#[test]
fn a_configuration_shows_what_runs_on_a_node_and_the_guarantee() {
    let config = "[node.kitchen]\nport = 'none'\ninputs = ['Stove', 'Motion']\nlatency = '300 ms'";
    let busy = KITCHEN.replace("1 PER 1 min", "10 PER 1 s");
    let folder = Folder::with(&[("q", KITCHEN), ("busy", &busy), ("c", config)]);
    assert_shows(
        &folder.cedro("explain q --config c").stdout,
        &[
            ("UNLESS", "runs at    node.kitchen"),
            ("PART of Danger", "link       300 ms"),
            ("WHILE", "operand    #2 PART of Danger"),
            ("WHILE", "runs at    here"),
            ("EVENT Danger", "come from here and node.kitchen"),
            ("EVENT Danger", "guarantee  600.52 s from the trigger"),
        ],
    );
    assert_shows(
        &folder.cedro("explain busy --config c").stdout,
        &[
            ("INPUT Stove", "node.kitchen, over a link of 300 ms"),
            ("UNLESS", "runs at    here"),
            ("EVENT Danger", "10 min): the plan does not fit"),
            ("EVENT Danger", "guarantee  600.42 s from the trigger"),
        ],
    );
    let svg = folder.cedro("explain q --config c --svg -").stdout;
    assert!(svg.contains("PART of Danger"), "{svg}");
    (folder.cedro("explain q --config c --svg c")).assert_says("is the configuration file");
    (folder.cedro("explain q --config absent")).assert_says("absent: cannot be read");
    (folder.cedro("explain q --gateway 1")).assert_says("cannot be used with");
}

#[test]
fn a_running_gateway_shows_what_runs_behind_its_link() {
    let mut server = Site::new(KITCHEN, "advertise = ['Away']");
    server.start();
    let config = format!(
        "advertise = ['Stove', 'Motion']\n[links]\nname = 'house'\n\
         [peer.server]\naddress = '{}'\nlatency = '300 ms'",
        server.address()
    );
    let mut house = Site::new("", &config);
    house.start();
    let explain = format!("explain --gateway {}", server.address());
    let listing = eventually("the part", || {
        Some(server.folder.cedro(&explain).stdout).filter(|it| it.contains("PART"))
    });
    assert_shows(
        &listing,
        &[
            ("UNLESS", "runs at    gateway.house"),
            ("PART of Danger", "link       300 ms"),
            ("WHILE", "runs at    here"),
            (
                "EVENT Danger",
                "from the trigger = window 10 min + latency 20 ms + links",
            ),
        ],
    );
}
