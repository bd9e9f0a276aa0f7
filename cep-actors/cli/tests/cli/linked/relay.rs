//! A wire between two gateways that a test can cut.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// Its address stays the same when the gateway behind it starts again on another port.
pub struct Relay {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    target: Option<String>,
    sockets: Vec<TcpStream>,
    has_ended: bool,
}

impl Relay {
    /// It begins cut.
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, state) = (
            listener.local_addr().unwrap(),
            Arc::<Mutex<State>>::default(),
        );
        let shared = state.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let mut state = shared.lock().unwrap();
                if state.has_ended {
                    return;
                }
                if let Some(Ok(far)) = state.target.as_ref().map(TcpStream::connect) {
                    pump(&near, &far);
                    pump(&far, &near);
                    state.sockets.extend([near, far]);
                }
            }
        });
        Self { address, state }
    }

    pub fn lead_to(&self, address: &str) {
        self.state.lock().unwrap().target = Some(address.into());
    }

    /// Whatever is under way is lost.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.target = None;
        for socket in state.sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

fn pump(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.cut();
        self.state.lock().unwrap().has_ended = true;
        // This wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}
