//! Subscriptions, in Rust and over HTTP.

use std::time::Duration;

use cedro_gateway::{SensorOptions, SensorUpdate, Subscription};
use serde_json::Value as Json;
use tokio::runtime::Builder;

use super::{ASKED, Device, PUSHING, Talk, object, until};
use crate::rig::{ECHO, Rig};

async fn value(subscription: &mut Subscription) -> Json {
    match subscription.next().await {
        SensorUpdate::Reading(sample) => sample.value().clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_stream_is_filtered_and_can_be_ended() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", PUSHING);
    device.feed().reading(31.into());
    let (mut hot, path) = Talk::stream(&rig, "/sensors/A/stream?where=value%3E30");
    let (mut all, _) = Talk::stream(&rig, "/sensors/a/stream");
    for value in [30, 32] {
        device.feed().reading(value.into());
    }
    assert_eq!(
        [31, 32].map(|_| object(&hot.paragraph())["value"].take()),
        [31, 32]
    );
    device.feed().absent("gone");
    device.feed().present();
    assert_eq!(hot.paragraph(), r#"event: down|data: {"why":"gone"}"#);
    assert_eq!(hot.paragraph(), "event: up|data: {}");

    rig.ask(&format!("DELETE {path}"), "").expect(204, "");
    device.feed().reading(33.into());
    assert_eq!(hot.paragraph(), "event: unsubscribed|data: {}");
    assert_eq!(hot.paragraph(), "");
    rig.ask(&format!("DELETE {path}"), "").expect(404, "");
    let heard = [(); 6].map(|()| object(&all.paragraph())["value"].as_i64());
    assert_eq!(heard, [Some(31), Some(30), Some(32), None, None, Some(33)]);

    for (query, why) in [
        ("where=value%3E", "column 7"),
        ("every=1ms", "shortest is 100 ms"),
        ("every=often", "every: "),
        ("evry=1s", "evry"),
    ] {
        (rig.ask(&format!("GET /sensors/a/stream?{query}"), "")).expect(400, why);
    }
}

#[test]
fn an_interval_polls_once_for_all_subscribers() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", ASKED);
    let sensor = rig.hub().sensor("a").unwrap();
    let subscribe = |millis| {
        sensor
            .subscribe(Some(Duration::from_millis(millis)), None)
            .unwrap()
    };
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        device.set(1);
        let mut hourly = Vec::from_iter((0..30).map(|_| subscribe(3_600_000)));
        for subscription in &mut hourly {
            assert_eq!(value(subscription).await, 1);
        }
        assert_eq!(device.reads(), 1);

        // The shortest interval sets the pace, however fresh the cache is.
        let mut quick = subscribe(100);
        for next in [2, 3] {
            device.set(next);
            while value(&mut quick).await != next {}
        }
        let idle = tokio::time::timeout(Duration::ZERO, hourly[0].next());
        assert!(idle.await.is_err());
    });
}

#[test]
fn an_interval_gives_the_newest_of_what_is_pushed() {
    let rig = Rig::new(ECHO, "");
    let device = Device::add(&rig, "a", PUSHING);
    let (sensor, every) = (rig.hub().sensor("a").unwrap(), Duration::from_millis(100));
    let mut subscription = sensor.subscribe(Some(every), Some("value < 9")).unwrap();
    (0..10).for_each(|value| device.feed().reading(value.into()));
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        assert_eq!(value(&mut subscription).await, 8);
        (1..4).for_each(|value| device.feed().reading(value.into()));
        assert_eq!(value(&mut subscription).await, 3);
    });
}

#[test]
fn a_sensor_with_an_interval_of_its_own_is_polled_without_subscribers() {
    let (rig, mut options) = (Rig::new(ECHO, ""), SensorOptions::default());
    options.every = Some(Duration::from_millis(100));
    let device = Device::add_with(&rig, "a", ASKED, options);
    until(|| device.reads() >= 3);
}
