//! What a gateway tells the others about placement, as its note in the topology.
//!
//! A note states all that holds, so one that is lost or repeated does no harm.

use std::time::Duration;

use cedro::split::Part;
use cedro_routing::Gateway;
use serde::{Deserialize, Serialize};

use crate::Hub;

const VERSION: u8 = 1;
/// Of a gateway's moves to others, and of its guests. With the next limit it bounds a note.
pub(super) const MOST_MOVES: usize = 256;
/// Of the parts in one request.
pub(super) const MOST_REQUEST_BYTES: usize = 24 << 10;
/// Further requests wait for their turn.
pub(super) const MOST_ANSWERS: usize = 16;
pub(super) const MOST_REASON_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Note {
    /// The tags of the parts that others are to keep running for this gateway.
    pub placed: Vec<String>,
    pub request: Option<Request>,
    /// The tags of those that it runs for others.
    pub hosted: Vec<String>,
    /// By the number of their requests.
    pub answers: Vec<(u64, Result<(), String>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Request {
    /// Random.
    pub number: u64,
    pub host: u64,
    pub tag: String,
    pub wish: Wish,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Wish {
    /// Run these, on events that may be so late.
    Take(Vec<Part>, Duration),
    /// Say whether the parts hold nothing.
    GiveBack,
}

impl Note {
    /// That of a gateway whose last word has arrived.
    pub fn of(gateway: &Gateway) -> Option<Self> {
        let note = gateway.record.note.strip_prefix(&[VERSION]);
        serde_json::from_slice(note.filter(|_| gateway.caught_up)?).ok()
    }

    pub fn wants(&self, tag: &str) -> bool {
        let asked = self.request.iter().map(|request| &request.tag);
        asked.chain(&self.placed).any(|it| it == tag)
    }
}

/// Edits the note, and brings it up to the stored placement.
pub(super) fn publish(hub: &Hub, edit: impl FnOnce(&mut Note)) {
    let mut note = hub.shared.placement.note.lock();
    let (before, schema) = (note.clone(), hub.schema());
    let placement = &schema.catalogue.placement;
    let moves = placement.moves.iter().filter(|it| it.host.is_some());
    note.placed = moves.map(|it| it.sites.tag.clone()).collect();
    note.hosted = placement.guests.iter().map(|it| it.tag.clone()).collect();
    edit(&mut note);
    // An empty note is sent too: it says that nothing is wanted, where none says nothing.
    if *note != before || *note == Note::default() {
        let mut bytes = vec![VERSION];
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(&mut bytes, &*note);
        hub.links.set_note(bytes);
    }
}
