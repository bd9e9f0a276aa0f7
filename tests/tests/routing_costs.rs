//! The benchmark's simulation, which checks every delivery and every link crossed, at a small size.

#[path = "../../cep-actors/routing/benches/costs/simulation.rs"]
mod simulation;
#[path = "../../cep-actors/routing/benches/costs/workload.rs"]
mod workload;

use cedro_routing::Forwarding::{Advertisements, Subscriptions};

use simulation::{Layout, simulate};
use workload::{Interest, Workload};

#[test]
fn hierarchies_subscribe_for_less_and_peers_notify_for_less() {
    for interest in [Interest::Feeds, Interest::Alarms, Interest::Nearby] {
        let workload = Workload::new(24, interest, 1);
        let [central, hierarchy, peers] = [Layout::Central, Layout::Hierarchy, Layout::Peers]
            .map(|layout| simulate(&workload, layout, Subscriptions));
        let advertised = simulate(&workload, Layout::Peers, Advertisements);
        assert!(hierarchy.subscribing < central.subscribing.min(peers.subscribing));
        assert!(advertised.subscribing < peers.subscribing && advertised.advertising > 0.0);
        assert!(peers.notifying <= hierarchy.notifying && hierarchy.notifying <= central.notifying);
        assert!(peers.at_root <= hierarchy.at_root && hierarchy.at_root == central.at_root);
        assert!(peers.flush >= 2.0 * 23.0 && peers.progress > 0.0);
    }
}
