//! What is announced, and where.

use std::net::{IpAddr, SocketAddr};

use mdns_sd::{IfKind, IfPredicate, ServiceInfo};

use super::{Config, GATEWAY_TYPE, SENSOR_TYPE};
use crate::SensorStatus;

/// Of one label of a name in DNS.
const MAX_LABEL_BYTES: usize = 63;
const MAX_NAME_BYTES: usize = 32;
/// Within the 255 bytes of a TXT entry, with its key.
const MAX_TEXT_BYTES: usize = 200;
/// How long a browser remembers a gateway that crashed.
const TTL_SECONDS: u32 = 120;

/// The gateway as the network sees it.
pub(super) struct Site {
    name: String,
    id: String,
    address: SocketAddr,
    interfaces: Vec<String>,
    has_token: bool,
    /// The port of the line protocol, if it is open wherever the API is.
    pub lines: Option<u16>,
}

/// One announced service.
#[derive(PartialEq)]
pub(super) struct Listing {
    service_type: &'static str,
    instance: String,
    host: String,
    text: Vec<(&'static str, String)>,
}

impl Listing {
    /// As the daemon files it.
    pub fn full_name(&self) -> String {
        let instance = self.instance.replace('\\', r"\\").replace('.', r"\.");
        format!("{instance}.{}", self.service_type)
    }
}

/// Whether a socket on `[::]` takes IPv4 as well. Where that is not known, it is not promised.
fn is_dual_stack() -> bool {
    let setting = std::fs::read("/proc/sys/net/ipv6/bindv6only");
    setting.is_ok_and(|it| it.starts_with(b"0"))
}

/// Whether a socket on `listen` is announced on an interface that has the address `own`.
fn is_reached(listen: IpAddr, own: IpAddr, is_dual_stack: bool) -> bool {
    let is_same_family = listen.is_ipv4() == own.is_ipv4();
    // Every interface has one in the same subnet, so the daemon would announce each on all links.
    let is_ambiguous = matches!(own, IpAddr::V6(it) if it.is_unicast_link_local());
    match listen.is_unspecified() {
        true if is_ambiguous => false,
        true => !own.is_loopback() && (is_same_family || listen.is_ipv6() && is_dual_stack),
        false => listen == own || listen.is_loopback() && own.is_loopback() && is_same_family,
    }
}

impl Site {
    pub fn new(
        config: &Config,
        address: SocketAddr,
        id: &str,
        has_token: bool,
    ) -> Result<Self, String> {
        let name = (config.name.clone()).unwrap_or_else(|| format!("Cedro {id:.6}"));
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            return Err(format!(
                "name: it has 1 to {MAX_NAME_BYTES} bytes and no control character"
            ));
        }
        Ok(Self {
            name,
            id: id.into(),
            address,
            interfaces: config.interfaces.clone(),
            has_token,
            lines: None,
        })
    }

    /// Those on which the API can be reached, and that the configuration allows.
    pub fn interfaces(&self) -> IfKind {
        let (listen, names) = (self.address.ip(), self.interfaces.clone());
        let is_dual_stack = is_dual_stack();
        IfKind::Predicate(IfPredicate::new(move |interface| {
            (names.is_empty() || names.contains(&interface.name))
                && is_reached(listen, interface.ip(), is_dual_stack)
        }))
    }

    fn text(&self, name: &str, path: String) -> Vec<(&'static str, String)> {
        let auth = if self.has_token { "token" } else { "none" };
        let mut text = vec![
            ("txtvers", "1".into()),
            ("name", name.into()),
            ("id", self.id.clone()),
            ("path", path),
            ("auth", auth.into()),
        ];
        text.extend(self.lines.map(|port| ("lines", port.to_string())));
        text
    }

    pub fn gateway(&self) -> Listing {
        let mut text = self.text(&self.name, "/".into());
        text.push(("version", env!("CARGO_PKG_VERSION").into()));
        Listing {
            service_type: GATEWAY_TYPE,
            instance: self.name.clone(),
            host: format!("cedro-{}.local.", self.id),
            text,
        }
    }

