//! `cedro worker` processes on servers of their own. The benchmark of takeovers uses this too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use cedro_cluster::nats::{Connection, Settings};
use cedro_cluster::pool::Status;
use cedro_tests::nats::Nats;
use tokio::runtime::Runtime;

pub const PATIENCE: Duration = Duration::from_secs(120);

/// A process that ends with its test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

pub struct Crew {
    workers: BTreeMap<String, Process>,
    /// The names of the workers that should be members.
    awake: Vec<String>,
    folder: PathBuf,
    pub connection: Connection,
    pub runtime: Runtime,
    pub nats: Nats,
}

impl Crew {
    pub fn new(nats: Nats, folder: &Path) -> Self {
        let runtime = Runtime::new().unwrap();
        let settings = Settings::new(&nats.url());
        Self {
            workers: BTreeMap::new(),
            awake: Vec::new(),
            folder: folder.into(),
            connection: runtime.block_on(Connection::open(&settings)).unwrap(),
            runtime,
            nats,
        }
    }

    pub fn add(&mut self, name: &str, arguments: &str) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cedro"));
        command.args(["worker", "--name", name, "--nats", &self.nats.url()]);
        command.args(arguments.split(' ')).current_dir(&self.folder);
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        self.workers.insert(name.into(), Process(child.unwrap()));
        self.awake.push(name.into());
    }

    /// Sends `KILL`, `TERM`, `STOP` or `CONT` to a worker.
    pub fn signal(&mut self, name: &str, signal: &str) {
        let kill = format!("kill -{signal} {}", self.workers[name].0.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        self.awake.retain(|other| other != name);
        self.awake.extend((signal == "CONT").then(|| name.into()));
    }

    /// Waits for a worker to end, and gives its exit status.
    pub fn ending(&mut self, name: &str) -> Option<i32> {
        let (mut process, began) = (self.workers.remove(name).unwrap(), Instant::now());
        self.awake.retain(|other| other != name);
        while process.0.try_wait().unwrap().is_none() {
            assert!(began.elapsed() < PATIENCE, "{name} does not end");
            std::thread::sleep(Duration::from_millis(20));
        }
        process.0.wait().unwrap().code()
    }

    /// Waits for a status that passes the test.
    #[track_caller]
    pub fn until(&self, test: impl Fn(&Status) -> bool) -> Status {
        let began = Instant::now();
        loop {
            let seen = match self.runtime.block_on(Status::read(&self.connection)) {
                Ok(Some(status)) if test(&status) => return status,
                Ok(status) => serde_json::to_string(&status).unwrap(),
                Err(error) => error.to_string(),
            };
            assert!(began.elapsed() < PATIENCE, "waited in vain: {seen}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// Waits until the workers that are awake hold all roles, in even shares.
    #[track_caller]
    pub fn settle(&self) -> Status {
        self.until(|status| {
            let share = |name: &String| {
                let owners = status.roles.iter().map(|role| role.owner.as_ref());
                owners.filter(|owner| *owner == Some(name)).count()
            };
            let shares: Vec<_> = self.awake.iter().map(share).collect();
            let least = status.roles.len() / shares.len();
            status.workers.len() == shares.len()
                && shares.iter().sum::<usize>() == status.roles.len()
                && shares
                    .iter()
                    .all(|share| (least..=least + 1).contains(share))
        })
    }
}

pub fn owner(status: &Status, role: &str) -> String {
    let role = status.roles.iter().find(|it| it.role == role);
    role.unwrap().owner.clone().unwrap()
}
