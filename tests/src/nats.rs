//! NATS servers on loopback, which end with the test.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// One server, or a cluster.
pub struct Nats {
    /// Each one's port for clients, and for the other servers.
    ports: Vec<(u16, u16)>,
    processes: Vec<Option<Child>>,
    folder: TempDir,
    flags: Vec<String>,
}

/// Below the range from which the system gives out ports, so that it stays free for a restart.
fn free_port() -> u16 {
    let ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000));
    let mut free = ports.filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
    free.next().expect("the ports have no end")
}

fn program() -> PathBuf {
    let fetched = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/nats/nats-server");
    std::env::var_os("CEDRO_NATS_SERVER").map_or(fetched.into(), PathBuf::from)
}

impl Nats {
    /// A single server.
    pub fn one() -> Self {
        Self::start(1, &[])
    }

    /// A single server with further flags.
    pub fn with(flags: &[&str]) -> Self {
        Self::start(1, flags)
    }

    /// A cluster of three that can place a stream on all of them.
    pub fn three() -> Self {
        // About one new cluster in forty never can, so that one is replaced.
        let mut attempts = (0..5).map(|_| Self::start(3, &[]));
        attempts
            .find(Self::can_place)
            .expect("NATS forms no cluster")
    }

    fn can_place(&self) -> bool {
        let config = r#"{"name":"probe","num_replicas":3,"storage":"memory"}"#;
        let is_placed = || {
            let answer = self.ask("$JS.API.STREAM.CREATE.probe", config);
            answer.is_ok_and(|answer| !answer.contains("\"error\""))
        };
        let began = Instant::now();
        while !is_placed() {
            if began.elapsed() > Duration::from_secs(15) {
                return false;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        true
    }

    /// The JSON that the first server answers a request with.
    fn ask(&self, subject: &str, body: &str) -> io::Result<String> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.ports[0].0))?;
        stream.set_read_timeout(Some(Duration::from_secs(1)))?;
        let size = body.len();
        write!(stream, "CONNECT {{}}\r\nSUB answer 1\r\n")?;
        write!(stream, "PUB {subject} answer {size}\r\n{body}\r\n")?;
        let mut lines = BufReader::new(stream).lines();
        let answer = lines.find(|line| line.as_ref().map_or(true, |it| it.starts_with('{')));
        answer.unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
    }

    fn start(count: usize, flags: &[&str]) -> Self {
        let mut nats = Self {
            ports: (0..count).map(|_| (free_port(), free_port())).collect(),
            processes: (0..count).map(|_| None).collect(),
            folder: tempfile::tempdir().unwrap(),
            flags: flags.iter().map(|&flag| flag.into()).collect(),
        };
        (0..count).for_each(|index| nats.restart(index));
        nats
    }

    /// The servers' addresses, with commas between them.
    pub fn url(&self) -> String {
        urls(self.ports.iter().map(|it| it.0))
    }

    /// The process of a running server.
    pub fn process_id(&self, index: usize) -> u32 {
        self.processes[index].as_ref().expect("it is running").id()
    }

    /// Ends a server without warning.
    pub fn kill(&mut self, index: usize) {
        if let Some(mut process) = self.processes[index].take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    /// Starts a server again, without what it had stored.
    pub fn wipe(&mut self, index: usize) {
        self.kill(index);
        std::fs::remove_dir_all(self.folder.path().join(format!("server{index}"))).unwrap();
        self.restart(index);
    }

    /// Starts a server with what it had stored, and waits for its greeting.
    pub fn restart(&mut self, index: usize) {
        self.kill(index);
        let ((port, route), name) = (self.ports[index], format!("server{index}"));
        let mut command = Command::new(program());
        command.args([
            "--jetstream",
            "--addr",
            "127.0.0.1",
            "--port",
            &port.to_string(),
        ]);
        command
            .args(&self.flags)
            .args(["--name", &name, "--store_dir"])
            .arg(self.folder.path().join(&name));
        if self.ports.len() > 1 {
            command.args(["--cluster_name", "test", "--cluster", &urls([route])]);
            command.args(["--routes", &urls(self.ports.iter().map(|it| it.1))]);
        }
        let started = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let process = self.processes[index].insert(started.expect("`.ci/setup` fetches NATS"));
        let began = Instant::now();
        let greets = || TcpStream::connect(("127.0.0.1", port))?.read_exact(&mut [0; 4]);
        while greets().is_err() {
            assert_eq!(process.try_wait().unwrap(), None, "NATS has ended");
            assert!(
                began.elapsed() < Duration::from_secs(60),
                "NATS does not start"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

fn urls(ports: impl IntoIterator<Item = u16>) -> String {
    let each = ports
        .into_iter()
        .map(|port| format!("nats://127.0.0.1:{port}"));
    Vec::from_iter(each).join(",")
}

impl Drop for Nats {
    fn drop(&mut self) {
        (0..self.processes.len()).for_each(|index| self.kill(index));
    }
}
