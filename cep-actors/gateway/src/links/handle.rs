//! What the rest of the gateway uses of its links.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use cedro_routing::{Filter, Gateway, GatewayId, Router, Stored};
use parking_lot::Mutex;
use ring::hmac;
use tokio::sync::{Notify, Semaphore, watch};

use super::counts::Counts;
use super::handshake::{Hello, heartbeat, random};
use super::intake::{self, Intake};
use super::lineage::Twins;
use super::queries::Followed;
use super::session::Session;
use super::{Settings, config};
use crate::error::say;
use crate::hub::Shared;
use crate::store::{Extent, Fault, Store};
use crate::{Config, Error, Stopped, TimeSource};

/// How many connections may be in their handshake at once.
const MOST_MEETINGS: usize = 64;

/// It works on a lone gateway too.
#[derive(Clone)]
pub(crate) struct Links(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub hello: Hello,
    pub settings: Settings,
    pub secret: hmac::Key,
    pub shared: OnceLock<Weak<Shared>>,
    pub is_started: watch::Sender<bool>,
    /// Whether the gateway has links, or has had.
    pub is_in_use: AtomicBool,
    /// Whether a cluster is fed from the outbox, which is then kept without links too.
    pub feeds_cluster: bool,
    /// The newest committed number of the outbox.
    pub logged: watch::Sender<u64>,
    /// The core thread never waits for this lock.
    pub state: Mutex<State>,
    pub wakes_driver: Notify,
    pub wakes_intake: Notify,
    pub network: watch::Sender<Arc<Network>>,
    /// The newest flush whose events are all stored.
    pub flushed: watch::Sender<u64>,
    pub extent: Mutex<Extent>,
    /// Others have seen this number in the outbox, so new events go above it.
    pub seen: AtomicU64,
    pub heard: Mutex<HashMap<GatewayId, Instant>>,
    pub followed: tokio::sync::Mutex<Followed>,
    pub twins: Mutex<Twins>,
    pub counts: Mutex<Counts>,
    pub meetings: Arc<Semaphore>,
    pub time: Arc<dyn TimeSource>,
    /// By `time`, and by the clock of the connections.
    pub began: (Duration, Instant),
    pulse: Mutex<Option<Bytes>>,
}

pub(super) struct State {
    pub router: Router,
    pub sessions: HashMap<GatewayId, Session>,
    /// The peers of [`Network::unmet`], each with the gateway that has just answered there.
    pub unmet: BTreeMap<String, Option<GatewayId>>,
    pub intake: Intake,
}

/// The other gateways, as they are seen from here.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    pub id: GatewayId,
    pub name: String,
    /// All that have been met and not forgotten, also before a restart.
    pub gateways: Vec<Gateway>,
    /// The configured peers that have not answered since the start.
    pub unmet: Vec<String>,
    /// A silent link is taken for dead after this long.
    pub timeout: Duration,
    /// A link that works is never silent for longer.
    pub heartbeat: Duration,
}

