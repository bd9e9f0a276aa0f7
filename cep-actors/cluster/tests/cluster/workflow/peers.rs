use std::future::pending;
use std::time::Duration;

use async_nats::HeaderMap;
use cedro_cluster::steps::{CLOCK_HEADER, Clock};
use cedro_cluster::workflow::{self, Peer, Start, Streams, Workflow};
use cedro_cluster::{Connection, Settings};
use cedro_tests::nats::Nats;
use futures_util::StreamExt;
use tokio::task::JoinHandle;

use super::{END, FILE, events, parse, run_alone, text};

async fn connect(nats: &Nats, cluster: &str) -> Connection {
    let mut settings = Settings::new(&nats.url());
    settings.cluster = cluster.into();
    Connection::open(&settings).await.unwrap()
}

/// Aborting the task ends the peer without a checkpoint or a release, as a crash does.
fn start(workflow: &Workflow, connection: &Connection, peer: Peer) -> JoinHandle<()> {
    let (workflow, connection) = (workflow.clone(), connection.clone());
    tokio::spawn(async move { workflow.host(&connection, &peer, pending()).await.unwrap() })
}

async fn send(connection: &Connection, events: &[String]) {
    let input = connection.events().await.unwrap();
    for few in events.chunks(7) {
        let payload = few.join("\n").into();
        input.append(HeaderMap::new(), payload).await.unwrap();
    }
}

async fn end(connection: &Connection) {
    let mut headers = HeaderMap::new();
    headers.insert(CLOCK_HEADER, Clock::Until(END).to_string());
    let input = connection.events().await.unwrap();
    input.append(headers, "".into()).await.unwrap();
}

async fn read(connection: &Connection, name: &str) -> Vec<String> {
    let streams = Streams::open(connection).await.unwrap();
    let mut stream = streams.subscribe(name, Start::First).await.unwrap();
    let mut elements = Vec::new();
    while let Some(element) = soon(stream.next_through(END)).await.unwrap() {
        elements.push(text(element.json()));
    }
    elements
}

async fn assert_same(workflow: &Workflow, connection: &Connection, events: &[String]) {
    for (name, expected) in run_alone(workflow, events).0 {
        assert_eq!(read(connection, &name).await, expected, "{name}");
    }
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    let limit = Duration::from_secs(60);
    tokio::time::timeout(limit, future).await.unwrap()
}

async fn until(mut holds: impl AsyncFnMut() -> bool) {
    soon(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    })
    .await;
}

async fn checkpointed(connection: &Connection) {
    let status = async || workflow::status(connection).await.unwrap();
    until(async || status().await.iter().all(|worker| worker.behind == 0)).await;
}

#[tokio::test]
async fn any_number_of_peers_gives_the_streams_of_one_process() {
    let (nats, workflow, events) = (Nats::one(), parse(FILE).unwrap(), events(300));
    for of in [1, 4] {
        let connection = connect(&nats, &format!("of{of}")).await;
        workflow.register(&connection).await.unwrap();
        send(&connection, &events[..100]).await;
        let peer = |index| start(&workflow, &connection, Peer::Nth { index, of });
        let peers: Vec<_> = (0..of).map(peer).collect();
        send(&connection, &events[100..]).await;
        end(&connection).await;
        assert_same(&workflow, &connection, &events).await;
        peers.iter().for_each(JoinHandle::abort);
    }
}

