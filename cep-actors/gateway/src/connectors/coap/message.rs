//! The parts of a message that `coap-lite` leaves as bytes.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};

use coap_lite::option_value::OptionValueU32;
use coap_lite::{CoapOption, MessageClass, MessageType, Packet, ResponseType};

/// The longest explanation of an error, so that it fits a datagram.
const MAX_WHY_BYTES: usize = 512;

pub fn random() -> u64 {
    RandomState::new().hash_one(())
}

/// The class of the message's code: 0 for a request, 2 for success, 4 and 5 for errors.
pub fn class(packet: &Packet) -> u8 {
    u8::from(packet.header.code) >> 5
}

pub fn is_confirmable(packet: &Packet) -> bool {
    packet.header.get_type() == MessageType::Confirmable
}

/// An option that holds a number. One that is too long for any counts as the largest.
pub fn number(packet: &Packet, option: CoapOption) -> Option<u32> {
    let value = packet.get_first_option_as::<OptionValueU32>(option)?;
    Some(value.map_or(u32::MAX, |value| value.0))
}

pub fn set_number(packet: &mut Packet, option: CoapOption, value: u32) {
    packet.clear_option(option);
    packet.add_option_as(option, OptionValueU32(value));
}

pub fn with_code(code: MessageClass) -> Packet {
    let mut packet = Packet::new();
    packet.header.code = code;
    packet
}

pub fn response(code: ResponseType) -> Packet {
    with_code(MessageClass::Response(code))
}

/// A bare acknowledgement or reset.
pub fn empty(kind: MessageType, id: u16) -> Packet {
    let mut packet = with_code(MessageClass::Empty);
    packet.header.set_type(kind);
    packet.header.message_id = id;
    packet
}

pub fn shorten(why: &mut String) {
    why.truncate(why.floor_char_boundary(MAX_WHY_BYTES));
}

/// An error response, with its cause.
pub fn refusal(code: ResponseType, why: impl Display) -> Box<Packet> {
    let (mut packet, mut why) = (response(code), why.to_string());
    shorten(&mut why);
    packet.payload = why.into();
    packet.into()
}

pub fn bad_request(why: impl Display) -> Box<Packet> {
    refusal(ResponseType::BadRequest, why)
}

/// Asks the client to try again in a few seconds.
pub fn unavailable(why: impl Display) -> Box<Packet> {
    let mut packet = refusal(ResponseType::ServiceUnavailable, why);
    set_number(&mut packet, CoapOption::MaxAge, 5);
    packet
}

/// Which part of a body a message holds or asks for. That of `coap-lite` ends at block 4,095.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: usize,
    /// A power of two from 16 to 1,024, which divides `start`.
    pub size: usize,
    pub has_more: bool,
}

impl Block {
    pub const FIRST: Self = Self {
        start: 0,
        size: 1024,
        has_more: false,
    };

    pub fn of(packet: &Packet, option: CoapOption) -> Result<Option<Self>, &'static str> {
        match number(packet, option).map(|bits| bits as usize) {
            None => Ok(None),
            Some(bits) if bits & 7 == 7 || bits >> 24 != 0 => Err("a Block option is malformed"),
            Some(bits) => Ok(Some(Self {
                start: (bits >> 4) * (16 << (bits & 7)),
                size: 16 << (bits & 7),
                has_more: bits & 8 != 0,
            })),
        }
    }

    pub fn set(self, packet: &mut Packet, option: CoapOption) {
        let place = ((self.start / self.size) as u32) << 4;
        let bits = place | u32::from(self.has_more) << 3 | (self.size.ilog2() - 4);
        set_number(packet, option, bits);
    }

    /// Gives `packet` this block of `body`, and tells whether more follows.
    pub fn fill(mut self, packet: &mut Packet, option: CoapOption, body: &[u8]) -> bool {
        let rest = body.get(self.start..).unwrap_or_default();
        self.has_more = rest.len() > self.size;
        packet.payload = rest[..rest.len().min(self.size)].into();
        self.set(packet, option);
        self.has_more
    }
}
