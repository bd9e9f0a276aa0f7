//! The core thread's part: it puts each event into the mailboxes of those who want it, in the commit
//! that holds the event. So a crash can neither lose one nor repeat it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use cedro::{Instant, Query};
use cedro_lang::fold;
use cedro_routing::{Event, Index};

use super::{Registration, Wish};
use crate::archive::{Kind, Lines, Slot, Stored, Texts};
use crate::error::say;
use crate::hub::Shared;
use crate::links::as_event;
use crate::store::{Fault, Store};

/// A change of what is stored.
pub(crate) enum Edit {
    /// From one form of a subscription to the next. They share their mailbox.
    Replace(Option<Arc<Registration>>, Option<Arc<Registration>>),
    /// A mailbox's key, and an id that it has given out.
    Confirm(u64, u64),
    /// A name, and its filter unless it is withdrawn.
    Advertise(String, Option<String>),
}

pub(crate) struct Mailboxes {
    shared: Arc<Shared>,
    accounts: HashMap<u64, Account>,
    filters: Index<u64>,
    /// By the folded name of their query.
    patterns: HashMap<String, Vec<u64>>,
    /// The size and key of each that holds anything, so that the fullest is at hand.
    sizes: BTreeSet<(u64, u64)>,
    bytes: u64,
    /// Those that the open transaction has changed.
    touched: HashSet<u64>,
    lines: Lines,
}

struct Account {
    registration: Arc<Registration>,
    last: u64,
    confirmed: u64,
    bytes: u64,
    /// Whether the operator knows that it is losing events.
    is_reported: bool,
}

impl Mailboxes {
    pub fn load(store: &Store, shared: Arc<Shared>) -> Result<Self, Fault> {
        let mut mailboxes = Self {
            accounts: HashMap::new(),
            filters: Index::default(),
            patterns: HashMap::new(),
            sizes: BTreeSet::new(),
            bytes: 0,
            touched: HashSet::new(),
            lines: Lines::new(&shared.zone),
            shared,
        };
        for registration in mailboxes.shared.pubsub.subscriptions() {
            mailboxes.list(registration);
        }
        for (key, bytes) in store.notice_bytes()? {
            mailboxes.resize(key, |_| bytes);
        }
        Ok(mailboxes)
    }

    pub fn edit(&mut self, store: &Store, edit: Edit) -> Result<(), Fault> {
        match edit {
            Edit::Replace(old, new) => {
                if let Some(old) = &old {
                    self.unlist(old);
                }
                if let Some(new) = new {
                    let (key, query) = (new.mailbox.key, new.wish.query());
                    store.set_subscription(key, &new.name, (&new.text, query), new.expires)?;
                    self.list(new);
                } else if let Some(Registration { mailbox, .. }) = old.as_deref() {
                    // At once, or a reader could take the empty mailbox for missed events.
                    mailbox.marks.send_modify(|it| it.has_ended = true);
                    store.drop_subscription(mailbox.key)?;
                    self.resize(mailbox.key, |_| 0);
                    self.accounts.remove(&mailbox.key);
                }
            }
            Edit::Confirm(key, id) => {
                if let Some(account) = self.accounts.get_mut(&key) {
                    (account.confirmed, account.is_reported) = (account.confirmed.max(id), false);
                    // At once, for the same reason.
                    let marks = &account.registration.mailbox.marks;
                    marks.send_modify(|it| it.confirmed = account.confirmed);
                    let freed = store.drop_notices(key, id, u64::MAX)?.1;
                    self.resize(key, |bytes| bytes.saturating_sub(freed));
                    self.touched.insert(key);
                }
            }
            Edit::Advertise(name, filter) => store.set_advertisement(&name, filter.as_deref())?,
        }
        Ok(())
    }

    fn list(&mut self, registration: Arc<Registration>) {
        let (key, marks) = (
            registration.mailbox.key,
            *registration.mailbox.marks.borrow(),
        );
        match &registration.wish {
            Wish::Filter(filter) => _ = self.filters.insert(filter.clone(), key),
            Wish::Pattern(query) => self.patterns.entry(fold(query)).or_default().push(key),
        }
        let account = self.accounts.entry(key).or_insert_with(|| Account {
            registration: registration.clone(),
            last: marks.last,
            confirmed: marks.confirmed,
            bytes: 0,
            is_reported: false,
        });
        account.registration = registration;
    }

