//! `cedro subscribe`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use cedro_gateway::Call;
use cedro_io::members;
use tokio::time::timeout;

use super::remote::{GatewayArgs, Remote, printable_lines};
use crate::discover::printable_json;
use crate::failure::{Failure, print_rendered, say};
use crate::query_file;
use crate::serve::stop_signal;

/// How long a subscription without a name outlives a command that could not end it.
const EXPIRES: &str = "60s";
/// How long the gateway gets to hear that the command ends.
const FAREWELL: Duration = Duration::from_secs(5);
const PAGE: u64 = 1000;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
pub struct SubscribeArgs {
    /// A filter such as "Temp(celsius > 30)", or a pattern, which begins "EVENT NAME WHEN"
    #[arg(value_name = "FILTER|PATTERN", group = "what")]
    text: Option<String>,
    /// A file that holds the filter or pattern
    #[arg(long, value_name = "FILE", group = "what", conflicts_with = "text")]
    file: Option<PathBuf>,
    /// Keep the subscription when this command ends; the name alone goes on where it stopped
    #[arg(long, group = "what")]
    name: Option<String>,
    /// End after this many events; 0 only subscribes
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    gateway: GatewayArgs,
}

struct Reader {
    remote: Remote,
    name: String,
    /// The id of the last event that was printed, until the gateway has been told.
    unconfirmed: Option<String>,
    has_missed: bool,
}

pub async fn subscribe(args: SubscribeArgs) -> Result<(), Failure> {
    let remote = args.gateway.remote()?;
    let text = args.file.as_deref().map(query_file::read).transpose()?;
    let name = register(&remote, args.name.as_deref(), text.or(args.text)).await?;
    let asked_to_stop =
        stop_signal().map_err(|error| Failure::Message(format!("cannot start: {error}")))?;
    say("note", format_args!("subscribed as {name}"));
    let mut reader = Reader {
        remote,
        name,
        unconfirmed: None,
        has_missed: false,
    };
    let outcome = tokio::select! {
        outcome = reader.follow(args.count.unwrap_or(u64::MAX)) => outcome,
        () = asked_to_stop => Ok(()),
    };
    if args.name.is_none() {
        let call = Call {
            method: "DELETE",
            path: &["subscriptions", &reader.name],
            ..Call::default()
        };
        // Failing this, it expires.
        let _ = timeout(FAREWELL, reader.remote.once(call)).await;
    } else if outcome.is_ok() && !matches!(timeout(FAREWELL, reader.confirm()).await, Ok(Ok(()))) {
        let why = "the gateway was not told of the last events, so they will come again";
        say("warning", why);
    }
    outcome.and((!reader.has_missed).then_some(()).ok_or(Failure::Failed))
}

/// Makes the subscription, or without a text finds it. Gives its name.
async fn register(
    remote: &Remote,
    name: Option<&str>,
    text: Option<String>,
) -> Result<String, Failure> {
    let call = Call {
        method: match (name, &text) {
            (None, _) => "POST",
            (_, Some(_)) => "PUT",
            (_, None) => "GET",
        },
        path: &Vec::from_iter(["subscriptions"].into_iter().chain(name)),
        parameters: &[("expires", name.is_none().then_some(EXPIRES))],
        body: text.as_deref().unwrap_or_default().as_bytes(),
        key: None,
    };
    let answer = remote.once(call).await?;
    let found = answer.body().map(|_| answer.json())?;
    print_rendered(&printable_lines(found["warnings"].as_str().unwrap_or("")));
    let name = found["name"].as_str().map(Into::into);
    name.ok_or_else(|| Failure::Message(answer.error()))
}

impl Reader {
    async fn follow(&mut self, mut left: u64) -> Result<(), Failure> {
        while left > 0 {
            self.confirm().await?;
            let limit = left.min(PAGE).to_string();
            let call = Call {
                method: "GET",
                path: &["subscriptions", &self.name, "events"],
                parameters: &[("wait", Some("30s")), ("limit", Some(&limit))],
                ..Call::default()
            };
            let answer = self.remote.insist(call, Duration::MAX).await?;
            left = left.saturating_sub(self.print(answer.body()?)?);
        }
        Ok(())
    }

    /// Gives the number of events.
    fn print(&mut self, page: &str) -> Result<u64, Failure> {
        let (mut output, mut count, mut last) = (String::new(), 0, None);
        for member in page.lines().flat_map(|line| members(line.as_bytes())) {
            let mut value = Vec::new();
            member.write_value(&mut value);
            let value = String::from_utf8_lossy(&value);
            match &*member.name() {
                "id" => last = Some(value.into_owned()),
                "event" => (output, count) = (output + &printable_json(&value) + "\n", count + 1),
                "missed" => {
                    self.has_missed = true;
                    let why = "the gateway had no room to keep them";
                    say(
                        "warning",
                        format_args!("{value} event(s) were missed: {why}"),
                    );
                }
                _ => {}
            }
        }
        let mut stdout = io::stdout().lock();
        stdout.write_all(output.as_bytes())?;
        stdout.flush()?;
        self.unconfirmed = last;
        Ok(count)
    }

    async fn confirm(&mut self) -> Result<(), Failure> {
        if let Some(id) = &self.unconfirmed {
            let call = Call {
                method: "DELETE",
                path: &["subscriptions", &self.name, "events"],
                parameters: &[("through", Some(id))],
                ..Call::default()
            };
            self.remote.insist(call, Duration::MAX).await?.body()?;
        }
        self.unconfirmed = None;
        Ok(())
    }
}
