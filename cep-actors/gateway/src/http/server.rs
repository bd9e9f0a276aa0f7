//! Listens, and serves each connection within the limits.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::links::Encrypted;
use super::{Api, Guard, router};
use crate::config::Limits;
use crate::connectors::Stream;
use crate::store::Settings;
use crate::{Config, Error, Hub};

/// How long the requests under way get to finish when the gateway stops.
const FAREWELL: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 256 << 10;
/// How many bodies of the largest size may be in memory at once.
const LARGEST_BODIES: usize = 8;
/// The first byte of TLS, with which no HTTP request begins.
const TLS_HANDSHAKE: u8 = 0x16;

pub(crate) struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
    tls: Option<TlsAcceptor>,
    limits: Limits,
    options: cedro::Options,
}

impl Server {
    pub async fn bind(config: &Config) -> Result<Self, Error> {
        let listen = match config.listen.trim_start_matches(':').parse::<u16>() {
            Ok(port) if !config.listen.starts_with("::") => format!("127.0.0.1:{port}"),
            _ => config.listen.clone(),
        };
        let failed = |error| Error::new(format_args!("cannot listen on {listen}: {error}"));
        let addresses: Vec<_> = lookup_host(&listen).await.map_err(failed)?.collect();
        let is_local = addresses.iter().all(|it| it.ip().is_loopback());
        let guard = Guard::new(config, is_local)?;
        let tls =
            (config.links.tls.as_ref()).map_or(Ok(None), |it| it.acceptor(&config.resolve("")));
        let tls = tls.map_err(|why| Error::new(format_args!("[links] tls: {why}")))?;
        let listener = TcpListener::bind(&*addresses).await.map_err(failed)?;
        Ok(Self {
            address: listener.local_addr().map_err(failed)?,
            listener,
            guard,
            tls,
            limits: config.limits.clone(),
            options: Settings::of(config).options()?,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns when the gateway stops.
    pub async fn serve(self, hub: Hub) {
        let (most, timeout) = (self.limits.connections.max(1), self.limits.timeout.0);
        let kibibytes = (self.limits.body_bytes >> 10).min(u32::MAX as usize >> 8) + 1;
        let router = router(Arc::new(Api {
            hub: hub.clone(),
            memory: Semaphore::new(kibibytes * LARGEST_BODIES),
            sensor_streams: Default::default(),
            limits: self.limits,
            guard: self.guard,
            options: self.options,
        }));
        let encrypted = |tls| (tls, router.clone().layer(Extension(Encrypted)));
        let tls = self.tls.map(encrypted);
        let mut connections = JoinSet::new();
        loop {
            // A connection over the limit waits in the listener's backlog.
            let has_room = connections.len() < most.into();
            tokio::select! {
                () = hub.stopping() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept(), if has_room => match accepted {
                    Ok((stream, _)) => {
                        let ways = (router.clone(), tls.clone());
                        connections.spawn(greet(stream, ways, hub.clone(), timeout));
                    }
                    Err(error) => {
                        hub.warn(format_args!("cannot accept a connection: {error}"));
                        tokio::time::sleep(Duration::from_millis(250)).await;
                    }
                },
            }
        }
        drop(self.listener);
        let _ = tokio::time::timeout(FAREWELL, connections.join_all()).await;
    }
}

/// With a certificate, the one port takes connections with TLS and without.
async fn greet(
    stream: TcpStream,
    (plain, tls): (Router, Option<(TlsAcceptor, Router)>),
    hub: Hub,
    timeout: Duration,
) {
    // Without this a small answer can wait for the peer's delayed acknowledgement.
    let _ = stream.set_nodelay(true);
    let Some((acceptor, encrypted)) = tls else {
        return converse(stream, plain, hub, timeout).await;
    };
    let opened = tokio::time::timeout(timeout, async {
        let mut first = [0];
        stream.peek(&mut first).await?;
        std::io::Result::<(Box<dyn Stream>, _)>::Ok(match first {
            [TLS_HANDSHAKE] => (Box::new(acceptor.accept(stream).await?), encrypted),
            _ => (Box::new(stream), plain),
        })
    });
    let opened = tokio::select! {
        opened = opened => opened,
        () = hub.stopping() => return,
    };
    if let Ok(Ok((stream, router))) = opened {
        converse(stream, router, hub, timeout).await;
    }
}

async fn converse(stream: impl Stream + 'static, router: Router, hub: Hub, timeout: Duration) {
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .with_upgrades();
    tokio::pin!(connection);
    // A broken connection is the client's to notice.
    tokio::select! {
        _ = &mut connection => return,
        () = hub.stopping() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
