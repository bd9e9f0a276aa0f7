//! Turns matches into commands, and moves on once the node has acted on them.

use std::io;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::connectors::mapping::Reading;
use crate::connectors::outlet::{Found, Owed, Types};
use crate::connectors::port::{Connector, Port};
use crate::connectors::template::{Object, fill_value};

/// What the gateway adds to a match, which would only fill the node's frames.
const ADDED: [&str; 4] = ["id", "time", "start", "late"];

/// Which matches to send, and as what.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(default)]
    types: Types,
    payload: Option<Object>,
}

/// One command for the line.
pub struct Order {
    pub command: Object,
    /// Hears that the node has acted on it, or why it can never be sent.
    pub done: oneshot::Sender<Result<(), String>>,
}

impl Order {
    pub async fn send(
        command: Object,
        line: &mpsc::Sender<Self>,
    ) -> io::Result<Result<(), String>> {
        let (done, acted) = oneshot::channel();
        // If the line has gone, so has `done`.
        let _ = line.send(Self { command, done }).await;
        acted.await.map_err(io::Error::other)
    }
}

pub fn require_type(key: &str, payload: &Option<Object>) -> Result<(), String> {
    let has_type = |it: &Object| it.get("type").is_some_and(Value::is_string);
    match payload.as_ref().is_none_or(has_type) {
        true => Ok(()),
        false => Err(format!("{key}: a payload needs a `type`")),
    }
}

pub struct Commands {
    rules: Vec<Rule>,
    line: mpsc::Sender<Order>,
}

impl Rule {
    fn command(&self, found: &Found) -> Object {
        let mut fields = found.fields();
        let Some(shape) = &self.payload else {
            fields.retain(|name, _| !ADDED.contains(&name.as_str()));
            return fields;
        };
        let fill = |(name, value): (&String, &Value)| (name.clone(), fill_value(value, &fields));
        shape.iter().map(fill).collect()
    }
}

impl Commands {
    pub fn new(rules: Vec<Rule>, line: mpsc::Sender<Order>) -> Result<Self, String> {
        (rules.iter()).try_for_each(|rule| require_type("send", &rule.payload))?;
        Ok(Self { rules, line })
    }

    pub fn types(&self) -> Types {
        Types::union(self.rules.iter().map(|rule| &rule.types))
    }
}

impl Connector for Commands {
    async fn run(&mut self, port: &Port) -> io::Result<()> {
        let mut owed = Owed::open(port, &self.types()).await?;
        port.up();
        loop {
            for found in owed.next(64).await? {
                for rule in &self.rules {
                    if rule.types.has(&found.event_type) {
                        let command = rule.command(&found);
                        if let Err(why) = Order::send(command.clone(), &self.line).await? {
                            let why = format!("the command was not sent: {why}");
                            let command = Value::Object(command).to_string();
                            port.store(vec![Reading::Unreadable(command, why)]).await?;
                        }
                    }
                }
                owed.delivered(&[found]).await?;
            }
        }
    }
}