    fn unlist(&mut self, registration: &Registration) {
        let key = registration.mailbox.key;
        match &registration.wish {
            Wish::Filter(filter) => _ = self.filters.remove(filter, &key),
            Wish::Pattern(_) => self.patterns.retain(|_, keys| {
                keys.retain(|&it| it != key);
                !keys.is_empty()
            }),
        }
    }

    fn resize(&mut self, key: u64, change: impl FnOnce(u64) -> u64) {
        if let Some(account) = self.accounts.get_mut(&key) {
            let before = account.bytes;
            account.bytes = change(before);
            self.bytes = self.bytes + account.bytes - before;
            self.sizes.remove(&(before, key));
            (self.sizes).extend((account.bytes > 0).then_some((account.bytes, key)));
        }
    }

    /// Takes the accepted events of a batch.
    pub fn add_events(
        &mut self,
        store: &Store,
        texts: &Texts,
        slots: impl Iterator<Item = (Instant, Slot)>,
    ) -> Result<(), Fault> {
        if self.filters.is_empty() {
            return Ok(());
        }
        for (time, slot) in slots {
            let (event_type, json) = texts.get(slot);
            self.add(store, &Event::new(event_type, time, json.to_vec()), None)?;
        }
        Ok(())
    }

    /// Takes a match as it is stored, and gives it the form that it would have over a link.
    pub fn add_match(
        &mut self,
        store: &Store,
        query: &Query,
        time: Instant,
        json: &str,
    ) -> Result<(), Fault> {
        if self.accounts.is_empty() {
            return Ok(());
        }
        let event = Event::new(query.event_type(), time, as_event(query, json));
        self.add(store, &event, Some(query.name()))
    }

    fn add(&mut self, store: &Store, event: &Event, query: Option<&str>) -> Result<(), Fault> {
        let mut keys = self.filters.matching(event);
        let holders = query.and_then(|query| self.patterns.get(&fold(query)));
        keys.extend(holders.into_iter().flatten());
        if keys.is_empty() {
            return Ok(());
        }
        let stored = Stored {
            sequence: 0,
            time: event.time,
            kind: Kind::Event,
            event_type: &event.event_type,
            json: &event.json,
        };
        let mut line = Vec::new();
        self.lines.write(&stored, &mut line);
        let line = String::from_utf8_lossy(&line);
        for key in keys {
            if let Some(account) = self.accounts.get_mut(&key) {
                account.last += 1;
                let added = store.add_notice(key, account.last, &line)?;
                self.resize(key, |bytes| bytes + added);
                self.touched.insert(key);
                self.make_room(store)?;
            }
        }
        Ok(())
    }

    /// The fullest mailbox loses its oldest, so a subscriber that has left costs the others nothing.
    fn make_room(&mut self, store: &Store) -> Result<(), Fault> {
        while self.bytes > self.shared.pubsub.settings.bytes
            && let Some(&(bytes, key)) = self.sizes.last()
        {
            let (count, freed) = store.drop_notices(key, u64::MAX, bytes.div_ceil(64))?;
            self.resize(key, |_| if count == 0 { 0 } else { bytes - freed });
            self.shared.metrics.lock().missed_notifications += count;
            if let Some(account) = self.accounts.get_mut(&key)
                && !std::mem::replace(&mut account.is_reported, true)
            {
                let name = &account.registration.name;
                let why =
                    "subscriptions.bytes is used up: its oldest unconfirmed events are dropped";
                say("warning", format_args!("subscription `{name}`: {why}"));
            }
        }
        Ok(())
    }

    /// Writes its part of the commit that follows.
    pub fn prepare(&self, store: &Store) -> Result<(), Fault> {
        let mut touched = (self.touched.iter()).filter_map(|key| self.accounts.get_key_value(key));
        touched.try_for_each(|(&key, it)| store.set_subscription_marks(key, it.last, it.confirmed))
    }

    /// Shows what the commit held to readers.
    pub fn publish(&mut self) {
        for key in self.touched.drain() {
            if let Some(account) = self.accounts.get(&key) {
                let marks = &account.registration.mailbox.marks;
                marks.send_modify(|it| it.last = account.last);
            }
        }
    }
}
