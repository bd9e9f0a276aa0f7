//! The host, through the emulator's standard input and output. Asking it takes no virtual time, so
//! its end of the link runs on the node's clock.
//!
//! A question is its kind, the node's time in 8 bytes, a length in 2, and that many bytes. An
//! answer has the same form without a kind. Numbers have their least significant byte first.

use core::convert::Infallible;
use core::ops::Range;

use cedro_node::kernel::Instant;
use embedded_io::{ErrorType, Read, ReadReady, Write, WriteReady};
use semihosting::fs::File;
use semihosting::io::{Read as _, Write as _};

/// The longest answer.
pub const ANSWER_BYTES: usize = 192;

pub struct Host {
    /// From it and to it.
    pipes: Option<(File, File)>,
    /// It stands still during a method, so that the host can tell the node's clock exactly.
    pub now: Instant,
    /// When the host will next have something to say by itself.
    pub wakes: Instant,
    frame: [u8; ANSWER_BYTES],
    unread: Range<usize>,
}

impl Host {
    pub const UNOPENED: Self = Self {
        pipes: None,
        now: Instant::ZERO,
        wakes: Instant::ZERO,
        frame: [0; _],
        unread: 0..0,
    };

    /// The time of the sensors' next event, and the length of what `room` holds of it. Without a
    /// length, the recording ends at that time.
    pub fn next_event(&mut self, room: &mut [u8]) -> (Instant, usize) {
        self.ask(b'e', &[]);
        answer(&mut self.pipes().0, room)
    }

    fn pipes(&mut self) -> &mut (File, File) {
        self.pipes.get_or_insert_with(|| {
            let pipes = (File::open(c"/dev/stdin"), File::create(c"/dev/stdout"));
            (pipes.0.expect("a pipe"), pipes.1.expect("a pipe"))
        })
    }

    fn ask(&mut self, kind: u8, bytes: &[u8]) {
        let mut head = [kind; 11];
        head[1..9].copy_from_slice(&self.now.as_micros().to_le_bytes());
        head[9..].copy_from_slice(&(bytes.len() as u16).to_le_bytes());
        let pipe = &mut self.pipes().1;
        let written = pipe.write_all(&head).and_then(|()| pipe.write_all(bytes));
        written.expect("the host listens");
    }
}

fn answer(pipe: &mut File, room: &mut [u8]) -> (Instant, usize) {
    let mut head = [0; 10];
    pipe.read_exact(&mut head).expect("the host answers");
    let [time @ .., low, high] = head;
    let length = u16::from_le_bytes([low, high]).into();
    (pipe.read_exact(&mut room[..length])).expect("the host answers");
    (Instant::from_micros(i64::from_le_bytes(time)), length)
}

impl ErrorType for Host {
    type Error = Infallible;
}

impl ReadReady for Host {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        if self.unread.is_empty() {
            self.ask(b'r', &[]);
            let (pipe, _) = self.pipes.as_mut().expect("asking opens them");
            let (wakes, length) = answer(pipe, &mut self.frame);
            (self.wakes, self.unread) = (wakes, 0..length);
        }
        Ok(!self.unread.is_empty())
    }
}

impl Read for Host {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        let places = bytes.iter_mut().zip(&mut self.unread);
        Ok(places.map(|(byte, at)| *byte = self.frame[at]).count())
    }
}

impl WriteReady for Host {
    fn write_ready(&mut self) -> Result<bool, Infallible> {
        Ok(true)
    }
}

impl Write for Host {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.ask(b'w', bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
