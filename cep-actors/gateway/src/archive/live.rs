//! The newest accepted events, in memory, for those who follow them as they come.

use std::collections::VecDeque;
use std::sync::Arc;

use cedro::Instant;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Chunk;
use super::line::Lines;
use crate::{Hub, Stopped};

/// Of the batches before the newest, which is kept whatever its size.
const RECENT_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Recent {
    ring: Mutex<Ring>,
    last_id: watch::Sender<u64>,
}

#[derive(Default)]
struct Ring {
    /// Each with the id of its first event.
    chunks: VecDeque<(u64, Arc<Chunk>)>,
    bytes: usize,
}

impl Recent {
    pub fn resume(&self, last_id: u64) {
        self.last_id.send_replace(last_id);
    }

    pub fn push(&self, chunk: Arc<Chunk>) {
        let (mut ring, before) = (self.ring.lock(), *self.last_id.borrow());
        while ring.bytes > RECENT_BYTES
            && let Some((_, oldest)) = ring.chunks.pop_front()
        {
            ring.bytes -= oldest.bytes();
        }
        ring.bytes += chunk.bytes();
        self.last_id.send_replace(before + chunk.count());
        ring.chunks.push_back((before + 1, chunk));
    }

    /// The first chunk with an event after an id. Failing that, the newest id.
    fn after(&self, id: u64) -> Result<(u64, Arc<Chunk>), u64> {
        let ring = self.ring.lock();
        let index = (ring.chunks).partition_point(|(first, chunk)| first + chunk.count() - 1 <= id);
        let found = ring.chunks.get(index).cloned();
        found.ok_or_else(|| *self.last_id.borrow())
    }
}

/// A subscription to the events that the gateway accepts: see [`Hub::live_events`].
pub struct LiveEvents {
    hub: Hub,
    last_id: watch::Receiver<u64>,
    /// The id of the last event that it has given or reported missing.
    position: u64,
    current: Option<(u64, Arc<Chunk>)>,
}

/// What a subscription gives.
pub enum Live {
    /// The next event.
    Event(LiveEvent),
    /// This many events went by while the reader was too slow.
    Gap(u64),
}

/// An event that has been accepted and is on the disk.
#[derive(Clone)]
pub struct LiveEvent {
    id: u64,
    chunk: Arc<Chunk>,
    index: usize,
}

impl LiveEvent {
    /// A number that rises by one with each event, across restarts too.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its type, in the letter case that the sender used.
    pub fn event_type(&self) -> &str {
        self.chunk.get(self.index).event_type
    }

    /// The time at which it counts, which may be a little ahead of the clock.
    pub fn time(&self) -> Instant {
        self.chunk.get(self.index).time
    }

    /// The object as it came. It may span lines, and hold `NaN` or Windows-1252.
    pub fn json(&self) -> &[u8] {
        self.chunk.get(self.index).json
    }

    /// One line of strict JSON with `type` and `time`, as `GET /archive` gives it.
    pub fn line(&self, zone: &TimeZone) -> String {
        let mut line = Vec::new();
        Lines::new(zone).write(&self.chunk.get(self.index), &mut line);
        String::from_utf8_lossy(&line).into_owned()
    }
}

impl LiveEvents {
    /// Waits for the next event or gap. Nothing is lost if the wait is cancelled.
    pub async fn next(&mut self) -> Result<Live, Stopped> {
        loop {
            if let Some(live) = self.try_next() {
                return Ok(live);
            }
            let position = self.position;
            tokio::select! {
                biased;
                () = self.hub.stopping() => return Err(Stopped),
                _ = self.last_id.wait_for(|&last| last > position) => {}
            }
        }
    }

    /// The next event or gap, if there is one now.
    pub fn try_next(&mut self) -> Option<Live> {
        let id = self.position + 1;
        let current = self
            .current
            .take()
            .filter(|(first, it)| id < first + it.count());
        let recent = &self.hub.shared.archive.recent;
        let reached = match current.map_or_else(|| recent.after(self.position), Ok) {
            Ok((first, chunk)) if first <= id => {
                (self.position, self.current) = (id, Some((first, chunk.clone())));
                let index = (id - first) as usize;
                return Some(Live::Event(LiveEvent { id, chunk, index }));
            }
            Ok((first, _)) => first - 1,
            Err(last) => last,
        };
        let missed = reached - std::mem::replace(&mut self.position, reached);
        (missed > 0).then_some(Live::Gap(missed))
    }

    /// The id of the last event that it has given or reported missing.
    pub fn position(&self) -> u64 {
        self.position
    }
}

impl Hub {
    /// The events that are accepted from now on, whether or not a query reads them or the archive
    /// is on. The newest 8 MiB wait for a slow reader, which never holds up the gateway.
    pub fn live_events(&self) -> LiveEvents {
        self.live_events_after(u64::MAX)
    }

    pub(crate) fn live_events_after(&self, id: u64) -> LiveEvents {
        let last_id = self.shared.archive.recent.last_id.subscribe();
        let position = id.min(*last_id.borrow());
        LiveEvents {
            hub: self.clone(),
            last_id,
            position,
            current: None,
        }
    }
}
