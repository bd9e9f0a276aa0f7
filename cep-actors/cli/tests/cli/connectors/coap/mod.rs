//! CoAP, against libcoap's client and server and against datagrams made here.

mod devices;
mod libcoap;
mod messages;
mod observers;

use std::net::{SocketAddr, UdpSocket};
use std::process::{Command, Stdio};

use coap_lite::option_value::OptionValueU32;
use coap_lite::{CoapOption, MessageClass, MessageType, Packet};
use serde_json::Value as Json;

use super::{PATIENCE, Site};

const GET: u8 = 1;
const POST: u8 = 2;

/// A gateway that listens for CoAP, and its address.
fn serve(queries: &str, config: &str) -> (Site, String) {
    let mut site = Site::new(queries, &format!("coap.a.listen = 0\n{config}"));
    site.start();
    let address = site.logged("coap.a: listening on ");
    (site, address)
}

/// libcoap's client, in the site's folder.
fn client(site: &Site, flags: &[&str], url: &str) -> Command {
    let mut command = Command::new("coap-client-notls");
    command.args(flags).arg(format!("coap://{url}"));
    command.current_dir(site.path("")).stdin(Stdio::null());
    command
}

/// All that the client prints.
fn run(site: &Site, flags: &[&str], url: &str) -> String {
    let output = client(site, flags, url).output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    String::from_utf8_lossy(&printed).trim().into()
}

/// One end of an exchange, steered by the test.
struct Endpoint(UdpSocket);

impl Endpoint {
    fn new() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(socket)
    }

    fn to(address: &str) -> Self {
        let endpoint = Self::new();
        endpoint.0.connect(address).unwrap();
        endpoint
    }

    fn send(&self, packet: &Packet) {
        self.0.send(&packet.to_bytes_unlimited().unwrap()).unwrap();
    }

    #[track_caller]
    fn receive_from(&self) -> (Packet, SocketAddr) {
        let mut bytes = [0; 1152];
        let (length, from) = self.0.recv_from(&mut bytes).unwrap();
        (Packet::from_bytes(&bytes[..length]).unwrap(), from)
    }

    #[track_caller]
    fn receive(&self) -> Packet {
        self.receive_from().0
    }

    /// Passes over what is not the answer, such as a notification that was sent again.
    #[track_caller]
    fn ask(&self, request: &Packet) -> Packet {
        self.send(request);
        loop {
            let answer = self.receive();
            let is_answer = answer.header.get_type() != MessageType::Confirmable;
            if is_answer && answer.header.message_id == request.header.message_id {
                return answer;
            }
        }
    }
}

/// A confirmable request, whose token is its id.
fn request(method: u8, id: u16, uri: &str, payload: &[u8]) -> Packet {
    let mut packet = Packet::new();
    (packet.header.code, packet.header.message_id) = (method.into(), id);
    packet.set_token(id.to_be_bytes().into());
    let mut parts = uri.split(['?', '&']);
    for segment in parts.next().unwrap().split('/') {
        packet.add_option(CoapOption::UriPath, segment.into());
    }
    parts.for_each(|part| packet.add_option(CoapOption::UriQuery, part.into()));
    packet.payload = payload.into();
    packet
}

fn with(mut packet: Packet, option: CoapOption, value: u32) -> Packet {
    packet.add_option_as(option, OptionValueU32(value));
    packet
}

/// The acknowledgement or reset of a message.
fn reply(kind: MessageType, to: &Packet) -> Packet {
    let mut packet = Packet::new();
    packet.header.set_type(kind);
    (packet.header.code, packet.header.message_id) = (MessageClass::Empty, to.header.message_id);
    packet
}

/// The code and the payload.
fn summary(packet: &Packet) -> String {
    let payload = String::from_utf8_lossy(&packet.payload);
    format!("{} {payload}", packet.header.code).trim().into()
}

fn json(packet: &Packet) -> Json {
    serde_json::from_slice(&packet.payload).unwrap()
}
