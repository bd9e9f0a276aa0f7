//! `cedro publish`.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use cedro_gateway::Call;

use super::remote::{GatewayArgs, Remote};
use crate::failure::{Failure, say};

const READ_BYTES: usize = 256 << 10;
/// Of one object, array or line.
const MAX_VALUE_BYTES: usize = 16 << 20;
/// How long a gateway that has been reached may then be away.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct PublishArgs {
    /// Events in JSON, or files of them [default: standard input, as it comes]
    #[arg(value_name = "JSON|FILE")]
    events: Vec<String>,
    /// Every event has this type
    #[arg(long = "type", value_name = "NAME")]
    event_type: Option<String>,
    /// The field that holds the type
    #[arg(long, value_name = "FIELD")]
    type_field: Option<String>,
    /// The field that holds the time
    #[arg(long, value_name = "FIELD")]
    time_field: Option<String>,
    #[command(flatten)]
    gateway: GatewayArgs,
}

struct Publisher<'a> {
    remote: Remote,
    parameters: [(&'a str, Option<&'a str>); 3],
    /// With the number of a request, it makes that request safe to repeat.
    run: u64,
    requests: u64,
    accepted: u64,
    left_out: u64,
}

pub async fn publish(mut args: PublishArgs) -> Result<(), Failure> {
    let mut publisher = Publisher {
        remote: args.gateway.remote()?,
        parameters: [
            ("type", args.event_type.as_deref()),
            ("type_field", args.type_field.as_deref()),
            ("time_field", args.time_field.as_deref()),
        ],
        run: RandomState::new().hash_one(std::process::id()),
        requests: 0,
        accepted: 0,
        left_out: 0,
    };
    if args.events.is_empty() {
        args.events.push("-".into());
    }
    let outcome = publisher.send_each(&args.events).await;
    let (accepted, left_out) = (publisher.accepted, publisher.left_out);
    if outcome.is_ok() || accepted + left_out > 0 {
        let summary = format!("{accepted} accepted, {left_out} left out");
        say("summary", summary);
    }
    outcome.and((left_out == 0).then_some(()).ok_or(Failure::Failed))
}

impl Publisher<'_> {
    async fn send_each(&mut self, arguments: &[String]) -> Result<(), Failure> {
        for (argument, number) in arguments.iter().zip(1..) {
            let (name, source): (_, Box<dyn Read>) = match argument.as_str() {
                "-" => ("standard input".into(), Box::new(io::stdin())),
                json if json.trim_start().starts_with(['{', '[']) => {
                    (format!("argument {number}"), Box::new(json.as_bytes()))
                }
                path => match File::open(path) {
                    Ok(file) => (path.into(), Box::new(file)),
                    Err(error) => return Err(unreadable(path, &error)),
                },
            };
            self.send_all(&name, source).await?;
        }
        Ok(())
    }

    /// Sends what is whole after each read, so that an event on a pipe waits for no other.
    async fn send_all(&mut self, name: &str, mut source: impl Read) -> Result<(), Failure> {
        let (mut waiting, mut more, mut lines) = (Vec::new(), vec![0; READ_BYTES], 0);
        let mut cutter = Cutter::default();
        loop {
            let count = match source.read(&mut more) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                outcome => outcome.map_err(|error| unreadable(name, &error))?,
            };
            let before = waiting.len();
            waiting.extend_from_slice(&more[..count]);
            let whole = match count {
                0 => before,
                _ => cutter.last_cut(&more[..count]).map_or(0, |at| before + at),
            };
            let body = Vec::from_iter(waiting.drain(..whole));
            if !body.trim_ascii().is_empty() {
                self.send(&body, (name, lines)).await?;
            }
            lines += body.iter().filter(|&&byte| byte == b'\n').count() as u64;
            if waiting.len() > MAX_VALUE_BYTES {
                let (line, limit) = (lines + 1, MAX_VALUE_BYTES >> 20);
                return Err(Failure::Message(format!(
                    "{name}:{line}: this has no end within {limit} MiB; write one event a line"
                )));
            }
            if count == 0 {
                return Ok(());
            }
        }
    }

    /// `lines` of the source `name` came before this body.
    async fn send(&mut self, body: &[u8], (name, lines): (&str, u64)) -> Result<(), Failure> {
        let key = format!("publish-{:x}-{}", self.run, self.requests);
        let call = Call {
            method: "POST",
            path: &["events"],
            parameters: &self.parameters,
            key: Some(&key),
            body,
        };
        let answer = match self.requests {
            0 => self.remote.once(call).await?,
            _ => self.remote.insist(call, PATIENCE).await?,
        };
        self.requests += 1;
        let receipt = answer.json();
        if let Some(line) = receipt["line"].as_u64() {
            let error = answer.error();
            let why = error.trim_start_matches(&format!("line {line}: "));
            let (why, first) = (why.trim_end_matches("; nothing was taken"), lines + 1);
            return Err(Failure::Message(format!(
                "{name}:{}: {why}; nothing from line {first} on was published",
                lines + line
            )));
        }
        let Some(accepted) = receipt["accepted"].as_u64() else {
            return Err(Failure::Message(answer.error()));
        };
        let count = |what: &str| receipt[what].as_u64().unwrap_or(0);
        self.accepted += accepted;
        self.left_out += count("late") + count("refused");
        for problem in receipt["problems"].as_array().into_iter().flatten() {
            let line = lines + problem["line"].as_u64().unwrap_or(1);
            let why = problem["why"].as_str().unwrap_or_default();
            say("warning", format_args!("{name}:{line}: {why}"));
        }
        Ok(())
    }
}

fn unreadable(name: &str, error: &io::Error) -> Failure {
    Failure::Message(format!("{name}: cannot be read: {error}"))
}

/// Finds the ends of lines that lie outside every object and array. The gateway judges the rest.
#[derive(Default)]
struct Cutter {
    depth: usize,
    is_in_text: bool,
    is_escaped: bool,
}

impl Cutter {
    /// The place after the last such end in the next bytes.
    fn last_cut(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut cut = None;
        for (&byte, after) in bytes.iter().zip(1..) {
            match byte {
                // A text cannot span lines, so this one is broken, and is sent to be reported.
                b'\n' if self.depth == 0 || self.is_in_text => {
                    (*self, cut) = (Self::default(), Some(after));
                }
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.is_in_text,
                b'"' => self.is_in_text ^= true,
                _ if self.is_in_text => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        cut
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_only_between_values_wherever_the_reads_end() {
        let whole = "{\"a\":\"}\\\"\\\\\"}\n[\n{\"b\":\"{\"},\n{}]\n";
        let text = format!("{whole}{{\"c\":\n1");
        for at in 0..text.len() {
            let (mut cutter, (first, second)) = (Cutter::default(), text.as_bytes().split_at(at));
            let first = cutter.last_cut(first);
            let last = cutter.last_cut(second).map(|it| at + it).or(first);
            assert!([None, Some(14), Some(whole.len())].contains(&first), "{at}");
            assert_eq!(last, Some(whole.len()));
        }
    }
}
