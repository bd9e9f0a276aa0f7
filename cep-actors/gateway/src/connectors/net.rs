//! Outgoing connections, with or without TLS, and the certificate for incoming ones.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper::Uri;
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig, crypto};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::reach::Reach;

/// The PEM files of a connection. Without `ca`, the system's authorities are trusted.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub(super) ca: Option<PathBuf>,
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A server that the configuration names.
#[derive(Clone)]
pub struct Endpoint {
    host: String,
    port: u16,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    /// Set if a request named it, and not the configuration.
    reach: Option<Reach>,
}

/// A protocol's scheme and usual ports. An `s` after the scheme asks for TLS.
pub struct Scheme {
    pub name: &'static str,
    pub port: u16,
    pub tls_port: u16,
}

impl Endpoint {
    /// No error quotes the URL, which may hold a secret.
    pub fn new(url: &str, scheme: &Scheme, tls: &Tls, base: &Path) -> Result<(Self, Uri), String> {
        let name = scheme.name;
        let malformed = || format!("url: expected {name}://HOST[:PORT] or {name}s://HOST[:PORT]");
        let url: Uri = url.parse().map_err(|_| malformed())?;
        let (is_secure, usual_port) = match url.scheme_str().and_then(|it| it.strip_prefix(name)) {
            Some("") => (false, scheme.port),
            Some("s") => (true, scheme.tls_port),
            _ => return Err(malformed()),
        };
        let authority = url.authority().ok_or_else(malformed)?;
        if authority.as_str().contains('@') {
            return Err("url: a user or password does not go in the URL".into());
        }
        let port = match authority.as_str() == authority.host() {
            true => usual_port,
            false => authority.port_u16().ok_or_else(malformed)?,
        };
        let host = authority.host().trim_matches(['[', ']']).to_owned();
        let tls = if is_secure {
            let server = ServerName::try_from(host.clone()).map_err(|_| malformed())?;
            let client = tls.client(base).map_err(|why| format!("tls: {why}"))?;
            Some((Arc::new(client).into(), server))
        } else if *tls == Tls::default() {
            None
        } else {
            return Err(format!("tls is set, so the url must begin with {name}s://"));
        };
        let endpoint = Self {
            host,
            port,
            tls,
            reach: None,
        };
        Ok((endpoint, url))
    }

    /// From now on it connects only to addresses within `reach`.
    pub fn limit_to(&mut self, reach: Reach) -> Result<(), String> {
        self.reach.insert(reach).check_host(&self.host, self.port)
    }

    /// Why the host is out of reach, if it has addresses now and all of them are.
    pub async fn objection(&self) -> Option<String> {
        self.addresses().await.ok()?.err()
    }

    /// Those within reach. They are judged after the lookup, whose answer can change at any time.
    async fn addresses(&self) -> io::Result<Result<Vec<SocketAddr>, String>> {
        let (mut allowed, mut objection) = (Vec::new(), None);
        for address in lookup_host((self.host.as_str(), self.port)).await? {
            let check = |reach: &Reach| reach.check(&self.host, address.ip(), self.port);
            match self.reach.as_ref().map(check) {
                Some(Err(why)) => objection = Some(why),
                _ => allowed.push(address),
            }
        }
        Ok(objection
            .filter(|_| allowed.is_empty())
            .map_or(Ok(allowed), Err))
    }

    pub async fn connect(&self) -> io::Result<Box<dyn Stream>> {
        let addresses = self.addresses().await?.map_err(io::Error::other)?;
        let socket = TcpStream::connect(&*addresses).await?;
        socket.set_nodelay(true)?;
        Ok(match &self.tls {
            Some((tls, server)) => Box::new(tls.connect(server.clone(), socket).await?),
            None => Box::new(socket),
        })
    }
}

impl Tls {
    fn client(&self, base: &Path) -> Result<ClientConfig, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca {
            Some(path) => certificates(&base.join(path))?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        if roots.is_empty() {
            return Err("found no authority to trust; name its PEM file in `ca`".into());
        }
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(roots);
        match self.identity(base)? {
            None => Ok(builder.with_no_client_auth()),
            Some((chain, key)) => {
                (builder.with_client_auth_cert(chain, key)).map_err(|error| error.to_string())
            }
        }
    }

    pub fn has_certificate(&self) -> bool {
        self.certificate.is_some()
    }

    /// None without a certificate.
    pub fn acceptor(&self, base: &Path) -> Result<Option<TlsAcceptor>, String> {
        let Some((chain, key)) = self.identity(base)? else {
            return Ok(None);
        };
        let server = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| error.to_string())?;
        Ok(Some(Arc::new(server).into()))
    }

    fn identity(&self, base: &Path) -> Result<Option<Identity>, String> {
        match (&self.certificate, &self.key) {
            (None, None) => Ok(None),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(base.join(key))
                    .map_err(|_| format!("cannot read a private key from {}", key.display()))?;
                Ok(Some((certificates(&base.join(certificate))?, key)))
            }
            _ => Err("`certificate` and `key` go together".into()),
        }
    }
}

type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

#[allow(
    deprecated,
    reason = "ring has no post-quantum keys, but builds far faster"
)]
fn provider() -> Arc<crypto::CryptoProvider> {
    crypto::ring::default_provider().into()
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| format!("cannot read {}: {error}", path.display()))
}