impl Links {
    pub fn new(config: &Config, store: &Store, time: Arc<dyn TimeSource>) -> Result<Self, Error> {
        let wrong = |why: String| Error::new(format_args!("[links] {why}"));
        let failed = |fault: Fault| fault.in_folder(&config.state);
        let settings = config.links.clone();
        settings.check().map_err(wrong)?;
        let secret = match &settings.secret {
            Some(secret) => config::reveal(secret, config).map_err(wrong)?,
            None => config.read_token()?.unwrap_or_default(),
        };
        let digits = store.id().map_err(failed)?;
        let id = u64::from_str_radix(digits.get(..16).unwrap_or_default(), 16);
        let id = id.map_err(|_| failed(Fault::Damaged("its identity cannot be read".into())))?;
        let (id, name) = (GatewayId(id), settings.name_of(GatewayId(id)));
        let extent = store.extent().map_err(failed)?;
        let stored = Stored {
            version: time.wall().as_micros().max(0).cast_unsigned(),
            head: extent.last,
            cursors: store.origins().map_err(failed)?,
            known: intake::known(store).map_err(failed)?,
        };
        let unmet: BTreeMap<_, _> = config::peers(config).map(|it| (it.0, None)).collect();
        let is_in_use = !unmet.is_empty() || !stored.known.is_empty();
        let router = Router::new(settings.for_router(id, &name), stored);
        let timeout = settings.timeout.0;
        let network = Network {
            id,
            name: name.clone(),
            gateways: router.gateways(),
            unmet: unmet.keys().cloned().collect(),
            timeout,
            heartbeat: heartbeat(timeout),
        };
        Ok(Self(Arc::new(Inner {
            hello: Hello {
                id,
                run: u64::from_le_bytes(random().map_err(wrong)?),
                name,
                is_child: false,
                latency: settings.latency.map(|it| it.0),
                timeout,
            },
            secret: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()),
            shared: OnceLock::new(),
            is_started: watch::Sender::new(false),
            is_in_use: is_in_use.into(),
            feeds_cluster: !config.nats.is_empty(),
            logged: watch::Sender::new(extent.last),
            state: Mutex::new(State {
                router,
                sessions: HashMap::new(),
                unmet,
                intake: Intake::default(),
            }),
            wakes_driver: Notify::new(),
            wakes_intake: Notify::new(),
            network: watch::Sender::new(network.into()),
            flushed: watch::Sender::new(0),
            extent: Mutex::new(extent),
            seen: AtomicU64::new(0),
            heard: Mutex::default(),
            followed: Default::default(),
            twins: Mutex::default(),
            counts: Mutex::default(),
            meetings: Arc::new(Semaphore::new(MOST_MEETINGS)),
            began: (time.steady(), Instant::now()),
            pulse: Mutex::default(),
            settings,
            time,
        })))
    }

    /// Locks the router, once it knows the time and all that the core thread has published.
    pub(super) fn lock(&self) -> parking_lot::MutexGuard<'_, State> {
        let mut state = self.0.state.lock();
        state.router.tick(self.0.began.1.elapsed());
        // Before the head is read, so that no pulse speaks of events that the router lacks.
        let pulse = self.0.pulse.lock().take();
        let head = self.0.extent.lock().last;
        state.router.logged(head);
        if let Some(Err(why)) = pulse.map(|pulse| state.router.set_pulse(pulse)) {
            self.warn(format!(
                "other gateways cannot be told of the queries: {why}"
            ));
        }
        state
    }

    /// Tells the router something, and has the driver do what follows.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.lock());
        self.0.wakes_driver.notify_one();
        outcome
    }

    /// Prints a warning, unless the same has been printed within a minute.
    pub(super) fn warn(&self, message: String) {
        if self.0.counts.lock().is_news(&message) {
            say("warning", message);
        }
    }

    /// Whether the gateway has links, or has had.
    pub fn is_in_use(&self) -> bool {
        self.0.is_in_use.load(Ordering::SeqCst)
    }

    /// The number of this gateway's newest committed event or match.
    pub fn logged(&self) -> watch::Receiver<u64> {
        self.0.logged.subscribe()
    }

    /// Asks the other gateways for what a filter accepts. Filters are counted and not stored.
    /// What comes is submitted in batches that have an `origin`.
    pub fn subscribe(&self, filter: Filter) {
        self.change(|state| state.router.subscribe(filter));
    }

    pub fn unsubscribe(&self, filter: &Filter) {
        self.change(|state| state.router.unsubscribe(filter));
    }

    /// Says that this gateway may publish what a filter accepts. Counted, and not stored.
    pub fn advertise(&self, filter: Filter) {
        self.change(|state| state.router.advertise(filter));
    }

    pub fn unadvertise(&self, filter: &Filter) {
        self.change(|state| state.router.unadvertise(filter));
    }

    /// Declares that nothing is published here but what is advertised.
    pub fn set_complete(&self, is_complete: bool) {
        self.change(|state| state.router.set_complete(is_complete));
    }

    /// Replaces the note in this gateway's record.
    pub fn set_note(&self, note: Vec<u8>) {
        if let Err(why) = self.change(|state| state.router.set_note(note.into())) {
            self.warn(format!("other gateways cannot be asked to run more: {why}"));
        }
    }

    /// What the others are told of this gateway.
    pub fn record(&self) -> Arc<cedro_routing::Record> {
        self.lock().router.record()
    }

    /// Whether another gateway wants some events of a type.
    pub fn is_asked_for(&self, event_type: &str) -> bool {
        self.lock().router.is_asked_for(event_type)
    }

    /// Replaces the pulse in this gateway's record. The core thread may call it.
    pub fn set_pulse(&self, pulse: Vec<u8>) {
        *self.0.pulse.lock() = Some(pulse.into());
        if self.is_in_use() {
            self.0.wakes_driver.notify_one();
        }
    }

    /// Returns when every reachable gateway has this one's filters, with those of the running
    /// queries, and all that they had logged by then is committed here.
    pub async fn flush(&self) -> Result<(), Stopped> {
        if !self.is_in_use() || !*self.0.is_started.borrow() {
            return Ok(());
        }
        self.follow_queries().await?;
        let mut stopping = self.shared()?.stopping.subscribe();
        let mut flushed = self.0.flushed.subscribe();
        let number = self.change(|state| state.router.flush());
        tokio::select! {
            _ = flushed.wait_for(|&flushed| flushed >= number) => Ok(()),
            _ = stopping.wait_for(|&stopping| stopping) => Err(Stopped),
        }
    }

    pub(super) fn shared(&self) -> Result<Arc<Shared>, Stopped> {
        self.0.shared.get().and_then(Weak::upgrade).ok_or(Stopped)
    }

    /// It changes only when something in it does, and after the events that came before are
    /// committed.
    pub fn network(&self) -> watch::Receiver<Arc<Network>> {
        self.0.network.subscribe()
    }

    /// When a frame last came over the link toward a gateway, if that link is up.
    pub fn last_heard(&self, gateway: GatewayId) -> Option<Instant> {
        let network = self.0.network.borrow().clone();
        let found = network.gateways.iter().find(|it| it.record.id == gateway)?;
        self.0.heard.lock().get(&found.route?.via).copied()
    }

    /// Stops listing a gateway that cannot be reached, and returns when that is stored.
    pub async fn forget(&self, gateway: GatewayId) -> Result<(), Stopped> {
        self.change(|state| state.router.forget(gateway));
        self.flush().await
    }

    pub fn needs_tls(&self) -> bool {
        self.0
            .settings
            .tls
            .as_ref()
            .is_some_and(|tls| tls.has_certificate())
    }
}
