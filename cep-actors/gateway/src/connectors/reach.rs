//! Which servers a client of the API may make the gateway contact.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::Deserialize;

/// Where clouds hand out a machine's credentials, beside the link-local addresses.
const METADATA: [IpAddr; 4] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// The list `services.allow`. Without one, every ordinary address is in reach.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Reach(Option<Vec<Rule>>);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
enum Hosts {
    Name(String),
    /// Names with this ending, which begins with a dot.
    Below(String),
    Network(IpAddr, u32),
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| {
            format!("`{text}` is no HOST, *.DOMAIN, ADDRESS or ADDRESS/BITS, with or without :PORT")
        })
    }
}

impl Rule {
    fn parse(text: &str) -> Option<Self> {
        let (hosts, port) = match text.rsplit_once(':') {
            Some((hosts, port)) if !hosts.contains(':') || hosts.ends_with(']') => {
                (hosts, Some(port.parse().ok()?))
            }
            _ => (text, None),
        };
        let hosts = hosts.trim_matches(['[', ']']);
        let (address, bits) = hosts.split_once('/').unzip();
        let hosts = if let Ok(address) = address.unwrap_or(hosts).parse::<IpAddr>() {
            let most = if address.is_ipv4() { 32 } else { 128 };
            let bits = bits.map_or(Some(most), |bits| bits.parse().ok());
            Hosts::Network(address, bits.filter(|&bits| bits <= most)?)
        } else {
            let name = plain_name(hosts.strip_prefix("*.").unwrap_or(hosts));
            let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
            // One without a letter is a mistyped address.
            let is_name = name.chars().all(is_allowed) && name.contains(char::is_alphabetic);
            match hosts.starts_with("*.") {
                true => is_name.then(|| Hosts::Below(format!(".{name}")))?,
                false => is_name.then_some(Hosts::Name(name))?,
            }
        };
        Some(Self { hosts, port })
    }

    fn names(&self, host: &str) -> bool {
        match &self.hosts {
            Hosts::Name(name) => plain_name(host) == *name,
            Hosts::Below(ending) => plain_name(host).ends_with(ending),
            Hosts::Network(..) => false,
        }
    }

    fn holds(&self, address: IpAddr) -> bool {
        match (&self.hosts, address) {
            (Hosts::Network(IpAddr::V4(network), bits), IpAddr::V4(address)) => {
                (network.to_bits() ^ address.to_bits()).leading_zeros() >= *bits
            }
            (Hosts::Network(IpAddr::V6(network), bits), IpAddr::V6(address)) => {
                (network.to_bits() ^ address.to_bits()).leading_zeros() >= *bits
            }
            _ => false,
        }
    }
}

fn plain_name(host: &str) -> String {
    host.trim_end_matches('.').to_ascii_lowercase()
}

