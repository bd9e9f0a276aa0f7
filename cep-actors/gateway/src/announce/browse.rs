//! Finds the gateways and sensors that are announced nearby.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::select;
use mdns_sd::{
    IfKind, IfPredicate, ResolvedService, ScopedIp, ServiceDaemon, ServiceEvent,
    instance_name_unescaped,
};
use serde::Serialize;
use tokio::time::timeout;

use super::{GATEWAY_TYPE, SENSOR_TYPE, daemon, health};
use crate::Error;

/// Anyone on the network can announce any number.
const MAX_FOUND: usize = 10_000;

/// A gateway or a sensor, as it describes itself. Anyone on the network may have written it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Announcement {
    /// `gateway` or `sensor`.
    pub kind: &'static str,
    /// The name of its DNS-SD instance.
    pub instance: String,
    /// Where its HTTP API is, those of IPv4 first.
    pub addresses: Vec<SocketAddr>,
    /// Its TXT record.
    pub txt: BTreeMap<String, String>,
}

impl Announcement {
    fn of(service: &ResolvedService) -> Self {
        let with_port = |address: &ScopedIp| match address {
            ScopedIp::V6(it) if it.addr().is_unicast_link_local() => {
                SocketAddrV6::new(*it.addr(), service.port, 0, it.scope_id().index).into()
            }
            _ => SocketAddr::new(address.to_ip_addr(), service.port),
        };
        let mut addresses = Vec::from_iter(service.addresses.iter().map(with_port));
        addresses.sort();
        addresses.dedup();
        let entries = service.txt_properties.iter().map(|entry| {
            let value = String::from_utf8_lossy(entry.val().unwrap_or_default());
            (entry.key().to_ascii_lowercase(), value.into_owned())
        });
        Self {
            kind: match service.ty_domain.as_str() {
                GATEWAY_TYPE => "gateway",
                _ => "sensor",
            },
            instance: instance_name_unescaped(&service.fullname),
            addresses,
            txt: entries.collect(),
        }
    }

    /// Its URL at the first address. No announced path can make that name another host.
    pub fn url(&self) -> Option<String> {
        let address = self.addresses.first()?;
        let address = match address.ip() {
            IpAddr::V4(_) => address.to_string(),
            IpAddr::V6(_) => address.to_string().replace('%', "%25"),
        };
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "/_-.~".contains(it);
        let path = self.txt.get("path").and_then(|it| it.strip_prefix('/'));
        let path = path.filter(|it| it.chars().all(is_plain));
        Some(format!("http://{address}/{}", path.unwrap_or_default()))
    }
}

/// Asks on the named interfaces, or on all if none is named, and listens for `time`. Gives the
/// gateways and then the sensors, each in order of name. More than 10,000 are an error.
pub async fn discover(time: Duration, interfaces: &[String]) -> Result<Vec<Announcement>, Error> {
    let names = interfaces.to_vec();
    let chosen = IfPredicate::new(move |it| names.is_empty() || names.contains(&it.name));
    let failed = |why: String| Error::new(format_args!("cannot discover: {why}"));
    let daemon = daemon(IfKind::Predicate(chosen)).map_err(|it| failed(it.to_string()))?;
    let found = listen(&daemon, time).await;
    // If this fails, it has ended already.
    let _ = daemon.shutdown();
    found.map_err(failed)
}

async fn listen(daemon: &ServiceDaemon, time: Duration) -> Result<Vec<Announcement>, String> {
    let status = daemon.status().map_err(|it| it.to_string())?;
    health(status.recv_async().await.ok())?;
    let browse = |kind| daemon.browse(kind).map_err(|it| it.to_string());
    let (gateways, sensors) = (browse(GATEWAY_TYPE)?, browse(SENSOR_TYPE)?);
    let (mut events, mut found) = (select(gateways.stream(), sensors.stream()), BTreeMap::new());
    let collect = async {
        while let Some(event) = events.next().await {
            match event {
                ServiceEvent::ServiceResolved(service) if found.len() < MAX_FOUND => {
                    found.insert(service.fullname.clone(), Announcement::of(&service));
                }
                ServiceEvent::ServiceResolved(_) => {
                    return format!("more than {MAX_FOUND} services are announced");
                }
                ServiceEvent::ServiceRemoved(_, name) => _ = found.remove(&name),
                _ => {}
            }
        }
        "the search broke off".into()
    };
    if let Ok(why) = timeout(time, collect).await {
        return Err(why);
    }
    let mut found = Vec::from_iter(found.into_values());
    found.sort_by_key(|it| it.kind);
    Ok(found)
}
