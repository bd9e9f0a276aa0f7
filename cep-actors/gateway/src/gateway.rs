//! Starting and stopping the whole.

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::{thread, time};

use tokio::task::JoinHandle;

use crate::clock::SystemTime;
use crate::core::{Command, Core};
use crate::hub::blocking;
use crate::sensors::Registry;
use crate::{Config, Error, Hub, TimeSource, announce, connectors, http, links};

/// A running gateway. It needs a tokio runtime. Dropping it stops it, without waiting.
pub struct Gateway {
    hub: Hub,
    address: SocketAddr,
    core: Option<thread::JoinHandle<()>>,
    server: JoinHandle<()>,
    announcer: Option<JoinHandle<()>>,
}

impl Gateway {
    /// Recovers the state, applies what has changed in the query file, and starts to serve.
    pub async fn start(config: Config, file_name: &str, queries: &str) -> Result<Self, Error> {
        let time = Arc::new(SystemTime(time::Instant::now()));
        Self::start_with_time(config, file_name, queries, time).await
    }

    /// As [`Gateway::start`], on other clocks. Call [`Hub::settle`] after moving them.
    pub async fn start_with_time(
        mut config: Config,
        file_name: &str,
        queries: &str,
        time: Arc<dyn TimeSource>,
    ) -> Result<Self, Error> {
        let server = http::Server::bind(&config).await?;
        config.links.address = Some(server.address());
        let sensors = Arc::new(Registry::new(time.clone()));
        let (settings, name, text) = (config.clone(), file_name.to_owned(), queries.to_owned());
        let core = blocking(move || Core::recover(&settings, (&name, &text), time));
        let core = core.await.map_err(Error::new)??;
        let (commands, inbox) = mpsc::channel();
        let hub = Hub {
            shared: core.shared(),
            links: core.shared().links.clone(),
            commands,
            sensors,
        };
        let core = thread::Builder::new()
            .name("cedro-core".into())
            .spawn(move || core.run(&inbox))
            .map_err(|error| Error::new(format_args!("cannot start a thread: {error}")))?;
        let started = match crate::pubsub::start(&config, &hub) {
            Ok(()) => crate::placement::start(&config, &hub).await,
            failed => failed,
        };
        let started = match started {
            Ok(()) => connectors::start(&config, &hub).await,
            failed => failed,
        };
        crate::timing::start(&hub);
        let mut gateway = Self {
            address: server.address(),
            server: tokio::spawn(server.serve(hub.clone())),
            core: Some(core),
            announcer: None,
            hub,
        };
        let started = match started {
            Ok(()) => links::start(&config, &gateway.hub).await,
            failed => failed,
        };
        match started.and_then(|()| announce::start(&config, gateway.address, &gateway.hub)) {
            Ok(announcer) => {
                gateway.announcer = announcer;
                Ok(gateway)
            }
            Err(error) => gateway.stop().await.and(Err(error)),
        }
    }

    /// Where the HTTP API listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The way in for events, and out for matches.
    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    /// Answers the requests under way, writes a checkpoint and closes the store. The error is that
    /// of the store, if it failed at any time.
    pub async fn stop(mut self) -> Result<(), Error> {
        let (shared, core) = (self.hub.shared.clone(), self.core.take());
        shared.stopping.send_replace(true);
        let _ = (&mut self.server).await;
        if let Some(announcer) = self.announcer.take() {
            let _ = announcer.await;
        }
        drop(self);
        let _ = blocking(|| core.map(thread::JoinHandle::join)).await;
        let failure = shared.failure.lock().clone();
        failure.map_or(Ok(()), Err)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.hub.shared.stopping.send_replace(true);
        let _ = self.hub.commands.send(Command::Stop);
    }
}
