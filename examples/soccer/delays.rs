//! The benchmark: how long after its time an element reaches a client, with the match played in
//! real time. The sender and the clients are one process, so they have one clock.

use std::path::Path;
use std::time::{Duration, Instant as Wall};

use cedro::Instant;
use cedro_cluster::workflow::{Start, Streams, Subscription};
use tokio::time::timeout;

use super::{KICK_OFF, Match, Pace, SIZES, Trial, final_whistle, results, send};
use crate::Failure;

/// A raw stream, one that is two workers from the sensors, and one that is seven.
const WATCHED: [&str; 3] = ["sensors", "players-a", "team-windows"];
const WARM_UP: Duration = Duration::from_secs(1);
const GIVE_UP: Duration = Duration::from_secs(120);

/// Prints a table with a row for each number of peers. `program` is the `soccer` program.
pub async fn print_delays(program: &Path, game: &Match) -> Result<(), Failure> {
    let readings: Vec<_> = game.readings().map(|(reading, _)| reading).collect();
    let end = final_whistle(readings.last().ok_or("the match is empty")?.time);
    let mut expected = results(&readings)?;
    expected.retain(|name, _| name == "hits" || name.ends_with("-windows"));

    let seconds = (game.end.as_micros() - KICK_OFF.as_micros()) as usize / 1_000_000;
    let rate = readings.len() / seconds;
    println!("{seconds} s at {rate} readings a second. Delays in ms: median / 99th percentile.\n");
    let [raw, middle, last] = WATCHED;
    println!("| peers | raw: `{raw}` | intermediate: `{middle}` | final: `{last}` |");
    println!("|--:|--:|--:|--:|");
    for count in SIZES {
        let trial = Trial::start(program, count).await?;
        let streams = Streams::open(&trial.connection).await?;
        let mut subscriptions = Vec::new();
        for name in WATCHED {
            subscriptions.push(streams.subscribe(name, Start::First).await?);
        }
        let pace = Pace {
            start: KICK_OFF,
            wall: Wall::now(),
        };
        let start = |stream| tokio::spawn(watch(stream, pace, game.end));
        let clients: Vec<_> = subscriptions.into_iter().map(start).collect();
        let all = readings.iter().copied().map(Ok);
        send(&trial.connection, all, Some(pace)).await?;

        let mut row = format!("| {count} |");
        for (client, name) in clients.into_iter().zip(WATCHED) {
            let delays = timeout(GIVE_UP, client).await;
            let mut delays = delays.map_err(|_| format!("`{name}` has stalled"))???;
            if delays.is_empty() {
                return Err(format!("the match is too short for anything in `{name}`").into());
            }
            delays.sort();
            let at = |percent: usize| delays[delays.len() * percent / 100].as_secs_f64() * 1e3;
            row += &format!(" {:.1} / {:.1} |", at(50), at(99));
        }
        trial.compare(&expected, end).await?;
        println!("{row}");
    }
    Ok(())
}

/// A delay counts from when a reading was due, so a sender that falls behind hides nothing.
async fn watch(
    mut stream: Subscription,
    pace: Pace,
    end: Instant,
) -> Result<Vec<Duration>, cedro_cluster::Error> {
    let mut delays = Vec::new();
    while let Some(element) = stream.next_through(end).await? {
        let due = pace.due(element.time());
        // What ends with the match comes of the final whistle, not of a reading.
        if due >= pace.wall + WARM_UP && element.time() < end {
            delays.push(due.elapsed());
        }
    }
    Ok(delays)
}
