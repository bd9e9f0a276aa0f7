//! Feeds a cluster on NATS with this gateway's own events and matches.
//!
//! They come from the numbered buffer that links read too. A message's last number is stored
//! before it is sent, so after a crash the same message goes again with the same id.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use cedro_cluster::nats::{Connection, HeaderMap, Settings};
use cedro_cluster::steps::{TIMES_HEADER, parse_times, times_header};
use cedro_io::{TimeStyle, members, write_whole};
use cedro_routing::Event;
use serde::{Deserialize, Serialize};

use super::outlet::Types;
use super::port::{Connector, Port};
use super::{Secret, Setup};
use crate::Hub;

/// A message takes no further event once it would be larger.
const MESSAGE_BYTES: usize = 128 << 10;
/// What a message's headers may take of the server's limit.
const HEADER_BYTES: usize = 512;

/// One cluster.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    url: Secret,
    cluster: Option<String>,
    replicas: Option<usize>,
    credentials: Option<PathBuf>,
    #[serde(default)]
    tls: super::Tls,
    #[serde(default)]
    send: Kinds,
    #[serde(default)]
    types: Types,
    times: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kinds {
    #[default]
    Events,
    Matches,
    Both,
}

/// All up to `sent` has been stored by the cluster, and the rest up to `sending` may have been.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Position {
    sent: u64,
    sending: u64,
}

struct Feed {
    settings: Settings,
    kinds: Kinds,
    types: Types,
    style: TimeStyle,
}

impl Config {
    pub fn prepare(self, name: &str, setup: &mut Setup) -> Result<(), String> {
        let mut settings = Settings::new(&self.url.reveal(&setup.base)?);
        let path = |path: Option<PathBuf>| path.map(|path| setup.base.join(path));
        settings.cluster = self.cluster.unwrap_or(settings.cluster);
        (settings.replicas, settings.credentials) = (self.replicas, path(self.credentials));
        settings.tls_ca = path(self.tls.ca);
        settings.tls_identity = match (path(self.tls.certificate), path(self.tls.key)) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return Err("tls.certificate and tls.key go together".into()),
        };
        let port = Port::new(setup.hub.clone(), name);
        settings.warn = Arc::new(move |text| port.warn(text));
        let style = match &self.times {
            None => TimeStyle::Date(setup.hub.time_zone().clone()),
            Some(text) => parse_times(text).map_err(|_| "`times` is s, ms, us, ns, ps or date")?,
        };
        if self.send == Kinds::Matches {
            self.types.check(name, &setup.hub);
        }
        let feed = Feed {
            settings,
            kinds: self.send,
            types: self.types,
            style,
        };
        setup.feeds.push(name.into());
        setup.add(name, feed);
        Ok(())
    }
}

/// Records that a new feed owes what comes from now on.
pub async fn begin(hub: &Hub, name: &str) -> io::Result<()> {
    let port = Port::new(hub.clone(), name);
    if port.position::<Position>().await?.is_none() {
        let sent = *hub.links.logged().borrow();
        (port.store_at(Vec::new(), &Position::after(sent))).await?;
    }
    Ok(())
}

impl Position {
    fn after(sent: u64) -> Self {
        Self {
            sent,
            sending: sent,
        }
    }
}

impl Feed {
    fn takes(&self, event: &Event) -> bool {
        let kind = match event.lineage.is_empty() {
            true => Kinds::Events,
            false => Kinds::Matches,
        };
        [kind, Kinds::Both].contains(&self.kinds) && self.types.has(&event.event_type)
    }

    /// The event with the type and time that the gateway gave it, as a line.
    fn line(&self, event: &Event) -> io::Result<Vec<u8>> {
        let mut rest = Vec::from(",\"type\":");
        serde_json::to_writer(&mut rest, &*event.event_type)?;
        for member in members(&event.json) {
            let name = member.name();
            if !name.eq_ignore_ascii_case("type") && !name.eq_ignore_ascii_case("time") {
                rest.push(b',');
                serde_json::to_writer(&mut rest, &name)?;
                rest.push(b':');
                member.write_value(&mut rest);
            }
        }
        let mut line = Vec::new();
        write_whole(
            event.time,
            &String::from_utf8_lossy(&rest),
            &self.style,
            &mut line,
        );
        line.push(b'\n');
        Ok(line)
    }

    /// The next message's lines and their count. Moves `at.sending` to its end, unless it is there.
    async fn pack(
        &self,
        port: &Port,
        at: &mut Position,
        most: usize,
    ) -> io::Result<(Vec<u8>, u64)> {
        let page = crate::links::own_events(&port.hub, at.sent).await;
        let end = Some(at.sending).filter(|&end| end > at.sent);
        let (mut lines, mut count, mut last) = (Vec::new(), 0, at.sent);
        let lose = |events, why: &str| {
            port.count("lost", events);
            port.warn(why);
        };
        for (number, event) in page.map_err(io::Error::other)? {
            if end.is_some_and(|end| number > end) {
                break;
            }
            let line = self.takes(&event).then(|| self.line(&event)).transpose()?;
            let size = line.as_ref().map_or(0, Vec::len);
            if end.is_none() && count > 0 && lines.len() + size > MESSAGE_BYTES.min(most) {
                break;
            }
            if number > last + 1 {
                lose(number - last - 1, FELL_OUT);
            }
            last = number;
            if size > most {
                lose(
                    1,
                    "an event is larger than the server's max_payload, and is left out",
                );
            } else if let Some(line) = line {
                lines.extend(line);
                count += 1;
            }
        }
        at.sending = end.unwrap_or(last);
        if at.sending > last {
            lose(at.sending - last, FELL_OUT);
        }
        Ok((lines, count))
    }
}

const FELL_OUT: &str = "events fell out of the buffer before they could be sent; \
                        links.buffer_bytes and links.buffer_age set its size";

impl Connector for Feed {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let connection = Connection::open(&self.settings).await;
        let connection = connection.map_err(io::Error::other)?;
        // Ending is as safe as a crash, and shows in the gateway's health.
        tokio::select! {
            outcome = self.feed(port, &connection) => outcome,
            error = connection.away() => Err(io::Error::other(error)),
        }
    }
}

impl Feed {
    async fn feed(&mut self, port: &Port, connection: &Connection) -> io::Result<()> {
        let stream = connection.events().await.map_err(io::Error::other)?;
        let most = connection.max_payload().saturating_sub(HEADER_BYTES);
        let mut saved = port.position().await?.unwrap_or(Position::after(0));
        let (mut at, mut logged) = (saved, port.hub.links.logged());
        port.up();
        loop {
            if *logged.borrow() <= at.sent && at != saved {
                saved = at;
                port.store_at(Vec::new(), &saved).await?;
            }
            let newest = logged.wait_for(|&last| last > at.sent).await.map(|it| *it);
            let newest = newest.map_err(io::Error::other)?;
            let (lines, count) = self.pack(port, &mut at, most).await?;
            if at.sending == at.sent {
                // The buffer is empty, so all that was owed has grown too old.
                port.count("lost", newest - at.sent);
                port.warn(FELL_OUT);
                at.sending = newest;
            }
            if count > 0 {
                saved = at;
                port.store_at(Vec::new(), &saved).await?;
                let id = format!("{}.{}.{}", port.hub.store_id(), port.name, at.sending);
                let mut headers = HeaderMap::new();
                headers.insert("Nats-Msg-Id", id);
                headers.insert(TIMES_HEADER, times_header(&self.style));
                (stream.append(headers, lines.into()).await).map_err(io::Error::other)?;
                port.count("delivered", count);
            }
            at = Position::after(at.sending);
        }
    }
}
