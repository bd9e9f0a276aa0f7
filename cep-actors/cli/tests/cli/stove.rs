//! The placement benchmark, on generated events.

#[path = "../../benches/placement/stove.rs"]
mod query;
#[path = "../../benches/placement/wire.rs"]
mod wire;

use cedro::{Duration, Instant};

use wire::Reading;

/// A day in which someone goes from room to room, and now and then from the stove straight out.
fn a_day_at_home() -> Vec<Reading> {
    const ROOMS: [&[&str]; 3] = [
        &["KitchenAStove", "KitchenASink", "KitchenARefrigerator"],
        &["BedroomAArea", "BedroomABed", "BedroomADoor"],
        &["BathroomAArea", "BathroomASink", "HallwayA"],
    ];
    let (mut rng, mut readings) = (fastrand::Rng::with_seed(7), Vec::new());
    let mut time = Instant::from_micros(1_468_281_600_000_000);
    for visit in 0..30 {
        let sensors = ROOMS[visit % ROOMS.len()];
        for _ in 0..50 {
            let sensor = sensors[rng.usize(..sensors.len())];
            for state in ["ON", "OFF"] {
                time = time + Duration::from_micros(rng.u64(100_000..50_000_000));
                let (sensor, state) = (sensor.into(), state.into());
                readings.push(Reading {
                    time,
                    sensor,
                    state,
                });
            }
        }
    }
    readings
}

#[test]
fn a_query_on_the_node_gives_the_same_matches_with_a_hundredth_of_the_bytes() {
    let (image, readings) = (query::firmware(), a_day_at_home());
    let poll = Duration::from_secs(6 * 3600);
    let [all, placed] = [false, true].map(|places| query::run(&image, &readings, places, poll));
    let central = query::central(&readings);
    assert!(central.len() >= 2, "{central:?}");
    assert_eq!((&all.matches, &placed.matches), (&central, &central));
    assert_eq!((all.events, placed.events), (readings.len(), central.len()));
    let [all, placed] = [all, placed].map(|it| it.up + it.down);
    assert!(all >= 100 * placed, "{all} and {placed} bytes");
}
