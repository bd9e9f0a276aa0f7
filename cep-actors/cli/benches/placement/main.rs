//! Counts the bytes on a node's link with a query on the node, and with every event passed on.
//!
//! `cargo bench --bench placement -- FILE [POLL…]`, where FILE has a time, a sensor and a state in
//! each row, and a POLL is how often the gateway asks for the node's health.

mod stove;
mod wire;

use std::error::Error;
use std::path::Path;

use cedro::Datum;
use cedro_io::{Events, Input, ReadOptions, Step, WantedType};

use wire::Reading;

fn read(path: &Path) -> Result<Vec<Reading>, Box<dyn Error>> {
    let mut options = ReadOptions::default();
    options.event_type = Some("Motion".into());
    options.columns = ["time", "sensor", "state"].map(String::from).into();
    let wanted = WantedType::new("Motion")
        .field("sensor", true)
        .field("state", true);
    let mut events = Events::open(vec![Input::open(path)?], &[wanted], &options, |_, _| {})?;
    let mut readings = Vec::new();
    while let Step::Event(event) = events.step()? {
        let [Datum::Text(sensor), Datum::Text(state)] = event.values().collect::<Vec<_>>()[..]
        else {
            return Err(format!("event {} lacks its sensor or state", readings.len() + 1).into());
        };
        readings.push(Reading {
            time: event.time(),
            sensor: sensor.into(),
            state: state.into(),
        });
    }
    if readings.is_empty() {
        return Err("the file holds no event".into());
    }
    Ok(readings)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|it| it != "--bench");
    let Some(path) = arguments.next() else {
        println!("usage: cargo bench --bench placement -- FILE [POLL…]");
        return Ok(());
    };
    let mut polls: Vec<_> = arguments.collect();
    if polls.is_empty() {
        polls = ["1 d", "6 h", "1 h", "1 min"].map(String::from).into();
    }
    let readings = read(path.as_ref()).map_err(|error| format!("{path}: {error}"))?;
    let (image, central) = (stove::firmware(), stove::central(&readings));
    println!("{} events, {} matches\n", readings.len(), central.len());
    println!("| poll | the node sends | events | bytes up | bytes down | times fewer |");
    println!("|---|---|--:|--:|--:|--:|");
    for poll in polls {
        let interval = cedro::parse_duration(&poll).map_err(|why| format!("{poll}: {why}"))?;
        let [all, placed] = [false, true].map(|it| stove::run(&image, &readings, it, interval));
        for (name, outcome) in [("every event", &all), ("matches", &placed)] {
            if outcome.matches != central {
                return Err(format!("the answers differ when the node sends {name}").into());
            }
            let (events, up, down) = (outcome.events, outcome.up, outcome.down);
            let ratio = (all.up + all.down) as f64 / (up + down) as f64;
            println!("| {poll} | {name} | {events} | {up} | {down} | {ratio:.1} |");
        }
    }
    Ok(())
}
