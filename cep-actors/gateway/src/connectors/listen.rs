//! Lines over TCP and UDP.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use super::Setup;
use super::lines::Lines;
use super::mapping::Mapping;
use super::port::{Connector, Port};
use super::template::Template;

const MAX_CONNECTIONS: usize = 256;
const MAX_DATAGRAM_BYTES: usize = 64 << 10;
/// How many datagrams that are already waiting share one write to the store.
const DATAGRAMS_AT_ONCE: usize = 256;
/// How long a sender has for its token, and to take an answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long a connection may be silent, so that those of vanished senders do not pile up.
pub const IDLE: Duration = Duration::from_secs(3600);
const WRONG_TOKEN: &str = "the first line is not the token";

/// One port.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    listen: Address,
    #[serde(rename = "type")]
    event_type: Option<Template>,
    time: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged, expecting = "a port, or an address such as \"0.0.0.0:7000\"")]
pub enum Address {
    Loopback(u16),
    Full(SocketAddr),
}

impl Config {
    pub fn prepare_tcp(self, name: &str, setup: &mut Setup) -> Result<(), String> {
        let mapping = Arc::new(Mapping::new(self.event_type, self.time));
        let converse =
            move |stream, incoming, port| converse(stream, incoming, mapping.clone(), port);
        serve_tcp(self.listen, name, setup, converse)
    }

    pub fn prepare_udp(self, name: &str, setup: &mut Setup) -> Result<(), String> {
        let socket = self.listen.bind(setup, udp)?;
        let mapping = Mapping::new(self.event_type, self.time);
        setup.add(name, Udp(socket, mapping, setup.token.clone()));
        Ok(())
    }
}

impl Address {
    pub fn socket_address(self) -> SocketAddr {
        match self {
            Self::Loopback(port) => (Ipv4Addr::LOCALHOST, port).into(),
            Self::Full(address) => address,
        }
    }

    pub fn bind<S>(
        self,
        setup: &Setup,
        bind: impl FnOnce(SocketAddr) -> io::Result<S>,
    ) -> Result<S, String> {
        let address = self.socket_address();
        if setup.token.is_none() && !address.ip().is_loopback() {
            return Err(format!(
                "{address} is not loopback, so the gateway needs a token"
            ));
        }
        bind(address).map_err(|why| format!("cannot listen on {address}: {why}"))
    }
}

/// Judges the first of `lines`, and takes it away if it is the token.
fn admit(token: Option<&str>, lines: &mut Vec<Vec<u8>>) -> Result<(), &'static str> {
    let first = lines.first().map_or(&[][..], |line| line.trim_ascii());
    match token {
        Some(token) if is_same(token.as_bytes(), first) => drop(lines.remove(0)),
        Some(_) => return Err(WRONG_TOKEN),
        // Any web page can make a browser send a request here, with lines in its body.
        None if is_http(first) => return Err("this port takes lines, not HTTP"),
        None => {}
    }
    Ok(())
}

pub fn udp(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = std::net::UdpSocket::bind(address)?;
    socket.set_nonblocking(true)?;
    UdpSocket::from_std(socket)
}

pub fn is_same(token: &[u8], given: &[u8]) -> bool {
    subtle::ConstantTimeEq::ct_eq(token, given).into()
}

/// The start of a request, or of a TLS handshake. The end of a long line may have been cut.
fn is_http(line: &[u8]) -> bool {
    let starts = [
        "GET /",
        "HEAD /",
        "POST /",
        "PUT /",
        "DELETE /",
        "OPTIONS /",
        "\x16\x03",
    ];
    starts
        .iter()
        .any(|start| line.starts_with(start.as_bytes()))
}

/// Listens, and gives each connection a task of `converse`.
pub fn serve_tcp<F: Future<Output = ()> + Send + 'static>(
    address: Address,
    name: &str,
    setup: &mut Setup,
    converse: impl Fn(TcpStream, Incoming, Port) -> F + Send + 'static,
) -> Result<(), String> {
    let listener = address.bind(setup, |address| {
        let socket = std::net::TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        TcpListener::from_std(socket)
    })?;
    let tcp = Tcp {
        listener,
        token: setup.token.clone(),
        converse,
        connections: JoinSet::new(),
    };
    setup.add(name, tcp);
    Ok(())
}

