//! Two gateways introduce themselves, and each proves that it has the secret without sending it.
//!
//! Each sends a [`Hello`] with a fresh challenge. The dialler proves itself first, so that a
//! stranger who connects gets nothing to test guesses on. The keys of the frames that follow
//! depend on the secret and on both hellos.

use std::time::Duration;

use cedro_routing::{GatewayId, PROTOCOL_VERSION};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::config::{LONGEST_SPAN, SHORTEST_TIMEOUT};
use super::frame::Frames;
use crate::connectors::Stream;
use crate::record::encode;

/// What `Upgrade` names, before the version.
pub(crate) const PROTOCOL_NAME: &str = "cedro-link/";
/// Its version covers the handshake, the frames and the router's messages.
pub(crate) const PROTOCOL: &str = "cedro-link/1";
const _: () = assert!(PROTOCOL_VERSION == 1, "new messages need a new PROTOCOL");
/// For all that comes before a link is up.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_NAME: usize = 64;
const WRONG_SECRET: &str = "the two gateways have different secrets; give both the same \
                            links.secret, or the same token";
pub(super) const TWIN: &str = "two running gateways have one identity, so the state folder of \
                               one is a copy; give each gateway a folder of its own";
/// Sent in place of a proof.
const TWIN_ANSWER: &[u8] = b"twin";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Hello {
    pub id: GatewayId,
    /// Differs for each start.
    pub run: u64,
    pub name: String,
    /// Whether the sender takes the other as its parent.
    pub is_child: bool,
    pub latency: Option<Duration>,
    pub timeout: Duration,
}

/// A connection on which the hellos have been exchanged, and nothing has been proved yet.
pub(super) struct Meeting {
    pub theirs: Hello,
    ours: Hello,
    is_dialler: bool,
    /// The dialler's hello and then the other's, as they were sent.
    transcript: Vec<u8>,
    stream: Box<dyn Stream>,
    reading: Frames,
    writing: Frames,
}

/// A connection to a gateway that has the secret.
pub(super) struct Proved {
    pub theirs: Hello,
    pub ours: Hello,
    pub is_dialler: bool,
    pub stream: Box<dyn Stream>,
    pub reading: Frames,
    pub writing: Frames,
}

/// The longest pause between frames to a gateway with this time-out.
pub(super) fn heartbeat(timeout: Duration) -> Duration {
    (timeout / 4).min(Duration::from_secs(1))
}

pub(super) fn random<const N: usize>() -> Result<[u8; N], String> {
    let mut bytes = [0; N];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map_err(|_| "the system gives no random numbers")?;
    Ok(bytes)
}

fn read_hello(bytes: &[u8]) -> Result<Hello, String> {
    let limited = bincode::config::standard().with_limit::<4096>();
    let decoded = bincode::serde::decode_from_slice::<([u8; 32], Hello), _>(bytes, limited);
    let hello = decoded.ok().map(|((_challenge, hello), _)| hello);
    let is_sound = |hello: &Hello| {
        (1..=LONGEST_NAME).contains(&hello.name.len())
            && hello.name.bytes().all(|byte| byte.is_ascii_graphic())
            && (SHORTEST_TIMEOUT..=LONGEST_SPAN).contains(&hello.timeout)
            && hello.latency.is_none_or(|latency| latency <= LONGEST_SPAN)
    };
    (hello.filter(is_sound)).ok_or("the other side's greeting cannot be read".into())
}

impl Meeting {
    pub async fn begin(
        mut stream: Box<dyn Stream>,
        ours: Hello,
        is_dialler: bool,
    ) -> Result<Self, String> {
        let (mut reading, mut writing) = (Frames::open(PATIENCE), Frames::open(PATIENCE));
        let mut sent = Vec::new();
        encode(&(random::<32>()?, &ours), &mut sent);
        writing.write(&mut stream, &sent).await?;
        let received = reading.read(&mut stream).await?;
        let theirs = read_hello(&received)?;
        let hellos = match is_dialler {
            true => (sent, received),
            false => (received, sent),
        };
        let mut transcript = Vec::new();
        encode(&(PROTOCOL, hellos), &mut transcript);
        Ok(Self {
            theirs,
            ours,
            is_dialler,
            transcript,
            stream,
            reading,
            writing,
        })
    }

    /// `refuse` hears of a refusal before the other side does. `has_twin` refuses the dialler.
    pub async fn prove(
        mut self,
        secret: &hmac::Key,
        has_twin: bool,
        refuse: impl FnOnce(&'static str),
    ) -> Result<Proved, String> {
        let derive = |purpose: &str, of_dialler: bool| {
            let parts = [purpose.as_bytes(), &[of_dialler.into()], &self.transcript];
            hmac::sign(secret, &parts.concat())
        };
        let (us, them) = (self.is_dialler, !self.is_dialler);
        let (proof, expected) = (derive("proof", us), derive("proof", them));
        if self.is_dialler {
            self.writing.write(&mut self.stream, proof.as_ref()).await?;
        }
        let given = self.reading.read(&mut self.stream).await?;
        let is_right = bool::from(given.ct_eq(expected.as_ref()));
        let (refusal, answer) = match is_right {
            true if has_twin => (Some(TWIN), TWIN_ANSWER),
            true => (None, proof.as_ref()),
            false if self.is_dialler && given[..] == *TWIN_ANSWER => (Some(TWIN), &[][..]),
            false => (Some(WRONG_SECRET), &[][..]),
        };
        if let Some(why) = refusal {
            refuse(why);
        }
        if !self.is_dialler {
            self.writing.write(&mut self.stream, answer).await?;
        }
        if let Some(why) = refusal {
            return Err(why.into());
        }
        let frames = |side| Frames::keyed(derive("frame", side).as_ref(), self.ours.timeout);
        Ok(Proved {
            reading: frames(them),
            writing: frames(us),
            theirs: self.theirs,
            ours: self.ours,
            is_dialler: self.is_dialler,
            stream: self.stream,
        })
    }
}
