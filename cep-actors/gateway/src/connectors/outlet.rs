//! The matches that one outlet has yet to deliver.

use std::io;

use cedro_lang::fold;
use serde::Deserialize;

use super::port::Port;
use super::template::Object;
use crate::{Hub, Outlet, StoredMatch};

/// The types of match that an outlet takes: all, unless it lists some.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Types {
    names: Option<Vec<String>>,
    /// The only query whose matches it takes, folded.
    #[serde(skip)]
    query: Option<String>,
}

impl Types {
    pub fn named(names: Option<Vec<String>>) -> Self {
        Self { names, query: None }
    }

    pub fn of_query(name: &str) -> Self {
        Self {
            names: None,
            query: Some(fold(name)),
        }
    }

    fn takes(&self, found: &StoredMatch) -> bool {
        let is_of = |query: &String| *query == fold(&found.query);
        self.has(&found.event_type) && self.query.as_ref().is_none_or(is_of)
    }

    pub fn has(&self, event_type: &str) -> bool {
        let is_it = |name: &String| name.to_lowercase() == event_type.to_lowercase();
        self.names
            .as_ref()
            .is_none_or(|names| names.iter().any(is_it))
    }

    pub fn union<'a>(each: impl Iterator<Item = &'a Self>) -> Self {
        let lists: Option<Vec<_>> = each.map(|it| it.names.clone()).collect();
        Self::named(lists.map(|lists| lists.concat()))
    }

    /// Warns of what is probably a misspelling. It is no error, as queries can be added later.
    pub fn check(&self, outlet: &str, hub: &Hub) {
        let program = hub.program();
        for name in self.names.iter().flatten() {
            let only = Self::named(Some(vec![name.clone()]));
            if !program.queries().iter().any(|it| only.has(it.event_type())) {
                hub.warn(format!(
                    "{outlet}: no query gives matches of the type `{name}`"
                ));
            }
        }
    }

    /// As [`Self::check`], for the fields that an outlet fills in.
    pub fn check_fields<'a>(&self, outlet: &str, hub: &Hub, names: impl Iterator<Item = &'a str>) {
        let program = hub.program();
        let queries = program
            .queries()
            .iter()
            .filter(|it| self.has(it.event_type()));
        let mut known: Vec<_> = queries
            .flat_map(|it| it.fields())
            .map(|it| fold(it))
            .collect();
        known.extend(["id", "type", "time", "start", "late", "unconfirmed"].map(String::from));
        let is_known = |name: &str| known.contains(&fold(name));
        // A query's own field gets a `_` where the gateway has one of that name.
        for name in names.filter(|it| !is_known(it) && !is_known(it.trim_end_matches('_'))) {
            hub.warn(format!(
                "{outlet}: none of its matches has the field `{name}`"
            ));
        }
    }
}

/// A match.
pub struct Found {
    pub id: u64,
    pub query: String,
    pub event_type: String,
    pub json: String,
}

impl Found {
    pub fn fields(&self) -> Object {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

pub struct Owed {
    outlet: Outlet,
    types: Types,
    port: Port,
    /// The ids of the last match that was handed out and of the last that was read.
    handed_out: u64,
    read: u64,
}

impl Owed {
    /// Begins after what was last delivered.
    pub async fn open(port: &Port, types: &Types) -> io::Result<Self> {
        Ok(Self {
            outlet: port
                .hub
                .outlet(&port.name)
                .await
                .map_err(io::Error::other)?,
            types: types.clone(),
            port: port.clone(),
            handed_out: 0,
            read: 0,
        })
    }

    /// Waits for matches, once all earlier ones are delivered. Cancelling it loses none.
    pub async fn next(&mut self, most: usize) -> io::Result<Vec<Found>> {
        loop {
            let stored = self.outlet.next(most).await.map_err(io::Error::other)?;
            self.read = stored.last().map_or(self.read, |it| it.id);
            let wanted = stored.into_iter().filter(|it| self.types.takes(it));
            let batch = Vec::from_iter(wanted.map(|it| Found {
                id: it.id,
                query: it.query,
                event_type: it.event_type,
                json: it.json,
            }));
            if let Some(last) = batch.last() {
                self.handed_out = last.id;
                return Ok(batch);
            }
            self.outlet
                .confirm(self.read)
                .await
                .map_err(io::Error::other)?;
        }
    }

    /// Moves the cursor past these, the oldest undelivered matches. After a whole batch it stands
    /// where the next begins, so a batch that a crash interrupts is read again in full.
    pub async fn delivered(&mut self, matches: &[Found]) -> io::Result<()> {
        let Some(last) = matches.last() else {
            return Ok(());
        };
        let id = if last.id == self.handed_out {
            self.read
        } else {
            last.id
        };
        self.outlet.confirm(id).await.map_err(io::Error::other)?;
        self.port.count("delivered", matches.len() as u64);
        Ok(())
    }
}
