//! A link that is up: its place among the others, and the messages in both directions.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cedro_routing::{GatewayId, Message, Neighbour, Role};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::timeout;

use super::config::USUAL_LATENCY;
use super::counts::Traffic;
use super::frame::{Frames, MOST_BYTES, OVERHEAD};
use super::handle::State;
use super::handshake::{Hello, Meeting, PATIENCE, Proved, heartbeat};
use super::{Links, spawn};
use crate::Hub;
use crate::connectors::Stream;
use crate::hub::blocking;
use crate::record::encode;

/// Credit bounds the events. This bounds the rest, for a neighbour that has stopped reading.
const MOST_QUEUED: usize = 1 << 20;
/// Messages that wait together share a frame until it is this large.
const FRAME_BYTES: usize = 64 << 10;
/// A larger frame may hold many filters to compile, so it is read on a thread of its own.
const INLINE_BYTES: usize = 4 << 10;

/// Of two connections between the same gateways, both keep the higher, or else the newer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    is_to_parent: bool,
    is_from_lower: bool,
}

impl Rank {
    pub fn of(dialler: &Hello, other: &Hello) -> Self {
        Self {
            is_to_parent: dialler.is_child,
            is_from_lower: dialler.id < other.id,
        }
    }
}

pub(super) enum End {
    /// Another connection does the job.
    Replaced,
    Broken(String),
}

pub(super) struct Session {
    pub name: String,
    /// Also tells this session from a later one with the same gateway.
    outgoing: mpsc::Sender<Message>,
    end: oneshot::Sender<End>,
    rank: Rank,
    run: u64,
}

impl Session {
    /// Says whether there was room.
    pub fn send(&self, message: Message) -> bool {
        self.outgoing.try_send(message).is_ok()
    }
}

impl State {
    pub fn end(&mut self, peer: GatewayId, end: End) {
        if let Some(session) = self.sessions.remove(&peer) {
            self.router.link_down(peer);
            let _ = session.end.send(end);
        }
    }

    /// A connection to an earlier run of the gateway is dead, though that may not show yet.
    fn rank_with(&self, theirs: &Hello) -> Option<Rank> {
        let session = self.sessions.get(&theirs.id);
        session.filter(|it| it.run == theirs.run).map(|it| it.rank)
    }
}

impl Links {
    /// Whether a connection of this rank would add nothing.
    pub(super) fn is_linked(&self, theirs: &Hello, rank: Rank) -> bool {
        self.lock().rank_with(theirs) >= Some(rank)
    }

    /// Whether another process with this identity is linked and alive, as opposed to an earlier
    /// run whose death does not show yet. Telling them apart takes a heartbeat.
    pub(super) async fn has_twin(&self, theirs: &Hello) -> bool {
        let other = |state: &State| {
            let session = state.sessions.get(&theirs.id);
            session
                .filter(|it| it.run != theirs.run)
                .map(|it| it.outgoing.clone())
        };
        let Some(outgoing) = other(&self.lock()) else {
            return false;
        };
        let (began, pause) = (Instant::now(), heartbeat(self.0.hello.timeout));
        let has_ended = timeout(pause * 3 / 2, outgoing.closed()).await.is_ok();
        // What a dead one sent last may still have been on its way at first.
        let heard = self.0.heard.lock().get(&theirs.id).copied();
        !has_ended && heard.is_some_and(|heard| heard > began + pause / 4)
    }

    /// Returns when the present connection to a gateway has ended.
    pub(super) async fn unlinked(&self, peer: GatewayId) {
        let outgoing = self
            .lock()
            .sessions
            .get(&peer)
            .map(|it| it.outgoing.clone());
        if let Some(outgoing) = outgoing {
            outgoing.closed().await;
        }
    }

    /// None while too many others are in their handshake.
    pub fn turn_to_meet(&self) -> Option<OwnedSemaphorePermit> {
        self.0.meetings.clone().try_acquire_owned().ok()
    }
}

/// Serves a gateway that has dialled this one, once its connection has been upgraded.
pub(crate) fn answer(
    hub: &Hub,
    stream: impl Future<Output = Option<Box<dyn Stream>>> + Send + 'static,
    turn: OwnedSemaphorePermit,
) {
    let links = hub.links.clone();
    spawn(hub, async move {
        let meet = timeout(PATIENCE, async {
            let stream = stream.await?;
            links
                .0
                .is_started
                .subscribe()
                .wait_for(|&it| it)
                .await
                .ok()?;
            let meeting = Meeting::begin(stream, links.0.hello.clone(), false)
                .await
                .ok()?;
            let refuse = |why| {
                links.0.counts.lock().refused += 1;
                links.warn(format!("a link was refused: {why}"));
            };
            let has_twin = links.has_twin(&meeting.theirs).await;
            meeting.prove(&links.0.secret, has_twin, refuse).await.ok()
        });
        let proved = meet.await.ok().flatten()?;
        drop(turn);
        Some(open(&links, proved).await.await)
    });
}

