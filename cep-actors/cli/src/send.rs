//! `cedro send`: feeds a recording or a pipe to a cluster.

use std::time::Duration;
use std::{mem, thread};

use cedro_cluster::nats::{Connection, HeaderMap, Stream};
use cedro_cluster::steps::{CLOCK_HEADER, Clock, TIMES_HEADER, times_header};
use cedro_cluster::{Error, ErrorKind};
use cedro_io::{TimeStyle, parse_time};
use cedro_kernel::Instant;
use tokio::sync::mpsc;

use crate::failure::{Failure, say};
use crate::nats::{NatsArgs, block_on};
use crate::run::{InputArgs, Next, WholeEvents, count, describe_reading};

/// A message takes no further event once it would be larger. One is under way at a time, which
/// keeps the order when a server dies.
const MESSAGE_BYTES: usize = 128 << 10;
/// What a message's headers may take of the server's limit.
const HEADER_BYTES: usize = 512;

/// The arguments of `cedro send`.
#[derive(clap::Args)]
pub struct SendArgs {
    /// After the last event, move the cluster's clock on to this time, its timers included
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    until: Option<String>,
    #[command(flatten)]
    nats: NatsArgs,
    #[command(flatten)]
    input: InputArgs,
}

struct Message {
    style: Option<TimeStyle>,
    clock: Option<Clock>,
    events: u64,
    lines: Vec<u8>,
}

/// Returns once the cluster has stored every event.
pub fn send(args: SendArgs) -> Result<(), Failure> {
    let SendArgs { until, nats, input } = args;
    let until = until.map(|text| parse_time(&text, &input.read_options()));
    let until = (until.transpose()).map_err(|why| Failure::Message(format!("--until: {why}")))?;
    let settings = nats.settings()?;
    block_on(async {
        let connection = Connection::open(&settings).await?;
        let stream = connection.events().await?;
        let most = connection.max_payload().saturating_sub(HEADER_BYTES);
        let (queue, mut messages) = mpsc::channel(2);
        // It is left behind if sending fails, since it may be waiting for a pipe.
        let reader = thread::spawn(move || read(&input, until, most, &queue));
        let (mut sent, mut has_waited) = (0, false);
        while let Some(message) = messages.recv().await {
            let mut headers = HeaderMap::new();
            if let Some(style) = &message.style {
                headers.insert(TIMES_HEADER, times_header(style));
            }
            if let Some(clock) = message.clock {
                headers.insert(CLOCK_HEADER, clock.to_string());
            }
            if let Err(error) = store(&stream, headers, message.lines, &mut has_waited).await {
                let sent = count(sent, "event");
                return Err(Failure::Message(format!("{error} (after {sent})")));
            }
            sent += message.events;
        }
        let outcome = reader.join().unwrap_or(Err(Failure::Failed));
        if outcome.is_ok() || sent > 0 {
            say("summary", format_args!("{} sent", count(sent, "event")));
        }
        outcome
    })
}

/// Waits as long as the stream is full, and says so once.
async fn store(
    stream: &Stream,
    headers: HeaderMap,
    lines: Vec<u8>,
    has_waited: &mut bool,
) -> Result<(), Error> {
    loop {
        match stream.append(headers.clone(), lines.clone().into()).await {
            Err(full) if full.kind() == ErrorKind::Full => {
                if !mem::replace(has_waited, true) {
                    say(
                        "note",
                        format_args!("waiting for the workers to make room: {full}"),
                    );
                }
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            outcome => return outcome.map(drop),
        }
    }
}

/// Packs the events into messages of at most `most` bytes. Those before a broken row still go.
fn read(
    input: &InputArgs,
    until: Option<Instant>,
    most: usize,
    queue: &mpsc::Sender<Message>,
) -> Result<(), Failure> {
    let mut source = WholeEvents::open(input)?;
    let post = |source: &WholeEvents, (events, lines): (u64, Vec<u8>), clock: Option<Clock>| {
        let message = Message {
            style: source.style().cloned(),
            clock,
            events,
            lines,
        };
        match events > 0 || clock.is_some() {
            true => queue.blocking_send(message).map_err(|_| Failure::Failed),
            false => Ok(()),
        }
    };
    let (mut batch, mut line, mut last) = ((0, Vec::new()), Vec::new(), None);
    let outcome = loop {
        line.clear();
        match source.next(&mut line) {
            Ok(Next::Event(time)) if line.len() >= most => {
                let time = source.style().cloned().unwrap_or_default().format(time);
                let size = line.len();
                let why = format!(
                    "the event at {time} takes {size} bytes, and the server's max_payload leaves \
                     room for {most}"
                );
                if !input.read_options().skip_bad_rows {
                    break Err(Failure::Message(
                        why + "; --skip-bad-rows leaves such events out",
                    ));
                }
                say("warning", why + "; it is left out");
            }
            Ok(Next::Event(time)) => {
                if batch.1.len() + line.len() >= MESSAGE_BYTES.min(most) {
                    post(&source, mem::take(&mut batch), None)?;
                }
                batch.0 += 1;
                batch.1.extend_from_slice(&line);
                batch.1.push(b'\n');
                last = Some(time);
            }
            Ok(Next::Waiting) => post(&source, mem::take(&mut batch), None)?,
            Ok(Next::End) => break Ok(()),
            Err(failure) => break Err(failure),
        }
    };
    post(&source, batch, None)?;
    outcome?;
    post(&source, Default::default(), until.map(Clock::Until))?;
    describe_reading(&source.report());
    if until.is_some() && until < last {
        say(
            "warning",
            "--until is before the last event; it cuts nothing off",
        );
    }
    Ok(())
}
