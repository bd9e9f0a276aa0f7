//! A gateway's process, and a client that keeps its connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// A folder with `q.cedr`. It is under `target`, because the system's may be in memory.
pub fn folder(queries: &str) -> TempDir {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(folder.path().join("q.cedr"), queries).unwrap();
    folder
}

pub fn cedro(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cedro"));
    command.args(arguments.split(' ')).current_dir(folder);
    command
}

pub struct Server {
    process: Child,
    address: String,
    _folder: TempDir,
}

impl Server {
    pub fn start(queries: &str, clock: &str) -> Self {
        Self::configured(queries, clock, "")
    }

    pub fn configured(queries: &str, clock: &str, config: &str) -> Self {
        let folder = folder(queries);
        std::fs::write(folder.path().join("c.toml"), config).unwrap();
        let arguments = format!("serve q.cedr --listen 0 --clock {clock} --config c.toml");
        let mut command = cedro(&folder, &arguments);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        let mut stdout = BufReader::new(process.stdout.take().unwrap());
        stdout.read_line(&mut line).unwrap();
        Self {
            address: line.trim().split_once("http://").unwrap().1.into(),
            process,
            _folder: folder,
        }
    }

    pub fn connect(&self) -> Client {
        Client::connect(&self.address)
    }

    /// Each match from now on, as it arrives.
    pub fn subscribe(&self) -> impl Iterator<Item = String> + use<> {
        let mut stream = self.connect().0;
        let request = b"GET /matches/stream HTTP/1.0\r\n\r\n";
        stream.get_mut().write_all(request).unwrap();
        // Once the answer begins, no match is missed.
        stream.fill_buf().unwrap();
        (stream.lines()).filter_map(|line| Some(line.unwrap().strip_prefix("data: ")?.into()))
    }

    pub fn metric(&self, name: &str) -> f64 {
        let page = self.connect().ask("GET /metrics", "");
        let value = page.lines().find_map(|line| line.strip_prefix(name));
        value.expect(name).trim().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Client(BufReader<TcpStream>);

impl Client {
    pub fn connect(address: impl ToSocketAddrs) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn ask(&mut self, target: &str, body: &str) -> String {
        let length = body.len();
        let head = format!("{target} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}");
        let request = [&head, "\r\n\r\n", body].concat();
        self.0.get_mut().write_all(request.as_bytes()).unwrap();
        let lines = (&mut self.0).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(head[0].contains("200"), "{head:?}");
        let length = head
            .iter()
            .find_map(|it| it.strip_prefix("content-length: "));
        let mut answer = vec![0; length.unwrap().parse().unwrap()];
        self.0.read_exact(&mut answer).unwrap();
        String::from_utf8(answer).unwrap()
    }

    /// Returns when the answer begins.
    pub fn wait_for(mut self, target: &str) {
        write!(self.0.get_mut(), "{target} HTTP/1.0\r\n\r\n").unwrap();
        self.0.read_exact(&mut [0]).unwrap();
    }

    /// Returns when all the events are on the disk.
    pub fn post(&mut self, events: &str) {
        let receipt = self.ask("POST /events", events);
        assert!(receipt.contains(r#""late":0,"refused":0"#), "{receipt}");
    }
}
