//! The sensors' line protocol. Requests are answered in order, and updates go out between answers.

use std::collections::HashMap;
use std::io;
use std::pin::pin;
use std::time::Duration;

use cedro_io::{decode_text, printable};
use futures_util::StreamExt;
use futures_util::stream::{self, AbortHandle, Abortable, BoxStream, SelectAll};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::request::{HELP, Request, start};
use crate::connectors::listen::{Address, IDLE, Incoming, serve_tcp};
use crate::connectors::port::Port;
use crate::connectors::{MAX_EVENT_BYTES, Setup};
use crate::{Hub, Sensor, SensorError, SensorUpdate, Subscription};

const GREETING: &str = "CEDRO sensors 1";
/// Of one connection.
const MAX_SUBSCRIPTIONS: usize = 256;
/// How often a silent subscriber gets a line, so that each side notices when the other has gone.
const HEARTBEAT: Duration = Duration::from_secs(60);

/// The port.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    listen: Address,
}

impl Config {
    /// Its port, if that is fixed and open on every address that `host` stands for.
    pub fn port_at(&self, host: std::net::IpAddr) -> Option<u16> {
        let own = self.listen.socket_address();
        let is_wider = own.ip().is_unspecified() && own.is_ipv4() == host.is_ipv4();
        Some(own.port()).filter(|&port| port != 0 && (own.ip() == host || is_wider))
    }

    pub fn prepare(self, setup: &mut Setup) -> Result<(), String> {
        serve_tcp(self.listen, "sensors", setup, converse)
    }
}

async fn converse(stream: TcpStream, incoming: Incoming, port: Port) {
    let _ = stream.set_nodelay(true);
    let mut client = Client {
        stream,
        updates: SelectAll::new(),
        subscriptions: HashMap::new(),
    };
    if let Ok(Some(why)) = client.serve(incoming, &port.hub).await {
        port.warn(&format!("closed a connection: {why}"));
        let _ = client.say(format!("ERROR closed {why}")).await;
    }
}