/// Gives the link to the router. What it returns carries the messages, and says how that ended.
pub(super) async fn open(links: &Links, proved: Proved) -> impl Future<Output = End> + use<> {
    let (links, ours, theirs) = (links.clone(), proved.ours, proved.theirs);
    links.0.is_in_use.store(true, Ordering::SeqCst);
    // If that fails the gateway is stopping, which ends this task.
    let _ = links.follow_queries().await;
    let (rank, role) = match proved.is_dialler {
        true => (Rank::of(&ours, &theirs), Role::Parent),
        false => (Rank::of(&theirs, &ours), Role::Child),
    };
    let neighbour = Neighbour {
        id: theirs.id,
        role: if rank.is_to_parent { role } else { Role::Peer },
        latency: ours.latency.max(theirs.latency).unwrap_or(USUAL_LATENCY),
    };
    let ((outgoing, queue), (end, ended)) = (mpsc::channel(MOST_QUEUED), oneshot::channel());
    let link = Link {
        traffic: links.0.counts.lock().traffic_with(&theirs.name),
        links: links.clone(),
        peer: theirs.id,
        outgoing: outgoing.clone(),
    };
    let session = Session {
        name: theirs.name.clone(),
        outgoing,
        end,
        rank,
        run: theirs.run,
    };
    links.change(|state| {
        if state.rank_with(&theirs) > Some(rank) {
            return drop(session.end.send(End::Replaced));
        }
        state.end(theirs.id, End::Replaced);
        state.sessions.insert(theirs.id, session);
        state.router.link_up(neighbour);
        links.0.heard.lock().insert(theirs.id, Instant::now());
        link.traffic.connections.fetch_add(1, Ordering::Relaxed);
    });
    let (input, output) = tokio::io::split(proved.stream);
    let (reading, writing) = (proved.reading, proved.writing);
    async move {
        let pause = heartbeat(theirs.timeout);
        tokio::select! {
            biased;
            end = ended => end.unwrap_or(End::Replaced),
            Err(why) = link.write(output, writing, queue, pause) => End::Broken(why),
            Err(why) = link.read(BufReader::new(input), reading) => End::Broken(why),
        }
    }
}

/// One connection's two directions. The router hears of its end when it is dropped.
struct Link {
    links: Links,
    peer: GatewayId,
    outgoing: mpsc::Sender<Message>,
    traffic: Arc<Traffic>,
}

fn decode(mut frame: &[u8]) -> Result<Vec<Message>, String> {
    let limited = bincode::config::standard().with_limit::<{ 2 * MOST_BYTES }>();
    let mut messages = Vec::new();
    while !frame.is_empty() {
        let (message, length) = bincode::serde::decode_from_slice(frame, limited)
            .map_err(|error| format!("a message cannot be read: {error}"))?;
        messages.push(message);
        frame = &frame[length..];
    }
    Ok(messages)
}

impl Link {
    fn is_current(&self, state: &State) -> bool {
        let session = state.sessions.get(&self.peer);
        session.is_some_and(|it| it.outgoing.same_channel(&self.outgoing))
    }

    /// An empty frame is a heartbeat.
    async fn write(
        &self,
        mut output: impl AsyncWrite + Unpin,
        mut frames: Frames,
        mut queue: mpsc::Receiver<Message>,
        pause: Duration,
    ) -> Result<(), String> {
        loop {
            let mut next = timeout(pause, queue.recv()).await.ok().flatten();
            let mut frame = Vec::new();
            while let Some(message) = next.take() {
                self.traffic.sent.count(&message);
                encode(&message, &mut frame);
                if frame.len() < FRAME_BYTES {
                    next = queue.try_recv().ok();
                }
            }
            self.traffic.sent.add_bytes(frame.len() + OVERHEAD);
            frames.write(&mut output, &frame).await?;
        }
    }

    async fn read(
        &self,
        mut input: impl AsyncRead + Unpin,
        mut frames: Frames,
    ) -> Result<(), String> {
        loop {
            let frame = frames.read(&mut input).await?;
            self.traffic.received.add_bytes(frame.len() + OVERHEAD);
            let messages = match frame.len() <= INLINE_BYTES {
                true => decode(&frame)?,
                false => {
                    (blocking(move || decode(&frame)).await).map_err(|it| it.to_string())??
                }
            };
            self.links.change(|state| {
                if self.is_current(state) {
                    self.links.0.heard.lock().insert(self.peer, Instant::now());
                    for message in messages {
                        self.traffic.received.count(&message);
                        state.router.receive(self.peer, message);
                    }
                }
            });
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.links.change(|state| {
            if self.is_current(state) {
                state.end(self.peer, End::Replaced);
            }
            if !state.sessions.contains_key(&self.peer) {
                self.links.0.heard.lock().remove(&self.peer);
            }
        });
    }
}
