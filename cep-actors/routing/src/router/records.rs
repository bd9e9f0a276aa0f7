//! Keeps this gateway's record up to date, and floods everyone's over all links.

use super::{Action, Fault, NoteTooLong, Router, Settings, Warning};
use crate::{
    GatewayId, MAX_NOTE_BYTES, Message, Record,
    message::batches,
    topology::{MAX_NAME_BYTES, MAX_TYPES, News},
};
use bytes::Bytes;
use std::{collections::BTreeSet, sync::Arc, time::Duration};

/// Two gateways with one id would otherwise outbid each other as fast as the links allow.
const OUTBID_PAUSE: Duration = Duration::from_secs(1);
/// An earlier run may have left a few records behind. More than that is a twin's work.
const OUTBIDS_OF_A_TWIN: u32 = 5;

/// This gateway's record, and what goes into the next.
#[derive(Debug)]
pub(super) struct Own {
    pub record: Arc<Record>,
    pub complete: bool,
    note: Bytes,
    pulse: Bytes,
    stale: bool,
    /// The highest version of a record in this gateway's name that it did not issue.
    rival: u64,
    pub outbid_due: Option<Duration>,
    quiet_until: Duration,
    outbids: u32,
}

impl Own {
    pub fn new(settings: &Settings, version: u64) -> Self {
        let record = Record {
            id: settings.id,
            version,
            name: settings.name.clone(),
            neighbours: Vec::new(),
            types: Vec::new(),
            complete: false,
            note: Bytes::new(),
            pulse: Bytes::new(),
        };
        Self {
            record: Arc::new(record),
            complete: false,
            note: Bytes::new(),
            pulse: Bytes::new(),
            stale: false,
            rival: 0,
            outbid_due: None,
            quiet_until: Duration::ZERO,
            outbids: 0,
        }
    }
}

impl Router {
    /// Declares that only the advertised types are published here. If another is after all, it
    /// is added to them.
    pub fn set_complete(&mut self, complete: bool) {
        self.own.complete = complete;
        self.revise_own_record();
    }

    /// Shows these bytes to every gateway, in this one's [`Record`].
    pub fn set_note(&mut self, note: Bytes) -> Result<(), NoteTooLong> {
        if note.len() > MAX_NOTE_BYTES {
            return Err(NoteTooLong);
        }
        self.own.note = note;
        self.revise_own_record();
        Ok(())
    }

    /// A second note, for what changes often. Neither disturbs routing, and one that is set before
    /// a flush gets here has reached the asker when the flush is complete.
    pub fn set_pulse(&mut self, pulse: Bytes) -> Result<(), NoteTooLong> {
        if pulse.len() > MAX_NOTE_BYTES {
            return Err(NoteTooLong);
        }
        self.own.pulse = pulse;
        self.revise_own_record();
        Ok(())
    }

    pub(super) fn revise_own_record(&mut self) {
        self.own.stale = true;
        self.unsettled = true;
    }

    /// Issues a new record if there is something new to say.
    pub(crate) fn own_record(&mut self) -> Arc<Record> {
        if std::mem::take(&mut self.own.stale) {
            let advertised = || self.filters.own_advertisements();
            let types: BTreeSet<_> = advertised().filter_map(|f| f.type_key()).collect();
            let listed = types.iter().filter(|name| name.len() <= MAX_NAME_BYTES);
            let listed: Vec<_> = listed.take(MAX_TYPES).map(|&name| name.into()).collect();
            let all_listed =
                listed.len() == types.len() && advertised().all(|f| f.type_key().is_some());
            let record = Record {
                neighbours: self.links.values().map(|link| link.neighbour).collect(),
                types: listed,
                complete: self.own.complete && all_listed,
                note: self.own.note.clone(),
                pulse: self.own.pulse.clone(),
                ..Record::clone(&self.own.record)
            };
            self.tree_stale |= record.neighbours != self.own.record.neighbours;
            if record != *self.own.record {
                self.issue(record);
            }
        }
        self.own.record.clone()
    }

    fn issue(&mut self, mut record: Record) {
        record.version = record.version.saturating_add(1);
        self.own.record = Arc::new(record);
        self.flood(self.settings.id);
    }

    pub(super) fn outbid_if_due(&mut self) {
        if self
            .own
            .outbid_due
            .take_if(|due| *due <= self.now)
            .is_none()
        {
            return;
        }
        self.own.quiet_until = self.now.saturating_add(OUTBID_PAUSE);
        self.own.outbids = self.own.outbids.saturating_add(1);
        if self.own.outbids == OUTBIDS_OF_A_TWIN {
            self.actions.push_back(Action::Warn(Warning::Twin));
        }
        self.issue(Record {
            version: self.own.rival.max(self.own.record.version),
            ..Record::clone(&self.own.record)
        });
    }

    pub(super) fn flood(&mut self, id: GatewayId) {
        for link in self.links.values_mut() {
            link.records_owed.insert(id);
        }
    }

    pub(super) fn on_records(
        &mut self,
        from: GatewayId,
        records: &[Arc<Record>],
    ) -> Result<(), Fault> {
        let mut no_room = false;
        for record in records {
            if !record.is_well_formed() {
                return Err(Fault::Protocol("a record that breaks the limits"));
            }
            if record.id == self.settings.id {
                if *record > self.own.record {
                    self.own.rival = self.own.rival.max(record.version);
                    self.own.outbid_due = Some(self.own.quiet_until);
                }
                continue;
            }
            let news = self.topology.learn(record);
            if let News::Relinked | News::Revised = news {
                self.tree_stale |= matches!(news, News::Relinked);
                self.changed = true;
                self.flood(record.id);
            }
            if let Some(link) = self.links.get_mut(&from) {
                match news {
                    // This is how a gateway hears of the records of its earlier runs.
                    News::Older => _ = link.records_owed.insert(record.id),
                    News::NoRoom => no_room = true,
                    _ => _ = link.records_owed.remove(&record.id),
                }
            }
        }
        if no_room {
            self.actions
                .push_back(Action::Warn(Warning::TooManyGateways));
        }
        Ok(())
    }

    pub(super) fn send_records(&mut self) {
        for (&peer, link) in &mut self.links {
            let owed = std::mem::take(&mut link.records_owed).into_iter();
            let records = owed.filter_map(|id| match id == self.settings.id {
                true => Some(self.own.record.clone()),
                false => self.topology.record(id).cloned(),
            });
            for batch in batches(records, |record| record.weight()) {
                self.actions
                    .push_back(Action::Send(peer, Message::Records(batch)));
            }
        }
    }

    /// Takes everyone's records as if they had been flooded, which spares a simulation the flood.
    pub(crate) fn preload(&mut self, records: &[Arc<Record>]) {
        for record in records.iter().filter(|r| r.id != self.settings.id) {
            self.topology.learn(record);
        }
        self.tree_stale = true;
        self.update_view();
        for link in self.links.values_mut() {
            link.records_owed.clear();
        }
    }
}
