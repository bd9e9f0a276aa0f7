//! A graph's state as bytes, and back.
//!
//! The format is `CEDROSTA`, a version and a CRC-32 (two and four bytes, little-endian), then a
//! [`Snapshot`] in bincode's standard encoding.

use std::collections::HashMap;
use std::{fmt, io};

use cedro_clauses::plan::Phase;
use cedro_clauses::saved::{SavedGraph, SavedObject, SavedSignal};
use cedro_kernel::Instant;
use serde::{Deserialize, Serialize};

use crate::faults::Faults;
use crate::{Graph, Program};

const MAGIC: &[u8; 8] = b"CEDROSTA";
const VERSION: u16 = 1;
pub(crate) const CHECKSUM: crc::Crc<u32, crc::Table<16>> =
    crc::Crc::<u32, crc::Table<16>>::new(&crc::CRC_32_ISO_HDLC);

#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub now: Instant,
    pub graph: SavedGraph,
    pub refused_events: u32,
    /// Each with its identity. Signals and workers name them by their place here.
    pub objects: Vec<(u128, SavedObject)>,
    /// In posting order, each with the names of its slots.
    pub signals: Vec<(SavedSignal, Vec<u128>)>,
    pub workers: Vec<(u16, Vec<u8>)>,
    pub faults: Faults,
}

/// Why saved state could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoreError {
    /// The bytes are not a saved state, or have been cut short or changed.
    Damaged,
    /// A later version of Cedro wrote them, in this version of the format.
    Newer(u16),
    /// The state is sound, but the threads that were asked for could not be started.
    Threads(io::ErrorKind),
}

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged => f.write_str("the saved state is damaged"),
            Self::Threads(cause) => write!(f, "could not start that number of threads: {cause}"),
            Self::Newer(version) => {
                write!(
                    f,
                    "the saved state has format {version}, and this version of Cedro reads up to {VERSION}"
                )
            }
        }
    }
}

impl std::error::Error for RestoreError {}

/// Puts a mark, a version and a checksum before a value's encoding.
pub fn seal(magic: &[u8; 8], version: u16, value: &impl Serialize) -> Vec<u8> {
    let body = bincode::serde::encode_to_vec(value, bincode::config::standard())
        .expect("plain data encodes");
    [
        magic,
        &version.to_le_bytes()[..],
        &CHECKSUM.checksum(&body).to_le_bytes(),
        &body,
    ]
    .concat()
}

/// Reads what [`seal`] wrote.
pub fn unseal<'a, T: Deserialize<'a>>(
    magic: &[u8; 8],
    known: u16,
    bytes: &'a [u8],
) -> Result<T, RestoreError> {
    let rest = bytes.strip_prefix(magic).ok_or(RestoreError::Damaged)?;
    let (version, rest) = rest.split_first_chunk().ok_or(RestoreError::Damaged)?;
    let (checksum, body) = rest.split_first_chunk().ok_or(RestoreError::Damaged)?;
    let is_whole = u32::from_le_bytes(*checksum) == CHECKSUM.checksum(body);
    match u16::from_le_bytes(*version) {
        version if version == known && is_whole => {}
        version if version > known => return Err(RestoreError::Newer(version)),
        _ => return Err(RestoreError::Damaged),
    }
    let decoded = bincode::serde::borrow_decode_from_slice(body, bincode::config::standard());
    decoded
        .map(|(value, _)| value)
        .map_err(|_| RestoreError::Damaged)
}

impl Snapshot {
    pub fn encode(&self) -> Vec<u8> {
        seal(MAGIC, VERSION, self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, RestoreError> {
        unseal(MAGIC, VERSION, bytes)
    }

    pub fn of(graph: &Graph) -> Self {
        let (plan, notes) = (graph.plan.view(), &graph.program.compiled().objects);
        let objects = notes
            .iter()
            .enumerate()
            .map(|(id, notes)| (notes.identity, graph.objects.save_object(plan, id)));
        let signals = graph.kernel.pending().map(|(envelope, signal)| {
            let saved = graph.objects.save_signal(plan, &envelope, signal);
            let names = slot_names(&graph.program, &saved)
                .unwrap_or_default()
                .to_vec();
            (saved, names)
        });
        Self {
            now: graph.now(),
            graph: graph.objects.save(),
            refused_events: graph.refused_events,
            objects: objects.collect(),
            signals: signals.collect(),
            workers: graph.workers.save(),
            faults: graph.faults(),
        }
    }

    pub fn empty(now: Instant, graph: SavedGraph) -> Self {
        Self {
            now,
            graph,
            refused_events: 0,
            objects: Vec::new(),
            signals: Vec::new(),
            workers: Vec::new(),
            faults: Faults::NONE,
        }
    }

    /// Fills a new graph that was loaded with its seed.
    pub fn restore(self, graph: &mut Graph) {
        let Graph {
            program,
            plan,
            objects,
            kernel,
            refused_events,
            workers,
            ..
        } = graph;
        let (plan, notes) = (plan.view(), &program.compiled().objects);
        let known: HashMap<_, _> = notes
            .iter()
            .map(|notes| notes.identity)
            .zip(0_u16..)
            .collect();
        let places: Vec<_> = self
            .objects
            .iter()
            .map(|(identity, _)| known.get(identity).copied())
            .collect();
        let place = |old: u16| places.get(usize::from(old)).copied().flatten();

        *refused_events = self.refused_events;
        kernel.scheduler.advance(self.now);
        objects.restore(&self.graph, self.now);
        for ((_, saved), id) in self.objects.iter().zip(&places) {
            if let Some(id) = *id {
                objects.restore_object(plan, kernel, id.into(), saved);
            }
        }
        *workers.faults.get_mut() = self.faults;
        for (old, state) in &self.workers {
            if let Some(id) = place(*old) {
                workers.restore(id.into(), state);
            }
        }
        for (mut signal, old_names) in self.signals {
            let Some(to) = place(signal.edge.to) else {
                continue;
            };
            (signal.edge.to, signal.from) = (to, place(signal.from).unwrap_or(u16::MAX));
            if let Some(names) = slot_names(program, &signal) {
                let mut old: HashMap<_, _> = old_names.into_iter().zip(signal.values).collect();
                signal.values = names
                    .iter()
                    .map(|name| old.remove(name).unwrap_or_default())
                    .collect();
            }
            if signal.edge.phase == Phase::TIMER {
                workers.restore_timer(to.into(), signal.end.time);
            }
            objects.restore_signal(plan, kernel, &signal);
        }
    }
}

/// `None` for an object's message to itself, whose slots no other query can change.
fn slot_names<'p>(program: &'p Program, signal: &SavedSignal) -> Option<&'p [u128]> {
    let to_itself = matches!(signal.edge.phase, Phase::TIMER | Phase::END_OF_POSITION);
    let arrivals = &program.compiled().objects[usize::from(signal.edge.to)].arrivals;
    arrivals
        .get(usize::from(signal.edge.port))
        .filter(|_| !to_itself)
        .map(Vec::as_slice)
}
