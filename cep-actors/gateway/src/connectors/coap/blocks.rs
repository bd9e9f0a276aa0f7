//! Bodies that take several messages.

use std::sync::Arc;

use coap_lite::{CoapOption, Packet, ResponseType};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::kept::Kept;
use super::message::{Block, bad_request, number, refusal, response, set_number};
use super::request::{Outcome, Request, Target};
use crate::connectors::MAX_EVENT_BYTES;

/// Of all bodies that are under way, in each direction.
const MAX_KEPT_BYTES: usize = 32 << 20;
/// Tells apart the bodies that one client sends at once (RFC 9175).
const REQUEST_TAG: CoapOption = CoapOption::Unknown(292);

/// What is asked for, and the checksum of the request's tag.
type Upload = (Target, Option<u32>);

pub struct Blocks {
    uploads: Mutex<Kept<Upload, Vec<u8>>>,
    downloads: Mutex<Kept<Target, Arc<Download>>>,
}

/// A response whose first block has been sent.
pub struct Download {
    whole: Packet,
    /// Notified when the last block has been asked for.
    pub fetched: Notify,
}

impl Blocks {
    pub fn new() -> Self {
        Self {
            uploads: Kept::new(MAX_KEPT_BYTES).into(),
            downloads: Kept::new(MAX_KEPT_BYTES).into(),
        }
    }

    /// Gives the request its whole body, and the block to name in the response. While more is to
    /// come, the "error" is the response that asks for it.
    pub fn assemble(&self, request: &mut Request) -> Outcome<Option<Block>> {
        let packet = &mut request.packet;
        let Some(block) = Block::of(packet, CoapOption::Block1).map_err(bad_request)? else {
            return Ok(None);
        };
        let tag = packet.get_first_option(REQUEST_TAG);
        let key = (request.target.clone(), tag.map(|tag| crc32fast::hash(tag)));
        let mut uploads = self.uploads.lock();
        let mut body = uploads.remove(&key).unwrap_or_default();
        let announced = number(packet, CoapOption::Size1).unwrap_or(0) as usize;
        if announced.max(block.start + packet.payload.len()) > MAX_EVENT_BYTES {
            let why = format_args!("a body has at most {MAX_EVENT_BYTES} bytes");
            let mut refusal = refusal(ResponseType::RequestEntityTooLarge, why);
            set_number(&mut refusal, CoapOption::Size1, MAX_EVENT_BYTES as u32);
            return Err(refusal);
        }
        if block.start > body.len() {
            let why = "an earlier block is missing; send the body again";
            return Err(refusal(ResponseType::RequestEntityIncomplete, why));
        }
        if block.has_more && packet.payload.len() != block.size {
            return Err(bad_request("a block before the last must be full"));
        }
        body.truncate(block.start);
        body.append(&mut packet.payload);
        if !block.has_more {
            packet.payload = body;
            return Ok(Some(block));
        }
        let bytes = body.capacity() + 2 * key.0.bytes();
        uploads.insert(key, body, bytes);
        let mut go_on = response(ResponseType::Continue);
        block.set(&mut go_on, CoapOption::Block1);
        Err(go_on.into())
    }

    /// A later block of the response that this client is fetching.
    pub fn later(&self, request: &Request) -> Option<Outcome> {
        let block = request.block.filter(|block| block.start > 0)?;
        let download = self.downloads.lock().get(&request.target)?.clone();
        Some(download.block(block))
    }

    /// The block of `whole` that the client wants. If that is not all, the rest is kept for it.
    pub fn cut(
        &self,
        request: &Request,
        mut whole: Packet,
    ) -> Outcome<(Packet, Option<Arc<Download>>)> {
        let block = request.block.unwrap_or(Block::FIRST);
        let length = whole.payload.len();
        if block.start == 0 && length <= block.size {
            return Ok((whole, None));
        }
        let tag = crc32fast::hash(&whole.payload).to_be_bytes();
        whole.add_option(CoapOption::ETag, tag.into());
        set_number(&mut whole, CoapOption::Size2, length as u32);
        let fetched = Notify::new();
        let download = Arc::new(Download { whole, fetched });
        let bytes = length + 2 * request.target.bytes();
        (self.downloads.lock()).insert(request.target.clone(), download.clone(), bytes);
        Ok((download.block(block)?, Some(download)))
    }
}

impl Download {
    fn block(&self, block: Block) -> Outcome {
        if block.start >= self.whole.payload.len() {
            return Err(refusal(
                ResponseType::BadOption,
                "the body ends before this block",
            ));
        }
        let mut packet = Packet::new();
        packet.header.code = self.whole.header.code;
        for (&option, values) in self.whole.options() {
            packet.set_option(option.into(), values.clone());
        }
        if !block.fill(&mut packet, CoapOption::Block2, &self.whole.payload) {
            self.fetched.notify_one();
        }
        Ok(packet)
    }
}
