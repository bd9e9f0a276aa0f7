//! Streams and leases, while writers overlap, holders freeze and servers die.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use cedro_cluster::ErrorKind;
use cedro_cluster::nats::{Connection, HeaderMap, Leases, Limit, Reader, Settings, Stream, Writer};
use cedro_tests::nats::Nats;
use futures_util::StreamExt;
use tokio::runtime::{Builder, Runtime};

const ROOMY: Limit = Limit::Refuse(16 << 20);

/// Its tasks run only inside [`finish`], so in between it is like a frozen process.
fn process() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn finish<T>(process: &Runtime, work: impl Future<Output = T>) -> T {
    let limited = async { tokio::time::timeout(Duration::from_secs(120), work).await };
    process.block_on(limited).expect("it never finished")
}

async fn connect(nats: &Nats) -> Connection {
    Connection::open(&Settings::new(&nats.url())).await.unwrap()
}

fn item(number: u64) -> Bytes {
    format!("item {number}").into()
}

async fn write(writer: &mut Writer, numbers: RangeInclusive<u64>) {
    let items = Vec::from_iter(numbers.map(|number| (number, HeaderMap::new(), item(number))));
    for run in items.chunks(30) {
        writer.write(run.to_vec()).await.unwrap();
    }
}

async fn write_all(mut writer: Writer, numbers: RangeInclusive<u64>) {
    write(&mut writer, numbers).await;
    writer.flush().await.unwrap();
}

async fn expect(reader: &mut Reader, numbers: RangeInclusive<u64>) {
    for number in numbers {
        let read = reader.next().await.unwrap();
        assert_eq!((read.sequence, read.payload), (number, item(number)));
    }
}

async fn last(stream: &Stream) -> u64 {
    stream.state().await.unwrap().last
}

#[test]
fn writers_that_overlap_store_each_item_once() {
    let nats = Nats::one();
    finish(&process(), async {
        let stream = connect(&nats).await.stream("out", ROOMY).await.unwrap();
        let writer = async || stream.writer().await.unwrap();
        let (one, other, late) = (writer().await, writer().await, writer().await);
        tokio::join!(write_all(one, 1..=200), write_all(other, 1..=250));
        write_all(late, 1..=300).await;
        assert_eq!(last(&stream).await, 300);
        expect(&mut stream.reader(1), 1..=300).await;

        stream.trim(100).await.unwrap();
        expect(&mut stream.reader(0), 100..=300).await;
        assert_eq!(
            stream.reader(99).next().await.unwrap_err().kind(),
            ErrorKind::Gap
        );
    });
}

#[test]
fn a_full_stream_holds_its_writer_back_until_it_is_trimmed() {
    let nats = Nats::one();
    finish(&process(), async {
        let stream = connect(&nats)
            .await
            .stream("out", Limit::Refuse(4096))
            .await
            .unwrap();
        let reading = async {
            let mut reader = stream.reader(1);
            for number in 1..=120 {
                expect(&mut reader, number..=number).await;
                stream.trim(number).await.unwrap();
            }
        };
        tokio::join!(write_all(stream.writer().await.unwrap(), 1..=120), reading);
        assert_eq!(last(&stream).await, 120);
    });
}

#[test]
fn an_item_that_is_too_large_is_reported_from_the_middle_of_a_run() {
    let nats = Nats::one();
    finish(&process(), async {
        let stream = connect(&nats).await.stream("out", ROOMY).await.unwrap();
        let mut writer = stream.writer().await.unwrap();
        let payloads = [item(1), vec![0; 2 << 20].into(), item(3)];
        let items = (1..).zip(payloads).map(|(n, it)| (n, HeaderMap::new(), it));
        let outcome = async {
            writer.write(items).await?;
            writer.flush().await
        };
        let error = outcome.await.unwrap_err();
        assert!(error.to_string().contains("has 2097152 bytes"), "{error}");
        assert_eq!(last(&stream).await, 1);
    });
}

#[test]
fn a_holder_that_was_frozen_cannot_save() {
    let (nats, frozen, awake) = (Nats::one(), process(), process());
    let large: Vec<u8> = (0..1_200_000u32).map(|n| (n % 251) as u8).collect();
    let leases = async |holder, millis| {
        let ttl = Duration::from_millis(millis);
        Leases::open(&connect(&nats).await, "test", holder, ttl)
            .await
            .unwrap()
    };
    let old = finish(&frozen, async {
        let lease = leases("old", 200).await.acquire("role").await.unwrap();
        lease.save(7, &large).await.unwrap();
        lease
    });
    let new = finish(&awake, async {
        leases("new", 600_000).await.acquire("role").await.unwrap()
    });
    finish(&frozen, async {
        for state in [&large[1..20_000], b"small"] {
            assert_eq!(
                old.save(8, state).await.unwrap_err().kind(),
                ErrorKind::Fenced
            );
        }
        assert!(old.is_lost());
    });
    finish(&awake, async {
        let saved = new.load().await.unwrap().unwrap();
        assert!(saved.position == 7 && saved.state == large);

        let third = leases("third", 600_000).await;
        assert!(third.try_acquire("role").await.unwrap().is_none());
        new.save(9, b"handed over").await.unwrap();
        new.release().await.unwrap();
        let lease = third.try_acquire("role").await.unwrap().unwrap();
        assert_eq!(lease.load().await.unwrap().unwrap().state, b"handed over");
    });
}

#[test]
fn what_a_dead_holder_was_saving_is_cleared_away() {
    let nats = Nats::one();
    finish(&process(), async {
        let connection = connect(&nats).await;
        let leases = Leases::open(&connection, "test", "holder", Duration::from_secs(600)).await;
        let (leases, large) = (leases.unwrap(), vec![7; 20_000]);
        let neighbour = leases.acquire("role2").await.unwrap();
        neighbour.save(1, &large).await.unwrap();
        let context = async_nats::jetstream::new(connection.client().clone());
        let objects = context.get_object_store("cedro_states").await.unwrap();
        let names = async || -> Vec<_> {
            let all = objects.list().await.unwrap();
            all.map(|object| object.unwrap().name).collect().await
        };
        let stray = names().await[0].replace("role2", "role");
        objects.put(&*stray, &mut &large[..]).await.unwrap();

        let lease = leases.acquire("role").await.unwrap();
        lease.save(2, &large).await.unwrap();
        assert!(names().await.len() == 2 && !names().await.contains(&stray));
        for holder in [lease, neighbour] {
            assert!(holder.load().await.unwrap().unwrap().state == large);
        }
    });
}

#[test]
fn nothing_is_lost_or_repeated_when_each_of_three_servers_dies_in_turn() {
    let mut nats = Nats::three();
    finish(&process(), async {
        let connection = connect(&nats).await;
        let stream = connection.stream("out", ROOMY).await.unwrap();
        let (mut writer, mut reader) = (stream.writer().await.unwrap(), stream.reader(1));
        for server in 0..3 {
            let before = 200 * server as u64;
            write(&mut writer, before + 1..=before + 50).await;
            writer.flush().await.unwrap();
            expect(&mut reader, before + 1..=before + 25).await;
            write(&mut writer, before + 51..=before + 100).await;
            tokio::task::yield_now().await;
            nats.kill(server);
            write(&mut writer, before + 101..=before + 200).await;
            writer.flush().await.unwrap();
            expect(&mut reader, before + 26..=before + 200).await;
            nats.restart(server);
        }
        assert_eq!(last(&stream).await, 600);
    });
}
