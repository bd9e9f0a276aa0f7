//! Listens, and serves each connection within the limits.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::{Api, Guard, router};
use crate::config::Limits;
use crate::store::Settings;
use crate::{Config, Error, Hub};

/// How long the requests under way get to finish when the gateway stops.
const FAREWELL: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 256 << 10;
/// How many bodies of the largest size may be in memory at once.
const LARGEST_BODIES: usize = 8;

pub(crate) struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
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
        let listener = TcpListener::bind(&*addresses).await.map_err(failed)?;
        Ok(Self {
            address: listener.local_addr().map_err(failed)?,
            listener,
            guard,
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
            changing: Arc::default(),
        }));
        let mut connections = JoinSet::new();
        loop {
            // A connection over the limit waits in the listener's backlog.
            let has_room = connections.len() < most.into();
            tokio::select! {
                () = hub.stopping() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept(), if has_room => match accepted {
                    Ok((stream, _)) => {
                        connections.spawn(converse(stream, router.clone(), hub.clone(), timeout));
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

async fn converse(stream: TcpStream, router: Router, hub: Hub, timeout: Duration) {
    // Without this a small answer can wait for the peer's delayed acknowledgement.
    let _ = stream.set_nodelay(true);
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeout)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    tokio::pin!(connection);
    // A broken connection is the client's to notice.
    tokio::select! {
        _ = &mut connection => return,
        () = hub.stopping() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
