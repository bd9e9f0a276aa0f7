//! The links in `GET /links` and in `/metrics`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use cedro_routing::{Gateway, LinkStatus, Role};
use serde_json::{Value as Json, json};

use super::Links;
use super::counts::Traffic;
use super::intake::name_of;
use crate::metrics::Page;

type Counter = (&'static str, &'static str, fn(&Traffic) -> &AtomicU64);

const COUNTERS: [Counter; 7] = [
    ("events_sent", "Events sent to a neighbour.", |it| {
        &it.sent.events
    }),
    ("bytes_sent", "Bytes of all frames sent.", |it| {
        &it.sent.bytes
    }),
    (
        "control_messages_sent",
        "Other messages sent, without heartbeats.",
        |it| &it.sent.control_messages,
    ),
    ("events_received", "Events from a neighbour.", |it| {
        &it.received.events
    }),
    ("bytes_received", "Bytes of all frames received.", |it| {
        &it.received.bytes
    }),
    (
        "control_messages_received",
        "Other messages received, without heartbeats.",
        |it| &it.received.control_messages,
    ),
    ("connections", "How often the link has come up.", |it| {
        &it.connections
    }),
];

fn describe_link(link: &LinkStatus) -> [(&'static str, Json); 7] {
    let role = match link.neighbour.role {
        Role::Peer => "peer",
        Role::Parent => "parent",
        Role::Child => "child",
    };
    [
        ("role", role.into()),
        ("latency", link.neighbour.latency.as_secs_f64().into()),
        ("in_tree", link.in_tree.into()),
        ("subscriptions_sent", link.subscriptions_sent.into()),
        ("subscriptions_received", link.subscriptions_received.into()),
        ("advertisements_sent", link.advertisements_sent.into()),
        (
            "advertisements_received",
            link.advertisements_received.into(),
        ),
    ]
}

fn describe_gateway(gateway: &Gateway, all: &[Gateway]) -> Json {
    let (record, route) = (&gateway.record, gateway.route);
    json!({
        "id": record.id.to_string(),
        "name": record.name,
        "reachable": route.is_some(),
        "caught_up": gateway.caught_up,
        "via": route.map(|it| name_of(all, it.via)),
        "hops": route.map(|it| it.hops),
        "latency": route.map(|it| it.latency.as_secs_f64()),
        "advertises": record.types,
        "advertises_all": record.complete,
    })
}

impl Links {
    /// By the neighbour's name.
    fn up(&self) -> BTreeMap<String, LinkStatus> {
        let state = self.lock();
        let named = |it: LinkStatus| Some((state.sessions.get(&it.neighbour.id)?.name.clone(), it));
        state.router.links().into_iter().filter_map(named).collect()
    }

    pub fn report(&self) -> Json {
        let (up, traffic) = (self.up(), self.0.counts.lock().traffic.clone());
        let links = traffic.iter().map(|(name, traffic)| {
            let mut link = json!({ "peer": name, "up": up.contains_key(name) });
            for (key, value) in up.get(name).into_iter().flat_map(describe_link) {
                link[key] = value;
            }
            for (key, _, read) in COUNTERS {
                link[key] = read(traffic).load(Ordering::Relaxed).into();
            }
            link
        });
        let (network, extent) = (self.0.network.borrow().clone(), *self.0.extent.lock());
        let gateways = network.gateways.iter();
        let gateways = gateways.map(|it| describe_gateway(it, &network.gateways));
        json!({
            "id": network.id.to_string(),
            "name": network.name,
            "links": links.collect::<Vec<_>>(),
            "gateways": gateways.collect::<Vec<_>>(),
            "unmet": network.unmet,
            "buffer": { "events": extent.events, "bytes": extent.bytes },
        })
    }

    pub fn metrics(&self) -> String {
        let (mut page, up) = (Page::default(), self.up());
        let (network, extent) = (self.0.network.borrow().clone(), *self.0.extent.lock());
        let counts = self.0.counts.lock();
        for (key, help, read) in COUNTERS {
            let each = counts.traffic.iter();
            let each = each.map(|(name, it)| (name, read(it).load(Ordering::Relaxed)));
            match (format!("link_{key}_total"), counts.traffic.is_empty()) {
                // So that a sum over the links has a value before the first is up.
                (name, true) => page.one(&name, help, 0),
                (name, false) => page.each(&name, help, "peer", each),
            }
        }
        let each = (counts.traffic.keys()).map(|name| (name, u8::from(up.contains_key(name))));
        page.each("link_up", "Whether the link is up.", "peer", each);
        let missing = network.gateways.iter().filter(|it| it.route.is_none());
        let help = "Known gateways that cannot be reached.";
        page.one("link_unreachable_gateways", help, missing.count());
        let help = "Events, wanted or not, that fell out of another gateway's buffer unread.";
        page.each("link_events_missed_total", help, "origin", &counts.missed);
        let help = "Events and matches that were not offered to other gateways.";
        page.each("link_events_withheld_total", help, "why", &counts.withheld);
        let help = "Matches left out because the same query had given them elsewhere.";
        page.one("link_twin_matches_total", help, counts.twins);
        page.one(
            "link_refused_total",
            "Links with a wrong secret, or a copied identity.",
            counts.refused,
        );
        page.one(
            "link_buffer_bytes",
            "Kept for other gateways.",
            extent.bytes,
        );
        page.text
    }
}
