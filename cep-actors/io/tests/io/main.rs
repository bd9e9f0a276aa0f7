//! Tests of the readers and writers through their public interface.

mod fuzz;
mod json;
mod order;
mod senml;
mod shortcuts;
mod tables;
mod times;
mod writers;

use std::io::Read;

use cedro_io::{Events, Input, ReadError, ReadOptions, Report, Step, WantedType};

/// Each event as `seconds values`, or `seconds other` if it is not of type `A`.
type Outcome = Result<(Vec<String>, Report), ReadError>;

/// Type `A`, with the fields `v` and `note.text`.
fn wanted() -> [WantedType; 1] {
    [WantedType::new("A")
        .field("v", false)
        .field("note.text", true)]
}

fn options(change: impl FnOnce(&mut ReadOptions)) -> ReadOptions {
    let mut options = ReadOptions::default();
    change(&mut options);
    options
}

fn skipping() -> ReadOptions {
    options(|options| options.skip_bad_rows = true)
}

fn read_inputs(inputs: Vec<Input>, options: &ReadOptions) -> Outcome {
    let mut events = Events::open(inputs, &wanted(), options, |_, _| {})?;
    let mut found = Vec::new();
    loop {
        match events.step()? {
            Step::Event(event) => {
                let seconds = cedro_io::TimeStyle::default().format(event.time());
                found.push(event.with_values(|values| match values {
                    [] => format!("{seconds} other"),
                    [value, note] if note.is_missing() => format!("{seconds} {value:?}"),
                    _ => format!("{seconds} {values:?}"),
                }));
            }
            Step::Waiting(_) => {}
            Step::End => return Ok((found, events.report())),
        }
    }
}

fn read_files(files: &[&[u8]], options: &ReadOptions) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let inputs = files.iter().enumerate().map(|(index, bytes)| {
        let path = folder.path().join(format!("events{index}"));
        std::fs::write(&path, bytes).unwrap();
        Input::open(&path).unwrap()
    });
    read_inputs(inputs.collect(), options)
}

fn read(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Outcome {
    read_files(&[bytes.as_ref()], options)
}

#[track_caller]
fn events(bytes: impl AsRef<[u8]>) -> Vec<String> {
    read(bytes, &ReadOptions::default()).unwrap().0
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, line: Option<u64>, cause: &str) {
    let error = read(bytes, &ReadOptions::default()).unwrap_err();
    assert_eq!(error.line(), line, "{error}");
    let text = error.to_string();
    assert!(text.contains("events0") && text.contains(cause), "{text}");
}

/// A pipe that delivers `piece` bytes at a time.
fn pipe(bytes: impl AsRef<[u8]>, piece: usize) -> Input {
    struct Trickle(std::io::Cursor<Vec<u8>>, usize);
    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            let length = buffer.len().min(self.1);
            self.0.read(&mut buffer[..length])
        }
    }
    Input::pipe(
        "pipe",
        Trickle(std::io::Cursor::new(bytes.as_ref().into()), piece),
    )
}
