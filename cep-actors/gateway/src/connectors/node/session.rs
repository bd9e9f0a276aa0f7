//! Keeps the line to one node, and acknowledges each of its matches once it is stored.

use std::io;
use std::time::{Duration, Instant};

use cedro::Datum;
use cedro_io::link::{Connection, Line, NodeEvent, Package, Receipt, Refusal, Update, now};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::Config;
use super::commands::Order;
use super::device::Devices;
use super::placed::{Placed, push_part};
use super::queries::Queries;
use crate::Batch;
use crate::clock::span;
use crate::connectors::port::{Connector, Port};
use crate::placement::raw_type;

/// When an answer is this much overdue, the line is opened anew.
const SILENCE: Duration = Duration::from_secs(9);
/// When it is this much overdue, the node's silence proves nothing.
const DOUBT: Duration = Duration::from_millis(1500);
/// What a node kept during an outage comes without a pause as long as this.
const BACKLOG_GAP: Duration = Duration::from_millis(250);

pub struct Session {
    config: Config,
    queries: Option<Queries>,
    placed: Option<Placed>,
    orders: mpsc::Receiver<Order>,
    devices: Devices,
    /// When the line was opened.
    opened: cedro::Instant,
    /// It outlives a line, so that nothing is repeated on the next.
    link: Option<Connection>,
    order: Option<Order>,
    is_sent: bool,
    is_uploading: bool,
    has_restarted: bool,
    /// Why the node does not run `queries`.
    fault: Option<String>,
}

impl Connector for Session {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let outcome = self.converse(port).await;
        port.hub.source_is_up(&port.name, false);
        outcome
    }

    fn failed(&mut self, why: &str) {
        let why = format!("its node cannot be reached: {why}");
        self.devices.set_presence(Err(&why));
    }
}

impl Session {
    async fn converse(&mut self, port: &Port) -> io::Result<()> {
        self.devices.ready().await;
        let (address, baud) = (self.config.port.clone(), self.config.baud);
        let opened = spawn_blocking(move || Line::open(&address, baud.unwrap_or(Line::BAUD)));
        let mut line = opened.await??;
        self.opened = now();
        let (poll, mut heard) = (self.config.poll(), Instant::now());
        // Whether its silence counts, and since when it may have been sending its backlog.
        let (mut is_up, mut catching_up) = (false, None);
        if let Some(link) = &mut self.link {
            link.ask_now();
        }
        while heard.elapsed() < poll + SILENCE {
            let mut link = match self.link.take() {
                Some(link) => link,
                None => {
                    let stored = port.position().await?;
                    Connection::new(stored.map(|(boot, number)| Receipt { boot, number }))
                }
            };
            link.set_health_interval(span(poll));
            if let Some(placed) = &mut self.placed {
                placed.steer(&mut link, port).await?;
                (self.is_uploading, self.fault) = (placed.is_uploading(), placed.fault());
            }
            self.command(&mut link);
            let exchange = spawn_blocking(move || (line.exchange(&mut link), line, link));
            let updates;
            (updates, line, link) = exchange.await?;
            let updates = match updates {
                Ok(updates) => updates,
                Err(error) => {
                    self.link = Some(link);
                    return Err(error);
                }
            };
            let has_answered = updates.iter().any(|it| matches!(it, Update::Health(_)));
            port.hub.hear_node(&port.name, &updates, link.processor());
            let has_old = |it: &Update| matches!(it, Update::Event(_, it) if it.time + self.config.latency() + span(BACKLOG_GAP) < now());
            let has_backlog = updates.iter().any(has_old);
            self.take(updates, &mut link, port).await?;
            self.link = Some(link);
            if has_answered {
                heard = Instant::now();
            }
            catching_up = match catching_up {
                _ if std::mem::take(&mut self.has_restarted) => None,
                _ if heard.elapsed() > poll + DOUBT => None,
                None if has_answered => Some(Instant::now()),
                Some(_) if has_backlog && !is_up => Some(Instant::now()),
                same => same,
            };
            if catching_up.is_some() && !self.is_uploading && (has_answered || !is_up) {
                self.devices
                    .set_presence(self.fault.as_deref().map_or(Ok(()), Err));
                let health = self.fault.clone().map_or(Ok(()), Err);
                port.hub.set_health(&port.name, health);
            }
            let was_up = is_up;
            is_up = catching_up.is_some_and(|since: Instant| since.elapsed() > BACKLOG_GAP)
                && self.fault.is_none()
                && (was_up || !self.is_uploading);
            if is_up != was_up {
                port.hub.source_is_up(&port.name, is_up);
            }
        }
        Err(io::Error::other("no node answers"))
    }