/// The IPv4 address that an IPv6 address stands for, directly or through NAT64, or else itself.
fn plain_address(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(long) if long.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(long.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

fn is_special(address: IpAddr) -> bool {
    let is_local_or_all = match address {
        IpAddr::V4(it) => it.is_link_local() || it.is_broadcast() || it.octets()[0] == 0,
        IpAddr::V6(it) => it.is_unicast_link_local() || it.is_unspecified(),
    };
    is_local_or_all || address.is_multicast() || METADATA.contains(&address)
}

impl Reach {
    fn rules(&self, port: u16) -> impl Iterator<Item = &Rule> {
        let rules = self.0.iter().flatten();
        rules.filter(move |rule| rule.port.is_none_or(|only| only == port))
    }

    /// Refuses a host that is out of reach whatever its address, so that it is not even looked up.
    pub fn check_host(&self, host: &str, port: u16) -> Result<(), String> {
        if let Ok(address) = host.parse() {
            return self.check(host, address, port);
        }
        let may_fit = |rule: &Rule| rule.names(host) || matches!(rule.hosts, Hosts::Network(..));
        match self.0.is_none() || self.rules(port).any(may_fit) {
            true => Ok(()),
            false => Err(unlisted(host, port)),
        }
    }

    /// Judges one address of a host. A special address needs a rule for a special network, so
    /// that neither a name nor `0.0.0.0/0` opens it by accident.
    pub fn check(&self, host: &str, address: IpAddr, port: u16) -> Result<(), String> {
        let address = plain_address(address);
        if is_special(address) {
            let opens = |rule: &Rule| match rule.hosts {
                Hosts::Network(network, 16..) => is_special(network) && rule.holds(address),
                _ => false,
            };
            return self.rules(port).any(opens).then_some(()).ok_or_else(|| {
                let what = "a link-local or other special address";
                format!("{address} is {what}, and `services.allow` does not list it")
            });
        }
        let fits = |rule: &Rule| rule.names(host) || rule.holds(address);
        match self.0.is_none() || self.rules(port).any(fits) {
            true => Ok(()),
            false => Err(unlisted(host, port)),
        }
    }
}

fn unlisted(host: &str, port: u16) -> String {
    format!("`services.allow` does not list port {port} of {host}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(rules: &[&str]) -> Reach {
        Reach(Some(
            rules.iter().map(|it| Rule::parse(it).unwrap()).collect(),
        ))
    }

    fn allows(reach: &Reach, host: &str, address: &str, port: u16) -> bool {
        let address = address.parse().unwrap();
        reach.check_host(host, port).is_ok() && reach.check(host, address, port).is_ok()
    }

    #[test]
    fn a_special_address_needs_a_rule_of_its_own() {
        let special = "169.254.7.7 ::ffff:169.254.7.7 64:ff9b::a9fe:707 fe80::7 0.0.0.0 :: \
            224.0.0.7 ff02::7 255.255.255.255";
        for reach in [Reach::default(), list(&["a.test", "0.0.0.0/0", "::/0"])] {
            for address in special.split(' ') {
                assert!(!allows(&reach, address, address, 80), "{address}");
                assert!(!allows(&reach, "a.test", address, 80), "{address}");
            }
            for address in ["127.0.0.1", "::1", "192.168.1.9", "203.0.113.9"] {
                assert!(allows(&reach, "a.test", address, 80), "{address}");
            }
        }
        let one = list(&["169.254.7.7:80"]);
        assert!(allows(&one, "a.test", "169.254.7.7", 80));
        assert!(!allows(&one, "a.test", "169.254.7.8", 80));
    }

    #[test]
    fn a_list_allows_only_what_it_holds() {
        let reach = list(&["A.test:443", "*.b.test", "10.1.0.0/16", "[fd00::/64]:80"]);
        for (host, address, port, expected) in [
            ("a.TEST.", "203.0.113.9", 443, true),
            ("a.test", "203.0.113.9", 80, false),
            ("x.a.test", "203.0.113.9", 443, false),
            ("x.y.b.test", "203.0.113.9", 1, true),
            ("b.test", "203.0.113.9", 1, false),
            ("xb.test", "203.0.113.9", 1, false),
            ("c.test", "10.1.255.1", 1, true),
            ("c.test", "::ffff:10.1.0.1", 1, true),
            ("c.test", "10.2.0.1", 1, false),
            ("fd00::9", "fd00::9", 80, true),
            ("fd00::9", "fd00::9", 81, false),
        ] {
            let found = allows(&reach, host, address, port);
            assert_eq!(found, expected, "{host} at {address}, port {port}");
        }
        assert!(!allows(&list(&[]), "localhost", "127.0.0.1", 80));
        assert!(list(&["a.test"]).check_host("b.test", 80).is_err());
    }

    #[test]
    fn a_mistyped_rule_is_an_error() {
        for wrong in ["", "*", "http://a", "a/b", "10.0.0.0/33", "10.0.0", "a:x"] {
            assert!(Rule::parse(wrong).is_none(), "{wrong}");
        }
    }
}
