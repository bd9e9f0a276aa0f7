//! A relay between two of a test's gateways, which can fail as a network does.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Default)]
struct State {
    target: Option<SocketAddr>,
    sockets: Vec<TcpStream>,
    open: usize,
    is_silent: bool,
    /// The next bytes that hold these are damaged.
    victim: Option<Vec<u8>>,
    carried: Vec<u8>,
    is_dropped: bool,
}

pub struct Wire {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|it| it == part)
}

fn carry(mut from: &TcpStream, mut to: &TcpStream, state: &Mutex<State>) {
    let mut buffer = [0; 16 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let (bytes, mut state) = (&mut buffer[..count], state.lock().unwrap());
        if state.is_silent {
            continue;
        }
        if let Some(at) = state.victim.as_ref().and_then(|it| find(bytes, it)) {
            bytes[at] ^= 1;
            state.victim = None;
        }
        state.carried.extend_from_slice(bytes);
        drop(state);
        if to.write_all(bytes).is_err() {
            break;
        }
    }
    if !state.lock().unwrap().is_silent {
        let _ = to.shutdown(Shutdown::Both);
    }
}

fn connect(near: TcpStream, state: &Mutex<State>) {
    let target = state.lock().unwrap().target;
    let Some(Ok(far)) = target.map(TcpStream::connect) else {
        return;
    };
    for socket in [&near, &far] {
        socket.set_nodelay(true).unwrap();
        (state.lock().unwrap().sockets).push(socket.try_clone().unwrap());
    }
    state.lock().unwrap().open += 1;
    thread::scope(|scope| {
        scope.spawn(|| carry(&near, &far, state));
        carry(&far, &near, state);
    });
    state.lock().unwrap().open -= 1;
}

impl Wire {
    /// It leads nowhere yet.
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, state) = (
            listener.local_addr().unwrap(),
            Arc::<Mutex<State>>::default(),
        );
        let shared = state.clone();
        thread::spawn(move || {
            let sockets = listener.incoming().flatten();
            for near in sockets.take_while(|_| !shared.lock().unwrap().is_dropped) {
                let state = shared.clone();
                thread::spawn(move || connect(near, &state));
            }
        });
        Self { address, state }
    }

    pub fn to(target: SocketAddr) -> Self {
        let wire = Self::new();
        wire.lead_to(target);
        wire
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn lead_to(&self, target: SocketAddr) {
        self.state.lock().unwrap().target = Some(target);
    }

    /// Closes its connections, and leads nowhere.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        (state.target, state.is_silent) = (None, false);
        for socket in state.sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Loses all that is sent, and closes nothing.
    pub fn fall_silent(&self) {
        self.state.lock().unwrap().is_silent = true;
    }

    pub fn damage(&self, text: &str) {
        self.state.lock().unwrap().victim = Some(text.into());
    }

    pub fn has_carried(&self, text: &str) -> bool {
        find(&self.state.lock().unwrap().carried, text.as_bytes()).is_some()
    }

    pub fn open(&self) -> usize {
        self.state.lock().unwrap().open
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.cut();
        self.state.lock().unwrap().is_dropped = true;
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}
