//! What is measured against real servers.

use std::time::Duration;

use async_nats::jetstream::{self, consumer};
use bytes::Bytes;
use cedro::Program;
use cedro_cluster::nats::{Connection, DEFAULT_TTL, HeaderMap, Limit, Settings, Stream};
use cedro_cluster::pool::{Setup, Worker};
use cedro_cluster::steps::Timing;
use cedro_tests::nats::Nats;
use futures_util::StreamExt;

use crate::cpu::{Cost, Meter};
use crate::workload::Input;

/// How many bytes a publisher or the bare consumer has under way.
const WINDOW_BYTES: usize = 4 << 20;
const WINDOW_MESSAGES: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(600);

async fn connect(nats: &Nats) -> Connection {
    Connection::open(&Settings::new(&nats.url())).await.unwrap()
}

fn window(input: &Input) -> usize {
    (WINDOW_BYTES / input.messages[0].len()).min(WINDOW_MESSAGES)
}

/// Publishes as any client would, with acknowledgements.
async fn publish(connection: &Connection, input: &Input) -> Cost {
    let subject = connection.events().await.unwrap().subject().to_owned();
    let context = jetstream::new(connection.client().clone());
    let meter = Meter::start();
    for payloads in input.messages.chunks(window(input)) {
        let mut acks = Vec::new();
        for payload in payloads {
            acks.push(
                context
                    .publish(subject.clone(), payload.clone())
                    .await
                    .unwrap(),
            );
        }
        for ack in acks {
            ack.await.unwrap();
        }
    }
    meter.stop(input.events)
}

/// A pull consumer that acknowledges nothing and looks at no payload.
async fn consume(connection: &Connection, input: &Input) -> Cost {
    let subject = connection.events().await.unwrap().subject().to_owned();
    let context = jetstream::new(connection.client().clone());
    let name = context.stream_by_subject(subject).await.unwrap();
    let config = consumer::pull::Config {
        ack_policy: consumer::AckPolicy::None,
        memory_storage: true,
        num_replicas: 1,
        ..Default::default()
    };
    let consumer = context
        .create_consumer_on_stream(config, name)
        .await
        .unwrap();
    let meter = Meter::start();
    let messages = consumer.stream().max_messages_per_batch(window(input));
    let mut messages = messages.messages().await.unwrap();
    for _ in &input.messages {
        messages.next().await.unwrap().unwrap();
    }
    meter.stop(input.events)
}

/// Reads a stream as a worker does. Gives the cost of each of `items`.
async fn read(stream: &Stream, expected: &[Bytes], items: usize) -> Cost {
    let (meter, mut reader) = (Meter::start(), stream.reader(1));
    for payload in expected {
        assert_eq!(&reader.next().await.unwrap().payload, payload);
    }
    meter.stop(items)
}

/// The costs of a bare consumer and of a worker with every role, on one server that holds `input`.
/// The worker is timed from before it has a role until its last match is stored.
pub async fn race(source: &str, input: &Input, expected: &[Bytes]) -> (Cost, Cost) {
    let nats = Nats::one();
    let connection = connect(&nats).await;
    publish(&connection, input).await;
    let bare = consume(&connection, input).await;

    let setup = Setup {
        source: source.into(),
        program: Program::compile(source).unwrap(),
        timing: Timing::default(),
        partitions: None,
    };
    let worker = Worker::join(&connection, &setup, "bench", DEFAULT_TTL).await;
    let matches = connection.matches().await.unwrap();
    let (meter, mut cost) = (Meter::start(), None);
    let finished = async {
        while matches.state().await.unwrap().last < expected.len() as u64 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        cost = Some(meter.stop(input.events));
    };
    let run = tokio::time::timeout(PATIENCE, worker.unwrap().run(finished));
    run.await.expect("matches are missing").unwrap();
    read(&matches, expected, 1).await;
    (bare, cost.unwrap())
}

/// What it costs to write something to a stream with three replicas, and to read it.
#[derive(Clone, Copy)]
pub struct Traffic {
    pub write: Cost,
    pub read: Cost,
}

/// For each event.
pub async fn input_traffic(input: &Input) -> Traffic {
    let nats = Nats::three();
    let connection = connect(&nats).await;
    let write = publish(&connection, input).await;
    let events = connection.events().await.unwrap();
    let read = read(&events, &input.messages, input.events).await;
    Traffic { write, read }
}

/// For each match, and for each message of `bytes` between two roles.
pub async fn own_traffic(lines: &[Bytes], bytes: usize) -> (Traffic, Traffic) {
    let nats = Nats::three();
    let connection = connect(&nats).await;
    let stream = connection.matches().await.unwrap();
    let (mut writer, meter) = (stream.writer().await.unwrap(), Meter::start());
    let messages = lines.iter().zip(1_u64..).map(|(line, id)| {
        let mut headers = HeaderMap::new();
        headers.insert("Cedro-Id", id.to_string());
        (id, headers, line.clone())
    });
    writer.write(messages).await.unwrap();
    writer.flush().await.unwrap();
    let matches = Traffic {
        write: meter.stop(lines.len()),
        read: read(&stream, lines, lines.len()).await,
    };

    let stream = connection.stream("between", Limit::Refuse(32 << 20)).await;
    let (stream, batches) = (stream.unwrap(), vec![Bytes::from(vec![7; bytes]); 2000]);
    let meter = Meter::start();
    for batch in &batches {
        stream
            .append(HeaderMap::new(), batch.clone())
            .await
            .unwrap();
    }
    let between = Traffic {
        write: meter.stop(batches.len()),
        read: read(&stream, &batches, batches.len()).await,
    };
    (matches, between)
}
