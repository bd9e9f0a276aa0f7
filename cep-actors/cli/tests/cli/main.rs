//! Tests that start the `cedro` binary.

mod analyze_queries;
mod analyze_tasks;
mod calibrate;
mod connectors;
mod demo;
mod discover;
mod emulator;
mod explain;
mod guarantees;
mod image;
mod linked;
mod live;
mod manual;
mod node_run;
mod pool;
mod project;
mod pubsub;
mod run;
mod scenarios;
mod send;
mod serve;
mod stove;
mod threads;
mod timeline;
mod why;
mod workflow;

use std::process::{Child, Command, Stdio};

/// The target folder of every firmware build, so that each dependency compiles once.
const FIRMWARE_CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../firmware");

/// A folder of files in which commands run.
struct Folder(tempfile::TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cedro"));
        command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env("CEDRO_CACHE_DIR", FIRMWARE_CACHE)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn start(&self, arguments: &str, stdin: impl Into<Stdio>) -> Child {
        self.command(arguments).stdin(stdin).spawn().unwrap()
    }

    fn cedro(&self, arguments: &str) -> Outcome {
        Outcome::of(self.start(arguments, Stdio::null()))
    }
}

impl Outcome {
    fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn assert_says(&self, text: &str) {
        assert!(self.stderr.contains(text), "{}", self.stderr);
    }
}

#[test]
fn completions_know_the_flags() {
    let outcome = Folder::with(&[]).cedro("completions bash");
    assert!(outcome.stdout.contains("--time-field"));
}
