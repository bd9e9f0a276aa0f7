//! Frames on a link: a length, a check of the length, the payload and a tag.
//!
//! The tag is an HMAC of the frame's number and payload. So a frame that was damaged, forged,
//! repeated or left out is noticed, and the link is made anew.

use std::time::Duration;

use ring::hmac;
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

const HEAD: usize = 6;
const TAG: usize = 12;
/// What a frame takes beside its payload.
pub(super) const OVERHEAD: usize = HEAD + TAG;
/// Of a payload, once both sides have proved themselves.
pub(super) const MOST_BYTES: usize = 64 << 20;
/// Of a payload before that.
const MOST_OPEN_BYTES: usize = 1 << 10;
/// Memory is taken, and patience is renewed, this much at a time.
const STEP: usize = 64 << 10;
const DAMAGED: &str = "a frame was damaged on its way";

/// One direction of a link.
pub(super) struct Frames {
    key: hmac::Key,
    count: u64,
    most: usize,
    /// How long nothing at all may come.
    patience: Duration,
}

fn head(length: u32) -> [u8; HEAD] {
    let [a, b, c, d] = length.to_le_bytes();
    let [e, f, ..] = crc32fast::hash(&[a, b, c, d]).to_le_bytes();
    [a, b, c, d, e, f]
}

impl Frames {
    /// For the handshake. Its key is no secret, so the tag is only a checksum.
    pub fn open(patience: Duration) -> Self {
        Self {
            most: MOST_OPEN_BYTES,
            ..Self::keyed(b"", patience)
        }
    }

    pub fn keyed(key: &[u8], patience: Duration) -> Self {
        Self {
            key: hmac::Key::new(hmac::HMAC_SHA256, key),
            count: 0,
            most: MOST_BYTES,
            patience,
        }
    }

    fn next_tag(&mut self, payload: &[u8]) -> hmac::Tag {
        let mut context = hmac::Context::with_key(&self.key);
        context.update(&self.count.to_le_bytes());
        context.update(payload);
        self.count += 1;
        context.sign()
    }

    fn check_length(&self, length: usize) -> Result<(), String> {
        let most = self.most;
        let why = || format!("a frame has {length} bytes, and the limit is {most}");
        (length <= most).then_some(()).ok_or_else(why)
    }

    pub async fn write(
        &mut self,
        stream: &mut (impl AsyncWrite + Unpin),
        payload: &[u8],
    ) -> Result<(), String> {
        self.check_length(payload.len())?;
        let tag = self.next_tag(payload);
        let frame = [&head(payload.len() as u32), payload, &tag.as_ref()[..TAG]].concat();
        let written = stream.write_all(&frame).await;
        written.map_err(|error| error.to_string())?;
        stream.flush().await.map_err(|error| error.to_string())
    }

    pub async fn read(&mut self, stream: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>, String> {
        let found = self.take(stream, HEAD).await?;
        let length = u32::from_le_bytes([found[0], found[1], found[2], found[3]]);
        if found != head(length) {
            return Err(DAMAGED.into());
        }
        let length = length as usize;
        self.check_length(length)?;
        let mut payload = self.take(stream, length + TAG).await?;
        let tag = self.next_tag(&payload[..length]);
        if !bool::from(tag.as_ref()[..TAG].ct_eq(&payload[length..])) {
            return Err(DAMAGED.into());
        }
        payload.truncate(length);
        Ok(payload)
    }

    async fn take(
        &self,
        stream: &mut (impl AsyncRead + Unpin),
        length: usize,
    ) -> Result<Vec<u8>, String> {
        let (mut bytes, mut filled) = (Vec::new(), 0);
        while filled < length {
            bytes.resize(length.min(filled + STEP), 0);
            filled += match timeout(self.patience, stream.read(&mut bytes[filled..])).await {
                Ok(Ok(0)) => return Err("the other side closed the connection".into()),
                Ok(Ok(count)) => count,
                Ok(Err(error)) => return Err(error.to_string()),
                Err(_) => return Err(format!("nothing came for {:?}", self.patience)),
            };
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    async fn written(payloads: &[&[u8]]) -> Vec<u8> {
        let (mut frames, mut wire) = (Frames::keyed(b"key", PATIENCE), Vec::new());
        for payload in payloads {
            frames.write(&mut wire, payload).await.unwrap();
        }
        wire
    }

    async fn first(key: &[u8], mut wire: &[u8]) -> Result<Vec<u8>, String> {
        Frames::keyed(key, PATIENCE).read(&mut wire).await
    }

    #[tokio::test]
    async fn frames_come_back_in_order() {
        let payloads = [&b"one"[..], b"", &[7; 3 * STEP]];
        let (wire, mut frames) = (written(&payloads).await, Frames::keyed(b"key", PATIENCE));
        let mut rest = wire.as_slice();
        for payload in payloads {
            assert_eq!(frames.read(&mut rest).await.unwrap(), payload);
        }
        assert!(frames.read(&mut rest).await.unwrap_err().contains("closed"));
    }

    #[tokio::test]
    async fn any_flipped_bit_is_damage_and_any_cut_is_noticed() {
        let wire = written(&[b"payload"]).await;
        for bit in 0..wire.len() * 8 {
            let mut flipped = wire.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(first(b"key", &flipped).await.unwrap_err(), DAMAGED);
            assert!(first(b"key", &wire[..bit / 8]).await.is_err());
        }
    }

    #[tokio::test]
    async fn a_frame_holds_only_in_its_place_and_under_its_key() {
        let wire = written(&[b"one", b"two"]).await;
        assert_eq!(first(b"other", &wire).await.unwrap_err(), DAMAGED);
        let second = &wire[OVERHEAD + 3..];
        assert_eq!(first(b"key", second).await.unwrap_err(), DAMAGED);
    }

    #[tokio::test]
    async fn a_length_over_the_limit_is_refused_before_its_bytes() {
        let refused = Frames::open(PATIENCE).read(&mut &head(1025)[..]).await;
        assert!(refused.unwrap_err().contains("the limit is 1024"));
    }
}