    pub fn new(
        config: Config,
        (queries, placed): (Option<Queries>, Option<Placed>),
        orders: mpsc::Receiver<Order>,
        devices: Devices,
    ) -> Self {
        Self {
            config,
            queries,
            placed,
            orders,
            devices,
            opened: now(),
            link: None,
            order: None,
            is_sent: false,
            is_uploading: false,
            has_restarted: false,
            fault: None,
        }
    }

    /// Keeps one command on its way.
    fn command(&mut self, link: &mut Connection) {
        if !link.is_connected() || self.is_uploading || link.unconfirmed() > 0 {
            return;
        }
        if std::mem::take(&mut self.is_sent)
            && let Some(order) = self.order.take()
        {
            let _ = order.done.send(Ok(()));
        }
        // One whose time is up is no longer wanted.
        let waiting = std::iter::from_fn(|| self.orders.try_recv().ok());
        let mut orders = self.order.take().into_iter().chain(waiting);
        if let Some(order) = orders.find(|it| !it.done.is_closed()) {
            match link.send_object(&order.command) {
                Ok(_) => (self.order, self.is_sent) = (Some(order), true),
                Err(why) => drop(order.done.send(Err(why))),
            }
        }
    }

    async fn take(
        &mut self,
        updates: Vec<Update>,
        link: &mut Connection,
        port: &Port,
    ) -> io::Result<()> {
        let (mut batch, mut last) = (Batch::new(&port.name), None);
        batch.is_backlog = self.placed.is_some();
        for update in updates {
            self.placed.iter_mut().for_each(|it| it.hear(&update));
            match update {
                Update::Event(receipt, event) if push_part(&event, &mut batch) => {
                    last = Some(receipt)
                }
                Update::Event(receipt, mut event) => {
                    if let Some(input) = raw_type(&event.event_type).filter(|_| batch.is_backlog) {
                        event.event_type = input.into();
                    }
                    self.push(&event, &mut batch, port);
                    self.devices.hear(&event, self.opened);
                    last = Some(receipt);
                }
                Update::Lost(receipt, count) => {
                    batch.reject(
                        b"",
                        &format!("the node had no room for {count} of its matches"),
                    );
                    port.count("lost", count.into());
                    last = Some(receipt);
                }
                Update::Connected { plan, .. } => self.fault = self.upload(link, plan).err(),
                Update::Uploaded(outcome) => {
                    self.is_uploading = false;
                    self.fault = outcome.err().map(refused);
                }
                Update::Restarted { .. } => {
                    (self.is_sent, self.is_uploading) = (false, false);
                    self.devices.set_presence(Err("its node has restarted"));
                    self.has_restarted = true;
                    port.warn("the node restarted, and lost its open windows and unsent matches");
                }
                Update::Damaged => port.count("damaged_frames", 1),
                Update::OtherVersion(version) => {
                    port.down(&format!(
                        "the node speaks another version of the link, {version}"
                    ));
                }
                _ => {}
            }
        }
        if let Some(placed) = &self.placed {
            (self.is_uploading, self.fault) = (placed.is_uploading(), placed.fault());
        }
        if let Some(receipt) = last {
            port.submit_at(batch, &(receipt.boot, receipt.number))
                .await?;
            link.acknowledge(receipt);
        }
        Ok(())
    }

    fn push(&self, event: &NodeEvent, batch: &mut Batch, port: &Port) {
        let own = || {
            event
                .fields
                .iter()
                .map(|(name, it)| (name.as_str(), it.as_datum()))
        };
        let added = [
            ("node", Datum::Text(port.name.trim_start_matches("node."))),
            ("node_time", Datum::Time(event.time.as_micros())),
        ];
        let is_free =
            |added: &(&str, _)| !own().any(|(name, _)| name.eq_ignore_ascii_case(added.0));
        let fields = own().chain(added.into_iter().filter(is_free));
        let time = self.config.has_own_time().then_some(event.time);
        batch.push_values(&event.event_type, time, fields);
    }

    /// Gives the node its queries, unless it runs them already and would lose its open windows.
    fn upload(&mut self, link: &mut Connection, running: Option<u32>) -> Result<(), String> {
        let Some(queries) = &self.queries else {
            return Ok(());
        };
        let limits = link.limits().ok_or_else(|| refused(Refusal::BakedIn))?;
        let package =
            Package::new(&queries.program, &limits, now()).map_err(|why| why.to_string())?;
        if running != Some(package.checksum()) {
            queries.check_for(link.processor())?;
            link.upload(&package)
                .or(Err("the plan is too large to send"))?;
            self.is_uploading = true;
        }
        Ok(())
    }
}

pub fn refused(refusal: Refusal) -> String {
    format!("the node keeps its queries: {refusal}")
}