struct Tcp<C> {
    listener: TcpListener,
    token: Option<String>,
    converse: C,
    connections: JoinSet<()>,
}

impl<C, F> Connector for Tcp<C>
where
    C: Fn(TcpStream, Incoming, Port) -> F + Send + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        port.note(&format!("listening on {}", self.listener.local_addr()?));
        port.up();
        loop {
            let (stream, _) = self.listener.accept().await?;
            while self.connections.try_join_next().is_some() {}
            if self.connections.len() >= MAX_CONNECTIONS {
                port.warn(&format!("refused a connection beyond {MAX_CONNECTIONS}"));
                continue;
            }
            let incoming = Incoming::new(self.token.clone());
            let conversation = (self.converse)(stream, incoming, port.clone());
            self.connections.spawn(conversation);
        }
    }
}

/// The lines of one connection, after its token.
pub struct Incoming {
    token: Option<String>,
    bytes: Vec<u8>,
    open: Lines,
    is_admitted: bool,
    has_ended: bool,
    deadline: Instant,
}

impl Incoming {
    fn new(token: Option<String>) -> Self {
        Self {
            deadline: Instant::now() + if token.is_some() { PATIENCE } else { IDLE },
            token,
            bytes: vec![0; 64 << 10],
            open: Lines::default(),
            is_admitted: false,
            has_ended: false,
        }
    }

    /// Starts the time for which the sender may be silent anew.
    pub fn extend_patience(&mut self) {
        self.deadline = Instant::now() + IDLE;
    }

    /// The next lines, until the sender has no more. If the wait is cancelled, none is lost.
    pub async fn next(&mut self, stream: &mut TcpStream) -> io::Result<Option<Vec<Vec<u8>>>> {
        while !self.has_ended {
            let length = timeout_at(self.deadline, stream.read(&mut self.bytes)).await??;
            self.has_ended = length == 0;
            let mut lines = match length {
                0 => Vec::from_iter(self.open.finish()),
                _ => self.open.push(&self.bytes[..length]),
            };
            if !lines.is_empty() {
                if !self.is_admitted {
                    admit(self.token.as_deref(), &mut lines).map_err(io::Error::other)?;
                    self.is_admitted = true;
                }
                self.extend_patience();
                return Ok(Some(lines));
            }
        }
        Ok(None)
    }
}

/// Stores lines until the sender has no more, and tells it how many.
async fn converse(
    mut stream: TcpStream,
    mut incoming: Incoming,
    mapping: Arc<Mapping>,
    port: Port,
) {
    let stored = async {
        let mut count = 0;
        while let Some(lines) = incoming.next(&mut stream).await? {
            count += lines.len();
            port.store(mapping.read_lines(lines)).await?;
        }
        io::Result::Ok(count)
    };
    let answer = match stored.await {
        Ok(count) => format!("stored {count}\n"),
        Err(error) => {
            port.warn(&format!("closed a connection: {error}"));
            format!("error: {error}\n")
        }
    };
    // A sender need not wait for the answer.
    let _ = timeout(PATIENCE, stream.write_all(answer.as_bytes())).await;
}

/// With the token.
struct Udp(UdpSocket, Mapping, Option<String>);

impl Connector for Udp {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let (Self(socket, mapping, token), mut bytes) = (self, vec![0; MAX_DATAGRAM_BYTES]);
        port.note(&format!("listening on {}", socket.local_addr()?));
        port.up();
        loop {
            socket.readable().await?;
            let (mut readings, mut total) = (Vec::new(), 0);
            for _ in 0..DATAGRAMS_AT_ONCE {
                let length = match socket.try_recv(&mut bytes) {
                    Ok(length) => length,
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                    Err(error) => {
                        port.store(readings).await?;
                        return Err(error);
                    }
                };
                let mut lines = Lines::of(&bytes[..length]);
                match admit(token.as_deref(), &mut lines) {
                    Ok(()) => readings.extend(mapping.read_lines(lines)),
                    Err(why) => port.warn(&format!("dropped a datagram: {why}")),
                }
                total += length;
                if total >= MAX_DATAGRAM_BYTES {
                    break;
                }
            }
            port.store(readings).await?;
        }
    }
}
