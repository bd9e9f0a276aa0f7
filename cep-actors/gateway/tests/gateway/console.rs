//! The console's files. The page itself is tested in a browser, by tests/console.

use std::fs;

use crate::rig::{ECHO, Rig};

#[test]
fn every_file_is_served_without_the_token_and_under_the_policy() {
    let rig = Rig::new(ECHO, "token = 'sesame'");
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/console")).unwrap() {
        let path = file.unwrap().path();
        let target = format!("GET /console/{}", path.file_name().unwrap().display());
        let (target, kind) = match path.extension().unwrap().to_str().unwrap() {
            "html" => ("GET /".into(), "text/html"),
            "css" => (target, "text/css"),
            "js" => (target, "text/javascript"),
            "svg" => (target, "image/svg+xml"),
            _ => continue,
        };
        let answer = rig.ask(&target, "");
        assert_eq!(answer.status, 200, "{target}");
        assert_eq!(answer.body, fs::read_to_string(&path).unwrap());
        for part in [kind, "default-src 'none'", "frame-ancestors 'none'"] {
            assert!(answer.head.contains(part), "{target}: {}", answer.head);
        }
    }
}

#[test]
fn nothing_else_passes_as_one_of_its_files() {
    let rig = Rig::new(ECHO, "token = 'sesame'");
    for target in [
        "POST /",
        "PUT /console/main.js",
        "GET /console/other.js",
        "GET /console/../matches",
        "GET /console/main.js/../../matches",
    ] {
        rig.ask(target, "").expect(401, "Bearer");
    }
    let open = Rig::new(ECHO, "");
    open.ask("GET /console/other.js", "").expect(404, "no such");
    open.ask_with("GET /", &["Host: page.example"], "")
        .expect(403, "Host");
}
