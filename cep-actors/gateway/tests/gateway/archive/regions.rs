//! A region finds what the language's function for it finds without the index.

use serde_json::json;

use super::{column, escape};
use crate::rig::Rig;

/// A region, and the condition that says the same, around a point and of about a size.
fn shapes(geo: &str, (a, b): (f64, f64), size: f64) -> [(String, String); 3] {
    let is_globe = !geo.is_empty();
    let point = |up: f64, right: f64| match (a + up * size, b + right * size) {
        (lat, lon) if is_globe => {
            let lon = (lon + 180.0).rem_euclid(360.0) - 180.0;
            format!("{},{lon}", lat.clamp(-90.0, 90.0))
        }
        (x, y) => format!("{x},{y}"),
    };
    let (fields, unit) = if is_globe {
        ("lat, lon", 111e3)
    } else {
        ("x, y", 1.0)
    };
    let (centre, radius) = (point(0.0, 0.0), size * unit / 2.0);
    let corners = [point(-0.5, -0.5), point(0.5, 0.5), point(0.5, -0.25)];
    let (two, three) = (corners[..2].join(","), corners.join(","));
    [
        (format!("box={two}"), format!("in_box({fields}, {two})")),
        (
            format!("polygon={three}"),
            format!("in_polygon({fields}, {three})"),
        ),
        (
            format!("circle={centre},{radius}"),
            format!("distance({fields}, {centre}) <= {radius}"),
        ),
    ]
    .map(|(region, condition)| (format!("{geo}{region}"), format!("{geo}{condition}")))
}

#[test]
fn regions_agree_with_the_language() {
    let rig = Rig::new("", "");
    let mut random = fastrand::Rng::with_seed(8);
    let cases = [
        ("geo_", (59.9, 10.7), 0.004),
        ("geo_", (-16.5, 180.0), 0.2),
        ("geo_", (0.0, 0.0), 8.0),
        ("geo_", (65.0, -179.0), 5.0),
        ("geo_", (88.5, 40.0), 4.0),
        ("geo_", (10.0, 170.0), 100.0),
        ("", (0.0, 0.0), 4.0),
        ("", (-500.0, 31.0), 100.0),
        ("", (1e6, -1e6), 3000.0),
        ("", (1e12, 0.0), 1e5),
    ];
    for (case, (geo, (a, b), size)) in cases.into_iter().enumerate() {
        let events = (0..100).map(|n| {
            // On a grid, so that some lie on edges.
            let [a, b] = [a, b].map(|it| it + f64::from(random.i32(-6..=6)) * size / 8.0);
            let lon = (b + 180.0).rem_euclid(360.0) - 180.0;
            match geo {
                "" => json!({"type": "P", "time": case, "n": n, "x": a, "y": b}),
                _ => json!({"type": "P", "time": case, "n": n, "lat": a.min(90.0), "lon": lon}),
            }
        });
        rig.post(events.collect());
    }
    rig.drain();
    for (case, (geo, centre, size)) in cases.into_iter().enumerate() {
        for (region, condition) in shapes(geo, centre, size) {
            let times = format!("from={case}&to={case}");
            let expected = rig.archived(&format!("{times}&where={}", escape(&condition)));
            assert!((3..100).contains(&expected.len()), "{condition}");
            assert_eq!(
                rig.archived(&format!("{times}&limit=25&{region}")),
                expected,
                "{region}"
            );
        }
    }
}

#[test]
fn a_place_is_found_under_its_usual_names() {
    let rig = Rig::new("", "");
    let lock = rig.lock_archive();
    rig.post(json!([
        {"type": "P", "n": 0, "Latitude": 1, "Longitude": 179.5},
        {"type": "Q", "n": 1, "lat": "1.0", "lng": "-179.5"},
        {"type": "P", "n": 2, "attributes": {"gps": {"lat": 1, "long": 180.5}}},
        {"type": "P", "n": 3, "lat": 1, "lon": 0, "target": {"lat": 1, "lon": 180}},
        {"type": "P", "n": 4, "lat": 1, "lon": "unknown"},
        {"type": "P", "n": 5, "x": 1, "y": 180},
    ]));
    let check = || {
        let found = |more: &str| column(&rig.archived(&format!("geo_box=0,179,2,-179{more}")), "n");
        assert_eq!(found(""), json!([0, 1, 2]));
        assert_eq!(found("&type=P&order=newest&limit=1"), json!([2, 0]));
    };
    check();
    drop(lock);
    rig.drain();
    check();
}