#[tokio::test]
async fn peers_that_crash_go_on_from_their_checkpoints() {
    let nats = Nats::one();
    let connection = connect(&nats, "cedro").await;
    let workflow = parse(&format!("lateness = '2 s'\n{FILE}")).unwrap();
    let mut events = events(300);
    events.chunks_mut(3).for_each(<[_]>::reverse);
    events.insert(50, events[0].clone());
    events.insert(60, "{broken".into());
    workflow.register(&connection).await.unwrap();
    let peer = |name: &str| start(&workflow, &connection, Peer::Named(name.into()));
    let (edge, centre) = (peer("edge"), peer("centre"));
    send(&connection, &events[..100]).await;
    checkpointed(&connection).await;

    // Both have written past their checkpoints when they crash.
    let streams = Streams::open(&connection).await.unwrap();
    let mut alarms = streams.subscribe("alarms", Start::Next).await.unwrap();
    send(&connection, &events[100..200]).await;
    soon(alarms.next()).await.unwrap();
    edge.abort();
    send(&connection, &events[200..250]).await;
    centre.abort();
    let _peers = (peer("edge"), peer("centre"));
    send(&connection, &events[250..]).await;
    end(&connection).await;
    assert_same(&workflow, &connection, &events).await;

    checkpointed(&connection).await;
    let status = workflow::status(&connection).await.unwrap();
    let sort = status.iter().find(|worker| worker.name == "sort").unwrap();
    assert_eq!((sort.late, sort.bad), (1, 1));
    assert!(sort.peer.as_ref().unwrap().starts_with("edge"));
}

#[tokio::test]
async fn peers_outlast_one_of_three_servers() {
    let (mut nats, workflow, events) = (Nats::three(), parse(FILE).unwrap(), events(300));
    let connection = connect(&nats, "cedro").await;
    workflow.register(&connection).await.unwrap();
    let peer = |name: &str| start(&workflow, &connection, Peer::Named(name.into()));
    let _peers = (peer("edge"), peer("centre"));
    send(&connection, &events[..100]).await;
    checkpointed(&connection).await;
    send(&connection, &events[100..200]).await;
    // It could not be made with a server down, when a state first grows large.
    let context = async_nats::jetstream::new(connection.client().clone());
    context.get_object_store("cedro_states").await.unwrap();
    let used = connection.client().server_info().server_name;
    nats.kill(used.strip_prefix("server").unwrap().parse().unwrap());
    send(&connection, &events[200..]).await;
    end(&connection).await;
    assert_same(&workflow, &connection, &events).await;
}

#[tokio::test]
async fn a_passing_client_finds_streams_by_name() {
    let (nats, workflow, events) = (Nats::one(), parse(FILE).unwrap(), events(100));
    let (connection, expected) = (
        connect(&nats, "cedro").await,
        run_alone(&workflow, &events).0,
    );
    let streams = Streams::open(&connect(&nats, "cedro").await).await.unwrap();
    let error = streams.latest("hot", 1).await.unwrap_err().to_string();
    assert!(
        error.contains("no peer of a workflow has joined"),
        "{error}"
    );

    workflow.register(&connection).await.unwrap();
    assert_eq!(streams.latest("hot", 1).await.unwrap(), []);
    let plain = async_nats::connect(nats.url()).await.unwrap();
    let mut on_subject = plain.subscribe("cedro.flow.hot").await.unwrap();
    plain.request("$JS.API.INFO", "".into()).await.unwrap();
    let _peer = start(&workflow, &connection, Peer::All);
    send(&connection, &events).await;
    end(&connection).await;
    assert_same(&workflow, &connection, &events).await;
    let first = soon(on_subject.next()).await.unwrap();
    assert_eq!(text(&first.payload), expected["hot"][0]);

    let list = streams.list().await.unwrap();
    let names: Vec<_> = list.iter().map(|stream| &stream.name).collect();
    assert_eq!(names, expected.keys().collect::<Vec<_>>());
    let hot = list.iter().find(|stream| stream.name == "hot").unwrap();
    assert_eq!(
        (hot.writer.as_deref(), &*hot.subject),
        (Some("sort"), "cedro.flow.hot")
    );
    assert_eq!(hot.messages, expected["hot"].len() as u64);
    for name in ["readings", "totals"] {
        for count in [0, 1, 20, usize::MAX] {
            let latest = streams.latest(name, count).await.unwrap();
            let latest: Vec<_> = latest.iter().map(|element| text(element.json())).collect();
            let all = &expected[name];
            assert_eq!(latest, all[all.len().saturating_sub(count)..]);
        }
    }
    let error = streams.subscribe("total", Start::Next).await.unwrap_err();
    assert!(
        error.to_string().ends_with("did you mean `totals`?"),
        "{error}"
    );
}

