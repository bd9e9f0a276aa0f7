//! The time and the CPU time that a piece of work takes, here and in the servers.

use std::fs;
use std::time::Instant;

/// In nanoseconds for each item.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: f64,
    /// This process.
    pub own: f64,
    /// All servers together.
    pub servers: f64,
    /// The server that did the most.
    pub busiest: f64,
}

pub struct Meter {
    began: Instant,
    own: u64,
    /// The servers are this process's only children.
    servers: Vec<(String, u64)>,
}

impl Meter {
    pub fn start() -> Self {
        let children = of_threads("self", "children").join(" ");
        let servers = children.split_whitespace().map(|id| (id.into(), cpu(id)));
        Self {
            servers: servers.collect(),
            own: cpu("self"),
            began: Instant::now(),
        }
    }

    pub fn stop(self, items: usize) -> Cost {
        let each = |now: u64, before: u64| now.saturating_sub(before) as f64 / items as f64;
        let (wall, own) = (self.began.elapsed().as_nanos() as u64, cpu("self"));
        let servers = self
            .servers
            .iter()
            .map(|(id, before)| each(cpu(id), *before));
        let servers: Vec<_> = servers.collect();
        Cost {
            wall: each(wall, 0),
            own: each(own, self.own),
            servers: servers.iter().sum(),
            busiest: servers.into_iter().fold(0.0, f64::max),
        }
    }
}

fn of_threads(process: &str, file: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).expect("this needs Linux");
    let read = |thread: fs::DirEntry| fs::read_to_string(thread.path().join(file)).ok();
    threads.flatten().filter_map(read).collect()
}

fn cpu(process: &str) -> u64 {
    // The kernel brings a running thread's count up to date when it yields.
    std::thread::yield_now();
    let nanos = |line: &String| line.split(' ').next()?.parse::<u64>().ok();
    of_threads(process, "schedstat")
        .iter()
        .filter_map(nanos)
        .sum()
}
