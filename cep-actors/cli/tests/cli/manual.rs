//! Holds the repository's examples and manual to what the program does.
//!
//! In the README and under `docs/`, a `cedr` block must compile. In a `console` block, each line
//! that starts with `$ ` is run by `sh` in the repository's root, and must print the lines below
//! it, standard error included. There `cedro` is the binary under test. A `scenarios` block must
//! pass `cedro test` with the `cedr` block above it.
//!
//! The files are read at run time because they are not part of this crate's package.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// How the README starts the program before it is installed.
const THROUGH_CARGO: &str = "cargo run -q -p cedro-cli --";

/// A fenced block of a page.
struct Block {
    place: String,
    text: String,
    /// The last `cedr` block before this one on the page.
    queries: String,
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn entries(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(root().join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

fn blocks(language: &str) -> Vec<Block> {
    let pages = entries("docs").filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut blocks = Vec::new();
    for page in pages.chain([root().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let mut lines = text.lines().zip(1..);
        let mut queries = String::new();
        while let Some((line, number)) = lines.next() {
            let Some(kind) = line.strip_prefix("```") else {
                continue;
            };
            let body = lines.by_ref().take_while(|(line, _)| *line != "```");
            let text: String = body.map(|(line, _)| format!("{line}\n")).collect();
            if kind == language {
                blocks.push(Block {
                    place: format!("{}:{number}", page.file_name().unwrap().display()),
                    text: text.clone(),
                    queries: queries.clone(),
                });
            }
            if kind == "cedr" {
                queries = text;
            }
        }
    }
    assert!(!blocks.is_empty(), "the manual has no `{language}` block");
    blocks
}

/// What a command prints on both of its outputs.
fn shell(command: &str) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_cedro")).parent().unwrap();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = std::iter::once(binaries.to_owned()).chain(env::split_paths(&inherited));
    let command = command.replace(THROUGH_CARGO, "cedro");
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; {command}")])
        .env("PATH", env::join_paths(path).unwrap())
        .current_dir(root())
        .stdin(Stdio::null())
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn examples_give_their_expected_matches() {
    let files = ["queries.cedr", "events.jsonl", "expected.jsonl"];
    let examples: Vec<_> = entries("examples")
        .filter(|folder| files.iter().all(|file| folder.join(file).exists()))
        .collect();
    assert!(!examples.is_empty());

    for example in examples {
        let [queries, events, expected] =
            files.map(|file| fs::read_to_string(example.join(file)).unwrap());
        let outcome = crate::Folder::with(&[(files[0], &queries), (files[1], &events)])
            .cedro("run queries.cedr events.jsonl");
        let context = format!("{}: {}", example.display(), outcome.stderr);
        assert_eq!(outcome.status, Some(0), "{context}");
        assert_eq!(outcome.stdout, expected, "{context}");
        assert!(!outcome.stderr.contains("warning"), "{context}");
    }
}

#[test]
fn the_scenarios_of_the_examples_pass() {
    let report = shell("cedro test examples");
    assert!(report.ends_with(" passed, 0 failed\n"), "{report}");
}

#[test]
fn scenarios_in_the_manual_pass() {
    for Block {
        place,
        text,
        queries,
    } in blocks("scenarios")
    {
        let folder = crate::Folder::with(&[("queries.cedr", &queries), ("a.scenarios", &text)]);
        let outcome = folder.cedro("test");
        assert_eq!(
            (outcome.status, &*outcome.stderr),
            (Some(0), ""),
            "{place}: {}",
            outcome.stdout
        );
    }
}

#[test]
fn queries_in_the_manual_compile() {
    for Block { place, text, .. } in blocks("cedr") {
        if let Err(error) = cedro::Program::compile(&text) {
            panic!("{place}: {error}");
        }
    }
}

#[test]
fn firmware_in_the_manual_meets_its_deadlines() {
    let first_on = |page: &str, language| {
        let mut all = blocks(language).into_iter();
        all.find(|it| it.place.contains(page)).unwrap().text
    };
    let alarm = root().join("embedded/boards/master-alarm/queries.cedr");
    let folder = crate::Folder::with(&[
        ("node.cedr", &first_on("nodes.md", "cedr")),
        ("alarm.cedr", &fs::read_to_string(alarm).unwrap()),
        ("board.toml", &first_on("costs.md", "toml")),
    ]);
    for arguments in [
        "node.cedr --board microbit",
        "alarm.cedr --board board.toml",
    ] {
        let outcome = folder.cedro(&format!("analyze {arguments}"));
        assert_eq!(outcome.status, Some(0), "{}", outcome.stdout);
    }
}

#[test]
fn commands_in_the_manual_print_what_it_shows() {
    for Block { place, text, .. } in blocks("console") {
        assert!(text.starts_with("$ "), "{place}: expected a command");
        let transcript: String = text
            .lines()
            .filter_map(|line| line.strip_prefix("$ "))
            .map(|command| format!("$ {command}\n{}", shell(command)))
            .collect();
        assert!(
            transcript
                .lines()
                .map(str::trim_end)
                .eq(text.lines().map(str::trim_end)),
            "{place} shows\n{text}\nbut the commands print\n{transcript}"
        );
    }
}