#[tokio::test]
async fn streams_are_trimmed_only_behind_every_worker_that_reads_them() {
    let (nats, events) = (Nats::one(), events(200));
    let connection = connect(&nats, "cedro").await;
    let workflow = parse(&format!("keep = 2\n{FILE}")).unwrap();
    let streams = Streams::open(&connection).await.unwrap();
    let kept = async |name: &str| {
        let mut list = streams.list().await.unwrap().into_iter();
        let stream = list.find(|stream| stream.name == name).unwrap();
        (stream.kept, stream.messages)
    };
    workflow.register(&connection).await.unwrap();
    send(&connection, &events).await;
    end(&connection).await;

    let _edge = start(&workflow, &connection, Peer::Named("edge".into()));
    let expected = run_alone(&workflow, &events).0;
    let all = |name: &str| expected[name].len() as u64;
    until(async || kept("hot").await == (2, all("hot"))).await;
    assert_eq!(kept("cold").await, (all("cold"), all("cold")));

    let _centre = start(&workflow, &connection, Peer::Named("centre".into()));
    until(async || kept("counts").await == (2, all("counts"))).await;
    until(async || kept("readings").await.0 == 2).await;
    assert!(expected["counts"].ends_with(&read(&connection, "counts").await));
}

#[tokio::test]
async fn another_workflow_is_refused_until_the_first_is_removed() {
    let (nats, first, events) = (Nats::one(), parse(FILE).unwrap(), events(50));
    let connection = connect(&nats, "cedro").await;
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let second = parse(&FILE.replace(r#""totals", "cold""#, r#""cold", "totals""#)).unwrap();
    first.register(&connection).await.unwrap();
    let host = first.host(&connection, &Peer::All, async { stopped.await.unwrap() });
    let (hosted, ()) = tokio::join!(host, async {
        send(&connection, &events).await;
        checkpointed(&connection).await;
        let refused = second.host(&connection, &Peer::All, pending()).await;
        let error = refused.unwrap_err().to_string();
        assert!(
            error.contains("differs in the streams of `judge`"),
            "{error}"
        );
        let error = workflow::remove(&connection).await.unwrap_err().to_string();
        assert!(error.ends_with("stop all peers first"), "{error}");
        stop.send(()).unwrap();
    });
    hosted.unwrap();

    workflow::remove(&connection).await.unwrap();
    second.register(&connection).await.unwrap();
    let _peer = start(&second, &connection, Peer::All);
    end(&connection).await;
    assert_same(&second, &connection, &events).await;
}

#[tokio::test]
async fn a_pool_and_a_workflow_do_not_share_a_cluster() {
    use cedro_cluster::{nats::DEFAULT_TTL, pool, steps::Timing};

    let (nats, source) = (Nats::one(), "EVENT B WHEN A");
    let connection = connect(&nats, "cedro").await;
    let setup = pool::Setup {
        source: source.into(),
        program: cedro::Program::compile(source).unwrap(),
        timing: Timing {
            wall_clock: false,
            lateness: cedro::Duration::ZERO,
            time_zone: None,
        },
        partitions: Some(1),
    };
    let worker = pool::Worker::join(&connection, &setup, "only", DEFAULT_TTL);
    let _worker = worker.await.unwrap();
    let refused = parse(FILE).unwrap().register(&connection).await;
    assert!(refused.unwrap_err().to_string().contains("runs a pool"));

    let other = connect(&nats, "other").await;
    parse(FILE).unwrap().register(&other).await.unwrap();
    let refused = pool::Worker::join(&other, &setup, "only", DEFAULT_TTL).await;
    assert!(
        refused
            .err()
            .unwrap()
            .to_string()
            .contains("runs a workflow")
    );
}
