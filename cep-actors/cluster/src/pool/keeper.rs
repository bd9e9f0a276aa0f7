//! When and how a role saves its checkpoints.

use std::future::pending;
use std::time::Duration;

use cedro::parts::{seal, unseal};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::role::{Role, STREAM_BYTES};
use crate::Error;
use crate::nats::{Bucket, Lease};
use crate::steps::{Counts, StepError};
use crate::versioned::{from_json, to_json};

const MARK: &[u8; 8] = b"CEDROROL";
const VERSION: u16 = 1;
/// How long work stays unsaved, unless saving is slow.
const PERIOD: Duration = Duration::from_secs(1);
/// A role with much state works this many times as long as it saves.
const WORK_PER_SAVE: u32 = 10;
/// With this much input unsaved a checkpoint is due at once, so that the stream does not fill.
const UNSAVED_BYTES: usize = STREAM_BYTES as usize / 2;
/// The longest that a list in a note is.
const MAX_LISTED: usize = 20;

/// What a role has to tell `cedro cluster status`, as of its checkpoint.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Note {
    pub counts: Option<Counts>,
    pub losses: Vec<String>,
    /// Names that the queries read and the events lack.
    pub unseen: Vec<String>,
    /// What has kept it from saving since.
    pub fault: Option<String>,
}

impl Note {
    pub fn key(role: Role) -> String {
        format!("note.{role}")
    }

    pub async fn read(bucket: &Bucket, role: Role) -> Result<Self, Error> {
        let entry = bucket.get(&Self::key(role)).await?;
        entry.map_or(Ok(Self::default()), |it| {
            from_json("a role's note", &it.value)
        })
    }
}

/// A step's state, and how far its role had come in each of its streams.
pub(super) struct Saved {
    pub marks: Vec<u64>,
    pub state: Vec<u8>,
}

/// Why a role should save now.
#[derive(PartialEq)]
pub(super) enum Due {
    Routine,
    Leaving,
}

pub(super) struct Keeper<'a> {
    bucket: &'a Bucket,
    role: Role,
    lease: &'a Lease,
    leave: watch::Receiver<bool>,
    period: Duration,
    /// When to save, if there is anything to save.
    deadline: Option<Instant>,
    unsaved: usize,
    /// The note in the store, if known.
    note: Option<Note>,
}

impl<'a> Keeper<'a> {
    pub fn new(
        bucket: &'a Bucket,
        role: Role,
        lease: &'a Lease,
        leave: watch::Receiver<bool>,
    ) -> Self {
        Self {
            bucket,
            role,
            lease,
            leave,
            period: PERIOD,
            deadline: None,
            unsaved: 0,
            note: None,
        }
    }

    /// The last checkpoint, which must have so many marks.
    pub async fn load(&mut self, marks: usize) -> Result<Option<Saved>, Error> {
        // A save is due even without input: the last holder may have saved and not trimmed, which
        // would leave a full stream full for good.
        (self.deadline, self.unsaved) = (Some(Instant::now() + self.period), 0);
        let Some(checkpoint) = self.lease.load().await? else {
            return Ok(None);
        };
        let (head, state) = split(&checkpoint.state).ok_or(unusable(StepError::Damaged))?;
        let read: Vec<u64> = unseal(MARK, VERSION, head).map_err(|error| match error {
            cedro::RestoreError::Newer(version) => unusable(StepError::Newer(version)),
            _ => unusable(StepError::Damaged),
        })?;
        if read.len() != marks {
            return Err(unusable(StepError::Foreign));
        }
        let (marks, state) = (read, state.to_vec());
        Ok(Some(Saved { marks, state }))
    }

    /// Counts input that the next checkpoint has to cover.
    pub fn count(&mut self, bytes: usize) {
        self.unsaved += bytes;
        self.deadline.get_or_insert(Instant::now() + self.period);
    }

    /// Waits until it is time to save. It may be cancelled.
    pub async fn due(&mut self) -> Due {
        let routine = async {
            match self.deadline {
                Some(_) if self.unsaved >= UNSAVED_BYTES => {}
                Some(deadline) if deadline <= Instant::now() => {}
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            _ = self.leave.wait_for(|&leave| leave) => Due::Leaving,
            () = routine => Due::Routine,
        }
    }

    /// Saves, if there was input since the last time. All output must be stored by now.
    pub async fn save(
        &mut self,
        position: u64,
        marks: &[u64],
        state: impl FnOnce() -> Vec<u8>,
        mut note: Note,
    ) -> Result<(), Error> {
        if self.deadline.is_none() {
            return Ok(());
        }
        let began = Instant::now();
        let head = seal(MARK, VERSION, &marks);
        let whole = [&(head.len() as u32).to_le_bytes()[..], &head, &state()].concat();
        let encoding = began.elapsed();
        self.lease.save(position, &whole).await?;
        // A slow server is no reason to save less often, so sending is reckoned at 100 MB/s.
        let cost = encoding + Duration::from_micros(whole.len() as u64 / 100);
        self.period = PERIOD.max(cost * WORK_PER_SAVE);
        (self.deadline, self.unsaved) = (None, 0);
        note.losses.truncate(MAX_LISTED);
        note.unseen.truncate(MAX_LISTED);
        self.tell(note).await
    }

    async fn tell(&mut self, note: Note) -> Result<(), Error> {
        if self.note.as_ref() != Some(&note) {
            let key = Note::key(self.role);
            self.bucket.put(&key, to_json(&note).into()).await?;
            self.note = Some(note);
        }
        Ok(())
    }

    /// Puts a fault in the role's note, if the store can be reached. True if it is news.
    pub async fn note_fault(&mut self, error: &Error) -> bool {
        let Ok(note) = Note::read(self.bucket, self.role).await else {
            return true;
        };
        let fault = Some(error.to_string());
        let is_news = self.note.as_ref().is_none_or(|known| known.fault != fault);
        drop(self.tell(Note { fault, ..note }).await);
        is_news
    }
}

fn split(whole: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = whole.split_first_chunk()?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize)
}

pub(super) fn unusable(error: StepError) -> Error {
    Error::new(format!("its checkpoint cannot be used: {error}"))
}

/// The error of a step that did not take a message.
pub(super) fn refused(subject: &str, sequence: u64, error: StepError) -> Error {
    Error::new(format!(
        "message {sequence} on {subject} cannot be used: {error}"
    ))
}