    pub fn sensor(&self, sensor: &SensorStatus) -> Listing {
        let name = &sensor.name;
        let checksum = format!("{:08x}", crc32fast::hash(name.as_bytes()));
        let mut instance = format!("{name} on {}", self.name);
        if instance.len() > MAX_LABEL_BYTES {
            let room = MAX_LABEL_BYTES - format!("~{checksum} on {}", self.name).len();
            instance = format!("{name:.room$}~{checksum} on {}", self.name);
        }
        let access = match (sensor.readable, sensor.writable) {
            (true, true) => "rw",
            (false, true) => "w",
            _ => "r",
        };
        let mut text = self.text(name, format!("/sensors/{name}"));
        text.push(("gateway", self.name.clone()));
        text.push(("driver", sensor.driver.clone()));
        text.push(("access", access.into()));
        text.extend(sensor.unit.clone().map(|unit| ("unit", unit)));
        for (_, value) in &mut text {
            value.truncate(value.floor_char_boundary(MAX_TEXT_BYTES));
        }
        Listing {
            service_type: SENSOR_TYPE,
            instance,
            // A goodbye withdraws the host's addresses too, so no two services share a host.
            host: format!("cedro-{}-{checksum}.local.", self.id),
            text,
        }
    }

    pub fn service(&self, listing: &Listing) -> mdns_sd::Result<ServiceInfo> {
        let (ip, port) = (self.address.ip(), self.address.port());
        let fixed = Vec::from_iter(Some(ip).filter(|it| !it.is_unspecified()));
        let (kind, text) = (listing.service_type, &listing.text[..]);
        let mut service = ServiceInfo::new(
            kind,
            &listing.instance,
            &listing.host,
            &fixed[..],
            port,
            text,
        )?;
        service.set_interfaces(vec![self.interfaces()]);
        service.set_host_ttl(TTL_SECONDS)?;
        service.set_other_ttl(TTL_SECONDS)?;
        Ok(match fixed.is_empty() {
            true => service.enable_addr_auto(),
            false => service,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interface_is_used_only_if_the_socket_is_there() {
        for (listen, own, is_dual_stack, expected) in [
            ("127.0.0.2", "127.0.0.1", true, true),
            ("127.0.0.1", "::1", true, false),
            ("127.0.0.1", "10.0.0.1", true, false),
            ("10.0.0.1", "10.0.0.1", true, true),
            ("10.0.0.1", "10.0.1.1", true, false),
            ("0.0.0.0", "10.0.0.1", true, true),
            ("0.0.0.0", "127.0.0.1", true, false),
            ("0.0.0.0", "fd00::1", true, false),
            ("::", "fd00::1", false, true),
            ("::", "fe80::1", true, false),
            ("::", "10.0.0.1", true, true),
            ("::", "10.0.0.1", false, false),
        ] {
            let found = is_reached(listen.parse().unwrap(), own.parse().unwrap(), is_dual_stack);
            assert_eq!(found, expected, "{listen} on {own}");
        }
    }

    #[test]
    fn the_longest_names_fit_and_stay_apart() {
        let config = Config {
            name: Some(r"a.\".to_owned() + &"é".repeat(14)),
            interfaces: Vec::new(),
        };
        let site = Site::new(&config, ([127, 0, 0, 1], 1).into(), "abc", false).unwrap();
        let [one, other] = ["1", "2"].map(|end| {
            site.sensor(&SensorStatus {
                name: "x".repeat(63) + end,
                driver: "mqtt".into(),
                readable: true,
                writable: false,
                unit: Some("€".repeat(99)),
                up: true,
                why: None,
            })
        });
        assert!(one.instance != other.instance && one.host != other.host);
        assert_eq!(one.instance.len(), MAX_LABEL_BYTES);
        assert_eq!(site.service(&one).unwrap().get_fullname(), one.full_name());
    }
}
