//! The gateway that a command talks to.

use std::path::PathBuf;
use std::time::Duration;

use cedro_gateway::{Call, Client, Config};
use cedro_io::printable;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::failure::{Failure, say};
use crate::serve::inherited_token;

/// For one answer. It is well above the longest wait that a command asks for.
const PATIENCE: Duration = Duration::from_secs(90);
const PAUSE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct GatewayArgs {
    /// The gateway's address or URL, or a port on loopback [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR")]
    gateway: Option<String>,
    /// The gateway's token. Other users can see it here, but not in CEDRO_TOKEN
    #[arg(long, conflicts_with = "token_file")]
    token: Option<String>,
    /// A file that holds the token
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

pub struct Remote {
    client: Client,
    address: String,
}

pub struct Answer {
    pub status: u16,
    text: String,
}

impl GatewayArgs {
    pub fn remote(self) -> Result<Remote, Failure> {
        let mut config = Config::default();
        config.listen = self.gateway.unwrap_or(config.listen);
        config.token = self.token.or_else(inherited_token);
        config.token_file = self.token_file;
        Ok(Remote {
            client: Client::new(&config)?,
            address: config.listen,
        })
    }
}

impl Remote {
    async fn send(&self, call: Call<'_>) -> Result<Answer, String> {
        let why = match timeout(PATIENCE, self.client.send(call)).await {
            Ok(Ok((status, text))) => return Ok(Answer { status, text }),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {} s", PATIENCE.as_secs()),
        };
        let address = &self.address;
        Err(format!("cannot reach the gateway at {address}: {why}"))
    }

    pub async fn once(&self, call: Call<'_>) -> Result<Answer, Failure> {
        self.send(call).await.map_err(Failure::Message)
    }

    /// Tries again for so long while the gateway is away or busy. The call must bear repeating.
    pub async fn insist(&self, call: Call<'_>, patience: Duration) -> Result<Answer, Failure> {
        let mut first_failure = None;
        loop {
            let why = match self.send(call).await {
                Ok(answer) if !matches!(answer.status, 429 | 502..=504) => return Ok(answer),
                Ok(answer) => answer.error(),
                Err(why) => why,
            };
            if first_failure.is_none() {
                say("warning", format_args!("{why}; trying again"));
            }
            if first_failure.get_or_insert_with(Instant::now).elapsed() >= patience {
                return Err(Failure::Message(why));
            }
            sleep(PAUSE).await;
        }
    }
}

impl Answer {
    /// Null if the body is no JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    pub fn error(&self) -> String {
        match (self.status, self.json()["error"].as_str()) {
            (401, _) => "the gateway wants its token: set CEDRO_TOKEN, or give --token-file".into(),
            (_, Some(error)) => error.into(),
            (status, None) => format!("the answer has status {status}, and is not a gateway's"),
        }
    }

    /// The body of a success.
    pub fn body(&self) -> Result<&str, Failure> {
        if (200..300).contains(&self.status) {
            return Ok(&self.text);
        }
        let error = self.error();
        Err(match error.contains('\n') {
            true => Failure::Rendered(printable_lines(&error)),
            false => Failure::Message(error),
        })
    }
}

/// A compiler's diagnostics that came from the gateway, made safe for a terminal.
pub fn printable_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(printable)).join("\n")
}
