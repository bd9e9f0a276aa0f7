//! The subscriptions and advertisements that there are.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cedro::Options;
use cedro_lang::fold;
use cedro_routing::Filter;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::wish::parse_filter;
use super::{PubSubError, Settings, Wish};
use crate::Config;
use crate::store::{Fault, Store};

pub(crate) struct Registry {
    pub(super) settings: Settings,
    pub(super) options: Options,
    pub(super) subscriptions: Mutex<BTreeMap<String, Arc<Registration>>>,
    /// Each as it was written, and compiled.
    pub(super) advertisements: Mutex<BTreeMap<String, (String, Filter)>>,
    last_key: AtomicU64,
}

/// Replaced as a whole when a subscription changes, but for its mailbox.
pub(crate) struct Registration {
    pub name: String,
    pub text: String,
    pub wish: Wish,
    /// How long it lasts without a reader.
    pub expires: Option<Duration>,
    pub mailbox: Arc<Mailbox>,
    pub(super) expiry: Mutex<Option<AbortHandle>>,
}

/// What the core thread and the readers of one subscription share.
#[derive(Default)]
pub(crate) struct Mailbox {
    /// Its number in the store, which no other has had since the start.
    pub key: u64,
    pub marks: watch::Sender<Marks>,
    pub readers: watch::Sender<usize>,
}

/// As of the last commit.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub last: u64,
    pub confirmed: u64,
    pub has_ended: bool,
}

impl Registry {
    pub fn load(
        store: &Store,
        config: &Config,
        options: &Options,
        zone: &TimeZone,
    ) -> Result<Self, Fault> {
        let (subscriptions, advertisements) = (store.subscriptions()?, store.advertisements()?);
        let parse = |name: &str, text: &str| {
            parse_filter(text, zone)
                .map_err(|why| Fault::Damaged(format!("the filter of `{name}` is wrong: {why}")))
        };
        let last_key = subscriptions.iter().map(|it| it.key).max().unwrap_or(0);
        let subscriptions = subscriptions.into_iter().map(|stored| {
            let marks = Marks {
                last: stored.last,
                confirmed: stored.confirmed,
                has_ended: false,
            };
            let registration = Registration {
                wish: match stored.query {
                    Some(query) => Wish::Pattern(query),
                    None => Wish::Filter(parse(&stored.name, &stored.text)?),
                },
                name: stored.name.clone(),
                text: stored.text,
                expires: stored.expires,
                mailbox: Arc::new(Mailbox {
                    key: stored.key,
                    marks: watch::Sender::new(marks),
                    ..Mailbox::default()
                }),
                expiry: Mutex::default(),
            };
            Ok((stored.name, Arc::new(registration)))
        });
        let advertisements = (advertisements.into_iter())
            .map(|(name, text)| parse(&name, &text).map(|filter| (name, (text, filter))));
        Ok(Self {
            settings: config.subscriptions,
            options: options.clone(),
            subscriptions: Mutex::new(subscriptions.collect::<Result<_, Fault>>()?),
            advertisements: Mutex::new(advertisements.collect::<Result<_, _>>()?),
            last_key: last_key.into(),
        })
    }

    pub fn subscriptions(&self) -> Vec<Arc<Registration>> {
        self.subscriptions.lock().values().cloned().collect()
    }

    /// Whether some subscriber's filter accepts events of a type.
    pub fn wants_type(&self, event_type: &str) -> bool {
        let admits = |wish: &Wish| matches!(wish, Wish::Filter(it) if it.admits_type(event_type));
        (self.subscriptions.lock().values()).any(|it| admits(&it.wish))
    }

    pub fn subscription(&self, name: &str) -> Result<Arc<Registration>, PubSubError> {
        let found = self.subscriptions.lock().get(name).cloned();
        found.ok_or_else(|| PubSubError::unknown("subscription", name))
    }

    /// Each name with its filter.
    pub fn advertisements(&self) -> BTreeMap<String, String> {
        let all = self.advertisements.lock();
        (all.iter().map(|(name, it)| (name.clone(), it.0.clone()))).collect()
    }

    /// A subscription whose pattern is this query, other than the one of a name.
    pub fn holder(&self, query: &str, except: Option<&str>) -> Option<Arc<Registration>> {
        let (all, query) = (self.subscriptions.lock(), fold(query));
        let mut others = all.values().filter(|it| Some(&*it.name) != except);
        let found = others.find(|it| it.wish.query().is_some_and(|own| fold(own) == query));
        found.cloned()
    }

    pub(super) fn check_room(&self, count: usize, kind: &str) -> Result<(), PubSubError> {
        let limit = self.settings.limit;
        let why = format!("the gateway has its limit of {limit} {kind} (`subscriptions.limit`)");
        (count < limit).then_some(()).ok_or(PubSubError::Full(why))
    }

    pub(super) fn new_mailbox(&self) -> Result<Arc<Mailbox>, PubSubError> {
        self.check_room(self.subscriptions.lock().len(), "subscriptions")?;
        Ok(Arc::new(Mailbox {
            key: self.last_key.fetch_add(1, Ordering::Relaxed) + 1,
            ..Mailbox::default()
        }))
    }
}
