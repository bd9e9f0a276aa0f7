//! How long a cached reading takes while many clients ask without a pause, beside a bare echo.
//!
//! The gateway runs in this process, since its device is a driver that counts its reads.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use cedro_gateway::{Abilities, Config, Driver, Gateway, SensorError, SensorOptions};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::server::{Client, folder};

/// The protocols take turns, so that a change of the machine's speed touches them all.
const ROUNDS: usize = 3;
const TURN: Duration = Duration::from_secs(1);
const VALUE: &str = r#""value":21.5"#;

struct Thermometer(Arc<AtomicUsize>);

impl Driver for Thermometer {
    fn kind(&self) -> &str {
        "thermometer"
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            read: true,
            ..Abilities::default()
        }
    }

    async fn read(&self) -> Result<Option<Value>, SensorError> {
        self.0.fetch_add(1, Relaxed);
        Ok(Some(21.5.into()))
    }
}

/// Sends back what it gets, on the gateway's runtime.
fn echo(runtime: &Runtime) -> SocketAddr {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
    let listener = listener.unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            tokio::spawn(async move {
                let (mut from, mut to) = stream.split();
                let _ = tokio::io::copy(&mut from, &mut to).await;
            });
        }
    });
    address
}

/// One connection's way to get an answer.
type Asker = Box<dyn FnMut() -> String + Send>;

fn over_lines(address: SocketAddr, request: String, is_greeted: bool) -> Asker {
    let mut stream = BufReader::new(TcpStream::connect(address).unwrap());
    stream.get_ref().set_nodelay(true).unwrap();
    if is_greeted {
        stream.skip_until(b'\n').unwrap();
    }
    Box::new(move || {
        let mut answer = String::new();
        stream.get_mut().write_all(request.as_bytes()).unwrap();
        stream.read_line(&mut answer).unwrap();
        answer
    })
}

/// The milliseconds of each request. A wrong answer ends the benchmark.
fn turn(askers: &mut [Asker]) -> Vec<f64> {
    let start = &Barrier::new(askers.len());
    let ask_away = move |ask: &mut Asker| {
        start.wait();
        let (began, mut samples) = (Instant::now(), Vec::new());
        while began.elapsed() < TURN {
            let asked = Instant::now();
            let answer = ask();
            samples.push(asked.elapsed().as_secs_f64() * 1e3);
            assert!(answer.contains(VALUE), "{answer}");
        }
        samples
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter(
            askers
                .iter_mut()
                .map(|it| scope.spawn(move || ask_away(it))),
        );
        (threads.into_iter().flat_map(|it| it.join().unwrap())).collect()
    })
}

pub fn measure() {
    let (runtime, folder) = (Runtime::new().unwrap(), folder(""));
    let lines = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let lines = lines.unwrap();
    let config =
        format!("listen = '0'\nlimits.requests_per_second = 9999999\nsensors.listen = '{lines}'");
    let config = Config::parse(&config, &folder).unwrap();
    let gateway = runtime.block_on(Gateway::start(config, "q.cedr", "EVENT B WHEN A"));
    let (gateway, reads) = (gateway.unwrap(), Arc::<AtomicUsize>::default());
    let mut options = SensorOptions::default();
    options.fresh = Duration::from_secs(3600);
    let sensor = gateway
        .hub()
        .add_sensor("hall", options, Thermometer(reads.clone()));
    let reading = runtime.block_on(sensor.unwrap().get()).unwrap().json() + "\n";
    let echo = echo(&runtime);

    let protocols: [(&str, &dyn Fn() -> Asker); 3] = [
        ("bare echo", &|| over_lines(echo, reading.clone(), false)),
        ("lines", &|| over_lines(lines, "GET hall\n".into(), true)),
        ("HTTP", &|| {
            let mut client = Client::connect(gateway.address());
            Box::new(move || client.ask("GET /sensors/hall", ""))
        }),
    ];
    println!("| clients | protocol | requests/s | median ms | 99% | median / echo's |");
    for clients in [10, 150] {
        let mut askers =
            protocols.map(|(_, connect)| Vec::from_iter((0..clients).map(|_| connect())));
        let mut samples = protocols.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for (askers, samples) in askers.iter_mut().zip(&mut samples) {
                samples.extend(turn(askers));
            }
        }
        samples.iter_mut().for_each(|it| it.sort_by(f64::total_cmp));
        let quantile = |samples: &[f64], percent| samples[samples.len() * percent / 100];
        for ((name, _), own) in protocols.iter().zip(&samples) {
            let rate = own.len() as f64 / TURN.as_secs_f64() / ROUNDS as f64;
            let (median, tail) = (quantile(own, 50), quantile(own, 99));
            let ratio = median / quantile(&samples[0], 50);
            println!("| {clients} | {name} | {rate:.0} | {median:.3} | {tail:.3} | {ratio:.2} |");
        }
    }
    println!("reads of the device: {}", reads.load(Relaxed));
    runtime.block_on(gateway.stop()).unwrap();
}
