//! Keeps up the link to a gateway that the configuration names.

use std::path::Path;
use std::time::{Duration, Instant};

use cedro_routing::GatewayId;
use futures_util::FutureExt;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::client::conn::http1;
use hyper::{Request, StatusCode, header};
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::config::Peer;
use super::handshake::{Meeting, PROTOCOL, Proved, TWIN};
use super::session::{self, End, Rank};
use crate::Hub;
use crate::connectors::{Backoff, Endpoint, Scheme, Stream, Tls};

const HTTP: Scheme = Scheme {
    name: "http",
    port: 7878,
    tls_port: 7878,
};
/// Short, because events wait for the link.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// An attempt may take `links.timeout`, or this if it is longer.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// A link that lasted this long is dialled again at once.
const STEADY: Duration = Duration::from_secs(5);
const MOST_REFUSAL_BYTES: usize = 4096;

pub(super) struct Dialler {
    /// As in `/healthz`.
    name: String,
    peer: Peer,
    endpoint: Endpoint,
    host: String,
}

enum Outcome {
    Proved(Box<Proved>),
    /// Another connection to this gateway does the job.
    Linked(GatewayId),
    Myself,
}

impl Dialler {
    /// An address is `HOST:PORT`, a port on loopback, or a URL as `cedro serve` prints it.
    pub fn new(name: String, peer: Peer, tls: Option<&Tls>, base: &Path) -> Result<Self, String> {
        peer.check()?;
        let (address, scheme) = (&peer.address, if tls.is_some() { "https" } else { "http" });
        let url = match address.strip_prefix(':').unwrap_or(address).parse::<u16>() {
            Ok(port) => format!("{scheme}://127.0.0.1:{port}"),
            Err(_) if address.contains("://") => address.clone(),
            Err(_) => format!("{scheme}://{address}"),
        };
        let expected = "expected an address such as 192.168.1.5:7878";
        let (endpoint, url) = Endpoint::new(&url, &HTTP, tls.unwrap_or(&Tls::default()), base)
            .map_err(|why| {
                if why.starts_with("url:") {
                    expected.into()
                } else {
                    why
                }
            })?;
        let host = url.authority().filter(|it| !it.host().is_empty());
        let host = host.filter(|_| url.path() == "/" && url.query().is_none());
        Ok(Self {
            host: host.ok_or(expected)?.to_string(),
            name,
            peer,
            endpoint,
        })
    }

    /// Returns only if the address turns out to be this gateway's own. `first_try` is dropped
    /// once a link is up or has failed.
    pub async fn run(self, hub: Hub, first_try: oneshot::Sender<()>) {
        let (links, mut backoff, mut first_try) = (&hub.links, Backoff::default(), Some(first_try));
        let patience = links.0.hello.timeout.max(LEAST_PATIENCE);
        let met = |id| {
            hub.set_health(&self.name, Ok(()));
            links.change(|state| state.unmet.get_mut(&self.name).map(|met| met.replace(id)));
        };
        loop {
            let attempt = timeout(patience, self.dial(&hub)).await;
            let began = Instant::now();
            let end = match attempt.unwrap_or(Err(format!("no answer within {patience:?}"))) {
                Ok(Outcome::Myself) => return met(links.0.hello.id),
                Ok(Outcome::Linked(id)) => {
                    met(id);
                    first_try = None;
                    links.unlinked(id).await;
                    End::Replaced
                }
                Ok(Outcome::Proved(proved)) => {
                    let (id, link) = (proved.theirs.id, session::open(links, *proved).await);
                    met(id);
                    first_try = None;
                    link.await
                }
                Err(why) => End::Broken(why),
            };
            if let End::Broken(why) = end {
                hub.set_health(&self.name, Err(why));
            }
            first_try.take();
            if began.elapsed() > STEADY {
                backoff = Backoff::default();
            }
            sleep(backoff.next_wait_up_to(LONGEST_WAIT)).await;
        }
    }

    async fn dial(&self, hub: &Hub) -> Result<Outcome, String> {
        let mut ours = hub.links.0.hello.clone();
        ours.is_child = self.peer.parent;
        ours.latency = self.peer.latency.map(|it| it.0).or(ours.latency);
        let meeting = Meeting::begin(self.upgrade().await?, ours.clone(), true).await?;
        let theirs = &meeting.theirs;
        if theirs.id == ours.id {
            let why = "it has this gateway's identity, so its state folder is a copy of this \
                       one; give each gateway a folder of its own";
            return (theirs.run == ours.run)
                .then_some(Outcome::Myself)
                .ok_or(why.into());
        }
        if hub.links.is_linked(theirs, Rank::of(&ours, theirs)) {
            return Ok(Outcome::Linked(theirs.id));
        }
        if hub.links.has_twin(theirs).await {
            return Err(TWIN.into());
        }
        let proved = meeting.prove(&hub.links.0.secret, false, |_| {}).await?;
        Ok(Outcome::Proved(proved.into()))
    }

    async fn upgrade(&self) -> Result<Box<dyn Stream>, String> {
        let stream = self.endpoint.connect().await;
        let stream = stream.map_err(|error| format!("cannot connect: {error}"))?;
        let broken = |error: hyper::Error| format!("it does not answer as a gateway does: {error}");
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream))
            .await
            .map_err(broken)?;
        let request = Request::get("/links")
            .header(header::HOST, &self.host)
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, PROTOCOL)
            .body(Empty::<bytes::Bytes>::new())
            .map_err(|error| error.to_string())?;
        let exchange = async move {
            let response = sender.send_request(request).await.map_err(broken)?;
            let status = response.status();
            if status == StatusCode::SWITCHING_PROTOCOLS {
                return hyper::upgrade::on(response).await.map_err(broken);
            }
            let body = Limited::new(response.into_body(), MOST_REFUSAL_BYTES);
            let body = body.collect().await.unwrap_or_default().to_bytes();
            let body: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            let why = body["error"].as_str().unwrap_or("it is no gateway");
            Err(format!("it answers {status}: {why}"))
        };
        let (upgraded, _) = tokio::join!(exchange.boxed(), connection.with_upgrades().boxed());
        Ok(Box::new(TokioIo::new(upgraded?)))
    }
}
