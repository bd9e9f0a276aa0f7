//! A request's options, checked and named.

use std::net::SocketAddr;

use coap_lite::{CoapOption, MessageClass, Packet, ResponseType};

use super::format::Format;
use super::message::{Block, bad_request, number, refusal};
use super::resources::LINK_FORMAT;

/// The gateway's token is this parameter of the URI.
pub const TOKEN: &[u8] = b"token=";
const MAX_URI_BYTES: usize = 2048;

/// A response, or the one that refuses the request.
pub type Outcome<T = Packet> = Result<T, Box<Packet>>;

/// Who asks for what. The requests for the blocks of one body agree in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub peer: SocketAddr,
    pub path: Vec<String>,
    /// Without the token.
    pub query: Vec<String>,
    pub accept: Option<Format>,
}

pub struct Request {
    pub packet: Packet,
    pub target: Target,
    /// The block of the response that it wants, if it says.
    pub block: Option<Block>,
}

impl Request {
    pub fn new(peer: SocketAddr, packet: Packet) -> Outcome<Self> {
        use CoapOption::*;
        for (&option, _) in packet.options() {
            match option.into() {
                UriHost | UriPort | UriPath | UriQuery | Accept | Block1 | Block2 => {}
                ProxyUri | ProxyScheme => {
                    return Err(refusal(
                        ResponseType::ProxyingNotSupported,
                        "this is no proxy",
                    ));
                }
                // An odd number marks an option that may not be ignored.
                _ if option % 2 == 1 => {
                    let why = format_args!("option {option} is not supported");
                    return Err(refusal(ResponseType::BadOption, why));
                }
                _ => {}
            }
        }
        let parts = |option| packet.get_option(option).into_iter().flatten();
        let all = parts(UriPath).chain(parts(UriQuery));
        if all.map(|part| part.len() + 1).sum::<usize>() > MAX_URI_BYTES {
            return Err(bad_request(format_args!(
                "a URI has at most {MAX_URI_BYTES} bytes"
            )));
        }
        let texts = |option| -> Outcome<Vec<String>> {
            let parts = parts(option).filter(|part| !part.is_empty() && !part.starts_with(TOKEN));
            let texts: Result<_, _> = parts.cloned().map(String::from_utf8).collect();
            texts.map_err(|_| bad_request("the URI is not UTF-8"))
        };
        let accept = number(&packet, Accept)
            .filter(|&it| it != LINK_FORMAT)
            .map(|accept| {
                Format::numbered(accept)
                    .ok_or_else(|| refusal(ResponseType::NotAcceptable, Format::ALL))
            });
        let target = Target {
            peer,
            path: texts(UriPath)?,
            query: texts(UriQuery)?,
            accept: accept.transpose()?,
        };
        Ok(Self {
            block: Block::of(&packet, Block2).map_err(bad_request)?,
            packet,
            target,
        })
    }

    pub fn method(&self) -> Option<coap_lite::RequestType> {
        match self.packet.header.code {
            MessageClass::Request(method) => Some(method),
            _ => None,
        }
    }

    /// The values of these parameters. Any other is an error.
    pub fn parameters<const N: usize>(&self, names: [&str; N]) -> Outcome<[Option<&str>; N]> {
        let mut values = [None; N];
        for pair in &self.target.query {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let index = names.iter().position(|&known| known == name);
            let unknown = || bad_request(format_args!("unknown parameter `{name}`"));
            values[index.ok_or_else(unknown)?] = Some(value);
        }
        Ok(values)
    }

    /// The format that the payload is said to have.
    pub fn format(&self) -> Outcome<Option<Format>> {
        Format::of(&self.packet).map_err(|why| refusal(ResponseType::UnsupportedContentFormat, why))
    }
}

impl Target {
    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        let parts = self.path.iter().chain(&self.query);
        parts.map(|part| part.len() + size_of::<String>()).sum()
    }
}
