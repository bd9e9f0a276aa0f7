//! How long matches are held up when a worker or a server fails, at the default settings.
//!
//! `cargo bench --bench takeover [-- TRIALS]` starts three servers and three workers. A client
//! publishes an event, waits for its match, and so on. The figure is its longest wait after the fault.

#[path = "../tests/cli/pool/crew.rs"]
mod crew;

use std::time::{Duration, Instant};

use cedro_cluster::nats::{HeaderMap, Reader, Stream};
use cedro_tests::nats::Nats;
use tokio::sync::watch;

use crew::{Crew, owner};

const QUERIES: &str = "EVENT Echo WHEN Ping PARTITION BY id";
const WORKER: &str = "q.cedr --clock events";
const PAUSE: Duration = Duration::from_millis(20);

/// The longest wait for a match, up to that of an event which is published after `stop`.
async fn probe(events: Stream, mut matches: Reader, stop: watch::Receiver<bool>) -> Duration {
    let (mut longest, mut keys) = (Duration::ZERO, fastrand::Rng::with_seed(1));
    loop {
        let (is_last, began) = (*stop.borrow(), Instant::now());
        let ping = format!(r#"{{"type":"Ping","id":{}}}"#, keys.u8(..));
        events.append(HeaderMap::new(), ping.into()).await.unwrap();
        matches.next().await.unwrap();
        longest = longest.max(began.elapsed());
        if is_last {
            return longest;
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// The longest wait, in seconds, from before `fault` until the roles are shared out again.
fn measure(crew: &mut Crew, fault: impl FnOnce(&mut Crew)) -> f64 {
    let open = async {
        let (events, matches) = (
            crew.connection.events().await?,
            crew.connection.matches().await?,
        );
        let reader = matches.reader(matches.state().await?.last + 1);
        Ok::<_, cedro_cluster::Error>((events, reader))
    };
    let (events, matches) = crew.runtime.block_on(open).unwrap();
    let before = crew.settle().matches;
    let (stop, stopped) = watch::channel(false);
    let probe = crew.runtime.spawn(probe(events, matches, stopped));
    crew.until(|status| status.matches > before + 10);
    fault(crew);
    let after = crew.settle().matches;
    crew.until(|status| status.matches > after + 10);
    stop.send(true).unwrap();
    crew.runtime.block_on(probe).unwrap().as_secs_f64()
}

fn main() {
    let trials = std::env::args().find_map(|word| word.parse().ok());
    let trials: usize = trials.filter(|&trials| trials > 0).unwrap_or(5);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("q.cedr"), QUERIES).unwrap();
    let mut crew = Crew::new(Nats::three(), folder.path());
    ["a", "b", "c"]
        .iter()
        .for_each(|name| crew.add(name, WORKER));
    crew.settle();
    // The first events find the roles still starting.
    measure(&mut crew, |_| {});

    println!("| fault | least | median | most |\n|---|---|---|---|");
    for fault in ["none", "SIGTERM", "SIGKILL", "SIGSTOP", "a server killed"] {
        let mut waits = Vec::new();
        for trial in 0..trials {
            let victim = owner(
                &crew.settle(),
                ["dealer", "merger", "partition-3"][trial % 3],
            );
            let signal = fault.strip_prefix("SIG");
            waits.push(measure(&mut crew, |crew| match signal {
                Some(signal) => crew.signal(&victim, signal),
                None if fault == "none" => {}
                None => crew.nats.kill(trial % 3),
            }));
            match signal {
                Some("STOP") => crew.signal(&victim, "CONT"),
                Some(_) => {
                    crew.ending(&victim);
                    crew.add(&victim, WORKER);
                }
                None if fault == "none" => {}
                None => crew.nats.restart(trial % 3),
            }
            measure(&mut crew, |_| {});
        }
        waits.sort_by(f64::total_cmp);
        let [least, median, most] = [0, trials / 2, trials - 1].map(|index| waits[index]);
        println!("| {fault} | {least:.2} s | {median:.2} s | {most:.2} s |");
    }
}