/// A word for programs, and a sentence for people.
struct Failure(&'static str, String);

impl Failure {
    fn of(sensor: &Sensor, error: &SensorError) -> Self {
        let word = match error {
            SensorError::Unavailable(_) => "unavailable",
            SensorError::TimedOut(_) => "timeout",
            SensorError::Refused(_) => "refused",
            SensorError::Unsupported(_) => "unsupported",
        };
        Self(word, format!("{}: {error}", sensor.name()))
    }
}

struct Client {
    stream: TcpStream,
    /// They are read only as fast as the client takes them, so nothing queues up here.
    updates: SelectAll<Abortable<BoxStream<'static, String>>>,
    subscriptions: HashMap<String, AbortHandle>,
}

impl Client {
    /// Gives the reason if the client is turned away. An error means that it has gone.
    async fn serve(&mut self, mut incoming: Incoming, hub: &Hub) -> io::Result<Option<io::Error>> {
        self.say(GREETING.into()).await?;
        let mut is_open = true;
        // One who has closed the writing side, as `echo … | nc` does, still gets the updates.
        while is_open || !self.subscriptions.is_empty() {
            let is_subscribed = !self.subscriptions.is_empty();
            if is_subscribed {
                incoming.extend_patience();
            }
            let lines = tokio::select! {
                lines = incoming.next(&mut self.stream), if is_open => match lines {
                    Ok(lines) => lines,
                    Err(why) if why.kind() == io::ErrorKind::ConnectionReset => return Err(why),
                    Err(why) => return Ok(Some(why)),
                },
                Some(line) = self.updates.next() => {
                    self.say(line).await?;
                    continue;
                }
                () = sleep(HEARTBEAT), if is_subscribed => {
                    self.say("ALIVE".into()).await?;
                    continue;
                }
            };
            is_open = lines.is_some();
            for line in lines.into_iter().flatten() {
                if !self.take(&line, hub).await? {
                    return Ok(None);
                }
            }
        }
        Ok(None)
    }

    /// Answers one line, and tells whether to go on.
    async fn take(&mut self, line: &[u8], hub: &Hub) -> io::Result<bool> {
        let text = decode_text(line);
        let request = match line.len() > MAX_EVENT_BYTES {
            true => Err(format!("the line is longer than {MAX_EVENT_BYTES} bytes")),
            false => Request::parse(&text),
        };
        let goes_on = request != Ok(Request::Quit);
        let answer = match request {
            Ok(request) => self.answer(request, hub).await,
            Err(why) => Err(Failure("syntax", why)),
        };
        let refusal = |Failure(word, why)| format!("ERROR {word} {}", printable(&why));
        self.say(answer.unwrap_or_else(refusal)).await?;
        Ok(goes_on)
    }

    async fn answer(&mut self, request: Request<'_>, hub: &Hub) -> Result<String, Failure> {
        let find = |name: &str| {
            let why = || format!("there is no sensor `{}`; LIST shows them", start(name));
            hub.sensor(name).ok_or_else(|| Failure("unknown", why()))
        };
        match request {
            Request::List => {
                let line = |it: &Sensor| format!("SENSOR {}\n", it.summary());
                return Ok(hub.sensors().iter().map(line).collect::<String>() + "OK");
            }
            Request::Get(name) => {
                let sensor = find(name)?;
                let sample = self.meanwhile(sensor.get()).await;
                let sample = sample.map_err(|it| Failure::of(&sensor, &it))?;
                return Ok(format!("OK {}", sample.json()));
            }
            Request::Put(name, value) => {
                let sensor = find(name)?;
                let done = self.meanwhile(sensor.put(value)).await;
                done.map_err(|it| Failure::of(&sensor, &it))?;
            }
            Request::Subscribe(name, every, filter) => {
                self.subscribe(&find(name)?, every, filter)?
            }
            Request::Unsubscribe(Some(name)) => {
                let sensor = find(name)?;
                let why = || format!("there is no subscription to {}", sensor.name());
                let ended = self.subscriptions.remove(sensor.name());
                ended.ok_or_else(|| Failure("unknown", why()))?.abort();
            }
            Request::Unsubscribe(None) => {
                self.subscriptions.clear();
                self.updates.clear();
            }
            Request::Help => return Ok(format!("OK {HELP}")),
            Request::Quit => {}
        }
        Ok("OK".into())
    }

    /// A second subscription to a sensor takes the place of the first.
    fn subscribe(
        &mut self,
        sensor: &Sensor,
        every: Option<Duration>,
        filter: Option<&str>,
    ) -> Result<(), Failure> {
        let name = sensor.name().to_owned();
        if self.subscriptions.len() >= MAX_SUBSCRIPTIONS && !self.subscriptions.contains_key(&name)
        {
            let why = format!("a connection has at most {MAX_SUBSCRIPTIONS} subscriptions");
            return Err(Failure("refused", why));
        }
        let subscription = sensor.subscribe(every, filter);
        let subscription = subscription.map_err(|it| Failure::of(sensor, &it))?;
        let lines = stream::unfold((subscription, name.clone()), next_line);
        let (lines, handle) = stream::abortable(lines.boxed());
        self.updates.push(lines);
        if let Some(earlier) = self.subscriptions.insert(name, handle) {
            earlier.abort();
        }
        Ok(())
    }

    /// Keeps the updates flowing while a device takes its time. Those that `work` itself causes
    /// may come before its answer.
    async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                outcome = &mut work => return outcome,
                Some(line) = self.updates.next() => {
                    if self.say(line).await.is_err() {
                        return work.await;
                    }
                }
            }
        }
    }

    async fn say(&mut self, line: String) -> io::Result<()> {
        timeout(IDLE, self.stream.write_all((line + "\n").as_bytes())).await?
    }
}

async fn next_line(
    (mut subscription, name): (Subscription, String),
) -> Option<(String, (Subscription, String))> {
    let line = match subscription.next().await {
        SensorUpdate::Reading(sample) => format!("READING {}", sample.json()),
        SensorUpdate::Missed(count) => format!("MISSED {name} {count}"),
        SensorUpdate::Down(why) => format!("DOWN {name} {}", printable(&why)),
        SensorUpdate::Up => format!("UP {name}"),
    };
    Some((line, (subscription, name)))
}
