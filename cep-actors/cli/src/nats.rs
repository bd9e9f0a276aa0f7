//! What the commands for a cluster share.

use std::path::PathBuf;

use cedro_cluster::Settings;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct NatsArgs {
    /// The NATS servers, with commas between them
    #[arg(long, value_name = "URL")]
    nats: String,
    /// The prefix of the subjects and streams, so that several clusters can share the servers
    #[arg(long, value_name = "NAME", default_value = "cedro")]
    cluster: String,
    /// Of the streams that this creates [default: 3 on clustered servers, else 1]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    /// A NATS credentials file
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Require TLS, with a certificate from this authority
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// The client's own certificate
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_certificate: Option<PathBuf>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_key: Option<PathBuf>,
}

impl NatsArgs {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let mut settings = Settings::new(&self.nats);
        (settings.cluster, settings.replicas) = (self.cluster.clone(), self.replicas);
        (settings.credentials, settings.tls_ca) = (self.credentials.clone(), self.tls_ca.clone());
        settings.tls_identity = self.tls_certificate.clone().zip(self.tls_key.clone());
        let files = [
            &self.credentials,
            &self.tls_ca,
            &self.tls_certificate,
            &self.tls_key,
        ];
        for path in files.into_iter().flatten() {
            let unreadable = |error| Failure::Message(format!("{}: {error}", path.display()));
            std::fs::File::open(path).map_err(unreadable)?;
        }
        Ok(settings)
    }
}

pub fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let cannot = |error| Failure::Message(format!("cannot start the runtime: {error}"));
    let runtime = tokio::runtime::Runtime::new().map_err(cannot)?;
    let outcome = runtime.block_on(work);
    // A thread may still be waiting for standard input.
    runtime.shutdown_background();
    outcome
}

impl From<cedro_cluster::Error> for Failure {
    fn from(error: cedro_cluster::Error) -> Self {
        Self::Message(error.to_string())
    }
}
