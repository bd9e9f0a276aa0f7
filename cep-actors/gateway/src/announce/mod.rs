//! Announces the gateway and its sensors by mDNS and DNS-SD, and finds those of others.

mod browse;
mod listing;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use mdns_sd::{DaemonStatus, IfKind, ServiceDaemon};
use serde::Deserialize;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::{Error, Hub};
pub use browse::{Announcement, discover};
use listing::{Listing, Site};

const GATEWAY_TYPE: &str = "_cedro._tcp.local.";
const SENSOR_TYPE: &str = "_cedro-sensor._tcp.local.";
/// Its name among the connectors.
const NAME: &str = "mdns";
/// How often it asks whether there is still a network to announce on.
const CHECK_EVERY: Duration = Duration::from_secs(5);
/// How long the goodbyes get when the gateway stops.
const FAREWELL: Duration = Duration::from_secs(2);

/// The section `[mdns]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Config {
    name: Option<String>,
    #[serde(default)]
    interfaces: Vec<String>,
}

/// Starts to announce, if the configuration asks for it. The task ends once it has withdrawn
/// everything, after the gateway has begun to stop.
pub(crate) fn start(
    config: &crate::Config,
    address: SocketAddr,
    hub: &Hub,
) -> Result<Option<JoinHandle<()>>, Error> {
    let Some(section) = &config.mdns else {
        return Ok(None);
    };
    let failed = |why: String| Error::new(format_args!("[mdns] {why}"));
    let has_token = config.read_token()?.is_some();
    let mut site = Site::new(section, address, hub.store_id(), has_token).map_err(failed)?;
    site.lines = (config.sensors.as_ref()).and_then(|it| it.port_at(address.ip()));
    let daemon = daemon(site.interfaces()).map_err(|error| failed(error.to_string()))?;
    if address.ip().is_loopback() {
        hub.warn("mdns: the gateway listens on loopback, so no other machine is told of it");
    }
    let hub = hub.clone();
    Ok(Some(tokio::spawn(async move {
        tokio::select! {
            () = hub.stopping() => {}
            Err(error) = follow(&daemon, &site, &hub) => {
                hub.set_health(NAME, Err(error.to_string()));
            }
        }
        let _ = timeout(FAREWELL, async {
            patiently(|| daemon.shutdown())
                .await
                .ok()?
                .recv_async()
                .await
                .ok()
        })
        .await;
    })))
}

/// A daemon that speaks only on these interfaces.
fn daemon(interfaces: IfKind) -> mdns_sd::Result<ServiceDaemon> {
    let daemon = ServiceDaemon::new()?;
    daemon.disable_interface(IfKind::All)?;
    daemon.enable_interface(interfaces)?;
    Ok(daemon)
}

/// Gives a command again for as long as the daemon's queue is full.
async fn patiently<T>(command: impl Fn() -> mdns_sd::Result<T>) -> mdns_sd::Result<T> {
    loop {
        match command() {
            Err(mdns_sd::Error::Again) => sleep(Duration::from_millis(10)).await,
            outcome => return outcome,
        }
    }
}

/// Whether a daemon has a network to speak on.
fn health(status: Option<DaemonStatus>) -> Result<(), String> {
    let Some(DaemonStatus::Running(state)) = status else {
        return Err("no socket for mDNS could be opened".into());
    };
    let interfaces = state.enabled_intfs().iter();
    let mut groups = interfaces.flat_map(|it| [it.ipv4(), it.ipv6()]).flatten();
    match groups.any(|group| group.is_joined()) {
        true => Ok(()),
        false => Err("no network interface that it may use is up".into()),
    }
}

/// Keeps the announcements in line with the devices that are there.
async fn follow(daemon: &ServiceDaemon, site: &Site, hub: &Hub) -> mdns_sd::Result<()> {
    let (mut sensors, mut announced) = (hub.watch_sensors(), BTreeMap::<String, Listing>::new());
    loop {
        let statuses = sensors.borrow_and_update().clone();
        let present = statuses.iter().filter(|it| it.up).map(|it| site.sensor(it));
        let wanted = present.chain([site.gateway()]);
        let wanted: BTreeMap<_, _> = wanted.map(|it| (it.full_name(), it)).collect();
        for name in announced.keys().filter(|it| !wanted.contains_key(*it)) {
            patiently(|| daemon.unregister(name)).await?;
        }
        for (name, listing) in &wanted {
            if announced.get(name) != Some(listing) {
                patiently(|| daemon.register(site.service(listing)?)).await?;
            }
        }
        announced = wanted;
        let status = patiently(|| daemon.status()).await?;
        hub.set_health(NAME, health(status.recv_async().await.ok()));
        let _ = timeout(CHECK_EVERY, sensors.changed()).await;
    }
}
